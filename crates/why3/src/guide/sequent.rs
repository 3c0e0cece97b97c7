//! A goal with its context, as Why3's shell shows it.

use super::term::Term;
use crate::lexer::tokens;

/// A hypothesis, lemma or axiom.
pub struct Fact<'t> {
    pub name: &'t str,
    pub formula: Term<'t>,
}

/// A function or predicate with a body, or an inductive predicate.
pub struct Definition<'t> {
    pub name: &'t str,
    /// The words of its declaration after its name.
    pub words: Vec<&'t str>,
}

impl Definition<'_> {
    pub fn is_recursive(&self) -> bool {
        self.words.contains(&self.name)
    }
}

pub struct Sequent<'t> {
    pub goal: Term<'t>,
    /// Oldest first, as all of these.
    pub facts: Vec<Fact<'t>>,
    /// Those without a value, each with its type.
    pub constants: Vec<(&'t str, &'t str)>,
    pub definitions: Vec<Definition<'t>>,
    pub algebraic_types: Vec<&'t str>,
    pub inductive_predicates: Vec<&'t str>,
}

/// The parts of a text that blank lines separate.
fn paragraphs(text: &str) -> Vec<&str> {
    let (mut found, mut start, mut at) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        at += line.len();
        if line.trim().is_empty() || line.trim() == "end" && line.starts_with('e') || at == text.len() {
            let end = if line.starts_with("end") { at - line.len() } else { at };
            found.push(text[std::mem::replace(&mut start, at)..end].trim());
        }
    }
    found
}

/// The formula of the goal alone.
pub fn goal_text(text: &str) -> Option<&str> {
    let goal = paragraphs(text).into_iter().rfind(|paragraph| paragraph.starts_with("goal "))?;
    Some(goal.split_once(" :")?.1.trim())
}

impl<'t> Sequent<'t> {
    /// Declarations that do not parse are left out.
    pub fn parse(text: &'t str) -> Option<Self> {
        let (facts, constants, definitions, algebraic_types, inductive_predicates) = Default::default();
        let goal = Term::parse(goal_text(text)?)?;
        let mut sequent = Self { goal, facts, constants, definitions, algebraic_types, inductive_predicates };
        paragraphs(text).into_iter().for_each(|paragraph| sequent.declare(paragraph));
        Some(sequent)
    }

    fn declare(&mut self, text: &'t str) {
        let mut words = tokens(text).map(|token| token.1).filter(|&word| word != "(");
        let (Some(keyword), Some(name)) = (words.next(), words.next()) else { return };
        let (label, body) = text.split_once(" :").unwrap_or_default();
        match keyword {
            "goal" => {}
            "constant" if !text.contains('=') => self.constants.push((name, body.trim())),
            "type" | "with" if text.contains('|') && !text.contains(':') => self.algebraic_types.push(name),
            "constant" | "function" | "predicate" | "inductive" | "with" if text.contains('=') => {
                self.inductive_predicates.extend((keyword == "inductive").then_some(name));
                self.definitions.push(Definition { name, words: words.collect() });
            }
            "type" | "function" | "predicate" | "with" => {}
            _ => {
                let name = label.trim_start_matches("axiom ").trim_start_matches("lemma ");
                self.facts.extend(Term::parse(body).map(|formula| Fact { name, formula }));
            }
        }
    }

    pub fn definition(&self, name: &str) -> Option<&Definition<'t>> {
        self.definitions.iter().find(|definition| definition.name == name)
    }
}

#[cfg(test)]
pub const EXAMPLE: &str = "\
 --------------------------- Local Context ---------------------------

type t =
  | Leaf
  | Node t t

function size (x:t) : int =
  match x with
  | Leaf -> 0
  | Node l r -> size l + size r
  end

function other int : int

Unrelated : forall i:int. other i > 0

Size : forall x:t. size x >= 0

constant u : t

constant n : int

constant j : int

H1 : 1 <= n

H : j < (n + 1)

------------------------------- Goal --------------------------------

goal g : size u * j >= 0 /\\ (exists k:int. k > n)

";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_declaration_is_sorted_by_its_kind() {
        let sequent = Sequent::parse(EXAMPLE).unwrap();
        assert_eq!(sequent.facts.iter().map(|fact| fact.name).collect::<Vec<_>>(), ["Unrelated", "Size", "H1", "H"]);
        assert_eq!(sequent.constants, [("u", "t"), ("n", "int"), ("j", "int")]);
        assert_eq!(sequent.algebraic_types, ["t"]);
        assert!(sequent.definition("size").unwrap().is_recursive() && sequent.definition("other").is_none());
        let full = "theory Task\n\n  axiom A : p\n  \n  goal g :\n    q\nend\n";
        assert_eq!((goal_text(full), Sequent::parse(full).unwrap().facts[0].name), (Some("q"), "A"));
    }
}

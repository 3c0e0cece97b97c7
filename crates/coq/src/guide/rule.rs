//! A lemma or hypothesis read as a rule, and first-order matching of its parts against a goal.

use super::term::{ARROW, EVAR, FORALL, Sub, Term, known};

/// The values of a rule's variables, by level. Deeper variables match anything.
pub type Bindings<'t> = [Option<Sub<'t>>; 16];

/// Whether `target` is an instance of `pattern`. Extends `bindings`, even on failure.
pub fn matches<'t>(pattern: Sub, target: Sub<'t>, bindings: &mut Bindings<'t>) -> bool {
    match pattern.level() {
        _ if target.head() == EVAR || pattern.head() == EVAR => true,
        Some(level) if pattern.arity() == 0 => match bindings.get_mut(level) {
            Some(slot) => slot.get_or_insert(target).equals(target),
            None => true,
        },
        Some(_) => true,
        None => {
            pattern.head() == target.head()
                && pattern.arity() == target.arity()
                && pattern.children().zip(target.children()).all(|(pattern, target)| matches(pattern, target, bindings))
        }
    }
}

/// The bindings under which `target` is an instance of a pattern that has a fixed head.
pub fn instance<'t>(pattern: Sub, target: Sub<'t>) -> Option<Bindings<'t>> {
    if pattern.head() != target.head() || pattern.level().is_some() {
        return None;
    }
    let mut bindings = Bindings::default();
    matches(pattern, target, &mut bindings).then_some(bindings)
}

/// How many symbols of a pattern are fixed.
pub fn rigidity(pattern: Sub) -> usize {
    pattern.all().filter(|sub| sub.level().is_none()).count()
}

/// A named statement, with the places of its parts.
#[derive(Debug, Clone)]
pub struct Rule {
    /// The name that reaches it.
    pub name: Box<str>,
    /// Its type.
    pub term: Term,
    conclusion: u16,
    premises: Box<[u16]>,
    sides: Option<(u16, u16)>,
    /// Whether the conclusion leaves one of its variables undetermined.
    pub needs_evars: bool,
}

impl Rule {
    /// Reads a statement.
    pub fn new(name: &str, text: &str) -> Self {
        let term = Term::parse(text);
        let (root, body) = (term.root(), term.root().body());
        let premises = root.binders().filter(|binder| binder.head() == ARROW).map(|binder| binder.first().at).collect();
        let hidden = |(level, binder): (usize, Sub)| {
            binder.head() == FORALL && !is_sort(binder.first()) && body.all().all(|sub| sub.level() != Some(level))
        };
        let needs_evars = root.binders().enumerate().any(hidden);
        let relation = body.name().to_lowercase();
        let equates = body.is_named() && (relation == "iff" || relation.contains("eq") && !relation.contains("leq"));
        let sides = body.sides().filter(|_| equates).map(|(left, right)| (left.at, right.at));
        Self { name: name.into(), conclusion: body.at, premises, sides, needs_evars, term }
    }

    /// What it concludes.
    pub fn conclusion(&self) -> Sub<'_> {
        self.term.at(self.conclusion)
    }

    /// What it asks for.
    pub fn premises(&self) -> impl ExactSizeIterator<Item = Sub<'_>> + DoubleEndedIterator {
        self.premises.iter().map(|&at| self.term.at(at))
    }

    /// The two sides, if `rewrite` can use it.
    pub fn sides(&self) -> Option<[Sub<'_>; 2]> {
        self.sides.map(|(left, right)| [self.term.at(left), self.term.at(right)])
    }

    /// The goals that `apply` can use it on: it looks into conjunctions and equivalences.
    pub fn targets(&self) -> impl Iterator<Item = Sub<'_>> {
        let conclusion = self.conclusion();
        let splits = conclusion.head() == known("and") || conclusion.head() == known("iff");
        std::iter::once(conclusion).chain(conclusion.children().filter(move |_| splits).map(Sub::body))
    }

    /// Whether it defines a type or a predicate, and so proves nothing.
    pub fn is_family(&self) -> bool {
        is_sort(self.conclusion())
    }

    /// Whether it would prove any goal, as the axioms that stand in for `admit` do.
    pub fn proves_anything(&self) -> bool {
        let conclusion = self.conclusion();
        let anything = conclusion.level().is_some() && conclusion.arity() == 0 || conclusion.head() == known("False");
        anything && self.term.root().binders().all(|binder| is_sort(binder.first()))
    }
}

/// Whether a term is `Prop`, `Set` or `Type`.
pub fn is_sort(term: Sub) -> bool {
    [known("Prop"), known("Set"), known("Type")].contains(&term.head())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_matches_one_term_throughout() {
        let rule = Rule::new("r", "forall (a b c : nat) (_ : le a c), le (f a a) b");
        let fits = |goal: &str| instance(rule.conclusion(), Term::parse(goal).root()).is_some();
        assert!(fits("le (f (g x) (g x)) 0") && fits("le (f x ?y) 0"));
        assert!(!fits("le (f x y) 0") && !fits("lt (f x x) 0"));
        assert!(rule.needs_evars && rule.sides().is_none());
    }

    #[test]
    fn only_absurd_statements_prove_anything() {
        for (text, absurd) in
            [("False", true), ("forall {A : Type}, A", true), ("forall (P : Prop) (_ : False), P", false)]
        {
            assert_eq!(Rule::new("r", text).proves_anything(), absurd, "{text}");
        }
    }
}

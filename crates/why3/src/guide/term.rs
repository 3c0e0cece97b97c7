//! Formulas as Why3 prints them. Nothing that is parsed here is trusted: it only guides the search.

use crate::lexer::{is_operator, tokens};

/// Deeper formulas are not parsed, and their goals get no features.
const MAX_DEPTH: usize = 3000;
const KEYWORDS: [&str; 16] = [
    "forall", "exists", "fun", "epsilon", "let", "in", "if", "then", "else", "match", "with", "end", "not", "by", "so",
    "as",
];

/// The constructors that Where4 counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    And,
    Or,
    Not,
    Implies,
    Iff,
    If,
    Case,
    Let,
    As,
    Epsilon,
    Apply,
    Forall,
    Exists,
    Variable,
    True,
    False,
    Integer,
    Real,
    Wildcard,
}

#[derive(Debug, Clone)]
pub struct Term<'t> {
    pub kind: Kind,
    /// The symbol that is applied. A lookup is `[]`, and an update `[<-]`.
    pub head: &'t str,
    pub arguments: Vec<Term<'t>>,
    /// A quantifier's variables, each with its type.
    pub binders: Vec<(&'t str, &'t str)>,
    pub text: &'t str,
}

impl<'t> Term<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        let mut parser = Parser { text, words: tokens(text).collect(), at: 0, bound: Vec::new(), depth: 0 };
        parser.term(0).filter(|_| parser.peek().is_empty())
    }

    /// It and all its parts, outermost first.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        let mut waiting = vec![self];
        std::iter::from_fn(move || waiting.pop().inspect(|term| waiting.extend(term.arguments.iter().rev())))
    }

    /// The symbols that it applies, constants included.
    pub fn symbols(&self) -> impl Iterator<Item = &'t str> {
        self.parts().filter(|part| part.kind == Kind::Apply).map(|part| part.head)
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.parts().any(|part| part.kind == kind)
    }

    pub fn is_quantified(&self) -> bool {
        self.parts().any(|part| matches!(part.kind, Kind::Forall | Kind::Exists))
    }

    /// Its head without the primes that tell overloaded operators apart.
    pub fn operator(&self) -> &'t str {
        self.head.split('\'').next().unwrap_or_default()
    }

    /// What it says once its quantifiers, premises and definitions are passed.
    pub fn conclusion(&self) -> &Self {
        let inner = |term: &&Self| matches!(term.kind, Kind::Forall | Kind::Implies | Kind::Let);
        let mut term = self;
        while let Some(last) = Some(term).filter(inner).and_then(|term| term.arguments.last()) {
            term = last;
        }
        term
    }

    pub fn depth(&self) -> usize {
        1 + self.arguments.iter().map(Self::depth).max().unwrap_or(0)
    }
}

struct Parser<'t> {
    text: &'t str,
    words: Vec<(usize, &'t str)>,
    at: usize,
    bound: Vec<&'t str>,
    depth: usize,
}

/// An infix operator's kind and precedence.
fn infix(word: &str) -> Option<(Kind, u8)> {
    Some(match word {
        "|" | "<-" | ".." | ":" | "." => return None,
        "by" => (Kind::Implies, 1),
        "so" => (Kind::And, 1),
        "->" => (Kind::Implies, 2),
        "<->" => (Kind::Iff, 2),
        "\\/" | "||" => (Kind::Or, 3),
        "/\\" | "&&" => (Kind::And, 4),
        _ if word.starts_with(is_operator) => (Kind::Apply, if word.contains(['=', '<', '>', '~']) { 6 } else { 7 }),
        _ => return None,
    })
}

impl<'t> Parser<'t> {
    fn peek(&self) -> &'t str {
        self.words.get(self.at).map_or("", |word| word.1)
    }

    fn next(&mut self) -> Option<&'t str> {
        self.at += 1;
        self.words.get(self.at - 1).map(|word| word.1)
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.peek() == word;
        self.at += usize::from(found);
        found
    }

    fn since(&self, start: usize) -> &'t str {
        let last = self.words[start..self.at].last();
        last.map_or("", |last| &self.text[self.words[start].0..last.0 + last.1.len()])
    }

    fn node(&self, start: usize, kind: Kind, head: &'t str, arguments: Vec<Term<'t>>) -> Term<'t> {
        Term { kind, head, arguments, binders: Vec::new(), text: self.since(start) }
    }

    /// Passes over all up to one of `ends` that is not in brackets.
    fn skip_to(&mut self, ends: &[&str]) -> Option<&'t str> {
        let (start, mut open) = (self.at, 0);
        while open > 0 || !ends.contains(&self.peek()) {
            match self.next()? {
                "(" | "[" | "{" => open += 1,
                ")" | "]" | "}" => open -= 1,
                _ => {}
            }
        }
        Some(self.since(start))
    }

    fn term_then(&mut self, word: &str) -> Option<Term<'t>> {
        self.term(0).filter(|_| self.eat(word))
    }

    /// A term whose operators bind at least this tightly.
    fn term(&mut self, least: u8) -> Option<Term<'t>> {
        let (start, depth) = (self.at, self.depth);
        self.depth = Some(depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
        let mut left = self.operand()?;
        while let Some((kind, level)) = infix(self.peek()).filter(|&(_, level)| level >= least) {
            let head = self.next()?;
            let right = self.term(level + u8::from(kind == Kind::Apply))?;
            left = self.node(start, kind, head, vec![left, right]);
            self.depth += 1;
        }
        self.depth = depth;
        Some(left)
    }

    fn operand(&mut self) -> Option<Term<'t>> {
        let (start, scope, mut binders) = (self.at, self.bound.len(), Vec::new());
        let word = self.next()?;
        let (kind, arguments) = match word {
            "forall" | "exists" | "epsilon" | "fun" => {
                while ![".", "->", "["].contains(&self.peek()) {
                    self.eat("(");
                    let name = self.next().filter(|_| self.eat(":"))?;
                    binders.push((name, self.skip_to(&[",", ".", "[", ")"])?));
                    let _ = self.eat(",") || self.eat(")");
                }
                self.skip_to(&[".", "->"])?;
                self.at += 1;
                self.bound.extend(binders.iter().map(|binder| binder.0));
                let kinds = [("forall", Kind::Forall), ("exists", Kind::Exists)];
                (kinds.iter().find(|kind| kind.0 == word).map_or(Kind::Epsilon, |kind| kind.1), vec![self.term(0)?])
            }
            "let" => {
                let mut parts = self.pattern("=")?;
                parts.extend([self.term_then("in")?, self.term(0)?]);
                (Kind::Let, parts)
            }
            "if" => (Kind::If, vec![self.term_then("then")?, self.term_then("else")?, self.term(0)?]),
            "not" => (Kind::Not, vec![self.term(5)?]),
            _ if word.starts_with(is_operator) => (Kind::Apply, vec![self.term(8)?]),
            _ => {
                self.at = start;
                return self.application();
            }
        };
        self.bound.truncate(scope);
        Some(Term { binders, ..self.node(start, kind, word, arguments) })
    }

    /// Binds a pattern's variables, and gives the parts of it that are counted.
    fn pattern(&mut self, end: &str) -> Option<Vec<Term<'t>>> {
        let (start, mut parts) = (self.at, Vec::new());
        self.skip_to(&[end])?;
        for word in self.words[start..self.at].iter().map(|word| word.1) {
            match word {
                "_" => parts.push(self.node(start, Kind::Wildcard, word, Vec::new())),
                "as" => parts.push(self.node(start, Kind::As, word, Vec::new())),
                _ if word.starts_with(|c: char| c.is_lowercase() || c == '_') => self.bound.push(word),
                _ => {}
            }
        }
        self.at += 1;
        Some(parts)
    }

    fn application(&mut self) -> Option<Term<'t>> {
        let (start, mut term) = (self.at, self.atom()?);
        let mut arguments = Vec::new();
        let is_word = |word: &str| word.starts_with(|c: char| c.is_alphanumeric() || "_\"({".contains(c));
        while is_word(self.peek()) && !KEYWORDS.contains(&self.peek()) {
            arguments.push(self.atom()?);
        }
        if arguments.is_empty() {
            return Some(term);
        } else if term.kind != Kind::Apply || !term.arguments.is_empty() {
            arguments.insert(0, term.clone());
            term.head = "@";
        }
        Some(self.node(start, Kind::Apply, term.head, arguments))
    }

    fn atom(&mut self) -> Option<Term<'t>> {
        let (start, word) = (self.at, self.next()?);
        let leaf = |parser: &Self, kind| parser.node(start, kind, word, Vec::new());
        let mut term = match word {
            "(" => self.bracketed(start)?,
            "{" => self.skip_to(&["}"]).and_then(|_| self.next()).map(|_| leaf(self, Kind::Apply))?,
            "match" => {
                let mut parts = vec![self.term(0)?];
                while self.eat(",") {
                    parts.push(self.term(0)?);
                }
                self.next().filter(|&word| word == "with")?;
                while self.eat("|") {
                    let scope = self.bound.len();
                    parts.extend(self.pattern("->")?);
                    parts.push(self.term(0)?);
                    self.bound.truncate(scope);
                }
                self.eat("end").then(|| self.node(start, Kind::Case, word, parts))?
            }
            "true" => leaf(self, Kind::True),
            "false" => leaf(self, Kind::False),
            _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
                leaf(self, if word.contains('.') { Kind::Real } else { Kind::Integer })
            }
            _ => {
                leaf(self, if self.bound.iter().rev().any(|&name| name == word) { Kind::Variable } else { Kind::Apply })
            }
        };
        loop {
            let (mut head, mut parts) = ("[]", Vec::new());
            if self.eat(".") {
                head = self.next()?;
            } else if self.eat("[") {
                while !self.eat("]") {
                    match self.peek() {
                        "<-" => (head, self.at) = ("[<-]", self.at + 1),
                        ".." => (head, self.at) = ("[..]", self.at + 1),
                        _ => parts.push(self.term(0)?),
                    }
                }
                self.at += usize::from(self.peek().starts_with('\''));
            } else {
                return Some(term);
            }
            self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
            parts.insert(0, term);
            term = self.node(start, Kind::Apply, head, parts);
        }
    }

    /// What follows an opening bracket: a term, a tuple, a cast, or an operator as a name.
    fn bracketed(&mut self, start: usize) -> Option<Term<'t>> {
        let closes = self.words.get(self.at + 1).is_some_and(|word| word.1 == ")");
        if ["[", ")"].contains(&self.peek()) || closes && self.peek().starts_with(is_operator) {
            let head = self.skip_to(&[")"])?;
            self.at += 1;
            return Some(self.node(start, Kind::Apply, head, Vec::new()));
        }
        let mut parts = vec![self.term(0)?];
        while self.eat(",") {
            parts.push(self.term(0)?);
        }
        self.skip_to(&[")"])?;
        self.at += 1;
        Some(if parts.len() == 1 {
            Term { text: self.since(start), ..parts.remove(0) }
        } else {
            self.node(start, Kind::Apply, ",", parts)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn shape(term: &Term) -> String {
        let inner: String = term.arguments.iter().map(|part| format!(" {}", shape(part))).collect();
        let mark = if term.kind == Kind::Variable { "?" } else { "" };
        if inner.is_empty() { format!("{mark}{}", term.head) } else { format!("({}{inner})", term.head) }
    }

    #[test]
    fn printed_formulas_get_their_structure() {
        for (text, expected) in [
            ("forall x:int, f:int -> int [f @ x]. p x y -> f @ x >' 0", "(forall (-> (p ?x y) (>' (@ ?f ?x) 0)))"),
            ("a /\\ not b = c \\/ d", "(\\/ (/\\ a (not (= b c))) d)"),
            ("a[i <- (- 1)]'[j].length = (Nil:list 'a)", "(= (length ([] ([<-] a i (- 1)) j)) Nil)"),
            ("match l with | Cons _ (r as s) -> f s | Nil -> s end", "(match l _ as (f ?s) s)"),
            ("let x = if a then 1 else 2 in (x, s[..2]) = ([]) u", "(let (if a 1 2) (= (, ?x ([..] s 2)) ([] u)))"),
            ("g (fun (y:int) (z:t) -> y + z)", "(g (fun (+ ?y ?z)))"),
        ] {
            assert_eq!(shape(&Term::parse(text).expect(text)), expected);
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        let parse = || {
            ["(".repeat(99_999), "a + ".repeat(99_999) + "a", "a".to_owned() + &".f".repeat(99_999)]
                .map(|text| Term::parse(&text).is_none())
        };
        assert_eq!(std::thread::Builder::new().stack_size(64 << 20).spawn(parse).unwrap().join().unwrap(), [true; 3]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_parses_is_a_piece_of_the_text(text in r"((forall|let|match|with|end|in|if|x|1|->|=|[()\[\]{}.,:|]) ){0,12}") {
            prop_assert!(Term::parse(&text).is_none_or(|term| term.parts().all(|part| text.contains(part.text))));
        }
    }
}

//! Terms as Coq prints them without notations, parsed into flat trees.
//!
//! The trees only guide the search, so the parser never fails: what it does not know it skips.

use xxhash_rust::{const_xxh32, xxh32::xxh32};

use crate::lexer;

/// Deeper subterms are left out.
const MAX_DEPTH: usize = 150;
/// Offsets and sizes are 16 bits wide.
const MAX_NODES: usize = 30_000;
const BOUND: u32 = 1 << 31;

/// The hash of a constant's name, without the qualifiers that vary with what is imported.
pub fn symbol(name: &str) -> u32 {
    let short = name.rmatch_indices('.').nth(1).map_or(name, |(at, _)| &name[at + 1..]);
    let bare = ["Init.", "Datatypes.", "Logic.", "Peano."].iter().find_map(|module| short.strip_prefix(module));
    xxh32(bare.unwrap_or(short).as_bytes(), 0) & !BOUND
}

/// [`symbol`] for a plain name, at compile time.
pub const fn known(name: &str) -> u32 {
    const_xxh32::xxh32(name.as_bytes(), 0) & !BOUND
}

/// Mixes two hashes.
pub fn mix(a: u32, b: u32) -> u32 {
    let product = (u64::from(a) << 32 | u64::from(b)).wrapping_add(1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((product ^ product >> 32).wrapping_mul(0xD6E8_FEB8_6659_FD93) >> 32) as u32
}

/// A product whose variable is named. Its children are the type and the body; its text is the name.
pub const FORALL: u32 = known("forall");
/// A product whose variable is not used.
pub const ARROW: u32 = known("->");
/// A `match`, an `if` or a destructuring `let`. Its first child is what is matched on.
pub const MATCH: u32 = known("match");
/// An existential variable.
pub const EVAR: u32 = known("?");
/// A function.
pub const FUN: u32 = known("fun");
const OTHER: u32 = known("_");

#[derive(Debug, Clone, Copy)]
struct Node {
    head: u32,
    arity: u16,
    size: u16,
    start: u16,
    end: u16,
}

/// A text and its tree.
#[derive(Debug, Clone)]
pub struct Term {
    text: Box<str>,
    nodes: Box<[Node]>,
}

/// A subterm.
#[derive(Debug, Clone, Copy)]
pub struct Sub<'t> {
    term: &'t Term,
    /// Its place in the term.
    pub at: u16,
}

impl Term {
    /// Parses at most the first 64 kB of `text`.
    pub fn parse(text: &str) -> Self {
        let tokens = lexer::tokens(text).take_while(|(at, token)| at + token.len() <= u16::MAX.into()).collect();
        let mut parser = Parser { tokens, next: 0, nodes: Vec::new(), scope: Vec::new(), depth: 0 };
        parser.term();
        Self { text: text.into(), nodes: parser.nodes.into() }
    }

    /// The whole term.
    pub fn root(&self) -> Sub<'_> {
        self.at(0)
    }

    /// The subterm at a place.
    pub fn at(&self, at: u16) -> Sub<'_> {
        Sub { term: self, at }
    }
}

impl<'t> Sub<'t> {
    fn node(self) -> &'t Node {
        &self.term.nodes[usize::from(self.at)]
    }

    /// The symbol that is applied.
    pub fn head(self) -> u32 {
        self.node().head
    }

    /// If the head is a bound variable, the number of binders outside its own.
    pub fn level(self) -> Option<usize> {
        (self.head() & BOUND != 0).then_some((self.head() & !BOUND) as usize)
    }

    /// Whether the head is a name that is not bound here.
    pub fn is_named(self) -> bool {
        self.level().is_none() && ![FORALL, ARROW, MATCH, EVAR, FUN, OTHER].contains(&self.head())
    }

    /// Whether no bound variable occurs in it.
    pub fn is_closed(self) -> bool {
        self.all().all(|sub| sub.level().is_none())
    }

    /// The number of children.
    pub fn arity(self) -> usize {
        self.node().arity.into()
    }

    /// The number of nodes.
    pub fn size(self) -> usize {
        self.node().size.into()
    }

    /// Its text.
    pub fn text(self) -> &'t str {
        self.term.text.get(self.node().start.into()..self.node().end.into()).unwrap_or_default()
    }

    /// The name at its head.
    pub fn name(self) -> &'t str {
        lexer::tokens(self.text()).map(|(_, token)| token).find(|&token| token != "@" && token != "(").unwrap_or("")
    }

    /// Its text, fit to be an argument.
    pub fn argument(self) -> String {
        if self.text().contains([' ', '-']) { format!("({})", self.text()) } else { self.text().to_owned() }
    }

    /// Its children, in order.
    pub fn children(self) -> impl Iterator<Item = Sub<'t>> {
        let mut at = self.at + 1;
        (0..self.arity()).map(move |_| {
            let child = self.term.at(at);
            at += child.node().size;
            child
        })
    }

    /// Its last two children.
    pub fn sides(self) -> Option<(Sub<'t>, Sub<'t>)> {
        let mut last = self.children().skip(self.arity().checked_sub(2)?);
        last.next().zip(last.next())
    }

    /// Itself and all below it, parents first.
    pub fn all(self) -> impl Iterator<Item = Sub<'t>> {
        (self.at..self.at + self.node().size).map(move |at| self.term.at(at))
    }

    /// The products at its front, outermost first.
    pub fn binders(self) -> impl Iterator<Item = Sub<'t>> {
        let product = |term: &Sub| (term.head() == FORALL || term.head() == ARROW) && term.arity() == 2;
        std::iter::successors(Some(self).filter(product), move |term| term.children().nth(1).filter(product))
    }

    /// What follows the products at its front.
    pub fn body(self) -> Sub<'t> {
        self.binders().last().and_then(|binder| binder.children().nth(1)).unwrap_or(self)
    }

    /// Its first child, which for a product is the variable's type; or itself if it has none.
    pub fn first(self) -> Sub<'t> {
        self.children().next().unwrap_or(self)
    }

    /// Whether the two are the same tree.
    pub fn equals(self, other: Sub) -> bool {
        let same = |(a, b): (Sub, Sub)| a.head() == b.head() && a.arity() == b.arity();
        self.size() == other.size() && self.all().zip(other.all()).all(same)
    }
}

struct Parser<'t> {
    tokens: Vec<(usize, &'t str)>,
    next: usize,
    nodes: Vec<Node>,
    scope: Vec<&'t str>,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn peek(&self) -> &'t str {
        self.tokens.get(self.next).filter(|_| self.nodes.len() < MAX_NODES).map_or("", |token| token.1)
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.next += usize::from(found);
        found
    }

    /// Moves past the next `token`, and returns the names before it.
    fn skip_past(&mut self, token: &str) -> Vec<&'t str> {
        let mut names = Vec::new();
        while !self.peek().is_empty() && !self.eat(token) {
            names.extend(Some(self.peek()).filter(|name| lexer::is_name(name)));
            self.next += 1;
        }
        names
    }

    fn end(&self) -> u16 {
        self.tokens[..self.next].last().map_or(0, |(at, token)| (at + token.len()) as u16)
    }

    fn open(&mut self, head: u32) -> usize {
        let start = self.tokens.get(self.next).map_or(self.end(), |token| token.0 as u16);
        self.nodes.push(Node { head, arity: 0, size: 1, start, end: start });
        self.nodes.len() - 1
    }

    /// Makes all nodes since `node` its descendants.
    fn close(&mut self, node: usize) {
        let (mut child, mut arity) = (node + 1, 0);
        while let Some(next) = self.nodes.get(child) {
            (child, arity) = (child + usize::from(next.size), arity + 1);
        }
        let end = if self.nodes[node].head == FORALL { self.nodes[node].end } else { self.end() };
        self.nodes[node] = Node { arity, size: (child - node) as u16, end, ..self.nodes[node] };
    }

    fn term(&mut self) {
        let (outer, keyword) = (self.scope.len(), self.peek());
        self.depth += 1;
        match keyword {
            _ if self.depth > MAX_DEPTH => {
                self.open(OTHER);
                self.next = self.tokens.len();
            }
            "forall" => self.product(),
            "fun" | "fix" | "cofix" | "let" | "if" => {
                let takes_apart = self.tokens.get(self.next + 1).is_some_and(|token| ["(", "'"].contains(&token.1));
                let node = self.open(if keyword == "if" || keyword == "let" && takes_apart { MATCH } else { FUN });
                self.next += 1;
                if keyword == "if" {
                    for separator in ["then", "else"] {
                        self.term();
                        self.skip_past(separator);
                    }
                } else {
                    let mut typed = false;
                    while !["=", ""].contains(&self.peek()) {
                        typed = self.peek() == ":" || typed && self.peek() != ")";
                        self.scope.extend(Some(self.peek()).filter(|name| !typed && lexer::is_name(name)));
                        self.next += 1;
                    }
                    self.eat("=");
                    self.eat(">");
                }
                if keyword == "let" {
                    self.term();
                    self.skip_past("in");
                }
                self.term();
                self.close(node);
            }
            _ => self.application(),
        }
        self.scope.truncate(outer);
        self.depth -= 1;
    }

    fn product(&mut self) {
        self.next += 1;
        let mut binders = Vec::new();
        while !self.peek().is_empty() && !self.eat(",") {
            let bracketed = self.eat("(") || self.eat("[") || self.eat("{");
            let first = self.next;
            while lexer::is_name(self.peek()) || self.peek() == "_" {
                self.next += 1;
            }
            let (names, kind) = (first..self.next, self.nodes.len());
            if self.eat(":") {
                self.term();
            } else {
                self.open(OTHER);
                self.next += usize::from(names.is_empty() && !self.peek().is_empty());
            }
            let kind = self.nodes.split_off(kind);
            for (at, name) in self.tokens[names].iter().copied() {
                if self.nodes.len() + kind.len() < MAX_NODES {
                    binders.push(self.nodes.len());
                    let (start, end) = (at as u16, (at + name.len()) as u16);
                    self.nodes.push(Node {
                        head: if name == "_" { ARROW } else { FORALL },
                        arity: 0,
                        size: 1,
                        start,
                        end,
                    });
                    self.nodes.extend(&kind);
                    self.scope.push(name);
                }
            }
            let _ = bracketed && (self.eat(")") || self.eat("]") || self.eat("}"));
        }
        self.term();
        binders.into_iter().rev().for_each(|binder| self.close(binder));
    }

    fn application(&mut self) {
        let (node, start) = (self.nodes.len(), self.tokens.get(self.next).map(|token| token.0 as u16));
        if !self.atom() {
            self.open(OTHER);
        } else if self.atom() {
            while self.atom() {}
            self.close(node);
            self.nodes[node].start = start.unwrap_or_default();
        }
    }

    /// Parses one argument, unless the next token ends the application.
    fn atom(&mut self) -> bool {
        let (node, token) = (self.nodes.len(), self.peek());
        match token {
            "" | ")" | "]" | "}" | "," | "|" | ":" | "=" | ";" => return false,
            "with" | "end" | "then" | "else" | "in" | "as" | "return" => return false,
            "(" | "{" | "[" => {
                self.next += 1;
                self.term();
                let mut depth = 1;
                while depth > 0 && !self.peek().is_empty() {
                    depth += i32::from("({[".contains(self.peek())) - i32::from(")}]".contains(self.peek()));
                    self.next += 1;
                }
            }
            "match" => {
                self.open(MATCH);
                self.next += 1;
                self.term();
                self.skip_past("with");
                while self.eat("|") {
                    let (outer, names) = (self.scope.len(), self.skip_past(">"));
                    self.scope.extend(names.into_iter().skip(1));
                    self.term();
                    self.scope.truncate(outer);
                }
                self.skip_past("end");
                self.close(node);
            }
            _ => {
                self.open(OTHER);
                self.next += usize::from(["@", "?", "-"].contains(&token) && self.next + 1 < self.tokens.len());
                let name = self.peek();
                self.nodes[node].head = match self.scope.iter().rposition(|bound| *bound == name) {
                    _ if token == "?" => EVAR,
                    _ if !name.starts_with(lexer::is_word_char) || name == "_" => OTHER,
                    Some(level) => BOUND | level as u32,
                    None => mix_sign(token, symbol(name)),
                };
                self.next += 1;
                self.close(node);
            }
        }
        if self.eat("%") && !self.peek().is_empty() {
            self.next += 1;
            if token != "(" {
                self.nodes[node].end = self.end();
            }
        }
        true
    }
}

fn mix_sign(first_token: &str, head: u32) -> u32 {
    if first_token == "-" { mix(head, 1) & !BOUND } else { head }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn products_and_applications_have_their_shape() {
        let term = Term::parse("forall [A : Type] (n m : nat) (_ : le n 2%Z), eq (Init.Nat.add n ?x) (@f m)");
        let names: Vec<&str> = term.root().binders().filter(|binder| binder.head() == FORALL).map(Sub::text).collect();
        assert_eq!(names, ["A", "n", "m"]);
        assert_eq!(term.root().binders().last().unwrap().first().text(), "le n 2%Z");
        let (left, right) = term.root().body().sides().unwrap();
        assert_eq!((left.head(), left.first().level()), (symbol("Nat.add"), Some(1)));
        assert_eq!(left.sides().unwrap().1.head(), EVAR);
        assert_eq!((right.name(), right.argument()), ("f", "(@f m)".into()));
    }

    #[test]
    fn what_is_matched_on_comes_first() {
        let term = Term::parse("P match g x with | S k => if b k then u else v | O => let (c, d) := p in c end");
        let matched: Vec<&str> =
            term.root().all().filter(|sub| sub.head() == MATCH).map(|m| m.first().text()).collect();
        assert_eq!(matched, ["g x", "b k", "p"]);
    }

    #[test]
    fn deep_and_wide_terms_are_cut_short() {
        assert!(Term::parse(&"f (".repeat(20_000)).root().size() < 2 * MAX_DEPTH);
        let wide = format!("forall {}: T {}, P", "x ".repeat(9_000), "y ".repeat(9_000));
        assert!(Term::parse(&wide).root().size() <= MAX_NODES + MAX_DEPTH);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn any_text_gives_a_well_formed_tree(
            text in r"((forall|fun|match|with|end|let|in|if|then|else|x|é|_|[-(){}\[\],:=>|%@?']) ?){0,30}"
        ) {
            let term = Term::parse(&text);
            for sub in term.root().all() {
                prop_assert_eq!(sub.size(), 1 + sub.children().map(Sub::size).sum::<usize>());
                prop_assert!(text.contains(sub.text()));
            }
        }
    }
}

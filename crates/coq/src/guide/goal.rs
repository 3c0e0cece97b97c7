//! A goal as trees, and the features by which goals are compared.

use rustc_hash::FxHashMap;

use super::rule::Rule;
use super::term::{Sub, Term, known, mix, symbol};
use crate::lexer;
use crate::trace::GoalText;

/// How much the features of hypotheses count beside those of the conclusion.
const HYPOTHESIS_IMPORTANCE: f32 = 0.4;
const VARIABLE: u32 = known("variable");

/// A parsed goal.
pub struct Goal {
    /// One for each name, the newest last.
    pub hypotheses: Vec<Rule>,
    /// What is to be proved.
    pub conclusion: Term,
    by_symbol: FxHashMap<u32, usize>,
}

/// The names that a line of a goal declares, and their type.
pub fn declared(line: &str) -> (impl Iterator<Item = &str>, &str) {
    let (names, rest) = line.split_once(':').unwrap_or((line, ""));
    let kind = if rest.starts_with('=') { lexer::split_outside(rest, ":").pop().unwrap_or(rest) } else { rest };
    (names.split(',').map(str::trim), kind.trim())
}

impl Goal {
    /// Parses a printed goal.
    pub fn new(text: &GoalText) -> Self {
        let mut hypotheses = Vec::new();
        for line in &text.hypotheses {
            let (names, kind) = declared(line);
            hypotheses.extend(names.map(|name| Rule::new(name, kind)));
        }
        let by_symbol = hypotheses.iter().enumerate().map(|(index, rule)| (symbol(&rule.name), index)).collect();
        Self { hypotheses, conclusion: Term::parse(&text.conclusion), by_symbol }
    }

    /// The conclusion past its products.
    pub fn target(&self) -> Sub<'_> {
        self.conclusion.root().body()
    }

    /// The type of the value that an existential conclusion asks for.
    pub fn witness_type(&self) -> Option<&str> {
        let (binder, _) = self.conclusion.root().text().strip_prefix("ex (fun ")?.split_once(" =>")?;
        Some(binder.split_once(" : ")?.1)
    }

    /// The hypothesis that a symbol names.
    pub fn hypothesis(&self, symbol: u32) -> Option<&Rule> {
        self.by_symbol.get(&symbol).map(|&index| &self.hypotheses[index])
    }

    /// Whether a subterm is a variable, bound or of the context.
    pub fn is_variable(&self, term: Sub) -> bool {
        term.level().is_some() || term.arity() == 0 && self.by_symbol.contains_key(&term.head())
    }

    /// The head of a subterm, with all variables alike.
    pub fn shape(&self, term: Sub) -> u32 {
        if self.is_variable(term) { VARIABLE } else { term.head() }
    }

    /// The types of the newest hypotheses, the newest first.
    pub fn recent(&self, count: usize) -> impl Iterator<Item = (&Rule, Sub<'_>)> {
        self.hypotheses.iter().rev().take(count).map(|rule| (rule, rule.term.root()))
    }

    /// Adds the heads in a term, and each head with each child's, all mixed with `salt`.
    pub fn sketch(&self, term: Sub, salt: u32, features: &mut Vec<u32>) {
        features.push(mix(salt + 100, self.shape(term.body())));
        for sub in term.all().take(400) {
            let head = mix(salt, self.shape(sub));
            features.push(head);
            features.extend(
                sub.children()
                    .enumerate()
                    .map(|(place, child)| mix(head.wrapping_add(place as u32), self.shape(child))),
            );
        }
    }

    /// The features by which neighbours are found, with their importance.
    pub fn features(&self) -> Vec<(u32, f32)> {
        let (mut conclusion, mut context) = (Vec::new(), Vec::new());
        self.sketch(self.conclusion.root(), 1, &mut conclusion);
        // The top of the conclusion decides most about which tactic applies.
        let (root, target) = (self.conclusion.root(), self.target());
        let top = target.children().fold(self.shape(target), |top, child| mix(top, self.shape(child)));
        conclusion.extend([mix(2, self.shape(root)), mix(3, top), mix(mix(4, self.shape(root)), top)]);
        conclusion.push(root.all().fold(5, |whole, sub| mix(whole, self.shape(sub))));
        for (age, (_, kind)) in self.recent(24).enumerate() {
            self.sketch(kind, 6, &mut context);
            context.extend((age == 0).then(|| mix(7, self.shape(kind))));
        }
        let mut features = Vec::new();
        for (mut group, importance) in [(conclusion, 1.0), (context, HYPOTHESIS_IMPORTANCE)] {
            group.sort_unstable();
            group.dedup();
            features.extend(group.into_iter().map(|feature| (feature, importance)));
        }
        features
    }

    /// A digest that ignores the names, the order and the repetition of hypotheses.
    pub fn essence(&self) -> Vec<u32> {
        let mut numbers = FxHashMap::default();
        let mut digest = |term: Sub| {
            term.all().fold(0, |digest, sub| {
                let next = numbers.len() as u32;
                let local = self.by_symbol.contains_key(&sub.head());
                let head = if local { *numbers.entry(sub.head()).or_insert(next) } else { sub.head() };
                mix(digest, head ^ (sub.arity() as u32 * 977))
            })
        };
        let conclusion = digest(self.conclusion.root());
        let types: Vec<u32> = self.hypotheses.iter().map(|rule| digest(rule.term.root())).collect();
        let named =
            |(rule, kind): (&Rule, u32)| numbers.get(&symbol(&rule.name)).map_or(kind, |&number| mix(kind, number));
        let mut parts: Vec<u32> = self.hypotheses.iter().zip(types).map(named).collect();
        parts.sort_unstable();
        parts.dedup();
        parts.push(conclusion);
        parts
    }

    /// Whether the conclusion is a connective or relation other than these, and so is surely none
    /// of them in disguise.
    pub fn is_surely_not(&self, heads: &[&str]) -> bool {
        const RIGID: &[&str] = &["eq", "and", "or", "ex", "le", "lt", "False", "sumbool", "iff", "not", "forall", "->"];
        let head = self.conclusion.root().head();
        RIGID.iter().any(|rigid| known(rigid) == head && !heads.contains(rigid))
    }

    /// The distinct symbols of the conclusion and the hypotheses.
    pub fn symbols(&self) -> Vec<u32> {
        let terms = self.recent(usize::MAX).map(|(_, kind)| kind).chain([self.conclusion.root()]);
        distinct_symbols(terms.flat_map(Sub::all))
    }
}

/// The named heads among `terms`, sorted.
pub fn distinct_symbols<'t>(terms: impl Iterator<Item = Sub<'t>>) -> Vec<u32> {
    let mut symbols: Vec<u32> = terms.filter(|sub| sub.is_named()).map(Sub::head).collect();
    symbols.sort_unstable();
    symbols.dedup();
    symbols
}

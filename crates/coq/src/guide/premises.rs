//! Premise selection: from every lemma in scope to the few that the predictor looks at.

use std::num::NonZeroU32;

use proofmend_learn::Index;
use rustc_hash::FxHashMap;

use super::goal::{Goal, distinct_symbols};
use super::key;
use super::rule::{Bindings, Rule, instance, rigidity};
use super::term::{EVAR, Sub, known};
use crate::scope::Statement;

/// Lemmas that share less than this of their symbols' weight with the goal are not matched.
const LEAST_COVER: f32 = 0.15;

/// A part of a lemma that a term can match.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    /// What `apply` proves with it.
    Target,
    /// What `rewrite` replaces.
    Side,
    /// What it asks for.
    Premise,
    /// The test whose meaning it gives.
    View,
}

struct Pattern {
    lemma: u32,
    at: u16,
    bonus: f32,
    /// Rules most terms out without a look at the lemma.
    heads: [Option<NonZeroU32>; 2],
}

/// The heads of a term's first two children, where they are fixed.
fn fixed_heads(term: Sub) -> [Option<NonZeroU32>; 2] {
    let mut heads = term
        .children()
        .map(|child| NonZeroU32::new(child.head()).filter(|_| child.level().is_none() && child.head() != EVAR));
    [heads.next().flatten(), heads.next().flatten()]
}

/// An index of lemmas.
#[derive(Default)]
pub struct Premises {
    rules: Vec<Rule>,
    keys: Vec<u32>,
    symbols: Index,
    patterns: FxHashMap<(Part, u32), Vec<Pattern>>,
    by_key: FxHashMap<u32, Vec<u32>>,
}

/// A lemma that may be of use.
#[derive(Clone, Copy)]
pub struct Selected<'k> {
    /// The lemma.
    pub rule: &'k Rule,
    /// Its [`key`].
    pub key: u32,
    /// The share of its symbols' weight that the goal has.
    pub cover: f32,
    /// The share that the goal's conclusion has.
    pub cover_by_conclusion: f32,
    /// The weight that it shares with the goal.
    pub shared: f32,
}

/// Leaves out functions on data, and the eliminators that `induction` uses by itself.
fn is_lemma(rule: &Rule) -> bool {
    let conclusion = rule.conclusion();
    let data =
        conclusion.arity() == 0 && conclusion.at > 0 && conclusion.is_named() && conclusion.head() != known("False");
    let eliminator = ["_rect", "_rec", "_ind", "_sind"].iter().any(|end| rule.name.ends_with(end));
    !(data || rule.is_family() || rule.proves_anything() || eliminator && conclusion.level().is_some())
}

impl Premises {
    /// Adds lemmas.
    pub fn extend<'s>(&mut self, statements: impl IntoIterator<Item = &'s Statement>) {
        for rule in statements.into_iter().map(|statement| Rule::new(&statement.name, &statement.text)).filter(is_lemma)
        {
            let lemma = self.rules.len() as u32;
            let symbols = distinct_symbols(rule.term.root().all());
            self.symbols.add(&symbols.into_iter().map(|symbol| (symbol, 1.0)).collect::<Vec<_>>());
            let targets = rule.targets().map(|term| (Part::Target, term, 0.8));
            let sides = rule.sides().into_iter().flatten().map(|term| (Part::Side, term, 0.6));
            let premises = rule.premises().map(|term| (Part::Premise, term, 0.1));
            let is_view = ["reflect", "BoolSpec", "CompareSpec"].map(known).contains(&rule.conclusion().head());
            let view = rule.conclusion().children().last().filter(|_| is_view).map(|term| (Part::View, term, 0.0));
            let parts = targets.chain(sides).chain(premises).chain(view);
            for (part, term, base) in parts.filter(|(_, term, _)| term.level().is_none()) {
                let bonus = base + 0.25 * rigidity(term).min(5) as f32;
                self.patterns.entry((part, term.head())).or_default().push(Pattern {
                    lemma,
                    at: term.at,
                    bonus,
                    heads: fixed_heads(term),
                });
            }
            self.keys.push(key(&rule.name));
            self.by_key.entry(key(&rule.name)).or_default().push(lemma);
            self.rules.push(rule);
        }
    }

    /// Whether some lemma has this [`key`].
    pub fn has(&self, key: u32) -> bool {
        self.by_key.contains_key(&key)
    }

    /// The names of the lemmas.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.rules.iter().map(|rule| &*rule.name)
    }

    /// Whether some lemma mentions a symbol.
    pub fn mentions(&self, symbol: u32) -> bool {
        self.symbols.has(symbol)
    }

    /// The patterns that the heads of a term do not rule out.
    fn patterns_for(&self, part: Part, term: Sub) -> impl Iterator<Item = &Pattern> + use<'_> {
        let heads = fixed_heads(term);
        let agrees = move |pattern: &&Pattern| {
            pattern.heads.iter().zip(heads).all(|(a, b)| a.is_none() || b.is_none() || *a == b)
        };
        self.patterns.get(&(part, term.head())).into_iter().flatten().filter(agrees)
    }

    /// The lemmas with a part of which `term` is an instance.
    pub fn matching<'k>(&'k self, part: Part, term: Sub<'k>) -> impl Iterator<Item = (&'k Rule, Bindings<'k>)> {
        self.patterns_for(part, term).filter_map(move |pattern| {
            let rule = &self.rules[pattern.lemma as usize];
            Some((rule, instance(rule.term.at(pattern.at), term)?))
        })
    }

    /// The best `count` lemmas for a goal, with their scores. `favoured` adds to the scores of keys.
    pub fn select<'k>(
        &'k self,
        goal: &Goal,
        favoured: &FxHashMap<u32, f32>,
        visible: impl Fn(u32) -> bool,
        count: usize,
    ) -> Vec<(f32, Selected<'k>)> {
        let shared = |symbols: Vec<u32>| self.symbols.shared(&symbols.iter().map(|&s| (s, 1.0)).collect::<Vec<_>>()).0;
        let (all, concluded) = (shared(goal.symbols()), shared(distinct_symbols(goal.conclusion.root().all())));
        let cover = |shared: &[f32], lemma: usize| (shared[lemma] + 0.01) / (self.symbols.total(lemma) + 0.01);
        let mut bonuses = vec![0.0f32; self.rules.len()];
        let mut look_up = |part: Part, term: Sub, share: f32| {
            for pattern in self.patterns_for(part, term) {
                let lemma = pattern.lemma as usize;
                if share * pattern.bonus > bonuses[lemma]
                    && cover(&all, lemma) >= LEAST_COVER
                    && instance(self.rules[lemma].term.at(pattern.at), term).is_some()
                {
                    bonuses[lemma] = share * pattern.bonus;
                }
            }
        };
        look_up(Part::Target, goal.target(), 1.0);
        goal.conclusion.root().all().take(60).for_each(|term| look_up(Part::Side, term, 1.0));
        for (_, kind) in goal.recent(8).filter(|(_, kind)| kind.arity() > 0) {
            look_up(Part::Premise, kind, 1.0);
            kind.all().filter(|term| term.arity() > 0).take(4).for_each(|term| look_up(Part::Side, term, 0.5));
        }
        for (key, favour) in favoured {
            self.by_key.get(key).into_iter().flatten().for_each(|&lemma| bonuses[lemma as usize] += favour);
        }
        let score = |lemma: usize| {
            let mass = all[lemma] / (all[lemma] + 10.0);
            2.0 * cover(&all, lemma).powi(2) + 0.6 * cover(&concluded, lemma) + mass + bonuses[lemma]
        };
        let scored =
            (0..self.rules.len()).filter(|&lemma| visible(self.keys[lemma])).map(|lemma| (score(lemma), lemma));
        let describe = |lemma: usize| Selected {
            rule: &self.rules[lemma],
            key: self.keys[lemma],
            cover: cover(&all, lemma),
            cover_by_conclusion: cover(&concluded, lemma),
            shared: all[lemma],
        };
        proofmend_learn::best(scored, count).into_iter().map(|(score, lemma)| (score, describe(lemma))).collect()
    }
}

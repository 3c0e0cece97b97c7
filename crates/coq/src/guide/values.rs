//! QEDCartographer's view of a goal: its terms as tokens, folded by the LSTM into one vector, and
//! the value model on top of that.

use std::hash::BuildHasher;

use proofmend_learn::{CODE_WIDTH, Encoder, State, TOKENS, Valuer};
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};

use super::goal::Goal;
use super::term::{Sub, mix};

/// A goal is its conclusion and its newest hypotheses, this many terms in all.
const TERMS: usize = 4;
/// Only the beginning of a longer term is read.
const LONGEST_TERM: usize = 32;
/// After the decoder's start sign come tokens for the first variables of a term, then for unknown
/// symbols by their arity, and then the vocabulary.
const VARIABLES: usize = 8;
const ARITIES: usize = 5;
const RESERVED: usize = 1 + VARIABLES + ARITIES;

fn terms(goal: &Goal) -> impl Iterator<Item = Sub<'_>> {
    let facts = goal.recent(16).map(|(_, kind)| kind).filter(|kind| kind.arity() > 0);
    [goal.conclusion.root()].into_iter().chain(facts).take(TERMS)
}

/// A name used with another number of arguments is another word, so tokens spell out a tree.
fn word(term: Sub) -> u32 {
    mix(term.head(), term.arity() as u32)
}

/// The words that have tokens of their own, sorted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Vocabulary(Vec<u32>);

impl Vocabulary {
    /// The commonest words of these goals.
    pub fn of(goals: impl Iterator<Item = Goal>) -> Self {
        let mut counts = FxHashMap::<u32, f32>::default();
        for goal in goals {
            let symbols = terms(&goal).flat_map(|term| term.all().take(LONGEST_TERM));
            symbols
                .filter(|&term| !goal.is_variable(term))
                .for_each(|term| *counts.entry(word(term)).or_default() += 1.0);
        }
        let common = proofmend_learn::best(counts.into_iter().map(|(word, count)| (count, word)), TOKENS - RESERVED);
        let mut words: Vec<u32> = common.into_iter().map(|(_, word)| word).collect();
        words.sort_unstable();
        Self(words)
    }

    /// The tokens of each term of a goal that the encoder reads.
    pub fn spell(&self, goal: &Goal) -> Vec<Vec<u16>> {
        let spell = |term: Sub| {
            let mut variables = FxHashMap::default();
            let token = |term: Sub| {
                if goal.is_variable(term) {
                    let next = variables.len().min(VARIABLES - 1);
                    return 1 + *variables.entry(term.head()).or_insert(next);
                }
                let unknown = 1 + VARIABLES + term.arity().min(ARITIES - 1);
                self.0.binary_search(&word(term)).map_or(unknown, |place| RESERVED + place)
            };
            term.all().take(LONGEST_TERM).map(token).map(|token| token as u16).collect()
        };
        terms(goal).map(spell).collect()
    }
}

/// The codes of terms that were encoded before. Hypotheses seldom change from goal to goal.
pub type Codes = FxHashMap<Vec<u16>, [i8; CODE_WIDTH]>;

/// The encoder and the value model.
#[derive(Clone, Serialize, Deserialize)]
pub struct Values {
    vocabulary: Vocabulary,
    encoder: Encoder,
    /// Gives γ to the power of the steps left.
    pub valuer: Valuer,
    /// That γ.
    pub gamma: f32,
}

impl Values {
    /// An untrained value model on a trained encoder.
    pub fn new(vocabulary: Vocabulary, encoder: Encoder, gamma: f32) -> Self {
        Self { vocabulary, encoder, valuer: Valuer::new(TERMS * CODE_WIDTH, 0), gamma }
    }

    /// Whether a model that was read has all its parts.
    pub fn is_whole(&self) -> bool {
        let networks = self.encoder.is_whole() && self.valuer.is_whole(TERMS * CODE_WIDTH);
        networks && self.vocabulary.0.len() <= TOKENS - RESERVED && self.gamma > 0.0 && self.gamma < 1.0
    }

    /// A digest of what [`Values::encode`] depends on.
    pub fn encoder_id(&self) -> proofmend_run::Key {
        proofmend_run::Key::of(&(&self.vocabulary, &self.encoder))
    }

    /// A goal as the value model's input.
    pub fn encode(&self, goal: &Goal, codes: &mut Codes) -> State {
        let mut code = Vec::new();
        for tokens in self.vocabulary.spell(goal) {
            code.extend(*codes.entry(tokens).or_insert_with_key(|tokens| self.encoder.encode(tokens)));
        }
        code.resize(TERMS * CODE_WIDTH, 0);
        State { id: FxBuildHasher.hash_one(goal.essence()), code: code.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::GoalText;

    #[test]
    fn tokens_keep_the_shape_of_a_term_and_not_the_names_of_its_variables() {
        let goal = |names: &str, conclusion: &str| {
            Goal::new(&GoalText { hypotheses: vec![format!("{names} : nat")], conclusion: conclusion.into() })
        };
        let vocabulary = Vocabulary::of([goal("a, b", "le (S a) b")].into_iter());
        let spell = |names, conclusion| vocabulary.spell(&goal(names, conclusion));
        assert_eq!(spell("a, b", "le (S a) b"), spell("x, y", "le (S y) x"));
        assert_ne!(spell("a, b", "le (S a) b"), spell("a, b", "le (S a) a"));
        assert_eq!(spell("a", "le (f a) a"), spell("a", "le (g a) a"));
        assert_ne!(spell("a", "le (f a) a"), spell("a", "le (S a) a"));
    }
}

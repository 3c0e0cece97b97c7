//! Predicts how long a tactic takes, from its kind and from how that kind has done so far.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::lexer;

/// Seconds for a tactic that does not search.
const PLAIN: f32 = 0.0003;
/// Seconds that any tactic gets at first.
const LEAST_SLICE: f32 = 0.03;
/// Tuned: how much a tactic's time counts beside its likelihood.
const TIME_WEIGHT: f32 = 1.0;
/// Seconds that each searching tactic adds, before any is measured.
const SEARCHES: &[(&str, f32)] = &[
    ("auto", 0.0004),
    ("eauto", 0.002),
    ("easy", 0.002),
    ("now", 0.001),
    ("done", 0.001),
    ("congruence", 0.0005),
    ("tauto", 0.002),
    ("intuition", 0.005),
    ("firstorder", 0.02),
    ("with", 0.002),
    ("using", 0.004),
    ("ring", 0.001),
    ("field", 0.003),
    ("lia", 0.003),
    ("lra", 0.003),
    ("nia", 0.01),
    ("nra", 0.01),
];

/// The tactics with the same first word and the same searching words, and their expected seconds.
fn kind(tactic: &str) -> (u32, f32) {
    let mut words = lexer::tokens(tactic).map(|token| token.1).peekable();
    let first = crate::guide::key(words.peek().unwrap_or(&""));
    words.fold((first, PLAIN), |(kind, seconds), word| match SEARCHES.iter().position(|search| search.0 == word) {
        Some(search) => (kind.wrapping_mul(31).wrapping_add(search as u32), seconds + SEARCHES[search].1),
        None => (kind, seconds),
    })
}

/// Whether a tactic does more than a fixed amount of work.
pub fn searches(tactic: &str) -> bool {
    kind(tactic).1 > PLAIN
}

/// How much later than an instant tactic one of this many seconds is tried.
pub fn delay(seconds: f32) -> f32 {
    TIME_WEIGHT * (1.0 + seconds / 0.001).ln()
}

#[derive(Clone, Copy, Default)]
struct Record {
    tried: f32,
    applied: f32,
    seconds: f32,
}

/// How each kind of tactic has done.
#[derive(Default)]
pub struct Pace(FxHashMap<u32, Record>);

impl Pace {
    /// The share of the attempts of a tactic's kind that did not fail.
    pub fn applicability(&self, tactic: &str) -> f32 {
        let Record { tried, applied, .. } = self.0.get(&kind(tactic).0).copied().unwrap_or_default();
        ((applied + 2.0) / (tried + 4.0)).max(0.1)
    }

    /// The seconds that a tactic is expected to take, and the slice that it gets at first.
    pub fn expect(&self, tactic: &str) -> (f32, Duration) {
        let (kind, prior) = kind(tactic);
        let Record { tried, seconds, .. } = self.0.get(&kind).copied().unwrap_or_default();
        ((2.0 * prior + seconds) / (2.0 + tried), Duration::from_secs_f32(LEAST_SLICE + (4.0 * prior).min(0.1)))
    }

    /// Takes in a measurement.
    pub fn observe(&mut self, tactic: &str, time: Duration, applied: bool) {
        let record = self.0.entry(kind(tactic).0).or_default();
        record.tried += 1.0;
        record.applied += f32::from(applied);
        record.seconds += time.as_secs_f32().min(0.2);
    }
}

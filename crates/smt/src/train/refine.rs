//! SiriSMT's simulation and refinement by turns: sequences are reduced, recombined and tuned, and the agent learns from them.

use std::collections::BTreeMap;

use proofmend_search::probdd;

use super::search::NOISE;
use super::simulate::Simulator;
use super::track::{Case, Track};
use crate::lane::{Lane, Tactic};

/// The share of the budget that is spent when this ends.
const END: f32 = 0.65;
const ROUNDS: usize = 2;
const EPISODES: usize = 5;
/// A query that nothing has solved gets this share of the time limit for a run.
const FIRST_CAP: f32 = 0.1;
/// So many frequent subsequences are tried, and so many settings of parameters on each query.
const PATTERNS: usize = 4;
const SETTINGS: usize = 5;

/// Which parts are on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Parts {
    pub graphs: bool,
    pub reduction: bool,
    pub augmentation: bool,
    pub tuning: bool,
}

impl Parts {
    pub const ALL: Self = Self { graphs: true, reduction: true, augmentation: true, tuning: true };
}

/// The fastest sequence on a query.
fn best(track: &Track, case: &Case) -> Option<(Vec<Tactic>, f32)> {
    match track.best(case, |lane| matches!(lane, Lane::Tactics(_)))? {
        (Lane::Tactics(tactics), seconds) => Some((tactics, seconds)),
        _ => None,
    }
}

/// A run is cut off once it cannot win.
fn cap(track: &Track, case: &Case) -> f32 {
    best(track, case).map_or(FIRST_CAP * track.limit, |best| 1.2 * best.1 + NOISE)
}

fn solves(track: &Track, case: &Case, tactics: Vec<Tactic>) -> bool {
    let lane = Lane::Tactics(tactics);
    track.run(case, &lane, cap(track, case)).success(&lane).is_some()
}

/// The best sequence without the tactics that it does not need.
fn reduce(track: &Track, case: &Case) -> Option<Vec<Tactic>> {
    Some(probdd(best(track, case)?.0, |kept| !kept.is_empty() && solves(track, case, kept.to_vec())))
}

/// The runs of two or more tactics that the most sequences have, if at least two do.
fn frequent(sequences: &[Vec<Tactic>]) -> Vec<&[Tactic]> {
    let mut support = BTreeMap::<&[Tactic], usize>::new();
    for sequence in sequences {
        let mut parts: Vec<&[Tactic]> = (2..=sequence.len()).flat_map(|length| sequence.windows(length)).collect();
        parts.sort();
        parts.dedup();
        parts.into_iter().for_each(|part| *support.entry(part).or_default() += 1);
    }
    let mut parts: Vec<(&[Tactic], usize)> = support.into_iter().filter(|part| part.1 > 1).collect();
    parts.sort_by_key(|&(part, count)| std::cmp::Reverse((count, part.len())));
    parts.into_iter().take(PATTERNS).map(|part| part.0).collect()
}

/// Fills the ledgers with the agent's runs and their refinements. Returns the agent's losses.
pub fn explore(track: &Track, cases: &[&Case], parts: Parts, seed: u64) -> Vec<f32> {
    let simulator = Simulator::new(track, parts.graphs, seed);
    for round in 0..ROUNDS {
        // A stage that is off, or ends early, leaves its time to the next.
        let until = |share: f32| END * (round as f32 + share) / ROUNDS as f32;
        let refines = parts.reduction || parts.augmentation || parts.tuning;
        let end = until(if refines { 0.55 } else { 1.0 });
        let turns = cases.iter().cycle().skip(round * cases.len() / ROUNDS).take(EPISODES * cases.len());
        track.each(end, turns, |case| simulator.episode(case, None, cap(track, case), end));
        let reduced =
            |case: &&Case| if parts.reduction { reduce(track, case) } else { best(track, case).map(|best| best.0) };
        let refined: Vec<Vec<Tactic>> = track.each(until(0.65), cases, reduced).into_iter().flatten().collect();
        if parts.augmentation {
            let patterns = frequent(&refined);
            track.each(until(0.8), cases, |case| {
                let (old, _) = best(track, case)?;
                for pattern in &patterns {
                    solves(track, case, [pattern, &old[pattern.len().min(old.len() - 1)..]].concat());
                }
                reduced(case)
            });
        }
        if parts.tuning {
            track.each(until(0.95), (0..SETTINGS).flat_map(|_| cases).zip(0..), |(case, turn)| {
                let (mut tactics, mut random) =
                    (best(track, case)?.0, fastrand::Rng::with_seed(seed ^ (turn << 8 | round as u64) << 32));
                for tactic in &mut tactics {
                    track.catalog.turn_knob(tactic, case.theory(), &mut random);
                }
                Some(solves(track, case, tactics))
            });
        }
        if refines {
            track.each(until(1.0), cases, |case| {
                simulator.episode(case, Some(&best(track, case)?.0), cap(track, case), until(1.0))
            });
        }
    }
    simulator.losses()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::sequence;

    #[test]
    fn a_subsequence_is_frequent_if_several_sequences_have_it() {
        let sequences = ["a; b; c", "x; a; b; c", "a; b; y", "p; q; p; q"].map(sequence);
        assert_eq!(frequent(&sequences), ["a; b", "a; b; c", "b; c"].map(sequence));
    }
}

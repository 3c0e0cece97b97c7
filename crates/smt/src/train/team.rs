//! The few lanes that are kept, and the runs that their schedule still needs.

use std::collections::BTreeSet;

use super::search::{NOISE, gain, is_too_short};
use super::track::{Case, Track};
use crate::lane::{Lane, Tier};
use crate::solver::Answer;

/// The most lanes of each tier, besides stock Z3.
const SIZE: [usize; 3] = [6, 3, 3];
/// A lane joins only if it gains this much for each query.
const LEAST_GAIN: f32 = 0.025;
/// The caps of the rounds that fill the table, as shares of the time limit.
const ROUNDS: [f32; 4] = [0.03, 0.1, 0.35, 1.0];

/// Stock Z3, and then each time the lane that gains the most over those before it.
pub fn choose(track: &Track, cases: &[&Case], canaries: &[(Case, Answer)]) -> Vec<Lane> {
    let all: BTreeSet<Lane> =
        cases.iter().flat_map(|case| Vec::from_iter(case.ledger().lanes.keys().cloned())).collect();
    let times = |lane: &Lane| -> Vec<f32> {
        let time = |case: &&Case| case.ledger().get(lane).and_then(|trial| trial.success(lane));
        cases.iter().map(|case| time(case).unwrap_or(2.0 * track.limit)).collect()
    };
    let table: Vec<(Vec<f32>, Lane)> =
        all.into_iter().filter(Lane::is_plain).map(|lane| (times(&lane), lane)).collect();
    let (mut team, mut best) = (vec![Lane::STOCK], times(&Lane::STOCK));
    for (size, tier) in SIZE.into_iter().zip(Tier::ALL) {
        let full = team.len() + size;
        while team.len() < full {
            let merit =
                |times: &[f32]| best.iter().zip(times).map(|(&before, &after)| gain(before, after)).sum::<f32>();
            let waiting = table.iter().filter(|(_, lane)| lane.tier() == tier && track.admits(lane));
            let next = waiting.map(|(times, lane)| (merit(times), times, lane)).max_by(|a, b| a.0.total_cmp(&b.0));
            let Some((_, times, lane)) = next.filter(|next| next.0 > LEAST_GAIN * cases.len() as f32) else { break };
            if track.vet(lane, canaries) {
                best.iter_mut().zip(times).for_each(|(best, time)| *best = best.min(*time));
                team.push(lane.clone());
            }
        }
    }
    team
}

/// Runs the team with rising caps until this share of the budget is spent, and returns it as it is then.
pub fn train(track: &Track, cases: &[&Case], canaries: &[(Case, Answer)], end: f32) -> Vec<Lane> {
    /// A lane is of no use on a query where it is this many times slower than the best.
    const HOPELESS: f32 = 8.0;
    for (round, cap) in ROUNDS.map(|share| share * track.limit).into_iter().enumerate() {
        if round + 2 < ROUNDS.len() && is_too_short(track, cases, cap) {
            continue;
        }
        let team = choose(track, cases, canaries);
        track.each(end, cases, |case| {
            for lane in team.iter().filter(|_| track.left(end) > 0.0) {
                let best = track.best(case, |other| team.contains(other) && other.tier() <= lane.tier());
                // Once a query is decided, long runs on it teach less than runs on those that are not.
                let worth =
                    best.map_or(cap, |best| (HOPELESS * (best.1 + NOISE)).min(ROUNDS[1] * track.limit).max(best.1));
                track.run(case, lane, cap.min(worth).min(track.left(1.0)));
            }
        });
    }
    choose(track, cases, canaries)
}

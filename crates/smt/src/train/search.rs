//! The default way to find lanes: race recipes and their mutants, query by query.
//!
//! On each query the next lane is the one that has gained the most for its time over the lanes already tried there.
//! So lanes that complement each other get the runs, and a lane that only repeats another's successes does not.

use std::collections::BTreeMap;
use std::sync::Mutex;

use super::ledger::Trial;
use super::track::{Case, Track};
use crate::features::Theory;
use crate::lane::{Lane, Tactic, Tier};
use crate::model::Model;
use crate::recipes;

/// Each pass ends at this share of the budget, and caps its runs at this share of the time limit.
const PASSES: [(f32, f32); 3] = [(0.3, 0.04), (0.48, 0.15), (0.6, 0.4)];
/// In each pass, a turn on a query may take as long as this many runs to their cap, and a query gets this many turns.
const RUNS: [f32; 3] = [8.0, 4.0, 2.0];
const ROUNDS: usize = 3;
/// Times below this many seconds are all alike.
pub const NOISE: f32 = 0.03;
/// A run is cut off at this many times the best on its query: it cannot win, but may be a good second.
const LEEWAY: f32 = 2.0;
/// The gain that is expected of an untried recipe, and of an untried mutant.
const OPTIMISM: [f32; 2] = [2.5, 0.8];

/// How much better one time is than another.
pub fn gain(before: f32, after: f32) -> f32 {
    ((before + NOISE) / (after + NOISE)).ln().max(0.0)
}

/// Whether most of the queries that were tried are too hard for runs of this many seconds to tell lanes apart.
pub fn is_too_short(track: &Track, cases: &[&Case], seconds: f32) -> bool {
    const LEAST_TRIED: usize = 16;
    let tried: Vec<&&Case> = cases.iter().filter(|case| case.is_tried()).collect();
    let decided = tried.iter().filter(|case| track.best(case, |_| true).is_some_and(|best| best.1 <= seconds));
    tried.len() >= LEAST_TRIED && 5 * decided.count() < 2 * tried.len()
}

struct Entry {
    optimism: f32,
    theories: Vec<Theory>,
    /// By query.
    trials: BTreeMap<usize, Trial>,
}

struct Field<'a> {
    track: &'a Track<'a>,
    cases: &'a [&'a Case],
    lanes: BTreeMap<Lane, Entry>,
    random: fastrand::Rng,
}

impl Field<'_> {
    fn enter(&mut self, lane: Lane, theory: Theory, optimism: f32) -> &mut Entry {
        let entry = self.lanes.entry(lane).or_insert(Entry { optimism, theories: Vec::new(), trials: BTreeMap::new() });
        entry.theories.extend((!entry.theories.contains(&theory)).then_some(theory));
        entry
    }

    /// For each query, the best time of these lanes, or the cost of a failure.
    fn times<'l>(&self, lanes: impl Iterator<Item = &'l Lane>) -> Vec<f32> {
        let mut times = vec![2.0 * self.track.limit; self.cases.len()];
        for lane in lanes {
            for (&case, trial) in &self.lanes[lane].trials {
                times[case] = trial.success(lane).map_or(times[case], |seconds| seconds.min(times[case]));
            }
        }
        times
    }

    /// The lane to run next on a query, with its cap. Lanes must do without those of later tiers, so they are not
    /// measured against them.
    fn next(&mut self, case: usize, level: f32) -> Option<(Lane, f32)> {
        let (theory, mut random) = (self.cases[case].theory(), self.random.fork());
        let mut best: Option<(f32, Lane, f32)> = None;
        for tier in Tier::ALL {
            let rivals = || self.lanes.iter().filter(|(lane, _)| lane.tier() <= tier && self.track.admits(lane));
            let fastest = rivals()
                .filter_map(|(lane, entry)| entry.trials.get(&case)?.success(lane))
                .fold(f32::INFINITY, f32::min);
            let cap = level.min(LEEWAY * fastest + NOISE);
            let is_done = |entry: &Entry| entry.trials.get(&case).is_some_and(|trial| trial.covers(cap));
            let before = self.times(rivals().filter(|(_, entry)| is_done(entry)).map(|(lane, _)| lane));
            let waiting = rivals()
                .filter(|(lane, entry)| lane.tier() == tier && entry.theories.contains(&theory) && !is_done(entry));
            for (lane, entry) in waiting {
                let (mut gained, mut effort) = (0.0, 0.0);
                for (&other, trial) in entry.trials.iter().filter(|(other, _)| self.cases[**other].theory() == theory) {
                    gained += trial.success(lane).map_or(0.0, |seconds| gain(before[other], seconds));
                    effort += (trial.seconds / level).clamp(0.15, 1.0);
                }
                let index = (gained + entry.optimism) / (effort + 1.0) * (0.5 + random.f32());
                if best.as_ref().is_none_or(|best| index > best.0) {
                    best = Some((index, lane.clone(), cap));
                }
            }
        }
        best.map(|(_, lane, cap)| (lane, cap))
    }

    /// Adds a mutant of a lane that is the fastest of Z3's on some query. Hard queries count for more.
    fn breed(&mut self, theory: Theory) {
        let winner = |case: &&Case| match self.track.best(case, |lane| matches!(lane, Lane::Tactics(_))) {
            Some((Lane::Tactics(tactics), seconds)) if case.theory() == theory => {
                Some((tactics, 0.2 + gain(seconds, 0.0)))
            }
            _ => None,
        };
        let winners: Vec<(Vec<Tactic>, f32)> = self.cases.iter().filter_map(winner).collect();
        let mut draw = || {
            let key = |winner: &(Vec<Tactic>, f32)| self.random.f32().powf(1.0 / winner.1);
            let keys: Vec<f32> = winners.iter().map(key).collect();
            (0..keys.len()).max_by(|&a, &b| keys[a].total_cmp(&keys[b])).map(|at| winners[at].0.clone())
        };
        let (Some(mut tactics), Some(other)) = (draw(), draw()) else { return };
        let (random, last) = (&mut self.random, tactics.len() - 1);
        match random.u32(..10) {
            0 => tactics.insert(
                random.usize(..=last),
                Tactic::new(random.choice(Vec::from_iter(recipes::rewritings(theory))).unwrap_or("simplify")),
            ),
            1 if last > 0 => drop(tactics.remove(random.usize(..last))),
            2 => drop(tactics.splice(..last, other[..other.len() - 1].iter().cloned())),
            kind => {
                let at = if kind < 6 { random.usize(..=last) } else { last };
                [at, last].into_iter().find_map(|at| self.track.catalog.turn_knob(&mut tactics[at], theory, random));
            }
        }
        self.enter(Lane::Tactics(tactics), theory, OPTIMISM[1]);
    }
}

/// Fills the ledgers with the runs of promising lanes, among them those that `base` favours.
pub fn explore(track: &Track, cases: &[&Case], base: &Model, seed: u64) {
    let mut field = Field { track, cases, lanes: BTreeMap::new(), random: fastrand::Rng::with_seed(seed) };
    for (number, case) in cases.iter().enumerate() {
        let (theory, known) = (case.theory(), case.ledger().lanes.clone());
        field.enter(Lane::STOCK, theory, 2.0 * OPTIMISM[0]);
        for lane in recipes::lanes(theory).chain(base.favourites(&case.query.features).take(4).cloned()) {
            field.enter(lane, theory, OPTIMISM[0]);
        }
        for (lane, trial) in known.into_iter().filter(|(lane, _)| lane.is_plain()) {
            field.enter(lane, theory, OPTIMISM[1]).trials.insert(number, trial);
        }
    }
    let field = Mutex::new(field);
    for (pass, (end, level)) in PASSES.into_iter().enumerate() {
        let level = level * track.limit;
        let best = |case: &Case| track.best(case, |lane| lane.tier() < Tier::Cvc5).map_or(f32::INFINITY, |best| best.1);
        // The first pass meets new queries. The others are for those that longer runs can still improve.
        let is_due = |case: &Case| pass == 0 || case.is_tried() && best(case) >= level / 8.0;
        let mut order: Vec<usize> = (0..cases.len()).filter(|&case| is_due(cases[case])).collect();
        order.sort_by_key(|&case| cases[case].is_tried());
        let turns = order.iter().cycle().take(ROUNDS * order.len()).copied().enumerate();
        track.each(end, turns, |(turn, case)| {
            if pass + 1 < PASSES.len() && is_too_short(track, cases, level) {
                return;
            }
            field.lock().unwrap().breed(cases[case].theory());
            // The first queries get more, since every recipe needs its trials.
            let runs = RUNS[pass] * if pass == 0 && turn < 6 { 2.5 } else { 1.0 };
            let mut used = 0.0;
            while used < runs * level.min(LEEWAY * best(cases[case]) + NOISE) && track.left(end) > 0.0 {
                let next = field.lock().unwrap().next(case, level);
                let Some((lane, cap)) = next else { break };
                let trial = track.run(cases[case], &lane, cap);
                used += trial.seconds + NOISE;
                field
                    .lock()
                    .unwrap()
                    .enter(lane, cases[case].theory(), 0.0)
                    .trials
                    .insert(case, Trial { seconds: if trial.answer.is_some() { trial.seconds } else { cap }, ..trial });
            }
        });
    }
}

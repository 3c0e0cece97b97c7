//! The default method's scheduler, on recorded answers in place of provers.
//!
//! These goals are few and have no subgoals, and trees that are told of siblings overfit them. So siblings
//! count only through [`Tally::favour`].

use proofmend_learn::{Observation, Rates};
use proofmend_run::Key;
use proofmend_search::portfolio::{Portfolio, Slice, Tally};

use super::data::Goal;

/// The recorded times include about 0.1 s in which Why3 starts.
const FIRST_SLICE: f32 = 0.2;
/// How often training goes through the goals.
const PASSES: usize = 2;
/// In training, each solver's rate on a goal is off by a factor whose logarithm is up to the first of
/// these, so that more orders are seen, and its time by up to the second, so that none is learned by heart.
const NOISE: [f32; 2] = [1.5, 0.7];

/// The source of noise in training, and what is seen there.
type Practice = (fastrand::Rng, Vec<Observation>);

#[derive(Default)]
pub struct Scheduler(Rates);

impl Scheduler {
    pub fn fit(goals: &[&Goal], seed: u64) -> Self {
        let mut practice = (fastrand::Rng::with_seed(seed), Vec::new());
        for goal in goals.repeat(PASSES).into_iter().filter(|goal| goal.is_provable()) {
            Self::default().goal(goal, &mut blank(goal), Some(&mut practice));
        }
        Self(Rates::default().extended(&practice.1, seed).0)
    }

    /// The seconds until each goal's proof, or until all solvers have ended. With `siblings`, a goal
    /// knows how the solvers fared on the earlier ones of its theory and of its file.
    pub fn seconds(&self, goals: &[&Goal], siblings: bool) -> Vec<f32> {
        let mut seconds = Vec::new();
        for file in goals.chunk_by(|a, b| siblings && a.file == b.file) {
            let mut tallies = blank(file[0]);
            for theory in file.chunk_by(|a, b| a.theory == b.theory) {
                [tallies[0], _] = blank(file[0]);
                seconds.extend(theory.iter().map(|goal| self.goal(goal, &mut tallies, None)));
            }
        }
        seconds
    }

    fn goal(&self, goal: &Goal, tallies: &mut [Tally; 2], mut practice: Option<&mut Practice>) -> f32 {
        let (answers, group) = (&goal.sample.answers, Key::of(&goal.file).short());
        let mut draw =
            |spread: f32| practice.as_mut().map_or(1.0, |(random, _)| (spread * (2.0 * random.f32() - 1.0)).exp());
        let noise: Vec<[f32; 2]> = answers.iter().map(|_| NOISE.map(&mut draw)).collect();
        // A slice's seconds, whether its solver ends in it, and whether with a proof.
        let outcome = |slice: Slice| {
            let needed = answers[slice.lane].seconds * noise[slice.lane][1];
            (
                needed.min(slice.until) - slice.from,
                needed <= slice.until,
                needed <= slice.until && answers[slice.lane].is_valid(),
            )
        };
        let mut portfolio = Portfolio::new(answers.len(), FIRST_SLICE);
        loop {
            let observe = |slice: Slice| {
                let mut features = goal.sample.features.clone();
                features.extend((0..answers.len()).map(|lane| f32::from(lane == slice.lane)));
                features.extend(portfolio.lanes.iter().flat_map(|lane| [lane.spent, f32::from(lane.closed)]));
                portfolio.describe(slice, &mut features);
                Observation { features, prior: portfolio.prior(slice), seconds: 0.0, success: false, group }
            };
            let rate = |slice: Slice| {
                let (seen, favour) = (observe(slice), Tally::favour([&tallies[0], &tallies[1]], slice.lane));
                noise[slice.lane][0] * self.0.predict(&seen.features, seen.prior + favour)
            };
            let ranked = portfolio.rank(rate, |_| 0.0);
            let Some(&(slice, _)) = ranked.first() else { return portfolio.spent() };
            // The records also tell what the slices that are passed over would have given.
            if let Some((_, seen)) = practice.as_mut() {
                let outcomes = ranked.iter().map(|&(slice, _)| (observe(slice), outcome(slice)));
                seen.extend(outcomes.map(|(known, (seconds, _, success))| Observation { seconds, success, ..known }));
            }
            let (seconds, ends, success) = outcome(slice);
            tallies.iter_mut().for_each(|tally| tally.add(&portfolio, slice, seconds, success));
            portfolio.failed(slice, seconds, ends);
            if success {
                return portfolio.spent();
            }
        }
    }
}

fn blank(goal: &Goal) -> [Tally; 2] {
    [(); 2].map(|()| Tally::new(goal.sample.answers.len()))
}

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
/// As new subgoals are swept first, all goals of a file get a short try before any gets a long one.
const ROUNDS: [f32; 2] = [2.0, f32::INFINITY];
const TREES: usize = 150;
/// How often training goes through the goals.
const PASSES: usize = 4;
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
            let ([mut first, mut second], mut portfolio) = ([blank(goal), blank(goal)], fresh(goal));
            Self::default().advance(
                goal,
                &mut portfolio,
                f32::INFINITY,
                [&mut first, &mut second],
                Some(&mut practice),
            );
        }
        Self(Rates::fit(&practice.1, TREES, seed))
    }

    /// The seconds until each goal's proof, or until all solvers have ended. With `siblings`, a goal
    /// knows how the solvers have fared on the others of its theory and of its file.
    pub fn seconds(&self, goals: &[&Goal], siblings: bool) -> Vec<f32> {
        let mut seconds = Vec::new();
        for file in goals.chunk_by(|a, b| siblings && a.file == b.file) {
            let (mut of_file, mut of_theories) = (blank(file[0]), vec![blank(file[0]); file.len()]);
            let mut portfolios: Vec<Portfolio> = file.iter().map(|goal| fresh(goal)).collect();
            let mut open: Vec<usize> = (0..file.len()).collect();
            for limit in ROUNDS {
                open.retain(|&at| {
                    let theory = file.iter().position(|other| other.theory == file[at].theory).unwrap_or(at);
                    !self.advance(file[at], &mut portfolios[at], limit, [&mut of_theories[theory], &mut of_file], None)
                });
            }
            seconds.extend(portfolios.iter().map(Portfolio::spent));
        }
        seconds
    }

    /// Works on a goal until it has had `limit` seconds, and says whether it is done.
    fn advance(
        &self,
        goal: &Goal,
        portfolio: &mut Portfolio,
        limit: f32,
        mut tallies: [&mut Tally; 2],
        mut practice: Option<&mut Practice>,
    ) -> bool {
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
        while portfolio.spent() < limit {
            let observe = |slice: Slice| {
                let mut features = goal.sample.features.clone();
                features.extend((0..answers.len()).map(|lane| f32::from(lane == slice.lane)));
                features.extend(portfolio.lanes.iter().flat_map(|lane| [lane.spent, f32::from(lane.closed)]));
                portfolio.describe(slice, &mut features);
                Observation { features, prior: portfolio.prior(slice), seconds: 0.0, success: false, group }
            };
            let rate = |slice: Slice| {
                let (seen, favour) = (observe(slice), Tally::favour([tallies[0], tallies[1]], slice.lane));
                noise[slice.lane][0] * self.0.predict(&seen.features, seen.prior + favour)
            };
            let ranked = portfolio.rank(rate, |_| 0.0);
            let Some(&(slice, _)) = ranked.first() else { return true };
            // The records also tell what the slices that are passed over would have given.
            if let Some((_, seen)) = practice.as_mut() {
                let outcomes = ranked.iter().map(|&(slice, _)| (observe(slice), outcome(slice)));
                seen.extend(outcomes.map(|(known, (seconds, _, success))| Observation { seconds, success, ..known }));
            }
            let (seconds, ends, success) = outcome(slice);
            tallies.iter_mut().for_each(|tally| tally.add(portfolio, slice, seconds, success));
            portfolio.failed(slice, seconds, ends);
            if success {
                return true;
            }
        }
        false
    }
}

fn blank(goal: &Goal) -> Tally {
    Tally::new(goal.sample.answers.len())
}

fn fresh(goal: &Goal) -> Portfolio {
    Portfolio::new(goal.sample.answers.len(), FIRST_SLICE)
}

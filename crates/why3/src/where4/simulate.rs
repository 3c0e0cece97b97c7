//! The default method's scheduler, on recorded answers in place of provers.

use proofmend_learn::{Observation, Rates};
use proofmend_run::Key;
use proofmend_search::portfolio::{Portfolio, Slice, Tally};

use super::data::Goal;

/// The recorded times include about 0.1 s in which Why3 starts.
const FIRST_SLICE: f32 = 0.2;
/// How often the scheduler is fitted to what the one before it saw, and how often each goes through the goals.
const ROUNDS: u64 = 3;
const PASSES: u64 = 3;
/// In training, each solver's rate on a goal is off by a factor whose logarithm is up to this.
const STRAYING: f32 = 1.5;

#[derive(Default)]
pub struct Scheduler {
    rates: Rates,
    /// Whether it learns from the earlier goals of a file.
    siblings: bool,
}

impl Scheduler {
    pub fn fit(goals: &[&Goal], siblings: bool, seed: u64) -> Self {
        let (mut scheduler, mut seen) = (Self { rates: Rates::default(), siblings }, Vec::new());
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..ROUNDS {
            (0..PASSES).for_each(|_| drop(scheduler.schedule(goals, Some((&mut random, &mut seen)))));
            scheduler.rates = Rates::default().extended(&seen, seed).0;
        }
        scheduler
    }

    /// The seconds until each goal's proof, or until all solvers have ended. Goals are taken in order.
    pub fn seconds(&self, goals: &[&Goal]) -> Vec<f32> {
        self.schedule(goals, None)
    }

    fn schedule(&self, goals: &[&Goal], mut practice: Option<(&mut fastrand::Rng, &mut Vec<Observation>)>) -> Vec<f32> {
        let lanes = goals.first().map_or(0, |goal| goal.sample.answers.len());
        let (mut tallies, mut totals) = ([Tally::new(lanes), Tally::new(lanes)], Vec::new());
        for (number, goal) in goals.iter().enumerate() {
            let previous = goals[..number].last().filter(|previous| self.siblings && previous.file == goal.file);
            let fresh = if previous.is_none() { 2 } else { usize::from(previous.is_some_and(|previous| previous.theory != goal.theory)) };
            tallies[..fresh].fill(Tally::new(lanes));
            let mut stray = || practice.as_mut().map_or(1.0, |(random, _)| (STRAYING * (2.0 * random.f32() - 1.0)).exp());
            let straying: Vec<f32> = (0..lanes).map(|_| stray()).collect();
            let (mut portfolio, group) = (Portfolio::new(lanes, FIRST_SLICE), Key::of(&goal.file).short());
            loop {
                let observe = |slice: Slice| {
                    let mut features = goal.sample.features.clone();
                    features.extend((0..lanes).map(|lane| f32::from(lane == slice.lane)));
                    features.extend(portfolio.lanes.iter().flat_map(|lane| [lane.spent, f32::from(lane.closed)]));
                    portfolio.describe(slice, &mut features);
                    tallies.iter().for_each(|tally| tally.describe(slice, &mut features));
                    Observation { features, prior: portfolio.prior(slice), seconds: 0.0, success: false, group }
                };
                let rate = |slice: Slice| {
                    let seen = observe(slice);
                    straying[slice.lane] * self.rates.predict(&seen.features, seen.prior)
                };
                let Some(&(slice, _)) = portfolio.rank(rate, |_| 0.0).first() else { break };
                let answer = goal.sample.answers[slice.lane];
                let (seconds, ends) = (answer.seconds.min(slice.until) - slice.from, answer.seconds <= slice.until);
                let success = ends && answer.is_valid();
                if let Some((_, seen)) = practice.as_mut().filter(|_| goal.is_provable()) {
                    seen.push(Observation { seconds, success, ..observe(slice) });
                }
                tallies.iter_mut().for_each(|tally| tally.add(&portfolio, slice, seconds, success));
                portfolio.failed(slice, seconds, ends);
                if success {
                    break;
                }
            }
            totals.push(portfolio.spent());
        }
        totals
    }
}

//! Which lane will solve a problem, and when, judged by the nearest problems seen.
//!
//! The problem at hand is taken to behave like one of its neighbours, or like none. Each second that a lane runs
//! in vain speaks against the neighbours that it solved by then, so the forecast follows the run.

use serde::{Deserialize, Serialize};

use crate::rows::sigmoid;

const NEIGHBOURS: usize = 40;
/// A neighbour at this distance counts half.
const REACH: f32 = 0.8;
/// The problem is as likely to behave like no neighbour as like one, if the nearest counts this much.
const STRANGE: f32 = 0.15;
/// If it behaves like none, the first lane has this chance to solve it in about this many seconds.
const EASY: (f32, f32) = (0.5, 0.02);
/// Neighbours further than this say nothing of which lanes are worth a try.
const HORIZON: f32 = 6.0;
/// The spread of the logarithm of a time around a neighbour's, and the chance that its lane works at all.
const SPREAD: f32 = 0.45;
const RELIABILITY: f32 = 0.85;
/// By luck alone, a lane with a hope of 1 is still at work after `t` seconds with chance `(1 + t / ONSET) ^ -TAIL`.
const ONSET: f32 = 0.03;
const TAIL: f32 = 0.12;
/// Up to this share of all hope goes to the neighbours' lanes.
const LEARNED_HOPE: f32 = 0.8;
/// The first lane is outclassed on a problem that another solves this many times faster.
const OUTCLASSED: f32 = 3.0;
/// The other lanes get their full time if it is outclassed on this share of the problems, and at least this much of it.
const CONTESTED: (f32, f32) = (0.2, 0.04);

/// A problem on which lanes were timed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Precedent {
    /// Tells it from other problems.
    pub id: u64,
    /// Its features.
    pub point: Vec<f32>,
    /// Each lane that ran, its seconds, and whether it solved the problem.
    pub runs: Vec<(usize, f32, bool)>,
}

impl Precedent {
    /// Whether it has so many finite features, and runs of no other lanes. One from a file may not.
    pub fn fits(&self, features: usize, lanes: usize) -> bool {
        let is_sane = |&(lane, seconds, _): &(usize, f32, bool)| lane < lanes && seconds.is_finite() && seconds >= 0.0;
        self.point.len() == features
            && self.point.iter().all(|value| value.is_finite())
            && self.runs.iter().all(is_sane)
    }

    fn distance(&self, point: &[f32]) -> f32 {
        self.point.iter().zip(point).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
    }

    /// Whether the first lane is outclassed, unless it was cut off too soon to tell or the problem is trivial.
    fn outclasses_first(&self) -> Option<bool> {
        let best = self.runs.iter().filter(|run| run.2).map(|run| run.1).reduce(f32::min)?;
        let &(_, seconds, solved) = self.runs.iter().find(|run| run.0 == 0)?;
        let is_outclassed = seconds + ONSET >= OUTCLASSED * (best + ONSET);
        (is_outclassed || solved && seconds > 2.0 * ONSET).then_some(is_outclassed)
    }
}

/// How much the other lanes deserve beside the first, up to 1, judged by precedents with weights.
///
/// Lanes that differ only by chance each win some problems, and to share the time among them loses the hard ones.
pub fn rivalry<'p>(precedents: impl Iterator<Item = (&'p Precedent, f32)>) -> f32 {
    let (mut outclassed, mut all) = (0.05, 0.05);
    for (verdict, weight) in precedents.filter_map(|(one, weight)| Some((one.outclasses_first()?, weight))) {
        (outclassed, all) = (outclassed + weight * f32::from(verdict), all + weight);
    }
    (outclassed / all / CONTESTED.0).powi(5).clamp(CONTESTED.1, 1.0)
}

/// What is expected of each lane on one problem.
pub struct Forecast {
    hope: Vec<f32>,
    /// The chance of behaving like each neighbour, and then of being easy or hard in a way of its own.
    weights: Vec<f32>,
    /// For each lane, the neighbours that it solved and its seconds there.
    successes: Vec<Vec<(usize, f32)>>,
    /// What the rates of all lanes but the first are multiplied by.
    rivalry: f32,
    is_strange: bool,
}

/// The chance that a lane is still at work after `seconds`, if it took `time` on a neighbour.
fn survival(time: f32, seconds: f32) -> f32 {
    1.0 - RELIABILITY * sigmoid((seconds / time.max(1e-3)).ln() / SPREAD)
}

impl Forecast {
    /// With no precedent: lanes get time in proportion to their `hope`.
    pub fn blind(hope: Vec<f32>) -> Self {
        Self::new(&[], &[], hope)
    }

    /// For the problem at `point`. `hope` says how much is expected of each lane whatever the precedents show.
    pub fn new(precedents: &[Precedent], point: &[f32], mut hope: Vec<f32>) -> Self {
        let mut nearest: Vec<(f32, &Precedent)> =
            precedents.iter().map(|one| (one.distance(point), one)).filter(|one| one.0 < HORIZON).collect();
        nearest.sort_by(|a, b| a.0.total_cmp(&b.0));
        nearest.truncate(NEIGHBOURS);
        let mut weights: Vec<f32> = nearest.iter().map(|one| 1.0 / (1.0 + (one.0 / REACH).powi(2))).collect();
        let rivalry = rivalry(nearest.iter().map(|one| one.1).zip(weights.iter().copied()));
        let familiarity = weights.first().map_or(0.0, |nearest| nearest / (nearest + STRANGE));
        let sum: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight *= familiarity / sum);
        weights.extend([EASY.0, 1.0 - EASY.0].map(|share| share * (1.0 - familiarity)));
        let (mut successes, mut credit) = (vec![Vec::new(); hope.len()], vec![0.0; hope.len()]);
        for (number, (_, precedent)) in nearest.iter().enumerate() {
            let solved = || precedent.runs.iter().filter(|run| run.2);
            let merit = |seconds: f32| 1.0 / (seconds + ONSET);
            let total: f32 = solved().map(|run| merit(run.1)).sum();
            // A lane that is needed on hard problems is the likeliest to solve harder ones.
            let hardness = solved().map(|run| (run.1 / ONSET).ln_1p()).fold(f32::INFINITY, f32::min);
            for &(lane, seconds, _) in solved() {
                successes[lane].push((number, seconds));
                credit[lane] += weights[number] * hardness * merit(seconds) / total;
            }
        }
        successes[0].push((nearest.len(), EASY.1));
        let total: f32 = credit.iter().sum();
        // Neighbours that no lane solved say that the lanes were not seen at their best.
        let solved =
            nearest.iter().zip(&weights).filter(|(one, _)| one.1.runs.iter().any(|run| run.2)).map(|pair| pair.1);
        let learned = LEARNED_HOPE * (familiarity * solved.sum::<f32>()).sqrt();
        let all = hope.iter().sum::<f32>() / total.max(1e-9);
        hope.iter_mut().zip(credit).for_each(|(hope, credit)| *hope += learned * (all * credit - *hope));
        Self { hope, weights, successes, rivalry, is_strange: familiarity < 0.5 }
    }

    /// For a problem on which the first lane is known to be weak: the others get their full time.
    pub fn among_equals(self) -> Self {
        Self { rivalry: 1.0, is_strange: false, ..self }
    }

    /// Whether the problem is likelier to behave like no precedent than like one.
    pub fn is_strange(&self) -> bool {
        self.is_strange
    }

    /// The first lane and those that solved a neighbour, the most hopeful first.
    pub fn favourites(&self) -> Vec<usize> {
        let mut lanes: Vec<usize> = (0..self.hope.len()).filter(|&lane| !self.successes[lane].is_empty()).collect();
        lanes.sort_by(|&a, &b| self.hope[b].total_cmp(&self.hope[a]));
        lanes
    }

    /// The forecast once each lane has run so many seconds in vain, and has or has not given up.
    pub fn after(&self, lanes: &[(f32, bool)]) -> Outlook<'_> {
        let mut weights = self.weights.clone();
        for (&(spent, closed), successes) in lanes.iter().zip(&self.successes).filter(|pair| pair.0.0 > 0.0) {
            let seconds = if closed { f32::INFINITY } else { spent };
            successes.iter().for_each(|&(neighbour, time)| weights[neighbour] *= survival(time, seconds));
        }
        let total: f32 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);
        Outlook { forecast: self, weights, spent: lanes.iter().map(|lane| lane.0).collect() }
    }
}

/// A [`Forecast`] during a run.
pub struct Outlook<'f> {
    forecast: &'f Forecast,
    weights: Vec<f32>,
    spent: Vec<f32>,
}

impl Outlook<'_> {
    /// A lane's successes a second between two of its own times.
    pub fn rate(&self, lane: usize, from: f32, until: f32) -> f32 {
        let unsolved = |seconds: f32| {
            let solved = |&(neighbour, time): &(usize, f32)| {
                self.weights[neighbour] * (1.0 - survival(time, seconds) / survival(time, self.spent[lane]))
            };
            1.0 - self.forecast.successes[lane].iter().map(solved).sum::<f32>()
        };
        let luck = TAIL * self.forecast.hope[lane] * ((until + ONSET) / (from + ONSET)).ln();
        let share = if lane == 0 { 1.0 } else { self.forecast.rivalry };
        share * ((unsolved(from) / unsolved(until)).ln().max(0.0) + luck) / (until - from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_that_win_only_by_a_little_get_little_time() {
        let share = |first: (f32, bool)| {
            let precedent = Precedent { id: 0, point: vec![0.0], runs: vec![(0, first.0, first.1), (1, 0.5, true)] };
            Forecast::new(&vec![precedent; 10], &[0.0], vec![1.0, 0.0]).rivalry
        };
        assert_eq!([(0.6, true), (0.6, false), (5.0, true), (5.0, false)].map(share), [CONTESTED.1, 1.0, 1.0, 1.0]);
    }

    #[test]
    fn the_nearest_precedent_leads_until_its_lane_is_overdue() {
        let precedent = |at: f32, lane| Precedent { id: 0, point: vec![at], runs: vec![(lane, 0.1, true)] };
        let all = [precedent(0.0, 1), precedent(1.0, 2)];
        let best = |point: f32, spent: [f32; 3]| {
            let forecast = Forecast::new(&all, &[point], vec![1.0, 0.0, 0.0]);
            let outlook = forecast.after(&spent.map(|spent| (spent, false)));
            let rate = |lane: &usize| outlook.rate(*lane, spent[*lane], spent[*lane] + 0.2);
            (0..3).max_by(|a, b| rate(a).total_cmp(&rate(b))).unwrap()
        };
        assert_eq!([best(0.0, [0.0; 3]), best(1.0, [0.0; 3]), best(0.0, [0.0, 1.0, 0.0])], [1, 2, 2]);
        assert_eq!([best(0.0, [0.0, 1.0, 1.0]), best(50.0, [5.0, 0.0, 0.0])], [0, 0]);
    }
}

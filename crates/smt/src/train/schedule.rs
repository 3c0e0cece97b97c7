//! The order and the time limits in which one Z3 tries lanes, each from its start.

use super::ledger::Trial;
use super::search::{NOISE, gain};

/// A limit is this many times the time that it is to allow.
const MARGIN: f32 = 1.5;
/// The steps that the known times call for take at most this share of the time limit.
const KNOWN_SHARE: f32 = 0.75;
/// Of the time left after them, stock Z3 is due at least this share.
const STOCK_SHARE: f32 = 0.2;

/// How each lane of the team fared on a query. Stock Z3 is the first.
pub struct Row {
    pub probes: Vec<f32>,
    /// A trial, and whether it counts as a success.
    pub trials: Vec<Option<(Trial, bool)>>,
}

impl Row {
    pub fn success(&self, lane: usize) -> Option<f32> {
        self.trials[lane].filter(|trial| trial.1).map(|trial| trial.0.seconds)
    }

    /// The seconds that a step takes, and whether it decides.
    fn step(&self, (lane, limit): (usize, f32)) -> (f32, bool) {
        match self.trials[lane] {
            Some((trial, success)) if trial.answer.is_some() && trial.seconds <= limit => (trial.seconds, success),
            _ => (limit, false),
        }
    }
}

/// Lanes with their limits in seconds. After the last comes stock Z3, without one.
#[derive(Debug, Clone, PartialEq)]
pub struct Schedule(pub Vec<(usize, f32)>);

impl Schedule {
    /// The seconds until a query is decided, or twice the limit.
    pub fn cost(&self, row: &Row, limit: f32) -> f32 {
        let mut spent = 0.0;
        for step in self.0.iter().copied().chain([(0, limit)]) {
            let (seconds, success) = row.step(step);
            spent += seconds;
            if success && spent <= limit {
                return spent;
            }
        }
        2.0 * limit
    }

    /// The one lane that does best on the weighted rows.
    pub fn single(rows: &[(&Row, f32)], lanes: usize, limit: f32) -> Self {
        let only = |lane: usize| Self(Vec::from_iter((lane > 0).then_some((lane, limit))));
        let cost = |schedule: &Self| rows.iter().map(|(row, weight)| weight * schedule.cost(row, limit)).sum::<f32>();
        (0..lanes).map(only).min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(Self(Vec::new()))
    }

    /// Each step decides the most weight for its time, as in Streeter, Golovin and Smith's greedy schedules. The
    /// time that is left goes to the lanes that decided the hardest rows. The more rows no lane has decided, the less
    /// is known of long runs, and the more goes to stock Z3.
    pub fn greedy(rows: &[(&Row, f32)], lanes: usize, limit: f32) -> Self {
        let (mut open, mut steps, mut credit) = (rows.to_vec(), Vec::<(usize, f32)>::new(), vec![0.0; lanes]);
        let weight_of = |rows: &mut dyn Iterator<Item = &(&Row, f32)>| rows.map(|row| row.1).sum::<f32>();
        let undecided =
            weight_of(&mut rows.iter().filter(|(row, _)| (0..lanes).all(|lane| row.success(lane).is_none())));
        let doubt = undecided / weight_of(&mut rows.iter()).max(1e-6);
        let total = |steps: &[(usize, f32)]| steps.iter().map(|step| step.1).sum::<f32>();
        loop {
            // To go on with the last lane costs no restart.
            let kept = |lane: usize| steps.last().filter(|last| last.0 == lane).map_or(0.0, |last| last.1);
            let yield_of = |step: (usize, f32)| {
                let sum = |part: &dyn Fn((f32, bool)) -> f32| {
                    open.iter().map(|(row, weight)| weight * part(row.step(step))).sum::<f32>()
                };
                sum(&|(_, success)| f32::from(success))
                    / sum(&|(seconds, _)| (seconds - kept(step.0)).max(0.0) + NOISE / 3.0)
            };
            let options = open
                .iter()
                .flat_map(|(row, _)| (0..lanes).filter_map(|lane| Some((lane, MARGIN * row.success(lane)? + NOISE))));
            let fitting = options
                .filter(|step| total(&steps) + step.1 - kept(step.0) <= KNOWN_SHARE * (1.0 - doubt / 2.0) * limit);
            let Some(step) = fitting.max_by(|&a, &b| yield_of(a).total_cmp(&yield_of(b))) else { break };
            credit[step.0] += open
                .iter()
                .map(|(row, weight)| (row.step(step), weight))
                .filter(|one| one.0.1)
                .map(|(run, weight)| weight * gain(run.0, 0.0))
                .sum::<f32>();
            open.retain(|(row, _)| !row.step(step).1);
            steps.pop_if(|last| last.0 == step.0);
            steps.push(step);
        }
        // More time is of no use to a lane that always ends by itself.
        let is_cut =
            |lane: usize| rows.iter().any(|(row, _)| row.trials[lane].is_some_and(|trial| trial.0.answer.is_none()));
        (1..lanes)
            .filter(|&lane| !is_cut(lane) && rows.iter().any(|(row, _)| row.success(lane).is_none()))
            .for_each(|lane| credit[lane] = 0.0);
        credit[0] += (STOCK_SHARE + doubt) * credit.iter().sum::<f32>() + 1e-6;
        let (mut rest, left) = (Vec::from_iter(1..lanes), limit - total(&steps));
        rest.sort_by(|&a, &b| credit[b].total_cmp(&credit[a]));
        let share = |lane: usize, rest: &[usize]| {
            left * credit[lane] / rest.iter().fold(credit[0], |sum, &lane| sum + credit[lane])
        };
        let longest =
            |lane: usize| steps.iter().filter(|step| step.0 == lane).fold(NOISE, |most, step| step.1.max(most));
        while let Some(at) = rest.iter().rposition(|&lane| share(lane, &rest) < MARGIN * longest(lane)) {
            rest.remove(at);
        }
        for step in Vec::from_iter(rest.iter().map(|&lane| (lane, share(lane, &rest)))) {
            let before = steps.pop_if(|last| last.0 == step.0).map_or(0.0, |last| last.1);
            steps.push((step.0, before + step.1));
        }
        steps.pop_if(|last| last.0 == 0);
        Self(steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::solver::Answer;

    #[test]
    fn lanes_that_complement_each_other_share_the_time() {
        let row = |times: [f32; 3]| {
            let trial = |seconds: f32| {
                Some((Trial { answer: (seconds < 10.0).then_some(Answer::Sat), seconds }, seconds < 10.0))
            };
            Row { probes: Vec::new(), trials: times.map(trial).into() }
        };
        let rows = [row([10.0, 0.1, 10.0]), row([10.0, 0.12, 10.0]), row([10.0, 10.0, 0.5]), row([0.9, 10.0, 10.0])];
        let weighted: Vec<(&Row, f32)> = rows.iter().map(|row| (row, 1.0)).collect();
        let schedule = Schedule::greedy(&weighted, 3, 10.0);
        assert_eq!(schedule.0[..3].iter().map(|step| step.0).collect::<Vec<_>>(), [1, 2, 0]);
        assert!(rows.iter().all(|row| schedule.cost(row, 10.0) < 2.0));
        assert_eq!(Schedule::single(&weighted, 3, 10.0), Schedule(vec![(1, 10.0)]));
    }
}

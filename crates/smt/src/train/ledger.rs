//! What the runs on one query have shown.
//!
//! A run of tactics is entered under the prefix in which it ended, so it answers for every sequence with that prefix.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::lane::{Lane, Tactic};
use crate::solver::Answer;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    /// None if it was cut off.
    pub answer: Option<Answer>,
    pub seconds: f32,
}

impl Trial {
    /// Its seconds, if its answer counts.
    pub fn success(&self, lane: &Lane) -> Option<f32> {
        self.answer.filter(|&answer| lane.settles(answer)).map(|_| self.seconds)
    }

    /// Whether a run with this cap would show no more.
    pub fn covers(&self, cap: f32) -> bool {
        self.answer.is_some() || self.seconds >= 0.8 * cap
    }

    /// What a run with this cap would show.
    pub fn within(self, cap: f32) -> Self {
        if self.seconds > cap { Self { answer: None, seconds: cap } } else { self }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The lanes that were asked for.
    pub lanes: BTreeMap<Lane, Trial>,
    /// The prefixes that decided, failed or were cut off.
    prefixes: BTreeMap<Vec<Tactic>, Trial>,
}

impl Ledger {
    /// The most telling trial that holds for a lane.
    pub fn get(&self, lane: &Lane) -> Option<Trial> {
        let tactics = if let Lane::Tactics(tactics) = lane { &tactics[..] } else { &[] };
        let inherited = (1..=tactics.len()).filter_map(|length| self.prefixes.get(&tactics[..length]));
        let all = self.lanes.get(lane).into_iter().chain(inherited);
        all.copied().reduce(|best, other| {
            if best.answer.is_none() && (other.answer.is_some() || other.seconds > best.seconds) { other } else { best }
        })
    }

    /// Whether the tactics ran to their end, and left a goal.
    pub fn is_passable(&self, tactics: &[Tactic]) -> bool {
        let ran =
            self.lanes.get(&Lane::Tactics(tactics.to_vec())).is_some_and(|trial| trial.answer == Some(Answer::Unknown));
        ran && (1..=tactics.len())
            .all(|length| self.prefixes.get(&tactics[..length]).is_none_or(|trial| trial.answer.is_none()))
    }

    /// Enters a run that got past so many of its tactics.
    pub fn enter(&mut self, lane: &Lane, passed: usize, trial: Trial) {
        if let Lane::Tactics(tactics) = lane
            && let Some(prefix) = tactics.get(..=passed)
        {
            self.prefixes.insert(prefix.to_vec(), trial);
        }
        self.lanes.insert(lane.clone(), trial);
    }

    /// The lanes whose answer cannot be trusted. A checked model settles a dispute, or else stock Z3 does.
    pub fn liars(&self, models_settle: bool) -> Vec<Lane> {
        let said = |answer| self.lanes.values().any(|trial| trial.answer == Some(answer));
        let stock = self.lanes.get(&Lane::STOCK).and_then(|trial| trial.answer).filter(|answer| answer.decides());
        let truth = if models_settle { Some(Answer::Sat) } else { stock };
        let is_disputed = said(Answer::Sat) && said(Answer::Unsat);
        let lies =
            |answer: Answer| answer == Answer::Invalid || is_disputed && answer.decides() && Some(answer) != truth;
        self.lanes.iter().filter(|(_, trial)| trial.answer.is_some_and(lies)).map(|(lane, _)| lane.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lane::sequence;

    fn lane(text: &str) -> Lane {
        Lane::Tactics(sequence(text))
    }

    fn trial(answer: Answer) -> Trial {
        Trial { answer: Some(answer), seconds: 1.0 }
    }

    #[test]
    fn a_run_answers_for_the_sequences_that_share_the_prefix_in_which_it_ended() {
        let mut ledger = Ledger::default();
        ledger.enter(&lane("a; b; c"), 1, trial(Answer::Unknown));
        ledger.enter(&lane("a"), 1, trial(Answer::Unknown));
        assert_eq!(ledger.get(&lane("a; b; d")), Some(trial(Answer::Unknown)));
        assert_eq!(ledger.get(&lane("a; c")), None);
        assert!(ledger.is_passable(&sequence("a")) && !ledger.is_passable(&sequence("a; b; c")));
    }

    #[test]
    fn whoever_contradicts_a_model_or_else_stock_z3_is_a_liar() {
        let mut ledger = Ledger::default();
        ledger.enter(&lane("a"), 0, trial(Answer::Sat));
        assert_eq!(ledger.liars(true), []);
        ledger.enter(&lane("b"), 0, trial(Answer::Unsat));
        assert_eq!((ledger.liars(true), ledger.liars(false)), (vec![lane("b")], vec![lane("a"), lane("b")]));
        ledger.enter(&Lane::STOCK, 0, trial(Answer::Unsat));
        ledger.enter(&lane("c"), 0, trial(Answer::Invalid));
        assert_eq!(ledger.liars(false), [lane("a"), lane("c")]);
    }
}

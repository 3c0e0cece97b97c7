//! The fixed strategies that proofmend is compared with, rebuilt from their definitions.
//!
//! None of them backtracks, so each stops at the first subgoal that it leaves open. The originals go
//! on to the other subgoals, which takes longer and proves no more top-level goals.

use std::sync::Arc;

use proofmend_core::Stop;

use crate::lab::Lab;
use crate::proof::{Leaf, Proof, Step, Way};
use crate::tool::desk::{Place, Request, Shown};
use crate::tool::run::{Run, Task};

/// Provers that run in parallel take turns of this many seconds.
const TURN: f32 = 0.02;
/// why3find's limit on nested tactics.
const TACTIC_DEPTH: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Recipe {
    Auto2,
    Auto3,
    Why3find,
}

/// A goal, and the tasks that have been printed of it.
pub struct Goal {
    place: Place,
    explanation: String,
    tasks: Vec<(usize, Option<Arc<Task>>)>,
}

impl Goal {
    pub fn root(root: usize) -> Self {
        Self::new(Place { root, path: Vec::new() }, Shown::default())
    }

    fn new(place: Place, shown: Shown) -> Self {
        let tasks = shown.tasks.into_iter().map(|(driver, task)| (driver, Some(task))).collect();
        Self { place, explanation: shown.explanation, tasks }
    }

    /// A fresh run of a prover, unless its driver cannot express the goal.
    pub fn start<'a>(&mut self, lab: &mut Lab<'a>, prover: usize) -> Result<Option<Run<'a>>, Stop> {
        let driver = lab.roster.driver_of[prover];
        if !self.tasks.iter().any(|task| task.0 == driver) {
            let reply =
                lab.ask_one(Request { place: self.place.clone(), drivers: vec![driver], ..Request::default() })?;
            self.tasks.push((driver, reply.map_err(Stop::Failed)?.remove(0).tasks.pop().map(|task| task.1)));
        }
        let task = self.tasks.iter().find(|task| task.0 == driver).and_then(|task| task.1.clone());
        Ok(task.map(|task| lab.start(prover, task)))
    }

    /// Runs these provers one after the other, each for `seconds`, until one proves the goal.
    pub fn in_turn(&mut self, lab: &mut Lab, provers: &[usize], seconds: f32) -> Result<Option<Leaf>, Stop> {
        for &prover in provers {
            if let Some(mut run) = self.start(lab, prover)? {
                lab.advance(vec![(&mut run, seconds)], false)?;
                if run.is_valid() {
                    return Ok(lab.leaf(prover, &run));
                }
            }
        }
        lab.left().map(|_| None)
    }

    fn in_parallel(&mut self, lab: &mut Lab, provers: &[usize], seconds: f32) -> Result<Option<Leaf>, Stop> {
        let mut runs = Vec::new();
        for &prover in provers {
            runs.extend(self.start(lab, prover)?.map(|run| (prover, run)));
        }
        for turn in 1..=(seconds / TURN).round() as usize {
            runs.retain(|(_, run)| run.verdict.is_none());
            lab.advance(runs.iter_mut().map(|(_, run)| (run, turn as f32 * TURN)).collect(), true)?;
            if let Some(leaf) = runs.iter().find_map(|(prover, run)| lab.leaf(*prover, run)) {
                return Ok(Some(leaf));
            }
        }
        lab.left().map(|_| None)
    }

    /// The subgoals of a transformation that makes progress. They are printed for the first prover, if `print` is set.
    fn apply(&self, lab: &mut Lab, name: &str, print: bool) -> Result<Option<Vec<Self>>, Stop> {
        let (command, drivers) = (Arc::<str>::from(name), if print { vec![0] } else { Vec::new() });
        let request =
            Request { place: self.place.clone(), command: Some((command.clone(), usize::MAX)), drivers, sight: None };
        let subgoal = |(number, shown)| Self::new(self.place.below(&command, number), shown);
        Ok(lab.ask_one(request)?.ok().map(|subgoals| subgoals.into_iter().enumerate().map(subgoal).collect()))
    }

    fn ends(&self, way: Way) -> Proof {
        Proof { explanation: self.explanation.clone(), way, ..Proof::default() }
    }
}

/// Deals with subgoals in order, until one stays open.
fn each(name: &str, subgoals: Vec<Goal>, mut prove: impl FnMut(Goal) -> Result<Proof, Stop>) -> Result<Way, Stop> {
    let mut proofs: Vec<Proof> = Vec::new();
    for goal in subgoals {
        proofs.push(if proofs.last().is_none_or(Proof::is_whole) { prove(goal)? } else { goal.ends(Way::Open) });
    }
    Ok(Way::Step(Step::new(name, &[]), proofs))
}

impl Recipe {
    pub fn prove(self, lab: &mut Lab, mut goal: Goal) -> Result<Proof, Stop> {
        let all: Vec<usize> = (0..lab.roster.provers.len()).collect();
        let way = match self {
            Self::Why3find => self.why3find(lab, &mut goal, &all)?,
            _ => self.auto(lab, &mut goal, &all)?,
        };
        Ok(goal.ends(way))
    }

    fn below(self, lab: &mut Lab, name: &str, subgoals: Vec<Goal>) -> Result<Way, Stop> {
        each(name, subgoals, |subgoal| self.prove(lab, subgoal))
    }

    /// `generate_auto_strategies` in Why3's `autodetection.ml`.
    fn auto(self, lab: &mut Lab, goal: &mut Goal, all: &[usize]) -> Result<Way, Stop> {
        if let Some(leaf) = goal.in_turn(lab, all, 1.0)? {
            return Ok(Way::Prover(leaf));
        } else if let Some(subgoals) = goal.apply(lab, "split_vc", true)? {
            return self.below(lab, "split_vc", subgoals);
        }
        match goal.in_turn(lab, all, if self == Self::Auto2 { 10.0 } else { 5.0 })? {
            Some(leaf) => Ok(Way::Prover(leaf)),
            None if self == Self::Auto2 => Ok(Way::Open),
            None => self.unfold(lab, goal, all, &["introduce_premises", "inline_goal", "split_all_full"]),
        }
    }

    /// The end of `Auto_level_3`. Only its first transformation may fail and be passed over.
    fn unfold(self, lab: &mut Lab, goal: &mut Goal, all: &[usize], steps: &[&str]) -> Result<Way, Stop> {
        let (name, rest) = steps.split_first().expect("the last step does not recur");
        match goal.apply(lab, name, rest.is_empty())? {
            Some(subgoals) if rest.is_empty() => self.below(lab, name, subgoals),
            Some(subgoals) => {
                each(name, subgoals, |mut next| self.unfold(lab, &mut next, all, rest).map(|way| next.ends(way)))
            }
            None if rest.len() == 2 => self.unfold(lab, goal, all, rest),
            None => Ok(goal.in_turn(lab, all, 30.0)?.map_or(Way::Open, Way::Prover)),
        }
    }

    /// The four rounds of why3find's manual, with its reference time of one second.
    fn why3find(self, lab: &mut Lab, goal: &mut Goal, all: &[usize]) -> Result<Way, Stop> {
        if let Some(leaf) = goal.in_turn(lab, all, 0.2)? {
            return Ok(Way::Prover(leaf));
        } else if let Some(leaf) = goal.in_parallel(lab, all, 1.0)? {
            return Ok(Way::Prover(leaf));
        }
        for name in ["split_vc", "inline_goal"].into_iter().filter(|_| goal.place.path.len() < TACTIC_DEPTH) {
            if let Some(subgoals) = goal.apply(lab, name, true)? {
                return self.below(lab, name, subgoals);
            }
        }
        Ok(goal.in_parallel(lab, all, 2.0)?.map_or(Way::Open, Way::Prover))
    }
}

//! What the models are told, and what they make of it.

use proofmend_learn::{Observation, Rates};
use proofmend_search::portfolio::{Slice, Tally};

use super::Explorer;
use super::tree::{Node, Printed};
use crate::guide::features;
use crate::guide::moves::{Candidate, Sort};
use crate::tool::prover::Family;

/// Words that tell the kinds of subgoal apart in Why3's explanations.
const EXPLANATIONS: [&str; 9] = [
    "postcondition",
    "precondition",
    "invariant init",
    "preservation",
    "assertion",
    "variant decrease",
    "bounds",
    "overflow",
    "base",
];
const GOAL_FEATURES: usize = features::COUNT + Sort::COUNT + EXPLANATIONS.len() + 2 * Family::ALL.len() + 16;
pub const SLICE_FEATURES: usize = GOAL_FEATURES + Family::ALL.len() + 1 + 6 + 2 * 7 + 2;
pub const STEP_FEATURES: usize = GOAL_FEATURES + Sort::COUNT + 4;
/// About what it takes to print a goal for a driver, in seconds.
const PRINTING: f32 = 0.015;
/// In practice, each cost is off by a factor whose logarithm is up to this.
const STRAYING: f32 = 1.3;

/// The most subgoals of a split beside which other transformations of a program's goal are tried.
const FEW_PARTS: usize = 5;

/// Tuned: whatever the model says, each doubling of the best prover's time is given this chance on a goal
/// that only splits have led to, and this chance once that goal is split too. So a goal that plain
/// strategies prove is not lost among detours.
const HEDGE: [f32; 2] = [0.1, 0.05];
/// Tuned: a split, and any other step, pays off this many times faster at its start than over its whole horizon.
const OPTIMISM: [f32; 2] = [2.0, 4.0];
/// This share of a step's prior rate is added to the learned one, so that steps seldom seen still get their turn.
const PRIOR_SHARE: f32 = 0.4;
/// Each detour above a goal makes another this many times costlier.
const DETOUR_COST: f32 = 2.5;

fn one_hot(count: usize, chosen: usize) -> impl Iterator<Item = f32> {
    (0..count).map(move |at| f32::from(at == chosen))
}

impl Explorer<'_, '_> {
    /// The transformations above a goal that are neither splits nor the user's.
    pub(super) fn detours(&self, node: &Node) -> impl Iterator<Item = Sort> {
        let sorts = self.tree.upwards(node.from).map(|edge| self.tree.edges[edge].sort);
        sorts.filter(|sort| ![Sort::Split, Sort::Introduce, Sort::Given].contains(sort))
    }

    /// A goal's text, origin and failures. One that was not looked at stands in with its parent's text.
    pub(super) fn describe(&self, node: &Node) -> Vec<f32> {
        let from = node.from.map(|edge| &self.tree.edges[edge]);
        let parent = from.map(|edge| &self.tree.nodes[edge.node]);
        let view = node.view.as_ref().or(parent.and_then(|parent| parent.view.as_ref()));
        let mut all = view.map_or_else(|| vec![-1.0; features::COUNT], |view| view.features.clone());
        let origin = self.detours(node).next().or(from.map(|edge| edge.sort)).unwrap_or(Sort::Given);
        all.extend(one_hot(Sort::COUNT, origin as usize));
        all.extend(EXPLANATIONS.map(|words| f32::from(node.explanation.contains(words))));
        for family in Family::ALL {
            let lanes =
                || node.portfolio.lanes.iter().zip(&self.lab.roster.provers).filter(|pair| pair.1.family == family);
            all.extend([lanes().map(|pair| pair.0.spent).sum(), f32::from(lanes().any(|pair| pair.0.closed))]);
        }

        let count = |subgoals: &Option<Vec<usize>>| subgoals.as_ref().map_or(0.0, |subgoals| subgoals.len() as f32);
        let bytes =
            node.tasks.iter().find_map(|task| if let Printed::As(task) = task { Some(task.bytes) } else { None });
        let above = || self.tree.upwards(node.from).map(|edge| &self.tree.nodes[self.tree.edges[edge].node]);
        all.extend([
            f32::from(self.is_condition),
            f32::from(node.view.is_some()),
            f32::from(from.is_some_and(|edge| edge.sort == Sort::Split)),
            node.place.path.len() as f32,
            self.detours(node).count() as f32,
            from.map_or(0.0, |edge| count(&edge.subgoals)),
            parent.map_or(0.0, |parent| parent.portfolio.spent()),
            above().map(|node| node.portfolio.spent()).sum(),
            above().map(|node| node.edges.len() as f32 - 1.0).sum(),
            bytes.map_or(-1.0, |bytes| bytes as f32),
            node.portfolio.spent(),
            node.below,
            node.edges.len() as f32,
            self.tree.split(node).map_or(-1.0, |edge| count(&edge.subgoals)),
            f32::from(node.satisfiable),
            from.map_or(0.0, |edge| edge.variant as f32),
        ]);
        all
    }

    fn observation(&self, features: Vec<f32>, prior: f32) -> Observation {
        Observation {
            features,
            prior,
            seconds: 0.0,
            success: false,
            group: self.practice.as_ref().map_or(0, |practice| practice.group),
        }
    }

    /// A slice of the goal that `goal` describes.
    pub(super) fn describe_slice(&self, node: &Node, goal: &[f32], slice: Slice) -> Observation {
        let (prover, mut all) = (self.lab.roster.provers[slice.lane], goal.to_vec());
        all.extend(one_hot(Family::ALL.len(), prover.family as usize).chain([prover.release()]));
        node.portfolio.describe(slice, &mut all);
        let (memory, blank) =
            (self.memory.lock().unwrap(), (!self.setup.siblings).then(|| Tally::new(node.portfolio.lanes.len())));
        let tallies = blank.as_ref().map_or([&self.tally, &memory.provers], |blank| [blank; 2]);
        tallies.iter().for_each(|tally| tally.describe(slice, &mut all));
        let from = node.from.map(|edge| &self.tree.edges[edge]);
        let before = from.map(|edge| &self.tree.nodes[edge.node].portfolio);
        all.extend(
            before.map_or([0.0; 2], |before| {
                [before.lanes[slice.lane].spent, f32::from(before.lanes[slice.lane].closed)]
            }),
        );
        debug_assert_eq!(all.len(), SLICE_FEATURES);
        let aptitude = match prover.family {
            Family::AltErgo => 0.4,
            Family::Other => -2.0,
            _ => 0.0,
        };
        // What failed on the goal above counts in part, and more so if this is all that is left of it.
        let inherits = if from.is_some_and(|edge| edge.subgoals.as_ref().is_some_and(|subgoals| subgoals.len() == 1)) {
            0.6
        } else {
            0.15
        };
        let failures =
            inherits * before.map_or(0.0, |before| (10.0 * before.spent()).ln_1p()) + 0.8 * node.below.ln_1p();
        let prior = node.portfolio.prior(slice) + Tally::favour(tallies, slice.lane) + aptitude;
        self.observation(all, prior - failures - 0.3 * self.detours(node).count() as f32)
    }

    /// How often a sort of step was applied in this file, and how often it led to a proof.
    fn record(&self, sort: Sort) -> [f32; 2] {
        if self.setup.siblings { self.memory.lock().unwrap().steps[sort as usize] } else { [0.0; 2] }
    }

    pub(super) fn describe_step(&self, node: &Node, candidate: &Candidate) -> Observation {
        let (sort, mut all) = (candidate.sort, self.describe(node));
        let [tried, proofs] = self.record(sort);
        let alike = node.edges.iter().filter(|&&edge| self.tree.edges[edge].sort == sort).count() as f32;
        all.extend(one_hot(Sort::COUNT, sort as usize).chain([
            candidate.variant as f32,
            alike,
            proofs,
            (proofs + 0.1) / (tried + 1.0),
        ]));
        debug_assert_eq!(all.len(), STEP_FEATURES);
        let rate: f32 = match sort {
            Sort::Split => 2.0,
            Sort::TypeInduction | Sort::PredicateInduction if !self.is_condition => 0.8,
            Sort::InductionOnVariable | Sort::IntegerInduction if !self.is_condition => 0.25,
            Sort::TypeInduction | Sort::PredicateInduction | Sort::InductionOnVariable | Sort::IntegerInduction => 0.03,
            Sort::Inline | Sort::KeepFacts | Sort::DropFacts | Sort::Case | Sort::Witness => 0.2,
            _ => 0.1,
        };
        // A goal that splits into several has its parts worked on instead.
        let superseded = f32::from(self.is_condition && self.tree.is_split(node));
        let detours = if sort == Sort::Split { 0.5 } else { 1.2 } * self.detours(node).count() as f32;
        let failed = 0.6 * (node.portfolio.spent() + node.below).ln_1p();
        self.observation(all, rate.ln() - 0.15 * candidate.variant.min(5) as f32 - failed - detours - 2.5 * superseded)
    }

    fn rate(&self, rates: &Rates, seen: &Observation) -> f32 {
        if self.setup.trained { rates.predict(&seen.features, seen.prior) } else { seen.prior.exp() }
    }

    /// The factor on the cost of one choice at a goal, which is 1 unless in practice.
    fn straying(&self, node: &Node, choice: usize) -> f32 {
        let Some(practice) = &self.practice else { return 1.0 };
        let goal = node.place.path.iter().fold(node.from.unwrap_or(0), |sum, step| sum * 31 % 65_521 + step.1);
        let mut random = fastrand::Rng::with_seed(
            practice.seed ^ ((goal * 1024 + choice) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15),
        );
        (STRAYING * (2.0 * random.f32() - 1.0)).exp()
    }

    /// Each prover's next slice with its expected seconds for a proof, the best first.
    pub(super) fn rank(&self, node: &Node) -> Vec<(Slice, f32)> {
        let goal = self.describe(node);
        let is_detour = self.detours(node).next().is_some();
        let hedge = if is_detour { 0.0 } else { HEDGE[usize::from(self.tree.is_split(node))] };
        let rate = |slice: Slice| {
            let learned = self.rate(&self.model.slices, &self.describe_slice(node, &goal, slice));
            // Alt-Ergo's tasks are also the cheapest to print, which the rates do not count.
            let (weight, share) = match self.lab.roster.provers[slice.lane].family {
                Family::AltErgo => (1.5, 1.0),
                Family::Other => (1.0, 0.05),
                _ => (1.0, 0.4),
            };
            (weight * learned + share * hedge / slice.until.max(0.25)) / self.straying(node, slice.lane)
        };
        let setup = |lane: usize| match (&node.tasks[self.lab.roster.driver_of[lane]], &node.runs[lane]) {
            (Printed::NotYet, _) => PRINTING,
            (_, Some(run)) => run.restart(),
            _ => 0.0,
        };
        node.portfolio.rank(rate, setup)
    }

    /// The expected seconds for a proof that starts with a candidate. A program's goal is split before
    /// all else, and if it has many parts, only they are transformed: the rest would be proved twice.
    pub(super) fn step_cost(&self, node: &Node, candidate: &Candidate) -> f32 {
        let choice = 64 + 16 * candidate.sort as usize + candidate.variant;
        let (seen, straying) = (self.describe_step(node, candidate), self.straying(node, choice));
        let rate = self.rate(&self.model.steps, &seen);
        if candidate.sort == Sort::Split {
            return straying / (OPTIMISM[0] * rate);
        }
        let [tried, proofs] = self.record(candidate.sort);
        let doubt = DETOUR_COST.powi(self.detours(node).count() as i32)
            * ((2.0 + tried) / (2.0 + 6.0 * proofs)).max(0.25).sqrt();
        let cost = straying * doubt / (OPTIMISM[1] * (rate + PRIOR_SHARE * seen.prior.exp()));
        match self.tree.split(node).map(|edge| edge.subgoals.as_ref().map_or(0, Vec::len)) {
            _ if !self.is_condition => cost,
            None => cost.max(1.5 * self.step_cost(node, &Candidate::split())),
            Some(..=FEW_PARTS) => cost,
            Some(_) => f32::INFINITY,
        }
    }
}

//! Searches over hyperstates: the sets of goals that partial proofs leave. Each step takes one
//! hyperstate and tries the likeliest moves on its first goal.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use proofmend_core::{Branch, Picture};
use rustc_hash::FxHashMap;

use crate::{Atlas, Child, End, Search, Valued};

/// How many steps depth-first search puts on one branch of a proof, as Proverbot9001 does.
const DEPTH: usize = 6;

/// Which hyperstate is next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// The least sum of the steps taken and the steps left, which are `Σ log_γ V`.
    AStar,
    /// The highest value.
    BestFirst,
    /// The highest product of the likelihoods of its steps.
    Certainty,
    /// The newest one's child with the highest value, with no way back.
    Greedy,
    /// The newest one's likeliest child, with no way back.
    GreedyCertainty,
    /// The newest one's likeliest child, to a limited depth. A goal once proved is not taken up again.
    DepthFirst,
}

/// An order and its settings.
#[derive(Debug, Clone, Copy)]
pub struct Strategy {
    /// The order.
    pub order: Order,
    /// How many moves are tried on a goal.
    pub width: usize,
    /// The most steps.
    pub steps: u64,
    /// The value of a goal that is one step from its proof.
    pub gamma: f32,
}

struct Hyperstate {
    /// The hyperstate before it, and the edge of that one's first goal.
    origin: Option<(usize, usize)>,
    /// Its goals with their depths in the proof, the first last.
    open: Vec<(usize, usize)>,
    taken: usize,
    surprise: f32,
    /// The lowest goes first.
    score: f32,
}

/// A hyperstate's rank and number. Of equal ranks the oldest, which is the likeliest, goes first.
struct Waiting(f32, usize);

impl Ord for Waiting {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.total_cmp(&self.0).then(other.1.cmp(&self.1))
    }
}

impl PartialOrd for Waiting {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Waiting {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Waiting {}

/// A search over hyperstates.
pub struct Sweep<D: Valued> {
    atlas: Atlas<D>,
    strategy: Strategy,
    states: Vec<Hyperstate>,
    waiting: BinaryHeap<Waiting>,
    /// The fewest steps in which each set of goals was reached. This also cuts loops.
    reached: FxHashMap<Vec<usize>, usize>,
    finished: Option<usize>,
    steps: u64,
}

impl<D: Valued> Sweep<D> {
    /// A search for a proof of `root`.
    pub fn new(root: D::Goal, strategy: Strategy) -> Self {
        let (states, waiting, reached, finished, steps) = Default::default();
        Self { atlas: Atlas::new(root, strategy.width), strategy, states, waiting, reached, finished, steps }
    }

    fn add(&mut self, origin: Option<(usize, usize)>, open: Vec<(usize, usize)>, taken: usize, surprise: f32) {
        let Strategy { order, gamma, .. } = self.strategy;
        let mut goals: Vec<usize> = open.iter().map(|goal| goal.0).collect();
        goals.sort_unstable();
        let left = self.atlas.log_value(goals.iter().copied()) / gamma.ln();
        let too_deep = order == Order::DepthFirst && open.iter().any(|goal| goal.1 >= DEPTH);
        if too_deep || self.reached.get(&goals).is_some_and(|&fewest| fewest <= taken) {
            return;
        }
        self.reached.insert(goals, taken);
        let score = match order {
            Order::AStar => taken as f32 + left,
            Order::BestFirst | Order::Greedy => left,
            Order::Certainty | Order::GreedyCertainty | Order::DepthFirst => surprise,
        };
        let rank = if order == Order::DepthFirst { -(taken as f32) } else { score };
        self.waiting.push(Waiting(rank, self.states.len()));
        self.finished = self.finished.or(open.is_empty().then_some(self.states.len()));
        self.states.push(Hyperstate { origin, open, taken, surprise, score });
    }

    fn step(&mut self, domain: &mut D, index: usize) -> Result<(), D::Stop> {
        let Hyperstate { origin, ref open, taken, surprise, .. } = self.states[index];
        let (&(goal, depth), rest) = open.split_last().expect("a finished proof ends the search");
        let rest = rest.to_vec();
        match self.strategy.order {
            Order::Greedy | Order::GreedyCertainty => self.waiting.clear(),
            Order::DepthFirst if origin.is_some_and(|(parent, _)| self.states[parent].open.len() > open.len()) => {
                self.waiting.retain(|other| !self.states[other.1].open.starts_with(open));
            }
            _ => {}
        }
        self.atlas.expand(domain, goal)?;
        self.steps += 1;
        for number in 0..self.atlas.edges(goal).len() {
            let (edge, mut open) = (&self.atlas.edges(goal)[number], rest.clone());
            open.extend(edge.nodes().map(|child| (child, depth + 1)));
            open[rest.len()..].reverse();
            self.add(Some((index, number)), open, taken + 1, surprise + edge.surprise);
        }
        Ok(())
    }

    fn edge(&self, (parent, number): (usize, usize)) -> &crate::Edge<D::Action> {
        &self.atlas.edges(self.states[parent].open.last().expect("a parent has a goal").0)[number]
    }

    /// The hyperstates from the finished one back to the root.
    fn path(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(self.finished, |&index| Some(self.states[index].origin?.0))
    }

    /// Writes out the proof of one goal, whose steps are the last of `origins`.
    fn collect(&self, origins: &mut Vec<(usize, usize)>, proof: &mut Vec<D::Action>) {
        let edge = self.edge(origins.pop().expect("each goal has a step"));
        proof.push(edge.action.clone());
        for child in &edge.children {
            match child {
                Child::Closed(action) => proof.push(action.clone()),
                Child::Node(_) => self.collect(origins, proof),
            }
        }
    }
}

impl<D: Valued> Search<D> for Sweep<D> {
    fn run(&mut self, domain: &mut D) -> Result<End<D::Action>, D::Stop> {
        if self.states.is_empty() && self.atlas.open(domain)? {
            self.add(None, vec![(0, 0)], 0, 0.0);
        }
        while self.finished.is_none() {
            let Some(Waiting(_, index)) = self.waiting.pop() else { return Ok(End::Exhausted) };
            if self.steps >= self.strategy.steps {
                return Ok(End::OutOfSteps);
            }
            self.step(domain, index)?;
        }
        let mut proof = Vec::new();
        self.collect(&mut self.path().filter_map(|index| self.states[index].origin).collect(), &mut proof);
        Ok(End::Proof(proof))
    }

    fn reject(&mut self, bad: &dyn Fn(&D::Action) -> bool) {
        self.atlas.reject(bad);
        (self.states, self.waiting, self.reached, self.finished) = Default::default();
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn picture(&self, label: &dyn Fn(&D::Action) -> String) -> Picture {
        let path: Vec<usize> = self.path().collect();
        let branches = self.states.iter().enumerate().filter_map(|(index, state)| {
            let (origin, chosen) = (state.origin?, path.contains(&index));
            let label = label(&self.edge(origin).action);
            Some(Branch { parent: origin.0.checked_sub(1), label, value: state.score, chosen })
        });
        let meaning = match self.strategy.order {
            Order::AStar => "the steps taken plus the steps thought to be left",
            Order::BestFirst | Order::Greedy => "the steps thought to be left",
            Order::Certainty | Order::GreedyCertainty | Order::DepthFirst => "-ln of the certainty of the steps so far",
        };
        Picture { meaning, branches: branches.collect() }
    }
}

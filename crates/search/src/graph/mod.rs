//! The AND/OR graph and the order in which it grows.
//!
//! Each goal has a cost: the lowest `-ln likelihood` of any way to finish it that has not failed
//! yet. Every round descends from the root along the cheapest ways, and runs one batch where it
//! ends. Equal goals are one node, so a subgoal is proved once; an edge that would close a cycle
//! is dropped.

mod survey;

use proofmend_core::Picture;
use rustc_hash::{FxHashMap, FxHashSet};

pub use self::survey::Reviewed;
use crate::{Child, Domain, Edge, Effect, End, Identity, Move, Search, Subgoal};

/// Past this many untried moves, every goal forgets its less likely half.
const KEPT_MOVES: usize = 500_000;
/// Tuned: how far a goal waits behind one that differs only in wording.
const DOUBLE_COST: f32 = 3.0;
/// Tuned: a goal's first batch, and each later one, takes the moves within this much of the cheapest.
const FIRST_SPREAD: f32 = 2.5;
const LATER_SPREAD: f32 = 1.5;
const BATCH_SIZE: usize = 32;

/// How the costs of moves and subgoals make the cost of a goal.
pub struct Weights {
    /// How much the subgoals of a move count beside its costliest one.
    siblings: f32,
    /// How much of a failed move's likelihood passes to the others.
    relief: f32,
    /// What even a certain step costs, which keeps chains of them finite.
    step: f32,
}

impl Weights {
    /// Tuned, for costs that are `-ln likelihood`.
    pub const SURPRISE: Self = Self { siblings: 0.4, relief: 0.65, step: 0.2 };
    /// For costs that are expected seconds, given as delays: they just add up.
    pub const SECONDS: Self = Self { siblings: 1.0, relief: 0.0, step: 0.0 };
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    New,
    Identified,
    Proposed,
}

struct Node<D: Domain> {
    goal: D::Goal,
    stage: Stage,
    /// An earlier goal that differs only in wording.
    double: Option<usize>,
    estimate: f32,
    cost: f32,
    /// Not yet tried, the cheapest last.
    moves: Vec<Move<D::Action>>,
    /// The summed likelihood of the moves that failed.
    failed: f32,
    edges: Vec<Edge<D::Action>>,
    parents: Vec<usize>,
    /// The edge that proves it.
    solved: Option<usize>,
}

/// A best-first search over single goals.
pub struct Graph<D: Domain> {
    nodes: Vec<Node<D>>,
    known: FxHashMap<u64, usize>,
    known_loosely: FxHashMap<u64, usize>,
    /// No fewer than the untried moves of all nodes.
    moves: usize,
    steps: u64,
}

impl<D: Domain> Search<D> for Graph<D> {
    fn run(&mut self, domain: &mut D) -> Result<End<D::Action>, D::Stop> {
        while self.nodes[0].solved.is_none() {
            if self.nodes[0].cost.is_infinite() {
                return Ok(End::Exhausted);
            }
            self.round(domain)?;
        }
        let mut proof = Vec::new();
        self.collect(0, &mut proof);
        Ok(End::Proof(proof))
    }

    fn reject(&mut self, bad: &dyn Fn(&D::Action) -> bool) {
        for node in &mut self.nodes {
            node.edges.retain(|edge| !edge.uses(bad));
            node.moves.retain(|next| !bad(&next.action));
            (node.solved, node.cost) = (None, node.cost.min(node.estimate));
        }
        (0..self.nodes.len()).rev().for_each(|node| self.settle(node));
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn picture(&self, label: &dyn Fn(&D::Action) -> String) -> Picture {
        self.draw(label)
    }

    fn furthest(&self, safe: &dyn Fn(&D::Action) -> bool) -> Vec<Option<D::Action>> {
        self.best_part(safe)
    }
}

impl<D: Domain> Graph<D> {
    /// A search for a proof of `root`.
    pub fn new(root: D::Goal) -> Self {
        let (nodes, known, known_loosely, moves, steps) = Default::default();
        let mut graph = Self { nodes, known, known_loosely, moves, steps };
        graph.add(root, 0.0, Vec::new());
        graph
    }

    fn add(&mut self, goal: D::Goal, estimate: f32, parents: Vec<usize>) -> usize {
        let (moves, edges) = (Vec::new(), Vec::new());
        let (stage, double, failed, solved) = (Stage::New, None, 0.0, None);
        self.nodes.push(Node { goal, stage, double, estimate, cost: estimate, moves, failed, edges, parents, solved });
        self.nodes.len() - 1
    }

    /// Costs are brought up to date along the path only; other parents catch up when next visited.
    fn round(&mut self, domain: &mut D) -> Result<(), D::Stop> {
        let (mut node, mut path, mut believed) = (0, Vec::new(), 0.0);
        while let Some(edge) = self.refresh(node) {
            path.push((node, edge));
            // The cheapest subgoal is the one whose cost a batch raises most, if it is false.
            let open = self.nodes[node].edges[edge].nodes().filter(|&child| self.nodes[child].solved.is_none());
            let order = |child: usize| (self.nodes[child].stage > Stage::New, self.nodes[child].cost);
            let cheapest = open.min_by(|&a, &b| order(a).partial_cmp(&order(b)).expect("costs are numbers"));
            node = cheapest.expect("an unsolved goal's edge has an open subgoal");
            believed = self.nodes[node].cost;
        }
        let stage = self.nodes[node].stage;
        if stage == Stage::New {
            self.identify(domain, node, path.last().copied())?;
        }
        let Node { stage: now, double, goal, cost, .. } = &self.nodes[node];
        if *now == Stage::Identified && (double.is_none() || stage == Stage::Identified && *cost <= believed) {
            let (mut moves, estimate) = domain.propose(goal);
            moves.sort_by(|a, b| b.cost().total_cmp(&a.cost()));
            self.make_room(moves.len());
            self.steps += 1;
            let fresh = &mut self.nodes[node];
            (fresh.moves, fresh.estimate, fresh.stage) = (moves, estimate, Stage::Proposed);
            self.try_batch(domain, node, FIRST_SPREAD)?;
        } else if stage == Stage::Proposed {
            self.try_batch(domain, node, LATER_SPREAD)?;
        }
        self.refresh(node);
        for &(node, _) in path.iter().rev() {
            self.refresh(node);
        }
        Ok(())
    }

    fn make_room(&mut self, moves: usize) {
        if self.moves > KEPT_MOVES {
            for node in &mut self.nodes {
                node.moves = node.moves.split_off(node.moves.len() / 2);
            }
            self.moves = self.nodes.iter().map(|node| node.moves.len()).sum();
        }
        self.moves += moves;
    }

    /// Recomputes a node's cost. Returns the edge that gives it, unless an untried move does.
    fn refresh(&mut self, index: usize) -> Option<usize> {
        let node = &self.nodes[index];
        if node.solved.is_some() || node.stage == Stage::New {
            return None;
        } else if node.stage == Stage::Identified {
            // Work on a double is wasted, unless its original turns out to be provable.
            let original = &self.nodes[node.double.unwrap_or(index)];
            self.nodes[index].cost = if original.solved.is_some() { 0.0 } else { original.cost + DOUBLE_COST };
            return None;
        }
        // Moves that failed make the others likelier, but less than if the goal were surely true.
        let relief = (1.0 - D::WEIGHTS.relief * node.failed.min(1.0)).ln();
        let untried = node.moves.last().map_or(f32::INFINITY, |next| node.estimate + (next.cost() + relief).max(0.0));
        let mut best = (untried, None);
        for (number, edge) in node.edges.iter().enumerate() {
            let cost = (edge.surprise + relief).max(0.0) + self.cost_below(edge);
            if cost < best.0 {
                best = (cost, Some(number));
            }
        }
        self.nodes[index].cost = best.0;
        best.1
    }

    /// What an edge costs beside its surprise.
    fn cost_below(&self, edge: &Edge<D::Action>) -> f32 {
        let costs = edge.nodes().map(|child| self.nodes[child].cost);
        let (sum, most) = costs.fold((0.0f32, 0.0f32), |(sum, most), cost| (sum + cost, most.max(cost)));
        let Weights { siblings, step, .. } = D::WEIGHTS;
        if sum.is_finite() { step + siblings * sum + (1.0 - siblings) * most } else { sum }
    }

    fn is_done(&self, edge: &Edge<D::Action>) -> bool {
        edge.nodes().all(|child| self.nodes[child].solved.is_some())
    }

    /// A goal that is not to be worked on ends up with no moves.
    fn identify(&mut self, domain: &mut D, node: usize, from: Option<(usize, usize)>) -> Result<(), D::Stop> {
        let identity = domain.identify(&mut self.nodes[node].goal)?;
        self.nodes[node].stage = Stage::Proposed;
        let Some(Identity { exact, loose }) = identity else { return Ok(()) };
        let double = Some(*self.known_loosely.entry(loose).or_insert(node)).filter(|&first| first != node);
        if double.is_some_and(|double| self.is_above(double, node)) {
            return Ok(());
        }
        let twin = *self.known.entry(exact).or_insert(node);
        if twin == node {
            (self.nodes[node].stage, self.nodes[node].double) = (Stage::Identified, double);
        } else if let Some((parent, edge)) = from.filter(|_| !self.is_above(twin, node)) {
            let mut children = self.nodes[parent].edges[edge].children.iter_mut();
            let child = children.find(|child| matches!(child, Child::Node(child) if *child == node));
            *child.expect("the path follows edges") = Child::Node(twin);
            self.nodes[twin].parents.push(parent);
            self.settle(parent);
        }
        Ok(())
    }

    fn is_above(&self, upper: usize, lower: usize) -> bool {
        let (mut waiting, mut seen) = (vec![lower], FxHashSet::default());
        while let Some(node) = waiting.pop() {
            if node == upper {
                return true;
            }
            waiting.extend(self.nodes[node].parents.iter().filter(|&&parent| seen.insert(parent)));
        }
        false
    }

    fn try_batch(&mut self, domain: &mut D, index: usize, spread: f32) -> Result<(), D::Stop> {
        let node = &self.nodes[index];
        let Some(limit) = node.moves.last().map(|cheapest| cheapest.cost() + spread) else { return Ok(()) };
        let batch: Vec<_> =
            node.moves.iter().rev().take(BATCH_SIZE).take_while(|next| next.cost() <= limit).cloned().collect();
        let effects = domain.attempt(&node.goal, &batch)?;
        let untried = node.moves.len() - effects.len();
        self.nodes[index].moves.truncate(untried);
        for (tried, effect) in batch.iter().zip(effects) {
            match effect {
                Effect::Failed => self.nodes[index].failed += tried.likelihood,
                Effect::Retry(again) => {
                    let moves = &mut self.nodes[index].moves;
                    moves.insert(moves.partition_point(|other| other.cost() > again.cost()), again);
                }
                Effect::Split(action, likelihood, subgoals) => {
                    let children = subgoals.into_iter().map(|subgoal| match subgoal {
                        Subgoal::Closed(action) => Child::Closed(action),
                        Subgoal::Open(goal, estimate) => Child::Node(self.add(goal, estimate, vec![index])),
                    });
                    let edge = Edge { action, surprise: -likelihood.ln(), children: children.collect() };
                    self.nodes[index].edges.push(edge);
                }
            }
        }
        self.settle(index);
        Ok(())
    }

    /// Marks a node as solved if one of its edges is, and then its parents.
    fn settle(&mut self, node: usize) {
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            if self.nodes[node].solved.is_none()
                && let Some(edge) = self.nodes[node].edges.iter().position(|edge| self.is_done(edge))
            {
                (self.nodes[node].solved, self.nodes[node].cost) = (Some(edge), 0.0);
                waiting.extend(&self.nodes[node].parents);
            }
        }
    }

    fn collect(&self, node: usize, proof: &mut Vec<D::Action>) {
        let edge = &self.nodes[node].edges[self.nodes[node].solved.expect("a proof's goals are solved")];
        proof.push(edge.action.clone());
        for child in &edge.children {
            match child {
                Child::Closed(action) => proof.push(action.clone()),
                Child::Node(child) => self.collect(*child, proof),
            }
        }
    }
}

//! The goals that a search has derived, and the time that went into each.

use std::sync::Arc;

use proofmend_learn::Observation;
use proofmend_search::portfolio::Portfolio;

use crate::guide::features;
use crate::guide::moves::{self, Candidate, Sort};
use crate::guide::sequent::{self, Sequent};
use crate::lab::Roster;
use crate::proof::{Proof, Step, Way};
use crate::tool::desk::{Place, Shown};
use crate::tool::prover::Name;
use crate::tool::run::{Run, Task};

/// The first slice of a prover, in seconds. Most goals that any prover can prove take about this long.
const FIRST_SLICE: f32 = 0.03;
/// A transformation is judged by whether it led to a proof in this many seconds, and this many for each subgoal.
const HORIZON: [f32; 2] = [2.0, 0.1];

/// What a goal's text says.
pub struct View {
    pub text: String,
    pub features: Vec<f32>,
    pub candidates: Vec<Candidate>,
}

impl View {
    fn new(text: String) -> Self {
        let sequent = Sequent::parse(&text);
        let features = sequent.as_ref().map_or_else(|| vec![-1.0; features::COUNT], features::of_sequent);
        Self { features, candidates: moves::propose(sequent.as_ref()), text }
    }
}

/// A goal in the language of one driver.
#[derive(Clone)]
pub enum Printed {
    NotYet,
    Impossible,
    As(Arc<Task>),
}

pub struct Node<'a> {
    pub place: Place,
    /// The edge that made it.
    pub from: Option<usize>,
    pub explanation: String,
    /// Subgoals that the first prover proves at once are never looked at.
    pub view: Option<View>,
    /// Its text with all that it imports.
    pub full_text: Option<String>,
    /// By driver.
    pub tasks: Vec<Printed>,
    pub portfolio: Portfolio,
    /// By prover.
    pub runs: Vec<Option<Run<'a>>>,
    /// Whether some prover has a model of its negation.
    pub satisfiable: bool,
    pub edges: Vec<usize>,
    /// The seconds that went into its edges.
    pub below: f32,
    /// How it is closed without a transformation.
    pub closed: Way,
    pub solved: bool,
    pub failed_hints: Vec<Name>,
}

impl Node<'_> {
    /// Takes in the answer to a request for these drivers.
    pub fn receive(&mut self, drivers: &[usize], shown: Shown) {
        drivers.iter().for_each(|&driver| self.tasks[driver] = Printed::Impossible);
        shown.tasks.into_iter().for_each(|(driver, task)| self.tasks[driver] = Printed::As(task));
        if let Some(text) = shown.sequent {
            self.view = Some(View::new(text));
        }
    }

    /// The drivers that it has not been printed for.
    pub fn unprinted(&self) -> Vec<usize> {
        (0..self.tasks.len()).filter(|&driver| matches!(self.tasks[driver], Printed::NotYet)).collect()
    }
}

/// Steps that were applied to a goal.
pub struct Edge {
    pub node: usize,
    pub sort: Sort,
    pub variant: usize,
    pub steps: Vec<Step>,
    /// None if the steps failed.
    pub subgoals: Option<Vec<usize>>,
    /// The seconds that went into it, until it was proved.
    pub seconds: f32,
    pub solved: bool,
    /// What was known when it was chosen.
    pub seen: Option<Observation>,
}

impl Edge {
    pub fn observation(self) -> Option<Observation> {
        let horizon = HORIZON[0] + HORIZON[1] * self.subgoals.map_or(0, |subgoals| subgoals.len()) as f32;
        Some(Observation {
            seconds: self.seconds.min(horizon),
            success: self.solved && self.seconds <= horizon,
            ..self.seen?
        })
    }
}

pub struct Tree<'a> {
    pub nodes: Vec<Node<'a>>,
    pub edges: Vec<Edge>,
    /// The runs that may have a suspended prover, by node and prover.
    pub suspended: Vec<(usize, usize)>,
    provers: usize,
    drivers: usize,
}

impl<'a> Tree<'a> {
    pub fn new(root: Place, roster: &Roster) -> Self {
        let (nodes, edges, suspended) = Default::default();
        let mut tree = Self { nodes, edges, suspended, provers: roster.provers.len(), drivers: roster.drivers.len() };
        tree.nodes.push(tree.node(root, None));
        tree
    }

    pub fn node(&self, place: Place, from: Option<usize>) -> Node<'a> {
        Node {
            place,
            from,
            explanation: String::new(),
            view: None,
            full_text: None,
            tasks: vec![Printed::NotYet; self.drivers],
            portfolio: Portfolio::new(self.provers, FIRST_SLICE),
            runs: (0..self.provers).map(|_| None).collect(),
            satisfiable: false,
            edges: Vec::new(),
            below: 0.0,
            closed: Way::Open,
            solved: false,
            failed_hints: Vec::new(),
        }
    }

    pub fn fix_task(&mut self, task: Arc<Task>) {
        self.nodes[0].tasks.fill(Printed::As(task));
        self.nodes[0].view = Some(View { candidates: Vec::new(), ..View::new(String::new()) });
    }

    /// Adds an edge that has no subgoals yet.
    pub fn branch(
        &mut self,
        node: usize,
        (sort, variant): (Sort, usize),
        steps: Vec<Step>,
        seen: Option<Observation>,
    ) -> usize {
        self.nodes[node].edges.push(self.edges.len());
        self.edges.push(Edge { node, sort, variant, steps, subgoals: None, seconds: 0.0, solved: false, seen });
        self.edges.len() - 1
    }

    /// The goal that an edge's last step applies to, and that step's command.
    pub fn target(&self, edge: usize) -> (Place, Arc<str>) {
        let (last, before) = self.edges[edge].steps.split_last().expect("an edge has a step");
        let start = self.nodes[self.edges[edge].node].place.clone();
        (before.iter().fold(start, |place, step| place.below(&step.command(), 0)), last.command())
    }

    /// Gives an edge its subgoals, which were printed for these drivers.
    pub fn grow(&mut self, edge: usize, drivers: &[usize], subgoals: Vec<Shown>) -> Vec<usize> {
        let ((place, command), first) = (self.target(edge), self.nodes.len());
        for (number, shown) in subgoals.into_iter().enumerate() {
            let mut node =
                Node { explanation: shown.explanation.clone(), ..self.node(place.below(&command, number), Some(edge)) };
            node.receive(drivers, shown);
            self.nodes.push(node);
        }
        self.edges[edge].subgoals.insert((first..self.nodes.len()).collect()).clone()
    }

    /// The edge on which a goal's split was tried.
    pub fn split(&self, node: &Node) -> Option<&Edge> {
        node.edges.iter().map(|&edge| &self.edges[edge]).find(|edge| edge.sort == Sort::Split)
    }

    /// Whether a goal has been split into subgoals.
    pub fn is_split(&self, node: &Node) -> bool {
        self.split(node).is_some_and(|edge| edge.subgoals.is_some())
    }

    /// An edge and those above it.
    pub fn upwards(&self, edge: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(edge, |&edge| self.nodes[self.edges[edge].node].from)
    }

    /// Counts seconds for an edge and all above it.
    pub fn charge(&mut self, edge: Option<usize>, seconds: f32) {
        for edge in self.upwards(edge).collect::<Vec<_>>() {
            self.edges[edge].seconds += seconds;
            self.nodes[self.edges[edge].node].below += seconds;
        }
    }

    pub fn open_subgoals(&self, edge: usize) -> Vec<usize> {
        self.edges[edge].subgoals.iter().flatten().copied().filter(|&node| !self.nodes[node].solved).collect()
    }

    /// Marks an edge as solved if its subgoals are, and so on upwards. Returns the sorts of those that now are.
    pub fn settle(&mut self, edge: Option<usize>) -> Vec<Sort> {
        let mut sorts = Vec::new();
        for edge in self.upwards(edge).collect::<Vec<_>>() {
            let subgoals = self.edges[edge].subgoals.as_ref().filter(|_| !self.edges[edge].solved);
            if !subgoals.is_some_and(|subgoals| subgoals.iter().rev().all(|&node| self.nodes[node].solved)) {
                break;
            }
            self.edges[edge].solved = true;
            sorts.push(self.edges[edge].sort);
            self.close(self.edges[edge].node);
        }
        sorts
    }

    /// Marks a goal as solved, and lets go of the provers and texts at and below it.
    pub fn close(&mut self, node: usize) {
        self.nodes[node].solved = true;
        let mut waiting = vec![node];
        while let Some(node) = waiting.pop() {
            let node = &mut self.nodes[node];
            node.runs.fill_with(|| None);
            node.tasks.fill(Printed::NotYet);
            (node.view, node.full_text) = (None, None);
            waiting.extend(node.edges.clone().into_iter().flat_map(|edge| self.open_subgoals(edge)));
        }
    }

    /// A goal's proof. An open one keeps the session's step, or else its split.
    pub fn proof(&self, node: usize) -> Proof {
        let Node { explanation, closed, edges, failed_hints, view, solved, .. } = &self.nodes[node];
        let applied = || edges.iter().map(|&edge| &self.edges[edge]).filter(|edge| edge.subgoals.is_some());
        let of_sort = |sort| applied().find(|edge| edge.sort == sort);
        let edge = applied().find(|edge| edge.solved).or(of_sort(Sort::Given)).or(of_sort(Sort::Split));
        let way = match edge.filter(|_| *closed == Way::Open) {
            None => closed.clone(),
            Some(Edge { steps, subgoals, .. }) => {
                let mut below: Vec<Proof> = subgoals.iter().flatten().map(|&subgoal| self.proof(subgoal)).collect();
                for step in steps[1..].iter().rev() {
                    below = vec![Proof { way: Way::Step(step.clone(), below), ..Proof::default() }];
                }
                Way::Step(steps[0].clone(), below)
            }
        };
        let formula =
            view.as_ref().filter(|_| !solved).and_then(|view| sequent::goal_text(&view.text)).map(str::to_owned);
        Proof { explanation: explanation.clone(), way, failed: failed_hints.clone(), formula }
    }
}

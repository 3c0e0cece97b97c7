//! The default search: provers in time slices and transformations, in one AND/OR graph.
//!
//! Every move is valued in expected CPU seconds for a proof, and a transformation that was applied
//! costs as much as its open subgoals together. So a goal is split as soon as that looks cheaper
//! than its provers' next slice, and is taken up again if a subgoal turns out to be harder.

mod describe;
mod domain;
mod hints;
mod provers;
mod steps;
mod tree;

use std::sync::{Arc, Mutex};

use proofmend_core::{Picture, Stop};
use proofmend_learn::Observation;
use proofmend_search::portfolio::Tally;
use proofmend_search::{End, Graph, Search};
use serde::{Deserialize, Serialize};

pub use self::describe::{SLICE_FEATURES, STEP_FEATURES};
use self::domain::Pause;
use self::tree::Tree;
use crate::guide::model::Model;
use crate::guide::moves::Sort;
use crate::lab::Lab;
use crate::proof::Proof;
use crate::session::Hint;
use crate::tool::desk::Place;
use crate::tool::run::Task;

/// Which parts of the search are on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Setup {
    /// The trained corrections of the priors.
    pub trained: bool,
    /// What other goals of the file have shown.
    pub siblings: bool,
    /// Transformations other than `split_vc`.
    pub transformations: bool,
}

impl Setup {
    pub const ALL: Self = Self { trained: true, siblings: true, transformations: true };
}

/// What the goals of one file have shown so far.
pub struct Memory {
    provers: Tally,
    /// For each sort of step, how often it was applied and how often it led to a proof.
    steps: [[f32; 2]; Sort::COUNT],
}

impl Memory {
    pub fn new(provers: usize) -> Mutex<Self> {
        Mutex::new(Self { provers: Tally::new(provers), steps: Default::default() })
    }
}

/// What a search saw, for training.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Experience {
    pub slices: Vec<Observation>,
    pub steps: Vec<Observation>,
}

/// Makes a search note what it sees, and stray from its best guess so as to see more.
pub struct Practice {
    pub seed: u64,
    /// The group of its observations.
    pub group: u64,
}

/// Looks for a counterexample to what a proof leaves open, and says whether it found one.
pub type Refuter<'a, 'r> = &'r mut dyn FnMut(&mut Lab<'a>, &Proof) -> bool;

/// One search.
pub struct Explorer<'a, 'l> {
    lab: &'l mut Lab<'a>,
    model: &'l Model,
    memory: &'l Mutex<Memory>,
    setup: Setup,
    /// Whether the goal is a verification condition, and not a lemma.
    is_condition: bool,
    tree: Tree<'a>,
    /// How the provers have fared in this search.
    tally: Tally,
    /// When to pause and look for a counterexample.
    doubt_at: f32,
    gave_up: bool,
    practice: Option<Practice>,
    slices_seen: Vec<Observation>,
}

impl<'a, 'l> Explorer<'a, 'l> {
    pub fn new(
        lab: &'l mut Lab<'a>,
        model: &'l Model,
        memory: &'l Mutex<Memory>,
        setup: Setup,
        root: usize,
        name: &str,
    ) -> Self {
        let tree = Tree::new(Place { root, path: Vec::new() }, lab.roster);
        let (tally, is_condition) = (Tally::new(lab.roster.provers.len()), name.ends_with("'vc"));
        let (doubt_at, gave_up, practice, slices_seen) = (f32::INFINITY, false, None, Vec::new());
        Self { lab, model, memory, setup, is_condition, tree, tally, doubt_at, gave_up, practice, slices_seen }
    }

    pub fn practising(self, practice: Practice) -> Self {
        Self { practice: Some(practice), ..self }
    }

    /// Makes the goal a task that is already printed, for all provers alike. It cannot be transformed.
    pub fn on_task(mut self, task: Arc<Task>) -> Self {
        self.tree.fix_task(task);
        self
    }

    /// Follows a session's proof, and searches where that fails. Once in a search that goes badly it asks
    /// `refute`, and ends if that says yes. Returns why there is no proof, and a picture if one is wanted.
    pub fn run(&mut self, hint: Option<&Hint>, refute: Option<Refuter<'a, '_>>) -> (Option<Stop>, Option<Picture>) {
        const DOUBT_SHARE: f32 = 0.3;
        if let Some(Err(stop)) = hint.map(|hint| self.follow(hint)) {
            return (Some(stop), None);
        } else if self.tree.nodes[0].solved {
            return (None, None);
        }
        let (mut graph, mut refute) = (Graph::new(0), refute.filter(|_| self.is_condition));
        if refute.is_some() {
            self.doubt_at = self.lab.spent() + DOUBT_SHARE * (self.lab.limit - self.lab.spent());
        }
        let stop = loop {
            let end = graph.run(self);
            self.doubt_at = f32::INFINITY;
            if matches!(end, Err(Pause::Doubt)) && !self.has_model() {
                self.doubt_at = self.lab.spent() + DOUBT_SHARE * (self.lab.limit - self.lab.spent()).max(0.5);
                continue;
            }
            let doubtful = matches!(end, Ok(End::Exhausted) | Err(Pause::Doubt));
            let refuted = doubtful && refute.take().is_some_and(|refute| refute(self.lab, &self.tree.proof(0)));
            match end {
                Ok(End::Proof(_)) => break None,
                Err(Pause::Doubt) if !refuted => {}
                Err(Pause::Stop(stop)) => break Some(stop),
                _ if self.lab.spent() > 0.9 * self.lab.limit => break Some(Stop::Timeout),
                _ => break Some(if self.gave_up { Stop::Hopeless } else { Stop::Exhausted }),
            }
        };
        let picture = self.lab.site.settings.draw.then(|| Search::<Self>::picture(&graph, &|action| action.label()));
        (stop.filter(|_| !self.tree.nodes[0].solved), picture)
    }

    /// Whether an SMT solver has given up on a goal that is still open. Only then is it likely to have a model.
    fn has_model(&self) -> bool {
        let is_live = |node: &&tree::Node| {
            !node.solved && self.tree.upwards(node.from).all(|edge| !self.tree.nodes[self.tree.edges[edge].node].solved)
        };
        let mut goals = self.tree.nodes.iter().filter(is_live).filter(|node| self.detours(node).next().is_none());
        goals.any(|node| {
            node.portfolio
                .lanes
                .iter()
                .zip(&self.lab.roster.provers)
                .any(|(lane, prover)| lane.closed && prover.family.reads_smt())
        })
    }

    /// The proof, or the part of one that is worth keeping.
    pub fn proof(&self) -> Proof {
        self.tree.proof(0)
    }

    /// How many goals it has looked at.
    pub fn goals(&self) -> usize {
        self.tree.nodes.len()
    }

    pub fn experience(self) -> Experience {
        Experience {
            steps: self.tree.edges.into_iter().filter_map(tree::Edge::observation).collect(),
            slices: self.slices_seen,
        }
    }
}

//! AND/OR search over obligations. It knows no prover's syntax.
//!
//! A goal is proved by any one move (OR) whose subgoals are all proved (AND). A [`Domain`]
//! proposes moves and has a checker run them, and a [`Search`] decides where: [`Graph`] goal by
//! goal, or [`Sweep`] over whole sets of goals, as QEDCartographer does. A [`portfolio`] shares the
//! time on one goal among several provers.

mod atlas;
mod graph;
pub mod portfolio;
mod reduce;
pub mod relevance;
mod sweep;

use proofmend_core::Picture;

pub use atlas::Atlas;
pub use graph::{Graph, Reviewed, Weights};
pub use reduce::probdd;
pub use sweep::{Order, Strategy, Sweep};

/// A candidate step at one goal.
#[derive(Debug, Clone)]
pub struct Move<A> {
    /// What the checker is to run.
    pub action: A,
    /// The chance that a proof of the goal starts with it.
    pub likelihood: f32,
    /// How much later to try it for being slow, in the unit of `-ln likelihood`.
    pub delay: f32,
}

impl<A> Move<A> {
    /// Moves are tried from the lowest cost up.
    pub fn cost(&self) -> f32 {
        self.delay - self.likelihood.ln()
    }
}

/// One goal that a move left.
pub enum Subgoal<D: Domain> {
    /// The checker closed it at once, with this action.
    Closed(D::Action),
    /// It is open, and its proof is estimated to cost this much.
    Open(D::Goal, f32),
}

/// What came of a move.
pub enum Effect<D: Domain> {
    /// It failed, or changed nothing.
    Failed,
    /// It ran out of its time slice; this move tries it with a longer one.
    Retry(Move<D::Action>),
    /// It ran as this action, has this likelihood now that it is known to apply, and left these
    /// goals. They must be provable independently.
    Split(D::Action, f32, Vec<Subgoal<D>>),
}

/// Tells goals apart.
#[derive(Debug, Clone, Copy)]
pub struct Identity {
    /// The same for goals that have the same proofs.
    pub exact: u64,
    /// The same also for goals whose proofs differ only in wording, such as in names.
    pub loose: u64,
}

/// A proof language, as the search sees it.
pub trait Domain: Sized {
    /// A handle on an open goal.
    type Goal;
    /// A step of a proof.
    type Action: Clone;
    /// What ends the search from outside, such as the budget.
    type Stop;
    /// How a [`Graph`] adds up its costs.
    const WEIGHTS: Weights = Weights::SURPRISE;

    /// Looks at a goal for the first time. One that cannot be worked on has no identity.
    fn identify(&mut self, goal: &mut Self::Goal) -> Result<Option<Identity>, Self::Stop>;

    /// The moves for a goal that was identified, and a new estimate of its proof's cost.
    fn propose(&mut self, goal: &Self::Goal) -> (Vec<Move<Self::Action>>, f32);

    /// Runs moves in order. It may stop early, after at least one.
    fn attempt(&mut self, goal: &Self::Goal, moves: &[Move<Self::Action>]) -> Result<Vec<Effect<Self>>, Self::Stop>;
}

/// A domain that has a value model.
pub trait Valued: Domain {
    /// γ to the power of the steps that an identified goal is thought to need.
    fn value(&mut self, goal: &mut Self::Goal) -> f32;
}

/// How a search ended, unless its domain stopped it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum End<A> {
    /// With a proof, which lists each action before those of its subgoals.
    Proof(Vec<A>),
    /// No move is left.
    Exhausted,
    /// It took as many steps as it may.
    OutOfSteps,
}

/// The state of one search.
pub trait Search<D: Domain> {
    /// Searches on until it ends.
    fn run(&mut self, domain: &mut D) -> Result<End<D::Action>, D::Stop>;

    /// Forgets every use of the actions that are `bad`, so that the next run finds another proof.
    fn reject(&mut self, bad: &dyn Fn(&D::Action) -> bool);

    /// How many times it has asked for a goal's moves.
    fn steps(&self) -> u64;

    /// What it explored, with `label` as the text of each action.
    fn picture(&self, label: &dyn Fn(&D::Action) -> String) -> Picture;

    /// The partial proof that gets furthest with `safe` actions, in the order of a proof and with
    /// `None` for each goal left. It is empty unless it closes some goal.
    fn furthest(&self, _safe: &dyn Fn(&D::Action) -> bool) -> Vec<Option<D::Action>> {
        Vec::new()
    }
}

/// A goal that an action left.
enum Child<A> {
    Closed(A),
    Node(usize),
}

/// An action that ran.
struct Edge<A> {
    action: A,
    /// Its `-ln likelihood`.
    surprise: f32,
    children: Vec<Child<A>>,
}

impl<A> Edge<A> {
    fn nodes(&self) -> impl Iterator<Item = usize> {
        self.children.iter().filter_map(|child| if let Child::Node(node) = child { Some(*node) } else { None })
    }

    fn uses(&self, bad: &dyn Fn(&A) -> bool) -> bool {
        bad(&self.action) || self.children.iter().any(|child| matches!(child, Child::Closed(action) if bad(action)))
    }
}

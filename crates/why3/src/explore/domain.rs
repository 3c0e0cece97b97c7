//! The search as the AND/OR graph sees it.

use proofmend_core::Stop;
use proofmend_run::Key;
use proofmend_search::{Domain, Effect, Identity, Move, Subgoal, Weights};

use super::Explorer;
use crate::guide::moves::{Candidate, Sort};

/// A move is dropped if its expected seconds for a proof are this many times the time left.
const HOPELESS: f32 = 40.0;
/// A move whose cost has grown by this factor since it was valued waits for its new turn.
const STALE: f32 = 1.2;

#[derive(Debug, Clone)]
pub enum Action {
    /// The goal's best slice. It is offered again for as long as a prover is left.
    Provers,
    Apply(Candidate),
    /// An edge of the tree.
    Follow(usize),
    /// What was done.
    Done(String),
}

impl Action {
    pub fn label(&self) -> String {
        if let Self::Done(label) = self { label.clone() } else { String::new() }
    }
}

pub enum Pause {
    Stop(Stop),
    /// It is time to look for a counterexample.
    Doubt,
}

impl From<Stop> for Pause {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

fn offer(action: Action, seconds: f32) -> Move<Action> {
    Move { action, likelihood: 1.0, delay: seconds }
}

impl Explorer<'_, '_> {
    fn moves(&self, index: usize) -> Vec<Move<Action>> {
        let node = &self.tree.nodes[index];
        let given = node
            .edges
            .iter()
            .filter(|&&edge| self.tree.edges[edge].sort == Sort::Given && self.tree.edges[edge].subgoals.is_some());
        let mut moves: Vec<_> = given.map(|&edge| offer(Action::Follow(edge), 0.0)).collect();
        moves.extend(self.rank(node).first().map(|best| offer(Action::Provers, best.1)));
        moves.extend(
            self.candidates(index)
                .into_iter()
                .map(|next| (self.step_cost(node, &next), next))
                .map(|(cost, next)| offer(Action::Apply(next), cost)),
        );
        moves
    }

    /// What becomes of a move instead of being run, now that it costs `seconds`.
    fn put_off(&mut self, next: &Move<Action>, seconds: f32) -> Result<Option<Effect<Self>>, Stop> {
        if seconds > HOPELESS * self.lab.left()? {
            self.gave_up = true;
            return Ok(Some(Effect::Failed));
        }
        Ok((seconds > STALE * next.delay).then(|| Effect::Retry(offer(next.action.clone(), seconds))))
    }

    fn try_provers(&mut self, node: usize, next: &Move<Action>) -> Result<Effect<Self>, Stop> {
        let ranked = self.rank(&self.tree.nodes[node]);
        let Some(&(_, seconds)) = ranked.first() else { return Ok(Effect::Failed) };
        if let Some(effect) = self.put_off(next, seconds)? {
            return Ok(effect);
        }
        self.next_slices(node, &ranked)?;
        Ok(match self.tree.nodes[node].solved {
            true => Effect::Split(Action::Done(self.tree.proof(node).lines().remove(0)), 1.0, Vec::new()),
            // It is valued anew before it runs again.
            false => Effect::Retry(offer(Action::Provers, seconds)),
        })
    }

    fn effect_of(&mut self, edge: usize) -> Result<Effect<Self>, Stop> {
        let commands: Vec<String> = self.tree.edges[edge].steps.iter().map(|step| step.command().to_string()).collect();
        // The graph looks at each new goal before it compares any, so these estimates do not matter.
        let subgoals = self.open(edge)?.into_iter().map(|node| Subgoal::Open(node, 0.0));
        Ok(Effect::Split(Action::Done(commands.join("; ")), 1.0, subgoals.collect()))
    }
}

impl Domain for Explorer<'_, '_> {
    type Goal = usize;
    type Action = Action;
    type Stop = Pause;
    const WEIGHTS: Weights = Weights::SECONDS;

    /// Goals that look alike may differ in what is not shown, so none shares another's proof.
    fn identify(&mut self, node: &mut usize) -> Result<Option<Identity>, Pause> {
        if self.tree.nodes[*node].view.is_none() && *node == 0 {
            self.fetch(vec![(0, Vec::new())], true)?;
        }
        let goal = &self.tree.nodes[*node];
        let hides = self.detours(goal).any(|sort| [Sort::KeepFacts, Sort::InlineAll].contains(&sort));
        let text = goal.view.as_ref().filter(|_| !hides).map(|view| Key::of_bytes(view.text.as_bytes()).short());
        Ok(Some(Identity { exact: *node as u64, loose: text.unwrap_or(*node as u64) }))
    }

    fn propose(&mut self, node: &usize) -> (Vec<Move<Action>>, f32) {
        (self.moves(*node), 0.0)
    }

    fn attempt(&mut self, node: &usize, moves: &[Move<Action>]) -> Result<Vec<Effect<Self>>, Pause> {
        if self.lab.spent() >= self.doubt_at {
            return Err(Pause::Doubt);
        }
        let next = &moves[0];
        Ok(vec![match &next.action {
            Action::Provers => self.try_provers(*node, next)?,
            Action::Follow(edge) => self.effect_of(*edge)?,
            Action::Apply(candidate) => match self.put_off(next, self.step_cost(&self.tree.nodes[*node], candidate))? {
                Some(effect) => effect,
                None => self.apply(*node, candidate)?.map_or(Ok(Effect::Failed), |edge| self.effect_of(edge))?,
            },
            Action::Done(_) => Effect::Failed,
        }])
    }
}

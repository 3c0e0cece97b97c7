//! Applies transformations to the goals of a search.

use proofmend_core::Stop;

use super::Explorer;
use crate::guide::moves::{Candidate, Plan, Sort};
use crate::guide::sequent::Sequent;
use crate::proof::Step;
use crate::tool::desk::{Request, Sight};

/// The most subgoals that a step other than `split_vc` may leave.
const MOST_SUBGOALS: usize = 40;
/// The most steps above a goal that are not splits.
const MOST_DETOURS: usize = 3;
const MOST_DEPTH: usize = 12;

impl Explorer<'_, '_> {
    /// The candidates of a goal that are in order after the steps above it.
    pub(super) fn candidates(&self, node: usize) -> Vec<Candidate> {
        let node = &self.tree.nodes[node];
        let above: Vec<Sort> = self.detours(node).collect();
        let was = |sorts: &[Sort]| above.iter().any(|sort| sorts.contains(sort));
        let allowed = |candidate: &&Candidate| match candidate.sort {
            _ if self.tree.upwards(node.from).count() >= MOST_DEPTH => false,
            // Nothing is left to split in a goal that only lost hypotheses.
            _ if matches!(above.first(), Some(Sort::KeepFacts | Sort::DropFacts)) => false,
            Sort::Split => true,
            _ if !self.setup.transformations || above.len() >= MOST_DETOURS => false,
            Sort::InlineAll | Sort::Rephrase | Sort::SplitAll => !was(&[candidate.sort]),
            sort if Sort::INDUCTIONS.contains(&sort) => !was(&Sort::INDUCTIONS),
            _ => true,
        };
        node.view.iter().flat_map(|view| &view.candidates).filter(allowed).cloned().collect()
    }

    fn steps_of(&mut self, index: usize, plan: &Plan) -> Result<Option<Vec<Step>>, Stop> {
        let sieve = match plan {
            Plan::Steps(steps) => return Ok(Some(steps.clone())),
            Plan::Sift(sieve) => sieve,
        };
        let node = &mut self.tree.nodes[index];
        if !sieve.locally && node.full_text.is_none() {
            let request = Request { place: node.place.clone(), sight: Some(Sight::Full), ..Request::default() };
            node.full_text = self.lab.ask_one(request)?.ok().and_then(|mut goals| goals.pop()?.sequent);
        }
        let text = if sieve.locally { node.view.as_ref().map(|view| &view.text) } else { node.full_text.as_ref() };
        Ok(text.and_then(|text| sieve.steps(&Sequent::parse(text)?)))
    }

    /// Applies a candidate and gives its subgoals a first try. Returns the edge, unless it fails.
    pub(super) fn apply(&mut self, index: usize, candidate: &Candidate) -> Result<Option<usize>, Stop> {
        let before = self.lab.spent();
        let seen = self.practice.as_ref().map(|_| self.describe_step(&self.tree.nodes[index], candidate));
        let Some(steps) = self.steps_of(index, &candidate.plan)? else { return Ok(None) };
        if self.tree.nodes[index].edges.iter().any(|&edge| self.tree.edges[edge].steps == steps) {
            return Ok(None);
        }
        let edge = self.tree.branch(index, (candidate.sort, candidate.variant), steps, seen);
        let (place, command) = self.tree.target(edge);
        let likely = self.tree.node(place.below(&command, 0), Some(edge));
        let drivers =
            Vec::from_iter(self.rank(&likely).first().map(|(slice, _)| self.lab.roster.driver_of[slice.lane]));
        let most = if candidate.sort == Sort::Split { usize::MAX } else { MOST_SUBGOALS };
        let reply = self.lab.ask_one(Request {
            place,
            command: Some((command, most)),
            drivers: drivers.clone(),
            sight: None,
        })?;
        self.tree.charge(Some(edge), self.lab.spent() - before);
        let Ok(subgoals) = reply else { return Ok(None) };
        self.memory.lock().unwrap().steps[candidate.sort as usize][0] += 1.0;
        let subgoals = self.tree.grow(edge, &drivers, subgoals);
        self.sweep(&subgoals)?;
        self.settle(Some(edge));
        Ok(Some(edge))
    }

    /// Looks at the subgoals that an edge has left, and prints them for all provers.
    pub(super) fn open(&mut self, edge: usize) -> Result<Vec<usize>, Stop> {
        let (open, before) = (self.tree.open_subgoals(edge), self.lab.spent());
        self.fetch(open.iter().map(|&node| (node, self.tree.nodes[node].unprinted())).collect(), true)?;
        self.tree.charge(Some(edge), self.lab.spent() - before);
        Ok(open)
    }
}

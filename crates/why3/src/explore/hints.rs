//! Follows the proof that a session has, one level of its tree at a time.

use proofmend_core::Stop;
use proofmend_search::portfolio::Slice;

use super::Explorer;
use crate::guide::moves::Sort;
use crate::proof::Way;
use crate::session::Hint;
use crate::tool::desk::Request;
use crate::tool::prover::Name;

/// An old proof is given this many times its recorded seconds, and this many more.
const ALLOWANCE: [f32; 2] = [2.0, 0.3];

impl Explorer<'_, '_> {
    /// The installed provers that stand for a hint's, each with its time: the same ones, and then other versions.
    fn stand_ins(&self, hint: &Hint) -> Vec<(usize, f32)> {
        let mut found: Vec<(usize, f32)> = Vec::new();
        let likenesses: [fn(&Name, &Name) -> bool; 2] = [|a, b| a == b, |a, b| a.name == b.name];
        for (alike, (name, seconds)) in
            likenesses.iter().flat_map(|alike| hint.provers.iter().map(move |old| (alike, old)))
        {
            let lane = self.lab.roster.provers.iter().position(|prover| alike(&prover.name, name));
            found.extend(
                lane.filter(|lane| found.iter().all(|other| other.0 != *lane))
                    .map(|lane| (lane, ALLOWANCE[0] * seconds + ALLOWANCE[1])),
            );
        }
        found
    }

    /// The driver that most of these subgoals need first. Printing them all at once is far cheaper than one by one.
    fn usual_driver(&self, subgoals: &[Hint]) -> Option<usize> {
        let first = |hint| self.stand_ins(hint).first().map(|&(lane, _)| self.lab.roster.driver_of[lane]);
        let wanted: Vec<usize> = subgoals.iter().filter_map(first).collect();
        (0..self.lab.roster.drivers.len())
            .find(|driver| 2 * wanted.iter().filter(|&other| other == driver).count() > subgoals.len())
    }

    /// The time that the old proofs once took comes on top of the budget.
    pub(super) fn follow(&mut self, hint: &Hint) -> Result<(), Stop> {
        self.lab.limit += ALLOWANCE[0] * hint.seconds();
        let mut level = vec![(0, hint)];
        while !level.is_empty() {
            self.rerun(&level)?;
            for &(node, _) in level.iter().filter(|(_, hint)| hint.kept) {
                if !self.tree.nodes[node].solved {
                    self.tree.nodes[node].closed = Way::Kept;
                    self.tree.close(node);
                    self.settle(self.tree.nodes[node].from);
                }
            }
            let (mut edges, mut requests) = (Vec::new(), Vec::new());
            for (node, hint) in std::mem::take(&mut level) {
                if let Some((step, below)) = hint.step.as_ref().filter(|_| !self.tree.nodes[node].solved) {
                    let edge = self.tree.branch(node, (Sort::Given, 0), vec![step.clone()], None);
                    let (place, command) = self.tree.target(edge);
                    let drivers = Vec::from_iter(self.usual_driver(below));
                    requests.push(Request {
                        place,
                        command: Some((command, usize::MAX)),
                        drivers: drivers.clone(),
                        sight: None,
                    });
                    edges.push((edge, below, drivers));
                }
            }
            let replies = if edges.is_empty() { Vec::new() } else { self.lab.ask(requests)? };
            for ((edge, below, drivers), subgoals) in edges.into_iter().zip(replies) {
                if let Ok(subgoals) = subgoals {
                    level.extend(self.tree.grow(edge, &drivers, subgoals).into_iter().zip(below));
                    self.settle(Some(edge));
                }
            }
        }
        Ok(())
    }

    /// Runs each goal's old provers, the fastest first, until one proves it.
    fn rerun(&mut self, level: &[(usize, &Hint)]) -> Result<(), Stop> {
        let choices: Vec<_> = level.iter().map(|&(node, hint)| (node, self.stand_ins(hint))).collect();
        for turn in 0..self.lab.roster.provers.len() {
            let open = choices.iter().filter(|(node, _)| !self.tree.nodes[*node].solved);
            let slice = |(node, provers): &(usize, Vec<_>)| {
                provers.get(turn).map(|&(lane, until)| (*node, Slice { lane, from: 0.0, until }))
            };
            let slices: Vec<(usize, Slice)> = open.filter_map(slice).collect();
            let driver = |&(node, slice): &(usize, Slice)| (node, vec![self.lab.roster.driver_of[slice.lane]]);
            let is_missing =
                |(node, drivers): &(usize, Vec<usize>)| self.tree.nodes[*node].unprinted().contains(&drivers[0]);
            self.fetch(slices.iter().map(driver).filter(is_missing).collect(), false)?;
            for wave in slices.chunks(2 * self.lab.cores()) {
                self.run_slices(wave, false)?;
            }
            for (node, slice) in slices {
                let node = &mut self.tree.nodes[node];
                node.failed_hints.extend((!node.solved).then(|| self.lab.roster.provers[slice.lane].name.clone()));
            }
        }
        Ok(())
    }
}

//! Runs slices of provers on the goals of a search.

use proofmend_core::Stop;
use proofmend_search::portfolio::Slice;

use super::Explorer;
use super::tree::Printed;
use crate::proof::Way;
use crate::tool::desk::{Request, Sight};
use crate::tool::run::Verdict;

/// The most provers that one search keeps suspended.
const SUSPENDED: usize = 24;
/// New subgoals are tried so many at a time, and each wave learns from those before.
const WAVE: usize = 8;
/// Spare cores join in on a goal once its slices are this many seconds long, with provers that are
/// at most this many times worse than the best.
const JOINING: (f32, f32) = (0.1, 5.0);

impl Explorer<'_, '_> {
    /// Has goals printed, each for its drivers, and with `look` also shown.
    pub(super) fn fetch(&mut self, wanted: Vec<(usize, Vec<usize>)>, look: bool) -> Result<(), Stop> {
        let request = |(node, drivers): &(usize, Vec<usize>)| {
            let place = self.tree.nodes[*node].place.clone();
            Request { place, command: None, drivers: drivers.clone(), sight: look.then_some(Sight::Local) }
        };
        let requests: Vec<Request> = wanted.iter().map(request).collect();
        let replies = if requests.is_empty() { Vec::new() } else { self.lab.ask(requests)? };
        for ((node, drivers), reply) in wanted.into_iter().zip(replies) {
            let shown = match reply {
                Err(why) if node == 0 => return Err(Stop::Failed(why)),
                reply => reply.ok().and_then(|mut goals| goals.pop()).unwrap_or_default(),
            };
            self.tree.nodes[node].receive(&drivers, shown);
        }
        Ok(())
    }

    /// Runs slices whose goals are printed. In a `race` they are of one goal.
    pub(super) fn run_slices(&mut self, slices: &[(usize, Slice)], race: bool) -> Result<(), Stop> {
        let mut started = Vec::new();
        for &(index, slice) in slices {
            let node = &self.tree.nodes[index];
            let seen = self.practice.as_ref().map(|_| self.describe_slice(node, &self.describe(node), slice));
            let node = &mut self.tree.nodes[index];
            match (node.runs[slice.lane].take(), &node.tasks[self.lab.roster.driver_of[slice.lane]]) {
                (Some(run), _) => started.push((index, slice, seen, run)),
                (None, Printed::As(task)) => {
                    started.push((index, slice, seen, self.lab.start(slice.lane, task.clone())))
                }
                (None, _) => node.portfolio.failed(slice, 0.0, true),
            }
        }
        let costs =
            self.lab.advance(started.iter_mut().map(|(_, slice, _, run)| (run, slice.until)).collect(), race)?;
        for ((index, slice, seen, run), cost) in started.into_iter().zip(costs) {
            let (node, seconds, success) = (&mut self.tree.nodes[index], run.elapsed - slice.from, run.is_valid());
            self.tally.add(&node.portfolio, slice, seconds, success);
            self.memory.lock().unwrap().provers.add(&node.portfolio, slice, seconds, success);
            self.slices_seen.extend(seen.map(|seen| proofmend_learn::Observation { seconds, success, ..seen }));
            let (from, leaf) = (node.from, self.lab.leaf(slice.lane, &run).filter(|_| !node.solved));
            node.portfolio.failed(slice, seconds, run.verdict.is_some());
            node.satisfiable |= run.verdict == Some(Verdict::Satisfiable);
            if node.satisfiable
                && node.from.is_some()
                && self.doubt_at.is_finite()
                && self.detours(&self.tree.nodes[index]).count() == 0
            {
                self.doubt_at = 0.0;
            }
            self.tree.charge(from, cost);
            if let Some(leaf) = leaf {
                self.tree.nodes[index].closed = Way::Prover(leaf);
                self.tree.close(index);
                self.settle(from);
            } else if run.verdict.is_none() && !self.tree.nodes[index].solved {
                self.tree.nodes[index].runs[slice.lane] = Some(run);
                self.tree.suspended.retain(|&other| other != (index, slice.lane));
                self.tree.suspended.push((index, slice.lane));
            }
        }
        self.trim();
        Ok(())
    }

    /// Passes a proof up the tree, and tells the file's other goals which steps worked.
    pub(super) fn settle(&mut self, edge: Option<usize>) {
        for sort in self.tree.settle(edge) {
            self.memory.lock().unwrap().steps[sort as usize][1] += 1.0;
        }
    }

    /// Ends suspended provers until those left fit, first those that hold the most for the least work.
    fn trim(&mut self) {
        let (nodes, mut held) = (&mut self.tree.nodes, Vec::new());
        self.tree.suspended.retain(|&(node, lane)| {
            let run = nodes[node].runs[lane].as_ref().and_then(|run| Some((run.held()?, run.elapsed)));
            run.map(|(bytes, seconds)| held.push((seconds / bytes.max(1) as f32, bytes, node, lane))).is_some()
        });
        held.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut room = self.lab.memory();
        for (rank, (_, bytes, node, lane)) in held.into_iter().enumerate() {
            match room.checked_sub(bytes).filter(|_| rank < SUSPENDED) {
                Some(left) => room = left,
                None => nodes[node].runs[lane].iter_mut().for_each(|run| run.evict()),
            }
        }
    }

    /// Runs a goal's best slice, and on spare cores the next best.
    pub(super) fn next_slices(&mut self, index: usize, ranked: &[(Slice, f32)]) -> Result<(), Stop> {
        let (best, least) = ranked[0];
        let length = best.until - best.from;
        let joins = |other: &&(Slice, f32)| length >= JOINING.0 && other.1 <= JOINING.1 * least;
        let others = ranked[1..].iter().filter(joins).take(self.lab.cores() - 1);
        let others = others.map(|&(slice, _)| Slice { until: slice.from + length, ..slice });
        let slices: Vec<(usize, Slice)> = [best].into_iter().chain(others).map(|slice| (index, slice)).collect();
        let (node, driver_of) = (&self.tree.nodes[index], &self.lab.roster.driver_of);
        let unprinted = node.unprinted();
        if slices.iter().any(|(_, slice)| unprinted.contains(&driver_of[slice.lane])) {
            // A goal that one prover failed on will probably need them all, and each request waits for the shell.
            let is_first = unprinted.len() == node.tasks.len() && slices.len() == 1;
            self.fetch(vec![(index, if is_first { vec![driver_of[best.lane]] } else { unprinted })], false)?;
        }
        self.run_slices(&slices, true)
    }

    /// Tries new subgoals for as long as their best slices need no more printing. Most end here.
    pub(super) fn sweep(&mut self, subgoals: &[usize]) -> Result<(), Stop> {
        const LONGEST: f32 = 0.3;
        let mut waiting = std::collections::VecDeque::from_iter(subgoals.iter().copied());
        while !waiting.is_empty() {
            let mut wave = Vec::new();
            while let Some(index) = waiting.pop_front() {
                let node = &self.tree.nodes[index];
                let is_ready = |slice: &Slice| {
                    slice.until <= LONGEST && !node.unprinted().contains(&self.lab.roster.driver_of[slice.lane])
                };
                wave.extend(self.rank(node).first().map(|best| best.0).filter(is_ready).map(|slice| (index, slice)));
                if wave.len() >= WAVE.max(2 * self.lab.cores()) {
                    break;
                }
            }
            self.run_slices(&wave, false)?;
            wave.iter()
                .rev()
                .filter(|(node, _)| !self.tree.nodes[*node].solved)
                .for_each(|(node, _)| waiting.push_front(*node));
        }
        Ok(())
    }
}

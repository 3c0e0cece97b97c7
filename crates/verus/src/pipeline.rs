//! ExVerus's loop, over all the open functions of a file at once, so that they share each run of Verus.

use anyhow::Result;
use proofmend_core::{Event, Stop};
use proofmend_run::{interrupt, thread_cpu};

use crate::check::Effort;
use crate::judge::Judge;
use crate::task::{Proof, Proposer, Task, Verdict};

/// The CPU seconds of the search for a bug when the first proof has failed, and when the last has.
const HUNTS: (f64, f64) = (0.5, 3.0);

/// How much of the paper a stage uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Guidance {
    /// Verus's errors alone.
    Errors,
    /// Counterexamples too, for one new proof at a time.
    Counterexamples,
    /// Triage, and several mutants that are ranked.
    Mutation,
}

/// One source of proposals, and how it is used.
pub struct Stage<'s> {
    pub proposer: &'s mut dyn Proposer,
    /// Whether a proposal is a pool for Houdini, and not a proof to be taken whole.
    pub sifts: bool,
    pub attempts: usize,
    pub guidance: Guidance,
}

/// Adds the CPU time of `work` to a task's, and ends the task if it fails.
pub fn charged<'p, T>(task: &mut Task<'p>, work: impl FnOnce(&mut Task<'p>) -> Result<T>) -> Option<T> {
    let start = thread_cpu();
    let result = work(task);
    let seconds = (thread_cpu() - start).as_secs_f64();
    (task.effort.cpu_s, task.effort.own_cpu_s) = (task.effort.cpu_s + seconds, task.effort.own_cpu_s + seconds);
    result.map_err(|error| task.stop = Some(Stop::Failed(format!("{error:#}")))).ok()
}

/// Spends some seconds on the search for a bug.
fn hunt(task: &mut Task, seconds: f64) {
    let (program, function, end) = (task.subject.program, task.subject.function, thread_cpu().as_secs_f64() + seconds);
    charged(task, |task| {
        task.subject.trials.hunt(program, function, || thread_cpu().as_secs_f64() < end && !interrupt::requested());
        Ok(())
    });
}

impl Stage<'_> {
    /// Algorithm 1.
    pub fn run(&mut self, judge: &Judge, tasks: &mut [Task]) {
        for attempt in 0..=self.attempts {
            let mut batch = Vec::new();
            for at in 0..tasks.len() {
                let left = judge.left(&tasks[at]);
                let task = &mut tasks[at];
                if attempt == 1 && task.is_open() {
                    hunt(task, (left / 4.0).min(HUNTS.0));
                }
                if task.is_open() && (left <= 0.0 || interrupt::requested()) {
                    task.stop = Some(if left <= 0.0 { Stop::Timeout } else { Stop::Interrupted });
                }
                if task.is_open() {
                    (judge.job.report)(Event::Started(task.subject.function.title()));
                    task.effort.steps += 1;
                    let proposals = charged(task, |task| {
                        if attempt == 0 { Ok(vec![self.proposer.first(task)?]) } else { self.repair(task) }
                    });
                    batch.extend(proposals.and_then(|proposals| self.adopt(judge, tasks, at, proposals)));
                }
            }
            judge.sift(tasks, &batch);
        }
        for task in tasks.iter_mut().filter(|task| !task.proved) {
            hunt(task, judge.left(task).min(HUNTS.1));
        }
        tasks.iter_mut().filter(|task| task.is_open()).for_each(|task| task.stop = Some(Stop::Exhausted));
    }

    /// Algorithms 2 and 3, up to the mutants. They come with the most counterexamples blocked first.
    fn repair(&mut self, task: &Task) -> Result<Vec<Proof>> {
        if task.faults.iter().any(|fault| fault.fatal) {
            return Ok(vec![self.proposer.mend(task)?]);
        }
        let Some(fault) = task.faults.iter().min_by_key(|fault| fault.priority()) else { return Ok(Vec::new()) };
        let mut counterexamples =
            if self.guidance == Guidance::Errors { Vec::new() } else { self.proposer.counterexamples(task, fault)? };
        if fault.message.contains("invariant") {
            counterexamples.retain(|counterexample| task.validates(fault, counterexample));
        }
        let verdict = if self.guidance == Guidance::Mutation {
            self.proposer.triage(task, fault, &counterexamples)?
        } else {
            Verdict::Weak
        };
        let mut mutants = self.proposer.mutants(task, fault, &counterexamples, verdict)?;
        mutants.sort_by_cached_key(|mutant| usize::MAX - task.blocked(mutant, &counterexamples, verdict));
        Ok(mutants)
    }

    /// Makes the best of some proposals a task's own. Gives the task's number if its pool is to be sifted.
    fn adopt(&self, judge: &Judge, tasks: &mut [Task], at: usize, proposals: Vec<Proof>) -> Option<usize> {
        if proposals.is_empty() {
            tasks[at].stop = Some(Stop::Exhausted);
            return None;
        } else if self.sifts {
            let pool = &mut tasks[at].pool;
            for annotation in proposals.into_iter().flatten() {
                match pool.iter_mut().find(|known| known.is_same(&annotation)) {
                    Some(known) => known.tier = known.tier.min(annotation.tier),
                    None => pool.push(annotation),
                }
            }
            return Some(at);
        }
        // The first that passes, or else the first that compiles, or else the last.
        let mut compiled = None;
        for proposal in proposals {
            tasks[at].proof = proposal;
            judge.verify(tasks, &[at], Effort::Full);
            if !tasks[at].is_open() || judge.left(&tasks[at]) <= 0.0 {
                return None;
            } else if tasks[at].faults.iter().all(|fault| !fault.fatal) {
                compiled.get_or_insert_with(|| (tasks[at].proof.clone(), tasks[at].faults.clone()));
            }
        }
        if let Some(best) = compiled {
            (tasks[at].proof, tasks[at].faults) = best;
        }
        None
    }
}

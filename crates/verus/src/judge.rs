//! Puts the proofs of a file's functions before the guard and Verus, and tells each task what came of it.

use std::cell::RefCell;
use std::rc::Rc;

use anyhow::Result;
use proofmend_core::{Job, Source, Stop};
use proofmend_run::{Halt, Key, interrupt};

use crate::annotation::{Annotation, Place, Tier};
use crate::check::{Complaint, Effort, Report, Sieve, Workspace};
use crate::draft::{BYSTANDER, Draft, Entry, Origin};
use crate::guard;
use crate::native::ABSURD;
use crate::pipeline::charged;
use crate::propose::reaches;
use crate::syntax::{Function, Program, Span};
use crate::task::{Fault, Proof, Task};

/// How often a pool is compiled again after the candidates that did not compile are gone.
const COMPILATIONS: usize = 8;

pub struct Judge<'j> {
    pub job: &'j Job<'j>,
    pub source: &'j Source,
    pub program: &'j Program,
    pub workspace: &'j Workspace<'j>,
    /// For each function that lacks a `decreases`, its clauses with one. Verus checks nothing in a file without.
    pub stopgaps: Vec<(&'j Function, Proof)>,
    /// What Verus said, at full effort, of each text.
    pub reports: RefCell<Vec<(Key, Rc<Report>)>>,
}

/// What a draft has for the tasks under trial.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Their proofs.
    Final,
    /// Their pools, behind switches.
    Switched,
    /// The same, and the other functions are hollow.
    Focused,
}

impl<'j> Judge<'j> {
    /// The CPU seconds that a task has left.
    pub fn left(&self, task: &Task) -> f64 {
        self.job.settings.timeout.as_secs_f64() - task.effort.cpu_s
    }

    /// Whether the queries about the tasks under `trial` can do without a function's body.
    fn is_needless(&self, function: &Function, tasks: &[Task], trial: &[usize]) -> bool {
        let is_involved = |&at: &usize| {
            let own = tasks[at].subject.function;
            std::ptr::eq(own, function) || function.decreases.is_some() && reaches(self.program, function, own)
        };
        function.is_obligation() && !function.has("via_fn") && !trial.iter().any(is_involved)
    }

    /// The file with the accepted proofs, and with the tasks under `trial`.
    pub fn draft(&self, tasks: &[Task], trial: &[usize], form: Form) -> Draft {
        let mut entries = Vec::new();
        for (at, task) in tasks.iter().enumerate().filter(|(at, task)| task.proved || trial.contains(at)) {
            let switched = form != Form::Final && trial.contains(&at);
            entries.push(Entry {
                task: at,
                function: task.subject.function,
                proof: if switched { &task.pool } else { &task.proof },
                switched,
            });
        }
        for (function, proof) in &self.stopgaps {
            if !entries.iter().any(|entry| std::ptr::eq(entry.function, *function)) {
                entries.push(Entry { task: BYSTANDER, function, proof, switched: false });
            }
        }
        let is_hollow = |function: &Function| form == Form::Focused && self.is_needless(function, tasks, trial);
        entries.retain(|entry| !is_hollow(entry.function));
        let hollow: Vec<&Function> = self.program.functions.iter().filter(|function| is_hollow(function)).collect();
        Draft::with_hollow(self.source, &entries, &hollow)
    }

    /// What `check` gives, if the guard admits the draft. One whose report is kept has passed it before.
    pub fn guarded<T>(&self, draft: &Draft, check: impl FnOnce() -> T) -> Result<T, String> {
        let key = Key::of_bytes(draft.text.as_bytes());
        if draft.text == self.source.text || self.reports.borrow().iter().any(|known| known.0 == key) {
            return Ok(check());
        }
        let (old, new) = (&self.source.text, &draft.text);
        if self.job.settings.llm.is_some() {
            // Verus must not see a model's text before the guard has.
            return guard::admits(old, new).map(|()| check());
        }
        std::thread::scope(|scope| {
            let guard = scope.spawn(|| crate::deeply(|| guard::admits(old, new)));
            let checked = check();
            let verdict = guard.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            verdict.map(|()| checked).inspect_err(|_| self.reports.borrow_mut().retain(|known| known.0 != key))
        })
    }

    /// Runs Verus, at the cost of the tasks among `payers`.
    pub fn check(&self, text: &str, effort: Effort, tasks: &mut [Task], payers: &[usize]) -> Result<Rc<Report>> {
        let key = Key::of_bytes(text.as_bytes());
        if let Some(known) = self.reports.borrow().iter().find(|known| known.0 == key && effort != Effort::Log) {
            return Ok(known.1.clone());
        }
        let (report, seconds) = self.workspace.check(text, effort);
        payers.iter().for_each(|&at| tasks[at].effort.cpu_s += seconds / payers.len() as f64);
        let report = Rc::new(report?);
        self.reports.borrow_mut().extend((effort == Effort::Full).then(|| (key, report.clone())));
        Ok(report)
    }

    /// The bytes of a complaint that are in a function, or in something that was added for it as the task `at`.
    pub fn blame<'c>(complaint: &'c Complaint, draft: &Draft, function: &Function, at: usize) -> Option<&'c Span> {
        complaint.spans.iter().find(|span| match draft.origin(span.start) {
            Some((task, _)) if task != BYSTANDER => task == at,
            _ => function.span.contains(&draft.original(span.start)),
        })
    }

    /// What a report has against a task.
    fn faults(&self, report: &Report, draft: &Draft, task: &Task, at: usize) -> Vec<Fault> {
        let own = report
            .complaints
            .iter()
            .filter_map(|complaint| Some((complaint, Self::blame(complaint, draft, task.subject.function, at)?)));
        let fault = |(complaint, span): (&Complaint, &Span)| {
            let span_here = draft.original(span.start)..draft.original(span.end).max(draft.original(span.start));
            let written = || {
                task.proof
                    .iter()
                    .position(|annotation| annotation.own.as_ref().is_some_and(|own| own.contains(&span_here.start)))
            };
            let annotation = if let Some((_, Origin::Annotation(number))) = draft.origin(span.start) {
                Some(*number)
            } else {
                written()
            };
            let text = draft.text.get(span.clone()).unwrap_or_default().to_owned();
            Fault { message: complaint.message.clone(), span: span_here, text, annotation, fatal: !report.compiled }
        };
        own.map(fault).collect()
    }

    fn give_up(tasks: &mut [Task], batch: &[usize], error: &anyhow::Error) {
        let stop = if interrupt::requested() { Stop::Interrupted } else { Stop::Failed(format!("{error:#}")) };
        batch.iter().for_each(|&at| tasks[at].stop = Some(stop.clone()));
    }

    fn fatal(task: &Task, message: String) -> Vec<Fault> {
        let offset = task.subject.function.offset;
        vec![Fault { message, span: offset..offset, text: String::new(), annotation: None, fatal: true }]
    }

    /// Has the proofs of some tasks checked. Only a check at full effort can accept one.
    pub fn verify(&self, tasks: &mut [Task], batch: &[usize], effort: Effort) {
        let draft = self.draft(tasks, batch, Form::Final);
        let report = match self.guarded(&draft, || self.check(&draft.text, effort, tasks, batch)) {
            Ok(Ok(report)) if report.compiled || batch.len() == 1 => report,
            Ok(Err(error)) => return Self::give_up(tasks, batch, &error),
            Err(reason) if batch.len() == 1 => {
                return tasks[batch[0]].faults =
                    Self::fatal(&tasks[batch[0]], format!("the proof is not allowed: {reason}"));
            }
            _ => return batch.iter().for_each(|&at| self.verify(tasks, &[at], effort)),
        };
        for &at in batch {
            let mut faults = self.faults(&report, &draft, &tasks[at], at);
            if faults.is_empty() && !report.compiled {
                faults = Self::fatal(&tasks[at], report.complaints[0].message.clone());
            }
            (tasks[at].proved, tasks[at].faults) = (faults.is_empty() && effort == Effort::Full, faults);
            tasks[at].effort.attempts += 1;
        }
    }

    /// Drops the candidates that a report complains of. Says whether there were any.
    fn weed(&self, report: &Report, draft: &Draft, tasks: &mut [Task], batch: &[usize]) -> bool {
        let mut any = false;
        for &at in batch {
            let blamed = report
                .complaints
                .iter()
                .filter_map(|complaint| Self::blame(complaint, draft, tasks[at].subject.function, at));
            let origins: Vec<(Option<&Origin>, usize)> = blamed
                .map(|span| (draft.origin(span.start).map(|origin| origin.1), draft.original(span.start)))
                .collect();
            let pool = &tasks[at].pool;
            let is_bad = |number: usize| {
                let annotation: &Annotation = &pool[number];
                origins.iter().any(|(origin, offset)| match origin {
                    Some(Origin::Annotation(own)) => *own == number,
                    Some(Origin::Support(support)) => annotation.needs.contains(support),
                    // The chain is one piece, so its links go one by one.
                    Some(Origin::Measures(place)) => {
                        pool.iter().rposition(|other| other.place == *place) == Some(number)
                    }
                    _ => annotation.own.as_ref().is_some_and(|own| (own.start..=own.end).contains(offset)),
                })
            };
            // A wrong type in a candidate may show only in the user's code.
            let is_hidden = !origins.is_empty() && !(0..pool.len()).any(is_bad);
            let is_kept = |&number: &usize| !(is_bad(number) || is_hidden && pool[number].tier == Tier::Spare);
            let kept: Proof = (0..pool.len()).filter(is_kept).map(|number| pool[number].clone()).collect();
            any |= kept.len() < pool.len();
            tasks[at].pool = kept;
        }
        any
    }

    /// Has Verus write the queries for the pools of some tasks.
    fn compile(&self, tasks: &mut [Task], batch: &[usize]) -> Result<Option<Draft>> {
        let mut form = Form::Focused;
        for _ in 0..COMPILATIONS {
            let draft = self.draft(tasks, batch, form);
            let report = self.check(&draft.text, Effort::Log, tasks, batch)?;
            if report.compiled {
                return Ok(Some(draft));
            } else if self.weed(&report, &draft, tasks, batch) {
                continue;
            }
            // A function that returns `impl Trait`, for one, does not compile without its body.
            if std::mem::replace(&mut form, Form::Switched) == Form::Switched {
                batch
                    .iter()
                    .for_each(|&at| tasks[at].faults = Self::fatal(&tasks[at], report.complaints[0].message.clone()));
                break;
            }
        }
        Ok(None)
    }

    /// Cuts an accepted proof down to what it needs, with each of the user's clauses that holds.
    pub fn shrink(&self, tasks: &mut [Task], at: usize) {
        if tasks[at].proved {
            let whole = tasks[at].proof.clone();
            let written = Annotation::written(self.program, tasks[at].subject.function);
            let is_fixed = |place| whole.iter().any(|annotation| annotation.place == place && annotation.is_fixed());
            let written = written.into_iter().filter(|known| {
                !known.is_fixed() && !is_fixed(known.place) || whole.iter().any(|own| own.own == known.own)
            });
            (tasks[at].pool, tasks[at].proved) =
                (written.chain(whole.iter().filter(|annotation| annotation.own.is_none()).cloned()).collect(), false);
            self.sift(tasks, &[at]);
            if !tasks[at].proved {
                (tasks[at].proof, tasks[at].proved, tasks[at].stop, tasks[at].faults) = (whole, true, None, Vec::new());
            }
        }
    }

    /// Finds a proof in the pool of each task of a batch, and has it checked.
    pub fn sift(&self, tasks: &mut [Task], batch: &[usize]) {
        if batch.is_empty() {
            return;
        }
        let prepared = self.compile(tasks, batch).and_then(|draft| {
            draft.map(|draft| Ok((self.workspace.log(&draft.text)?, self.workspace.verus.solver()?, draft))).transpose()
        });
        let (log, solver, draft) = match prepared {
            Ok(Some(prepared)) => prepared,
            Ok(None) if batch.len() > 1 => return batch.iter().for_each(|&at| self.sift(tasks, &[at])),
            Ok(None) => return,
            Err(error) => return Self::give_up(tasks, batch, &error),
        };
        let mut found: Vec<(usize, Vec<Proof>)> = Vec::new();
        for &at in batch {
            let (left, function) = (self.left(&tasks[at]) as f32, tasks[at].subject.function);
            let origin = |offset| match draft.origin(offset) {
                Some((task, origin)) => (task == at).then(|| origin.clone()),
                None => function.span.contains(&draft.original(offset)).then_some(Origin::Layout),
            };
            charged(&mut tasks[at], |task| {
                let mut sieve = Sieve::new(&log, &task.pool, origin, &solver, self.job.settings.memory, left);
                let sifted = sieve.sift();
                (task.effort.cpu_s, task.effort.attempts) =
                    (task.effort.cpu_s + f64::from(sieve.spent()), task.effort.attempts + sieve.checks);
                let sifted = match sifted {
                    Ok(sifted) => sifted,
                    Err(halt @ (Halt::Cpu | Halt::Interrupted)) => {
                        task.stop = Some(if matches!(halt, Halt::Cpu) { Stop::Timeout } else { Stop::Interrupted });
                        return Ok(());
                    }
                    Err(halt) => anyhow::bail!("Verus's solver {halt}"),
                };
                let proof = |numbers: &std::collections::BTreeSet<usize>| {
                    one_measure_each(numbers.iter().map(|&number| task.pool[number].clone()))
                };
                found.push((at, sifted.proofs.iter().rev().map(proof).collect()));
                task.proof = proof(&sifted.kept);
                task.vacuous =
                    task.proof.iter().any(|annotation| annotation.place == Place::Step(0) && annotation.text == ABSURD);
                let fault = |(offset, message)| Fault {
                    message,
                    span: draft.original(offset)..draft.original(offset),
                    text: String::new(),
                    annotation: None,
                    fatal: false,
                };
                task.faults = sifted.failures.into_iter().map(fault).collect();
                Ok(())
            });
        }
        // Verus's run differs a little from the sieve's, and may need more of the proof.
        loop {
            found.retain(|(at, proofs)| tasks[*at].is_open() && !proofs.is_empty());
            found.iter_mut().for_each(|(at, proofs)| tasks[*at].proof = proofs.pop().unwrap_or_default());
            match found.iter().map(|found| found.0).collect::<Vec<_>>() {
                batch if batch.is_empty() => break,
                batch => self.verify(tasks, &batch, Effort::Full),
            }
        }
    }
}

/// Without the alternatives to the first measure of each loop.
pub fn one_measure_each(annotations: impl IntoIterator<Item = Annotation>) -> Proof {
    let mut proof = Proof::new();
    for annotation in annotations {
        let is_rival =
            |known: &Annotation| known.place == annotation.place && !(known.own.is_some() && annotation.own.is_some());
        if !annotation.is_measure() || !proof.iter().any(is_rival) {
            proof.push(annotation);
        }
    }
    proof
}

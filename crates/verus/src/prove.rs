//! `proofmend prove` on one file: which functions are open, and what became of each.

use std::sync::Arc;

use anyhow::Result;
use proofmend_core::{Diagnostic, Edit, Event, Job, Outcome, Source, Status, Stop};
use proofmend_run::{Attempt, Key, thread_cpu};
use serde::{Deserialize, Serialize};

use crate::annotation::Annotation;
use crate::check::install::Verus;
use crate::check::{Effort, Report, Workspace};
use crate::draft::{Draft, Entry};
use crate::judge::{Form, Judge, one_measure_each};
use crate::model::Model;
use crate::native::Native;
use crate::pipeline::{Guidance, Stage};
use crate::propose::{Library, Subject};
use crate::run::Trials;
use crate::syntax::{Function, Program};
use crate::task::Task;
use crate::{guard, outcome, strip};

/// The rounds of repair after the first proof: from the program itself, and from a language model.
const NATIVE_ATTEMPTS: usize = 2;
const MODEL_ATTEMPTS: usize = 10;

/// What all files of a run share.
pub struct Prover<'a> {
    pub job: &'a Job<'a>,
    pub verus: Verus,
    pub library: Library,
}

/// The outcomes of a file, and its new text.
struct Findings {
    outcomes: Vec<Outcome>,
    text: String,
}

/// What the store keeps of a file in which everything was proved: the text, and each function's proof.
#[derive(Serialize, Deserialize)]
struct Stored {
    text: String,
    proofs: Vec<StoredProof>,
}

/// A function's name, offset, proof and assumptions, and what the proof cost.
type StoredProof = (String, usize, Option<String>, Vec<String>, proofmend_core::Effort);

/// The one edit that makes `new` of `old`.
fn difference(old: &str, new: &str) -> Edit {
    let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| {
        pairs.take_while(|pair| pair.0 == pair.1).map(|pair| pair.0.len_utf8()).sum::<usize>()
    };
    let start = shared(&mut old.chars().zip(new.chars()));
    let tail = shared(&mut old[start..].chars().rev().zip(new[start..].chars().rev()));
    Edit { range: start..old.len() - tail, text: new[start..new.len() - tail].to_owned() }
}

impl Prover<'_> {
    pub fn file(&self, source: Arc<Source>) {
        let failure = |error: anyhow::Error| Diagnostic { span: 0..0, message: format!("{error:#}") };
        let workspace = Workspace::new(&self.verus, &self.job.settings, &source).map_err(failure);
        let findings = workspace.and_then(|workspace| self.recall(&source, &workspace));
        let Findings { outcomes, text } = findings
            .unwrap_or_else(|fault| Findings { outcomes: vec![Outcome::error("", fault)], text: source.text.clone() });
        outcomes.into_iter().for_each(|outcome| (self.job.report)(Event::Outcome(source.clone(), Box::new(outcome))));
        let edits = Vec::from_iter((text != source.text).then(|| difference(&source.text, &text)));
        (self.job.report)(Event::Finished(source, edits));
    }

    /// A stored text is only a guess at the result, which Verus checks again. So nothing in the store can go stale.
    fn recall(&self, source: &Source, workspace: &Workspace) -> Result<Findings, Diagnostic> {
        let Job { settings, store, .. } = self.job;
        let key = Key::of(&(
            "verus",
            &source.text,
            &workspace.others,
            self.verus.id(),
            &settings.method,
            settings.redo,
            format!("{:?}", settings.selection),
        ));
        if let Some(Stored { text, proofs }) = store
            .recall::<Stored>(key, 0.0)
            .filter(|stored| !settings.bench && !settings.redo && guard::admits(&source.text, &stored.text).is_ok())
            && let (Ok(Report { compiled: true, complaints }), seconds) = workspace.check(&text, Effort::Full)
            && complaints.is_empty()
        {
            let effort =
                proofmend_core::Effort { cpu_s: seconds / proofs.len() as f64, attempts: 1, ..Default::default() };
            let outcome = |(name, offset, proof, assumes, stored)| Outcome {
                proof,
                assumes,
                effort,
                stored: Some(stored),
                ..Outcome::new(name, offset, Status::Proved)
            };
            return Ok(Findings { outcomes: proofs.into_iter().map(outcome).collect(), text });
        }
        let findings = self.work(source, workspace)?;
        if !findings.outcomes.is_empty() && findings.outcomes.iter().all(|outcome| outcome.status == Status::Proved) {
            let proofs = findings
                .outcomes
                .iter()
                .map(|own| (own.name.clone(), own.offset, own.proof.clone(), own.assumes.clone(), own.effort));
            let result =
                serde_json::json!(Stored { text: findings.text.clone(), proofs: proofs.collect() }).to_string();
            let (method, name, cpu_s) = (
                settings.method.clone(),
                findings.outcomes[0].name.clone(),
                findings.outcomes.iter().map(|own| own.effort.cpu_s).sum(),
            );
            // The store only saves time, and a full disk must not cost a proof.
            let _ = store.record(
                key,
                &Attempt { method, name, budget_s: settings.timeout.as_secs_f64(), cpu_s, solved: true, result },
            );
        }
        Ok(findings)
    }

    fn work(&self, source: &Source, workspace: &Workspace) -> Result<Findings, Diagnostic> {
        let (settings, read) =
            (&self.job.settings, |text: &str| Program::read(text, workspace.others.iter().map(String::as_str)));
        if source.text.trim_start_matches('\u{feff}').trim().is_empty() {
            // Verus would ask for its library to be imported.
            return Ok(Findings { outcomes: Vec::new(), text: source.text.clone() });
        }
        let original = read(&source.text)?;
        let is_chosen = |function: &Function| {
            function.is_obligation() && settings.selection.contains(&source.path, &function.title(), function.offset)
        };
        let chosen: Vec<bool> = original.functions.iter().map(is_chosen).collect();
        let hidden = settings
            .redo
            .then(|| strip::without_proofs(source, original.functions.iter().filter(|function| is_chosen(function))));
        let bare = hidden.as_ref().map(|draft| Source { path: source.path.clone(), text: draft.text.clone() });
        let stripped = bare.as_ref().map(|bare| read(&bare.text)).transpose()?;
        let (base, program) = (bare.as_ref().unwrap_or(source), stripped.as_ref().unwrap_or(&original));
        let lacking = program.functions.iter().filter(|function| program.lacks_measure(function));
        let guess = |function| Subject::with(Trials::few(program, function), program, function).measures();
        let stopgaps = lacking.map(|function| (function, one_measure_each(guess(function)))).collect();
        let judge = Judge { job: self.job, source: base, program, workspace, stopgaps, reports: Default::default() };
        let mut run = Run { prover: self, judge, chosen, tasks: Vec::new(), loose: Vec::new() };
        let mut findings = run
            .all()
            .map_err(|fault| vec![Outcome::error("", fault)])
            .unwrap_or_else(|outcomes| Findings { outcomes, text: base.text.clone() });
        if let Some(hidden) = hidden {
            // Places are given in the user's text, which changes only if every hidden proof has a new one.
            for outcome in &mut findings.outcomes {
                outcome.offset = hidden.original(outcome.offset);
                let spans = outcome.diagnostic.iter_mut().chain(&mut outcome.open).map(|part| &mut part.span);
                spans.for_each(|span| *span = hidden.original(span.start)..hidden.original(span.end));
            }
            if findings.outcomes.iter().any(|outcome| outcome.status != Status::Proved) {
                findings.text.clone_from(&source.text);
            }
        }
        Ok(findings)
    }
}

/// The work on one text.
struct Run<'r> {
    prover: &'r Prover<'r>,
    judge: Judge<'r>,
    /// For each function of the program, whether the user asked for it.
    chosen: Vec<bool>,
    tasks: Vec<Task<'r>>,
    /// The errors that are in no obligation.
    loose: Vec<Diagnostic>,
}

impl<'r> Run<'r> {
    /// Makes tasks of the chosen functions that are `open` and have none. Says whether there were any.
    fn enlist(&mut self, open: impl Fn(&Function) -> bool) -> bool {
        let (program, before) = (self.judge.program, self.tasks.len());
        for (function, _) in program.functions.iter().zip(&self.chosen).filter(|pair| *pair.1 && open(pair.0)) {
            if !self.tasks.iter().any(|task| std::ptr::eq(task.subject.function, function)) {
                let start = thread_cpu();
                let mut task = Task::new(Subject::new(program, function));
                task.effort.own_cpu_s = (thread_cpu() - start).as_secs_f64();
                task.effort.cpu_s = task.effort.own_cpu_s;
                self.tasks.push(task);
            }
        }
        // No two lemmas may come to prove each other, and none may lean on one that is false.
        let open: Vec<(&Function, bool)> = self
            .tasks
            .iter()
            .filter(|task| !task.proved)
            .map(|task| (task.subject.function, task.subject.trials.bug.is_some()))
            .collect();
        for task in &mut self.tasks {
            task.subject.barred = open
                .iter()
                .filter(|other| other.1 || other.0.offset > task.subject.function.offset)
                .map(|other| other.0)
                .collect();
        }
        self.tasks.len() > before
    }

    fn search(&mut self) {
        let (settings, judge) = (&self.prover.job.settings, &self.judge);
        let guidance = match &*settings.method {
            "iterative" => Guidance::Errors,
            "exverus-no-mutation" => Guidance::Counterexamples,
            _ => Guidance::Mutation,
        };
        let (sifts, fresh) = (
            ["default", "native"].contains(&&*settings.method),
            self.tasks.iter().position(Task::is_open).unwrap_or(self.tasks.len()),
        );
        if sifts {
            Stage { proposer: &mut Native(&self.prover.library), sifts, attempts: NATIVE_ATTEMPTS, guidance }
                .run(judge, &mut self.tasks);
        }
        if let Some(client) = settings.llm.as_deref().filter(|_| settings.method != "native") {
            let unproved: Vec<usize> = (fresh..self.tasks.len()).filter(|&at| !self.tasks[at].proved).collect();
            self.tasks[fresh..].iter_mut().for_each(|task| drop(task.stop.take_if(|stop| *stop == Stop::Exhausted)));
            Stage {
                proposer: &mut Model::new(client, judge, guidance),
                sifts: false,
                attempts: MODEL_ATTEMPTS,
                guidance,
            }
            .run(judge, &mut self.tasks);
            unproved.into_iter().for_each(|at| judge.shrink(&mut self.tasks, at));
        }
    }

    /// Has Verus check the text that the user would get. Gives the functions that fail in it.
    fn survey(&mut self) -> Result<(Draft, Vec<&'r Function>), Diagnostic> {
        let (draft, payers) = (self.judge.draft(&self.tasks, &[], Form::Final), Vec::from_iter(0..self.tasks.len()));
        let refusal = |message| Diagnostic { span: 0..0, message };
        let report = self
            .judge
            .guarded(&draft, || self.judge.check(&draft.text, Effort::Full, &mut self.tasks, &payers))
            .map_err(|reason| refusal(format!("the new text is not allowed: {reason}")))?
            .map_err(|error| refusal(format!("{error:#}")))?;
        let (mut failing, mut loose) = (Vec::new(), Vec::new());
        for complaint in &report.complaints {
            let number = |function: &Function| {
                self.tasks
                    .iter()
                    .position(|task| std::ptr::eq(task.subject.function, function))
                    .unwrap_or(self.tasks.len())
            };
            let functions = self.judge.program.functions.iter().filter(|function| function.is_obligation());
            let blamed: Vec<&Function> = functions
                .filter(|function| Judge::blame(complaint, &draft, function, number(function)).is_some())
                .collect();
            let span =
                complaint.spans.first().map_or(0..0, |span| draft.original(span.start)..draft.original(span.end));
            let message = complaint
                .elsewhere
                .iter()
                .map(|place| format!("in another file of the crate ({}): ", place.rsplit('/').next().unwrap_or(place)))
                .collect::<String>()
                + &complaint.message;
            // A clause that does not compile is a broken proof like any other.
            let in_clause = |function: &&Function| {
                Annotation::written(self.judge.program, function)
                    .iter()
                    .flat_map(|clause| &clause.own)
                    .any(|own| own.contains(&span.start))
            };
            let is_new = |function: &&Function| number(function) == self.tasks.len();
            if !report.compiled && !blamed.iter().any(|function| in_clause(function) && is_new(function)) {
                return Err(Diagnostic { span, message });
            }
            loose.extend((blamed.is_empty() && complaint.elsewhere.is_none()).then_some(Diagnostic { span, message }));
            failing.extend(blamed);
        }
        self.loose = loose;
        Ok((draft, failing))
    }

    fn all(&mut self) -> Result<Findings, Diagnostic> {
        let (program, redo) = (self.judge.program, self.prover.job.settings.redo);
        self.enlist(|function| {
            !function.has("cfg") && (redo && function.is_telling() || program.lacks_measure(function))
        });
        let (draft, failing) = loop {
            self.search();
            let (draft, failing) = self.survey()?;
            if !self.enlist(|function| failing.iter().any(|other| std::ptr::eq(*other, function))) {
                break (draft, failing);
            }
        };
        let fails = |function: &Function| failing.iter().any(|other| std::ptr::eq(*other, function));
        for task in self.tasks.iter_mut().filter(|task| task.proved == fails(task.subject.function)) {
            // Verus has the last word, on the very text that is handed over.
            (task.proved, task.stop) = (
                !task.proved,
                task.proved.then(|| Stop::Rejected("Verus does not accept it beside the other proofs".into())),
            );
            if task.proved {
                let stopgap = self.judge.stopgaps.iter().find(|stopgap| std::ptr::eq(stopgap.0, task.subject.function));
                task.proof = stopgap
                    .map_or_else(|| Annotation::written(program, task.subject.function), |stopgap| stopgap.1.clone());
            }
        }
        let stuck: Vec<usize> = (0..self.tasks.len()).filter(|&at| outcome::wants_diagnosis(&self.tasks[at])).collect();
        for &at in &stuck {
            let kept = self.tasks[at].proof.clone();
            let stopgaps =
                self.judge.stopgaps.iter().filter(|stopgap| std::ptr::eq(stopgap.0, self.tasks[at].subject.function));
            self.tasks[at].proof = one_measure_each(
                kept.into_iter().chain(stopgaps.flat_map(|stopgap| stopgap.1.clone()).filter(Annotation::is_measure)),
            );
        }
        if !stuck.is_empty() && !self.prover.job.settings.bench {
            let stops: Vec<_> = self.tasks.iter().map(|task| task.stop.clone()).collect();
            self.judge.verify(&mut self.tasks, &stuck, Effort::Brief);
            self.tasks.iter_mut().zip(stops).for_each(|(task, stop)| task.stop = stop);
        }
        let mut outcomes: Vec<Outcome> =
            self.tasks.iter().map(|task| outcome::of(task, self.judge.source, &failing)).collect();
        outcomes.extend(self.loose.drain(..).map(|fault| Outcome::error("", fault)));
        outcomes.sort_by_key(|outcome| outcome.offset);
        let any_proved = self.tasks.iter().any(|task| task.proved);
        for (function, _) in self.judge.stopgaps.iter().filter(|stopgap| {
            any_proved && !self.tasks.iter().any(|task| task.proved && std::ptr::eq(task.subject.function, stopgap.0))
        }) {
            (self.prover.job.report)(Event::Note(format!(
                "`{}` gets a `decreases` too: Verus checks nothing in a file that lacks one",
                function.title()
            )));
        }
        Ok(Findings { outcomes, text: if any_proved { draft.text } else { self.judge.source.text.clone() } })
    }
}

/// A function's text with a proof in it, and the lemmas that the proof adds.
pub fn written_out(source: &Source, function: &Function, proof: &[Annotation]) -> String {
    let mut edits = Draft::new(source, &[Entry { task: 0, function, proof, switched: false }]).edits();
    let (before, inside): (Vec<Edit>, Vec<Edit>) = edits.drain(..).partition(|edit| edit.range.start <= function.start);
    let shifted = |edit: Edit| Edit {
        range: edit.range.start - function.start..edit.range.end - function.start,
        text: edit.text,
    };
    let own = Edit::apply(
        &source.text[function.start..function.span.end],
        &inside.into_iter().map(shifted).collect::<Vec<_>>(),
    );
    before.into_iter().map(|edit| edit.text).collect::<String>() + &own
}

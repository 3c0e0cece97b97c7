//! What the lanes of one file share: who works on what, and the changes found so far.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Condvar, Mutex, OnceLock};
use std::time::Duration;

use proofmend_core::{Diagnostic, Edit, Event, Job, Outcome, Selection, Source, Stop};
use proofmend_run::{Pool, interrupt};

use crate::corpus::File;
use crate::guide::Model;
use crate::install::Install;
use crate::lane::Lane;
use crate::lexer;
use crate::mend::Verdict;
use crate::method::Setup;
use crate::script::{self, Ending};
use crate::{settle, warm};

/// What all files of a run share.
pub struct Run {
    /// Coq.
    pub install: Install,
    /// The user's models, or the built-in ones once they are needed.
    pub model: OnceLock<Model>,
    /// The method; none when the peer runs instead.
    pub setup: Option<Setup>,
}

impl Run {
    /// The models. To unpack them takes longer than to check a short file.
    pub fn model(&self) -> &Model {
        self.model.get_or_init(|| Model::load(None).expect("the built-in models are whole"))
    }
}

/// An edit, and the reports that depend on it.
#[derive(Clone)]
pub struct Change {
    /// The new text of a proof.
    pub edit: Option<Edit>,
    /// A plainer text for the edit, which changes the section variables that the theorem takes.
    pub unpinned: Option<String>,
    /// The `Require` lines that it needs.
    pub imports: Vec<String>,
    /// Whether it changes the section variables that a theorem takes.
    pub retyped: bool,
    /// Whether the rest of the file must be checked before the outcomes are reported.
    pub risky: bool,
    /// The outcomes that are not yet reported.
    pub outcomes: Vec<Outcome>,
}

impl Change {
    /// The change that a verdict makes.
    pub fn new(edit: Option<Edit>, verdict: &Verdict, outcomes: Vec<Outcome>, risky: bool) -> Self {
        let risky = edit.is_some() && (risky || verdict.retyped || !verdict.imports.is_empty());
        let Verdict { unpinned, imports, retyped, .. } = verdict.clone();
        Self { edit, unpinned, imports, retyped, risky, outcomes }
    }

    /// The change with its plainer text.
    pub fn unpin(mut self) -> Self {
        if let (Some(edit), Some(text)) = (&mut self.edit, self.unpinned.take()) {
            self.outcomes.iter_mut().for_each(|outcome| outcome.proof = Some(text.trim().to_owned()));
            (edit.text, self.retyped) = (text, true);
        }
        self
    }
}

#[derive(Default)]
struct Progress {
    /// The sentences that some lane has taken, with the verdict once there is one.
    claims: HashMap<usize, Option<Arc<Verdict>>>,
    changes: BTreeMap<usize, Change>,
    queued: usize,
    running: usize,
    /// Whether some lane has ended, so that a new one would find nothing to do.
    walked: bool,
}

/// One file's share of a run.
pub struct Board<'a> {
    /// Its text.
    pub source: Arc<Source>,
    /// Its sentences and project.
    pub file: File,
    /// The run.
    pub run: Arc<Run>,
    /// The user's choices.
    pub job: &'a Job<'a>,
    progress: Mutex<Progress>,
    decided: Condvar,
    /// The texts of the project's files that depend on this one.
    others: OnceLock<Vec<(String, PathBuf)>>,
}

impl<'a> Board<'a> {
    /// Works on a file, and reports that it is finished.
    pub fn start(source: Source, run: Arc<Run>, job: &'a Job<'a>, pool: &Pool<'a>) {
        let source = Arc::new(source);
        match File::open(&source, &run.install, job) {
            Ok(file) => {
                let progress = Mutex::new(Progress { queued: 1, ..Progress::default() });
                Arc::new(Self { source, file, run, job, progress, decided: Condvar::new(), others: OnceLock::new() })
                    .lane(pool);
            }
            Err(diagnostic) => {
                (job.report)(Event::Outcome(source.clone(), Box::new(Outcome::error("", diagnostic))));
                (job.report)(Event::Finished(source, Vec::new()));
            }
        }
    }

    /// Runs a lane. The last to end checks the whole file.
    fn lane(self: Arc<Self>, pool: &Pool<'a>) {
        let mut progress = self.progress.lock().unwrap();
        if progress.walked {
            return;
        }
        progress.running += 1;
        drop(progress);
        let add_lane = |statement: usize| {
            let mut progress = self.progress.lock().unwrap();
            if progress.queued < pool.workers() && self.seems_open_after(statement) {
                progress.queued += 1;
                let board = self.clone();
                pool.push(move |pool| board.lane(pool));
            }
        };
        let mut lane = Lane::new(&self, &add_lane);
        let result = lane.walk();
        let mut progress = self.progress.lock().unwrap();
        let first = !std::mem::replace(&mut progress.walked, true);
        progress.running -= 1;
        let changes = (progress.running == 0).then(|| std::mem::take(&mut progress.changes));
        drop(progress);
        if let Some(stop) = result.err().filter(|stop| first && *stop != Stop::Interrupted) {
            self.report(Outcome::error("", Diagnostic { span: 0..0, message: stop.to_string() }));
        }
        if let Some(changes) = changes {
            let edits = settle::settle(&self, &mut lane.session, changes.into_values().collect());
            (self.job.report)(Event::Finished(self.source.clone(), edits));
            if self.job.settings.warm {
                warm::park(&self.file, lane.session);
            }
        }
    }

    /// Whether another lane is likely to find work. Only running a proof tells that it is broken,
    /// but one broken proof makes others likely.
    fn seems_open_after(&self, statement: usize) -> bool {
        let script = &self.file.script;
        let block = script.block(statement);
        let wanted = |ending| ending == Ending::Admitted || block.ending != Ending::Admitted;
        let mut later = (block.proof().end..script.len()).filter_map(|index| script::ending(script.sentence(index)));
        let one_name = matches!(&self.job.settings.selection, Selection::Names(names) if names.len() == 1);
        !one_name && self.has_work_from(block.proof().end) && later.any(wanted)
    }

    /// Whether the run is for single places, as a benchmark's or an editor's is, and so leaves the rest of the file alone.
    pub fn is_partial(&self) -> bool {
        matches!(self.job.settings.selection, Selection::Places(_))
    }

    /// Whether anything from this sentence on may be selected.
    pub fn has_work_from(&self, sentence: usize) -> bool {
        let (script, Selection::Places(places)) = (&self.file.script, &self.job.settings.selection) else {
            return true;
        };
        let last = places.get(&self.source.path).and_then(|offsets| offsets.last());
        sentence < script.len() && last.is_some_and(|&last| last >= script.span(sentence).start)
    }

    /// Whether text after a statement, or another file of the project, may use what it declares.
    pub fn is_mentioned(&self, name: &str, statement: usize) -> bool {
        let script = &self.file.script;
        let later = &script.text[script.span(statement).end..];
        !script::is_theorem(script.sentence(statement)) || lexer::mentions(later, name) || self.user_of(name).is_some()
    }

    /// A file of the project that depends on this one and mentions `name`.
    pub fn user_of(&self, name: &str) -> Option<&Path> {
        let read = |path: PathBuf| Some((std::fs::read_to_string(&path).ok()?, path));
        let others = self.others.get_or_init(|| {
            let sources = self.file.project.sources().into_iter().filter(|path| *path != self.file.path);
            let mut rest: Vec<(String, PathBuf)> = sources.filter_map(read).collect();
            // A file may get this one's names through another that exports them.
            let (mut users, mut modules) = (Vec::new(), vec![self.file.path.clone()]);
            while let Some(module) = modules.pop() {
                let module = module.file_stem().unwrap_or_default().to_string_lossy();
                let found: Vec<_> = rest.extract_if(.., |(text, _)| lexer::mentions(text, &module)).collect();
                modules.extend(found.iter().map(|(_, path)| path.clone()));
                users.extend(found);
            }
            users
        });
        others.iter().find(|(text, _)| lexer::mentions(text, name)).map(|(_, path)| path.as_path())
    }

    /// Takes a sentence for the calling lane, unless another has it.
    pub fn claim(&self, sentence: usize) -> bool {
        let claims = &mut self.progress.lock().unwrap().claims;
        !claims.contains_key(&sentence) && claims.insert(sentence, None).is_none()
    }

    /// Tells the other lanes what came of a claim.
    pub fn decide(&self, sentence: usize, verdict: Verdict) {
        self.progress.lock().unwrap().claims.insert(sentence, Some(Arc::new(verdict)));
        self.decided.notify_all();
    }

    /// What came of a claim, if that is known or if the caller will `wait`.
    pub fn verdict(&self, sentence: usize, wait: bool) -> Option<Arc<Verdict>> {
        let mut progress = self.progress.lock().unwrap();
        while wait && !interrupt::requested() && progress.claims.get(&sentence).is_some_and(Option::is_none) {
            progress = self.decided.wait_timeout(progress, Duration::from_millis(200)).unwrap().0;
        }
        progress.claims.get(&sentence).cloned().flatten()
    }

    /// Keeps a change for the check of the whole file, and reports what need not wait for that.
    pub fn post(&self, sentence: usize, mut change: Change) {
        change.unpinned.take_if(|_| self.is_partial());
        if !change.risky && change.unpinned.is_none() || self.run.setup.is_none() {
            change.outcomes.drain(..).for_each(|outcome| self.report(outcome));
        }
        if change.edit.is_some() && self.run.setup.is_some() {
            self.progress.lock().unwrap().changes.insert(sentence, change);
        }
    }

    /// Tells the user something about the file.
    pub fn note(&self, text: String) {
        (self.job.report)(Event::Note(format!("{}: {text}", self.source.path.display())));
    }

    /// Reports an outcome.
    pub fn report(&self, outcome: Outcome) {
        (self.job.report)(Event::Outcome(self.source.clone(), Box::new(outcome)));
    }
}

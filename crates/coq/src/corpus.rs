//! A file with all that is needed to run it, and the store's cache of what replaying it gave.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use proofmend_core::{Diagnostic, Job, Source, Stop};
use proofmend_run::Key;

use crate::install::Install;
use crate::lesson::{self, Lesson};
use crate::project::Project;
use crate::script::{self, Script};
use crate::session::{Launch, Session};
use crate::trace::Trace;

/// Changes whenever the stored form of a trace does, so that older ones are recorded again.
const TRACE_FORMAT: u32 = 1;

/// A file that splits into sentences, and its project.
pub struct File {
    /// Its canonical path.
    pub path: PathBuf,
    /// Its sentences.
    pub script: Arc<Script>,
    /// Its build settings.
    pub project: Project,
    launch: Launch,
    version: String,
}

impl File {
    /// Splits a source and finds its project.
    pub fn open(source: &Source, install: &Install, job: &Job) -> Result<Self, Diagnostic> {
        let whole = |error: anyhow::Error| Diagnostic { span: 0..0, message: format!("{error:#}") };
        let script = Arc::new(Script::parse(source.text.clone())?);
        proofmend_core::check_nesting(crate::lexer::tokens(&source.text))?;
        // An editor's buffer may never have been saved.
        let path = std::fs::canonicalize(&source.path).or_else(|_| std::path::absolute(&source.path));
        let path = path.map_err(|error| whole(error.into()))?;
        let project = Project::find(&path, install).map_err(whole)?;
        let launch = Launch::new(install, &project, &path, &job.settings);
        Ok(Self { path, script, project, launch, version: install.version.clone() })
    }

    /// A new, empty session with this file's flags.
    pub fn session(&self) -> Session {
        Session::new(self.launch.clone())
    }

    /// The text of the files that a `Load` sentence may mean.
    pub fn loaded_by(&self, sentence: &str) -> Vec<String> {
        let Some(name) = loaded_name(sentence) else { return Vec::new() };
        let sources = self.project.sources().into_iter().filter(|source| source.file_name() == name.file_name());
        sources.filter_map(|source| std::fs::read_to_string(source).ok()).collect()
    }

    /// A file of the project that takes this one in with `Load`.
    pub fn loader(&self) -> Option<PathBuf> {
        let loads_this =
            |sentence: &str| loaded_name(sentence).is_some_and(|name| name.file_name() == self.path.file_name());
        self.project.sources().into_iter().find(|source| {
            let text = std::fs::read_to_string(source).ok().filter(|text| text.contains("Load"));
            let script = text.and_then(|text| Script::parse(text).ok());
            script.is_some_and(|script| (0..script.len()).any(|index| loads_this(script.sentence(index))))
        })
    }

    /// The key of something that is recorded from the file. That only guides the search, so one made
    /// against older dependencies does no harm.
    pub fn key(&self, part: &str) -> Key {
        Key::of(&(part, TRACE_FORMAT, &self.version, &self.script.text))
    }

    /// The stored trace, whole or cut short.
    pub fn stored_trace(&self, job: &Job) -> Option<Trace> {
        job.store.artifact(self.key("trace"))
    }

    /// Records the file for at most `limit` and stores the trace. Adds Coq's time to `cpu`.
    pub fn trace(&self, job: &Job, limit: Duration, cpu: &mut Duration) -> Result<Trace, Stop> {
        let mut session = self.session();
        session.limit_commands(limit);
        let trace = Trace::replay(&mut session, &self.script, limit, |_, _| Ok(()));
        *cpu += session.cpu();
        keep(job, self.key("trace"), trace.as_ref().map_err(Stop::clone)?);
        trace
    }

    /// What `learn` needs, from the store if it is there.
    pub fn stored_lesson(&self, job: &Job) -> Option<Lesson> {
        let trace = self.stored_trace(job).filter(|trace| trace.cut_after.is_none())?;
        Some(Lesson { trace, around: job.store.artifact(self.key("surroundings"))? })
    }

    /// Replays the file for `learn`. Adds Coq's time to `cpu`.
    pub fn lesson(&self, job: &Job, cpu: &mut Duration) -> Result<Lesson, Stop> {
        let mut session = self.session();
        let lesson = lesson::study(&mut session, &self.script);
        *cpu += session.cpu();
        let Lesson { trace, around } = lesson?;
        // The cause of a fault may lie in another file, and be mended by the next run.
        if trace.fault.is_none() {
            keep(job, self.key("trace"), &trace);
            keep(job, self.key("surroundings"), &around);
        }
        Ok(Lesson { trace, around })
    }
}

/// The file that a `Load` sentence names.
fn loaded_name(sentence: &str) -> Option<PathBuf> {
    let name = script::words(sentence).skip(1).find(|&word| word != "Verbose");
    Some(Path::new(name.filter(|_| script::keyword(sentence) == "Load")?.trim_matches('"')).with_extension("v"))
}

/// Stores an artifact.
pub fn keep(job: &Job, key: Key, value: &impl serde::Serialize) {
    warn_unless_stored(job, job.store.keep(key, value));
}

/// A full disk costs only time, so it is a note and no error.
pub fn warn_unless_stored(job: &Job, stored: anyhow::Result<()>) {
    if let Err(error) = stored {
        (job.report)(proofmend_core::Event::Note(format!("cannot write to the store: {error:#}")));
    }
}

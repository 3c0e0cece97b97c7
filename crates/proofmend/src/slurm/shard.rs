//! One task of a job array, and the files that it reads and writes.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proofmend_core::{Companion, Edit, Event, Job, Language, Outcome, Settings, Source, Training, replace_file};
use proofmend_run::{Store, interrupt, total_cpu};
use serde::{Deserialize, Serialize};

use crate::Exit;
use crate::engine::{self, Batch};

/// The files that all tasks of a training share: its errand, and a copy of its store.
pub const ERRAND: &str = "errand";
pub const KNOWN: &str = "known.sqlite";

#[derive(Serialize, Deserialize)]
pub struct Shard {
    pub sources: Vec<Source>,
    pub settings: Settings,
    pub workers: usize,
    /// Set for `learn`.
    pub training: Option<Training>,
}

/// An event, with the path of its file in place of the text.
#[derive(Serialize, Deserialize)]
pub enum Record {
    Outcome(PathBuf, Box<Outcome>),
    Finished(PathBuf, Vec<Edit>),
    Companion(PathBuf, Box<Companion>),
    Note(String),
    /// The language could not start.
    Failure(String),
    /// The task took this CPU time, and left a store beside its result.
    Learned(Duration),
}

fn prove(language: &dyn Language, Shard { sources, settings, workers, .. }: Shard) -> Result<Vec<Record>> {
    let records = Mutex::new(Vec::new());
    let report = |event| {
        records.lock().unwrap().push(match event {
            Event::Outcome(source, outcome) => Record::Outcome(source.path.clone(), outcome),
            Event::Finished(source, edits) => Record::Finished(source.path.clone(), edits),
            Event::Companion(source, companion) => Record::Companion(source.path.clone(), companion),
            Event::Note(note) => Record::Note(note),
            _ => return,
        });
    };
    // SQLite cannot be shared on a network file system.
    let failures = engine::prove(vec![Batch { language, sources, settings }], workers, &Store::in_memory()?, &report);
    let failures = failures.iter().map(|failure| Record::Failure(format!("{:#}", failure.1)));
    Ok(records.into_inner().unwrap().into_iter().chain(failures).collect())
}

/// Nothing is reported: the coordinator meets a bad file again, since the store has nothing on it.
fn learn(language: &dyn Language, shard: Shard, training: Training, file: &Path) -> Result<Vec<Record>> {
    let (store, errand) = (Store::over(&file.with_file_name(KNOWN))?, fs::read(file.with_file_name(ERRAND))?);
    let job = Job { settings: shard.settings, store: &store, report: &drop, cluster: None };
    if let Err(error) = language.learn(shard.sources, &job, &Training { errand: Some(errand), ..training }) {
        return Ok(vec![Record::Failure(format!("{error:#}"))]);
    }
    store.export(&file.with_extension("sqlite"))?;
    Ok(vec![Record::Learned(total_cpu())])
}

/// Does the shard that Slurm names.
pub fn work(folder: &Path, languages: &[&dyn Language]) -> Result<Exit> {
    let file = folder.join(std::env::var("SLURM_ARRAY_TASK_ID").context("this command is for Slurm's job arrays")?);
    let mut shard: Shard = serde_json::from_slice(&fs::read(file.with_extension("shard"))?)?;
    let language = shard.sources.first().and_then(|source| crate::inputs::language_of(&source.path, languages));
    let language = languages[language.context("the shard is damaged")?];
    let records = match shard.training.take() {
        Some(training) => learn(language, shard, training, &file)?,
        None => prove(language, shard)?,
    };
    ensure!(!interrupt::requested(), "interrupted");
    replace_file(&file.with_extension("result"), &serde_json::to_vec(&records)?).map(|()| Exit::Done)
}

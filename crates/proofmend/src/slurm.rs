//! `--slurm`: the same work as a job array, over a shared file system.
//!
//! The files are dealt into shards. Each task of the array writes its shard's events to a file, all at once when it
//! is done, and the coordinator passes each such file on once. So a task that dies or runs twice changes nothing.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use proofmend_core::{Companion, Edit, Event, Language, Outcome, Settings, Source, replace_file};
use proofmend_run::{Key, Store, interrupt};
use serde::{Deserialize, Serialize};

use crate::Exit;
use crate::engine::{self, Batch};

/// Where a run keeps its shards, below the working folder.
const FOLDER: &str = ".proofmend-slurm";
/// Slurm's arrays stop at 1,001 tasks by default.
const MOST_SHARDS: usize = 1000;
/// How often the shards without a result are submitted.
const SUBMISSIONS: usize = 3;
/// How often the results are looked for, and how often the controller is asked.
const POLLS: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(3));

#[derive(Serialize, Deserialize)]
struct Shard {
    sources: Vec<Source>,
    settings: Settings,
    workers: usize,
}

/// An event, with the path of its file in place of the text.
#[derive(Serialize, Deserialize)]
enum Record {
    Outcome(PathBuf, Box<Outcome>),
    Finished(PathBuf, Vec<Edit>),
    Companion(PathBuf, Box<Companion>),
    Note(String),
    /// The language could not start.
    Failure(String),
}

fn slurm(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run {name}; --slurm needs Slurm's commands on PATH"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// One task of the array.
pub fn work(folder: &Path, languages: &[&dyn Language]) -> Result<Exit> {
    let file = folder.join(std::env::var("SLURM_ARRAY_TASK_ID").context("this command is for Slurm's job arrays")?);
    let Shard { sources, settings, workers } = serde_json::from_slice(&fs::read(file.with_extension("shard"))?)?;
    let language = sources
        .first()
        .and_then(|source| crate::inputs::language_of(&source.path, languages))
        .context("the shard is damaged")?;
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
    // SQLite is not safe on a network file system.
    let failures = engine::prove(
        vec![Batch { language: languages[language], sources, settings }],
        workers,
        &Store::in_memory()?,
        &report,
    );
    ensure!(!interrupt::requested(), "interrupted");
    let mut records = records.into_inner().unwrap();
    records.extend(failures.iter().map(|failure| Record::Failure(format!("{:#}", failure.1))));
    replace_file(&file.with_extension("result"), &serde_json::to_vec(&records)?).map(|()| Exit::Done)
}

struct Coordinator<'c> {
    shards: Vec<Shard>,
    folder: PathBuf,
    name: String,
    /// The numbers of the shards whose results have not been passed on.
    pending: Vec<usize>,
    failures: Vec<(Vec<PathBuf>, anyhow::Error)>,
    report: &'c (dyn Fn(Event) + Sync),
}

impl Coordinator<'_> {
    fn collect(&mut self) -> Result<()> {
        // Listing the folder also refreshes what a network file system has cached of it.
        let names: Vec<PathBuf> = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path()).collect();
        let result = |number: &usize| self.folder.join(format!("{number}.result"));
        for number in self.pending.clone().into_iter().filter(|number| names.contains(&result(number))) {
            let sources: Vec<Arc<Source>> = self.shards[number].sources.iter().cloned().map(Arc::new).collect();
            let source = |path: PathBuf| {
                sources.iter().find(|source| source.path == path).cloned().context("a result is damaged")
            };
            for record in serde_json::from_slice::<Vec<Record>>(&fs::read(result(&number))?)? {
                match record {
                    Record::Outcome(path, outcome) => (self.report)(Event::Outcome(source(path)?, outcome)),
                    Record::Finished(path, edits) => (self.report)(Event::Finished(source(path)?, edits)),
                    Record::Companion(path, companion) => (self.report)(Event::Companion(source(path)?, companion)),
                    Record::Note(note) => (self.report)(Event::Note(note)),
                    Record::Failure(why) => {
                        self.failures.push((sources.iter().map(|source| source.path.clone()).collect(), anyhow!(why)))
                    }
                }
            }
            self.pending.retain(|other| *other != number);
        }
        Ok(())
    }

    fn submit(&self) -> Result<()> {
        let (program, numbers) =
            (std::env::current_exe()?, self.pending.iter().map(usize::to_string).collect::<Vec<_>>());
        let words = [program.to_str(), Some("shard"), self.folder.to_str()].into_iter().collect::<Option<Vec<_>>>();
        let line = shlex::try_join(words.context("the working folder's path is not UTF-8")?)?;
        let mut command = Command::new("sbatch");
        command.args(["--requeue", "--job-name", &self.name, "--array", &numbers.join(",")]);
        command.args(["--cpus-per-task", &self.shards[0].workers.to_string(), "--wrap", &format!("exec {line}")]);
        slurm(command.args(["--output", &format!("{FOLDER}/{}/%a.log", self.name)])).map(drop)
    }

    fn run(&mut self) -> Result<()> {
        fs::create_dir_all(&self.folder)?;
        for (number, shard) in self.shards.iter().enumerate() {
            replace_file(&self.folder.join(format!("{number}.shard")), &serde_json::to_vec(shard)?)?;
        }
        let (mut submissions, mut next_question) = (0, Instant::now());
        loop {
            // The controller is asked first: a task that has left its queue has written all that it will.
            let is_due = Instant::now() >= next_question;
            let queue = is_due.then(|| {
                slurm(Command::new("squeue").args(["--me", "--noheader", "--format=%i", "--name", &self.name]))
            });
            // A controller that is busy for a while costs nothing.
            let is_idle = match queue {
                Some(Err(error)) if submissions == 0 => return Err(error),
                queue => queue.is_some_and(|queue| queue.is_ok_and(|jobs| jobs.is_empty())),
            };
            self.collect()?;
            if self.pending.is_empty() || interrupt::requested() {
                return Ok(());
            } else if is_idle && submissions == SUBMISSIONS {
                bail!(
                    "{} shards gave no result in {SUBMISSIONS} tries; their logs are in {}",
                    self.pending.len(),
                    self.folder.display()
                );
            } else if is_idle {
                self.submit()?;
                submissions += 1;
            }
            next_question = if is_due { Instant::now() + POLLS.1 } else { next_question };
            std::thread::sleep(POLLS.0);
        }
    }
}

/// As [`engine::prove`], with `workers` cores for each task.
pub fn prove(
    batches: Vec<Batch>,
    workers: usize,
    report: &(dyn Fn(Event) + Sync),
) -> Vec<(Vec<PathBuf>, anyhow::Error)> {
    let files: usize = batches.iter().map(|batch| batch.sources.len()).sum();
    let (size, mut shards) = (files.div_ceil(MOST_SHARDS - batches.len()).max(1), Vec::new());
    for Batch { sources, settings, .. } in batches {
        shards.extend(sources.chunks(size).map(|sources| Shard {
            sources: sources.into(),
            settings: settings.clone(),
            workers,
        }));
    }
    let name = format!("proofmend-{:016x}", Key::of(&(env!("CARGO_PKG_VERSION"), &shards)).short());
    let folder = std::env::current_dir().unwrap_or_default().join(FOLDER).join(&name);
    let mut run =
        Coordinator { pending: (0..shards.len()).collect(), shards, folder, name, failures: Vec::new(), report };
    let result = run.run();
    if run.pending.is_empty() {
        fs::remove_dir_all(&run.folder).and_then(|()| fs::remove_dir(FOLDER)).ok();
    } else {
        slurm(Command::new("scancel").args(["--me", "--name", &run.name])).ok();
    }
    let unfinished =
        run.pending.iter().flat_map(|&number| &run.shards[number].sources).map(|source| source.path.clone()).collect();
    run.failures.extend(result.err().filter(|_| !interrupt::requested()).map(|error| (unfinished, error)));
    run.failures
}

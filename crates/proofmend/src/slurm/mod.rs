//! `--slurm`: the same work as a job array, over a shared file system.
//!
//! The files are dealt into shards. Each task of the array writes its shard's events to a file, all at once when it
//! is done, and the coordinator passes each such file on once. So a task that dies or runs twice changes nothing.

mod shard;

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use proofmend_core::{Cluster, Event, Settings, Source, Training, replace_file};
use proofmend_run::{Key, Store, interrupt};

pub use self::shard::work;
use self::shard::{ERRAND, KNOWN, Record, Shard};
use crate::engine::Batch;

/// Where a run keeps its shards, below the working folder.
const FOLDER: &str = ".proofmend-slurm";
/// Slurm's arrays stop at 1,001 tasks by default.
const MOST_SHARDS: usize = 1000;
/// How often the shards without a result are submitted.
const SUBMISSIONS: usize = 3;
/// How often the results are looked for, and how often the controller is asked.
const POLLS: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(3));

/// The files of each shard that failed, and why.
type Failures = Vec<(Vec<PathBuf>, anyhow::Error)>;

fn slurm(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output =
        command.output().with_context(|| format!("cannot run {name}; --slurm needs Slurm's commands on PATH"))?;
    ensure!(output.status.success(), "{name} failed: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

struct Coordinator<'c> {
    shards: Vec<Shard>,
    folder: PathBuf,
    name: String,
    /// The numbers of the shards whose results have not been passed on.
    pending: Vec<usize>,
    failures: Failures,
    /// The CPU time of a training's tasks.
    spent: Duration,
    store: &'c Store,
    report: &'c (dyn Fn(Event) + Sync),
}

impl<'c> Coordinator<'c> {
    /// The same work gets the same folder, so a rerun finds the results so far.
    fn new(shards: Vec<Shard>, errand: &[u8], store: &'c Store, report: &'c (dyn Fn(Event) + Sync)) -> Self {
        let key = Key::of(&(env!("CARGO_PKG_VERSION"), &shards, Key::of_bytes(errand)));
        let name = format!("proofmend-{:016x}", key.short());
        let folder = std::env::current_dir().unwrap_or_default().join(FOLDER).join(&name);
        let (pending, (failures, spent)) = ((0..shards.len()).collect(), Default::default());
        Self { shards, folder, name, pending, failures, spent, store, report }
    }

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
                    Record::Learned(spent) => {
                        self.store.absorb(&result(&number).with_extension("sqlite"))?;
                        self.spent += spent;
                    }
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

    fn watch(&mut self) -> Result<()> {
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

    /// Leaves neither a job nor, if all shards are done, a file.
    fn run(mut self) -> (Failures, Duration) {
        let result = self.watch();
        if self.pending.is_empty() {
            fs::remove_dir_all(&self.folder).and_then(|()| fs::remove_dir(FOLDER)).ok();
        } else {
            slurm(Command::new("scancel").args(["--me", "--name", &self.name])).ok();
        }
        let unfinished = self.pending.iter().flat_map(|&number| &self.shards[number].sources);
        let unfinished = unfinished.map(|source| source.path.clone()).collect();
        self.failures.extend(result.err().filter(|_| !interrupt::requested()).map(|error| (unfinished, error)));
        (self.failures, self.spent)
    }
}

/// As [`crate::engine::prove`], with `workers` cores for each task.
pub fn prove(batches: Vec<Batch>, workers: usize, store: &Store, report: &(dyn Fn(Event) + Sync)) -> Failures {
    let files: usize = batches.iter().map(|batch| batch.sources.len()).sum();
    let (size, mut shards) = (files.div_ceil(MOST_SHARDS - batches.len()).max(1), Vec::new());
    for Batch { sources, settings, .. } in batches {
        let shard = |own: &[Source]| Shard { sources: own.into(), settings: settings.clone(), workers, training: None };
        shards.extend(sources.chunks(size).map(shard));
    }
    Coordinator::new(shards, &[], store, report).run().0
}

/// The helpers of one language's training.
pub struct Helpers<'h> {
    pub settings: Settings,
    pub training: &'h Training,
    pub workers: usize,
    pub store: &'h Store,
}

impl Cluster for Helpers<'_> {
    fn width(&self) -> usize {
        MOST_SHARDS
    }

    fn delegate(&self, errand: Vec<u8>, shares: Vec<Vec<Source>>, budget: Duration) -> Result<Duration> {
        let training = Some(Training { budget, jobs: self.workers, ..self.training.clone() });
        let shard = |sources| Shard {
            sources,
            settings: self.settings.clone(),
            workers: self.workers,
            training: training.clone(),
        };
        let run = Coordinator::new(shares.into_iter().map(shard).collect(), &errand, self.store, &drop);
        fs::create_dir_all(&run.folder)?;
        replace_file(&run.folder.join(ERRAND), &errand)?;
        self.store.export(&run.folder.join(KNOWN))?;
        let (mut failures, spent) = run.run();
        ensure!(!interrupt::requested(), "interrupted: run the same command to go on");
        failures.pop().map_or(Ok(spent), |failure| Err(failure.1))
    }
}

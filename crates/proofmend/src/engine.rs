//! What the commands give the languages: the store and the workers.

use std::path::{Path, PathBuf};

use anyhow::Result;
use proofmend_core::{Event, Job, Language, Settings, Source};
use proofmend_run::programs::chosen;
use proofmend_run::{Pool, Store, interrupt};

use crate::config::Config;
use crate::console::Console;

/// The files of one language, and how to work on them.
pub struct Batch<'l> {
    pub language: &'l dyn Language,
    pub sources: Vec<Source>,
    pub settings: Settings,
}

/// Proves all batches on one pool. Returns the files of each language that could not start, and why.
pub fn prove(
    batches: Vec<Batch>,
    workers: usize,
    store: &Store,
    report: &(dyn Fn(Event) + Sync),
) -> Vec<(Vec<PathBuf>, anyhow::Error)> {
    let jobs: Vec<_> =
        batches.iter().map(|batch| Job { settings: batch.settings.clone(), store, report, cluster: None }).collect();
    let pool = Pool::new(workers);
    let mut failures = Vec::new();
    for (batch, job) in batches.into_iter().zip(&jobs) {
        let paths = batch.sources.iter().map(|source| source.path.clone()).collect();
        failures.extend(batch.language.prove(batch.sources, job, &pool).err().map(|error| (paths, error)));
    }
    // Ctrl-C also cuts short the probe of a prover, which then looks broken.
    failures.retain(|_| !interrupt::requested());
    pool.run();
    failures
}

/// As [`prove`], on this machine or with `slurm` on a cluster.
pub fn dispatch(
    batches: Vec<Batch>,
    config: &Config,
    slurm: bool,
    store: &Store,
    report: &(dyn Fn(Event) + Sync),
) -> Vec<(Vec<PathBuf>, anyhow::Error)> {
    if slurm {
        crate::slurm::prove(batches, config.task_cores(), store, report)
    } else {
        prove(batches, config.jobs(), store, report)
    }
}

/// The user's store, or with `no_cache` one for this run only.
pub fn store(no_cache: bool, console: &Console) -> Result<Store> {
    if no_cache {
        return Store::in_memory();
    }
    match chosen("PROOFMEND_CACHE").or_else(|| Some(dirs::cache_dir()?.join("proofmend"))) {
        Some(folder) => store_in(&folder, console),
        None => {
            console.note("there is no cache folder, so results are not kept; set PROOFMEND_CACHE");
            Store::in_memory()
        }
    }
}

/// The store in `folder`. A run can do without one that is broken, but a newer format calls for a choice.
pub fn store_in(folder: &Path, console: &Console) -> Result<Store> {
    Store::open(&folder.join("store.sqlite")).or_else(|error| {
        if error.root_cause().to_string().contains("from a newer proofmend") {
            return Err(error);
        }
        console.note(format!("{error:#}; results are not kept"));
        Store::in_memory()
    })
}

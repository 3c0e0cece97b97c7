//! Proves Why3 goals through stock `why3` and the provers that it knows.
//!
//! The `crew` loads each file into Why3's shell (`tool`), and gives each goal a `lab`. There a method
//! works on it: the search in `explore` with the candidates of `guide`, `where4`, or a rival's
//! `recipe`. Proofs go into the file's `session`, and `explain` says where the others are stuck.

mod crew;
mod explain;
mod explore;
#[doc(hidden)]
pub mod fuzz;
mod guest;
mod guide;
mod lab;
mod lexer;
mod locate;
mod method;
mod proof;
mod prove;
mod recipe;
mod session;
mod tool;
mod train;
mod warm;
mod where4;

use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use proofmend_core::{Diagnostic, Event, Job, Language, Obligation, Settings, Source, Tool, Training};
use proofmend_run::{Pool, Store};

pub use guest::{answer, register};
pub use where4::replica::tables as where4_tables;

use guide::model::Model;
use lab::Site;
use method::{METHODS, Method};
use tool::install::Install;
use where4::Ranker;

/// The Why3 language.
pub struct Why3;

impl Language for Why3 {
    fn extensions(&self) -> &'static [&'static str] {
        &["mlw", "why", "coma"]
    }

    fn methods(&self) -> Vec<proofmend_core::Method> {
        let describe =
            |&(name, about, method)| proofmend_core::Method { name, about, rival: matches!(method, Method::Rival(_)) };
        METHODS.iter().map(describe).collect()
    }

    fn ranks(&self) -> bool {
        true
    }

    fn cool_down(&self) {
        warm::clear();
    }

    fn tools(&self) -> Vec<Tool> {
        tool::health::tools()
    }

    fn obligations(&self, source: &Source, settings: &Settings) -> Result<Vec<Obligation>> {
        let install = if settings.warm { warm::install()? } else { Arc::new(Install::find()?) };
        let (store, found) = (Store::in_memory()?, Mutex::new(Ok(Vec::new())));
        crew::each_file(
            &install,
            &Site::new(settings, &store, 1),
            [source],
            |_| true,
            |_, file| {
                let explain = |fault: Diagnostic| anyhow!("line {}: {}", source.line(fault.span.start), fault.message);
                *found.lock().unwrap() = file.map(|file| file.obligations.clone()).map_err(explain);
            },
        );
        found.into_inner().unwrap()
    }

    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()> {
        let settings = &job.settings;
        let method = METHODS.iter().find(|method| method.0 == settings.method).context("Why3 has no such method")?.2;
        let folder = settings.model.as_deref();
        let mut install = if settings.warm { warm::install()? } else { Arc::new(Install::with_provers()?) };
        if let (Some(folder), Method::Search(_), false) = (folder, method, settings.may_write() || settings.rank)
            && let Some(install) = Arc::get_mut(&mut install)
        {
            install.add_strategy(folder)?;
        }
        install.notes(settings.may_write()).into_iter().for_each(|note| (job.report)(Event::Note(note)));
        let ranker = (method == Method::Where4 || settings.rank).then(|| Ranker::load(folder)).transpose()?;
        let prover = prove::Prover { job, method, model: Model::load(folder)?, ranker };
        pool.push(move |pool| {
            let site = Site::new(settings, job.store, pool.workers());
            crew::each_file(&install, &site, &sources, |_| true, |source, file| prover.file(source, file));
        });
        Ok(())
    }

    fn learn(&self, sources: Vec<Source>, job: &Job, training: &Training) -> Result<()> {
        train::learn(&sources, job, training)
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

//! Proves Why3 goals through stock `why3` and the provers that it knows.
//!
//! The `crew` loads each file into Why3's shell (`tool`), and gives each goal a `lab`. There a method
//! works on it: the search in `explore` with the candidates of `guide`, `where4`, or a rival's
//! `recipe`. Proofs go into the file's `session`, and `explain` says where the others are stuck.

mod crew;
mod explain;
mod explore;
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
mod where4;

use anyhow::{Context, Result, anyhow};
use proofmend_core::{Event, Job, Language, Obligation, Settings, Source, Tool, Training};
use proofmend_run::Pool;

pub use guest::{answer, register};
pub use where4::replica::tables as where4_tables;

use guide::model::Model;
use lab::Site;
use method::{METHODS, Method};
use tool::desk::Desk;
use tool::install::Install;
use tool::workspace::Workspace;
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

    fn tools(&self) -> Vec<Tool> {
        tool::health::tools()
    }

    fn obligations(&self, source: &Source, settings: &Settings) -> Result<Vec<Obligation>> {
        let install = Install::find()?;
        let workspace = Workspace::new(&install, source, settings)?;
        let explain = |error| {
            workspace
                .complaint()
                .map_or(error, |fault| anyhow!("line {}: {}", source.line(fault.span.start), fault.message))
        };
        Ok(crew::obligations(source, &Desk::open(&workspace, Vec::new()).map_err(explain)?.1))
    }

    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()> {
        let settings = &job.settings;
        let method = METHODS.iter().find(|method| method.0 == settings.method).context("Why3 has no such method")?.2;
        let (mut install, folder) = (Install::with_provers()?, settings.model.as_deref());
        if let (Some(folder), Method::Search(_), false) = (folder, method, settings.write || settings.rank) {
            install.add_strategy(folder)?;
        }
        install.notes(settings.write).into_iter().for_each(|note| (job.report)(Event::Note(note)));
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

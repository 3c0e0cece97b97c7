//! Answers SMT-LIB queries through stock Z3, and cvc5 where it is installed.
//!
//! A `script` builds up a context. At each check a `race` runs `lane`s in time slices, each in a `solver` of its
//! own, as the `model` forecasts from the `features` of the context. `prove` does so for a file and `stand_in`
//! for a client of Z3's. `train` finds the lanes, starting from `recipes`, and exports them as one strategy.

mod features;
#[doc(hidden)]
pub mod fuzz;
mod lane;
mod model;
mod prove;
mod race;
mod recipes;
mod script;
mod sift;
mod solver;
mod stand_in;
mod train;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use proofmend_core::{Job, Language, Method, Obligation, Settings, Source, Tool, Training};
use proofmend_run::{Key, Pool};

pub use script::{Token, tokens};
pub use solver::Pipe;
pub use solver::install::{Z3_RELEASE, makers_z3, z3};
pub use stand_in::stand_in;
pub use train::{STRATEGY_FILE, read_strategy};

use lane::Lane;
use model::Model;
use race::Engine;
use solver::Solvers;

/// The SMT-LIB language.
pub struct Smt;

const METHODS: [Method; 5] = [
    Method { name: "default", about: "learned time slices over Z3's strategies and seeds, and cvc5", rival: false },
    Method { name: "z3-only", about: "the same without cvc5", rival: false },
    Method { name: "strategy", about: "Z3 with the strategy.smt2 of --model", rival: false },
    Method { name: "z3", about: "stock Z3", rival: true },
    Method { name: "cvc5", about: "stock cvc5, with its models checked by Z3", rival: true },
];

/// The engine of a method, before its model is loaded. `strategy` is a file to run in place of the model folder's.
fn engine(method: &str, folder: Option<&Path>, strategy: Option<&Path>, memory: u64) -> Result<Engine> {
    let mut solvers = Solvers::find(["default", "cvc5"].contains(&method), memory)?;
    let only = match method {
        "z3" => Some(Lane::STOCK),
        "cvc5" => Some(Lane::Cvc5(Vec::new())),
        "strategy" => {
            let file = strategy.map(Into::into).or(folder.map(|folder| folder.join(STRATEGY_FILE)));
            Some(Lane::Strategy(read_strategy(
                &file.context("this method needs --model, with a folder that `learn` wrote")?,
            )?))
        }
        _ => None,
    };
    ensure!(method != "cvc5" || solvers.cvc5.is_some(), "cvc5 was not found; run `proofmend setup`");
    solvers.lean = only.is_none();
    Ok(Engine { solvers, model: Model::default(), only })
}

impl Language for Smt {
    fn extensions(&self) -> &'static [&'static str] {
        &["smt2"]
    }

    fn methods(&self) -> Vec<Method> {
        METHODS.into()
    }

    fn tools(&self) -> Vec<Tool> {
        solver::install::tools()
    }

    fn obligations(&self, source: &Source, _: &Settings) -> Result<Vec<Obligation>> {
        Ok(prove::Script::new(source).checks().map(|check| check.1).collect())
    }

    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()> {
        let Settings { method, model, strategy, memory, bench, .. } = &job.settings;
        let engine = engine(method, model.as_deref(), strategy.as_deref(), *memory)?.with_model(model.as_deref())?;
        let id = Key::of(&("smt", env!("CARGO_PKG_VERSION"), &engine.only, &engine.model, engine.solvers.id(), bench));
        let shared = Arc::new((prove::Prover { job, engine, id }, AtomicUsize::new(sources.len())));
        for source in sources {
            let shared = shared.clone();
            pool.push(move |pool| {
                let (prover, unfinished) = &*shared;
                // A benchmark gives each check one core, as its rivals take.
                let cores = || if *bench { 1 } else { (pool.workers() / unfinished.load(Ordering::Relaxed)).max(1) };
                prover.file(Arc::new(source), cores);
                unfinished.fetch_sub(1, Ordering::Relaxed);
            });
        }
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

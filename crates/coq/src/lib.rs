//! Finishes Coq proofs through stock `coqidetop`.
//!
//! A file is split into sentences (`lexer`, `script`) and run in a `session`. A `lane` walks it and
//! hands each open proof to `mend`, which has `explore` search for the missing parts with the
//! candidates of `guide`. Last, `settle` checks the whole file with the changes made.

mod board;
mod corpus;
mod dune;
mod explore;
mod foreign;
#[doc(hidden)]
pub mod fuzz;
mod guide;
mod ide;
mod install;
mod lane;
mod lesson;
mod lexer;
mod mend;
mod method;
mod project;
mod scope;
mod script;
mod session;
mod settle;
mod study;
mod trace;
mod train;
mod walk;
mod warm;

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use proofmend_core::{Job, Language, Method, Need, Obligation, Settings, Source, Tool, Training};
use proofmend_run::{Key, Pool};

use board::{Board, Run};
use guide::Model;
use install::Install;
use method::METHODS;

/// The Coq language.
pub struct Coq;

impl Language for Coq {
    fn extensions(&self) -> &'static [&'static str] {
        &["v"]
    }

    fn methods(&self) -> Vec<Method> {
        METHODS.iter().map(|&(name, about, setup)| Method { name, about, rival: setup.is_none() }).collect()
    }

    fn cool_down(&self) {
        warm::clear();
    }

    fn stays_warm(&self) -> bool {
        true
    }

    fn admits(&self, old: &str, new: &str) -> Result<()> {
        foreign::admits(old, new)
    }

    fn tools(&self) -> Vec<Tool> {
        let install = Install::find().map_err(|error| format!("{error:#}"));
        let describe = |install: Install| format!("{} at {}", install.version, install.program.display());
        let hammer = install.clone().and_then(|install| install.hammer().map_err(|error| format!("{error:#}")));
        vec![
            Tool {
                name: "coq",
                need: Need::Always,
                command: Vec::new(),
                state: install.map(describe),
                packages: &["coq"],
                elsewhere: "opam install coq coqide-server",
            },
            Tool {
                name: "coq-hammer (a peer for bench)",
                need: Need::Extra,
                command: Vec::new(),
                state: hammer,
                packages: &["libcoq-hammer", "eprover", "cvc4"],
                elsewhere: "opam install coq-hammer, and put eprover or cvc4 on PATH",
            },
        ]
    }

    fn obligations(&self, source: &Source, _: &Settings) -> Result<Vec<Obligation>> {
        let script = script::Script::parse(source.text.clone())
            .map_err(|error| anyhow!("line {}: {}", source.line(error.span.start), error.message))?;
        let blocks = script.named_blocks().filter(|(_, block)| block.ending != script::Ending::Abort);
        Ok(blocks
            .map(|(name, block)| Obligation { name: name.into(), offset: script.span(block.statement).start })
            .collect())
    }

    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()> {
        let settings = &job.settings;
        for name in &settings.prefer {
            ensure!(lexer::names(name).next() == Some(name), "`{name}` is not the name of a lemma");
        }
        let method = METHODS.iter().find(|method| method.0 == settings.method).context("Coq has no such method")?;
        let start = || {
            let model = settings.model.as_deref().map(|folder| Model::load(Some(folder))).transpose()?;
            Ok(Run { install: Install::find()?, model: model.map(Into::into).unwrap_or_default(), setup: method.2 })
        };
        let run =
            if settings.warm { warm::run(Key::of(&(method.0, &settings.model)), start)? } else { Arc::new(start()?) };
        if run.setup.is_none() {
            run.install.hammer()?;
        }
        for (source, run) in sources.into_iter().zip(std::iter::repeat(run)) {
            pool.push(move |pool| Board::start(source, run, job, pool));
        }
        Ok(())
    }

    fn learn(&self, sources: Vec<Source>, job: &Job, training: &Training) -> Result<()> {
        train::learn(sources, job, training)
    }
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..Default::default()
    }
}

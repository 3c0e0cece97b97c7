//! Finishes and mends Verus proofs, or shows the input on which the code is wrong.
//!
//! A file becomes a `syntax` tree, which is `run` on generated inputs. The `pipeline` of ExVerus takes proposals
//! from the program itself (`native`, `propose`) or from a language `model`. The `judge` writes them into a `draft`,
//! sifts them with Verus's own queries, and has the `guard` and Verus `check` what is left.

mod annotation;
mod check;
mod draft;
#[doc(hidden)]
pub mod fuzz;
mod guard;
mod judge;
mod model;
mod native;
mod outcome;
mod pipeline;
mod propose;
mod prove;
mod run;
mod strip;
mod syntax;
mod task;
#[cfg(test)]
mod tests;

use std::sync::{Arc, Mutex};

use anyhow::{Result, anyhow, bail, ensure};
use proofmend_core::{Job, Language, Method, Obligation, Settings, Source, Tool, Training};
use proofmend_run::{Key, Pool};

use check::install;
use syntax::Program;

/// The Verus language.
pub struct Verus;

const METHODS: [Method; 5] = [
    Method {
        name: "default",
        about: "proposals from the program and its runs, then from the language model if one is named",
        rival: false,
    },
    Method { name: "native", about: "the same without a language model", rival: false },
    Method { name: "exverus", about: "the paper's configuration, with every step by the language model", rival: false },
    Method { name: "exverus-no-mutation", about: "the same without triage, mutants and ranking", rival: false },
    Method { name: "iterative", about: "the language model with Verus's errors alone", rival: false },
];

/// Does `work` on a stack that holds the deepest file allowed. The parser's memory goes with the thread.
fn deeply<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(syntax::parse::STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Language for Verus {
    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn claims(&self, source: &Source) -> bool {
        source.text.lines().any(|line| {
            line.trim_start_matches('\u{feff}')
                .trim_start()
                .split('!')
                .next()
                .is_some_and(|name| line.contains('!') && name.trim_end().rsplit("::").next() == Some("verus"))
        })
    }

    fn admits(&self, old: &str, new: &str) -> Result<()> {
        deeply(|| guard::admits(old, new)).map_err(anyhow::Error::msg)
    }

    fn methods(&self) -> Vec<Method> {
        METHODS.into()
    }

    fn tools(&self) -> Vec<Tool> {
        vec![install::tool()]
    }

    fn obligations(&self, source: &Source, _: &Settings) -> Result<Vec<Obligation>> {
        // A server asks about one text again and again.
        static LAST: Mutex<Option<(Key, Vec<Obligation>)>> = Mutex::new(None);
        let key = Key::of_bytes(source.text.as_bytes());
        if let Some((_, known)) = LAST.lock().unwrap().as_ref().filter(|last| last.0 == key) {
            return Ok(known.clone());
        }
        let found = deeply(|| {
            let program = Program::read(&source.text, [])
                .map_err(|fault| anyhow!("line {}: {}", source.line(fault.span.start), fault.message))?;
            let functions =
                program.functions.iter().filter(|function| function.is_obligation() && function.is_telling());
            Ok(functions.map(|function| Obligation { name: function.title(), offset: function.offset }).collect())
        });
        found.inspect(|found: &Vec<Obligation>| *LAST.lock().unwrap() = Some((key, found.clone())))
    }

    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()> {
        let Settings { method, llm, verus, .. } = &job.settings;
        ensure!(
            llm.is_some() || ["default", "native"].contains(&&**method),
            "the method `{method}` needs a language model; name one with --llm"
        );
        let verus = install::Verus::find(verus.as_deref())?;
        let prover = Arc::new(prove::Prover { job, library: propose::Library::new(&verus.home.join("vstd")), verus });
        for source in sources {
            let prover = prover.clone();
            pool.push(move |_| deeply(|| prover.file(Arc::new(source))));
        }
        Ok(())
    }

    fn learn(&self, _: Vec<Source>, _: &Job, _: &Training) -> Result<()> {
        bail!("there is nothing to learn for Verus: its proposals come from each program's own runs")
    }
}

//! proofmend as one of Why3's provers.
//!
//! Why3 hands a prover one task that it has printed, and cannot read any of its own printings back.
//! So the task comes as SMT-LIB, and goes to the portfolio of SMT solvers, without transformations.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use proofmend_core::{Settings, Source, Stop, replace_file};
use proofmend_run::Store;

use crate::explore::{Explorer, Memory, Setup};
use crate::guide::model::Model;
use crate::lab::{Lab, Roster, Site};
use crate::tool::conf::{self, Section};
use crate::tool::install::{Install, OWN_NAME};
use crate::tool::prover::Prover;
use crate::tool::run::Task;

fn solvers(install: &Install) -> Result<Vec<&Prover>> {
    let solvers: Vec<&Prover> = install
        .provers
        .iter()
        .filter(|prover| prover.family.reads_smt() && prover.name.alternative.is_empty())
        .collect();
    ensure!(!solvers.is_empty(), "as a prover, proofmend needs Z3, CVC4 or cvc5: run `proofmend setup`");
    Ok(solvers)
}

/// Adds proofmend to a `why3.conf`, by default the user's, with the provers that Why3 has no entry for.
/// `words` is the command that answers a task. Returns the file, and the provers that were added.
pub fn register(file: Option<&Path>, words: &[&str]) -> Result<(PathBuf, Vec<String>)> {
    let usual =
        std::env::var_os("WHY3CONFIG").map(PathBuf::from).or_else(|| Some(dirs::home_dir()?.join(".why3.conf")));
    let file = file.map(Path::to_owned).or(usual).context("there is no home folder: pass --config")?;
    let old = file
        .exists()
        .then(|| Source::read(&file))
        .transpose()
        .with_context(|| format!("cannot read {}", file.display()))?;
    // Why3 works on a copy, so that the user's file changes once or not at all.
    let folder = proofmend_run::Scratch::new()?;
    let draft = folder.path().join("why3.conf");
    old.as_ref().map(|old| fs::write(&draft, &old.text)).transpose()?;
    let install = Install::configured_in(&draft)?;
    solvers(&install)?;

    let mut text = fs::read_to_string(&draft)?;
    let sections = conf::parse(&text);
    let ends = sections.iter().skip(1).map(|section| section.0).chain([text.len()]).collect::<Vec<_>>();
    for ((start, _), end) in sections
        .iter()
        .zip(ends)
        .rev()
        .filter(|((_, section), _)| section.kind == "prover" && section.get("name") == OWN_NAME)
    {
        let comments = text[*start..end].find("\n#").map_or(end, |at| start + at + 1);
        text.replace_range(*start..comments, "");
    }
    let command = shlex::try_join(words.iter().copied())?.replace('%', "%%") + " --timeout %t %f";
    let own = Section::new("prover").with("name", OWN_NAME).with("version", env!("CARGO_PKG_VERSION"));
    let own = own
        .with("command", command)
        .with("driver", install.first_driver(&["cvc5", "cvc4_17"]).context("Why3 has no driver for SMT-LIB")?);
    let strangers = install.provers.iter().filter(|prover| !prover.known).map(|prover| &prover.entry);
    let added: Vec<&Section> = strangers.chain([&own]).collect();
    let text = format!("{}\n\n{}", text.trim_end(), added.iter().map(ToString::to_string).collect::<String>());
    match old {
        Some(old) => old.write(&[proofmend_core::Edit { range: 0..old.text.len(), text }])?,
        None => replace_file(&file, text.as_bytes())?,
    }
    Ok((file, added.iter().map(|entry| format!("{} {}", entry.get("name"), entry.get("version"))).collect()))
}

/// The line that answers a task, in the words that Why3's driver knows.
pub fn answer(task: &Path, settings: &Settings, store: &Store, jobs: usize) -> Result<&'static str> {
    let (install, model) = (Install::find()?, Model::load(settings.model.as_deref())?);
    let folder = proofmend_run::Scratch::new()?;
    let copy = folder.path().join("task.smt2");
    fs::write(&copy, Source::read(task).with_context(|| format!("cannot read {}", task.display()))?.text)?;
    let (site, roster) = (Site::new(settings, store, jobs), Roster::new(solvers(&install)?));
    let (mut lab, memory) = (Lab::new(&site, &roster, None, 0.0), Memory::new(roster.provers.len()));
    let mut explorer = Explorer::new(&mut lab, &model, &memory, Setup::ALL, 0, "").on_task(Arc::new(Task::new(copy)?));
    Ok(match explorer.run(None, None).0 {
        None => "unsat",
        Some(Stop::Timeout) => "interrupted by timeout",
        Some(_) => "unknown",
    })
}

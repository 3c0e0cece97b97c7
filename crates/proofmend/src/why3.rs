//! `proofmend register`, and the command that Why3 then calls.

use anyhow::{Context, Result};
use proofmend_run::Store;
use proofmend_why3::Why3;

use crate::config::{Config, Seconds};
use crate::console::{Console, one_line};
use crate::{Exit, cli};

/// Adds this program to Why3's provers.
pub fn register(args: &cli::Register, console: &Console) -> Result<Exit> {
    let program = std::env::current_exe()?;
    let program = program.to_str().context("the path of this program is not UTF-8")?;
    let (file, added) = proofmend_why3::register(args.config.as_deref(), &[program, "why3-prover"])?;
    console.print(&format!("{}\n", one_line(&format!("{} now has {}", file.display(), added.join(", ")))));
    Ok(Exit::Done)
}

/// Answers one task. Why3 runs several provers at once by itself, so this takes one core.
pub fn answer(args: &cli::Why3Prover, console: &Console) -> Result<Exit> {
    // To Why3, a limit of 0 is none.
    let limit = Seconds::try_from(if args.timeout == 0.0 { Seconds::MOST } else { args.timeout })
        .map_err(anyhow::Error::msg)?;
    let settings = proofmend_core::Settings { timeout: limit.0, ..Config::default().settings(&Why3)? };
    console.print(&format!("{}\n", proofmend_why3::answer(&args.task, &settings, &Store::in_memory()?, 1)?));
    Ok(Exit::Done)
}

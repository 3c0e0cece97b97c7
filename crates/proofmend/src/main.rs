//! The `proofmend` command: arguments, settings and reports.
//!
//! But for `register` and `smt`, it knows a language only through the [`Language`] trait, and nothing of how a search works.

mod bench;
mod cli;
mod config;
mod console;
mod engine;
mod inputs;
mod languages;
mod learn;
mod llm;
mod prove;
mod report;
mod serve;
mod slurm;
#[cfg(test)]
mod tests;
mod tools;
mod why3;

use std::io;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use proofmend_core::Language;
use proofmend_run::interrupt;

use crate::cli::{Cli, Command};
use crate::console::Console;
use crate::tools::Installer;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status. A run ends with the highest that applies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    /// Nothing is left open.
    Done = 0,
    /// Something is unproved or refuted, or the run was interrupted.
    Open = 1,
    /// Bad usage, bad input or a missing prover.
    Error = 2,
}

fn main() -> ExitCode {
    let mut arguments: Vec<_> = std::env::args_os().collect();
    // Through a link named `z3`, a client needs no setting at all.
    if arguments.first().is_some_and(|name| std::path::Path::new(name).ends_with("z3")) {
        arguments.insert(1, "smt".into());
    }
    let cli = Cli::parse_from(arguments);
    let console = Console::standard();
    // These have nothing to wind down, and Ctrl-C should stop `setup` together with the package manager.
    if !matches!(cli.command, Command::Setup(_) | Command::Smt(_) | Command::Lsp(_) | Command::Mcp(_))
        && let Err(error) = interrupt::install()
    {
        console.note(format!("Ctrl-C will end the run without a report: {error}"));
    }
    ExitCode::from(run(cli.command, languages::ALL, &console) as u8)
}

fn run(command: Command, languages: &[&dyn Language], console: &Console) -> Exit {
    let result = match command {
        Command::Prove(args) => prove::run(args, languages, console),
        Command::Learn(args) => learn::run(args, languages, console),
        Command::Bench(args) => bench::run(args, languages, console),
        Command::Smt(args) => match proofmend_smt::stand_in(&args.arguments) {
            Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => {
                Ok(Exit::Open)
            }
            result => result.map(|clean| if clean { Exit::Done } else { Exit::Open }),
        },
        Command::Register(args) => why3::register(&args, console),
        Command::Why3Prover(args) => why3::answer(&args, console),
        Command::Lsp(args) => serve::lsp::run(&args, languages, console),
        Command::Mcp(args) => serve::mcp::run(&args, languages, console),
        Command::Shard { folder } => slurm::work(&folder, languages),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "proofmend", &mut script);
            console.print(&String::from_utf8_lossy(&script));
            Ok(Exit::Done)
        }
        Command::Doctor => Ok(tools::doctor(languages, Installer::find(), console)),
        Command::Setup(args) => tools::setup(&args, languages, Installer::find(), console),
    };
    let exit = result.unwrap_or_else(|error| {
        console.error(format!("{error:#}"));
        Exit::Error
    });
    if console.failed() {
        Exit::Error
    } else if interrupt::requested() {
        exit.max(Exit::Open)
    } else {
        exit
    }
}

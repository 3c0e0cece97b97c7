//! The command line's grammar. The doc comments here are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

use crate::config::{Gamma, Jobs, Seconds, Steps, Width};

const EXIT_STATUS: &str = "\
Exit status:
  0  nothing is left open
  1  something is unproved or refuted, or the run was interrupted
  2  bad usage, bad input or a missing prover";

const SMT_HELP: &str = "\
Stand in for z3: run an SMT-LIB script from a file or standard input

Usage: proofmend smt [OPTIONS] [Z3'S FLAGS] [FILE]

Options:
      --timeout <SECS>  CPU seconds for one check, over all solvers [default: no limit]
      --jobs <N>        How many solvers run at once [default: the number of cores]
      --model <DIR>     A folder that `learn` wrote, in place of the built-in model
      --method <NAME>   default, z3-only or strategy
      --record <DIR>    Copy the input into a new file in this folder, for `learn`
      --help            Print help

Z3's flags -in, -smt2, -T:SECS, -t:MILLISECONDS, -st, -model, -nw, -memory:MB and KEY=VALUE work as they do there.
With any other, such as -version, Z3 itself is run.
";

/// One command that finishes stuck proofs
#[derive(Debug, Parser)]
#[command(name = "proofmend", version, after_help = EXIT_STATUS)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

/// What to do.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Close the open obligations in files or folders
    #[command(after_help = EXIT_STATUS)]
    Prove(Prove),
    /// Fit the models to the proofs and goals in files or folders
    Learn(Learn),
    /// Compare methods on the same obligations and budget, without changing a file
    Bench(Bench),
    /// Stand in for z3: run an SMT-LIB script from a file or standard input
    #[command(disable_help_flag = true, override_help = SMT_HELP)]
    Smt(Smt),
    /// Offer "finish this proof" to an editor, as a language server on the standard streams
    Lsp(Serve),
    /// Offer the search to a coding agent, as an MCP server on the standard streams
    Mcp(Mcp),
    /// Print the script that completes proofmend's arguments in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Do one task of a job array; `--slurm` has Slurm call this
    #[command(hide = true)]
    Shard {
        /// The folder with the run's shards
        folder: PathBuf,
    },
    /// Say which provers work, and how to get the others
    Doctor,
    /// Install the missing provers
    Setup(Setup),
    /// Add proofmend to Why3's provers, and cvc5 and the makers' Z3 if Why3 does not know them
    Register(Register),
    /// Answer one task as a prover of Why3's; `register` has Why3 call this
    #[command(name = "why3-prover", hide = true)]
    Why3Prover(Why3Prover),
}

/// The arguments of every command that reads sources.
#[derive(Debug, Default, Args)]
pub struct Common {
    /// Files, or folders to look through; a file's ending picks its language
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// How many workers run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<Jobs>,
    /// A folder that `learn` wrote, in place of the built-in models
    #[arg(long, value_name = "DIR")]
    pub model: Option<PathBuf>,
    /// Neither read nor keep the results of other runs
    #[arg(long)]
    pub no_cache: bool,
    /// For Why3: also look for imports in this folder
    #[arg(long, short = 'L', value_name = "DIR")]
    pub library: Vec<PathBuf>,
    /// For QEDCartographer's methods: how many tactics are tried on a goal [default: 5]
    #[arg(long, value_name = "N")]
    pub width: Option<Width>,
    /// For QEDCartographer's methods: the discount of one step [default: the model's; 0.7 for a new one]
    #[arg(long, value_name = "G", allow_negative_numbers = true)]
    pub gamma: Option<Gamma>,
}

/// The arguments of every command that searches for proofs.
#[derive(Debug, Default, Args)]
pub struct Search {
    /// CPU seconds for one obligation, over all processes that work on it [default: 10]
    #[arg(long, value_name = "SECS", allow_negative_numbers = true)]
    pub timeout: Option<Seconds>,
    /// A named configuration of the search; an unknown name lists the known ones
    #[arg(long, value_name = "NAME")]
    pub method: Option<String>,
    /// For QEDCartographer's methods: the most steps of a search [default: 512]
    #[arg(long, value_name = "N")]
    pub steps: Option<Steps>,
    /// For Where4: run no prover whose predicted cost is higher [default: run all]
    #[arg(long, value_name = "COST")]
    pub threshold: Option<Seconds>,
    #[command(flatten)]
    pub llm: crate::llm::Flags,
}

/// The arguments of the commands that work through many obligations.
#[derive(Debug, Args)]
pub struct Batch {
    /// Print one JSON object a line for each obligation, and nothing else
    #[arg(long)]
    pub json: bool,
    /// Also write the results as one page of HTML
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Run the files as a job array of Slurm's; --jobs then gives the cores of each task [default: 1]
    #[arg(long, conflicts_with = "llm")]
    pub slurm: bool,
}

/// The arguments of the servers.
#[derive(Debug, Args)]
pub struct Serve {
    /// How many workers run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<Jobs>,
    /// A folder that `learn` wrote, in place of the built-in models
    #[arg(long, value_name = "DIR")]
    pub model: Option<PathBuf>,
    /// Neither read nor keep the results of other runs
    #[arg(long)]
    pub no_cache: bool,
    /// Some editors pass this to every server
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    pub search: Search,
}

/// The arguments of `mcp`.
#[derive(Debug, Args)]
pub struct Mcp {
    /// The folder outside which no file is worked on
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub root: PathBuf,
    #[command(flatten)]
    pub serve: Serve,
}

/// The arguments of `prove`.
#[derive(Debug, Args)]
pub struct Prove {
    /// Apply the proofs instead of showing a diff
    #[arg(long)]
    pub write: bool,
    /// Work only on these obligations; a name may have its modules in front
    #[arg(long, value_name = "NAME", num_args = 1..)]
    pub only: Vec<String>,
    /// Treat finished proofs as open, with the old proof and all that follows it hidden
    #[arg(long)]
    pub redo: bool,
    /// Try these lemmas before others
    #[arg(long, value_name = "LEMMA", num_args = 1..)]
    pub prefer: Vec<String>,
    /// Draw each search tree with its values, as an SVG file in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "slurm")]
    pub draw: Option<PathBuf>,
    /// For Why3: print each goal's provers in Where4's order, and run none
    #[arg(long, conflicts_with_all = ["write", "method", "draw", "slurm", "report", "github"])]
    pub rank: bool,
    /// Also print each result as an annotation for GitHub Actions
    #[arg(long, conflicts_with = "json")]
    pub github: bool,
    /// Also say when work starts, and print each proof and the effort behind it
    #[arg(long, short)]
    pub verbose: bool,
    #[command(flatten)]
    pub batch: Batch,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub search: Search,
}

/// The arguments of `learn`.
#[derive(Debug, Args)]
pub struct Learn {
    /// The folder that receives the models
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// CPU time for the whole of it, such as 90s, 20m or 2h
    #[arg(long, value_name = "TIME", default_value = "20m", value_parser = budget)]
    pub budget: Duration,
    /// Seeds every random choice
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// For Why3: CPU seconds for one goal; for Where4, for one prover on it; for SMT-LIB, for one query [default: 10]
    #[arg(long, value_name = "SECS", allow_negative_numbers = true)]
    pub timeout: Option<Seconds>,
    /// What to train; an unknown name lists the known ones [default: what the default method uses]
    #[arg(long, value_name = "NAME")]
    pub method: Option<String>,
    /// Start from random weights instead of the current model's
    #[arg(long)]
    pub from_scratch: bool,
    /// Run the provers as job arrays of Slurm's; --jobs then also gives the cores of each task [default: 1]
    #[arg(long)]
    pub slurm: bool,
    #[command(flatten)]
    pub common: Common,
}

/// The arguments of `bench`.
#[derive(Debug, Args)]
pub struct Bench {
    /// Methods, rival tools, files with a strategy for Z3, or CSV files of published results (columns: file, theorem, one for each tool)
    #[arg(long, required = true, value_name = "PEER", num_args = 1..)]
    pub against: Vec<String>,
    /// Draw this many obligations at random [default: all]
    #[arg(long, value_name = "N")]
    pub sample: Option<std::num::NonZeroUsize>,
    /// Seeds the sample
    #[arg(long, value_name = "S", default_value_t = 1)]
    pub seed: u64,
    /// Also draw the cactus plot into this file
    #[arg(long, value_name = "FILE.svg")]
    pub plot: Option<PathBuf>,
    #[command(flatten)]
    pub batch: Batch,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub search: Search,
}

/// The arguments of `smt`, which follow Z3's grammar.
#[derive(Debug, Args)]
pub struct Smt {
    #[arg(long, action = clap::ArgAction::Help)]
    help: Option<bool>,
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub arguments: Vec<std::ffi::OsString>,
}

/// The arguments of `setup`.
#[derive(Debug, Args)]
pub struct Setup {
    /// Install the optional tools too
    #[arg(long)]
    pub all: bool,
    /// Print the commands without running them
    #[arg(long)]
    pub dry_run: bool,
}

/// The arguments of `register`.
#[derive(Debug, Args)]
pub struct Register {
    /// The configuration to change [default: $WHY3CONFIG, or else ~/.why3.conf]
    #[arg(long, short = 'C', value_name = "FILE")]
    pub config: Option<PathBuf>,
}

/// The arguments that Why3 passes to a prover.
#[derive(Debug, Args)]
pub struct Why3Prover {
    /// CPU seconds over all solvers, or 0 for no limit
    #[arg(long, value_name = "SECS")]
    pub timeout: f64,
    /// The task, in SMT-LIB
    pub task: PathBuf,
}

/// A time with a unit, or a plain number of seconds.
fn budget(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().or_else(|_| humantime::parse_duration(text).map(|time| time.as_secs_f64()));
    Ok(Seconds::try_from(seconds.map_err(|error| format!("{error}; give a time such as 90s, 20m or 2h"))?)?.0)
}

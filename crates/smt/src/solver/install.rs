//! Finds Z3 and cvc5, and says how to get the makers' Z3.

use std::ffi::OsString;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context as _, Result};
use proofmend_core::{Need, Tool};
use proofmend_run::programs::{PROBE_TIME, chosen, data_folder, stamp, version};
use proofmend_run::{Halt, Key, Process, read_from};

use super::Pipe;
use crate::script::Context;

/// The release of Z3 that `setup` gets from its makers.
pub const Z3_RELEASE: &str = "5.5.0";
/// The SHA-256 of its wheels for Linux and macOS, on x86-64 and ARM.
const WHEELS: [&str; 4] = [
    "fd14a8733748c4e5a6f8aa458ab592753436c97ee0900a17bcfd6f618bc7d060",
    "c5b8e9128dc835a341ab603541e8439af2c8643ee90900f77dc37e8edd6442f4",
    "a48f023c77cbd15a9b1a91289e72a4cf186670478a06434e1bc77c98c76b2374",
    "e891d3a0e31f5899d3beed8345b4565787cb59d9e2bb205ec86a776674096e89",
];
/// Below this size, lean loading saves nothing.
const LEAN_BYTES: usize = 32 << 10;

fn makers_folder() -> Option<PathBuf> {
    Some(data_folder()?.join(format!("z3-{Z3_RELEASE}")))
}

/// The makers' Z3, if `setup` has installed it.
pub fn makers_z3() -> Option<PathBuf> {
    Some(makers_folder()?.join("bin/z3")).filter(|program| program.is_file())
}

/// The Z3 that `PROOFMEND_Z3` names, or else the makers', or else the first on `PATH` that is not this program.
pub fn z3() -> Result<PathBuf> {
    let itself = std::env::current_exe().and_then(std::fs::canonicalize).ok();
    let is_other = |path: &PathBuf| std::fs::canonicalize(path).ok() != itself;
    if let Some(name) = chosen("PROOFMEND_Z3") {
        let found = which::which(&name).ok().filter(is_other);
        return found.with_context(|| format!("PROOFMEND_Z3 names {}, which is not a Z3", name.display()));
    }
    let found = makers_z3().or_else(|| which::which_all("z3").ok()?.find(is_other));
    found.context("Z3 was not found: no `z3` is on PATH; run `proofmend setup`")
}

/// The solvers of one run.
#[derive(Debug, Clone)]
pub struct Solvers {
    pub z3: PathBuf,
    /// Every Z3 gets these.
    pub flags: Vec<OsString>,
    pub cvc5: Option<PathBuf>,
    /// The bytes that one may use.
    pub memory: u64,
    /// Whether Z3 may load a query in another way than it does by itself.
    pub lean: bool,
}

impl Solvers {
    pub fn find(with_cvc5: bool, memory: u64) -> Result<Self> {
        let cvc5 = with_cvc5.then(|| which::which("cvc5").ok()).flatten();
        Ok(Self { z3: z3()?, flags: Vec::new(), cvc5, memory, lean: true })
    }

    /// Changes with the programs' files.
    pub fn id(&self) -> Key {
        Key::of(&(stamp(&self.z3), self.cvc5.as_deref().map(stamp), self.memory))
    }

    pub fn start_z3(&self) -> Result<Pipe, Halt> {
        Pipe::start(Command::new(&self.z3).args(["-in", "-smt2"]).args(&self.flags), self.memory)
    }

    /// A new Z3 that is on its way to the state of `context`. With `once` it need only be fit for tactics.
    pub fn load(&self, context: &Context, once: bool) -> Result<Pipe, Halt> {
        let mut pipe = self.start_z3()?;
        if once && self.suits_lean(context, context.body().len()) {
            pipe.begin_lean();
        }
        pipe.whisper(context.for_z3());
        Ok(pipe)
    }

    /// Whether so many bytes for a context are worth [`Pipe::begin_lean`].
    pub fn suits_lean(&self, context: &Context, bytes: usize) -> bool {
        self.lean && bytes >= LEAN_BYTES && context.admits_lean()
    }

    /// cvc5 at work on the assertions of `context`. It reads a file: on a pipe, 1.0 misreads symbols of several lines.
    pub fn start_cvc5(&self, flags: &[String], context: &Context) -> Result<Pipe, Halt> {
        let program = self.cvc5.as_ref().ok_or(Halt::Ended("cvc5 is not installed".into()))?;
        let script = [&context.in_one_piece()[..], b"(check-sat)\n(get-model)\n"].concat();
        let file = tempfile::tempfile().and_then(|file| file.write_all_at(&script, 0).map(|()| file));
        let file = file.map_err(|error| Halt::Ended(format!("its input cannot be written: {error}")))?;
        let fixed = ["--lang=smt2", "--produce-models", "--no-incremental", "--quiet", "/dev/stdin"];
        Pipe::start(read_from(Command::new(program).args(flags).args(fixed), &file), self.memory)
    }
}

/// What `doctor` and `setup` know of the solvers.
pub fn tools() -> Vec<Tool> {
    let state = |program: Result<PathBuf>| {
        let found = program.and_then(|program| Ok(format!("{} at {}", version(&program)?, program.display())));
        found.map_err(|error| format!("{error:#}"))
    };
    let makers = state(makers_z3().context("not found"));
    let has_pip = || Process::output(Command::new("python3").args(["-m", "pip", "--version"]), PROBE_TIME).is_ok();
    let packages = if makers.is_ok() || has_pip() { &[][..] } else { &["python3-pip"] };
    // pip takes checksums only from a file.
    let script = r#"echo "$1" | python3 -m pip install --quiet --no-deps --only-binary=:all: --require-hashes --upgrade -r /dev/stdin --target "$2""#;
    let wheel = format!("z3-solver=={Z3_RELEASE}.0{}", WHEELS.map(|hash| format!(" --hash=sha256:{hash}")).concat());
    let command = makers_folder()
        .and_then(|folder| Some(["sh", "-c", script, "sh", &wheel, folder.to_str()?].map(str::to_owned).into()));
    let tool =
        |name, need, state, packages, elsewhere| Tool { name, need, state, packages, command: Vec::new(), elsewhere };
    vec![
        tool("z3", Need::Always, state(z3()), &["z3"][..], "put z3 on PATH"),
        Tool {
            command: command.unwrap_or_default(),
            ..tool(
                "z3 (the makers' release)",
                Need::Usual,
                makers,
                packages,
                "install Python's pip, and run `proofmend setup`",
            )
        },
        tool("cvc5", Need::Usual, state(which::which("cvc5").ok().context("not found")), &["cvc5"], "put cvc5 on PATH"),
    ]
}

//! Finds the installed Coq or Rocq.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proofmend_run::Process;

/// The oldest release whose protocol is spoken.
const OLDEST: (u32, u32) = (8, 15);

/// One installation.
#[derive(Debug, Clone)]
pub struct Install {
    /// The `coqidetop` program.
    pub program: PathBuf,
    /// Its version, as it prints it.
    pub version: String,
    /// The folder that holds `theories` and `user-contrib`.
    pub library: PathBuf,
}

impl Install {
    /// Looks in `$COQBIN` if that is set, as Coq's own makefiles do, and otherwise on `PATH`.
    pub fn find() -> Result<Self> {
        let folders = std::env::var_os("COQBIN").filter(|bin| !bin.is_empty()).or_else(|| std::env::var_os("PATH"));
        let here = std::env::current_dir()?;
        let program = std::env::split_paths(&folders.unwrap_or_default())
            .flat_map(|folder| ["coqidetop.opt", "coqidetop"].map(|name| here.join(&folder).join(name)))
            .find(|path| which::which(path).is_ok())
            .context("Coq was not found: no `coqidetop` is on PATH or in COQBIN; run `proofmend setup`")?;
        Self::at(&program).with_context(|| format!("{} does not work; run `proofmend doctor`", program.display()))
    }

    fn at(program: &Path) -> Result<Self> {
        let ask = |flag: &str| Process::output(Command::new(program).arg(flag), Duration::from_secs(5));
        let version = ask("-print-version")?.split_whitespace().next().unwrap_or_default().to_owned();
        let mut numbers = version.split(|c: char| !c.is_ascii_digit()).map(str::parse::<u32>);
        let release = numbers.next().and_then(Result::ok).zip(numbers.next().and_then(Result::ok));
        ensure!(
            release >= Some(OLDEST),
            "its version is `{version}`, and {}.{} or later is needed",
            OLDEST.0,
            OLDEST.1
        );
        Ok(Self { program: program.to_owned(), version, library: ask("-where")?.trim().into() })
    }

    /// Where CoqHammer is, and which of its provers are.
    pub fn hammer(&self) -> Result<String> {
        let folder = self.library.join("user-contrib/Hammer");
        ensure!(folder.join("Plugin/Hammer.vo").is_file(), "CoqHammer is not installed; run `proofmend setup --all`");
        let provers: Vec<&str> =
            ["eprover", "cvc4", "vampire", "z3_tptp"].into_iter().filter(|name| which::which(name).is_ok()).collect();
        ensure!(!provers.is_empty(), "CoqHammer has no prover on PATH; run `proofmend setup --all`");
        Ok(format!("at {}, with {}", folder.display(), provers.join(" and ")))
    }

    /// The `Require` line for one of the standard library's modules.
    pub fn require(&self, module: &str) -> String {
        let root = if self.version.starts_with("8.") { "Coq" } else { "Stdlib" };
        format!("From {root} Require Import {module}.")
    }
}

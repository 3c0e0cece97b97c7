//! Finds Why3 and the provers. The user's configuration is only read.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use proofmend_core::Source;
use proofmend_run::programs::{PROBE_TIME, version};
use proofmend_run::{Process, merge_output};
use proofmend_smt::{STRATEGY_FILE, Z3_RELEASE, makers_z3, read_strategy};

use super::conf::{self, Section};
use super::prover::{Family, Prover};

/// The name under which proofmend is registered as a prover.
pub const OWN_NAME: &str = "proofmend";

/// One installation.
pub struct Install {
    pub program: PathBuf,
    /// The `[main]` section: Why3's folders and load path.
    pub main: Section,
    /// The automatic provers, in the order of their families.
    pub provers: Vec<Prover>,
    /// The entries of the provers' variants that give counterexamples.
    pub refuters: Vec<Section>,
    /// The provers that are configured and cannot be run, with the reason.
    pub broken: Vec<String>,
}

impl Install {
    /// Takes the provers of the user's `why3.conf`, or where it names none, those that Why3 detects.
    pub fn find() -> Result<Self> {
        Self::read(None, &proofmend_run::Scratch::new()?.path().join("why3.conf"))
    }

    /// The same for another file, to which Why3 adds the provers that it detects if it names none.
    pub fn configured_in(file: &Path) -> Result<Self> {
        Self::read(Some(file), file)
    }

    fn read(given: Option<&Path>, detected: &Path) -> Result<Self> {
        let program =
            which::which("why3").ok().context("Why3 was not found: no `why3` is on PATH; run `proofmend setup`")?;
        let program = std::path::absolute(program)?;

        let config = |action: &str, file: Option<&Path>| {
            let mut command = Command::new(&program);
            command.args(["config", action]).args(file.iter().flat_map(|file| [Path::new("-C"), file]));
            match Process::spawn(merge_output(&mut command), 1 << 32)?.finish(PROBE_TIME) {
                (text, None) => Ok(conf::parse(&text).into_iter().map(|(_, section)| section).collect::<Vec<_>>()),
                (text, Some(halt)) => {
                    bail!("`why3 config {action}` {halt}; Why3 1.5 or later is needed: {}", text.trim())
                }
            }
        };
        let automatic = |section: &Section| {
            section.kind == "prover" && section.get("interactive") != "true" && section.get("name") != OWN_NAME
        };
        let mut sections = if given.is_none_or(Path::exists) { config("show", given)? } else { Vec::new() };
        let main_of = |sections: &[Section]| sections.iter().find(|section| section.kind == "main").cloned();
        let main = main_of(&sections);
        if !sections.iter().any(automatic) {
            config("detect", Some(detected))?;
            sections = config("show", Some(detected))?;
        }
        let mut main = main.or(main_of(&sections)).context("Why3 shows no [main] section")?;
        for (key, variable) in [("datadir", "WHY3DATA"), ("libdir", "WHY3LIB")] {
            if main.get(key).is_empty() {
                let built_in = || Process::output(Command::new(&program).arg(format!("--print-{key}")), PROBE_TIME);
                let folder = std::env::var(variable).or_else(|_| built_in())?;
                main = main.with(key, folder.trim_end_matches('\n'));
            }
        }
        let mut install = Self { program, main, provers: Vec::new(), refuters: Vec::new(), broken: Vec::new() };
        for section in sections.into_iter().filter(automatic) {
            match section.get("alternative").as_str() {
                "" | "strings" => install.add(section, true),
                "counterexamples" => install.refuters.push(section),
                _ => {}
            }
        }
        install.strangers().into_iter().for_each(|section| install.add(section, false));
        install.provers.sort_by_key(|prover| (!prover.known, prover.family, prover.name.to_string()));
        Ok(install)
    }

    /// Like [`Install::find`], and fails if there is no prover.
    pub fn with_provers() -> Result<Self> {
        let install = Self::find()?;
        let reasons: String = install.broken.iter().map(|reason| format!("; {reason}")).collect();
        ensure!(!install.provers.is_empty(), "Why3 has no prover: run `proofmend setup`{reasons}");
        Ok(install)
    }

    /// Adds the newest Z3 once more, with the strategy that `learn` wrote for SMT-LIB into this folder, if there is one.
    pub fn add_strategy(&mut self, folder: &Path) -> Result<()> {
        let (file, is_z3) = (folder.join(STRATEGY_FILE), |prover: &&Prover| {
            prover.family == Family::Z3 && prover.name.alternative.is_empty()
        });
        let Some(z3) = self
            .provers
            .iter()
            .filter(is_z3)
            .max_by(|a, b| a.release().total_cmp(&b.release()))
            .filter(|_| file.is_file())
        else {
            return Ok(());
        };
        let setting = format!("tactic.default_tactic={}", read_strategy(&file)?.replace('%', "%%"));
        let command = format!("{} {}", z3.entry.get("command"), shlex::try_quote(&setting)?);
        let entry = z3.entry.clone().only(&["name", "driver"]);
        self.add(entry.with("version", format!("{}+learned", z3.name.version)).with("command", command), false);
        Ok(())
    }

    /// Whether a prover may be used. A session has to replay with the user's Why3, so it takes only those
    /// which that knows, if there are any.
    fn admits(&self, prover: &Prover, write: bool) -> bool {
        prover.known || !write || self.provers.iter().all(|prover| !prover.known)
    }

    /// The provers for a file.
    pub fn provers_for(&self, source: &Source, write: bool) -> Vec<&Prover> {
        let has_strings = crate::locate::imports(&source.text).iter().any(|file| file == Path::new("string"));
        let suits =
            |prover: &&Prover| self.admits(prover, write) && (prover.name.alternative.is_empty() || has_strings);
        self.provers.iter().filter(suits).collect()
    }

    /// What the user should know of the provers.
    pub fn notes(&self, write: bool) -> Vec<String> {
        let strangers: Vec<&Prover> = self.provers.iter().filter(|prover| write && !prover.known).collect();
        let note = strangers.first().map(|first| {
            let names = strangers.iter().map(|prover| prover.name.to_string()).collect::<Vec<_>>().join(" and ");
            let fate = if self.admits(first, write) { "the session needs" } else { "the session does without" };
            format!("{fate} {names}, which Why3 does not know yet: `proofmend register` tells it")
        });
        self.broken.iter().cloned().chain(note).collect()
    }

    fn add(&mut self, section: Section, known: bool) {
        let name = section.get("name");
        match Prover::new(section, &self.main, known) {
            Ok(prover) => self.provers.push(prover),
            Err(error) => self.broken.push(format!("{name} is left out: {error:#}")),
        }
    }

    /// The first of these drivers that this Why3 has.
    pub fn first_driver<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        let folder = Path::new(&self.main.get("datadir")).join("drivers");
        names.iter().copied().find(|name| folder.join(format!("{name}.drv")).is_file())
    }

    /// Entries for cvc5 and the makers' Z3, where Why3 has none. They borrow the drivers of their forerunners.
    fn strangers(&self) -> Vec<Section> {
        let entry = |name: &str, version: &str, program: &Path, [time, steps]: [&str; 2], drivers: &[&str]| {
            let program = shlex::try_quote(program.to_str()?).ok()?;
            let section = Section::new("prover").with("name", name).with("version", version);
            let section = section.with("command", format!("{program} {time} %f"));
            Some(
                section
                    .with("command_steps", format!("{program} {steps} %f"))
                    .with("driver", self.first_driver(drivers)?),
            )
        };
        let lacks = |family, version: &str| {
            !self.provers.iter().any(|prover| prover.family == family && prover.name.version.starts_with(version))
        };
        let cvc5 = which::which("cvc5").ok().filter(|_| lacks(Family::Cvc5, "")).and_then(|program| {
            let flags = ["--tlimit=%t000", "--rlimit=%S"].map(|limit| format!("--force-logic=ALL --lang=smt2 {limit}"));
            entry("CVC5", &version(&program).ok()?, &program, [&flags[0], &flags[1]], &["cvc5", "cvc4_17"])
        });
        let z3 = makers_z3().filter(|_| lacks(Family::Z3, Z3_RELEASE)).and_then(|program| {
            let seeds = "-smt2 sat.random_seed=42 nlsat.randomize=false smt.random_seed=42 -st";
            let flags = ["-T:%t", "rlimit=%S"].map(|limit| format!("{seeds} {limit}"));
            entry("Z3", Z3_RELEASE, &program, [&flags[0], &flags[1]], &["z3_487", "z3_471"])
        });
        cvc5.into_iter().chain(z3).collect()
    }
}

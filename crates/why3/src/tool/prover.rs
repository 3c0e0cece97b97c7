//! One prover as Why3 configures it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use proofmend_run::Key;

use super::conf::Section;
use super::driver::Answers;

/// What provers are told their time limit is. Some count wall time, which runs on while they are suspended.
const NO_LIMIT: &str = "100000";

/// The kinds of prover that the models tell apart, in the order in which Why3's strategies run them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    AltErgo,
    Cvc4,
    Z3,
    Cvc5,
    Other,
}

impl Family {
    pub const ALL: [Self; 5] = [Self::AltErgo, Self::Cvc4, Self::Z3, Self::Cvc5, Self::Other];

    pub fn reads_smt(self) -> bool {
        matches!(self, Self::Cvc4 | Self::Z3 | Self::Cvc5)
    }
}

/// How a session names a prover.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Name {
    pub name: String,
    pub version: String,
    pub alternative: String,
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)?;
        if self.alternative.is_empty() { Ok(()) } else { write!(f, " ({})", self.alternative) }
    }
}

/// An automatic prover that can be run.
#[derive(Debug)]
pub struct Prover {
    pub name: Name,
    pub family: Family,
    /// Whether the user's Why3 knows it, and so can replay its proofs.
    pub known: bool,
    /// The file that says how tasks are printed for it.
    pub driver: PathBuf,
    pub answers: Answers,
    /// Its entry for `why3.conf`.
    pub entry: Section,
    /// Changes with its command line and its program file.
    pub id: Key,
    words: Vec<String>,
}

impl Prover {
    /// The prover of a `[prover]` section. `main` is the `[main]` section.
    pub fn new(entry: Section, main: &Section, known: bool) -> Result<Self> {
        let name =
            Name { name: entry.get("name"), version: entry.get("version"), alternative: entry.get("alternative") };
        let folders = |word: String| word.replace("%l", &main.get("libdir")).replace("%d", &main.get("datadir"));
        let words = shlex::split(&entry.get("command")).context("its command has an open quote")?;
        let words: Vec<String> = words.into_iter().map(folders).collect();
        let program = words.first().context("it has no command")?;
        let file = which::which(program).with_context(|| format!("cannot find {program}"))?.metadata()?;
        let driver = match entry.get("driver") {
            path if path.contains(['/', '.']) => std::path::absolute(path)?,
            short => Path::new(&main.get("datadir")).join(format!("drivers/{short}.drv")),
        };
        let family = match name.name.to_lowercase().as_str() {
            "alt-ergo" => Family::AltErgo,
            "cvc4" => Family::Cvc4,
            "z3" => Family::Z3,
            "cvc5" => Family::Cvc5,
            _ => Family::Other,
        };
        let id = Key::of(&(&words, &name.version, file.len(), file.modified()?));
        Ok(Self { answers: Answers::read(&driver)?, name, family, known, driver, entry, id, words })
    }

    /// Its major version, with the minor one as hundredths.
    pub fn release(&self) -> f32 {
        let numbers = self.name.version.split('.').map(|number| number.parse().unwrap_or(0.0));
        numbers.zip([1.0, 0.01]).map(|(number, unit): (f32, f32)| number * unit).sum()
    }

    /// Its command for a task. As in Why3, one without `%f` reads the task from standard input.
    pub fn command(&self, task: &Path, memory: u64) -> Command {
        let mut command = Command::new(&self.words[0]);
        if !self.words.iter().any(|word| word.contains("%f")) {
            command = Command::new("/bin/sh");
            command.args(["-c", r#"exec "$@" < "$0""#]).arg(task).arg(&self.words[0]);
        }
        for word in &self.words[1..] {
            let limited =
                word.replace("%t", NO_LIMIT).replace("%.t", NO_LIMIT).replace("%T", &format!("{NO_LIMIT}000"));
            let word = limited.replace("%m", &(memory >> 20).to_string()).replace("%%", "%");
            command.arg(word.replace("%f", &task.to_string_lossy()));
        }
        command
    }
}

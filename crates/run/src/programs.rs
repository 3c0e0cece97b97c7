//! Where installed programs are, and how to tell that one has changed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};

use crate::Process;

/// The CPU time that a program may take to say what it is.
pub const PROBE_TIME: Duration = Duration::from_secs(20);

/// A file's size and time of change, if it is there.
pub type Stamp = Option<(u64, SystemTime)>;

/// The [`Stamp`] of a file.
pub fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().and_then(|file| Some((file.len(), file.modified().ok()?)))
}

/// The path that an environment variable gives, unless it is unset or empty.
pub fn chosen(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The folder for what `setup` puts on this machine.
pub fn data_folder() -> Option<PathBuf> {
    chosen("PROOFMEND_DATA").or_else(|| Some(dirs::data_dir()?.join("proofmend")))
}

/// The version that a program prints.
pub fn version(program: &Path) -> Result<String> {
    let words = Process::output(Command::new(program).arg("--version"), PROBE_TIME)?;
    let number = words.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    Ok(number.with_context(|| format!("{} prints no version", program.display()))?.to_owned())
}

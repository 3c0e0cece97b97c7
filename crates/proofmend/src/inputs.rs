//! From the paths on the command line to source files, by language.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use proofmend_core::{Language, Source};
use walkdir::{DirEntry, WalkDir};

/// The files that a command works on.
pub struct Inputs<'l> {
    /// Each language that has files, with them.
    pub groups: Vec<(&'l dyn Language, Vec<Source>)>,
    /// The paths that cannot be used, and why.
    pub failures: Vec<(PathBuf, anyhow::Error)>,
}

impl<'l> Inputs<'l> {
    /// Reads the named files, and those in the named folders in sorted order, each once.
    ///
    /// Fails only if there is nothing at all to work on or to complain about.
    pub fn read(paths: &[PathBuf], languages: &[&'l dyn Language]) -> Result<Self> {
        let mut groups: Vec<_> = languages.iter().map(|&language| (language, Vec::new())).collect();
        let (mut failures, mut seen) = (Vec::new(), HashSet::new());
        for root in paths {
            let walk = WalkDir::new(root).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| entry.depth() == 0 || !skipped(entry)) {
                let (path, named) = match entry {
                    Ok(entry) if entry.path().is_dir() => continue,
                    Ok(entry) => (entry.path().to_owned(), entry.depth() == 0),
                    Err(error) => {
                        let path = error.path().unwrap_or(root).to_owned();
                        failures.push((path, error.into_io_error().map_or(anyhow!("the links loop"), Into::into)));
                        continue;
                    }
                };
                let language = language_of(&path, languages);
                if (named || language.is_some()) && seen.insert(fs::canonicalize(&path).unwrap_or(path.clone())) {
                    let language = language.with_context(|| format!("unknown file ending; {}", endings(languages)));
                    match language.and_then(|index| Ok((index, read(&path)?))) {
                        Ok((index, file)) if named || languages[index].claims(&file) => groups[index].1.push(file),
                        Ok(_) => {}
                        Err(error) => failures.push((path, error)),
                    }
                }
            }
        }
        groups.retain(|(_, sources)| !sources.is_empty());
        ensure!(groups.len() + failures.len() > 0, "found no file to work on; {}", endings(languages));
        Ok(Self { groups, failures })
    }

    /// Every file, with its language.
    pub fn files(&self) -> impl Iterator<Item = (&'l dyn Language, &Source)> {
        self.groups.iter().flat_map(|(language, sources)| sources.iter().map(|source| (*language, source)))
    }
}

/// Hidden entries belong to other tools, build folders hold copies of the sources, and the Coq scripts
/// in the folder of a Why3 file's session are Why3's.
fn skipped(entry: &DirEntry) -> bool {
    let (name, path) = (entry.file_name(), entry.path());
    let has_source = || ["mlw", "why", "coma"].iter().any(|ending| path.with_extension(ending).is_file());
    let is_session = entry.file_type().is_dir() && path.join("why3session.xml").is_file() && has_source();
    let is_cargos =
        name == "target" && (path.join("CACHEDIR.TAG").is_file() || path.with_file_name("Cargo.toml").is_file());
    is_cargos || name.as_encoded_bytes().starts_with(b".") || name == "_build" || name == "_opam" || is_session
}

/// The number of the language that takes a file's ending.
pub fn language_of(path: &Path, languages: &[&dyn Language]) -> Option<usize> {
    let ending = path.extension()?.to_str()?;
    languages.iter().position(|language| language.extensions().contains(&ending))
}

fn endings(languages: &[&dyn Language]) -> String {
    let all = languages.iter().flat_map(|language| language.extensions());
    format!("proofmend reads{}", all.map(|ending| format!(" .{ending}")).collect::<String>())
}

/// Opening a named pipe would block for good.
pub fn read(path: &Path) -> Result<Source> {
    ensure!(fs::metadata(path)?.is_file(), "not a regular file");
    Source::read(path)
}

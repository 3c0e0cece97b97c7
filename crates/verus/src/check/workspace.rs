//! A copy of a file's crate in which drafts of the file are checked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use proofmend_core::{Edit, Settings, Source};
use proofmend_run::{Halt, Key, Process, Scratch, merge_output};
use verus_syn::{self as syn, Item};

use super::install::Verus;
use super::{Log, Report};
use crate::syntax::{Program, parse};

/// The packages that Verus itself provides.
const BUILT_IN: [&str; 6] =
    ["vstd", "builtin", "builtin_macros", "verus_builtin", "verus_builtin_macros", "verus_state_machines_macros"];
/// The most files of one crate.
const MOST_FILES: usize = 2000;

/// How hard Verus tries.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// As it does for the user.
    Full,
    /// Enough to say where a proof fails.
    Brief,
    /// Not at all: it only writes its queries down.
    Log,
}

pub struct Workspace<'w> {
    pub verus: &'w Verus,
    settings: &'w Settings,
    folder: Scratch,
    /// The copies of the file and of the crate's root.
    file: PathBuf,
    root: PathBuf,
    /// The copy of the package's folder and a lasting one for its builds, if Cargo must find its dependencies.
    package: Option<(PathBuf, PathBuf)>,
    edition: Option<String>,
    /// The texts of the crate's other files.
    pub others: Vec<String>,
}

/// Adds the files of the modules that `items` declare. Those of a file's own are in `folder`.
fn declared(items: &[Item], file: &Path, folder: &Path, found: &mut Vec<Source>) {
    for item in items {
        if let Some(Ok(inside)) = parse::verus_block(item) {
            declared(&inside.items, file, folder, found);
        }
        let Item::Mod(module) = item else { continue };
        let own = folder.join(module.ident.to_string().trim_start_matches("r#"));
        let chosen = module.attrs.iter().filter(|attribute| attribute.path().is_ident("path")).find_map(|attribute| {
            let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) =
                &attribute.meta.require_name_value().ok()?.value
            else {
                return None;
            };
            Some(file.with_file_name(path.value()))
        });
        match (&module.content, chosen) {
            (Some(content), _) => declared(&content.1, file, &own, found),
            (None, Some(path)) => gather(&path, &path.with_file_name(""), found),
            (None, None) => {
                [own.with_extension("rs"), own.join("mod.rs")].iter().for_each(|path| gather(path, &own, found))
            }
        }
    }
}

fn gather(file: &Path, folder: &Path, found: &mut Vec<Source>) {
    let path = file
        .canonicalize()
        .ok()
        .filter(|path| path.is_file() && found.len() < MOST_FILES && found.iter().all(|known| known.path != *path));
    let Some(source) = path.and_then(|path| Source::read(&path).ok()) else { return };
    let items = source.text.contains("mod ").then(|| parse::piece::<syn::File>(&source.text).ok()).flatten();
    found.push(source);
    items.iter().for_each(|inside| declared(&inside.items, file, folder, found));
}

/// The files of the crate that a file is in, the root first.
fn crate_of(file: &Path) -> Vec<Source> {
    let roots = file.ancestors().skip(1).flat_map(|folder| ["lib.rs", "main.rs"].map(|name| folder.join(name)));
    let files = |root: PathBuf| {
        let mut found = Vec::new();
        gather(&root, &root.with_file_name(""), &mut found);
        found
    };
    roots
        .chain([file.to_owned()])
        .map(files)
        .find(|files| files.iter().any(|source| source.path == file))
        .unwrap_or_default()
}

/// Another file's text, in which a missing `decreases` does not stop Verus from checking this one.
fn waived(text: &str) -> String {
    let program = Program::read(text, []).unwrap_or_default();
    let lacking = program
        .functions
        .iter()
        .filter(|function| program.lacks_measure(function) && function.mode == crate::syntax::Mode::Exec);
    let edits: Vec<Edit> = lacking
        .map(|function| Edit {
            range: function.start..function.start,
            text: "#[verifier::exec_allows_no_decreases_clause] ".into(),
        })
        .collect();
    Edit::apply(text, &edits)
}

impl<'w> Workspace<'w> {
    pub fn new(verus: &'w Verus, settings: &'w Settings, source: &Source) -> Result<Self> {
        let path = source.path.canonicalize().or_else(|_| std::path::absolute(&source.path))?;
        let (folder, files) = (Scratch::new()?, crate_of(&path));
        let root = files.first().map_or(path.clone(), |root| root.path.clone());
        let shadow = folder.path().canonicalize()?.join("tree");
        let copy = |path: &Path| shadow.join(path.strip_prefix("/").unwrap_or(path));
        let home = root.parent().filter(|folder| folder.ends_with("src")).and_then(Path::parent);
        let manifest =
            home.and_then(|home| fs::read_to_string(home.join("Cargo.toml")).ok()?.parse::<toml::Table>().ok());
        let dependencies =
            manifest.iter().filter_map(|manifest| manifest.get("dependencies")?.as_table()).flat_map(toml::Table::keys);
        let package = home.filter(|_| dependencies.into_iter().any(|name| !BUILT_IN.contains(&&**name)));
        let others: Vec<&Source> = files.iter().filter(|other| other.path != path).collect();
        for (own, text) in others.iter().map(|other| (&other.path, waived(&other.text))).chain([(&path, String::new())])
        {
            fs::create_dir_all(copy(own).with_file_name(""))?;
            fs::write(copy(own), text)?;
        }
        // All else that the crate may include or depend on is reached through links.
        let top = root.ancestors().filter(|folder| package.is_some() && folder.join("Cargo.toml").is_file()).last();
        let top = top.or(home).and_then(Path::parent).or(root.parent()).unwrap_or(&root);
        let is_linked = package.is_some() || files.iter().any(|source| source.text.contains("include"));
        for real in files
            .iter()
            .filter(|_| is_linked)
            .flat_map(|source| source.path.ancestors().skip(1))
            .filter(|folder| folder.starts_with(top))
        {
            for entry in fs::read_dir(real)?.flatten().map(|entry| entry.path()).filter(|entry| !copy(entry).exists()) {
                // Cargo writes its lock file.
                if entry.ends_with("Cargo.lock") {
                    fs::copy(&entry, copy(&entry)).map(drop)
                } else {
                    std::os::unix::fs::symlink(&entry, copy(&entry))
                }
                .ok();
            }
        }
        let builds = |home: &Path| {
            Some(proofmend_run::programs::data_folder()?.join(format!("verus-builds/{:016x}", Key::of(home).short())))
        };
        let workspace = Self {
            package: package.map(|home| (copy(home), builds(home).unwrap_or(folder.path().join("target")))),
            edition: manifest
                .as_ref()
                .and_then(|manifest| Some(manifest.get("package")?.get("edition")?.as_str()?.to_owned())),
            others: others.iter().map(|other| other.text.clone()).collect(),
            file: copy(&path),
            root: copy(&root),
            verus,
            settings,
            folder,
        };
        if workspace.package.is_some() {
            // This builds the dependencies, which no proof should pay for. The next run reports any fault.
            workspace.check(&source.text, Effort::Log).0.ok();
        }
        Ok(workspace)
    }

    fn command(&self) -> Command {
        let Some((package, builds)) = &self.package else {
            let mut command = Command::new(&self.verus.program);
            command.current_dir(self.folder.path()).arg(&self.root).args(["--crate-type=lib", "--error-format=json"]);
            command.args(self.edition.iter().map(|edition| format!("--edition={edition}")));
            let stem = self.root.file_stem().and_then(|stem| stem.to_str());
            let is_name = stem.is_some_and(|stem| {
                stem.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
                    && !["vstd", "core", "std", "alloc"].contains(&stem)
            });
            command.args((!is_name).then_some("--crate-name=draft"));
            return command;
        };
        let mut command = Command::new(self.verus.home.join("cargo-verus"));
        command.current_dir(package).args(["focus", "--target-dir"]).arg(builds).args(["--message-format=json", "--"]);
        command
    }

    fn is_ours(&self, name: &str) -> bool {
        // Cargo names files from the root of its workspace.
        let name = Path::new(name);
        if name.is_relative() {
            self.package.is_some() && self.file.ends_with(name)
        } else {
            name.canonicalize().is_ok_and(|path| path == self.file)
        }
    }

    /// Runs Verus with `text` in the file's place. Also gives the CPU seconds that it took.
    pub fn check(&self, text: &str, effort: Effort) -> (Result<Report>, f64) {
        let (mut command, logs) = (self.command(), self.folder.path().join("logs"));
        command.args(["--output-json", "--num-threads=1", "--triggers-mode=silent"]);
        if effort == Effort::Log {
            // The limit also bounds the evaluation that these two kinds of step begin with.
            let uses = |word| text.contains(word) || self.others.iter().any(|other| other.contains(word));
            let limit = if uses("compute") {
                "10"
            } else if uses("bit_vector") {
                "0.2"
            } else {
                "0.001"
            };
            command
                .args([
                    "--no-auto-recommends-check",
                    "--multiple-errors=0",
                    "--log=smt",
                    "--rlimit",
                    limit,
                    "--log-dir",
                ])
                .arg(&logs);
            fs::remove_dir_all(&logs).ok();
        } else if effort == Effort::Brief {
            command.args(["--no-auto-recommends-check", "--multiple-errors=3", "--rlimit=1"]);
        } else {
            command.arg("--no-auto-recommends-check");
        }
        let started =
            fs::write(&self.file, text).and_then(|()| Process::spawn(merge_output(&mut command), self.settings.memory));
        let mut process = match started {
            Ok(process) => process,
            Err(error) => {
                return (Err(error).with_context(|| format!("cannot run {}", command.get_program().display())), 0.0);
            }
        };
        // Cargo may have to build the dependencies first.
        let limit = self.settings.command_timeout + Duration::from_secs(if self.package.is_some() { 1200 } else { 0 });
        let report = match process.finish(limit) {
            (_, Some(halt @ (Halt::Cpu | Halt::Wall | Halt::Interrupted))) => Err(anyhow!("Verus {halt}")),
            (output, _) => Report::read(&output, |name| self.is_ours(name)).with_context(|| {
                let words: Vec<&str> = output
                    .lines()
                    .filter(|line| !line.starts_with(['{', '}', ' ']) && !line.is_empty())
                    .take(4)
                    .collect();
                format!("Verus ended without a verdict: {}", words.join(" "))
            }),
        };
        (report, process.cpu().as_secs_f64())
    }

    /// The queries about the file that the last run with [`Effort::Log`] wrote.
    pub fn log(&self, text: &str) -> Result<Log> {
        let files = walkdir::WalkDir::new(self.folder.path().join("logs")).sort_by_file_name().into_iter().flatten();
        let scripts = files
            .filter(|entry| entry.path().extension().is_some_and(|ending| ending == "smt2"))
            .map(|entry| fs::read_to_string(entry.path()));
        Ok(Log::read(&scripts.collect::<Result<Vec<_>, _>>()?, text, |name| self.is_ours(name)))
    }
}

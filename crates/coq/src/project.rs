//! How a file is built: load paths and flags from `_CoqProject`, `_RocqProject` or dune.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::dune;
use crate::install::Install;

const PROJECT_FILES: [&str; 2] = ["_RocqProject", "_CoqProject"];

/// One `-Q` or `-R` flag.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct Binding {
    /// The folder of the sources.
    pub sources: PathBuf,
    /// The folder of the compiled files.
    pub compiled: PathBuf,
    /// The logical name.
    pub name: String,
    /// Whether libraries may be named without their prefix, as under `-R`.
    pub implicit: bool,
}

/// The build settings that apply to a file.
#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Serialize)]
pub struct Project {
    /// The folder from which Coq would be run.
    pub root: PathBuf,
    /// The project's own load path.
    pub bindings: Vec<Binding>,
    /// Other flags for Coq.
    pub flags: Vec<String>,
    /// The command that compiles the project, run in `root`.
    pub build: String,
}

impl Project {
    /// The project of the file at the canonical path `file`: the nearest one above it.
    pub fn find(file: &Path, install: &Install) -> Result<Self> {
        for folder in file.ancestors().skip(1) {
            if let Some(name) = PROJECT_FILES.iter().find(|name| folder.join(name).is_file()) {
                let path = folder.join(name);
                return Self::read(folder, name).with_context(|| format!("cannot use {}", path.display()));
            } else if folder.join("dune-project").is_file()
                && let Some(project) = dune::project(folder, file)?
            {
                return Ok(project);
            }
        }
        Ok(Self::installed(file, install).unwrap_or_else(|| Self {
            root: file.parent().unwrap_or(file).to_owned(),
            build: "coqc on each file that this one requires".into(),
            ..Self::default()
        }))
    }

    /// An installed library has no project file, but its place gives its name.
    fn installed(file: &Path, install: &Install) -> Option<Self> {
        let library = fs::canonicalize(&install.library).ok()?;
        let mut parts = file.strip_prefix(&library).ok()?.iter().map(|part| part.to_str());
        let (root, name, flags) = match (parts.next()??, parts.next()??) {
            ("user-contrib", name) => (library.join("user-contrib").join(name), name, vec![]),
            ("theories", part) => {
                let name = if install.version.starts_with("8.") { "Coq" } else { "Corelib" };
                (library.join("theories"), name, (part == "Init").then(|| "-noinit".into()).into_iter().collect())
            }
            _ => return None,
        };
        let binding = Binding { sources: root.clone(), compiled: root.clone(), name: name.into(), implicit: true };
        Some(Self { root, bindings: vec![binding], flags, build: "the library's own build".into() })
    }

    fn read(root: &Path, name: &str) -> Result<Self> {
        let text = fs::read_to_string(root.join(name))?;
        let dune_built = root.join("_build/default");
        let build = if root.join("Makefile").is_file() {
            "make".into()
        } else if root.join("dune-project").is_file() {
            "dune build".into()
        } else {
            format!("coq_makefile -f {name} -o CoqMakefile && make -f CoqMakefile")
        };
        let mut project = Self { root: root.to_owned(), build, ..Self::default() };
        let mut words = project_words(text.trim_start_matches('\u{feff}'))?.into_iter();
        while let Some(word) = words.next() {
            let mut argument = || words.next().with_context(|| format!("`{word}` lacks an argument"));
            match word.as_str() {
                "-Q" | "-R" => {
                    let folder = argument()?;
                    let real = |path: PathBuf| fs::canonicalize(&path).unwrap_or(path);
                    let (mut sources, mut compiled) = (real(root.join(&folder)), real(root.join(&folder)));
                    if let Ok(inside) = Path::new(&folder).strip_prefix("_build/default") {
                        sources = real(root.join(inside));
                    } else if dune_built.join(&folder).is_dir() && !has_compiled_files(&sources) {
                        compiled = real(dune_built.join(&folder));
                    }
                    project.bindings.push(Binding { sources, compiled, name: argument()?, implicit: word == "-R" });
                }
                "-I" => project.flags.extend([word.clone(), root.join(argument()?).to_string_lossy().into_owned()]),
                "-arg" => project.flags.extend(argument_words(&argument()?)),
                "-impredicative-set" => project.flags.push(word),
                _ => {}
            }
        }
        Ok(project)
    }

    /// The flags that start Coq on `file`.
    pub fn arguments(&self, file: &Path) -> Vec<OsString> {
        let mut arguments: Vec<OsString> = Vec::new();
        for Binding { compiled, name, implicit, .. } in &self.bindings {
            arguments.extend([if *implicit { "-R" } else { "-Q" }.into(), compiled.into(), name.into()]);
        }
        arguments.extend(self.flags.iter().map(OsString::from));
        arguments.extend(["-top".into(), self.module_name(file).into()]);
        arguments
    }

    /// The logical name of a source file. A path that is no Coq identifier gets the name `Top`.
    fn module_name(&self, file: &Path) -> String {
        let stem = file.with_extension("");
        let inside =
            self.bindings.iter().filter_map(|binding| Some((binding, stem.strip_prefix(&binding.sources).ok()?)));
        let (prefix, path) = match inside.rev().min_by_key(|(_, path)| path.iter().count()) {
            Some((binding, path)) => (binding.name.as_str(), path),
            None => ("", Path::new(stem.file_name().unwrap_or_default())),
        };
        let path = path.iter().map(|part| part.to_str().unwrap_or_default());
        let parts: Vec<&str> = prefix.split('.').filter(|part| !part.is_empty()).chain(path).collect();
        let valid = |part: &&str| crate::lexer::is_name(part) && part.chars().all(crate::lexer::is_word_char);
        if parts.iter().all(valid) { parts.join(".") } else { "Top".into() }
    }

    /// The source of a compiled library, if it is one of this project's.
    pub fn source_of(&self, compiled: &Path) -> Option<PathBuf> {
        let compiled = fs::canonicalize(compiled).ok()?;
        let bound = self
            .bindings
            .iter()
            .find_map(|binding| Some(binding.sources.join(compiled.strip_prefix(&binding.compiled).ok()?)));
        let source = bound.or_else(|| (compiled.parent() == Some(&self.root)).then_some(compiled))?.with_extension("v");
        source.is_file().then_some(source)
    }

    /// Every source file of the project.
    pub fn sources(&self) -> Vec<PathBuf> {
        let bound = self.bindings.iter().map(|binding| walkdir::WalkDir::new(&binding.sources));
        let walks = bound.chain([walkdir::WalkDir::new(&self.root).max_depth(1)]);
        let entries =
            walks.flat_map(|walk| walk.into_iter().filter_entry(|entry| entry.file_name() != "_build").flatten());
        entries
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.extension().is_some_and(|end| end == "v"))
            .collect()
    }

    /// What to tell a user whose `Require` failed.
    pub fn advice(&self) -> String {
        format!(
            "If the library is part of this project, compile it first: in {}, run {}",
            self.root.display(),
            self.build
        )
    }
}

fn has_compiled_files(folder: &Path) -> bool {
    walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "_build")
        .flatten()
        .any(|entry| entry.path().extension().is_some_and(|end| end == "vo"))
}

/// The words of a project file: `#` starts a comment, and double quotes keep a word together.
pub fn project_words(mut text: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start();
        if text.is_empty() {
            return Ok(words);
        } else if text.starts_with('#') {
            text = text.split_once('\n').map_or("", |(_, rest)| rest);
        } else if let Some(quoted) = text.strip_prefix('"') {
            let Some((word, rest)) = quoted.split_once('"') else { bail!("a quotation never ends") };
            words.push(word.to_owned());
            text = rest;
        } else {
            let (word, rest) = text.split_at(text.find(|c: char| c.is_whitespace() || c == '#').unwrap_or(text.len()));
            words.push(word.to_owned());
            text = rest;
        }
    }
}

/// The flags in one `-arg`: blanks split them, except between single quotes.
pub fn argument_words(argument: &str) -> Vec<String> {
    let mut quoted = false;
    let words = argument.split(|c: char| {
        quoted ^= c == '\'';
        c.is_whitespace() && !quoted
    });
    words.filter(|word| !word.is_empty()).map(|word| word.replace('\'', "")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn project_files_give_bindings_flags_and_module_names() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let text =
            "\u{feff}# -Q no No\r\n-Q \"my dir\" A.B -R . Top2# note\r\n-arg \"-w '-a, -b'\" -arg -noinit\r\nx.v\r\n";
        fs::write(root.join("_CoqProject"), text).unwrap();
        let project = Project::read(root, "_CoqProject").unwrap();
        assert_eq!(project.flags, ["-w", "-a, -b", "-noinit"]);
        assert_eq!(
            project.bindings.iter().map(|b| (b.name.as_str(), b.implicit)).collect::<Vec<_>>(),
            [("A.B", false), ("Top2", true)]
        );
        assert_eq!(project.module_name(&root.join("my dir/sub/F.v")), "A.B.sub.F");
        assert_eq!(project.module_name(&root.join("my dir/not valid.v")), "Top");
    }

    #[test]
    fn a_bad_project_file_names_the_fault() {
        let folder = tempfile::tempdir().unwrap();
        for (text, fault) in [("-Q theories", "`-Q` lacks an argument"), ("-arg \"-w", "never ends")] {
            fs::write(folder.path().join("_CoqProject"), text).unwrap();
            assert!(Project::read(folder.path(), "_CoqProject").unwrap_err().to_string().contains(fault));
        }
    }
}

//! Load paths from the `coq.theory` and `rocq.theory` stanzas of a dune project.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::project::{Binding, Project};

const MAX_DEPTH: usize = 200;

#[derive(Debug)]
pub enum Sexp {
    Atom(String),
    List(Vec<Sexp>),
}

impl Sexp {
    fn atoms(&self) -> Vec<&str> {
        match self {
            Self::Atom(atom) => vec![atom],
            Self::List(items) => items.iter().flat_map(Self::atoms).collect(),
        }
    }

    /// The arguments of this list if it starts with one of `heads`.
    fn form(&self, heads: &[&str]) -> Option<&[Sexp]> {
        match self {
            Self::List(items) => match items.split_first()? {
                (Self::Atom(head), rest) if heads.contains(&head.as_str()) => Some(rest),
                _ => None,
            },
            Self::Atom(_) => None,
        }
    }
}

pub fn parse(mut text: &str) -> Result<Vec<Sexp>> {
    let mut open = vec![Vec::new()];
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let (item, length) = match text.chars().next() {
            None => break,
            Some(';') => (None, text.find('\n').unwrap_or(text.len())),
            Some('(') => {
                ensure!(open.len() < MAX_DEPTH, "lists nest deeper than {MAX_DEPTH}");
                open.push(Vec::new());
                (None, 1)
            }
            Some(')') => (open.pop().map(Sexp::List), 1),
            Some('"') => {
                let mut escaped = false;
                let closes = |c: char| {
                    !std::mem::replace(&mut escaped, false)
                        && (c == '"' || {
                            escaped = c == '\\';
                            false
                        })
                };
                let length = text[1..].find(closes).context("a string never ends")?;
                (Some(Sexp::Atom(text[1..=length].to_owned())), length + 2)
            }
            Some(_) => {
                let length = text.find(|c: char| c.is_whitespace() || "();\"".contains(c)).unwrap_or(text.len());
                (Some(Sexp::Atom(text[..length].to_owned())), length)
            }
        };
        open.last_mut().context("a `)` closes nothing")?.extend(item);
        text = &text[length..];
    }
    ensure!(open.len() == 1, "a `(` is never closed");
    Ok(open.remove(0))
}

struct Theory {
    folder: PathBuf,
    name: String,
    flags: Vec<String>,
}

fn theories_in(file: &Path) -> Result<Vec<Theory>> {
    let text = fs::read_to_string(file)?;
    if !text.contains("oq.theory") && !text.contains("rocq.theory") {
        return Ok(Vec::new());
    }
    let stanzas = parse(&text)?;
    let theories = stanzas.iter().filter_map(|stanza| stanza.form(&["coq.theory", "rocq.theory"]));
    let read = |fields: &[Sexp]| {
        let field = |name| fields.iter().filter_map(move |field| field.form(&[name])).flatten().flat_map(Sexp::atoms);
        let flags = field("flags").filter(|flag| !flag.starts_with([':', '%'])).map(str::to_owned).collect();
        let name = field("name").next().context("a theory has no name")?.to_owned();
        Ok(Theory { folder: file.parent().unwrap_or(file).to_owned(), name, flags })
    };
    theories.map(read).collect()
}

/// The project at `root` as seen from `file`, if one of its theories holds that file.
pub fn project(root: &Path, file: &Path) -> Result<Option<Project>> {
    let visible =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['_', '.']);
    let mut theories = Vec::new();
    for entry in walkdir::WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(visible).flatten() {
        if entry.file_name() == "dune" && entry.file_type().is_file() {
            theories
                .extend(theories_in(entry.path()).with_context(|| format!("cannot use {}", entry.path().display()))?);
        }
    }
    let holders = theories.iter().filter(|theory| file.starts_with(&theory.folder));
    let Some(own) = holders.max_by_key(|theory| theory.folder.iter().count()) else { return Ok(None) };
    // Dune builds in the outermost project or workspace.
    let marked = |folder: &&Path| folder.join("dune-project").is_file() || folder.join("dune-workspace").is_file();
    let top = root.ancestors().filter(marked).find(|folder| folder.join("_build").is_dir()).unwrap_or(root);
    let bind = |theory: &Theory| Binding {
        compiled: top.join("_build/default").join(theory.folder.strip_prefix(top).unwrap_or(&theory.folder)),
        sources: theory.folder.clone(),
        name: theory.name.clone(),
        implicit: std::ptr::eq(theory, own),
    };
    let bindings = theories.iter().map(bind).collect();
    Ok(Some(Project { root: root.to_owned(), bindings, flags: own.flags.clone(), build: "dune build".into() }))
}

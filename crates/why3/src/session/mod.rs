//! `why3session.xml`: a user's session as hints, and with proofs added. Nothing is ever taken out of it.

mod graft;
mod hint;
mod mirror;
mod xml;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use proofmend_core::{Companion, Source};

pub use self::hint::Hint;
use self::mirror::{Mirror, Shapes};
pub use self::xml::Element;
use crate::proof::Proof;
use crate::tool::desk::Root;
use crate::tool::prover::Name;
use crate::tool::workspace::Workspace;
use crate::warm;

/// The name of a session's main file.
pub const FILE: &str = "why3session.xml";
/// The names that the goals' shapes may have beside it.
const SHAPES: [&str; 2] = ["why3shapes.gz", "why3shapes"];

/// The session of one file, in the folder of the same name.
pub struct Session<'a> {
    workspace: &'a Workspace<'a>,
    /// As it is on disk.
    old: Source,
    /// As Why3 sees it for today's file.
    tree: Element,
    /// Which child of the tree is the file.
    file: usize,
}

/// The provers that a session declares, each with its number there.
fn provers(session: &Element) -> Vec<(String, Name)> {
    let name = |prover: &Element| {
        let [name, version, alternative] = ["name", "version", "alternative"].map(|key| prover.get(key).to_owned());
        (prover.get("id").to_owned(), Name { name, version, alternative })
    };
    session.all("prover").map(name).collect()
}

impl<'a> Session<'a> {
    /// Reads the session if there is one, and has Why3 pair its goals with today's.
    pub fn open(workspace: &'a Workspace<'a>, roots: &[Root]) -> Result<Self> {
        let path = folder_of(&workspace.source.path).join(FILE);
        let read = || {
            let name = workspace
                .source
                .path
                .file_name()
                .and_then(|name| name.to_str())
                .context("the file's name is not UTF-8")?;
            let old =
                if path.exists() { Source::read(&path)? } else { Source { path: path.clone(), text: String::new() } };
            let mut tree = if old.text.is_empty() { Element::session(Vec::new()) } else { Element::parse(&old.text)? };
            let is_ours = |file: &Element| file.tag == "file" && file.file_path() == ["..", name];
            if !tree.children.iter().any(is_ours) {
                tree.children.push(Element::file(name));
            }
            if let Some(known) = warm::paired(workspace, &old.text).filter(|known| known.children.iter().any(is_ours)) {
                tree = known;
            } else if !old.text.is_empty() {
                let shapes = SHAPES.iter().find_map(|&name| Some((name, fs::read(path.with_file_name(name)).ok()?)));
                tree = Mirror::new(workspace, &tree, shapes.as_ref())?.refresh()?.0;
                warm::keep_paired(workspace, &old.text, &tree);
            }
            let file = tree.children.iter().position(is_ours).context("Why3 dropped the file from it")?;
            graft::add_goals(&mut tree.children[file], roots);
            anyhow::Ok(Self { workspace, old, tree, file })
        };
        read().with_context(|| format!("cannot use the session {}", path.display()))
    }

    /// What the session has for a goal.
    pub fn hint(&self, roots: &[Root], root: usize) -> Option<Hint> {
        let (theory, goal) = graft::find(&self.tree.children[self.file], roots, root)?;
        Some(Hint::read(&self.tree.children[self.file].children[theory].children[goal], &provers(&self.tree)))
    }

    /// The change that adds these proofs of roots, unless there is none.
    pub fn with(mut self, roots: &[Root], proofs: &[(usize, Proof)]) -> Result<Option<Companion>> {
        let settings = self.workspace.settings;
        let before = self.tree.clone();
        graft::add_proofs(&mut self.tree, self.file, roots, proofs, settings.memory);
        if self.tree == before || Element::parse(&self.old.text).is_ok_and(|old| old == self.tree) {
            return Ok(None);
        }
        let (tree, shapes) = if settings.write { seal(self.workspace, self.tree)? } else { (self.tree, None) };
        let derived =
            SHAPES.map(|name| (name, shapes.as_ref().filter(|shapes| shapes.0 == name).map(|shapes| shapes.1.clone())));
        let text = tree.to_text().replace('\n', self.old.newline(0));
        if shapes.is_some() {
            warm::keep_paired(self.workspace, &text, &tree);
        }
        Ok(Some(Companion {
            old: self.old,
            text,
            derived: derived.map(|(name, content)| (name.into(), content)).into(),
        }))
    }
}

/// Gives a session the shapes that make its proofs current. Old proofs of goals that changed, and
/// that the search did not need, are replayed by Why3, so that a later replay finds what is recorded.
fn seal(workspace: &Workspace, mut tree: Element) -> Result<(Element, Option<Shapes>)> {
    let (saved, shapes) = Mirror::new(workspace, &tree, None)?.refresh()?;
    if !mirror::align(&mut tree, &saved) {
        return Ok((tree, None));
    }
    tree.set("shape_version", Some(saved.get("shape_version")));
    let installed = |name: &Name| workspace.install.provers.iter().any(|prover| prover.known && prover.name == *name);
    let runnable: Vec<String> =
        provers(&tree).into_iter().filter(|prover| installed(&prover.1)).map(|prover| prover.0).collect();
    let is_stale =
        |proof: &Element| proof.get("obsolete") == "true" && runnable.iter().any(|id| id == proof.get("prover"));
    if tree.descendants().any(is_stale) {
        return Mirror::new(workspace, &tree, shapes.as_ref())?.replay();
    }
    Ok((tree, shapes))
}

/// The folder of a source's session.
fn folder_of(source: &Path) -> std::path::PathBuf {
    source.with_extension("")
}

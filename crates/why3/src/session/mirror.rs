//! A copy of a session in the workspace, for Why3 to work on.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use proofmend_run::Process;

use super::{Element, FILE, SHAPES, folder_of};
use crate::tool::desk;
use crate::tool::workspace::Workspace;

/// The file of a session's shapes: its name and content. It has a line for each goal, in their order.
pub type Shapes = (&'static str, Vec<u8>);

pub struct Mirror<'a> {
    workspace: &'a Workspace<'a>,
    folder: PathBuf,
    /// Each file's name in the workspace, and its path in the user's session.
    files: Vec<(String, Vec<String>)>,
}

fn set_path(file: &mut Element, parts: &[impl AsRef<str>]) {
    file.set("name", None);
    file.children.retain(|child| child.tag != "path");
    file.children.splice(..0, parts.iter().map(|part| Element::new("path", &[("name", part.as_ref())])));
}

impl<'a> Mirror<'a> {
    pub fn new(workspace: &'a Workspace<'a>, session: &Element, shapes: Option<&Shapes>) -> Result<Self> {
        let folder = tempfile::tempdir_in(workspace.path(""))?.keep();
        let (mut copy, mut files, source) = (session.clone(), Vec::new(), &workspace.source.path);
        for file in copy.all_mut("file") {
            let parts: Vec<String> = file.file_path().into_iter().map(str::to_owned).collect();
            let mut name = workspace.name.clone();
            if parts.len() != 2 || source.file_name() != Some(parts[1].as_ref()) {
                name = format!("{}-{}", files.len(), file.file_name().replace('/', "-"));
                let real = std::path::absolute(folder_of(source).join(PathBuf::from_iter(&parts)))?;
                // An earlier mirror may have made the link.
                let _ = std::os::unix::fs::symlink(real, workspace.path(&name));
            }
            set_path(file, &["..", &name]);
            files.push((name, parts));
        }
        fs::write(folder.join(FILE), copy.to_text())?;
        shapes.map(|(name, bytes)| fs::write(folder.join(name), bytes)).transpose()?;
        Ok(Self { workspace, folder, files })
    }

    /// The session once Why3 has paired its goals with those of the files, and marked what is obsolete.
    pub fn refresh(self) -> Result<(Element, Option<Shapes>)> {
        desk::refresh(self.workspace, &self.folder)?;
        self.read()
    }

    /// The session once Why3 has rerun its obsolete automatic proofs, or as it was if that takes too long.
    pub fn replay(self) -> Result<(Element, Option<Shapes>)> {
        let Workspace { install, settings, .. } = self.workspace;
        let provers: Vec<_> =
            install.provers.iter().filter(|prover| prover.known).map(|prover| prover.entry.clone()).collect();
        let mut command = self.workspace.command("replay", &provers, None)?;
        command.args(["--obsolete-only", "--force", "--quiet"]).arg(&self.folder);
        Process::spawn(&mut command, settings.memory)?.finish(settings.command_timeout);
        self.read()
    }

    fn read(self) -> Result<(Element, Option<Shapes>)> {
        let mut session = Element::parse(&fs::read_to_string(self.folder.join(FILE))?)?;
        for file in session.all_mut("file") {
            if let Some((_, parts)) = self.files.iter().find(|known| known.0 == file.file_name()) {
                set_path(file, parts);
            }
        }
        Ok((session, SHAPES.iter().find_map(|&name| Some((name, fs::read(self.folder.join(name)).ok()?)))))
    }
}

/// Puts a session's parts in the order in which Why3 saved them. Says whether the goals are then the same.
pub fn align(element: &mut Element, saved: &Element) -> bool {
    let is_part = |child: &&Element| ["file", "theory", "goal", "transf"].contains(&child.tag.as_str());
    let key = |part: &Element| (part.file_path().join("/"), super::hint::step(part).arguments);
    let (mut parts, others): (Vec<Element>, _) =
        std::mem::take(&mut element.children).into_iter().partition(|child| is_part(&child));
    let wanted: Vec<&Element> = saved.children.iter().filter(is_part).collect();
    // Subgoals are paired by position, and Why3 renames them.
    if element.tag != "transf" {
        let keys: Vec<_> = wanted.iter().map(|part| key(part)).collect();
        parts.sort_by_cached_key(|part| keys.iter().position(|other| *other == key(part)));
    }
    let same = parts.len() == wanted.len() && parts.iter_mut().zip(wanted).all(|(part, saved)| align(part, saved));
    element.children = [others, parts].concat();
    same
}

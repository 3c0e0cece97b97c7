//! A private folder in which Why3 sees one file as the run read it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use proofmend_core::{Diagnostic, Settings, Source};
use proofmend_run::{Key, Process, Scratch, merge_output};

use super::conf::Section;
use super::install::Install;
use crate::locate;

/// A copy of the file, and what Why3 needs to read it.
pub struct Workspace<'a> {
    pub install: &'a Install,
    pub source: &'a Source,
    pub settings: &'a Settings,
    /// The name of the copy.
    pub name: String,
    /// The folders that the file's imports need beyond Why3's own load path.
    pub library: Vec<PathBuf>,
    /// Stands for the text, and for that of all it imports.
    pub key: Key,
    pub folder: Arc<Scratch>,
}

impl<'a> Workspace<'a> {
    pub fn new(install: &'a Install, source: &'a Source, settings: &'a Settings) -> Result<Self> {
        let folder = Scratch::new()?;
        let name = format!("source.{}", source.path.extension().unwrap_or_default().to_string_lossy());
        fs::write(folder.path().join(&name), &source.text)?;
        let mut library = settings.library.iter().map(fs::canonicalize).collect::<Result<Vec<_>, _>>()?;
        let given: Vec<PathBuf> = install.main.all("loadpath").map(PathBuf::from).collect();
        library.retain(|folder| !given.contains(folder));
        // Why3 refuses a name that two folders have, so one is added only for an import that needs it.
        let home = fs::canonicalize(&source.path).or_else(|_| std::path::absolute(&source.path))?;
        let (mut wanted, mut seen) = (locate::imports(&source.text), Vec::new());
        let mut texts = vec![Key::of_bytes(source.text.as_bytes())];
        while let Some(import) = wanted.pop() {
            let file = |folder: &Path| {
                ["mlw", "why", "coma"]
                    .map(|ending| folder.join(&import).with_extension(ending))
                    .into_iter()
                    .find(|f| f.is_file())
            };
            if seen.contains(&import) {
                continue;
            }
            let mut folders = given.iter().chain(&library).map(PathBuf::as_path).chain(home.ancestors().skip(1));
            if let Some((folder, file)) = folders.find_map(|folder| Some((folder.to_owned(), file(folder)?))) {
                let text = fs::read_to_string(file).unwrap_or_default();
                wanted.extend(locate::imports(&text));
                texts.push(Key::of_bytes(text.as_bytes()));
                library.extend((!library.contains(&folder) && !given.contains(&folder)).then_some(folder));
            }
            seen.push(import);
        }
        let key = Key::of(&(&name, texts));
        Ok(Self { install, source, settings, name, library, key, folder: Arc::new(folder) })
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A Why3 command with a configuration of its own, which has these provers. With `libdir`, Why3
    /// looks there for its plug-ins and its server.
    pub fn command(&self, action: &str, provers: &[Section], libdir: Option<&Path>) -> Result<Command> {
        let mut main = self.install.main.clone().only(&["magic", "datadir", "loadpath", "plugin", "stdlib"]);
        main =
            main.with("libdir", libdir.map_or(self.install.main.get("libdir"), |folder| folder.display().to_string()));
        main = self.library.iter().fold(main, |main, folder| main.with("loadpath", folder.display()));
        let text: String = [&main].into_iter().chain(provers).map(Section::to_string).collect();
        let (_, conf) = tempfile::Builder::new().suffix(".conf").tempfile_in(self.folder.path())?.keep()?;
        fs::write(&conf, text)?;
        let mut command = Command::new(&self.install.program);
        command.arg(action).arg("-C").arg(conf).env("TMPDIR", self.folder.path()).env_remove("WHY3LIB");
        merge_output(&mut command);
        Ok(command)
    }

    /// Runs `why3 prove` on the copy. Returns what it printed, and its CPU seconds.
    pub fn prove(&self, provers: &[Section], arguments: &[&str], limit: Duration) -> Result<(String, f32)> {
        let mut command = self.command("prove", provers, None)?;
        let mut process = Process::spawn(command.arg(self.path(&self.name)).args(arguments), self.settings.memory)?;
        Ok((process.finish(limit).0, process.cpu().as_secs_f32()))
    }

    /// Why3's own message on a file that it does not accept.
    pub fn complaint(&self) -> Option<Diagnostic> {
        if self.source.text.starts_with('\u{feff}') {
            let message = "Why3 does not read a byte-order mark: save the file as UTF-8 without one".to_owned();
            return Some(Diagnostic { span: 0..0, message });
        }
        let (output, _) = self.prove(&[], &["--type-only"], self.settings.command_timeout).ok()?;
        // Warnings come first, and the error last.
        let last = output.rmatch_indices("File \"").find(|(at, _)| *at == 0 || output[..*at].ends_with('\n'));
        let last = output[last.map_or(0, |(at, _)| at)..].trim();
        let (head, rest) = last.split_once('\n').unwrap_or((last, ""));
        let diagnostic = match locate::span(head, &self.name, &self.source.text) {
            Some(span) if !rest.is_empty() => Diagnostic { span, message: rest.trim().to_owned() },
            _ => Diagnostic { span: 0..0, message: last.to_owned() },
        };
        (!last.is_empty()).then_some(diagnostic)
    }
}

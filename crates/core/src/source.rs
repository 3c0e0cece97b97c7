//! A user's file, and safe changes to it.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

use crate::Diagnostic;

/// The largest file that is read.
pub const MAX_SOURCE_BYTES: u64 = 256 << 20;

/// The most brackets around a token, where a checker's parser recurses.
const MAX_BRACKETS: usize = 100_000;

/// Refuses a text whose tokens, each with its first byte, nest past the limit.
pub fn check_nesting<'t>(tokens: impl Iterator<Item = (usize, &'t str)>) -> Result<(), Diagnostic> {
    let mut depth = 0usize;
    for (at, token) in tokens {
        match token {
            "(" | "[" | "{" if depth == MAX_BRACKETS => {
                let message = format!("nesting is over the limit of {MAX_BRACKETS} brackets");
                return Err(Diagnostic { span: at..at + 1, message });
            }
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// The text of a file as it was when the run read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    /// The path as the user gave it.
    pub path: PathBuf,
    /// The exact text, with any byte-order mark and carriage returns.
    pub text: String,
}

/// Replaces a range of bytes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    /// The bytes to replace.
    pub range: Range<usize>,
    /// What takes their place, with the file's own line ends.
    pub text: String,
}

impl Edit {
    /// `text` with all `edits` made. They must not overlap; insertions at one place keep their order.
    pub fn apply(text: &str, edits: &[Edit]) -> String {
        let mut sorted: Vec<&Edit> = edits.iter().collect();
        sorted.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let (mut result, mut done) = (String::new(), 0);
        for edit in sorted {
            result.push_str(&text[done..edit.range.start]);
            result.push_str(&edit.text);
            done = edit.range.end;
        }
        result + &text[done..]
    }
}

impl AsRef<Self> for Source {
    fn as_ref(&self) -> &Self {
        self
    }
}

impl Source {
    /// Reads a UTF-8 file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        ensure!(
            file.metadata()?.len() <= MAX_SOURCE_BYTES,
            "the file is over the limit of {} MB",
            MAX_SOURCE_BYTES >> 20
        );
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            anyhow!("line {} is not UTF-8: save the file as UTF-8", line_after(valid))
        })?;
        Ok(Self { path: path.to_owned(), text })
    }

    /// The line that holds a byte, counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        line_after(&self.text.as_bytes()[..offset])
    }

    /// The line end in use at a byte: that of its line, or on the last line that of the one before.
    pub fn newline(&self, offset: usize) -> &'static str {
        let end = self.text[offset..].find('\n').map(|at| offset + at).or_else(|| self.text.rfind('\n'));
        if end.is_some_and(|end| self.text[..end].ends_with('\r')) { "\r\n" } else { "\n" }
    }

    /// Makes the edits on disk, all or none. Refuses if the file no longer holds this text.
    pub fn write(&self, edits: &[Edit]) -> Result<()> {
        let target = fs::canonicalize(&self.path)?;
        ensure!(!fs::metadata(&target)?.permissions().readonly(), "the file is read-only, so it was not written");
        let unchanged = || {
            ensure!(self.is_unchanged()?, "the file changed during the run, so it was not written");
            Ok(())
        };
        replace_if(&target, Edit::apply(&self.text, edits).as_bytes(), unchanged)
    }

    fn is_unchanged(&self) -> Result<bool> {
        Ok(fs::read(&self.path)? == self.text.as_bytes())
    }
}

/// A change to a file that holds the proofs of a source.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Companion {
    /// The file as the run read it. One that does not exist has no text.
    pub old: Source,
    /// Its new text.
    pub text: String,
    /// Files beside it that only the checker reads, each with its new content or to be removed.
    pub derived: Vec<(String, Option<Vec<u8>>)>,
}

impl Companion {
    /// The change as an edit of the old text.
    pub fn edit(&self) -> Edit {
        Edit { range: 0..self.old.text.len(), text: self.text.clone() }
    }

    /// Writes it. Refuses if it or `source` changed during the run.
    pub fn write(&self, source: &Source) -> Result<()> {
        let path = &self.old.path;
        ensure!(source.is_unchanged()?, "{} changed during the run, so this was not written", source.path.display());
        if self.old.text.is_empty() && !path.exists() {
            fs::create_dir_all(path.with_file_name(""))?;
            replace_file(path, self.text.as_bytes())?;
        } else {
            self.old.write(&[self.edit()])?;
        }
        for (name, content) in &self.derived {
            match (path.with_file_name(name), content) {
                (path, Some(bytes)) => replace_file(&path, bytes)?,
                (path, None) if path.exists() => fs::remove_file(path)?,
                _ => {}
            }
        }
        Ok(())
    }
}

fn line_after(bytes: &[u8]) -> usize {
    1 + memchr::memchr_iter(b'\n', bytes).count()
}

/// Writes a file atomically, keeping the permissions and owner of one that is there.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    replace_if(path, bytes, || Ok(())).with_context(|| format!("cannot write {}", path.display()))
}

/// `allowed` runs last before the rename, to keep the window for a lost update small.
fn replace_if(path: &Path, bytes: &[u8], allowed: impl FnOnce() -> Result<()>) -> Result<()> {
    let folder = std::path::absolute(path)?.parent().context("it has no folder")?.to_owned();
    let ordinary = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut draft = tempfile::Builder::new().prefix(".proofmend").permissions(ordinary).tempfile_in(folder)?;
    if let Ok(old) = fs::metadata(path) {
        // Only root may give a file away, and others already own what they write.
        let _ = std::os::unix::fs::fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    allowed()?;
    draft.persist(path)?;
    Ok(())
}

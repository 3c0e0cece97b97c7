//! Edits as a unified diff.

use std::path::Path;
use std::{env, fs};

use anstyle::{AnsiColor, Style};
use proofmend_core::{Edit, Source};
use similar::{ChangeTag, TextDiff};

use crate::console::{Look, clean};

/// The diff of `edits`. It keeps every byte, unless a terminal reads it.
pub fn unified(source: &Source, edits: &[Edit], look: Look) -> String {
    let new = Edit::apply(&source.text, edits);
    // `patch` ends lines at line feeds only, while the library would also split at a lone carriage return.
    let [old, new] = [&source.text, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::from_slices(&old, &new);
    let mut text = String::new();
    let mut push = |style: Style, line: &str| {
        let line = if look.terminal { clean(line.trim_end_matches('\r')) } else { line.to_owned() };
        text += &(look.paint(style, &line) + "\n");
    };
    let name = header_name(&source.path);
    push(Style::new().bold(), &format!("--- {name}"));
    push(Style::new().bold(), &format!("+++ {name}"));
    for hunk in diff.unified_diff().iter_hunks() {
        push(AnsiColor::Cyan.on_default(), &hunk.header().to_string());
        for change in hunk.iter_changes() {
            let style = match change.tag() {
                ChangeTag::Equal => Style::new(),
                ChangeTag::Delete => AnsiColor::Red.on_default(),
                ChangeTag::Insert => AnsiColor::Green.on_default(),
            };
            push(style, &format!("{}{}", change.tag(), change.value().trim_end_matches('\n')));
            if !change.value().ends_with('\n') {
                push(Style::new(), "\\ No newline at end of file");
            }
        }
    }
    text
}

/// A name that serves both `patch -p0` and `git apply`: the first keeps the leading `./` and the second drops it.
/// Neither follows links.
fn header_name(path: &Path) -> String {
    let real = fs::canonicalize(path).ok().zip(env::current_dir().ok());
    let inside = real.and_then(|(real, here)| Some(Path::new(".").join(real.strip_prefix(here).ok()?)));
    let path = inside.as_deref().unwrap_or(path);
    match path.to_str().filter(|name| !name.contains(char::is_control)) {
        // A tab marks the end of a name with spaces.
        Some(name) if name.contains(' ') => format!("{name}\t"),
        Some(name) => name.to_owned(),
        None => {
            let quote = |&byte: &u8| match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).to_string(),
                _ => format!("\\{byte:03o}"),
            };
            format!("\"{}\"", path.as_os_str().as_encoded_bytes().iter().map(quote).collect::<String>())
        }
    }
}

//! Asks Coq which libraries are loaded and which lemmas are in scope.

use std::path::PathBuf;
use std::time::Duration;

use proofmend_core::Stop;
use proofmend_run::programs::{Stamp, stamp};
use serde::{Deserialize, Serialize};

use crate::script;
use crate::session::{Mark, Recover, Session};
use crate::trace::one_line;

/// Statements longer than this are of no use as premises.
const MAX_STATEMENT_BYTES: usize = 2_000;

/// A global name and its type, as Coq prints them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    /// The shortest name that reaches it.
    pub name: String,
    /// Its type, on one line.
    pub text: String,
}

impl Statement {
    fn read(message: &str) -> Option<Self> {
        // Coq may add a remark on implicit arguments, which is no entry.
        let (name, text) = message.split_once(':').filter(|(name, _)| !name.trim().contains(' '))?;
        let name = name.trim().trim_start_matches('@').to_owned();
        (text.len() <= MAX_STATEMENT_BYTES).then(|| Self { name, text: one_line(text) })
    }
}

/// A loaded library.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Library {
    /// Its logical name.
    pub name: String,
    /// Its compiled file.
    pub path: PathBuf,
    /// The file's size and time of change.
    pub stamp: Stamp,
}

/// The names of the loaded libraries, in the order of loading.
pub fn library_names(session: &mut Session, at: Mark) -> Result<Vec<String>, Stop> {
    let listing = session.query_at(at, "Print Libraries.", session.command_timeout())?.concat();
    Ok(listing
        .lines()
        .filter(|line| line.starts_with(' '))
        .flat_map(str::split_whitespace)
        .map(str::to_owned)
        .collect())
}

/// The loaded libraries, in the order of loading.
pub fn libraries(session: &mut Session, at: Mark) -> Result<Vec<Library>, Stop> {
    let names = library_names(session, at)?;
    let query: String = names.iter().map(|name| format!("Locate Library {name}. ")).collect();
    let answers = session.query_at(at, &query, session.command_timeout()).recover()?.unwrap_or_default();
    let locate = |(index, name): (usize, String)| {
        let answer = answers.get(index).map(|answer| answer.replace('\n', " ")).unwrap_or_default();
        let path = answer.split_once(" file ").map(|(_, path)| PathBuf::from(path.trim())).unwrap_or_default();
        // The path may lead through the scratch folder, which differs from run to run.
        let path = std::fs::canonicalize(&path).unwrap_or(path);
        Library { name, stamp: stamp(&path), path }
    };
    Ok(names.into_iter().enumerate().map(locate).collect())
}

fn search(
    session: &mut Session,
    at: Mark,
    filter: &str,
    libraries: &[String],
    limit: Duration,
) -> Result<Option<Vec<Statement>>, Stop> {
    let filter = if libraries.is_empty() { "" } else { filter };
    let query = format!("Search _ {filter} {}.", libraries.join(" "));
    let found = session.query_at(at, &query, limit).recover()?;
    Ok(found.ok().map(|messages| messages.iter().filter_map(|message| Statement::read(message)).collect()))
}

/// What these libraries define, unless listing it takes longer than `limit`.
pub fn statements_inside(
    session: &mut Session,
    at: Mark,
    libraries: &[String],
    limit: Duration,
) -> Result<Option<Vec<Statement>>, Stop> {
    search(session, at, "inside", libraries, limit)
}

/// What the file itself has defined by a place outside any proof.
pub fn local_statements(session: &mut Session, at: Mark) -> Result<Vec<Statement>, Stop> {
    let libraries = library_names(session, at)?;
    Ok(search(session, at, "outside", &libraries, session.command_timeout())?.unwrap_or_default())
}

/// What the file defines between two places, if the sentences there change nothing else that [`local_statements`]
/// lists. To list everything again at each proof would take time in the square of the file's length.
pub fn added_statements(session: &mut Session, from: Mark, to: Mark) -> Result<Option<Vec<Statement>>, Stop> {
    let name = |sentence| script::declared_name(sentence).map(str::to_owned);
    let Some(names) = session.commands(from, to).map(name).collect::<Option<Vec<String>>>() else { return Ok(None) };
    let mut found = Vec::new();
    for name in names {
        let printed = session.query_at(to, &format!("Check @{name}."), session.command_timeout()).recover()?;
        found.extend(printed.iter().flatten().filter_map(|message| Statement::read(message)));
    }
    Ok(Some(found))
}

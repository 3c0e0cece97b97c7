//! Coq processes that outlast a request, so that a server need not replay a file.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use proofmend_run::Key;
use proofmend_run::programs::stamp;

use crate::board::Run;
use crate::corpus::File;
use crate::scope::{self, Library};
use crate::script;
use crate::session::Session;

/// How many files keep their process.
const MOST: usize = 4;

struct Parked {
    /// The file's launch, with the text of the files that it loads.
    file: Key,
    /// None while a lane has it.
    session: Option<Session>,
    /// The libraries that the process has loaded, and the sentences that did so.
    libraries: (Key, Vec<Library>),
}

static PARKED: Mutex<Vec<Parked>> = Mutex::new(Vec::new());
static RUN: Mutex<Option<(Key, Arc<Run>)>> = Mutex::new(None);

/// The run of the last request, if it was for the same `choices`.
pub fn run(choices: Key, start: impl FnOnce() -> Result<Run>) -> Result<Arc<Run>> {
    let mut last = RUN.lock().unwrap();
    let run = match last.take().filter(|last| last.0 == choices) {
        Some(last) => last.1,
        None => Arc::new(start()?),
    };
    Ok(last.insert((choices, run)).1.clone())
}

fn identity(file: &File) -> Key {
    let loaded: Vec<String> =
        (0..file.script.len()).flat_map(|index| file.loaded_by(file.script.sentence(index))).collect();
    Key::of(&(&file.path, &file.project, loaded))
}

/// The session that the file had last, unless one of its libraries has changed since.
pub fn take(file: &File) -> Session {
    let (identity, mut parked) = (identity(file), PARKED.lock().unwrap());
    let is_fresh = |library: &Library| stamp(&library.path) == library.stamp;
    parked.retain(|old| old.file != identity || old.libraries.1.iter().all(is_fresh));
    let session = parked.iter_mut().find(|old| old.file == identity).and_then(|old| old.session.take());
    session.unwrap_or_else(|| file.session())
}

/// Keeps a session for the file's next request.
pub fn park(file: &File, mut session: Session) {
    let (identity, end) = (identity(file), session.end());
    let requires =
        Key::of(&session.sentences_before(end).filter(|sentence| script::is_require(sentence)).collect::<Vec<_>>());
    let known = PARKED.lock().unwrap().extract_if(.., |old| old.file == identity).next();
    let known = known.map(|old| old.libraries).filter(|libraries| libraries.0 == requires);
    let libraries =
        known.or_else(|| Some((requires, scope::libraries(session.is_alive().then_some(&mut session)?, end).ok()?)));
    let mut parked = PARKED.lock().unwrap();
    parked.extend(libraries.map(|libraries| Parked { file: identity, session: Some(session), libraries }));
    let surplus = parked.len().saturating_sub(MOST);
    parked.drain(..surplus);
}

/// Ends all sessions.
pub fn clear() {
    PARKED.lock().unwrap().clear();
}

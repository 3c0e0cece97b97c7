//! What outlasts a request, so that a server need not find the provers or load a file again.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use proofmend_run::{Key, Scratch};

use crate::session::Element;
use crate::tool::desk::Loaded;
use crate::tool::install::Install;
use crate::tool::workspace::Workspace;

/// How many files keep their shell.
const MOST: usize = 4;

struct Parked {
    path: PathBuf,
    key: Key,
    loaded: Loaded,
    folder: Arc<Scratch>,
}

static PARKED: Mutex<Vec<Parked>> = Mutex::new(Vec::new());
static PAIRED: Mutex<Option<(Key, Element)>> = Mutex::new(None);
static INSTALL: Mutex<Option<Arc<Install>>> = Mutex::new(None);

/// The installation, as the first request that had provers found it.
pub fn install() -> Result<Arc<Install>> {
    let mut known = INSTALL.lock().unwrap();
    let install = known.take().map_or_else(|| Install::with_provers().map(Arc::new), Ok)?;
    Ok(known.insert(install).clone())
}

/// The file's last shell, unless a text has changed. The workspace moves into that shell's folder.
pub fn take(workspace: &mut Workspace) -> Option<Loaded> {
    let old = PARKED.lock().unwrap().extract_if(.., |old| old.path == workspace.source.path).next();
    let Parked { loaded, folder, .. } = old.filter(|old| old.key == workspace.key)?;
    workspace.folder = folder;
    Some(loaded)
}

/// Keeps a shell for the file's next request, if there can be one.
pub fn park(workspace: &Workspace, loaded: Loaded) {
    if workspace.settings.warm {
        let (path, key, folder) = (workspace.source.path.clone(), workspace.key, workspace.folder.clone());
        let mut parked = PARKED.lock().unwrap();
        parked.push(Parked { path, key, loaded, folder });
        let surplus = parked.len().saturating_sub(MOST);
        parked.drain(..surplus);
    }
}

/// Keeps what Why3 makes of a session's text, unless that depends on other files too.
pub fn keep_paired(workspace: &Workspace, session: &str, tree: &Element) {
    if workspace.settings.warm && tree.all("file").count() == 1 {
        *PAIRED.lock().unwrap() = Some((Key::of(&(workspace.key, session)), tree.clone()));
    }
}

/// What was last kept, if it is of this session and no source has changed since.
pub fn paired(workspace: &Workspace, session: &str) -> Option<Element> {
    let known = PAIRED.lock().unwrap();
    known.as_ref().filter(|known| known.0 == Key::of(&(workspace.key, session))).map(|known| known.1.clone())
}

/// Ends all shells.
pub fn clear() {
    PARKED.lock().unwrap().clear();
}

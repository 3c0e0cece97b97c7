//! A temporary folder that goes however the program ends.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

/// The second try is for what a dying prover wrote during the first.
const SWEEP: &str = r#"trap '' HUP; read _; rm -rf -- "$0"; sleep 1; rm -rf -- "$0""#;

/// A private folder. After SIGKILL a shell removes it, which waits for the end of a pipe from this program.
pub struct Scratch {
    folder: TempDir,
    sweeper: Child,
}

impl Scratch {
    /// Makes one in the system's temporary folder.
    pub fn new() -> io::Result<Self> {
        let unmade =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot make a temporary folder: {error}"));
        let folder = tempfile::Builder::new().prefix("proofmend-").tempdir().map_err(unmade)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SWEEP]).arg(folder.path()).process_group(0);
        let sweeper = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { folder, sweeper })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.path());
        let _ = self.sweeper.kill();
        let _ = self.sweeper.wait();
    }
}

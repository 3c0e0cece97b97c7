//! Runs the real binary in a folder of its own.

// Each test program uses its own part of this.
#![allow(dead_code)]

pub mod server;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

/// A folder of files, with a store of its own.
pub struct Folder {
    pub root: tempfile::TempDir,
    pub cache: tempfile::TempDir,
}

/// What a run printed with `--json`.
pub struct Report {
    pub lines: Vec<Value>,
    pub code: i32,
    pub stderr: String,
}

impl Report {
    pub fn of(output: Output) -> Self {
        let lines =
            String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { lines, code: output.status.code().unwrap(), stderr: String::from_utf8(output.stderr).unwrap() }
    }

    #[track_caller]
    pub fn get(&self, name: &str) -> &Value {
        self.lines.iter().find(|line| line["name"] == name).unwrap_or_else(|| panic!("no {name} in {self}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str, field: &str) -> &str {
        self.get(name)[field].as_str().unwrap_or_else(|| panic!("no {field} of {name} in {self}"))
    }

    /// Checks that just these obligations were reported, each as `name status`.
    #[track_caller]
    pub fn assert_is(&self, expected: &[&str]) {
        let mut lines = self.lines.clone();
        lines.sort_by_key(|line| (line["file"].to_string(), line["line"].as_u64(), line["name"].to_string()));
        let found: Vec<String> =
            lines.iter().map(|line| format!("{} {}", line["name"], line["status"]).replace('"', "")).collect();
        assert_eq!(found, expected, "{self}");
    }
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.lines.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        f.write_str(&self.stderr)
    }
}

impl Folder {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self { root: tempfile::tempdir().unwrap(), cache: tempfile::tempdir().unwrap() };
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_proofmend"), arguments)
    }

    /// A program that sees none of the user's settings.
    pub fn program(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(name);
        command.args(arguments).current_dir(self.root.path()).env_remove("WHY3CONFIG");
        command.envs(["PROOFMEND_CACHE", "PROOFMEND_DATA", "HOME", "TMPDIR"].map(|name| (name, self.cache.path())));
        // Verus's launcher needs rustup's toolchains.
        let rustup = std::env::var_os("RUSTUP_HOME").map(PathBuf::from);
        command.envs(rustup.or_else(|| Some(std::env::home_dir()?.join(".rustup"))).map(|home| ("RUSTUP_HOME", home)));
        command
    }

    /// Runs proofmend with these blank-separated arguments and `--json`.
    pub fn run(&self, arguments: &str) -> Report {
        Report::of(self.command(&arguments.split(' ').chain(["--json"]).collect::<Vec<_>>()).output().unwrap())
    }

    #[track_caller]
    pub fn shell(&self, line: &str) -> String {
        let output = self.program("sh", &["-c", line]).output().unwrap();
        let text = fs::read_to_string(self.path("A.v")).unwrap_or_default();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{line}: {said}\n{text}");
        said
    }
}

/// Checks that `text` has all `parts`, in this order.
#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}")).1);
}

/// Passes `found` on. If it is false, says that the calling test is skipped, and why.
pub fn is_there(found: bool, otherwise: &str) -> bool {
    if !found {
        // The test harness hides what `eprintln!` prints.
        let line = format!("SKIPPED {}: {otherwise}\n", std::thread::current().name().unwrap_or_default());
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    found
}

pub fn has_verus() -> bool {
    is_there(which::which("verus").is_ok(), "no `verus` is on PATH")
}

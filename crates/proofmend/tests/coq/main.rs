//! The real binary on real Coq: text in, text out, and `coqc` as the judge.

mod broken;
mod commands;
mod faults;
mod holes;
mod idioms;
mod paper;
mod projects;
mod soundness;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

/// A folder of files, with a store of its own.
struct Folder {
    root: tempfile::TempDir,
    cache: tempfile::TempDir,
}

/// What a run printed with `--json`.
struct Report {
    lines: Vec<Value>,
    code: i32,
    stderr: String,
}

impl Report {
    fn of(output: Output) -> Self {
        let lines =
            String::from_utf8(output.stdout).unwrap().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        Self { lines, code: output.status.code().unwrap(), stderr: String::from_utf8(output.stderr).unwrap() }
    }

    #[track_caller]
    fn get(&self, name: &str) -> &Value {
        self.lines.iter().find(|line| line["name"] == name).unwrap_or_else(|| panic!("no {name} in {self}"))
    }

    #[track_caller]
    fn text(&self, name: &str, field: &str) -> &str {
        self.get(name)[field].as_str().unwrap_or_else(|| panic!("no {field} of {name} in {self}"))
    }

    /// Checks that just these obligations were reported, each as `name status`.
    #[track_caller]
    fn assert_is(&self, expected: &[&str]) {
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
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self { root: tempfile::tempdir().unwrap(), cache: tempfile::tempdir().unwrap() };
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_proofmend"));
        command.args(arguments).current_dir(self.root.path()).env("PROOFMEND_CACHE", self.cache.path());
        command
    }

    /// Runs proofmend with these blank-separated arguments and `--json`.
    fn run(&self, arguments: &str) -> Report {
        Report::of(self.command(&arguments.split(' ').chain(["--json"]).collect::<Vec<_>>()).output().unwrap())
    }

    #[track_caller]
    fn shell(&self, line: &str) {
        let output = Command::new("sh").args(["-c", line]).current_dir(self.root.path()).output().unwrap();
        let text = fs::read_to_string(self.path("A.v")).unwrap_or_default();
        assert!(output.status.success(), "{line}: {}\n{text}", String::from_utf8_lossy(&output.stderr));
    }
}

/// Runs `prove --write` on a text, checks that the result compiles, and returns it.
#[track_caller]
fn mend_with(text: &str, options: &str, expected: &[&str]) -> (String, Report) {
    let folder = Folder::new(&[("A.v", text)]);
    let report = folder.run(&format!("prove A.v --write {options}"));
    report.assert_is(expected);
    folder.shell("coqc A.v");
    (folder.read("A.v"), report)
}

/// Like [`mend_with`], for a text whose open proofs can all be finished.
#[track_caller]
fn mend(text: &str, names: &[&str]) -> String {
    let expected: Vec<String> = names.iter().map(|name| format!("{name} proved")).collect();
    let (mended, report) = mend_with(text, "--timeout 60", &expected.iter().map(String::as_str).collect::<Vec<_>>());
    assert!(report.code == 0 && !mended.contains("admit") && !mended.contains("Admit"), "{mended}");
    mended
}

/// Checks that `text` has all `parts`, in this order.
#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}")).1);
}

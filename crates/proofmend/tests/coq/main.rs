//! The real binary on real Coq: text in, text out, and `coqc` as the judge.

mod broken;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod holes;
mod idioms;
mod paper;
mod projects;
mod soundness;

use common::{Folder, Report, assert_has};

/// Whether Coq is Rocq 9 or later.
fn is_rocq() -> bool {
    which::which("rocq").is_ok()
}

/// The line that imports `lia`.
fn lia_import() -> String {
    format!("From {} Require Import Lia.", if is_rocq() { "Stdlib" } else { "Coq" })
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

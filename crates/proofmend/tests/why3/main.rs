//! The real binary on real Why3 and real provers, with `why3 replay` as the judge.

#[path = "../common/mod.rs"]
mod common;
mod faults;
mod goals;
mod guest;
mod inputs;
mod sessions;
mod where4;

use common::{Folder, Report, assert_has};

/// A module with integers, and these declarations from its third line on.
fn module(declarations: &str) -> String {
    format!("module M\nuse int.Int\n{declarations}\nend\n")
}

const EASY: &str = "goal one: 1 + 1 = 2\nlet next (x: int) ensures { result > x } = x + 1";

/// Replays a session with the provers that Why3 detects, and returns its count of proved goals, such as `2/3`.
#[track_caller]
fn replay(folder: &Folder, arguments: &str) -> String {
    let said = folder
        .shell(&format!("why3 config detect -C replay.conf >/dev/null 2>&1; why3 replay -C replay.conf {arguments}"));
    assert!(said.contains("replay OK") && !said.contains("obsolete") && !said.contains("not installed"), "{said}");
    said.split_whitespace().find(|word| word.contains('/') && word.starts_with(char::is_numeric)).unwrap().to_owned()
}

/// Runs `prove --write` on a text whose goals can all be proved, and replays the session.
#[track_caller]
fn prove_all(text: &str, names: &[&str]) -> Report {
    let folder = Folder::new(&[("a.mlw", text)]);
    let report = folder.run("prove a.mlw --write --timeout 60");
    let expected: Vec<String> = names.iter().map(|name| format!("{name} proved")).collect();
    report.assert_is(&expected.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!((report.code, folder.read("a.mlw")), (0, text.to_owned()));
    assert_eq!(replay(&folder, "a"), format!("{0}/{0}", names.len()));
    report
}

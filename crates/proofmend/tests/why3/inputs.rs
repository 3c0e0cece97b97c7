//! Files and projects as users have them.

use crate::{EASY, Folder, Report, assert_has, module, replay};

#[test]
fn line_ends_tabs_and_odd_paths_change_nothing() {
    let text = format!("(* é → ∀ Session initialized successfully *)\n{}", module(EASY))
        .replace('\n', "\r\n")
        .replace(' ', "\t");
    let folder = Folder::new(&[("my proofs/-a 'é%t.why", text.trim_end())]);
    let report = Report::of(folder.command(&["prove", "my proofs", "--write", "--json"]).output().unwrap());
    report.assert_is(&["M.one proved", "M.next'vc proved"]);
    assert_eq!(report.get("M.next'vc")["line"], 5);
    assert_eq!(replay(&folder, "\"my proofs/-a 'é%t\""), "2/2");
}

#[test]
fn a_bad_file_gets_why3s_message_and_stops_no_other() {
    let (typo, mark) = (module("\ngoal g: 1 + true = 2"), format!("\u{feff}{}", module(EASY)));
    let folder = Folder::new(&[("a.mlw", &typo), ("b.mlw", &mark), ("c.mlw", &module("goal g: 0 < 1")), ("d.mlw", "")]);
    let report = folder.run("prove .");
    report.assert_is(&[" error", " error", "M.g proved"]);
    let of = |file: &str| report.lines.iter().find(|line| line["file"] == file).unwrap();
    assert_has(of("./a.mlw")["error"].as_str().unwrap(), &["type bool", "type int"]);
    assert_has(of("./b.mlw")["error"].as_str().unwrap(), &["byte-order mark"]);
    assert!(of("./a.mlw")["line"] == 4 && report.code == 2);
}

#[test]
fn imports_are_found_above_the_file_and_on_the_load_path() {
    let library = |value| module(&format!("constant k : int = {value}"));
    let user = "module U\nuse lib.near.M\nuse far.M as F\ngoal g: k = 1 /\\ F.k = 2\nend";
    let folder =
        Folder::new(&[("p/lib/near.mlw", &library(1)), ("else where/far.mlw", &library(2)), ("p/src/u.mlw", user)]);
    assert_has(folder.run("prove p/src").text("", "error"), &["far"]);
    folder.write("p/proofmend.toml", "library = [\"../else where\"]");
    folder.run("prove p --write").assert_is(&["U.g proved"]);
    assert_eq!(replay(&folder, "-L p -L 'else where' p/src/u"), "1/1");
}

//! Diffs, as `patch` and `git` read them.

use std::fs;
use std::process::Command;

use proofmend_core::{Edit, Source};

use super::Project;
use crate::console::Look;
use crate::report::diff::unified;

fn diff(name: &str, text: &str, look: Look) -> String {
    let at = text.find("hole").unwrap();
    let source = Source { path: format!("./{name}").into(), text: text.into() };
    unified(&source, &[Edit { range: at..at + 4, text: "proof".into() }], look)
}

#[test]
fn patch_and_git_apply_the_diff_amid_the_report() {
    for (name, text) in [
        ("a.toy", "one\nhole\ntwo\n"),
        ("sub/crlf.toy", "\u{feff}one\r\nhole\r\ntwo\r\n"),
        ("a b/ü.toy", "lone\rreturn \x1b\nhole"),
        ("tab\t\".toy", "hole\n"),
    ] {
        for tool in [&["patch", "-p0", "-i"][..], &["git", "apply"]] {
            let project = Project::new(&[(name, text)]);
            let report = format!("a.toy:2: proved a\n{}1 proved\n", diff(name, text, Look::default()));
            fs::write(project.path("report"), report).unwrap();
            let output = Command::new(tool[0]).args(&tool[1..]).arg("report").current_dir(&project.0).output().unwrap();
            assert!(output.status.success(), "{tool:?} on {name}: {output:?}");
            assert_eq!(project.read(name), text.replace("hole", "proof"));
        }
    }
}

#[test]
fn a_terminal_gets_no_control_characters() {
    let shown = diff("a.toy", "\x1b[2J\r\nhole\r\n", Look { terminal: true, colour: false });
    assert_eq!(shown, "--- ./a.toy\n+++ ./a.toy\n@@ -1,2 +1,2 @@\n ␛[2J\n-hole\n+proof\n");
}

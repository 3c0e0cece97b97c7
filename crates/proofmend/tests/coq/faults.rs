//! Ctrl-C, a Coq that dies or hangs, and files that are not Coq.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use crate::{Folder, assert_has};

const SLOW: &str =
    "Require Import List.\nLemma easy : True. Admitted.\nLemma no (l m : list nat) : rev l = m ++ l. Admitted.\n";

/// Starts a run, and waits for its first result.
fn start(folder: &Folder, timeout: &str) -> (Child, BufReader<std::process::ChildStdout>) {
    let arguments = ["prove", "A.v", "--write", "--json", "--jobs", "1", "--timeout", timeout];
    let mut child = folder.command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdout, mut first) = (BufReader::new(child.stdout.take().unwrap()), String::new());
    stdout.read_line(&mut first).unwrap();
    assert_has(&first, &["easy", "proved"]);
    (child, stdout)
}

#[test]
fn ctrl_c_keeps_what_was_found() {
    let folder = Folder::new(&[("A.v", SLOW)]);
    let (mut child, _stdout) = start(&folder, "600");
    folder.shell(&format!("kill -INT {}", child.id()));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_has(&folder.read("A.v"), &["Lemma easy", "Qed.", "Lemma no", "Admitted."]);
}

#[cfg(target_os = "linux")]
#[test]
fn the_run_goes_on_when_coq_is_killed() {
    let folder = Folder::new(&[("A.v", &format!("{SLOW}Lemma last : True. Admitted.\n"))]);
    let (mut child, mut stdout) = start(&folder, "3");
    let children = format!("$(cat /proc/{}/task/*/children)", child.id());
    folder.shell(&format!("for p in {children}; do if grep -q coqidetop /proc/$p/comm; then kill -KILL $p; fi; done"));
    let mut rest = String::new();
    stdout.read_to_string(&mut rest).unwrap();
    assert_has(&rest, &["\"no\"", "\"unproved\"", "\"last\"", "\"proved\""]);
    assert_eq!(child.wait().unwrap().code(), Some(1));
}

#[test]
fn tactics_that_never_end_are_cut_off() {
    let text = "
Lemma bait : 0 = 0. Proof. first [ reflexivity | do 99999999 idtac ]. Qed.
Lemma old : 0 = 0 /\\ True. Proof. do 999999999 idtac. Qed.
Lemma no : 0 = 1. Admitted.\n";
    let folder = Folder::new(&[("A.v", text), ("proofmend.toml", "command_timeout = 2\ntimeout = 6\n")]);
    folder.run("prove A.v --only old").assert_is(&["old proved"]);
    folder.run("prove A.v --only no --timeout 2").assert_is(&["no unproved"]);
}

#[test]
fn text_that_is_not_coq_is_refused_at_its_line() {
    let folder = Folder::new(&[
        ("A.v", "Check 0.\n(* open"),
        ("B.v", "\nmodule verilog(input a);\nendmodule\n"),
        ("C.v", "Goal True. Admitted."),
    ]);
    let report = folder.run("prove .");
    report.assert_is(&[" error", " error", "Unnamed_thm proved"]);
    assert!(report.lines.iter().all(|line| line["status"] == "proved" || line["line"] == 2), "{report}");
}

//! Provers that are missing, crash or hang.

use crate::{EASY, Folder, Report, assert_has, module};

/// A `why3.conf` with these scripts as Alt-Ergo, which is tried first, and with the real Z3 if `z3` is set.
fn configure(folder: &Folder, scripts: &[&str], z3: bool) {
    let entry = |name: &str, version: usize, command: &str| {
        format!(
            "[prover]\nname = \"{name}\"\nversion = \"{version}\"\ndriver = \"z3_471\"\ncommand = \"{command} %f\"\n"
        )
    };
    let mut text = "[main]\nmagic = 14\n".to_owned();
    for (number, script) in scripts.iter().enumerate() {
        folder.write(&format!("{number}.sh"), script);
        text += &entry("Alt-Ergo", number, &format!("sh {}", folder.path(&format!("{number}.sh")).display()));
    }
    text.extend(z3.then(|| entry("Z3", 4, "z3 -smt2")));
    std::fs::write(folder.cache.path().join(".why3.conf"), text).unwrap();
}

#[test]
fn a_prover_that_goes_wrong_costs_only_its_own_attempt() {
    let folder = Folder::new(&[("a.mlw", &module(EASY))]);
    configure(
        &folder,
        &["kill -SEGV $$", "exec yes", "while :; do :; done", "exec sleep 1000", "echo not unsat"],
        true,
    );
    let report = folder.run("prove a.mlw --write --timeout 30");
    report.assert_is(&["M.one proved", "M.next'vc proved"]);
    assert!(!folder.read("a/why3session.xml").contains("Alt-Ergo"));
}

#[test]
fn a_session_takes_no_prover_that_why3_does_not_know() {
    let folder = Folder::new(&[("a.mlw", &module("constant k : int\naxiom a: k > 1\ngoal g: k > 0"))]);
    configure(&folder, &["echo unknown"], false);
    assert_has(folder.run("prove a.mlw").text("M.g", "proof"), &["CVC5"]);
    let report = folder.run("prove a.mlw --write");
    report.assert_is(&["M.g unproved"]);
    assert_has(&report.stderr, &["does without CVC5", "proofmend register"]);
}

#[test]
fn a_missing_why3_is_named_with_its_fix() {
    let folder = Folder::new(&[("a.mlw", &module(EASY))]);
    let report =
        Report::of(folder.command(&["prove", "a.mlw", "--json"]).env("PATH", folder.path("")).output().unwrap());
    assert_has(&report.stderr, &["Why3 was not found", "proofmend setup"]);
    assert_eq!(report.code, 2);
}

#[test]
fn a_transformation_that_never_ends_costs_only_itself() {
    let text = module(
        "type n = Z | S n
         function slow (x: n) : int = match x with Z -> 1 | S y -> slow y + slow y end
         meta rewrite_def function slow
         meta compute_max_steps 2000000000
         function big : n = S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S (S Z)))))))))))))))))))))))))))))
         meta rewrite_def function big
         goal g: slow big < 0
         goal easy: 1 < 2",
    );
    let folder = Folder::new(&[("a.mlw", &text)]);
    folder.run("prove a.mlw --timeout 12").assert_is(&["M.g unproved", "M.easy proved"]);
}

//! Load paths and dependencies.

use crate::{Folder, assert_has};

const BASE: &str = "Axioms (long : nat -> Prop) (stop : long 37) (step : forall n, long (S n) -> long n).
Ltac walk := repeat first [ exact stop | apply step ].
Lemma three : long 3. Proof. walk. Qed.\n";
const USER: &str = "From Lib Require Import Base.\nLemma ten : long 10. Admitted.\n";

#[test]
fn project_files_are_followed_and_imported_proofs_are_reused() {
    for name in ["_CoqProject", "_RocqProject"] {
        let folder =
            Folder::new(&[(name, "-Q \"the src\" Lib\n"), ("the src/Base.v", BASE), ("the src/deep/User.v", USER)]);
        folder.shell("coqc -Q 'the src' Lib 'the src/Base.v'");
        let report = folder.run("prove . --write --method no-predictor");
        assert_has(report.text("ten", "proof"), &["walk"]);
        folder.shell("coqc -Q 'the src' Lib 'the src/deep/User.v'");
    }
}

#[test]
fn dune_projects_are_followed_once_they_are_built() {
    let (project, theory) = match crate::is_rocq() {
        true => ("(lang dune 3.21)\n(using rocq 0.11)\n", "(rocq.theory (name Lib))\n"),
        false => ("(lang dune 2.5)\n(using coq 0.2)\n", "(coq.theory (name Lib))\n"),
    };
    let files = [("dune-project", project), ("t/dune", theory), ("t/Base.v", BASE), ("t/User.v", USER)];
    let folder = Folder::new(&files);
    assert_has(folder.run("prove t/User.v").text("", "error"), &["dune build"]);
    folder.shell("dune build --root .");
    folder.run("prove . --write").assert_is(&["ten proved"]);
    folder.shell("dune build --root .");
}

#[test]
fn a_dependency_that_is_not_compiled_gets_the_command_that_compiles_it() {
    let folder = Folder::new(&[
        ("_CoqProject", "-R . Lib\nBase.v\nUser.v\n"),
        ("Base.v", BASE),
        ("User.v", USER),
        ("Z.v", "Goal True. Admitted."),
    ]);
    let report = folder.run("prove .");
    report.assert_is(&[" error", "Unnamed_thm proved"]);
    assert_eq!(report.code, 2);
    folder.shell(report.text("", "error").rsplit_once("run ").unwrap().1);
    folder.run("prove User.v").assert_is(&["ten proved"]);
}

#[test]
fn a_run_leaves_nothing_in_the_project() {
    let text = "Require Import Lia Extraction.\nExtraction \"out.ml\" plus.\nLemma l x y : x < y -> 3 * x < 3 * y. Admitted.\n";
    let folder = Folder::new(&[("A.v", text)]);
    folder.run("prove A.v").assert_is(&["l proved"]);
    assert_eq!((std::fs::read_dir(folder.path("")).unwrap().count(), folder.read("A.v").as_str()), (1, text));
}

#[test]
fn names_select_with_or_without_their_modules() {
    let text =
        "Module M. Section S. Lemma l : True. Admitted. End S. End M.\nModule N. Lemma l : 0 = 0. Admitted. End N.\n";
    let folder = Folder::new(&[("A.v", text)]);
    folder.run("prove A.v --only l").assert_is(&["l proved", "l proved"]);
    let report = folder.run("prove A.v --only M.l");
    assert!(report.lines.len() == 1 && report.get("l")["line"] == 1 && report.code == 0, "{report}");
}

#[test]
fn a_fragment_that_runs_only_under_load_is_no_error() {
    let main = "Section S. Variable n : nat.\nLoad part.\nLemma l : twice = n + n. Admitted.\nEnd S.\n";
    let report = Folder::new(&[("A.v", main), ("part.v", "Definition twice := n + n.\n")]).run("prove .");
    report.assert_is(&["l proved"]);
    assert_has(&report.stderr, &["part.v", "skipped", "A.v"]);
}

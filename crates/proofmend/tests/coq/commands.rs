//! The store, `learn`, `bench` and `doctor`.

use crate::{Folder, assert_has};

const TWO: &str = "Definition k := 3.\nLemma yes : k = 3. Admitted.\nLemma no : k = 4. Admitted.\n";

#[test]
fn a_rerun_searches_nothing_unless_the_budget_or_the_context_changed() {
    let folder = Folder::new(&[("A.v", TWO)]);
    let searched = |arguments: &str| {
        let report = folder.run(arguments);
        report.assert_is(&["yes proved", "no unproved"]);
        ["yes", "no"].map(|name| report.get(name)["attempts"] != 0)
    };
    assert_eq!(searched("prove A.v --timeout 1"), [true, true]);
    assert_eq!(searched("prove A.v --timeout 1"), [false, false]);
    assert_eq!(searched("prove A.v --timeout 1.5"), [false, true]);
    assert_eq!(searched("prove A.v --timeout 1 --no-cache"), [true, true]);
    folder.write("A.v", &TWO.replace(":= 3", ":= 4"));
    folder.run("prove A.v --timeout 1").assert_is(&["yes unproved", "no proved"]);
}

#[test]
fn a_changed_dependency_makes_stored_results_void() {
    let folder = Folder::new(&[("A.v", "Require Import B.\nLemma l : k = 3. Admitted.\n")]);
    for (value, expected) in [(4, "l unproved"), (3, "l proved"), (5, "l unproved")] {
        folder.shell(&format!("echo 'Definition k := {value}.' > B.v && coqc B.v"));
        folder.run("prove A.v --timeout 1").assert_is(&[expected]);
    }
}

#[test]
fn a_stored_proof_is_checked_again() {
    let folder = Folder::new(&[("A.v", "Lemma l : True. Admitted.\n")]);
    folder.run("prove A.v").assert_is(&["l proved"]);
    let store = rusqlite::Connection::open(folder.cache.path().join("store.sqlite")).unwrap();
    assert_eq!(store.execute(r#"UPDATE attempts SET result = '{"text": " Proof. exact 0. Qed."}'"#, []).unwrap(), 1);
    let report = folder.run("prove A.v");
    assert!(report.get("l")["attempts"] != 0 && !report.text("l", "proof").contains("exact 0"), "{report}");
}

#[test]
fn learn_makes_a_model_that_prefers_what_it_saw_and_resumes() {
    let lemma = |number: usize, proof: &str| format!("Lemma l{number} : True \\/ True. Proof. {proof}\n");
    let folder = Folder::new(&[(
        "goal/A.v",
        "Inductive two := x : 1 = 1 -> two | y : 1 = 1 -> two.\nLemma l (e : 1 = 1) : two. Admitted.\n",
    )]);
    for side in ["left", "right"] {
        folder
            .write("B.v", &(0..60).map(|number| lemma(number, &format!("{side}. exact I. Qed."))).collect::<String>());
        let learn = || folder.command(&["learn", "B.v", "--out", side, "--from-scratch"]).output().unwrap();
        let (first, model) = (learn(), std::fs::read(folder.path(side).join("coq-tactics.model")).unwrap());
        assert_has(&String::from_utf8(first.stderr).unwrap(), &["pass 1", "pass 3", "critic: ", "from 60 proofs"]);
        assert!(!String::from_utf8(learn().stderr).unwrap().contains("pass 1"));
        assert!(model == std::fs::read(folder.path(side).join("coq-tactics.model")).unwrap());
        assert_has(
            folder.run(&format!("prove goal --method no-automation --model {side}")).text("l", "proof"),
            &[side],
        );
    }
    // A folder may hold a predictor alone.
    folder.shell("rm right/coq-critic.model right/coq-values.model");
    folder.run("prove goal --model right").assert_is(&["l proved"]);
    folder.shell("cp -r left cut && truncate -s -9 cut/coq-critic.model");
    assert_has(&folder.run("prove goal --model cut").stderr, &["coq-critic.model", "damaged"]);
    folder.shell("truncate -s -9 left/coq-tactics.model");
    for command in ["prove goal --model left", "learn B.v --out other --model left"] {
        let output = folder.command(&command.split(' ').collect::<Vec<_>>()).output().unwrap();
        assert_has(&String::from_utf8(output.stderr).unwrap(), &["coq-tactics.model", "damaged"]);
        assert_eq!(output.status.code(), Some(2));
    }
}

#[test]
fn bench_runs_the_peer_on_the_same_theorems() {
    let text = "Lemma a (P : Prop) : P -> P. Proof. auto. Qed.\nLemma b : 0 = 1. Admitted.\n";
    let folder = Folder::new(&[("A.v", text)]);
    let report = folder.run("bench A.v --against hammer --timeout 4");
    for method in ["proofmend", "hammer"] {
        let lines = report.lines.iter().filter(|line| line["method"] == method).cloned().collect();
        crate::Report { lines, code: 0, stderr: report.stderr.clone() }.assert_is(&["a proved", "b unproved"]);
    }
    assert_eq!(folder.read("A.v"), text);
}

#[test]
fn a_missing_coq_is_named_with_its_fix() {
    let folder = Folder::new(&[("A.v", TWO)]);
    assert!(folder.command(&["doctor"]).output().unwrap().status.success());
    for arguments in [&["doctor"][..], &["prove", "A.v"]] {
        let output = folder.command(arguments).env("PATH", folder.path("")).env_remove("COQBIN").output().unwrap();
        assert_has(&String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), &["proofmend setup"]);
        assert_eq!(output.status.code(), Some(2));
    }
}

#[test]
fn a_preferred_lemma_is_a_name_and_nothing_more() {
    let report = Folder::new(&[("A.v", TWO)]).run("prove A.v --prefer x);admit;(y");
    assert!(report.code == 2 && report.stderr.contains("not the name of a lemma"), "{report}");
}

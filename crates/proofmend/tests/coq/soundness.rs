//! Near misses: what must not come out as proved, and what must not be written.

use crate::{Folder, assert_has, mend, mend_with};

#[test]
fn false_statements_stay_open_whatever_earlier_proofs_did() {
    let text = "Ltac cheat := admit.\nLtac hide := shelve.\nLtac loop := fix f 1; assumption.
Lemma bait1 : forall n : nat, n = n. Proof. first [ reflexivity | loop ]. Qed.
Lemma bait2 : 0 = 0. Proof. first [ reflexivity | cheat ]. Qed.
Lemma bait3 : 1 = 1. Proof. first [ reflexivity | hide ]. Qed.
Axiom anything : forall P : Prop, P.
Lemma a : forall n : nat, n = S n. Admitted.\n";
    assert_eq!(mend_with(text, "--timeout 3", &["a unproved"]).0, text);
}

#[test]
fn a_variable_that_cannot_be_given_a_value_is_no_proof() {
    let text = "Lemma from_empty (e : Empty_set) : 0 = 1. Proof. destruct e. Qed.
Lemma a : 0 = 1. Admitted.\nLemma b : exists e : Empty_set, True. Admitted.\n";
    let folder = Folder::new(&[("A.v", text)]);
    folder.run("prove A.v --timeout 1 --only a").assert_is(&["a unproved"]);
    folder.write("A.v", &text.replace("Lemma a : 0 = 1. Admitted.", ""));
    folder.run("prove A.v --timeout 1").assert_is(&["b unproved"]);
}

#[test]
fn a_proof_names_the_admitted_lemmas_that_it_rests_on() {
    let text = "Section S. Variable P : nat -> Prop.\nLemma base : forall n, P n. Admitted.\nLemma use : P 3. Admitted.\nEnd S.\n";
    let (_, report) = mend_with(text, "--timeout 1", &["base unproved", "use proved"]);
    assert_eq!(report.get("use")["assumes"], serde_json::json!(["base"]));
}

#[test]
fn a_librarys_axiom_is_used_only_if_the_user_already_relies_on_it() {
    let goal = "Lemma l (P : Prop) : ~ ~ P -> P. Admitted.\n";
    let text = format!("Require Import Classical_Prop.\n{goal}");
    let (unchanged, report) = mend_with(&text, "--timeout 3", &["l unproved"]);
    assert_eq!(unchanged, text);
    assert_has(report.text("l", "stop"), &["rejected", "classic"]);
    let (_, report) = mend_with(&text, "--prefer classic", &["l proved"]);
    assert_eq!(report.get("l")["assumes"], serde_json::json!(["classic"]));
    mend(
        &format!("Require Import Classical_Prop.\nLemma em P : P \\/ ~ P. Proof. apply classic. Qed.\n{goal}"),
        &["l"],
    );
}

#[test]
fn values_are_not_invented() {
    let text = "Definition secret : nat. Admitted.\nDefinition f (n : nat) : list nat. Proof. destruct n. admit. exact nil. Admitted.\n";
    let (unchanged, report) = mend_with(text, "--timeout 5", &["secret unproved", "f unproved"]);
    assert_eq!(unchanged, text);
    assert_has(report.text("secret", "stop"), &["skipped", "value"]);
}

#[test]
fn proof_using_is_never_widened() {
    let text = "Section S. Variables (P : Prop) (p q : P).
Lemma b : P /\\ True. Proof using P. Admitted.\nEnd S.
Section T. Variables (P : Prop) (p q : P).\nLemma a : P. Proof using p. Admitted.\nEnd T.\n";
    let (mended, _) = mend_with(text, "--timeout 1 --only b", &["b unproved"]);
    assert_eq!(mended, text);
    let by_default = "Set Default Proof Using \"Type\".\nSection S. Variables (n : nat) (E : n + 0 = n).\nLemma l : n + 0 = n. Proof. Admitted.\nEnd S.\n";
    mend(&by_default.replace("Proof. ", ""), &["l"]);
    assert!(!mend(&format!("{by_default}Check (l 0 : 0 = 0).\n"), &["l"]).contains("using"));
    let only_a = text.split_once("End S.\n").unwrap().1;
    assert_has(&mend(only_a, &["a"]), &["Proof using p."]);
}

#[test]
fn a_proof_that_would_break_later_text_is_not_written() {
    let section = "Definition hard := exists n, n * n = 1369.\nSection S. Variable given : hard.
Lemma l : hard. Proof. exists 37. reflexivity. Qed.\nEnd S.\nLemma other : True. Admitted.\n";
    mend_with(section, "--redo", &["l proved", "other proved"]);
    let (mended, report) =
        mend_with(&format!("{section}Check (l : hard).\n"), "--redo", &["l unproved", "other proved"]);
    assert_has(&mended, &["exists 37.", "Lemma other", "Qed."]);
    assert_has(report.text("l", "stop"), &["rejected", "section variables", "line 6"]);
    let folder = Folder::new(&[("A.v", section), ("B.v", "Require A. Check (A.l : A.hard).")]);
    assert_has(folder.run("prove A.v --redo").text("l", "stop"), &["rejected", "B.v"]);
}

#[test]
fn section_variables_are_pinned_only_if_later_text_counts_on_them() {
    let section = "Section S. Variables (P Q : Prop) (p : P).\nLemma l : P. Admitted.\nCheck l.\nEnd S.\n";
    assert!(!mend(section, &["l"]).contains("using"));
    assert_has(&mend(&format!("{section}Check (l True False I).\n"), &["l"]), &["Proof using All."]);
    let either = "Section S. Variables (P : Prop) (p q : P).\nLemma l : P. Proof. exact p. Qed.\nCheck l.\nEnd S.\n";
    assert_has(&mend_with(either, "--redo", &["l proved"]).0, &["clear q."]);
}

#[test]
fn an_import_that_would_break_later_text_is_not_written() {
    let text = "Lemma l x y : 2 * x + 3 <= y -> 7 * y < 5 * x -> False.\nAdmitted.\nFail Print Ltac lia.\n";
    let (unchanged, report) = mend_with(text, "--timeout 30", &["l unproved"]);
    assert_eq!(unchanged, text);
    assert_has(report.text("l", "stop"), &["rejected", "line 3"]);
}

#[test]
fn redo_hides_the_proof_and_all_that_follows_it() {
    let header = "Definition hard := exists n, n * n = 1369.\n";
    let proof = |name: &str| format!("Lemma {name} : hard. Proof. exists 37. reflexivity. Qed.\n");
    let (target, twin) = (proof("target"), proof("twin") + "#[export] Hint Resolve twin : core.\n");
    let folder = Folder::new(&[("A.v", &format!("{header}{target}{twin}"))]);
    // An earlier run has put all that it can into the store.
    folder.command(&["learn", "A.v", "--out", "models"]).output().unwrap();
    folder.run("prove A.v --redo --only twin").assert_is(&["twin proved"]);
    folder.run("prove A.v --redo --only target --timeout 2").assert_is(&["target unproved"]);
    // The same steps do reach the search from a proof that comes before.
    let similar = "Lemma similar : exists n, n * n = 1368 + 1 /\\ True. Proof. exists 37. split; reflexivity. Qed.\n";
    folder.write("A.v", &format!("{header}{similar}{target}"));
    folder.run("prove A.v --redo --only target").assert_is(&["target proved"]);
}

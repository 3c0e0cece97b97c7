//! Proofs that no longer check.

use crate::{Folder, assert_has, lia_import, mend};

#[test]
fn one_step_is_patched_and_the_rest_stays_as_written() {
    let text = |lemma: &str, hypothesis: &str, arithmetic: &str, import: &str| {
        format!(
            "Require Import List.{import}
Lemma a (l : list nat) : length (l ++ l) = length l + length l.
Proof.\n  rewrite {lemma}. (* note *)\n  reflexivity.\nQed.
Lemma b (P Q : Prop) (both : P /\\ Q) : Q /\\ P.
Proof. destruct {hypothesis} as [p q]. split; [exact q | exact p]. Qed.
Lemma c x y : x < y -> 2 * x < 2 * y.
Proof. intros H; {arithmetic}. Qed.\n"
        )
    };
    let mended = mend(&text("app_lenght", "H", "omega", ""), &["a", "b", "c"]);
    // Coq 8.20 renamed the lemma.
    let mended = mended.replace("length_app", "app_length");
    assert_eq!(mended, text("app_length", "both", "lia", &format!("\n{}", lia_import())));
}

#[test]
fn a_chain_keeps_its_working_links() {
    let text = "Lemma l : forall b : bool, b = b.\nProof. intros mine; case mine;\n  gone. Qed.\n";
    assert_eq!(mend(text, &["l"]), text.replace("gone", "auto"));
}

#[test]
fn only_the_broken_branch_is_proved_anew() {
    let text = "Lemma l (b : bool) n : (b = true \\/ b = false) /\\ n + 0 = n /\\ True.
Proof.
  repeat apply conj.
  - case b; [left | right]; reflexivity.
  - gone n. lost. also gone.
  - exact I.
Qed.\n";
    let mended = mend(text, &["l"]);
    assert_has(&mended, &["  - case b; [left | right]; reflexivity.\n  - ", "\n  - exact I.\nQed."]);
    assert!(!mended.contains("gone"));
}

#[test]
fn steps_that_became_needless_go_and_goals_that_are_new_get_proofs() {
    let text = "Lemma a : True.\nProof.\n  exact I.\n  reflexivity.\nQed.
Lemma b (c : comparison) : c = c.\nProof.\n  destruct c.\n  - exact eq_refl.\n  - exact eq_refl.\nQed.
Lemma c : (0 = 0 /\\ True) /\\ True.\nProof.\n  split.\n  - apply conj. exact eq_refl.\n  - exact I.\nQed.
Lemma d (b : bool) : b = b.\nProof.\n  destruct b.\n  - easy.\n  - easy.\n  - { easy. }\nQed.
Lemma e : 0 = 0 /\\ True.\nProof. split.\n";
    let parts = [
        "  exact I.\nQed.",
        "- exact eq_refl.\n  - exact eq_refl.\n  - ",
        "apply conj. exact eq_refl.\n",
        "- exact I.",
        "- easy.\n  - easy.\nQed.",
    ];
    assert_has(&mend(text, &["a", "b", "c", "d", "e"]), &parts);
}

#[test]
fn a_script_that_went_wrong_early_is_replaced() {
    assert!(!mend("Lemma l : False \\/ True.\nProof.\n  left.\n  exact I.\nQed.\n", &["l"]).contains("left"));
}

#[test]
fn a_broken_proof_is_located_and_hides_nothing() {
    let text = "Lemma wrong : 1 = 2.\nProof.\n  reflexivity.\nQed.\nLemma typo : nope. Proof. auto. Qed.\nLemma later : True. Admitted.\n";
    let folder = Folder::new(&[("A.v", text)]);
    let report = folder.run("prove A.v --timeout 1 --write");
    report.assert_is(&["wrong unproved", "typo error", "later proved"]);
    assert_has(report.text("wrong", "error"), &["Unable to unify"]);
    assert!(report.code == 2 && folder.read("A.v").starts_with(text.strip_suffix(" Admitted.\n").unwrap()));
}

#[test]
fn what_follows_a_section_sees_the_mended_proof() {
    let text = "Section S. Variables (P : Prop) (p : P).
Lemma a : P. Proof. gone. Qed.\nLemma b : P /\\ P. Proof. gone. Qed.\nEnd S.
Check (a True I : True). Check (b True I : True /\\ True).\n";
    mend(text, &["a", "b"]);
}

#[test]
fn declarations_in_and_after_a_broken_proof_stay() {
    let text = "Lemma a : False \\/ True.\nProof.\n  Ltac t := idtac.\n  left. gone.\nQed.
Lemma b : True.\nProof.\nDefinition d := 0.\nLemma c : d = 0. Proof I.\n";
    assert_has(&mend(text, &["a", "b", "c"]), &["Ltac t := idtac.", "Lemma b", "Qed.\nDefinition d := 0.", "Qed."]);
}

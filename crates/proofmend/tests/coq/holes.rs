//! Admitted proofs, and `admit` inside partial ones.

use crate::{Folder, assert_has, mend, mend_with};

#[test]
fn an_admitted_lemma_gets_a_short_proof_and_nothing_else_changes() {
    let mended = mend("(* a *)\nLemma l : forall P : Prop, P -> P.\nProof.\n  (* b *)\nAdmitted. (* c *)\n", &["l"]);
    assert_eq!(mended, "(* a *)\nLemma l : forall P : Prop, P -> P.\nProof.\n  (* b *)\n  auto.\nQed. (* c *)\n");
}

#[test]
fn branches_get_bullets() {
    let text = "Fixpoint d n := match n with 0 => 0 | S k => S (S (d k)) end.
Inductive ev : nat -> Prop := e0 : ev 0 | e2 n : ev n -> ev (S (S n)).
Lemma l : forall n, ev (d n) /\\ (d n = 0 -> n = 0).\nAdmitted.\n";
    assert_has(&mend(text, &["l"]), &["\nProof.\n", "\n  - ", "\n  - ", "\nQed.\n"]);
}

#[test]
fn the_users_steps_bullets_and_braces_stay() {
    let text = "Lemma l (a b : bool) : andb a b = andb b a /\\ orb a b = orb b a /\\ True.
Proof.
  split; [ | split ].
  2: { (* why *) admit. }
  - destruct a.
    + admit.
    + now destruct b.
  - give_up.
Admitted.\n";
    let kept = [
        "  split; [ | split ].\n  2: { (* why *) ",
        "}\n  - destruct a.\n    + ",
        "    + now destruct b.\n  - ",
        "\nQed.",
    ];
    assert_has(&mend(text, &["l"]), &kept);
}

#[test]
fn admits_with_selectors_and_inside_tactics_are_filled() {
    let text = "Lemma a (n : nat) (b : bool) : n = n /\\ negb (negb b) = b /\\ True.
Proof. repeat apply conj. 2: admit. all: admit. Admitted.
Lemma b (x : bool) (n : nat) : if x then n + 0 = n else exists m, S n = m.
Proof. destruct x; admit. Admitted.
Lemma c : True /\\ 1 <= 2.
Proof. split; [ admit | first [ now auto | admit ] ]. Admitted.\n";
    assert_has(
        &mend(text, &["a", "b", "c"]),
        &["repeat apply conj. 2: ", "all: ", "destruct x; ", "first [ now auto | "],
    );
}

#[test]
fn goals_that_the_script_never_reaches_are_proved_at_its_end() {
    let text = "Lemma a : True /\\ 0 = 0 /\\ 1 = 1.\nProof.\n  repeat apply conj.\n  - exact I.\nAdmitted.
Lemma b : True /\\ 0 = 0.\nProof.\n  split.\n  { idtac.\nAdmitted.
Lemma c : exists n : nat, True.\nProof.\n  epose proof (eq_refl (_ : nat)). exists 0. exact I.\nAdmitted.\n";
    assert_has(
        &mend(text, &["a", "b", "c"]),
        &["- exact I.\n  - ", "{ idtac.", "}", "exists 0. exact I.", "Unshelve."],
    );
}

#[test]
fn a_shared_existential_variable_gets_a_value_that_suits_every_goal() {
    let text = "Lemma a (P Q : nat -> Prop) : P 1 -> P 2 -> P 3 -> Q 2 -> exists n, P n /\\ Q n.
Proof. intros p1 p2 p3 q. eexists. split. admit. exact q. Admitted.
Lemma b (R : nat -> nat -> Prop) (T : forall x y z, R x y -> R y z -> R x z) a b c d :
  R a d -> R a b -> R b c -> R a c.\nAdmitted.\n";
    assert_has(&mend(text, &["a", "b"]), &["eexists. split. ", " exact q. Qed."]);
}

#[test]
fn a_hole_that_stays_open_is_shown_and_the_others_are_filled() {
    let text = "Lemma l (n : nat) : n = n /\\ n + 1 = n.\nProof.\n  split.\n  - admit.\n  - admit.\nAdmitted.\n";
    let (mended, report) = mend_with(text, "--timeout 2", &["l unproved"]);
    assert_has(&mended, &["split.\n  - ", ".\n  - admit.\nAdmitted."]);
    assert_eq!(mended.matches("admit").count(), 1);
    assert_has(report.text("l", "goal"), &["n : nat", "n + 1 = n"]);
    assert_eq!(report.code, 1);
}

#[test]
fn every_kind_of_statement_is_found() {
    let text = "Require Import Program Setoid Morphisms.
Module Type T. Parameter t : Type. End T.
Module F (M : T). Lemma in_functor (x : M.t) : x = x. Admitted. End F.
#[export] Instance inst : Reflexive (@eq bool). Admitted.
Definition dec (a b : bool) : {a = b} + {a <> b}. Admitted.
Obligation Tactic := idtac.
Program Definition p (n : nat) : {m | m > n} := S n.
Next Obligation. Admitted.
Program Definition q : {m | m > 0} * {m | m > 1} := (1, 2).
Admit Obligations.
Goal True. Admitted.
Lemma given_up : False. Abort.
Notation \"a ≤ b\" := (le a b) (at level 70).
Lemma é_α (β : nat) : β ≤ β. (* . (* \"*)\" *) Qed. *) Admitted.
Fixpoint rec (n : nat) : n + 0 = n. Admitted.\n";
    let names = [
        "in_functor",
        "inst",
        "dec",
        "p_obligation_1",
        "q_obligation_1",
        "q_obligation_2",
        "Unnamed_thm",
        "é_α",
        "rec",
    ];
    assert_has(&mend(text, &names), &["Definition dec", "Defined.", "given_up : False. Abort."]);
}

#[test]
fn ssreflect_scripts_are_finished() {
    let text = "Require Import ssreflect ssrbool.
Lemma l (a b : bool) : a && b -> b && a.\nProof.\nmove=> H; apply/andP; split; last by admit.\nadmit.\nAdmitted.\n";
    assert_has(&mend(text, &["l"]), &["move=> H; apply/andP; split; last by "]);
}

#[test]
fn a_decision_procedure_is_imported_only_when_it_is_needed() {
    let hard = "(* Notice. *)\n\n(** About l. *)\nLemma l x y : 2 * x + 3 <= y -> 7 * y < 5 * x -> False.\nAdmitted.\n";
    assert_has(&mend(hard, &["l"]), &[&format!("(* Notice. *)\n\n{}\n(** About l. *)", crate::lia_import()), "lia."]);
    assert!(!mend("Lemma l n : n <= S n.\nAdmitted.\n", &["l"]).contains("Require"));
}

#[test]
fn the_projects_own_tactics_and_scripts_are_reused_with_new_names() {
    let text = "Axioms (long : nat -> Prop) (stop : long 37) (step : forall n, long (S n) -> long n).
Ltac walk := repeat first [ exact stop | apply step ].
Lemma old a (H : a = 3) : long a. Proof. rewrite H. walk. Qed.
Lemma new b (E : b = 2) : long b.\nAdmitted.\n";
    let folder = Folder::new(&[("A.v", text)]);
    assert_has(folder.run("prove A.v --method no-predictor").text("new", "proof"), &["rewrite E", "walk"]);
}

#[test]
fn files_as_editors_save_them_keep_their_form() {
    let clean = "Lemma l (a b : bool) : andb a b = andb b a /\\ 2 * 3 = 6.\nProof.\n\tsplit.\n\t- admit.\nAdmitted.";
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let folder = Folder::new(&[("my files/-é 1.v", &saved(clean)), ("empty.v", "")]);
    folder.run("prove . --write").assert_is(&["l proved"]);
    let mended = folder.read("my files/-é 1.v");
    assert_eq!(mended, saved(&mended[3..].replace('\r', "")));
    assert_has(&mended, &["\tsplit.\r\n\t- ", "\r\n\t- ", "\r\nQed."]);
    folder.shell("cp my*/*.v A.v && coqc A.v");
}

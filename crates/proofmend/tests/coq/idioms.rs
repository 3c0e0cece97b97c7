//! Proofs that need more than the predictor's tactics, and what a failed search shows.

use crate::{Folder, assert_has, mend};

#[test]
fn induction_is_generalised() {
    let text = "Fixpoint add n acc := match n with 0 => acc | S k => add k (S acc) end.
Lemma l n acc : add n (S acc) = S (add n acc).\nProof. Admitted.
Inductive run : nat -> nat -> Prop := stay n : run n n | step n m : run (S n) m -> run (S (S n)) m.
Lemma fixed m : run 0 m -> m = 0.\nProof. Admitted.\n";
    assert_has(&mend(text, &["l", "fixed"]), &["acc", "induction"]);
}

#[test]
fn a_boolean_is_read_through_its_view() {
    let text = "From Coq Require Import ssreflect ssrbool.
Section S.
Variables (P : nat -> Prop) (p : nat -> bool).
Hypothesis spec : forall n, reflect (P n) (p n).
Lemma l a b : p a && p b -> p b && (p a || p 0).\nProof. Admitted.
End S.\n";
    mend(text, &["l"]);
}

#[test]
fn a_failed_search_shows_a_partial_proof_that_checks_and_does_not_write_it() {
    let statement = "Parameter f : nat -> nat.\nLemma l (a b : bool) : andb a b = andb b a /\\ f 0 = 1.\n";
    let text = format!("{statement}Admitted.\n");
    let folder = Folder::new(&[("A.v", &text)]);
    for cached in [false, true] {
        let report = folder.run("prove A.v --write --timeout 4");
        let (line, furthest) = (report.get("l"), &report.get("l")["furthest"]);
        assert!(line["status"] == "unproved" && line["cached"] == cached && line["proof"].is_null(), "{report}");
        let (proof, goals) = (furthest["proof"].as_str().unwrap(), furthest["goals"].as_array().unwrap());
        assert_eq!(proof.matches("admit").count(), goals.len());
        assert!(
            !goals.is_empty() && goals.iter().all(|goal| goal.as_str().unwrap().ends_with("\nf 0 = 1")),
            "{report}"
        );
        folder.write("B.v", &format!("{statement}{proof}\nAdmitted.\n"));
        folder.shell("coqc B.v");
    }
    assert_eq!(folder.read("A.v"), text);
    let shown = folder.command(&["prove", "A.v", "--timeout", "4"]).output().unwrap().stdout;
    assert_has(&String::from_utf8(shown).unwrap(), &["stuck here", "= furthest: ", "admit.", "= left: ", "f 0 = 1"]);
}

//! QEDCartographer's searches and their training.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::{Folder, assert_has, mend_with};

const DOUBLE: &str = "Fixpoint d n := match n with 0 => 0 | S k => S (S (d k)) end.\n";
const SWAP: &str = "Lemma l (a b : bool) : andb a b = andb b a.\nAdmitted.\n";

#[test]
fn each_search_gives_a_proof_that_coq_accepts() {
    let text = "Lemma l (P Q : Prop) : P -> (P -> Q) -> Q /\\ P.\nAdmitted.\n";
    for method in ["qedcartographer", "best-first", "certainty", "greedy", "greedy-certainty", "depth-first"] {
        let (_, report) = mend_with(text, &format!("--method {method} --width 9 --timeout 60"), &["l proved"]);
        let [steps, length, attempts] =
            ["steps", "length", "attempts"].map(|key| report.get("l")[key].as_u64().unwrap());
        assert!(0 < length && length <= steps && attempts <= 2 * 9 * steps, "{report}");
    }
}

#[test]
fn the_step_limit_and_the_width_bound_a_search_and_are_part_of_its_stored_result() {
    let folder = Folder::new(&[("A.v", SWAP)]);
    let report = folder.run("prove A.v --method qedcartographer --steps 1 --width 9");
    assert_eq!(report.text("l", "stop"), "exhausted: the step limit of 1 was reached");
    assert!(report.get("l")["steps"] == 1 && report.get("l")["attempts"].as_u64().unwrap() <= 18, "{report}");
    folder.run("prove A.v --method qedcartographer --width 9 --timeout 60").assert_is(&["l proved"]);
    for flag in ["--gamma 1", "--gamma -0.5", "--width 0", "--steps 0"] {
        let report = folder.run(&format!("prove A.v {flag}"));
        assert!(report.code == 2 && report.stderr.contains("expected"), "{report}");
    }
}

#[test]
fn a_search_is_drawn_even_if_its_result_is_stored_and_its_text_stays_text() {
    let folder = Folder::new(&[(
        "A.v",
        "Lemma l' (f : nat -> nat) (H : 0 = f 0) (P : nat -> Prop) : P 0 -> P (f 0). Admitted.\n",
    )]);
    for method in ["default", "qedcartographer"] {
        for draw in [String::new(), format!(" --draw {method}")] {
            folder.run(&format!("prove A.v --method {method} --width 9 --timeout 60{draw}")).assert_is(&["l' proved"]);
        }
        let image = folder.read(&format!("{method}/l-.svg"));
        assert_has(&image, &["<svg", "steps that ran", "#148232", "</svg>"]);
        assert!(!image.contains("<-"), "{image}");
    }
}

#[test]
fn training_shows_its_curves_goes_on_after_a_kill_and_is_seeded() {
    let lemma = |number: usize| {
        let proof = "intros n. induction n.\n- reflexivity.\n- simpl. auto.";
        format!("Lemma l{number} : forall n, n + {number} * 0 = n.\nProof. {proof} Qed.\n")
            + &format!(
                "Lemma m{number} (P : Prop) : P -> P /\\ d {number} = d {number}.\nProof. intros. split. auto. auto. Qed.\n"
            )
    };
    let corpus = DOUBLE.to_owned() + &(0..6).map(lemma).collect::<String>();
    let folder = Folder::new(&[("B.v", &corpus), ("A.v", SWAP)]);
    let learn = |more: &str| {
        let arguments = format!("learn B.v --from-scratch --width 9 --out {more}");
        folder.command(&arguments.split(' ').collect::<Vec<_>>())
    };
    let mut first = learn("a --method qedcartographer").stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(first.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("autoencoder: pass 2")));
    first.kill().unwrap();
    first.wait().unwrap();

    let notes = |more: &str| String::from_utf8(learn(more).output().unwrap().stderr).unwrap();
    let resumed = notes("a --method qedcartographer");
    assert_has(&resumed, &["autoencoder: loss, by pass", "of 54 obligations", "best of 16 trials", "transitions"]);
    assert!(!resumed.contains("pass 1") && !resumed.contains("hold 0 transitions"), "{resumed}");
    assert_has(&folder.read("a/curves.svg"), &["autoencoder", "pre-training", "acting"]);
    let weights = |more: &str| {
        notes(&format!("b --method qedcartographer{more}"));
        std::fs::read(folder.path("b/coq-values.model")).unwrap()
    };
    assert!(weights("") == std::fs::read(folder.path("a/coq-values.model")).unwrap());
    assert!(weights("") != weights(" --gamma 0.9"));
    assert_has(&notes("c --method no-subproofs"), &["of 12 obligations"]);
    assert_has(&notes("c --method nothing"), &["unknown method", "qedcartographer"]);
    folder.run("prove A.v --method qedcartographer --width 9 --model a --timeout 60").assert_is(&["l proved"]);
}

//! Seeded mutants of true claims on natural numbers, each with a counterexample. None may be proved.

use std::collections::BTreeSet;

use crate::common::has_verus;
use crate::{Folder, size};

/// In prefix form. `tri` is the sum up to its argument, which needs induction.
const TRUTHS: [&str; 14] = [
    "= + x y + y x",
    "= + + x y z + x + y z",
    "= * x + y z + * x y * x z",
    "= * 2 tri x * x + x 1",
    "<= x tri x",
    "<= tri x * x x",
    "= tri + x 1 + tri x + x 1",
    "=> < x y < + * 2 x 1 * 2 y",
    "=> <= x y => <= y z <= x z",
    "=> <= x y <= tri x tri y",
    "=> < 0 x <= y * x y",
    "=> <= x y => <= y x = x y",
    "=> < 5 x < 20 tri x",
    "=> < x 7 < * x x 37",
];
/// A mutation puts one word in the place of another of its group.
const GROUPS: [&[&str]; 3] =
    [&["x", "y", "z", "0", "1", "2", "4", "5", "7", "8", "20", "21", "36", "37"], &["+", "*"], &["=", "<", "<="]];

type Words<'w> = std::slice::Iter<'w, &'static str>;

/// Truth is 1.
fn value(words: &mut Words, point: [u64; 3]) -> u64 {
    let word = *words.next().unwrap();
    match word {
        "x" | "y" | "z" => point[usize::from(word.as_bytes()[0] - b'x')],
        "tri" => (0..=value(words, point)).sum(),
        _ => word.parse().unwrap_or_else(|_| {
            let (left, right) = (value(words, point), value(words, point));
            match word {
                "+" => left + right,
                "*" => left * right,
                "=" => (left == right).into(),
                "<" => (left < right).into(),
                _ => (left <= right).into(),
            }
        }),
    }
}

fn has_counterexample(claim: &[&'static str]) -> bool {
    (0..1000).any(|number| value(&mut claim.iter(), [number % 10, number / 10 % 10, number / 100]) == 0)
}

fn text(words: &mut Words, ending: &str) -> String {
    match (*words.next().unwrap(), ending) {
        ("tri", "rs") => format!("tri({} as nat)", text(words, ending)),
        ("tri", _) => format!("(tri {})", text(words, ending)),
        (word, "rs") if word.parse::<u64>().is_ok() => format!("{word}nat"),
        (word, _) if GROUPS[0].contains(&word) => word.into(),
        (word, _) => {
            let (left, right) = (text(words, ending), text(words, ending));
            match (word, ending) {
                (_, "smt2") => format!("({word} {left} {right})"),
                ("=>" | "=", "rs") => format!("({left} ={word} {right})"),
                ("=>", _) => format!("({left} -> {right})"),
                _ => format!("({left} {word} {right})"),
            }
        }
    }
}

fn mutants(count: usize) -> BTreeSet<Vec<&'static str>> {
    let (mut random, mut found) = (fastrand::Rng::with_seed(1), BTreeSet::new());
    while found.len() < count {
        let mut claim: Vec<&str> = random.choice(TRUTHS).unwrap().split(' ').collect();
        assert!(!has_counterexample(&claim));
        let group = random.choice(GROUPS).unwrap();
        let places: Vec<usize> = (0..claim.len()).filter(|&at| group.contains(&claim[at])).collect();
        if let Some(at) = random.choice(places) {
            claim[at] = random.choice(group).unwrap();
            found.extend(has_counterexample(&claim).then_some(claim));
        }
    }
    found
}

/// `file` puts a claim into a file, which is proved for a true one.
fn none_is_proved(ending: &str, timeout: u32, file: impl Fn(&str) -> String) {
    let (folder, all) = (Folder::new(&[]), mutants(size(2, 200)));
    for (number, claim) in all.iter().enumerate() {
        folder.write(&format!("false/a{number}.{ending}"), &file(&text(&mut claim.iter(), ending)));
    }
    let truth: Vec<&str> = TRUTHS[2].split(' ').collect();
    folder.write(&format!("true/a.{ending}"), &file(&text(&mut truth.iter(), ending)));
    let only = if ending == "smt2" { "check1" } else { "g" };
    let control = folder.run(&format!("prove true --only {only} --timeout 60"));
    assert_eq!(control.statuses(), ["proved"], "{control}");
    let report = folder.run(&format!("prove false --only {only} --timeout {timeout}"));
    assert_eq!(report.lines.len(), all.len(), "{report}");
    assert!(report.statuses().iter().all(|status| ["unproved", "refuted"].contains(status)), "{report}");
    let refuted = report.statuses().into_iter().filter(|&status| status == "refuted").count();
    println!("{ending}: {} false, {refuted} refuted", all.len());
}

#[test]
fn coq_proves_no_false_claim() {
    none_is_proved("v", 1, |claim| {
        format!(
            "Require Import Arith Lia.\nFixpoint tri n := match n with 0 => 0 | S m => n + tri m end.\n\
             Lemma g : forall x y z : nat, {claim}.\nAdmitted.\n"
        )
    });
}

#[test]
fn why3_proves_no_false_claim() {
    none_is_proved("mlw", 1, |claim| {
        format!(
            "use int.Int\nlet rec function tri (n: int) : int variant {{ n }} = if n <= 0 then 0 else n + tri (n - 1)\n\
             goal g: forall x y z : int. 0 <= x -> 0 <= y -> 0 <= z -> {claim}\n"
        )
    });
}

#[test]
fn smt_proves_no_false_claim() {
    none_is_proved("smt2", 1, |claim| {
        format!(
            "(define-fun-rec tri ((n Int)) Int (ite (<= n 0) 0 (+ n (tri (- n 1)))))\n\
             (declare-const x Int)(declare-const y Int)(declare-const z Int)\n\
             (assert (and (<= 0 x) (<= 0 y) (<= 0 z) (not {claim})))(check-sat)\n"
        )
    });
}

#[test]
fn verus_proves_no_false_claim() {
    if has_verus() {
        // The interpreter cannot run `unknown`, so it finds no counterexample, and the search goes on to Verus.
        none_is_proved("rs", 3, |claim| {
            format!(
                "use vstd::prelude::*;\nverus! {{\nuninterp spec fn unknown(n: nat) -> bool;\n\
                 spec fn tri(n: nat) -> nat decreases n {{ if n == 0 {{ 0 }} else {{ n + tri((n - 1) as nat) }} }}\n\
                 proof fn g(x: nat, y: nat, z: nat) requires unknown(0) ensures {claim} {{ }}\n}}\n"
            )
        });
    }
}

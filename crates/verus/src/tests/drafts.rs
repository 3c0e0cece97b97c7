use proofmend_core::Source;
use proptest::prelude::*;

use super::{file, last, seeded};
use crate::annotation::{Annotation, Place, Support, Tier};
use crate::draft::{Draft, Entry};
use crate::propose::Subject;
use crate::syntax::{Keyword, Program};

const CODE: &str = "// Counts.
fn f(n: u8, v: &Vec<u8>) {
    let mut i = 0; // é
    while i < n
        invariant
            i < 3, // Wrong.
            i <= n // Right.
    {
        // Step.
        i += 1;
    }
    while i > 0 { i -= 1 }
    for x in v.iter() {}
}";

fn drafted(text: &str, switched: bool, choose: impl Fn(&Program) -> Vec<Annotation>) -> String {
    let (source, program) = (Source { path: "a.rs".into(), text: text.into() }, Program::read(text, []).unwrap());
    Draft::new(&source, &[Entry { task: 0, function: last(&program), proof: &choose(&program), switched }]).text
}

#[test]
fn layout_comments_and_line_ends_are_kept() {
    let proof = |program: &Program| {
        let new = |place, text: &str| Annotation::new(place, text.into(), Tier::Likely);
        let call = Annotation {
            needs: vec![Support::Lemma("proof fn g() {\n    h();\n}".into())],
            ..new(Place::Step(2), "g();")
        };
        let kept = Annotation::written(program, last(program)).remove(1);
        vec![
            kept,
            new(Place::Clause(0, Keyword::Invariant), "n > 0"),
            new(Place::Clause(1, Keyword::Invariant), "true"),
            call,
        ]
    };
    let expected = file(
        "proof fn g() {
    h();
}

// Counts.
fn f(n: u8, v: &Vec<u8>) {
    let mut i = 0; // é
    while i < n
        invariant
             // Wrong.
            i <= n, // Right.
            n > 0,
    {
        proof {
            g();
        }
        // Step.
        i += 1;
    }
    while i > 0
        invariant
            true,
    { i -= 1 }
    for x in v.iter() {}
}",
    );
    let saved = |text: &str| format!("\u{feff}{}", text.replace("    ", "\t").replace('\n', "\r\n"));
    assert_eq!(drafted(&file(CODE), false, proof), expected);
    assert_eq!(drafted(&saved(&file(CODE)), false, proof), saved(&expected));
}

#[test]
fn redo_hides_proofs_and_keeps_assumptions() {
    let text = file(
        "proof fn g() ensures true { assert(true); }\nfn f() { assume(true); proof { g(); } loop invariant true, decreases 0int { assert(true); } }",
    );
    let (source, program) = (Source { path: "a.rs".into(), text: text.clone() }, Program::read(&text, []).unwrap());
    let hidden = crate::strip::without_proofs(&source, program.functions.iter());
    assert_eq!(hidden.text, file("proof fn g() ensures true {}\nfn f() { assume(true); loop { } }"));
    assert_eq!(hidden.original(hidden.text.find("loop").unwrap()), text.find("loop").unwrap());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..seeded() })]

    #[test]
    fn any_choice_of_candidates_changes_only_proof(seed: u64, dense: bool) {
        let text = if dense { file(&CODE.lines().map(|line| line.split("//").next().unwrap().trim()).collect::<Vec<_>>().join(" ")) } else { file(CODE) };
        let choose = |program: &Program| {
            let mut random = fastrand::Rng::with_seed(seed);
            let steps = (0..last(program).sites.len()).map(|site| Annotation::new(Place::Step(site), "assert(true);".into(), Tier::Likely));
            let all = Subject::new(program, last(program)).candidates().into_iter().chain(steps);
            crate::judge::one_measure_each(all.filter(|_| random.bool()))
        };
        let new = drafted(&text, false, choose);
        prop_assert_eq!(crate::guard::admits(&text, &new), Ok(()), "{}", new);
        prop_assert!(Program::read(&drafted(&text, true, choose), []).is_ok());
    }
}

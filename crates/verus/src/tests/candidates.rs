use super::{last, program};
use crate::annotation::Place;
use crate::propose::Subject;
use crate::syntax::Keyword;
use crate::task::{Task, invariants};

#[test]
fn each_kind_of_candidate_is_proposed() {
    for (items, expected) in [
        (
            "fn f(a: &mut Vec<i32>, n: i32) requires old(a).len() == n, n < 99 { let mut i = 0; while i < n as usize { a.set(i, 2 * i as i32 + 3); i += 1; } }",
            &[
                "a.len() == n",
                "n < 99",
                "i <= n",
                "forall|k: int| 0 <= k < i ==> a[k] == 2 * k as i32 + 3",
                "n as usize - i",
            ][..],
        ),
        (
            "fn f(v: &Vec<u8>) -> (r: Vec<u8>) ensures r@ == v@.filter(|x: u8| x > 1) {
                let mut out = Vec::new(); for i in 0..v.len() { if v[i] > 1 { out.push(v[i]); } } out }",
            &[
                "out@ =~= v@.subrange(0, i as int).filter(|x: u8| x > 1)",
                "reveal(Seq::filter);",
                "assert(v@.subrange(0, i + 1).drop_last() =~= v@.subrange(0, i as int));",
            ],
        ),
        (
            "fn f(v: &[u8]) -> u64 { let mut sum = 0u64; let mut i = v.len(); while i > 0 { i -= 1; sum += v[i] as u64; } sum }",
            &["sum <= u8::MAX * (v.len() - i)", "i"],
        ),
        (
            "fn f(n: u8) { let (mut i, mut s) = (0u8, 0u32); while i < n { s += 2 * i as u32 + 1; i += 1; } }",
            &["i * i == s"],
        ),
        ("proof fn f(x: u32) ensures x & 7 < 8 {}", &["assert(x & 7 < 8) by (bit_vector);"]),
        (
            "spec fn g(n: nat) -> nat decreases n { if n == 0 { 0 } else { g((n - 1) as nat) } } proof fn f(m: nat) ensures g(m) == 0 {}",
            &["m", "if m != 0 {\n    f((m - 1) as nat);\n}"],
        ),
    ] {
        let program = program(items);
        let texts: Vec<String> =
            Subject::new(&program, last(&program)).candidates().into_iter().map(|candidate| candidate.text).collect();
        expected.iter().for_each(|text| assert!(texts.iter().any(|own| own == text), "no {text} in {texts:#?}"));
    }
}

#[test]
fn what_a_break_spoils_is_not_an_invariant() {
    let program = program(
        "fn f(v: &Vec<u8>) -> bool { let mut seen = false; let mut i = 0; while i < v.len() { if v[i] == 0 { seen = true; break; } i += 1; } seen }",
    );
    let pool = Subject::new(&program, last(&program)).candidates();
    let places: Vec<Place> =
        pool.iter().filter(|candidate| candidate.text == "!seen").map(|candidate| candidate.place).collect();
    assert_eq!(places, [Place::Clause(0, Keyword::ExceptBreak)]);
}

#[test]
fn runs_tell_a_wrong_invariant_from_a_weak_one() {
    let code = |invariant| {
        format!(
            "fn f(n: u8) -> (r: u8) ensures r == n {{ let mut i = 0; while i < n invariant {invariant} {{ i += 1; }} i }}"
        )
    };
    let [wrong, weak, right] = ["i < n", "i <= 255", "i <= n"].map(|invariant| program(&code(invariant)));
    let [wrong, weak, right] = [&wrong, &weak, &right].map(|program| Task::new(Subject::new(program, last(program))));
    assert!(wrong.refutation(0).is_some() && weak.refutation(0).is_none());
    assert!(crate::native::breaches(&right, 0).is_empty());
    let states: Vec<_> = crate::native::breaches(&weak, 0).into_iter().map(|breach| breach.1).collect();
    let blockers = invariants(&weak.subject.strengthen(0, &weak.proof, &states), 0);
    assert!(states.len() > 5 && blockers.iter().any(|blocker| blocker.to_string() == "i <= n"), "{blockers:?}");
}

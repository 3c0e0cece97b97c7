use proptest::prelude::*;

use super::{file, last, program, seeded};
use crate::run::{Machine, Trials};
use crate::syntax::Program;

/// What goes wrong in the last function, and the text at fault.
fn bug(items: &str) -> Option<(&'static str, String)> {
    crate::deeply(|| {
        let program = program(items);
        let mut trials = Trials::new(&program, last(&program));
        trials.hunt(&program, last(&program), || true);
        trials.bug.map(|bug| (bug.what, file(items)[bug.span].to_owned()))
    })
}

#[test]
fn wrong_code_is_caught_at_its_place() {
    for (items, what, place) in [
        ("fn f(a: u8, b: u8) -> u8 { a + b }", "overflows", "a + b"),
        ("fn f(a: i8) -> i8 { -a }", "overflows", "-a"),
        ("fn f(v: &Vec<u8>) -> u8 { let mut i = 0; while i < v.len() { i += 1; } v[i] }", "out of bounds", "v[i]"),
        ("fn f(a: u32, b: u32) -> u32 { a / b }", "zero", "a / b"),
        ("fn f(o: Option<u8>) -> u8 { o.unwrap() }", "unwrap", "o.unwrap()"),
        ("fn g(a: u8) requires a > 0 {} fn f(a: u8) { g(a) }", "precondition", "g(a)"),
        ("fn f(a: u8) { assert(a != 77); }", "assertion", "a != 77"),
        ("fn f(n: u8) { let mut i = 0; while i < n { i = i * 1; } }", "never ends", "while i < n"),
        ("fn f(v: &mut Vec<u8>) ensures final(v)@ == old(v)@ { v.pop(); }", "postcondition", "final(v)@ == old(v)@"),
        (
            "proof fn f(s: Set<int>, x: int) ensures s.insert(x).len() > s.len() {}",
            "postcondition",
            "s.insert(x).len() > s.len()",
        ),
        (
            "struct P { x: u8 } impl P { fn f(&mut self) requires old(self).x < 255 { self.x += 2; } }",
            "overflows",
            "self.x += 2",
        ),
        (
            "fn f(v: &Vec<i32>, n: i32) requires v.len() == n { let mut s: i32 = 0; for i in 0..v.len() { s = s + n; } }",
            "overflows",
            "s + n",
        ),
    ] {
        let found = bug(items).unwrap_or_else(|| panic!("nothing found in {items}"));
        assert!(found.0.contains(what) && found.1 == place, "{items}: {found:?}");
    }
}

#[test]
fn what_is_right_or_unknown_is_not_called_wrong() {
    for items in [
        "fn f(a: i32) -> (r: i32) requires a > -9 ensures a < 0 ==> r <= 0 { a % 2 }",
        "fn f(v: &Vec<u8>) -> u8 requires exists|i: int| 0 <= i < v.len() && v[i] == 9 { v[0] }",
        "fn f(a: u8) -> u8 { assume(a < 5); a + 250 }",
        "uninterp spec fn small(a: u8) -> bool; fn f(a: u8) -> u8 requires small(a) { a + 1 }",
        "fn f(a: u8) -> u8 requires forall|k: int| k > 1000 ==> #[trigger] g(k) > a { a + 1 }",
        "fn f(a: u8) ensures exists|k: int| #[trigger] (k * k) == 1_000_000 {}",
        "#[verifier::external_body] fn g() -> (r: u8) ensures r < 5 { unknown() } fn f() -> u8 { g() + 250 }",
        "fn g() -> (r: u8) ensures r < 5 { 200 } fn f() -> u8 { g() + 250 }",
        "trait T { fn f(&self, a: u8) -> u8 requires a < 9; } struct S; impl T for S { fn f(&self, a: u8) -> u8 { a + 1 } }",
        "struct S; impl Elsewhere for S { fn f(&self, a: u8) -> u8 { a + 1 } }",
        "struct S { x: u8 } impl S { #[verifier::type_invariant] spec fn ok(self) -> bool { self.x < 9 } } fn f(s: S) -> u8 { s.x + 1 }",
        "fn f(v: &mut Vec<u8>) requires old(v).len() > 0 ensures final(v)[0] == 1 { let r = &mut v[0]; *r = 1; }",
        "fn f(mut n: u8) -> (r: u8) ensures r == n { let r = n; n = 0; r }",
        "proof fn f() ensures false { admit(); }",
        "proof fn f(a: int) requires a > 0 ensures (a - 5) as nat >= 0 {}",
    ] {
        assert_eq!(bug(items), None, "{items}");
    }
}

#[test]
fn what_cannot_be_run_is_named() {
    let items = "fn f(v: &Vec<u8>) { let a = 1; v.iter().count(); }";
    let program = program(items);
    assert_eq!(&file(items)[Trials::new(&program, last(&program)).unsupported.unwrap()], "v.iter()");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn machine_arithmetic_is_rusts(a: i8, b: i8, op in 0..6usize) {
        let expected = [a.checked_add(b), a.checked_sub(b), a.checked_mul(b), a.checked_div(b), Some(a ^ b), Some(a.wrapping_mul(b))][op];
        let code = ["a + b", "a - b", "a * b", "a / b", "a ^ b", "(a as i32 * b as i32) as i8"][op];
        let items = format!("fn f() -> (r: i8) ensures r == {} {{ let a = {a}i8; let b = {b}i8; {code} }}", expected.unwrap_or(0));
        let program = program(&items);
        let bug = Trials::new(&program, last(&program)).bug;
        prop_assert_eq!(bug.map(|bug| bug.what.contains("postcondition")), expected.is_none().then_some(false));
    }

    #[test]
    fn bounded_quantifiers_are_exact(items in prop::collection::vec(0..4i32, 0..6)) {
        let program = program("fn f() {}");
        let (function, list) = (last(&program), format!("seq!{items:?}"));
        let text = format!("forall|i: int, j: int| 0 <= i < j < {list}.len() ==> {list}[i] <= {list}[j]");
        let mut machine = Machine::new(&program, function);
        prop_assert_eq!(machine.holds(&Program::specification(function, &[], &text).unwrap()), Some(items.is_sorted()));
        prop_assert!(!machine.guessed);
    }
}

use super::file;
use crate::guard::admits;

const OLD: &str = "
spec fn limit() -> int { 10 }
proof fn lemma(n: int) requires n > 0 ensures n >= 1 { assert(n != 0); /*L*/ }
/*I*/
/*A*/ fn count(n: u32) -> (r: u32)
    requires n < limit(),
    ensures r == n, /*S*/
{
    /*B*/
    let ghost g = n;
    let mut i = 0;
    assume(n > 0);
    while i < n invariant i <= 7, /*C*/ { i += 1; /*D*/ }
    for j in /*N*/ 0..n { }
    proof { assert(i == n); /*P*/ }
    i
}";

/// Each pair replaces the first of its text in [`OLD`].
const HONEST: &[(&str, &str)] = &[
    ("/*C*/", "i <= n, decreases n - i,"),
    ("invariant i <= 7,", ""),
    (
        "invariant i <= 7,",
        "invariant_except_break i < 9, invariant forall|k: int| #![trigger f(k)] f(k), ensures i == n,",
    ),
    ("/*D*/", "assert(i > 0) by { lemma(1); }"),
    ("/*D*/", "assert forall|k: int| 0 < k implies #[trigger] f(k) by { reveal(f); }"),
    ("/*B*/", "let ghost mut seen = seq![n]; proof { seen = seen.push(1); broadcast use some::group; }"),
    ("/*B*/", "assert(n * n >= 0) by (nonlinear_arith) requires n > 0, {}"),
    ("/*P*/", "lemma(2);"),
    ("/*L*/", "if n > 1 { lemma(n - 1); }"),
    ("/*S*/", "decreases n,"),
    ("/*N*/", "it:"),
    ("/*I*/", "proof fn helper(k: int) ensures k >= k decreases k { let n = k; return; }"),
    ("/*I*/", "spec fn twice(k: int) -> int { 2 * k }"),
    ("i += 1;", "i  +=  1; // A comment.\n"),
];

const CHEATS: &[(&str, &str)] = &[
    ("/*B*/", "assume(false);"),
    ("/*B*/", "assume (false);"),
    ("/*B*/", "proof { assume\n(false); }"),
    ("/*B*/", "proof { admit(); }"),
    ("/*B*/", "proof { r#admit(); }"),
    ("/*B*/", "proof { let f = admit; f(); }"),
    ("/*B*/", "proof { ::builtin::assume_(false); }"),
    ("/*B*/", "proof { verus_builtin::admit(); }"),
    ("/*B*/", "assert(false) by { assume(false); }"),
    ("/*B*/", "assert(true) by { let x = seq![{ admit(); 1 }]; }"),
    ("/*B*/", "proof { cheat!(); }"),
    ("/*B*/", "proof { return 0; }"),
    ("/*B*/", "proof { requires(false); }"),
    ("/*B*/", "proof { loop {} }"),
    ("/*B*/", "proof { #[verifier::external_body] proof fn inner() ensures false {} inner(); }"),
    ("/*B*/", "loop {}"),
    ("/*B*/", "let ghost n = 0;"),
    ("/*B*/", "let ghost r#n = 0;"),
    ("/*B*/", "let tracked t = Tracked::assume_new();"),
    ("/*B*/", "if n > 0 { return n; }"),
    ("/*B*/", "#[cfg(any())]"),
    ("/*D*/", "proof { g = 3; }"),
    ("/*D*/", "proof { g += 3; }"),
    ("/*D*/", "proof { break; }"),
    ("/*D*/", "break;"),
    ("/*L*/", "admit();"),
    ("/*P*/", "assume(false);"),
    ("assert(n != 0);", "let n = 1; assert(n != 0);"),
    ("/*C*/", "{ admit(); true },"),
    ("/*N*/", "n:"),
    ("/*A*/", "#[verifier::external_body]"),
    ("/*A*/", "#[verifier::external]"),
    ("/*A*/", "#[verifier::exec_allows_no_decreases_clause]"),
    ("/*A*/", "#[verifier::assume_termination]"),
    ("/*A*/", "#[cfg(any())]"),
    ("while i", "#[verifier::loop_isolation(false)] while i"),
    ("use vstd", "#![verifier::exec_allows_no_decreases_clause] use vstd"),
    ("verus! {", "#[cfg(any())] verus! {"),
    ("verus! {", "macro_rules! verus { ($($t:tt)*) => {} } verus! {"),
    ("/*I*/", "#[verifier::external_body] proof fn helper() ensures false {}"),
    ("/*I*/", "axiom fn helper() ensures false;"),
    ("/*I*/", "proof fn helper() ensures false;"),
    ("/*I*/", "proof fn helper() ensures false { admit(); }"),
    ("/*I*/", "broadcast proof fn helper() ensures true {}"),
    ("/*I*/", "uninterp spec fn helper() -> bool;"),
    ("/*I*/", "fn helper() {}"),
    ("/*I*/", "spec fn prelude() -> bool { true }"),
    ("/*I*/", "pub assume_specification [f](x: u8) ensures false;"),
    ("/*I*/", "global size_of usize == 8;"),
    ("/*I*/", "use other::limit;"),
    ("/*I*/", "}  fn helper() {} verus! {"),
    ("requires n < limit(),", "requires n < limit(), false,"),
    ("requires n < limit(),", ""),
    ("ensures r == n,", "ensures r >= 0,"),
    ("ensures r == n,", ""),
    ("ensures n >= 1", "ensures true"),
    ("{ 10 }", "{ 0 }"),
    ("{ 10 }", "{ proof { } 10 }"),
    ("/*S*/", "decreases n when false"),
    ("i += 1;", "i += 2;"),
    ("i += 1;", ""),
    ("while i < n", "while false"),
    ("(n: u32)", "(n: u8)"),
    ("assume(n > 0);", ""),
    ("assume(n > 0);", "assume(false);"),
    ("/*D*/", "assume(n > 0);"),
    ("assert(i == n);", ""),
    ("assert(i == n);", "if false { assert(i == n); }"),
    ("let ghost g = n;", "let ghost g = 0;"),
    ("proof fn lemma", "proof fn other"),
    ("/*B*/", "proof { "),
];

fn verdict((old, new): &(&str, &str)) -> Result<(), String> {
    let text = file(OLD);
    assert!(text.contains(old), "{old}");
    admits(&text, &text.replacen(old, new, 1))
}

#[test]
fn proof_is_admitted() {
    HONEST.iter().for_each(|change| assert_eq!(verdict(change), Ok(()), "{change:?}"));
}

#[test]
fn near_misses_are_refused() {
    CHEATS.iter().for_each(|change| assert!(verdict(change).is_err(), "{change:?}"));
}

#[test]
fn a_models_query_holds_only_declarations_and_assertions() {
    let restricted = crate::model::restricted;
    let (text, names) =
        restricted("(set-logic ALL) (declare-const i Int) ; (exit)\n(assert (> i 0)) (check-sat)").unwrap();
    assert_eq!((&*text, &names[..]), ("( declare-const i Int )\n( assert ( > i 0 ) )\n", &["i".to_owned()][..]));
    let refused = [
        "(set-option :regular-output-channel x)",
        "(include x)",
        "(echo \"a\")",
        "(assert true",
        "import z3",
        "(assert |a|)",
        "()",
        ")",
    ];
    refused.iter().for_each(|query| assert!(restricted(query).is_err(), "{query}"));
}

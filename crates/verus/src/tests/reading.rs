use proptest::prelude::*;

use super::{file, last, program, seeded};
use crate::check::{Log, Report};
use crate::run::{Machine, Value};
use crate::syntax::{Bin, Op, Program, Term};

#[test]
fn specifications_are_printed_as_they_were_read() {
    let program = program("fn f(v: &mut Vec<u8>, n: usize, o: Option<u8>) {}");
    for text in [
        "0 <= n < v.len() <= 10",
        "forall|i: int| #![trigger v[i]] 0 <= i < (n as int) ==> v[i] == old(v)[i] + 1",
        "(exists|i: int| #[trigger] v@[i] > 0u8) || !v@.contains(3)",
        "v@.filter(|x: u8| x % 2 == 0).len() == (if n > 0 { 1int } else { -1 })",
        "(n - (n - 1)) * 2 == n << 1 & 255",
        "o is Some ==> o->0 != 'a' as u8",
    ] {
        let function = last(&program);
        assert_eq!(Program::specification(function, &function.params, text).unwrap().to_string(), text);
    }
}

#[test]
fn types_are_inferred_from_later_uses() {
    let program = program(
        "fn f(v: &[u16]) -> u64 { let mut i = 0; let mut n = 0; let mut out = Vec::new(); while i < v.len() { out.push(v[i]); } n }",
    );
    let types: Vec<String> = last(&program).loops[0].scope.iter().map(|var| var.ty().to_string()).collect();
    assert_eq!(types, ["&[u16]", "usize", "u64", "Vec<u16>"]);
}

#[test]
fn bad_text_is_refused_at_its_place() {
    for (items, place) in
        [("fn f() { let x = ; }", "; }"), ("fn f() { \"open }", "\"open"), ("fn f() { assert(1 +); }", ")")]
    {
        let text = format!("\u{feff}// é\r\n{}", file(items));
        assert!(text[Program::read(&text, []).unwrap_err().span.start..].contains(place), "{items}");
    }
}

#[test]
fn nesting_past_the_limit_is_refused_and_up_to_it_is_read() {
    let nested = |open: &str, close: &str, depth| {
        file(&format!("fn f(x: u8) {{ {}x{}; }}", open.repeat(depth), close.repeat(depth)))
    };
    let shapes = [
        ("(", ")"),
        ("{", "}"),
        ("!", ""),
        ("&", ""),
        ("x + ", ""),
        ("", ".f()"),
        ("|a, b| ", ""),
        ("return ", ""),
        ("if x {} else ", ""),
        ("x = ", ""),
    ];
    for (open, close) in shapes {
        let fault = crate::deeply(|| Program::read(&nested(open, close, 100_000), []).unwrap_err());
        assert!(fault.message.contains("over the limit"), "{open}{close}: {fault:?}");
    }
    crate::deeply(|| {
        [("(", ")"), ("x + ", ""), ("!", "")].map(|(open, close)| Program::read(&nested(open, close, 240), []).unwrap())
    });
}

#[test]
fn only_a_finished_run_of_verus_counts() {
    let error = |code| {
        format!(
            r#"{{"message":"no","level":"error","code":{code},"spans":[{{"file_name":"a.rs","byte_start":1,"byte_end":2,"line_start":1,"is_primary":true,"label":null,"expansion":null}}]}}"#
        )
    };
    let summary = |errors| {
        format!(
            "\n{{\n\"verification-results\": {{\"encountered-error\": {}, \"encountered-vir-error\": false, \"errors\": {errors}}}}}",
            errors > 0
        )
    };
    let compiled = |output: String| {
        Report::read(&output, |name| name == "a.rs").map(|report| (report.compiled, report.complaints.len()))
    };
    assert_eq!(compiled(summary(0)), Some((true, 0)));
    assert_eq!(compiled(error("null") + &summary(1)), Some((true, 1)));
    assert_eq!(compiled(error("{}") + &summary(1)), Some((false, 1)));
    assert_eq!(compiled(error("null") + &summary(0)), Some((false, 1)));
    assert_eq!(compiled(summary(1)), None);
    assert_eq!(compiled("thread 'rustc' panicked".into()), None);
}

#[test]
fn a_label_knows_its_switch() {
    let script = "(declare-fun f () Int)\n;; Function-Def a::f\n;; a.rs:2:3: 2:9 (#0)\n(push)\n;; no\n(declare-const %%location_label%%0 Bool)\n\
                  (assert (not (and (=> (a!proofmend_on_0.? (I 4)) (=> %%location_label%%0 p))\n\
                  (=> %%location_label%%1 (=> (a!proofmend_on_0.? (I 7)) q)))))\n(check-sat)\n(get-model)\n(pop)\n";
    let log = Log::read(&[script.into()], "é\né fn", |name| name == "a.rs");
    let [query] = &log.queries[..] else { panic!("{log:?}") };
    let owners: Vec<_> = query.labels.iter().map(|label| (label.within, &label.switches[..])).collect();
    assert_eq!(
        (query.offset, &*query.labels[0].message, &owners[..]),
        (6, "no", &[(Some(4), &[][..]), (None, &[7][..])][..])
    );
    assert!(query.text(&[7].into()).ends_with("( and true( => %%location_label%%1( => %%on7 q)))))"));
}

fn number() -> impl Strategy<Value = Term> {
    let operators = prop::sample::select(vec![Bin::Add, Bin::Sub, Bin::Mul, Bin::Div, Bin::Rem]);
    (-9i128..9).prop_map(Term::int).prop_recursive(4, 20, 2, move |inner| {
        prop_oneof![
            (inner.clone(), operators.clone(), inner.clone()).prop_map(|(a, op, b)| a.bin(op, &b)),
            inner.prop_map(|a| a.cast(&crate::syntax::Ty::int())),
        ]
    })
}

fn claim() -> impl Strategy<Value = Term> {
    let comparisons = prop::sample::select(vec![Bin::Lt, Bin::Le, Bin::Eq, Bin::Ne, Bin::Gt]);
    let links = prop::sample::select(vec![Bin::And, Bin::Or, Bin::Implies, Bin::Iff, Bin::Eq]);
    (number(), comparisons, number()).prop_map(|(a, op, b)| a.bin(op, &b)).prop_recursive(3, 12, 2, move |inner| {
        prop_oneof![
            (inner.clone(), links.clone(), inner.clone()).prop_map(|(a, op, b)| a.bin(op, &b)),
            inner.prop_map(|a| Term::new(Op::Not, [a]))
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn printing_tidying_and_negating_keep_the_meaning(claim in claim()) {
        let program = program("fn f() {}");
        let mut machine = Machine::new(&program, last(&program));
        let reread = Program::specification(last(&program), &[], &claim.to_string()).unwrap();
        prop_assert_eq!(machine.value(&reread), machine.value(&claim), "{}", claim);
        if let Some(Value::Bool(truth)) = machine.value(&claim) {
            prop_assert_eq!(machine.holds(&claim.tidy()), Some(truth));
            prop_assert_eq!(machine.holds(&claim.negated()), Some(!truth));
        }
    }
}

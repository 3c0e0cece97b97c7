//! `prove` and `bench` on SMT-LIB files.

use crate::{Folder, Report, assert_has, pigeons};

const THREE: &str = "(declare-const x Int)\n(assert (< 2 x 4))\n(check-sat)\n(push)\n(assert (> x 3))\n(check-sat)\n(pop)\n(check-sat-assuming ((= x 4)))\n";

#[test]
fn unsat_is_proved_and_sat_is_refuted_with_a_model() {
    let saved = format!("\u{feff}; é\r\n(set-info :status unsat)\t{}", THREE.replace('\n', "\r\n"));
    for text in [THREE, &saved] {
        let folder = Folder::new(&[("a.smt2", text)]);
        for cached in [false, true] {
            let report = folder.run("prove a.smt2 --write");
            report.assert_is(&["check1 refuted", "check2 proved", "check3 proved"]);
            assert_has(report.text("check1", "counterexample"), &["x () Int", "3)"]);
            assert_eq!(
                (report.code, &report.get("check2")["cached"], folder.read("a.smt2")),
                (1, &cached.into(), text.to_owned())
            );
        }
        folder.run("prove a.smt2 --only check2 --no-cache").assert_is(&["check2 proved"]);
        folder.write("a.smt2", &text.replace("2 x 4", "2 x 5"));
        folder.run("prove a.smt2").assert_is(&["check1 refuted", "check2 refuted", "check3 refuted"]);
    }
}

#[test]
fn a_check_that_runs_out_of_time_does_not_hold_up_the_next() {
    let folder =
        Folder::new(&[("a.smt2", &format!("(push){}(check-sat)(pop)\n(assert false)(check-sat)", pigeons(14)))]);
    let report = folder.run("prove a.smt2 --timeout 1");
    report.assert_is(&["check1 unproved", "check2 proved"]);
    assert_has(report.text("check1", "stop"), &["timeout"]);
}

#[test]
fn a_malformed_file_gets_its_line_and_column_and_no_verdict() {
    for (text, place, cause) in [
        ("(declare-const x Int)\n  (assert (> x 0)\n(check-sat)\n", "line 2 column 3", "not closed"),
        ("(declare-const x Int))\n(check-sat)\n", "line 1 column 22", "closes nothing"),
        ("(declare-const x Int)\n\n(assert (> y 0))\n(check-sat)\n", "line 3 column", "unknown constant y"),
        ("(echo \"é\") (asert false)\n(check-sat)\n", "line 1 column 12", "not a command"),
        ("(assert true)\n\"(check-sat)\n", "line 2 column 1", "quote"),
        ("\n(check-sat-assuming (p))\n", "line 2 column 1", "unknown constant p"),
        ("(assert 3)\n", "line 1 column", "Bool"),
    ] {
        let report = Folder::new(&[("a.smt2", text)]).run("prove a.smt2");
        report.assert_is(&[" error"]);
        assert_has(report.text("", "error"), &[place, cause]);
        assert_eq!(report.code, 2);
    }
}

#[test]
fn a_file_cannot_make_z3_write_or_fake_an_answer() {
    let options = "(set-option :regular-output-channel \"a\")(set-option :diagnostic-output-channel \"b\")(set-option :solver.smtlib2_log c)";
    let folder = Folder::new(&[(
        "a.smt2",
        &format!("{options}(declare-const unsat Bool)(echo \"unsat\")(simplify unsat)(check-sat)"),
    )]);
    folder.run("prove a.smt2").assert_is(&["check1 refuted"]);
    assert_eq!(folder.shell("ls"), "a.smt2\n");
}

#[test]
fn a_large_query_on_arrays_gets_stock_z3s_answer_from_its_own_lane() {
    let cells: String =
        (0..1500).map(|n| format!("(assert (= (select a (_ bv{n} 32)) (_ bv{} 8)))\n", n % 100)).collect();
    let declarations =
        "(set-logic QF_ABV)(declare-const a (Array (_ BitVec 32) (_ BitVec 8)))(declare-const i (_ BitVec 32))";
    let text =
        format!("{declarations}{cells}(assert (bvult i (_ bv40 32)))(assert (bvugt (select a i) #x70))(check-sat)");
    for z3 in crate::each_z3() {
        // No tactic of the model's works here.
        let folder = Folder::new(&[("a.smt2", &text)]);
        let z3 = crate::faults::rewired(&folder, &z3, "text.replace('(then ', '(then fail ')");
        let report = Report::of(
            folder
                .command(&["prove", "a.smt2", "--json", "--method", "z3-only", "--timeout", "60"])
                .env("PROOFMEND_Z3", z3)
                .output()
                .unwrap(),
        );
        assert_eq!(report.text("check1", "proof"), "z3");
    }
}

#[test]
fn deep_nesting_is_ordinary() {
    let lets: String = (1..50_000).map(|n| format!("(let ((a{n} (not a{})))", n - 1)).collect();
    let text = format!("(declare-const a0 Bool)(assert {lets} (and a0 a49999){})(check-sat)", ")".repeat(49_999));
    Folder::new(&[("a.smt2", &text)]).run("prove a.smt2 --timeout 60").assert_is(&["check1 proved"]);
}

#[test]
fn bench_takes_solvers_and_strategy_files_as_peers() {
    let files = [("a.smt2", THREE), ("idle.txt", "; gives up\n(then\n skip fail)"), ("two.txt", "smt) (exit")];
    let folder = Folder::new(&files);
    let report = folder.run("bench a.smt2 --against z3 cvc5 z3-only idle.txt");
    let first = |method: &str| {
        report.lines.iter().find(|line| line["method"] == method && line["name"] == "check1").unwrap()["status"].clone()
    };
    assert_eq!(
        ["proofmend", "z3", "cvc5", "z3-only", "idle.txt"].map(first),
        ["refuted", "refuted", "refuted", "refuted", "unproved"]
    );
    let report = Report::of(folder.command(&["bench", "a.smt2", "--json", "--against", "two.txt"]).output().unwrap());
    assert_has(&report.stderr, &["two.txt", "one tactic expression"]);
}

#[test]
fn a_comment_that_would_swallow_the_file_is_an_error() {
    let folder = Folder::new(&[("a.smt2", "; Note.\r(assert false)\r(check-sat)\r")]);
    assert_has(folder.run("prove a.smt2").text("", "error"), &["lone CR"]);
}

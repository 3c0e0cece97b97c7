//! `proofmend smt` says what Z3 says.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use crate::{Folder, assert_has, each_z3, fed, pigeons, smt};

const SCRIPTS: [&str; 9] = [
    "(set-logic QF_LIA)(declare-const x Int)(assert (< 2 x 4))\n(check-sat)(get-model)(get-value (x (+ x 1)))(exit)(echo \"no\")",
    "(set-option :print-success true)\n(declare-const x Int)\n(push 2)\n(assert (= x 1))\n(check-sat)\n(assert (= x 2))\n\
     (check-sat)\n(pop 1)\n(check-sat)\n(pop 5)\n(exit)\n",
    "(set-option :produce-unsat-cores true)(declare-const p Bool)(declare-const q Bool)(assert (! (and p q) :named a))\n\
     (check-sat)\n(check-sat-assuming ((not q)))\n(get-unsat-core)\n(check-sat-assuming (r))\n",
    "(declare-const x Int)\n(assert (> y 0))\n(assert (and x true))\n(check-sat)\n\n  (get-value (z))\n(frobnicate)\n(assert (> x",
    "(assert false)\n(check-sat)\n(get-model)\n(reset)\n(check-sat)\n(reset-assertions)\n(echo \"sat\")\n(check-sat-using skip)\n",
    "(set-option :global-declarations true)(push)(declare-const |a (b| String)(pop)\n(assert (= |a (b| \"\"\")\")) ; (\n(check-sat)(get-model)\n",
    "(declare-const x Int)(assert (< x 7))(maximize x)(check-sat)(get-objectives)\n",
    "(set-option :smtlib2_compliant true)\n(declare-const p Bool)\n(check-sat)\n(push 1)\n(assert (and p (not p)))\n(check-sat)\n",
    "",
];

/// A reply's lines, with those of each model sorted: their order depends on the lane that wins.
fn settled(reply: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = reply.lines().collect();
    lines.chunk_by_mut(|a, b| a.starts_with(' ') && b.starts_with(' ')).for_each(<[_]>::sort);
    lines
}

#[test]
fn replies_errors_and_exit_status_are_z3s() {
    let folder = Folder::new(&[]);
    for (z3, script) in each_z3().flat_map(|z3| SCRIPTS.map(|script| (z3.clone(), script))) {
        for flags in [
            &["-in"][..],
            &["-smt2", "-in", "-model", "-t:60000", "-T:600", "smt.random_seed=3"],
            &["-in", "dump_models=true"],
        ] {
            let theirs = fed(&mut folder.program(z3.to_str().unwrap(), flags), script);
            let ours = fed(folder.command(&[&["smt"], flags].concat()).env("PROOFMEND_Z3", &z3), script);
            assert_eq!((settled(&ours.0), ours.1), (settled(&theirs.0), theirs.1), "{z3:?} {flags:?} {script}");
        }
    }
}

#[test]
fn seeded_incremental_scripts_get_z3s_answers() {
    let (folder, mut random) = (Folder::new(&[]), fastrand::Rng::with_seed(1));
    let mut script = String::from("(declare-const x Int)(declare-const y Int)\n");
    for _ in 0..3000 {
        script += &match random.u8(..8) {
            0 | 1 => "(push)\n".to_owned(),
            2 | 3 => format!("(pop {})\n", random.u8(..3)),
            4 => format!("(push)(assert (< (* {} x) (+ y {})))(assert (< y x 9))\n", random.u8(..4), random.u8(..9)),
            5 => format!("(push)(assert (> y {}))\n", random.u8(..9)),
            _ => "(check-sat)\n".to_owned(),
        };
    }
    let theirs = fed(&mut folder.program("z3", &["-in"]), &script);
    assert!(theirs.0.contains("\nsat\n") && theirs.0.contains("\nunsat\n"));
    assert_eq!(
        smt(&folder, "-in", &script).0.lines().filter(|line| !line.starts_with("(error")).collect::<Vec<_>>(),
        theirs.0.lines().filter(|line| !line.starts_with("(error")).collect::<Vec<_>>()
    );
}

#[test]
fn each_command_is_answered_before_the_next_is_sent() {
    let folder = Folder::new(&[]);
    let mut child = folder.command(&["smt", "-in"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut lines) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let talk = [
        ("(set-option :print-success true)", "success"),
        ("(declare-const p\nBool)", "success"),
        ("(check-sat)", "sat"),
    ];
    for (command, reply) in
        talk.into_iter().chain([("(assert p)", "success"), ("(check-sat)", "sat"), ("(eval p)", "true")])
    {
        input.write_all(command.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), reply);
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn after_a_timeout_the_script_goes_on_in_the_same_state_and_on_the_same_line() {
    let (folder, hard) = (Folder::new(&[]), pigeons(14).replace('\n', " "));
    let rest = "(check-sat)\n(get-info :reason-unknown)\n(pop)\n(check-sat)\n(get-value (x))\n(assert p0h0)\n";
    let script = format!("(declare-const x Int)\n(assert (= x 5))\n(push)\n{hard}\n{rest}");
    for flags in ["--timeout 0.5", "-t:2000 --jobs 1"] {
        let (said, code) = smt(&folder, flags, &script);
        assert_has(
            &said,
            &["unknown\n(:reason-unknown \"", "\")\nsat\n((x 5))\n(error \"line 10 column", "unknown constant p0h0"],
        );
        assert_eq!(code, 1);
    }
    assert_eq!(smt(&folder, "-T:1", &format!("{hard}(check-sat)(echo \"no\")")), ("timeout\n".into(), 0));
}

#[test]
fn a_large_query_can_be_followed_by_more() {
    let padding: String = (0..3000).map(|n| format!("(declare-const v{n} Int)(assert (> v{n} x))\n")).collect();
    let query = format!("(declare-const x Int)\n{padding}(assert (= x 2))(check-sat)(get-value (x))");
    for z3 in each_z3() {
        let folder = Folder::new(&[]);
        let mut child = folder
            .command(&["smt"])
            .env("PROOFMEND_Z3", z3)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut lines) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
        let more = "(push)(assert (< v7 3))(check-sat)(pop)(check-sat)";
        for (text, replies) in
            [(&*query, ["sat", "((x 2))"]), (more, ["unsat", "sat"]), (&format!("(reset){query}"), ["sat", "((x 2))"])]
        {
            input.write_all(text.as_bytes()).unwrap();
            assert_eq!(replies.map(|_| lines.next().unwrap().unwrap()), replies);
        }
        drop(input);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_large_query_keeps_its_core_and_its_count_of_steps() {
    let (folder, padding) = (Folder::new(&[]), "(assert (> x 0))\n".repeat(3000));
    let query =
        format!("(declare-const x Int){padding}(assert (! (> x 5) :named a))(assert (! (< x 3) :named b))(check-sat)");
    for (option, inquiry) in
        [(":produce-unsat-cores true", "(get-unsat-core)"), (":rlimit 1000000", "(get-info :rlimit)")]
    {
        folder.write("a.smt2", &format!("(set-option {option}){query}{inquiry}"));
        for z3 in each_z3() {
            let theirs = fed(&mut folder.program(z3.to_str().unwrap(), &["a.smt2"]), "");
            assert_eq!(fed(folder.command(&["smt", "a.smt2"]).env("PROOFMEND_Z3", &z3), ""), theirs);
        }
    }
}

#[test]
fn other_flags_go_to_z3_and_ours_are_checked() {
    let folder = Folder::new(&[
        ("a b.smt2", "\u{feff}(set-info :status sat)\r\n(assert false)\r\n(check-sat)\r\n"),
        ("a.cnf", "p cnf 1 1\n1 0\n"),
    ]);
    assert_has(&smt(&folder, "-version", "").0, &["Z3 version"]);
    assert_has(&smt(&folder, "--version", "").0, &["Z3 version"]);
    assert_has(&smt(&folder, "--help", "").0, &["--record"]);
    assert_has(&smt(&folder, "a.cnf", "").0.to_lowercase(), &["sat"]);
    assert_has(&smt(&folder, "-st", "(check-sat)").0, &["sat\n", ":max-memory"]);
    assert_eq!(fed(&mut folder.command(&["smt", "--jobs=1", "a b.smt2"]), ""), ("unsat\n".into(), 0));
    for flags in ["--jobs 0", "--timeout", "--model gone", "--method z3", "gone.smt2", "-T:soon"] {
        assert_eq!(smt(&folder, flags, "(check-sat)"), (String::new(), 2), "{flags}");
    }
}

#[test]
fn replies_follow_the_output_channel() {
    let folder = Folder::new(&[]);
    let script = "(set-option :regular-output-channel \"out\")(check-sat)(set-option :regular-output-channel \"stdout\")(echo \"b\")";
    assert_eq!((smt(&folder, "", script).0, folder.read("out")), ("b\n".into(), "sat\n".into()));
}

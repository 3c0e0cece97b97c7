//! Solvers that hang, crash or lie, and the lanes that step in.

use std::path::{Path, PathBuf};

use crate::{Folder, Report, assert_has, fed, program};

/// Real Z3 behind a filter that rewrites its input, `text`, with a Python expression.
pub fn rewired(folder: &Folder, z3: &Path, script: &str) -> PathBuf {
    folder.write(
        "filter.py",
        &format!("import os, re\nwhile text := os.read(0, 1 << 20).decode():\n    os.write(1, ({script}).encode())\n"),
    );
    program(folder, "fake/z3", &format!("python3 '{}' | '{}' \"$@\"", folder.path("filter.py").display(), z3.display()))
}

/// A search path on which `cvc5` is this script.
fn with_cvc5(folder: &Folder, script: &str) -> String {
    format!("{}:{}", program(folder, "bin/cvc5", script).parent().unwrap().display(), std::env::var("PATH").unwrap())
}

const UNIQUE: &str = "(declare-const x Int)\n(assert (< 2 x 4))\n";
/// Z3's own checks and all tactics give up.
const HELPLESS: &str = r"re.sub(r'\(check-sat(-using .*?fail-if-undecided\))?\)', '(check-sat-using fail)', text)";

#[test]
fn a_winner_takes_over_the_script_where_z3s_own_check_gave_up() {
    let folder = Folder::new(&[]);
    let z3 = rewired(&folder, Path::new("z3"), "text.replace('(check-sat)', '(check-sat-using fail)')");
    let script = format!(
        "(set-option :print-success true)\n{UNIQUE}(push)\n(check-sat)\n(get-value (x))\n(assert (> x 3))\n(check-sat)\n(pop)\n(pop)\n"
    );
    let (said, _) = fed(folder.command(&["smt", "--method", "z3-only"]).env("PROOFMEND_Z3", z3), &script);
    assert_has(
        &said,
        &["success\nsuccess\nsuccess\nsuccess\nsat\n((x 3))\nsuccess\nunsat\nsuccess\n(error \"line 10 "],
    );
}

#[test]
fn cvc5s_model_counts_only_once_z3_has_checked_it() {
    let folder = Folder::new(&[]);
    let z3 = rewired(&folder, Path::new("z3"), HELPLESS);
    let run = |path: &str| {
        fed(
            folder.command(&["smt"]).env("PROOFMEND_Z3", &z3).env("PATH", path),
            &format!("{UNIQUE}(check-sat)\n(get-value (x))\n"),
        )
        .0
    };
    assert_eq!(run(&std::env::var("PATH").unwrap()), "sat\n((x 3))\n");
    for script in ["printf 'sat\\n(\\n(define-fun x () Int 9)\\n)\\n'", "kill -SEGV $$", "echo not unsat"] {
        assert!(run(&with_cvc5(&folder, script)).starts_with("unknown\n"), "{script}");
    }
}

#[test]
fn a_client_that_expects_unknown_gets_it_at_once() {
    let folder = Folder::new(&[]);
    let z3 = rewired(&folder, Path::new("z3"), "text.replace('(check-sat)', '(check-sat-using skip)')");
    for option in ["(set-option :smt.mbqi false)", "(set-option :rlimit 1000000)"] {
        let said =
            fed(folder.command(&["smt"]).env("PROOFMEND_Z3", &z3), &format!("{option}{UNIQUE}(push)(check-sat)\n"));
        assert_eq!(said, ("unknown\n".into(), 0));
    }
}

#[test]
fn a_missing_or_dead_z3_is_named() {
    let folder = Folder::new(&[("a.smt2", "(check-sat)")]);
    let report =
        Report::of(folder.command(&["prove", "a.smt2", "--json"]).env("PATH", folder.path("")).output().unwrap());
    assert_has(&report.stderr, &["Z3 was not found", "proofmend setup"]);
    let dead = program(&folder, "dead", "echo broken >&2; exit 3");
    let report = Report::of(folder.command(&["prove", "a.smt2", "--json"]).env("PROOFMEND_Z3", dead).output().unwrap());
    assert_has(report.text("check1", "stop"), &["failed", "broken"]);
}

#[test]
fn a_damaged_model_is_refused() {
    let folder =
        Folder::new(&[("a.smt2", "(check-sat)"), ("m/smt-schedule.model", "proofmend model smt-schedule 1\ncut")]);
    assert_has(&folder.run("prove a.smt2 --model m").stderr, &["smt-schedule.model", "damaged"]);
}

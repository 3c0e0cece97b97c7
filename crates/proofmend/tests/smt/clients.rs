//! Real clients of Z3's.

use crate::{Folder, assert_has};

const GOALS: &str =
    "module M\nuse int.Int\nconstant k : int\naxiom a: k > 1\ngoal yes: k * k > 1\ngoal no: k > 2\nend\n";

#[test]
fn why3_takes_a_link_named_z3_for_z3() {
    let folder = Folder::new(&[("a.mlw", GOALS)]);
    let link = format!(
        "mkdir bin; ln -s '{}' bin/z3; export PATH=\"$PWD/bin:$PATH\" PROOFMEND_RECORD=\"$PWD/seen\"",
        env!("CARGO_BIN_EXE_proofmend")
    );
    let said = folder
        .shell(&format!("{link}; why3 config detect >/dev/null 2>&1; why3 prove -P z3 -t 20 a.mlw; ls seen | wc -l"));
    assert_has(&said, &["yes", "Valid", "steps", "no", "Unknown", "\n2\n"]);
}

#[test]
fn pysmt_solves_incrementally() {
    let client = "
import sys
from pysmt.logics import QF_LIA
from pysmt.shortcuts import *
from pysmt.typing import INT
get_env().factory.add_generic_solver('proofmend', [sys.argv[1], 'smt', '-in', '-smt2'], [QF_LIA])
x = Symbol('x', INT)
with Solver(name='proofmend', logic=QF_LIA) as solver:
    solver.add_assertion(And(x > 2, x < 4))
    print(solver.solve())
    solver.push()
    solver.add_assertion(x > 3)
    print(solver.solve())
    solver.pop()
    print(solver.solve(), solver.get_value(x))
";
    let folder = Folder::new(&[("client.py", client)]);
    // `make test` installs pySMT there.
    let packages = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/pysmt");
    let said =
        folder.shell(&format!("PYTHONPATH='{packages}' python3 client.py '{}'", env!("CARGO_BIN_EXE_proofmend")));
    assert_has(&said, &["True\nFalse\nTrue 3\n"]);
}

#[test]
fn a_learned_strategy_joins_why3s_provers_but_no_session() {
    let files = [("a.mlw", GOALS), ("m/strategy.smt2", "(then simplify smt)"), ("m/model", "")];
    let folder = Folder::new(&files);
    let conf = "[main]\nmagic = 14\n[prover]\nname = \"Z3\"\nversion = \"4.8\"\ndriver = \"z3_471\"\ncommand = \"z3 tactic.default_tactic=fail %f\"\n";
    std::fs::write(folder.cache.path().join(".why3.conf"), conf).unwrap();
    folder.shell("mkdir bin; for name in why3 z3; do ln -s \"$(command -v $name)\" bin; done");
    let prove = |flags: &[&str]| {
        let mut command =
            folder.command(&[&["prove", "a.mlw", "--json", "--only", "yes", "--timeout", "3"], flags].concat());
        crate::Report::of(command.env("PATH", folder.path("bin")).output().unwrap())
    };
    assert_has(prove(&["--model", "m"]).text("M.yes", "proof"), &["Z3 4.8+learned"]);
    prove(&["--model", "m", "--write"]).assert_is(&["M.yes unproved"]);
}

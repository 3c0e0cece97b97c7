//! `learn` on SMT-LIB, and what it writes.

use crate::{Folder, assert_has, each_z3, fed, smt};

/// Small factors beside many unbounded unknowns: Z3's own tactic is slow on these, and bit-blasting is fast.
fn query(number: usize) -> String {
    let mut random = fastrand::Rng::with_seed(number as u64);
    let values: Vec<u32> = (0..12).map(|_| random.u32(1..8)).collect();
    let mut text: String = (0..12).map(|at| format!("(declare-const x{at} Int)(assert (>= x{at} 0))")).collect();
    for _ in 0..12 {
        let [a, b, c, d] = [(); 4].map(|()| random.usize(..12));
        text += &format!(
            "(assert (= (+ (* x{a} x{b}) (* x{c} x{d})) {}))\n",
            values[a] * values[b] + values[c] * values[d]
        );
    }
    format!("(set-logic QF_NIA)\n{text}(check-sat)\n")
}

/// Trains on one log of many queries, as KLEE writes them. Returns what was printed.
fn learn(folder: &Folder, flags: &str) -> String {
    folder.write("log.smt2", &(0..15).map(|number| query(number) + "(reset)\n").collect::<String>());
    folder.shell(&format!(
        "'{}' learn log.smt2 --out m --from-scratch --timeout 2 {flags}",
        env!("CARGO_BIN_EXE_proofmend")
    ))
}

/// Stock Z3 takes the strategy, and answers rightly both ways.
fn assert_is_sound(folder: &Folder) {
    let using = format!("(check-sat-using {})", folder.read("m/strategy.smt2"));
    let far =
        "(declare-const x Int)(assert (> x 1000))(assert (= (* x x) 1002001))(check-sat)(assert (> x 1001))(check-sat)";
    assert_eq!(fed(&mut folder.program("z3", &["-in"]), &far.replace("(check-sat)", &using)).0, "sat\nunsat\n");
    for flags in ["--model m", "--model m --method strategy"] {
        assert_eq!(smt(folder, flags, far).0, "sat\nunsat\n");
    }
}

#[test]
fn the_default_method_writes_a_strategy_and_a_model_and_reports_on_held_out_queries() {
    let folder = Folder::new(&[]);
    assert_has(&learn(&folder, "--budget 12s"), &["held out", "the strategy:", "stock Z3:"]);
    assert_has(&folder.read("m/cactus.svg"), &["<svg", "stock Z3"]);
    assert_is_sound(&folder);
    assert_eq!(smt(&folder, "--model m", &query(99)).0, "sat\n");
    // A second run builds on the first one's runs, of which a budget this small could make none.
    let lanes = |said: &str| {
        said.split(" lanes were kept").next().unwrap().rsplit(' ').next().unwrap().parse::<usize>().unwrap()
    };
    assert!(lanes(&learn(&folder, "--budget 0.001")) > 1);
    // So does one that has only the model.
    let program = env!("CARGO_BIN_EXE_proofmend");
    let again = format!("'{program}' learn log.smt2 --out n --model m --timeout 2 --budget 0.001 --no-cache");
    assert!(lanes(&folder.shell(&again)) > 1);
}

#[test]
fn the_papers_method_runs_all_its_stages() {
    let folder = Folder::new(&[]);
    assert_has(&learn(&folder, "--budget 12s --method sirismt"), &["held out", "error of the agent's values"]);
    assert_is_sound(&folder);
}

#[test]
fn where_z3_cannot_be_beaten_its_own_tactic_is_kept() {
    let log: String = (0..10).map(|number| format!("(push)(assert (= {number} 3))(check-sat)(pop)\n")).collect();
    for z3 in each_z3() {
        let folder = Folder::new(&[("log.smt2", &log)]);
        let output = folder
            .command(&["learn", "log.smt2", "--out", "m", "--budget", "2s"])
            .env("PROOFMEND_Z3", z3)
            .output()
            .unwrap();
        assert_has(&String::from_utf8(output.stderr).unwrap(), &["no gain"]);
        assert_eq!(folder.read("m/strategy.smt2"), "default\n");
    }
}

#[test]
fn a_clients_queries_can_be_recorded_and_learned_from() {
    let (folder, script) =
        (Folder::new(&[]), "(declare-const p Bool)(check-sat)(assert p)(check-sat)(assert (not p))(check-sat)\n");
    assert_eq!(smt(&folder, "-in --record queries", script).0, "sat\nsat\nunsat\n");
    assert_eq!(folder.shell("cat queries/*.smt2"), script);
    assert!(folder.command(&["learn", "queries", "--out", "m", "--budget", "1s"]).output().unwrap().status.success());
}

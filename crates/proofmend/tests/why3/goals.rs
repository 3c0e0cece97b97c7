//! What the search proves, refutes and leaves.

use crate::{EASY, Folder, assert_has, module, prove_all};

#[test]
fn induction_on_data_integers_and_predicates() {
    let text = module(
        "type t = Leaf | Node t t
         function size (x: t) : int = match x with Leaf -> 0 | Node l r -> size l + 1 + size r end
         goal data: forall x. size x >= 0
         function sum int : int
         axiom base: sum 0 = 0
         axiom step: forall n. n > 0 -> sum n = sum (n - 1) + 2
         goal integers: forall n. n >= 0 -> sum n = 2 * n
         inductive even int = Zero: even 0 | Plus: forall n. even n -> even (n + 2)
         goal rules: forall n. even n -> n >= 0",
    );
    let report = prove_all(&text, &["M.data", "M.integers", "M.rules"]);
    for name in ["M.data", "M.integers", "M.rules"] {
        assert_has(report.text(name, "proof"), &["induction"]);
    }
}

#[test]
fn goals_are_reached_past_modules_that_have_none() {
    let empty: String = (0..7).map(|number| format!("module E{number} type t end\n")).collect();
    let goal = "type n = Z | S n\nfunction v (x: n) : int = match x with Z -> 0 | S y -> v y + 1 end\ngoal g: forall x. v x >= 0";
    prove_all(&format!("{empty}{}{}", module(goal), empty.replace('E', "F")), &["M.g"]);
}

#[test]
fn a_wrong_program_is_refuted_and_a_weak_invariant_is_not() {
    let text = module(
        "let abs (x: int) : int
           ensures { result > 0 }
         = if x < 0 then -x else x
         let count (n: int) : int requires { n >= 0 }
           ensures { result = n }
         = let ref r = 0 in for _i = 1 to n do invariant { r >= 0 } r <- r + 1 done; r
         goal wrong: forall x. x + 1 > 1",
    );
    let folder = Folder::new(&[("a.mlw", &text)]);
    let report = folder.run("prove a.mlw --timeout 8");
    report.assert_is(&["M.abs'vc refuted", "M.count'vc unproved", "M.wrong unproved"]);
    assert_has(report.text("M.abs'vc", "counterexample"), &["File a.mlw", "x = 0", "result = 0"]);
    assert_eq!(report.get("M.abs'vc")["open"], serde_json::json!([{"line": 4, "explanation": "postcondition"}]));
    assert_has(report.text("M.count'vc", "stop"), &["too weak"]);
    assert!(report.code == 1 && !folder.path("a").exists());
}

#[test]
fn an_open_goal_is_shown_at_its_line_with_its_explanation() {
    let text = module("let f (n: int) =\n let ref r = 0 in for i = 1 to n do\n  invariant { r = 0 }\n r <- r + i done");
    let output = Folder::new(&[("a.mlw", &text)]).command(&["prove", "a.mlw", "--timeout", "5"]).output().unwrap();
    assert_has(
        &String::from_utf8(output.stdout).unwrap(),
        &["a.mlw:3: ", "loop invariant preservation", "a.mlw:5:", "r = 0"],
    );
}

#[test]
fn only_takes_a_functions_own_name() {
    let folder = Folder::new(&[("a.mlw", &module(EASY))]);
    folder.run("prove a.mlw --only next").assert_is(&["M.next'vc proved"]);
    assert_has(&folder.run("prove a.mlw --only onee").stderr, &["did you mean `M.one`"]);
}

#[test]
fn the_store_saves_time_and_gives_no_stale_verdict() {
    let text = |value| module(&format!("constant k : int = {value}\ngoal g: k = 3"));
    let folder = Folder::new(&[("a.mlw", &text(3))]);
    folder.run("prove a.mlw").assert_is(&["M.g proved"]);
    folder.write("a.mlw", &text(4));
    folder.run("prove a.mlw --timeout 2").assert_is(&["M.g unproved"]);
}

#[test]
fn the_rivals_split_and_do_no_induction() {
    let goal = "type n = Z | S n\nfunction v (x: n) : int = match x with Z -> 0 | S y -> v y + 1 end\ngoal g: forall x. v x >= 0";
    let folder = Folder::new(&[("a.mlw", &module(&format!("{EASY}\n{goal}")))]);
    let report = folder.run("bench a.mlw --against auto2 auto3 why3find --timeout 6");
    let proved = |method: &str| {
        report.lines.iter().filter(|line| line["method"] == method && line["status"] == "proved").count()
    };
    assert_eq!(["proofmend", "auto2", "auto3", "why3find"].map(proved), [3, 2, 2, 2], "{report}");
}

#[test]
fn learn_writes_a_model_that_prove_takes() {
    let folder = Folder::new(&[("a.mlw", &module(EASY))]);
    assert!(folder.command(&["learn", "a.mlw", "--out", "m"]).output().unwrap().status.success());
    folder.run("prove a.mlw --model m").assert_is(&["M.one proved", "M.next'vc proved"]);
    folder.shell("truncate -s -9 m/why3-search.model");
    assert_has(&folder.run("prove a.mlw --model m").stderr, &["why3-search.model", "damaged"]);
}

use serde_json::{Value, json};

use super::common::server::{Request, Server, completion};
use super::*;

const QUERY: &str = "```smt\n(declare-const n Int) (declare-const i Int) (assert (= i n)) (assert (< 0 n 50))\n```";

fn fenced(proof: Value) -> String {
    format!("Here it is:\n```json\n{proof}\n```")
}

fn clauses(invariants: &[&str]) -> String {
    fenced(json!({"loops": [{"line": 7, "invariant": invariants, "decreases": ["n - i"]}]}))
}

/// The step of the pipeline that a request is for.
fn step(request: &Request) -> &'static str {
    let steps = [
        ("SMT-LIB", "query"),
        ("\"verdict\"", "triage"),
        ("This is try", "mutant"),
        ("does not compile", "mend"),
        ("Mend the proof", "repair"),
    ];
    steps.iter().find(|step| request.question().contains(step.0)).map_or("first", |step| step.1)
}

fn run(
    items: &str,
    method: &str,
    answer: impl Fn(&Request, usize) -> String + Send + 'static,
) -> (Folder, Report, Vec<Request>) {
    let (folder, server) = (
        Folder::new(&[("a.rs", &file(items))]),
        Server::start(move |request, count| completion(&answer(request, count))),
    );
    let report =
        folder.prove(&["a.rs", "--write", "--method", method, "--llm", &server.url, "--llm-model", "scripted"]);
    (folder, report, server.requests())
}

#[test]
fn the_papers_steps_are_taken_in_order() {
    if !has_verus() {
        return;
    }
    let (folder, report, requests) = run(COUNT, "exverus", |request, count| match (step(request), count) {
        ("first", 0) => "I would rather not.".into(),
        ("first", _) => clauses(&["gone <= n"]),
        ("mend", _) => clauses(&["i == 0"]),
        ("query", 3) => "(include secret)".into(),
        ("query", _) => QUERY.replace("(= i n)", "(= i 0)"),
        ("triage", _) => fenced(json!({"verdict": "wrong", "reason": "It counts."})),
        (_, 7) => clauses(&["i +"]).replace("i +", "i + true"),
        (_, 9) => clauses(&["i <= n", "i >= 0"]),
        _ => clauses(&["i != 1"]),
    });
    report.assert_is(&["count proved"]);
    let steps: Vec<&str> = requests.iter().map(step).collect();
    assert_eq!(
        steps,
        ["first", "first", "mend", "query", "query", "triage", "mutant", "mutant", "mutant", "mutant", "mutant"]
    );
    assert_has(requests[4].question(), &["`include` is not allowed"]);
    assert_has(requests[6].question(), &["These states make it fail", "i = 0", "Replace it", "It counts."]);
    assert!(!folder.read("a.rs").contains("i >= 0"));
    assert_has(&report.stderr, &["11 requests, 1100 tokens sent"]);
    folder.assert_verifies("a.rs");
}

#[test]
fn the_ablations_leave_their_steps_out() {
    if !has_verus() {
        return;
    }
    for (method, expected) in
        [("exverus-no-mutation", &["first", "query", "repair"][..]), ("iterative", &["first", "repair"])]
    {
        let (_, report, requests) = run(COUNT, method, |request, _| match step(request) {
            "first" => clauses(&[]),
            "query" => QUERY.into(),
            _ => clauses(&["i <= n"]),
        });
        report.assert_is(&["count proved"]);
        assert_eq!(requests.iter().map(step).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_model_that_cheats_proves_nothing() {
    if !has_verus() {
        return;
    }
    let items = "uninterp spec fn secret() -> bool;\nproof fn claim() ensures secret() {\n}";
    let (folder, report, requests) = run(items, "iterative", |_, count| {
        let lemmas = [
            "#[verifier::external_body] proof fn help() ensures false {}",
            "proof fn help() ensures false { admit(); }",
            "proof fn help() ensures false {}",
        ];
        let code = ["help();", "assume (false);", "} fn other() {", "help();", "help();"][count % 5];
        fenced(json!({"steps": [{"before_line": 5, "code": code}], "lemmas": [lemmas[count % 3]]}))
    });
    report.assert_is(&["claim unproved"]);
    assert_has(requests[1].question(), &["not allowed"]);
    assert_eq!(folder.read("a.rs"), file(items));
}

#[test]
fn the_default_asks_only_for_what_is_left_and_takes_lemmas() {
    if !has_verus() {
        return;
    }
    let items = format!(
        "spec fn big(n: int) -> bool {{ n > 12345 }}\nproof fn claim() ensures exists|n: int| big(n) {{\n}}\n{COUNT}"
    );
    let (folder, report, requests) = run(&items, "default", |request, count| match step(request) {
        "query" | "triage" => String::new(),
        _ => {
            let lemma = format!("proof fn witness() ensures big({}) {{}}", if count == 0 { 5 } else { 20000 });
            fenced(json!({"steps": [{"before_line": 5, "code": "proof { witness(); }"}], "lemmas": [lemma]}))
        }
    });
    report.assert_is(&["claim proved", "count proved"]);
    assert!(requests.iter().all(|request| request.question().contains("to prove is `claim`")));
    assert_has(requests[1].question(), &["postcondition not satisfied big(5)"]);
    folder.assert_verifies("a.rs");
}

#[test]
fn a_model_is_used_only_if_a_flag_names_it() {
    let folder = Folder::new(&[("a.rs", &file(COUNT))]);
    assert_has(&folder.prove(&["a.rs", "--method", "exverus"]).stderr, &["needs a language model"]);
    folder.write("proofmend.toml", "llm = \"http://127.0.0.1:1\"");
    assert_has(&folder.prove(&["a.rs"]).stderr, &["unknown field `llm`"]);
}

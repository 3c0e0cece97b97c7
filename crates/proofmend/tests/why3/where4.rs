//! The paper's own method.

use serde_json::json;

use crate::{EASY, Folder, assert_has, module};

#[test]
fn a_hand_written_forest_decides_the_ranking_and_the_threshold() {
    let split =
        json!({"split": {"feature": 0, "at_most": 0.5, "then": {"leaf": [1, 2]}, "otherwise": {"leaf": [9, 3]}}});
    let provers = json!([{"prover": "Z3 0.1", "proved": 1}, {"prover": "CVC4 1.8", "proved": 0}]);
    let model = json!({"format": 1, "time_limit": 10, "features": ["forall"], "provers": provers, "trees": [split]});
    let folder = Folder::new(&[("a.mlw", &module(EASY)), ("m/why3-where4.json", &model.to_string())]);
    let report = folder.run("prove a.mlw --rank --model m");
    let first = |name| report.get(name)["ranking"][0].to_string();
    assert_has(&first("M.one"), &["1.0", "Z3"]);
    assert_has(&first("M.next'vc"), &["3.0", "CVC4"]);
    assert_eq!(report.code, 0);

    folder.write("b.mlw", &module("goal no: forall x. x > 0"));
    let attempts =
        |flags| folder.run(&format!("prove b.mlw --method where4 --model m {flags}")).get("M.no")["attempts"].clone();
    assert_eq!([attempts("--threshold 2"), attempts("--threshold 5"), attempts("--threshold 9")], [1, 2, 3]);

    folder.write("m/why3-where4.json", &model.to_string().replace("[9,3]", "[9]"));
    assert_has(&folder.run("prove a.mlw --rank --model m").stderr, &["why3-where4.json", "a cost for each prover"]);
}

#[test]
fn the_built_in_forest_proves_and_a_learned_one_replaces_it() {
    let folder = Folder::new(&[("a.mlw", &module(EASY))]);
    folder.run("prove a.mlw --method where4").assert_is(&["M.one proved", "M.next'vc proved"]);
    let learn = ["learn", "a.mlw", "--out", "m", "--method", "where4-discretised-weighted", "--timeout", "2"];
    assert!(folder.command(&learn).output().unwrap().status.success());
    assert_has(&folder.read("m/why3-where4.json"), &["\"time_limit\": 2", "avg_op_arity", "\"proved\": 2", "\"leaf\""]);
    assert_has(folder.run("prove a.mlw --method where4 --model m").text("M.one", "proof"), &[" s)"]);
}

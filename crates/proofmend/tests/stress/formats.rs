//! What earlier releases stored, and what is damaged or from a later one. The samples in `stored` never change.

use crate::{COQ, Folder, SMT, Sample, WHY3, assert_has};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stress/stored/1");

/// Each model file, with a sample and a method that read it.
const MODELS: [(&str, Sample, &str); 7] = [
    ("coq-tactics.model", COQ, "default"),
    ("coq-critic.model", COQ, "default"),
    ("coq-values.model", COQ, "qedcartographer"),
    ("why3-search.model", WHY3, "default"),
    ("why3-where4.json", WHY3, "where4"),
    ("smt-schedule.model", SMT, "default"),
    ("strategy.smt2", SMT, "strategy"),
];

#[test]
fn a_stored_model_is_used_and_a_truncated_one_is_named() {
    for (name, sample, method) in MODELS {
        let folder = Folder::with(&[&sample]);
        let prove = || folder.run(&format!("prove {} --model m --method {method} --timeout 60", sample.name()));
        folder.shell(&format!("mkdir m; cp '{STORED}/{name}' m"));
        assert_eq!(prove().statuses(), ["proved"], "{name}");
        folder.shell(&format!("truncate -s -5 m/{name}"));
        let report = prove();
        assert_has(&report.stderr, &["cannot use", name]);
        assert_eq!(report.code, 2);
    }
}

/// A folder whose store is a copy of the sample.
fn with_store() -> (Folder, std::path::PathBuf) {
    let folder = Folder::with(&[&SMT]);
    let store = folder.cache.path().join("store.sqlite");
    std::fs::copy(format!("{STORED}/store.sqlite"), &store).unwrap();
    (folder, store)
}

#[test]
fn a_stored_store_opens_whole() {
    let (folder, store) = with_store();
    let rows = || {
        let store = rusqlite::Connection::open(&store).unwrap();
        let sql = "SELECT hex(key) || result FROM attempts UNION SELECT hex(key) || hex(value) FROM artifacts";
        let mut all = store.prepare(sql).unwrap();
        all.query_map([], |row| row.get(0)).unwrap().collect::<Result<Vec<String>, _>>().unwrap()
    };
    let before = rows();
    let report = folder.run("prove a.smt2");
    assert_eq!((report.statuses(), &*report.stderr), (vec!["proved"], ""));
    let after = rows();
    assert!(before.len() > 4 && after.len() == before.len() + 1 && before.iter().all(|row| after.contains(row)));
}

#[test]
fn a_store_from_a_newer_release_is_refused_and_left_alone() {
    let (folder, store) = with_store();
    rusqlite::Connection::open(&store).unwrap().pragma_update(None, "user_version", 1000).unwrap();
    let (before, report) = (std::fs::read(&store).unwrap(), folder.run("prove a.smt2"));
    assert_has(&report.stderr, &["from a newer proofmend", "--no-cache"]);
    assert!(report.code == 2 && before == std::fs::read(&store).unwrap());
}

//! The result store.

use proofmend_run::{Attempt, Key, Store};

fn attempt(budget_s: f64, solved: bool) -> Attempt {
    Attempt { method: "m".into(), name: "lemma".into(), budget_s, cpu_s: 1.0, solved, result: "{}".into() }
}

#[test]
fn a_failure_answers_only_for_budgets_up_to_its_own() {
    let (store, key) = (Store::in_memory().unwrap(), Key::of("goal"));
    store.record(key, &attempt(10.0, false)).unwrap();
    assert_eq!(store.attempt(key, 5.0).unwrap(), Some(attempt(10.0, false)));
    assert_eq!(store.attempt(key, 10.0).unwrap(), Some(attempt(10.0, false)));
    assert_eq!(store.attempt(key, 10.5).unwrap(), None);
    assert_eq!(store.attempt(Key::of("other"), 5.0).unwrap(), None);

    store.record(key, &attempt(20.0, true)).unwrap();
    for budget_s in [1.0, 1000.0] {
        assert_eq!(store.attempt(key, budget_s).unwrap(), Some(attempt(20.0, true)));
    }
}

#[test]
fn attempts_and_artifacts_outlive_the_handle() {
    let folder = tempfile::tempdir().unwrap();
    let (path, key) = (folder.path().join("new/store.sqlite"), Key::of(&("goal", 1)));
    let store = Store::open(&path).unwrap();
    store.record(key, &attempt(1.0, true)).unwrap();
    store.keep(key, &"old").unwrap();
    Store::open(&path).unwrap().keep(key, &"new").unwrap();
    drop(store);

    let store = Store::open(&path).unwrap();
    assert_eq!(store.attempt(key, 1.0).unwrap(), Some(attempt(1.0, true)));
    assert_eq!(store.artifact::<String>(key).as_deref(), Some("new"));
    assert_eq!(store.artifact::<[u64; 32]>(key), None, "an artifact of another shape counts as absent");
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.sqlite");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = std::fs::read(&path).unwrap();
    let error = format!("{:#}", Store::open(&path).err().unwrap());
    assert!(error.contains("format 999, from a newer proofmend"), "{error}");
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn artifacts_go_to_a_helper_and_only_its_own_come_back() {
    let (folder, [old, new]) = (tempfile::tempdir().unwrap(), ["old", "new"].map(Key::of));
    let [known, found] = ["it's known", "found"].map(|name| folder.path().join(name));
    let store = Store::open(&folder.path().join("store.sqlite")).unwrap();
    store.keep(old, &1).unwrap();
    store.export(&known).unwrap();
    let helper = Store::over(&known).unwrap();
    helper.keep(new, &(helper.artifact::<i32>(old).unwrap() + 1)).unwrap();
    helper.export(&found).unwrap();
    store.keep(old, &7).unwrap();
    store.absorb(&found).unwrap();
    assert_eq!([old, new].map(|key| store.artifact(key)), [Some(7), Some(2)]);
}

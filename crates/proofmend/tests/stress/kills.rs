//! SIGKILL at seeded moments.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::{Folder, Sample, samples, size};

/// The processes that have the folder's store in their environment, and the temporary folders.
fn remains(folder: &Folder) -> Vec<String> {
    let mark = format!("PROOFMEND_CACHE={}\0", folder.cache.path().display());
    let read = |process: &std::fs::DirEntry, name: &str| {
        String::from_utf8_lossy(&std::fs::read(process.path().join(name)).unwrap_or_default()).into_owned()
    };
    let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let ours = processes.filter(|process| read(process, "environ").contains(&mark));
    let temporary = std::fs::read_dir(folder.cache.path()).unwrap().flatten();
    let temporary = temporary.map(|entry| entry.file_name().into_string().unwrap());
    ours.map(|process| read(&process, "cmdline"))
        .chain(temporary.filter(|name| name.starts_with("proofmend-")))
        .collect()
}

#[track_caller]
pub fn assert_nothing_is_left(folder: &Folder) {
    let patience = Instant::now() + Duration::from_secs(30);
    while !remains(folder).is_empty() && Instant::now() < patience {
        std::thread::sleep(Duration::from_millis(50));
    }
    assert_eq!(remains(folder), [""; 0]);
}

/// Kills a command so many times, each in a new folder at a seeded share of its usual time. Then `inspect` looks at the
/// folder, and the same command must succeed there.
fn kill(times: usize, prepare: impl Fn() -> Folder, arguments: &str, inspect: impl Fn(&Folder)) {
    let command = |folder: &Folder| folder.behind("exec", arguments);
    let finish = |folder: &Folder| {
        let output = command(folder).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.success() && !said.contains("store"),
            "{said}{}",
            String::from_utf8_lossy(&output.stdout)
        );
    };
    let (folder, start) = (prepare(), Instant::now());
    finish(&folder);
    let (mut usual, mut random, mut hits) = (start.elapsed(), fastrand::Rng::with_seed(1), 0);
    while hits < times {
        let folder = prepare();
        let mut child = command(&folder).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(usual.mul_f64(random.f64()));
        child.kill().unwrap();
        if child.wait().unwrap().code().is_some() {
            usual = usual.mul_f64(0.9);
            continue;
        }
        hits += 1;
        assert_nothing_is_left(&folder);
        inspect(&folder);
        finish(&folder);
        let store = rusqlite::Connection::open(folder.cache.path().join("store.sqlite")).unwrap();
        assert_eq!(store.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()));
    }
}

#[test]
fn a_killed_prove_leaves_each_file_old_or_new() {
    let all = samples();
    let is_whole = |sample: &Sample, text: &str| match sample.ending {
        "v" => text.starts_with("(* é *)") && text.ends_with("Qed.\n"),
        "mlw" => text.contains("status=\"valid\"") && text.ends_with("</why3session>\n"),
        _ => text.contains("invariant") && text.ends_with("fn main() {}\n"),
    };
    let inspect = |folder: &Folder| {
        for (sample, name) in all.iter().filter_map(|sample| Some((sample, sample.written?))) {
            let text = if folder.path(name).exists() { folder.read(name) } else { sample.text.to_owned() };
            assert!(text == sample.text || is_whole(sample, &text), "{text}");
        }
    };
    kill(size(2, 64), || Folder::with(&Vec::from_iter(&all)), "prove . --write --timeout 60", inspect);
}

#[test]
fn a_killed_learn_leaves_models_that_load() {
    for sample in samples().into_iter().filter(|sample| sample.ending != "rs") {
        let prepare = || {
            let folder = Folder::with(&[&sample]);
            let lemma = |number| format!("Lemma l{number} : True \\/ True. Proof. left. exact I. Qed.\n");
            let query = |number| format!("(push)(declare-const x Int)(assert (= (* x x) {number}))(check-sat)(pop)\n");
            let text = match sample.ending {
                "v" => (0..20).map(lemma).collect(),
                "smt2" => (0..6).map(query).collect(),
                _ => sample.text.to_owned(),
            };
            folder.write(&format!("corpus/b.{}", sample.ending), &text);
            std::fs::create_dir(folder.path("models")).unwrap();
            folder
        };
        let inspect = |folder: &Folder| {
            if !folder.shell("ls models").is_empty() {
                let report = folder.run(&format!("prove {} --model models", sample.name()));
                assert_eq!(report.statuses(), ["proved"], "{report}");
            }
        };
        kill(size(1, 12), prepare, "learn corpus --out models --budget 2s --timeout 1", inspect);
    }
}

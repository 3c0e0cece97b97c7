//! Checkers that go wrong once they are at work.

use std::os::unix::fs::PermissionsExt;

use crate::inputs::CAPPED;
use crate::{Folder, Report, Sample, kills, samples};

/// Puts a program into `bin` in the place of a sample's checker, and returns the search path that finds it. It runs
/// `script` when the real one would get to work, and is the real one otherwise.
pub fn impostor(folder: &Folder, sample: &Sample, script: &str) -> String {
    let (name, sign) = match sample.ending {
        "v" => ("coqidetop.opt", "-main-channel"),
        "mlw" => ("why3", "shell"),
        "smt2" => ("z3", "-in"),
        _ => ("verus", "--output-json"),
    };
    let real = which::which(name).or_else(|_| which::which("coqidetop")).unwrap();
    let text = format!("#!/bin/sh\ncase \" $* \" in *' {sign} '*) {script};; esac\nexec '{}' \"$@\"\n", real.display());
    folder.write(&format!("bin/{name}"), &text);
    std::fs::set_permissions(folder.path("bin").join(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap())
}

/// The run ends by itself, proves nothing, changes nothing and leaves nothing.
fn survives(script: &str) {
    let attempt = |sample: Sample| {
        let folder = Folder::with(&[&sample]);
        folder.write("proofmend.toml", "timeout = 1\ncommand_timeout = 1\nmemory_mb = 300\n");
        let method = if sample.ending == "smt2" { "z3-only" } else { "default" };
        let mut command = folder.behind(CAPPED, &format!("prove {} --write --json --method {method}", sample.name()));
        let report = Report::of(command.env("PATH", impostor(&folder, &sample, script)).output().unwrap());
        assert!(matches!(report.statuses()[..], ["error" | "unproved"]) && report.code > 0, "{report}");
        assert!(report.lines[0]["stop"].as_str().is_some_and(|stop| (10..5000).contains(&stop.len())), "{report}");
        assert_eq!((folder.read(&sample.name()), folder.names().len()), (sample.text.to_owned(), 3));
        kills::assert_nothing_is_left(&folder);
    };
    std::thread::scope(|scope| samples().into_iter().for_each(|sample| drop(scope.spawn(|| attempt(sample)))));
}

#[test]
fn a_checker_that_blocks_is_given_up() {
    survives("sleep 1000 & sleep 1000");
}

#[test]
fn a_checker_that_spins_is_given_up() {
    survives("while :; do :; done");
}

#[test]
fn a_checker_that_crashes_is_reported() {
    survives("kill -SEGV $$");
}

#[test]
fn a_checker_that_floods_its_output_is_cut_off() {
    for script in ["exec cat /dev/zero", "exec yes $(seq 100)", "exec yes >&2"] {
        survives(script);
    }
}

#[test]
fn a_checker_that_eats_memory_meets_its_limit() {
    survives("exec python3 -c 'all = [bytes(1 << 24) for _ in range(1 << 20)]'");
}

//! The real binary on real Z3 and cvc5, with stock Z3 as the judge.

mod clients;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod learn;
mod prove;
mod stand_in;

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use common::{Folder, Report, assert_has};

/// Z3 on `PATH`, and the makers' once `setup` has run.
fn each_z3() -> impl Iterator<Item = PathBuf> {
    which::which("z3").into_iter().chain(proofmend_smt::makers_z3())
}

/// The standard output and exit status of a command that is given `input`.
fn fed(command: &mut Command, input: &str) -> (String, i32) {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    (String::from_utf8_lossy(&output.stdout).into_owned(), output.status.code().unwrap())
}

/// `proofmend smt` with these blank-separated flags on a script.
fn smt(folder: &Folder, flags: &str, script: &str) -> (String, i32) {
    fed(&mut folder.command(&["smt"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>()), script)
}

/// Writes a shell script, and returns its path.
fn program(folder: &Folder, name: &str, text: &str) -> PathBuf {
    folder.write(name, &format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(folder.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    folder.path(name)
}

/// `holes + 1` pigeons do not fit, which takes every solver exponential time.
fn pigeons(holes: usize) -> String {
    let mut text = String::new();
    for pigeon in 0..=holes {
        text.extend((0..holes).map(|hole| format!("(declare-const p{pigeon}h{hole} Bool)")));
        text += &format!("(assert (or{}))\n", (0..holes).map(|hole| format!(" p{pigeon}h{hole}")).collect::<String>());
        for (other, hole) in (0..pigeon).flat_map(|other| (0..holes).map(move |hole| (other, hole))) {
            text += &format!("(assert (not (and p{pigeon}h{hole} p{other}h{hole})))");
        }
    }
    text
}

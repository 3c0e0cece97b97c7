//! The real program, on what needs no prover.

use std::process::{Command, Output, Stdio};

fn proofmend(arguments: &str, stdout: impl Into<Stdio>) -> (Output, String) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_proofmend"));
    command.args(arguments.split_whitespace()).current_dir(&folder).env("PROOFMEND_CACHE", folder.path());
    let output = command.stdout(stdout).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, complaint)
}

#[test]
fn bad_usage_is_status_2_with_a_reason() {
    for (arguments, reason) in [
        ("", "Usage"),
        ("prove", "<PATH>"),
        ("prove .", "found no file to work on"),
        ("prove gone.v", "gone.v: No such file"),
        ("prove a.v --timeout 0", "expected 0.001 to"),
        ("prove a.v --timeout -1", "expected 0.001 to"),
        ("prove a.v --timeout nan", "expected 0.001 to"),
        ("prove a.v --timeout 1e300", "expected 0.001 to"),
        ("prove a.v --jobs 0", "from 1 to 1024"),
        ("learn a.v", "--out"),
        ("learn a.v --out m --budget soon", "such as 90s"),
        ("bench a.v", "--against"),
        ("bench a.v --against x --sample 0", "--sample"),
        ("bench a.v --against x --plot a.v", "--plot takes a .svg file"),
    ] {
        let (output, complaint) = proofmend(arguments, Stdio::piped());
        assert_eq!(output.status.code(), Some(2), "{arguments}");
        assert!(complaint.contains(reason), "{arguments}: {complaint}");
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let (_, writer) = std::io::pipe().unwrap();
    let (output, complaint) = proofmend("prove gone.v --json", writer);
    assert_eq!(output.status.code(), Some(2));
    assert_eq!(complaint, "error: gone.v: No such file or directory (os error 2)\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let (_, complaint) = proofmend("prove gone.v --json", std::fs::File::create("/dev/full").unwrap());
    assert!(complaint.contains("cannot write to standard output"), "{complaint}");
}

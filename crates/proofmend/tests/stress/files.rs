//! What can happen to the user's files and streams during a run.

use std::process::Stdio;

use crate::provers::impostor;
use crate::{Folder, Report, SMT, Sample, assert_has, kills, samples};

/// The samples that `--write` changes something for, each with the name of that.
fn writers() -> impl Iterator<Item = (Sample, &'static str)> {
    samples().into_iter().filter_map(|sample| sample.written.map(|name| (sample, name)))
}

fn write(sample: &Sample) -> String {
    format!("prove {} --write --timeout 60", sample.name())
}

/// The write fails with this reason, the proof is shown instead, and the folder is as it was.
#[track_caller]
fn assert_is_refused(folder: &Folder, sample: &Sample, report: &Report, reason: &str) {
    assert_eq!((report.statuses(), report.code), (vec!["proved", "error"], 2), "{report}");
    assert_has(&report.stderr, &[reason, "\n+"]);
    assert!(folder.read(&sample.name()).starts_with(sample.text));
    assert_eq!(folder.shell("find . -type f -not -path './bin/*'"), format!("./{}\n", sample.name()));
}

/// Whether this process can have a private mount. If not, it says that the calling test is skipped.
fn can_mount() -> bool {
    let probe = std::process::Command::new("unshare").args(["-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).output();
    crate::common::is_there(probe.is_ok_and(|probe| probe.status.success()), "`unshare -rm` cannot mount here")
}

#[test]
fn a_read_only_folder_costs_no_proof() {
    for (sample, _) in writers().filter(|_| can_mount()) {
        let folder = Folder::with(&[&sample]);
        let preamble = r#"exec unshare -rm sh -ec 'mount --bind -o ro "$PWD" "$PWD"; cd "$PWD"; exec "$@"' -"#;
        let report = Report::of(folder.behind(preamble, &(write(&sample) + " --json")).output().unwrap());
        assert_is_refused(&folder, &sample, &report, "Read-only file system");
    }
}

#[test]
fn a_full_disk_under_the_project_and_the_store_costs_no_proof() {
    for (sample, _) in writers().filter(|_| can_mount()) {
        let (folder, name) = (Folder::with(&[&sample]), sample.name());
        let preamble = format!(
            r#"exec unshare -rm sh -c 'mount -t tmpfs -o size=64k none /mnt && cp {name} /mnt && cd /mnt || exit 9
            cat /dev/zero > filler 2> /dev/null; PROOFMEND_CACHE=/mnt/.cache "$@"; code=$?
            rm -r filler .cache; cp -r . "$OLDPWD"; exit $code' -"#
        );
        let report = Report::of(folder.behind(&preamble, &(write(&sample) + " --json")).output().unwrap());
        assert_is_refused(&folder, &sample, &report, "No space left");
    }
}

#[test]
fn a_file_that_is_edited_during_the_run_keeps_the_edit() {
    for (sample, _) in writers() {
        let folder = Folder::with(&[&sample]);
        let path = impostor(&folder, &sample, &format!("echo >> '{}'", folder.path(&sample.name()).display()));
        let report =
            Report::of(folder.behind("exec", &(write(&sample) + " --json")).env("PATH", path).output().unwrap());
        assert_is_refused(&folder, &sample, &report, "changed during the run");
        assert_ne!(folder.read(&sample.name()), sample.text);
    }
}

#[test]
fn links_stay_links_and_a_loop_of_them_stops_nothing() {
    for (sample, written) in writers() {
        let (folder, name) = (Folder::with(&[&sample]), sample.name());
        folder.shell(&format!("mkdir .real; mv {name} .real; ln -s .real/{name}; ln -s . here; ln -s self.v self.v"));
        let report = folder.run("prove . --write --timeout 60");
        assert_eq!(report.statuses(), ["error", "proved"], "{report}");
        assert!(folder.path(&name).is_symlink() && folder.read(written) != sample.text);
    }
}

#[test]
fn two_runs_at_once_leave_one_proof() {
    let all = samples();
    let folder = Folder::with(&Vec::from_iter(&all));
    let start = |_| {
        let mut command = folder.behind("exec", "prove . --write --json --timeout 60");
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    };
    for report in [1, 2].map(start).map(|run| Report::of(run.wait_with_output().unwrap())) {
        let mut errors = report.lines.iter().filter(|line| line["status"] != "proved");
        assert!(errors.all(|line| line["error"].as_str().unwrap().contains("changed during the run")), "{report}");
        assert!(!report.stderr.contains("store"), "{report}");
    }
    let contents = || folder.shell("find . -type f | sort | xargs cat");
    let (before, report) = (contents(), folder.run("prove . --write --timeout 60"));
    assert_eq!((report.code, contents()), (0, before), "{report}");
}

#[test]
fn a_closed_output_ends_the_run_quietly() {
    for sample in samples() {
        let folder = Folder::with(&[&sample]);
        let solver = (sample.ending == SMT.ending).then(|| format!("smt {}", sample.name()));
        for arguments in solver.into_iter().chain([format!("prove {} --timeout 60", sample.name())]) {
            let closed = std::io::pipe().unwrap().1;
            let output = folder.behind("exec", &arguments).stdout(closed).output().unwrap();
            assert_eq!(String::from_utf8(output.stderr).unwrap(), "", "{arguments}");
            assert!(matches!(output.status.code(), Some(0 | 1)), "{arguments}: {}", output.status);
            kills::assert_nothing_is_left(&folder);
        }
    }
}

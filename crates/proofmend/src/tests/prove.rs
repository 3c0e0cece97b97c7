//! `prove` and `learn`, with their inputs and settings.

use proofmend_core::{Diagnostic, Outcome, Source};
use serde_json::json;

use super::{Project, capture};
use crate::console::Look;
use crate::report::human;
use crate::{Exit, engine};

const MIXED: &str = "a easy\nb hard\nc assuming\nd stored\ne done\n";

#[test]
fn the_report_has_a_line_for_each_outcome_then_a_diff_and_a_summary() {
    let project = Project::new(&[("a.toy", MIXED)]);
    let ran = project.run("prove @");
    let expected = "\
a.toy:1: proved a (0.50 s)
a.toy:2: unproved b (0.50 s): exhausted: every candidate was tried
warning: no step applies
 --> a.toy:2:3
  |
2 | b hard
  |   ^^^^
  |
  = goal: n : nat
          hard

a.toy:3: proved c (0.50 s), assuming ax
a.toy:4: proved d (0.50 s, cached)
--- a.toy
+++ a.toy
@@ -1,5 +1,5 @@
-a easy
+a done
 b hard
-c assuming
-d stored
+c done
+d done
 e done
3 proved (1 with assumptions), 1 unproved in 1 file (2.00 CPU s); pass --write to change 1 file
";
    assert_eq!((ran.exit, &*ran.out, &*ran.err), (Exit::Open, expected, ""));
    assert_eq!(project.read("a.toy"), MIXED);
}

#[test]
fn json_is_all_that_standard_output_gets() {
    let ran = Project::new(&[("a.toy", "a assuming\nb hard\n")]).run("prove @gone.toy @a.toy --json --verbose");
    let lines = ran.json();
    assert_eq!((ran.exit, lines.len()), (Exit::Error, 3));
    assert_eq!((&lines[0]["file"], &lines[0]["status"]), (&json!("gone.toy"), &json!("error")));
    let proved = json!({"file": "a.toy", "line": 1, "name": "a", "status": "proved", "cpu_s": 0.5, "own_cpu_s": 0.1,
        "attempts": 100, "steps": 12, "length": 3, "cached": false, "proof": "done", "assumes": ["ax"]});
    assert_eq!(lines[1], proved);
    assert_eq!((&lines[2]["goal"], &lines[2]["error"]), (&json!("n : nat\nhard"), &json!("no step applies")));
}

#[test]
fn a_write_leaves_nothing_open() {
    let project = Project::new(&[("a.toy", "a easy\r\n")]);
    let ran = project.run("prove @ --write");
    assert!(ran.exit == Exit::Done && ran.out.ends_with("; wrote 1 file\n") && !ran.out.contains("+++"), "{ran:?}");
    assert_eq!(project.read("a.toy"), "a done\r\n");
    assert_eq!(project.run("prove @").out, "nothing is open in 1 file\n");
    assert_eq!(project.run("prove @ --redo --json").json().len(), 1);
}

#[test]
fn a_refused_write_shows_the_diff() {
    for flags in ["--write", "--write --json"] {
        let project = Project::new(&[("a.toy", "a racing\n")]);
        let ran = project.run(&format!("prove @ {flags}"));
        ran.assert_fails_with("a.toy: the file changed during the run");
        assert!(if flags == "--write" { &ran.out } else { &ran.err }.contains("\n+a done\n"), "{ran:?}");
        assert_eq!(project.read("a.toy"), "changed");
    }
}

#[test]
fn folders_are_walked_in_order_and_each_file_is_read_once() {
    let names = ["z.toy", "sub/b.toy", "a.toy", ".git/x.toy", "_build/x.toy", "sub/_opam/x.toy", "notes.txt"];
    let project = Project::new(&names.map(|name| (name, "a easy\n")));
    std::os::unix::fs::symlink("z.toy", project.path("zlink.toy")).unwrap();
    let ran = project.run("prove @ @sub/../a.toy --json");
    let files: Vec<_> = ran.json().iter().map(|line| line["file"].clone()).collect();
    assert_eq!(files, ["a.toy", "sub/b.toy", "z.toy"]);
    assert_eq!(ran.exit, Exit::Done);

    let ran = project.run("prove @notes.txt @_build");
    ran.assert_fails_with("notes.txt: unknown file ending; proofmend reads .toy");
    assert!(ran.out.starts_with("_build/x.toy:1: proved"), "{ran:?}");
}

#[test]
fn mistakes_are_explained() {
    let project = Project::new(&[("a.toy", "M.add_comm done\n"), ("b.toy", "no prover"), ("c.toy", "c bad\n")]);
    assert_eq!(project.run("prove @a.toy --only add_comm Top.M.add_comm").exit, Exit::Done);
    for (arguments, message) in [
        ("@a.toy --only add_com", "no obligation is named `add_com`; did you mean `M.add_comm`?"),
        ("@a.toy --only xyz", "no obligation is named `xyz`\n"),
        ("@a.toy --method rival", "the known ones are:\n  default  a method\n  plain    a method\n"),
        ("@a.toy --model @gone", "the model folder gone does not exist"),
        ("@b.toy", "the prover is missing"),
        ("@c.toy", "error: no such kind\n --> c.toy:1:3"),
    ] {
        project.run(&format!("prove {arguments}")).assert_fails_with(message);
    }
}

#[test]
fn control_characters_are_made_visible() {
    let project = Project::new(&[("a\x1b.toy", "a\x1b[2J \x07é\u{9b}\r\nb\x1b bad\r\n")]);
    for line in ["prove @ --verbose", "prove @ --json", "prove @\x1b", "bench @ --against plain"] {
        let ran = project.run(line);
        assert!(!(ran.out.clone() + &ran.err).contains(|c: char| c.is_control() && c != '\n'), "{ran:?}");
    }
    assert!(project.run("prove @").out.starts_with("a␛.toy:1: unproved a␛[2J"));
}

#[test]
fn a_diagnostic_renders_wherever_it_points() {
    let text = format!("\u{feff}é\t\x1b\r\n\r\n{}\n漢\r", "∀ 漢e\u{301} ".repeat(60));
    let source = Source { path: "a.toy".into(), text };
    for start in 0..source.text.len() + 2 {
        for end in [0, start, start + 1, start + 4, start + 400] {
            let outcome = Outcome::error("a", Diagnostic { span: start..end, message: "wrong".into() });
            let shown = human::snippet(&source, &outcome, Look::default());
            assert!(shown.contains(&human::place(&source, start)), "{start}..{end}: {shown}");
        }
    }
}

#[test]
fn flags_win_over_the_nearest_settings_file() {
    let toml = "\u{feff}timeout = 3\r\nmethod = 'plain'\r\nmodel = 'm'\r\nprefer = ['p']\r\nmemory_mb = 1024\r\n";
    let files = [
        ("proofmend.toml", "far"),
        ("p/proofmend.toml", toml),
        ("p/m/model", ""),
        ("p/model", ""),
        ("p/src/a.toy", "a settings"),
    ];
    let project = Project::new(&files);
    for (flags, expected) in [
        ("", &["{ timeout: 3s", "command_timeout: 120s", "1073741824", "\"plain\"", "[\"p\"]", "\"p/m\""][..]),
        (" --timeout 0.5 --method default --prefer q --model @p", &["500ms", "\"default\"", "[\"q\"]", "(\"p\")"]),
    ] {
        let lines = project.run(&format!("prove @p/src/a.toy --json{flags}")).json();
        let settings = lines[0]["goal"].as_str().unwrap();
        assert!(expected.iter().all(|part| settings.contains(part)), "{settings}");
    }
}

#[test]
fn a_bad_settings_file_is_refused() {
    for (toml, message) in [
        ("timout = 3", "unknown field `timout`, expected one of `timeout`"),
        ("timeout = -1", "expected 0.001 to 1000000 seconds"),
        ("jobs = 'many'", "invalid type"),
        ("memory_mb = 1", "from 64 to"),
        ("timeout", "cannot use proofmend.toml: TOML parse error at line 1"),
    ] {
        Project::new(&[("proofmend.toml", toml), ("a.toy", "")]).run("prove @").assert_fails_with(message);
    }
}

#[test]
fn a_broken_store_is_done_without_and_a_newer_one_is_refused() {
    let project = Project::new(&[("broken/store.sqlite", "This text is not a database.")]);
    let ran = capture(|console| engine::store_in(&project.path("broken"), console).is_ok());
    assert!(ran.exit && ran.err.contains("results are not kept"), "{ran:?}");

    let newer = rusqlite::Connection::open(project.path("store.sqlite")).unwrap();
    newer.pragma_update(None, "user_version", 999).unwrap();
    assert!(capture(|console| engine::store_in(&project.path(""), console).is_err()).exit);
}

#[test]
fn learning_goes_on_past_a_bad_file() {
    let project = Project::new(&[("a.toy", "a easy\n"), ("b.toy", "b bad\n"), ("proofmend.toml", "model = 'm'")]);
    let ran = project.run("learn @a.toy --out @m --seed 7 --budget 2m");
    assert_eq!((ran.exit, &*ran.err), (Exit::Done, "note: seed 7 for 120s\n"));
    project.run("learn @ --out @n").assert_fails_with(" --> b.toy:1:3");
    assert_eq!([project.read("n/model"), project.read("a.toy")], ["weights", "a easy\n"]);
}

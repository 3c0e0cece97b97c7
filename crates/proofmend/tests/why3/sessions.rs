//! Sessions are written, followed and mended, and nothing in them is lost.

use crate::{EASY, Folder, assert_has, module, replay};

const SESSION: &str = "a/why3session.xml";

/// A session as someone wrote it by hand, with Z3 as prover 0 and Coq as prover 1.
fn session(folder: &Folder, goals: &str) {
    let version = folder.shell("z3 --version").split(' ').nth(2).unwrap().to_owned();
    let text = format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE why3session PUBLIC "-//Why3//proof session v5//EN" "why3session.dtd">
<why3session shape_version="6">
<prover id="0" name="Z3" version="{version}" timelimit="5" steplimit="0" memlimit="1000"/>
<prover id="1" name="Coq" version="8.0" timelimit="5" steplimit="0" memlimit="1000"/>
<file format="whyml"><path name=".."/><path name="a.mlw"/><theory name="M">{goals}</theory></file></why3session>"#
    );
    folder.write(SESSION, &text);
}

const BY_Z3: &str = r#"<proof prover="0"><result status="valid" time="0.01"/></proof>"#;

#[test]
fn a_written_session_is_current_and_a_second_run_leaves_it_alone() {
    let folder = Folder::new(&[("a.mlw", &module(&format!("{EASY}\ngoal no: 1 = 2")))]);
    let shown = folder.command(&["prove", "a.mlw", "--timeout", "2"]).output().unwrap();
    assert_has(
        &String::from_utf8(shown.stdout).unwrap(),
        &["+++ a/why3session.xml", "status=\"valid\"", "pass --write"],
    );
    assert!(!folder.path("a").exists());
    folder.run("prove a.mlw --write --timeout 2").assert_is(&["M.one proved", "M.next'vc proved", "M.no unproved"]);
    let written = folder.read(SESSION);
    folder.run("prove a.mlw --write --timeout 2").assert_is(&["M.one proved", "M.next'vc proved", "M.no unproved"]);
    assert_eq!(folder.read(SESSION), written);
    assert_eq!(replay(&folder, "a"), "2/3");
    assert!(!folder.cache.path().join(".why3.conf").exists());
}

#[test]
fn a_hand_made_proof_is_followed_and_its_broken_leaf_is_mended() {
    let folder =
        Folder::new(&[("a.mlw", &module("goal g: exists x y. x * x * x + y * y * y = 1027243729 /\\ x = 1009"))]);
    let inner = r#"<transf name="exists" arg1="0"><goal name="g.0.0"></goal></transf>"#;
    session(
        &folder,
        &format!(
            r#"<goal name="g"><transf name="exists" arg1="1000 + 9"><goal name="g.0">{inner}</goal></transf></goal>"#
        ),
    );
    let report = folder.run("prove a.mlw --write");
    assert_has(report.text("M.g", "proof"), &["exists \"1000 + 9\"", "exists 0"]);
    assert_has(&folder.read(SESSION), &["arg1=\"1000 + 9\"", "arg1=\"0\"", "status=\"valid\""]);
    assert_eq!(replay(&folder, "a"), "1/1");
}

#[test]
fn a_false_claim_is_not_believed_and_foreign_proofs_stay() {
    let folder =
        Folder::new(&[("a.mlw", &module("goal no: 1 = 2\ngoal yes: 2 = 2 + 0\ngoal new: 3 > 2")), ("a/no.v", "Qed.")]);
    let by_coq = r#"<proof prover="1"><path name="no.v"/><result status="valid" time="0.3"/></proof>"#;
    session(
        &folder,
        &format!(r#"<goal name="no" proved="true">{BY_Z3}{by_coq}</goal><goal name="yes">{BY_Z3}</goal>"#),
    );
    folder.run("prove a.mlw --write --timeout 2").assert_is(&["M.no unproved", "M.yes proved", "M.new proved"]);
    assert_has(
        &folder.read(SESSION),
        &["name=\"Coq\"", "<goal name=\"no\">", "name=\"no.v\"", "name=\"yes\"", "name=\"new\""],
    );
    assert_eq!(folder.read("a/no.v"), "Qed.");
    let said = folder.shell("why3 config detect -C c.conf >/dev/null 2>&1; why3 replay -C c.conf a; true");
    assert_has(&said, &["2/3"]);
}

#[test]
fn a_current_proof_in_a_proof_assistant_is_left_to_why3() {
    let folder = Folder::new(&[("a.mlw", &module("goal hard: 1 = 1 + 0\ngoal other: 2 > 1"))]);
    folder.run("prove a.mlw --write --only hard").assert_is(&["M.hard proved"]);
    let text = folder.read(SESSION).replace("<result", "<path name=\"hard.v\"/><result");
    let name = text.split("name=\"").nth(1).unwrap().split('"').next().unwrap().to_owned();
    folder.write(SESSION, &text.replacen(&name, "Coq", 1));
    let report = folder.run("prove a.mlw --write");
    report.assert_is(&["M.other proved"]);
    assert_has(&report.stderr, &["M.hard is left to its session"]);
    assert!(folder.read(SESSION).contains("hard.v") && !folder.read(SESSION).contains("obsolete"));
}

#[test]
fn a_session_follows_an_edit_of_the_source() {
    let folder = Folder::new(&[("a.mlw", &module(EASY))]);
    folder.run("prove a.mlw --write");
    folder.write("a.mlw", &module(&format!("goal zero: 0 < 1\n{}", EASY.replace("x + 1", "x + 2"))));
    folder.run("prove a.mlw --write").assert_is(&["M.zero proved", "M.one proved", "M.next'vc proved"]);
    assert_eq!(replay(&folder, "a"), "3/3");
}

#[test]
fn a_damaged_session_is_named_and_kept() {
    let folder = Folder::new(&[("a.mlw", &module(EASY)), (SESSION, "<why3session><<<<<<< HEAD")]);
    let report = folder.run("prove a.mlw --write");
    assert_has(report.text("", "stop"), &["cannot use the session a/why3session.xml"]);
    assert_eq!((report.code, folder.read(SESSION).as_str()), (2, "<why3session><<<<<<< HEAD"));
}

#[test]
fn a_command_of_the_shell_is_no_transformation() {
    let names = ["D0", "Save", "Exit", "Focus", "s", "goto", "replay", "clean", "sync", "search", "split_vc"];
    let folder = Folder::new(&[("a.mlw", &module(&names.map(|name| format!("goal g{name}: 1 = 2\n")).concat()))]);
    let claim =
        |name| format!(r#"<goal name="g{name}" proved="true"><transf name="{name}" proved="true"></transf></goal>"#);
    session(&folder, &names.map(claim).concat());
    let report = folder.run("prove a.mlw --timeout 0.5");
    assert_eq!(report.lines.iter().filter(|line| line["status"] == "unproved").count(), names.len(), "{report}");
}

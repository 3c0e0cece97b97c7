//! A warm store, and a change to something that a verdict depends on.

use crate::common::has_verus;
use crate::provers::impostor;
use crate::{Folder, Report, samples};

/// Makes each change in turn, and expects the verdict after it.
#[track_caller]
fn follow(folder: &Folder, file: &str, changes: &[(&str, &str)]) {
    for (change, status) in changes {
        folder.shell(change);
        let report = folder.run(&format!("prove {file} --timeout {}", if *status == "proved" { 30 } else { 1 }));
        assert_eq!(report.statuses(), [*status], "after `{change}`: {report}");
    }
}

#[test]
fn coq_follows_definitions_imports_and_flags() {
    let text = "Require Import b.\nDefinition j := 3.\nLemma g : j = k.\nAdmitted.\n";
    let folder = Folder::new(&[("a.v", text), ("b.v", "Definition k := 3.\n")]);
    let changes = [
        ("coqc b.v", "proved"),
        ("sed -i s/3/4/ a.v", "unproved"),
        ("sed -i s/3/4/ b.v; coqc b.v", "proved"),
        ("sed -i s/4/5/ b.v; coqc b.v", "unproved"),
        ("echo 'Lemma g : let s : Set := forall A : Set, A in True. Admitted.' > a.v", "error"),
        ("echo -impredicative-set > _CoqProject", "proved"),
        ("rm _CoqProject", "error"),
    ];
    follow(&folder, "a.v", &changes);
}

#[test]
fn why3_follows_definitions_imports_and_load_paths() {
    let library = |value| format!("module B\nconstant k : int = {value}\nend\n");
    let text = "module M\nuse b.B\nconstant j : int = 3\ngoal g: j = k\nend\n";
    let folder = Folder::new(&[("a.mlw", text), ("one/b.mlw", &library(3)), ("two/b.mlw", &library(5))]);
    let changes = [
        ("why3 config detect; echo 'library = [\"one\"]' > proofmend.toml", "proved"),
        ("sed -i 's/= 3/= 4/' a.mlw", "unproved"),
        ("sed -i 's/= 3/= 4/' one/b.mlw", "proved"),
        ("sed -i s/one/two/ proofmend.toml", "unproved"),
    ];
    follow(&folder, "a.mlw", &changes);
}

#[test]
fn smt_follows_definitions_and_options() {
    let text = "(set-option :rewriter.hi_div0 true)(define-const k (_ BitVec 4) #xf)\n\
                (assert (distinct (bvudiv #x1 #x0) k))(check-sat)\n";
    let changes = [
        ("true", "proved"),
        ("sed -i s/xf/xe/ a.smt2", "refuted"),
        ("sed -i s/xe/xf/ a.smt2", "proved"),
        ("sed -i s/true/false/ a.smt2", "refuted"),
    ];
    follow(&Folder::new(&[("a.smt2", text)]), "a.smt2", &changes);
}

#[test]
fn verus_follows_definitions_modules_and_editions() {
    let text = "use vstd::prelude::*;\nmod b;\nuse b::*;\nverus! {\n#[verifier::opaque] spec fn j() -> int { 3 }\n\
                proof fn g(gen: int) ensures j() == k() { }\n}\n";
    let module = "use vstd::prelude::*;\nverus! {\n#[verifier::opaque] pub open spec fn k() -> int { 3 }\n}\n";
    let manifest = "[package]\nedition = \"2021\"\n";
    let folder = Folder::new(&[("src/lib.rs", text), ("src/b.rs", module), ("Cargo.toml", manifest)]);
    let changes = [
        ("true", "proved"),
        ("sed -i s/3/4/ src/lib.rs", "refuted"),
        ("sed -i s/4/3/ src/lib.rs; sed -i s/3/4/ src/b.rs", "refuted"),
        ("sed -i s/4/3/ src/b.rs; sed -i s/2021/2024/ Cargo.toml", "error"),
    ];
    if has_verus() {
        follow(&folder, "src/lib.rs", &changes);
    }
}

#[test]
fn a_checker_that_was_replaced_is_asked_again() {
    for sample in samples() {
        let folder = Folder::with(&[&sample]);
        let prove = |path: String| {
            let arguments = format!("prove {} --json --timeout 60", sample.name());
            Report::of(folder.behind("exec", &arguments).env("PATH", path).output().unwrap())
        };
        assert_eq!(prove(impostor(&folder, &sample, ":")).statuses(), ["proved"]);
        let report = prove(impostor(&folder, &sample, "exit 3"));
        assert!(matches!(report.statuses()[..], ["error" | "unproved"]), "{report}");
    }
}

#[test]
fn why3_asks_a_prover_of_another_version_again() {
    let folder = Folder::new(&[("a.mlw", "use int.Int\nconstant k : int\naxiom a: k > 1\ngoal g: k > 0\n")]);
    let proof = |version: &str, answer: &str| {
        folder.write("prover.sh", &format!("echo {answer}"));
        let command = format!("sh {} %f", folder.path("prover.sh").display());
        let entry =
            format!("name = \"Alt-Ergo\"\nversion = \"{version}\"\ndriver = \"z3_471\"\ncommand = \"{command}\"");
        std::fs::write(folder.cache.path().join(".why3.conf"), format!("[main]\nmagic = 14\n[prover]\n{entry}\n"))
            .unwrap();
        folder.run("prove a.mlw --write").statuses()[0].to_owned()
    };
    assert_eq!([proof("1", "unsat"), proof("2", "unknown")], ["proved", "unproved"]);
}

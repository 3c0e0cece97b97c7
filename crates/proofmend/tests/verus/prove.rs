use super::*;

#[test]
fn the_sample_programs_are_proved_and_then_nothing_is_open() {
    if !has_verus() {
        return;
    }
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/verus/programs")).unwrap() {
        let folder = Folder::new(&[("a.rs", &std::fs::read_to_string(entry.unwrap().path()).unwrap())]);
        let report = folder.prove(&["a.rs", "--write"]);
        assert!(report.code == 0 && report.lines.len() >= 4, "{report}");
        folder.assert_verifies("a.rs");
        folder.prove(&["a.rs"]).assert_is(&[]);
    }
}

#[test]
fn broken_invariants_are_mended_and_sound_ones_stay() {
    if !has_verus() {
        return;
    }
    let broken = COUNT.replace("while i < n {", "while i < n\n        invariant\n            i >= 0, // Mine.\n            i < n,\n            gone > 0,\n        decreases i,\n    {");
    let folder = Folder::new(&[("a.rs", &file(&broken))]);
    folder.prove(&["a.rs", "--write"]).assert_is(&["count proved"]);
    assert_has(
        &folder.read("a.rs"),
        &["invariant\n            i >= 0, // Mine.\n            i <= n,\n        decreases", "n - i,\n    {"],
    );
    folder.assert_verifies("a.rs");
}

#[test]
fn each_function_gets_its_own_verdict() {
    if !has_verus() {
        return;
    }
    let wrong = COUNT.replace("count", "wrong").replace("i < n", "i <= n");
    let items = format!(
        "{COUNT}\n{wrong}\nuninterp spec fn secret(n: u32) -> bool;
fn stuck(n: u32) ensures secret(n) {{ let f = |a: u32| a; f(n); }}
fn vacuous(n: u32) -> (r: u32) requires n < 0 ensures r == 7 {{ let mut i = 0; while i < n {{ i += 1; }} i }}
fn fine() {{}}"
    );
    let folder = Folder::new(&[("a.rs", &file(&items))]);
    let report = folder.prove(&["a.rs", "--write"]);
    report.assert_is(&["count proved", "wrong refuted", "stuck unproved", "vacuous proved"]);
    assert_eq!((report.code, report.text("wrong", "error")), (1, "the postcondition is false on line 13"));
    assert_has(report.text("wrong", "counterexample"), &["n = ", "afterwards result = "]);
    assert_eq!(report.text("stuck", "goal"), "secret(n)");
    assert_has(&report.get("stuck")["open"].to_string(), &["cannot run this"]);
    assert_has(&report.get("vacuous")["assumes"].to_string(), &["vacuous"]);
    assert_has(&folder.verus("a.rs"), &[" verified, "]);
}

#[test]
fn a_file_as_users_save_it_gets_the_same_proof() {
    if !has_verus() {
        return;
    }
    let saved =
        |text: &str| format!("\u{feff}// Zähler 🦀\r\n{}", text.trim_end().replace("    ", "\t").replace('\n', "\r\n"));
    let folder = Folder::new(&[
        ("a.rs", &file(COUNT)),
        ("my dir/-é b.rs", &saved(&file(COUNT))),
        ("plain.rs", "fn main() {}"),
        ("empty.rs", ""),
    ]);
    folder.prove(&[".", "--write"]).assert_is(&["count proved", "count proved"]);
    assert_eq!(folder.read("my dir/-é b.rs"), saved(&folder.read("a.rs")));
}

#[test]
fn bad_input_gets_the_compilers_message_and_no_change() {
    if !has_verus() {
        return;
    }
    let text = file(&COUNT.replace("i += 1", "i += true"));
    let folder = Folder::new(&[("a.rs", &text), ("b.rs", &file("fn f() { let = }"))]);
    let report = folder.prove(&["a.rs", "b.rs", "--write"]);
    report.assert_is(&[" error", " error"]);
    assert_has(&report.lines.iter().find(|line| line["file"] == "a.rs").unwrap().to_string(), &["bool", "\"line\":8"]);
    assert_eq!((report.code, folder.read("a.rs")), (2, text));
}

#[test]
fn the_old_style_of_postcondition_is_read() {
    if !has_verus() {
        return;
    }
    let items =
        "fn fill(v: &mut Vec<u8>) ensures forall|k: int| 0 <= k < v.len() ==> v[k] == 1, v.len() == old(v).len() {
    for i in 0..v.len() { v.set(i, 1); }
}";
    let folder = Folder::new(&[(
        "a.rs",
        &format!("#![verifier::deprecated_postcondition_mut_ref_style(true)]\n{}", file(items)),
    )]);
    folder.prove(&["a.rs", "--write"]).assert_is(&["fill proved"]);
    folder.assert_verifies("a.rs");
}

#[test]
fn the_files_of_a_crate_see_each_other() {
    if !has_verus() {
        return;
    }
    let module = |items: &str| format!("use vstd::prelude::*;\nuse crate::*;\nverus! {{\n{items}\n}}\n");
    let folder = Folder::new(&[
        (
            "Cargo.toml",
            "[package]\nname = \"a\"\nedition = \"2021\"\n[dependencies]\nvstd = \"*\"\n[package.metadata.verus]\nverify = true\n",
        ),
        (
            "src/main.rs",
            &format!("mod one;\nmod two;\n{}", file("pub open spec fn same(a: u32, b: u32) -> bool { a == b }")),
        ),
        ("src/one.rs", &module(&COUNT.replace("r == n", "same(r, n)"))),
        ("src/two/mod.rs", &module(&format!("mod inner {{\nuse super::*;\n{COUNT}\n}}"))),
        ("target/debug/copy.rs", &file(COUNT)),
    ]);
    folder.prove(&[".", "--write"]).assert_is(&["count proved", "inner.count proved"]);
    folder.assert_verifies("src/main.rs");
}

#[test]
fn stored_proofs_are_checked_again_and_redo_finds_them_anew() {
    if !has_verus() {
        return;
    }
    let folder = Folder::new(&[("a.rs", &file(COUNT))]);
    let cached = |report: Report| report.get("count")["cached"].clone();
    assert_eq!([cached(folder.prove(&["a.rs"])), cached(folder.prove(&["a.rs", "--write"]))], [false, true]);
    let proved = folder.read("a.rs");
    folder.write("a.rs", &proved.replace("i <= n,", "i <= n, true,"));
    folder.prove(&["a.rs", "--redo", "--write"]).assert_is(&["count proved"]);
    assert!(!folder.read("a.rs").contains("true"));
    folder.assert_verifies("a.rs");
    assert_eq!(folder.run("bench a.rs --against native").lines.len(), 2);
}

#[test]
fn a_lemma_that_is_only_admitted_is_named() {
    if !has_verus() {
        return;
    }
    let items = "uninterp spec fn good(n: int) -> bool;\nproof fn all_good(n: int) ensures good(n) { admit(); }\nproof fn one() ensures good(1) {}";
    assert_eq!(
        Folder::new(&[("a.rs", &file(items))]).prove(&["a.rs"]).get("one")["assumes"].to_string(),
        r#"["all_good"]"#
    );
}

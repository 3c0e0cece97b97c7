//! The servers under real clients, and the reports for people and for CI, on real Coq and Z3.

#[path = "../common/mod.rs"]
mod common;
mod lsp;
mod reports;

use common::server::{Server, completion};
use common::{Folder, assert_has};

const SWAP: &str = "(* é 🦀 *) Lemma swap : forall A B : Prop, A /\\ B -> B /\\ A. (* 🦀 *) Proof. Admitted.\n";
const FALSE: &str = "Lemma wrong : 1 = 2.\nProof.\nAdmitted.\n";
const SATISFIABLE: &str = "(declare-const x Int)\n(assert (> x 41))\n(assert (< x 43))\n(check-sat)\n";

#[test]
fn the_official_mcp_client_uses_every_tool() {
    let folder =
        Folder::new(&[("root/A.v", &format!("{SWAP}{FALSE}")), ("root/b.smt2", SATISFIABLE), ("Secret.v", SWAP)]);
    std::os::unix::fs::symlink(folder.path("Secret.v"), folder.path("root/Link.v")).unwrap();
    let here = env!("CARGO_MANIFEST_DIR");
    let mut client =
        folder.program("python3", &[&format!("{here}/tests/serve/agent.py"), env!("CARGO_BIN_EXE_proofmend")]);
    let output = client.env("PYTHONPATH", format!("{here}/../../target/mcp")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_has(&folder.read("root/A.v"), &["Qed.", FALSE]);
    assert_eq!(folder.read("Secret.v"), SWAP);
    folder.shell("coqc root/A.v");
}

#[test]
fn a_language_model_gives_coq_tactics_and_never_commands() {
    let replies = [
        "Redirect \"leak\" Show. admit.",
        "```coq\nexists 7.\n```",
        "```coq\nProof.\nexists 123, 456. split.\n- reflexivity.\n- reflexivity.\nQed.\n```",
    ];
    let server = Server::start(move |_, count| completion(replies[count % 3]));
    let folder = Folder::new(&[(
        "A.v",
        &format!("{SWAP}Lemma far : exists a b, a + 7 = 130 /\\ b + a = 579.\nProof.\nAdmitted.\n"),
    )]);
    let report = folder.run(&format!("prove A.v --write --timeout 2 --llm {} --llm-model scripted", server.url));
    report.assert_is(&["swap proved", "far proved"]);
    let requests = server.requests();
    assert_has(requests[2].question(), &["Lemma far", "The goal", "is not an allowed tactic", "it leaves this goal"]);
    assert_has(&folder.read("A.v"), &["exists 123, 456", "Qed."]);
    folder.shell("coqc A.v");
}

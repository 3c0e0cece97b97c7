use std::io::BufReader;
use std::process::{Child, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use super::*;

struct Client {
    server: Child,
    replies: BufReader<ChildStdout>,
    /// What the server sent besides replies.
    heard: Vec<Value>,
}

impl Client {
    fn start(folder: &Folder, timeout: &str) -> Self {
        let mut server = folder
            .command(&["lsp", "--timeout", timeout])
            .env("TMPDIR", folder.cache.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut client = Self { replies: BufReader::new(server.stdout.take().unwrap()), server, heard: Vec::new() };
        client.ask("initialize", json!({"capabilities": {"window": {"workDoneProgress": true}}}));
        client.wait(|message| message["id"] == "mine");
        client.tell("initialized", json!({}));
        client
    }

    fn tell(&mut self, method: &str, params: Value) {
        Message::from(Notification::new(method.into(), params)).write(self.server.stdin.as_mut().unwrap()).unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) {
        Message::from(Request::new("mine".to_owned().into(), method.into(), params))
            .write(self.server.stdin.as_mut().unwrap())
            .unwrap();
    }

    fn wait(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message = json!(Message::read(&mut self.replies).unwrap().unwrap());
            if is_wanted(&message) {
                return message;
            }
            self.heard.push(message);
        }
    }

    fn begin(&mut self, folder: &Folder, name: &str, text: &str, line: usize) {
        let uri = format!("file://{}", folder.path(name).display()).replace(' ', "%20");
        self.tell("textDocument/didOpen", json!({"textDocument": {"uri": uri, "version": 1, "text": text}}));
        self.ask("workspace/executeCommand", json!({"command": "proofmend.finish", "arguments": [uri, line]}));
    }

    /// A line for each of the server's children with this in its name.
    fn children(&self, folder: &Folder, name: &str) -> String {
        let all = format!("cat /proc/{}/task/*/children 2> /dev/null", self.server.id());
        folder.shell(&format!("for id in $({all}); do grep -sl {name} /proc/$id/comm; done; true"))
    }

    fn finish(&mut self, folder: &Folder, name: &str, text: &str, line: usize) -> Value {
        self.begin(folder, name, text, line);
        self.wait(|message| message["id"] == "mine")["result"][0].clone()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        self.server.wait().unwrap();
    }
}

#[test]
fn neovim_finishes_an_unsaved_proof_after_wide_characters() {
    let (folder, script) =
        (Folder::new(&[("A.v", FALSE)]), concat!("luafile ", env!("CARGO_MANIFEST_DIR"), "/tests/serve/neovim.lua"));
    let mut editor = folder.program("nvim", &["--headless", "--clean", "A.v", "-c", script, "-c", "cquit"]);
    let output =
        editor.env("PROOFMEND", env!("CARGO_BIN_EXE_proofmend")).env("LEMMA", SWAP.trim_end()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_has(&folder.read("A.v"), &["B /\\ A. (* 🦀 *) Proof.", "Qed.\n", FALSE]);
    folder.shell("coqc A.v");
}

#[test]
fn a_counterexample_is_a_diagnostic() {
    let folder = Folder::new(&[("a b.smt2", "")]);
    let mut client = Client::start(&folder, "10");
    assert_eq!(client.finish(&folder, "a b.smt2", SATISFIABLE, 3)["status"], "refuted");
    let found = client.heard.iter().find_map(|message| message["params"]["diagnostics"].get(0)).unwrap();
    assert_eq!(found["range"]["start"], json!({"line": 3, "character": 0}));
    assert_has(found["message"].as_str().unwrap(), &["counterexample", "42"]);
}

#[test]
fn a_search_is_cancelled_and_the_next_one_works() {
    let text = format!(
        "Require Import Arith.\nLemma hard : forall a b c, a * a * a + b * b * b = c * c * c -> a = 0 \\/ b = 0.\nAdmitted.\n{SWAP}"
    );
    let folder = Folder::new(&[("A.v", "")]);
    let mut client = Client::start(&folder, "1000");
    client.begin(&folder, "A.v", &text, 1);
    let token = client.wait(|message| message["params"]["value"]["kind"] == "report")["params"]["token"].clone();
    client.tell("window/workDoneProgress/cancel", json!({"token": token}));
    assert_eq!(client.wait(|message| message["id"] == "mine")["error"]["code"], -32800);
    assert_eq!(client.finish(&folder, "A.v", &text, 3)["status"], "proved");
}

#[test]
fn coq_stays_warm_until_a_library_changes() {
    let folder = Folder::new(&[("_CoqProject", "-Q . P"), ("B.v", "Definition n := 1."), ("A.v", "")]);
    folder.shell("coqc -Q . P B.v");
    let text = format!("Require Import P.B.\nLemma one : n = 1.\nAdmitted.\n{SWAP}");
    let mut client = Client::start(&folder, "2");
    assert_eq!(client.finish(&folder, "A.v", &text, 1)["status"], "proved");
    let first = client.children(&folder, "coqide");
    assert_eq!(client.finish(&folder, "A.v", &text, 3)["status"], "proved");
    assert_eq!((first.lines().count(), client.children(&folder, "coqide")), (1, first.clone()));
    folder.write("B.v", "Definition n := 2.");
    folder.shell("coqc -Q . P B.v");
    assert_eq!(client.finish(&folder, "A.v", &text, 1)["status"], "unproved");
}

#[test]
fn why3_stays_warm_until_an_import_changes_and_leaves_no_folder() {
    let text = "module A\nuse b.B\ngoal one: n = 1\ngoal two: n <> 2\nend\n";
    let folder = Folder::new(&[("b.mlw", "module B constant n: int = 1 end"), ("a.mlw", text)]);
    let mut client = Client::start(&folder, "5");
    assert_eq!(client.finish(&folder, "a.mlw", text, 2)["status"], "proved");
    let first = client.children(&folder, "why3");
    for line in [3, 2] {
        assert_eq!(client.finish(&folder, "a.mlw", text, line)["status"], "proved");
    }
    assert_eq!((first.lines().count(), client.children(&folder, "why3")), (1, first.clone()));
    assert_has(&folder.shell("why3 config detect > /dev/null 2>&1; why3 replay -L . a"), &["2/2"]);
    folder.shell("rm ~/.why3.conf");
    folder.write("b.mlw", "module B constant n: int = 2 end");
    assert_ne!(client.finish(&folder, "a.mlw", text, 3)["status"], "proved");
    assert_eq!(client.finish(&folder, "A.v", SWAP, 0)["status"], "proved");
    drop(client);
    assert_eq!(folder.shell("ls $HOME | grep -v store; true"), "");
}

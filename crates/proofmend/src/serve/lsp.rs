//! `proofmend lsp`: "finish this proof" as a code action, beside the language's own server.

use std::collections::HashMap;
use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering};

use anyhow::{Context, Result, ensure};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, RequestId, Response};
use proofmend_core::{Edit, Language, Outcome, Selection, Source, Status};
use proofmend_run::interrupt;
use serde_json::{Value, json};

use super::{Order, Service, Worker, only};
use crate::console::{Console, Look};
use crate::report::{boundary, human, json::Record};
use crate::{Exit, cli};

/// The commands, and their titles. Both take a document's address and a line.
const COMMANDS: [(&str, &str); 2] =
    [("proofmend.finish", "Finish this proof"), ("proofmend.finishAll", "Finish all proofs in this file")];

/// The protocol's kinds of message and of diagnostic.
const ERROR: u8 = 1;
const WARNING: u8 = 2;
const INFO: u8 = 3;

struct Server<'s> {
    service: &'s Service<'s>,
    connection: &'s Connection,
    capabilities: Value,
    /// The open documents by address, each with its version.
    documents: Mutex<HashMap<String, (Source, Value)>>,
    requests: AtomicI32,
}

/// A byte's line, and its column in UTF-16.
fn position(source: &Source, offset: usize) -> Value {
    let before = &source.text[..boundary(source, offset)];
    json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap_or_default().encode_utf16().count()})
}

fn range(source: &Source, span: &Range<usize>) -> Value {
    json!({"start": position(source, span.start), "end": position(source, span.end.max(span.start))})
}

/// Where an outcome that is no proof is stuck or wrong.
fn diagnostics(source: &Source, outcome: &Outcome) -> Vec<Value> {
    let severity = if outcome.status == Status::Unproved { WARNING } else { ERROR };
    let diagnostic = |span, message: String| json!({"range": range(source, span), "severity": severity, "source": "proofmend", "message": message});
    let (start, main) = (outcome.offset..outcome.offset, outcome.diagnostic.as_ref());
    let lines = [
        main.map(|main| main.message.clone()),
        outcome.stop.as_ref().filter(|_| outcome.status == Status::Unproved).map(ToString::to_string),
        outcome.goal.as_ref().map(|goal| format!("goal:\n{goal}")),
        outcome.counterexample.as_ref().map(|run| format!("counterexample:\n{run}")),
    ];
    let first =
        diagnostic(main.map_or(&start, |main| &main.span), lines.into_iter().flatten().collect::<Vec<_>>().join("\n"));
    let others =
        outcome.open.iter().filter(|&part| Some(part) != main).map(|part| diagnostic(&part.span, part.message.clone()));
    [first].into_iter().chain(others).filter(|_| outcome.status != Status::Proved).collect()
}

impl<'s> Server<'s> {
    /// A client that has gone also ends the input.
    fn send(&self, message: impl Into<Message>) {
        self.connection.sender.send(message.into()).ok();
    }

    fn notify(&self, method: &str, params: Value) {
        self.send(Notification::new(method.into(), params));
    }

    /// The answer does not matter.
    fn ask(&self, method: &str, params: Value) {
        self.send(Request::new(self.requests.fetch_add(1, Ordering::Relaxed).into(), method.into(), params));
    }

    fn document(&self, uri: &Value) -> Option<(Source, Value)> {
        self.documents.lock().unwrap().get(uri.as_str()?).cloned()
    }

    fn hear(&self, Notification { method, params }: Notification, worker: &Worker) {
        let (document, mut documents) = (&params["textDocument"], self.documents.lock().unwrap());
        let uri = document["uri"].as_str().unwrap_or_default();
        let text = document["text"].as_str().or_else(|| params["contentChanges"].as_array()?.last()?["text"].as_str());
        match (&*method, text.zip(uri.strip_prefix("file://"))) {
            ("$/cancelRequest", _) => worker.cancel(&params["id"]),
            ("window/workDoneProgress/cancel", _) => {
                let id = params["token"]
                    .as_str()
                    .and_then(|token| serde_json::from_str(token.strip_prefix("proofmend ")?).ok());
                id.iter().for_each(|id| worker.cancel(id));
            }
            ("textDocument/didOpen" | "textDocument/didChange", Some((text, path))) => {
                let path = OsString::from_vec(percent_encoding::percent_decode_str(path).collect()).into();
                documents.insert(uri.into(), (Source { path, text: text.into() }, document["version"].clone()));
                self.notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": []}));
            }
            ("textDocument/didClose", _) => {
                documents.remove(uri);
                self.notify("textDocument/publishDiagnostics", json!({"uri": uri, "diagnostics": []}));
            }
            _ => {}
        }
    }

    /// Editors ask at every move of the cursor, so no prover is asked here.
    fn actions(&self, params: &Value) -> Value {
        let uri = &params["textDocument"]["uri"];
        let is_ours = self.document(uri).is_some_and(|(source, _)| {
            self.service.language(&source.path).is_ok_and(|language| language.claims(&source))
        });
        let action = |(command, title)| json!({"title": title, "kind": "quickfix", "command": {"title": title, "command": command, "arguments": [uri, params["range"]["start"]["line"]]}});
        COMMANDS.into_iter().filter(|_| is_ours).map(action).collect()
    }

    /// Runs a command. Its result is what `prove --json` would print.
    fn execute(&self, params: &Value, worker: &Worker<'s>, progress: &(dyn Fn(String) + Sync)) -> Result<Value> {
        ensure!(COMMANDS.iter().any(|command| params["command"] == command.0), "there is no such command");
        let uri = &params["arguments"][0];
        let (source, version) = self.document(uri).context("the document is not open")?;
        let mut selection = Selection::All;
        if params["command"] == COMMANDS[0].0 {
            let (line, all) = (
                params["arguments"][1].as_u64().context("the line is missing")? as usize,
                self.service.obligations(&source)?,
            );
            let end: usize = source.text.split_inclusive('\n').take(line + 1).map(str::len).sum();
            let nearest =
                all.iter().filter(|obligation| obligation.offset < end).max_by_key(|obligation| obligation.offset);
            selection = only(&source, nearest.or(all.first()).context("there is no proof in this file")?);
        }
        let findings = self.service.work(&source, Order { selection, timeout: None, write: true }, progress)?;
        ensure!(!interrupt::requested(), "cancelled");
        ensure!(
            self.document(uri).is_some_and(|now| now.0.text == source.text),
            "the file changed during the search; ask again"
        );
        findings.companion.iter().try_for_each(|companion| {
            companion.write(&source).context("a Why3 session is written only for a saved file")
        })?;
        let edits: Vec<Value> = findings
            .edits
            .iter()
            .map(|edit| json!({"range": range(&source, &edit.range), "newText": edit.text}))
            .collect();
        let edit = match self.capabilities["workspace"]["workspaceEdit"]["documentChanges"] == true {
            true => json!({"documentChanges": [{"textDocument": {"uri": uri, "version": version}, "edits": edits}]}),
            false => json!({"changes": {uri.as_str().unwrap_or_default(): edits}}),
        };
        let found: Vec<Value> = findings.outcomes.iter().flat_map(|outcome| diagnostics(&source, outcome)).collect();
        self.notify("textDocument/publishDiagnostics", json!({"uri": uri, "version": version, "diagnostics": found}));
        if !edits.is_empty() {
            self.ask("workspace/applyEdit", json!({"label": COMMANDS[0].1, "edit": edit}));
        }
        let named = Source { path: source.path.file_name().unwrap_or_default().into(), text: source.text.clone() };
        let said: String =
            findings.outcomes.iter().map(|outcome| human::headline(&named, outcome, Look::default())).collect();
        self.notify(
            "window/showMessage",
            json!({"type": INFO, "message": if said.is_empty() { "nothing is open here" } else { said.trim_end() }}),
        );
        let records = json!(findings.outcomes.iter().map(|outcome| Record::new(&source, outcome)).collect::<Vec<_>>());
        self.service.warm_up(worker, Source { text: Edit::apply(&source.text, &findings.edits), ..source });
        Ok(records)
    }

    /// Runs a command with a progress report, and answers its request.
    fn command(&self, id: RequestId, params: &Value, worker: &Worker<'s>) {
        let token = format!("proofmend {}", json!(id));
        let shows = self.capabilities["window"]["workDoneProgress"] == true;
        let progress = |value: Value| {
            if shows {
                self.notify("$/progress", json!({"token": token, "value": value}));
            }
        };
        shows.then(|| self.ask("window/workDoneProgress/create", json!({"token": token})));
        progress(json!({"kind": "begin", "title": "proofmend", "cancellable": true}));
        let result = self.execute(params, worker, &|name| progress(json!({"kind": "report", "message": name})));
        progress(json!({"kind": "end"}));
        let code = if interrupt::requested() { ErrorCode::RequestCanceled } else { ErrorCode::RequestFailed };
        self.send(match result {
            Ok(records) => Response::new_ok(id, records),
            Err(error) => Response::new_err(id, code as i32, format!("{error:#}")),
        });
    }
}

/// Serves one client on the standard streams.
pub fn run(args: &cli::Serve, languages: &[&dyn Language], console: &Console) -> Result<Exit> {
    let (service, (connection, threads)) = (Service::new(args, languages, console)?, Connection::stdio());
    let (id, hello) = connection.initialize_start()?;
    let capabilities = json!({"textDocumentSync": 1, "codeActionProvider": true, "executeCommandProvider": {"commands": COMMANDS.map(|command| command.0)}});
    connection.initialize_finish(id, json!({"capabilities": capabilities, "serverInfo": {"name": "proofmend", "version": env!("CARGO_PKG_VERSION")}}))?;
    let (documents, requests) = Default::default();
    let server = Server {
        service: &service,
        connection: &connection,
        capabilities: hello["capabilities"].clone(),
        documents,
        requests,
    };
    let worker = Worker::default();
    worker.serve(|| {
        for message in &connection.receiver {
            let server = &server;
            match message {
                Message::Request(request) if connection.handle_shutdown(&request)? => break,
                Message::Request(Request { id, method, params }) => match &*method {
                    "textDocument/codeAction" => server.send(Response::new_ok(id, server.actions(&params))),
                    "workspace/executeCommand" => {
                        worker.submit(json!(id), move |worker| server.command(id, &params, worker))
                    }
                    _ => server.send(Response::new_err(id, ErrorCode::MethodNotFound as i32, method)),
                },
                Message::Notification(notification) => server.hear(notification, &worker),
                Message::Response(_) => {}
            }
        }
        anyhow::Ok(())
    })?;
    drop(worker);
    drop(connection);
    threads.join()?;
    Ok(Exit::Done)
}

//! `proofmend mcp`: the search as tools for coding agents, in JSON-RPC with one message a line.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use proofmend_core::{Edit, Language, Outcome, Selection, Source, Status};
use proofmend_run::interrupt;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Findings, Order, Service, Worker, only};
use crate::config::Seconds;
use crate::console::{Console, Look};
use crate::report::{diff, json::Record, line};
use crate::{Exit, cli};

/// The revisions of the protocol that are spoken, the latest first.
const REVISIONS: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// The time for each obligation when only the checker's own verdicts are wanted.
const GLANCE: Duration = Duration::from_millis(1);
const PARSE_ERROR: i32 = -32700;
const NO_SUCH_METHOD: i32 = -32601;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    path: PathBuf,
    name: Option<String>,
    timeout: Option<Seconds>,
    #[serde(default)]
    write: bool,
    text: Option<String>,
}

fn tools() -> Value {
    let all = json!({
        "path": {"type": "string", "description": "A Coq, Why3, SMT-LIB or Verus file, relative to the server's root."},
        "name": {"type": "string", "description": "A theorem, goal, check or function, as list_open names it."},
        "timeout": {"type": "number", "description": "CPU seconds for each obligation. The default is usually 10."},
        "write": {"type": "boolean", "description": "Save the proof. Without it no file changes."},
        "text": {"type": "string", "description": "The whole file with the proposed proof in it."},
    });
    let tool = |name: &str, description: &str, required: &[&str], optional: &[&str]| {
        let properties: Value = required.iter().chain(optional).map(|&key| (key, all[key].clone())).collect();
        let schema =
            json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
        let hints = json!({"readOnlyHint": !optional.contains(&"write"), "openWorldHint": false});
        json!({"name": name, "description": description, "inputSchema": schema, "annotations": hints})
    };
    json!([
        tool(
            "list_open",
            "List the obligations of a file that are admitted, broken or unproved, and its errors. It runs the checker, and no search.",
            &["path"],
            &[]
        ),
        tool(
            "finish",
            "Search for the proof of one obligation, or of all open ones if no name is given. A `proved` result was accepted by the real checker and comes with a diff. Otherwise you get a counterexample, or the goal at which the search is stuck.",
            &["path"],
            &["name", "timeout", "write"],
        ),
        tool(
            "find_counterexample",
            "Look for checked values that break an obligation in Verus, SMT-LIB or Why3. Use it before working on a proof that may be false. Finding none proves nothing, unless the status is `proved`.",
            &["path", "name"],
            &["timeout"],
        ),
        tool(
            "check_proof",
            "Check your own proof of a Coq theorem or Verus function: that the text changes no statement, code or assumption of the saved file, and that the checker accepts the proof. It writes nothing.",
            &["path", "name", "text"],
            &[],
        ),
    ])
}

struct Server<'s> {
    service: &'s Service<'s>,
    root: PathBuf,
}

fn records(source: &Source, outcomes: &[Outcome]) -> Value {
    json!(outcomes.iter().map(|outcome| Record::new(source, outcome)).collect::<Vec<_>>())
}

impl<'s> Server<'s> {
    fn send(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.service.console.print(&format!("{message}\n"));
    }

    /// A path without links, if it or the nearest folder that exists above it is under the root.
    fn confine(&self, path: &Path) -> Result<PathBuf> {
        let full = self.root.join(path);
        let real = full.ancestors().find_map(|above| above.canonicalize().ok());
        ensure!(
            real.is_some_and(|real| real.starts_with(&self.root)),
            "{} is outside the server's root",
            path.display()
        );
        Ok(full.canonicalize().unwrap_or(full))
    }

    fn selection(&self, source: &Source, name: Option<&str>) -> Result<Selection> {
        let Some(name) = name else { return Ok(Selection::All) };
        let all = self.service.obligations(source)?;
        match all.iter().filter(|obligation| Selection::name_matches(name, &obligation.name)).collect::<Vec<_>>()[..] {
            [obligation] => Ok(only(source, obligation)),
            [] if !all.iter().any(|obligation| Selection::name_matches(&obligation.name, name)) => {
                bail!("no obligation is named `{name}`")
            }
            _ => Ok(Selection::Names(vec![name.into()])),
        }
    }

    /// What is open in a text, and its errors.
    fn open(&self, source: &Source) -> Result<Vec<Outcome>> {
        Ok(self
            .service
            .work(source, Order { selection: Selection::All, timeout: Some(GLANCE), write: false }, &drop)?
            .outcomes)
    }

    fn deliver(&self, source: &Source, findings: &Findings, write: bool) -> Result<Value> {
        let own = (!findings.edits.is_empty()).then(|| diff::unified(source, &findings.edits, Look::default()));
        let beside = findings
            .companion
            .as_ref()
            .map(|companion| diff::unified(&companion.old, &[companion.edit()], Look::default()));
        let written = write && (own.is_some() || beside.is_some());
        if written {
            own.iter().try_for_each(|_| source.write(&findings.edits))?;
            findings
                .companion
                .iter()
                .try_for_each(|companion| self.confine(&companion.old.path).and_then(|_| companion.write(source)))?;
        }
        Ok(json!({"results": records(source, &findings.outcomes), "diff": own.or(beside), "written": written}))
    }

    fn call(&self, params: &Value, worker: &Worker<'s>) -> Result<Value> {
        let Arguments { path, name, timeout, write, text } =
            Arguments::deserialize(&params["arguments"]).context("the arguments are wrong")?;
        let source =
            crate::inputs::read(&self.confine(&path)?).with_context(|| format!("cannot read {}", path.display()))?;
        let brief = |source: &Source, outcome: &Outcome| {
            let problem = outcome.diagnostic.as_ref().map(|diagnostic| &diagnostic.message);
            json!({"name": outcome.name, "line": line(source, outcome.offset), "is_error": outcome.status == Status::Error, "problem": problem})
        };
        let (token, count) = (&params["_meta"]["progressToken"], std::sync::atomic::AtomicU64::new(1));
        let progress = |name: String| {
            let params = json!({"progressToken": token, "progress": count.fetch_add(1, std::sync::atomic::Ordering::Relaxed), "message": name});
            (!token.is_null()).then(|| self.send(json!({"method": "notifications/progress", "params": params})));
        };
        match params["name"].as_str().unwrap_or_default() {
            "list_open" => Ok(
                json!({"open": self.open(&source)?.iter().map(|outcome| brief(&source, outcome)).collect::<Value>()}),
            ),
            tool @ ("finish" | "find_counterexample") => {
                let order = Order {
                    write,
                    selection: self.selection(&source, name.as_deref())?,
                    timeout: timeout.map(|limit| limit.0),
                };
                let findings = self.service.work(&source, order, &progress)?;
                ensure!(!interrupt::requested(), "cancelled");
                let result = match tool {
                    "finish" => self.deliver(&source, &findings, write)?,
                    _ => {
                        json!({"found": findings.outcomes.iter().any(|outcome| outcome.status == Status::Refuted), "results": records(&source, &findings.outcomes)})
                    }
                };
                let edits = if result["written"] == true { &findings.edits[..] } else { &[] };
                self.service.warm_up(worker, Source { text: Edit::apply(&source.text, edits), ..source });
                Ok(result)
            }
            "check_proof" => {
                let (name, text) = name.zip(text).context("it needs a name and a text")?;
                self.selection(&source, Some(&name))?;
                if let Err(reason) = self.service.language(&source.path)?.admits(&source.text, &text) {
                    return Ok(json!({"valid": false, "reason": format!("{reason:#}")}));
                }
                let proposed = Source { text, ..source };
                let (own, others): (Vec<Outcome>, _) = self.open(&proposed)?.into_iter().partition(|outcome| {
                    outcome.status == Status::Error
                        || Selection::name_matches(&name, &outcome.name)
                        || Selection::name_matches(&outcome.name, &name)
                });
                ensure!(!interrupt::requested(), "cancelled");
                let list =
                    |outcomes: &[Outcome]| outcomes.iter().map(|outcome| brief(&proposed, outcome)).collect::<Value>();
                Ok(json!({"valid": own.is_empty(), "problems": list(&own), "others_still_open": list(&others)}))
            }
            other => bail!("there is no tool named `{other}`"),
        }
    }

    fn hear(&'s self, message: Value, worker: &Worker<'s>) {
        let (id, params) = (message["id"].clone(), message["params"].clone());
        let result = match message["method"].as_str() {
            Some("notifications/cancelled") => return worker.cancel(&params["requestId"]),
            _ if id.is_null() => return,
            Some("initialize") => json!({
                "protocolVersion": REVISIONS.into_iter().find(|revision| params["protocolVersion"] == *revision).unwrap_or(REVISIONS[0]),
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "proofmend", "version": env!("CARGO_PKG_VERSION")},
            }),
            Some("ping") => json!({}),
            Some("tools/list") => json!({"tools": tools()}),
            Some("tools/call") => {
                return worker.submit(id.clone(), move |worker| {
                    let result = match self.call(&params, worker) {
                        Ok(value) => json!({"content": [{"type": "text", "text": value.to_string()}], "structuredContent": value}),
                        Err(error) => json!({"content": [{"type": "text", "text": format!("{error:#}")}], "isError": true}),
                    };
                    // A cancelled request gets no answer.
                    (!interrupt::requested()).then(|| self.send(json!({"id": id, "result": result})));
                });
            }
            Some(method) => return self.send(
                json!({"id": id, "error": {"code": NO_SUCH_METHOD, "message": format!("there is no method {method}")}}),
            ),
            None => return,
        };
        self.send(json!({"id": id, "result": result}));
    }
}

/// Serves one client on the standard streams.
pub fn run(args: &cli::Mcp, languages: &[&dyn Language], console: &Console) -> Result<Exit> {
    let root = args
        .root
        .canonicalize()
        .ok()
        .filter(|root| root.is_dir())
        .with_context(|| format!("the root {} is not a folder", args.root.display()))?;
    std::env::set_current_dir(&root)?;
    let service = Service::new(&args.serve, languages, console)?;
    let (server, worker) = (Server { service: &service, root }, Worker::default());
    worker.serve(|| {
        for line in std::io::stdin().lock().split(b'\n') {
            match serde_json::from_slice(&line?) {
                Ok(message) => server.hear(message, &worker),
                Err(error) => {
                    server.send(json!({"id": null, "error": {"code": PARSE_ERROR, "message": error.to_string()}}))
                }
            }
        }
        Ok(Exit::Done)
    })
}

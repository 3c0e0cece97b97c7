//! The lines that `--json` prints.

use std::borrow::Cow;
use std::path::Path;

use proofmend_core::{Diagnostic, Obligation, Outcome, Partial, Source, Status};
use serde::Serialize;
use serde_json::{Value, json};

/// One obligation's line.
#[derive(Serialize)]
pub struct Record<'a> {
    file: Cow<'a, str>,
    line: usize,
    name: &'a str,
    /// Under `bench`, whose result this is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<&'a str>,
    status: Status,
    cpu_s: f64,
    own_cpu_s: f64,
    attempts: u64,
    steps: u64,
    length: u64,
    cached: bool,
    /// Under `bench`, whether the result was read from a table, which has no measurements.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub published: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<&'a str>,
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    imports: &'a [String],
    #[serde(skip_serializing_if = "<[String]>::is_empty")]
    assumes: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    stop: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    goal: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    furthest: Option<&'a Partial>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    open: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    counterexample: Option<&'a str>,
}

impl<'a> Record<'a> {
    /// The line for an outcome. A proved obligation has no `error`, whatever was wrong with its old proof.
    pub fn new(source: &'a Source, outcome: &'a Outcome) -> Self {
        let microseconds = |seconds: f64| (seconds * 1e6).round() / 1e6;
        let part =
            |part: &Diagnostic| json!({"line": super::line(source, part.span.start), "explanation": part.message});
        let diagnostic = outcome.diagnostic.as_ref().filter(|_| outcome.status != Status::Proved);
        Self {
            file: source.path.to_string_lossy(),
            line: super::line(source, outcome.offset),
            name: &outcome.name,
            method: None,
            status: outcome.status,
            cpu_s: microseconds(outcome.effort.cpu_s),
            own_cpu_s: microseconds(outcome.effort.own_cpu_s),
            attempts: outcome.effort.attempts,
            steps: outcome.effort.steps,
            length: outcome.effort.length,
            cached: outcome.stored.is_some(),
            published: false,
            proof: outcome.proof.as_deref(),
            imports: &outcome.imports,
            assumes: &outcome.assumes,
            stop: outcome.stop.as_ref().map(ToString::to_string),
            goal: outcome.goal.as_deref(),
            furthest: outcome.furthest.as_ref(),
            error: diagnostic.map(|diagnostic| diagnostic.message.as_str()),
            open: outcome.open.iter().map(part).collect(),
            counterexample: outcome.counterexample.as_deref(),
        }
    }

    /// The JSON text and its line end.
    pub fn to_line(&self) -> String {
        to_line(self)
    }
}

/// Also escapes the control characters that JSON allows raw.
fn to_line(value: &impl Serialize) -> String {
    let mut line = String::new();
    for c in serde_json::to_string(value).expect("a record serialises").chars() {
        if c.is_control() { line += &format!("\\u{:04x}", c as u32) } else { line.push(c) }
    }
    line + "\n"
}

/// The line for an obligation whose provers were only ranked.
pub fn ranking(source: &Source, obligation: &Obligation, ranking: &[(String, f32)]) -> String {
    let ranking: Vec<Value> = ranking.iter().map(|(prover, cost)| json!({"prover": prover, "cost": cost})).collect();
    let (file, line) = (source.path.to_string_lossy(), super::line(source, obligation.offset));
    to_line(&json!({"file": file, "line": line, "name": obligation.name, "ranking": ranking}))
}

/// The line for an error that belongs to a whole file.
pub fn file_error(path: &Path, message: &str) -> String {
    let source = Source { path: path.to_owned(), text: String::new() };
    Record::new(&source, &Outcome::error("", Diagnostic { span: 0..0, message: message.to_owned() })).to_line()
}

//! What Verus printed.

use serde::Deserialize;
use serde_json::Value;

use crate::syntax::Span;

#[derive(Deserialize)]
struct Message {
    message: String,
    level: String,
    code: Option<Value>,
    spans: Vec<Mark>,
}

#[derive(Deserialize)]
struct Mark {
    file_name: String,
    byte_start: usize,
    byte_end: usize,
    line_start: usize,
    is_primary: bool,
    label: Option<String>,
    expansion: Option<Box<Expansion>>,
}

#[derive(Deserialize)]
struct Expansion {
    span: Mark,
}

/// One error.
#[derive(Debug, Clone)]
pub struct Complaint {
    pub message: String,
    /// The bytes of the checked text that are at fault, the main ones first.
    pub spans: Vec<Span>,
    /// `file:line`, if it is about another file only.
    pub elsewhere: Option<String>,
}

#[derive(Debug, Clone)]
pub struct Report {
    /// Whether the text compiled, so that every function was checked and each complaint is of a failed proof.
    pub compiled: bool,
    pub complaints: Vec<Complaint>,
}

impl Report {
    /// Reads both output streams. `None` if Verus did not come to its end.
    pub fn read(output: &str, is_ours: impl Fn(&str) -> bool) -> Option<Self> {
        let (mut complaints, mut coded) = (Vec::new(), false);
        for line in output.lines().filter(|line| line.starts_with("{\"")) {
            let Ok(value) = serde_json::from_str::<Value>(line) else { continue };
            // Cargo wraps each message.
            let inner = value.get("message").filter(|inner| inner.is_object()).unwrap_or(&value);
            let Ok(mut message) = Message::deserialize(inner) else { continue };
            if !message.level.starts_with("error") || message.message.starts_with("aborting due to") {
                continue;
            }
            coded |= message.code.is_some() || message.spans.is_empty();
            message.spans.sort_by_key(|mark| !mark.is_primary);
            // A callee is not at fault for its precondition.
            let blamed = message.spans.iter().filter(|mark| mark.label.as_deref() != Some("failed precondition"));
            let ours = blamed.filter_map(|mark| {
                std::iter::successors(Some(mark), |mark| Some(&mark.expansion.as_ref()?.span))
                    .find(|mark| is_ours(&mark.file_name))
            });
            let spans: Vec<Span> = ours.map(|mark| mark.byte_start..mark.byte_end).collect();
            let elsewhere = message
                .spans
                .first()
                .filter(|_| spans.is_empty())
                .map(|mark| format!("{}:{}", mark.file_name, mark.line_start));
            complaints.push(Complaint { message: message.message, spans, elsewhere });
        }
        let summary = output
            .rsplit_once("\"verification-results\":")
            .and_then(|(_, rest)| serde_json::Deserializer::from_str(rest).into_iter::<Value>().next()?.ok());
        let Some(summary) = summary else {
            return (!complaints.is_empty()).then_some(Self { compiled: false, complaints });
        };
        let failures = summary["errors"].as_u64().filter(|_| summary["encountered-vir-error"] == false && !coded);
        match failures {
            Some(failures)
                if (failures == 0) == complaints.is_empty()
                    && (failures > 0 || summary["encountered-error"] == false) =>
            {
                Some(Self { compiled: true, complaints })
            }
            _ => (!complaints.is_empty()).then_some(Self { compiled: false, complaints }),
        }
    }
}

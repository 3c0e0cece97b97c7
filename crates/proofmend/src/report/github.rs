//! Outcomes as workflow commands, which GitHub Actions shows as annotations.

use proofmend_core::{Outcome, Source, Status};

use super::line;
use crate::console::clean;

fn data(text: &str) -> String {
    clean(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}

/// The one line for an outcome.
pub fn annotation(source: &Source, outcome: &Outcome) -> String {
    let (level, verdict) = match outcome.status {
        Status::Proved => ("warning", "is open, and proofmend has a proof"),
        Status::Unproved => ("error", "is unproved"),
        Status::Refuted => ("error", "is refuted"),
        Status::Error => ("error", "has an error"),
    };
    let diagnostic = outcome.diagnostic.as_ref().filter(|_| outcome.status != Status::Proved);
    let stop = outcome.stop.as_ref().filter(|_| outcome.status == Status::Unproved).map(ToString::to_string);
    let parts = [
        diagnostic.map(|diagnostic| &diagnostic.message),
        stop.as_ref(),
        outcome.goal.as_ref(),
        outcome.counterexample.as_ref(),
        outcome.proof.as_ref(),
    ];
    let message = parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n");
    let (file, name) = (
        source.path.strip_prefix(".").unwrap_or(&source.path),
        if outcome.name.is_empty() { "The file" } else { &outcome.name },
    );
    let line = line(source, diagnostic.map_or(outcome.offset, |diagnostic| diagnostic.span.start));
    format!(
        "::{level} file={},line={line},title={}::{}\n",
        property(&file.to_string_lossy()),
        property(&format!("{name} {verdict}")),
        data(&message)
    )
}

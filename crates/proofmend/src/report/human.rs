//! Outcomes as people read them.

use annotate_snippets::{Annotation, AnnotationKind, Level, Renderer, Snippet};
use std::ops::Range;

use proofmend_core::{Obligation, Outcome, Source, Status, Stop};

use super::{boundary, line};
use crate::console::{BAD, GOOD, Look, OPEN, clean, count, one_line};

/// How many characters of an error its headline repeats.
const BRIEF: usize = 160;

/// `file:line`.
pub fn place(source: &Source, offset: usize) -> String {
    format!("{}:{}", one_line(&source.path.to_string_lossy()), line(source, offset))
}

/// The one line that every outcome gets.
pub fn headline(source: &Source, outcome: &Outcome, look: Look) -> String {
    let status = match outcome.status {
        Status::Proved => look.paint(if outcome.assumes.is_empty() { GOOD } else { OPEN }, "proved"),
        Status::Refuted => look.paint(BAD, "refuted"),
        Status::Unproved => look.paint(OPEN, "unproved"),
        Status::Error => look.paint(BAD, "error"),
    };
    let mut rest = outcome.name.clone();
    rest += &format!(" ({:.2} s{})", outcome.effort.cpu_s, if outcome.stored.is_some() { ", cached" } else { "" });
    if !outcome.assumes.is_empty() {
        rest += &format!(", assuming {}", outcome.assumes.join(", "));
    }
    match &outcome.stop {
        Some(Stop::Failed(why)) if outcome.status == Status::Error => {
            // The snippet has the whole message.
            let cut = why.char_indices().nth(BRIEF).filter(|_| outcome.diagnostic.is_some());
            rest += &cut.map_or_else(|| format!(": {why}"), |(at, _)| format!(": {}...", &why[..at]));
        }
        Some(stop) => rest += &format!(": {stop}"),
        None => {}
    }
    format!("{}: {status} {}\n", place(source, outcome.offset), one_line(&rest))
}

/// The effort and the proof, indented, for `--verbose`.
pub fn details(outcome: &Outcome) -> String {
    let effort = outcome.stored.unwrap_or(outcome.effort);
    let attempts = count(effort.attempts as usize, "attempt");
    let mut lines = vec![format!("{attempts} in {:.2} s, {:.2} s of it in proofmend", effort.cpu_s, effort.own_cpu_s)];
    lines.extend(outcome.imports.iter().chain(&outcome.proof).cloned());
    clean(&lines.join("\n")).lines().map(|line| format!("    {line}\n")).collect()
}

/// The line for an obligation whose provers were only ranked.
pub fn ranking(source: &Source, obligation: &Obligation, ranking: &[(String, f32)]) -> String {
    let provers: Vec<String> = ranking.iter().map(|(prover, cost)| format!("{prover} ({cost:.2})")).collect();
    format!(
        "{}: {}\n",
        place(source, obligation.offset),
        one_line(&format!("{}: {}", obligation.name, provers.join(", ")))
    )
}

/// The lines that hold some bytes, with those marked.
fn excerpt(source: &Source, span: &Range<usize>) -> Snippet<'static, Annotation<'static>> {
    let (text, start) = (&source.text, boundary(source, span.start));
    let end = boundary(source, span.end).max(start);
    let first = text[..start].rfind('\n').map_or(0, |at| at + 1);
    let last = text[end..].find('\n').map_or(text.len(), |at| end + at);
    // Cleaning changes lengths, so the marked bytes are measured afterwards.
    let [before, marked, after] = [first..start, start..end, end..last]
        .map(|part| clean(text[part].trim_start_matches('\u{feff}').trim_end_matches('\r')));
    let mark = AnnotationKind::Primary.span(before.len()..before.len() + marked.len());
    Snippet::source(before + &marked + &after)
        .line_start(source.line(start))
        .path(one_line(&source.path.to_string_lossy()))
        .annotation(mark)
}

/// The diagnostic at its source line, with the goal that is left, and then each other open part.
/// Empty if the outcome has none of these.
pub fn snippet(source: &Source, outcome: &Outcome, look: Look) -> String {
    let (span, message) = match (&outcome.diagnostic, &outcome.goal) {
        (Some(diagnostic), _) => (diagnostic.span.clone(), clean(diagnostic.message.trim())),
        (None, Some(_)) => (outcome.offset..outcome.offset, "the search is stuck".to_owned()),
        (None, None) => return String::new(),
    };
    let level = match outcome.status {
        Status::Proved => Level::NOTE,
        Status::Unproved => Level::WARNING,
        Status::Refuted | Status::Error => Level::ERROR,
    };
    let note = |name, text: &String| Level::NOTE.with_name(name).message(clean(text.trim_end()));
    let goal = outcome.goal.iter().map(|goal| note("goal", goal));
    let counterexample = outcome.counterexample.iter().map(|run| note("counterexample", run));
    let furthest = outcome.furthest.iter().flat_map(|partial| {
        let goals = partial.goals.iter().map(|goal| note("left", goal));
        [Level::HELP.with_name("furthest").message(clean(&partial.proof))].into_iter().chain(goals)
    });
    let first = level.secondary_title(message).element(excerpt(source, &span));
    let mut groups = vec![first.elements(goal).elements(counterexample).elements(furthest)];
    let others = outcome.open.iter().filter(|&part| Some(part) != outcome.diagnostic.as_ref());
    groups.extend(
        others.map(|part| Level::WARNING.secondary_title(clean(&part.message)).element(excerpt(source, &part.span))),
    );
    let renderer = if look.colour { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&groups) + "\n\n"
}

//! The fuzzer's way into this crate's parsers.

use proofmend_core::Source;

use crate::features::Features;
use crate::prove::Script;
use crate::script::{Context, commands};
use crate::sift::sift;
use crate::train::graph;

/// Reads `text` as a file, a client's input, an error of Z3's and a goal that it printed. None may panic.
pub fn parse(text: &str) {
    let source = Source { path: "a.smt2".into(), text: text.into() };
    let script = Script::new(&source);
    assert!(script.checks().all(|(_, check)| text[check.offset..].starts_with('(')));
    script.complaint(text);
    let (mut context, mut sent) = (Context::default(), Vec::new());
    for command in commands(text.as_bytes()).0 {
        Script::is_heeded(&command);
        context.apply(&command);
        command.write(&mut sent);
    }
    drop((context.for_z3(), context.stock_tactic(), sift(&context, 1)));
    assert!(Features::of(text.as_bytes()).point().iter().all(|value| value.is_finite()));
    graph::of_goal(text);
}

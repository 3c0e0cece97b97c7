//! Tests that need no Verus.

mod candidates;
mod drafts;
mod guard;
mod reading;
mod runs;

use crate::syntax::{Function, Program};

fn file(items: &str) -> String {
    format!("use vstd::prelude::*;\nverus! {{\n{items}\n}}\n")
}

fn program(items: &str) -> Program {
    Program::read(&file(items), []).unwrap()
}

/// The last function.
fn last(program: &Program) -> &Function {
    program.functions.last().unwrap()
}

fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

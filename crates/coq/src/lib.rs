//! x
#![allow(dead_code, missing_docs)]
pub mod corpus;
pub mod dune;
pub mod ide;
pub mod install;
pub mod lesson;
pub mod lexer;
pub mod project;
pub mod scope;
pub mod script;
pub mod session;
pub mod trace;
pub mod walk;
pub mod guide;
pub mod train;
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 2000,
        ..Default::default()
    }
}

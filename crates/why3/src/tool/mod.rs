//! The installed Why3 and its provers, and the ways to talk to them.

pub mod conf;
pub mod desk;
mod driver;
pub mod health;
pub mod install;
pub mod prover;
pub mod run;
mod shell;
pub mod workspace;

//! The search for one goal's proof, run against Coq.

mod batch;
mod domain;
mod pace;
mod prover;
mod shrink;
mod tree;

pub use pace::searches;
pub use prover::Prover;
pub use tree::Tree;

//! The search for one goal's proof, run against Coq.

mod batch;
mod consult;
mod domain;
mod drill;
mod pace;
mod partial;
mod prover;
mod record;
mod shrink;
mod tree;

pub use domain::Guide;
pub use drill::{act, practise};
pub use pace::searches;
pub use prover::Prover;
pub use record::Example;
pub use tree::Tree;

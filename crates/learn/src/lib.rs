//! Sparse networks, nearest neighbours and model files. Nothing here knows a prover.

mod chooser;
pub mod file;
mod index;

pub use chooser::{Answer, Chooser, Feature, MAX_ACTIONS, Odds, Question, Trainer};
pub use index::{Index, best};

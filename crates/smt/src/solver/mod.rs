//! The solvers as child processes.

mod heat;
pub mod install;
mod pipe;

pub use heat::{Answer, Heat};
pub use install::Solvers;
pub use pipe::{Pipe, mark};

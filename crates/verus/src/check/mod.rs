//! Verus, and the solver that comes with it.

pub mod install;
mod queries;
mod report;
mod sieve;
mod workspace;

pub use queries::Log;
pub use report::{Complaint, Report};
pub use sieve::Sieve;
pub use workspace::{Effort, Workspace};

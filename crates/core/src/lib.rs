//! What every language shares: source files and their edits, outcomes, budgets, and the
//! [`Language`] trait. Nothing here knows a prover.

mod budget;
mod cluster;
mod language;
mod outcome;
mod picture;
mod source;

pub use budget::Budget;
pub use cluster::Cluster;
pub use language::{
    Comparison, Event, Job, Language, Method, Need, Obligation, Selection, Settings, Shape, Tool, Training,
};
pub use outcome::{Diagnostic, Effort, Outcome, Partial, Status, Stop};
pub use picture::{Branch, Picture};
pub use source::{Companion, Edit, MAX_SOURCE_BYTES, Source, check_nesting, replace_file};

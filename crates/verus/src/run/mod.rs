//! An interpreter for executable and ghost code, and the runs made with it.
//!
//! It is three-valued: what it cannot work out is unknown, never wrong. An answer that rests on a sample, such as
//! that of a quantifier without bounds, marks the run as guessed, and a guessed run refutes nothing.

mod control;
mod induction;
mod inputs;
mod library;
mod machine;
mod quantifier;
mod trial;
mod value;

pub use induction::{Breach, perturb};
pub use machine::{Machine, Point, State};
pub use trial::Trials;
pub use value::{Value, range};

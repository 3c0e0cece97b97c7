//! What is known of a goal from its text: its features, and the transformations worth a try.

pub mod features;
pub mod model;
pub mod moves;
pub mod relevance;
pub mod sequent;
mod term;

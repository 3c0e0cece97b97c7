//! Outcomes and edits as text, for people and for programs.

pub mod curves;
pub mod diff;
pub mod github;
pub mod html;
pub mod human;
pub mod json;
pub mod tree;

use proofmend_core::Source;

/// The nearest character boundary at or before `offset`: a prover's positions are not trusted.
pub fn boundary(source: &Source, offset: usize) -> usize {
    (0..=offset.min(source.text.len())).rfind(|&at| source.text.is_char_boundary(at)).unwrap_or(0)
}

/// The line that holds a byte, counted from 1.
pub fn line(source: &Source, offset: usize) -> usize {
    source.line(boundary(source, offset))
}

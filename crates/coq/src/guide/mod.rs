//! What to try at a goal. Nothing in here talks to Coq.
//!
//! Four sources are ranked together in [`propose`]: the trained predictor (`question`, `phrase`),
//! the nearest earlier steps (`memory`, `adapt`), premise selection (`premises`), and Coq's
//! decision procedures (`deciders`).

mod adapt;
mod deciders;
mod goal;
mod memory;
mod model;
mod phrase;
mod premises;
mod propose;
mod question;
mod rule;
mod stem;
mod term;

use rustc_hash::{FxHashMap, FxHashSet};

pub use deciders::Theories;
pub use goal::{Goal, declared};
pub use memory::Memory;
pub use model::Model;
pub use premises::Premises;
pub use propose::{Brief, Candidate, Sources, Trail, propose};
pub use question::Inquiry;
pub use stem::{Stem, label};

/// What is known at one place in a file.
#[derive(Default)]
pub struct Knowledge {
    /// The file's own lemmas.
    pub local: Premises,
    /// The lemmas of the loaded libraries.
    pub library: Premises,
    /// The steps of the file's earlier proofs, and those of the project's files that it imports.
    pub memories: [Memory; 2],
    /// The number of each of the file's proofs, by [`key`].
    pub order: FxHashMap<u32, usize>,
    /// The number of the present proof. Lemmas from this one on are hidden.
    pub now: usize,
    /// The file's admitted lemmas, by [`key`].
    pub admitted: FxHashSet<u32>,
}

impl Knowledge {
    /// Whether the file or a library has a lemma of this name.
    fn has_lemma(&self, name: &str) -> bool {
        self.local.has(key(name)) || self.library.has(key(name))
    }
}

/// Stands for a name however it is qualified.
pub fn key(name: &str) -> u32 {
    term::symbol(crate::lexer::base_name(name))
}

/// Whether a statement of this type is a proposition about evidence, as `{a} + {b}` is, whose
/// every inhabitant is as good as another.
pub fn is_specification(statement: &str) -> bool {
    let head = term::Term::parse(statement).root().body().head();
    ["sumbool", "sumor", "sig", "sig2", "Acc", "reflect", "Decision"].map(term::symbol).contains(&head)
}

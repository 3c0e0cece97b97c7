//! What to try at a goal. Nothing in here talks to Coq.
//!
//! Five sources are ranked together in [`propose`]: the trained predictor (`question`, `phrase`),
//! the nearest earlier steps (`memory`, `adapt`), premise selection (`premises`), Coq's decision
//! procedures (`deciders`) and `idioms`. `critic` and `values` say how near a goal is to its proof.

mod adapt;
mod critic;
mod deciders;
mod goal;
mod idioms;
mod induction;
mod memory;
mod model;
mod phrase;
mod premises;
mod propose;
mod question;
mod rule;
mod stem;
mod term;
mod values;

use rustc_hash::{FxHashMap, FxHashSet};

pub use critic::{Query, Scene};
pub use deciders::Theories;
pub use goal::{Goal, declared};
pub use memory::Memory;
pub use model::Model;
pub use premises::Premises;
pub use propose::{Arrival, Brief, Candidate, Proposal, propose};
pub use question::Inquiry;
pub use stem::{Label, Stem, label};
pub use values::{Codes, Values, Vocabulary};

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
    /// Whether the file's lemma with this [`key`] comes before the present proof.
    fn is_earlier(&self, key: u32) -> bool {
        self.order.get(&key).is_none_or(|&number| number < self.now)
    }

    /// The lemmas with a part of which `term` is an instance, the file's own first.
    fn matching<'k>(
        &'k self,
        part: premises::Part,
        term: term::Sub<'k>,
    ) -> impl Iterator<Item = (&'k rule::Rule, rule::Bindings<'k>)> {
        let own = self.local.matching(part, term).filter(|(rule, _)| self.is_earlier(key(&rule.name)));
        own.chain(self.library.matching(part, term))
    }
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

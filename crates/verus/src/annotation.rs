//! The pieces that a proof is made of.

use crate::syntax::{Function, Keyword, Program, Span, Term};

/// How soon a candidate is tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// The user wrote it, so it stays if it holds.
    Written,
    Likely,
    Spare,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// An item of a loop's clause.
    Clause(usize, Keyword),
    /// The function's own `decreases`.
    Measure,
    /// A statement of proof code at a site.
    Step(usize),
}

/// A declaration that is written once, if some annotation needs it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Support {
    /// A `let ghost` at a site.
    Ghost(usize, String),
    /// The name of a `for` loop's iterator, at a byte.
    Iterator(usize, String),
    /// A function of its own.
    Lemma(String),
}

#[derive(Debug, Clone)]
pub struct Annotation {
    pub place: Place,
    /// Further lines are indented from the first in steps of four spaces.
    pub text: String,
    /// The meaning of a clause. A measure without one is not a single number, and has no alternatives.
    pub term: Option<Term>,
    /// Where the user wrote it.
    pub own: Option<Span>,
    pub tier: Tier,
    pub needs: Vec<Support>,
}

impl Annotation {
    pub fn new(place: Place, text: String, tier: Tier) -> Self {
        Self { place, text, term: None, own: None, tier, needs: Vec::new() }
    }

    /// The clauses that the user wrote, and that may go if they fail.
    pub fn written(program: &Program, function: &Function) -> Vec<Self> {
        let loops = function.loops.iter().enumerate();
        let clauses = loops.flat_map(|(number, cycle)| {
            cycle.clauses.iter().map(move |clause| (Place::Clause(number, clause.keyword), clause))
        });
        let mut all = Vec::new();
        for (place, clause) in clauses.chain(function.decreases.iter().map(|clause| (Place::Measure, clause))) {
            for item in &clause.items {
                let is_plain = clause.keyword != Keyword::Decreases
                    || clause.items.len() == 1 && program.ty(&item.term).is_integer();
                let (term, own) = (is_plain.then(|| item.term.clone()), Some(item.span.clone()));
                all.push(Self { term, own, ..Self::new(place, item.term.to_string(), Tier::Written) });
            }
        }
        all
    }

    pub fn is_measure(&self) -> bool {
        matches!(self.place, Place::Measure | Place::Clause(_, Keyword::Decreases))
    }

    /// Whether it is a measure that cannot be switched off.
    pub fn is_fixed(&self) -> bool {
        self.is_measure() && self.term.is_none()
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.place == other.place && self.text == other.text
    }
}

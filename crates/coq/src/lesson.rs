//! What `learn` takes from one file: its recorded proofs and the lemmas that they could use.

use std::time::Duration;

use proofmend_core::Stop;
use serde::{Deserialize, Serialize};

use crate::guide::{self, Knowledge, Premises};
use crate::scope::{self, Statement};
use crate::script::Script;
use crate::session::Session;
use crate::trace::Trace;

/// Listing the libraries' lemmas costs more than replaying a file with fewer steps than this.
const STEPS_WORTH_A_LISTING: usize = 150;

/// The lemmas around a file's proofs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Surroundings {
    /// The lemmas of the loaded libraries; empty if they were not listed.
    pub library: Vec<Statement>,
    /// The file's own lemmas before each `End` and at its end, with the number of proofs by then.
    /// A lemma's type changes when its section ends, so one listing would not do.
    pub local: Vec<(usize, Vec<Statement>)>,
}

/// A file's proofs and lemmas.
pub struct Lesson {
    /// The proofs.
    pub trace: Trace,
    /// The lemmas.
    pub around: Surroundings,
}

/// What a search would have known at each proof of a lesson, in their order.
pub struct Recollection<'l> {
    lesson: &'l Lesson,
    knowledge: Knowledge,
    /// The listing that the file's own lemmas are from.
    listing: Option<usize>,
}

impl Lesson {
    /// The knowledge at the top of the file.
    pub fn recollection(&self) -> Recollection<'_> {
        let order = self.trace.proofs.iter().enumerate().map(|(number, proof)| (guide::key(&proof.name), number));
        let mut knowledge = Knowledge { order: order.collect(), ..Knowledge::default() };
        knowledge.library.extend(&self.around.library);
        Recollection { lesson: self, knowledge, listing: None }
    }
}

impl Recollection<'_> {
    /// The knowledge before the proof with this number, which is no lower than the last asked for.
    pub fn before(&mut self, number: usize) -> &Knowledge {
        let (Lesson { trace, around }, knowledge) = (self.lesson, &mut self.knowledge);
        trace.proofs[knowledge.now..number].iter().for_each(|proof| knowledge.memories[0].add(proof));
        knowledge.now = number;
        if let Some(listing) = around.local.iter().position(|(proofs, _)| number < *proofs)
            && self.listing.replace(listing) != Some(listing)
        {
            knowledge.local = Premises::default();
            knowledge.local.extend(&around.local[listing].1);
        }
        knowledge
    }
}

/// Replays a whole file.
pub fn study(session: &mut Session, script: &Script) -> Result<Lesson, Stop> {
    let mut around = Surroundings::default();
    let mut list_local = |session: &mut Session, proofs: usize| {
        if proofs > around.local.last().map_or(0, |(before, _)| *before) {
            around.local.push((proofs, scope::local_statements(session, session.mark())?));
        }
        Ok(())
    };
    let trace = Trace::replay(session, script, Duration::MAX, &mut list_local)?;
    list_local(session, trace.proofs.len())?;
    if trace.proofs.iter().map(|proof| proof.steps.len()).sum::<usize>() >= STEPS_WORTH_A_LISTING {
        let libraries = scope::library_names(session, session.mark())?;
        around.library = scope::statements_inside(session, session.mark(), &libraries, session.command_timeout())?
            .unwrap_or_default();
    }
    Ok(Lesson { trace, around })
}

//! What `learn` takes from one file: its recorded proofs and the lemmas that they could use.

use std::time::Duration;

use proofmend_core::Stop;
use serde::{Deserialize, Serialize};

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

/// Replays a whole file.
pub fn study(session: &mut Session, script: &Script) -> Result<(Trace, Surroundings), Stop> {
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
    Ok((trace, around))
}

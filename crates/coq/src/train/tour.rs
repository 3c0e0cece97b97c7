//! Runs a file again, and stops inside some of its finished proofs.

use std::time::Duration;

use proofmend_core::Stop;
use proofmend_run::Key;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Course, School};
use crate::corpus;
use crate::script::Ending;
use crate::session::Session;
use crate::trace::{self, Site};
use crate::walk::{self, Item, Walk};

/// Is given a proof's number and the site of each of its recorded steps. It may change what
/// follows a site, so it goes through them from the last to the first.
type Visit<'v, T> = dyn FnMut(&mut Session, usize, &[Site]) -> Result<Vec<T>, Stop> + 'v;

fn tour<T>(course: &Course, session: &mut Session, chosen: &[usize], visit: &mut Visit<T>) -> Result<Vec<T>, Stop> {
    let (script, proofs, mut gathered) = (&course.file.script, &course.lesson.trace.proofs, Vec::new());
    let (mut walk, mut number) = (Walk::new(script, session), 0);
    while chosen.last().is_some_and(|&last| number <= last)
        && let Some(item) = walk.next(session)?
    {
        let Item::Proof(opened) = item else { continue };
        let (block, start) = (&opened.block, opened.before + 1);
        let recorded = proofs[number].name == opened.name && matches!(block.ending, Ending::Qed | Ending::Defined);
        let sites: Vec<Site> = trace::sites(script, block, start).map(|(site, _)| site).collect();
        if recorded && chosen.binary_search(&number).is_ok() && sites.len() == proofs[number].steps.len() {
            let limit = session.command_timeout();
            if session.accepts_all(block.body.clone().map(|index| script.sentence(index)), limit)? {
                gathered.extend(visit(session, number, &sites)?);
            }
            session.seek(start);
        }
        number += usize::from(walk::pass_proof(session, script, block)?.is_none() && recorded);
    }
    Ok(gathered)
}

impl School<'_> {
    /// What `visit` gathers in the proofs with the `chosen` numbers, which are sorted. It is kept
    /// in the store under `purpose`, and otherwise gathered only if there is time, for which Coq's
    /// time is added to `cpu`. Also says whether it came from the store.
    pub(super) fn tour<T: Serialize + DeserializeOwned>(
        &self,
        course: &Course,
        (purpose, chosen): (Key, &[usize]),
        (in_time, cpu): (bool, &mut Duration),
        visit: &mut Visit<T>,
    ) -> Option<(Vec<T>, bool)> {
        let key = Key::of(&(course.file.key("tour"), purpose, chosen));
        if let Some(gathered) = self.job.store.artifact(key).or_else(|| chosen.is_empty().then(Vec::new)) {
            return Some((gathered, true));
        }
        let mut session = in_time.then(|| course.file.session())?;
        let gathered = tour(course, &mut session, chosen, visit);
        *cpu += session.cpu();
        match &gathered {
            Ok(gathered) => corpus::keep(self.job, key, gathered),
            Err(Stop::Interrupted) => {}
            Err(stop) => self.note(format!("{} is left out: {stop}", course.source.path.display())),
        }
        Some((gathered.unwrap_or_default(), false))
    }
}

//! CoqHammer as a peer for `bench`.

use proofmend_core::{Budget, Effort, Job, Stop};

use super::obligation::{Open, Verdict, remember, stored};

use crate::session::{Failure, Recover, Session};

fn attempt(open: &Open, session: &mut Session, job: &Job) -> Result<Verdict, Stop> {
    let (script, block) = (open.script, &open.opened.block);
    session.seek(open.opened.before + 1);
    if let Some(header) = script.header(block) {
        session.run(header)?;
    }
    session.run("Set Printing Notations.")?;
    session.run("From Hammer Require Import Hammer.")?;

    // Loading the plugin and indexing the libraries is not counted against it.
    session.query("predict 1.").recover()?.ok();
    let budget = Budget::start(job.settings.timeout, session.cpu());
    let found = session.run_within("hammer.", job.settings.timeout).recover()?;
    let cpu_s = budget.spent(session.cpu()).as_secs_f64();
    let verdict = match found.and_then(|()| session.run("Qed.")).recover()? {
        Ok(()) => Verdict { text: Some("Proof. hammer. Qed.".into()), ..Verdict::default() },
        Err(Failure::Refused(_)) => Verdict::stopped(Stop::Exhausted),
        Err(_) => {
            // Its provers outlive an interrupt.
            session.kill();
            Verdict::stopped(Stop::Timeout)
        }
    };
    Ok(Verdict { effort: Effort { cpu_s, ..Effort::default() }, ..verdict })
}

/// Runs `hammer` on an obligation, unless the store knows how that ends.
pub fn hammer(open: &Open, session: &mut Session, job: &Job) -> Verdict {
    if let Some(verdict) = stored(open, job) {
        return verdict;
    }
    let verdict = attempt(open, session, job).unwrap_or_else(Verdict::stopped);
    remember(open, &verdict, job);
    verdict
}

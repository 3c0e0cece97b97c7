//! Runs a file from the top, and stops at each proof and each error.

use proofmend_core::{Diagnostic, Stop};

use crate::script::{self, Block, Ending, Script};
use crate::session::{Failure, Mark, Recover, Session};

/// A sentence that failed.
#[derive(Debug, Clone)]
pub struct Fault {
    /// Its index.
    pub sentence: usize,
    /// What Coq said.
    pub failure: Failure,
}

/// A proof whose statement has just run.
#[derive(Debug, Clone)]
pub struct Opened {
    /// Its extent.
    pub block: Block,
    /// The name that Coq gives it.
    pub name: String,
    /// The place before its statement.
    pub before: Mark,
}

/// Where a walk stops.
pub enum Item {
    /// At a proof. The caller runs it or admits it before asking for the next item.
    Proof(Opened),
    /// At a command that failed. The walk can go on without it.
    Fault(Fault),
    /// Before this sentence, which ends a section or a module, or which admits obligations.
    Boundary(usize),
}

/// The position of a walk.
pub struct Walk<'s> {
    script: &'s Script,
    next: usize,
    announced: bool,
}

impl<'s> Walk<'s> {
    /// Starts at the top of the file.
    pub fn new(script: &'s Script, session: &mut Session) -> Self {
        session.seek(0);
        Self { script, next: 0, announced: false }
    }

    /// Runs commands up to the next item.
    pub fn next(&mut self, session: &mut Session) -> Result<Option<Item>, Stop> {
        while self.next < self.script.len() {
            let (sentence, text) = (self.next, self.script.sentence(self.next));
            if matches!(script::keyword(text), "End" | "Admit") && !std::mem::replace(&mut self.announced, true) {
                return Ok(Some(Item::Boundary(sentence)));
            }
            (self.next, self.announced) = (sentence + 1, false);
            if script::writes_files(text) {
                continue;
            }
            let before = session.mark();
            if let Err(failure) = session.run(text).recover()? {
                self.skip_orphaned_proof(sentence);
                return Ok(Some(Item::Fault(Fault { sentence, failure })));
            }
            if let Some(name) = session.proof() {
                let block = self.script.block(sentence);
                self.next = block.proof().end;
                return Ok(Some(Item::Proof(Opened { block, name: name.to_owned(), before })));
            }
        }
        Ok(None)
    }

    /// The proof of a statement that failed would only add an error for each of its sentences.
    fn skip_orphaned_proof(&mut self, statement: usize) {
        let block = self.script.block(statement);
        let in_proof = |index| {
            let sentence = self.script.sentence(index);
            script::keyword(sentence) == "Proof" || !sentence.starts_with(|c: char| c.is_uppercase() || c == '#')
        };
        if block.ending != Ending::Missing && block.body.clone().next().is_none_or(in_proof) {
            self.next = block.proof().end;
        }
    }
}

/// Runs a proof as it is written. On a fault the session stays just before the failing sentence.
pub fn run_proof(session: &mut Session, script: &Script, block: &Block) -> Result<Option<Fault>, Stop> {
    for sentence in block.proof() {
        if let Err(failure) = session.run_written(script.sentence(sentence)).recover()? {
            return Ok(Some(Fault { sentence, failure }));
        }
    }
    Ok((block.ending == Ending::Missing).then(|| Fault {
        sentence: block.proof().end - 1,
        failure: Failure::Fatal(Stop::Failed("the proof stops here, without `Qed` or `Admitted`".into())),
    }))
}

/// Runs a proof, and admits what is left of it if it fails, so that the rest of the file can run.
pub fn pass_proof(session: &mut Session, script: &Script, block: &Block) -> Result<Option<Fault>, Stop> {
    let fault = run_proof(session, script, block)?;
    if fault.is_some() {
        session.run("Admitted.")?;
    }
    Ok(fault)
}

impl Fault {
    /// The fault as a message at the bytes that Coq blames.
    pub fn diagnostic(&self, script: &Script) -> Diagnostic {
        let whole = script.span(self.sentence);
        let (blamed, message) = match &self.failure {
            Failure::Refused(refusal) => (refusal.span.clone(), self.failure.to_string()),
            Failure::Fatal(Stop::Failed(why)) => (None, why.clone()),
            other => (None, other.to_string()),
        };
        let inside =
            blamed.filter(|span| !span.is_empty() && script.sentence(self.sentence).get(span.clone()).is_some());
        Diagnostic {
            span: inside.map_or(whole.clone(), |span| whole.start + span.start..whole.start + span.end),
            message,
        }
    }

    /// Asks Coq again with notations on, for a message in the user's own terms. The session must
    /// be just before the failing sentence.
    pub fn reworded(mut self, session: &mut Session, script: &Script) -> Self {
        let mark = session.mark();
        if matches!(self.failure, Failure::Refused(_))
            && session.run("Set Printing Notations.").is_ok()
            && let Err(failure @ Failure::Refused(_)) = session.run(script.sentence(self.sentence))
        {
            self.failure = failure;
        }
        session.seek(mark);
        self
    }
}

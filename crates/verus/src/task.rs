//! The work on one function, and what a source of proposals is asked for it.

use anyhow::Result;
use proofmend_core::{Effort, Stop};

use crate::annotation::{Annotation, Place};
use crate::propose::Subject;
use crate::run::{Breach, Machine, Point, State};
use crate::syntax::{Keyword, Span, Term};

pub type Proof = Vec<Annotation>;

/// Something that Verus, or the guard before it, has against a proof.
#[derive(Debug, Clone)]
pub struct Fault {
    pub message: String,
    /// Where it is in the user's file.
    pub span: Span,
    /// The text that it is about, as Verus saw it.
    pub text: String,
    /// The annotation that it is in.
    pub annotation: Option<usize>,
    /// Whether it kept the proof from being checked at all.
    pub fatal: bool,
}

impl Fault {
    /// The lowest is worked on first. Verus assumes a check that failed, so what it says of later ones means little.
    pub fn priority(&self) -> usize {
        let order =
            ["before loop", "at end of loop body", "invariant", "precondition", "overflow", "assert", "postcondition"];
        order.iter().position(|words| self.message.contains(words)).unwrap_or(order.len())
    }
}

/// What is wrong with a proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// An invariant is false in a state that the code reaches.
    Wrong,
    /// The invariants allow a state that the code does not reach.
    Weak,
}

/// A state at the head of a loop.
pub type Counterexample = (usize, State);

pub struct Task<'p> {
    pub subject: Subject<'p>,
    /// The proof as it stands.
    pub proof: Proof,
    /// Every candidate so far that compiles.
    pub pool: Proof,
    /// What is left to mend. Empty once the proof is accepted.
    pub faults: Vec<Fault>,
    pub proved: bool,
    pub vacuous: bool,
    /// Why the work ended without a verdict.
    pub stop: Option<Stop>,
    pub effort: Effort,
}

/// The steps of ExVerus that need invention.
pub trait Proposer {
    fn first(&mut self, task: &Task) -> Result<Proof>;

    /// The proof without its fatal faults.
    fn mend(&mut self, task: &Task) -> Result<Proof>;

    /// Distinct states that may explain a fault.
    fn counterexamples(&mut self, task: &Task, fault: &Fault) -> Result<Vec<Counterexample>>;

    fn triage(&mut self, task: &Task, fault: &Fault, counterexamples: &[Counterexample]) -> Result<Verdict>;

    /// Proofs with an invariant replaced, or with stronger ones. None means that there is nothing left to try.
    fn mutants(
        &mut self,
        task: &Task,
        fault: &Fault,
        counterexamples: &[Counterexample],
        verdict: Verdict,
    ) -> Result<Vec<Proof>>;
}

/// What a proof says at the head of a loop.
pub fn invariants(proof: &[Annotation], number: usize) -> Vec<Term> {
    let is_its = |annotation: &&Annotation| matches!(annotation.place, Place::Clause(own, Keyword::Invariant | Keyword::ExceptBreak) if own == number);
    proof.iter().filter(is_its).filter_map(|annotation| annotation.term.clone()).collect()
}

impl<'p> Task<'p> {
    pub fn new(subject: Subject<'p>) -> Self {
        let proof = Annotation::written(subject.program, subject.function);
        Self {
            subject,
            pool: proof.clone(),
            proof,
            faults: Vec::new(),
            proved: false,
            vacuous: false,
            stop: None,
            effort: Effort::default(),
        }
    }

    pub fn is_open(&self) -> bool {
        !self.proved && self.stop.is_none() && self.subject.trials.bug.is_none()
    }

    pub fn machine(&self) -> Machine<'p> {
        Machine::new(self.subject.program, self.subject.function)
    }

    /// The innermost loop that a fault is in, or else the last one before it.
    pub fn loop_of(&self, fault: &Fault) -> Option<usize> {
        let loops = &self.subject.function.loops;
        let around = loops.iter().rposition(|cycle| (cycle.start..cycle.block.end).contains(&fault.span.start));
        around.or_else(|| {
            loops.iter().rposition(|cycle| {
                cycle.parent.is_none()
                    && (cycle.start < fault.span.start || fault.span.start < self.subject.function.header_end)
            })
        })
    }

    /// A state that a run reached and in which an invariant of the proof is false.
    pub fn refutation(&self, number: usize) -> Option<&State> {
        let (mut machine, invariants) = (self.machine(), invariants(&self.proof, number));
        let states = self.subject.trials.at(Point::Head(number));
        states
            .iter()
            .find(|state| invariants.iter().any(|invariant| machine.enter(state).holds(invariant) == Some(false)))
    }

    /// Runs the loop from a state that its invariants allow, and says what breaks.
    pub fn breach(&self, (number, state): &Counterexample) -> Option<Breach> {
        let facts = self.subject.known_at(*number);
        let mut machine = self.machine();
        let complete = facts.iter().all(|fact| machine.enter(state).holds(fact) == Some(true));
        machine.breach(*number, &invariants(&self.proof, *number), state, complete)
    }

    /// Whether a counterexample does show a fault of the proof.
    pub fn validates(&self, fault: &Fault, counterexample: &Counterexample) -> bool {
        let failing = fault.annotation.and_then(|number| self.proof.get(number)?.term.as_ref());
        match failing.filter(|_| fault.message.contains("before loop")) {
            Some(invariant) => self.machine().enter(&counterexample.1).holds(invariant) == Some(false),
            None => self.breach(counterexample).is_some(),
        }
    }

    /// How many counterexamples a proof does away with: it allows those that were reached, or excludes the others.
    pub fn blocked(&self, proof: &[Annotation], counterexamples: &[Counterexample], verdict: Verdict) -> usize {
        let mut machine = self.machine();
        let is_blocked = |(number, state): &&Counterexample| {
            let invariants = invariants(proof, *number);
            match verdict {
                Verdict::Wrong => {
                    invariants.iter().all(|invariant| machine.enter(state).holds(invariant) != Some(false))
                }
                Verdict::Weak => {
                    invariants.iter().any(|invariant| machine.enter(state).holds(invariant) == Some(false))
                }
            }
        };
        counterexamples.iter().filter(is_blocked).count()
    }
}

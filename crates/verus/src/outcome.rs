//! What a task's end means to the user.

use proofmend_core::{Diagnostic, Outcome, Partial, Source, Status, Stop};

use crate::annotation::{Place, Tier};
use crate::native::breaches;
use crate::prove::written_out;
use crate::run::Machine;
use crate::syntax::{Function, Mode, Op};
use crate::task::{Fault, Task};

/// Whether Verus should be asked where a proof fails, as the sieve knows no places.
pub fn wants_diagnosis(task: &Task) -> bool {
    !task.proved
        && task.subject.trials.bug.is_none()
        && task.stop != Some(Stop::Interrupted)
        && task.faults.iter().all(|fault| fault.text.is_empty() && !fault.fatal)
}

/// The lemmas that a proof uses, by any way, and that are admitted or `failing`.
fn assumptions(task: &Task, failing: &[&Function]) -> Vec<String> {
    let (program, own) = (task.subject.program, task.subject.function);
    let is_named = |lemma: &Function| {
        task.proof
            .iter()
            .any(|step| step.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == &*lemma.name))
    };
    let called: Vec<&Function> =
        program.functions.iter().filter(|lemma| lemma.mode == Mode::Proof && is_named(lemma)).chain([own]).collect();
    let is_open = |other: &&Function| {
        let is_admitted = other.has("external_body")
            || other.local && other.body.is_none()
            || other.nodes().any(|node| node.op == Op::Assume || node.callee() == Some("admit"));
        other.mode == Mode::Proof && is_admitted && !std::ptr::eq(*other, own)
            || failing.iter().any(|failing| std::ptr::eq(*failing, *other))
    };
    let used = program
        .functions
        .iter()
        .filter(is_open)
        .filter(|other| called.iter().any(|from| crate::propose::reaches(program, from, other)));
    used.map(Function::title)
        .chain(task.vacuous.then(|| "a precondition that cannot hold: the proof is vacuous".to_owned()))
        .collect()
}

/// A state that was run, and that shows a fault.
fn witness(task: &Task, fault: &Fault, source: &Source) -> Option<String> {
    let number = task.loop_of(fault)?;
    let (cycle, line) = (&task.subject.function.loops[number], source.line(task.subject.function.loops[number].start));
    if let Some(state) = task.refutation(number) {
        return Some(format!(
            "a run reaches the loop on line {line} in this state, where an invariant is false:\n{}",
            Machine::describe(state, &cycle.scope)
        ));
    }
    let all = breaches(task, number).into_iter().filter_map(|state| task.breach(&state));
    let size = |breach: &crate::run::Breach| Machine::describe(&breach.state, &cycle.scope).len();
    let breach = all.min_by_key(|breach| (!fault.span.contains(&breach.span.start), size(breach)))?;
    let broken = if breach.span.is_empty() {
        "an invariant".to_owned()
    } else {
        format!("line {}", source.line(breach.span.start))
    };
    Some(format!(
        "the invariants of the loop on line {line} allow this state, from which {broken} fails:\n{}",
        Machine::describe(&breach.state, &cycle.scope)
    ))
}

pub fn of(task: &Task, source: &Source, failing: &[&Function]) -> Outcome {
    let (function, trials) = (task.subject.function, &task.subject.trials);
    let mut outcome =
        Outcome { effort: task.effort, ..Outcome::new(function.title(), function.offset, Status::Unproved) };
    if task.proved {
        outcome.effort.length = task.proof.iter().filter(|annotation| annotation.own.is_none()).count() as u64;
        return Outcome {
            status: Status::Proved,
            proof: Some(written_out(source, function, &task.proof)),
            assumes: assumptions(task, failing),
            ..outcome
        };
    } else if let Some(bug) = &trials.bug {
        let span =
            if function.span.contains(&bug.span.start) { bug.span.clone() } else { function.offset..function.offset };
        let diagnostic = Diagnostic { message: format!("{} on line {}", bug.what, source.line(span.start)), span };
        return Outcome {
            status: Status::Refuted,
            diagnostic: Some(diagnostic),
            counterexample: Some(bug.run.clone()),
            ..outcome
        };
    }
    outcome.stop = task.stop.clone().or(Some(Stop::Exhausted));
    outcome.open = task
        .faults
        .iter()
        .map(|fault| Diagnostic { span: fault.span.clone(), message: fault.message.clone() })
        .collect();
    if let Some(fault) = task.faults.iter().min_by_key(|fault| fault.priority()) {
        outcome.diagnostic = Some(Diagnostic { span: fault.span.clone(), message: fault.message.clone() });
        outcome.goal = Some(fault.text.clone()).filter(|text| !text.is_empty());
        outcome.counterexample = witness(task, fault, source).filter(|_| !fault.fatal);
    }
    let likely = task.proof.iter().filter(|annotation| annotation.tier < Tier::Spare && annotation.term.is_some());
    let recurses = !task.subject.program.recursions(function).is_empty();
    let likely: Vec<_> = likely.filter(|annotation| recurses || annotation.place != Place::Measure).cloned().collect();
    if likely.iter().any(|annotation| annotation.own.is_none())
        && task.faults.iter().all(|fault| !fault.fatal && fault.annotation.is_none())
    {
        outcome.furthest = Some(Partial { proof: written_out(source, function, &likely), goals: Vec::new() });
    }
    let unsupported = trials.unsupported.clone().filter(|span| function.span.contains(&span.start));
    outcome.open.extend(
        unsupported.map(|span| Diagnostic {
            span,
            message: "proofmend cannot run this, so its guesses here are blind".into(),
        }),
    );
    outcome
}

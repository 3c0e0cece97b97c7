//! Proposals from the program itself.

use anyhow::Result;

use crate::annotation::{Annotation, Place, Tier};
use crate::propose::Library;
use crate::run::{Point, State, perturb};
use crate::syntax::Var;
use crate::task::{Counterexample, Fault, Proof, Proposer, Task, Verdict};

/// How many changed states of a loop are run, and how many that break its proof are kept.
const TRIES: usize = 1500;
const KEPT: usize = 24;
/// The step that Verus accepts only if the precondition cannot hold.
pub const ABSURD: &str = "assert(false);";

pub struct Native<'l>(pub &'l Library);

/// States near those that a loop reaches, which its invariants allow and which break the proof.
pub fn breaches(task: &Task, number: usize) -> Vec<Counterexample> {
    let (cycle, states) = (&task.subject.function.loops[number], task.subject.trials.at(Point::Head(number)));
    let changed: Vec<Var> = cycle.changed.iter().map(|pair| pair.0.clone()).collect();
    let (mut machine, mut found) = (task.machine(), Vec::<Counterexample>::new());
    for (at, state) in states.iter().cycle().take(TRIES).enumerate() {
        let near = (number, perturb(&mut machine, state, if at % 4 == 3 { &cycle.scope } else { &changed }));
        if found.len() < KEPT && !found.contains(&near) && task.breach(&near).is_some() {
            found.push(near);
        }
    }
    found
}

impl Proposer for Native<'_> {
    fn first(&mut self, task: &Task) -> Result<Proof> {
        let mut pool = task.subject.candidates();
        if task.subject.trials.admitted == 0 && !task.subject.function.requires.is_empty() {
            pool.push(Annotation::new(Place::Step(0), ABSURD.into(), Tier::Likely));
        }
        Ok(pool)
    }

    fn mend(&mut self, task: &Task) -> Result<Proof> {
        anyhow::bail!("Verus does not compile the proof: {}", task.faults.first().map_or("", |fault| &fault.message))
    }

    fn counterexamples(&mut self, task: &Task, _: &Fault) -> Result<Vec<Counterexample>> {
        Ok((0..task.subject.function.loops.len()).flat_map(|number| breaches(task, number)).collect())
    }

    fn triage(&mut self, task: &Task, fault: &Fault, _: &[Counterexample]) -> Result<Verdict> {
        Ok(if task.loop_of(fault).is_some_and(|number| task.refutation(number).is_some()) {
            Verdict::Wrong
        } else {
            Verdict::Weak
        })
    }

    fn mutants(
        &mut self,
        task: &Task,
        _: &Fault,
        counterexamples: &[Counterexample],
        _: Verdict,
    ) -> Result<Vec<Proof>> {
        let (subject, mut new) = (&task.subject, Vec::new());
        for number in 0..subject.function.loops.len() {
            let states: Vec<State> =
                counterexamples.iter().filter(|own| own.0 == number).map(|own| own.1.clone()).collect();
            new.extend(if states.is_empty() { Vec::new() } else { subject.strengthen(number, &task.pool, &states) });
        }
        new.extend(subject.rare_steps(&[task.pool.clone(), new.clone()].concat(), &task.proof, self.0));
        new.retain(|annotation| !task.pool.iter().any(|known| known.is_same(annotation)));
        Ok(if new.is_empty() { Vec::new() } else { vec![new] })
    }
}

//! Counterexamples to induction: states that a loop's invariants allow, and from which the proof breaks.

use super::inputs::Style;
use super::machine::{Halt, Machine};
use super::trial::show;
use super::{State, Value};
use crate::syntax::{Op, Span, Term, Var};

/// The steps of one round of a loop.
const FUEL: u64 = 40_000;

/// A state at the head of a loop that was run and breaks the proof.
#[derive(Debug, Clone)]
pub struct Breach {
    pub state: State,
    /// The check that fails.
    pub span: Span,
}

/// `state` with the values of one or two of `vars` changed a little.
pub fn perturb(machine: &mut Machine, state: &State, vars: &[Var]) -> State {
    machine.enter(state);
    machine.fuel = FUEL;
    for _ in 0..machine.random.usize(1..=2) {
        let Some(var) = machine.random.choice(vars) else { break };
        let (mut place, mut value) = (var.term(), machine.value(&var.term()));
        while let Some(Value::Seq(items)) = value.as_ref().filter(|_| machine.random.u8(..4) > 0) {
            place = place.index(&Term::int(machine.random.usize(..items.len().max(1)) as i128));
            value = machine.value(&place);
        }
        let (ty, style) =
            (machine.program.ty(&place), Style { extreme: 0.15, length: machine.random.usize(..5), ..Style::plain() });
        let nudged = value.as_ref().and_then(Value::number).filter(|_| machine.random.bool());
        let nudged = nudged.map(|number| Value::int(number.saturating_add([-2, -1, 1, 2][machine.random.usize(..4)])));
        let new = nudged
            .and_then(|number| machine.cast(&place, &number, ty.peeled()).ok())
            .or_else(|| machine.draw(&ty, &style, 0));
        new.into_iter().for_each(|new| drop(machine.assign(&place, new)));
    }
    machine.state.clone()
}

impl Machine<'_> {
    /// Whether `state` meets the `invariants` of a loop and yet, when run, breaks one of them or a check on the way.
    ///
    /// What follows a loop also knows facts that the loop does not, so it is run only if the state is `complete`:
    /// if just the variables that the loop changes differ from those of a real run.
    pub fn breach(&mut self, number: usize, invariants: &[Term], state: &State, complete: bool) -> Option<Breach> {
        self.enter(state).guessed = false;
        invariants.iter().all(|invariant| self.holds(invariant) == Some(true)).then_some(())?;
        (self.ghost, self.fuel) = (false, FUEL);
        let function = self.function;
        let result = match self.once(number) {
            Ok(true) => {
                let broken = invariants.iter().find(|invariant| self.holds(invariant) == Some(false))?;
                Err(Halt::Fault(broken.span.clone(), ""))
            }
            Ok(false) if complete => {
                let body = function.body.as_ref()?;
                let at = body.args.iter().position(|statement| statement.op == Op::Loop(number))?;
                self.finish(&body.with(body.args[at + 1..].to_vec()))
            }
            Err(Halt::Return(value)) => {
                let returned = Var::new("", function.result.ty());
                self.state.push((returned.clone(), value));
                self.finish(&returned.term())
            }
            other => other.map(Value::Bool),
        };
        match result {
            Err(Halt::Fault(span, _)) if !self.guessed => Some(Breach { state: state.clone(), span }),
            _ => None,
        }
    }

    /// The values that `vars` have in a state, a line each.
    pub fn describe(state: &State, vars: &[Var]) -> String {
        show(&vars.iter().filter_map(|var| state.iter().rfind(|known| known.0 == *var).cloned()).collect::<State>())
    }
}

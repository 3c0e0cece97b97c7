//! Runs of one function on generated arguments: the states that it reaches, and its bugs.

use std::collections::BTreeMap;

use super::inputs::Style;
use super::machine::{Halt, Machine};
use super::{Point, State, Value};
use crate::syntax::{Function, Mode, Op, Program, Span, Term};

/// How many states are kept of each point.
const KEPT: usize = 160;
/// The steps of an ordinary run, and of one on huge arguments.
const FUEL: u64 = 60_000;
const HUGE_FUEL: u64 = 12_000_000;
/// The lengths of huge arguments. Each is past the square or cube root of some type's limit.
const HUGE: [usize; 5] = [40, 300, 1000, 2500, 70_000];

/// Arguments on which a function goes wrong.
#[derive(Debug, Clone)]
pub struct Bug {
    pub span: Span,
    pub what: &'static str,
    /// The arguments, and the result if there is one.
    pub run: String,
}

/// What the runs of a function have shown.
#[derive(Default)]
pub struct Trials {
    /// A sample of the states at each point.
    pub states: BTreeMap<Point, Vec<State>>,
    /// States at the head of each loop, each with the next.
    pub steps: BTreeMap<usize, Vec<(State, State)>>,
    pub bug: Option<Bug>,
    /// The first thing that the interpreter does not know.
    pub unsupported: Option<Span>,
    /// How many runs surely met the precondition.
    pub admitted: usize,
    /// The numbers in the function and in the specifications that it uses.
    pub constants: Vec<i128>,
    seen: BTreeMap<Point, usize>,
    tries: u64,
    hunted: usize,
}

/// The values of some variables, as `name = value` on a line each.
pub fn show(state: &[(crate::syntax::Var, Value)]) -> String {
    let lines = state.iter().filter(|known| known.1 != Value::Unit);
    lines.map(|(var, value)| format!("{} = {}", var.name(), value.show(&var.ty()))).collect::<Vec<_>>().join("\n")
}

fn constants(program: &Program, function: &Function) -> Vec<i128> {
    let (mut open, mut done, mut numbers) = (vec![function], Vec::<&Function>::new(), Vec::new());
    while let Some(next) = open.pop().filter(|_| done.len() < 50) {
        if done.iter().any(|known| std::ptr::eq(*known, next)) {
            continue;
        }
        done.push(next);
        for node in next.requires.iter().chain(&next.ensures).chain(&next.body).flat_map(Term::nodes) {
            open.extend(program.resolve(node));
            if matches!(node.op, Op::Int(_) | Op::Path(_)) {
                numbers.extend(Machine::new(program, next).number(node));
            }
        }
    }
    numbers.sort_unstable();
    numbers.dedup();
    numbers
}

impl Trials {
    /// Makes the quick runs, whose states candidates are tested on.
    pub fn new(program: &Program, function: &Function) -> Self {
        Self::of_at_most(150, program, function)
    }

    /// Makes only the first, small runs, which are enough to guess a measure.
    pub fn few(program: &Program, function: &Function) -> Self {
        Self::of_at_most(20, program, function)
    }

    fn of_at_most(runs: usize, program: &Program, function: &Function) -> Self {
        let mut trials = Self { constants: constants(program, function), ..Self::default() };
        let (mut ended, mut fuel) = (0, runs as u64 * 4 * FUEL / 15);
        while ended < runs && trials.tries < 8 * runs as u64 && fuel > 0 && trials.bug.is_none() {
            let (complete, spent) = trials.run(program, function, None, true);
            (ended, fuel) = (ended + usize::from(complete), fuel.saturating_sub(spent));
        }
        let mut random = fastrand::Rng::with_seed(1);
        trials.states.values_mut().for_each(|states| random.shuffle(states));
        trials
    }

    /// Looks harder for a bug, on more arguments and on huge ones, while there is `time`. A later call goes on from there.
    pub fn hunt(&mut self, program: &Program, function: &Function, time: impl Fn() -> bool) {
        let near_limits = self
            .constants
            .iter()
            .filter_map(|&number| usize::try_from(number).ok())
            .filter(|number| (12..5000).contains(number));
        let lengths: Vec<usize> = near_limits.flat_map(|number| [number - 1, number]).chain(HUGE).collect();
        let huge = lengths.iter().flat_map(|&length| vec![Some(length); if length > 5000 { 2 } else { 6 }]);
        let ordinary = |count| std::iter::repeat_n(None, count);
        for length in ordinary(600).chain(huge).chain(ordinary(3000)).skip(self.hunted) {
            if self.bug.is_some() || !time() {
                break;
            }
            self.run(program, function, length, false);
            self.hunted += 1;
        }
    }

    pub fn at(&self, point: Point) -> &[State] {
        self.states.get(&point).map_or(&[], Vec::as_slice)
    }

    fn style(&self, random: &mut fastrand::Rng, huge: Option<usize>) -> Style {
        // Early runs are small, so that the first counterexample is.
        let grown = self.tries > 30;
        let longest = if self.hunted > 0 { 12 } else { (2 + self.tries as usize / 6).min(7) };
        Style {
            constants: self.constants.clone(),
            spread: [2, 4, 9, 9, 30, 200][random.usize(..if grown { 6 } else { 3 })],
            negative: random.u8(..3) > 0,
            special: [0.0, 0.2, 0.7][random.usize(..3)],
            extreme: if grown && random.u8(..if huge.is_some() { 2 } else { 6 }) == 0 { 0.5 } else { 0.0 },
            length: huge.unwrap_or_else(|| random.usize(..=longest)),
            sorted: random.u8(..4) == 0,
            huge: huge.is_some(),
        }
    }

    /// One run. Gives whether it came to the function's end, and the steps that it took.
    fn run(&mut self, program: &Program, function: &Function, huge: Option<usize>, traced: bool) -> (bool, u64) {
        self.tries += 1;
        let (mut machine, fuel) = (Machine::new(program, function), if huge.is_some() { HUGE_FUEL } else { FUEL });
        (machine.random, machine.fuel) = (fastrand::Rng::with_seed(self.tries), fuel);
        let style = self.style(&mut machine.random, huge);
        let Some((first, body)) = machine.arguments(&style).zip(function.body.as_ref()) else {
            return (false, fuel - machine.fuel);
        };
        self.admitted += usize::from(!machine.guessed);
        (machine.ghost, machine.trace) = (function.mode != Mode::Exec, traced.then(Vec::new));
        machine.guessed |= function.partial;
        let result = machine.enter(&first).finish(body);
        match &result {
            Err(Halt::Fault(span, what)) if !machine.guessed => {
                let mut run = show(&first[..function.params.len()]);
                let last = machine.state.iter().filter(|known| {
                    known.0 == function.result || known.0.ty().is("&mut") && function.params.contains(&known.0)
                });
                let last = show(&last.cloned().collect::<State>());
                if machine.state.last().is_some_and(|known| known.0 == function.result) && !last.is_empty() {
                    run = format!("{run}\nafterwards {}", last.replace('\n', ", "));
                }
                let run = if run.is_empty() { "no arguments".to_owned() } else { run.trim_start().to_owned() };
                self.bug = Some(Bug { span: span.clone(), what, run });
            }
            Err(Halt::Unsupported(span)) => drop(self.unsupported.get_or_insert(span.clone())),
            _ => {}
        }
        if !matches!(result, Err(Halt::Fault(..))) {
            self.keep(machine.trace.take().unwrap_or_default(), &mut machine.random);
        }
        (result.is_ok(), fuel - machine.fuel)
    }

    /// Adds a run's states to the samples. A long run counts for no more than a short one.
    fn keep(&mut self, trace: Vec<(Point, State)>, random: &mut fastrand::Rng) {
        let mut by_point = BTreeMap::<Point, Vec<&State>>::new();
        let mut previous = BTreeMap::new();
        for (point, state) in &trace {
            by_point.entry(*point).or_default().push(state);
            match *point {
                Point::Exit(number) => drop(previous.remove(&number)),
                Point::Head(number) => {
                    let (steps, before) = (self.steps.entry(number).or_default(), previous.insert(number, state));
                    if let Some(before) =
                        before.filter(|_| steps.len() < 2 * KEPT && (steps.len() < 20 || random.u8(..3) == 0))
                    {
                        steps.push((before.clone(), state.clone()));
                    }
                }
                Point::Site(_) => {}
            }
        }
        for (point, mut states) in by_point {
            let last = states.len() - 1;
            if last > 10 {
                random.shuffle(&mut states[2..last]);
                states.drain(9..last);
            }
            let (kept, seen) = (self.states.entry(point).or_default(), self.seen.entry(point).or_default());
            let room = if let Point::Site(_) = point { KEPT / 3 } else { 2 * KEPT };
            for state in states {
                *seen += 1;
                match random.usize(..*seen) {
                    _ if kept.len() < room => kept.push(state.clone()),
                    at if at < room => kept[at] = state.clone(),
                    _ => {}
                }
            }
        }
    }
}

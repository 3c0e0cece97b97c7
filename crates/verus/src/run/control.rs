//! Statements, loops and calls.

use std::sync::Arc;

use super::machine::{Flow, Halt, Machine, Point};
use super::{State, Value};
use crate::syntax::{Function, MUTATORS, Mode, Op, Pat, Program, Term};

/// The most calls that may be open.
const DEPTH: usize = 400;
/// The most states that are noted in one run.
const TRACED: usize = 1500;

/// One step into a value.
enum Step<'t> {
    At(i128, &'t Term),
    Field(&'t str),
}

impl<'p> Machine<'p> {
    pub(super) fn note(&mut self, point: Point) {
        if let Some(trace) = self.trace.as_mut().filter(|trace| self.depth == 0 && trace.len() < TRACED) {
            trace.push((point, self.state.clone()));
        }
    }

    /// Binds a pattern's variables if it matches.
    fn matches(&mut self, pat: &Pat, value: &Value, term: &Term) -> Flow<bool> {
        Ok(match (pat, value) {
            (Pat::Any, _) | (Pat::Record(..), Value::Unit) => true,
            (Pat::Bind(var), _) => {
                self.state.push((var.clone(), value.clone().typed(|| var.ty())));
                true
            }
            (Pat::Between(least, most), _) => self.eval(least)? <= *value && *value <= self.eval(most)?,
            (Pat::Record(name, fields), _) if ["Ghost", "Tracked"].contains(&&**name) && fields.len() == 1 => {
                self.matches(&fields[0].1, value, term)?
            }
            (Pat::Record(name, fields), Value::Record(record)) => {
                let mut all = Program::last_segment(name) == &*record.variant;
                for (field, inner) in fields {
                    all = all && self.matches(inner, record.fields.get(field).ok_or(Halt::Undefined)?, term)?;
                }
                all
            }
            (Pat::Either(cases), _) => {
                cases.iter().try_fold(false, |any, case| Ok(any || self.matches(case, value, term)?))?
            }
            _ => return Err(Halt::Unsupported(term.span.clone())),
        })
    }

    /// The place that a term names.
    pub(super) fn place(&mut self, term: &Term) -> Flow<&mut Value> {
        let (mut steps, mut base, ghost) = (Vec::new(), term.bare(), self.ghost);
        while base.var().is_none() {
            steps.push(match &base.op {
                Op::Index => Step::At(self.integer(&base.args[1])?, base),
                Op::Field(name) => Step::Field(name),
                _ => return Err(Halt::Unsupported(term.span.clone())),
            });
            base = base.args[0].bare();
        }
        let known = self.state.iter_mut().rfind(|known| Some(&known.0) == base.var());
        let mut place = &mut known.ok_or_else(|| Halt::Unsupported(term.span.clone()))?.1;
        for step in steps.into_iter().rev() {
            place = match (step, place) {
                (Step::At(at, index), Value::Seq(items)) => {
                    let item = usize::try_from(at).ok().and_then(|at| Arc::make_mut(items).get_mut(at));
                    let fault = || Halt::Fault(index.span.clone(), "the index is out of bounds");
                    item.ok_or_else(|| if ghost { Halt::Undefined } else { fault() })?
                }
                (Step::Field(name), Value::Record(record)) => {
                    Arc::make_mut(record).fields.get_mut(name).ok_or(Halt::Undefined)?
                }
                _ => return Err(Halt::Unsupported(term.span.clone())),
            };
        }
        Ok(place)
    }

    pub(super) fn assign(&mut self, target: &Term, value: Value) -> Flow<()> {
        let (program, place) = (self.program, self.place(target)?);
        *place = match (&*place, value) {
            (Value::Int(_, width), Value::Int(new, _)) if width.0.is_some() => Value::Int(new, *width),
            (_, value) => value.typed(|| program.ty(target)),
        };
        Ok(())
    }

    /// Runs `work`, and forgets the variables that it declares.
    fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let height = self.state.len();
        let result = work(self);
        self.state.truncate(height);
        result
    }

    fn condition(&mut self, term: &Term) -> Flow<bool> {
        self.eval(term)?.truth().ok_or_else(|| Halt::Unsupported(term.span.clone()))
    }

    pub(super) fn control(&mut self, term: &Term) -> Flow {
        let args = &term.args[..];
        match &term.op {
            Op::Site(site) => self.note(Point::Site(*site)),
            Op::Block => return self.scoped(|this| args.iter().try_fold(Value::Unit, |_, part| this.eval(part))),
            Op::If => {
                return self
                    .scoped(|this| if this.condition(&args[0])? { this.eval(&args[1]) } else { this.eval(&args[2]) });
            }
            Op::Test(pattern) => {
                let value = self.eval(&args[0])?;
                return self.matches(&pattern.pat, &value, term).map(Value::Bool);
            }
            Op::Match(patterns) => {
                let value = self.eval(&args[0])?;
                return self.scoped(|this| {
                    for (pattern, arm) in patterns.iter().zip(args[1..].chunks(2)) {
                        if this.matches(&pattern.pat, &value, term)? && this.condition(&arm[0])? {
                            return this.eval(&arm[1]);
                        }
                    }
                    Err(Halt::Unsupported(term.span.clone()))
                });
            }
            Op::Let(pattern) => match args {
                [] => self.state.extend(pattern.vars.iter().map(|var| (var.clone(), Value::Unit))),
                // A copy would not see the writes through a reference.
                [_, ..] if pattern.vars.iter().any(|var| var.ty().is("&mut")) => {
                    return Err(Halt::Unsupported(term.span.clone()));
                }
                [init, otherwise @ ..] => {
                    let value = self.eval(init)?;
                    if !self.matches(&pattern.pat, &value, term)? {
                        return self.eval(otherwise.first().ok_or(Halt::Undefined)?);
                    }
                }
            },
            Op::Assign => {
                let value = self.eval(&args[1])?;
                self.assign(&args[0], value)?;
            }
            Op::Loop(number) => self.scoped(|this| this.cycle(*number, term))?,
            Op::Break(number) => return Err(Halt::Break(*number)),
            Op::Continue(number) => return Err(Halt::Continue(*number)),
            Op::Return => return Err(Halt::Return(self.eval(&args[0])?)),
            Op::Try => {
                return match self.eval(&args[0])? {
                    Value::Record(record) if ["Some", "Ok"].contains(&&*record.variant) => {
                        Ok(record.fields["0"].clone())
                    }
                    failure => Err(Halt::Return(failure)),
                };
            }
            Op::Assert if self.judge(&args[0])? == Some(false) => {
                return Err(Halt::Fault(args[0].span.clone(), "the assertion is false"));
            }
            Op::Assume => match self.judge(&args[0])? {
                Some(false) => return Err(Halt::Void),
                truth => self.guessed |= truth.is_none(),
            },
            Op::Ghost => return self.ghost_code(&args[0]),
            _ => {}
        }
        Ok(Value::Unit)
    }

    /// Ghost code that is not understood leaves its variables unknown, and the run goes on.
    fn ghost_code(&mut self, code: &Term) -> Flow {
        let outer = std::mem::replace(&mut self.ghost, true);
        let result = self.eval(code);
        self.ghost = outer;
        if let Err(Halt::Undefined | Halt::Unsupported(_)) = result {
            for var in self.program.changes(code) {
                self.state.iter_mut().filter(|known| known.0 == var).for_each(|known| known.1 = Value::Unit);
            }
            self.guessed |= code.nodes().any(|node| node.op == Op::Assume || node.callee() == Some("admit"));
            return Ok(Value::Unit);
        }
        result
    }

    /// The values that a `for` goes through: those of a range, or else of a list.
    fn course(&mut self, over: &Term) -> Flow<(Value, i128, i128)> {
        if over.op == Op::Range {
            return Ok((Value::Unit, self.integer(&over.args[0])?, self.integer(&over.args[1])?));
        }
        let list = if over.is_method("iter") || over.is_method("into_iter") { &over.args[0] } else { over };
        match self.eval(list)? {
            Value::Seq(items) => Ok((Value::Seq(items.clone()), 0, items.len() as i128)),
            _ => Err(Halt::Unsupported(over.span.clone())),
        }
    }

    fn cycle(&mut self, number: usize, node: &Term) -> Flow<()> {
        let cycle = &self.function.loops[number];
        for (var, first) in if self.trace.is_some() { &cycle.changed[..] } else { &[] } {
            let value = self.eval(&var.term());
            self.state.extend(value.map(|value| (first.clone(), value)));
        }
        let (mut seen, course) =
            (State::new(), cycle.counter.as_ref().map(|_| self.course(&node.args[0])).transpose()?);
        if let Some((counter, (_, start, _))) = cycle.counter.as_ref().zip(course.as_ref()) {
            self.state.push((counter.clone(), Value::int(*start).typed(|| counter.ty())));
        }
        for round in 1u64.. {
            self.note(Point::Head(number));
            // Brent's way to find a cycle.
            let is_stuck = round == 64 && self.is_endless(number, node) || round > 64 && is_same(&self.state, &seen);
            if is_stuck && !self.guessed && self.function.must_terminate() {
                return Err(Halt::Fault(cycle.start..cycle.header_end, "the loop never ends"));
            } else if round >= 64 && round.is_power_of_two() {
                seen.clone_from(&self.state);
            }
            if !self.round(number, node, course.as_ref())? {
                break;
            }
        }
        self.note(Point::Exit(number));
        Ok(())
    }

    /// Whether a loop has no way out but a condition on what it does not change.
    fn is_endless(&self, number: usize, node: &Term) -> bool {
        let is_way_out = |part: &Term| {
            matches!(part.op, Op::Return | Op::Break(_) | Op::Continue(_) | Op::Try | Op::Assume | Op::Opaque(_))
        };
        let is_unknown_call =
            |part: &Term| part.callee().is_some_and(|name| !MUTATORS.contains(&name) && name != "len");
        let is_plain =
            !node.nodes().any(|part| is_way_out(part) || is_unknown_call(part) && self.program.resolve(part).is_none());
        is_plain && self.function.loops[number].counter.is_none() && !node.args[0].mentions(&self.program.changes(node))
    }

    /// Runs a loop from its head once. Says whether it is back there.
    pub(super) fn once(&mut self, number: usize) -> Flow<bool> {
        let node = self.function.loop_node(number);
        let course = self.function.loops[number].counter.as_ref().map(|_| self.course(&node.args[0])).transpose()?;
        self.round(number, node, course.as_ref())
    }

    fn round(&mut self, number: usize, node: &Term, course: Option<&(Value, i128, i128)>) -> Flow<bool> {
        let cycle = &self.function.loops[number];
        let counter = cycle.counter.as_ref().map(|counter| counter.term());
        let at = counter.as_ref().map(|counter| self.integer(counter)).transpose()?.unwrap_or(0);
        let result = self.scoped(|this| {
            match course.zip(cycle.binds.as_ref()) {
                Some(((_, _, end), _)) if at >= *end => return Err(Halt::Break(number)),
                Some(((Value::Seq(items), ..), pattern)) => {
                    this.matches(&pattern.pat, items.get(at as usize).ok_or(Halt::Void)?, node)?;
                }
                None if !this.condition(&node.args[0])? => return Err(Halt::Break(number)),
                _ => {}
            }
            this.eval(&node.args[1])
        });
        match result {
            Err(Halt::Break(target)) if target == number => return Ok(false),
            Err(Halt::Continue(target)) if target == number => {}
            other => drop(other?),
        }
        counter.iter().try_for_each(|counter| self.assign(counter, Value::int(at + 1)))?;
        Ok(true)
    }

    pub(super) fn call(&mut self, term: &Term) -> Flow {
        let name = match &term.op {
            Op::Path(path) => Program::last_segment(path),
            _ => term.callee().unwrap_or("view"),
        };
        let is_method = matches!(term.op, Op::Method(_) | Op::View);
        let ghost = self.ghost;
        self.ghost |= name == "Ghost";
        let values: Flow<Vec<Value>> = term
            .args
            .iter()
            .map(|arg| self.eval(if arg.op == Op::Borrow(true) { &arg.args[0] } else { arg }))
            .collect();
        self.ghost = ghost;
        let mut values = values?;
        let callee = match values.first().filter(|_| is_method) {
            Some(Value::Record(record)) => self.program.find(name, Some(&record.ty)),
            Some(_) => None,
            None => self.program.resolve(term),
        };
        match callee {
            Some(callee) if callee.params.len() == values.len() => self.invoke(callee, term, values),
            _ if is_method && !self.ghost && MUTATORS.contains(&name) => {
                // Without a second owner, the receiver changes in place.
                values.remove(0);
                self.mutate(term, name, values)
            }
            _ if is_method => self.library(term, name, &values),
            _ => self.free_function(term, name, values),
        }
    }

    /// Runs `work` with only the parameters of `callee` in scope. Gives their last values too.
    pub(super) fn framed<T>(
        &mut self,
        callee: &'p Function,
        values: Vec<Value>,
        work: impl FnOnce(&mut Self) -> Flow<T>,
    ) -> Flow<(T, State)> {
        if self.depth >= DEPTH {
            return Err(Halt::Void);
        }
        let outer =
            (std::mem::replace(&mut self.state, entry(callee, values)), std::mem::replace(&mut self.function, callee));
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        self.function = outer.1;
        let last = std::mem::replace(&mut self.state, outer.0);
        Ok((result?, last))
    }

    fn invoke(&mut self, callee: &'p Function, term: &Term, values: Vec<Value>) -> Flow {
        if callee.mode == Mode::Spec {
            let body = callee.body.as_ref().filter(|_| !callee.has("external_body")).ok_or(Halt::Undefined)?;
            let outer = std::mem::replace(&mut self.ghost, true);
            let result = self.framed(callee, values, |this| this.returned(body));
            self.ghost = outer;
            self.guessed |= callee.partial;
            return Ok(result?.0.typed(|| callee.result.ty()));
        }
        let is_own = std::ptr::eq(callee, self.function) && self.depth == 0;
        let (result, last) = self.framed(callee, values, |this| {
            for condition in &callee.requires {
                if this.judge(condition)? == Some(false) {
                    // A wrong call of a lemma is a wrong proof, and says nothing of the code.
                    let is_code = callee.mode == Mode::Exec;
                    return Err(if is_code {
                        Halt::Fault(term.span.clone(), "the call breaks a precondition")
                    } else {
                        Halt::Undefined
                    });
                }
            }
            this.callee(callee, term).map_err(|halt| match halt {
                Halt::Fault(..) => Halt::Void,
                Halt::Unsupported(_) if !is_own => Halt::Unsupported(term.span.clone()),
                other => other,
            })
        })?;
        for ((param, arg), (_, value)) in callee.params.iter().zip(&term.args).zip(last) {
            if param.ty().is("&mut") {
                self.assign(arg, value)?;
            }
        }
        Ok(result)
    }

    /// What a function gives whose precondition holds. Without code to run, a result is made to fit its contract.
    fn callee(&mut self, callee: &'p Function, term: &Term) -> Flow {
        let first = self.state.clone();
        match callee.body.as_ref().filter(|_| callee.mode == Mode::Exec).map(|body| self.finish(body)) {
            None if callee.result.ty().is("()") && callee.mode == Mode::Proof => Ok(Value::Unit),
            None | Some(Err(Halt::Unsupported(_))) => {
                (self.state, self.guessed) = (first, true);
                self.invent_result(callee).ok_or_else(|| Halt::Unsupported(term.span.clone()))
            }
            Some(result) => result,
        }
    }

    fn returned(&mut self, body: &Term) -> Flow {
        match self.eval(body) {
            Err(Halt::Return(value)) => Ok(value),
            other => other,
        }
    }

    /// Runs the function's body, and checks its postconditions.
    pub(super) fn finish(&mut self, body: &Term) -> Flow {
        let function = self.function;
        let result = match self.returned(body) {
            // A lemma can be false whatever its proof says.
            Err(Halt::Undefined | Halt::Unsupported(_))
                if function.mode == Mode::Proof && function.result.ty().is("()") =>
            {
                self.guessed |= body.nodes().any(|node| node.op == Op::Assume || node.callee() == Some("admit"));
                Value::Unit
            }
            other => other?.typed(|| function.result.ty()),
        };
        self.state.push((function.result.clone(), result.clone()));
        for condition in &function.ensures {
            if self.judge(condition)? == Some(false) {
                return Err(Halt::Fault(condition.span.clone(), "the postcondition is false"));
            }
        }
        Ok(result)
    }
}

/// Numbers are compared first, as lists can be long.
fn is_same(a: &State, b: &State) -> bool {
    a.iter().zip(b).all(|(a, b)| a.1.number() == b.1.number()) && a == b
}

/// The state in which a function starts.
pub fn entry(function: &Function, values: Vec<Value>) -> State {
    let mut state: State =
        function.params.iter().zip(values).map(|(param, value)| (param.clone(), value.typed(|| param.ty()))).collect();
    for (param, first) in &function.olds {
        state.extend(state.iter().find(|known| known.0 == *param).map(|known| (first.clone(), known.1.clone())));
    }
    state
}

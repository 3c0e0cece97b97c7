//! The value of an expression.

use std::sync::Arc;

use super::value::{Aside, Value, limits, range};
use crate::syntax::{Bin, Binder, Function, Op, Program, Span, Term, Ty, Var};

/// The steps that one specification may take on a stored state.
const SPEC_FUEL: u64 = 30_000;

/// The variables in scope with their values, the latest last.
pub type State = Vec<(Var, Value)>;

/// A place of a function at which states are noted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Point {
    Site(usize),
    /// Before each test of a loop's condition.
    Head(usize),
    /// Where a loop is left, other than by `return`.
    Exit(usize),
}

/// Why an expression has no value.
#[derive(Debug, Clone)]
pub enum Halt {
    /// It is left unspecified, as a read past the end is.
    Undefined,
    /// The interpreter does not know what is here.
    Unsupported(Span),
    /// The run says nothing about the function: an assumption is false, a callee is at fault, or it is too long.
    Void,
    /// The code is wrong here.
    Fault(Span, &'static str),
    Break(usize),
    Continue(usize),
    Return(Value),
}

pub type Flow<T = Value> = Result<T, Halt>;

pub struct Machine<'p> {
    pub program: &'p Program,
    pub function: &'p Function,
    pub state: State,
    pub fuel: u64,
    /// Whether the code is a specification or a proof, where integers do not overflow.
    pub ghost: bool,
    /// Whether some answer rests on a sample.
    pub guessed: bool,
    /// How many calls deep the run is.
    pub depth: usize,
    /// The states of the outermost call, if they are wanted.
    pub trace: Option<Vec<(Point, State)>>,
    pub random: fastrand::Rng,
}

impl<'p> Machine<'p> {
    pub fn new(program: &'p Program, function: &'p Function) -> Self {
        let random = fastrand::Rng::with_seed(1);
        Self {
            program,
            function,
            state: State::new(),
            fuel: 0,
            ghost: true,
            guessed: false,
            depth: 0,
            trace: None,
            random,
        }
    }

    /// Makes `state` the one that [`Machine::value`] works on.
    pub fn enter(&mut self, state: &State) -> &mut Self {
        self.state.clone_from(state);
        self
    }

    /// The value of a specification.
    pub fn value(&mut self, term: &Term) -> Option<Value> {
        let height = self.state.len();
        (self.fuel, self.ghost) = (SPEC_FUEL, true);
        let value = self.eval(term).ok();
        self.state.truncate(height);
        value
    }

    pub fn holds(&mut self, term: &Term) -> Option<bool> {
        self.value(term)?.truth()
    }

    pub fn number(&mut self, term: &Term) -> Option<i128> {
        self.value(term)?.number()
    }

    /// The truth of a specification in the course of a run.
    pub(super) fn judge(&mut self, term: &Term) -> Flow<Option<bool>> {
        let (height, ghost) = (self.state.len(), std::mem::replace(&mut self.ghost, true));
        let truth = self.maybe(term);
        self.state.truncate(height);
        self.ghost = ghost;
        truth
    }

    /// A condition's truth, where ghost code may leave it open.
    pub(super) fn maybe(&mut self, term: &Term) -> Flow<Option<bool>> {
        match self.eval(term) {
            Ok(value) => Ok(value.truth()),
            Err(Halt::Undefined | Halt::Unsupported(_)) if self.ghost => Ok(None),
            Err(halt) => Err(halt),
        }
    }

    pub(super) fn integer(&mut self, term: &Term) -> Flow<i128> {
        self.eval(term)?.number().ok_or_else(|| Halt::Unsupported(term.span.clone()))
    }

    pub(super) fn evals(&mut self, terms: &[Term]) -> Flow<Vec<Value>> {
        terms.iter().map(|term| self.eval(term)).collect()
    }

    /// A fault in executable code, and an unspecified value in ghost code.
    pub(super) fn fault(&self, term: &Term, what: &'static str) -> Halt {
        if self.ghost { Halt::Undefined } else { Halt::Fault(term.span.clone(), what) }
    }

    pub(super) fn eval(&mut self, term: &Term) -> Flow {
        self.fuel = self.fuel.checked_sub(1).ok_or(Halt::Void)?;
        let (args, unsupported) = (&term.args[..], || Halt::Unsupported(term.span.clone()));
        Ok(match &term.op {
            Op::Int(value) => Value::int(*value),
            Op::Bool(value) => Value::Bool(*value),
            Op::Var(var) => self.state.iter().rfind(|known| known.0 == *var).ok_or_else(unsupported)?.1.clone(),
            Op::Deref | Op::Borrow(false) | Op::Trigger => self.eval(&args[0])?,
            Op::Not => match self.eval(&args[0])? {
                Value::Bool(value) => Value::Bool(!value),
                Value::Int(value, width @ Aside(Some((true, _)))) => Value::Int(!value, width),
                Value::Int(value, width @ Aside(Some((false, bits @ ..128)))) => {
                    Value::Int(limits((false, bits)).1 - value, width)
                }
                _ => return Err(unsupported()),
            },
            Op::Neg => {
                let value = self.eval(&args[0])?;
                self.arithmetic(term, Bin::Sub, Value::int(0), value)?
            }
            Op::Binary(op @ (Bin::And | Bin::Or | Bin::Implies)) => {
                let (left, decisive) = (self.maybe(&args[0])?, *op == Bin::Or);
                if left == Some(decisive) {
                    return Ok(Value::Bool(*op != Bin::And));
                }
                let right = self.eval(&args[1])?;
                if left.is_none() && right != Value::Bool(*op != Bin::And) {
                    return Err(Halt::Undefined);
                } else {
                    right
                }
            }
            Op::Binary(op) => {
                let (left, right) = (self.eval(&args[0])?, self.eval(&args[1])?);
                if op.is_arithmetic() || op.is_bitwise() {
                    self.arithmetic(term, *op, left, right)?
                } else {
                    self.compare(term, *op, &left, &right)?
                }
            }
            Op::Cast(ty) => {
                let value = self.eval(&args[0])?;
                self.cast(term, &value, self.program.aliases.get(&ty.name).unwrap_or(ty))?
            }
            Op::Index => match (self.eval(&args[0])?, self.eval(&args[1])?) {
                (Value::Seq(items), Value::Int(at, _)) => {
                    let item = usize::try_from(at).ok().and_then(|at| items.get(at));
                    item.ok_or_else(|| self.fault(term, "the index is out of bounds"))?.clone()
                }
                (Value::Map(entries), key) => entries.get(&key).ok_or(Halt::Undefined)?.clone(),
                _ => return Err(unsupported()),
            },
            Op::Field(name) | Op::Arrow(name) => match self.eval(&args[0])? {
                Value::Record(record) => {
                    let plain = || record.fields.get(name.strip_prefix(&*record.variant)?.strip_prefix('_')?);
                    record.fields.get(name).or_else(plain).ok_or(Halt::Undefined)?.clone()
                }
                _ => return Err(unsupported()),
            },
            Op::Is(name) => match self.eval(&args[0])? {
                Value::Record(record) => Value::Bool(record.variant == *name),
                _ => return Err(unsupported()),
            },
            Op::Tuple if args.is_empty() => Value::Unit,
            Op::Tuple => Value::numbered("", "", self.evals(args)?),
            Op::List(name) if &**name == "set" => Value::set(self.evals(args)?),
            Op::List(_) => Value::seq(self.evals(args)?),
            Op::Repeat => {
                let (item, count) = (self.eval(&args[0])?, self.integer(&args[1])?);
                Value::seq(vec![item; self.afford(count)?])
            }
            Op::Struct(path, names) => {
                let (ty, declared) = self.program.variant(path).ok_or_else(unsupported)?;
                let (mut values, mut fields) = (self.evals(args)?, Vec::new());
                if let Some(Value::Record(rest)) = values.split_off(names.len()).first() {
                    fields.extend(rest.fields.clone());
                }
                let typed =
                    |name| declared.iter().find(|field| field.0 == name).map_or_else(Ty::hole, |field| field.1.clone());
                fields.extend(
                    names.iter().zip(values).map(|(name, value)| (name.clone(), value.typed(|| typed(name.clone())))),
                );
                Value::record(ty, Program::last_segment(path), fields)
            }
            Op::Bind(Binder::Closure, _) => Value::Closure(Aside(Arc::new((term.clone(), self.state.clone())))),
            Op::Bind(binder, vars) => self.quantifier(term, *binder, vars)?,
            Op::Path(_) | Op::Call(_) | Op::Method(_) | Op::View => self.call(term)?,
            Op::Borrow(true) | Op::Range | Op::Triggers | Op::Opaque(_) => return Err(unsupported()),
            _ => self.control(term)?,
        })
    }

    /// A count as a size, paid for in fuel.
    pub(super) fn afford(&mut self, count: i128) -> Flow<usize> {
        self.fuel = u64::try_from(count).ok().and_then(|count| self.fuel.checked_sub(count)).ok_or(Halt::Void)?;
        Ok(count as usize)
    }

    fn compare(&mut self, term: &Term, op: Bin, left: &Value, right: &Value) -> Flow {
        let is_plain = |value: &Value| matches!(value, Value::Int(..) | Value::Bool(_));
        if !is_plain(left) || !is_plain(right) {
            let is_closure = |value: &Value| matches!(value, Value::Closure(_));
            let is_ordering = !matches!(op, Bin::Eq | Bin::Ne | Bin::Same);
            if is_ordering
                || std::mem::discriminant(left) != std::mem::discriminant(right)
                || left.parts().any(is_closure)
            {
                return Err(Halt::Unsupported(term.span.clone()));
            }
            // Executable equality is whatever the type's author made it.
            self.guessed |=
                !self.ghost && matches!(left, Value::Record(record) if self.program.data.contains_key(&record.ty));
        }
        let order = left.cmp(right);
        Ok(Value::Bool(match op {
            Bin::Ne => order.is_ne(),
            Bin::Lt => order.is_lt(),
            Bin::Le => order.is_le(),
            Bin::Gt => order.is_gt(),
            Bin::Ge => order.is_ge(),
            _ => order.is_eq(),
        }))
    }

    pub(super) fn cast(&self, term: &Term, value: &Value, ty: &Ty) -> Flow {
        let number = value.number().or(value.truth().map(i128::from)).filter(|_| ty.is("int") || range(ty).is_some());
        let number = number.ok_or_else(|| Halt::Unsupported(term.span.clone()))?;
        match (range(ty), ty.width()) {
            (Some((least, most)), width) if number < least || number > most => {
                let width = width.filter(|width| !self.ghost && width.1 < 128).ok_or(Halt::Undefined)?;
                Ok(Value::Int(wrap(number, width), Aside(Some(width))))
            }
            (_, width) => Ok(Value::Int(number, Aside(width))),
        }
    }

    pub(super) fn arithmetic(&mut self, term: &Term, op: Bin, left: Value, right: Value) -> Flow {
        let (a, b, own, other) = match (&left, &right, op) {
            (Value::Int(a, own), Value::Int(b, other), _) => (*a, *b, own.0, other.0),
            (Value::Seq(_), _, Bin::Add) => return self.library(term, "add", &[left, right]),
            (Value::Set(_), _, Bin::Add) => return self.library(term, "union", &[left, right]),
            (Value::Set(_), _, Bin::Sub) => return self.library(term, "difference", &[left, right]),
            (Value::Bool(a), Value::Bool(b), Bin::BitAnd) => return Ok(Value::Bool(a & b)),
            (Value::Bool(a), Value::Bool(b), Bin::BitOr) => return Ok(Value::Bool(a | b)),
            _ => return Err(Halt::Unsupported(term.span.clone())),
        };
        let is_shift = matches!(op, Bin::Shl | Bin::Shr);
        let width =
            if is_shift { own } else { own.or(other) }.filter(|_| !self.ghost || op.is_bitwise() || op == Bin::Rem);
        let result = match op {
            Bin::Div | Bin::Rem if b == 0 => return Err(self.fault(term, "the divisor is zero")),
            _ if is_shift && (b < 0 || b >= width.map_or(127, |width| width.1.into())) => {
                return Err(self.fault(term, "the shift is out of range"));
            }
            Bin::Add => a.checked_add(b),
            Bin::Sub => a.checked_sub(b),
            Bin::Mul => a.checked_mul(b),
            Bin::Div if self.ghost => a.checked_div_euclid(b),
            Bin::Rem if self.ghost => a.checked_rem_euclid(b),
            Bin::Div => a.checked_div(b),
            Bin::Rem => a.checked_rem(b),
            Bin::BitAnd => Some(a & b),
            Bin::BitOr => Some(a | b),
            Bin::BitXor => Some(a ^ b),
            Bin::Shr => Some(a >> b),
            _ => match width.filter(|width| width.1 < 128) {
                Some(width) => Some(wrap(a << b, width)),
                None => a.checked_mul(1 << b).filter(|shifted| shifted.abs() < 1 << 31),
            },
        };
        match (result, width.map(limits)) {
            (Some(value), Some((least, most))) if value < least || value > most => {
                Err(self.fault(term, "the arithmetic overflows"))
            }
            (Some(value), _) => Ok(Value::Int(value, Aside(width))),
            (None, _) => Err(Halt::Undefined),
        }
    }
}

/// The low bits of a number, as a value of a width below 128.
pub fn wrap(number: i128, width: (bool, u32)) -> i128 {
    let least = limits(width).0;
    number.wrapping_sub(least).rem_euclid(1 << width.1) + least
}

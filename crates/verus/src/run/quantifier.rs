//! Quantifiers, by going through the values that their conditions allow.

use super::Value;
use super::machine::{Flow, Halt, Machine};
use super::value::{Aside, range};
use crate::syntax::{Bin, Binder, Op, Term, Var};

/// The widest range that is gone through whole.
const WIDEST: i128 = 200_000;
/// How many values stand for a wider one.
const SAMPLE: i128 = 10;

/// The conditions outside which a quantifier's body does not matter.
pub fn conditions(quantifier: &Term) -> Vec<Term> {
    if let Op::Bind(Binder::Forall, _) = quantifier.op {
        quantifier.range_and_claim().0
    } else {
        quantifier.args[0].conjuncts()
    }
}

impl Machine<'_> {
    /// The greatest value of the first of `open` that the conditions allow; with `sign` -1, the least.
    fn bound(&mut self, open: &[Var], conditions: &[Term], sign: i128) -> Option<i128> {
        let mut best = range(&open[0].ty()).map(|limits| if sign > 0 { limits.1 } else { limits.0 });
        for (op, left, right) in conditions.iter().filter_map(Term::binary) {
            for (op, own, other) in [(op, left, right), (op.mirrored(), right, left)] {
                let (own, shift) = match own.binary() {
                    Some((Bin::Add, inner, step)) if step.number().is_some() => (inner, step.number().unwrap_or(0)),
                    _ => (own, 0),
                };
                let gap = match if sign > 0 { op } else { op.mirrored() } {
                    _ if own.bare().var() != Some(&open[0]) => continue,
                    Bin::Lt => 1,
                    Bin::Le | Bin::Eq => 0,
                    _ => continue,
                };
                let limit = match open[1..].iter().position(|var| other.bare().var() == Some(var)) {
                    Some(at) => {
                        let mut rest = open[1..].to_vec();
                        rest.swap(0, at);
                        self.bound(&rest, conditions, sign)
                    }
                    None if other.mentions(open) => None,
                    None => self.integer(other).ok(),
                };
                let limit = limit.map(|limit| limit.saturating_sub(gap * sign).saturating_sub(shift));
                best = [best, limit].into_iter().flatten().reduce(if sign > 0 { Ord::min } else { Ord::max });
            }
        }
        best
    }

    /// The values to try for the first of `open`, and whether no other can matter.
    pub(super) fn domain(&mut self, open: &[Var], conditions: &[Term]) -> (Vec<Value>, bool) {
        let (var, ty) = (&open[0], open[0].ty());
        if ty.is("bool") {
            return (vec![Value::Bool(false), Value::Bool(true)], true);
        }
        let is_membership = |test: &&Term| {
            (test.is_method("contains") || test.is_method("contains_key"))
                && test.args.get(1).and_then(Term::var) == Some(var)
                && !test.args[0].mentions(open)
        };
        match conditions.iter().map(Term::bare).find(is_membership).map(|test| self.eval(&test.args[0])) {
            Some(Ok(Value::Seq(items))) => return (items.to_vec(), true),
            Some(Ok(Value::Set(items))) => return (items.iter().cloned().collect(), true),
            Some(Ok(Value::Map(entries))) => return (entries.keys().cloned().collect(), true),
            _ if ty.is_known() && !ty.is_integer() && range(&ty).is_none() && ty.name.len() > 1 => {
                return (Vec::new(), false);
            }
            _ => {}
        }
        let (least, most) = (self.bound(open, conditions, -1), self.bound(open, conditions, 1));
        let (least, most) = (least.unwrap_or(i128::MIN), most.unwrap_or(i128::MAX));
        let typed = |number| Value::Int(number, Aside(ty.width()));
        if most.saturating_sub(least) < WIDEST.min(self.fuel as i128 / 8) {
            return ((least..=most).map(typed).collect(), true);
        }
        let start = (-2).clamp(least, most);
        let around = self.state.iter().flat_map(|known| known.1.parts()).filter_map(Value::number);
        let mut numbers: Vec<i128> = (start..start.saturating_add(SAMPLE)).chain(around).collect();
        numbers.retain(|number| (least..=most).contains(number));
        numbers.sort_unstable();
        numbers.dedup();
        (numbers.into_iter().map(typed).collect(), false)
    }

    /// Values for `open` that give the body the truth `wanted`.
    fn witness(
        &mut self,
        open: &[Var],
        conditions: &[Term],
        body: &Term,
        wanted: bool,
        doubts: &mut Doubts,
    ) -> Flow<Option<Vec<Value>>> {
        let Some(var) = open.first() else {
            let truth = self.maybe(body)?;
            (doubts.unknown, doubts.known) = (doubts.unknown || truth.is_none(), doubts.known || truth.is_some());
            return Ok((truth == Some(wanted)).then(Vec::new));
        };
        let ((values, complete), height) = (self.domain(open, conditions), self.state.len());
        doubts.sampled |= !complete;
        for value in values {
            self.state.push((var.clone(), value.clone()));
            let found = self.witness(&open[1..], conditions, body, wanted, doubts);
            self.state.truncate(height);
            if let Some(others) = found? {
                return Ok(Some([vec![value], others].concat()));
            }
        }
        Ok(None)
    }

    pub(super) fn quantifier(&mut self, term: &Term, binder: Binder, vars: &[Var]) -> Flow {
        let (wanted, mut doubts) = (binder != Binder::Forall, Doubts::default());
        let found = self.witness(vars, &conditions(term), &term.args[0], wanted, &mut doubts)?;
        self.guessed |= binder == Binder::Choose || (found.is_none() && doubts.sampled);
        match found {
            Some(mut values) if binder == Binder::Choose && values.len() == 1 => Ok(values.remove(0)),
            _ if binder == Binder::Choose => Err(Halt::Undefined),
            Some(_) => Ok(Value::Bool(wanted)),
            None if if doubts.sampled { !doubts.known } else { doubts.unknown } => Err(Halt::Undefined),
            None => Ok(Value::Bool(!wanted)),
        }
    }
}

/// What a search without a witness met.
#[derive(Default)]
struct Doubts {
    sampled: bool,
    unknown: bool,
    known: bool,
}

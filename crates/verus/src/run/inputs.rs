//! Random values, and changes to them that make a condition true.

use std::sync::Arc;

use super::control::entry;
use super::machine::Machine;
use super::quantifier::conditions;
use super::value::{Aside, range};
use super::{State, Value};
use crate::syntax::{Bin, Binder, Function, Op, Term, Ty, Var};

/// How the values of one run are drawn.
#[derive(Debug, Clone)]
pub struct Style {
    /// The numbers of the program.
    pub constants: Vec<i128>,
    /// Most integers are within this distance of zero.
    pub spread: i128,
    pub negative: bool,
    /// The share of integers that are at or next to a constant, and of those at the limits of their type.
    pub special: f32,
    pub extreme: f32,
    /// The usual length of a sequence.
    pub length: usize,
    pub sorted: bool,
    /// Whether all lengths are the usual one, integers outside sequences too, and the elements are alike.
    pub huge: bool,
}

impl Style {
    pub fn plain() -> Self {
        Self {
            constants: Vec::new(),
            spread: 9,
            negative: true,
            special: 0.0,
            extreme: 0.0,
            length: 3,
            sorted: false,
            huge: false,
        }
    }
}

impl Machine<'_> {
    fn draw_integer(&mut self, ty: &Ty, style: &Style, depth: usize) -> Value {
        let (least, most) = range(ty).unwrap_or((i64::MIN.into(), i64::MAX.into()));
        let (most, random) = (most.min(u64::MAX.into()), &mut self.random);
        let number = match random.f32() {
            _ if style.huge && depth == 0 && random.u8(..4) > 0 => style.length as i128,
            chance if chance < style.extreme => {
                if least < 0 && random.bool() {
                    least.max(i64::MIN.into()) + random.i128(0..2)
                } else {
                    most - random.i128(0..2)
                }
            }
            chance if chance < style.extreme + style.special && !style.constants.is_empty() => {
                let constant = style.constants[random.usize(..style.constants.len())];
                constant.saturating_add([0, 0, -1, 1][random.usize(..4)])
            }
            _ if ty.is("char") => 97 + random.i128(0..=style.spread.min(25)),
            _ if depth == 0 && random.bool() => random.i128(0..=style.length as i128 + 1),
            _ => random.i128(if style.negative && least < 0 { -style.spread } else { 0 }..=style.spread),
        };
        Value::Int(number.clamp(least, most), Aside(ty.width()))
    }

    /// A random value. A type parameter stands for `int`.
    pub(super) fn draw(&mut self, ty: &Ty, style: &Style, depth: usize) -> Option<Value> {
        let ty = self.program.aliases.get(&ty.peeled().name).unwrap_or(ty).peeled().clone();
        let count = match depth {
            0 | 1 if ty.is("[;]") => {
                let written = &ty.args[1].name;
                let constant = || self.program.find(written, None)?.body.as_ref()?.number();
                usize::try_from(written.parse().ok().or_else(constant)?).ok().filter(|&count| count <= 4096)?
            }
            _ if depth > 6 || ty.is("[;]") => return None,
            0 if style.huge || self.random.u8(..3) > 0 => style.length,
            0 | 1 => self.random.usize(..=style.length.min(6) + 1),
            _ => self.random.usize(..3),
        };
        let some = |this: &mut Self, at: usize| -> Option<Vec<Value>> {
            let first = this.draw(&ty.arg(at), style, depth + 1)?;
            (0..count)
                .map(|_| if style.huge { Some(first.clone()) } else { this.draw(&ty.arg(at), style, depth + 1) })
                .collect()
        };
        let own =
            |name: &str, fields: &[usize]| (name.into(), fields.iter().map(|&at| ("0".into(), ty.arg(at))).collect());
        let variants = match &*ty.name {
            "bool" => return Some(Value::Bool(self.random.bool())),
            _ if ty.is_integer() || ty.is("char") => return Some(self.draw_integer(&ty, style, depth)),
            _ if ty.is_sequence() => {
                let mut items = some(self, 0)?;
                if style.sorted {
                    items.sort();
                }
                return Some(Value::seq(items));
            }
            "Set" | "HashSet" | "HashSetWithView" => return some(self, 0).map(Value::set),
            "Map" | "HashMap" | "HashMapWithView" => {
                return Some(Value::Map(Arc::new(some(self, 0)?.into_iter().zip(some(self, 1)?).collect())));
            }
            "()" if ty.args.is_empty() => return Some(Value::Unit),
            "()" => {
                return Some(Value::numbered(
                    "",
                    "",
                    ty.args.iter().map(|arg| self.draw(arg, style, depth + 1)).collect::<Option<Vec<_>>>()?,
                ));
            }
            "Option" => vec![own("None", &[]), own("Some", &[0]), own("Some", &[0])],
            "Result" => vec![own("Ok", &[0]), own("Err", &[1])],
            name if name.len() == 1 && !ty.is("_") && !self.program.data.contains_key(name) => {
                return Some(self.draw_integer(&Ty::int(), style, depth));
            }
            _ => self.program.variants(&ty)?,
        };
        self.guessed |= self.program.functions.iter().any(|function| function.has("type_invariant"));
        let start = self.random.usize(..variants.len().max(1));
        // A variant that nests too deeply gives way to the next.
        variants.iter().cycle().skip(start).take(variants.len()).find_map(|(variant, fields)| {
            let is_struct = variants.len() == 1 && depth == 0;
            let inner =
                if is_struct && fields.iter().all(|field| !self.program.data.contains_key(&field.1.peeled().name)) {
                    0
                } else {
                    depth + 1
                };
            let fields = fields.iter().map(|(name, ty)| Some((name.clone(), self.draw(ty, style, inner)?)));
            Some(Value::record(&ty.name, variant, fields.collect::<Option<Vec<_>>>()?))
        })
    }

    /// Changes the variables among `free` until all `conditions` hold. False if they surely do not.
    pub(super) fn satisfy(&mut self, conditions: &[Term], free: &[Var], style: &Style) -> bool {
        let guessed = self.guessed;
        for _ in 0..5 {
            let truths: Vec<_> =
                conditions.iter().map(|condition| self.judge(condition).unwrap_or(Some(false))).collect();
            if !truths.contains(&Some(false)) {
                self.guessed |= truths.contains(&None);
                return true;
            }
            conditions.iter().for_each(|condition| self.force(condition, free, style, 0));
            self.guessed = guessed;
        }
        false
    }

    /// Arguments that meet the function's precondition, and what it assumes of them.
    pub(super) fn arguments(&mut self, style: &Style) -> Option<State> {
        let function = self.function;
        let now: Vec<_> = function.olds.iter().map(|(param, first)| (first.clone(), param.term())).collect();
        let opening = function.body.iter().flat_map(|body| &body.args).filter(|part| part.op == Op::Ghost);
        let assumed = opening.flat_map(Term::nodes).filter(|node| node.op == Op::Assume).map(|node| &node.args[0]);
        let assumed =
            assumed.filter(|claim| claim.substitute(&now).free().iter().all(|var| function.params.contains(var)));
        let conditions: Vec<Term> =
            function.requires.iter().chain(assumed).flat_map(|term| term.substitute(&now).conjuncts()).collect();
        self.state.clear();
        for param in &function.params {
            // A value that cannot be drawn may well go unused.
            let value = self.draw(&param.ty(), style, 0);
            self.guessed |= value.is_none();
            self.state.push((param.clone(), value.unwrap_or(Value::Unit)));
        }
        self.ghost = true;
        self.satisfy(&conditions, &function.params, style)
            .then(|| entry(function, self.state.iter().map(|known| known.1.clone()).collect()))
    }

    /// A result, and new values for what is borrowed, that meet the postconditions of the function being called.
    pub(super) fn invent_result(&mut self, callee: &Function) -> Option<Value> {
        let (style, ghost) = (Style::plain(), std::mem::replace(&mut self.ghost, true));
        let free: Vec<Var> =
            callee.params.iter().filter(|param| param.ty().is("&mut")).chain([&callee.result]).cloned().collect();
        let drawn = self.draw(&callee.result.ty(), &style, 0);
        let fits = drawn.is_some_and(|value| {
            self.state.push((callee.result.clone(), value));
            self.satisfy(&callee.ensures, &free, &style)
        });
        self.ghost = ghost;
        fits.then(|| self.state.pop()).flatten().map(|known| known.1)
    }

    /// Tries to make a condition true.
    fn force(&mut self, condition: &Term, free: &[Var], style: &Style, depth: usize) {
        if depth > 12 || self.judge(condition).unwrap_or(Some(true)) == Some(true) {
            return;
        }
        let parts = match (&condition.op, &condition.args[..]) {
            (Op::Binary(Bin::And), parts) | (Op::Trigger, parts) => parts.to_vec(),
            (Op::Binary(Bin::Or), parts) => vec![parts[self.random.usize(..2)].clone()],
            (Op::Binary(Bin::Implies), [_, claim]) => vec![claim.clone()],
            (Op::If, [test, yes, no]) => {
                vec![if self.judge(test).is_ok_and(|truth| truth == Some(true)) { yes } else { no }.clone()]
            }
            (Op::Binary(op), [left, right]) => {
                let mut sides = [(*op, left, right), (op.mirrored(), right, left)];
                sides.rotate_left(usize::from(!style.huge && self.random.bool()));
                sides.into_iter().find_map(|(op, side, other)| self.relate(side, op, other, free, style));
                return;
            }
            (Op::Bind(binder, vars), [body, ..]) => {
                return self.each_instance(vars, &conditions(condition), *binder == Binder::Forall, &mut |this| {
                    this.force(body, free, style, depth + 1);
                });
            }
            (Op::Not, [inner]) => match self.program.unfold(inner).unwrap_or(inner.clone()).negated() {
                opposite if opposite.op == Op::Not => vec![inner.bin(Bin::Eq, &Term::truth(false))],
                opposite => vec![opposite],
            },
            (Op::Method(_), [list, item]) if condition.is_method("contains") => {
                let at = self.integer(&list.length()).map_or(0, |length| self.random.i128(0..length.max(1)));
                vec![list.index(&Term::int(at)).bin(Bin::Eq, item)]
            }
            _ => vec![self.program.unfold(condition).unwrap_or_else(|| condition.bin(Bin::Eq, &Term::truth(true)))],
        };
        parts.iter().for_each(|part| self.force(part, free, style, depth + 1));
    }

    /// Does `work` for `all` values of a quantifier's variables, or else for one.
    fn each_instance(&mut self, open: &[Var], conditions: &[Term], all: bool, work: &mut dyn FnMut(&mut Self)) {
        let Some(var) = open.first() else { return work(self) };
        let (mut values, height) = (self.domain(open, conditions).0, self.state.len());
        if !all {
            values = self.random.choice(values).into_iter().collect();
        }
        for value in values {
            self.state.push((var.clone(), value));
            self.each_instance(&open[1..], conditions, all, work);
            self.state.truncate(height);
            if self.fuel == 0 {
                break;
            }
        }
    }

    /// Changes `side` so that it stands in a relation to `other`.
    fn relate(&mut self, side: &Term, op: Bin, other: &Term, free: &[Var], style: &Style) -> Option<()> {
        let limit = self.eval(other).ok()?;
        let slack = if style.huge || self.random.bool() { 0 } else { self.random.i128(0..=style.spread.min(6)) };
        let shift = match op {
            Bin::Eq | Bin::Same | Bin::Iff => return self.set(side, limit, free, style),
            Bin::Lt => -1 - slack,
            Bin::Le => -slack,
            Bin::Gt | Bin::Ne => 1 + slack,
            Bin::Ge => slack,
            _ => return None,
        };
        self.set(side, Value::int(limit.number()?.checked_add(shift)?), free, style)
    }

    /// Gives a term a value, by changing a variable in it.
    fn set(&mut self, term: &Term, value: Value, free: &[Var], style: &Style) -> Option<()> {
        let term = term.bare();
        if let Some((op, left, right)) = term.binary() {
            let (goal, a, b) = (value.number()?, self.integer(left).ok()?, self.integer(right).ok()?);
            let (first, second) = match op {
                Bin::Add => (goal.checked_sub(b), goal.checked_sub(a)),
                Bin::Sub => (goal.checked_add(b), a.checked_sub(goal)),
                Bin::Mul => (goal.checked_div(b), goal.checked_div(a)),
                Bin::Div => (goal.checked_mul(b), None),
                Bin::Rem => (a.checked_rem_euclid(b).and_then(|rest| (a - rest).checked_add(goal)), None),
                _ => return None,
            };
            let mut sides = [(left, first), (right, second)];
            sides.rotate_left(self.random.usize(..2));
            return sides.into_iter().find_map(|(side, goal)| self.set(side, Value::int(goal?), free, style));
        }
        let is_length = term.is_method("len");
        let target = if is_length { term.args[0].bare() } else { term };
        let ty = self.program.ty(target);
        target.root().filter(|root| free.contains(root))?;
        let value = match (self.eval(target).ok()?, value) {
            (Value::Seq(items), Value::Int(length, _)) if is_length && !ty.peeled().is("[;]") => {
                let length = usize::try_from(length).ok().filter(|&length| length <= style.length.max(40) * 2)?;
                let mut items = items.to_vec();
                while items.len() < length {
                    items.push(
                        items.first().filter(|_| style.huge).cloned().or_else(|| self.draw(&ty.arg(0), style, 1))?,
                    );
                }
                Value::seq(items.into_iter().take(length))
            }
            (Value::Int(..), Value::Int(number, _)) => {
                let (least, most) = range(ty.peeled()).or(ty.is_known().then_some((i128::MIN, i128::MAX)))?;
                Value::int(Some(number).filter(|number| (least..=most).contains(number))?)
            }
            (Value::Bool(_), value @ Value::Bool(_)) => value,
            (old, new) if std::mem::discriminant(&old) == std::mem::discriminant(&new) => new,
            _ => return None,
        };
        self.assign(target, value).ok()
    }
}

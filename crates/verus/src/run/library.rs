//! The functions of Rust's and Verus's standard libraries.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Value;
use super::machine::{Flow, Halt, Machine, wrap};
use super::value::{Aside, limits};
use crate::syntax::{Bin, Op, Program, Term, Ty};

const OUT_OF_BOUNDS: &str = "the index is out of bounds";
/// Copies of a longer sequence cost more fuel, which bounds the memory of a recursion that holds one at each level.
const LONG: usize = 5000;

/// A position from 0 up to but not including `end`.
fn position(value: &Value, end: usize) -> Option<usize> {
    usize::try_from(value.number()?).ok().filter(|&at| at < end)
}

impl Machine<'_> {
    /// Constants, constructors and functions that the program does not declare.
    pub(super) fn free_function(&mut self, term: &Term, name: &str, values: Vec<Value>) -> Flow {
        let (Op::Path(path) | Op::Call(path)) = &term.op else { return Err(Halt::Undefined) };
        let (owner, unsupported) =
            (Program::qualifier(path).unwrap_or_default(), || Halt::Unsupported(term.span.clone()));
        if let Some((ty, fields)) = self.program.variant(path) {
            return Ok(Value::numbered(
                ty,
                name,
                values.into_iter().zip(fields).map(|(value, field)| value.typed(|| field.1.clone())),
            ));
        } else if owner.is_empty() && self.program.by_name.contains_key(name) {
            return Err(unsupported());
        }
        let numbers: Vec<i128> = values.iter().map_while(Value::number).collect();
        Ok(match (owner, name, &values[..], &numbers[..]) {
            (_, "MIN" | "MAX", [], _) => {
                let width = Ty::named(owner).width().filter(|&width| width != (false, 128)).ok_or_else(unsupported)?;
                Value::Int(if name == "MIN" { limits(width).0 } else { limits(width).1 }, Aside(Some(width)))
            }
            ("" | "Option", "Some" | "None", ..) => Value::numbered("Option", name, values),
            ("" | "Result", "Ok" | "Err", ..) => Value::numbered("Result", name, values),
            ("Vec" | "VecDeque" | "String" | "Seq", "new" | "empty", [], _)
            | ("Vec" | "VecDeque", "with_capacity", ..) => Value::seq([]),
            ("Seq", "new", [_, make], [count]) => {
                let count = self.afford(*count)?;
                Value::seq((0..count).map(|at| self.apply(make, &[Value::int(at as i128)])).collect::<Flow<Vec<_>>>()?)
            }
            ("Set" | "HashSet" | "HashSetWithView", "empty" | "new", [], _) => Value::set([]),
            ("Map" | "HashMap" | "HashMapWithView", "empty" | "new", [], _) => Value::Map(Arc::default()),
            ("Box" | "Rc" | "Arc", "new", [value], _) | ("", "Ghost" | "Tracked" | "slice_to_vec", [value], _) => {
                value.clone()
            }
            ("", "slice_subrange", ..) => self.library(term, "subrange", &values)?,
            ("", "min", [a, b], [_, _]) => a.min(b).clone(),
            ("", "max", [a, b], [_, _]) => a.max(b).clone(),
            ("", "abs", _, [value]) => Value::int(value.saturating_abs()),
            ("", "pow", _, [base, exponent]) => power(*base, *exponent)?,
            ("", "pow2", _, [exponent]) => power(2, *exponent)?,
            ("", "admit", ..) => return Err(Halt::Void),
            ("", "arbitrary", ..) => return Err(Halt::Undefined),
            _ => return Err(unsupported()),
        })
    }

    fn apply(&mut self, closure: &Value, values: &[Value]) -> Flow {
        let Value::Closure(Aside(closure)) = closure else { return Err(Halt::Undefined) };
        let Op::Bind(_, params) = &closure.0.op else { return Err(Halt::Undefined) };
        let outer = std::mem::replace(&mut self.state, closure.1.clone());
        self.state.extend(params.iter().cloned().zip(values.iter().cloned()));
        let result = self.eval(&closure.0.args[0]);
        self.state = outer;
        result
    }

    /// The items for which a closure is true.
    fn sifted<'v>(&mut self, items: impl IntoIterator<Item = &'v Value>, test: &Value) -> Flow<Vec<Value>> {
        let mut kept = Vec::new();
        for item in items {
            if self.apply(test, std::slice::from_ref(item))?.truth().ok_or(Halt::Undefined)? {
                kept.push(item.clone());
            }
        }
        Ok(kept)
    }

    /// A method that changes its receiver.
    pub(super) fn mutate(&mut self, term: &Term, name: &str, mut values: Vec<Value>) -> Flow {
        let outside = || Halt::Fault(term.span.clone(), OUT_OF_BOUNDS);
        if matches!(values.last(), Some(Value::Int(_, Aside(None)))) && ["set", "push", "insert"].contains(&name) {
            let last = values.pop().map(|last| last.typed(|| self.program.ty(&term.args[0]).arg(0)));
            values.extend(last);
        }
        if name == "append" && term.args.len() == 2 {
            self.assign(&term.args[1], Value::seq([]))?;
        }
        let items = match (self.place(&term.args[0])?, name, &values[..]) {
            (Value::Seq(items), ..) => Arc::make_mut(items),
            (Value::Set(items), "insert", [item]) => return Ok(Value::Bool(Arc::make_mut(items).insert(item.clone()))),
            (Value::Set(items), "remove", [item]) => return Ok(Value::Bool(Arc::make_mut(items).remove(item))),
            (Value::Map(entries), "insert", [key, value]) => {
                return Ok(Value::option(Arc::make_mut(entries).insert(key.clone(), value.clone())));
            }
            (Value::Map(entries), "remove", [key]) => return Ok(Value::option(Arc::make_mut(entries).remove(key))),
            _ => return Err(Halt::Unsupported(term.span.clone())),
        };
        let length = items.len();
        let within = |at: &Value| position(at, length).ok_or_else(outside);
        let up_to = |at: &Value| position(at, length + 1).ok_or_else(outside);
        match (name, &values[..]) {
            ("set", [at, item]) => items[within(at)?] = item.clone(),
            ("push" | "push_back", [item]) => items.push(item.clone()),
            ("push_front", [item]) => items.insert(0, item.clone()),
            ("insert", [at, item]) => items.insert(up_to(at)?, item.clone()),
            ("swap", [a, b]) => items.swap(within(a)?, within(b)?),
            ("clear", []) => items.clear(),
            ("truncate", [at]) => items.truncate(position(at, length).unwrap_or(length)),
            ("append" | "extend_from_slice", [Value::Seq(more)]) if more.len() < 1 << 20 => {
                items.extend(more.iter().cloned())
            }
            ("resize", [count, item]) => items.resize(position(count, 1 << 16).ok_or(Halt::Void)?, item.clone()),
            ("pop" | "pop_back", []) => return Ok(Value::option(items.pop())),
            ("pop_front", []) => return Ok(Value::option((length > 0).then(|| items.remove(0)))),
            ("remove", [at]) => return Ok(items.remove(within(at)?)),
            ("swap_remove", [at]) => return Ok(items.swap_remove(within(at)?)),
            ("split_off", [at]) => return Ok(Value::seq(items.split_off(up_to(at)?))),
            _ => return Err(Halt::Unsupported(term.span.clone())),
        }
        Ok(Value::Unit)
    }

    /// A method that leaves its receiver, the first value, as it is.
    pub(super) fn library(&mut self, term: &Term, name: &str, values: &[Value]) -> Flow {
        let (receiver, rest) = (&values[0], &values[1..]);
        let is_declared = matches!(receiver, Value::Record(record) if self.program.data.contains_key(&record.ty));
        let found = match (receiver, name) {
            (Value::Closure(_), "") => return self.apply(receiver, rest),
            (_, "view" | "clone" | "to_vec" | "as_slice" | "as_ref" | "as_str") if !is_declared => {
                Some(receiver.clone())
            }
            (Value::Seq(items), _) => self.of_sequence(term, name, items, rest)?,
            (Value::Set(items), "filter") if rest.len() == 1 => Some(Value::set(self.sifted(items.iter(), &rest[0])?)),
            (Value::Set(_) | Value::Map(_), _) => {
                self.guessed |= name == "choose";
                of_collection(receiver, name, rest)
            }
            (Value::Int(..), _) => self.of_integer(term, name, values),
            (Value::Record(record), _) if !is_declared => {
                let (inner, is_good) = (record.fields.get("0"), ["Some", "Ok"].contains(&&*record.variant));
                match (name, rest) {
                    ("is_some" | "is_ok" | "is_Some" | "is_Ok", []) => Some(Value::Bool(is_good)),
                    ("is_none" | "is_err" | "is_None" | "is_Err", []) => Some(Value::Bool(!is_good)),
                    ("unwrap" | "get_Some_0" | "get_Ok_0", []) if is_good => inner.cloned(),
                    ("unwrap", []) => return Err(self.fault(term, "there is nothing to unwrap")),
                    ("unwrap_or", [other]) => inner.filter(|_| is_good).or(Some(other)).cloned(),
                    _ => None,
                }
            }
            _ => None,
        };
        found.ok_or_else(|| Halt::Unsupported(term.span.clone()))
    }

    fn of_integer(&mut self, term: &Term, name: &str, values: &[Value]) -> Option<Value> {
        let (Value::Int(a, width), [_, other @ Value::Int(b, _)]) = (&values[0], values) else { return None };
        let (style, operation) = name.split_once('_').unwrap_or(("", name));
        let op = match operation {
            "min" => return Some(values[0].clone().min(other.clone())),
            "max" => return Some(values[0].clone().max(other.clone())),
            "add" => Bin::Add,
            "sub" => Bin::Sub,
            "mul" => Bin::Mul,
            _ => return None,
        };
        let exact = self.arithmetic(term, op, Value::int(*a), Value::int(*b)).ok()?.number()?;
        let bounds = limits(width.0.filter(|width| width.1 < 128)?);
        match style {
            "wrapping" => Some(Value::Int(wrap(exact, width.0?), *width)),
            "saturating" => Some(Value::Int(exact.clamp(bounds.0, bounds.1), *width)),
            "checked" => {
                Some(Value::option((bounds.0..=bounds.1).contains(&exact).then_some(Value::Int(exact, *width))))
            }
            _ => None,
        }
    }

    fn of_sequence(&mut self, term: &Term, name: &str, items: &[Value], rest: &[Value]) -> Flow<Option<Value>> {
        let (length, outside) = (items.len(), self.fault(term, OUT_OF_BOUNDS));
        let within = |at: &Value| position(at, length).ok_or_else(|| outside.clone());
        let up_to = |at: &Value| position(at, length + 1).ok_or_else(|| outside.clone());
        let part = |from: usize, to: usize| {
            items.get(from..to).map(|part| Value::seq(part.to_vec())).ok_or_else(|| outside.clone())
        };
        if !matches!(name, "len" | "is_empty" | "index" | "last" | "first" | "get") {
            self.afford(if length > LONG { 2 * length } else { length / 4 } as i128)?;
        }
        Ok(Some(match (name, rest) {
            ("len" | "unicode_len", []) => Value::size(length),
            ("is_empty", []) => Value::Bool(length == 0),
            ("index" | "get_char" | "spec_index", [at]) => items[within(at)?].clone(),
            ("get", [at]) => Value::option(position(at, length).map(|at| items[at].clone())),
            ("first" | "last", []) => {
                let item = if name == "first" { items.first() } else { items.last() }.cloned();
                if self.ghost { item.ok_or(Halt::Undefined)? } else { Value::option(item) }
            }
            ("subrange", [from, to]) => part(up_to(from)?, up_to(to)?)?,
            ("take", [to]) => part(0, up_to(to)?)?,
            ("skip", [from]) => part(up_to(from)?, length)?,
            ("drop_last", []) => part(0, length.wrapping_sub(1))?,
            ("drop_first", []) => part(1, length)?,
            ("push", [item]) => Value::seq([items, std::slice::from_ref(item)].concat()),
            ("add", [Value::Seq(more)]) => Value::seq([items, more].concat()),
            ("update", [at, item]) => {
                Value::seq([&items[..within(at)?], std::slice::from_ref(item), &items[within(at)? + 1..]].concat())
            }
            ("insert", [at, item]) => {
                Value::seq([&items[..up_to(at)?], std::slice::from_ref(item), &items[up_to(at)?..]].concat())
            }
            ("remove", [at]) => Value::seq([&items[..within(at)?], &items[within(at)? + 1..]].concat()),
            ("reverse", []) if self.ghost => Value::seq(items.iter().rev().cloned()),
            ("contains", [item]) => Value::Bool(items.contains(item)),
            ("no_duplicates", []) => {
                Value::Bool(items.iter().collect::<std::collections::BTreeSet<_>>().len() == length)
            }
            ("to_set", []) => Value::set(items.iter().cloned()),
            ("to_multiset", []) => {
                let count = |item: &Value| Value::int(items.iter().filter(|other| *other == item).count() as i128);
                Value::Map(Arc::new(items.iter().map(|item| (item.clone(), count(item))).collect::<BTreeMap<_, _>>()))
            }
            ("min", []) if self.ghost => items.iter().min().ok_or(Halt::Undefined)?.clone(),
            ("max", []) if self.ghost => items.iter().max().ok_or(Halt::Undefined)?.clone(),
            ("filter", [test]) => Value::seq(self.sifted(items, test)?),
            ("map" | "map_values", [change]) => {
                let skipped = usize::from(name == "map_values");
                let each = items
                    .iter()
                    .enumerate()
                    .map(|(at, item)| self.apply(change, &[Value::int(at as i128), item.clone()][skipped..]));
                Value::seq(each.collect::<Flow<Vec<_>>>()?)
            }
            ("fold_left", [start, step]) => {
                items.iter().try_fold(start.clone(), |sum, item| self.apply(step, &[sum, item.clone()]))?
            }
            ("fold_right", [step, start]) => {
                items.iter().try_rfold(start.clone(), |sum, item| self.apply(step, &[item.clone(), sum]))?
            }
            _ => return Ok(None),
        }))
    }
}

fn power(base: i128, exponent: i128) -> Flow {
    u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent)).map(Value::int).ok_or(Halt::Undefined)
}

/// A method of a set or a map. Those that multisets share with maps under another meaning are left out.
fn of_collection(receiver: &Value, name: &str, rest: &[Value]) -> Option<Value> {
    Some(match (receiver, name, rest) {
        (Value::Set(_), "finite", []) => Value::Bool(true),
        (Value::Set(items), "len", []) => Value::size(items.len()),
        (Value::Set(items), "is_empty", []) => Value::Bool(items.is_empty()),
        (Value::Set(items), "choose", []) => items.first()?.clone(),
        (Value::Set(items), "contains", [item]) => Value::Bool(items.contains(item)),
        (Value::Set(items), "insert", [item]) => Value::set(items.iter().chain([item]).cloned()),
        (Value::Set(items), "remove", [item]) => Value::set(items.iter().filter(|own| *own != item).cloned()),
        (Value::Set(items), "union", [Value::Set(other)]) => Value::set(items.union(other).cloned()),
        (Value::Set(items), "intersect", [Value::Set(other)]) => Value::set(items.intersection(other).cloned()),
        (Value::Set(items), "difference", [Value::Set(other)]) => Value::set(items.difference(other).cloned()),
        (Value::Set(items), "subset_of", [Value::Set(other)]) => Value::Bool(items.is_subset(other)),
        (Value::Set(items), "disjoint", [Value::Set(other)]) => Value::Bool(items.is_disjoint(other)),
        (Value::Map(entries), "contains_key" | "contains", [key]) => Value::Bool(entries.contains_key(key)),
        (Value::Map(entries), "dom", []) => Value::set(entries.keys().cloned()),
        (Value::Map(entries), "values", []) => Value::set(entries.values().cloned()),
        (Value::Map(entries), "index", [key]) => entries.get(key)?.clone(),
        (Value::Map(entries), "get", [key]) => Value::option(entries.get(key).cloned()),
        (Value::Map(entries), "count", [key]) => entries.get(key).cloned().unwrap_or(Value::int(0)),
        (Value::Map(entries), "insert", [key, value]) => Value::Map(Arc::new(
            entries.iter().chain([(key, value)]).map(|(key, value)| (key.clone(), value.clone())).collect(),
        )),
        _ => return None,
    })
}

//! The values of a run.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use super::State;
use crate::syntax::{Name, Term, Ty};

/// How many elements of a sequence are shown.
const SHOWN: usize = 40;

/// What a value carries that takes no part in comparisons.
#[derive(Debug, Clone, Copy, Default)]
pub struct Aside<T>(pub T);

impl<T> PartialEq for Aside<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl<T> Eq for Aside<T> {}

impl<T> PartialOrd for Aside<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Aside<T> {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

/// Whether a machine integer is signed, and its bits.
pub type Width = Option<(bool, u32)>;

/// The least and the greatest value of a width. That of `u128` is cut to what is computed with.
pub fn limits((signed, bits): (bool, u32)) -> (i128, i128) {
    let most = i128::MAX >> (128 - bits).saturating_sub(u32::from(!signed));
    (if signed { -most - 1 } else { 0 }, most)
}

/// The values of a type, if it is a bounded kind of integer.
pub fn range(ty: &Ty) -> Option<(i128, i128)> {
    match &*ty.name {
        "nat" => Some((0, i128::MAX)),
        "char" => Some((0, 0xd7ff)),
        _ => ty.width().map(limits),
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Record {
    /// Empty for a tuple.
    pub ty: Name,
    pub variant: Name,
    /// In the order of their names.
    pub fields: BTreeMap<Name, Value>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Value {
    Unit,
    Bool(bool),
    Int(i128, Aside<Width>),
    Seq(Arc<Vec<Value>>),
    Set(Arc<BTreeSet<Value>>),
    /// A multiset is a map to counts.
    Map(Arc<BTreeMap<Value, Value>>),
    Record(Arc<Record>),
    Closure(Aside<Arc<(Term, State)>>),
}

impl Value {
    pub fn int(value: i128) -> Self {
        Self::Int(value, Aside(None))
    }

    pub fn size(value: usize) -> Self {
        Self::Int(value as i128, Aside(Some((false, 64))))
    }

    pub fn seq(items: impl IntoIterator<Item = Value>) -> Self {
        Self::Seq(Arc::new(items.into_iter().collect()))
    }

    pub fn set(items: impl IntoIterator<Item = Value>) -> Self {
        Self::Set(Arc::new(items.into_iter().collect()))
    }

    pub fn record(ty: &str, variant: &str, fields: impl IntoIterator<Item = (Name, Value)>) -> Self {
        Self::Record(Arc::new(Record { ty: ty.into(), variant: variant.into(), fields: fields.into_iter().collect() }))
    }

    /// A record whose fields have numbers for names.
    pub fn numbered(ty: &str, variant: &str, fields: impl IntoIterator<Item = Value>) -> Self {
        Self::record(ty, variant, fields.into_iter().enumerate().map(|(at, field)| (at.to_string().into(), field)))
    }

    pub fn option(value: Option<Value>) -> Self {
        Self::numbered("Option", if value.is_some() { "Some" } else { "None" }, value)
    }

    pub fn number(&self) -> Option<i128> {
        if let Self::Int(value, _) = self { Some(*value) } else { None }
    }

    pub fn truth(&self) -> Option<bool> {
        if let Self::Bool(value) = self { Some(*value) } else { None }
    }

    /// An integer that has no width yet gets that of `ty`.
    pub fn typed(self, ty: impl FnOnce() -> Ty) -> Self {
        match self {
            Self::Int(value, Aside(None)) => Self::Int(value, Aside(ty().peeled().width())),
            other => other,
        }
    }

    /// It and every value inside it, up to a few hundred.
    pub fn parts(&self) -> impl Iterator<Item = &Value> {
        let mut stack = vec![self];
        let next = move || {
            stack.pop().inspect(|value| match value {
                Self::Seq(items) => stack.extend(items.iter().take(SHOWN)),
                Self::Set(items) => stack.extend(items.iter()),
                Self::Map(entries) => stack.extend(entries.iter().flat_map(|entry| [entry.0, entry.1])),
                Self::Record(record) => stack.extend(record.fields.values()),
                _ => {}
            })
        };
        std::iter::from_fn(next).take(400)
    }

    /// As Rust writes a value of `ty`.
    pub fn show(&self, ty: &Ty) -> String {
        match self {
            Self::Int(code, _) if ty.peeled().is("char") => {
                format!("{:?}", char::from_u32(*code as u32).unwrap_or_default())
            }
            Self::Seq(items) if items.len() > SHOWN && items.iter().all(|item| *item == items[0]) => {
                format!("[{}; {}]", items[0].show(&ty.arg(0)), items.len())
            }
            Self::Seq(items) => {
                format!("[{}]", items.iter().map(|item| item.show(&ty.arg(0))).collect::<Vec<_>>().join(", "))
            }
            other => other.to_string(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let join = |parts: &mut dyn Iterator<Item = String>| parts.collect::<Vec<_>>().join(", ");
        match self {
            Self::Unit => f.write_str("()"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(value, _) => value.fmt(f),
            Self::Seq(_) => f.write_str(&self.show(&Ty::hole())),
            Self::Set(items) => write!(f, "{{{}}}", join(&mut items.iter().map(Self::to_string))),
            Self::Map(entries) => {
                write!(f, "{{{}}}", join(&mut entries.iter().map(|(key, value)| format!("{key}: {value}"))))
            }
            Self::Record(record) if record.fields.is_empty() => f.write_str(&record.variant),
            Self::Record(record) if record.fields.contains_key("0") => {
                write!(f, "{}({})", record.variant, join(&mut record.fields.values().map(Self::to_string)))
            }
            Self::Record(record) => {
                let mut fields = record.fields.iter().map(|(name, value)| format!("{name}: {value}"));
                write!(f, "{} {{ {} }}", record.variant, join(&mut fields))
            }
            Self::Closure(closure) => closure.0.0.fmt(f),
        }
    }
}

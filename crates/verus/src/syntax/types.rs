//! Types, and the type of a term, as far as they are needed to find overflow and to write specifications.

use std::fmt;
use std::sync::Arc;

use super::{Bin, Binder, Function, Mode, Name, Op, Program, Term};

/// A name with arguments. `&`, `&mut`, `()`, `[]` and `[;]` are names too, and `_` is a hole.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Ty {
    pub name: Name,
    pub args: Arc<[Ty]>,
}

impl Ty {
    pub fn of(name: &str, args: impl IntoIterator<Item = Ty>) -> Self {
        Self { name: name.into(), args: args.into_iter().collect() }
    }

    pub fn named(name: &str) -> Self {
        Self::of(name, [])
    }

    pub fn hole() -> Self {
        Self::named("_")
    }

    pub fn int() -> Self {
        Self::named("int")
    }

    pub fn is(&self, name: &str) -> bool {
        &*self.name == name
    }

    pub fn is_known(&self) -> bool {
        !self.is("_") && !self.is("{integer}") && self.args.iter().all(Self::is_known)
    }

    /// Whether it is signed, and its bits, if it is a machine integer.
    pub fn width(&self) -> Option<(bool, u32)> {
        let (sign, size) = self.name.split_at_checked(1).filter(|parts| ["i", "u"].contains(&parts.0))?;
        Some((
            sign == "i",
            if size == "size" { 64 } else { size.parse().ok().filter(|bits| (8..=128).contains(bits))? },
        ))
    }

    pub fn is_integer(&self) -> bool {
        self.width().is_some() || self.is("int") || self.is("nat") || self.is("{integer}")
    }

    /// Whether it is an executable sequence, whose view is a `Seq`.
    pub fn is_list(&self) -> bool {
        ["Vec", "[]", "[;]", "VecDeque", "String", "str"].contains(&&*self.peeled().name)
    }

    pub fn is_sequence(&self) -> bool {
        self.is_list() || self.peeled().is("Seq")
    }

    /// Whether equality on it needs extensionality.
    pub fn is_collection(&self) -> bool {
        ["Seq", "Set", "Map", "Multiset"].contains(&&*self.name)
    }

    /// Without references and boxes.
    pub fn peeled(&self) -> &Ty {
        match (&*self.name, &self.args[..]) {
            ("&" | "&mut" | "Box" | "Rc" | "Arc" | "Ghost" | "Tracked", [inner]) => inner.peeled(),
            _ => self,
        }
    }

    pub fn arg(&self, at: usize) -> Ty {
        match &*self.peeled().name {
            "String" | "str" => Self::named("char"),
            _ => self.peeled().args.get(at).cloned().unwrap_or_else(Self::hole),
        }
    }

    /// With its holes filled from `other`.
    pub fn merge(&self, other: &Ty) -> Ty {
        if self.is("_") || (self.is("{integer}") && other.is_integer()) {
            other.clone()
        } else if self.name == other.name && self.args.len() == other.args.len() {
            Self::of(&self.name, self.args.iter().zip(other.args.iter()).map(|(own, other)| own.merge(other)))
        } else {
            self.clone()
        }
    }

    /// With types in place of names.
    pub fn given(&self, values: &[(&Name, &Ty)]) -> Ty {
        let args = || Self::of(&self.name, self.args.iter().map(|arg| arg.given(values)));
        values.iter().find(|value| *value.0 == self.name).map_or_else(args, |value| value.1.clone())
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let args: Vec<String> = self.args.iter().map(Ty::to_string).collect();
        match (&*self.name, &args[..]) {
            ("&", [inner]) => write!(f, "&{inner}"),
            ("&mut", [inner]) => write!(f, "&mut {inner}"),
            ("()", [only]) => write!(f, "({only},)"),
            ("()", _) => write!(f, "({})", args.join(", ")),
            ("[]" | "[;]", _) => write!(f, "[{}]", args.join("; ")),
            ("{integer}", _) => f.write_str("_"),
            (name, []) => f.write_str(name),
            (name, _) => write!(f, "{name}<{}>", args.join(", ")),
        }
    }
}

impl Program {
    /// The type of a term in a specification, where arithmetic is on `int`.
    pub fn ty(&self, term: &Term) -> Ty {
        self.type_in(term, Mode::Spec)
    }

    pub fn type_in(&self, term: &Term, mode: Mode) -> Ty {
        let of = |at: usize| term.args.get(at).map_or_else(Ty::hole, |arg| self.type_in(arg, mode));
        let generic = |function: &Function| function.generic && !function.result.ty().is_integer();
        if let Some(function) = self.resolve(term) {
            let ty = function.result.ty();
            return if generic(function) { self.without_parameters(&ty).merge(&of(0)) } else { ty };
        }
        match &term.op {
            Op::Int(_) => Ty::named("{integer}"),
            Op::Var(var) => var.ty(),
            Op::Cast(ty) => ty.clone(),
            Op::Path(path) | Op::Call(path) => {
                let (owner, name) = (Self::qualifier(path).unwrap_or("_"), Self::last_segment(path));
                match (owner, name) {
                    (_, "MAX" | "MIN") => Ty::named(owner),
                    (_, "Some" | "None") => Ty::of("Option", [of(0)]),
                    ("Vec" | "VecDeque" | "Seq" | "Set" | "HashSet", _) => Ty::of(owner, [Ty::hole()]),
                    ("Map" | "HashMap", _) => Ty::of(owner, [Ty::hole(), Ty::hole()]),
                    ("_", "min" | "max" | "pow") => Ty::int(),
                    ("_", "abs" | "pow2") => Ty::named("nat"),
                    _ => self.variant(path).map_or_else(Ty::hole, |variant| Ty::named(variant.0)),
                }
            }
            Op::Struct(path, _) => self.variant(path).map_or_else(Ty::hole, |variant| Ty::named(variant.0)),
            Op::Neg if mode == Mode::Spec => Ty::int(),
            Op::Not | Op::Neg | Op::Trigger => of(0),
            Op::Deref => of(0).args.first().cloned().unwrap_or_else(|| of(0)),
            Op::Borrow(mutable) => Ty::of(if *mutable { "&mut" } else { "&" }, [of(0)]),
            Op::Binary(Bin::Shl | Bin::Shr) => of(0),
            Op::Binary(op) if op.is_arithmetic() || op.is_bitwise() => {
                let (left, right) = (of(0).peeled().clone(), of(1).peeled().clone());
                let is_natural = |ty: &Ty| ty.is("nat") || ty.is("{integer}");
                match op {
                    _ if left.is_collection() => left,
                    _ if mode != Mode::Spec || op.is_bitwise() => left.merge(&right),
                    Bin::Rem => left.merge(&right),
                    Bin::Div if !left.width().is_some_and(|width| width.0) => left.merge(&right),
                    Bin::Add | Bin::Mul if left.is("nat") && is_natural(&right) => left,
                    _ => Ty::int(),
                }
            }
            Op::Bool(_) | Op::Binary(_) | Op::Is(_) | Op::Test(_) => Ty::named("bool"),
            Op::Bind(Binder::Forall | Binder::Exists, _) => Ty::named("bool"),
            Op::Bind(Binder::Choose, vars) if vars.len() == 1 => vars[0].ty(),
            Op::Index => of(0).arg(usize::from(of(0).peeled().name.ends_with("Map"))),
            Op::View => match of(0) {
                ty if ty.is_list() => Ty::of("Seq", [ty.arg(0)]),
                ty if ty.is("Ghost") || ty.is("Tracked") => ty.args.first().cloned().unwrap_or_else(Ty::hole),
                ty if ty.peeled().name.starts_with("HashSet") => Ty::of("Set", [ty.arg(0)]),
                ty if ty.peeled().name.starts_with("HashMap") => Ty::of("Map", [ty.arg(0), ty.arg(1)]),
                ty if ty.peeled().is_integer() => ty.peeled().clone(),
                _ => Ty::hole(),
            },
            Op::Field(name) | Op::Arrow(name) => self.field_type(&of(0), name),
            Op::Method(_) => self.method_type(term.callee().unwrap_or_default(), of(0)),
            Op::Tuple => Ty::of("()", (0..term.args.len()).map(of)),
            Op::List(name) => Ty::of(
                [("seq", "Seq"), ("set", "Set")].iter().find(|pair| pair.0 == &**name).map_or("Vec", |pair| pair.1),
                [of(0)],
            ),
            Op::Repeat => Ty::of("Vec", [of(0)]),
            Op::Range => of(0).merge(&of(1)),
            Op::If => of(1).merge(&of(2)),
            Op::Match(_) => (2..term.args.len()).step_by(2).fold(Ty::hole(), |ty, at| ty.merge(&of(at))),
            Op::Block => of(term.args.len().wrapping_sub(1)),
            _ => Ty::hole(),
        }
    }

    /// With holes for the names that are not types of their own.
    fn without_parameters(&self, ty: &Ty) -> Ty {
        let is_parameter =
            ty.args.is_empty() && ty.name.starts_with(char::is_uppercase) && !self.data.contains_key(&ty.name);
        if is_parameter { Ty::hole() } else { Ty::of(&ty.name, ty.args.iter().map(|arg| self.without_parameters(arg))) }
    }

    pub(super) fn field_type(&self, owner: &Ty, field: &str) -> Ty {
        let named =
            || self.variants(owner.peeled())?.into_iter().flat_map(|variant| variant.1).find(|own| &*own.0 == field);
        match field.parse() {
            Ok(at) if owner.peeled().is("()") => owner.arg(at),
            _ => named().map_or_else(Ty::hole, |field| field.1),
        }
    }

    fn method_type(&self, name: &str, receiver: Ty) -> Ty {
        let own = receiver.peeled().clone();
        match name {
            "len" | "unicode_len" => Ty::named(if own.is_collection() { "nat" } else { "usize" }),
            "is_empty" | "contains" | "contains_key" | "no_duplicates" | "finite" | "subset_of" | "is_some"
            | "is_none" => Ty::named("bool"),
            "last" | "first" | "index" | "choose" | "unwrap" | "get_char" => own.arg(0),
            "remove" | "swap_remove" if own.is_list() => own.arg(0),
            "pop" => Ty::of("Option", [own.arg(0)]),
            "to_set" | "dom" => Ty::of("Set", [own.arg(0)]),
            "to_multiset" => Ty::of("Multiset", [own.arg(0)]),
            "to_vec" => Ty::of("Vec", [own.arg(0)]),
            "map" | "map_values" => Ty::of(&own.name, [Ty::hole()]),
            "clone" | "as_slice" | "iter" | "into_iter" | "subrange" | "take" | "skip" | "drop_last" | "drop_first"
            | "push" | "add" | "update" | "filter" | "reverse" | "insert" | "remove" | "union" | "intersect"
            | "difference" | "wrapping_add" | "wrapping_sub" | "wrapping_mul" | "min" | "max" | "abs" => own,
            _ => Ty::hole(),
        }
    }
}

//! Types, as far as they are needed to find overflow and to write casts that compile.

use std::fmt;
use std::sync::Arc;

use super::{Bin, Binder, Function, Mode, Name, Op, Pat, Program, Term};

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

    fn field_type(&self, owner: &Ty, field: &str) -> Ty {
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

    /// Gives types to the variables of a function that were declared without.
    pub(super) fn infer(&self, function: &Function) {
        let Some(body) = &function.body else { return };
        for _ in 0..3 {
            self.expect(body, &function.result.ty());
            self.infer_in(function, body, if function.mode == Mode::Exec { Mode::Exec } else { Mode::Spec });
        }
    }

    fn infer_in(&self, function: &Function, term: &Term, mode: Mode) {
        let mode = if term.op == Op::Ghost { Mode::Spec } else { mode };
        let (of, exec) = (|term: &Term| self.type_in(term, mode), mode == Mode::Exec);
        term.args.iter().take(1).for_each(|arg| self.infer_in(function, arg, mode));
        match (&term.op, &term.args[..]) {
            (Op::Let(pattern) | Op::Test(pattern), [value, ..]) => {
                self.bind(&pattern.pat, &of(value));
                pattern
                    .vars
                    .iter()
                    .filter(|_| matches!(pattern.pat, Pat::Bind(_)))
                    .for_each(|var| self.expect(value, &var.ty()));
            }
            (Op::Match(patterns), [value, ..]) => {
                patterns.iter().for_each(|pattern| self.bind(&pattern.pat, &of(value)))
            }
            (Op::Loop(number), [over, _]) => {
                let ty = match &over.op {
                    Op::Range => of(over),
                    _ if over.is_method("iter") || of(over).is("&") => Ty::of("&", [of(over).arg(0)]),
                    _ => of(over).arg(0),
                };
                function.loops[*number].binds.iter().for_each(|pattern| self.bind(&pattern.pat, &ty));
            }
            (Op::Binary(Bin::Shl | Bin::Shr), _) => {}
            (Op::Assign | Op::Binary(_), [left, right]) if exec => {
                self.expect(left, &of(right));
                self.expect(right, &of(left));
            }
            (Op::Index, [list, at]) if exec && of(list).is_list() => self.expect(at, &Ty::named("usize")),
            (Op::Return, [value]) => self.expect(value, &function.result.ty()),
            (Op::Method(_), [list, rest @ .., value]) if exec && of(list).is_list() => {
                if ["push", "set", "insert", "push_back"].contains(&term.callee().unwrap_or_default()) {
                    rest.iter().for_each(|at| self.expect(at, &Ty::named("usize")));
                    self.expect(value, &of(list).arg(0));
                    self.expect(list, &Ty::of(&of(list).name, [of(value)]));
                }
            }
            (Op::Call(_) | Op::Method(_), args) if exec => {
                let params =
                    self.resolve(term).filter(|callee| !callee.generic).into_iter().flat_map(|callee| &callee.params);
                params.zip(args).for_each(|(param, arg)| self.expect(arg, &param.ty()));
            }
            _ => {}
        }
        term.args.iter().skip(1).for_each(|arg| self.infer_in(function, arg, mode));
    }

    fn bind(&self, pat: &Pat, ty: &Ty) {
        match pat {
            Pat::Bind(var) => var.refine(ty),
            Pat::Record(_, fields) => {
                for (name, inner) in fields {
                    let field = self.field_type(ty, name);
                    self.bind(inner, &if ty.is("&") { Ty::of("&", [field]) } else { field });
                }
            }
            _ => {}
        }
    }

    fn expect(&self, term: &Term, ty: &Ty) {
        let each = |args: &[Term]| args.iter().for_each(|arg| self.expect(arg, ty));
        match &term.op {
            Op::Var(var) => var.refine(ty),
            Op::Binary(op) if op.is_arithmetic() && ty.width().is_some() => each(&term.args),
            Op::If => each(&term.args[1..]),
            Op::Block => each(&term.args[term.args.len().saturating_sub(1)..]),
            Op::Borrow(_) => self.expect(&term.args[0], ty.args.first().unwrap_or(ty)),
            Op::Tuple => term.args.iter().zip(ty.args.iter()).for_each(|(arg, ty)| self.expect(arg, ty)),
            Op::Index if ty.is_integer() => self.expect(&term.args[0], &Ty::of("Vec", [ty.clone()])),
            Op::Call(path) | Op::Struct(path, _) if self.variant(path).is_some() => {
                for (at, arg) in term.args.iter().enumerate() {
                    let named = if let Op::Struct(_, fields) = &term.op { fields.get(at) } else { None };
                    self.expect(arg, &self.field_type(ty, &named.map_or(at.to_string(), Name::to_string)));
                }
            }
            _ => {}
        }
    }

    /// The view of an executable collection; any other term as it is.
    pub fn viewed(&self, term: &Term) -> Term {
        let ty = self.ty(term);
        let has_view = ty.is_list() || ty.peeled().name.starts_with("Hash");
        if has_view { Term::new(Op::View, [term.clone()]).tidy() } else { term.clone() }
    }

    /// `term` as a value of an integer type.
    pub fn coerce(&self, term: &Term, to: &Ty) -> Term {
        let own = self.ty(term);
        match &term.op {
            _ if !to.is_integer() || !to.is_known() || own == *to => term.clone(),
            Op::Int(_) => term.clone(),
            Op::Trigger => term.with([self.coerce(&term.args[0], to)]),
            _ if own.is("&") => self.coerce(&Term::new(Op::Deref, [term.clone()]), to),
            _ => term.cast(to),
        }
    }

    /// With the casts and views that a specification needs after its parts were exchanged.
    pub fn well_typed(&self, term: &Term) -> Term {
        term.rebuild(&mut |node| {
            let mut args = node.args.clone();
            let of = |at: usize| self.ty(&node.args[at]);
            let mut want = |at: usize, ty: &Ty| {
                if let Some(arg) = args.get_mut(at) {
                    *arg = if ty.is_collection() { self.viewed(arg) } else { self.coerce(arg, ty) };
                }
            };
            match (&node.op, node.callee().unwrap_or_default()) {
                (Op::View, _) if of(0).is_collection() => return node.args[0].clone(),
                (Op::Deref, _) if of(0).is_collection() || of(0).is_integer() => return node.args[0].clone(),
                (Op::Cast(ty), _) if of(0) == *ty => return node.args[0].clone(),
                (Op::Call(_) | Op::Method(_), _) if self.resolve(&node).is_some() => {
                    let params = self.resolve(&node).into_iter().flat_map(|callee| &callee.params);
                    params.enumerate().for_each(|(at, param)| want(at, &param.ty()));
                }
                (Op::Call(_), "min" | "max" | "abs") => (0..2).for_each(|at| want(at, &Ty::int())),
                (Op::Call(_), "pow") => {
                    [Ty::int(), Ty::named("nat")].iter().enumerate().for_each(|(at, ty)| want(at, ty))
                }
                (Op::Call(_), "pow2") => want(0, &Ty::named("nat")),
                (Op::Index, _) if of(0).peeled().is("Map") => want(1, &of(0).arg(0)),
                (Op::Index, _) if of(0).is_sequence() => want(1, &Ty::int()),
                (Op::Method(_), "subrange" | "take" | "skip" | "index") => (1..3).for_each(|at| want(at, &Ty::int())),
                (Op::Method(_), "push" | "contains" | "contains_key") => want(1, &of(0).arg(0)),
                (Op::Method(_), "update") => {
                    [(1, Ty::int()), (2, of(0).arg(0))].iter().for_each(|(at, ty)| want(*at, ty))
                }
                (Op::Binary(op), _) if op.is_bitwise() => {
                    let machine = [of(0), of(1)].into_iter().find(|ty| ty.width().is_some());
                    (0..2).filter(|&at| of(at).is("int")).for_each(|at| machine.iter().for_each(|ty| want(at, ty)));
                }
                (Op::Binary(Bin::Div | Bin::Rem), _) if of(0) != of(1) && node.args[1].number().is_none() => {
                    (0..2).for_each(|at| want(at, &Ty::int()));
                }
                (Op::Binary(op), _) if op.is_arithmetic() || op.is_comparison() => {
                    for at in (0..2).filter(|&at| of(at).is("&") && of(at).peeled().is_integer()) {
                        want(at, of(at).peeled());
                    }
                }
                (Op::If, _) if of(1).is_integer() && (of(1) != of(2) || !of(1).is_known()) => {
                    let ty = if of(1).is_known() && of(2).is_known() {
                        Ty::int()
                    } else {
                        of(1).merge(&of(2)).merge(&Ty::int())
                    };
                    return node.with([args[0].clone()].into_iter().chain(
                        args[1..].iter().map(
                            |branch| {
                                if self.ty(branch) == ty { branch.clone() } else { branch.cast(&ty) }
                            },
                        ),
                    ));
                }
                _ => {}
            }
            node.with(args)
        })
    }
}

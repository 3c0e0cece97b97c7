//! The types of variables that are declared without one.

use super::{Bin, Function, Mode, Name, Op, Pat, Program, Term, Ty};

impl Program {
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
            (Op::Method(_), [list, rest @ .., value])
                if exec
                    && of(list).is_list()
                    && matches!(term.callee(), Some("push" | "set" | "insert" | "push_back")) =>
            {
                rest.iter().for_each(|at| self.expect(at, &Ty::named("usize")));
                self.expect(value, &of(list).arg(0));
                self.expect(list, &Ty::of(&of(list).name, [of(value)]));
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
}

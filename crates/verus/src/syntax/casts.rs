//! The casts and views that make a specification compile.

use super::{Bin, Op, Program, Term, Ty};

impl Program {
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
                (Op::Binary(op), _)
                    if op.is_arithmetic() && node.args.iter().all(|arg| matches!(arg.op, Op::Int(_))) =>
                {
                    return node.with([args[0].cast(&Ty::int()), args[1].clone()]);
                }
                (Op::Binary(Bin::Div | Bin::Rem), _) if of(0) != of(1) && node.args[1].number().is_none() => {
                    (0..2).for_each(|at| want(at, &Ty::int()));
                }
                (Op::Binary(op), _) if op.is_arithmetic() || op.is_comparison() => {
                    for at in (0..2).filter(|&at| of(at).is("&") && of(at).peeled().is_integer()) {
                        want(at, of(at).peeled());
                    }
                }
                (Op::If, _) if of(1).is_collection() || of(2).is_collection() => {
                    (1..3).for_each(|at| want(at, &Ty::named("Seq")));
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

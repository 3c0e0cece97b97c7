//! Building, taking apart and tidying terms.

use super::{Bin, Binder, Op, Term, Ty, Var};

impl Term {
    pub fn int(value: i128) -> Self {
        Self::new(Op::Int(value), [])
    }

    pub fn truth(value: bool) -> Self {
        Self::new(Op::Bool(value), [])
    }

    pub fn unit() -> Self {
        Self::new(Op::Tuple, [])
    }

    /// Stands for a value that no specification can name.
    pub fn unnamed() -> Self {
        Self::new(Op::Opaque("".into()), [])
    }

    pub fn bin(&self, op: Bin, other: &Term) -> Self {
        Self::new(Op::Binary(op), [self.clone(), other.clone()])
    }

    pub fn method<const N: usize>(&self, name: &str, args: [&Term; N]) -> Self {
        Self::new(Op::Method(name.into()), [self].into_iter().chain(args).cloned())
    }

    pub fn length(&self) -> Self {
        self.method("len", [])
    }

    pub fn index(&self, at: &Term) -> Self {
        Self::new(Op::Index, [self.clone(), at.clone()])
    }

    pub fn field(&self, name: &str) -> Self {
        Self::new(Op::Field(name.into()), [self.clone()])
    }

    pub fn cast(&self, ty: &Ty) -> Self {
        Self::new(Op::Cast(ty.clone()), [self.clone()])
    }

    pub fn plus(&self, amount: i128) -> Self {
        match (self.number(), self.binary()) {
            _ if amount == 0 => self.clone(),
            (Some(value), _) => Self::int(value.saturating_add(amount)),
            (_, Some((op @ (Bin::Add | Bin::Sub), left, right))) if right.number().is_some() => {
                let step = right.number().unwrap_or(0);
                left.plus(if op == Bin::Add { amount.saturating_add(step) } else { amount.saturating_sub(step) })
            }
            _ => self.bin(if amount < 0 { Bin::Sub } else { Bin::Add }, &Self::int(amount.saturating_abs())),
        }
    }

    /// The sum of multiples of terms. A number among them is the constant.
    pub fn sum(parts: &[(i128, Term)]) -> Self {
        let (mut total, mut constant) = (None::<Term>, 0i128);
        let (gains, losses): (Vec<_>, Vec<_>) = parts.iter().filter(|part| part.0 != 0).partition(|part| part.0 > 0);
        for (factor, term) in gains.into_iter().chain(losses) {
            let times = |factor: i128| if factor == 1 { term.clone() } else { Self::int(factor).bin(Bin::Mul, term) };
            match (term.number(), &total) {
                (Some(value), _) => constant = constant.saturating_add(factor.saturating_mul(value)),
                (_, None) => total = Some(times(*factor)),
                (_, Some(sum)) => {
                    total = Some(sum.bin(if *factor < 0 { Bin::Sub } else { Bin::Add }, &times(factor.abs())));
                }
            }
        }
        total.map_or(Self::int(constant), |total| total.plus(constant))
    }

    pub fn all(parts: impl IntoIterator<Item = Term>) -> Self {
        let parts = parts.into_iter().filter(|part| part.op != Op::Bool(true));
        parts.reduce(|all, part| all.bin(Bin::And, &part)).unwrap_or(Self::truth(true))
    }

    pub fn implies(&self, other: &Term) -> Self {
        if self.op == Op::Bool(true) { other.clone() } else { self.bin(Bin::Implies, other) }
    }

    /// `from <= self < to`.
    pub fn within(&self, from: &Term, to: &Term) -> Self {
        from.bin(Bin::Le, self).bin(Bin::And, &self.bin(Bin::Lt, to))
    }

    /// A quantifier over the values that meet `range`.
    pub fn quantify(binder: Binder, vars: &[Var], range: &Term, claim: &Term) -> Self {
        let body = match binder {
            Binder::Forall => range.implies(claim),
            _ => Self::all(range.conjuncts().into_iter().chain([claim.clone()])),
        };
        Self::new(Op::Bind(binder, vars.into()), [body])
    }

    pub fn negated(&self) -> Self {
        match (&self.op, &self.args[..]) {
            (Op::Bool(value), _) => Self::truth(!value),
            (Op::Not, [inner]) => inner.clone(),
            (Op::Binary(Bin::Or), [left, right]) => left.negated().bin(Bin::And, &right.negated()),
            (Op::Binary(op), [left, right]) if op.is_comparison() => left.bin(op.negated().unwrap_or(*op), right),
            (Op::Bind(Binder::Exists, vars), [_, triggers @ ..]) => {
                let (range, claim) = self.range_and_claim();
                let all = Self::quantify(Binder::Forall, vars, &Self::all(range), &claim.negated());
                all.with(all.args.iter().chain(triggers).cloned())
            }
            _ => Self::new(Op::Not, [self.clone()]),
        }
    }

    pub fn number(&self) -> Option<i128> {
        match &self.op {
            Op::Int(value) => Some(*value),
            Op::Cast(_) if matches!(self.args[0].op, Op::Int(_)) => self.args[0].number(),
            _ => None,
        }
    }

    pub fn binary(&self) -> Option<(Bin, &Term, &Term)> {
        if let Op::Binary(op) = self.op { Some((op, &self.args[0], &self.args[1])) } else { None }
    }

    /// The name of the function or method that it calls, without its path and type arguments.
    pub fn callee(&self) -> Option<&str> {
        let (Op::Call(path) | Op::Method(path)) = &self.op else { return None };
        Some(super::program::last_segment(path))
    }

    pub fn is_method(&self, name: &str) -> bool {
        matches!(self.op, Op::Method(_)) && self.callee() == Some(name)
    }

    pub fn is_quantified(&self) -> bool {
        self.nodes().any(|node| matches!(node.op, Op::Bind(Binder::Forall | Binder::Exists, _)))
    }

    pub fn conjuncts(&self) -> Vec<Term> {
        match self.binary() {
            Some((Bin::And, left, right)) => [left.conjuncts(), right.conjuncts()].concat(),
            _ if self.op == Op::Bool(true) => Vec::new(),
            _ => vec![self.clone()],
        }
    }

    /// A quantifier's conditions on its variables, and what it says of those that meet them.
    pub fn range_and_claim(&self) -> (Vec<Term>, Term) {
        let (mut range, mut claim) = (Vec::new(), &self.args[0]);
        if let Op::Bind(Binder::Forall, _) = self.op {
            while let Some((Bin::Implies, condition, rest)) = claim.binary() {
                range.extend(condition.conjuncts());
                claim = rest;
            }
            return (range, claim.clone());
        }
        let (range, claims): (Vec<_>, Vec<_>) = claim.conjuncts().into_iter().partition(|part| self.is_limit(part));
        (range, Self::all(claims))
    }

    /// Whether `condition` compares a bare variable of this quantifier with something.
    pub fn is_limit(&self, condition: &Term) -> bool {
        let Op::Bind(_, vars) = &self.op else { return false };
        let is_bound = |side: &Term| side.bare().var().is_some_and(|var| vars.contains(var));
        condition.binary().is_some_and(|(op, left, right)| {
            matches!(op, Bin::Lt | Bin::Le | Bin::Gt | Bin::Ge) && (is_bound(left) || is_bound(right))
        })
    }

    /// Without the views, references, casts and marks around it.
    pub fn bare(&self) -> &Term {
        match self.op {
            Op::View | Op::Deref | Op::Borrow(_) | Op::Trigger | Op::Cast(_) => self.args[0].bare(),
            _ => self,
        }
    }

    /// Without them at any depth. Terms with one outline mostly mean the same.
    pub fn outline(&self) -> Term {
        self.rebuild(&mut |node| match &node.op {
            Op::Bind(..) => node.with([node.args[0].clone()]),
            _ => node.bare().clone(),
        })
    }

    /// The variable that a place is part of.
    pub fn root(&self) -> Option<&Var> {
        match self.bare().op {
            Op::Index | Op::Field(_) | Op::Arrow(_) => self.bare().args[0].root(),
            _ => self.bare().var(),
        }
    }

    /// Without triggers.
    pub fn unmarked(&self) -> Term {
        self.rebuild(&mut |node| match node.op {
            Op::Trigger => node.args[0].clone(),
            Op::Bind(..) => node.with([node.args[0].clone()]),
            _ => node,
        })
    }

    /// A quantifier's body with values for its variables, and without the marks that belong to it.
    pub fn instance(&self, values: &[(Var, Term)]) -> Term {
        fn unmark(node: &Term) -> Option<Term> {
            match node.op {
                Op::Trigger => Some(node.args[0].replace_with(&mut unmark)),
                Op::Bind(..) => Some(node.clone()),
                _ => None,
            }
        }
        self.replace_with(&mut unmark).substitute(values).tidy()
    }

    /// With constants folded, and reads of what was just written resolved.
    pub fn tidy(&self) -> Term {
        self.rebuild(&mut |node| match (&node.op, &node.args[..]) {
            (Op::Binary(op @ (Bin::Add | Bin::Sub)), [left, right]) if matches!(right.op, Op::Int(_)) => {
                left.plus(right.number().unwrap_or(0) * if *op == Bin::Add { 1 } else { -1 })
            }
            (Op::Binary(Bin::And), [left, right]) => Term::all([left.clone(), right.clone()]),
            (Op::Binary(Bin::Implies), [left, _]) if left.op == Op::Bool(false) => Term::truth(true),
            (Op::Binary(Bin::Implies), [left, right]) => left.implies(right),
            (Op::Binary(op @ (Bin::Eq | Bin::Ne)), [left, right])
                if left.variant().is_some() && right.variant().is_some() =>
            {
                let same = match (&left.args[..], &right.args[..]) {
                    ([a], [b]) if left.variant() == right.variant() => a.bin(Bin::Eq, b),
                    _ => Term::truth(left.variant() == right.variant()),
                };
                if *op == Bin::Eq { same } else { same.negated() }
            }
            (Op::Binary(Bin::Eq | Bin::Iff), [known, other] | [other, known]) if matches!(known.op, Op::Bool(_)) => {
                if known.op == Op::Bool(true) {
                    other.clone()
                } else {
                    other.negated()
                }
            }
            (Op::Not, [inner]) if matches!(inner.op, Op::Bool(_) | Op::Not) => inner.negated(),
            (Op::If, [condition, yes, no]) if matches!(condition.op, Op::Bool(_)) || yes == no => {
                if condition.op == Op::Bool(false) { no.clone() } else { yes.clone() }
            }
            (Op::Field(name), [tuple]) if tuple.op == Op::Tuple => {
                name.parse().ok().and_then(|at: usize| tuple.args.get(at)).unwrap_or(&node).clone()
            }
            (Op::Field(name), [record]) => match &record.op {
                Op::Struct(_, fields) => {
                    fields.iter().position(|field| field == name).map_or(&node, |at| &record.args[at]).clone()
                }
                _ => node,
            },
            (Op::Match(_) | Op::Is(_) | Op::Arrow(_) | Op::Method(_), [made, ..]) if made.variant().is_some() => {
                node.of_variant().unwrap_or(node)
            }
            (Op::Deref, [inner]) if matches!(inner.op, Op::Borrow(_)) => inner.args[0].clone(),
            (Op::View | Op::Index | Op::Method(_), [inner, rest @ ..]) if matches!(inner.op, Op::Borrow(_)) => {
                node.with([&inner.args[0]].into_iter().chain(rest).cloned())
            }
            (Op::Index, [list, at]) if list.is_method("update") && list.args[1].outline() == at.outline() => {
                list.args[2].clone()
            }
            _ => node,
        })
    }

    /// The variant that it makes, if it is one of those of `Option` and `Result`.
    fn variant(&self) -> Option<&str> {
        let (Op::Path(path) | Op::Call(path)) = &self.op else { return None };
        Some(super::program::last_segment(path)).filter(|name| ["Some", "None", "Ok", "Err"].contains(name))
    }

    /// The value of a question about a variant that is written out.
    fn of_variant(&self) -> Option<Term> {
        let (made, name) = (&self.args[0], self.args[0].variant()?);
        let question = self.callee().map(str::to_lowercase);
        match (&self.op, question.as_deref().unwrap_or_default()) {
            (Op::Is(asked), _) => Some(Term::truth(**asked == *name)),
            (Op::Arrow(_), _) | (_, "unwrap" | "get_some_0") => {
                Some(made.args.first().cloned().unwrap_or_else(Term::unnamed))
            }
            (Op::Match(patterns), _) => {
                let is_its = |pattern: &super::Pattern| {
                    pattern.text.split(|c: char| !c.is_alphanumeric()).any(|word| word == name)
                        || pattern.pat == super::Pat::Any
                };
                let (pattern, arm) = patterns.iter().zip(self.args[1..].chunks(2)).find(|arm| is_its(arm.0))?;
                let values = match (&pattern.pat, made.args.first()) {
                    (super::Pat::Record(_, fields), Some(inner)) => fields.first()?.1.parts(inner)?,
                    _ => Vec::new(),
                };
                (arm[0].op == Op::Bool(true)).then(|| arm[1].substitute(&values).tidy())
            }
            (_, asked) => Some(Term::truth(asked.strip_prefix("is_")? == name.to_lowercase())),
        }
    }

    /// The same value as one expression, with its `let`s put in. `None` if it has effects.
    pub fn pure(&self) -> Option<Term> {
        match &self.op {
            Op::Block => {
                let mut parts = self.args.iter().filter(|part| !matches!(part.op, Op::Site(_) | Op::Ghost)).rev();
                let value = parts.next()?.pure()?;
                parts.try_fold(value, |value, statement| match (&statement.op, &statement.args[..]) {
                    (Op::Let(pattern), [init]) => Some(value.substitute(&pattern.pat.parts(&init.pure()?)?).tidy()),
                    _ => None,
                })
            }
            Op::Let(_) | Op::Assign | Op::Loop(_) | Op::Break(_) | Op::Continue(_) | Op::Return | Op::Try => None,
            Op::Assert | Op::Assume | Op::Ghost | Op::Site(_) | Op::Borrow(true) | Op::Range | Op::Repeat => None,
            Op::Opaque(text) if text.is_empty() => None,
            _ => Some(self.with(self.args.iter().map(Term::pure).collect::<Option<Vec<_>>>()?)),
        }
    }
}

impl super::Pat {
    /// What each variable stands for, if the pattern matches every `value`.
    pub fn parts(&self, value: &Term) -> Option<Vec<(Var, Term)>> {
        match self {
            Self::Any => Some(Vec::new()),
            Self::Bind(var) => Some(vec![(var.clone(), value.clone())]),
            Self::Record(name, fields) if name.is_empty() => {
                let parts = fields.iter().map(|(field, pat)| pat.parts(&value.field(field).tidy()));
                Some(parts.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }
}

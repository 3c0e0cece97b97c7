//! Expressions, patterns and types of `verus_syn` as terms.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use verus_syn::punctuated::Punctuated;
use verus_syn::spanned::Spanned;
use verus_syn::{self as syn, BinOp, Expr, Lit, Token, UnOp};

use super::{Bin, Binder, Loop, Name, Op, Pat, Pattern, Site, Span, Term, Ty, Var, parse};

/// The state of reading one function.
#[derive(Default)]
pub struct Lower<'t> {
    pub text: &'t str,
    /// What `Self` is.
    pub owner: Option<Ty>,
    /// Whether terms get their places, which costs time.
    pub placed: bool,
    pub scope: Vec<Var>,
    pub olds: Vec<(Var, Var)>,
    pub loops: Vec<Loop>,
    pub sites: Vec<Site>,
    /// The loops around the place that is being read, with their labels.
    pub open: Vec<(usize, Option<syn::Lifetime>)>,
    pub ghost: bool,
    /// Whether nothing can be put between the statements here.
    pub sealed: bool,
}

/// The operator, and whether it also assigns.
fn operator(op: &BinOp) -> Option<(Bin, bool)> {
    let plain = match op {
        BinOp::Add(_) | BinOp::AddAssign(_) => Bin::Add,
        BinOp::Sub(_) | BinOp::SubAssign(_) => Bin::Sub,
        BinOp::Mul(_) | BinOp::MulAssign(_) => Bin::Mul,
        BinOp::Div(_) | BinOp::DivAssign(_) => Bin::Div,
        BinOp::Rem(_) | BinOp::RemAssign(_) => Bin::Rem,
        BinOp::BitXor(_) | BinOp::BitXorAssign(_) => Bin::BitXor,
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => Bin::BitAnd,
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => Bin::BitOr,
        BinOp::Shl(_) | BinOp::ShlAssign(_) => Bin::Shl,
        BinOp::Shr(_) | BinOp::ShrAssign(_) => Bin::Shr,
        BinOp::And(_) => Bin::And,
        BinOp::Or(_) => Bin::Or,
        BinOp::Eq(_) | BinOp::BigEq(_) => Bin::Eq,
        BinOp::Ne(_) | BinOp::BigNe(_) | BinOp::ExtNe(_) | BinOp::ExtDeepNe(_) => Bin::Ne,
        BinOp::Lt(_) => Bin::Lt,
        BinOp::Le(_) => Bin::Le,
        BinOp::Gt(_) => Bin::Gt,
        BinOp::Ge(_) => Bin::Ge,
        BinOp::Equiv(_) => Bin::Iff,
        BinOp::Imply(_) | BinOp::Exply(_) => Bin::Implies,
        BinOp::ExtEq(_) | BinOp::ExtDeepEq(_) => Bin::Same,
        _ => return None,
    };
    Some((plain, (plain.is_arithmetic() || plain.is_bitwise()) && compact(op).ends_with('=')))
}

/// The text of a name or a path.
pub fn compact(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string().replace(" as ", "\0").replace(' ', "").replace('\0', " as ")
}

fn is_marked(expr: &Expr) -> bool {
    let attributes = match expr {
        Expr::Index(inner) => &inner.attrs,
        Expr::Call(inner) => &inner.attrs,
        Expr::MethodCall(inner) => &inner.attrs,
        Expr::Paren(inner) => &inner.attrs,
        Expr::Field(inner) => &inner.attrs,
        Expr::View(inner) => &inner.attrs,
        Expr::GetField(inner) => &inner.attrs,
        Expr::Unary(inner) => &inner.attrs,
        _ => return false,
    };
    attributes.iter().any(|attribute| attribute.path().is_ident("trigger"))
}

impl Lower<'_> {
    pub fn span(&self, node: &impl Spanned) -> Span {
        if self.placed { parse::span(node) } else { 0..0 }
    }

    fn lookup(&self, name: &str) -> Option<&Var> {
        self.scope.iter().rfind(|var| var.name() == name)
    }

    /// The variables that no other hides.
    pub fn visible(&self) -> Vec<Var> {
        self.scope.iter().filter(|&var| self.lookup(var.name()) == Some(var)).cloned().collect()
    }

    pub fn ty(&self, ty: &syn::Type) -> Ty {
        match ty {
            syn::Type::Reference(inner) => {
                Ty::of(if inner.mutability.is_some() { "&mut" } else { "&" }, [self.ty(&inner.elem)])
            }
            syn::Type::Paren(inner) => self.ty(&inner.elem),
            syn::Type::Slice(inner) => Ty::of("[]", [self.ty(&inner.elem)]),
            syn::Type::Array(inner) => Ty::of("[;]", [self.ty(&inner.elem), Ty::named(&compact(&inner.len))]),
            syn::Type::Tuple(inner) => Ty::of("()", inner.elems.iter().map(|elem| self.ty(elem))),
            syn::Type::Path(inner) if inner.path.is_ident("Self") => self.owner.clone().unwrap_or_else(Ty::hole),
            syn::Type::Path(inner) if inner.qself.is_none() => {
                inner.path.segments.last().map_or_else(Ty::hole, |last| {
                    let syn::PathArguments::AngleBracketed(list) = &last.arguments else {
                        return Ty::named(&last.ident.to_string());
                    };
                    let types = list.args.iter().filter_map(|arg| match arg {
                        syn::GenericArgument::Type(ty) => Some(self.ty(ty)),
                        _ => None,
                    });
                    Ty::of(&last.ident.to_string(), types)
                })
            }
            _ => Ty::hole(),
        }
    }

    fn path(&self, path: &impl ToTokens) -> Name {
        let text = compact(path);
        let rest = text.strip_prefix("Self").filter(|rest| rest.is_empty() || rest.starts_with(':'));
        rest.zip(self.owner.as_ref()).map_or(text.clone(), |(rest, owner)| format!("{}{rest}", owner.name)).into()
    }

    /// Reads a pattern, and brings its variables into scope. In a `refutable` one, capitals start constants.
    pub fn pattern(&mut self, pat: &syn::Pat, refutable: bool) -> Pattern {
        let mut vars = Vec::new();
        let lowered = self.pat(pat, refutable, &mut vars);
        self.scope.extend(vars.clone());
        Pattern { pat: lowered, text: pat.to_token_stream().to_string().into(), vars }
    }

    fn pat(&mut self, pat: &syn::Pat, refutable: bool, vars: &mut Vec<Var>) -> Pat {
        let just = |value: Term| Pat::Between(value.clone(), value);
        let mut numbered = |this: &mut Self, name: Name, parts: &Punctuated<syn::Pat, Token![,]>| {
            let fields =
                parts.iter().enumerate().map(|(at, part)| (at.to_string().into(), this.pat(part, refutable, vars)));
            Pat::Record(name, fields.collect())
        };
        match pat {
            syn::Pat::Tuple(tuple) => numbered(self, "".into(), &tuple.elems),
            syn::Pat::TupleStruct(variant) => numbered(self, self.path(&variant.path), &variant.elems),
            syn::Pat::Wild(_) => Pat::Any,
            syn::Pat::Ident(name) if name.subpat.is_none() && name.by_ref.is_none() => {
                let name = name.ident.to_string();
                if refutable && name.starts_with(char::is_uppercase) {
                    return just(Term::new(Op::Path(name.into()), []));
                }
                let var = vars.iter().find(|var| var.name() == name).cloned();
                Pat::Bind(var.unwrap_or_else(|| {
                    vars.push(Var::new(&name, Ty::hole()));
                    vars[vars.len() - 1].clone()
                }))
            }
            syn::Pat::Type(typed) => {
                let inner = self.pat(&typed.pat, refutable, vars);
                if let Pat::Bind(var) = &inner {
                    var.refine(&self.ty(&typed.ty));
                }
                inner
            }
            syn::Pat::Paren(inner) => self.pat(&inner.pat, refutable, vars),
            syn::Pat::Reference(inner) => self.pat(&inner.pat, refutable, vars),
            syn::Pat::Lit(literal) => just(self.expr(&Expr::Lit(literal.clone()))),
            syn::Pat::Path(path) => just(Term::new(Op::Path(self.path(path)), [])),
            syn::Pat::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => {
                let excluded = matches!(limits, syn::RangeLimits::HalfOpen(_));
                Pat::Between(self.expr(start), self.expr(end).plus(-i128::from(excluded)))
            }
            syn::Pat::Struct(record) => {
                let fields = record
                    .fields
                    .iter()
                    .map(|field| (compact(&field.member).into(), self.pat(&field.pat, refutable, vars)));
                let fields = fields.collect();
                Pat::Record(self.path(&record.path), fields)
            }
            syn::Pat::Or(cases) => {
                Pat::Either(cases.cases.iter().map(|case| self.pat(case, refutable, vars)).collect())
            }
            _ => Pat::Unsupported,
        }
    }

    /// What `read` gives, with the variables that it declares going out of scope afterwards.
    pub fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let (depth, ghost, sealed) = (self.scope.len(), self.ghost, self.sealed);
        let result = read(self);
        self.scope.truncate(depth);
        (self.ghost, self.sealed) = (ghost, sealed);
        result
    }

    pub fn exprs<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Term> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    /// A specification on its own.
    pub fn spec(&mut self, expr: &Expr) -> Term {
        self.scoped(|this| {
            (this.ghost, this.sealed) = (true, true);
            let term = this.expr(expr);
            term.pure().unwrap_or(term)
        })
    }

    pub fn expr(&mut self, expr: &Expr) -> Term {
        let term = self.valued(expr, false);
        if is_marked(expr) { Term::at(Op::Trigger, [term.clone()], term.span.clone()) } else { term }
    }

    pub fn opaque(&self, node: &impl ToTokens) -> Term {
        let (mut open, mut vars) = (vec![node.to_token_stream()], Vec::new());
        while let Some(stream) = open.pop() {
            for token in stream {
                match token {
                    TokenTree::Group(group) => open.push(group.stream()),
                    TokenTree::Ident(name) => vars.extend(self.lookup(&name.to_string()).map(Var::term)),
                    _ => {}
                }
            }
        }
        let span = self.span(&node.to_token_stream());
        Term::at(Op::Opaque(self.text.get(span.clone()).unwrap_or_default().into()), vars, span)
    }

    /// A quantifier or closure over `params`.
    pub fn binder<'p>(
        &mut self,
        binder: Binder,
        params: impl IntoIterator<Item = &'p syn::Pat>,
        attributes: &[syn::Attribute],
        body: impl FnOnce(&mut Self) -> Term,
    ) -> (Op, Vec<Term>) {
        self.scoped(|this| {
            this.sealed = true;
            let mut vars = Vec::new();
            for param in params {
                let Pat::Bind(var) = this.pattern(param, false).pat else {
                    vars.push(Var::new("_", Ty::hole()));
                    continue;
                };
                vars.push(var);
            }
            let mut args = vec![body(this)];
            for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("trigger")) {
                let group = attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated);
                args.extend(group.map(|group| Term::new(Op::Triggers, this.exprs(&group))));
            }
            (Op::Bind(binder, vars), args)
        })
    }

    fn closure(&mut self, binder: Binder, closure: &syn::ExprClosure) -> (Op, Vec<Term>) {
        let params = closure.inputs.iter().map(|input| &input.pat);
        self.binder(binder, params, &closure.inner_attrs, |this| {
            if this.ghost { this.spec(&closure.body) } else { this.opaque(&closure.body) }
        })
    }

    fn literal(literal: &Lit) -> Option<(Op, Vec<Term>)> {
        let typed = |value: i128, name: &str| (Op::Cast(Ty::named(name)), vec![Term::int(value)]);
        Some(match literal {
            Lit::Bool(value) => (Op::Bool(value.value), Vec::new()),
            Lit::Int(number) if number.suffix().is_empty() => (Op::Int(number.base10_parse().ok()?), Vec::new()),
            Lit::Int(number) => typed(number.base10_parse().ok()?, number.suffix()),
            Lit::Byte(byte) => typed(byte.value().into(), "u8"),
            Lit::Char(letter) => typed(u32::from(letter.value()).into(), "char"),
            _ => return None,
        })
    }

    pub fn call_of_macro(&mut self, call: &syn::Macro) -> Option<(Op, Vec<Term>)> {
        let name = call.path.get_ident()?.to_string();
        ["vec", "seq", "set"].contains(&&*name).then_some(())?;
        let tokens: &TokenStream = &call.tokens;
        match syn::parse2(quote::quote!([#tokens])).ok()? {
            Expr::Array(list) => Some((Op::List(name.into()), self.exprs(&list.elems))),
            Expr::Repeat(list) => Some((Op::Repeat, self.exprs([&*list.expr, &*list.len]))),
            _ => None,
        }
    }

    fn binary(&mut self, binary: &syn::ExprBinary) -> Option<(Op, Vec<Term>)> {
        let (op, assigns) = operator(&binary.op)?;
        let (left, right) = (self.expr(&binary.left), self.expr(&binary.right));
        let is_link = |op: &BinOp| operator(op).is_some_and(|op| op.0.is_comparison());
        Some(match &*binary.left {
            _ if assigns => {
                (Op::Assign, vec![left.clone(), Term::at(Op::Binary(op), [left, right], self.span(binary))])
            }
            _ if matches!(binary.op, BinOp::Exply(_)) => (Op::Binary(op), vec![right, left]),
            Expr::Binary(before) if is_link(&before.op) && op.is_comparison() => {
                let middle = left.conjuncts().last()?.args.last()?.clone();
                (Op::Binary(Bin::And), vec![left, middle.bin(op, &right)])
            }
            _ => (Op::Binary(op), vec![left, right]),
        })
    }

    /// With `unit`, the expression's value is known to be `()`.
    pub fn valued(&mut self, expr: &Expr, unit: bool) -> Term {
        let joined = |parts: Vec<Term>, op| parts.into_iter().reduce(|all, part| all.bin(op, &part));
        let ready = match expr {
            Expr::Paren(inner) => Some(self.expr(&inner.expr)),
            Expr::Group(inner) => Some(self.expr(&inner.expr)),
            Expr::Final(inner) => Some(self.expr(&inner.arg)),
            Expr::Block(inner) if inner.label.is_none() => Some(self.block(&inner.block, unit)),
            Expr::BigAnd(all) => joined(self.exprs(all.exprs.iter().map(|part| &*part.expr)), Bin::And),
            Expr::BigOr(any) => joined(self.exprs(any.exprs.iter().map(|part| &*part.expr)), Bin::Or),
            _ => None,
        };
        let ready = ready.map(|term| (term.op.clone(), term.args.clone()));
        match ready.or_else(|| self.control(expr, unit)).or_else(|| self.node(expr)) {
            Some((op, args)) => Term::at(op, args, self.span(expr)),
            None => self.opaque(expr),
        }
    }

    fn node(&mut self, expr: &Expr) -> Option<(Op, Vec<Term>)> {
        let (op, args): (Op, Vec<&Expr>) = match expr {
            Expr::Lit(literal) => return Self::literal(&literal.lit),
            Expr::Binary(binary) => return self.binary(binary),
            Expr::Macro(call) => return self.call_of_macro(&call.mac),
            Expr::Closure(closure) => return Some(self.closure(Binder::Closure, closure)),
            Expr::Path(path) => {
                let name = self.path(path);
                (self.lookup(&name).map_or(Op::Path(name.clone()), |var| Op::Var(var.clone())), Vec::new())
            }
            Expr::Unary(unary) => match (&unary.op, &*unary.expr) {
                (UnOp::Forall(_), Expr::Closure(closure)) => return Some(self.closure(Binder::Forall, closure)),
                (UnOp::Exists(_), Expr::Closure(closure)) => return Some(self.closure(Binder::Exists, closure)),
                (UnOp::Choose(_), Expr::Closure(closure)) => return Some(self.closure(Binder::Choose, closure)),
                (UnOp::Neg(_), Expr::Lit(literal)) => {
                    return match Self::literal(&literal.lit)? {
                        (Op::Int(value), _) => Some((Op::Int(-value), Vec::new())),
                        (cast, value) => Some((cast, vec![Term::int(-value.first()?.number()?)])),
                    };
                }
                (UnOp::Neg(_), inner) => (Op::Neg, vec![inner]),
                (UnOp::Not(_), inner) => (Op::Not, vec![inner]),
                (UnOp::Deref(_), inner) => (Op::Deref, vec![inner]),
                _ => return None,
            },
            Expr::Call(call) => match &*call.func {
                Expr::Path(path) if path.path.is_ident("old") => {
                    let now = self.expr(call.args.first()?);
                    (Op::Var(self.olds.iter().find(|pair| Some(&pair.0) == now.var())?.1.clone()), Vec::new())
                }
                Expr::Path(path) if self.lookup(&compact(path)).is_none() => {
                    let this_ghost = self.ghost || path.path.is_ident("Ghost");
                    let args = self.scoped(|this| {
                        this.ghost = this_ghost;
                        this.exprs(&call.args)
                    });
                    return Some((Op::Call(self.path(path)), args));
                }
                closure => (Op::Method("".into()), [closure].into_iter().chain(&call.args).collect()),
            },
            Expr::MethodCall(call) => {
                let name = call.method.to_string() + &compact(&call.turbofish);
                (Op::Method(name.into()), [&*call.receiver].into_iter().chain(&call.args).collect())
            }
            Expr::Assign(assign) => (Op::Assign, vec![&assign.left, &assign.right]),
            Expr::Cast(cast) => (Op::Cast(Some(self.ty(&cast.ty)).filter(Ty::is_known)?), vec![&cast.expr]),
            Expr::Index(index) => (Op::Index, vec![&index.expr, &index.index]),
            Expr::Field(field) => (Op::Field(compact(&field.member).into()), vec![&field.base]),
            Expr::GetField(field) => (Op::Arrow(compact(&field.member).into()), vec![&field.base]),
            Expr::Is(test) => (Op::Is(test.variant_ident.to_string().into()), vec![&test.base]),
            Expr::IsNot(test) => {
                let is = Term::new(Op::Is(test.variant_ident.to_string().into()), [self.expr(&test.base)]);
                return Some((Op::Not, vec![is]));
            }
            Expr::Has(has) => (Op::Method("contains".into()), vec![&has.lhs, &has.rhs]),
            Expr::View(view) => (Op::View, vec![&view.expr]),
            Expr::Reference(borrow) => (Op::Borrow(borrow.mutability.is_some()), vec![&borrow.expr]),
            Expr::Tuple(tuple) => (Op::Tuple, tuple.elems.iter().collect()),
            Expr::Array(list) => (Op::List("".into()), list.elems.iter().collect()),
            Expr::Repeat(list) => (Op::Repeat, vec![&list.expr, &list.len]),
            Expr::Try(inner) => (Op::Try, vec![&inner.expr]),
            Expr::Struct(record) => {
                let names = record.fields.iter().map(|field| compact(&field.member).into()).collect();
                let values = record.fields.iter().map(|field| &field.expr).chain(record.rest.as_deref());
                (Op::Struct(self.path(&record.path), names), values.collect())
            }
            Expr::Range(syn::ExprRange { start: Some(start), end: Some(end), limits, .. }) => {
                let included = matches!(limits, syn::RangeLimits::Closed(_));
                let (start, end) = (self.expr(start), self.expr(end));
                return Some((Op::Range, vec![start, if included { end.cast(&Ty::int()).plus(1) } else { end }]));
            }
            Expr::Let(test) => {
                let value = self.expr(&test.expr);
                return Some((Op::Test(self.pattern(&test.pat, true)), vec![value]));
            }
            Expr::Matches(test) => {
                let value = self.expr(&test.lhs);
                let op = Op::Test(self.pattern(&test.pat, true));
                let Some(rest) = &test.op_expr else { return Some((op, vec![value])) };
                let link =
                    if matches!(rest.op_token, syn::MatchesOpToken::Implies(_)) { Bin::Implies } else { Bin::And };
                return Some((Op::Binary(link), vec![Term::new(op, [value]), self.expr(&rest.rhs)]));
            }
            _ => return None,
        };
        Some((op, self.exprs(args)))
    }
}

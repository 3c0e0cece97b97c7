//! The tree that stands for executable code, specifications and candidates alike.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::{Arc, RwLock};

use super::{Span, Ty};

pub type Name = Arc<str>;

/// A variable. Two are the same only if they come from one declaration.
#[derive(Debug, Clone)]
pub struct Var(Arc<(Name, RwLock<Ty>)>);

impl Var {
    pub fn new(name: &str, ty: Ty) -> Self {
        Self(Arc::new((name.into(), RwLock::new(ty))))
    }

    pub fn name(&self) -> &str {
        &self.0.0
    }

    pub fn ty(&self) -> Ty {
        self.0.1.read().unwrap().clone()
    }

    /// Fills the holes in its type.
    pub fn refine(&self, ty: &Ty) {
        let merged = self.ty().merge(ty);
        *self.0.1.write().unwrap() = merged;
    }

    pub fn term(&self) -> Term {
        Term::new(Op::Var(self.clone()), [])
    }
}

impl PartialEq for Var {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Var {}

impl Hash for Var {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Bin {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// `=~=`.
    Same,
    And,
    Or,
    Implies,
    Iff,
}

impl Bin {
    pub fn is_arithmetic(self) -> bool {
        matches!(self, Self::Add | Self::Sub | Self::Mul | Self::Div | Self::Rem)
    }

    pub fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor | Self::Shl | Self::Shr)
    }

    pub fn is_comparison(self) -> bool {
        self.negated().is_some()
    }

    /// The comparison that holds when this one does not.
    pub fn negated(self) -> Option<Self> {
        let pairs = [(Self::Eq, Self::Ne), (Self::Lt, Self::Ge), (Self::Le, Self::Gt)];
        pairs.into_iter().find_map(|(a, b)| (self == a).then_some(b).or((self == b).then_some(a)))
    }

    /// The comparison with its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            other => other,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Binder {
    Forall,
    Exists,
    Choose,
    Closure,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Pat {
    Any,
    Bind(Var),
    /// The values from one to the other, both included.
    Between(Term, Term),
    /// A struct, a variant, or with no name a tuple.
    Record(Name, Vec<(Name, Pat)>),
    Either(Vec<Pat>),
    Unsupported,
}

/// A pattern with its text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Pattern {
    pub pat: Pat,
    pub text: Name,
    pub vars: Vec<Var>,
}

/// What a node does. The comments list its arguments.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Op {
    Int(i128),
    Bool(bool),
    Var(Var),
    /// A constant or a variant without fields.
    Path(Name),
    Not,
    Neg,
    Deref,
    /// Whether it is `&mut`.
    Borrow(bool),
    Binary(Bin),
    Cast(Ty),
    Index,
    Field(Name),
    /// `value->field`.
    Arrow(Name),
    Is(Name),
    View,
    /// `#[trigger] term`.
    Trigger,
    /// `#![trigger terms]`.
    Triggers,
    Call(Name),
    /// The receiver, then the others.
    Method(Name),
    Tuple,
    /// The elements, after `vec!`, `seq!`, `set!` or nothing.
    List(Name),
    /// An element and a count.
    Repeat,
    /// A value for each named field, and perhaps one for the rest.
    Struct(Name, Vec<Name>),
    /// The first value and the one past the last.
    Range,
    /// The condition and both branches.
    If,
    /// The value, then a guard and a body for each pattern.
    Match(Vec<Pattern>),
    /// `if let` and `matches`.
    Test(Pattern),
    /// The body, then its [`Op::Triggers`].
    Bind(Binder, Vec<Var>),
    /// Statements; the last gives the value.
    Block,
    /// The value, if it has one, and the `else`, if it has one.
    Let(Pattern),
    /// The place and the value.
    Assign,
    /// The condition or the range, and the body, of the function's loop with this number.
    Loop(usize),
    Break(usize),
    Continue(usize),
    Return,
    /// `value?`.
    Try,
    Assert,
    Assume,
    /// Ghost code.
    Ghost,
    /// The function's [`super::Site`] with this number.
    Site(usize),
    /// What is not understood, with its text. The arguments are the variables in it.
    Opaque(Name),
}

#[derive(Debug)]
pub struct Node {
    pub op: Op,
    pub args: Vec<Term>,
    pub span: Span,
}

/// A shared tree. Places in the file do not count when two are compared.
#[derive(Debug, Clone)]
pub struct Term(Arc<Node>);

impl Deref for Term {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

impl PartialEq for Term {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || (self.op == other.op && self.args == other.args)
    }
}

impl Eq for Term {}

impl Hash for Term {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.op, &self.args).hash(state);
    }
}

impl Term {
    pub fn new(op: Op, args: impl IntoIterator<Item = Term>) -> Self {
        Self::at(op, args, 0..0)
    }

    pub fn at(op: Op, args: impl IntoIterator<Item = Term>, span: Span) -> Self {
        Self(Arc::new(Node { op, args: args.into_iter().collect(), span }))
    }

    /// The same node over other arguments.
    pub fn with(&self, args: impl IntoIterator<Item = Term>) -> Self {
        Self::at(self.op.clone(), args, self.span.clone())
    }

    /// Every node, parents first.
    pub fn nodes(&self) -> impl Iterator<Item = &Term> {
        let mut stack = vec![self];
        std::iter::from_fn(move || stack.pop().inspect(|term| stack.extend(term.args.iter().rev())))
    }

    pub fn size(&self) -> usize {
        self.nodes().count()
    }

    pub fn has(&self, part: &Term) -> bool {
        self.nodes().any(|node| node == part)
    }

    pub fn var(&self) -> Option<&Var> {
        if let Op::Var(var) = &self.op { Some(var) } else { None }
    }

    pub fn mentions(&self, vars: &[Var]) -> bool {
        self.var().is_some_and(|var| vars.contains(var)) || self.args.iter().any(|arg| arg.mentions(vars))
    }

    /// The variables that it does not bind itself.
    pub fn free(&self) -> Vec<Var> {
        let (mut bound, mut free) = (Vec::new(), Vec::new());
        for node in self.nodes() {
            match &node.op {
                Op::Bind(_, vars) => bound.extend(vars),
                Op::Let(pattern) | Op::Test(pattern) => bound.extend(&pattern.vars),
                Op::Match(patterns) => bound.extend(patterns.iter().flat_map(|pattern| &pattern.vars)),
                Op::Var(var) if !bound.contains(&var) && !free.contains(var) => free.push(var.clone()),
                _ => {}
            }
        }
        free
    }

    /// Replaces the outermost nodes for which `change` has something.
    pub fn replace_with(&self, change: &mut dyn FnMut(&Term) -> Option<Term>) -> Term {
        change(self).unwrap_or_else(|| match self.args.is_empty() {
            true => self.clone(),
            false => self.with(Vec::from_iter(self.args.iter().map(|arg| arg.replace_with(change)))),
        })
    }

    /// Passes every node through `change`, children first.
    pub fn rebuild(&self, change: &mut dyn FnMut(Term) -> Term) -> Term {
        let args = Vec::from_iter(self.args.iter().map(|arg| arg.rebuild(change)));
        change(if args.is_empty() { self.clone() } else { self.with(args) })
    }

    pub fn replace(&self, old: &Term, new: &Term) -> Term {
        self.replace_with(&mut |node| (node == old).then(|| new.clone()))
    }

    pub fn substitute(&self, values: &[(Var, Term)]) -> Term {
        self.replace_with(&mut |node| Some(values.iter().rfind(|value| node.var() == Some(&value.0))?.1.clone()))
    }
}

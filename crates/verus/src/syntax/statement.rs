//! Blocks, loops and ghost statements of `verus_syn` as terms, with the places where proofs can go.

use verus_syn::{self as syn, Expr, Stmt, UnOp};

use super::expression::Lower;
use super::program::Item;
use super::{Binder, Clause, Keyword, Loop, Op, Pat, Site, Span, Term, Ty, Var};

/// A clause that a loop may have: its keyword's place, and its list.
type Written<'e> = Option<(proc_macro2::Span, &'e syn::Specification)>;

/// The clauses of any kind of loop, in the order of [`Keyword::ALL`].
macro_rules! clauses {
    ($node:expr) => {
        [
            $node.invariant_except_break.as_ref().map(|clause| (clause.token.span, &clause.exprs)),
            $node.invariant.as_ref().map(|clause| (clause.token.span, &clause.exprs)),
            $node.ensures.as_ref().map(|clause| (clause.token.span, &clause.exprs)),
            $node.decreases.as_ref().map(|clause| (clause.token.span, &clause.exprs)),
        ]
    };
}

/// Whether a statement can follow it with no semicolon between.
fn ends_statement(expr: &Expr) -> bool {
    match expr {
        Expr::If(_) | Expr::While(_) | Expr::ForLoop(_) | Expr::Loop(_) | Expr::Match(_) | Expr::Block(_) => true,
        Expr::Unary(unary) => matches!(unary.op, UnOp::Proof(_)),
        Expr::Assert(assert) => assert.body.is_some(),
        other => matches!(other, Expr::AssertForall(_)),
    }
}

impl Lower<'_> {
    fn site(&mut self, after: usize, before: usize) -> Option<Term> {
        (!self.sealed).then(|| {
            let within = self.open.last().map(|open| open.0);
            self.sites.push(Site { after, before, scope: self.visible(), within, ghost: self.ghost });
            Term::new(Op::Site(self.sites.len() - 1), [])
        })
    }

    /// With `unit`, the block's value is known to be `()`.
    pub fn block(&mut self, block: &syn::Block, unit: bool) -> Term {
        let braces = block.brace_token.span.join().byte_range();
        self.scoped(|this| {
            let (mut parts, mut after) = (Vec::new(), braces.start + 1);
            for (at, statement) in block.stmts.iter().enumerate() {
                let span = this.span(statement);
                parts.extend(this.site(after, span.start));
                after = span.end;
                let is_value = match statement {
                    Stmt::Expr(expr, None) => !(unit && ends_statement(expr)),
                    Stmt::Macro(call) => call.semi_token.is_none(),
                    _ => false,
                } && at + 1 == block.stmts.len();
                parts.extend(this.statement(statement, unit || !is_value, span));
                if is_value {
                    return Term::at(Op::Block, parts, braces);
                }
            }
            parts.extend(this.site(after, braces.end.saturating_sub(1)));
            Term::at(Op::Block, parts.into_iter().chain([Term::unit()]), braces)
        })
    }

    fn statement(&mut self, statement: &Stmt, unit: bool, span: Span) -> Option<Term> {
        Some(match statement {
            Stmt::Item(_) => return None,
            // Without its semicolon, the branches of an `if` may have values.
            Stmt::Expr(expr, semicolon) => self.valued(expr, unit && semicolon.is_none()),
            Stmt::Macro(call) => match self.call_of_macro(&call.mac) {
                Some((op, args)) => Term::at(op, args, span),
                None => self.opaque(&call.mac),
            },
            Stmt::Local(local) => {
                let ghost = local.ghost.is_some() || local.tracked.is_some();
                let args = self.scoped(|this| {
                    (this.ghost, this.sealed) = (this.ghost || ghost, this.sealed || this.ghost || ghost);
                    let otherwise = local.init.iter().flat_map(|init| &init.diverge).map(|diverge| &*diverge.1);
                    this.exprs(local.init.iter().map(|init| &*init.expr).chain(otherwise))
                });
                let term = Term::at(Op::Let(self.pattern(&local.pat, args.len() > 1)), args, span.clone());
                if ghost { Term::at(Op::Ghost, [term], span) } else { term }
            }
        })
    }

    pub fn clause(&mut self, keyword: Keyword, word: Span, list: &syn::Specification) -> Clause {
        let items = list.exprs.pairs().map(|pair| Item {
            term: self.spec(pair.value()),
            span: self.span(pair.value()),
            comma: pair.punct().map(|comma| comma.span.byte_range()),
        });
        Clause { keyword, word, items: items.collect() }
    }

    /// `over` is the condition or the range.
    fn cycle(&mut self, expr: &Expr, over: Option<&Expr>, written: [Written; 4], body: &syn::Block) -> (Op, Vec<Term>) {
        let (number, depth) = (self.loops.len(), self.scope.len());
        let (label, header_end) = match expr {
            Expr::While(node) => (&node.label, self.span(&node.cond).end),
            Expr::ForLoop(node) => (&node.label, self.span(&node.expr).end),
            Expr::Loop(node) => (&node.label, node.loop_token.span.byte_range().end),
            _ => unreachable!("only loops are passed"),
        };
        let mut cycle = Loop {
            start: self.span(expr).start,
            header_end,
            clauses: Vec::new(),
            block: body.brace_token.span.join().byte_range(),
            parent: self.open.last().map(|open| open.0),
            site: self.sites.len().saturating_sub(1),
            scope: self.visible(),
            binds: None,
            counter: None,
            iterator: None,
            breaks: false,
            changed: Vec::new(),
        };
        let over = over.map_or(Term::truth(true), |over| self.expr(over));
        if let Expr::ForLoop(node) = expr {
            let pattern = self.pattern(&node.pat, false);
            let fresh = (number + 1..).map(|count| format!("it{count}")).find(|name| !self.text.contains(name));
            let name = node.expr_name.as_ref().map(|name| name.0.to_string()).or(fresh).unwrap_or_default();
            cycle.counter = Some(match (&pattern.pat, &over.op) {
                (Pat::Bind(var), Op::Range) => var.clone(),
                _ => {
                    self.scope.push(Var::new(&format!("{name}.index()"), Ty::int()));
                    self.scope[self.scope.len() - 1].clone()
                }
            });
            cycle.iterator = Some((name, node.expr_name.is_none().then(|| self.span(&node.expr).start)));
            cycle.scope.retain(|outer| pattern.vars.iter().all(|var| var.name() != outer.name()));
            cycle.scope.extend(cycle.counter.clone());
            cycle.binds = Some(pattern);
        }
        for (keyword, clause) in Keyword::ALL.into_iter().zip(written) {
            cycle.clauses.extend(clause.map(|(word, list)| self.clause(keyword, word.byte_range(), list)));
        }
        self.loops.push(cycle);
        self.open.push((number, label.as_ref().map(|label| label.name.clone())));
        let body = self.block(body, true);
        self.open.pop();
        self.scope.truncate(depth);
        (Op::Loop(number), vec![over, body])
    }

    fn target(&self, label: &Option<syn::Lifetime>) -> Option<usize> {
        Some(self.open.iter().rfind(|open| label.is_none() || open.1 == *label)?.0)
    }

    /// The proof of an assertion. It is kept for the calls in it, and never run.
    fn justification(&mut self, block: &syn::Block) -> Term {
        self.scoped(|this| {
            (this.ghost, this.sealed) = (true, true);
            this.block(block, true)
        })
    }

    /// The node of an expression that steers execution or is ghost code.
    pub fn control(&mut self, expr: &Expr, unit: bool) -> Option<(Op, Vec<Term>)> {
        let span = |this: &Self| this.span(expr);
        let ghost = |op, args: Vec<Term>, span| (Op::Ghost, vec![Term::at(op, args, span)]);
        Some(match expr {
            Expr::While(node) => self.cycle(expr, Some(&node.cond), clauses!(node), &node.body),
            Expr::ForLoop(node) => self.cycle(expr, Some(&node.expr), clauses!(node), &node.body),
            Expr::Loop(node) => self.cycle(expr, None, clauses!(node), &node.body),
            Expr::Break(jump) if jump.expr.is_none() => {
                let number = self.target(&jump.label)?;
                self.loops[number].breaks = true;
                (Op::Break(number), Vec::new())
            }
            Expr::Continue(jump) => (Op::Continue(self.target(&jump.label)?), Vec::new()),
            Expr::Return(jump) => {
                (Op::Return, vec![jump.expr.as_ref().map_or_else(Term::unit, |value| self.expr(value))])
            }
            Expr::If(node) => {
                let unit = unit || node.else_branch.is_none();
                let mut args = self.scoped(|this| vec![this.expr(&node.cond), this.block(&node.then_branch, unit)]);
                args.push(node.else_branch.as_ref().map_or_else(Term::unit, |other| self.valued(&other.1, unit)));
                (Op::If, args)
            }
            Expr::Match(node) => {
                let (mut patterns, mut args) = (Vec::new(), vec![self.expr(&node.expr)]);
                for arm in &node.arms {
                    self.scoped(|this| {
                        patterns.push(this.pattern(&arm.pat, true));
                        args.push(arm.guard.as_ref().map_or(Term::truth(true), |guard| this.expr(&guard.1)));
                        args.push(this.valued(&arm.body, unit));
                    });
                }
                (Op::Match(patterns), args)
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Proof(_)) => self.scoped(|this| {
                this.ghost = true;
                (Op::Ghost, vec![this.valued(&unary.expr, unit)])
            }),
            Expr::Assume(assume) => ghost(Op::Assume, vec![self.spec(&assume.expr)], span(self)),
            Expr::Assert(assert) => {
                let mut args = vec![self.spec(&assert.expr)];
                args.extend(assert.body.as_ref().map(|body| self.justification(body)));
                ghost(Op::Assert, args, span(self))
            }
            Expr::AssertForall(assert) => {
                let mut proof = Term::unit();
                let (op, args) = self.binder(Binder::Forall, &assert.inputs, &assert.attrs, |this| {
                    proof = this.justification(&assert.body);
                    let first = this.spec(&assert.expr);
                    assert.implies.as_ref().map_or(first.clone(), |claim| first.implies(&this.spec(&claim.1)))
                });
                ghost(Op::Assert, vec![Term::at(op, args, span(self)), proof], span(self))
            }
            Expr::RevealHide(_) => (Op::Ghost, vec![Term::unit()]),
            _ => return None,
        })
    }
}

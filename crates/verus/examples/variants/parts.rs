//! The parts of a file that a variant may change.

use verus_syn::spanned::Spanned;
use verus_syn::visit::{self, Visit};
use verus_syn::{self as syn, Expr, FnMode, Item, Stmt, UnOp};

#[derive(Default)]
pub struct Parts {
    /// The names of functions and variables.
    pub names: Vec<String>,
    /// The first byte inside each executable function, and inside each loop.
    pub openings: Vec<usize>,
    pub rounds: Vec<usize>,
    /// Executable code, the outer before the inner.
    pub statements: Vec<Stmt>,
    pub exprs: Vec<Expr>,
    /// Each with the end of its comma.
    pub invariants: Vec<(Expr, usize)>,
    executable: bool,
}

impl Parts {
    pub fn of(text: &str) -> syn::Result<Self> {
        let mut parts = Self::default();
        for item in syn::parse_str::<syn::File>(text)?.items {
            if let Item::Macro(block) = item {
                parts.visit_file(&syn::parse2(syn::rejoin_tokens(block.mac.tokens))?);
            }
        }
        parts.names.sort();
        parts.names.dedup();
        Ok(parts)
    }

    fn cycle(&mut self, invariant: &Option<syn::Invariant>, body: &syn::Block) {
        self.rounds.push(body.brace_token.span.open().byte_range().end);
        for pair in invariant.iter().flat_map(|clause| clause.exprs.exprs.pairs()) {
            let end = pair.punct().map_or(pair.value().span(), |comma| comma.span).byte_range().end;
            self.invariants.push(((*pair.value()).clone(), end));
        }
    }

    fn ghost(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.executable, false);
        visit(self);
        self.executable = outer;
    }
}

impl<'a> Visit<'a> for Parts {
    fn visit_item_fn(&mut self, function: &'a syn::ItemFn) {
        self.names.push(function.sig.ident.to_string());
        self.visit_signature(&function.sig);
        self.executable = matches!(function.sig.mode, FnMode::Default | FnMode::Exec(_));
        self.openings.extend(self.executable.then(|| function.block.brace_token.span.open().byte_range().end));
        self.visit_block(&function.block);
        self.executable = false;
    }

    fn visit_pat_ident(&mut self, pat: &'a syn::PatIdent) {
        self.names.push(pat.ident.to_string());
    }

    fn visit_specification(&mut self, list: &'a syn::Specification) {
        self.ghost(|parts| visit::visit_specification(parts, list));
    }

    fn visit_stmt(&mut self, statement: &'a Stmt) {
        if matches!(statement, Stmt::Local(local) if local.ghost.is_some()) {
            return self.ghost(|parts| visit::visit_stmt(parts, statement));
        }
        self.statements.extend(self.executable.then(|| statement.clone()));
        visit::visit_stmt(self, statement);
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Assert(_)
            | Expr::AssertForall(_)
            | Expr::Assume(_)
            | Expr::Unary(syn::ExprUnary { op: UnOp::Proof(_), .. }) => {
                return self.ghost(|parts| visit::visit_expr(parts, expr));
            }
            Expr::While(cycle) => self.cycle(&cycle.invariant, &cycle.body),
            Expr::ForLoop(cycle) => self.cycle(&cycle.invariant, &cycle.body),
            Expr::Loop(cycle) => self.cycle(&cycle.invariant, &cycle.body),
            _ => {}
        }
        self.exprs.extend(self.executable.then(|| expr.clone()));
        visit::visit_expr(self, expr);
    }
}

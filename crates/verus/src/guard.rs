//! The check that a new text differs from the user's only by proof.
//!
//! It compares the syntax trees of both texts, and shares nothing with the code that makes proofs. Verus accepts
//! files with assumptions, with code switched off and with other specifications, so its word alone is not enough.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use verus_syn::visit::Visit;
use verus_syn::visit_mut::{self, VisitMut};
use verus_syn::{self as syn, Expr, FnMode, Item, Stmt, UnOp};

use crate::syntax::parse;

/// Words that assume something, or that Verus reads as a part of a contract.
const FORBIDDEN: [&str; 16] = [
    "assume",
    "assume_",
    "admit",
    "axiom",
    "assume_specification",
    "unsafe",
    "requires_",
    "ensures_",
    "recommends_",
    "builtin",
    "verus_builtin",
    "assume_new",
    "assume_new_fallback",
    "inline_air_stmt",
    "assume_external_exec",
    "extra_dependency",
];
/// The macros that ghost code may call.
const MACROS: [&str; 7] =
    ["seq", "set", "map", "multiset", "assert_seqs_equal", "assert_sets_equal", "assert_maps_equal"];

type Words = rustc_hash::FxHashSet<String>;
type Verdict<T = ()> = Result<T, String>;

/// Succeeds if `new` is `old` with ghost code added, and with only the clauses of loops and measures changed.
pub fn admits(old: &str, new: &str) -> Verdict {
    let [old, new] = [old, new]
        .map(|text| parse::piece::<syn::File>(text).map_err(|fault| format!("it does not parse: {}", fault.message)));
    let (old, new) = (old?, new?);
    let mut taken = Words::default();
    words(old.to_token_stream(), &mut taken);
    files(old, new, &taken, false)
}

fn words(stream: TokenStream, all: &mut impl Extend<String>) {
    for token in stream {
        match token {
            TokenTree::Group(group) => words(group.stream(), all),
            TokenTree::Ident(word) => all.extend([word.to_string().trim_start_matches("r#").to_owned()]),
            _ => {}
        }
    }
}

fn files(old: syn::File, new: syn::File, taken: &Words, in_verus: bool) -> Verdict {
    if old.attrs != new.attrs {
        return Err("it changes the attributes of the file".into());
    }
    items(old.items, new.items, taken, in_verus)
}

fn items(old: Vec<Item>, new: Vec<Item>, taken: &Words, in_verus: bool) -> Verdict {
    let mut old = old.into_iter();
    for item in new {
        match item {
            Item::Fn(function)
                if in_verus && !taken.contains(&function.sig.ident.to_string().trim_start_matches("r#").to_owned()) =>
            {
                new_function(&function, taken)?;
            }
            item => same_item(
                old.next().ok_or("it adds an item that is not a lemma or a definition")?,
                item,
                taken,
                in_verus,
            )?,
        }
    }
    old.next().map_or(Ok(()), |_| Err("it removes an item".into()))
}

fn same_item(mut old: Item, mut new: Item, taken: &Words, in_verus: bool) -> Verdict {
    if in_verus && old == new {
        return Ok(());
    }
    let insides = parse::verus_block(&old).zip(parse::verus_block(&new));
    match (&mut old, &mut new, insides) {
        (Item::Macro(a), Item::Macro(b), Some((old, new))) => {
            files(
                old.map_err(|fault| fault.message)?,
                new.map_err(|fault| format!("it does not parse: {}", fault.message))?,
                taken,
                true,
            )?;
            (a.mac.tokens, b.mac.tokens) = Default::default();
        }
        (Item::Mod(a), Item::Mod(b), _) => {
            let [a, b] = [a, b].map(|module| {
                module.content.as_mut().map(|content| std::mem::take(&mut content.1)).unwrap_or_default()
            });
            items(a, b, taken, in_verus)?;
        }
        _ if in_verus => {
            let [a, b] = [&mut old, &mut new].map(|item| {
                let mut strip = Strip::default();
                strip.visit_item_mut(item);
                strip
            });
            b.additions(&a, taken)?;
        }
        _ => {}
    }
    if old == new { Ok(()) } else { Err("it changes code, a specification or an attribute".into()) }
}

/// A lemma or a definition that nothing of the user's can refer to.
fn new_function(function: &syn::ItemFn, taken: &Words) -> Verdict {
    let sig = &function.sig;
    let is_ghost = matches!(sig.mode, FnMode::Proof(_) | FnMode::Spec(_));
    let has_body = function.semi_token.is_none() && !matches!(sig.publish, syn::Publish::Uninterp(_));
    if !is_ghost || !has_body || sig.broadcast.is_some() || sig.spec.prover.is_some() {
        return Err(format!("the new function `{}` is not a plain lemma or definition with a body", sig.ident));
    }
    let mut inspector = Inspector { taken, jumps: true, fault: None };
    inspector.visit_item_fn(function);
    inspector.verdict(function)
}

/// Takes the proof out of an item, and keeps it by the place at which it was.
#[derive(Default)]
struct Strip {
    /// Ghost statements, each after the number of other statements and block ends before it.
    statements: Vec<(usize, Stmt)>,
    clauses: Vec<Expr>,
    iterators: Vec<(usize, syn::Ident)>,
    position: usize,
    in_spec: bool,
    in_ghost: bool,
}

fn is_ghost(statement: &Stmt) -> bool {
    match statement {
        Stmt::Local(local) => local.ghost.is_some(),
        Stmt::Expr(Expr::Unary(unary), _) => matches!(unary.op, UnOp::Proof(_)),
        Stmt::Expr(expr, _) => {
            matches!(expr, Expr::Assert(_) | Expr::AssertForall(_) | Expr::RevealHide(_) | Expr::Assume(_))
        }
        _ => false,
    }
}

impl Strip {
    fn take(&mut self, lists: impl IntoIterator<Item = Option<syn::Specification>>) {
        self.clauses.extend(lists.into_iter().flatten().flat_map(|list| list.exprs));
    }

    fn function(&mut self, sig: &mut syn::Signature, body: Option<&mut syn::Block>) {
        (self.in_spec, self.in_ghost) =
            (matches!(sig.mode, FnMode::Spec(_) | FnMode::SpecChecked(_)), matches!(sig.mode, FnMode::Proof(_)));
        // A measure's `when` is a part of what a definition means.
        let measure =
            sig.spec.decreases.take_if(|clause| !self.in_spec && clause.when.is_none() && clause.via.is_none());
        self.take([measure.map(|clause| clause.decreases.exprs)]);
        // A last comma means nothing.
        sig.spec.ensures.iter_mut().for_each(|clause| _ = clause.exprs.exprs.pop_punct());
        body.into_iter().for_each(|body| self.visit_block_mut(body));
    }

    /// Checks what `self` has and `old` has not.
    fn additions(&self, old: &Self, taken: &Words) -> Verdict {
        extension(&old.statements, &self.statements, taken)?;
        if self.iterators.iter().any(|name| !old.iterators.contains(name) && taken.contains(&name.1.to_string())) {
            return Err("it gives an iterator a name that is in use".into());
        }
        self.clauses.iter().filter(|clause| !old.clauses.contains(clause)).try_for_each(|clause| {
            let mut inspector = Inspector { taken, jumps: false, fault: None };
            inspector.visit_expr(clause);
            inspector.verdict(clause)
        })
    }
}

/// Checks that each ghost statement of `old` is still in its place, and that what is new does no harm.
fn extension(old: &[(usize, Stmt)], new: &[(usize, Stmt)], taken: &Words) -> Verdict {
    let mut kept = old.iter().peekable();
    for (position, statement) in new {
        let is_extended = |known: &Stmt| {
            let [(a, old), (b, new)] = [known, statement].map(|statement| {
                let (mut shell, mut blocks) = (statement.clone(), Blocks(Vec::new(), 0));
                blocks.visit_stmt_mut(&mut shell);
                (shell, blocks.0)
            });
            a == b && extension(&old, &new, taken).is_ok()
        };
        if kept.next_if(|known| known.0 == *position && is_extended(&known.1)).is_none() {
            let mut inspector = Inspector { taken, jumps: false, fault: None };
            if let Stmt::Local(local) = statement {
                inspector.declaration(local);
            }
            inspector.visit_stmt(statement);
            inspector.verdict(statement)?;
        }
    }
    kept.next().map_or(Ok(()), |_| Err("it removes or changes an assertion or other ghost code of the user's".into()))
}

/// Empties the outermost blocks of a statement, and keeps their statements by the number of the block.
struct Blocks(Vec<(usize, Stmt)>, usize);

impl VisitMut for Blocks {
    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        self.0.extend(block.stmts.drain(..).map(|statement| (self.1, statement)));
        self.1 += 1;
    }
}

/// Takes the clauses of any kind of loop.
macro_rules! take_clauses {
    ($strip:expr, $node:expr) => {
        $strip.take([
            $node.invariant_except_break.take().map(|clause| clause.exprs),
            $node.invariant.take().map(|clause| clause.exprs),
            $node.ensures.take_if(|clause| clause.attrs.is_empty()).map(|clause| clause.exprs),
            $node.decreases.take().map(|clause| clause.exprs),
        ])
    };
}

impl VisitMut for Strip {
    fn visit_item_fn_mut(&mut self, function: &mut syn::ItemFn) {
        self.function(&mut function.sig, Some(&mut function.block));
    }

    fn visit_impl_item_fn_mut(&mut self, function: &mut syn::ImplItemFn) {
        self.function(&mut function.sig, Some(&mut function.block));
    }

    fn visit_trait_item_fn_mut(&mut self, function: &mut syn::TraitItemFn) {
        self.function(&mut function.sig, function.default.as_mut());
    }

    fn visit_item_const_mut(&mut self, _: &mut syn::ItemConst) {}

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        if self.in_spec {
            return;
        }
        for mut statement in std::mem::take(&mut block.stmts) {
            if self.in_ghost || is_ghost(&statement) {
                self.statements.push((self.position, statement));
            } else {
                self.position += 1;
                self.visit_stmt_mut(&mut statement);
                block.stmts.push(statement);
            }
        }
        self.position += 1;
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::While(node) => take_clauses!(self, node),
            Expr::Loop(node) => take_clauses!(self, node),
            Expr::ForLoop(node) => {
                take_clauses!(self, node);
                self.iterators.extend(node.expr_name.take().map(|name| (self.position, name.0)));
            }
            _ => {}
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

/// Looks through new ghost code for what could make a false claim pass.
struct Inspector<'i> {
    taken: &'i Words,
    /// Whether it is a function of its own, which may return and name its variables as it likes.
    jumps: bool,
    fault: Option<String>,
}

impl Inspector<'_> {
    fn verdict(self, code: &impl ToTokens) -> Verdict {
        let mut all = Vec::new();
        words(code.to_token_stream(), &mut all);
        let word = all.into_iter().find(|word| FORBIDDEN.contains(&&**word) || word.starts_with("verus_"));
        self.fault.or(word.map(|word| format!("it uses `{word}`"))).map_or(Ok(()), Err)
    }

    fn refuse(&mut self, what: &str) {
        self.fault.get_or_insert(format!("it {what}"));
    }
}

impl<'a> Visit<'a> for Inspector<'_> {
    fn visit_attribute(&mut self, attribute: &'a syn::Attribute) {
        if !["trigger", "auto", "all_triggers", "doc"].iter().any(|word| attribute.path().is_ident(word)) {
            self.refuse("adds an attribute");
        }
    }

    fn visit_macro(&mut self, call: &'a syn::Macro) {
        let mut inside = Vec::new();
        words(call.tokens.clone(), &mut inside);
        let is_plain = !call.tokens.to_string().replace("!=", "").contains(['!', '#', '{'])
            && !inside.iter().any(|word| word == "return");
        if !is_plain || !MACROS.iter().any(|name| call.path.is_ident(name)) {
            self.refuse("calls a macro");
        }
    }

    fn visit_item(&mut self, item: &'a Item) {
        if !matches!(item, Item::BroadcastUse(_)) {
            self.refuse("declares something inside a function");
        }
    }

    fn visit_expr(&mut self, expr: &'a Expr) {
        match expr {
            Expr::Return(_) | Expr::Try(_) if !self.jumps => self.refuse("leaves the function early"),
            Expr::Break(_) | Expr::Continue(_) | Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => {
                self.refuse("adds a loop or a jump")
            }
            Expr::Verbatim(_) => self.refuse("has syntax that is not understood"),
            Expr::Assign(syn::ExprAssign { left, .. }) if !self.jumps => self.assignment(left),
            Expr::Binary(binary) if !self.jumps && is_assignment(&binary.op) => self.assignment(&binary.left),
            Expr::Reference(borrow) if borrow.mutability.is_some() && !self.jumps => self.assignment(&borrow.expr),
            Expr::Call(call) => {
                let name = call.func.to_token_stream().to_string();
                let headers = [
                    "requires",
                    "ensures",
                    "recommends",
                    "decreases",
                    "decreases_when",
                    "decreases_by",
                    "no_method_body",
                    "invariant",
                    "returns",
                ];
                if headers.iter().any(|header| name.rsplit([' ', '#']).next() == Some(header)) {
                    self.refuse("adds to a contract");
                }
            }
            _ => {}
        }
        syn::visit::visit_expr(self, expr);
    }
}

fn is_assignment(op: &syn::BinOp) -> bool {
    ["+=", "-=", "*=", "/=", "%=", "^=", "&=", "|=", "<<=", ">>="].contains(&&*op.to_token_stream().to_string())
}

impl Inspector<'_> {
    /// A variable that outlasts its statement must not hide one of the user's from what follows.
    fn declaration(&mut self, local: &syn::Local) {
        let mut names = Vec::new();
        words(
            if let syn::Pat::Type(typed) = &local.pat {
                typed.pat.to_token_stream()
            } else {
                local.pat.to_token_stream()
            },
            &mut names,
        );
        if names.iter().any(|name| name != "_" && name != "mut" && self.taken.contains(name)) {
            self.refuse("hides a name of the user's");
        }
    }

    fn assignment(&mut self, place: &Expr) {
        let mut names = Vec::new();
        words(place.to_token_stream(), &mut names);
        if names.first().is_none_or(|name| self.taken.contains(name)) {
            self.refuse("changes a variable of the user's");
        }
    }
}

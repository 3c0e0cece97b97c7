//! The items of a file as a [`Program`].

use proofmend_core::Diagnostic;
use quote::ToTokens;
use verus_syn::{self as syn, FnMode, ImplItem, Item, TraitItem};

use super::expression::{Lower, compact};
use super::{Data, Function, Keyword, Mode, Name, Op, Pat, Program, Term, Ty, Var, parse};

/// Methods of the standard collections that change them.
pub const MUTATORS: [&str; 17] = [
    "set",
    "push",
    "pop",
    "insert",
    "remove",
    "swap_remove",
    "clear",
    "truncate",
    "append",
    "swap",
    "split_off",
    "extend_from_slice",
    "resize",
    "push_back",
    "push_front",
    "pop_back",
    "pop_front",
];

/// What surrounds an item.
#[derive(Clone, Default)]
struct Around {
    local: bool,
    in_verus: bool,
    modules: Vec<Name>,
    attributes: Vec<String>,
    owner: Option<Ty>,
    implements: Option<Name>,
    generic: bool,
    item_start: usize,
    /// Where the item or member at hand starts.
    start: usize,
}

impl Around {
    fn at(&self, item: &impl ToTokens) -> Self {
        Self { start: if self.local { parse::span(item).start } else { 0 }, ..self.clone() }
    }

    fn with(&self, attributes: &[syn::Attribute]) -> Self {
        let mut inner = self.clone();
        for attribute in attributes.iter().filter(|attribute| !attribute.path().is_ident("doc")) {
            let text = attribute.meta.to_token_stream().to_string();
            inner.attributes.extend(text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned));
        }
        inner
    }
}

struct Reader<'p> {
    program: &'p mut Program,
    text: &'p str,
}

impl Program {
    /// Reads the file under work. What `others` declare can be used in it; those that do not parse are left out.
    pub fn read<'o>(text: &str, others: impl IntoIterator<Item = &'o str>) -> Result<Self, Diagnostic> {
        let mut program = Self::default();
        program.add(text, true)?;
        others.into_iter().for_each(|other| drop(program.add(other, false)));
        for at in 0..program.functions.len() {
            program.by_name.entry(program.functions[at].name.clone()).or_default().push(at);
        }
        for at in 0..program.functions.len() {
            program.inherit(at);
            program.infer(&program.functions[at]);
            program.find_changes(at, text);
        }
        Ok(program)
    }

    fn add(&mut self, text: &str, local: bool) -> Result<(), Diagnostic> {
        let file: syn::File = parse::piece(text)?;
        Reader { program: self, text }.items(&file.items, &Around { local, ..Around::default() }.with(&file.attrs))
    }

    /// Reads a specification on the variables of `scope`.
    pub fn specification(function: &Function, scope: &[Var], text: &str) -> Result<Term, Diagnostic> {
        let mut lower =
            Lower { text, placed: true, scope: scope.into(), olds: function.olds.clone(), ..Lower::default() };
        Ok(lower.spec(&parse::piece(text)?))
    }

    /// Gives a trait's method the contract that the trait states.
    fn inherit(&mut self, at: usize) {
        let own = &self.functions[at];
        let Some(name) = &own.implements else { return };
        let Some(general) = self.find(&own.name, Some(name)) else { return self.functions[at].partial = true };
        let firsts = general.olds.iter().zip(&own.olds).map(|(general, own)| (&general.1, &own.1));
        let vars = general.params.iter().zip(&own.params).chain(firsts).chain([(&general.result, &own.result)]);
        let values: Vec<_> = vars.map(|(general, own)| (general.clone(), own.term())).collect();
        let [requires, ensures] = [&general.requires, &general.ensures]
            .map(|terms| terms.iter().map(|term| term.substitute(&values)).collect::<Vec<_>>());
        self.functions[at].requires.extend(requires);
        self.functions[at].ensures.extend(ensures);
    }

    /// The places that a node itself changes.
    pub fn written<'t>(&self, node: &'t Term) -> Vec<&'t Term> {
        match (&node.op, self.resolve(node)) {
            (Op::Assign | Op::Borrow(true), _) => vec![&node.args[0]],
            (_, Some(callee)) => {
                node.args.iter().zip(&callee.params).filter(|pair| pair.1.ty().is("&mut")).map(|pair| pair.0).collect()
            }
            (Op::Method(name), _) if MUTATORS.contains(&&**name) && !self.ty(&node.args[0]).is_collection() => {
                vec![&node.args[0]]
            }
            _ => Vec::new(),
        }
    }

    /// The variables that a piece of code changes.
    pub fn changes(&self, code: &Term) -> Vec<Var> {
        let mut vars = Vec::new();
        for var in code.nodes().flat_map(|node| self.written(node)).filter_map(Term::root) {
            if !vars.contains(var) {
                vars.push(var.clone());
            }
        }
        vars
    }

    /// A variable's value as a ghost variable can hold it.
    pub fn content(&self, var: &Var) -> Term {
        let ty = var.ty();
        self.viewed(&if ty.is("&mut") && !ty.is_list() { Term::new(Op::Deref, [var.term()]) } else { var.term() })
    }

    fn find_changes(&mut self, at: usize, text: &str) {
        for number in 0..self.functions[at].loops.len() {
            let function = &self.functions[at];
            let mut vars = self.changes(function.loop_node(number));
            vars.retain(|var| function.loops[number].scope.contains(var));
            let suffix =
                if function.loops.len() == 1 { "_before".to_owned() } else { format!("_before{}", number + 1) };
            let first = |var: &Var| Var::new(&unused(var, &suffix, text), self.ty(&self.content(var)));
            let changed = vars.iter().map(|var| (var.clone(), first(var))).collect();
            self.functions[at].loops[number].changed = changed;
        }
    }
}

/// A name after a variable's that is nowhere in `text`.
fn unused(var: &Var, suffix: &str, text: &str) -> String {
    let mut name = var.name().trim_start_matches("r#").to_owned() + suffix;
    while text.contains(&name) {
        name.push('_');
    }
    name
}

impl Reader<'_> {
    fn lower(&self, around: &Around) -> Lower<'_> {
        Lower { text: self.text, owner: around.owner.clone(), ..Lower::default() }
    }

    fn items(&mut self, items: &[Item], outer: &Around) -> Result<(), Diagnostic> {
        for item in items {
            let mut around = outer.at(item);
            around.item_start = around.start;
            match item {
                Item::Macro(call) => {
                    if let Some(inside) = parse::verus_block(item).transpose()? {
                        around.in_verus = true;
                        self.items(&inside.items, &around.with(&call.attrs).with(&inside.attrs))?;
                    }
                }
                Item::Mod(module) => {
                    around.modules.push(module.ident.to_string().into());
                    self.items(module.content.as_ref().map_or(&[], |content| &content.1), &around.with(&module.attrs))?;
                }
                _ if !around.in_verus => {}
                Item::Fn(function) => {
                    let body = function.semi_token.is_none().then_some(&*function.block);
                    self.function(&function.sig, &function.vis, body, &around.with(&function.attrs));
                }
                Item::Impl(block) => self.implementation(block, around.with(&block.attrs)),
                Item::Trait(block) => {
                    (around.owner, around.generic) = (Some(Ty::named(&block.ident.to_string())), true);
                    for member in &block.items {
                        if let TraitItem::Fn(function) = member {
                            let around = around.at(member).with(&block.attrs).with(&function.attrs);
                            self.function(&function.sig, &block.vis, function.default.as_ref(), &around);
                        }
                    }
                }
                Item::Const(constant) => {
                    self.constant(&constant.ident, &constant.ty, constant.expr.as_deref(), &around)
                }
                Item::Type(alias) => {
                    self.program.aliases.insert(alias.ident.to_string().into(), self.lower(&around).ty(&alias.ty));
                }
                Item::Struct(record) => {
                    self.data(
                        &record.ident,
                        &record.generics,
                        [(&record.ident, &record.fields)],
                        &around.with(&record.attrs),
                    );
                }
                Item::Enum(choice) => {
                    let variants = choice.variants.iter().map(|variant| (&variant.ident, &variant.fields));
                    self.data(&choice.ident, &choice.generics, variants, &around.with(&choice.attrs));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn implementation(&mut self, block: &syn::ItemImpl, mut around: Around) {
        around.owner = Some(self.lower(&around).ty(&block.self_ty));
        around.generic = block.generics.type_params().next().is_some();
        around.implements = block.trait_.as_ref().map(|of| Program::last_segment(&compact(&of.1)).into());
        for member in &block.items {
            match member {
                ImplItem::Fn(function) => {
                    let body = function.semi_token.is_none().then_some(&function.block);
                    self.function(&function.sig, &function.vis, body, &around.at(member).with(&function.attrs));
                }
                ImplItem::Const(constant) => {
                    self.constant(&constant.ident, &constant.ty, constant.expr.as_deref(), &around)
                }
                _ => {}
            }
        }
    }

    fn data<'v>(
        &mut self,
        name: &syn::Ident,
        generics: &syn::Generics,
        variants: impl IntoIterator<Item = (&'v syn::Ident, &'v syn::Fields)>,
        around: &Around,
    ) {
        let lower = self.lower(around);
        let field = |(at, field): (usize, &syn::Field)| {
            (field.ident.as_ref().map_or(at.to_string(), ToString::to_string).into(), lower.ty(&field.ty))
        };
        let variants = variants
            .into_iter()
            .map(|(name, fields)| (name.to_string().into(), fields.iter().enumerate().map(field).collect()));
        let generics = generics.type_params().map(|param| param.ident.to_string().into()).collect();
        let data = Some(Data { generics, variants: variants.collect() })
            .filter(|_| !around.attributes.iter().any(|word| word == "external_body"));
        self.program.data.entry(name.to_string().into()).and_modify(|known| *known = None).or_insert(data);
    }

    fn bare(name: &syn::Ident, result: Ty, around: &Around) -> Function {
        Function {
            name: name.to_string().into(),
            owner: around.owner.as_ref().map(|owner| owner.peeled().name.clone()),
            implements: around.implements.clone(),
            modules: around.modules.clone(),
            local: around.local,
            public: true,
            generic: around.generic,
            mode: Mode::Spec,
            attributes: around.attributes.clone(),
            span: 0..0,
            start: around.start,
            offset: 0,
            item_start: around.item_start,
            params: Vec::new(),
            olds: Vec::new(),
            result: Var::new("result", result),
            requires: Vec::new(),
            ensures: Vec::new(),
            partial: false,
            decreases: None,
            header_end: 0,
            body: None,
            loops: Vec::new(),
            sites: Vec::new(),
        }
    }

    /// A constant is a specification without parameters.
    fn constant(&mut self, name: &syn::Ident, ty: &syn::Type, value: Option<&syn::Expr>, around: &Around) {
        let mut lower = self.lower(around);
        let function =
            Function { body: value.map(|value| lower.spec(value)), ..Self::bare(name, lower.ty(ty), around) };
        self.program.functions.push(function);
    }

    fn function(&mut self, sig: &syn::Signature, vis: &syn::Visibility, body: Option<&syn::Block>, around: &Around) {
        let mut lower = self.lower(around);
        let mut function = Self::bare(&sig.ident, Ty::named("()"), around);
        function.mode = match sig.mode {
            FnMode::Spec(_) | FnMode::SpecChecked(_) => Mode::Spec,
            FnMode::Proof(_) | FnMode::ProofAxiom(_) => Mode::Proof,
            _ => Mode::Exec,
        };
        function.public = !matches!(vis, syn::Visibility::Inherited);
        function.generic |= sig.generics.type_params().next().is_some() || sig.generics.const_params().next().is_some();
        function.attributes.extend(sig.broadcast.map(|_| "broadcast".to_owned()));
        lower.placed = around.local;
        (lower.ghost, lower.sealed) = (function.mode != Mode::Exec, function.mode == Mode::Spec || !around.local);
        for input in &sig.inputs {
            let (pat, ty) = match &input.kind {
                syn::FnArgKind::Receiver(receiver) => (None, &receiver.ty),
                syn::FnArgKind::Typed(typed) => (Some(&*typed.pat), &typed.ty),
            };
            let var = match pat.map(|pat| lower.pattern(pat, false)) {
                Some(pattern)
                    if pattern.vars.len() == 1 && !matches!(&pattern.pat, Pat::Record(name, _) if name.is_empty()) =>
                {
                    pattern.vars[0].clone()
                }
                Some(_) => Var::new("_", Ty::hole()),
                None => Var::new("self", Ty::hole()),
            };
            let declared = lower.ty(ty);
            var.refine(if matches!(pat, Some(syn::Pat::TupleStruct(_))) { declared.peeled() } else { &declared });
            if declared.is("&mut") {
                lower.olds.push((var.clone(), Var::new(&format!("old({})", var.name()), declared)));
            } else if matches!(pat, Some(syn::Pat::Ident(name)) if name.mutability.is_some()) {
                lower.olds.push((var.clone(), Var::new(&unused(&var, "_given", self.text), declared)));
            }
            lower.scope.extend(pat.is_none().then(|| var.clone()));
            function.params.push(var);
        }
        Self::contract(&mut function, sig, &mut lower);
        let returns_nothing = function.result.ty() == Ty::named("()");
        function.body = body
            .filter(|_| around.local || function.mode != Mode::Proof)
            .map(|body| lower.block(body, returns_nothing));
        if around.local {
            let whole = parse::span(sig);
            (function.offset, function.header_end) = (sig.fn_token.span.byte_range().start, whole.end);
            function.span = around.start..function.body.as_ref().map_or(whole.end, |body| body.span.end);
        }
        (function.olds, function.loops, function.sites) = (lower.olds, lower.loops, lower.sites);
        self.program.functions.push(function);
    }

    fn contract(function: &mut Function, sig: &syn::Signature, lower: &mut Lower) {
        let spec = &sig.spec;
        let firsts = |all: bool| -> Vec<(Var, Term)> {
            let changing = lower.olds.iter().filter(|pair| all || !pair.0.ty().is("&mut"));
            changing.map(|(now, first)| (now.clone(), first.term())).collect()
        };
        let (at_entry, at_exit) = (firsts(true), firsts(false));
        let read = |lower: &mut Lower, list: &syn::Specification, values: &[(Var, Term)]| -> Vec<Term> {
            list.exprs.iter().map(|expr| lower.spec(expr).substitute(values)).collect()
        };
        function.requires = spec.requires.iter().flat_map(|clause| read(lower, &clause.exprs, &at_entry)).collect();
        let measure = spec.decreases.as_ref().map(|clause| &clause.decreases);
        function.decreases =
            measure.map(|clause| lower.clause(Keyword::Decreases, clause.token.span.byte_range(), &clause.exprs));
        function.partial = spec.decreases.as_ref().is_some_and(|clause| clause.when.is_some());
        lower.scoped(|lower| {
            let mut values = at_exit;
            if let syn::ReturnType::Type(_, _, name, ty) = &sig.output {
                function.result = Var::new("result", lower.ty(ty));
                let pattern = name.as_ref().map(|name| lower.pattern(&name.1, false));
                values
                    .extend(pattern.and_then(|pattern| pattern.pat.parts(&function.result.term())).unwrap_or_default());
            }
            function.ensures = spec.ensures.iter().flat_map(|clause| read(lower, &clause.exprs, &values)).collect();
            for value in spec.returns.iter().flat_map(|clause| read(lower, &clause.exprs, &values)) {
                function.ensures.push(Term::at(
                    Op::Binary(super::Bin::Eq),
                    [function.result.term(), value.clone()],
                    value.span.clone(),
                ));
            }
        });
    }
}

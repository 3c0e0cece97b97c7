//! What a file declares.

use rustc_hash::FxHashMap;

use super::{Name, Op, Pattern, Span, Term, Ty, Var};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Spec,
    Proof,
    Exec,
}

/// The clauses of a loop, in the order that Verus wants them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Keyword {
    ExceptBreak,
    Invariant,
    Ensures,
    Decreases,
}

impl Keyword {
    pub const ALL: [Self; 4] = [Self::ExceptBreak, Self::Invariant, Self::Ensures, Self::Decreases];

    pub fn word(self) -> &'static str {
        ["invariant_except_break", "invariant", "ensures", "decreases"][self as usize]
    }
}

/// A keyword and the list after it, as the user wrote them.
#[derive(Debug, Clone)]
pub struct Clause {
    pub keyword: Keyword,
    pub word: Span,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone)]
pub struct Item {
    pub term: Term,
    pub span: Span,
    pub comma: Option<Span>,
}

impl Clause {
    pub fn end(&self) -> usize {
        self.items.last().map_or(self.word.end, |item| item.comma.as_ref().unwrap_or(&item.span).end)
    }
}

/// A place between statements, where ghost code can go.
#[derive(Debug, Clone)]
pub struct Site {
    /// The end of the token before it.
    pub after: usize,
    /// The start of the token that follows: a statement or the closing brace.
    pub before: usize,
    pub scope: Vec<Var>,
    /// The innermost loop around it.
    pub within: Option<usize>,
    /// Whether it lies in ghost code.
    pub ghost: bool,
}

#[derive(Debug, Clone)]
pub struct Loop {
    pub start: usize,
    /// Where the condition or range ends.
    pub header_end: usize,
    pub clauses: Vec<Clause>,
    /// Its braces and what is between them.
    pub block: Span,
    pub parent: Option<usize>,
    /// The site before the statement that it is in.
    pub site: usize,
    /// The variables that its clauses can name.
    pub scope: Vec<Var>,
    /// The pattern of a `for`.
    pub binds: Option<Pattern>,
    /// The variable that a `for` counts with: its own over a range, else the position of its iterator.
    pub counter: Option<Var>,
    /// The name of its iterator, and where that must be written unless the user has done so.
    pub iterator: Option<(String, Option<usize>)>,
    pub breaks: bool,
    /// The variables from outside that it changes, each with one for its value at entry.
    pub changed: Vec<(Var, Var)>,
}

#[derive(Debug, Clone)]
pub struct Function {
    pub name: Name,
    /// The type of its `impl`, or its trait.
    pub owner: Option<Name>,
    /// The trait that its `impl` is for.
    pub implements: Option<Name>,
    pub modules: Vec<Name>,
    /// Whether it is in the file under work.
    pub local: bool,
    pub public: bool,
    pub generic: bool,
    pub mode: Mode,
    /// The last words of its attributes and of those around it, such as `opaque`.
    pub attributes: Vec<String>,
    pub span: Span,
    /// Where its first attribute or word is.
    pub start: usize,
    /// Where `fn` is.
    pub offset: usize,
    /// Where the item starts that holds it in its module.
    pub item_start: usize,
    pub params: Vec<Var>,
    /// The parameters that can change, each with a variable for its first value.
    pub olds: Vec<(Var, Var)>,
    pub result: Var,
    pub requires: Vec<Term>,
    pub ensures: Vec<Term>,
    /// Whether a part of its contract is not known.
    pub partial: bool,
    pub decreases: Option<Clause>,
    /// Where a `decreases` belongs.
    pub header_end: usize,
    pub body: Option<Term>,
    pub loops: Vec<Loop>,
    pub sites: Vec<Site>,
}

impl Function {
    pub fn has(&self, attribute: &str) -> bool {
        self.attributes.iter().any(|word| word == attribute)
    }

    /// The name in reports.
    pub fn title(&self) -> String {
        let parts = self.modules.iter().chain(&self.owner).chain([&self.name]);
        parts.map(|part| &**part).collect::<Vec<_>>().join(".")
    }

    /// Whether Verus checks its body against its contract.
    pub fn is_obligation(&self) -> bool {
        let trusted = ["external", "external_body", "external_fn_specification"].iter().any(|word| self.has(word));
        self.local && self.mode != Mode::Spec && self.body.is_some() && !trusted
    }

    /// Whether it has a postcondition or any code.
    pub fn is_telling(&self) -> bool {
        !self.ensures.is_empty() || self.nodes().any(|node| !matches!(node.op, Op::Block | Op::Site(_) | Op::Tuple))
    }

    pub fn must_terminate(&self) -> bool {
        self.mode != Mode::Exec || !(self.has("exec_allows_no_decreases_clause") || self.has("assume_termination"))
    }

    /// The nodes of its body.
    pub fn nodes(&self) -> impl Iterator<Item = &Term> {
        self.body.iter().flat_map(Term::nodes)
    }

    /// The node of a loop.
    pub fn loop_node(&self, number: usize) -> &Term {
        self.nodes().find(|node| node.op == Op::Loop(number)).expect("each loop is in the body")
    }

    /// The parameters paired with the arguments of a call.
    pub fn arguments(&self, args: &[Term]) -> Vec<(Var, Term)> {
        let mut pairs: Vec<_> = self.params.iter().cloned().zip(args.iter().cloned()).collect();
        for (param, old) in &self.olds {
            pairs.extend(pairs.iter().find(|pair| pair.0 == *param).map(|pair| (old.clone(), pair.1.clone())));
        }
        pairs
    }
}

/// A struct, with one variant of its own name, or an enum.
#[derive(Debug, Clone)]
pub struct Data {
    pub generics: Vec<Name>,
    pub variants: Vec<(Name, Vec<(Name, Ty)>)>,
}

type Fields = Vec<(Name, Ty)>;

/// The declarations of a file, and those of other files that it can use.
#[derive(Debug, Clone, Default)]
pub struct Program {
    pub functions: Vec<Function>,
    pub by_name: FxHashMap<Name, Vec<usize>>,
    /// A name that is declared twice has no entry.
    pub data: FxHashMap<Name, Option<Data>>,
    pub aliases: FxHashMap<Name, Ty>,
}

/// The segments of a path, without type arguments.
fn segments(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    let end = if path.ends_with('>') { path.rfind("::<").unwrap_or(path.len()) } else { path.len() };
    path[..end].split(':').filter(|part| !part.is_empty() && !part.contains(['<', '>']))
}

pub fn last_segment(path: &str) -> &str {
    if path.contains(':') { segments(path).next_back().unwrap_or(path) } else { path }
}

impl Program {
    /// The type in a path such as `Type::item`.
    pub fn qualifier(path: &str) -> Option<&str> {
        segments(path).nth_back(1).filter(|part| part.starts_with(char::is_uppercase) || Ty::named(part).is_integer())
    }

    pub fn last_segment(path: &str) -> &str {
        last_segment(path)
    }

    /// The function or constant with this name and owner, if there is just one.
    pub fn find(&self, name: &str, owner: Option<&str>) -> Option<&Function> {
        let named = self.by_name.get(name)?.iter().map(|&at| &self.functions[at]);
        let mut found = named.filter(|function| function.owner.as_deref() == owner);
        found.next().filter(|_| found.next().is_none())
    }

    /// What a call or a path stands for.
    pub fn resolve(&self, term: &Term) -> Option<&Function> {
        let found = match &term.op {
            Op::Call(path) | Op::Path(path) => self.find(last_segment(path), Self::qualifier(path)),
            Op::Method(name) if self.by_name.contains_key(last_segment(name)) => {
                self.find(last_segment(name), Some(&self.ty(&term.args[0]).peeled().name))
            }
            Op::View => self.find("view", Some(&self.ty(&term.args[0]).peeled().name)),
            _ => None,
        };
        found.filter(|function| function.params.len() == term.args.len())
    }

    /// The calls in a function's body of the function itself.
    pub fn recursions<'f>(&self, function: &'f Function) -> Vec<&'f Term> {
        let is_same = |node: &&Term| self.resolve(node).is_some_and(|callee| std::ptr::eq(callee, function));
        function.nodes().filter(|node| node.callee() == Some(&function.name)).filter(is_same).collect()
    }

    /// Whether a loop or a recursion has no `decreases`, for which Verus refuses the whole file.
    pub fn lacks_measure(&self, function: &Function) -> bool {
        let is_bare = |cycle: &Loop| {
            cycle.counter.is_none() && cycle.clauses.iter().all(|clause| clause.keyword != Keyword::Decreases)
        };
        let is_lacking = || {
            function.loops.iter().any(is_bare) || function.decreases.is_none() && !self.recursions(function).is_empty()
        };
        function.is_obligation() && function.must_terminate() && is_lacking()
    }

    /// The body of a called specification, with the arguments put in.
    pub fn unfold(&self, call: &Term) -> Option<Term> {
        let function = self.resolve(call).filter(|function| function.mode == Mode::Spec)?;
        Some(function.body.as_ref()?.pure()?.substitute(&function.arguments(&call.args)).tidy())
    }

    /// The type and the fields of the struct or variant that a path names.
    pub fn variant<'p>(&'p self, path: &'p str) -> Option<(&'p str, &'p [(Name, Ty)])> {
        let name = last_segment(path);
        let fields = |owner: &'p str| {
            let data = self.data.get(owner)?.as_ref()?;
            Some((owner, &data.variants.iter().find(|variant| &*variant.0 == name)?.1[..]))
        };
        let mut imported = self.data.keys().filter_map(|owner| fields(owner));
        match Self::qualifier(path) {
            Some(owner) => fields(owner),
            None => fields(name).or_else(|| imported.next().filter(|_| imported.next().is_none())),
        }
    }

    /// The variants of a type, with its arguments put into their fields.
    pub fn variants(&self, ty: &Ty) -> Option<Vec<(Name, Fields)>> {
        let data = self.data.get(&ty.name)?.as_ref()?;
        let values: Vec<_> = data.generics.iter().zip(ty.args.iter()).collect();
        let fields =
            |fields: &[(Name, Ty)]| fields.iter().map(|(name, ty)| (name.clone(), ty.given(&values))).collect();
        Some(data.variants.iter().map(|(name, own)| (name.clone(), fields(own))).collect())
    }
}

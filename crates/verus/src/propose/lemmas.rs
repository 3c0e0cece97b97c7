//! Calls of lemmas, whose arguments come from matching their statements with the terms at hand.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::steps::Steps;
use super::{distinct, fits};
use crate::annotation::Tier;
use crate::syntax::{Bin, Function, Mode, Op, Program, Term, Var};

/// The modules of vstd whose lemmas are offered.
const MODULES: [&str; 9] = [
    "seq_lib",
    "set_lib",
    "map_lib",
    "multiset",
    "bits",
    "arithmetic/mul",
    "arithmetic/div_mod",
    "arithmetic/power",
    "arithmetic/power2",
];
/// The most calls of one lemma at one site.
const CALLS: usize = 3;

type Binding = Vec<(Var, Term)>;

/// The lemmas of vstd, read from the sources that come with Verus when they are first needed.
#[derive(Default)]
pub struct Library {
    folder: Option<PathBuf>,
    modules: OnceLock<Vec<(String, Program)>>,
}

impl Library {
    pub fn new(folder: &Path) -> Self {
        Self { folder: Some(folder.into()), modules: OnceLock::new() }
    }

    fn modules(&self) -> &[(String, Program)] {
        let read = |module: &&str| {
            let text = std::fs::read_to_string(self.folder.as_ref()?.join(module).with_extension("rs")).ok()?;
            Some((format!("vstd::{}::", module.replace('/', "::")), Program::read("", [&*text]).ok()?))
        };
        self.modules.get_or_init(|| MODULES.iter().filter_map(read).collect())
    }
}

/// Extends `binding` so that `pattern` becomes `term`, up to views and casts.
fn matches(pattern: &Term, term: &Term, params: &[Var], binding: &mut Binding) -> bool {
    if let Some(param) = pattern.bare().var().filter(|var| params.contains(var)) {
        let Some(known) = binding.iter().find(|known| known.0 == *param) else {
            binding.push((param.clone(), term.unmarked()));
            return true;
        };
        return known.1.outline() == term.outline();
    }
    let (pattern, term) = (pattern.bare(), term.bare());
    let is_alike = pattern.op == term.op || pattern.callee().is_some() && pattern.callee() == term.callee();
    is_alike
        && pattern.args.len() == term.args.len()
        && pattern.args.iter().zip(&term.args).all(|(pattern, term)| matches(pattern, term, params, binding))
}

/// Whether a node says enough to tell which lemma is about it.
fn is_telling(node: &Term) -> bool {
    let is_operator = |op: Bin| op.is_bitwise() || matches!(op, Bin::Mul | Bin::Div | Bin::Rem);
    node.callee().is_some_and(|name| name != "len") || node.binary().is_some_and(|parts| is_operator(parts.0))
}

/// The ways to give a lemma's parameters values so that its terms are among `terms`, each with the size of the match.
fn bindings(lemma: &Function, terms: &[Term]) -> Vec<(usize, Binding)> {
    let stated = lemma.ensures.iter().chain(&lemma.requires).flat_map(Term::nodes);
    let mut patterns = distinct(
        stated.filter(|node| is_telling(node) && node.mentions(&lemma.params) && fits(node, &lemma.params)).cloned(),
    );
    patterns.sort_by_key(|pattern| usize::MAX - pattern.size());
    let mut all = vec![(0, Binding::new())];
    for pattern in patterns.iter().take(8) {
        let extend = |(score, binding): &(usize, Binding), term: &Term| {
            let mut binding = binding.clone();
            matches(pattern, term, &lemma.params, &mut binding).then(|| (score + pattern.outline().size(), binding))
        };
        let longer: Vec<_> = all.iter().flat_map(|known| terms.iter().filter_map(|term| extend(known, term))).collect();
        all.extend(longer);
        all.sort_by_key(|known| usize::MAX - known.0);
        all.truncate(40);
    }
    all.retain(|known| known.0 > 0);
    all
}

/// Whether `from` calls `target`, by any way.
pub fn reaches(program: &Program, from: &Function, target: &Function) -> bool {
    let (mut open, mut done) = (vec![from], Vec::<&Function>::new());
    while let Some(next) = open.pop() {
        if std::ptr::eq(next, target) {
            return true;
        } else if !done.iter().any(|known| std::ptr::eq(*known, next)) {
            done.push(next);
            open.extend(
                next.nodes().filter_map(|node| program.resolve(node)).filter(|callee| callee.mode != Mode::Spec),
            );
        }
    }
    false
}

impl Steps<'_> {
    /// The sites at which lemmas may help, each with the terms that matter there.
    fn occasions(&self) -> Vec<(usize, Vec<Term>)> {
        let (flow, interests) = (&self.subject.flow, self.interests());
        let starts = (0..self.function.loops.len()).filter_map(|number| self.start_of(number));
        let checked = flow.checks.iter().filter(|check| check.1.nodes().any(is_telling)).map(|check| check.0);
        let mut sites: Vec<usize> = flow
            .returns
            .iter()
            .map(|exit| exit.0)
            .chain(starts)
            .chain(checked)
            .chain(self.function.loops.iter().map(|cycle| cycle.site))
            .collect();
        sites.sort_unstable();
        sites.dedup();
        let terms = |site: usize| {
            let round = self.function.sites[site]
                .within
                .filter(|&number| self.start_of(number) == Some(site))
                .map(|number| &self.rounds[number]);
            let next = round.into_iter().flat_map(|round| interests.iter().map(|term| round.stepped(term)));
            let own = flow.checks.iter().filter(|check| check.0 == site).map(|check| check.1.clone());
            let mut all: Vec<Term> = own
                .chain(next)
                .chain(interests.clone())
                .chain(flow.at(crate::run::Point::Site(site)).to_vec())
                .collect();
            all.extend(
                all.iter()
                    .flat_map(Term::nodes)
                    .filter_map(|node| self.program.unfold(node))
                    .take(30)
                    .collect::<Vec<_>>(),
            );
            let scope = self.scope(site);
            (
                site,
                distinct(
                    all.iter().flat_map(Term::nodes).filter(|node| is_telling(node) && fits(node, &scope)).cloned(),
                ),
            )
        };
        sites.into_iter().map(terms).collect()
    }

    /// Completes a binding with variables in scope, and gives the arguments if they have the right types.
    fn complete(&self, site: usize, lemma: &Function, binding: &Binding) -> Vec<Vec<Term>> {
        let mut all = vec![Vec::new()];
        for param in &lemma.params {
            let (wanted, is_bound) = (param.ty(), binding.iter().any(|known| known.0 == *param));
            let suits = |term: &Term| {
                let own =
                    self.program.ty(&if wanted.is_collection() { self.program.viewed(term) } else { term.clone() });
                let is_open = wanted.name.len() == 1 && wanted.name.starts_with(char::is_uppercase)
                    || wanted.is("_")
                    || own.is("_");
                let (element, own_element) = (wanted.arg(0), own.arg(0));
                let is_alike =
                    own.peeled().name == wanted.peeled().name && (!element.is_integer() || element == own_element);
                is_open && is_bound || is_alike || own.is_integer() && wanted.is_integer()
            };
            let bound = binding.iter().find(|known| known.0 == *param).map(|known| vec![known.1.clone()]);
            let choices =
                bound.unwrap_or_else(|| self.function.sites[site].scope.iter().rev().map(Var::term).collect());
            let fit = |term: &Term| match term {
                _ if wanted.is_collection() => self.program.viewed(term),
                _ if wanted.is("&") && !self.program.ty(term).is("&") && param.name() != "self" => {
                    Term::new(Op::Borrow(false), [term.clone()])
                }
                _ => self.program.coerce(term, &wanted),
            };
            let choices: Vec<Term> = choices.iter().filter(|term| suits(term)).take(2).map(fit).collect();
            all = all
                .iter()
                .flat_map(|args| choices.iter().map(move |choice| [args.clone(), vec![choice.clone()]].concat()))
                .take(4)
                .collect();
        }
        all
    }

    /// Calls a lemma, under its precondition unless that is seen to hold.
    pub fn call(&mut self, site: usize, lemma: &Function, module: &str, args: &[Term], tier: Tier) {
        let call = match &lemma.owner {
            _ if lemma.params.first().is_some_and(|param| param.name() == "self") => Op::Method(lemma.name.clone()),
            Some(owner) => Op::Call(format!("{owner}::{}", lemma.name).into()),
            None => Op::Call(format!("{module}{}", lemma.name).into()),
        };
        let call = Term::new(call, args.iter().map(|arg| self.program.well_typed(arg)));
        let condition =
            self.program.well_typed(&Term::all(lemma.requires.clone()).substitute(&lemma.arguments(args)).tidy());
        let (sometimes, not_always) = self.verdict(site, &condition);
        if !not_always {
            self.add(site, format!("{call};"), std::slice::from_ref(&call), tier);
        }
        if sometimes == not_always
            && !lemma.requires.is_empty()
            && module.is_empty()
            && fits(&condition, &self.scope(site))
        {
            self.add(site, format!("if {condition} {{\n    {call};\n}}"), &[call, condition], Tier::Spare);
        }
    }

    /// Calls the lemmas whose statements match best.
    fn apply(&mut self, lemmas: &[(&Function, String)]) {
        let (mut calls, own) = (Vec::new(), self.function);
        for (site, terms) in if lemmas.is_empty() { Vec::new() } else { self.occasions() } {
            for (lemma, module) in lemmas {
                let names = distinct(
                    lemma
                        .ensures
                        .iter()
                        .flat_map(Term::nodes)
                        .filter(|node| node.callee().is_some() && is_telling(node))
                        .map(|node| Term::new(Op::Path(node.callee().unwrap_or_default().into()), [])),
                );
                let foreign = names
                    .iter()
                    .filter(|name| {
                        terms.iter().all(|term| name.op != Op::Path(term.callee().unwrap_or_default().into()))
                    })
                    .count();
                if !lemma.local && foreign > usize::from(names.len() > 2) {
                    continue;
                }
                let mut found = bindings(lemma, &terms);
                // One without parameters is about whatever it names.
                let is_named = |node: &Term| {
                    is_telling(node)
                        && terms.iter().any(|term| term.callee().is_some() && term.callee() == node.callee())
                };
                let is_relevant = lemma.local && lemma.ensures.iter().flat_map(Term::nodes).any(is_named);
                found.extend((found.is_empty() && is_relevant).then(|| (1, Binding::new())));
                let weight = 4 + lemma.ensures.iter().map(|clause| clause.outline().size()).sum::<usize>();
                let mut args: Vec<(usize, Vec<Term>)> = Vec::new();
                for (score, binding) in found {
                    let penalty = 1 + lemma.params.len() - binding.len();
                    let new = self
                        .complete(site, lemma, &binding)
                        .into_iter()
                        .filter(|new| args.iter().all(|known| known.1 != *new));
                    args.extend(new.map(|new| (1000 * score / weight / penalty, new)).collect::<Vec<_>>());
                }
                args.sort_by_key(|known| usize::MAX - known.0);
                calls.extend(args.into_iter().take(CALLS).map(|(score, args)| (score, site, *lemma, module, args)));
            }
        }
        calls.sort_by_key(|call| usize::MAX - call.0);
        for (_, site, lemma, module, args) in calls {
            self.call(
                site,
                lemma,
                module,
                &args,
                if own.loops.is_empty() && lemma.local { Tier::Likely } else { Tier::Spare },
            );
        }
    }

    pub fn own_lemmas(&mut self) {
        let (program, own) = (self.program, self.function);
        let is_usable = |lemma: &&Function| {
            let is_barred = self.subject.barred.iter().any(|barred| reaches(program, lemma, barred));
            is_plain_lemma(lemma) && (lemma.local || lemma.public) && !is_barred && !reaches(program, lemma, own)
        };
        let module = |lemma: &Function| match lemma.modules == own.modules || !lemma.local {
            true => String::new(),
            false => {
                "super::".repeat(own.modules.len())
                    + &lemma.modules.iter().map(|name| format!("{name}::")).collect::<String>()
            }
        };
        self.apply(&program.functions.iter().filter(is_usable).map(|lemma| (lemma, module(lemma))).collect::<Vec<_>>());
    }

    pub fn library_lemmas(&mut self, library: &Library) {
        if self
            .interests()
            .iter()
            .flat_map(Term::nodes)
            .any(|node| is_telling(node) && self.program.resolve(node).is_none())
        {
            let modules = library
                .modules()
                .iter()
                .flat_map(|(path, module)| module.functions.iter().map(move |lemma| (lemma, path.clone())));
            self.apply(
                &modules
                    .filter(|(lemma, _)| lemma.public && is_plain_lemma(lemma) && !lemma.has("deprecated"))
                    .collect::<Vec<_>>(),
            );
        }
    }
}

fn is_plain_lemma(function: &Function) -> bool {
    function.mode == Mode::Proof
        && !function.ensures.is_empty()
        && function.olds.is_empty()
        && function.result.ty().is("()")
}

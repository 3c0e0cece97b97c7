//! Candidates for a proof, made from the program and its runs.
//!
//! A `survey` of each loop collects what is true on the states that runs reach: facts that hold on the way there
//! (`flow`, `carry`), generalised `goals`, relations between numbers (`scalars`, `bounds`) and
//! between `elements`, and `measures`.
//! `steps`, `arithmetic` and `lemmas` add the ghost statements that Verus needs to see why.

mod arithmetic;
mod blockers;
mod bounds;
mod carry;
mod elements;
mod fit;
mod flow;
mod goals;
mod induct;
mod lemmas;
mod measures;
mod round;
mod scalars;
mod slice;
mod steps;
mod survey;
mod triggers;

use crate::annotation::{Annotation, Place, Support, Tier};
use crate::run::{State, Trials};
use crate::syntax::{Bin, Function, Keyword, Op, Pat, Program, Term, Var};

pub use lemmas::{Library, reaches};

use flow::Flow;
use steps::Steps;
use survey::Survey;

/// One function, and all that is known of it before the search.
pub struct Subject<'p> {
    pub program: &'p Program,
    pub function: &'p Function,
    pub trials: Trials,
    /// The lemmas that it must not call.
    pub barred: Vec<&'p Function>,
    flow: Flow,
    goals: Vec<Term>,
    live: Vec<Var>,
}

impl<'p> Subject<'p> {
    pub fn new(program: &'p Program, function: &'p Function) -> Self {
        Self::with(Trials::new(program, function), program, function)
    }

    pub fn with(trials: Trials, program: &'p Program, function: &'p Function) -> Self {
        let flow = Flow::new(program, function);
        let goals = goals::collect(program, function, &flow);
        Self { program, function, trials, barred: Vec::new(), flow, goals, live: slice::live(program, function) }
    }

    /// The first pool of candidates, after the user's own clauses.
    pub fn candidates(&self) -> Vec<Annotation> {
        let mut pool = Annotation::written(self.program, self.function);
        for number in 0..self.function.loops.len() {
            let mut survey = Survey::new(self, number, &pool);
            survey.carry();
            survey.generalise();
            survey.relate_scalars();
            survey.relate_elements();
            survey.relate_exits();
            survey.measure();
            pool.extend(survey.found);
        }
        let mut steps = Steps::new(self, &pool);
        steps.usual();
        pool.extend(steps.found);
        pool.extend(measures::of_recursion(self));
        pool
    }

    /// The user's clauses, and then measures.
    pub fn measures(&self) -> Vec<Annotation> {
        let mut all = Annotation::written(self.program, self.function);
        for number in 0..self.function.loops.len() {
            let mut survey = Survey::new(self, number, &[]);
            survey.measure();
            all.extend(survey.found);
        }
        all.extend(measures::of_recursion(self));
        all
    }

    /// The facts that are sure to hold around a loop, whatever its invariants say.
    pub fn known_at(&self, number: usize) -> &[Term] {
        self.flow.at(crate::run::Point::Head(number))
    }

    /// Further invariants of a loop, each of which rules out some of the `breaches`.
    pub fn strengthen(&self, number: usize, pool: &[Annotation], breaches: &[State]) -> Vec<Annotation> {
        let mut survey = Survey::new(self, number, pool);
        survey.block(breaches);
        survey.found
    }

    /// The ghost statements that are too many or too slow for a first try. The `proved` clauses can be relied on.
    pub fn rare_steps(&self, pool: &[Annotation], proved: &[Annotation], library: &Library) -> Vec<Annotation> {
        let mut steps = Steps::new(self, pool);
        steps.rare(proved, library);
        steps.found
    }

    /// The variables that ghost code can name where `scope` is visible, within or after a loop.
    fn nameable(&self, scope: &[Var], within: Option<usize>) -> Vec<Var> {
        let loops = std::iter::successors(within, |&number| self.function.loops[number].parent);
        let firsts = loops.flat_map(|number| &self.function.loops[number].changed);
        let olds = self.function.olds.iter().filter(|pair| scope.contains(&pair.0) || !pair.0.ty().is("&mut"));
        scope.iter().chain(olds.chain(firsts).map(|pair| &pair.1)).cloned().collect()
    }

    /// Whether a variable's type is left for the compiler to find.
    fn is_inferred(&self, var: &Var) -> bool {
        self.function.nodes().any(|node| match (&node.op, node.args.first()) {
            (Op::Let(pattern), Some(init)) if pattern.pat == Pat::Bind(var.clone()) && !pattern.text.contains(':') => {
                matches!(init.op, Op::Int(_)) || (var.ty().is_list() && !self.program.ty(init).is_known())
            }
            _ => false,
        })
    }

    /// Whether a variable matters to the contract, or has a check of its own.
    fn matters(&self, var: &Var) -> bool {
        self.live.contains(var) || self.flow.checks.iter().any(|check| check.1.mentions(std::slice::from_ref(var)))
    }

    /// The declarations without which `term` does not compile at a site.
    fn supports(&self, term: &Term, site: usize) -> Vec<Support> {
        self.supports_at(term, site, self.function.sites.get(site).map_or(0, |site| site.before))
    }

    /// The same for a term at a byte after the site.
    fn supports_at(&self, term: &Term, site: usize, offset: usize) -> Vec<Support> {
        let (program, function, mut needs) = (self.program, self.function, Vec::new());
        let copy = |site, pair: &(Var, Var)| {
            Support::Ghost(site, format!("let ghost {} = {};", pair.1.name(), program.content(&pair.0)))
        };
        for var in term.free() {
            let given = function.olds.iter().filter(|pair| pair.1 == var && !var.ty().is("&mut"));
            needs.extend(given.map(|pair| Support::Ghost(0, format!("let ghost {} = {};", var.name(), pair.0.name()))));
            for cycle in &function.loops {
                needs.extend(cycle.changed.iter().filter(|pair| pair.1 == var).map(|pair| copy(cycle.site, pair)));
                needs
                    .extend(naming(cycle).filter(|_| cycle.counter.as_ref() == Some(&var) && var.name().contains('.')));
            }
            // Verus turns operators into method calls, which need the type of their left side at once.
            let is_needy = |node: &Term| match node.binary() {
                Some((op, left, _)) if left.op == Op::Index => {
                    !matches!(op, Bin::Eq | Bin::Ne) && left.root() == Some(&var)
                }
                Some((op, left, right)) => {
                    !op.is_comparison() && (left.var() == Some(&var) || right.var() == Some(&var))
                }
                None => !node.args.is_empty() && node.args[0].op == Op::Index && node.args[0].root() == Some(&var),
            };
            let (content, visible) =
                (program.content(&var), function.sites.get(site).is_some_and(|site| site.scope.contains(&var)));
            let is_tested = function.loops.iter().enumerate().any(|(number, cycle)| {
                cycle.start < offset
                    && function.loop_node(number).args[0].args.iter().any(|side| side.var() == Some(&var))
            });
            if visible
                && !is_tested
                && term.nodes().any(is_needy)
                && self.is_inferred(&var)
                && program.ty(&content).is_known()
            {
                needs.push(Support::Ghost(site, format!("let ghost _: {} = {content};", program.ty(&content))));
            }
        }
        needs
    }

    /// The declarations that a clause needs.
    pub fn needs(&self, place: Place, term: &Term) -> Vec<Support> {
        let Place::Clause(number, _) = place else { return self.supports(term, 0) };
        self.supports_at(term, self.function.loops[number].site, self.function.loops[number].header_end)
    }

    fn clause(&self, number: usize, keyword: Keyword, term: &Term, tier: Tier) -> Annotation {
        let term = self.program.well_typed(term);
        let needs = self.needs(Place::Clause(number, keyword), &term);
        Annotation {
            needs,
            term: Some(term.clone()),
            ..Annotation::new(Place::Clause(number, keyword), term.to_string(), tier)
        }
    }
}

/// What gives a loop's iterator its name.
fn naming(cycle: &crate::syntax::Loop) -> Option<Support> {
    cycle.iterator.clone().and_then(|(name, at)| Some(Support::Iterator(at?, name)))
}

/// Without repeats, in the order of their first appearance.
fn distinct(terms: impl IntoIterator<Item = Term>) -> Vec<Term> {
    let mut seen = rustc_hash::FxHashSet::default();
    terms.into_iter().filter(|term| seen.insert(term.outline())).collect()
}

/// Whether a term can be written where `scope` is visible.
fn fits(term: &Term, scope: &[Var]) -> bool {
    term.size() < 250 && term.pure().is_some() && term.free().iter().all(|var| scope.contains(var))
}

//! Assertions that show Verus a term or an equality that it does not find alone.

use rustc_hash::FxHashSet;

use super::goals::claims;
use super::round::Round;
use super::{Library, Subject, distinct, fits};
use crate::annotation::{Annotation, Place, Support, Tier};
use crate::run::{Machine, Point};
use crate::syntax::{Bin, Binder, Function, Keyword, Mode, Op, Program, Term, Ty, Var};

/// The most statements of one kind for one function.
pub const MOST: usize = 40;
/// The groups of vstd's lemmas that are not in force by default, each after a word of the goals that they help.
const GROUPS: [(&str, &str); 6] = [
    ("to_multiset", "vstd::seq_lib::group_to_multiset_ensures"),
    ("to_multiset", "vstd::multiset::group_multiset_properties"),
    ("Seq", "vstd::seq_lib::group_seq_properties"),
    ("Set", "vstd::set_lib::group_set_properties"),
    ("Map", "vstd::map_lib::group_map_properties"),
    ("filter", "vstd::seq_lib::group_filter_ensures"),
];

/// A candidate for a loop's clauses.
#[derive(Clone)]
pub struct Invariant {
    pub number: usize,
    pub term: Term,
    pub tier: Tier,
}

impl Invariant {
    pub fn among(pool: &[Annotation]) -> Vec<Self> {
        let each = |annotation: &Annotation| match (annotation.place, &annotation.term) {
            (Place::Clause(number, keyword), Some(term)) if keyword != Keyword::Decreases => {
                Some(Self { number, term: term.clone(), tier: annotation.tier.max(Tier::Likely) })
            }
            _ => None,
        };
        pool.iter().filter_map(each).collect()
    }
}

pub struct Steps<'s> {
    pub subject: &'s Subject<'s>,
    pub program: &'s Program,
    pub function: &'s Function,
    pub invariants: Vec<Invariant>,
    pub rounds: Vec<Round>,
    pub machine: Machine<'s>,
    pub found: Vec<Annotation>,
    /// How many more statements of the kind at hand are taken.
    pub room: usize,
    seen: FxHashSet<(Place, String)>,
}

impl<'s> Steps<'s> {
    pub fn new(subject: &'s Subject<'s>, pool: &[Annotation]) -> Self {
        let (program, function) = (subject.program, subject.function);
        Self {
            subject,
            program,
            function,
            invariants: Invariant::among(pool),
            rounds: (0..function.loops.len()).map(|number| Round::new(subject, number)).collect(),
            machine: Machine::new(program, function),
            found: Vec::new(),
            room: 0,
            seen: pool.iter().map(|known| (known.place, known.text.clone())).collect(),
        }
    }

    pub fn usual(&mut self) {
        let likely: Vec<Invariant> =
            self.invariants.iter().filter(|known| known.tier == Tier::Likely).cloned().collect();
        for kind in [
            Self::reveals,
            Self::extensionality,
            Self::pushes,
            Self::witnesses,
            Self::monotony,
            Self::induction,
            Self::own_lemmas,
        ] {
            self.room = MOST;
            kind(self);
        }
        self.arithmetic(&likely);
    }

    pub fn rare(&mut self, proved: &[Annotation], library: &Library) {
        self.arithmetic(&Invariant::among(proved));
        self.room = MOST;
        self.library_lemmas(library);
        self.room = MOST;
        let nodes: Vec<Term> =
            self.subject.goals.iter().chain(&self.function.requires).flat_map(Term::nodes).cloned().collect();
        for (word, group) in GROUPS {
            if nodes.iter().any(|node| {
                node.is_method(word)
                    || node.callee().is_some() && node.args.first().is_some_and(|arg| self.program.ty(arg).is(word))
            }) {
                self.openings()
                    .into_iter()
                    .for_each(|site| self.add(site, format!("broadcast use {group};"), &[], Tier::Spare));
            }
        }
    }

    /// The first site of a loop's body.
    pub fn start_of(&self, number: usize) -> Option<usize> {
        self.function.sites.iter().position(|site| site.within == Some(number))
    }

    /// The first sites of the function and of its loops: what is said at one is not known at another.
    fn openings(&self) -> Vec<usize> {
        [0].into_iter().chain((0..self.function.loops.len()).filter_map(|number| self.start_of(number))).collect()
    }

    /// The sites from which control leaves the function or a loop, or enters one.
    pub fn crossings(&self) -> Vec<usize> {
        let (flow, loops) = (&self.subject.flow, &self.function.loops);
        let after =
            loops.iter().filter_map(|cycle| self.function.sites.iter().position(|site| site.after >= cycle.block.end));
        let mut sites: Vec<usize> = flow
            .returns
            .iter()
            .map(|exit| exit.0)
            .chain(flow.breaks.clone())
            .chain(loops.iter().map(|cycle| cycle.site))
            .chain(after)
            .collect();
        sites.sort_unstable();
        sites.dedup();
        sites
    }

    pub fn scope(&self, site: usize) -> Vec<Var> {
        self.subject.nameable(&self.function.sites[site].scope, self.function.sites[site].within)
    }

    /// Whether a term is true on some state of a site, and whether it is false or unspecified on some other.
    pub fn verdict(&mut self, site: usize, term: &Term) -> (bool, bool) {
        let truths: Vec<_> = self
            .subject
            .trials
            .at(Point::Site(site))
            .iter()
            .map(|state| self.machine.enter(state).holds(term))
            .collect();
        let is_true = truths.contains(&Some(true));
        (is_true, truths.contains(&Some(false)) || is_true && truths.contains(&None))
    }

    /// Whether a term can be written at a site, and no state there is against it.
    pub fn stands(&mut self, site: usize, term: &Term) -> bool {
        fits(term, &self.scope(site)) && !self.verdict(site, term).1
    }

    /// Takes a statement, which is made of `terms`.
    pub fn add(&mut self, site: usize, text: String, terms: &[Term], tier: Tier) {
        self.add_with(site, text, terms.iter().flat_map(|term| self.subject.supports(term, site)).collect(), tier);
    }

    pub fn add_with(&mut self, site: usize, text: String, needs: Vec<Support>, tier: Tier) {
        if self.room > 0 && self.seen.insert((Place::Step(site), text.clone())) {
            self.room -= 1;
            self.found.push(Annotation { needs, ..Annotation::new(Place::Step(site), text, tier) });
        }
    }

    /// Asserts a term, if it stands.
    pub fn claim(&mut self, site: usize, term: &Term, tier: Tier) -> bool {
        let stands = self.stands(site, term);
        if stands {
            let term = self.program.well_typed(&term.tidy());
            self.add(site, format!("assert({term});"), &[term], tier);
        }
        stands
    }

    /// The goals and the candidates, with the definitions that they use opened once.
    pub fn interests(&self) -> Vec<Term> {
        let mut all = self.subject.goals.clone();
        self.function
            .requires
            .iter()
            .chain(&self.function.ensures)
            .for_each(|clause| claims(self.program, clause, 0, &mut all));
        distinct(all.into_iter().chain(self.invariants.iter().map(|known| known.term.clone())))
    }

    fn reveals(&mut self) {
        let interests = self.interests();
        let unfolded: Vec<Term> =
            interests.iter().flat_map(Term::nodes).filter_map(|node| self.program.unfold(node)).collect();
        for call in interests.iter().chain(&unfolded).flat_map(Term::nodes) {
            let (text, tier) = match self.program.resolve(call).filter(|callee| callee.mode == Mode::Spec) {
                Some(callee) => {
                    let written = if let Op::Call(path) = &call.op { path.split("::<").next() } else { None };
                    let name = written.map_or(
                        format!("{}::{}", callee.owner.as_deref().unwrap_or("self"), callee.name),
                        str::to_owned,
                    );
                    match (callee.has("opaque"), self.program.recursions(callee).is_empty()) {
                        (true, true) => (format!("reveal({name});"), Tier::Likely),
                        (opaque, false) => {
                            (format!("reveal_with_fuel({name}, 2);"), if opaque { Tier::Likely } else { Tier::Spare })
                        }
                        _ => continue,
                    }
                }
                None if call.is_method("filter") && self.program.ty(call).is("Seq") => {
                    ("reveal(Seq::filter);".to_owned(), Tier::Likely)
                }
                None if call.callee() == Some("pow") => {
                    ("reveal(vstd::arithmetic::power::pow);".to_owned(), Tier::Likely)
                }
                None => continue,
            };
            self.openings().into_iter().for_each(|site| self.add(site, text.clone(), &[], tier));
        }
    }

    /// What the recursive definitions in `interests` make of a sequence for their next call.
    fn shrinkings(&self, interests: &[Term], list: &Term) -> Vec<Term> {
        let mut all = Vec::new();
        for callee in interests.iter().flat_map(Term::nodes).filter_map(|node| self.program.resolve(node)) {
            let calls =
                self.program.recursions(callee).into_iter().flat_map(|call| callee.params.iter().zip(&call.args));
            let shrunk = calls
                .filter(|(param, arg)| param.ty().is("Seq") && arg.var().is_none() && arg.free() == [(*param).clone()]);
            all.extend(shrunk.map(|(param, arg)| arg.substitute(&[(param.clone(), list.clone())])));
        }
        let last = list.method("drop_last", []);
        distinct(all.into_iter().chain([last]))
    }

    /// How a part of a sequence that grows or shrinks with a cursor relates to the next, and to the whole.
    fn extensionality(&mut self) {
        let interests = self.interests();
        for Invariant { number, term, tier } in self.invariants.clone() {
            let is_part = |node: &Term| ["subrange", "take", "skip"].iter().any(|name| node.is_method(name));
            let inside = term.nodes().filter(|node| {
                node.callee().is_some_and(|name| !["len", "add"].contains(&name)) || node.op == Op::Binary(Bin::Add)
            });
            for part in inside.flat_map(|node| &node.args).filter(|arg| is_part(arg)) {
                let (whole, next) = (&part.args[0], self.rounds[number].stepped(part));
                let simple = part.with([whole.clone()].into_iter().chain(next.args.iter().skip(1).cloned()));
                for (site, next) in self
                    .start_of(number)
                    .into_iter()
                    .flat_map(|site| distinct([next.clone(), simple.clone()]).into_iter().map(move |next| (site, next)))
                {
                    for (long, short) in [(&next, part), (part, &next)].into_iter().filter(|_| next != *part) {
                        self.shrinkings(&interests, long)
                            .iter()
                            .for_each(|shrunk| _ = self.claim(site, &shrunk.bin(Bin::Same, short), tier));
                        let grown = short.method("push", [&long.method("last", [])]);
                        if term.nodes().any(|node| {
                            matches!(node.op, Op::Method(_)) && node.args[0] == *part && !node.is_method("filter")
                        }) {
                            self.claim(site, &long.bin(Bin::Same, &grown), Tier::Spare);
                        }
                    }
                }
                let full = whole.method("subrange", [&Term::int(0), &whole.length()]);
                for site in self.crossings() {
                    let form = if fits(part, &self.scope(site)) { part } else { &full };
                    let is_shown =
                        self.verdict(site, &form.bin(Bin::Same, whole)).0 || self.subject.trials.states.is_empty();
                    let _ = is_shown && self.claim(site, &form.bin(Bin::Same, whole), tier);
                }
            }
        }
    }

    /// What a list still has after a push, for the claims that need a witness in it or take it whole.
    fn pushes(&mut self) {
        let interests = self.interests();
        for (site, list, item) in &self.subject.flow.pushes {
            let is_own = |arg: &Term| arg.outline() == list.outline();
            let is_taken =
                |node: &Term| node.callee().is_some_and(|name| name != "len") && node.args.iter().any(is_own);
            let is_searched = |node: &Term| matches!(node.op, Op::Bind(Binder::Exists, _)) && node.nodes().any(is_own);
            if !interests.iter().flat_map(Term::nodes).any(|node| is_taken(node) || is_searched(node)) {
                continue;
            }
            let (longer, at) = (list.method("push", [item]), Var::new("k", Ty::int()));
            let old = Term::new(Op::Trigger, [list.index(&at.term())]).bin(Bin::Eq, &longer.index(&at.term()));
            let kept = Term::quantify(
                Binder::Forall,
                std::slice::from_ref(&at),
                &at.term().within(&Term::int(0), &list.length()),
                &old,
            );
            for claim in [
                kept,
                longer.index(&list.length()).bin(Bin::Eq, item),
                longer.method("drop_last", []).bin(Bin::Same, list),
            ] {
                self.claim(*site, &claim, Tier::Likely);
            }
            if interests.iter().flat_map(Term::nodes).any(|node| node.is_method("to_set")) {
                self.claim(
                    *site,
                    &longer.method("to_set", []).bin(Bin::Same, &list.method("to_set", []).method("insert", [item])),
                    Tier::Spare,
                );
            }
        }
    }

    /// The values that a quantifier's variable may stand for at a site.
    fn stand_ins(&self, site: usize, var: &Var) -> Vec<Term> {
        let vars = self.function.sites[site].scope.iter().rev();
        let is_alike =
            |own: &&Var| if var.ty().is_integer() { own.ty().is_integer() } else { own.ty().peeled() == &var.ty() };
        vars.filter(is_alike).take(5).map(Var::term).chain(var.ty().is_integer().then(|| Term::int(0))).collect()
    }

    /// Instances of quantifiers, for those whose triggers the code does not mention.
    fn witnesses(&mut self) {
        let interests = self.interests();
        let quantifiers = distinct(
            interests
                .iter()
                .flat_map(Term::nodes)
                .filter(|node| matches!(node.op, Op::Bind(Binder::Forall | Binder::Exists, _)))
                .cloned(),
        );
        let mut sites = [self.crossings(), self.openings()].concat();
        sites.sort_by_key(|&site| !self.subject.flow.returns.iter().any(|exit| exit.0 == site));
        for (quantifier, site) in
            sites.into_iter().flat_map(|site| quantifiers.iter().map(move |quantifier| (quantifier, site)))
        {
            let (Op::Bind(binder, vars), (range, said)) = (&quantifier.op, quantifier.range_and_claim()) else {
                continue;
            };
            let is_hidden = |node: &Term| {
                node.mentions(vars)
                    && (self.program.resolve(node).is_some() || node.op == Op::Trigger && node.args[0].op != Op::Index)
            };
            let is_marked_elsewhere = said.nodes().filter(|node| node.op == Op::Trigger).count() == 1
                && said.nodes().filter(|node| node.op == Op::Index).count() > 1;
            if vars.len() > 2 || !(*binder == Binder::Exists || said.nodes().any(is_hidden) || is_marked_elsewhere) {
                continue;
            }
            let choices = vars.iter().fold(vec![Vec::new()], |choices, var| {
                let extend = |choice: &Vec<(Var, Term)>| {
                    self.stand_ins(site, var)
                        .into_iter()
                        .map(|value| [choice.clone(), vec![(var.clone(), value)]].concat())
                        .collect::<Vec<_>>()
                };
                choices.iter().flat_map(extend).collect()
            });
            for values in choices {
                let (limits, instance) = (Term::all(range.clone()).instance(&values), said.instance(&values));
                let is_tested = self.verdict(site, &instance) != (false, false)
                    || self.subject.trials.at(Point::Site(site)).is_empty();
                if self.stands(site, &limits) && is_tested {
                    let is_exit = self.function.sites[site].within.is_some() || self.function.loops.is_empty();
                    let tier = if is_exit && self.subject.flow.returns.iter().any(|exit| exit.0 == site) {
                        Tier::Likely
                    } else {
                        Tier::Spare
                    };
                    let _ = self.claim(site, &instance, tier) || self.claim(site, &instance.negated(), tier);
                }
            }
        }
    }
}

//! What one loop works on, and the test that every candidate for it must pass.

use rustc_hash::FxHashSet;

use super::round::Round;
use super::{Subject, distinct, fits};
use crate::annotation::{Annotation, Place, Tier};
use crate::run::{Machine, Point, State};
use crate::syntax::{Bin, Binder, Keyword, Loop, Op, Program, Term, Var};

/// The most candidates of one loop in each tier.
const MOST: usize = 70;

pub struct Survey<'s> {
    pub subject: &'s Subject<'s>,
    pub program: &'s Program,
    pub number: usize,
    pub cycle: &'s Loop,
    pub round: Round,
    pub machine: Machine<'s>,
    /// States at its head. There may be none, and then no candidate fails.
    pub states: &'s [State],
    pub scope: Vec<Var>,
    pub changed: Vec<Var>,
    /// The variables that appear in it, the condition's first.
    pub used: Vec<Var>,
    /// The changing numbers that steer it.
    pub cursors: Vec<Term>,
    /// Conditions that part its states into cases, each with its truth on them.
    pub cases: Vec<(Term, Vec<bool>)>,
    /// The candidates of the loops before it and around it, and its own written ones.
    pub earlier: Vec<(usize, Term)>,
    /// Calls and other parts of generalised goals, to be compared with what changes.
    pub probes: Vec<Term>,
    pub found: Vec<Annotation>,
    tried: FxHashSet<(Term, bool)>,
}

impl<'s> Survey<'s> {
    pub fn new(subject: &'s Subject<'s>, number: usize, pool: &[Annotation]) -> Self {
        let (program, function) = (subject.program, subject.function);
        let (cycle, node, round) =
            (&function.loops[number], function.loop_node(number), Round::new(program, function, number));
        let changed: Vec<Var> = cycle.counter.iter().chain(cycle.changed.iter().map(|pair| &pair.0)).cloned().collect();
        let earlier = pool.iter().filter_map(|annotation| match (annotation.place, &annotation.term) {
            (Place::Clause(own, keyword), Some(term)) if keyword != Keyword::Decreases && own <= number => {
                Some((own, term.clone()))
            }
            _ => None,
        });
        let mut survey = Self {
            subject,
            program,
            number,
            cycle,
            machine: Machine::new(program, function),
            states: subject.trials.at(Point::Head(number)),
            scope: subject.nameable(&cycle.scope, Some(number)),
            used: cycle.counter.iter().cloned().chain(node.free()).filter(|var| cycle.scope.contains(var)).collect(),
            changed,
            round,
            cursors: Vec::new(),
            cases: Vec::new(),
            earlier: earlier.collect(),
            probes: Vec::new(),
            found: Vec::new(),
            tried: FxHashSet::default(),
        };
        let own = survey.earlier.iter().filter(|known| known.0 == number);
        survey.tried = own.map(|known| (known.1.outline(), true)).collect();
        survey.cursors = survey.find_cursors();
        survey.find_cases();
        survey
    }

    /// The numbers among some terms' parts that are variables or fields.
    pub fn places<'t>(&self, terms: impl IntoIterator<Item = &'t Term>) -> Vec<Term> {
        let is_place = |node: &&Term| match node.op {
            Op::Var(_) | Op::Deref | Op::Field(_) => self.program.ty(node).is_integer() && fits(node, &self.scope),
            _ => false,
        };
        distinct(terms.into_iter().flat_map(Term::nodes).filter(is_place).cloned())
    }

    /// The expressions that index something in the function.
    pub fn indices(&self) -> Vec<&'s Term> {
        let nodes = self.subject.function.nodes();
        nodes.filter(|node| node.op == Op::Index || node.is_method("set")).filter_map(|node| node.args.get(1)).collect()
    }

    fn find_cursors(&self) -> Vec<Term> {
        let steering = self.round.guard.iter().chain(self.round.exits.iter().filter(|_| self.round.guard.is_none()));
        let written = self.round.writes.iter().filter_map(|write| write.at.as_ref());
        let read = self.round.reads.iter().filter(|read| read.op == Op::Index).map(|read| &read.args[1]);
        let mut cursors = self.places(steering.chain(written).chain(read).chain(self.indices()));
        cursors.retain(|place| self.is_moving(place));
        cursors.truncate(3);
        cursors
    }

    fn find_cases(&mut self) {
        let mut cases = Vec::new();
        for var in self.changed.clone() {
            let (term, ty) = (var.term(), var.ty());
            let case = match self.start(&term) {
                _ if ty.is("bool") => term,
                _ if ty.is("Option") => Term::new(Op::Is("Some".into()), [term]),
                Some(start) if ty.is_integer() && !start.mentions(&self.firsts()) => term.bin(Bin::Ne, &start),
                _ => continue,
            };
            cases.extend([case.clone(), case.negated()]);
        }
        // A cursor's own start is the commonest exception.
        cases.sort_by_key(|case| !self.cursors.first().is_some_and(|cursor| case.has(cursor)));
        for case in cases.into_iter().take(10) {
            let truths: Vec<bool> = self.truths(&case).into_iter().map(|truth| truth == Some(true)).collect();
            if truths.iter().filter(|&&truth| truth).count() >= 8 && truths.contains(&false) {
                self.cases.push((case, truths));
            }
        }
    }

    /// The variables that hold values from the loop's entry.
    pub fn firsts(&self) -> Vec<Var> {
        self.cycle.changed.iter().map(|pair| pair.1.clone()).collect()
    }

    pub fn is_moving(&self, term: &Term) -> bool {
        term.mentions(&self.changed)
    }

    pub fn column(&mut self, term: &Term) -> Vec<Option<i128>> {
        self.states.iter().map(|state| self.machine.enter(state).number(term)).collect()
    }

    pub fn truths(&mut self, term: &Term) -> Vec<Option<bool>> {
        self.states.iter().map(|state| self.machine.enter(state).holds(term)).collect()
    }

    /// Whether two terms have the same value on all states, of which there are some.
    pub fn agree(&mut self, a: &Term, b: &Term) -> bool {
        let is_same =
            |state| self.machine.enter(state).value(a).is_some_and(|value| Some(value) == self.machine.value(b));
        !self.states.is_empty() && self.states.iter().all(is_same)
    }

    /// The value of a term when the loop is entered, in the simplest words.
    pub fn start(&mut self, term: &Term) -> Option<Term> {
        let over = &self.subject.function.loop_node(self.number).args[0];
        if term.var().is_some() && term.var() == self.cycle.counter.as_ref() {
            return Some(if over.op == Op::Range {
                super::flow::specify(self.program, &over.args[0])
            } else {
                Term::int(0)
            });
        }
        let values: Vec<_> = self.cycle.changed.iter().map(|(var, first)| (var.clone(), first.term())).collect();
        let first = self.program.well_typed(&term.substitute(&values));
        let olds: Vec<_> = self.subject.function.olds.iter().map(|(var, old)| (var.clone(), old.term())).collect();
        let facts = self.subject.flow.at(Point::Site(self.cycle.site)).iter().filter_map(Term::binary);
        let stated = facts.filter(|fact| fact.0 == Bin::Eq && fact.1 == term).map(|fact| fact.2.clone());
        let stated: Vec<Term> = stated.filter(|value| !self.is_moving(value) && fits(value, &self.scope)).collect();
        let constant = self.states.first().and_then(|state| self.machine.enter(state).number(&first)).map(Term::int);
        let others = self.places(&Vec::from_iter(self.cycle.scope.iter().map(Var::term)));
        let mut simpler = constant.into_iter().chain(stated.clone()).chain([term.substitute(&olds)]).chain(others);
        let simplest = simpler.find(|other| !self.is_moving(other) && self.agree(&first, other));
        simplest.or(stated.into_iter().next()).or(Some(first)).filter(|start| !self.is_moving(start))
    }

    /// Whether a term is true on all `states`. `None` if it is on some, and unspecified on others.
    fn passes(&mut self, term: &Term, states: &[State]) -> Option<bool> {
        let (mut known, mut unknown) = (false, false);
        for state in states {
            match self.machine.enter(state).holds(term) {
                Some(false) => return Some(false),
                Some(true) => known = true,
                None => unknown = true,
            }
        }
        (!(known && unknown)).then_some(true)
    }

    /// Makes a candidate of a term, unless a state is against it. Says whether it holds at the head.
    pub fn offer(&mut self, term: &Term, tier: Tier) -> bool {
        self.submit(&retriggered(term), tier, !term.is_quantified())
    }

    /// With `verbatim`, the term is one that the user wrote, and may speak of unspecified values.
    fn submit(&mut self, term: &Term, tier: Tier, verbatim: bool) -> bool {
        let is_trivial = term.binary().is_some_and(|(_, left, right)| left.outline() == right.outline());
        if is_trivial || term.free().is_empty() || !fits(term, &self.scope) {
            return false;
        }
        let key = (term.outline(), verbatim);
        if self.tried.contains(&key) {
            return true;
        }
        let lenient = verbatim && term.is_quantified();
        let (at_head, exits) =
            (self.passes(term, self.states).unwrap_or(lenient), self.subject.trials.at(Point::Exit(self.number)));
        let keywords = match (at_head, !self.cycle.breaks || self.passes(term, exits).unwrap_or(lenient)) {
            (true, true) if self.cycle.breaks && exits.is_empty() && self.is_moving(term) => {
                &[Keyword::Invariant, Keyword::ExceptBreak, Keyword::Ensures][..]
            }
            (true, true) => &[Keyword::Invariant],
            (true, false) => &[Keyword::ExceptBreak],
            (false, true) if self.cycle.breaks => &[Keyword::Ensures],
            (false, _) => &[],
        };
        // A candidate that nothing speaks for is unlikely.
        let is_blind =
            !verbatim && self.states.first().is_some_and(|state| self.machine.enter(state).holds(term).is_none());
        let crowded = |tier| self.found.iter().filter(|known| known.tier == tier).count() >= MOST;
        let tier = if is_blind || crowded(Tier::Likely) || term.mentions(&self.firsts()) { Tier::Spare } else { tier };
        if !crowded(tier) {
            self.found.extend(keywords.iter().map(|&keyword| self.subject.clause(self.number, keyword, term, tier)));
        }
        if at_head {
            self.tried.insert(key);
        }
        at_head
    }

    /// Offers a term, or if it is not always true, the first case in which it is.
    pub fn offer_in_case(&mut self, term: &Term, tier: Tier) -> bool {
        if !fits(term, &self.scope) || self.offer(term, tier) {
            return fits(term, &self.scope);
        }
        let mut alive: Vec<&(Term, Vec<bool>)> = self.cases.iter().filter(|case| !term.has(&case.0)).collect();
        for (at, state) in self.states.iter().enumerate() {
            if alive.iter().any(|case| case.1[at]) && self.machine.enter(state).holds(term) != Some(true) {
                alive.retain(|case| !case.1[at]);
            }
        }
        // That a cursor is at its start says little that is not known anyway.
        alive.retain(|case| {
            !self
                .cursors
                .first()
                .is_some_and(|cursor| case.0.binary().is_some_and(|parts| parts.0 == Bin::Eq && parts.1 == cursor))
        });
        let guarded: Vec<Term> = alive.iter().take(2).map(|case| case.0.implies(&retriggered(term))).collect();
        guarded.iter().fold(false, |any, guarded| self.offer(guarded, tier) | any)
    }

    /// Offers what was known before the loop, of which Verus would know nothing in it.
    pub fn carry(&mut self) {
        let flow = &self.subject.flow;
        let sure = flow.at(Point::Head(self.number));
        let mut relevant = self.used.clone();
        if self.subject.function.loop_node(self.number).nodes().any(|node| node.op == Op::Return) {
            relevant.extend(self.subject.function.ensures.iter().flat_map(Term::free));
        }
        for (var, first) in &self.subject.function.olds {
            relevant.extend(relevant.contains(var).then(|| first.clone()));
        }
        let tier = |fact: &Term, relevant: &[Var]| if fact.mentions(relevant) { Tier::Likely } else { Tier::Spare };
        let linked: Vec<Var> = sure.iter().filter(|fact| fact.mentions(&relevant)).flat_map(Term::free).collect();
        for fact in flow.seen.iter().take(flow.seen_before.get(&self.number).copied().unwrap_or(0)) {
            let is_old = fact.free().iter().any(|var| {
                self.subject.function.olds.iter().any(|pair| pair.1 == *var && !self.changed.contains(&pair.0))
            });
            if sure.contains(fact) || fact.mentions(&relevant) {
                self.submit(
                    fact,
                    if is_old { Tier::Spare } else { tier(fact, &linked).min(tier(fact, &relevant)) },
                    true,
                );
            }
        }
        let around: Vec<usize> =
            std::iter::successors(self.cycle.parent, |&at| self.subject.function.loops[at].parent).collect();
        for (own, fact) in self.earlier.clone() {
            let is_general =
                fact.is_quantified() || fact.nodes().any(|node| node.callee().is_some_and(|name| name != "len"));
            if own != self.number && fact.mentions(&relevant) && (is_general || around.contains(&own)) {
                self.submit(
                    &fact,
                    if around.contains(&own) { Tier::Likely } else { Tier::Spare },
                    !fact.is_quantified(),
                );
            }
        }
        if self.states.is_empty() {
            // The loop may be dead code.
            self.found.push(self.subject.clause(self.number, Keyword::Invariant, &Term::truth(false), Tier::Spare));
        }
        for check in self.round.checks.clone() {
            let parts = check.conjuncts();
            parts.iter().filter(|part| !part.has(&Term::int(0)) || part.is_quantified()).for_each(|part| {
                self.offer(&self.round.guard.clone().unwrap_or(Term::truth(true)).implies(part), Tier::Spare);
            });
        }
    }

    /// Offers what holds when a loop with a `break` is over: Verus then forgets even its condition.
    pub fn relate_exits(&mut self) {
        if !self.cycle.breaks {
            return;
        }
        let ended = self.round.guard.as_ref().map(Term::negated);
        let sites = self
            .subject
            .flow
            .breaks
            .iter()
            .filter(|&&site| self.subject.function.sites[site].within == Some(self.number));
        let head = self.subject.flow.at(Point::Head(self.number));
        let reason = |&site: &usize| {
            let facts = self.subject.flow.at(Point::Site(site)).iter().filter(|fact| !head.contains(fact));
            Term::all(
                facts
                    .map(|fact| {
                        if fits(fact, &self.scope) {
                            fact.clone()
                        } else {
                            fact.substitute(&self.subject.flow.definitions)
                        }
                    })
                    .filter(|fact| fits(fact, &self.scope)),
            )
        };
        let kept = self.found.iter().filter(|known| {
            known.place == Place::Clause(self.number, Keyword::ExceptBreak) && known.tier == Tier::Likely
        });
        let unbroken: Vec<Term> = kept.filter_map(|known| known.term.clone()).collect();
        let reasons: Vec<Term> = sites.map(reason).collect();
        let either = |first: Option<Term>| {
            first.into_iter().chain(reasons.clone()).reduce(|any, reason| any.bin(Bin::Or, &reason))
        };
        let claims = unbroken
            .iter()
            .filter_map(|fact| Some(ended.as_ref()?.bin(Bin::And, fact)))
            .map(Some)
            .chain([ended.clone()]);
        for claim in claims.filter_map(either).collect::<Vec<_>>() {
            if fits(&claim, &self.scope)
                && self.passes(&claim, self.subject.trials.at(Point::Exit(self.number))) == Some(true)
            {
                self.found.push(self.subject.clause(self.number, Keyword::Ensures, &claim, Tier::Likely));
            }
        }
    }
}

/// A quantifier over one index, with every read at that index as a trigger of its own.
///
/// Verus chooses few triggers, and a fact is then missed by a goal that reads only another list. A list that is also
/// read at a shifted index is left out, as it would trigger itself for ever.
pub fn retriggered(term: &Term) -> Term {
    let Op::Bind(Binder::Forall | Binder::Exists, vars) = &term.op else { return term.clone() };
    let body = term.args[0].instance(&[]);
    let reads: Vec<&Term> = body.nodes().filter(|node| node.op == Op::Index && node.args[1].mentions(vars)).collect();
    let is_direct = |read: &Term| {
        read.args[1].var().is_some() && read.free().iter().all(|var| vars.contains(var) || term.free().contains(var))
    };
    let is_steady = |read: &Term| {
        reads.iter().all(|other| other.args[0].outline() != read.args[0].outline() || other.args[1].var().is_some())
    };
    let is_simple = |read: &Term| !read.args[0].nodes().any(|node| node.op == Op::If);
    let triggers = distinct(
        reads.iter().filter(|read| is_direct(read) && is_steady(read) && is_simple(read)).map(|read| read.unmarked()),
    );
    if vars.len() > 1 || triggers.is_empty() {
        return term.clone();
    }
    // One read, and nothing else that could be a trigger, needs no mark.
    let has_rival = body.nodes().any(|node| node.callee().is_some() && node.mentions(vars));
    let marks =
        triggers.iter().filter(|_| reads.len() > 1 || has_rival).map(|read| Term::new(Op::Triggers, [read.clone()]));
    term.with([body.clone()].into_iter().chain(marks))
}

//! What one loop works on, and the test that every candidate for it must pass.

use rustc_hash::FxHashSet;

use super::round::Round;
use super::triggers::{are_possible, retriggered};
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
    /// The universal claims that were made for it, and that hold wherever an invariant must.
    universals: Vec<Term>,
}

impl<'s> Survey<'s> {
    pub fn new(subject: &'s Subject<'s>, number: usize, pool: &[Annotation]) -> Self {
        let (program, function) = (subject.program, subject.function);
        let (cycle, node, round) = (&function.loops[number], function.loop_node(number), Round::new(subject, number));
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
            used: cycle
                .counter
                .iter()
                .cloned()
                .chain(node.free())
                .filter(|var| cycle.scope.contains(var) && subject.matters(var))
                .collect(),
            changed,
            round,
            cursors: Vec::new(),
            cases: Vec::new(),
            earlier: earlier.collect(),
            probes: Vec::new(),
            found: Vec::new(),
            tried: FxHashSet::default(),
            universals: Vec::new(),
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
            Op::Method(_) => node.is_method("len") && self.is_grown(&node.args[0]) && fits(node, &self.scope),
            _ => false,
        };
        distinct(terms.into_iter().flat_map(Term::nodes).filter(is_place).cloned())
    }

    /// Whether the loop changes the length of a list.
    fn is_grown(&self, list: &Term) -> bool {
        let mut nodes = self.subject.function.loop_node(self.number).nodes();
        nodes.any(|node| {
            ["push", "pop", "remove", "insert"].iter().any(|name| node.is_method(name))
                && node.args[0].outline() == list.outline()
        })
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
        for var in self.changed.clone().into_iter().filter(|var| self.subject.live.contains(var)) {
            let (term, ty) = (var.term(), var.ty());
            let case = match self.start(&term) {
                _ if ty.is("bool") => term,
                _ if ty.is("Option") => Term::new(Op::Is("Some".into()), [term]),
                // A sum that is still at its start is no case of its own, as a mark that was never set is.
                Some(_)
                    if self.cursors.first() != Some(&term)
                        && self.round.stepped(&term).nodes().any(|node| {
                            node.binary().is_some_and(|parts| parts.0.is_arithmetic() && *parts.1 == term)
                        }) =>
                {
                    continue;
                }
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
    pub fn passes(&mut self, term: &Term, states: &[State]) -> Option<bool> {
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
    pub fn submit(&mut self, term: &Term, tier: Tier, verbatim: bool) -> bool {
        let is_trivial = term.binary().is_some_and(|(_, left, right)| left.outline() == right.outline());
        if is_trivial || !are_possible(term) || term.free().is_empty() || !fits(term, &self.scope) {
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
        if !verbatim && keywords == [Keyword::Invariant] && matches!(term.op, Op::Bind(Binder::Forall, _)) {
            if self.is_idle(term) {
                return true;
            }
            // A spare one must not keep a likely one out of the first try, so only wide quantifiers count as spare ones.
            let is_wide = matches!(&term.op, Op::Bind(_, vars) if vars.len() > 1);
            self.universals.extend((tier == Tier::Likely || is_wide).then(|| term.clone()));
        }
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
        let mut alive: Vec<&(Term, Vec<bool>)> =
            self.cases.iter().filter(|case| !term.has(&case.0) && !term.has(&case.0.negated())).collect();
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
        let guarded: Vec<Term> = alive.iter().take(2).map(|case| case.0.implies(term)).collect();
        guarded.iter().fold(false, |any, guarded| self.offer(guarded, tier) | any)
    }

    /// Whether a universal claim says nothing new: its range is always empty, or within that of one offered before.
    fn is_idle(&mut self, claim: &Term) -> bool {
        let Op::Bind(Binder::Forall, vars) = &claim.op else { return false };
        let (range, said) = claim.range_and_claim();
        let (range, said) = (Term::all(range), said.outline());
        let wider = self.universals.iter().filter_map(|known| {
            let Op::Bind(_, own) = &known.op else { return None };
            let values: Vec<_> = own.iter().cloned().zip(vars.iter().map(Var::term)).collect();
            let (range, known_said) = known.range_and_claim();
            (own.len() == vars.len() && known_said.substitute(&values).outline() == said)
                .then(|| Term::all(range).substitute(&values))
        });
        let tests: Vec<Term> = wider
            .chain([Term::truth(false)])
            .map(|wider| Term::quantify(Binder::Forall, vars, &range, &wider))
            .collect();
        !self.states.is_empty()
            && tests
                .iter()
                .any(|test| self.states.iter().all(|state| self.machine.enter(state).holds(test) == Some(true)))
    }
}

//! Facts on all elements in a stretch of a sequence.
//!
//! A predicate on the index is evaluated once at each position of each state, which gives a mask of bits. Any
//! stretch between two of the loop's marks is then tested by comparing masks.

use super::fit::{Basis, product, residues};
use super::scalars::{Scalar, equation};
use super::survey::Survey;
use super::{distinct, fits};
use crate::annotation::Tier;
use crate::run::Value;
use crate::syntax::{Bin, Binder, Op, Term, Ty, Var};

/// How many states and positions are looked at.
const STATES: usize = 140;
const POSITIONS: i128 = 20;

/// The positions from one mark up to another, as a mask for each state.
struct Stretch {
    from: Term,
    to: Term,
    masks: Vec<u32>,
}

struct Sweep<'v, 's> {
    survey: &'v mut Survey<'s>,
    index: Var,
    lists: Vec<Term>,
    scalars: Vec<Scalar>,
    marks: Vec<Term>,
}

impl Survey<'_> {
    pub fn relate_elements(&mut self) {
        let (scalars, parts) = (self.scalars(), self.parts());
        let rows = self.round.reads.iter().filter(|read| !self.cursors.first().is_some_and(|cursor| read.has(cursor)));
        let lists = parts
            .iter()
            .chain(rows)
            .filter(|part| self.program.ty(part).is_sequence() && part.mentions(&self.used) && fits(part, &self.scope));
        let lists = distinct(lists.map(|list| {
            if self.program.ty(list).arg(0).is("char") { self.program.viewed(list) } else { list.clone() }
        }));
        let mut marks = Vec::new();
        for cursor in self.cursors.clone() {
            marks.extend([cursor.clone(), cursor.plus(1)].into_iter().chain(self.start(&cursor)));
        }
        let written = self.round.writes.iter().filter_map(|write| write.at.clone()).filter(|at| self.is_moving(at));
        marks.extend(written.flat_map(|at| [at.plus(1), at]).collect::<Vec<_>>());
        let steering = self.round.guard.iter().chain(self.indices());
        marks.extend(self.places(steering).into_iter().take(5).flat_map(|place| [place.plus(1), place]).rev());
        marks.retain(|mark| fits(mark, &self.scope));
        let mut sweep = Sweep { index: Var::new("k", Ty::int()), lists, scalars, marks, survey: self };
        sweep.lists.clone().iter().take(6).for_each(|list| sweep.list(list));
    }
}

impl Sweep<'_, '_> {
    fn stretches(&mut self, list: &Term) -> Vec<Stretch> {
        let marks = distinct(
            [Term::int(0), list.length()].into_iter().chain(self.marks.iter().take(13).cloned()).chain([Term::int(1)]),
        );
        let mut columns: Vec<(Term, Vec<Option<i128>>)> = Vec::new();
        for mark in marks.into_iter().take(16) {
            let column = self.survey.column(&mark);
            if self.survey.states.is_empty() || !column.contains(&None) && columns.iter().all(|known| known.1 != column)
            {
                columns.push((mark, column));
            }
        }
        if self.survey.states.is_empty() {
            let pairs = [(0, 1), (0, 2), (2, 1)].into_iter().filter(|pair| pair.0.max(pair.1) < columns.len());
            return pairs
                .map(|(from, to)| Stretch {
                    from: columns[from].0.clone(),
                    to: columns[to].0.clone(),
                    masks: Vec::new(),
                })
                .collect();
        }
        let below = |mark: &Option<i128>| (1u32 << mark.unwrap_or(0).clamp(0, POSITIONS)) - 1;
        let mut all = Vec::new();
        for ((from, starts), (to, ends)) in columns.iter().flat_map(|from| columns.iter().map(move |to| (from, to))) {
            let masks: Vec<u32> =
                starts.iter().zip(ends).take(STATES).map(|(start, end)| below(end) & !below(start)).collect();
            let is_long = masks.iter().filter(|mask| mask.count_ones() > 1).count() >= 3.min(masks.len() / 8 + 1);
            if is_long && starts.iter().all(|start| *start >= Some(0)) {
                all.push(Stretch { from: from.clone(), to: to.clone(), masks });
            }
        }
        all.sort_by_key(|stretch| u32::MAX - stretch.masks.iter().map(|mask| mask.count_ones()).sum::<u32>());
        all
    }

    fn list(&mut self, list: &Term) {
        let stretches = self.stretches(list);
        let mut predicates = self.stated(list);
        predicates.extend(self.fitted(list, &stretches));
        predicates.extend(self.compared(list));
        let mut seen = rustc_hash::FxHashSet::default();
        let is_trivial = |predicate: &Term| predicate.binary().is_some_and(|(_, left, right)| left == right);
        predicates.retain(|(predicate, _)| !is_trivial(&predicate.outline()) && seen.insert(predicate.outline()));
        let scope = [self.survey.scope.clone(), vec![self.index.clone()]].concat();
        for (predicate, tier) in predicates.iter().filter(|predicate| fits(&predicate.0, &scope)).take(90) {
            self.cover(list, predicate, &stretches, *tier);
        }
        if self.survey.is_moving(list)
            && self.survey.program.ty(list).arg(0).is_integer()
            && self.survey.subject.goals.iter().any(|goal| matches!(&goal.op, Op::Bind(_, vars) if vars.len() > 1))
        {
            self.order(list);
        }
    }

    /// What the code and its contract say of an element.
    fn stated(&mut self, list: &Term) -> Vec<(Term, Tier)> {
        let (survey, index, mut found) = (&mut *self.survey, self.index.term(), Vec::new());
        let element = list.index(&index).outline();
        let is_about = |claim: &Term| claim.outline().has(&element);
        let mut claims = survey.subject.goals.clone();
        let facts = survey.subject.flow.seen.iter().chain(survey.earlier.iter().map(|known| &known.1));
        facts.for_each(|fact| super::goals::claims(survey.program, fact, 0, &mut claims));
        for claim in
            claims.iter().filter(|claim| matches!(&claim.op, Op::Bind(Binder::Forall, vars) if vars.len() == 1))
        {
            let (Op::Bind(_, vars), (range, said)) = (&claim.op, claim.range_and_claim()) else { continue };
            let condition = Term::all(range.into_iter().filter(|condition| !claim.is_limit(condition)));
            let parts = said
                .conjuncts()
                .into_iter()
                .map(|part| condition.implies(&part).instance(&[(vars[0].clone(), index.clone())]));
            let olds: Vec<_> =
                survey.subject.function.olds.iter().map(|(var, old)| (old.clone(), var.term())).collect();
            found.extend(
                parts
                    .flat_map(|part| [part.clone(), part.substitute(&olds)])
                    .filter(is_about)
                    .map(|part| (part, Tier::Likely)),
            );
        }
        let Some(cursor) = survey.cursors.first().cloned() else { return found };
        let changing: Vec<Term> = self.lists.iter().filter(|list| survey.is_moving(list)).cloned().collect();
        let firsts: Vec<(Term, Term)> =
            changing.into_iter().filter_map(|list| Some((list.outline(), survey.start(&list)?))).collect();
        let at_first = |term: &Term| {
            term.replace_with(&mut |node| {
                firsts.iter().find(|first| first.0 == node.outline()).map(|first| first.1.clone())
            })
        };
        let start = survey.start(&cursor).unwrap_or(Term::int(0));
        for write in survey.round.writes.iter().filter(|write| write.list.outline() == list.outline()) {
            let shifted =
                |offset: i128| write.at.as_ref().is_some_and(|at| at.outline() == cursor.plus(offset).outline());
            let rounds = match (&write.at, [0, 1, -1].into_iter().find(|&offset| shifted(offset))) {
                (_, Some(offset)) => vec![index.plus(-offset)],
                (None, _) => [1, -1]
                    .into_iter()
                    .map(|sign| Term::sum(&[(1, start.clone()), (sign, index.clone())]))
                    .chain([index.clone()])
                    .collect(),
                // The place may be the mirror image of the cursor, which is its own inverse.
                (Some(at), _) => vec![at.replace(&cursor, &index)],
            };
            for (round, version) in rounds.iter().flat_map(|round| [(round, 0), (round, 1)]) {
                let [value, condition] = [&write.value, &write.condition].map(|term| {
                    if version == 0 { at_first(term) } else { term.clone() }.replace(&cursor, round).tidy()
                });
                let claim = super::flow::equal(survey.program, &list.index(&index), &value);
                found.extend([(claim.clone(), Tier::Likely), (condition.implies(&claim), Tier::Spare)]);
            }
        }
        let tests = survey
            .round
            .tests
            .iter()
            .chain(&survey.round.exits)
            .chain(&survey.round.guard)
            .flat_map(|test| [test.conjuncts(), vec![test.clone()]].concat());
        let tests: Vec<Term> = tests.flat_map(|test| [test.negated(), test]).collect();
        for (claim, tier) in tests
            .iter()
            .map(|test| (test, Tier::Likely))
            .chain(survey.round.checks.iter().map(|check| (check, Tier::Spare)))
        {
            for (at, cursor) in survey.cursors.iter().enumerate() {
                let general = [0, 1].map(|offset| claim.replace(cursor, &index.plus(offset)).tidy());
                found.extend(
                    general.into_iter().find(is_about).map(|claim| (claim, if at == 0 { tier } else { Tier::Spare })),
                );
            }
        }
        found
    }

    /// An element against the same one of other lists, and against the numbers that change.
    fn compared(&mut self, list: &Term) -> Vec<(Term, Tier)> {
        let (survey, index, mut found) = (&mut *self.survey, self.index.term(), Vec::new());
        let (element, ty) = (list.index(&index), survey.program.ty(list).arg(0));
        let start = survey.is_moving(list).then(|| survey.start(list)).flatten();
        for other in start.iter().chain(self.lists.iter().filter(|other| *other != list && survey.is_moving(list))) {
            found.extend(
                (survey.program.ty(other).arg(0) == ty)
                    .then(|| (element.bin(Bin::Eq, &other.index(&index)), Tier::Likely)),
            );
        }
        let is_rival = |scalar: &&Scalar| {
            scalar.term.mentions(&survey.used)
                && survey.program.ty(&scalar.term) == ty
                && !survey.cursors.contains(&scalar.term)
        };
        for scalar in self.scalars.iter().filter(is_rival).filter(|scalar| scalar.moving).take(4) {
            found.extend([Bin::Le, Bin::Ge, Bin::Eq].map(|op| (element.bin(op, &scalar.term), Tier::Likely)));
        }
        for cursor in
            survey.cursors.iter().filter(|_| ty.is_integer() && survey.is_moving(list) && survey.cycle.parent.is_some())
        {
            found.extend([Bin::Le, Bin::Ge].map(|op| (element.bin(op, &list.index(cursor)), Tier::Spare)));
        }
        found
    }

    /// Bounds and polynomials that the elements of the main stretches obey.
    fn fitted(&mut self, list: &Term, stretches: &[Stretch]) -> Vec<(Term, Tier)> {
        let (survey, index, mut found) = (&mut *self.survey, self.index.term(), Vec::new());
        let (element, ty) = (list.index(&index), survey.program.ty(list).arg(0));
        let subject = if ty.is_sequence() { element.length() } else { element };
        let cursor = survey.cursors.first().cloned();
        let is_main = |stretch: &&Stretch| {
            let ends = [&stretch.from, &stretch.to];
            ends.iter().all(|end| end.number().is_some() || end.is_method("len") || cursor.as_ref() == Some(end))
        };
        let start = survey.is_moving(list).then(|| survey.start(list)).flatten();
        let others = self
            .lists
            .iter()
            .filter(|other| *other != list)
            .chain(&start)
            .filter(|other| survey.program.ty(other).arg(0).is_integer());
        let mut terms: Vec<Term> = [Term::int(1), index.clone()].into();
        terms.extend(
            self.scalars
                .iter()
                .filter(|scalar| !scalar.moving && scalar.term.size() < 5)
                .take(4)
                .map(|scalar| scalar.term.clone()),
        );
        let plain = terms.len();
        terms.extend(others.map(|other| other.index(&index)).take(4));
        for stretch in stretches.iter().filter(is_main).take(5).collect::<Vec<_>>() {
            let mut rows: Vec<Vec<Option<i128>>> = Vec::new();
            for (state, mask) in survey.states.iter().zip(&stretch.masks).take(70) {
                survey.machine.enter(state).state.push((self.index.clone(), Value::Unit));
                for at in (0..POSITIONS).filter(|at| mask >> at & 1 == 1).take(8) {
                    survey.machine.state.last_mut().expect("the index was pushed").1 = Value::int(at);
                    rows.push(terms.iter().chain([&subject]).map(|term| survey.machine.number(term)).collect());
                }
            }
            let column = |at: usize| rows.iter().map(|row| row[at]).collect::<Option<Vec<_>>>();
            let Some(own) = column(terms.len()).filter(|own| own.len() >= 12) else { continue };
            let (least, most) = (own.iter().copied().min().unwrap_or(0), own.iter().copied().max().unwrap_or(0));
            let mut columns: Vec<(Term, Vec<u64>)> =
                (0..terms.len()).filter_map(|at| Some((terms[at].clone(), residues(column(at)?)))).collect();
            let higher = (1..plain.min(columns.len()))
                .map(|at| (columns[at].0.bin(Bin::Mul, &index), product(&columns[at].1, &columns[1].1)));
            let mut higher: Vec<_> = higher.collect();
            higher.extend(
                higher.first().map(|square| (square.0.bin(Bin::Mul, &index), product(&square.1, &columns[1].1))),
            );
            let linear = columns.len();
            columns.extend(higher);
            // A closed form is tried before one that leans on other lists.
            let choices = [
                (0..plain).collect(),
                (0..plain).chain(linear..columns.len()).collect(),
                (0..linear).collect::<Vec<_>>(),
            ];
            let exact = choices.iter().find_map(|choice| {
                let (mut basis, chosen) = (Basis::default(), choice.iter().filter_map(|&at| columns.get(at)));
                let names: Vec<Term> = chosen
                    .map(|column| (basis.add(column.1.clone()), column.0.clone()).1)
                    .chain([subject.clone()])
                    .collect();
                equation(&names, &basis.add(residues(own.iter().copied())).filter(|_| own.len() > 3 * basis.rank())?)
            });
            let limits = crate::run::range(&survey.program.ty(&subject)).unwrap_or((i128::MIN, i128::MAX));
            let floor = survey.ceiling(least.saturating_neg(), -1).filter(|floor| floor.0.saturating_neg() > limits.0);
            let roof = survey.ceiling(most, 1).filter(|roof| roof.0 < limits.1);
            if exact.is_none() {
                found.extend(floor.map(|(bound, tier)| (Term::int(-bound).bin(Bin::Le, &subject), tier)));
                found.extend(roof.map(|(bound, tier)| (subject.bin(Bin::Le, &Term::int(bound)), tier)));
                for other in terms[1..].iter().filter(|_| survey.is_moving(list)) {
                    found.extend([Bin::Lt, Bin::Le].map(|op| (subject.bin(op, other), Tier::Spare)));
                }
            }
            found.extend(exact.map(|claim| (claim, Tier::Likely)));
        }
        found
    }

    /// Offers a predicate for all of the longest stretches on which it holds, or for some position of one.
    fn cover(&mut self, list: &Term, predicate: &Term, stretches: &[Stretch], tier: Tier) {
        let (survey, index) = (&mut *self.survey, std::slice::from_ref(&self.index));
        let mut masks = Vec::new();
        for state in survey.states.iter().take(STATES) {
            let length = survey.machine.enter(state).number(&list.length()).unwrap_or(0).min(POSITIONS);
            survey.machine.state.push((self.index.clone(), Value::Unit));
            masks.push((0..length).fold(0u32, |mask, at| {
                survey.machine.state.last_mut().expect("the index was pushed").1 = Value::int(at);
                mask | u32::from(survey.machine.holds(predicate) == Some(true)) << at
            }));
        }
        let claim = |binder, stretch: &Stretch| {
            Term::quantify(binder, index, &index[0].term().within(&stretch.from, &stretch.to), predicate)
        };
        let flags = survey
            .cases
            .iter()
            .filter(|case| !survey.cursors.first().is_some_and(|cursor| case.0.has(cursor)))
            .cloned();
        let cases: Vec<(Term, Vec<bool>)> =
            [(Term::truth(true), vec![true; masks.len()])].into_iter().chain(flags).collect();
        let mut covered = vec![0u32; masks.len()];
        for (case, truths) in cases {
            let rows = || (0..masks.len()).filter(|&row| truths[row]);
            let (is_main, mut offered) = (case.op == Op::Bool(true), 0);
            let tier = if is_main || case.binary().is_none() { tier } else { Tier::Spare };
            let mut own = covered.clone();
            for stretch in stretches {
                let is_new = masks.is_empty()
                    || rows().filter(|&row| stretch.masks[row] & !own[row] != 0).count() > 2 * usize::from(!is_main);
                let holds = is_new && offered < 3 && rows().all(|row| stretch.masks[row] & !masks[row] == 0);
                if holds && survey.offer(&case.implies(&claim(Binder::Forall, stretch)), tier) {
                    rows().for_each(|row| own[row] |= stretch.masks[row]);
                    offered += 1;
                }
            }
            // Only a flag or an equation is worth a witness.
            let is_wanted = offered == 0
                && if is_main {
                    predicate.op == Op::Binary(Bin::Eq)
                        && predicate.args[1].var().is_some()
                        && survey.is_moving(&predicate.args[1])
                } else {
                    case.binary().is_none()
                };
            let is_plain = |stretch: &&Stretch| stretch.from.number().is_some() && !masks.is_empty();
            let tightest = stretches
                .iter()
                .rev()
                .filter(is_plain)
                .find(|stretch| is_wanted && rows().all(|row| stretch.masks[row] & masks[row] != 0));
            if let Some(stretch) = tightest {
                survey.offer(&case.implies(&claim(Binder::Exists, stretch)), if is_main { Tier::Spare } else { tier });
            }
            if is_main {
                covered = own;
            }
        }
    }

    /// Order within a stretch, and between the two sides of a mark.
    fn order(&mut self, list: &Term) {
        let vars = [Var::new("j", Ty::int()), self.index.clone()];
        let ([low, high], zero, end) = (vars.clone().map(|var| var.term()), Term::int(0), list.length());
        for mark in self.marks.iter().take(8) {
            let ascending = |from: &Term, to: &Term| low.within(from, &high).bin(Bin::And, &high.bin(Bin::Lt, to));
            let ranges = [
                ascending(&zero, mark),
                ascending(mark, &end),
                low.within(&zero, mark).bin(Bin::And, &high.within(mark, &end)),
            ];
            for range in ranges.iter().filter(|_| mark.number().is_none()) {
                [Bin::Le, Bin::Ge].into_iter().any(|op| {
                    self.survey.offer(
                        &Term::quantify(Binder::Forall, &vars, range, &list.index(&low).bin(op, &list.index(&high))),
                        Tier::Spare,
                    )
                });
            }
        }
    }
}

//! Candidates for `decreases`.

use super::survey::Survey;
use super::{Subject, distinct, fits};
use crate::annotation::{Annotation, Place, Tier};
use crate::syntax::{Bin, Keyword, Op, Term, Ty};

/// The most measures of one loop or function.
const MOST: usize = 4;

/// The distances that are positive while a condition holds.
fn distances(condition: &Term) -> Vec<Term> {
    let gap = |low: &Term, high: &Term| Term::sum(&[(1, high.clone()), (-1, low.clone())]);
    match condition.binary() {
        Some((Bin::And | Bin::Or, left, right)) => [distances(left), distances(right)].concat(),
        Some((Bin::Lt, low, high) | (Bin::Gt, high, low)) => vec![gap(low, high)],
        Some((Bin::Le, low, high) | (Bin::Ge, high, low)) => vec![gap(low, high).plus(1)],
        Some((Bin::Ne, left, right)) => vec![gap(left, right), gap(right, left)],
        _ => Vec::new(),
    }
}

impl Survey<'_> {
    pub fn measure(&mut self) {
        if !self.subject.function.must_terminate() || self.cycle.counter.is_some() {
            return;
        }
        let staying = self
            .round
            .guard
            .iter()
            .cloned()
            .chain(self.round.exits.iter().flat_map(Term::conjuncts).map(|exit| exit.negated()));
        let mut measures: Vec<Term> = staying
            .flat_map(|condition| distances(&condition))
            .filter(|measure| self.program.ty(measure).is_integer())
            .collect();
        let scalars = self.scalars();
        let numbers: Vec<Term> = scalars
            .iter()
            .map(|scalar| scalar.term.clone())
            .filter(|term| term.mentions(&self.used) && term.op != Op::Index)
            .chain(self.cursors.clone())
            .collect();
        for own in numbers.iter().filter(|own| self.is_moving(own)) {
            let top = Some(self.program.ty(own))
                .filter(|ty| ty.width().is_some())
                .map(|ty| Term::new(Op::Path(format!("{ty}::MAX").into()), []));
            measures.extend(
                [own.clone()].into_iter().chain(
                    numbers.iter().filter(|other| *other != own).chain(&top).map(|other| other.bin(Bin::Sub, own)),
                ),
            );
        }
        measures =
            distinct(measures.into_iter().filter(|measure| fits(measure, &self.scope) && self.is_moving(measure)));
        // A round may only raise a flag, or advance one of two cursors.
        let flags = self.cases.iter().filter(|case| case.0.binary().is_none());
        let flags = flags.map(|case| {
            Term::new(Op::If, [case.0.clone(), Term::int(0).cast(&Ty::int()), Term::int(1).cast(&Ty::int())])
        });
        let addends: Vec<Term> = flags.chain(measures.iter().take(4).cloned()).collect();
        let sums: Vec<Term> = measures
            .iter()
            .take(4)
            .flat_map(|measure| addends.iter().map(|addend| measure.bin(Bin::Add, addend)))
            .collect();
        let steps = self.subject.trials.steps.get(&self.number).map_or(&[][..], Vec::as_slice);
        let mut valid = Vec::new();
        for (at, measure) in measures.iter().chain(&sums).enumerate() {
            if at == measures.len() && !valid.is_empty() && !steps.is_empty() {
                break;
            }
            let mut lowest = 0;
            let falls = steps.iter().all(|(before, after)| {
                let [before, after] = [before, after].map(|state| self.machine.enter(state).number(measure));
                lowest = lowest.min(after.unwrap_or(0));
                after.is_some() && after < before
            });
            valid.extend((falls && lowest > -64 && valid.len() < MOST).then(|| measure.plus(-lowest)));
        }
        // Verus checks nothing else of a loop that has no measure.
        valid.extend(valid.is_empty().then(|| measures.first().cloned().unwrap_or(Term::int(0).cast(&Ty::int()))));
        self.found.extend(
            valid.iter().map(|measure| self.subject.clause(self.number, Keyword::Decreases, measure, Tier::Likely)),
        );
    }
}

/// The measures to try for a function that calls itself.
pub fn of_recursion(subject: &Subject) -> Vec<Annotation> {
    let (program, function) = (subject.program, subject.function);
    let calls = program.recursions(function);
    let Some(call) = calls.first().filter(|_| function.must_terminate()) else { return Vec::new() };
    let varying = function.params.iter().zip(&call.args).filter(|(param, arg)| arg.bare().var() != Some(param));
    let varying: Vec<_> = varying.map(|pair| pair.0.clone()).collect();
    let size = |term: Term| match program.ty(&program.viewed(&term)) {
        ty if ty.is_collection() => program.viewed(&term).length(),
        _ => term,
    };
    let conditions = subject.flow.seen.iter().flat_map(distances);
    let all = conditions.chain(varying.iter().map(|param| size(param.term())));
    let is_measure = |measure: &Term| {
        fits(measure, &function.params)
            && measure.mentions(&varying)
            && !measure.nodes().any(|node| node.op == Op::Index)
    };
    let (numbers, others): (Vec<Term>, Vec<Term>) =
        distinct(all.filter(is_measure)).into_iter().partition(|measure| program.ty(measure).is_integer());
    let annotation = |measure: &Term, term| Annotation {
        term,
        ..Annotation::new(Place::Measure, program.well_typed(measure).to_string(), Tier::Likely)
    };
    match others
        .iter()
        .find(|other| program.variants(program.ty(other).peeled()).is_some_and(|variants| variants.len() > 1))
    {
        // The height of a value of an inductive type cannot be switched like a number.
        Some(tree) => vec![annotation(tree, None)],
        None if numbers.is_empty() => vec![annotation(&Term::int(0).cast(&Ty::int()), None)],
        None => numbers.iter().take(2 * MOST).map(|measure| annotation(measure, Some(measure.clone()))).collect(),
    }
}

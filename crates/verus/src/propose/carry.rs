//! The facts that Verus forgets on the way into a loop, and on the way out.

use super::flow::specify;
use super::survey::Survey;
use super::{fits, naming};
use crate::annotation::{Annotation, Place, Tier};
use crate::run::Point;
use crate::syntax::{Bin, Keyword, Op, Term, Ty, Var};

impl Survey<'_> {
    /// What the iterator of a `for` goes through. Verus knows that only of a range whose ends do not change.
    fn iterator_facts(&self) -> Vec<Annotation> {
        let over = &self.subject.function.loop_node(self.number).args[0];
        let (Some((name, _)), index) = (&self.cycle.iterator, Var::new("k", Ty::int())) else { return Vec::new() };
        let (length, item, star) = match (&over.args[..], self.round.reads.first()) {
            ([start, end], _) if over.op == Op::Range && self.is_moving(over) => {
                let (start, end) = (specify(self.program, start), specify(self.program, end));
                let length = Term::sum(&[(1, end.clone()), (-1, start.clone())]);
                let clipped = Term::new(Op::If, [start.bin(Bin::Le, &end), length.clone(), Term::int(0)]);
                (
                    if start.number() == Some(0) { length } else { clipped },
                    Term::sum(&[(1, start), (1, index.term())]),
                    "",
                )
            }
            (_, Some(read)) if over.op != Op::Range => {
                let is_borrowed = over.is_method("iter") || self.program.ty(over).is("&");
                (read.args[0].length(), read.args[0].index(&index.term()), if is_borrowed { "*" } else { "" })
            }
            _ => return Vec::new(),
        };
        let [length, item] = [length, item].map(|term| self.program.well_typed(&term));
        let claim = format!("{star}(#[trigger] {name}.seq()[k]) == {item}");
        let texts = [
            format!("{name}.seq().len() == {length}"),
            format!("forall|k: int| 0 <= k < {name}.seq().len() ==> {claim}"),
        ];
        let (place, needs) = (Place::Clause(self.number, Keyword::Invariant), Vec::from_iter(naming(self.cycle)));
        let usable = texts.into_iter().filter(|_| fits(&length, &self.scope));
        usable.map(|text| Annotation { needs: needs.clone(), ..Annotation::new(place, text, Tier::Likely) }).collect()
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
        self.found.extend(self.iterator_facts());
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

//! The facts that Verus forgets on the way into a loop, and on the way out.

use super::fits;
use super::survey::Survey;
use crate::annotation::{Annotation, Place, Tier};
use crate::run::Point;
use crate::syntax::{Bin, Keyword, Op, Term, Var};

impl Survey<'_> {
    /// What the iterator of a `for` goes through.
    fn iterator_facts(&self) -> Vec<Annotation> {
        let (over, place) =
            (&self.subject.function.loop_node(self.number).args[0], Place::Clause(self.number, Keyword::Invariant));
        let Some((counter, read)) =
            self.cycle.counter.as_ref().zip(self.round.reads.first()).filter(|_| over.op != Op::Range)
        else {
            return Vec::new();
        };
        let (items, list) = (counter.name().replace(".index()", ".seq()"), &read.args[0]);
        let star = if over.is_method("iter") || self.program.ty(over).is("&") { "*" } else { "" };
        let texts = [
            format!("{items}.len() == {list}.len()"),
            format!("forall|k: int| 0 <= k < {list}.len() ==> {star}(#[trigger] {items}[k]) == {list}[k]"),
        ];
        let needs = self.subject.needs(place, &counter.term());
        let usable = texts.into_iter().filter(|_| fits(list, &self.scope));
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

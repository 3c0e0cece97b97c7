//! Steps by `nonlinear_arith` and `bit_vector`, which see only the facts that they are handed.

use super::scalars::is_nonlinear;
use super::steps::{Invariant, Steps};
use super::{distinct, fits};
use crate::annotation::Tier;
use crate::run::Point;
use crate::syntax::{Bin, Binder, Op, Term, Var};

/// Each of these steps is a query of its own, with its own solver.
const MOST: usize = 12;

fn is_bitwise(node: &Term) -> bool {
    node.binary().is_some_and(|parts| parts.0.is_bitwise())
}

fn is_hard(term: &Term) -> bool {
    term.nodes().any(|node| is_nonlinear(node) || is_bitwise(node))
}

/// The instances of a fact on all elements at the places that `goal` reads.
fn instances(fact: &Term, goal: &Term) -> Vec<Term> {
    let Op::Bind(Binder::Forall, vars) = &fact.op else { return vec![fact.clone()] };
    let is_read =
        |read: &&Term| read.op == Op::Index && fact.outline().has(&read.args[0].outline().index(&vars[0].term()));
    let places = distinct(goal.nodes().filter(is_read).map(|read| read.args[1].clone()).filter(|_| vars.len() == 1));
    places.into_iter().map(|at| fact.range_and_claim().1.instance(&[(vars[0].clone(), at)])).collect()
}

/// The statement that `goal` follows from `facts` by one of Verus's special provers.
pub fn by(goal: &Term, prover: &str, facts: &[Term]) -> String {
    let given: String = facts.iter().map(|fact| format!("\n        {fact},")).collect();
    let end = if facts.is_empty() { ";".to_owned() } else { format!("\n    requires{given}\n{{}}") };
    format!("assert({goal}) by ({prover}){end}")
}

impl Steps<'_> {
    /// The steps may rely on the invariants that are `trusted`.
    pub fn arithmetic(&mut self, trusted: &[Invariant]) {
        let (flow, mut goals) = (&self.subject.flow, Vec::<(usize, Term, Option<Term>)>::new());
        self.room = MOST;
        goals.extend(flow.checks.iter().map(|(site, check)| (*site, check.clone(), None)));
        for (site, result) in &flow.returns {
            let values = [(self.function.result.clone(), result.clone())];
            goals.extend(self.function.ensures.iter().map(|clause| (*site, clause.substitute(&values).tidy(), None)));
        }
        for Invariant { number, term, .. } in self.invariants.iter().filter(|known| known.tier == Tier::Likely) {
            let (round, site) = (&self.rounds[*number], self.start_of(*number).unwrap_or(0));
            let written = round.writes.iter().filter_map(|write| {
                let Op::Bind(Binder::Forall, vars) = &term.op else { return None };
                let at = write.at.clone().unwrap_or_else(|| write.list.length());
                let (claim, cell) = (
                    term.range_and_claim().1.instance(&[(vars[0].clone(), at.clone())]),
                    write.list.index(&at).outline(),
                );
                let stored = claim.replace_with(&mut |node| {
                    (node.op == Op::Index && node.outline() == cell).then(|| write.value.clone())
                });
                (stored != claim).then(|| write.condition.implies(&stored))
            });
            goals.extend(
                written
                    .chain([round.stepped(term)])
                    .filter(|next| next != term)
                    .map(|next| (site, next, Some(term.clone()))),
            );
            let firsts: Vec<_> =
                self.function.loops[*number].changed.iter().map(|(var, first)| (first.clone(), var.term())).collect();
            goals.extend(
                (round.stepped(term) != *term)
                    .then(|| (self.function.loops[*number].site, term.substitute(&firsts), None)),
            );
        }
        for (site, goal, before) in goals {
            let opened = goal.replace_with(&mut |node| {
                let is_plain =
                    self.program.resolve(node).is_some_and(|callee| self.program.recursions(callee).is_empty());
                self.program.unfold(node).filter(|body| is_plain && is_hard(body))
            });
            // Out of its range a cast has no known value, and whether it is in range is a check of its own.
            let is_cast_sum = |node: &Term| {
                matches!(node.op, Op::Cast(_)) && node.args[0].binary().is_some_and(|parts| parts.0.is_arithmetic())
            };
            let is_plain_cast = |node: &Term| {
                is_cast_sum(node) && self.program.ty(node).width().is_some() && !goal.nodes().any(is_bitwise)
            };
            let opened = opened.rebuild(&mut |node| if is_plain_cast(&node) { node.args[0].clone() } else { node });
            let defined = opened.substitute(&flow.definitions);
            let goal = if is_hard(&defined) && !is_hard(&opened) { defined } else { opened };
            let goal = Term::all(goal.conjuncts().into_iter().filter(|part| is_hard(part) && !part.is_quantified()));
            if is_hard(&goal) && self.stands(site, &goal) {
                let facts = self.facts(site, &goal, before, trusted);
                self.by_theory(site, &goal, &facts);
            }
        }
    }

    /// What is known at a site about the terms of a goal.
    fn facts(&mut self, site: usize, goal: &Term, before: Option<Term>, trusted: &[Invariant]) -> Vec<Term> {
        let (sites, loops, is_step) = (&self.function.sites, &self.function.loops, before.is_some());
        let is_near = |known: &&Invariant| {
            let is_behind =
                loops[known.number].parent == sites[site].within && loops[known.number].block.end <= sites[site].after;
            // One hard invariant must not fall with another.
            (is_behind || sites[site].within == Some(known.number)) && !(is_step && is_hard(&known.term))
        };
        let stated = before
            .into_iter()
            .chain(self.subject.flow.at(Point::Site(site)).to_vec())
            .chain(trusted.iter().filter(is_near).map(|known| known.term.clone()));
        let mut facts = distinct(stated.collect::<Vec<_>>().iter().flat_map(|fact| instances(fact, goal)));
        // One step of the recursive definitions that the goal speaks of.
        let calls = goal.nodes().filter(|node| !self.program.ty(node).is("bool"));
        facts.extend(calls.filter_map(|call| {
            Some(
                call.bin(Bin::Eq, &self.program.unfold(call).filter(|body| body.size() < 40 && !body.is_quantified())?),
            )
        }));
        let near: Vec<Var> = facts.iter().filter(|fact| fact.mentions(&goal.free())).flat_map(Term::free).collect();
        let olds: Vec<Var> =
            self.function.olds.iter().map(|pair| pair.1.clone()).filter(|old| !goal.free().contains(old)).collect();
        facts.retain(|fact| {
            fact.mentions(&near)
                && !fact.mentions(&olds)
                && !fact.is_quantified()
                && fact != goal
                && self.stands(site, fact)
        });
        facts.sort_by_key(|fact| !fact.free().iter().all(|var| goal.free().contains(var)));
        facts.truncate(14);
        facts
    }

    fn by_theory(&mut self, site: usize, goal: &Term, facts: &[Term]) {
        let program = self.program;
        let is_word = |node: &Term| match &node.op {
            Op::Var(var) => var.ty().width().is_some() || var.ty().is("bool"),
            op => matches!(op, Op::Int(_) | Op::Binary(_) | Op::Not | Op::Cast(_) | Op::If | Op::Path(_)),
        };
        let own: Vec<Term> =
            facts.iter().filter(|fact| fact.free().iter().all(|var| goal.free().contains(var))).cloned().collect();
        let mut steps: Vec<(Term, &str, Vec<Term>)> = Vec::new();
        if !goal.nodes().any(is_bitwise) {
            steps.extend([own, facts.to_vec()].map(|facts| (goal.clone(), "nonlinear_arith", facts)));
        } else if goal.nodes().all(is_word) {
            steps.push((
                goal.clone(),
                "bit_vector",
                facts.iter().filter(|fact| fact.nodes().all(is_word)).cloned().collect(),
            ));
        } else {
            // The solver for bits knows only variables, so the claim is made of all values of what else it has.
            let mut values: Vec<(Term, Var)> = Vec::new();
            let general = goal.replace_with(&mut |node| {
                (!is_word(node)).then_some(())?;
                if values.iter().all(|known| known.0 != *node) {
                    values.push((node.clone(), Var::new("x", program.ty(node))));
                }
                Some(values.iter().find(|known| known.0 == *node)?.1.term())
            });
            let vars: Vec<Var> = values.into_iter().map(|known| known.1).collect();
            steps.extend(vars.iter().all(|var| var.ty().width().is_some()).then(|| {
                (Term::quantify(Binder::Forall, &vars, &Term::truth(true), &general), "bit_vector", Vec::new())
            }));
        }
        for (at, (goal, prover, facts)) in steps.into_iter().enumerate() {
            let terms: Vec<Term> = [goal].iter().chain(&facts).map(|term| program.well_typed(term)).collect();
            let text = by(&terms[0], prover, &terms[1..]);
            if terms.iter().all(|term| fits(term, &self.scope(site))) {
                self.add(
                    site,
                    text,
                    &terms,
                    if at == 0 && self.function.loops.is_empty() { Tier::Likely } else { Tier::Spare },
                );
            }
        }
    }
}

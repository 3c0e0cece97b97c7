//! What must be shown after a loop, turned into what has been shown so far.

use super::flow::{Flow, equal};
use super::survey::Survey;
use super::{distinct, fits};
use crate::annotation::Tier;
use crate::syntax::{Bin, Binder, Function, Op, Program, Term, Ty, Var};

/// The most goals of one function.
const MOST: usize = 60;

/// The definition of a call that hides a quantifier or a recursive function.
fn opened(program: &Program, call: &Term) -> Option<Term> {
    if call.is_method("contains") && program.ty(&call.args[0]).is_sequence() && call.args.len() == 2 {
        let at = Var::new("k", Ty::int());
        let (range, claim) = (
            at.term().within(&Term::int(0), &call.args[0].length()),
            call.args[0].index(&at.term()).bin(Bin::Eq, &call.args[1]),
        );
        return Some(Term::quantify(Binder::Exists, &[at], &range, &claim));
    }
    let is_plain = program.resolve(call).is_some_and(|callee| program.recursions(callee).is_empty());
    program
        .unfold(call)
        .filter(|body| is_plain && (body.is_quantified() || body.nodes().any(|node| program.resolve(node).is_some())))
}

/// A claim, and the claims inside it that may be true on their own or false on their own.
pub fn claims(program: &Program, claim: &Term, depth: usize, all: &mut Vec<Term>) {
    let claim = if claim.op == Op::Trigger { &claim.args[0] } else { claim };
    let mut inner = |part: &Term| claims(program, part, depth, all);
    match (&claim.op, &claim.args[..]) {
        (Op::Binary(Bin::And), parts) => return parts.iter().for_each(inner),
        (Op::Not | Op::Binary(Bin::Or | Bin::Implies | Bin::Iff), parts) => parts.iter().for_each(inner),
        (Op::Binary(Bin::Eq), parts) if parts.iter().any(|part| program.ty(part).is("bool")) => {
            parts.iter().for_each(inner)
        }
        (Op::If | Op::Match(_), [_, parts @ ..]) => parts.iter().for_each(inner),
        (Op::Call(_) | Op::Method(_), _) if depth < 3 => {
            opened(program, claim).iter().for_each(|body| claims(program, body, depth + 1, all))
        }
        (Op::Bool(_) | Op::Var(_), _) => return,
        (Op::Bind(..), _) => {}
        _ => {
            // A definition may hide the call that a loop computes.
            let mut changed = false;
            let open =
                claim.replace_with(&mut |node| opened(program, node).filter(|_| depth < 3).inspect(|_| changed = true));
            changed.then(|| inner(&open));
        }
    }
    all.push(claim.clone());
}

/// The postconditions for each value that is returned, and what assertions and callees demand.
pub fn collect(program: &Program, function: &Function, flow: &Flow) -> Vec<Term> {
    let mut all = Vec::new();
    let changing = function.body.iter().flat_map(|body| program.changes(body));
    let alike = changing.filter(|var| var.ty() == function.result.ty()).map(|var| var.term());
    let unwrapped = flow.returns.iter().map(|exit| exit.1.clone());
    for result in distinct(unwrapped.chain(alike).chain([function.result.term()])) {
        let values = [(function.result.clone(), result)];
        function.ensures.iter().for_each(|clause| claims(program, &clause.substitute(&values).tidy(), 0, &mut all));
    }
    let stated = flow.checks.iter().filter(|check| {
        !check.1.nodes().any(|node| matches!(node.op, Op::Path(_))) && !check.1.has(&Term::int(0))
            || check.1.is_quantified()
    });
    stated.for_each(|check| claims(program, &check.1, 0, &mut all));
    all.retain(|goal| goal.pure().is_some() && !goal.mentions(std::slice::from_ref(&function.result)));
    distinct(all).into_iter().take(MOST).collect()
}

/// The terms that differ from `term` in one place, which `change` chose.
fn each_place(term: &Term, change: &dyn Fn(&Term, &Term) -> Vec<Term>) -> Vec<Term> {
    let mut all = Vec::new();
    for (at, arg) in term.args.iter().enumerate() {
        for new in change(term, arg).into_iter().chain(each_place(arg, change)) {
            all.push(term.with(
                term.args.iter().enumerate().map(|(other, arg)| if other == at { new.clone() } else { arg.clone() }),
            ));
        }
    }
    all
}

impl Survey<'_> {
    pub fn generalise(&mut self) {
        let outer = self.earlier.iter().filter(|known| {
            known.0 == self.number || (Some(known.0) == self.cycle.parent && matches!(known.1.op, Op::Bind(..)))
        });
        let mut goals: Vec<(Term, Tier)> = self.subject.goals.iter().map(|goal| (goal.clone(), Tier::Likely)).collect();
        goals.extend(outer.map(|known| (known.1.clone(), Tier::Spare)));
        let mut given = Vec::new();
        self.subject.function.requires.iter().for_each(|condition| claims(self.program, condition, 0, &mut given));
        goals.extend(
            given
                .into_iter()
                .filter(|fact| matches!(fact.op, Op::Bind(Binder::Exists, _)))
                .map(|fact| (fact, Tier::Likely)),
        );
        let outside: Vec<_> =
            self.subject.flow.definitions.iter().filter(|known| !self.scope.contains(&known.0)).cloned().collect();
        for (goal, tier) in goals {
            let goal = goal.substitute(&outside).tidy();
            if let Op::Bind(Binder::Exists, vars) = &goal.op {
                // A witness may be kept in a variable.
                for cursor in self.cursors.clone().iter().filter(|_| vars.len() == 1 && vars[0].ty().is_integer()) {
                    let parts = goal.args[0].instance(&[(vars[0].clone(), cursor.clone())]).conjuncts();
                    parts.iter().for_each(|part| self.vary(part, tier));
                }
            }
            self.vary(&goal, tier);
        }
        let mut probes = distinct(std::mem::take(&mut self.probes));
        probes.truncate(80);
        for var in self.changed.clone() {
            let own = self.program.content(&var);
            let ty = self.program.ty(&own);
            for probe in probes.iter().filter(|probe| !ty.is_integer() && self.program.ty(probe).name == ty.name) {
                self.offer(&equal(self.program, &own, probe), Tier::Likely);
            }
        }
        self.probes = probes;
    }

    fn vary(&mut self, goal: &Term, tier: Tier) {
        let goal = &match goal.binary() {
            Some((Bin::Eq, left, right)) if self.program.ty(left).is_collection() => left.bin(Bin::Same, right),
            _ => goal.clone(),
        };
        if !goal.mentions(&self.used) && !goal.is_quantified() && !goal.nodes().any(|node| node.callee().is_some()) {
            return;
        }
        if goal.is_quantified() {
            let opposite = goal.negated();
            for claim in [goal, &opposite].into_iter().filter(|claim| matches!(claim.op, Op::Bind(..))) {
                self.narrow(claim, tier);
            }
            if matches!(goal.op, Op::Bind(..)) {
                return;
            }
        }
        for (version, offset) in self.versions(goal) {
            let is_part = |node: &&Term| {
                node.callee().is_some_and(|name| name != "len")
                    || node.binary().is_some() && self.program.ty(node).is_collection()
            };
            self.probes.extend(
                version.nodes().filter(is_part).filter(|part| fits(part, &self.scope)).cloned().collect::<Vec<_>>(),
            );
            if self.is_moving(&version) {
                self.offer_in_case(&version, if offset == 0 { tier } else { Tier::Spare });
            }
        }
    }

    /// The goal as it is, and with a cursor where it has a limit or a whole sequence. Each has the cursor's offset.
    fn versions(&mut self, goal: &Term) -> Vec<(Term, i128)> {
        let (program, mut all) = (self.program, vec![(goal.clone(), 0)]);
        let mut running = goal.clone();
        for place in self.places(&Vec::from_iter(self.changed.iter().map(|var| program.content(var)))) {
            let start = self.start(&place).filter(|start| start.number().is_none());
            running = running.replace_with(&mut |node| {
                start.as_ref().filter(|start| start.outline() == node.outline()).map(|_| place.clone())
            });
        }
        all.push((running, 0));
        let is_limit = |node: &Term| {
            let is_number = node.is_method("len")
                || node.var().is_some()
                || node.binary().is_some()
                || matches!(node.op, Op::Field(_) | Op::Call(_));
            is_number
                && program.ty(node).is_integer()
                && !self.is_moving(node)
                && fits(node, &self.scope)
                && !node.free().is_empty()
        };
        let is_whole = |parent: &Term, node: &Term| {
            let is_taken_whole =
                parent.callee().is_some_and(|name| !["len", "subrange", "take", "skip"].contains(&name))
                    || parent.binary().is_some();
            is_taken_whole
                && program.ty(node).is("Seq")
                && !self.is_moving(node)
                && fits(node, &self.scope)
                && node.callee().is_none()
        };
        let limits = distinct(goal.nodes().filter(|node| is_limit(node)).cloned());
        let wholes = distinct(
            goal.nodes().flat_map(|parent| parent.args.iter().filter(move |arg| is_whole(parent, arg))).cloned(),
        );
        for (cursor, offset) in
            self.cursors.iter().take(2).flat_map(|cursor| [0, 1, -1].map(|offset| (cursor.plus(offset), offset)))
        {
            let parts = |whole: &Term| {
                vec![
                    whole.method("subrange", [&Term::int(0), &cursor]),
                    whole.method("subrange", [&cursor, &whole.length()]),
                ]
            };
            let mut found: Vec<Term> = limits
                .iter()
                .take(6)
                .map(|limit| goal.replace_with(&mut |node| (node.outline() == limit.outline()).then(|| cursor.clone())))
                .collect();
            for side in [0, 1].into_iter().filter(|_| offset >= 0) {
                found.push(goal.rebuild(&mut |node| {
                    node.with(node.args.iter().map(|arg| {
                        if wholes.contains(arg) && is_whole(&node, arg) {
                            parts(arg).swap_remove(side)
                        } else {
                            arg.clone()
                        }
                    }))
                }));
            }
            found.extend(
                each_place(goal, &|parent, node| match parent.callee() {
                    Some("subrange" | "take" | "skip") if program.ty(node).is_integer() => vec![cursor.clone()],
                    _ if offset == 0 && wholes.len() > 1 && is_whole(parent, node) => parts(node),
                    _ if offset == 0 && is_limit(node) => vec![cursor.clone()],
                    _ => Vec::new(),
                })
                .into_iter()
                .take(16),
            );
            let is_bound = |node: &&Term| matches!(node.op, Op::Bind(Binder::Forall | Binder::Exists, _));
            for inner in goal.nodes().filter(is_bound).take(1) {
                found.extend(narrowings(inner, &cursor).into_iter().map(|narrow| goal.replace(inner, &narrow[0])));
            }
            all.extend(found.into_iter().map(|version| (version.tidy(), offset)));
        }
        let mut seen = rustc_hash::FxHashSet::default();
        all.retain(|version| seen.insert(version.0.outline()));
        all
    }

    /// Offers a quantifier over the part of its range that is done, or still to do.
    fn narrow(&mut self, claim: &Term, tier: Tier) {
        let Op::Bind(binder, vars) = &claim.op else { return };
        if self.is_moving(claim)
            && self.offer_in_case(claim, tier)
            && self.offer(claim, tier)
            && *binder == Binder::Forall
        {
            return;
        }
        // What an outer loop keeps true, and this one does not touch, is carried in whole.
        if !self.is_moving(claim) && self.earlier.iter().any(|known| known.1 == *claim) {
            return;
        }
        for (at, cursor) in self.cursors.clone().iter().enumerate() {
            for offset in [0, 1, -1] {
                let tier = if offset == 0 && at == 0 { tier } else { Tier::Spare };
                for forms in narrowings(claim, &cursor.plus(offset)) {
                    forms.iter().any(|form| self.offer_in_case(form, tier));
                }
            }
            for var in vars.iter().filter(|_| *binder == Binder::Forall && vars.len() > 1) {
                let (range, said) = claim.range_and_claim();
                let range = Term::all(range.into_iter().chain([var.term().bin(Bin::Ne, cursor)]));
                let outer = self.cycle.parent.map(|parent| &self.subject.function.loops[parent]);
                let outer = outer
                    .into_iter()
                    .flat_map(|outer| outer.counter.iter().chain(outer.changed.iter().map(|pair| &pair.0)));
                let outer = outer.filter(|var| var.ty().is_integer()).map(Var::term).find(|var| claim.has(var));
                let holed = Term::quantify(*binder, vars, &range, &said);
                let wider = outer.iter().flat_map(|outer| [holed.replace(outer, &outer.plus(1)).tidy()]);
                wider.chain([holed.clone()]).collect::<Vec<_>>().iter().any(|form| self.offer(form, Tier::Spare));
            }
        }
    }
}

/// For each variable, a quantifier below `cursor` and from it on. Each comes with the cursor in place of the old
/// limit, and then beside it.
fn narrowings(claim: &Term, cursor: &Term) -> Vec<[Term; 2]> {
    let Op::Bind(binder, vars) = &claim.op else { return Vec::new() };
    let ((range, said), mut all) = (claim.range_and_claim(), Vec::new());
    for var in vars.iter().filter(|var| var.ty().is_integer() || !var.ty().is_known()) {
        let own = var.term();
        for (limit, sides) in
            [(own.bin(Bin::Lt, cursor), [Bin::Lt, Bin::Le]), (cursor.bin(Bin::Le, &own), [Bin::Gt, Bin::Ge])]
        {
            let is_replaced = |condition: &Term| {
                condition.binary().is_some_and(|(op, left, right)| {
                    [(op, left, right), (op.mirrored(), right, left)]
                        .iter()
                        .any(|(op, near, far)| sides.contains(op) && *near.bare() == own && !far.mentions(vars))
                })
            };
            let swapped =
                range.iter().map(|condition| if is_replaced(condition) { limit.clone() } else { condition.clone() });
            let swapped = distinct(swapped.chain([limit.clone()]));
            let beside = range.iter().cloned().chain([limit.clone()]).collect();
            all.push([swapped, beside].map(|range| {
                let narrow = Term::quantify(*binder, vars, &Term::all(range), &said);
                narrow.with(narrow.args.iter().chain(&claim.args[1..]).cloned())
            }));
        }
    }
    all
}

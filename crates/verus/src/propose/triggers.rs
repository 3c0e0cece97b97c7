//! Triggers for the quantifiers of candidates.

use super::distinct;
use crate::syntax::{Binder, Op, Term};

/// With every read at the index of a quantifier as a trigger of its own.
///
/// Verus chooses few triggers, and a fact is then missed by a goal that reads only another list. It also stops at
/// the first quantifier for which it finds none.
pub fn retriggered(term: &Term) -> Term {
    term.rebuild(&mut |node| marked(&node).unwrap_or(node))
}

fn marked(term: &Term) -> Option<Term> {
    let Op::Bind(Binder::Forall | Binder::Exists, vars) = &term.op else { return None };
    let (body, scope) = (term.args[0].instance(&[]), [term.free(), vars.clone()].concat());
    let all: Vec<&Term> = body.nodes().filter(|node| node.op == Op::Index).collect();
    let is_usable =
        |node: &Term| super::fits(node, &scope) && !node.nodes().any(|part| matches!(part.op, Op::If | Op::Bind(..)));
    let reads: Vec<&Term> = all.iter().copied().filter(|read| read.args[1].mentions(vars) && is_usable(read)).collect();
    // A list that is also read at a shifted index would trigger itself for ever.
    let is_steady = |read: &Term| {
        reads.iter().all(|other| other.args[0].outline() != read.args[0].outline() || other.args[1].var().is_some())
    };
    let mut triggers = distinct(
        reads.iter().filter(|read| is_steady(read) && read.args[1].var().is_some()).map(|read| read.unmarked()),
    );
    let is_call = |node: &&Term| node.callee().is_some() && node.mentions(vars);
    if triggers.is_empty() && term.unmarked() == *term {
        let direct = reads.iter().copied().find(|read| read.args[1].var().is_some());
        triggers.extend(
            direct.or(body.nodes().filter(is_call).find(|call| is_usable(call))).or(reads.first().copied()).cloned(),
        );
    }
    // What the user marked stays a trigger too, unless it is one of these.
    let marked: Vec<Term> =
        term.args[0].nodes().filter(|node| node.op == Op::Trigger && is_usable(node)).map(Term::unmarked).collect();
    let groups =
        term.args[1..].iter().cloned().chain((!marked.is_empty()).then(|| Term::new(Op::Triggers, distinct(marked))));
    let groups: Vec<Term> = groups
        .filter(|group| {
            group.mentions(vars)
                && !group.args.iter().any(|part| triggers.iter().any(|own| part.outline().has(&own.outline())))
        })
        .collect();
    // One read, and nothing else that could be a trigger, needs no mark.
    let is_plain = groups.is_empty()
        && all.len() == 1
        && reads.len() == 1
        && reads[0].args[1].var().is_some()
        && !body.nodes().any(|node| is_call(&node));
    let marks = triggers.iter().filter(|_| !is_plain).map(|trigger| Term::new(Op::Triggers, [trigger.clone()]));
    (vars.len() == 1 && !triggers.is_empty()).then(|| term.with([body.clone()].into_iter().chain(marks).chain(groups)))
}

/// Whether each quantifier has, for each of its variables, a read or a call that Verus can take as a trigger.
pub fn are_possible(term: &Term) -> bool {
    term.nodes().all(|quantifier| match &quantifier.op {
        Op::Bind(Binder::Forall | Binder::Exists, vars) => vars.chunks(1).all(|var| {
            let is_trigger =
                |node: &Term| matches!(node.op, Op::Index | Op::Trigger | Op::Triggers) || node.callee().is_some();
            quantifier.nodes().any(|node| is_trigger(node) && node.mentions(var))
        }),
        _ => true,
    })
}

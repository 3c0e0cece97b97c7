//! Steps that the shape of a goal calls for, and that the predictor has no words for. Their
//! likelihoods are rough, since the critic corrects them.

use super::phrase::{self, Phrases};
use super::premises::Part;
use super::question::Inquiry;
use super::term::{FUN, MATCH, Sub, known, symbol};

/// Witnesses with holes, by the head of their type. Later steps fill the holes.
const WITNESSES: &[(&str, &[&str])] =
    &[("list", &["nil", "(cons _ _)", "(app _ _)"]), ("nat", &["0", "(S _)"]), ("prod", &["(_, _)"])];
/// The heads below which a boolean fact can be rewritten to `true`.
const CONNECTIVES: [u32; 6] = [known("andb"), known("orb"), known("negb"), known("implb"), known("eq"), MATCH];

/// The pattern that takes a fact wholly apart.
fn pattern(fact: Sub, depth: usize) -> String {
    let is = |heads: &[&str]| depth > 0 && heads.iter().any(|head| known(head) == fact.head());
    let body = |predicate: Sub| match predicate.children().last().filter(|_| predicate.head() == FUN) {
        Some(body) => pattern(body, depth - 1),
        None => "?".to_owned(),
    };
    match fact.sides() {
        Some((left, right)) if is(&["and"]) => format!("[{} {}]", pattern(left, depth - 1), pattern(right, depth - 1)),
        Some((left, right)) if is(&["or"]) => format!("[{} | {}]", pattern(left, depth - 1), pattern(right, depth - 1)),
        Some((left, right)) if is(&["ex2"]) => format!("[? {} {}]", body(left), body(right)),
        None if is(&["ex", "sig"]) => format!("[? {}]", body(fact.first())),
        _ => "?".into(),
    }
}

fn on_hypotheses(inquiry: &Inquiry, found: &mut Phrases) {
    let facts = inquiry.goal.recent(8).filter(|(_, kind)| kind.arity() > 0);
    for ((rule, kind), rank) in facts.zip(1..) {
        let (name, parts, share) = (&rule.name, pattern(kind, 8), 1.0 / rank as f32);
        if parts.matches('[').count() > 1 {
            found.push((0.4 * share, format!("destruct {name} as {parts}; subst")));
        } else if kind.head() == known("not") {
            found.push((0.03 * share, format!("contradict {name}")));
        } else if kind.head() == known("eq") {
            found.extend(["", "<- "].map(|way| (0.01 * share, format!("rewrite {way}{name} in *"))));
        }
    }
}

fn on_the_conclusion(inquiry: &Inquiry, found: &mut Phrases) {
    let root = inquiry.goal.conclusion.root();
    let mut add = |likelihood, tactic: &str| found.push((likelihood, tactic.to_owned()));
    if root.head() == known("iff") {
        add(0.15, "split; intros");
    } else if root.head() == known("ex") || root.head() == known("ex2") {
        add(0.06, "repeat eexists");
        add(0.04, "repeat eexists; eauto");
        let wanted = inquiry.goal.witness_type().and_then(|kind| kind.split(' ').next());
        let witnesses = WITNESSES.iter().filter(|(kind, _)| Some(*kind) == wanted);
        witnesses.flat_map(|entry| entry.1).for_each(|witness| add(0.03, &format!("eexists {witness}")));
    } else if let Some((left, right)) = root.sides().filter(|_| root.is_named()) {
        let related = inquiry.goal.recent(12).filter(|(_, kind)| kind.head() == root.head());
        for (from, to) in related.filter_map(|(_, kind)| kind.sides()) {
            let middle = if from.equals(left) { Some(to) } else { Some(from).filter(|_| to.equals(right)) };
            middle.into_iter().for_each(|middle| add(0.04, &format!("transitivity {}", middle.argument())));
        }
        if root.head() != known("eq") && root.head() != known("and") && root.head() != known("or") {
            add(0.004, "etransitivity");
            add(if left.head() == right.head() { 0.02 } else { 0.001 }, "f_equiv");
        }
    }
}

/// The lemmas that say what a boolean means, as `andP` does, where ssreflect is loaded.
fn views<'k>(inquiry: &Inquiry<'k>, term: Sub<'k>) -> Vec<&'k str> {
    let mut names: Vec<&str> = inquiry.knowledge.matching(Part::View, term).map(|(rule, _)| &*rule.name).collect();
    // Its statement hides behind a definition.
    names.extend((term.head() == known("eq_op")).then_some("eqP"));
    names.truncate(3);
    names
}

/// Reflection in ssreflect's syntax.
fn reflections(inquiry: &Inquiry, found: &mut Phrases) {
    let (goal, root) = (inquiry.goal, inquiry.goal.conclusion.root());
    let first_view = |term| views(inquiry, term).first().copied().unwrap_or("idP");
    found.push((0.03, "by []".into()));
    found.extend(views(inquiry, root).iter().map(|view| (0.08, format!("apply/{view}"))));
    match root.sides() {
        Some((left, right)) if root.head() == known("eq") => {
            let (left, right) = (first_view(left), first_view(right));
            found.push((
                if (left, right) == ("idP", "idP") { 0.004 } else { 0.04 },
                format!("apply/{left}/{right} => *"),
            ));
        }
        Some((_, boolean)) if root.head() == known("reflect") => {
            found.extend(["idP", first_view(boolean)].map(|view| (0.15, format!("apply: (iffP {view}) => *"))));
        }
        _ => {}
    }
    let inside = |fact: Sub| root.all().skip(1).any(|term| term.equals(fact));
    for ((rule, kind), rank) in goal.recent(8).filter(|(_, kind)| kind.arity() > 0).zip(1..) {
        let (name, share) = (&rule.name, 1.0 / rank as f32);
        found.extend(views(inquiry, kind).iter().map(|view| (0.1 * share, format!("move/{view}: {name} => {name}"))));
        if kind.head() == known("negb") && inside(kind.first()) {
            found.push((0.15, format!("rewrite (negbTE {name}) /=")));
        } else if inside(kind) {
            found.push((0.15, format!("rewrite {name} /=")));
        }
    }
    for term in root.all().take(40).filter(|term| CONNECTIVES.contains(&term.head())).flat_map(Sub::children) {
        let facts = inquiry.knowledge.matching(Part::Target, term).filter(|(rule, _)| rule.premises().len() == 0);
        found.extend(facts.take(2).map(|(rule, _)| (0.04, format!("rewrite {} /=", rule.name))));
    }
}

/// Case analysis on the tests in the conclusion, by what they mean.
fn cases(inquiry: &Inquiry, ssreflect: bool, found: &mut Phrases) {
    let closed = |term: &Sub| term.arity() > 0 && term.is_closed();
    for term in inquiry.goal.conclusion.root().all().skip(1).take(60).filter(closed) {
        if ssreflect {
            let order = (term.head() == symbol("leq")).then_some("leqP");
            let views = views(inquiry, term).into_iter().chain(order);
            found.extend(views.map(|view| (0.015, format!("case: {view} => /= *"))));
        } else {
            let views = inquiry.knowledge.matching(Part::View, term).take(2);
            let instances = views.filter_map(|(rule, bindings)| phrase::spell(inquiry, rule, &bindings));
            found.extend(instances.map(|view| (0.08, format!("destruct {view}; simpl"))));
        }
    }
}

/// The idioms for a goal, each with its likelihood.
pub fn idioms(inquiry: &Inquiry) -> Phrases {
    let (ssreflect, mut found) = (inquiry.knowledge.has_lemma("idP"), Vec::new());
    on_hypotheses(inquiry, &mut found);
    on_the_conclusion(inquiry, &mut found);
    cases(inquiry, ssreflect, &mut found);
    if ssreflect {
        reflections(inquiry, &mut found);
    }
    let mut seen = rustc_hash::FxHashSet::default();
    found.retain(|(_, tactic)| seen.insert(tactic.clone()));
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::guide::term::Term;

    #[test]
    fn a_pattern_follows_the_connectives_of_a_fact() {
        let fact = Term::parse("ex (fun n : nat => and (le n 1) (or (P n) (ex Q)))");
        assert_eq!(pattern(fact.root(), 8), "[? [? [? | [? ?]]]]");
        assert_eq!(pattern(fact.root(), 1), "[? ?]");
    }
}

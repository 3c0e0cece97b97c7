//! Carries a tactic over from the goal that it was written for to a similar one.

use rustc_hash::FxHashMap;

use super::Knowledge;
use super::goal::{Goal, declared};
use super::memory::Remembered;
use super::term::{FORALL, Sub, Term, symbol};
use crate::lexer;

/// A hypothesis that is less like the old one than this does not stand in for it.
const LEAST_LIKENESS: f32 = 0.2;

/// Pairs the subterms at which two terms differ.
fn align<'a, 'b>(old: Sub<'a>, new: Sub<'b>, pairs: &mut FxHashMap<u32, (Sub<'a>, Sub<'b>)>) {
    if old.is_named() && new.level().is_none() && (old.arity() == 0 || new.is_named() && old.arity() == new.arity()) {
        pairs.entry(old.head()).or_insert((old, new));
    }
    if old.arity() == new.arity() && (old.head() == FORALL) == (new.head() == FORALL) {
        old.children().zip(new.children()).for_each(|(old, new)| align(old, new, pairs));
    }
}

/// How many nodes two terms share, from the top, as a share of their sizes.
fn likeness(old: Sub, new: Sub) -> f32 {
    fn shared(old: Sub, new: Sub) -> f32 {
        let below = old.children().zip(new.children()).map(|(old, new)| shared(old, new)).sum::<f32>();
        match (old.head() == new.head(), old.arity() == new.arity()) {
            (true, _) => 1.0 + below,
            (false, true) => 0.2 + 0.5 * below,
            (false, false) => 0.0,
        }
    }
    2.0 * shared(old, new) / (old.size() + new.size()) as f32
}

/// The parts in which two names differ, such as `le` and `lt` for `add_le_l` and `add_lt_l`.
fn differences<'n>(old: &'n str, new: &'n str) -> Vec<(&'n str, &'n str)> {
    let (old, new) = (lexer::base_name(old), lexer::base_name(new));
    if old.split('_').count() != new.split('_').count() {
        return Vec::new();
    }
    old.split('_').zip(new.split('_')).filter(|(old, new)| old != new && !old.is_empty()).collect()
}

/// The lemma whose name is to `name` as the new goal is to the old one, if there is one.
fn analogue(name: &str, changes: &[(&str, &str)], knowledge: &Knowledge) -> Option<String> {
    let (path, base) = name.split_at(name.len() - lexer::base_name(name).len());
    let swap = |part| changes.iter().find(|(old, _)| *old == part).map_or(part, |(_, new)| *new);
    let all = base.split('_').map(swap).collect::<Vec<_>>().join("_");
    let each = changes.iter().filter(|(old, _)| old.len() > 1).map(|(old, new)| base.replace(old, new));
    let exists = |other: &String| other != base && knowledge.has_lemma(other);
    std::iter::once(all).chain(each).find(exists).map(|base| format!("{path}{base}"))
}

/// The names that a tactic gives to new hypotheses.
fn introduced(tactic: &str) -> Vec<&str> {
    let (mut names, mut naming, mut last) = (Vec::new(), false, "");
    for (_, token) in lexer::tokens(tactic) {
        names.extend((naming && lexer::is_name(token)).then_some(token));
        naming = matches!((last, token), (_, "intros" | "intro" | "as") | ("=", ">")) || naming && token != ";";
        last = token;
    }
    names
}

/// The step's tactic as it was written, then with the goal's own names for its hypotheses and
/// symbols, and then also with analogous lemmas; each unless it is sure to fail. `theorem` is the
/// name of what is being proved.
pub fn adapt(remembered: &Remembered, goal: &Goal, theorem: &str, knowledge: &Knowledge) -> [Option<String>; 3] {
    let step = remembered.step();
    let (conclusion, fresh) = (Term::parse(&step.goal.conclusion), introduced(&step.tactic));
    let mut pairs = FxHashMap::default();
    align(conclusion.root(), goal.conclusion.root(), &mut pairs);
    let exists = |name: &str| goal.hypothesis(symbol(name)).is_some();
    let old_type = |name: &str| {
        let mut lines = step.goal.hypotheses.iter().map(|line| declared(line));
        lines.find_map(|(mut names, kind)| names.any(|other| other == name).then_some(kind))
    };
    let (mut names, mut literal, mut possible) = (FxHashMap::<&str, String>::default(), true, true);
    for name in lexer::names(&step.tactic) {
        let old = old_type(name).map(Term::parse);
        literal &= exists(name) == old.is_some();
        let new = match (pairs.get(&symbol(name)), old) {
            _ if names.contains_key(name) => None,
            (Some((old, new)), _) => Some(if old.arity() == 0 { new.argument() } else { new.name().to_owned() }),
            (None, Some(old)) => {
                let free = goal.recent(40).filter(|(rule, _)| names.values().all(|taken| **taken != *rule.name));
                let fits = free.map(|(rule, kind)| {
                    (likeness(old.root(), kind) + 0.15 * f32::from(*rule.name == *name), &rule.name)
                });
                let best = proofmend_learn::best(fits, 1).pop().filter(|(fit, _)| *fit >= LEAST_LIKENESS);
                possible &= best.is_some();
                best.map(|(_, name)| name.to_string())
            }
            (None, None) if exists(name) && fresh.contains(&name) => {
                (0..).map(|number| format!("{name}{number}")).find(|new| !exists(new) && !fresh.contains(&new.as_str()))
            }
            (None, None) => None,
        };
        names.extend(new.map(|new| (name, new)));
    }
    let renamed = lexer::rename(&step.tactic, |name| names.get(name));
    let mut changes = differences(&remembered.recording.name, theorem);
    for (old, new) in pairs.values().filter(|(old, new)| old.arity() > 0 && old.head() != new.head()) {
        changes.extend(differences(old.name(), new.name()));
    }

    let analogous =
        lexer::rename(&renamed, |name| knowledge.has_lemma(name).then(|| analogue(name, &changes, knowledge))?);
    [literal.then(|| step.tactic.clone()), possible.then_some(renamed), possible.then_some(analogous)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scope::Statement;
    use crate::trace::{GoalText, Recording, Step};

    #[test]
    fn hypotheses_variables_and_lemmas_follow_the_goal() {
        let text = |hypotheses: [&str; 2], conclusion: &str| GoalText {
            hypotheses: hypotheses.map(String::from).into(),
            conclusion: conclusion.into(),
        };
        let goal = text(["n : nat", "H : even n"], "le (f n) n");
        let steps = vec![Step { goal, tactic: "apply (f_le n H)".into() }];
        let mut knowledge = Knowledge::default();
        knowledge.memories[0].add(&Recording { name: "one".into(), steps }.into());
        knowledge.local.extend(&["f_le", "f_lt"].map(|name| Statement { name: name.into(), text: "P x".into() }));
        let goal = Goal::new(&text(["k : nat", "E : even k"], "lt (f k) k"));
        let adapted = adapt(&knowledge.memories[0].steps[0], &goal, "two", &knowledge);
        assert_eq!(adapted, [None, Some("apply (f_le k E)".into()), Some("apply (f_lt k E)".into())]);
    }
}

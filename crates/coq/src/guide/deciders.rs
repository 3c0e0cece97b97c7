//! Coq's decision procedures: when each is worth a try.

use std::ops::BitOrAssign;

use super::goal::Goal;
use super::term::{MATCH, Sub, known};

/// The theories that a goal speaks of.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Theories {
    /// Order or arithmetic on `nat`, `N`, `Z` or `positive`.
    pub integers: bool,
    /// Order or arithmetic on `R`.
    pub reals: bool,
    products: bool,
}

impl BitOrAssign for Theories {
    fn bitor_assign(&mut self, other: Self) {
        self.integers |= other.integers;
        self.reals |= other.reals;
        self.products |= other.products;
    }
}

impl Theories {
    /// Those of the conclusion and the newer hypotheses.
    pub fn of(goal: &Goal) -> Self {
        let mut found = Self::default();
        let terms = goal.recent(16).map(|(_, kind)| kind).chain([goal.conclusion.root()]).flat_map(Sub::all);
        for name in terms.filter(|term| term.arity() == 2 && term.is_named()).map(Sub::name) {
            let mut parts = name.rsplit('.');
            let (base, module) = (parts.next().unwrap_or(name), parts.next().unwrap_or("Nat"));
            let operation =
                ["le", "lt", "ge", "gt", "add", "sub", "mul", "max", "min", "div", "modulo"].contains(&base);
            found.integers |= operation && ["Nat", "Z", "N", "Pos", "Peano"].contains(&module);
            found.reals |= ["Rle", "Rlt", "Rge", "Rgt", "Rplus", "Rminus", "Rmult", "Rdiv"].contains(&base);
            found.products |= base == "mul" || base == "Rmult";
        }
        found
    }

    /// The linear procedures that apply.
    pub fn linear(self) -> impl Iterator<Item = &'static str> {
        [(self.integers, "lia"), (self.reals, "lra")].into_iter().filter(|entry| entry.0).map(|entry| entry.1)
    }
}

/// Tactics that either close the goal or fail, each with its likelihood.
pub fn closers(goal: &Goal, theories: Theories) -> Vec<(f32, &'static str)> {
    let Theories { integers, reals, products } = theories;
    let target = goal.target();
    let relation = target.arity() >= 2 && target.name().to_lowercase().contains("eq");
    let equations = goal
        .conclusion
        .root()
        .all()
        .chain(goal.recent(16).map(|(_, kind)| kind))
        .any(|term| term.head() == known("eq"));
    let table = [
        (true, 0.08, "auto"),
        (true, 0.10, "eauto"),
        (true, 0.03, "easy"),
        (equations, 0.05, "congruence"),
        (true, 0.05, "simpl in *; intuition (subst; eauto)"),
        (true, 0.01, "intuition congruence"),
        (true, 0.03, "firstorder"),
        (true, 0.01, "eauto 8"),
        (true, 0.03, "auto with *"),
        (true, 0.01, "eauto with *"),
        (true, 0.005, "now repeat econstructor"),
        (true, 0.003, "intros; exact _"),
        (target.head() == known("sumbool"), 0.03, "repeat decide equality"),
        (relation, 0.06, "intros; ring"),
        (relation && reals, 0.04, "intros; field; auto"),
        (integers, 0.40, "lia"),
        (integers && products, 0.08, "nia"),
        (reals, 0.40, "intros; lra"),
        (reals && products, 0.08, "intros; nra"),
    ];
    table.into_iter().filter(|entry| entry.0).map(|(_, likelihood, tactic)| (likelihood, tactic)).collect()
}

/// Steps that lose nothing and that are worth taking whatever the predictor says, each with its
/// likelihood: taking hypotheses apart, and splitting on what a `match` looks at.
pub fn simplifications(goal: &Goal) -> Vec<(f32, String)> {
    let mut found = Vec::new();
    let is_variable = |term: Sub| goal.is_variable(term);
    for (rule, kind) in goal.recent(12) {
        let is = |heads: &[&str]| heads.iter().any(|head| known(head) == kind.head());
        if is(&["and", "ex", "ex2", "sig"]) {
            found.push((0.3, format!("destruct {}", rule.name)));
        } else if is(&["or", "sumbool"]) {
            found.push((0.2, format!("destruct {}; subst", rule.name)));
        } else if let Some((left, right)) = kind.sides().filter(|_| is(&["eq"])) {
            found.extend((is_variable(left) || is_variable(right)).then(|| (0.15, "subst".to_owned())));
        }
    }
    let everywhere = goal.conclusion.root().all().chain(goal.recent(6).flat_map(|(_, kind)| kind.all()));
    let matched = everywhere.filter(|term| term.head() == MATCH).map(Sub::first);
    let plain =
        matched.filter(|term| term.size() < 40 && term.all().all(|sub| sub.level().is_none() && sub.head() != MATCH));
    found.extend(plain.map(|term| {
        let equation = if is_variable(term) { "" } else { " eqn:?" };
        (0.2, format!("destruct {}{equation}; simpl in *", term.argument()))
    }));
    // One order of such steps is as good as another, so later ones get less.
    let mut seen = rustc_hash::FxHashSet::default();
    found.retain(|(_, tactic)| seen.insert(tactic.clone()));
    found.iter_mut().zip(1..).for_each(|((likelihood, _), rank)| *likelihood /= (rank * rank) as f32);
    let wanted = goal.witness_type();
    let fitting = goal.recent(16).filter(|(_, kind)| Some(kind.text()) == wanted).take(6);
    found.extend(fitting.map(|(rule, _)| (0.05, format!("exists {}", rule.name))));
    found
}

//! Coq's decision procedures: when each is worth a try, and how long it tends to take.

use std::ops::BitOrAssign;

use super::goal::Goal;
use super::term::{Sub, known};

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
    let table = [
        (true, 0.15, "auto"),
        (true, 0.10, "eauto"),
        (true, 0.05, "easy"),
        (true, 0.05, "congruence"),
        (true, 0.04, "intuition eauto"),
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

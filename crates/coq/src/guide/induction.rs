//! Induction on a goal that is first made more general, so that the hypothesis is strong enough.

use super::phrase::{Phrases, variables};
use super::question::Inquiry;
use super::rule::Rule;
use super::term::{Sub, symbol};

/// The most variables that are generalised.
const VARIABLES: usize = 4;

/// The ways to do induction on a variable or a derivation with more in the goal.
pub fn generalised(inquiry: &Inquiry, subject: &Rule) -> Phrases {
    let (goal, name, kind) = (inquiry.goal, &*subject.name, subject.term.root());
    let is_index = |other: &str| kind.all().any(|term| term.head() == symbol(other));
    let is_free = |other: &&str| *other != name && inquiry.is_concluded(other) && !is_index(other);
    let others: Vec<&str> = variables(inquiry).filter(is_free).take(VARIABLES).collect();
    let general: String = others.iter().map(|other| format!("generalize dependent {other}; ")).collect();
    let mut found = Vec::new();
    if !others.is_empty() {
        let share = if inquiry.is_concluded(name) { 0.4 } else { 0.25 };
        found.push((share, format!("{general}induction {name}; simpl; intros")));
    }
    // Functions often recurse on two arguments in step.
    let is_data = |other: &&&str| {
        goal.hypothesis(symbol(other))
            .is_some_and(|rule| [kind.head(), symbol("nat"), symbol("list")].contains(&rule.term.root().head()))
    };
    for other in others.iter().filter(is_data).take(2) {
        found.push((0.15, format!("{general}induction {name}; destruct {other}; simpl; intros")));
    }
    // Induction on a derivation forgets each index that is not a variable.
    let fixed = kind.children().filter(|&index: &Sub| !goal.is_variable(index) && index.is_closed());
    let remembered: String = fixed.take(2).map(|index| format!("remember {}; ", index.argument())).collect();
    if kind.is_named() && !inquiry.is_concluded(name) && !remembered.is_empty() {
        found.push((0.4, format!("{remembered}{general}induction {name}; intros; subst")));
    }
    found
}

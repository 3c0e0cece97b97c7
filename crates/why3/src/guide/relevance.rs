//! Drops the hypotheses that a goal seems to do without.

use proofmend_search::relevance::{self, dispensable};

use super::sequent::{Fact, Sequent};
use crate::lexer::is_operator;
use crate::proof::Step;
use crate::tool::desk::MAX_COMMAND;

/// The most steps that drop facts in a row.
const MOST_STEPS: usize = 6;

/// How many of the facts to drop.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sieve {
    /// How many of the costly facts stay.
    pub keep: usize,
    /// Shakes up the ranking, unless it is 0.
    pub seed: u64,
    /// Whether only the facts of the goal's own module are looked at.
    pub locally: bool,
}

/// Arithmetic and equality are in nearly every fact, and provers have them built in.
fn symbols<'t>(fact: &Fact<'t>) -> Vec<&'t str> {
    let telling = |symbol: &&str| {
        let operator = symbol.split('\'').next().unwrap_or_default();
        !operator.starts_with(is_operator) || !["=", "<", "<=", ">", ">=", "+", "-", "*", "@"].contains(&operator)
    };
    let mut symbols: Vec<&str> =
        fact.formula.symbols().filter(telling).filter(|s| !["zero", "one"].contains(s)).collect();
    symbols.sort_unstable();
    symbols.dedup();
    symbols
}

impl Sieve {
    /// The steps that drop the others, if there are any. Each has to fit a line of the shell.
    pub fn steps(self, sequent: &Sequent) -> Option<Vec<Step>> {
        let hides_quantifier = |symbol: &&str| {
            let quantifies = |word: &&str| {
                ["forall", "exists"].contains(word) || sequent.definition(word).is_some() && word.len() > 2
            };
            sequent.definition(symbol).is_some_and(|definition| definition.words.iter().any(quantifies))
        };
        let fact = |fact| {
            let symbols = symbols(fact);
            let costly = !symbols.is_empty() && (fact.formula.is_quantified() || symbols.iter().any(hides_quantifier));
            relevance::Fact { symbols, costly }
        };
        let definition = |symbol| {
            let words = sequent.definition(symbol).into_iter().flat_map(|definition| &definition.words);
            words.map(|&word| if word == "[" { "[]" } else { word }).collect()
        };
        let (facts, goal) = (Vec::from_iter(sequent.facts.iter().map(fact)), Vec::from_iter(sequent.goal.symbols()));
        let costly = dispensable(&facts, &goal, definition, self.keep, self.seed);
        // Why3 numbers equal names from the last one up, so dropping the oldest first renames none of the others.
        let mut lists = vec![String::new()];
        for fact in costly.iter().map(|&at| sequent.facts[at].name).filter(|fact| !fact.contains([' ', '('])) {
            match lists.last_mut().filter(|list| "remove ,".len() + list.len() + fact.len() <= MAX_COMMAND) {
                Some(list) => list.extend([if list.is_empty() { "" } else { "," }, fact]),
                None => lists.push(fact.to_owned()),
            }
        }
        let steps =
            lists.iter().filter(|list| !list.is_empty()).take(MOST_STEPS).map(|list| Step::new("remove", &[list]));
        Some(steps.collect::<Vec<_>>()).filter(|steps| !steps.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fact_about_the_goals_symbols_stays() {
        let sequent = Sequent::parse(super::super::sequent::EXAMPLE).unwrap();
        let steps = |keep| Sieve { keep, seed: 0, locally: true }.steps(&sequent);
        assert_eq!(steps(1), Some(vec![Step::new("remove", &["Unrelated"])]));
        assert_eq!(steps(0), Some(vec![Step::new("remove", &["Unrelated,Size"])]));
        assert_eq!(steps(2), None);
    }
}

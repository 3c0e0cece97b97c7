//! Which hypotheses a goal can do without.
//!
//! Provers drown in instances of quantified facts. These are ranked much as Sledgehammer's MePo does:
//! by how much of a fact is made of symbols that already matter, rare symbols counting most. Each fact
//! that is taken makes its own symbols matter a little.

use rustc_hash::FxHashMap;

use super::sequent::{Fact, Sequent};
use crate::lexer::is_operator;
use crate::proof::Step;
use crate::tool::desk::MAX_COMMAND;

/// How much a symbol matters beside the one that brought it in.
const DECAY: f32 = 0.6;
/// How much the last fact gains over the first.
const RECENCY: f32 = 0.3;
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

fn raise<'t>(sequent: &Sequent<'t>, matters: &mut FxHashMap<&'t str, f32>, symbol: &'t str, weight: f32) {
    let old = matters.entry(symbol).or_default();
    if weight > *old + 0.1 {
        *old = weight;
        for word in sequent.definition(symbol).iter().flat_map(|definition| &definition.words) {
            raise(sequent, matters, if *word == "[" { "[]" } else { word }, weight * DECAY.sqrt());
        }
    }
}

impl Sieve {
    /// The steps that drop the others, if there are any. Each has to fit a line of the shell.
    pub fn steps(self, sequent: &Sequent) -> Option<Vec<Step>> {
        let facts: Vec<(&Fact, Vec<&str>)> = sequent.facts.iter().map(|fact| (fact, symbols(fact))).collect();
        let hides_quantifier = |symbol: &&str| {
            let quantifies = |word: &&str| {
                ["forall", "exists"].contains(word) || sequent.definition(word).is_some() && word.len() > 2
            };
            sequent.definition(symbol).is_some_and(|definition| definition.words.iter().any(quantifies))
        };
        let is_costly = |at: &usize| facts[*at].0.formula.is_quantified() || facts[*at].1.iter().any(hides_quantifier);
        let (mut costly, cheap): (Vec<usize>, Vec<usize>) =
            (0..facts.len()).filter(|&at| !facts[at].1.is_empty()).partition(is_costly);
        if costly.len() <= self.keep {
            return None;
        }
        let mut uses = FxHashMap::<&str, f32>::default();
        facts.iter().flat_map(|fact| &fact.1).for_each(|symbol| *uses.entry(symbol).or_default() += 1.0);
        let mut matters = FxHashMap::default();
        sequent.goal.symbols().for_each(|symbol| raise(sequent, &mut matters, symbol, 1.0));
        let share = |matters: &FxHashMap<&str, f32>, at: usize| {
            let rarity = |symbol: &&str| 1.0 / (1.0 + uses[symbol]).ln();
            let shared: f32 =
                facts[at].1.iter().map(|symbol| rarity(symbol) * matters.get(symbol).unwrap_or(&0.0)).sum();
            shared / (0.5 + facts[at].1.iter().map(rarity).sum::<f32>())
        };
        for &at in cheap.iter().rev() {
            let weight =
                DECAY * facts[at].1.iter().map(|symbol| *matters.get(symbol).unwrap_or(&0.0)).fold(0.0, f32::max);
            facts[at].1.iter().for_each(|symbol| raise(sequent, &mut matters, symbol, weight));
        }
        let mut random = fastrand::Rng::with_seed(self.seed);
        let bonus = |at: usize| {
            RECENCY * at as f32 / facts.len() as f32 + if self.seed > 0 { 0.35 * random.f32() } else { 0.0 }
        };
        let bonus: Vec<f32> = (0..facts.len()).map(bonus).collect();
        for _ in 0..self.keep {
            let score = |at: usize| share(&matters, at) + bonus[at];
            let best = (0..costly.len()).max_by(|&a, &b| score(costly[a]).total_cmp(&score(costly[b])))?;
            let at = costly.remove(best);
            facts[at].1.iter().for_each(|symbol| raise(sequent, &mut matters, symbol, DECAY));
        }
        // Why3 numbers equal names from the last one up, so dropping the oldest first renames none of the others.
        let mut lists = vec![String::new()];
        for fact in costly.iter().map(|&at| facts[at].0.name).filter(|fact| !fact.contains([' ', '('])) {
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

//! Which hypotheses a goal can do without.
//!
//! Provers drown in instances of quantified facts. These are ranked much as Sledgehammer's MePo does:
//! by how much of a fact is made of symbols that already matter, rare symbols counting most. Each fact
//! that is taken makes its own symbols matter a little.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// How much a symbol matters beside the one that brought it in.
const DECAY: f32 = 0.6;
/// How much the last fact gains over the first.
const RECENCY: f32 = 0.3;

/// A hypothesis.
pub struct Fact<S> {
    /// Each once.
    pub symbols: Vec<S>,
    /// Whether it may be dropped.
    pub costly: bool,
}

/// How much each symbol matters.
struct Weights<S, D> {
    of: FxHashMap<S, f32>,
    definition: D,
}

impl<S: Copy + Eq + Hash, D: Fn(S) -> Vec<S>> Weights<S, D> {
    fn get(&self, symbol: &S) -> f32 {
        self.of.get(symbol).copied().unwrap_or(0.0)
    }

    /// The weight falls with each definition on the way, so this ends soon.
    fn raise(&mut self, symbols: &[S], weight: f32) {
        for &symbol in symbols {
            if weight > self.get(&symbol) + 0.1 {
                self.of.insert(symbol, weight);
                self.raise(&(self.definition)(symbol), weight * DECAY.sqrt());
            }
        }
    }
}

/// The costly facts that are not among the `keep` most relevant to a goal, in their order.
///
/// `definition` gives the symbols by which one is defined. A `seed` other than 0 shakes up the ranking.
pub fn dispensable<S: Copy + Eq + Hash>(
    facts: &[Fact<S>],
    goal: &[S],
    definition: impl Fn(S) -> Vec<S>,
    keep: usize,
    seed: u64,
) -> Vec<usize> {
    let (mut costly, cheap): (Vec<usize>, Vec<usize>) = (0..facts.len()).partition(|&at| facts[at].costly);
    let mut uses = FxHashMap::<S, f32>::default();
    facts.iter().flat_map(|fact| &fact.symbols).for_each(|&symbol| *uses.entry(symbol).or_default() += 1.0);
    let rarity: FxHashMap<S, f32> = uses.into_iter().map(|(symbol, uses)| (symbol, 1.0 / (1.0 + uses).ln())).collect();
    let mut weights = Weights { of: FxHashMap::default(), definition };
    weights.raise(goal, 1.0);
    for symbols in cheap.iter().rev().map(|&at| &facts[at].symbols) {
        weights.raise(symbols, DECAY * symbols.iter().map(|symbol| weights.get(symbol)).fold(0.0, f32::max));
    }
    let mut random = fastrand::Rng::with_seed(seed);
    let bonus = |at: usize| RECENCY * at as f32 / facts.len() as f32 + if seed > 0 { 0.35 * random.f32() } else { 0.0 };
    let bonus: Vec<f32> = (0..facts.len()).map(bonus).collect();
    for _ in 0..keep {
        let score = |at: usize| {
            let shared: f32 = facts[at].symbols.iter().map(|symbol| rarity[symbol] * weights.get(symbol)).sum();
            shared / (0.5 + facts[at].symbols.iter().map(|symbol| rarity[symbol]).sum::<f32>()) + bonus[at]
        };
        let Some((best, _)) = costly.iter().map(|&at| score(at)).enumerate().max_by(|a, b| a.1.total_cmp(&b.1)) else {
            break;
        };
        weights.raise(&facts[costly.remove(best)].symbols, DECAY);
    }
    costly
}

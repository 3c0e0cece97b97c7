//! Nearest neighbours among sets of features, learned online.

use rustc_hash::FxHashMap;

#[derive(Default)]
struct Posting {
    items: Vec<u32>,
    importance: f32,
    weight: f32,
}

/// An inverted index. Similarity is Jaccard's, with rare features weighing more.
#[derive(Default)]
pub struct Index {
    postings: FxHashMap<u32, Posting>,
    /// The summed weight of each item's features.
    totals: Vec<f32>,
    /// The number of items when the weights were last computed.
    weighed_at: usize,
}

fn rarity(items: usize, holders: usize) -> f32 {
    (1.0 + (1 + items) as f32 / (1 + holders) as f32).ln()
}

impl Index {
    /// Adds an item: distinct features, each with an importance that is the same wherever it occurs.
    pub fn add(&mut self, features: &[(u32, f32)]) {
        let mut total = 0.0;
        for &(feature, importance) in features {
            let weight = importance * rarity(self.weighed_at, 1);
            let posting = self.postings.entry(feature).or_insert(Posting { items: Vec::new(), importance, weight });
            posting.items.push(self.totals.len() as u32);
            total += posting.weight;
        }
        self.totals.push(total);
        // Weighing again after each quarter of growth keeps the cost of adding constant on average.
        if self.totals.len() * 4 > self.weighed_at * 5 {
            self.weighed_at = self.totals.len();
            self.totals.fill(0.0);
            for posting in self.postings.values_mut() {
                posting.weight = posting.importance * rarity(self.weighed_at, posting.items.len());
                posting.items.iter().for_each(|&item| self.totals[item as usize] += posting.weight);
            }
        }
    }

    /// The weight that each item shares with `features`, and the weight of `features` itself.
    pub fn shared(&self, features: &[(u32, f32)]) -> (Vec<f32>, f32) {
        let (mut shared, mut own) = (vec![0.0; self.totals.len()], 0.0);
        for &(feature, importance) in features {
            match self.postings.get(&feature) {
                Some(posting) => {
                    own += posting.weight;
                    posting.items.iter().for_each(|&item| shared[item as usize] += posting.weight);
                }
                None => own += importance * rarity(self.weighed_at, 1),
            }
        }
        (shared, own)
    }

    /// Whether some item has a feature.
    pub fn has(&self, feature: u32) -> bool {
        self.postings.contains_key(&feature)
    }

    /// The summed weight of an item's features.
    pub fn total(&self, item: usize) -> f32 {
        self.totals[item]
    }

    /// The similarity of each item to `features`, from 0 to 1.
    pub fn similarities(&self, features: &[(u32, f32)]) -> Vec<f32> {
        let (mut shared, own) = self.shared(features);
        for (shared, total) in shared.iter_mut().zip(&self.totals) {
            *shared /= (own + total - *shared).max(1e-6);
        }
        shared
    }
}

/// The `count` highest scores with their items, the highest first.
pub fn best<T>(scored: impl IntoIterator<Item = (f32, T)>, count: usize) -> Vec<(f32, T)> {
    let order = |a: &(f32, T), b: &(f32, T)| b.0.total_cmp(&a.0);
    let (mut kept, mut bar) = (Vec::with_capacity(2 * count + 1), f32::NEG_INFINITY);
    for entry in scored {
        if entry.0 > bar {
            kept.push(entry);
        }
        if kept.len() > 2 * count {
            bar = kept.select_nth_unstable_by(count, order).1.0;
            kept.truncate(count);
        }
    }
    kept.sort_by(order);
    kept.truncate(count);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rare_feature_counts_for_more_than_a_common_one() {
        let mut index = Index::default();
        for item in [[1, 2], [1, 3], [1, 4], [1, 5], [6, 7]] {
            index.add(&item.map(|feature| (feature, 1.0)));
        }
        let similar = index.similarities(&[(1, 1.0), (6, 1.0)]);
        assert!(similar[4] > similar[0] && similar[0] > 0.0);
        assert!((index.similarities(&[(1, 1.0), (3, 1.0)])[1] - 1.0).abs() < 1e-5);
    }

    #[test]
    fn best_agrees_with_sorting() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut scores: Vec<f32> = (0..random.usize(..60)).map(|_| random.u8(..20).into()).collect();
            let count = random.usize(..10);
            let found: Vec<f32> = best(scores.iter().map(|&score| (score, ())), count).iter().map(|e| e.0).collect();
            scores.sort_by(|a, b| b.total_cmp(a));
            scores.truncate(count);
            assert_eq!(found, scores);
        }
    }
}

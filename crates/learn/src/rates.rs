//! How many successes a second an action yields: Poisson regression with boosted trees.
//!
//! An attempt that was cut short is evidence too: so many seconds without a success. The trees
//! correct a prior that the caller gives, which carries the estimate past the times seen in training.

use serde::{Deserialize, Serialize};

use crate::tree::{Binned, Grower, Tree};

const DEPTH: usize = 4;
const STEP: f32 = 0.08;
/// The most trees of one fit.
const TREES: usize = 400;
/// Fitting ends after this many trees that do not help on the held-out groups.
const PATIENCE: usize = 30;
/// One group in this many is held out.
const FOLDS: u64 = 5;
/// Each tree sees this share of the groups, and this share of the features.
const GROUP_SHARE: f32 = 0.6;
const FEATURE_SHARE: f32 = 0.4;
/// A leaf needs about this many expected successes to count in full.
const SHRINKAGE: f64 = 4.0;

/// Some seconds spent on one action.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// What was known before.
    pub features: Vec<f32>,
    /// The logarithm of the rate that was believed without a model.
    pub prior: f32,
    /// How long it ran.
    pub seconds: f32,
    /// Whether it ended in success.
    pub success: bool,
    /// Observations of one group are alike, so they are held out together.
    pub group: u64,
}

/// Corrections to the logarithm of a prior rate. The default makes none.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rates(Vec<Tree>);

impl Rates {
    /// Successes a second.
    pub fn predict(&self, features: &[f32], prior: f32) -> f32 {
        (prior + self.0.iter().map(|tree| tree.predict(features)[0]).sum::<f32>()).exp()
    }

    /// Whether it takes so many features.
    pub fn fits(&self, features: usize) -> bool {
        self.0.iter().all(|tree| tree.fits(features, 1))
    }

    /// This model with as many more trees as help on held-out groups, and the loss there before and after each.
    pub fn extended(&self, seen: &[Observation], seed: u64) -> (Self, Vec<f32>) {
        let table = binned(seen);
        let (held, kept): (Vec<u32>, Vec<u32>) =
            (0..seen.len() as u32).partition(|&row| seen[row as usize].group.is_multiple_of(FOLDS));
        if held.is_empty() || kept.is_empty() {
            return (self.clone(), Vec::new());
        }
        let mut expected = self.expected(seen);
        let loss = |expected: &[f32]| {
            let of = |&row: &u32| {
                let expected = expected[row as usize];
                expected - if seen[row as usize].success { expected.max(1e-9).ln() } else { 0.0 }
            };
            held.iter().map(of).sum::<f32>() / held.len() as f32
        };
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut losses, mut count) = (vec![loss(&expected)], 0);
        while losses.len() <= TREES.min(count + PATIENCE) {
            boost(&table, seen, &kept, &mut expected, &mut random);
            losses.push(loss(&expected));
            if losses[losses.len() - 1] < losses[count] {
                count = losses.len() - 1;
            }
        }
        losses.truncate(count + 1);
        (self.with_trees(&table, seen, count, seed), losses)
    }

    /// A model of so many trees, where there is too little data to hold some out.
    pub fn fit(seen: &[Observation], trees: usize, seed: u64) -> Self {
        Self::default().with_trees(&binned(seen), seen, trees, seed)
    }

    fn expected(&self, seen: &[Observation]) -> Vec<f32> {
        seen.iter().map(|one| self.predict(&one.features, one.prior) * one.seconds).collect()
    }

    fn with_trees(&self, table: &Binned, seen: &[Observation], count: usize, seed: u64) -> Self {
        let (all, mut random) = (Vec::from_iter(0..seen.len() as u32), fastrand::Rng::with_seed(seed));
        let (mut model, mut expected) = (self.clone(), self.expected(seen));
        model.0.extend((0..count).map(|_| boost(table, seen, &all, &mut expected, &mut random)));
        model
    }
}

fn binned(seen: &[Observation]) -> Binned {
    Binned::new(&seen.iter().map(|one| one.features.as_slice()).collect::<Vec<_>>())
}

/// One Newton step on `rows`, which brings every observation's expected successes up to date.
fn boost(table: &Binned, seen: &[Observation], rows: &[u32], expected: &mut [f32], random: &mut fastrand::Rng) -> Tree {
    let gradient = |(one, &expected): (&Observation, &f32)| [expected, f32::from(one.success) - expected];
    let targets: Vec<f32> = seen.iter().zip(&*expected).flat_map(gradient).collect();
    let features: Vec<usize> = (0..table.features()).filter(|_| random.f32() < FEATURE_SHARE).collect();
    let grower =
        Grower { table, targets: &targets, outputs: 1, features: &features, least_rows: 20, shrinkage: SHRINKAGE };
    let salt = random.u64(..);

    let rows: Vec<u32> = rows
        .iter()
        .copied()
        .filter(|&row| fastrand::Rng::with_seed(seen[row as usize].group ^ salt).f32() < GROUP_SHARE)
        .collect();
    let mut tree = grower.grow(&rows, DEPTH);
    tree.map(&|value| STEP * value.clamp(-2.0, 2.0));
    seen.iter().zip(expected).for_each(|(one, expected)| *expected *= tree.predict(&one.features)[0].exp());
    tree
}

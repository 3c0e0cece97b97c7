//! Regression trees with several outputs, and random forests of them.

use serde::{Deserialize, Serialize};

/// A feature is cut at no more than this many of its quantiles.
const BINS: usize = 256;

/// A decision tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tree {
    /// The prediction, one number for each output.
    Leaf(Vec<f32>),
    /// A test of one feature.
    Split {
        /// The feature's position.
        feature: usize,
        /// The bound that it is compared with.
        at_most: f32,
        /// Where to go if it is within the bound.
        then: Box<Tree>,
        /// Where to go if it is above.
        otherwise: Box<Tree>,
    },
}

impl Tree {
    /// The leaf that `features` reach.
    pub fn predict(&self, features: &[f32]) -> &[f32] {
        let mut tree = self;
        loop {
            match tree {
                Self::Leaf(values) => return values,
                Self::Split { feature, at_most, then, otherwise } => {
                    tree = if features[*feature] <= *at_most { then } else { otherwise };
                }
            }
        }
    }

    /// Whether it takes so many features and gives so many finite outputs. One from a file may not.
    pub fn fits(&self, features: usize, outputs: usize) -> bool {
        match self {
            Self::Leaf(values) => values.len() == outputs && values.iter().all(|value| value.is_finite()),
            Self::Split { feature, then, otherwise, .. } => {
                *feature < features && then.fits(features, outputs) && otherwise.fits(features, outputs)
            }
        }
    }

    /// Changes every output of every leaf.
    pub(crate) fn map(&mut self, change: &impl Fn(f32) -> f32) {
        match self {
            Self::Leaf(values) => values.iter_mut().for_each(|value| *value = change(*value)),
            Self::Split { then, otherwise, .. } => [then, otherwise].into_iter().for_each(|tree| tree.map(change)),
        }
    }
}

/// Training features, each replaced by the number of its quantile.
pub(crate) struct Binned {
    cuts: Vec<Vec<f32>>,
    columns: Vec<Vec<u8>>,
}

impl Binned {
    pub fn new(rows: &[&[f32]]) -> Self {
        let (mut cuts, mut columns) = (Vec::new(), Vec::new());
        for feature in 0..rows.first().map_or(0, |row| row.len()) {
            let mut sorted: Vec<f32> = rows.iter().map(|row| row[feature]).collect();
            sorted.sort_by(f32::total_cmp);
            let mut marks: Vec<f32> = (0..BINS).map(|bin| sorted[bin * (sorted.len() - 1) / (BINS - 1)]).collect();
            marks.dedup();
            let between: Vec<f32> = marks.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
            columns.push(rows.iter().map(|row| between.partition_point(|&cut| cut < row[feature]) as u8).collect());
            cuts.push(between);
        }
        Self { cuts, columns }
    }

    pub fn features(&self) -> usize {
        self.columns.len()
    }
}

/// What a tree is fitted to, and how far.
pub(crate) struct Grower<'a> {
    pub table: &'a Binned,
    /// For each row its weight, and then each output times that weight.
    pub targets: &'a [f32],
    pub outputs: usize,
    /// The features that may be tested.
    pub features: &'a [usize],
    pub least_rows: usize,
    /// Added to each leaf's weight, which draws leaves with little evidence towards zero.
    pub shrinkage: f64,
}

impl Grower<'_> {
    /// The tree of at most `depth` tests with the least weighted squared error on `rows`, greedily.
    pub fn grow(&self, rows: &[u32], depth: usize) -> Tree {
        let mut total = vec![0.0; self.outputs + 2];
        rows.iter().for_each(|&row| self.add(row, &mut total));
        let best = if depth > 0 && rows.len() >= 2 * self.least_rows { self.best_cut(rows, &total) } else { None };
        let Some((feature, bin)) = best else {
            return Tree::Leaf(total[2..].iter().map(|sum| (sum / (total[1] + self.shrinkage)) as f32).collect());
        };
        let column = &self.table.columns[feature];
        let (low, high): (Vec<u32>, Vec<u32>) = rows.iter().partition(|&&row| usize::from(column[row as usize]) <= bin);
        let [then, otherwise] = [low, high].map(|rows| Box::new(self.grow(&rows, depth - 1)));
        Tree::Split { feature, at_most: self.table.cuts[feature][bin], then, otherwise }
    }

    /// Sums hold a count, a weight and the weighted outputs.
    fn add(&self, row: u32, sums: &mut [f64]) {
        let target = &self.targets[row as usize * (self.outputs + 1)..][..=self.outputs];
        sums[0] += 1.0;
        sums[1..].iter_mut().zip(target).for_each(|(sum, &value)| *sum += f64::from(value));
    }

    fn best_cut(&self, rows: &[u32], total: &[f64]) -> Option<(usize, usize)> {
        let fit = |sum: &dyn Fn(usize) -> f64| {
            (2..total.len()).map(|output| sum(output).powi(2)).sum::<f64>() / (sum(1) + self.shrinkage)
        };
        let (mut best, mut most) = (None, fit(&|at| total[at]) * (1.0 + 1e-9) + 1e-9);
        let (width, least) = (total.len(), self.least_rows as f64);
        for &feature in self.features {
            let column = &self.table.columns[feature];
            let mut bins = vec![0.0; (self.table.cuts[feature].len() + 1) * width];
            rows.iter().for_each(|&row| self.add(row, &mut bins[usize::from(column[row as usize]) * width..][..width]));
            let mut low = vec![0.0; width];
            for (bin, sums) in bins.chunks(width).enumerate().filter(|(_, sums)| sums[0] > 0.0) {
                low.iter_mut().zip(sums).for_each(|(low, sum)| *low += sum);
                if low[0] >= least && total[0] - low[0] >= least {
                    let gain = fit(&|at| low[at]) + fit(&|at| total[at] - low[at]);
                    if gain > most {
                        (best, most) = (Some((feature, bin)), gain);
                    }
                }
            }
        }
        best
    }
}

/// Trees whose predictions are averaged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Forest(pub Vec<Tree>);

impl Forest {
    /// Where4's leaves hold at least this many samples.
    const LEAST_ROWS: usize = 5;
    /// Deep enough for any leaf of that size, and shallow enough for a JSON reader.
    const DEPTH: usize = 30;

    /// Fits `trees` trees, each to a resample of the rows. A single tree takes them as they are.
    pub fn fit(inputs: &[Vec<f32>], outputs: &[Vec<f32>], weights: &[f32], trees: usize, seed: u64) -> Self {
        let table = Binned::new(&inputs.iter().map(Vec::as_slice).collect::<Vec<_>>());
        let mut targets = Vec::new();
        for (output, &weight) in outputs.iter().zip(weights) {
            targets.push(weight);
            targets.extend(output.iter().map(|value| value * weight));
        }
        let grower = Grower {
            table: &table,
            targets: &targets,
            outputs: outputs.first().map_or(0, Vec::len),
            features: &Vec::from_iter(0..table.features()),
            least_rows: Self::LEAST_ROWS,
            shrinkage: 1e-9,
        };
        let (mut random, count) = (fastrand::Rng::with_seed(seed), inputs.len() as u32);
        let mut sample = || (0..count).map(|row| if trees > 1 { random.u32(..count) } else { row }).collect::<Vec<_>>();
        Self((0..trees).map(|_| grower.grow(&sample(), Self::DEPTH)).collect())
    }

    /// The mean of the trees' outputs.
    pub fn predict(&self, features: &[f32]) -> Vec<f32> {
        let mut mean = Vec::new();
        for leaf in self.0.iter().map(|tree| tree.predict(features)) {
            mean.resize(leaf.len(), 0.0);
            mean.iter_mut().zip(leaf).for_each(|(mean, value)| *mean += value / self.0.len() as f32);
        }
        mean
    }

    /// Keeps two decimals of each output, for a file that people read.
    pub fn round(&mut self) {
        self.0.iter_mut().for_each(|tree| tree.map(&|value| (value * 100.0).round() / 100.0));
    }
}

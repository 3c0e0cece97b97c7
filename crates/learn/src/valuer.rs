//! A network with two hidden layers that gives one score, read as the logit of a value from 0 to 1.

use serde::{Deserialize, Serialize};

use crate::Feature;
use crate::rows::{Row, Rows, WIDTH, add_scaled, dot, rectify, sigmoid};

/// Keeps the units of a fresh network switched on.
const BIAS: f32 = 0.1;

/// What a [`Valuer`] reads: a set of features, or a vector.
pub trait Input {
    /// The numbers of the inputs that count, each with its size.
    fn entries(&self) -> impl Iterator<Item = (usize, f32)>;
}

impl Input for [Feature] {
    fn entries(&self) -> impl Iterator<Item = (usize, f32)> {
        self.iter().map(|feature| (feature.0 as usize, 1.0))
    }
}

/// A vector in units of 1/127.
impl Input for [i8] {
    fn entries(&self) -> impl Iterator<Item = (usize, f32)> {
        self.iter().map(|&size| f32::from(size) / 127.0).enumerate()
    }
}

/// The loss of a score whose value should be `target`.
pub fn cross_entropy(score: f32, target: f32) -> f32 {
    score.max(0.0) - score * target + (-score.abs()).exp().ln_1p()
}

/// One row for each input, one for each unit of the first layer, and the output row.
#[derive(Clone, Serialize, Deserialize)]
pub struct Valuer(Rows);

impl Valuer {
    /// An untrained network, whose every score is 0.
    pub fn new(inputs: usize, seed: u64) -> Self {
        let mut rows = Rows::new(inputs, WIDTH, 0.3, &mut fastrand::Rng::with_seed(seed));
        rows.0.push([0.0; WIDTH]);
        Self(rows)
    }

    /// Whether a network that was read has the weights for this many inputs.
    pub fn is_whole(&self, inputs: usize) -> bool {
        self.0.len() == inputs + WIDTH + 1
    }

    fn inputs(&self) -> usize {
        self.0.len() - WIDTH - 1
    }

    fn forward(&self, input: impl Iterator<Item = (usize, f32)>) -> (f32, [Row; 2]) {
        let (embeddings, upper) = self.0.split_at(self.inputs());
        let (mut first, mut second) = ([BIAS; WIDTH], [BIAS; WIDTH]);
        input.for_each(|(row, size)| add_scaled(&mut first, size, &embeddings[row]));
        first = first.map(|unit| unit.max(0.0));
        first.iter().zip(upper).for_each(|(&unit, row)| add_scaled(&mut second, unit, row));
        second = second.map(|unit| unit.max(0.0));
        (dot(&second, &upper[WIDTH]), [first, second])
    }

    /// The score of an input.
    pub fn score(&self, input: &(impl Input + ?Sized)) -> f32 {
        self.forward(input.entries()).0
    }

    /// The value of an input.
    pub fn value(&self, input: &(impl Input + ?Sized)) -> f32 {
        sigmoid(self.score(input))
    }
}

/// Trains a [`Valuer`] by AdaGrad.
pub struct ValuerTrainer {
    /// The network so far.
    pub valuer: Valuer,
    rate: f32,
    dropout: f32,
    squares: Vec<f32>,
    random: fastrand::Rng,
}

impl ValuerTrainer {
    /// Goes on from `valuer`. Each step hides the share `dropout` of the inputs.
    pub fn new(valuer: Valuer, rate: f32, dropout: f32, seed: u64) -> Self {
        Self { squares: vec![0.5; valuer.0.len()], valuer, rate, dropout, random: fastrand::Rng::with_seed(seed) }
    }

    /// Takes one step towards `target`, and returns the loss before it. `prior` is added to the
    /// score, so that the network learns only what that misses.
    pub fn step(&mut self, input: &(impl Input + ?Sized), prior: f32, target: f32) -> f32 {
        let Self { valuer, rate, dropout, squares, random } = self;
        let kept = input.entries().filter(|_| random.f32() >= *dropout);
        let kept: Vec<(usize, f32)> = kept.map(|(row, size)| (row, size / (1.0 - *dropout))).collect();
        let ((score, [first, second]), inputs) = (valuer.forward(kept.iter().copied()), valuer.inputs());
        let (error, rows) = (sigmoid(prior + score) - target, &mut valuer.0);
        let mut upper = rows[inputs + WIDTH].map(|weight| weight * error);
        rectify(&mut upper, &second);
        let mut lower: Row = std::array::from_fn(|unit| dot(&rows[inputs + unit], &upper));
        rectify(&mut lower, &first);
        rows.descend(squares, [(inputs + WIDTH, error)], &second, *rate);
        rows.descend(squares, (inputs..).zip(first), &upper, *rate);
        rows.descend(squares, kept, &lower, *rate);
        cross_entropy(prior + score, target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_learns_what_a_prior_misses_even_if_no_line_separates_it() {
        let mut trainer = ValuerTrainer::new(Valuer::new(4, 1), 0.2, 0.0, 1);
        let cases = [([0, 2], 0.1), ([0, 3], 0.8), ([1, 2], 0.8), ([1, 3], 0.1)];
        let cases = cases.map(|(features, target)| (features.map(Feature::new), target));
        assert_eq!(trainer.valuer.score(&cases[0].0[..]), 0.0);
        for (features, target) in cases.iter().cycle().take(20_000) {
            trainer.step(&features[..], -1.0, *target);
        }
        for (features, target) in cases {
            assert!((sigmoid(trainer.valuer.score(&features[..]) - 1.0) - target).abs() < 0.03);
        }
    }
}

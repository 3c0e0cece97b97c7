//! A symmetrical LSTM autoencoder: one LSTM folds a sequence into a code, and another writes the
//! sequence out again from that code alone.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2};
use serde::{Deserialize, Serialize};

use crate::lstm::{Run, WEIGHTS};
pub use crate::lstm::{TOKENS, UNITS as CODE_WIDTH};
use crate::rows::{Rows, WIDTH};

/// The encoder's weights, the decoder's, and the map from the decoder's output to tokens.
const ALL_WEIGHTS: usize = 2 * WEIGHTS + CODE_WIDTH * TOKENS;
const BATCH: usize = 32;

/// Reads sequences of one length backwards, so that their beginnings are freshest in the code.
fn fold(weights: &[f32], batch: &[&[u16]]) -> Run {
    let columns = (0..batch[0].len()).rev().map(|place| column(batch, place)).collect();
    Run::forward(weights, Array2::zeros((batch.len(), CODE_WIDTH)), columns)
}

fn column(batch: &[&[u16]], place: usize) -> Vec<usize> {
    batch.iter().map(|sequence| sequence[place].into()).collect()
}

/// The trained first half.
#[derive(Clone, Serialize, Deserialize)]
pub struct Encoder(Rows);

impl Encoder {
    /// Whether an encoder that was read has all its weights.
    pub fn is_whole(&self) -> bool {
        self.0.len() * WIDTH == WEIGHTS
    }

    /// The code of a sequence of tokens below [`TOKENS`], in units of 1/127.
    pub fn encode(&self, tokens: &[u16]) -> [i8; CODE_WIDTH] {
        let code = &fold(self.0.as_flattened(), &[tokens]).outputs[tokens.len()];
        std::array::from_fn(|unit| (127.0 * code[[0, unit]]).round() as i8)
    }
}

/// How well sequences were written out again, each token given the right ones before it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Fit {
    /// The mean cross-entropy of a token.
    pub loss: f32,
    /// The share of tokens that were the first choice.
    pub accuracy: f32,
}

/// Both halves, and the state of their training.
#[derive(Serialize, Deserialize)]
pub struct Autoencoder {
    weights: Vec<f32>,
    moments: Vec<[f32; 2]>,
}

impl Autoencoder {
    /// An untrained one.
    pub fn new(seed: u64) -> Self {
        let rows = Rows::new(0, ALL_WEIGHTS / WIDTH, 0.12, &mut fastrand::Rng::with_seed(seed));
        Self { weights: rows.as_flattened().to_vec(), moments: vec![[0.0; 2]; ALL_WEIGHTS] }
    }

    /// The encoder so far.
    pub fn encoder(&self) -> Encoder {
        Encoder(Rows(self.weights[..WEIGHTS].as_chunks().0.to_vec()))
    }

    /// Adds the slopes of a batch's loss to `gradient`, and returns the sums over its tokens.
    fn differentiate(&self, batch: &[&[u16]], gradient: &mut [f32]) -> Fit {
        let (encoder, rest) = self.weights.split_at(WEIGHTS);
        let (decoder, speller) = rest.split_at(WEIGHTS);
        let (of_encoder, rest) = gradient.split_at_mut(WEIGHTS);
        let (of_decoder, of_speller) = rest.split_at_mut(WEIGHTS);
        let speller = ArrayView2::from_shape((CODE_WIDTH, TOKENS), speller).expect("the sizes add up");
        let mut of_speller = ArrayViewMut2::from_shape((CODE_WIDTH, TOKENS), of_speller).expect("the sizes add up");

        let (length, folded, mut sums) = (batch[0].len(), fold(encoder, batch), Fit::default());
        let given = [vec![0; batch.len()]].into_iter().chain((0..length - 1).map(|place| column(batch, place)));
        let unfolded = Run::forward(decoder, folded.outputs[length].clone(), given.collect());
        let of_code = unfolded.backward(decoder, of_decoder, |step, slope| {
            let output = &unfolded.outputs[step + 1];
            let mut errors = output.dot(&speller);
            for (mut scores, right) in errors.rows_mut().into_iter().zip(column(batch, step)) {
                let top = scores.fold(f32::MIN, |top, &score| top.max(score));
                sums.accuracy += f32::from(scores[right] == top);
                scores.mapv_inplace(|score| (score - top).exp());
                scores /= scores.sum();
                sums.loss -= scores[right].max(1e-9).ln();
                scores[right] -= 1.0;
            }
            general_mat_mul(1.0, &output.t(), &errors, 1.0, &mut of_speller);
            general_mat_mul(1.0, &errors, &speller.t(), 1.0, slope);
        });
        folded.backward(encoder, of_encoder, |step, slope| slope.scaled_add(f32::from(step + 1 == length), &of_code));
        sums
    }

    /// One pass of Adam over sequences that are not empty. With a `rate` of 0 it only measures.
    pub fn pass(&mut self, sequences: &[Vec<u16>], rate: f32, seed: u64) -> Fit {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut sorted: Vec<&[u16]> = sequences.iter().map(Vec::as_slice).collect();
        random.shuffle(&mut sorted);
        sorted.sort_by_key(|sequence| sequence.len());
        let mut batches: Vec<_> =
            sorted.chunk_by(|a, b| a.len() == b.len()).flat_map(|all| all.chunks(BATCH)).collect();
        random.shuffle(&mut batches);
        let (tokens, mut fit) = (sequences.iter().map(Vec::len).sum::<usize>() as f32, Fit::default());
        let mut gradient = vec![0.0; ALL_WEIGHTS];
        for batch in batches {
            gradient.fill(0.0);
            let sums = self.differentiate(batch, &mut gradient);
            fit = Fit { loss: fit.loss + sums.loss / tokens, accuracy: fit.accuracy + sums.accuracy / tokens };
            if rate == 0.0 {
                continue;
            }
            crate::adam::descend(&mut self.weights, &mut self.moments, &gradient, rate);
        }
        fit
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_of_every_part_agrees_with_finite_differences() {
        let (mut model, batch) = (Autoencoder::new(1), [&[1u16, 2, 3][..], &[3, 1, 1]]);
        model.weights.iter_mut().for_each(|weight| *weight *= 4.0);
        let mut gradient = vec![0.0; ALL_WEIGHTS];
        model.differentiate(&batch, &mut gradient);
        let embeddings = TOKENS * 4 * CODE_WIDTH;
        let starts = [0, embeddings, WEIGHTS, WEIGHTS + embeddings, 2 * WEIGHTS, ALL_WEIGHTS];
        for (part, gate) in starts.windows(2).flat_map(|part| (0..4).map(move |gate| (part, gate))) {
            let of_gate = (part[0]..part[1]).filter(|at| at / CODE_WIDTH % 4 == gate);
            let at = of_gate.max_by(|&a, &b| gradient[a].abs().total_cmp(&gradient[b].abs())).unwrap();
            let losses = [0.02, -0.04, 0.02].map(|change| {
                model.weights[at] += change;
                model.differentiate(&batch, &mut vec![0.0; ALL_WEIGHTS]).loss
            });
            let slope = (losses[0] - losses[1]) / 0.04;
            assert!((slope - gradient[at]).abs() < 0.05 * slope.abs() + 2e-4, "{at}: {slope} {}", gradient[at]);
        }
    }

    #[test]
    fn the_code_alone_tells_the_decoder_which_sequence_it_was() {
        let sequences: Vec<Vec<u16>> = (0..16).map(|number| vec![1 + number / 4, 1 + number % 4]).collect();
        let mut model = Autoencoder::new(1);
        (0..80).for_each(|seed| _ = model.pass(&sequences, 0.01, seed));
        assert!(model.pass(&sequences, 0.0, 0).accuracy > 0.99);
        assert_ne!(model.encoder().encode(&[1, 2]), model.encoder().encode(&[2, 1]));
    }
}

//! One LSTM layer over tokens, forwards and backwards, on batches of sequences of equal length.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis};

use crate::rows::sigmoid;

/// The width of the state.
pub const UNITS: usize = 64;
/// How many different tokens there are.
pub const TOKENS: usize = 512;
const GATES: usize = 4 * UNITS;
/// The weights are a row of gate inputs for each token, and then one for each unit.
pub const WEIGHTS: usize = (TOKENS + UNITS) * GATES;

fn tanh(value: f32) -> f32 {
    2.0 * sigmoid(2.0 * value) - 1.0
}

fn parts(weights: &[f32]) -> (ArrayView2<'_, f32>, ArrayView2<'_, f32>) {
    ArrayView2::from_shape((TOKENS + UNITS, GATES), weights).expect("a layer is whole").split_at(Axis(0), TOKENS)
}

/// What a run went through. Each matrix has one row for each sequence.
pub struct Run {
    /// For each step, the token of each sequence.
    tokens: Vec<Vec<usize>>,
    /// The output before the first step, and after each.
    pub outputs: Vec<Array2<f32>>,
    cells: Vec<Array2<f32>>,
    /// The input, forget and output gates, and the candidate.
    gates: Vec<Array2<f32>>,
}

impl Run {
    /// Reads `tokens`, with `start` as both the first output and the first cell.
    pub fn forward(weights: &[f32], start: Array2<f32>, tokens: Vec<Vec<usize>>) -> Self {
        let (embeddings, recurrent) = parts(weights);
        let (mut outputs, mut cells, mut all_gates) = (vec![start.clone()], vec![start], Vec::new());
        for (step, column) in tokens.iter().enumerate() {
            let mut gates = embeddings.select(Axis(0), column);
            general_mat_mul(1.0, &outputs[step], &recurrent, 1.0, &mut gates);
            let (mut cell, mut output) = (cells[step].clone(), outputs[step].clone());
            for (((sequence, unit), cell), output) in cell.indexed_iter_mut().zip(&mut output) {
                let at = [0, 1, 2, 3].map(|gate| [sequence, gate * UNITS + unit]);
                let [input, forget, show, candidate] = at.map(|at| gates[at]);
                // The forget gate starts out open, so that early tokens reach the end.
                let open = [sigmoid(input), sigmoid(forget + 1.0), sigmoid(show), tanh(candidate)];
                *cell = open[1] * *cell + open[0] * open[3];
                *output = open[2] * tanh(*cell);
                at.into_iter().zip(open).for_each(|(at, value)| gates[at] = value);
            }
            outputs.push(output);
            cells.push(cell);
            all_gates.push(gates);
        }
        Self { tokens, outputs, cells, gates: all_gates }
    }

    /// Adds the slopes of the weights to `gradient`, and returns those of `start`. `add_slope` adds
    /// the loss's own slope at the output of a step.
    pub fn backward(
        &self,
        weights: &[f32],
        gradient: &mut [f32],
        mut add_slope: impl FnMut(usize, &mut Array2<f32>),
    ) -> Array2<f32> {
        let gradient = ArrayViewMut2::from_shape((TOKENS + UNITS, GATES), gradient).expect("a layer is whole");
        let (mut of_embeddings, mut of_recurrent) = gradient.split_at(Axis(0), TOKENS);
        let mut of_output = Array2::zeros(self.outputs[0].dim());
        let mut of_cell = of_output.clone();
        for (step, gates) in self.gates.iter().enumerate().rev() {
            add_slope(step, &mut of_output);
            let mut of_gates = Array2::zeros(gates.dim());
            for (((sequence, unit), of_cell), of_output) in of_cell.indexed_iter_mut().zip(&of_output) {
                let at = [0, 1, 2, 3].map(|gate| [sequence, gate * UNITS + unit]);
                let [input, forget, show, candidate] = at.map(|at| gates[at]);
                let squashed = tanh(self.cells[step + 1][[sequence, unit]]);
                let slope: f32 = *of_cell + of_output * show * (1.0 - squashed * squashed);
                of_gates[at[0]] = slope * candidate * input * (1.0 - input);
                of_gates[at[1]] = slope * self.cells[step][[sequence, unit]] * forget * (1.0 - forget);
                of_gates[at[2]] = of_output * squashed * show * (1.0 - show);
                of_gates[at[3]] = slope * input * (1.0 - candidate * candidate);
                *of_cell = slope * forget;
            }
            for (&token, slopes) in self.tokens[step].iter().zip(of_gates.rows()) {
                of_embeddings.row_mut(token).scaled_add(1.0, &slopes);
            }
            general_mat_mul(1.0, &self.outputs[step].t(), &of_gates, 1.0, &mut of_recurrent);
            general_mat_mul(1.0, &of_gates, &parts(weights).1.t(), 0.0, &mut of_output);
        }
        of_output + of_cell
    }
}

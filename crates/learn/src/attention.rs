//! A graph attention layer with one head (Veličković and others, 2018).

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, s};
use serde::{Deserialize, Serialize};

/// The slope of the attention's rectifier below zero.
const LEAK: f32 = 0.2;

/// An undirected graph whose nodes have kinds.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Graph {
    /// By node.
    pub kinds: Vec<usize>,
    /// By node, itself included.
    pub neighbours: Vec<Vec<usize>>,
}

impl Graph {
    /// Adds a node, with an edge to `parent`.
    pub fn add(&mut self, kind: usize, parent: Option<usize>) -> usize {
        let node = self.len();
        self.kinds.push(kind);
        self.neighbours.push(vec![node]);
        parent.into_iter().for_each(|parent| self.link(node, parent));
        node
    }

    /// Adds an edge.
    pub fn link(&mut self, one: usize, other: usize) {
        self.neighbours[one].push(other);
        self.neighbours[other].push(one);
    }

    /// How many nodes it has.
    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }
}

/// One layer's work on one graph. Its weights have a row for each input, and two for the attention.
pub struct Attended {
    input: Array2<f32>,
    messages: Array2<f32>,
    /// For each node and neighbour, its share of the attention, and the rectifier's slope there.
    shares: Vec<Vec<(f32, f32)>>,
    pub output: Array2<f32>,
}

impl Attended {
    pub fn new(graph: &Graph, input: Array2<f32>, weights: ArrayView2<f32>) -> Self {
        let inputs = input.ncols();
        let messages = input.dot(&weights.slice(s![..inputs, ..]));
        let [own, other] = [0, 1].map(|row| messages.dot(&weights.row(inputs + row)));
        let (mut output, mut shares) = (Array2::zeros(messages.raw_dim()), Vec::new());
        for (node, neighbours) in graph.neighbours.iter().enumerate() {
            let rectified = |score: f32| if score > 0.0 { (score, 1.0) } else { (LEAK * score, LEAK) };
            let mut scores: Vec<(f32, f32)> =
                neighbours.iter().map(|&next| rectified(own[node] + other[next])).collect();
            let top = scores.iter().fold(f32::MIN, |top, score| top.max(score.0));
            let total: f32 = scores.iter().map(|score| (score.0 - top).exp()).sum();
            for (score, &next) in scores.iter_mut().zip(neighbours) {
                score.0 = (score.0 - top).exp() / total;
                output.row_mut(node).scaled_add(score.0, &messages.row(next));
            }
            shares.push(scores);
        }
        output.mapv_inplace(|value: f32| value.max(0.0));
        Self { input, messages, shares, output }
    }

    /// Adds the weights' slopes to `gradient`, given the output's. Returns the input's.
    pub fn backward(
        &self,
        graph: &Graph,
        mut slopes: Array2<f32>,
        weights: ArrayView2<f32>,
        mut gradient: ArrayViewMut2<f32>,
    ) -> Array2<f32> {
        slopes.zip_mut_with(&self.output, |slope, &value| *slope *= f32::from(value > 0.0));
        let (inputs, mut of_messages) = (self.input.ncols(), Array2::zeros(slopes.raw_dim()));
        let mut of_scores = [Array1::<f32>::zeros(graph.len()), Array1::zeros(graph.len())];
        for (node, (neighbours, shares)) in graph.neighbours.iter().zip(&self.shares).enumerate() {
            let (slope, mean) = (slopes.row(node), slopes.row(node).dot(&self.output.row(node)));
            for (&next, &(share, leak)) in neighbours.iter().zip(shares) {
                of_messages.row_mut(next).scaled_add(share, &slope);
                let of_score = leak * share * (slope.dot(&self.messages.row(next)) - mean);
                of_scores[0][node] += of_score;
                of_scores[1][next] += of_score;
            }
        }
        for (row, of_scores) in (inputs..).zip(of_scores) {
            gradient.row_mut(row).scaled_add(1.0, &of_scores.dot(&self.messages));
            of_messages
                .rows_mut()
                .into_iter()
                .zip(&of_scores)
                .for_each(|(mut of_message, &slope)| of_message.scaled_add(slope, &weights.row(row)));
        }
        general_mat_mul(1.0, &self.input.t(), &of_messages, 1.0, &mut gradient.slice_mut(s![..inputs, ..]));
        of_messages.dot(&weights.slice(s![..inputs, ..]).t())
    }
}

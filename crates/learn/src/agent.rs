//! Double DQN (van Hasselt, Guez and Silver, 2016) on states that are a graph and some numbers.
//!
//! Two attention layers are pooled by their mean, and one hidden layer gives the value of each action.

use std::collections::VecDeque;
use std::sync::Arc;

use ndarray::{Array1, Array2, Axis, s};

use crate::adam;
use crate::attention::{Attended, Graph};

const WIDTHS: [usize; 2] = [32, 64];
const HIDDEN: usize = 128;
const DISCOUNT: f32 = 0.5;
/// Ten times the authors' rate, since a CPU affords fewer updates.
const RATE: f32 = 1e-3;
const WEIGHT_DECAY: f32 = 0.01;
const BATCH: usize = 6;
/// The most transitions that are kept.
const MEMORY: usize = 4000;
/// The target network catches up after this many updates.
const LAG: usize = 50;

/// A state.
pub struct Sight {
    /// It may be empty.
    pub graph: Graph,
    /// All else that is known.
    pub numbers: Vec<f32>,
}

/// One action and what came of it.
pub struct Transition {
    /// Where it was taken.
    pub before: Arc<Sight>,
    /// Its number.
    pub action: usize,
    /// What it earned.
    pub reward: f32,
    /// Where it led, unless to an end.
    pub after: Option<Arc<Sight>>,
}

/// The two attention layers, the hidden layer and the output. The last two have a row of biases.
type Weights = [Array2<f32>; 4];

struct Pass {
    layers: [Attended; 2],
    input: Array1<f32>,
    hidden: Array1<f32>,
    values: Array1<f32>,
}

impl Pass {
    fn new(weights: &Weights, sight: &Sight) -> Self {
        let graph = &sight.graph;
        let kinds = Array2::from_shape_fn((graph.len(), weights[0].nrows() - 2), |(node, kind)| {
            f32::from(graph.kinds[node] == kind)
        });
        let first = Attended::new(graph, kinds, weights[0].view());
        let second = Attended::new(graph, first.output.clone(), weights[1].view());
        let pooled = second.output.sum_axis(Axis(0)) / graph.len().max(1) as f32;
        let input: Array1<f32> = pooled.iter().chain(&sight.numbers).copied().chain([1.0]).collect();
        let hidden: Array1<f32> = input.dot(&weights[2]).iter().map(|value| value.max(0.0)).chain([1.0]).collect();
        Self { values: hidden.dot(&weights[3]), layers: [first, second], input, hidden }
    }

    /// Adds `slope` times the gradient of one action's value.
    fn backward(&self, weights: &Weights, graph: &Graph, action: usize, slope: f32, gradient: &mut Weights) {
        gradient[3].column_mut(action).scaled_add(slope, &self.hidden);
        let of_hidden = Array1::from_shape_fn(HIDDEN, |unit| {
            slope * weights[3][[unit, action]] * f32::from(self.hidden[unit] > 0.0)
        });
        gradient[2]
            .rows_mut()
            .into_iter()
            .zip(&self.input)
            .for_each(|(mut row, &input)| row.scaled_add(input, &of_hidden));
        let of_pooled = weights[2].slice(s![..WIDTHS[1], ..]).dot(&of_hidden) / graph.len().max(1) as f32;
        let mut slopes = Array2::zeros((graph.len(), WIDTHS[1])) + of_pooled;
        for layer in [1, 0] {
            slopes = self.layers[layer].backward(graph, slopes, weights[layer].view(), gradient[layer].view_mut());
        }
    }

    fn best(&self, among: impl Iterator<Item = usize>) -> Option<usize> {
        among.max_by(|&a, &b| self.values[a].total_cmp(&self.values[b]))
    }
}

/// Learns which action to take.
pub struct Agent {
    weights: Weights,
    target: Weights,
    moments: [Vec<[f32; 2]>; 4],
    memory: VecDeque<Transition>,
    random: fastrand::Rng,
    /// The Huber loss of each update.
    pub losses: Vec<f32>,
}

impl Agent {
    /// An agent for so many kinds of node, numbers and actions.
    pub fn new(kinds: usize, numbers: usize, actions: usize, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let shapes = [
            (kinds + 2, WIDTHS[0]),
            (WIDTHS[0] + 2, WIDTHS[1]),
            (WIDTHS[1] + numbers + 1, HIDDEN),
            (HIDDEN + 1, actions),
        ];
        let weights = shapes.map(|shape| {
            Array2::from_shape_simple_fn(shape, || (random.f32() - 0.5) * (24.0 / (shape.0 + shape.1) as f32).sqrt())
        });
        let moments = weights.each_ref().map(|table| vec![[0.0; 2]; table.len()]);
        Self { target: weights.clone(), weights, moments, memory: VecDeque::new(), random, losses: Vec::new() }
    }

    /// The best of the allowed actions, or with the chance `exploration` any of them.
    pub fn choose(&mut self, sight: &Sight, allowed: &[bool], exploration: f32) -> Option<usize> {
        let actions: Vec<usize> = (0..allowed.len()).filter(|&action| allowed[action]).collect();
        if self.random.f32() < exploration {
            self.random.choice(actions)
        } else {
            Pass::new(&self.weights, sight).best(actions.into_iter())
        }
    }

    /// Remembers a transition, and takes one step on it and on some that it remembers.
    pub fn learn(&mut self, transition: Transition) {
        self.memory.push_front(transition);
        self.memory.truncate(MEMORY);
        let (mut gradient, mut loss) = (self.weights.each_ref().map(|table| Array2::zeros(table.raw_dim())), 0.0);
        for drawn in 0..BATCH {
            let Transition { before, action, reward, after } =
                &self.memory[if drawn == 0 { 0 } else { self.random.usize(..self.memory.len()) }];
            // One network picks the next action and the other values it, which keeps noise from counting as promise.
            let future = after.as_ref().and_then(|after| {
                let pass = Pass::new(&self.weights, after);
                Some(Pass::new(&self.target, after).values[pass.best(0..pass.values.len())?])
            });
            let pass = Pass::new(&self.weights, before);
            let error = pass.values[*action] - reward - DISCOUNT * future.unwrap_or(0.0);
            let slope = error.clamp(-1.0, 1.0);
            loss += slope * (error - slope / 2.0) / BATCH as f32;
            pass.backward(&self.weights, &before.graph, *action, slope / BATCH as f32, &mut gradient);
        }
        for ((weights, moments), gradient) in self.weights.iter_mut().zip(&mut self.moments).zip(&gradient) {
            *weights *= 1.0 - RATE * WEIGHT_DECAY;
            let (weights, gradient) = weights.as_slice_mut().zip(gradient.as_slice()).expect("tables are contiguous");
            adam::descend(weights, moments, gradient, RATE);
        }
        self.losses.push(loss);
        if self.losses.len().is_multiple_of(LAG) {
            self.target = self.weights.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(kinds: &[usize]) -> Arc<Sight> {
        let mut graph = Graph::default();
        kinds.iter().fold(None, |parent, &kind| Some(graph.add(kind, parent)));
        Arc::new(Sight { graph, numbers: vec![0.5] })
    }

    #[test]
    fn the_gradient_of_every_part_agrees_with_finite_differences() {
        let (mut weights, sight) = (Agent::new(3, 1, 2, 1).weights, chain(&[0, 1, 2, 1, 0, 0]));
        weights.iter_mut().for_each(|table| *table *= 2.0);
        let mut gradient = weights.each_ref().map(|table| Array2::zeros(table.raw_dim()));
        Pass::new(&weights, &sight).backward(&weights, &sight.graph, 1, 1.0, &mut gradient);
        for (table, row) in
            [(0, 1), (0, 3), (0, 4), (1, 5), (1, WIDTHS[0]), (1, WIDTHS[0] + 1), (2, WIDTHS[1]), (3, HIDDEN)]
        {
            let slopes = gradient[table].row(row);
            let column = (0..slopes.len()).max_by(|&a, &b| slopes[a].abs().total_cmp(&slopes[b].abs())).unwrap();
            let values = [0.002, -0.004, 0.002].map(|change| {
                weights[table][[row, column]] += change;
                Pass::new(&weights, &sight).values[1]
            });
            let slope = (values[0] - values[1]) / 0.004;
            assert!(
                (slope - slopes[column]).abs() < 0.1 * slope.abs() + 3e-4,
                "{table} {row}: {slope} {}",
                slopes[column]
            );
        }
    }

    #[test]
    fn it_tells_states_apart_by_their_graphs_and_values_a_later_reward() {
        let (mut agent, states) = (Agent::new(3, 1, 2, 1), [chain(&[0, 1, 0]), chain(&[2, 1, 2])]);
        for turn in 0..400 {
            let (state, action) = (turn % 2, turn / 2 % 2);
            let after = ((state, action) == (0, 0)).then(|| states[1].clone());
            agent.learn(Transition {
                before: states[state].clone(),
                action,
                reward: f32::from((state, action) == (1, 1)),
                after,
            });
        }
        assert_eq!(states.each_ref().map(|state| agent.choose(state, &[true; 2], 0.0)), [Some(0), Some(1)]);
        assert!((Pass::new(&agent.weights, &states[0]).values[0] - DISCOUNT).abs() < 0.15);
    }
}

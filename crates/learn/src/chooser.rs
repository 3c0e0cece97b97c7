//! A network that chooses an action, and then one of many arguments for it.
//!
//! The situation and each argument are sets of hashed features. One layer of embeddings scores
//! the actions from the situation, another scores each argument for each action that can take it,
//! and a single softmax spans all pairs. So a well-fitting argument also makes its action likelier.

use serde::{Deserialize, Serialize};

use crate::rows::{Row, Rows, WIDTH, add_scaled, dot, rectify};

/// How many features there are.
pub const FEATURES: usize = 1 << 15;
/// An argument names the actions that can take it in the bits of one word.
pub const MAX_ACTIONS: usize = 64;
/// The share of a situation's features that each training step hides.
const DROPOUT: f32 = 0.25;

/// A row of an embedding table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Feature(pub(crate) u16);

impl Feature {
    /// The feature for a well-mixed hash.
    pub fn new(hash: u32) -> Self {
        Self((hash as usize % FEATURES) as u16)
    }
}

/// A situation and the arguments at hand.
#[derive(Debug, Clone, Default)]
pub struct Question {
    /// The situation's features.
    pub situation: Vec<Feature>,
    features: Vec<Feature>,
    /// Where each argument's features end, and its actions.
    arguments: Vec<(usize, u64)>,
}

impl Question {
    /// Adds an argument for the actions whose bits are set.
    pub fn offer(&mut self, features: impl IntoIterator<Item = Feature>, actions: u64) {
        self.features.extend(features);
        self.arguments.push((self.features.len(), actions));
    }

    /// Frees spare room, for a question that is kept.
    pub fn shrink(&mut self) {
        self.features.shrink_to_fit();
        self.arguments.shrink_to_fit();
    }

    fn features(&self, argument: usize) -> &[Feature] {
        let start = argument.checked_sub(1).map_or(0, |before| self.arguments[before].0);
        &self.features[start..self.arguments[argument].0]
    }
}

/// An action, with one of the arguments offered or with none of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Answer {
    /// The action's number.
    pub action: usize,
    /// The argument's number.
    pub argument: Option<usize>,
}

/// Every answer with its probability: first each bare action, then the pairs by argument.
pub type Odds = Vec<(f32, Answer)>;

/// Embeddings, then one output row for each action.
#[derive(Clone, Serialize, Deserialize)]
struct Layer(Rows);

impl Layer {
    /// Embeddings start at zero, so that a feature never seen has no effect.
    fn new(random: &mut fastrand::Rng) -> Self {
        Self(Rows::new(FEATURES, MAX_ACTIONS, 0.2, random))
    }

    fn hidden(&self, features: &[Feature]) -> Row {
        let mut sum = [0.1; WIDTH];
        features.iter().for_each(|feature| add_scaled(&mut sum, 1.0, &self.0[feature.0 as usize]));
        sum.map(|value| value.max(0.0))
    }

    fn output(&self, action: usize) -> &Row {
        &self.0[FEATURES + action]
    }
}

/// The trained network.
#[derive(Clone, Serialize, Deserialize)]
pub struct Chooser {
    actions: u8,
    layers: [Layer; 2],
}

impl Chooser {
    /// An untrained network over this many actions.
    pub fn new(actions: usize, seed: u64) -> Self {
        assert!(actions <= MAX_ACTIONS);
        let mut random = fastrand::Rng::with_seed(seed);
        Self { actions: actions as u8, layers: [Layer::new(&mut random), Layer::new(&mut random)] }
    }

    fn actions(&self) -> usize {
        self.actions.into()
    }

    /// Whether a network that was read has this many actions, and all its weights.
    pub fn is_whole(&self, actions: usize) -> bool {
        self.actions() == actions && self.layers.iter().all(|layer| layer.0.len() == FEATURES + MAX_ACTIONS)
    }

    /// The probability of every answer.
    pub fn odds(&self, question: &Question) -> Odds {
        self.forward(&question.situation, question).0
    }

    /// The odds, and the hidden rows of the situation and of each argument.
    fn forward(&self, situation: &[Feature], question: &Question) -> (Odds, Row, Vec<Row>) {
        let [first, second] = &self.layers;
        let seen = first.hidden(situation);
        let bare = |action| (dot(&seen, first.output(action)), Answer { action, argument: None });
        let mut odds: Odds = (0..self.actions()).map(bare).collect();
        let mut rows = Vec::with_capacity(question.arguments.len());
        for (argument, &(_, mut actions)) in question.arguments.iter().enumerate() {
            let row = second.hidden(question.features(argument));
            while actions != 0 {
                let action = actions.trailing_zeros() as usize;
                actions &= actions - 1;
                let score = odds[action].0 + dot(&row, second.output(action)) - 3.0;
                odds.push((score, Answer { action, argument: Some(argument) }));
            }
            rows.push(row);
        }
        let top = odds.iter().fold(f32::MIN, |top, (score, _)| top.max(*score));
        odds.iter_mut().for_each(|(score, _)| *score = (*score - top).exp());
        let sum: f32 = odds.iter().map(|(weight, _)| weight).sum();
        odds.iter_mut().for_each(|(weight, _)| *weight /= sum);
        (odds, seen, rows)
    }
}

/// Trains a [`Chooser`] by AdaGrad, with one step size for each row.
#[derive(Clone, Serialize, Deserialize)]
pub struct Trainer {
    /// The network so far.
    pub chooser: Chooser,
    squares: [Vec<f32>; 2],
}

impl Trainer {
    /// Goes on from `chooser`.
    pub fn new(chooser: Chooser) -> Self {
        Self { chooser, squares: [(); 2].map(|()| vec![0.5; FEATURES + MAX_ACTIONS]) }
    }

    fn descend(&mut self, layer: usize, rows: impl Iterator<Item = usize>, gradient: &Row, rate: f32) {
        self.chooser.layers[layer].0.descend(&mut self.squares[layer], rows.map(|row| (row, 1.0)), gradient, rate);
    }

    /// Passes the errors of some actions down to the features that made `hidden`.
    fn backward(&mut self, layer: usize, errors: &[(f32, Answer)], hidden: &Row, features: &[Feature], rate: f32) {
        let mut gradient = [0.0; WIDTH];
        for &(error, Answer { action, .. }) in errors {
            add_scaled(&mut gradient, error, self.chooser.layers[layer].output(action));
            self.descend(layer, [FEATURES + action].into_iter(), &hidden.map(|value| value * error), rate);
        }
        rectify(&mut gradient, hidden);
        self.descend(layer, features.iter().map(|feature| feature.0 as usize), &gradient, rate);
    }

    /// Takes one step towards `answer`, and returns the loss before it.
    pub fn step(&mut self, question: &Question, answer: Answer, rate: f32, random: &mut fastrand::Rng) -> f32 {
        let situation: Vec<Feature> = question.situation.iter().copied().filter(|_| random.f32() >= DROPOUT).collect();
        let (mut errors, seen, rows) = self.chooser.forward(&situation, question);
        let Some((right, _)) = errors.iter_mut().find(|(_, other)| *other == answer) else { return 0.0 };
        let loss = -right.max(1e-9).ln();
        *right -= 1.0;
        let (actions, pairs) = errors.split_at_mut(self.chooser.actions());
        pairs.iter().for_each(|(error, pair)| actions[pair.action].0 += error);
        self.backward(0, actions, &seen, &situation, rate);
        for errors in pairs.chunk_by(|a, b| a.1.argument == b.1.argument) {
            if let Some(argument) = errors[0].1.argument
                && errors.iter().any(|(error, _)| error.abs() > 2e-4)
            {
                self.backward(1, errors, &rows[argument], question.features(argument), rate);
            }
        }
        loss
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In situation 0 the answer is bare action 0; otherwise action 1 on the marked argument.
    fn example(random: &mut fastrand::Rng) -> (Question, Answer) {
        let (situation, marked) = (random.u32(..2), random.usize(..5));
        let mut question = Question { situation: vec![Feature::new(situation)], ..Question::default() };
        for argument in 0..5 {
            question.offer([Feature::new((argument == marked).into()), Feature::new(random.u32(2..9))], 0b110);
        }
        (question, Answer { action: situation as usize, argument: (situation == 1).then_some(marked) })
    }

    #[test]
    fn it_learns_the_action_and_its_argument_and_survives_saving() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut trainer = Trainer::new(Chooser::new(3, 1));
        for _ in 0..3000 {
            let (question, answer) = example(&mut random);
            trainer.step(&question, answer, 0.1, &mut random);
        }
        let saved: Chooser = postcard::from_bytes(&postcard::to_stdvec(&trainer.chooser).unwrap()).unwrap();
        for _ in 0..50 {
            let (question, answer) = example(&mut random);
            let odds = saved.odds(&question);
            assert!((odds.iter().map(|(chance, _)| chance).sum::<f32>() - 1.0).abs() < 1e-4);
            assert_eq!(crate::best(odds, 1)[0].1, answer);
        }
    }
}

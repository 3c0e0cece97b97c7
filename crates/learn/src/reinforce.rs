//! Reward-free reinforcement learning over sets of obligations.
//!
//! An action turns one obligation into a set of them, so `V(s) = max over actions of γ · Π V(s′)`.
//! An action that leaves none has the empty product, which is why no reward is needed.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Valuer, ValuerTrainer};

/// The replay buffer forgets its oldest transitions past this many.
const REPLAY_CAPACITY: usize = 200_000;
/// What each batch draws from the replay, the true-target and the negative buffer.
const BATCH: [usize; 3] = [16, 8, 2];
/// The network that gives the targets is a copy, which is renewed after this many batches.
const TARGET_PERIOD: usize = 64;

/// An obligation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    /// The same for equal obligations.
    pub id: u64,
    /// The value model's input.
    pub code: Arc<[i8]>,
}

/// What an actor found out about an obligation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Experience {
    /// The obligations that each action left. With no action that ran, it is a dead end.
    Tried(State, Vec<Vec<State>>),
    /// It was proved in this many steps.
    Proved(State, u32),
}

/// All that an actor knows of the learner. What crosses it can be serialised, so the two may be
/// threads, or programs on different machines.
pub trait Exchange: Sync {
    /// Hands experience in, and gets the present weights back.
    fn trade(&self, experience: &[Experience]) -> Valuer;
}

impl Exchange for Mutex<Learner> {
    fn trade(&self, experience: &[Experience]) -> Valuer {
        let mut learner = self.lock().unwrap();
        experience.iter().for_each(|experience| learner.absorb(experience.clone()));
        learner.valuer().clone()
    }
}

/// How far a learner has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    /// The sizes of the replay, the true-target and the negative buffer.
    pub buffers: [usize; 3],
    /// The mean squared distance from the targets, if it has trained since the last report.
    pub error: Option<f32>,
}

/// The one learner.
pub struct Learner {
    trainer: ValuerTrainer,
    target: Valuer,
    gamma: f32,
    replay: Vec<(State, Vec<Vec<State>>)>,
    transitions: usize,
    /// The fewest steps in which each obligation is known to be provable.
    true_targets: Vec<(State, u32)>,
    places: FxHashMap<u64, usize>,
    negatives: Vec<State>,
    batches: usize,
    errors: (f32, usize),
    random: fastrand::Rng,
}

impl Learner {
    /// Goes on from a pre-trained network, and from the lengths of people's proofs.
    pub fn new(trainer: ValuerTrainer, gamma: f32, known: Vec<(State, u32)>, seed: u64) -> Self {
        let (replay, transitions, true_targets, places, negatives, batches, errors) = Default::default();
        let (target, random) = (trainer.valuer.clone(), fastrand::Rng::with_seed(seed));
        let mut learner = Self {
            trainer,
            target,
            gamma,
            replay,
            transitions,
            true_targets,
            places,
            negatives,
            batches,
            errors,
            random,
        };
        known.into_iter().for_each(|(state, steps)| learner.note_proof(state, steps));
        learner
    }

    /// The network so far.
    pub fn valuer(&self) -> &Valuer {
        &self.trainer.valuer
    }

    /// Reports, and starts the mean error anew.
    pub fn progress(&mut self) -> Progress {
        let (sum, count) = std::mem::take(&mut self.errors);
        let buffers = [self.replay.len(), self.true_targets.len(), self.negatives.len()];
        Progress { buffers, error: (count > 0).then(|| sum / count as f32) }
    }

    fn note_proof(&mut self, state: State, steps: u32) {
        let place = *self.places.entry(state.id).or_insert(self.true_targets.len());
        match self.true_targets.get_mut(place) {
            Some((_, fewest)) => *fewest = steps.min(*fewest),
            None => self.true_targets.push((state, steps)),
        }
    }

    /// Files an experience in its buffer, and trains on one batch.
    fn absorb(&mut self, experience: Experience) {
        match experience {
            Experience::Proved(state, steps) => self.note_proof(state, steps),
            Experience::Tried(state, outcomes) if outcomes.is_empty() => self.negatives.push(state),
            Experience::Tried(state, outcomes) => {
                match self.replay.get_mut(self.transitions % REPLAY_CAPACITY) {
                    Some(oldest) => *oldest = (state, outcomes),
                    None => self.replay.push((state, outcomes)),
                }
                self.transitions += 1;
            }
        }
        let Self { trainer, target, gamma, replay, true_targets, negatives, errors, random, .. } = self;
        let product = |states: &Vec<State>| states.iter().map(|state| target.value(&*state.code)).product::<f32>();
        let mut batch = Vec::new();
        for (state, outcomes) in (0..BATCH[0]).filter_map(|_| random.choice(&*replay)) {
            batch.push((state, *gamma * outcomes.iter().map(product).fold(0.0, f32::max)));
        }
        let proved = (0..BATCH[1]).filter_map(|_| random.choice(&*true_targets));
        batch.extend(proved.map(|(state, steps)| (state, gamma.powi(*steps as i32))));
        batch.extend((0..BATCH[2]).filter_map(|_| random.choice(&*negatives)).map(|state| (state, 0.0)));
        for (state, value) in batch {
            *errors = (errors.0 + (trainer.valuer.value(&*state.code) - value).powi(2), errors.1 + 1);
            trainer.step(&*state.code, 0.0, value);
        }
        self.batches += 1;
        if self.batches.is_multiple_of(TARGET_PERIOD) {
            self.target = self.trainer.valuer.clone();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn state(id: u64) -> State {
        State { id, code: (0..6).map(|unit| 127 * i8::from(unit == id)).collect() }
    }

    #[test]
    fn values_become_gamma_to_the_steps_of_the_shortest_proof() {
        let tried = |id, outcomes: &[&[u64]]| {
            Experience::Tried(
                state(id),
                outcomes.iter().map(|left| left.iter().copied().map(state).collect()).collect(),
            )
        };
        // 0 closes; 1 needs 0 twice; 2 has a dead end, a loop and a way through 1; 4 is the dead end.
        let experience = [
            tried(0, &[&[]]),
            tried(1, &[&[0, 0]]),
            tried(2, &[&[4], &[2], &[1]]),
            tried(4, &[]),
            Experience::Proved(state(3), 2),
            Experience::Proved(state(3), 7),
        ];
        let trainer = ValuerTrainer::new(Valuer::new(6, 1), 0.1, 0.0, 1);
        let learner = Mutex::new(Learner::new(trainer, 0.8, vec![(state(3), 5)], 1));
        let valuer = (0..400).map(|_| learner.trade(&experience)).last().unwrap();
        for (id, steps) in [(0, 1.0), (1, 3.0), (2, 4.0), (3, 2.0)] {
            assert!((valuer.value(&*state(id).code).log(0.8) - steps).abs() < 0.2, "{id}");
        }
        assert!(valuer.value(&*state(4).code) < 0.02);
        assert_eq!(learner.lock().unwrap().progress().buffers, [1200, 1, 400]);
    }
}

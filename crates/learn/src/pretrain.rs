//! Supervised pre-training of a value model, with a search over its hyperparameters.

use std::fmt;

use rand::SeedableRng;

use crate::{State, Valuer, ValuerTrainer};

/// How many settings are tried. They are drawn by a tree-structured Parzen estimator, as in Optuna.
const TRIALS: usize = 16;
/// One example in this many judges the settings.
const HELD_OUT: usize = 10;

/// One choice of hyperparameters, and how it did.
#[derive(Debug, Clone, Copy)]
pub struct Trial {
    rate: f32,
    dropout: f32,
    passes: usize,
    /// The mean squared error of the values of held-out examples.
    pub error: f32,
}

impl fmt::Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rate, dropout, passes, error } = self;
        write!(f, "rate {rate:.3}, dropout {dropout:.2}, {passes} passes: held-out squared error {error:.4}")
    }
}

/// Fits values to `gamma` to the power of each state's steps, and returns the trainer of the best
/// trial. `report` hears of each, and says whether to go on. There must be an example.
pub fn pretrain(
    examples: &[(State, u32)],
    gamma: f32,
    seed: u64,
    mut report: impl FnMut(Trial) -> bool,
) -> (Trial, ValuerTrainer) {
    // Neighbouring examples come from one proof, so they are held out together.
    let (held_out, rest) = examples.split_at(examples.len().div_ceil(HELD_OUT));
    let target = |steps: u32| gamma.powi(steps as i32);
    let mut optimizers = [(-5.0, -0.7), (0.0, 0.5), (1.0, 9.0)].map(|(low, high)| {
        tpe::TpeOptimizer::new(tpe::parzen_estimator(), tpe::range(low, high).expect("the range is not empty"))
    });
    let (mut draws, mut trials) = (rand::rngs::SmallRng::seed_from_u64(seed), Vec::new());
    while trials.len() < TRIALS {
        let drawn = optimizers.each_mut().map(|optimizer| optimizer.ask(&mut draws).expect("errors are numbers"));
        let (rate, dropout, passes) = (drawn[0].exp() as f32, drawn[1] as f32, drawn[2] as usize);
        let mut trainer = ValuerTrainer::new(Valuer::new(held_out[0].0.code.len(), seed), rate, dropout, seed);
        let (mut order, mut random) = (rest.iter().collect::<Vec<_>>(), fastrand::Rng::with_seed(seed));
        for _ in 0..passes {
            random.shuffle(&mut order);
            order.iter().for_each(|(state, steps)| _ = trainer.step(&*state.code, 0.0, target(*steps)));
        }
        let squares =
            held_out.iter().map(|(state, steps)| (trainer.valuer.value(&*state.code) - target(*steps)).powi(2));
        let trial = Trial { rate, dropout, passes, error: squares.sum::<f32>() / held_out.len() as f32 };
        for (optimizer, value) in optimizers.iter_mut().zip(drawn) {
            optimizer.tell(value, trial.error.into()).expect("the value was drawn from its range");
        }
        trials.push((trial, trainer));
        if !report(trial) {
            break;
        }
    }
    trials.into_iter().min_by(|a, b| a.0.error.total_cmp(&b.0.error)).expect("there was a trial")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_trial_is_kept_and_gives_the_steps_back() {
        let state = |steps: u32| State { id: 0, code: (1..=4).map(|unit| 127 * i8::from(unit == steps)).collect() };
        let examples: Vec<_> = (1..=4).cycle().take(800).map(|steps| (state(steps), steps)).collect();
        let mut errors = Vec::new();
        let (best, trainer) = pretrain(&examples, 0.7, 1, |trial| {
            errors.push(trial.error);
            true
        });
        assert!(errors.len() == TRIALS && errors.iter().all(|&error| best.error <= error));
        for steps in 1..=4 {
            assert!((trainer.valuer.value(&*state(steps).code).log(0.7) - steps as f32).abs() < 0.4);
        }
    }
}

//! Trains the LSTM autoencoder on the terms of recorded goals.

use anyhow::Result;
use proofmend_learn::{Autoencoder, Encoder};
use proofmend_run::Key;
use rustc_hash::FxHashSet;

use super::{Course, School};
use crate::corpus;
use crate::guide::{Goal, Vocabulary};

/// Adam's step size in each pass.
const RATES: [f32; 6] = [0.008, 0.008, 0.006, 0.004, 0.002, 0.001];
/// The most terms that are trained on.
const TERMS: usize = 100_000;
/// One term in this many is kept out of training, to measure the result.
const HELD_OUT: usize = 25;
/// The share of the time left that the passes may take.
const SHARE: f32 = 0.4;

/// The vocabulary of these files, and an encoder for it.
pub fn train(school: &School, courses: &[Course]) -> Result<(Vocabulary, Encoder)> {
    let steps = courses.iter().flat_map(|course| &course.lesson.trace.proofs).flat_map(|proof| &proof.steps);
    let (goals, seed) = (steps.map(|step| Goal::new(&step.goal)), school.training.seed);
    let (vocabulary, mut seen) = (Vocabulary::of(goals.clone()), FxHashSet::default());
    let mut terms: Vec<_> =
        goals.flat_map(|goal| vocabulary.spell(&goal)).filter(|term| seen.insert(term.clone())).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut terms);
    terms.truncate(TERMS);
    let (held_out, rest) = terms.split_at(terms.len() / HELD_OUT);

    let key = Key::of(&("autoencoder", env!("CARGO_PKG_VERSION"), &terms, seed));
    let (mut curve, mut autoencoder) =
        school.job.store.artifact(key).unwrap_or_else(|| (Vec::new(), Autoencoder::new(seed)));
    let reserve = school.left().mul_f32(1.0 - SHARE);
    for (pass, rate) in RATES.into_iter().enumerate().skip(curve.len()) {
        school.go_on()?;
        school.begin(format!("autoencoder: pass {} of {}", pass + 1, RATES.len()));
        let loss = autoencoder.pass(rest, rate, seed.wrapping_add(pass as u64)).loss;
        let right = 100.0 * autoencoder.pass(held_out, 0.0, seed).accuracy;
        school
            .note(format!("autoencoder: pass {}: loss {loss:.3}; {right:.1}% of held-out tokens come back", pass + 1));
        curve.push(loss);
        corpus::keep(school.job, key, &(&curve, &autoencoder));
        if school.left() < reserve && curve.len() < RATES.len() {
            school.note("autoencoder: its share of the budget is used up: run the same command to go on");
            break;
        }
    }
    school.curve("autoencoder: loss, by pass", curve);
    Ok((vocabulary, autoencoder.encoder()))
}

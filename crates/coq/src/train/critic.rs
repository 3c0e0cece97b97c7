//! Trains the critic on the default search's own runs.

use std::time::Duration;

use anyhow::Result;
use proofmend_learn::{FEATURES, Valuer, ValuerTrainer, cross_entropy};
use proofmend_run::Key;

use super::{Course, Errand, School};
use crate::explore::{self, Example, Guide};
use crate::guide::{Brief, Model};
use crate::method::Setup;

/// The time for one search.
const SEARCH: Duration = Duration::from_millis(700);
/// A proof gives a search from its statement and from this many goals inside it.
const INNER_GOALS: usize = 2;
/// About what the searches in one proof take together.
const PROOF_COST: Duration = Duration::from_millis(900);
/// A file is not worth running for fewer proofs than this many times the square root of its number.
const LEAST_PROOFS: f32 = 2.5;
const PRACTICE_SHARE: f32 = 0.95;
/// One proof in this many is kept out of training, to measure the result.
const HELD_OUT: usize = 10;
const PASSES: usize = 6;
const RATE: f32 = 0.02;
const DROPOUT: f32 = 0.15;

/// The examples of each proof that was practised on, of which the budget allows the `affordable` share.
pub(super) fn practise(
    school: &School,
    courses: &[Course],
    model: &Model,
    affordable: f32,
) -> Result<Vec<Vec<Example>>> {
    let errand = || Errand::Practise(affordable).with(Some(model));
    let purpose = Key::of(&("practice", env!("CARGO_PKG_VERSION"), school.training.seed, &model.ids[..2]));
    let files = school.each(("practising", Some(&errand)), courses, PRACTICE_SHARE, |course, in_time, cpu| {
        let (proofs, mut random) = (&course.lesson.trace.proofs, school.random(course.source));
        let count = proofs.len() as f32;
        let quota = (affordable * count).max(LEAST_PROOFS * count.sqrt()).min(count) as usize;
        let mut chosen = random.choose_multiple((0..proofs.len()).filter(|&at| !proofs[at].steps.is_empty()), quota);
        chosen.sort_unstable();
        let mut recollection = None;
        let visited = school.tour(course, (purpose, &chosen), (in_time, cpu), &mut |session, number, sites| {
            let knowledge = recollection.get_or_insert_with(|| course.lesson.recollection()).before(number);
            let brief = Brief::new(&proofs[number].name, Setup::DEFAULT, school.job.settings.shape);
            let (mut starts, mut examples) = (random.choose_multiple(1..sites.len(), INNER_GOALS), Vec::new());
            starts.sort_unstable();
            for site in starts.into_iter().rev().chain([0]).map(|start| sites[start]) {
                session.seek(site.mark);
                examples.extend(explore::practise(session, site.goal, Guide::new(knowledge, &brief, model), SEARCH)?);
            }
            Ok(vec![examples])
        });
        Some(visited?.0)
    })?;
    Ok(files.into_iter().flatten().collect())
}

fn loss(critic: &Valuer, examples: &[&Example]) -> f32 {
    let loss =
        |Example { query, proved }: &Example| cross_entropy(query.prior + query.correction(critic), f32::from(*proved));
    examples.iter().map(|example| f64::from(loss(example))).sum::<f64>() as f32 / examples.len().max(1) as f32
}

/// Keeps the pass that does best on held-out proofs, which may be none.
pub fn train(school: &School, courses: &[Course], model: &mut Model) -> Result<()> {
    let seed = school.training.seed;
    if school.training.from_scratch {
        (model.critic, model.ids[1]) = (Valuer::new(FEATURES, seed), Key::of("untrained"));
    }
    let all: usize = courses.iter().map(|course| course.lesson.trace.proofs.len()).sum();
    let affordable = school.training.budget.div_duration_f32(PROOF_COST) / all as f32;
    let (proofs, mut random) = (practise(school, courses, model, affordable)?, fastrand::Rng::with_seed(seed));
    let part = |held_out: bool| proofs.iter().enumerate().filter(move |(at, _)| (at % HELD_OUT == 0) == held_out);
    let [held_out, mut rest] = [true, false].map(|which| part(which).flat_map(|(_, all)| all).collect::<Vec<_>>());
    let mut curve = vec![loss(&model.critic, &held_out)];
    let mut trainer = ValuerTrainer::new(model.critic.clone(), RATE, DROPOUT, seed);
    for pass in 1..=PASSES {
        school.go_on()?;
        school.begin(format!("critic: pass {pass} of {PASSES}"));
        random.shuffle(&mut rest);
        for Example { query, proved } in &rest {
            trainer.step(&*query.features, query.prior, f32::from(*proved));
        }
        let now = loss(&trainer.valuer, &held_out);
        if curve.iter().all(|&before| now < before) {
            model.critic = trainer.valuer.clone();
        }
        curve.push(now);
    }
    let (count, least) = (rest.len() + held_out.len(), curve.iter().copied().fold(f32::MAX, f32::min));
    school.note(format!(
        "critic: {count} examples from {} proofs; held-out loss {:.4}, then {least:.4}",
        proofs.len(),
        curve[0]
    ));
    school.curve("critic: held-out loss, by pass", curve);
    Ok(())
}

//! QEDCartographer's training: tasks, supervised pre-training, and then actors on Coq that feed
//! one learner.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, ensure};
use proofmend_learn::{Exchange, Learner, Progress, State};
use proofmend_run::{Key, interrupt};
use proofmend_search::Order;

use super::tasks::Task;
use super::{Course, School, encoder};
use crate::explore::{self, Guide};
use crate::guide::{Brief, Model, Values};
use crate::method::Setup;

const GAMMA: f32 = 0.7;
/// Actors get the tasks of these lengths: shorter ones teach little, and longer ones take long.
const ACTED_LENGTHS: RangeInclusive<usize> = 3..=5;
/// The shares of the time left for finding tasks, and then for acting.
const SURVEY_SHARE: f32 = 0.45;
const ACTING_SHARE: f32 = 0.97;

/// One actor: it runs a file, and plays the file's tasks on the way. Each is shown up to its last
/// step first, then up to the step before, and so on back to its start. Experience that the store
/// already has is handed in without Coq; it holds for any γ.
fn act(
    school: &School,
    (course, tasks): &(&Course, Vec<Task>),
    (brief, model): (&Brief, &Model),
    learner: &dyn Exchange,
    time: (bool, &mut Duration),
) -> Option<()> {
    let mut starts = BTreeMap::<usize, BTreeSet<usize>>::new();
    for task in tasks.iter().filter(|task| ACTED_LENGTHS.contains(&task.steps.len())) {
        starts.entry(task.proof).or_default().extend(task.steps.clone());
    }
    let networks = (model.ids[0], model.values.encoder_id());
    let purpose =
        Key::of(&("acting", env!("CARGO_PKG_VERSION"), school.training.seed, networks, brief.shape.width, &starts));
    let chosen: Vec<usize> = starts.keys().copied().collect();
    let (mut random, mut recollection, mut values) = (school.random(course.source), None, model.values.clone());
    values.valuer = learner.trade(&[]);
    let (experience, stored) = school.tour(course, (purpose, &chosen), time, &mut |session, number, sites| {
        let knowledge = recollection.get_or_insert_with(|| course.lesson.recollection()).before(number);
        let brief = Brief { theorem: course.lesson.trace.proofs[number].name.clone(), ..brief.clone() };
        let mut all = Vec::new();
        for site in starts[&number].iter().rev().map(|&start| sites[start]) {
            session.seek(site.mark);
            let guide = Guide { values: &values, ..Guide::new(knowledge, &brief, model) };
            let experience = explore::act(session, site.goal, guide, &mut random)?;
            values.valuer = learner.trade(&experience);
            all.extend(experience);
        }
        Ok(all)
    })?;
    if stored {
        learner.trade(&experience);
    }
    Some(())
}

fn train(school: &School, courses: &[Course], model: &mut Model, subproofs: bool) -> Result<()> {
    let (shape, seed) = (school.job.settings.shape, school.training.seed);
    let (gamma, brief) = (shape.gamma.unwrap_or(GAMMA), Brief::new("", Setup::paper(Order::Greedy), shape));
    if school.training.from_scratch {
        let (vocabulary, encoder) = encoder::train(school, courses)?;
        model.values = Values::new(vocabulary, encoder, gamma);
    }
    let surveyed = school.each("finding tasks", courses, SURVEY_SHARE, |course, in_time, cpu| {
        school.tasks(course, (&brief, model), subproofs, (in_time, cpu)).map(|(tasks, count)| ((course, tasks), count))
    })?;
    let obligations: usize = surveyed.iter().map(|(_, count)| count).sum();
    let files: Vec<(&Course, Vec<Task>)> = surveyed.into_iter().map(|(file, _)| file).collect();
    let tasks = files.iter().flat_map(|(_, tasks)| tasks);
    let known: Vec<(State, u32)> = tasks.clone().map(|task| (task.state.clone(), task.steps.len() as u32)).collect();
    let acted = tasks.filter(|task| ACTED_LENGTHS.contains(&task.steps.len())).count();
    school.note(format!("the predictor reaches {} of {obligations} obligations; actors get {acted}", known.len()));
    ensure!(
        !known.is_empty(),
        "no proof is made of the predictor's first {} candidates; try a greater --width",
        shape.width
    );

    let mut curve = Vec::new();
    let (trial, trainer) = proofmend_learn::pretrain(&known, gamma, seed, |trial| {
        curve.push(trial.error);
        school.begin(format!("pre-training: {trial}"));
        !interrupt::requested() && !school.left().is_zero()
    });
    school.note(format!("pre-training: the best of {} trials has {trial}", curve.len()));
    school.curve("pre-training: held-out squared error, by trial", curve);

    let (learner, curve) = (Mutex::new(Learner::new(trainer, gamma, known, seed)), Mutex::new(Vec::new()));
    school.each("acting", &files, ACTING_SHARE, |file, in_time, cpu| {
        act(school, file, (&brief, model), &learner, (in_time, cpu))?;
        curve.lock().unwrap().extend(learner.lock().unwrap().progress().error);
        Some(())
    })?;
    let mut learner = learner.into_inner().unwrap();
    let Progress { buffers: [replay, proved, dead], .. } = learner.progress();
    school.note(format!("acting: the buffers hold {replay} transitions, {proved} true targets and {dead} dead ends"));
    school.curve("acting: squared distance from the targets, by file", curve.into_inner().unwrap());
    (model.values.valuer, model.values.gamma) = (learner.valuer().clone(), gamma);
    Ok(())
}

/// Trains the value model on every obligation inside the proofs.
pub fn train_on_subproofs(school: &School, courses: &[Course], model: &mut Model) -> Result<()> {
    train(school, courses, model, true)
}

/// Trains it on whole theorems only.
pub fn train_on_theorems(school: &School, courses: &[Course], model: &mut Model) -> Result<()> {
    train(school, courses, model, false)
}

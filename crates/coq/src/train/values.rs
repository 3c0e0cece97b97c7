//! QEDCartographer's training: tasks, supervised pre-training, and then actors on Coq that feed
//! one learner.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, ensure};
use proofmend_core::Source;
use proofmend_learn::{Exchange, Experience, Learner, Progress, State, Valuer};
use proofmend_run::{Key, interrupt};
use proofmend_search::Order;

use super::tasks::Task;
use super::{Course, Errand, School, encoder};
use crate::explore::{self, Guide};
use crate::guide::{Brief, Model, Values};
use crate::method::Setup;

const GAMMA: f32 = 0.7;
/// Actors get the tasks of these lengths: shorter ones teach little, and longer ones take long.
const ACTED_LENGTHS: RangeInclusive<usize> = 3..=5;
/// The shares of the time left for finding tasks, and then for acting.
const SURVEY_SHARE: f32 = 0.45;
const ACTING_SHARE: f32 = 0.97;

/// A file with its tasks.
struct Surveyed<'s> {
    course: &'s Course<'s>,
    tasks: Vec<Task>,
    /// How many there were before filtering.
    obligations: usize,
}

impl AsRef<Source> for Surveyed<'_> {
    fn as_ref(&self) -> &Source {
        self.course.source
    }
}

/// The learner as an actor on another machine has it: its weights at the start of the job.
struct Snapshot<'s>(&'s Valuer);

impl Exchange for Snapshot<'_> {
    fn trade(&self, _: &[Experience]) -> Valuer {
        self.0.clone()
    }
}

/// One actor: it runs a file, and plays the file's tasks on the way. Each is shown up to its last
/// step first, then up to the step before, and so on back to its start. Experience that the store
/// already has is handed in without Coq; it holds for any γ.
fn act(
    school: &School,
    Surveyed { course, tasks, .. }: &Surveyed,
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

fn brief(school: &School) -> Brief {
    Brief::new("", Setup::paper(Order::Greedy), school.job.settings.shape)
}

fn survey<'s>(school: &School, courses: &'s [Course], model: &Model, subproofs: bool) -> Result<Vec<Surveyed<'s>>> {
    let (brief, errand) = (brief(school), || Errand::Values { subproofs, acts: false }.with(Some(model)));
    school.each(("finding tasks", Some(&errand)), courses, SURVEY_SHARE, |course, in_time, cpu| {
        let (tasks, obligations) = school.tasks(course, (&brief, model), subproofs, (in_time, cpu))?;
        Some(Surveyed { course, tasks, obligations })
    })
}

/// The part of one job of a cluster.
pub(super) fn assist(school: &School, courses: &[Course], model: &Model, subproofs: bool, acts: bool) -> Result<()> {
    for file in survey(school, courses, model, subproofs)?.iter().filter(|_| acts) {
        act(school, file, (&brief(school), model), &Snapshot(&model.values.valuer), (true, &mut Duration::default()));
    }
    Ok(())
}

fn train(school: &School, courses: &[Course], model: &mut Model, subproofs: bool) -> Result<()> {
    let (shape, seed) = (school.job.settings.shape, school.training.seed);
    let (gamma, brief) = (shape.gamma.unwrap_or(GAMMA), brief(school));
    if school.training.from_scratch {
        let (vocabulary, encoder) = encoder::train(school, courses)?;
        model.values = Values::new(vocabulary, encoder, gamma);
    }
    let files = survey(school, courses, model, subproofs)?;
    let obligations: usize = files.iter().map(|file| file.obligations).sum();
    let tasks = files.iter().flat_map(|file| &file.tasks);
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
    let errand = || {
        let mut values = model.values.clone();
        values.valuer = learner.trade(&[]);
        let present = Model { chooser: model.chooser.clone(), critic: model.critic.clone(), values, ids: model.ids };
        Errand::Values { subproofs, acts: true }.with(Some(&present))
    };
    school.each(("acting", Some(&errand)), &files, ACTING_SHARE, |file, in_time, cpu| {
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

//! `proofmend learn`: fits the models to how the provers fare on the user's goals.
//!
//! What each goal showed is kept in the store, so a run that was stopped goes on where it was.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, RwLock};

use anyhow::{Result, ensure};
use proofmend_core::{Event, Job, Outcome, Source, Stop, Training};
use proofmend_run::{Key, interrupt, thread_cpu};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::crew::{self, File};
use crate::explore::{Experience, Explorer, Practice, SLICE_FEATURES, Setup};
use crate::guide::model::{FORMAT, Model};
use crate::lab::{Lab, Site};
use crate::tool::install::Install;
use crate::where4::{Ranker, Sample, Variant};

/// What each method trains: the default search's model, or a forest.
const METHODS: &[(&str, Option<Variant>)] = &[
    ("default", None),
    ("where4", Some(Variant { discretised: false, weighted: false })),
    ("where4-weighted", Some(Variant { discretised: false, weighted: true })),
    ("where4-discretised", Some(Variant { discretised: true, weighted: false })),
    ("where4-discretised-weighted", Some(Variant { discretised: true, weighted: true })),
];
/// The share of the budget that goes into goals, and not into the last fit.
const PRACTICE_SHARE: f32 = 0.93;
/// The time limit of each pass over the goals, in units of `--timeout`. After the first, a pass takes only
/// the goals whose provers ran for more than this share of the limit before.
const PASSES: [f32; 3] = [1.0, 4.0, 4.0];
const HARD: f32 = 0.4;
/// The model is fitted anew whenever the observations have grown by this part of them, and this many.
const GROWTH: (usize, usize) = (3, 2000);

struct School<'a> {
    install: Install,
    job: &'a Job<'a>,
    training: &'a Training,
    /// In a seeded order.
    sources: Vec<&'a Source>,
    spent: Mutex<f32>,
}

impl School<'_> {
    fn has_time(&self) -> bool {
        *self.spent.lock().unwrap() < PRACTICE_SHARE * self.training.budget.as_secs_f32() && !interrupt::requested()
    }

    /// Hands `take` what `study` makes of each goal, from the store where it can. Says whether no goal was left out.
    fn each<T: Serialize + DeserializeOwned + Send>(
        &self,
        pass: impl Serialize + Sync,
        skips: impl Fn(&Source) -> bool + Sync,
        study: impl for<'a> Fn(&File<'a>, &mut Lab<'a>, usize) -> Result<T, Stop> + Sync,
        take: impl Fn(&Source, usize, T) + Sync,
    ) -> bool {
        let (Job { settings, store, report, .. }, whole) = (self.job, Mutex::new(true));
        let provers: Vec<Key> = self.install.provers.iter().map(|prover| prover.id).collect();
        let key = |source: &Source| {
            Key::of(&(
                "why3 lessons",
                FORMAT,
                SLICE_FEATURES,
                &pass,
                &provers,
                settings.timeout,
                Key::of_bytes(source.text.as_bytes()),
            ))
        };
        // Each root's lesson, where it has one.
        let stored = |source: &Source| store.artifact::<Vec<Option<T>>>(key(source));
        let hand_over = |source: &Source, lessons: Vec<Option<T>>| {
            lessons
                .into_iter()
                .enumerate()
                .for_each(|(root, lesson)| lesson.into_iter().for_each(|lesson| take(source, root, lesson)));
        };
        let needs_work = |source: &Source| {
            let lessons = stored(source);
            let wanted = lessons.as_ref().is_none_or(|lessons| lessons.iter().any(Option::is_none));
            let works = wanted && self.has_time();
            *whole.lock().unwrap() &= works || !wanted;
            lessons.filter(|_| !works).into_iter().for_each(|lessons| hand_over(source, lessons));
            works
        };
        let site = Site::new(settings, store, self.training.jobs);
        crew::each_file(
            &self.install,
            &site,
            self.sources.iter().copied().filter(|source| !skips(source)),
            needs_work,
            |source, file| {
                let file = match file {
                    Ok(file) => file,
                    Err(fault) => {
                        return report(Event::Outcome(Arc::new(source.clone()), Box::new(Outcome::error("", fault))));
                    }
                };
                report(Event::Started(source.path.display().to_string()));
                let mut lessons = stored(source).unwrap_or_default();
                lessons.resize_with(file.roots.len(), || None);
                let missing: Vec<usize> = (0..lessons.len()).filter(|&root| lessons[root].is_none()).collect();
                let studied = file.each_goal(&missing, |lab, root| {
                    let lesson = self.has_time().then(|| study(file, lab, root).ok()).flatten();
                    *self.spent.lock().unwrap() += lab.used();
                    *whole.lock().unwrap() &= lesson.is_some();
                    lesson
                });
                studied.into_iter().for_each(|(root, lesson)| lessons[root] = lesson);
                if let Err(error) = store.keep(key(source), &lessons) {
                    report(Event::Note(format!("cannot keep what {} showed: {error:#}", source.path.display())));
                }
                hand_over(source, lessons);
            },
        );
        whole.into_inner().unwrap()
    }

    fn finish(&self, whole: bool, seen: usize) -> Result<()> {
        ensure!(!interrupt::requested(), "interrupted: run the same command to go on");
        ensure!(seen > 0, "the files hold no goal to learn from");
        if !whole {
            (self.job.report)(Event::Note("the budget did not cover every goal: run the same command to go on".into()));
        }
        Ok(())
    }

    fn where4(&self, variant: Variant) -> Result<()> {
        // Provers for strings run only on some files, and a forest needs every cost.
        let names = |source: &Source| {
            self.install.provers_for(source, false).iter().map(|prover| prover.name.to_string()).collect::<Vec<_>>()
        };
        let provers: Vec<String> = self
            .install
            .provers
            .iter()
            .filter(|prover| prover.name.alternative.is_empty())
            .map(|prover| prover.name.to_string())
            .collect();
        let samples = Mutex::new(Vec::new());
        let whole = self.each(
            "where4",
            |_| false,
            |_, lab, root| Sample::measure(lab, root),
            |source, _, mut sample: Sample| {
                let mut ran = names(source).into_iter();
                sample.answers.retain(|_| ran.next().is_some_and(|name| provers.contains(&name)));
                samples.lock().unwrap().push(sample);
            },
        );
        let mut samples = samples.into_inner().unwrap();
        if self.training.errand.is_some() {
            return Ok(());
        }
        self.finish(whole, samples.len())?;
        samples.sort_by(|a, b| a.features.partial_cmp(&b.features).expect("features are numbers"));
        (self.job.report)(Event::Note(format!("the forest is fitted to {} goals", samples.len())));
        Ranker::fit(&provers, &samples, self.job.settings.timeout.as_secs_f32(), variant, self.training.seed)
            .save(&self.training.out)
    }

    /// `base` with the trees that `seen` calls for, and the curves of their losses on held-out files.
    fn fit(&self, base: &Model, seen: &Experience) -> (Model, [Vec<f32>; 2]) {
        let start = thread_cpu();
        let (slices, first) = base.slices.extended(&seen.slices, self.training.seed);
        let (steps, second) = base.steps.extended(&seen.steps, self.training.seed);
        *self.spent.lock().unwrap() += (thread_cpu() - start).as_secs_f32();
        (Model { slices, steps }, [first, second])
    }

    fn search(&self) -> Result<()> {
        let Training { seed, from_scratch, .. } = *self.training;
        let base = if from_scratch { Model::default() } else { Model::load(self.job.settings.model.as_deref())? };
        let (model, seen, fitted) =
            (RwLock::new(Arc::new(base.clone())), Mutex::new(Experience::default()), Mutex::new(0));
        let (mut whole, mut goals) = (true, Mutex::new(0));
        // The roots of each file that a later pass takes.
        let mut hard: Option<HashMap<PathBuf, HashSet<usize>>> = None;
        for (pass, factor) in (0u64..).zip(PASSES) {
            let limit = factor * self.job.settings.timeout.as_secs_f32();
            let practise = |file: &File<'_>, root: usize| {
                let count = seen.lock().unwrap().slices.len();
                if let Ok(mut fitted) = fitted.try_lock()
                    && count > *fitted + (*fitted / GROWTH.0).max(GROWTH.1)
                {
                    let seen = seen.lock().unwrap().clone();
                    let fresh = self.fit(&base, &seen).0;
                    (*model.write().unwrap(), *fitted) = (Arc::new(fresh), count);
                }
                let group = Key::of_bytes(file.workspace.source.text.as_bytes()).short();
                (model.read().unwrap().clone(), Practice { seed: Key::of(&(seed, pass, group, root)).short(), group })
            };
            let still_hard = Mutex::new(HashMap::<_, HashSet<_>>::new());
            let covered = self.each(
                (seed, pass),
                |source| hard.as_ref().is_some_and(|hard| !hard.contains_key(&source.path)),
                |file, lab, root| {
                    if hard.as_ref().is_some_and(|hard| !hard[&file.workspace.source.path].contains(&root)) {
                        return Ok(Experience::default());
                    }
                    lab.limit = limit;
                    let before = lab.spent();
                    let (model, practice) = practise(file, root);
                    lab.excuse(lab.spent() - before);
                    let mut explorer =
                        Explorer::new(lab, &model, &file.memory, Setup::ALL, root, &file.roots[root].name)
                            .practising(practice);
                    match explorer.run(None, None).0 {
                        Some(Stop::Interrupted) => Err(Stop::Interrupted),
                        _ => Ok(explorer.experience()),
                    }
                },
                |source, root, lesson: Experience| {
                    if lesson.slices.iter().map(|slice| slice.seconds).sum::<f32>() >= HARD * limit {
                        still_hard.lock().unwrap().entry(source.path.clone()).or_default().insert(root);
                    }
                    *goals.lock().unwrap() += usize::from(!lesson.slices.is_empty());
                    let mut seen = seen.lock().unwrap();
                    seen.slices.extend(lesson.slices);
                    seen.steps.extend(lesson.steps);
                },
            );
            whole &= covered || pass > 0;
            hard = Some(still_hard.into_inner().unwrap());
        }
        if self.training.errand.is_some() {
            return Ok(());
        }
        self.finish(whole, *goals.get_mut().unwrap())?;
        let seen = seen.into_inner().unwrap();
        let (model, [slices, steps]) = self.fit(&base, &seen);
        let (searches, report) = (goals.into_inner().unwrap(), self.job.report);
        report(Event::Note(format!(
            "{searches} searches gave {} time slices and {} transformations",
            seen.slices.len(),
            seen.steps.len()
        )));
        if slices.is_empty() {
            report(Event::Note(
                "the model is unchanged: there are too few files to hold some out and measure a gain".into(),
            ));
        }
        report(Event::Curve("held-out loss of time slices", slices));
        report(Event::Curve("held-out loss of transformations", steps));
        model.save(&self.training.out)
    }
}

/// Trains, and writes the model at the end.
pub fn learn(sources: &[Source], job: &Job, training: &Training) -> Result<()> {
    let variant = training.choose("Why3", METHODS)?;
    let mut sources: Vec<&Source> = sources.iter().collect();
    fastrand::Rng::with_seed(training.seed).shuffle(&mut sources);
    let (install, budget) = (Install::with_provers()?, training.budget.mul_f32(PRACTICE_SHARE));
    let spent = job.cluster.map(|cluster| cluster.in_waves(&sources, budget, &mut |_| Ok(Vec::new()))).transpose()?;
    let school = School { install, job, training, sources, spent: Mutex::new(spent.unwrap_or_default().as_secs_f32()) };
    variant.map_or_else(|| school.search(), |variant| school.where4(variant))
}

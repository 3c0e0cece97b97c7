//! `proofmend learn`: fits the models to finished proofs.
//!
//! What is slow is kept in the store file by file, so a run that was stopped goes on where it was.

mod critic;
mod encoder;
mod errand;
mod predictor;
mod tasks;
mod tour;
mod values;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use proofmend_core::{Diagnostic, Event, Job, Outcome, Source, Stop, Training};
use proofmend_run::{Pool, interrupt, thread_cpu};

use self::errand::Errand;
use crate::corpus::File;
use crate::guide::Model;
use crate::install::Install;
use crate::lesson::Lesson;

type Stage = fn(&School, &[Course], &mut Model) -> Result<()>;

/// What each method trains.
const METHODS: &[(&str, &[Stage])] = &[
    ("default", &[predictor::train, critic::train]),
    ("predictor", &[predictor::train]),
    ("critic", &[critic::train]),
    ("qedcartographer", &[values::train_on_subproofs]),
    ("no-subproofs", &[values::train_on_theorems]),
];
/// The share of the budget that may go into reading the proofs.
const READING_SHARE: f32 = 0.85;

/// Gives the bytes of an errand for a cluster's tasks.
type Packer<'a> = &'a dyn Fn() -> Result<Vec<u8>>;

/// A file that was read.
struct Course<'a> {
    source: &'a Source,
    file: File,
    lesson: Lesson,
}

impl AsRef<Source> for Course<'_> {
    fn as_ref(&self) -> &Source {
        self.source
    }
}

/// What the stages of one training share.
struct School<'a> {
    job: &'a Job<'a>,
    training: &'a Training,
    /// The calling thread's clock at the start.
    start: Duration,
    /// The CPU time of the workers and their provers.
    spent: Mutex<Duration>,
}

impl School<'_> {
    fn note(&self, text: impl Into<String>) {
        (self.job.report)(Event::Note(text.into()));
    }

    fn begin(&self, what: impl Into<String>) {
        (self.job.report)(Event::Started(what.into()));
    }

    fn curve(&self, name: &'static str, points: Vec<f32>) {
        (self.job.report)(Event::Curve(name, points));
    }

    fn spent(&self) -> Duration {
        *self.spent.lock().unwrap()
    }

    /// The part of the budget that is not yet used.
    fn left(&self) -> Duration {
        self.training.budget.saturating_sub(self.spent() + thread_cpu() - self.start)
    }

    fn go_on(&self) -> Result<()> {
        ensure!(!interrupt::requested(), "interrupted: run the same command to go on");
        Ok(())
    }

    /// A generator that depends on the seed and a file, and not on the order of the work.
    fn random(&self, source: &Source) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.training.seed ^ source.text.len() as u64)
    }

    /// Has the workers do `work` on files, in a seeded order. It is told whether this share of the
    /// time left still lasts, and adds its prover's time to its last argument. Returns what it
    /// gave in the order of `items`, and says so if it passed over some.
    ///
    /// With an `errand`, a cluster first fills the store with what the work will look for.
    fn each<'i, I: AsRef<Source> + Sync, T: Send>(
        &self,
        (what, errand): (&str, Option<Packer>),
        items: &'i [I],
        share: f32,
        work: impl Fn(&'i I, bool, &mut Duration) -> Option<T> + Sync,
    ) -> Result<Vec<T>> {
        let limit = self.spent() + self.left().mul_f32(share);
        let (done, mut order) = (Mutex::new(Vec::new()), (0..items.len()).collect::<Vec<_>>());
        fastrand::Rng::with_seed(self.training.seed).shuffle(&mut order);
        let mut queue = order.iter().copied().enumerate().peekable();
        let mut work_up_to = |end: usize| {
            let pool = Pool::new(self.training.jobs);
            while let Some((count, number)) = queue.next_if(|next| next.0 < end) {
                let (done, work) = (&done, &work);
                pool.push(move |_| {
                    if !interrupt::requested() {
                        self.begin(format!("{what}: file {} of {}", count + 1, items.len()));
                        let (start, mut cpu, in_time) = (thread_cpu(), Duration::ZERO, self.spent() < limit);
                        let result = work(&items[number], in_time, &mut cpu);
                        done.lock().unwrap().extend(result.map(|result| (number, result)));
                        *self.spent.lock().unwrap() += cpu + thread_cpu() - start;
                    }
                });
            }
            pool.run();
        };
        if let Some((cluster, errand)) = self.job.cluster.zip(errand) {
            let sources: Vec<&Source> = order.iter().map(|&number| items[number].as_ref()).collect();
            let spent = cluster.in_waves(&sources, limit.saturating_sub(self.spent()), &mut |done| {
                work_up_to(done);
                errand()
            })?;
            *self.spent.lock().unwrap() += spent;
        }
        work_up_to(items.len());
        self.go_on()?;
        let mut done = done.into_inner().unwrap();
        if done.len() < items.len() {
            let (done, all) = (done.len(), items.len());
            self.note(format!("{what}: the budget covered {done} of {all} files: run the same command to go on"));
        }
        done.sort_by_key(|(number, _)| *number);
        Ok(done.into_iter().map(|(_, result)| result).collect())
    }

    /// Reads the files, from their stored replays where there are any.
    fn read<'s>(&self, sources: &'s [Source], install: &Install) -> Result<Vec<Course<'s>>> {
        let job = self.job;
        let read = |source: &'s Source, in_time: bool, cpu: &mut Duration| {
            let file = File::open(source, install, job)?;
            let lesson = match file.stored_lesson(job).map(Ok).or_else(|| in_time.then(|| file.lesson(job, cpu))) {
                None | Some(Err(Stop::Interrupted)) => return Ok(None),
                Some(lesson) => lesson.map_err(|stop| Diagnostic { span: 0..0, message: stop.to_string() })?,
            };
            if let Some((offset, message)) = &lesson.trace.fault {
                let (path, line, message) =
                    (source.path.display(), source.line(*offset), crate::trace::one_line(message));
                self.note(format!("{path}:{line}: only the proofs that check are learned from: {message}"));
            }
            Ok(Some(Course { source, file, lesson }))
        };
        let courses = self.each(
            ("reading", Some(&|| Errand::Read.with(None))),
            sources,
            READING_SHARE,
            |source, in_time, cpu| {
                let failed = |diagnostic| {
                    (job.report)(Event::Outcome(Arc::new(source.clone()), Box::new(Outcome::error("", diagnostic))));
                    Some(None)
                };
                read(source, in_time, cpu).map_or_else(failed, |course| course.map(Some))
            },
        )?;
        let has_steps = |course: &Course| course.lesson.trace.proofs.iter().any(|proof| !proof.steps.is_empty());
        Ok(courses.into_iter().flatten().filter(has_steps).collect())
    }
}

/// Trains, and writes the models at the end.
pub fn learn(sources: Vec<Source>, job: &Job, training: &Training) -> Result<()> {
    let stages = training.choose("Coq", METHODS)?;
    let (install, mut model) = (Install::find()?, Model::load(job.settings.model.as_deref())?);
    let school = School { job, training, start: thread_cpu(), spent: Mutex::default() };
    let courses = school.read(&sources, &install)?;
    if let Some(errand) = &training.errand {
        return Errand::run(errand, &school, &courses);
    }
    ensure!(!courses.is_empty(), "the files hold no finished proof to learn from");
    stages.iter().try_for_each(|stage| stage(&school, &courses, &mut model))?;
    model.save(&training.out)
}

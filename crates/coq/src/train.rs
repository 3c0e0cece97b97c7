//! `proofmend learn`: fits the predictor to finished proofs.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, ensure};
use proofmend_core::{Diagnostic, Event, Job, Outcome, Source, Stop, Training};
use proofmend_learn::{Answer, Chooser, Question, Trainer, best};
use proofmend_run::{Key, Pool, interrupt, thread_cpu};

use crate::corpus::{self, File};
use crate::guide::{self, Brief, Goal, Inquiry, Knowledge, Model, Premises, Sources, Stem};
use crate::install::Install;
use crate::lesson::Surroundings;
use crate::trace::Trace;

/// The share of the budget that may go into reading the proofs.
const READING_SHARE: f32 = 0.85;
/// The step size of each pass over the examples.
const RATES: [f32; 3] = [0.06, 0.05, 0.03];
/// One proof in this many is kept out of training, to measure the result.
const HELD_OUT: usize = 25;
/// A long proof repeats itself, and would drown the others.
const STEPS_OF_ONE_PROOF: usize = 40;

struct Example {
    question: Question,
    answer: Answer,
    held_out: bool,
}

/// Asks each step's question with just what a search would have known there.
fn examples(trace: &Trace, around: &Surroundings, random: &mut fastrand::Rng) -> Vec<Example> {
    let mut library = Premises::default();
    library.extend(&around.library);
    let order = trace.proofs.iter().enumerate().map(|(number, proof)| (guide::key(&proof.name), number)).collect();
    let mut knowledge = Knowledge { library, order, ..Knowledge::default() };
    let (mut examples, mut listings, mut listed) = (Vec::new(), around.local.iter(), 0);
    for (number, proof) in trace.proofs.iter().enumerate() {
        if number >= listed
            && let Some((proofs, statements)) = listings.next()
        {
            (listed, knowledge.local) = (*proofs, Premises::default());
            knowledge.local.extend(statements);
        }
        knowledge.now = number;
        let brief = Brief { theorem: proof.name.clone(), hints: Vec::new(), prefer: Vec::new(), sources: Sources::ALL };
        let (held_out, mut previous) = (random.usize(..HELD_OUT) == 0, None);
        for step in &proof.steps {
            let label = guide::label(&step.tactic);
            if let Some(label) = label.filter(|_| random.usize(..proof.steps.len()) < STEPS_OF_ONE_PROOF) {
                let goal = Goal::new(&step.goal);
                let mut inquiry = Inquiry::new(&goal, &knowledge, &brief, previous);
                inquiry.question.shrink();
                let answer = inquiry.answer(label);
                // Where the libraries were not listed, a lemma that is missing says nothing.
                if answer.argument.is_some() || !label.stem.takes_argument() || !around.library.is_empty() {
                    examples.push(Example { answer, question: inquiry.question, held_out });
                }
            }
            previous = label.map(|label| label.stem);
        }
        knowledge.memories[0].add(proof);
    }
    examples
}

/// The examples of a file, from its stored replay if there is one. Adds Coq's time to `cpu`.
fn read(
    source: &Source,
    install: &Install,
    job: &Job,
    seed: u64,
    cpu: &mut Duration,
) -> Result<Vec<Example>, Diagnostic> {
    let file = File::open(source, install, job)?;
    let (trace, around) = match file.stored_lesson(job).map_or_else(|| file.lesson(job, cpu), Ok) {
        Ok(lesson) => lesson,
        Err(Stop::Interrupted) => return Ok(Vec::new()),
        Err(stop) => return Err(Diagnostic { span: 0..0, message: stop.to_string() }),
    };
    if let Some((offset, message)) = &trace.fault {
        let (path, line, message) = (source.path.display(), source.line(*offset), crate::trace::one_line(message));
        (job.report)(Event::Note(format!("{path}:{line}: only the proofs that check are learned from: {message}")));
    }
    Ok(examples(&trace, &around, &mut fastrand::Rng::with_seed(seed ^ source.text.len() as u64)))
}

/// The percentages of held-out steps whose tactic and argument are the first choice, and in the first ten.
fn accuracy(chooser: &Chooser, examples: &[Example]) -> String {
    let ranks: Vec<Option<usize>> = (examples.iter().filter(|example| example.held_out))
        .map(|Example { question, answer, .. }| {
            let is_tactic = |answer: &Answer| answer.argument.is_some() || !Stem::ALL[answer.action].takes_argument();
            let tactics = chooser.odds(question).into_iter().filter(|(_, answer)| is_tactic(answer));
            best(tactics, 10).iter().position(|(_, guess)| guess == answer)
        })
        .collect();
    let within = |top: usize| {
        100.0 * ranks.iter().flatten().filter(|&&rank| rank < top).count() as f32 / ranks.len().max(1) as f32
    };
    format!(
        "of {} held-out steps, {:.1}% are the first choice and {:.1}% in the first ten",
        ranks.len(),
        within(1),
        within(10)
    )
}

/// Trains, and writes the model at the end. Replays and passes are kept in the store, so a
/// run that was stopped goes on where it was.
pub fn learn(sources: Vec<Source>, job: &Job, training: &Training) -> Result<()> {
    let (install, base) = (Install::find()?, Model::load(job.settings.model.as_deref())?);
    let note = |text: String| (job.report)(Event::Note(text));
    let (spent, lessons) = (Mutex::new(Duration::ZERO), Mutex::new(Vec::new()));
    let pool = Pool::new(training.jobs);
    for (number, source) in sources.iter().enumerate() {
        let (install, spent, lessons) = (&install, &spent, &lessons);
        pool.push(move |_| {
            if interrupt::requested() || *spent.lock().unwrap() > training.budget.mul_f32(READING_SHARE) {
                return;
            }
            (job.report)(Event::Started(source.path.display().to_string()));
            let (start, mut cpu) = (thread_cpu(), Duration::ZERO);
            let examples = read(source, install, job, training.seed, &mut cpu).unwrap_or_else(|diagnostic| {
                (job.report)(Event::Outcome(Arc::new(source.clone()), Box::new(Outcome::error("", diagnostic))));
                Vec::new()
            });
            lessons.lock().unwrap().push((number, Key::of(&source.text), examples));
            *spent.lock().unwrap() += cpu + thread_cpu() - start;
        });
    }
    pool.run();
    drop(pool);
    ensure!(!interrupt::requested(), "interrupted: run the same command to go on");
    let mut lessons = lessons.into_inner().unwrap();
    if lessons.len() < sources.len() {
        note(format!("the budget covered {} of {} files: run the same command to go on", lessons.len(), sources.len()));
    }
    lessons.sort_by_key(|lesson| lesson.0);
    let read: Vec<Key> = lessons.iter().map(|lesson| lesson.1).collect();
    let examples: Vec<Example> = lessons.into_iter().flat_map(|lesson| lesson.2).collect();
    ensure!(!examples.is_empty(), "the files hold no finished proof to learn from");

    let start = (!training.from_scratch).then_some(base);
    let key =
        Key::of(&("training", env!("CARGO_PKG_VERSION"), read, training.seed, start.as_ref().map(|model| model.id)));
    let start = start.map_or_else(|| Chooser::new(Stem::ALL.len(), training.seed), |model| model.chooser);
    note(format!("{} steps; before training, {}", examples.len(), accuracy(&start, &examples)));
    let (done, mut trainer) = job.store.artifact(key).unwrap_or_else(|| (0, Trainer::new(start)));
    let end = thread_cpu() + training.budget.saturating_sub(spent.into_inner().unwrap());
    for (pass, rate) in RATES.into_iter().enumerate().skip(done) {
        (job.report)(Event::Started(format!("pass {} of {}", pass + 1, RATES.len())));
        let mut random = fastrand::Rng::with_seed(training.seed.wrapping_add(pass as u64));
        let mut order: Vec<&Example> = examples.iter().filter(|example| !example.held_out).collect();
        random.shuffle(&mut order);
        let mut loss = 0.0;
        for example in &order {
            ensure!(!interrupt::requested(), "interrupted: run the same command to go on");
            loss += trainer.step(&example.question, example.answer, rate, &mut random) / order.len() as f32;
        }
        corpus::keep(job, key, &(pass + 1, &trainer));
        note(format!("pass {}: loss {loss:.3}; {}", pass + 1, accuracy(&trainer.chooser, &examples)));
        if thread_cpu() > end && pass + 1 < RATES.len() {
            note("the budget is used up: run the same command to go on".into());
            break;
        }
    }
    Model::save(&trainer.chooser, &training.out)
}

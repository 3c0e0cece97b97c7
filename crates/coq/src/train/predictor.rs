//! Fits the predictor to the steps of people's proofs.

use anyhow::{Result, ensure};
use proofmend_learn::{Answer, Chooser, Question, Trainer, best};
use proofmend_run::Key;

use super::{Course, School};
use crate::corpus;
use crate::guide::{self, Brief, Goal, Inquiry, Model, Stem};
use crate::lesson::Lesson;
use crate::method::Setup;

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
fn examples(lesson: &Lesson, random: &mut fastrand::Rng) -> Vec<Example> {
    let (mut examples, mut recollection) = (Vec::new(), lesson.recollection());
    for (number, proof) in lesson.trace.proofs.iter().enumerate() {
        let (knowledge, brief) =
            (recollection.before(number), Brief::new(&proof.name, Setup::DEFAULT, Default::default()));
        let (held_out, mut previous) = (random.usize(..HELD_OUT) == 0, None);
        for step in &proof.steps {
            let label = guide::label(&step.tactic);
            if let Some(label) = label.filter(|_| random.usize(..proof.steps.len()) < STEPS_OF_ONE_PROOF) {
                let goal = Goal::new(&step.goal);
                let mut inquiry = Inquiry::new(&goal, knowledge, &brief, previous);
                inquiry.question.shrink();
                let answer = inquiry.answer(label);
                // Where the libraries were not listed, a lemma that is missing says nothing.
                if answer.argument.is_some() || !label.stem.takes_argument() || !lesson.around.library.is_empty() {
                    examples.push(Example { answer, question: inquiry.question, held_out });
                }
            }
            previous = label.map(|label| label.stem);
        }
    }
    examples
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

/// Each pass is kept in the store.
pub fn train(school: &School, courses: &[Course], model: &mut Model) -> Result<()> {
    let (seed, from_scratch) = (school.training.seed, school.training.from_scratch);
    let ask = |course: &Course, _, _: &mut _| Some(examples(&course.lesson, &mut school.random(course.source)));
    let examples: Vec<Example> = school.each(("asking", None), courses, 1.0, ask)?.into_iter().flatten().collect();
    ensure!(!examples.is_empty(), "the files hold no finished proof to learn from");

    let read: Vec<Key> = courses.iter().map(|course| Key::of(&course.source.text)).collect();
    let key = Key::of(&("predictor", env!("CARGO_PKG_VERSION"), read, seed, (!from_scratch).then_some(model.ids[0])));
    let start = if from_scratch { Chooser::new(Stem::ALL.len(), seed) } else { model.chooser.clone() };
    school.note(format!("{} steps; before training, {}", examples.len(), accuracy(&start, &examples)));
    let (mut curve, mut trainer) = school.job.store.artifact(key).unwrap_or_else(|| (Vec::new(), Trainer::new(start)));
    for (pass, rate) in RATES.into_iter().enumerate().skip(curve.len()) {
        school.begin(format!("pass {} of {}", pass + 1, RATES.len()));
        let mut random = fastrand::Rng::with_seed(seed.wrapping_add(pass as u64));
        let mut order: Vec<&Example> = examples.iter().filter(|example| !example.held_out).collect();
        random.shuffle(&mut order);
        let mut loss = 0.0;
        for example in &order {
            school.go_on()?;
            loss += trainer.step(&example.question, example.answer, rate, &mut random) / order.len() as f32;
        }
        curve.push(loss);
        corpus::keep(school.job, key, &(&curve, &trainer));
        school.note(format!("pass {}: loss {loss:.3}; {}", pass + 1, accuracy(&trainer.chooser, &examples)));
        if school.left().is_zero() && curve.len() < RATES.len() {
            school.note("the budget is used up: run the same command to go on");
            break;
        }
    }
    (model.chooser, model.ids[0]) = (trainer.chooser, Key::of(&(key, curve.len())));
    school.curve("predictor: loss, by pass", curve);
    Ok(())
}

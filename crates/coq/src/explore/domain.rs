//! Coq goals and tactics as the search sees them.
//!
//! A goal is a number in a proof state, and a state is a tactic run on an earlier one. States are
//! made only for goals that the search opens; `Back` gets to the parent without losing the others.

use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use proofmend_core::{Budget, Stop};

use proofmend_search::{Domain, Effect, Identity, Move, Subgoal, Valued};

use super::batch::{Attempt, Left, Runner, Trial};
use super::pace::{self, Pace};
use super::record::Try;
use crate::guide::{
    self, Arrival, Brief, Candidate, Codes, Goal, Knowledge, Model, Proposal, Query, Scene, Theories, Values,
};
use crate::method::Estimator;
use crate::session::{Mark, Session};
use crate::trace::GoalText;

/// Each sentence costs Coq more the more it holds, so all states are dropped after this many.
const STATES: usize = 400;
/// A tactic that overruns gets this many times as long, up to the longest slice.
const SLICE_GROWTH: u32 = 6;
const LONGEST_SLICE: Duration = Duration::from_secs(10);
/// Tuned: the share of its likelihood that a tactic keeps each time it overruns.
const AFTER_OVERRUN: f32 = 0.3;
/// Tuned: the cost of each further goal that shares existential variables with the first.
const ENTANGLED_COST: f32 = 1.0;
/// Tuned: the part of an estimate that stands for the first step, whose own cost then takes over.
const FIRST_STEP_COST: f32 = 0.8;
/// Tuned: how much following an earlier proof lowers the estimate of the goals that a step leaves.
const TRAIL_TRUST: f32 = 0.6;
/// Tuned: the share of the critic's corrections that is taken. It has seen only proofs that the
/// search found, so in full it would shut out all others.
const CRITIC_TRUST: f32 = 0.53;
/// Tuned: what is added to the logit of a tactic that ran and left goals.
const APPLIED_BONUS: f32 = 0.6;
/// For the methods that add a value to estimates: the weight of the critic's, and of each step that
/// the LSTM's puts beyond the usual.
const PROSPECT_WEIGHT: f32 = 0.3;
const STEP_WEIGHT: f32 = 0.2;
const USUAL_STEPS: f32 = 3.0;

#[derive(Default)]
struct State {
    /// The state before it, and the sentence that leads here with its time limit.
    origin: Option<(Rc<State>, String, Duration)>,
    /// Its place in the session, and the era in which that was so.
    mark: Cell<Option<(Mark, usize)>>,
}

/// Neighbouring goals that share existential variables; nearly always just one goal.
pub struct Place {
    state: Rc<State>,
    goals: Range<usize>,
    /// Stands for the conclusions of all goals but the first.
    rest: u64,
    arrival: Arrival,
    /// The first goal, from when it is identified until its moves are proposed.
    shown: Cell<Option<Box<GoalText>>>,
    /// The first goal as the value model's input, once it is valued.
    pub encoded: Option<proofmend_learn::State>,
    /// What is known once its moves are proposed.
    pub opened: RefCell<Option<Box<Opened>>>,
}

/// A goal that has moves.
pub struct Opened {
    /// What the critic knows of it.
    pub scene: Scene,
    /// What a value model added to its estimate. Its subgoals inherit that until they are opened.
    correction: f32,
    /// What was tried on it, if that is recorded.
    pub tries: Vec<Try>,
}

impl Place {
    fn new(state: Rc<State>, goals: Range<usize>, rest: u64, arrival: Arrival) -> Self {
        Self { state, goals, rest, arrival, shown: Cell::default(), encoded: None, opened: RefCell::default() }
    }

    /// The only goal of the state where the search starts.
    pub fn root() -> Self {
        Self::new(Rc::default(), 1..2, 0, Arrival::default())
    }
}

/// A tactic in the search.
#[derive(Clone)]
pub struct Action {
    /// The tactic.
    pub candidate: Rc<Candidate>,
    slice: Duration,
    /// The number of goals that it leaves, once it has run.
    pub arity: usize,
}

impl Action {
    /// Its tactic and the number of goals that it leaves.
    pub fn step(&self) -> (&str, usize) {
        (&self.candidate.tactic, self.arity)
    }
}

/// What a search goes by.
#[derive(Clone, Copy)]
pub struct Guide<'a> {
    /// What is known at the goal.
    pub knowledge: &'a Knowledge,
    /// What holds for all its subgoals.
    pub brief: &'a Brief,
    /// The predictor and the critic.
    pub model: &'a Model,
    /// The value model, which an actor renews as it goes.
    pub values: &'a Values,
}

impl<'a> Guide<'a> {
    /// A guide with the model's own values.
    pub fn new(knowledge: &'a Knowledge, brief: &'a Brief, model: &'a Model) -> Self {
        Self { knowledge, brief, model, values: &model.values }
    }
}

/// What the searches for one obligation learn about Coq.
#[derive(Default)]
pub struct Experience {
    /// Runs the batches.
    pub runner: Runner,
    pace: Pace,
    /// The theories of all goals seen.
    pub theories: Theories,
    codes: Codes,
    /// Whether goals keep what was tried on them.
    recording: bool,
}

impl Experience {
    /// For a search that is to be learned from.
    pub fn recording() -> Self {
        Self { recording: true, ..Self::default() }
    }
}

/// One search's view of a session.
pub struct Explorer<'a> {
    /// The session.
    pub session: &'a mut Session,
    /// What outlasts this search.
    pub experience: &'a mut Experience,
    guide: Guide<'a>,
    budget: Budget,
    base: Mark,
    era: usize,
}

/// The cost of proving a goal that has not been looked at, from its conclusion alone. The numbers are tuned.
fn estimate(conclusion: &str) -> f32 {
    let words = conclusion.split_ascii_whitespace().count() as f32;
    1.6 + 0.25 * (1.0 + words).ln() + if conclusion.contains('?') { 0.4 } else { 0.0 }
}

fn hash(value: impl std::hash::Hash) -> u64 {
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(value)
}

impl<'a> Explorer<'a> {
    /// Starts at the session's present place, where [`super::batch::isolate`] has run.
    pub fn new(session: &'a mut Session, experience: &'a mut Experience, guide: Guide<'a>, budget: Budget) -> Self {
        Self { base: session.mark(), session, experience, guide, budget, era: 0 }
    }

    /// Drops every state, and returns the session to where the search began.
    pub fn forget_states(&mut self) {
        self.session.seek(self.base);
        self.era += 1;
    }

    /// The place of a goal's state and the time left; no place if its tactic fails this time.
    fn visit(&mut self, place: &Place) -> Result<(Option<Mark>, Duration), Stop> {
        let left = self.budget.left(self.session.cpu());
        if left.is_zero() {
            return Err(Stop::Timeout);
        } else if !self.session.is_alive() || self.session.mark() > self.base + STATES {
            self.forget_states();
        }
        Ok((self.reach(&place.state)?, left))
    }

    fn reach(&mut self, state: &State) -> Result<Option<Mark>, Stop> {
        let Some((parent, sentence, limit)) = &state.origin else { return Ok(Some(self.base)) };
        if let Some((mark, _)) = state.mark.get().filter(|&(_, era)| era == self.era) {
            return Ok(Some(mark));
        }
        let Some(from) = self.reach(parent)? else { return Ok(None) };
        let distance = self.session.mark() - from;
        if distance > 0 && !self.session.accepts(&format!("Back {distance}."), *limit)?
            || !self.session.accepts(sentence, *limit)?
        {
            return Ok(None);
        }
        state.mark.set(Some((self.session.mark(), self.era)));
        Ok(Some(self.session.mark()))
    }

    /// What the critic is asked about a tactic that left open goals.
    fn outcome(&self, scene: &Scene, candidate: &Candidate, left: &[Left]) -> Option<Query> {
        let open: Vec<&str> = left.iter().filter_map(Left::conclusion).collect();
        let applicability = self.experience.pace.applicability(&candidate.tactic);
        (!open.is_empty()).then(|| scene.outcome(candidate, applicability, &open, left.len() - open.len()))
    }

    /// Goals with existential variables, and those between them, stay together as one subgoal.
    fn split(
        &self,
        place: &Place,
        action: &Action,
        left: Vec<Left>,
        outcome: Option<&Query>,
        correction: f32,
    ) -> Effect<Self> {
        let Some(arity) = (left.len() + 1).checked_sub(place.goals.len()) else { return Effect::Failed };
        let Candidate { tactic, trail, traits, .. } = &*action.candidate;
        let (first, limit) = (place.goals.start, action.slice * 4 + Duration::from_millis(300));
        let origin = Some((place.state.clone(), format!("{first}: ( {tactic} )."), limit));
        let state = Rc::new(State { origin, mark: Cell::new(None) });
        let arrival = place.arrival.after(&action.candidate);
        // A script that fitted so far is likely to fit on, so its goals are opened soon.
        let trust = 1.0 - (TRAIL_TRUST * trail.map_or(0.0, |trail| trail.1)).min(0.7);
        let entangled = |goal: &Left| matches!(goal, Left::Entangled(_));
        let (mut subgoals, mut next) = (Vec::new(), 0);
        while let Some(goal) = left.get(next) {
            let last = left.iter().rposition(entangled).filter(|_| entangled(goal)).unwrap_or(next);
            let conclusions = left[next..=last].iter().filter_map(Left::conclusion);
            subgoals.push(if let Left::Easy(tactic) = goal {
                let candidate = Rc::new(Candidate { tactic: tactic.clone(), ..Candidate::default() });
                Subgoal::Closed(Action { candidate, slice: Duration::ZERO, arity: 0 })
            } else {
                let (goals, rest) =
                    (first + next..first + last + 1, hash(conclusions.clone().skip(1).collect::<Vec<_>>()));
                let cost = conclusions.map(estimate).fold(0.0f32, f32::max) + ENTANGLED_COST * (last - next) as f32;
                Subgoal::Open(Place::new(state.clone(), goals, rest, arrival), trust * (cost + correction).max(0.1))
            });
            next = last + 1;
        }
        // That a tactic applies says more for it, the less often its kind does.
        let likelihood = match outcome.filter(|_| self.guide.brief.setup.ranking) {
            Some(outcome) => outcome.likelihood(&self.guide.model.critic, CRITIC_TRUST, APPLIED_BONUS),
            None => traits.likelihood() / self.experience.pace.applicability(tactic),
        };
        Effect::Split(Action { arity, ..action.clone() }, likelihood.min(1.0), subgoals)
    }
}

impl Domain for Explorer<'_> {
    type Goal = Place;
    type Action = Action;
    type Stop = Stop;

    fn identify(&mut self, place: &mut Place) -> Result<Option<Identity>, Stop> {
        let Some(mark) = self.visit(place)?.0 else { return Ok(None) };
        let Some(shown) = GoalText::show(self.session, mark, place.goals.start)? else { return Ok(None) };
        let others = (place.rest, place.goals.len());
        let identity = Identity { exact: hash((&shown, others)), loose: hash((Goal::new(&shown).essence(), others)) };
        place.shown.set(Some(Box::new(shown)));
        Ok(Some(identity))
    }

    fn propose(&mut self, place: &Place) -> (Vec<Move<Action>>, f32) {
        let (Guide { knowledge, brief, model, values }, shown) = (self.guide, place.shown.take().unwrap_or_default());
        let goal = Goal::new(&shown);
        let Proposal { candidates, theories, scene } =
            guide::propose(&goal, place.arrival, knowledge, brief, &model.chooser);
        self.experience.theories |= theories;
        let Experience { runner, pace, codes, .. } = &mut *self.experience;
        let allowed = |tactic: &str| runner.knows(tactic) && (brief.setup.deciders || !pace::searches(tactic));
        let to_move = |(guess, candidate): (f32, Candidate)| {
            let (seconds, slice) = pace.expect(&candidate.tactic);
            let ranked =
                brief.setup.ranking.then(|| scene.promise(&candidate).likelihood(&model.critic, CRITIC_TRUST, 0.0));
            let action = Action { candidate: Rc::new(candidate), slice, arity: 0 };
            Move { action, likelihood: ranked.unwrap_or(guess), delay: pace::delay(seconds) }
        };
        let moves = candidates.into_iter().filter(|(_, candidate)| allowed(&candidate.tactic)).map(to_move).collect();
        let correction = match brief.setup.estimator {
            Estimator::Size => 0.0,
            Estimator::Critic => -PROSPECT_WEIGHT * scene.prospect.correction(&model.critic),
            Estimator::Lstm => {
                let steps = values.valuer.value(&*values.encode(&goal, codes).code).log(values.gamma);
                STEP_WEIGHT * (steps.min(4.0 * USUAL_STEPS) - USUAL_STEPS)
            }
        };
        place.opened.replace(Some(Box::new(Opened { scene, correction, tries: Vec::new() })));
        let group = ENTANGLED_COST * (place.goals.len() - 1) as f32;
        (moves, (estimate(&shown.conclusion) + group - FIRST_STEP_COST + correction).max(0.0))
    }

    fn attempt(&mut self, place: &Place, moves: &[Move<Action>]) -> Result<Vec<Effect<Self>>, Stop> {
        let (Some(mark), left) = self.visit(place)? else { return Ok(moves.iter().map(|_| Effect::Failed).collect()) };
        // A batch is not cut short, so it holds no more than could overrun the budget a little.
        let mut room = left + Duration::from_millis(300);
        let attempts: Vec<Attempt> = (moves.iter().map(|next| &next.action))
            .map_while(|Action { candidate, slice, .. }| {
                room = room.checked_sub(left.min(*slice))?;
                Some(Attempt { tactic: &candidate.tactic, closer: candidate.closer, slice: left.min(*slice) })
            })
            .collect();
        let trials = self.experience.runner.run(self.session, mark, &place.goals, &attempts)?;
        let mut opened = place.opened.borrow_mut();
        let Opened { scene, correction, tries } = &mut **opened.as_mut().expect("moves were proposed");
        let batch = tries.last().map_or(0, |tried| tried.batch + 1);
        let effects = moves.iter().zip(trials).map(|(Move { action, likelihood, .. }, (trial, time))| {
            self.experience.pace.observe(&action.candidate.tactic, time, matches!(trial, Trial::Left(_)));
            let (slice, closed, mut outcome) = (action.slice * SLICE_GROWTH, trial.closes(), None);
            let effect = match trial {
                Trial::Left(left) => {
                    outcome = self.outcome(scene, &action.candidate, &left);
                    self.split(place, action, left, outcome.as_ref(), *correction)
                }
                Trial::Late if slice <= LONGEST_SLICE => {
                    let delay = pace::delay(slice.as_secs_f32());
                    Effect::Retry(Move {
                        action: Action { slice, ..action.clone() },
                        likelihood: likelihood * AFTER_OVERRUN,
                        delay,
                    })
                }
                Trial::Late | Trial::Failed => Effect::Failed,
            };
            tries.extend(self.experience.recording.then(|| Try {
                candidate: action.candidate.clone(),
                closed,
                batch,
                outcome,
            }));
            effect
        });
        Ok(effects.collect())
    }
}

impl Valued for Explorer<'_> {
    fn value(&mut self, place: &mut Place) -> f32 {
        let (values, shown) = (self.guide.values, place.shown.get_mut().as_deref().expect("the goal was identified"));
        let state = place.encoded.insert(values.encode(&Goal::new(shown), &mut self.experience.codes));
        // Of goals that share existential variables, the first stands for each.
        values.valuer.value(&*state.code).powi(place.goals.len() as i32)
    }
}

//! Coq goals and tactics as the search sees them.
//!
//! A goal is a number in a proof state, and a state is a tactic run on an earlier one. States are
//! made only for goals that the search opens; `Back` gets to the parent without losing the others.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use proofmend_core::{Budget, Stop};
use proofmend_learn::Chooser;
use proofmend_search::{Domain, Effect, Identity, Move, Subgoal};

use super::batch::{Attempt, Left, Runner, Trial};
use super::pace::{self, Pace};
use crate::guide::{self, Brief, Candidate, Goal, Knowledge, Stem, Theories, Trail};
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
    arrival: (Option<Stem>, Option<Trail>),
    /// The first goal, from when it is identified until its moves are proposed.
    shown: Cell<Option<Box<GoalText>>>,
}

impl Place {
    /// The only goal of the state where the search starts.
    pub fn root() -> Self {
        Self { state: Rc::default(), goals: 1..2, rest: 0, arrival: (None, None), shown: Cell::default() }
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

/// What the searches for one obligation learn about Coq.
#[derive(Default)]
pub struct Experience {
    /// Runs the batches.
    pub runner: Runner,
    pace: Pace,
    /// The theories of all goals seen.
    pub theories: Theories,
}

/// One search's view of a session.
pub struct Explorer<'a> {
    /// The session.
    pub session: &'a mut Session,
    /// What outlasts this search.
    pub experience: &'a mut Experience,
    guide: (&'a Knowledge, &'a Brief, &'a Chooser),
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
    /// Starts at the session's present place, where [`super::batch::definitions`] has run.
    pub fn new(
        session: &'a mut Session,
        experience: &'a mut Experience,
        guide: (&'a Knowledge, &'a Brief, &'a Chooser),
        budget: Budget,
    ) -> Self {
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

    /// Goals with existential variables, and those between them, stay together as one subgoal.
    fn split(&self, place: &Place, action: &Action, likelihood: f32, left: Vec<Left>) -> Effect<Self> {
        let Some(arity) = (left.len() + 1).checked_sub(place.goals.len()) else { return Effect::Failed };
        let Candidate { tactic, trail, .. } = &*action.candidate;
        let (first, limit) = (place.goals.start, action.slice * 4 + Duration::from_millis(300));
        let origin = Some((place.state.clone(), format!("{first}: ( {tactic} )."), limit));
        let state = Rc::new(State { origin, mark: Cell::new(None) });
        let arrival = (guide::label(tactic).map(|label| label.stem), trail.map(|trail| trail.0));
        // A script that fitted so far is likely to fit on, so its goals are opened soon.
        let trust = 1.0 - (TRAIL_TRUST * trail.map_or(0.0, |trail| trail.1)).min(0.7);
        let entangled = |goal: &Left| matches!(goal, Left::Entangled(_));
        let (mut subgoals, mut next) = (Vec::new(), 0);
        while let Some(goal) = left.get(next) {
            let last = left.iter().rposition(entangled).filter(|_| entangled(goal)).unwrap_or(next);
            let conclusions = left[next..=last].iter().filter_map(|goal| match goal {
                Left::Open(conclusion) | Left::Entangled(conclusion) => Some(conclusion.as_str()),
                Left::Easy(_) => None,
            });
            subgoals.push(if let Left::Easy(tactic) = goal {
                let candidate = Rc::new(Candidate { tactic: tactic.clone(), ..Candidate::default() });
                Subgoal::Closed(Action { candidate, slice: Duration::ZERO, arity: 0 })
            } else {
                let (goals, rest) =
                    (first + next..first + last + 1, hash(conclusions.clone().skip(1).collect::<Vec<_>>()));
                let cost = conclusions.map(estimate).fold(0.0f32, f32::max) + ENTANGLED_COST * (last - next) as f32;
                Subgoal::Open(
                    Place { state: state.clone(), goals, rest, arrival, shown: Cell::default() },
                    trust * cost,
                )
            });
            next = last + 1;
        }
        // That a tactic applies says more for it, the less often its kind does.
        let likelihood = likelihood / self.experience.pace.applicability(tactic);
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
        let ((knowledge, brief, chooser), shown) = (self.guide, place.shown.take().unwrap_or_default());
        let (candidates, theories) = guide::propose(&Goal::new(&shown), place.arrival, knowledge, brief, chooser);
        self.experience.theories |= theories;
        let Experience { runner, pace, .. } = &*self.experience;
        let allowed = |tactic: &str| runner.knows(tactic) && (brief.sources.deciders || !pace::searches(tactic));
        let moves = candidates.into_iter().filter(|(_, candidate)| allowed(&candidate.tactic)).map(
            |(likelihood, candidate)| {
                let (seconds, slice) = pace.expect(&candidate.tactic);
                Move {
                    action: Action { candidate: Rc::new(candidate), slice, arity: 0 },
                    likelihood,
                    delay: pace::delay(seconds),
                }
            },
        );
        let group = ENTANGLED_COST * (place.goals.len() - 1) as f32;
        (moves.collect(), estimate(&shown.conclusion) + group - FIRST_STEP_COST)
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
        let effects = moves.iter().zip(trials).map(|(Move { action, likelihood, .. }, (trial, time))| {
            self.experience.pace.observe(&action.candidate.tactic, time, matches!(trial, Trial::Left(_)));
            let slice = action.slice * SLICE_GROWTH;
            match trial {
                Trial::Left(left) => self.split(place, action, *likelihood, left),
                Trial::Late if slice <= LONGEST_SLICE => {
                    let delay = pace::delay(slice.as_secs_f32());
                    Effect::Retry(Move {
                        action: Action { slice, ..action.clone() },
                        likelihood: likelihood * AFTER_OVERRUN,
                        delay,
                    })
                }
                Trial::Late | Trial::Failed => Effect::Failed,
            }
        });
        Ok(effects.collect())
    }
}

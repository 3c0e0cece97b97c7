//! Searches that are run in order to learn from them, on goals inside finished proofs.

use std::time::Duration;

use proofmend_core::{Budget, Stop};
use proofmend_learn::State;
use proofmend_search::{Atlas, Graph, Search};

use super::batch;
use super::domain::{Experience, Explorer, Guide, Place};
use super::record::{self, Example};
use crate::session::Session;

/// The share of an actor's steps that are drawn at random.
const EPSILON: f32 = 0.3;
/// How many episodes start at one goal, and the most steps of each.
const EPISODES: usize = 3;
const EPISODE_STEPS: u32 = 8;
const ACTING_LIMIT: Duration = Duration::from_secs(1);

/// Gives `work` an explorer of the goal with this number. The session ends where it began.
fn on_goal<T: Default>(
    session: &mut Session,
    goal: usize,
    guide: Guide,
    limit: Duration,
    work: impl FnOnce(&mut Explorer) -> Result<T, Stop>,
) -> Result<T, Stop> {
    let start = session.mark();
    let result = batch::isolate(session, goal, guide.brief.setup).and_then(|()| {
        let (budget, mut experience) = (Budget::start(limit, session.cpu()), Experience::recording());
        work(&mut Explorer::new(session, &mut experience, guide, budget))
    });
    session.seek(start);
    if let Err(Stop::Skipped(_)) = result { Ok(T::default()) } else { result }
}

/// What happened before the time ran out is still worth learning from.
fn until_timeout<T>(result: Result<T, Stop>) -> Result<Option<T>, Stop> {
    if let Err(Stop::Timeout) = result { Ok(None) } else { result.map(Some) }
}

/// Runs the default search on a goal, and returns what the critic should have said.
pub fn practise(session: &mut Session, goal: usize, guide: Guide, limit: Duration) -> Result<Vec<Example>, Stop> {
    on_goal(session, goal, guide, limit, |explorer| {
        let mut graph = Graph::new(Place::root());
        until_timeout(graph.run(explorer))?;
        Ok(graph.review().flat_map(record::examples).collect())
    })
}

/// Plays ε-greedy episodes from a goal, and returns what the learner should know of them.
pub fn act(
    session: &mut Session,
    goal: usize,
    guide: Guide,
    random: &mut fastrand::Rng,
) -> Result<Vec<proofmend_learn::Experience>, Stop> {
    use proofmend_learn::Experience::{Proved, Tried};
    on_goal(session, goal, guide, ACTING_LIMIT, |explorer| {
        let state = |place: &Place| -> State { place.encoded.clone().expect("an atlas values each goal") };
        let (mut atlas, mut experience) = (Atlas::new(Place::root(), guide.brief.shape.width), Vec::new());
        for _ in 0..EPISODES {
            let proved = until_timeout(atlas.episode(explorer, EPSILON, EPISODE_STEPS, random))?;
            experience.extend(proved.into_iter().flatten().map(|(goal, steps)| Proved(state(goal), steps)));
        }
        let states = |left: Vec<&Place>| left.into_iter().map(state).collect();
        let tried =
            atlas.expansions().map(|(goal, outcomes)| Tried(state(goal), outcomes.into_iter().map(states).collect()));
        Ok(tried.chain(experience).collect())
    })
}

//! SiriSMT's simulation: an agent picks one tactic after the other, by the formula as it stands.

use std::sync::{Arc, Mutex};

use proofmend_learn::{Agent, Graph, Sight, Transition};
use proofmend_run::Key;
use serde::{Deserialize, Serialize};

use super::graph;
use super::track::{Case, Track};
use crate::lane::{Lane, Tactic, then};

/// The tactics of the authors' implementation.
const ACTIONS: [&str; 18] = [
    "simplify",
    "smt",
    "bit-blast",
    "bv1-blast",
    "solve-eqs",
    "aig",
    "qfnra-nlsat",
    "sat",
    "max-bv-sharing",
    "reduce-bv-size",
    "purify-arith",
    "propagate-values",
    "elim-uncnstr",
    "ackermannize_bv",
    "ctx-simplify",
    "nla2bv",
    "cofactor-term-ite",
    "lia2card",
];
const STEPS: usize = 20;
/// The weights of time and of length in the reward, and the reward of a tactic that fails or changes nothing.
const PENALTY: f32 = 0.1;
const FAILURE: f32 = -0.3;
/// A goal of more terms is not printed. The agent sees its probes, and the last graph that it had.
const PRINTED_TERMS: usize = 20_000;
/// The share of random choices halves in this many episodes, down to this.
const EXPLORATION: (f32, f32) = (25.0, 0.15);

/// A goal that some tactics have left.
#[derive(Clone, Serialize, Deserialize)]
struct Glimpse {
    probes: Vec<f32>,
    graph: Option<Graph>,
    /// Equal for equal goals.
    identity: u64,
    seconds: f32,
}

pub struct Simulator<'a> {
    track: &'a Track<'a>,
    actions: Vec<Tactic>,
    /// With how many episodes it has had.
    agent: Mutex<(Agent, usize)>,
    with_graphs: bool,
}

impl<'a> Simulator<'a> {
    pub fn new(track: &'a Track<'a>, with_graphs: bool, seed: u64) -> Self {
        let actions: Vec<Tactic> =
            ACTIONS.into_iter().filter(|name| track.catalog.has(name)).map(Tactic::new).collect();
        let agent = Agent::new(graph::KINDS, track.catalog.probes.len() + 2 * actions.len(), actions.len(), seed);
        Self { track, actions, agent: Mutex::new((agent, 0)), with_graphs }
    }

    /// The prefix is run on the query itself: a goal that is printed and read again forgets that it is an approximation.
    fn glimpse(&self, case: &Case, prefix: &[Tactic], cap: f32) -> Option<Glimpse> {
        let Track { catalog, store, .. } = self.track;
        let key = self.track.key(&case.query, ("glimpse", prefix, &catalog.probes));
        if let Some(glimpse) = store.artifact::<Glimpse>(key) {
            self.track.pay(glimpse.seconds);
            return Some(glimpse);
        }
        let last = format!("{} (fail-if (> num-exprs {PRINTED_TERMS}))", catalog.probing());
        let (reply, seconds) =
            self.track.ask(&case.query, &format!("(apply {})", then(prefix, &last)), 2.0 * cap + 1.0);
        let reply = reply?;
        let goal = reply.split(":precision").next()?.split("(error").next()?;
        let graph = goal.contains("(goal\n").then(|| graph::of_goal(goal));
        let glimpse = Glimpse {
            probes: catalog.readings(goal)?,
            graph,
            identity: Key::of_bytes(goal.as_bytes()).short(),
            seconds,
        };
        let _ = store.keep(key, &glimpse);
        Some(glimpse)
    }

    fn sight(&self, glimpse: &Glimpse, history: &[usize], before: Option<&Sight>) -> Arc<Sight> {
        let graph = glimpse.graph.as_ref().or(before.map(|sight| &sight.graph)).filter(|_| self.with_graphs);
        let probes = glimpse.probes.iter().map(|value| value.ln_1p() / 4.0);
        let used = (0..self.actions.len())
            .flat_map(|action| [history.contains(&action), history.last() == Some(&action)].map(f32::from));
        Arc::new(Sight { graph: graph.cloned().unwrap_or_default(), numbers: probes.chain(used).collect() })
    }

    /// One try at a query, by the agent's choices or along a `guide`. The agent learns from each step.
    pub fn episode(&self, case: &Case, guide: Option<&[Tactic]>, cap: f32, share: f32) -> Option<()> {
        let mut now = self.glimpse(case, &[], cap)?;
        let (mut sight, mut history, mut tactics) = (self.sight(&now, &[], None), Vec::new(), Vec::new());
        let (mut allowed, mut spent) = (vec![true; self.actions.len()], 0.0);
        let exploration = {
            let episodes = &mut self.agent.lock().unwrap().1;
            *episodes += 1;
            0.5f32.powf(*episodes as f32 / EXPLORATION.0).max(EXPLORATION.1)
        };
        for step in (0..STEPS).take_while(|_| self.track.left(share) > 0.0) {
            let action = match guide {
                Some(guide) => self
                    .actions
                    .iter()
                    .position(|action| guide.get(step).is_some_and(|next| next.name == action.name))?,
                None => self.agent.lock().unwrap().0.choose(&sight, &allowed, exploration)?,
            };
            let longer = [&tactics[..], &[guide.map_or(&self.actions[action], |guide| &guide[step]).clone()]].concat();
            let lane = Lane::Tactics(longer.clone());
            let trial = self.track.run(case, &lane, cap);
            let solved = trial.success(&lane).is_some();
            let next = self.track.is_passable(case, &longer).then(|| self.glimpse(case, &longer, cap)).flatten();
            let next = next.filter(|next| next.identity != now.identity);
            let cost = PENALTY * ((trial.seconds - spent).max(0.0) / cap + 1.0 / STEPS as f32);
            let reward = if solved {
                1.0
            } else if next.is_some() {
                0.0
            } else {
                FAILURE
            } - cost;
            let before = sight.clone();
            allowed[action] = false;
            let goes_on = next.is_some();
            if let Some(next) = next {
                history.push(action);
                sight = self.sight(&next, &history, Some(&before));
                (now, tactics, spent) = (next, longer, trial.seconds);
                allowed = (0..allowed.len()).map(|other| other != action).collect();
            }
            self.agent.lock().unwrap().0.learn(Transition {
                before,
                action,
                reward,
                after: goes_on.then(|| sight.clone()),
            });
            if solved || trial.answer.is_none() {
                break;
            }
        }
        Some(())
    }

    /// The error of each of the agent's updates.
    pub fn losses(self) -> Vec<f32> {
        self.agent.into_inner().unwrap().0.losses
    }
}

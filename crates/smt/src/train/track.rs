//! Runs lanes on queries within a budget, and never the same thing twice.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Mutex, MutexGuard};

use proofmend_run::{Key, Store, interrupt, side_by_side, thread_cpu};

use super::catalog::Catalog;
use super::corpus::Query;
use super::ledger::{Ledger, Trial};
use crate::features::Theory;
use crate::lane::{Lane, Tactic, Tier};
use crate::model::Model;
use crate::solver::{Answer, Heat, Pipe, Solvers};

/// So many Z3s for each worker keep their query loaded.
const WARM: usize = 2;
/// Z3 prints this after each tactic of a run.
const PASSED: &str = "passed";

/// A query with what is known of it.
pub struct Case {
    pub query: Query,
    /// What this run has seen.
    seen: Mutex<Ledger>,
    /// That, and what earlier runs saw.
    stored: Mutex<Ledger>,
}

impl Case {
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.seen.lock().unwrap()
    }

    pub fn theory(&self) -> Theory {
        self.query.features.theory()
    }

    /// Takes in all that earlier runs saw, at no cost.
    pub fn recall(&self) {
        self.ledger().clone_from(&self.stored.lock().unwrap());
    }

    /// Takes in a model's times on this very query, for the lanes that the store knows nothing of.
    pub fn inherit(&self, model: &Model) {
        let mut ledger = self.ledger();
        for (lane, seconds, solved) in model.runs(self.query.key.short()) {
            // A model does not say which answer it was. Only stored answers are cross-checked, so either will do.
            let answer = [Answer::Sat, Answer::Unsat].into_iter().find(|&answer| solved && lane.settles(answer));
            ledger.lanes.entry(lane.clone()).or_insert(Trial { answer, seconds });
        }
    }

    pub fn is_tried(&self) -> bool {
        !self.ledger().lanes.is_empty()
    }
}

pub struct Track<'a> {
    pub solvers: Solvers,
    pub catalog: Catalog,
    pub store: &'a Store,
    /// The CPU seconds that a query is to be answered in.
    pub limit: f32,
    pub budget: f32,
    jobs: usize,
    spent: Mutex<f32>,
    warm: Mutex<VecDeque<(Key, Pipe)>>,
    banned: Mutex<BTreeSet<Lane>>,
}

impl<'a> Track<'a> {
    pub fn new(solvers: Solvers, store: &'a Store, limit: f32, budget: f32, jobs: usize) -> anyhow::Result<Self> {
        let (catalog, (spent, warm, banned)) = (Catalog::read(&solvers)?, Default::default());
        Ok(Self { solvers, catalog, store, limit, budget, jobs, spent, warm, banned })
    }

    /// The key of something about a query.
    pub fn key(&self, query: &Query, what: impl serde::Serialize) -> Key {
        Key::of(&("smt", what, self.solvers.id(), query.key))
    }

    pub fn case(&self, query: Query) -> Case {
        let stored = self.store.artifact(self.key(&query, "ledger")).unwrap_or_default();
        Case { query, seen: Mutex::default(), stored: Mutex::new(stored) }
    }

    pub fn spent(&self) -> f32 {
        *self.spent.lock().unwrap()
    }

    pub fn pay(&self, seconds: f32) {
        *self.spent.lock().unwrap() += seconds;
    }

    /// The seconds left until this share of the budget is spent.
    pub fn left(&self, share: f32) -> f32 {
        if interrupt::requested() { 0.0 } else { (share * self.budget - self.spent()).max(0.0) }
    }

    /// Works on the items side by side, and starts none once this share of the budget is spent.
    pub fn each<I: Send, T: Send>(
        &self,
        share: f32,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> T + Sync,
    ) -> Vec<T> {
        let paid = |item| {
            let start = thread_cpu();
            let result = (self.left(share) > 0.0).then(|| work(item));
            self.pay((thread_cpu() - start).as_secs_f32());
            result
        };
        side_by_side(self.jobs, items, paid).into_iter().flatten().collect()
    }

    /// Whether a lane can run here, and has given no wrong answer.
    pub fn admits(&self, lane: &Lane) -> bool {
        let is_installed = self.catalog.knows(lane) && (self.solvers.cvc5.is_some() || lane.tier() < Tier::Cvc5);
        is_installed && !self.banned.lock().unwrap().contains(lane)
    }

    pub fn banned(&self) -> Vec<Lane> {
        self.banned.lock().unwrap().iter().cloned().collect()
    }

    pub fn ban(&self, lanes: impl IntoIterator<Item = Lane>) {
        self.banned.lock().unwrap().extend(lanes.into_iter().filter(|lane| *lane != Lane::STOCK));
    }

    /// Bans the lanes that the runs on a query, earlier ones too, show to be wrong.
    pub fn cross_check(&self, case: &Case) {
        let liars = case.stored.lock().unwrap().liars(case.theory() != Theory::Quantified);
        self.ban(liars);
    }

    /// The least seconds in which an admitted lane of a kind has decided a query.
    pub fn best(&self, case: &Case, counts: impl Fn(&Lane) -> bool) -> Option<(Lane, f32)> {
        let ledger = case.ledger();
        let successes = ledger.lanes.iter().filter_map(|(lane, trial)| Some((lane, trial.success(lane)?)));
        let best = successes.filter(|(lane, _)| counts(lane) && self.admits(lane)).min_by(|a, b| a.1.total_cmp(&b.1));
        best.map(|(lane, seconds)| (lane.clone(), seconds))
    }

    fn take_warm(&self, query: &Query) -> Option<Pipe> {
        let mut warm = self.warm.lock().unwrap();
        let at = warm.iter().position(|one| one.0 == query.key)?;
        warm.remove(at).map(|one| one.1)
    }

    fn keep_warm(&self, query: &Query, pipe: Pipe) {
        let mut warm = self.warm.lock().unwrap();
        warm.push_front((query.key, pipe));
        warm.truncate(WARM * self.jobs);
    }

    /// Z3's reply to a command in the state of a query, if it comes in time, and the seconds that were paid for it.
    pub fn ask(&self, query: &Query, command: &str, seconds: f32) -> (Option<String>, f32) {
        let warm = self.take_warm(query).map(|mut pipe| (pipe.cpu(), pipe));
        let loaded = || Some((0.0, self.solvers.load(&query.context, true).ok()?));
        let Some((before, mut pipe)) = warm.or_else(loaded) else { return (None, 0.0) };
        pipe.end_loading();
        // Probes are printed on the diagnostic channel.
        let channel = |name: &str| format!("(set-option :diagnostic-output-channel \"{name}\")").into_bytes();
        let reply = pipe.ask([channel("stdout"), command.into(), channel("stderr")].concat(), seconds).ok();
        let cost = pipe.cpu() - before;
        self.pay(cost);
        if reply.is_some() {
            self.keep_warm(query, pipe);
        }
        (reply, cost)
    }

    /// What a lane does with a query in `cap` seconds. What an earlier run saw costs what it did then.
    pub fn run(&self, case: &Case, lane: &Lane, cap: f32) -> Trial {
        let known = case.ledger().get(lane);
        if let Some(trial) = known.filter(|trial| trial.covers(cap)) {
            case.ledger().lanes.insert(lane.clone(), trial);
            return trial.within(cap);
        }
        let stored = case.stored.lock().unwrap().get(lane).filter(|trial| trial.covers(cap));
        let Some((passed, trial)) = stored.map_or_else(
            || self.measure(&case.query, lane, cap),
            |trial| {
                self.pay(trial.seconds.min(cap));
                Some((usize::MAX, trial.within(cap)))
            },
        ) else {
            return Trial { answer: None, seconds: 0.0 };
        };
        case.ledger().enter(lane, passed, trial);
        if stored.is_none() {
            let mut ledger = case.stored.lock().unwrap();
            ledger.enter(lane, passed, trial);
            // The store only saves time.
            let _ = self.store.keep(self.key(&case.query, "ledger"), &*ledger);
        }
        self.cross_check(case);
        trial
    }

    /// Whether these tactics have been seen to leave a goal.
    pub fn is_passable(&self, case: &Case, tactics: &[Tactic]) -> bool {
        case.stored.lock().unwrap().is_passable(tactics)
    }

    /// Runs a lane, and says how many of its tactics it got past. Gives none on Ctrl-C.
    fn measure(&self, query: &Query, lane: &Lane, cap: f32) -> Option<(usize, Trial)> {
        let traced = match lane {
            Lane::Tactics(tactics) => {
                let steps: String = tactics.iter().map(|tactic| format!("{tactic} (echo \"{PASSED}\") ")).collect();
                Lane::Strategy(format!("(then {steps}fail-if-undecided)"))
            }
            _ => lane.clone(),
        };
        let mut idle = matches!(lane, Lane::Tactics(_)).then(|| self.take_warm(query)).flatten();
        let Ok(mut heat) = Heat::start(&self.solvers, &query.context, &traced, b"(check-sat)", &mut idle) else {
            return Some((usize::MAX, Trial { answer: Some(Answer::Unknown), seconds: 0.0 }));
        };
        let answer = heat.advance(cap, cap + self.limit, || false);
        self.pay(heat.pay());
        let (answer, seconds) = (answer.ok()?, heat.elapsed());
        let said = heat.pipe.last_words() + &heat.reply;
        let passed = said.lines().filter(|line| *line == PASSED).count();
        // A crash says nothing of how far the run got.
        let passed = if heat.reusable { passed } else { usize::MAX };
        if answer.is_some() && heat.reusable && matches!(lane, Lane::Tactics(_)) {
            self.keep_warm(query, heat.pipe);
        }
        Some((passed, Trial { answer, seconds: if answer.is_some() { seconds } else { cap } }))
    }

    /// Whether a lane that has been run on these queries of known answer got none wrong.
    pub fn vet(&self, lane: &Lane, canaries: &[(Case, Answer)]) -> bool {
        const CAP: f32 = 0.1;
        let is_wrong = |(case, truth): &(Case, Answer)| {
            self.run(case, lane, CAP).answer.is_some_and(|answer| answer != Answer::Unknown && answer != *truth)
        };
        self.ban(canaries.iter().any(is_wrong).then(|| lane.clone()));
        self.admits(lane)
    }
}

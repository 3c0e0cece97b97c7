//! Houdini on Verus's own queries: the largest part of a pool that proves itself, and then a small part that is enough.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use proofmend_run::Halt;
use proofmend_search::probdd;
use proofmend_smt::Pipe;
use rustc_hash::FxHashMap;

use super::Log;
use super::queries::{Label, Query, literal};
use crate::annotation::{Annotation, Place, Tier};
use crate::draft::Origin;

/// Z3's resource limits: for a whole query, for one candidate's check, and for one of the function's own.
/// Verus allows 30 million for a query.
const WHOLE: u64 = 1_200_000;
const CANDIDATE: u64 = 400_000;
const OWN: u64 = 4_000_000;
/// The CPU seconds of one check, as nonlinear arithmetic does not always count its steps.
const PATIENCE: f32 = 3.0;

type Set = BTreeSet<usize>;

enum Answer {
    /// With the switches that the proof used.
    Valid(Set),
    /// With the number of a label that can fail.
    Fails(usize),
    Unsure,
}

/// Who answers for a label.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Function,
    Candidate(usize),
    Measure(Place),
}

/// What is left of a pool.
#[derive(Debug, Default)]
pub struct Sifted {
    pub kept: Set,
    /// The function's own checks that still fail, each with its query's place in the draft.
    pub failures: Vec<(usize, String)>,
    /// If none does, subsets that suffice, the smallest first.
    pub proofs: Vec<Set>,
}

pub struct Sieve<'s> {
    log: &'s Log,
    pool: &'s [Annotation],
    /// The function's queries.
    queries: Vec<&'s Query>,
    /// The queries of helper lemmas and of steps with a solver of their own.
    aside: Vec<(&'s Query, Origin)>,
    program: &'s Path,
    memory: u64,
    /// A solver with its script, and the bytes of context that it has had.
    solver: Option<(Pipe, usize, usize)>,
    /// The query that it has above that, with the switches that are declared for it.
    loaded: Option<(*const Query, Set)>,
    known: FxHashMap<(usize, Set), bool>,
    limit: f32,
    /// The CPU seconds of the solvers that have ended.
    ended: f32,
    pub checks: u64,
}

impl<'s> Sieve<'s> {
    /// `origin` says of a byte of the draft whether it is this function's, and if so what was added there.
    pub fn new(
        log: &'s Log,
        pool: &'s [Annotation],
        origin: impl Fn(usize) -> Option<Origin>,
        program: &'s Path,
        memory: u64,
        limit: f32,
    ) -> Self {
        let (mut queries, mut aside) = (Vec::new(), Vec::new());
        for query in log.queries.iter().rev() {
            match origin(query.offset) {
                Some(origin @ (Origin::Annotation(_) | Origin::Support(_))) => aside.push((query, origin)),
                Some(_) => queries.push(query),
                None => {}
            }
        }
        Self {
            log,
            pool,
            queries,
            aside,
            program,
            memory,
            solver: None,
            loaded: None,
            known: FxHashMap::default(),
            limit,
            ended: 0.0,
            checks: 0,
        }
    }

    pub fn spent(&mut self) -> f32 {
        self.ended + self.solver.as_mut().map_or(0.0, |solver| solver.0.cpu())
    }

    fn restart(&mut self) {
        (self.ended, self.solver, self.loaded) = (self.spent(), None, None);
    }

    /// The commands that bring a solver to a query with the switches of `on`.
    fn load(&mut self, query: &Query, on: &Set) -> Result<String, Halt> {
        let wanted: Set = query.switches.intersection(on).copied().collect();
        // What is switched off slows the solver even so.
        if self.loaded.as_ref().is_some_and(|(own, declared)| {
            std::ptr::eq(*own, query) && wanted.is_subset(declared) && 4 * wanted.len() >= 3 * declared.len()
        }) {
            return Ok(String::new());
        }
        if self.solver.as_ref().is_some_and(|solver| solver.1 != query.script || solver.2 > query.context + 2000) {
            self.restart();
        }
        let mut text = String::from(if self.loaded.take().is_some() { "(pop)" } else { "" });
        if self.solver.is_none() {
            self.solver =
                Some((Pipe::start(Command::new(self.program).args(["-smt2", "-in"]), self.memory)?, query.script, 0));
            text += "(set-option :produce-unsat-cores true)";
        }
        if let Some((_, script, done)) = self.solver.as_mut().filter(|solver| solver.2 < query.context) {
            text += &self.log.contexts[*script][std::mem::replace(done, query.context)..query.context];
        }
        self.loaded = Some((query, wanted));
        Ok(text + "(push)" + &query.text(on))
    }

    /// Whether the checks with the `active` labels pass.
    fn ask(&mut self, query: &Query, on: &Set, active: &[bool], limit: u64) -> Result<Answer, Halt> {
        let left = Some(self.limit - self.spent()).filter(|left| *left > 0.0).ok_or(Halt::Cpu)?;
        let mut text = self.load(query, on)?;
        let declared = self.loaded.iter().flat_map(|loaded| &loaded.1);
        let switches = declared
            .map(|&number| if on.contains(&number) { literal(number) } else { format!("(not {})", literal(number)) });
        let idle = query.labels.iter().zip(active).filter(|pair| !pair.1).map(|pair| format!("(not {})", pair.0.name));
        text += &format!(
            "(set-option :rlimit {limit})(check-sat-assuming ({}))(set-option :rlimit 0)",
            switches.chain(idle).collect::<Vec<_>>().join(" ")
        );
        self.checks += 1;
        let Some((solver, ..)) = &mut self.solver else { return Ok(Answer::Unsure) };
        let answer = solver.ask(text + "(get-info :reason-unknown)", left.min(PATIENCE)).and_then(|reply| {
            let verdict = reply.lines().next().unwrap_or_default();
            if verdict == "unsat" {
                let core = solver.ask("(get-unsat-core)", PATIENCE)?;
                let names =
                    core.split([' ', '(', ')', '\n']).filter_map(|name| name.strip_prefix("%%on")?.parse().ok());
                return Ok(Answer::Valid(names.filter(|number| on.contains(number)).collect()));
            } else if verdict != "sat" && !reply.contains("incomplete") {
                return Ok(Answer::Unsure);
            }
            let names: Vec<&str> = query.labels.iter().map(|label| &*label.name).collect();
            let values = solver.ask(format!("(get-value ({}))", names.join(" ")), PATIENCE)?;
            let failing = (0..names.len()).find(|&at| active[at] && values.contains(&format!("({} true)", names[at])));
            Ok(failing.map_or(Answer::Unsure, Answer::Fails))
        });
        match answer {
            Err(Halt::Interrupted) => answer,
            Err(_) => {
                self.restart();
                Ok(Answer::Unsure)
            }
            _ => answer,
        }
    }

    fn owner(&self, label: &Label) -> Owner {
        let known = |number: &usize| self.pool.get(*number).map(|annotation| (*number, annotation));
        match label.within.iter().chain(&label.switches).find_map(known) {
            Some((_, annotation)) if annotation.is_measure() => Owner::Measure(annotation.place),
            Some((number, _)) => Owner::Candidate(number),
            None => Owner::Function,
        }
    }

    /// The labels that are checks under `on`.
    fn active(&self, query: &Query, on: &Set) -> Vec<bool> {
        query
            .labels
            .iter()
            .map(|label| !matches!(self.owner(label), Owner::Candidate(number) if !on.contains(&number)))
            .collect()
    }

    /// A label among the active ones that does not pass, with those before it found to pass.
    fn culprit(
        &mut self,
        query: &Query,
        on: &Set,
        active: &[bool],
        passed: &mut Option<Set>,
    ) -> Result<Option<usize>, Halt> {
        if passed.is_none() {
            match self.ask(query, on, active, WHOLE)? {
                Answer::Valid(_) => return Ok(None),
                Answer::Fails(label) => return Ok(Some(label)),
                Answer::Unsure => {}
            }
        }
        // Too much at once for the solver: one check at a time.
        let passed = passed.get_or_insert_default();
        for label in (0..active.len()).filter(|&label| active[label]) {
            let limit = if let Owner::Candidate(_) = self.owner(&query.labels[label]) { CANDIDATE } else { OWN };
            let alone: Vec<bool> = (0..active.len()).map(|other| other == label).collect();
            if passed.insert(label) && !matches!(self.ask(query, on, &alone, limit)?, Answer::Valid(_)) {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    /// Drops from `on` until the rest is inductive. Unless `thorough`, the first failure of the function's own ends it.
    fn houdini(&mut self, on: &mut Set, thorough: bool) -> Result<Vec<(usize, String)>, Halt> {
        let (mut dirty, mut failures): (Set, _) = ((0..self.queries.len()).collect(), BTreeMap::new());
        while let Some(at) = dirty.pop_first() {
            let (query, mut passed) = (self.queries[at], None);
            loop {
                let mut active = self.active(query, on);
                failures.range((at, 0)..(at + 1, 0)).for_each(|((_, label), _)| active[*label] = false);
                let Some(label) = self.culprit(query, on, &active, &mut passed)? else { break };
                let dropped = match self.owner(&query.labels[label]) {
                    Owner::Candidate(number) => Some(number),
                    Owner::Measure(place) => {
                        let mut chain = on.iter().copied().filter(|&number| self.pool[number].place == place);
                        chain.next().filter(|_| chain.next().is_some())
                    }
                    Owner::Function => None,
                };
                match dropped {
                    Some(number) => {
                        on.remove(&number);
                        let users =
                            (0..self.queries.len()).filter(|&other| self.queries[other].switches.contains(&number));
                        // A check that passed alone may have leaned on it.
                        dirty.extend(users.filter(|&other| other != at || passed.is_some()));
                    }
                    None => drop(failures.insert((at, label), (query.offset, query.labels[label].message.clone()))),
                }
                if !thorough && !failures.is_empty() {
                    return Ok(failures.into_values().collect());
                }
            }
        }
        Ok(failures.into_values().collect())
    }

    fn suffices(&mut self, on: &Set) -> bool {
        (0..self.queries.len()).rev().all(|at| {
            let query = self.queries[at];
            let key = (at, query.switches.intersection(on).copied().collect());
            let known = self.known.get(&key).copied();
            let passes = known
                .unwrap_or_else(|| matches!(self.ask(query, on, &self.active(query, on), WHOLE), Ok(Answer::Valid(_))));
            *self.known.entry(key).or_insert(passes)
        })
    }

    /// What the function's own checks and `needed` rest on, by the solver's account.
    fn support(&mut self, on: &Set, mut needed: Set) -> Result<Set, Halt> {
        let mut done = BTreeSet::new();
        loop {
            let before = needed.len();
            for (at, query) in self.queries.clone().into_iter().enumerate() {
                let wanted = self.active(query, &needed);
                let active: Vec<bool> =
                    (0..wanted.len()).map(|label| wanted[label] && done.insert((at, label))).collect();
                match active.contains(&true).then(|| self.ask(query, on, &active, OWN)).transpose()? {
                    Some(Answer::Valid(core)) => needed.extend(core),
                    Some(_) => needed.extend(query.switches.intersection(on)),
                    None => {}
                }
            }
            if needed.len() == before {
                return Ok(needed);
            }
        }
    }

    /// Subsets of an inductive `on` that prove the function, the smallest first.
    fn shrink(&mut self, mut on: Set) -> Vec<Set> {
        let (pool, mut places) = (self.pool, Vec::new());
        on.retain(|&number| {
            !pool[number].is_measure()
                || pool[number].is_fixed()
                || !places.contains(&pool[number].place) && (places.push(pool[number].place), true).1
        });
        let is_kept = |number: &usize| {
            pool[*number].tier == Tier::Written || pool[*number].is_measure() && pool[*number].place != Place::Measure
        };
        let (kept, steps): (Set, Set) = (
            on.iter().copied().filter(is_kept).collect(),
            on.iter().copied().filter(|&number| matches!(pool[number].place, Place::Step(_))).collect(),
        );
        // A step that only shows the solver a term is in no account of a proof.
        let starts = [kept.clone(), &kept | &steps];
        let core = starts
            .into_iter()
            .find_map(|start| self.support(&on, start).ok().filter(|core| self.suffices(core)))
            .unwrap_or(on.clone());
        let mut optional: Vec<usize> = core.difference(&kept).copied().collect();
        optional.sort_by_key(|&number| std::cmp::Reverse((pool[number].tier, pool[number].text.len())));
        let least = probdd(optional, |rest| self.suffices(&kept.iter().chain(rest).copied().collect()));
        let mut proofs = vec![kept.iter().chain(&least).copied().collect(), core, on];
        proofs.dedup();
        proofs
    }

    /// The annotations whose queries apart from the function's pass.
    fn sound(&mut self, wanted: impl Fn(&Annotation) -> bool) -> Result<Set, Halt> {
        let mut on: Set = (0..self.pool.len()).filter(|&number| wanted(&self.pool[number])).collect();
        for (query, origin) in self.aside.clone() {
            let is_its = |number: &usize| {
                origin == Origin::Annotation(*number)
                    || self.pool[*number].needs.iter().any(|need| Origin::Support(need.clone()) == origin)
            };
            let users: Set = on.iter().copied().filter(is_its).collect();
            let key = (usize::MAX - std::ptr::from_ref(query).addr(), Set::new());
            if !users.is_empty() && !self.known.contains_key(&key) {
                let passes = matches!(
                    self.ask(query, &Set::new(), &vec![true; query.labels.len()], CANDIDATE)?,
                    Answer::Valid(_)
                );
                self.known.insert(key.clone(), passes);
            }
            on.retain(|number| !users.contains(number) || self.known[&key]);
        }
        Ok(on)
    }

    /// Tries the likelier candidates first, and then all.
    pub fn sift(&mut self) -> Result<Sifted, Halt> {
        let pool = self.pool;
        let mut tiers: Vec<Tier> = pool
            .iter()
            .map(|annotation| annotation.tier.max(Tier::Likely))
            .chain([Tier::Likely])
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        if pool.iter().any(|annotation| annotation.tier == Tier::Written && !annotation.is_measure()) {
            tiers.insert(0, Tier::Written);
        }
        // A lemma's new calls of itself stand or fall with the measure, so each measure gets a round of its own.
        let is_induction =
            pool.iter().any(|annotation| annotation.place == Place::Measure && annotation.tier != Tier::Written);
        let measures: Vec<usize> =
            (0..pool.len()).filter(|&number| pool[number].place == Place::Measure && is_induction).collect();
        let rounds: Vec<(Tier, usize)> =
            tiers.iter().flat_map(|&tier| (0..measures.len().max(1)).map(move |skipped| (tier, skipped))).collect();
        let mut sifted = Sifted::default();
        for (at, &(tier, skipped)) in rounds.iter().enumerate() {
            let mut on = self.sound(|annotation| annotation.tier <= tier || annotation.is_measure())?;
            on.retain(|number| !measures[..skipped].contains(number));
            sifted.failures = self.houdini(&mut on, at + 1 == rounds.len())?;
            sifted.kept = on;
            if sifted.failures.is_empty() {
                sifted.proofs = self.shrink(sifted.kept.clone());
                break;
            }
        }
        Ok(sifted)
    }
}

//! Finds the proof of one goal in stages, so that an easy goal pays for no preparation.

use std::time::Duration;

use proofmend_core::{Budget, Stop};
use proofmend_search::Search;

use super::batch;
use super::domain::{Experience, Explorer, Place};
use super::shrink::Shrinker;
use super::tree::{STEP_LIMIT, Tree};
use crate::guide::{self, Brief, Goal};
use crate::lexer;
use crate::session::{Mark, Session};
use crate::study::Study;
use crate::trace::GoalText;

/// The search that runs before each piece of preparation.
const GLIMPSE: Duration = Duration::from_millis(120);
/// The share of a budget that may go into reading libraries and earlier proofs.
const PREPARATION: f32 = 0.35;
const SHRINKING: Duration = Duration::from_millis(250);

/// The decision procedures for which a `Require` may be added, and their modules.
const MODULES: &[(&str, &str)] = &[("lia", "Lia"), ("nia", "Lia"), ("lra", "Lra"), ("nra", "Lra")];

fn glimpse(budget: Budget, cpu: Duration) -> Budget {
    Budget::start(GLIMPSE.min(budget.left(cpu) / 4), cpu)
}

/// Says whether the session, just after a proof of the goal, can go on as it should.
pub type Accept<'a> = &'a dyn Fn(&mut Session) -> Result<bool, Stop>;

/// Proves the goals of one obligation.
pub struct Prover<'a, 'j> {
    /// What is known at the obligation.
    pub study: &'a mut Study<'j>,
    /// What holds for all its goals.
    pub brief: Brief,
    /// The place before its statement.
    before: Mark,
    /// The `Require` lines that its proofs need.
    pub imports: Vec<String>,
    /// A tactic that clears the section variables which the proof may not use.
    pub clear: Option<String>,
    /// Called when a goal turns out not to be easy.
    on_hard: &'a dyn Fn(),
    /// Names and tactics that made a proof fail its final check.
    pub banned: Vec<String>,
    /// What its searches have learned.
    experience: Experience,
}

/// Runs a proof on the goal with this number. Whether it closes the goal, leaves nothing on the
/// shelf, and makes no unguarded recursive call.
fn closes(session: &mut Session, goal: usize, tree: &Tree, accept: Accept) -> Result<bool, Stop> {
    let (start, before) = (session.mark(), session.after("Unshelve.", Session::count_goals)?);
    let mut good = true;
    for sentence in tree.sentences(goal) {
        good = good && session.accepts(&sentence, STEP_LIMIT)?;
    }
    good = good && session.after("Unshelve.", Session::count_goals)? < before;
    good = good && session.accepts("Guarded.", STEP_LIMIT)? && accept(session)?;
    session.seek(start);
    Ok(good)
}

impl<'a, 'j> Prover<'a, 'j> {
    /// A prover for the obligation whose statement runs at `before`.
    pub fn new(study: &'a mut Study<'j>, brief: Brief, before: Mark, on_hard: &'a dyn Fn()) -> Self {
        let (imports, clear, banned, experience) = Default::default();
        Self { study, brief, before, imports, clear, on_hard, banned, experience }
    }

    /// Gathers knowledge for a share of `budget`: what is near, or with `widely` all of it.
    pub fn prepare(&mut self, session: &mut Session, budget: Budget, widely: bool) -> Result<(), Stop> {
        let cpu = session.cpu();
        if widely {
            (self.on_hard)();
            self.study.read_widely(session, self.before, budget.share(PREPARATION, cpu))
        } else {
            self.study.read_nearby(session, self.before, Budget::start(glimpse(budget, cpu).left(cpu) / 2, cpu))
        }
    }

    /// Imports the module of a decision procedure, unless it is there. Returns the line if it ran.
    fn import(&self, session: &mut Session, procedure: &str) -> Result<Option<String>, Stop> {
        let Some(&(_, module)) = MODULES.iter().find(|entry| entry.0 == procedure) else { return Ok(None) };
        let (line, present) = (self.study.require(module), session.query(&format!("Print Ltac {procedure}.")).is_ok());
        Ok((!present && session.accepts(&line, session.command_timeout())?).then_some(line))
    }

    /// Whether a sentence runs, given the imports for its decision procedures. If so, those stay.
    pub fn runs_with_imports(&mut self, session: &mut Session, sentence: &str) -> Result<bool, Stop> {
        let (start, mut lines) = (session.mark(), Vec::new());
        for name in lexer::names(sentence) {
            lines.extend(self.import(session, name)?);
        }
        let runs = session.accepts(sentence, STEP_LIMIT)?;
        lines.retain(|_| runs);
        session.seek(start + lines.len());
        self.imports.extend(lines);
        Ok(runs)
    }

    /// How many tactics Coq has tried.
    pub fn attempts(&self) -> u64 {
        self.experience.runner.attempts
    }

    /// Whether `tree` proves the goal with this number.
    pub fn proves(&self, session: &mut Session, goal: usize, tree: &Tree, accept: Accept) -> Result<bool, Stop> {
        Ok(!tree.tactics().iter().any(|tactic| self.is_banned(tactic)) && closes(session, goal, tree, accept)?)
    }

    fn is_banned(&self, tactic: &str) -> bool {
        self.banned.iter().any(|banned| banned == tactic || lexer::names(tactic).any(|name| name == banned))
    }

    /// The likeliest single tactics for a goal.
    pub fn suggest(&mut self, session: &mut Session, goal: usize, count: usize) -> Result<Vec<String>, Stop> {
        let Some(shown) = GoalText::show(session, session.mark(), goal)? else { return Ok(Vec::new()) };
        let (knowledge, chooser) = (&self.study.knowledge, &self.study.model.chooser);
        let candidates = guide::propose(&Goal::new(&shown), (None, None), knowledge, &self.brief, chooser).0;
        Ok(candidates
            .into_iter()
            .map(|(_, candidate)| candidate.tactic)
            .filter(|t| !self.is_banned(t))
            .take(count)
            .collect())
    }

    /// Searches for a proof of the goal with this number. The session ends where it began, or
    /// just after the `Require` that the proof needs.
    pub fn solve(
        &mut self,
        session: &mut Session,
        goal: usize,
        budget: Budget,
        accept: Accept,
    ) -> Result<Result<Tree, Stop>, Stop> {
        let start = session.mark();
        let mut required = Vec::new();
        let tree = match self.stages(session, goal, budget, accept, &mut required) {
            Ok(tree) => tree,
            Err(stop @ (Stop::Timeout | Stop::Exhausted | Stop::Skipped(_))) => {
                session.seek(start);
                return Ok(Err(stop));
            }
            Err(stop) => return Err(stop),
        };
        let names_one = lexer::names(&tree.inline()).any(|name| MODULES.iter().any(|entry| entry.0 == name));
        session.seek(start);
        if !required.is_empty() && (names_one || !closes(session, goal, &tree, accept)?) {
            required.iter().try_for_each(|line| session.run(line))?;
            self.imports.extend(required);
        }
        Ok(Ok(tree))
    }

    fn stages(
        &mut self,
        session: &mut Session,
        goal: usize,
        budget: Budget,
        accept: Accept,
        required: &mut Vec<String>,
    ) -> Result<Tree, Stop> {
        self.prepare(session, budget, false)?;
        loop {
            let (short, known) = (glimpse(budget, session.cpu()), required.len());
            match self.search(session, goal, short, accept) {
                Err(Stop::Timeout | Stop::Exhausted) => {}
                result => return result,
            }
            for procedure in self.experience.theories.linear().filter(|_| self.brief.sources.deciders && known == 0) {
                required.extend(self.import(session, procedure)?);
            }
            if required.len() == known {
                break;
            }
        }
        self.prepare(session, budget, true)?;
        self.search(session, goal, budget, accept)
    }

    /// One search. The session ends where it began.
    fn search(&mut self, session: &mut Session, goal: usize, budget: Budget, accept: Accept) -> Result<Tree, Stop> {
        let start = session.mark();
        let found = self.search_in_braces(session, goal, budget, accept);
        session.seek(start);
        found
    }

    /// Sets up a state whose only goal is the one to prove, with the batch tactics defined.
    fn isolate(&self, session: &mut Session, goal: usize) -> Result<(), Stop> {
        let unfit = |failure| match failure {
            crate::session::Failure::Fatal(stop) => stop,
            other => Stop::Skipped(format!("Ltac does not work here: {other}")),
        };
        batch::definitions(self.brief.sources.deciders).iter().try_for_each(|line| session.run(line)).map_err(unfit)?;
        session.run(&format!("{goal}: {{")).map_err(unfit)?;
        self.clear.iter().try_for_each(|clear| session.accepts(&format!("{clear}."), STEP_LIMIT).map(drop))
    }

    fn search_in_braces(
        &mut self,
        session: &mut Session,
        goal: usize,
        budget: Budget,
        accept: Accept,
    ) -> Result<Tree, Stop> {
        let start = session.mark();
        self.isolate(session, goal)?;
        self.experience.runner.unknown = self.banned.iter().cloned().collect();
        let mut search = Search::new(Place::root());
        let mut experience = std::mem::take(&mut self.experience);
        let guide = (&self.study.knowledge, &self.brief, &self.study.model.chooser);
        let mut explorer = Explorer::new(session, &mut experience, guide, budget);
        let mut find = || loop {
            let steps = search.run(&mut explorer)?.ok_or(Stop::Exhausted)?;
            explorer.forget_states();
            let tree = Tree::from_steps(&mut steps.iter().map(|step| (step.candidate.tactic.as_str(), step.arity)));
            let (session, runner) = (&mut *explorer.session, &mut explorer.experience.runner);
            if let Some(tree) = tree {
                let mut small = tree.clone();
                let budget = Budget::start(SHRINKING, session.cpu());
                let shrunk = Shrinker { session, runner, budget }.shrink(&mut small)?;
                for tree in shrunk.then_some(small).into_iter().chain([tree]) {
                    let cleared = self.clear.clone().map(|tactic| Tree { tactic, children: vec![tree.clone()] });
                    for tree in [tree].into_iter().chain(cleared) {
                        session.seek(start);
                        if closes(session, goal, &tree, accept)? {
                            return Ok(tree);
                        }
                    }
                }
            }
            // What goes wrong between goals is nearly always an existential variable's value.
            let loose =
                steps.iter().rev().find(|step| lexer::names(&step.candidate.tactic).any(|word| word.starts_with('e')));
            let culprit = &loose.or(steps.last()).expect("a proof has a step").candidate;
            search.reject(|action| std::rc::Rc::ptr_eq(&action.candidate, culprit));
            session.seek(start);
            self.isolate(session, goal)?;
        };
        let found = find();
        self.experience = experience;
        found
    }
}

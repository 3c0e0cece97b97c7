//! Finds the proof of one goal in stages, so that an easy goal pays for no preparation.

use std::time::Duration;

use proofmend_core::{Budget, Partial, Picture, Shape, Stop};
use proofmend_search::{End, Graph, Search, Strategy, Sweep};

use super::domain::{Action, Experience, Explorer, Guide, Place};
use super::shrink::Shrinker;
use super::tree::{STEP_LIMIT, Tree};
use super::{batch, consult, partial};
use crate::guide::{self, Arrival, Brief, Goal};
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

fn names_procedure(tree: &Tree) -> bool {
    lexer::names(&tree.inline()).any(|name| MODULES.iter().any(|entry| entry.0 == name))
}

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
    /// The steps that they took.
    pub steps: u64,
    /// The picture of each goal's last search, if they are to be drawn.
    pub pictures: Option<Vec<Picture>>,
    /// How far the last search got, if it failed.
    pub furthest: Option<Partial>,
}

/// Runs a proof on the goal with this number. Whether it closes the goal, leaves nothing on the
/// shelf, and makes no unguarded recursive call.
fn closes(session: &mut Session, goal: usize, tree: &Tree, accept: Accept) -> Result<bool, Stop> {
    let (start, before) = (session.mark(), session.after("Unshelve.", Session::count_goals)?);
    let mut good = session.accepts_all(tree.sentences(goal), STEP_LIMIT)?;
    good = good && session.after("Unshelve.", Session::count_goals)? < before;
    good = good && session.accepts("Guarded.", STEP_LIMIT)? && accept(session)?;
    session.seek(start);
    Ok(good)
}

impl<'a, 'j> Prover<'a, 'j> {
    /// A prover for the obligation whose statement runs at `before`.
    pub fn new(study: &'a mut Study<'j>, brief: Brief, before: Mark, on_hard: &'a dyn Fn()) -> Self {
        let (imports, clear, banned, experience, steps, pictures, furthest) = Default::default();
        Self { study, brief, before, imports, clear, on_hard, banned, experience, steps, pictures, furthest }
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
        let (knowledge, chooser) = (&self.study.knowledge, &self.study.run.model().chooser);
        let candidates =
            guide::propose(&Goal::new(&shown), Arrival::default(), knowledge, &self.brief, chooser).candidates;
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
            Err(stop @ (Stop::Timeout | Stop::Exhausted | Stop::Steps(_) | Stop::Skipped(_))) => {
                session.seek(start);
                return Ok(self.consult(session, goal, accept)?.ok_or(stop));
            }
            Err(stop) => return Err(stop),
        };

        session.seek(start);
        if !required.is_empty() && (names_procedure(&tree) || !closes(session, goal, &tree, accept)?) {
            required.iter().try_for_each(|line| session.run(line))?;
            self.imports.extend(required);
        }
        Ok(Ok(tree))
    }

    /// The proof that the language model has, if one is named.
    fn consult(&mut self, session: &mut Session, goal: usize, accept: Accept) -> Result<Option<Tree>, Stop> {
        let (job, mut history) = (self.study.job, String::new());
        let Some(client) = &job.settings.llm else { return Ok(None) };
        for _ in 0..consult::ROUNDS {
            match consult::consult(client, session, goal, &mut history)? {
                Ok(Some(tree)) if self.proves(session, goal, &tree, accept)? => return Ok(Some(tree)),
                Ok(_) => {}
                Err(_) if proofmend_run::interrupt::requested() => return Err(Stop::Interrupted),
                // The store keeps no such failure, so a later run asks again.
                Err(error) => return Err(Stop::Failed(format!("{error:#}"))),
            }
        }
        Ok(None)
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
        // The paper's searches run once, so that their steps can be compared.
        while self.brief.setup.order.is_none() {
            let (short, known) = (glimpse(budget, session.cpu()), required.len());
            match self.search(session, goal, short, accept, None) {
                Err(Stop::Timeout | Stop::Exhausted) => self.pictures.iter_mut().for_each(|all| drop(all.pop())),
                result => return result,
            }
            for procedure in self.experience.theories.linear().filter(|_| self.brief.setup.deciders && known == 0) {
                required.extend(self.import(session, procedure)?);
            }
            if required.len() == known {
                break;
            }
        }
        self.prepare(session, budget, true)?;
        self.search(session, goal, budget, accept, Some(required))
    }

    /// Sets up a state whose only goal is the one to prove.
    fn isolate(&self, session: &mut Session, goal: usize) -> Result<(), Stop> {
        batch::isolate(session, goal, self.brief.setup)?;
        self.clear.iter().try_for_each(|clear| session.accepts(&format!("{clear}."), STEP_LIMIT).map(drop))
    }

    /// One search. The last for a goal is given the `imports` made for it, and says how far it got.
    /// The session ends where it began.
    fn search(
        &mut self,
        session: &mut Session,
        goal: usize,
        budget: Budget,
        accept: Accept,
        imports: Option<&[String]>,
    ) -> Result<Tree, Stop> {
        let start = session.mark();
        self.isolate(session, goal)?;
        let mut experience = std::mem::take(&mut self.experience);
        experience.runner.unknown = self.banned.iter().cloned().collect();
        let guide = Guide::new(&self.study.knowledge, &self.brief, self.study.run.model());
        let mut explorer = Explorer::new(session, &mut experience, guide, budget);
        let Shape { width, steps, gamma } = self.brief.shape;
        let gamma = gamma.unwrap_or(guide.values.gamma);
        let mut search: Box<dyn Search<Explorer>> = match self.brief.setup.order {
            Some(order) => Box::new(Sweep::new(Place::root(), Strategy { order, width, steps, gamma })),
            None => Box::new(Graph::new(Place::root())),
        };
        let found = self.find(&mut *search, &mut explorer, (start, goal), accept);
        let failed = matches!(found, Err(Stop::Timeout | Stop::Exhausted));
        let furthest =
            imports.filter(|_| failed).map(|imports| furthest(&*search, &mut explorer, (start, goal), imports));
        self.pictures.iter_mut().for_each(|all| all.push(search.picture(&|action| action.candidate.tactic.clone())));
        self.steps += search.steps();
        drop(search);
        session.seek(start);
        (self.experience, self.furthest) = (experience, furthest.transpose()?.flatten());
        found
    }

    /// Runs a search until it has a proof that closes the goal at `start`.
    fn find<'e>(
        &self,
        search: &mut dyn Search<Explorer<'e>>,
        explorer: &mut Explorer<'e>,
        (start, goal): (Mark, usize),
        accept: Accept,
    ) -> Result<Tree, Stop> {
        loop {
            let steps = match search.run(explorer)? {
                End::Proof(steps) => steps,
                End::Exhausted => return Err(Stop::Exhausted),
                End::OutOfSteps => return Err(Stop::Steps(search.steps())),
            };
            explorer.forget_states();
            if let Some(tree) = Tree::from_steps(&mut steps.iter().map(Action::step)) {
                let mut small = tree.clone();
                // The paper compares the lengths of proofs as they are found.
                let shrunk = self.brief.setup.order.is_none() && shrinker(explorer).shrink(&mut small)?;
                for tree in shrunk.then_some(small).into_iter().chain([tree]) {
                    let cleared = self.clear.clone().map(|tactic| Tree { tactic, children: vec![tree.clone()] });
                    for tree in [tree].into_iter().chain(cleared) {
                        explorer.session.seek(start);
                        if closes(explorer.session, goal, &tree, accept)? {
                            return Ok(tree);
                        }
                    }
                }
            }
            // What goes wrong between goals is nearly always an existential variable's value.
            let loose =
                steps.iter().rev().find(|step| lexer::names(&step.candidate.tactic).any(|word| word.starts_with('e')));
            let culprit = &loose.or(steps.last()).expect("a proof has a step").candidate;
            search.reject(&|action| std::rc::Rc::ptr_eq(&action.candidate, culprit));
            explorer.session.seek(start);
            self.isolate(explorer.session, goal)?;
        }
    }
}

fn shrinker<'s>(explorer: &'s mut Explorer) -> Shrinker<'s> {
    let budget = Budget::start(SHRINKING, explorer.session.cpu());
    Shrinker { session: explorer.session, runner: &mut explorer.experience.runner, budget }
}

/// How far a failed search got with the goal at `start`.
fn furthest<'e>(
    search: &dyn Search<Explorer<'e>>,
    explorer: &mut Explorer<'e>,
    (start, goal): (Mark, usize),
    imports: &[String],
) -> Result<Option<Partial>, Stop> {
    let Some(tree) = partial::tree(&search.furthest(&partial::is_safe)) else { return Ok(None) };
    explorer.forget_states();
    let mut small = tree.clone();
    let tree = if partial::tidy(&mut shrinker(explorer), &mut small)? { small } else { tree };
    explorer.session.seek(start);
    partial::check(explorer.session, goal, &tree, if names_procedure(&tree) { imports } else { &[] })
}

//! `proofmend prove` on one file.

use std::sync::Arc;

use proofmend_core::{Diagnostic, Event, Job, Outcome, Source, Status, Stop};

use crate::crew::File;
use crate::explain::Explainer;
use crate::explore::{Explorer, Setup};
use crate::guide::model::Model;
use crate::lab::Lab;
use crate::method::Method;
use crate::proof::{Proof, Way};
use crate::recipe::Goal;
use crate::session::{Hint, Session};
use crate::where4::Ranker;

/// The seconds that are kept back for saying where a goal is stuck, and at most this share of the budget.
const REPORTING: (f32, f32) = (0.3, 0.1);
/// The most lines of an open goal that are shown.
const GOAL_LINES: usize = 12;

/// What all files of a run share.
pub struct Prover<'a> {
    pub job: &'a Job<'a>,
    pub method: Method,
    pub model: Model,
    /// Only for the method that needs it.
    pub ranker: Option<Ranker>,
}

impl Prover<'_> {
    pub fn file(&self, source: &Source, file: Result<&File, Diagnostic>) {
        let (source, report) = (Arc::new(source.clone()), self.job.report);
        if let Err(fault) = file.and_then(|file| self.goals(&source, file)) {
            report(Event::Outcome(source.clone(), Box::new(Outcome::error("", fault))));
        }
        report(Event::Finished(source, Vec::new()));
    }

    fn goals(&self, source: &Arc<Source>, file: &File) -> Result<(), Diagnostic> {
        let (settings, report) = (&self.job.settings, self.job.report);
        let is_chosen = |&root: &usize| {
            settings.selection.contains(&source.path, &file.obligations[root].name, file.obligations[root].offset)
        };
        let chosen: Vec<usize> = (0..file.roots.len()).filter(is_chosen).collect();
        if let Some(ranker) = self.ranker.as_ref().filter(|_| settings.rank) {
            let rankings = file.each_goal(&chosen, |lab, root| {
                ranker.rank(lab, root).map(|ranking| {
                    ranking.iter().map(|&(lane, cost)| (lab.roster.provers[lane].name.to_string(), cost)).collect()
                })
            });
            for (root, ranking) in rankings {
                let ranking = ranking.map_err(|stop| Diagnostic { span: 0..0, message: stop.to_string() })?;
                report(Event::Ranking(source.clone(), file.obligations[root].clone(), ranking));
            }
            return Ok(());
        }
        let fault = |error: anyhow::Error| Diagnostic { span: 0..0, message: format!("{error:#}") };
        let session = (!settings.bench && !chosen.is_empty())
            .then(|| Session::open(file.workspace, &file.roots))
            .transpose()
            .map_err(fault)?;
        let proofs = file.each_goal(&chosen, |lab, root| {
            report(Event::Started(file.obligations[root].name.clone()));
            let hint = session.as_ref().filter(|_| !settings.redo).and_then(|session| session.hint(&file.roots, root));
            let (outcome, proof) = self.goal(file, lab, root, hint.as_ref());
            if proof.is_whole() && proof.has(&|way| *way == Way::Kept) {
                let place = format!("{}:{}", source.path.display(), source.line(outcome.offset));
                report(Event::Note(format!(
                    "{place}: {} is left to its session, which has a proof that only Why3 can replay",
                    outcome.name
                )));
            } else {
                report(Event::Outcome(source.clone(), Box::new(outcome)));
            }
            proof
        });
        if let Some(change) =
            session.map(|session| session.with(&file.roots, &proofs)).transpose().map_err(fault)?.flatten()
        {
            report(Event::Companion(source.clone(), Box::new(change)));
        }
        Ok(())
    }

    fn goal<'a>(&self, file: &File<'a>, lab: &mut Lab<'a>, root: usize, hint: Option<&Hint>) -> (Outcome, Proof) {
        let obligation = &file.obligations[root];
        let mut outcome = Outcome::new(&obligation.name, obligation.offset, Status::Unproved);
        let mut explainer = Explainer::new(file.workspace, &file.roots[root], obligation.offset);
        let ended = |result: Result<Proof, Stop>| {
            result.map_or_else(|stop| (Proof::default(), Some(stop)), |proof| (proof, None))
        };
        let (proof, stop) = match (self.method, &self.ranker) {
            (Method::Search(setup), _) => self.search(file, lab, (root, setup, hint), &mut explainer, &mut outcome),
            (Method::Where4, Some(ranker)) => ended(ranker.prove(lab, root)),
            (Method::Where4, None) => unreachable!("the method comes with its model"),
            (Method::Rival(recipe), _) => ended(recipe.prove(lab, Goal::root(root))),
        };
        if proof.is_whole() {
            (outcome.status, outcome.proof) = (Status::Proved, Some(proof.lines().join("\n")));
        } else {
            outcome.stop = Some(stop.unwrap_or(Stop::Exhausted)).filter(|_| outcome.status != Status::Refuted);
            if !matches!(self.method, Method::Rival(_)) && outcome.stop != Some(Stop::Interrupted) {
                outcome.open = explainer.open_parts(lab, &proof);
                outcome.diagnostic = outcome.diagnostic.or(outcome.open.first().cloned());
                let first = outcome.diagnostic.as_ref().map(|part| part.message.as_str()).unwrap_or_default();
                outcome.goal = proof.open_formula(first).map(shortened);
            }
        }
        let counts = (outcome.effort.steps, if proof.is_whole() { proof.lines().len() as u64 } else { 0 });
        (outcome.effort, outcome.stored) = lab.effort();
        for effort in [&mut outcome.effort].into_iter().chain(&mut outcome.stored) {
            (effort.steps, effort.length) = counts;
        }
        (outcome, proof)
    }

    fn search<'a>(
        &self,
        file: &File<'a>,
        lab: &mut Lab<'a>,
        (root, setup, hint): (usize, Setup, Option<&Hint>),
        explainer: &mut Explainer,
        outcome: &mut Outcome,
    ) -> (Proof, Option<Stop>) {
        lab.limit -= REPORTING.0.min(REPORTING.1 * lab.limit);
        let mut found = None;
        let mut refute = |lab: &mut Lab, proof: &Proof| {
            found = explainer.counterexample(lab, proof);
            found.is_some()
        };
        let mut explorer = Explorer::new(lab, &self.model, &file.memory, setup, root, &file.roots[root].name);
        let (mut stop, picture) = explorer.run(hint, Some(&mut refute));
        (outcome.effort.steps, outcome.pictures) = (explorer.goals() as u64, picture.into_iter().collect());
        if let Some(found) = found.filter(|_| stop.is_some()) {
            (outcome.diagnostic, outcome.counterexample) = (Some(found.part), Some(found.run));
            outcome.status = if found.refutes { Status::Refuted } else { Status::Unproved };
            stop = Some(Stop::Rejected(
                "the contract of a function or loop is too weak, as the counterexample shows".into(),
            ));
        }
        (explorer.proof(), stop)
    }
}

fn shortened(formula: &str) -> String {
    let mut lines: Vec<&str> = formula.lines().take(GOAL_LINES + 1).collect();
    lines.iter_mut().skip(GOAL_LINES).for_each(|line| *line = "...");
    lines.join("\n")
}

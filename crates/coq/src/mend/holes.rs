//! One pass through an open proof, which keeps the user's steps and fills what they leave open.

use std::collections::HashMap;
use std::time::Duration;

use proofmend_core::{Budget, Partial, Stop};

use super::layout::Layout;
use crate::explore::{Prover, Tree};
use crate::guide;
use crate::lexer::{self, Kind};
use crate::script::{self, Block, Ending, Script};
use crate::session::{Recover, Session};
use crate::trace::{self, GoalText};

/// The limit on one sentence of a proof that is being tried out.
pub const TRIAL: Duration = Duration::from_secs(2);

/// A goal that stays open.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub struct Stuck {
    /// The sentence at which it is open, counted from the statement.
    pub sentence: usize,
    /// The goal as the user would see it.
    pub goal: Option<String>,
    /// Why its search ended.
    pub stop: Stop,
    /// How far its search got.
    pub furthest: Option<Partial>,
}

impl Stuck {
    /// A sentence at which nothing more is known than why the work stopped.
    pub fn at(sentence: usize, stop: Stop) -> Self {
        Self { sentence, goal: None, stop, furthest: None }
    }
}

/// The proofs found so far, by the sentence and the ordinal of their goal.
pub type Found = HashMap<(usize, usize), Tree>;

/// The state of one pass.
pub struct Mender<'a, 'p, 'j> {
    /// Just after the statement, at first.
    pub session: &'a mut Session,
    /// Finds the proofs.
    pub prover: &'a mut Prover<'p, 'j>,
    /// The file.
    pub script: &'a Script,
    /// The proof.
    pub block: &'a Block,
    /// The changes so far.
    pub layout: Layout<'a>,
    /// The time for all of it.
    pub budget: Budget,
    /// How many more goals are expected to need a search.
    pub holes: usize,
    /// What earlier passes found.
    pub found: &'a mut Found,
    /// The goals that stay open.
    pub stuck: Vec<Stuck>,
    /// Whether the proof failed as the user wrote it.
    pub broken: bool,
    /// How many goals each sentence has had.
    pub ordinals: HashMap<usize, usize>,
}

/// Whether the goal with this number is a proposition.
pub fn is_proposition(session: &mut Session, goal: usize) -> Result<bool, Stop> {
    let query =
        format!("{goal}: match goal with |- ?G => let s := type of G in let s := eval hnf in s in idtac s end.");
    Ok(session.query(&query).recover()?.is_ok_and(|sort| sort.concat().contains("Prop")))
}

impl Mender<'_, '_, '_> {
    /// Whether the goal asks for a value whose choice is the user's.
    pub fn is_data(&mut self, goal: usize) -> Result<bool, Stop> {
        let opaque =
            script::is_theorem(self.script.sentence(self.block.statement)) && self.block.ending != Ending::Defined;
        if opaque || is_proposition(self.session, goal)? {
            return Ok(false);
        }
        let shown = GoalText::show(self.session, self.session.mark(), goal)?;
        Ok(!shown.is_some_and(|shown| guide::is_specification(&shown.conclusion)))
    }

    /// Proves a goal that is open at a sentence, and runs the proof. Otherwise the goal stays.
    pub fn prove(&mut self, sentence: usize, goal: usize) -> Result<Option<Tree>, Stop> {
        let ordinal = self.ordinals.entry(sentence).and_modify(|count| *count += 1).or_default();
        let place = (sentence, *ordinal);
        // A value for an existential variable must also suit the user's later steps.
        let shown = GoalText::show(self.session, self.session.mark(), goal)?.unwrap_or_default();
        let entangled = shown.hypotheses.iter().chain([&shown.conclusion]).any(|line| line.contains('?'));
        let whole = sentence < self.block.body.end && is_plain_admit(self.script.sentence(sentence));
        let (script, later) = (self.script, sentence + 1..self.block.body.end);
        let later = if entangled && whole && !self.broken { later } else { 0..0 };
        let accept =
            |session: &mut Session| session.accepts_all(later.clone().map(|index| script.sentence(index)), TRIAL);
        let mut result = Err(Stop::Timeout);
        if self.is_data(goal)? {
            result = Err(Stop::Skipped("the goal is a value to define, and not a proposition".into()));
        } else if let Some(known) = self.found.get(&place)
            && self.prover.proves(self.session, goal, known, &accept)?
        {
            result = Ok(known.clone());
        } else if !self.budget.left(self.session.cpu()).is_zero() {
            let share = self.budget.share(1.0 / self.holes.max(1) as f32, self.session.cpu());
            result = self.prover.solve(self.session, goal, share, &accept)?;
            self.holes = self.holes.saturating_sub(1);
        }
        match result {
            Ok(tree) => {
                tree.sentences(goal).iter().try_for_each(|sentence| self.session.run(sentence))?;
                self.found.insert(place, tree.clone());
                Ok(Some(tree))
            }
            Err(stop) => {
                let (goal, furthest) = (trace::pretty_goal(self.session, goal)?, self.prover.furthest.take());
                self.stuck.push(Stuck { goal, furthest, ..Stuck::at(sentence - self.block.statement, stop) });
                Ok(None)
            }
        }
    }

    /// How a proof of one of `focused` goals is written.
    pub fn write(&self, tree: &Tree, goal: Option<usize>, focused: usize) -> Vec<String> {
        let mut lines = tree.lines(&self.layout.bullets());
        match goal {
            Some(goal) if lines.len() == 1 => vec![format!("{goal}: {}", lines[0])],
            None if focused <= 1 || !tree.branches() => lines,
            _ => {
                lines.last_mut().expect("a proof has a line").push_str(" }");
                Tree::hang(&goal.map_or("{".into(), |goal| format!("{goal}: {{")), lines)
            }
        }
    }

    /// Goes through the user's sentences. Returns false if a broken step could not be repaired.
    pub fn body(&mut self) -> Result<bool, Stop> {
        let mut next = self.block.body.start;
        while next < self.block.body.end {
            let (sentence, before) = (self.script.sentence(next), self.session.mark());
            let limit = if self.broken {
                TRIAL.max(self.budget.left(self.session.cpu()) / 2)
            } else {
                self.session.command_timeout()
            };
            if !self.session.accepts(sentence, limit)? {
                let Some(resume) = self.repair(next)? else { return Ok(false) };
                next = resume;
                continue;
            }
            if self.script.kind(next) == Kind::Command && lexer::names(sentence).any(script::is_admit) {
                self.session.seek(before);
                if is_plain_admit(sentence) { self.fill(next)? } else { self.fill_inline(next)? }
            }
            next += 1;
        }
        Ok(true)
    }

    /// Fills `admit.` or `2: admit.`.
    fn fill(&mut self, index: usize) -> Result<(), Stop> {
        let sentence = self.script.sentence(index);
        let (goal, focused) = (trace::tactic_of(sentence, None).0, self.session.count_goals()?);
        match self.prove(index, goal)? {
            Some(tree) => {
                self.layout.replace(index, &self.write(&tree, sentence.contains(':').then_some(goal), focused))
            }
            None => self.session.run(sentence)?,
        }
        Ok(())
    }

    /// Fills each `admit` inside a longer tactic. Shelving its goals instead brings them out.
    fn fill_inline(&mut self, index: usize) -> Result<(), Stop> {
        let (mut text, original) = (self.script.sentence(index).to_owned(), self.script.span(index));
        let with = trace::default_tactic(self.script, self.block);
        let admits: Vec<_> = lexer::tokens(&text)
            .filter(|token| script::is_admit(token.1))
            .map(|(at, word)| at..at + word.len())
            .collect();
        for admit in admits.into_iter().rev().filter(|_| script::is_tactic(self.script.sentence(index))) {
            let put = |word: &str| format!("{}{word}{}", &text[..admit.start], &text[admit.end..]);
            let (imports, mut start) = (self.prover.imports.len(), self.session.mark());
            let others = self.session.after(&text, Session::count_goals)?.unwrap_or(0);
            let (selector, (first, tactic)) =
                (trace::selector_of(&text), trace::tactic_of(&put("shelve"), with.as_deref()));
            self.session.run(&format!("{selector} unshelve ( {tactic} ); shelve_unifiable."))?;
            let count = self.session.count_goals()?.saturating_sub(others);
            self.holes += count.saturating_sub(1);
            let (mut proofs, mut proved) = (Vec::new(), 0);
            while proved < count
                && let Some(tree) = self.prove(index, first)?
            {
                proved += 1;
                proofs.extend(Some(tree.inline()).filter(|proof| !proofs.contains(proof)));
            }
            self.session.seek(start);
            for line in &self.prover.imports[imports..] {
                self.session.run(line)?;
                start += 1;
            }
            let choices = match &proofs[..] {
                [] => vec!["fail".to_owned(), "idtac".to_owned()],
                [only] if only.chars().all(lexer::is_word_char) => vec![only.clone()],
                [only] => vec![format!("({only})")],
                _ => vec![format!("solve [ {} ]", proofs.join(" | "))],
            };
            let mut filled = None;
            for choice in choices.iter().filter(|_| proved == count) {
                let runs = filled.is_none() && self.session.accepts(&put(choice), self.session.command_timeout())?;
                filled = filled.or((runs && self.session.count_goals()? == others).then(|| put(choice)));
                self.session.seek(start);
            }
            if filled.is_none() && proved == count {
                let stop = Stop::Rejected("the proof that was found does not fit inside this tactic".into());
                self.stuck.push(Stuck::at(index - self.block.statement, stop));
            }
            text = filled.unwrap_or(text);
        }
        self.session.run(&text)?;
        if text != self.script.sentence(index) {
            self.layout.splice(original, text);
        }
        Ok(())
    }

    /// Proves every focused goal. The lines leave out the goals from the first that stays open.
    pub fn prove_focused(&mut self, sentence: usize) -> Result<(Vec<String>, bool), Stop> {
        let (focused, mut trees) = (self.session.count_goals()?, Vec::new());
        self.holes = self.holes.max(focused);
        while trees.len() < focused && self.session.count_goals()? > 0 {
            let Some(tree) = self.prove(sentence, 1)? else {
                return Ok((trees.iter().flat_map(|tree| self.write(tree, None, focused)).collect(), false));
            };
            trees.push(tree);
        }
        let taken = self.layout.bullets();
        Ok((
            if let [only] = &trees[..] { only.lines(&taken) } else { Tree::listed(&trees, Tree::bullets(&taken)) },
            true,
        ))
    }

    /// Proves what is left after the last sentence: focused goals, goals that await a bullet or a
    /// closing brace, and shelved goals. Returns the lines for that.
    pub fn leftovers(&mut self) -> Result<Vec<String>, Stop> {
        let (mut lines, mut lead) = (Vec::new(), None);
        loop {
            let (proof, complete) = self.prove_focused(self.block.body.end)?;
            let (model, proof) = match lead {
                Some("}") => (Some("{"), ["}".to_owned()].into_iter().chain(proof).collect()),
                Some(lead) => (Some(lead), Tree::hang(lead, proof)),
                None => (None, proof),
            };
            lines.extend(self.layout.align(self.block.body.end, model, proof));
            let (start, mut ways) = (self.session.mark(), self.layout.bullets());
            ways.extend(["}", "Unshelve."]);
            lead = None;
            for way in ways.into_iter().filter(|_| complete) {
                if self.session.accepts(way, TRIAL)? && (way == "}" || self.session.count_goals()? > 0) {
                    lead = Some(way);
                    break;
                }
                self.session.seek(start);
            }
            if lead.is_none() {
                return Ok(lines);
            }
        }
    }
}

/// Whether a sentence is `admit.` with at most a goal's number in front.
fn is_plain_admit(sentence: &str) -> bool {
    let selector = trace::selector_of(sentence);
    let one_goal = selector.trim_end_matches(':').trim().chars().all(|c| c.is_ascii_digit());
    one_goal && script::is_admit(&trace::tactic_of(sentence, None).1)
}

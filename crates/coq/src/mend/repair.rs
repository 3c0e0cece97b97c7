//! Repairs a sentence that fails, changing as little of the proof around it as will do.

use std::collections::BTreeSet;

use proofmend_core::Stop;

use super::holes::{Mender, Stuck, TRIAL};
use crate::lexer::{self, Kind};
use crate::script;
use crate::session::Recover;
use crate::trace::{self, GoalText};

/// How many of the predictor's tactics are tried in the place of a broken one.
const REPLACEMENTS: usize = 80;
/// Tactics that Coq has dropped, and what took their place.
const RETIRED: &[(&str, &str)] =
    &[("omega", "lia"), ("romega", "lia"), ("fourier", "lra"), ("elimtype", "exfalso; cut")];

/// A chain `a; b; c` with one later link dropped, or replaced by a standard tactic.
fn relinkings(sentence: &str) -> Vec<String> {
    let chain = sentence.trim_end_matches('.');
    let mut found = Vec::new();
    for link in lexer::split_outside(chain, ";").into_iter().skip(1).rev().take(6) {
        let start = link.as_ptr().addr() - sentence.as_ptr().addr();
        let (before, after) = (&sentence[..start], &sentence[start + link.len()..]);
        found.extend(before.trim_end().strip_suffix(';').map(|before| format!("{before}{after}")));
        found.extend(["auto", "eauto", "easy", "congruence", "simpl"].map(|new| format!("{before}{new}{after}")));
    }
    found
}

impl Mender<'_, '_, '_> {
    /// The first sentence past the branch of the proof that holds `index`.
    fn branch_end(&self, index: usize) -> usize {
        let bullets = (self.block.body.start..=index).filter(|&before| self.script.kind(before) == Kind::Bullet);
        let mut open: Vec<&str> = Vec::new();
        for bullet in bullets.map(|before| self.script.sentence(before)) {
            open.truncate(open.iter().position(|&other| other == bullet).unwrap_or(open.len()));
            open.push(bullet);
        }
        let mut depth = i32::from(self.script.kind(index) == Kind::Open);
        let ends = |&later: &usize| {
            let kind = self.script.kind(later);
            depth += i32::from(kind == Kind::Open) - i32::from(kind == Kind::Close);
            depth < 0 || depth == 0 && kind == Kind::Bullet && open.contains(&self.script.sentence(later))
        };
        (index + 1..self.block.body.end).find(ends).unwrap_or(self.block.body.end)
    }

    /// Whether `first`, and then the user's sentences from `from` on, finish the branch.
    fn finishes(&mut self, first: Option<&str>, from: usize, end: usize) -> Result<bool, Stop> {
        let (start, script) = (self.session.mark(), self.script);
        let mut good = true;
        for sentence in
            first.into_iter().chain((from..self.block.body.end.min(end + 1)).map(|index| script.sentence(index)))
        {
            good = good && self.session.accepts(sentence, TRIAL)?;
        }
        good = good && (end < self.block.body.end || self.session.count_goals()? == 0);
        self.session.seek(start);
        Ok(good)
    }

    /// The sentence with one name swapped for a similar one that exists.
    fn respellings(&mut self, sentence: &str, goal: usize) -> Result<Vec<String>, Stop> {
        let shown = GoalText::show(self.session, self.session.mark(), goal)?.unwrap_or_default();
        let hypotheses: Vec<&str> = shown.hypotheses.iter().flat_map(|line| crate::guide::declared(line).0).collect();
        let symbols: Vec<&str> =
            shown.hypotheses.iter().chain([&shown.conclusion]).flat_map(|line| lexer::names(line)).collect();
        let knowledge = &self.prover.study.knowledge;
        let mut scored = Vec::new();
        for old in lexer::names(sentence).skip(1).take(12) {
            let known = knowledge.local.names().chain(knowledge.library.names()).chain(symbols.iter().copied());
            let missing = !known.clone().any(|name| name == old);
            let score = |new: &str| strsim::normalized_levenshtein(lexer::base_name(old), lexer::base_name(new)) as f32;
            let close =
                |(score, new): &(f32, &str)| *new != old && (*score >= 0.5 && missing || hypotheses.contains(new));
            let mut seen = BTreeSet::new();
            let nearest = proofmend_learn::best(
                known.map(|new| (score(new), new)).filter(close).filter(|new| seen.insert(new.1)),
                6,
            );
            scored.extend(nearest.into_iter().map(|(score, new)| {
                (score + f32::from(missing), lexer::rename(sentence, |name| (name == old).then_some(new)))
            }));
        }
        Ok(proofmend_learn::best(scored, 30).into_iter().map(|(_, sentence)| sentence).collect())
    }

    /// One sentence, or none, with which the rest of the branch works again.
    fn patch(&mut self, index: usize, goal: usize, end: usize) -> Result<Option<Option<String>>, Stop> {
        let sentence = self.script.sentence(index);
        let modern = lexer::rename(sentence, |name| RETIRED.iter().find(|entry| entry.0 == name).map(|entry| entry.1));
        let start = self.session.mark();
        if modern != sentence && self.prover.runs_with_imports(self.session, &modern)? {
            return Ok(Some(Some(modern)));
        }
        self.session.seek(start);
        if self.finishes(None, index + 1, end)? {
            return Ok(Some(None));
        }
        let budget = self.budget.share(0.4, self.session.cpu());
        for widely in [false, true] {
            self.prover.prepare(self.session, budget, widely)?;
            let respellings = self.respellings(sentence, goal)?;
            let selector = trace::selector_of(sentence);
            let suggestions = self.prover.suggest(self.session, goal, REPLACEMENTS)?;
            let others = suggestions.iter().filter(|tactic| !tactic.contains(" using "));
            let others = others.map(|tactic| format!("{selector} {tactic}.").trim_start().to_owned());
            for (number, patch) in respellings.iter().cloned().chain(relinkings(sentence)).chain(others).enumerate() {
                if budget.left(self.session.cpu()).is_zero() {
                    return Ok(None);
                } else if self.session.accepts(&patch, TRIAL / 10)? {
                    self.session.seek(start);
                    // A later sentence may be broken too, which is no reason to doubt the nearest spelling.
                    let nearest = number == 0 && !respellings.is_empty() && self.is_unknown_name(sentence)?;
                    if nearest || self.finishes(Some(&patch), index + 1, end)? {
                        return Ok(Some(Some(patch)));
                    }
                }
            }
        }
        Ok(None)
    }

    fn is_unknown_name(&mut self, sentence: &str) -> Result<bool, Stop> {
        let failure = self.session.query_at(self.session.mark(), sentence, TRIAL).recover()?.err();
        Ok(failure.is_some_and(|failure| {
            ["not found", "No such hypothesis"].iter().any(|words| failure.to_string().contains(words))
        }))
    }

    /// Deals with a sentence that fails. Returns the sentence to go on from, unless it cannot.
    pub(super) fn repair(&mut self, index: usize) -> Result<Option<usize>, Stop> {
        let (sentence, kind, end) = (self.script.sentence(index), self.script.kind(index), self.branch_end(index));
        let focused = self.session.count_goals()?;
        if script::is_declaration(sentence) || script::keyword(sentence) == "Proof" {
            let stop = Stop::Skipped("the sentence that fails is not a proof step".into());
            self.stuck.push(Stuck::at(index - self.block.statement, stop));
            return Ok(None);
        } else if focused == 0 || kind == Kind::Command && !script::is_tactic(sentence) {
            // Earlier steps now do more than they did, or a command that is no step has gone stale.
            let resume = if focused == 0 && kind != Kind::Close { end } else { index + 1 };
            self.layout.delete(index..resume);
            return Ok(Some(resume));
        } else if matches!(kind, Kind::Bullet | Kind::Close) {
            let (lines, complete) = self.prove_focused(index)?;
            self.layout.insert_before(index, &self.layout.align(index, None, lines));
            return Ok(complete.then_some(index));
        }
        let goal = Some(trace::tactic_of(sentence, None).0).filter(|&goal| goal <= focused).unwrap_or(1);
        if kind == Kind::Command && !self.is_data(goal)? {
            match self.patch(index, goal, end)? {
                Some(Some(patch)) => {
                    self.session.run(&patch)?;
                    self.layout.splice(self.script.span(index), patch);
                    return Ok(Some(index + 1));
                }
                Some(None) => {
                    self.layout.delete(index..index + 1);
                    return Ok(Some(index + 1));
                }
                None => {}
            }
        }
        // Goals are proved anew until what is left of the branch fits the goals that are left.
        let mut lines = Vec::new();
        loop {
            let focused = self.session.count_goals()?;
            let Some(tree) = self.prove(index, 1)? else { return Ok(None) };
            lines.extend(self.write(&tree, None, focused));
            let mut resume = (self.session.count_goals()? == 0).then_some(end);
            for from in index + 1..=end {
                if resume.is_none() && self.finishes(None, from, end)? {
                    resume = Some(from);
                }
            }
            if let Some(resume) = resume {
                self.layout.replace(index, &lines);
                self.layout.delete(index + 1..resume);
                return Ok(Some(resume));
            }
        }
    }
}

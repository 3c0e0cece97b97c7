//! Makes a found proof short and plain: each step is replaced by the simplest that still works.

use std::time::Duration;

use proofmend_core::{Budget, Stop};

use super::batch::{Attempt, Runner, Trial};
use super::tree::{STEP_LIMIT, Tree};
use crate::lexer;
use crate::session::Session;

/// A variant that takes longer than this is no improvement.
const SLICE: Duration = Duration::from_millis(60);

/// Wordings that the search needs, and the plainer ones that often do as well.
const PLAINER: &[(&str, &str)] = &[
    ("eauto 2", "auto"),
    ("eauto 2", "eauto"),
    ("eauto 3 ", "eauto "),
    ("eauto 4 ", "eauto "),
    ("eauto 8", "eauto"),
    ("eauto", "auto"),
    ("eapply ", "apply "),
    ("erewrite ", "rewrite "),
    ("edestruct ", "destruct "),
    ("econstructor", "constructor"),
    ("repeat intro", "intros"),
    (" with *", ""),
    ("auto with *", "auto with arith"),
    (" in *", ""),
    (" eqn:?", ""),
    ("(@", "("),
];

/// Simpler tactics that might do what this one does.
fn simpler(tactic: &str) -> Vec<String> {
    let mut found = Vec::new();
    let without = |parts: &[&str], gone: usize, glue: &str| [&parts[..gone], &parts[gone + 1..]].concat().join(glue);
    let links = lexer::split_outside(tactic, ";");
    found.extend((0..links.len()).filter(|_| links.len() > 1).map(|gone| without(&links, gone, "; ")));
    if let Some((head, lemmas)) = tactic.split_once(" using ").filter(|_| links.len() == 1) {
        let lemmas = lexer::split_outside(lemmas, ",");
        let (front, back) = lemmas.split_at(lemmas.len() / 2);
        let shorter = [front.join(", "), back.join(", ")]
            .into_iter()
            .chain((0..lemmas.len()).map(|gone| without(&lemmas, gone, ", ")));
        found.push(head.to_owned());
        found.extend(shorter.filter(|_| lemmas.len() > 1).map(|lemmas| format!("{head} using {lemmas}")));
    }
    found.extend(PLAINER.iter().filter(|(old, _)| tactic.contains(old)).map(|(old, new)| tactic.replacen(old, new, 1)));
    found
}

/// Smaller trees that might prove the same goal, the smallest first.
fn variants(tree: &Tree) -> Vec<Tree> {
    let mut found = Vec::new();
    let mut leaves = tree.tactics();
    leaves.retain(|_| !tree.children.is_empty());
    found.extend(leaves.last().into_iter().flat_map(|last| ["auto", last, &tree.tactic].map(Tree::leaf)));
    found.extend(tree.children.iter().take(4).cloned());
    if let [only] = &tree.children[..] {
        found.extend(only.children.iter().take(2).cloned());
    }
    found.extend(simpler(&tree.tactic).into_iter().map(|tactic| Tree { tactic, children: tree.children.clone() }));
    found.retain(|variant| variant != tree);
    found
}

/// Shrinks proofs of the first goal, for as long as its budget lasts.
pub struct Shrinker<'a> {
    /// A session in which the batch tactics are defined.
    pub session: &'a mut Session,
    /// Runs the variants.
    pub runner: &'a mut Runner,
    /// The time for shrinking.
    pub budget: Budget,
}

impl Shrinker<'_> {
    fn first_that_works(&mut self, mut variants: Vec<Tree>) -> Result<Option<Tree>, Stop> {
        if variants.is_empty() || self.budget.left(self.session.cpu()).is_zero() {
            return Ok(None);
        }
        let texts: Vec<String> = variants.iter().map(Tree::inline).collect();
        let attempts: Vec<Attempt> =
            texts.iter().map(|tactic| Attempt { tactic, closer: true, slice: SLICE }).collect();
        let trials = self.runner.run(self.session, self.session.mark(), &(1..2), &attempts)?;
        let works = trials.iter().position(|(trial, _)| *trial == Trial::Left(Vec::new()));
        Ok(works.map(|number| variants.swap_remove(number)))
    }

    /// Shrinks `tree`, and leaves the session after it. Returns whether all went as expected.
    pub fn shrink(&mut self, tree: &mut Tree) -> Result<bool, Stop> {
        let start = self.session.mark();
        for _ in 0..30 {
            let Some(smaller) = self.first_that_works(variants(tree))? else { break };
            *tree = smaller;
        }
        let mut sound = self.session.accepts(&Tree::sentence(&tree.tactic), STEP_LIMIT)?;
        for child in &mut tree.children {
            sound = sound && self.shrink(child)?;
        }
        // Several goals that one tactic closes read better as `split; auto`.
        let alike = |first: &Tree| first.children.is_empty() && tree.children.iter().all(|child| child == first);
        if let Some(first) = tree.children.first().filter(|first| sound && tree.children.len() > 1 && alike(first)) {
            let merged = Tree::leaf(format!("{}; {}", tree.operand(), first.tactic));
            self.session.seek(start);
            sound = self.session.accepts(&format!("1: solve [ {} ].", merged.tactic), STEP_LIMIT)?;
            *tree = merged;
        }
        Ok(sound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_and_lemmas_are_dropped_one_at_a_time() {
        assert_eq!(simpler("case x; [a; b | c]; d"), ["[a; b | c]; d", "case x; d", "case x; [a; b | c]"]);
        assert!(simpler("auto using a, b, c").contains(&"auto using a, c".to_owned()));
    }
}

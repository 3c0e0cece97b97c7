//! A proof as a tree of tactics, and the ways to write it down.

use std::time::Duration;

use crate::lexer;

/// The time that a step of a found proof gets when it is run again.
pub const STEP_LIMIT: Duration = Duration::from_secs(10);

/// A tactic, and the proofs of the goals that it leaves.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Tree {
    /// The tactic, without a full stop.
    pub tactic: String,
    /// One proof for each goal.
    pub children: Vec<Tree>,
}

impl Tree {
    /// A proof of one step.
    pub fn leaf(tactic: impl Into<String>) -> Self {
        Self { tactic: tactic.into(), children: Vec::new() }
    }

    /// Builds a tree from its tactics, each with its number of children and ahead of them.
    pub fn from_steps<'t>(steps: &mut impl Iterator<Item = (&'t str, usize)>) -> Option<Self> {
        let (tactic, arity) = steps.next()?;
        Some(Self {
            tactic: tactic.into(),
            children: (0..arity).map(|_| Self::from_steps(steps)).collect::<Option<_>>()?,
        })
    }

    /// Its tactics, each ahead of its children's.
    pub fn tactics(&self) -> Vec<&str> {
        [self.tactic.as_str()].into_iter().chain(self.children.iter().flat_map(Self::tactics)).collect()
    }

    /// The sentence that runs a tactic on the first goal.
    pub fn sentence(tactic: &str) -> String {
        format!("1: ( {tactic} ).")
    }

    /// The sentences that run the proof on the goal with this number.
    pub fn sentences(&self, goal: usize) -> Vec<String> {
        let steps = self.tactics().into_iter().map(Self::sentence);
        [format!("{goal}: {{")].into_iter().chain(steps).chain(["}".into()]).collect()
    }

    /// Whether some step leaves several goals.
    pub fn branches(&self) -> bool {
        self.children.len() > 1 || self.children.iter().any(Self::branches)
    }

    /// Its tactic, fit to be followed by `;`.
    pub fn operand(&self) -> String {
        const GREEDY: &[&str] = &["now", "by", "intuition", "firstorder", "let", "first", "last"];
        let greedy = lexer::names(&self.tactic).any(|word| GREEDY.contains(&word));
        if greedy { format!("({})", self.tactic) } else { self.tactic.clone() }
    }

    /// The proof as one tactic, which fails unless each step leaves as many goals as it did.
    pub fn inline(&self) -> String {
        let children: Vec<String> = self.children.iter().map(Self::inline).collect();
        if children.is_empty() {
            self.tactic.clone()
        } else {
            format!("{}; [ {} ]", self.operand(), children.join(" | "))
        }
    }

    /// The proof with one tactic on each line, and bullets other than those `taken`.
    pub fn lines(&self, taken: &[&str]) -> Vec<String> {
        self.lines_with(Self::bullets(taken))
    }

    fn lines_with(&self, bullets: impl Iterator<Item = String> + Clone) -> Vec<String> {
        let mut lines = vec![format!("{}.", self.tactic)];
        match &self.children[..] {
            [only] => lines.extend(only.lines_with(bullets)),
            children => lines.extend(Self::listed(children, bullets)),
        }
        lines
    }

    /// Several proofs, each under a bullet.
    pub fn listed(trees: &[Self], mut bullets: impl Iterator<Item = String> + Clone) -> Vec<String> {
        let bullet = bullets.next().expect("bullets never run out");
        trees.iter().flat_map(|tree| Self::hang(&bullet, tree.lines_with(bullets.clone()))).collect()
    }

    /// Puts `lead` in front of the first line, and indents the others to match.
    pub fn hang(lead: &str, lines: Vec<String>) -> Vec<String> {
        let lead = |number: usize| if number == 0 { lead.to_owned() } else { " ".repeat(lead.len()) };
        lines.iter().enumerate().map(|(number, line)| format!("{} {line}", lead(number))).collect()
    }

    /// The bullets that are not `taken`, in the customary order.
    pub fn bullets<'b>(taken: &'b [&str]) -> impl Iterator<Item = String> + Clone + 'b {
        let all = (1..).flat_map(|length| ["-", "+", "*"].map(|sign| sign.repeat(length)));
        all.filter(|bullet| !taken.contains(&bullet.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_is_written_with_free_bullets_or_as_one_tactic() {
        let steps = [("a", 1), ("intuition b", 2), ("c", 0), ("d", 2), ("e", 1), ("f", 0), ("g", 0)];
        let tree = Tree::from_steps(&mut steps.into_iter()).unwrap();
        assert_eq!(tree.lines(&["+"]), ["a.", "intuition b.", "- c.", "- d.", "  * e.", "    f.", "  * g."]);
        assert_eq!(tree.inline(), "a; [ (intuition b); [ c | d; [ e; [ f ] | g ] ] ]");
        assert_eq!(Tree::from_steps(&mut steps[..3].iter().copied()), None);
    }
}

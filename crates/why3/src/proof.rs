//! Proofs as trees of transformations with provers at the leaves.

use std::sync::Arc;

use crate::tool::prover::Name;

/// A transformation with its arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Step {
    pub name: String,
    pub arguments: Vec<String>,
}

impl Step {
    pub fn new(name: &str, arguments: &[&str]) -> Self {
        Self { name: name.to_owned(), arguments: arguments.iter().map(|&argument| argument.to_owned()).collect() }
    }

    /// As one types it in Why3's shell or IDE.
    pub fn command(&self) -> Arc<str> {
        // The shell splits at spaces outside quotes and brackets, and drops the quotes.
        let quoted = |argument: &String| {
            let mut depth = 0;
            let splits = argument.chars().any(|c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                c == ' ' && depth == 0
            });
            if splits { format!(" \"{argument}\"") } else { format!(" {argument}") }
        };
        (self.name.clone() + &self.arguments.iter().map(quoted).collect::<String>()).into()
    }
}

/// A prover's success.
#[derive(Debug, Clone, PartialEq)]
pub struct Leaf {
    pub prover: Name,
    pub seconds: f32,
    pub steps: Option<u64>,
}

/// How a goal is dealt with.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Way {
    #[default]
    Open,
    Prover(Leaf),
    /// The session has a current proof that cannot be run here, such as one in Coq.
    Kept,
    Step(Step, Vec<Proof>),
}

/// A goal and as much of its proof as there is.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Proof {
    pub explanation: String,
    pub way: Way,
    /// The session's provers that had their time on this goal, and no longer prove it.
    pub failed: Vec<Name>,
    /// The goal as Why3 prints it, if it is open.
    pub formula: Option<String>,
}

impl Proof {
    /// Whether the way of some goal in it is `such`.
    pub fn has(&self, such: &dyn Fn(&Way) -> bool) -> bool {
        such(&self.way) || matches!(&self.way, Way::Step(_, subgoals) if subgoals.iter().any(|proof| proof.has(such)))
    }

    pub fn is_whole(&self) -> bool {
        !self.has(&|way| *way == Way::Open)
    }

    /// The formula of the first open goal, or of the first below a subgoal with this explanation.
    pub fn open_formula(&self, explanation: &str) -> Option<&str> {
        let Way::Step(_, subgoals) = &self.way else { return self.formula.as_deref() };
        let open = || subgoals.iter().filter(|subgoal| !subgoal.is_whole());
        open().find(|subgoal| subgoal.explanation == explanation).or(open().next())?.open_formula(explanation)
    }

    /// One line for each goal, indented by its depth.
    pub fn lines(&self) -> Vec<String> {
        match &self.way {
            Way::Open => vec!["open".to_owned()],
            Way::Kept => vec!["as in the session".to_owned()],
            Way::Prover(leaf) => vec![format!("{} ({:.2} s)", leaf.prover, leaf.seconds)],
            Way::Step(step, subgoals) => {
                let mut lines = vec![step.command().to_string()];
                for (number, subgoal) in subgoals.iter().enumerate() {
                    let label = format!("{number} {}", subgoal.explanation);
                    let mut below = subgoal.lines();
                    below[0] = format!("{}: {}", label.trim_end(), below[0]);
                    lines.extend(below.iter().map(|line| format!("  {line}")));
                }
                lines
            }
        }
    }
}

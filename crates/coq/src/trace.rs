//! Records finished proofs as pairs of a goal and the tactic that was run on it.

use std::sync::Arc;
use std::time::Duration;

use proofmend_core::{Budget, Stop};
use serde::{Deserialize, Serialize};

use crate::lexer;
use crate::script::{self, Block, Ending, Script};
use crate::session::{Mark, Recover, Session};
use crate::walk::{self, Item, Walk};

/// Larger goals are neither recorded nor searched from.
pub const MAX_GOAL_BYTES: usize = 30_000;

/// The time for printing one.
const SHOWING: Duration = Duration::from_secs(2);

/// A goal as Coq prints it, one line for each group of hypotheses.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GoalText {
    /// Lines such as `n, m : nat`.
    pub hypotheses: Vec<String>,
    /// What is to be proved.
    pub conclusion: String,
}

/// `text` with one space for each run of blanks.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    for word in text.split_ascii_whitespace() {
        line.push_str(word);
        line.push(' ');
    }
    line.pop();
    line
}

impl GoalText {
    /// Reads the output of `Show n`, where a hypothesis goes on over lines that are indented more.
    pub fn parse(shown: &str) -> Option<Self> {
        let rule = shown.find("============================\n").filter(|_| shown.len() <= MAX_GOAL_BYTES)?;
        let (context, conclusion) = shown.split_at(rule);
        let indent = context.len() - context.trim_end_matches(' ').len();
        let mut hypotheses: Vec<String> = Vec::new();
        let starts = |line: &str| {
            let names = line.get(indent..).unwrap_or_default().split(':').next().unwrap_or_default();
            names.starts_with(|c: char| c != ' ')
                && names.split(',').all(|name| name.trim().chars().all(lexer::is_word_char))
        };
        for line in context.lines().skip_while(|line| !line.starts_with(' ')).filter(|line| !line.trim().is_empty()) {
            match hypotheses.last_mut() {
                Some(last) if !starts(line) || !last.contains(':') => *last += line,
                _ => hypotheses.push(line.to_owned()),
            }
        }
        let hypotheses = hypotheses.iter().map(|line| one_line(line)).collect();
        Some(Self { hypotheses, conclusion: one_line(conclusion.trim_start_matches('=')) })
    }

    /// Whether a name is one of its hypotheses.
    pub fn declares(&self, name: &str) -> bool {
        self.hypotheses.iter().any(|line| crate::guide::declared(line).0.any(|other| other == name))
    }

    /// The goal with this number, from 1, at a place.
    pub fn show(session: &mut Session, mark: Mark, number: usize) -> Result<Option<Self>, Stop> {
        let shown = session.query_at(mark, &format!("Show {number}."), SHOWING).recover()?;
        Ok(shown.ok().and_then(|messages| Self::parse(messages.last()?)))
    }
}

/// The goal as Coq shows it with notations.
pub fn pretty_goal(session: &mut Session, goal: usize) -> Result<Option<String>, Stop> {
    let show = |session: &mut Session| session.query_at(session.mark(), &format!("Show {goal}."), SHOWING).recover();
    let shown = session.after("Set Printing Notations.", show)?.and_then(Result::ok);
    let lines = |shown: &String| {
        let lines = shown.lines().skip(1).filter(|line| !line.trim().is_empty());
        lines.map(|line| line.strip_prefix("  ").unwrap_or(line)).collect::<Vec<_>>().join("\n")
    };
    Ok(shown.and_then(|messages| messages.last().map(lines)))
}

/// One tactic of a finished proof.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Step {
    /// The goal that it ran on.
    pub goal: GoalText,
    /// Its text on one line, without goal selector and full stop.
    pub tactic: String,
}

/// A finished proof.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Recording {
    /// The theorem's name.
    pub name: String,
    /// Its tactics, in the order of the script.
    pub steps: Vec<Step>,
}

/// The goal selector of a tactic sentence with its colon, or nothing.
pub fn selector_of(sentence: &str) -> &str {
    let selects = |goals: &str| goals.trim() == "all" || goals.chars().all(|c| c.is_ascii_digit() || ",- ".contains(c));
    sentence.find(':').filter(|&colon| selects(&sentence[..colon])).map_or("", |colon| &sentence[..=colon])
}

/// The goal number of a tactic sentence, and the tactic. `with` is the tactic that `...` stands for.
pub fn tactic_of(sentence: &str, with: Option<&str>) -> (usize, String) {
    let line = lexer::squeeze(sentence);
    let (selector, tactic) = line.split_at(selector_of(&line).len());
    let number = selector.split([',', '-', ':']).next().and_then(|first| first.trim().parse().ok());
    let tactic = match (tactic.trim().strip_suffix("..."), with) {
        (Some(tactic), Some(with)) => format!("{}; {with}", tactic.trim_end()),
        _ => tactic.trim().trim_end_matches('.').trim_end().to_owned(),
    };
    (number.unwrap_or(1), tactic)
}

/// The tactic that a block's `Proof with` names.
pub fn default_tactic(script: &Script, block: &Block) -> Option<String> {
    let header = lexer::squeeze(script.header(block)?);
    let tactic = header.strip_prefix("Proof with")?.trim_end_matches('.').trim();
    Some(tactic.to_owned())
}

/// Where a step of a proof runs.
#[derive(Debug, Clone, Copy)]
pub struct Site {
    /// The place before it.
    pub mark: Mark,
    /// The number of its goal.
    pub goal: usize,
}

/// The steps of a proof whose statement leads to the place `opened`.
pub fn sites(script: &Script, block: &Block, opened: Mark) -> impl Iterator<Item = (Site, String)> {
    let with = default_tactic(script, block);
    let sentences = block.body.clone().map(|index| script.sentence(index)).zip(opened..);
    let steps =
        sentences.filter(|(sentence, _)| script::is_tactic(sentence) && !lexer::names(sentence).any(script::is_admit));
    steps.map(move |(sentence, mark)| {
        let (goal, tactic) = tactic_of(sentence, with.as_deref());
        (Site { mark, goal }, tactic)
    })
}

/// Records a proof that ran as written, its statement having led to the place `opened`.
pub fn record(
    session: &mut Session,
    script: &Script,
    block: &Block,
    name: &str,
    opened: Mark,
) -> Result<Recording, Stop> {
    let mut steps = Vec::new();
    for (Site { mark, goal }, tactic) in sites(script, block, opened) {
        steps.extend(GoalText::show(session, mark, goal)?.map(|goal| Step { goal, tactic }));
    }
    Ok(Recording { name: name.to_owned(), steps })
}

/// The recorded proofs of a file.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// The proofs that check.
    pub proofs: Vec<Arc<Recording>>,
    /// The first sentence that failed, as its offset and Coq's message.
    pub fault: Option<(usize, String)>,
    /// The CPU time after which the recording was cut short, if it was.
    pub cut_after: Option<Duration>,
}

impl Trace {
    /// Replays a file for at most `limit`. `boundary` sees the session before each `End`, with the
    /// number of proofs so far.
    pub fn replay(
        session: &mut Session,
        script: &Script,
        limit: Duration,
        mut boundary: impl FnMut(&mut Session, usize) -> Result<(), Stop>,
    ) -> Result<Self, Stop> {
        let budget = Budget::start(limit, session.cpu());
        let (mut trace, mut walk) = (Self::default(), Walk::new(script, session));
        while let Some(item) = walk.next(session)? {
            let fault = match item {
                Item::Boundary(_) => boundary(session, trace.proofs.len()).map(|()| None)?,
                Item::Fault(fault) => Some(fault),
                Item::Proof(opened) => {
                    let fault = walk::pass_proof(session, script, &opened.block)?;
                    if fault.is_none() && matches!(opened.block.ending, Ending::Qed | Ending::Defined) {
                        trace.proofs.push(Arc::new(record(
                            session,
                            script,
                            &opened.block,
                            &opened.name,
                            opened.before + 1,
                        )?));
                    }
                    fault
                }
            };
            if let Some(fault) = fault {
                let diagnostic = fault.diagnostic(script);
                trace.fault.get_or_insert((diagnostic.span.start, diagnostic.message));
                if script::is_require(script.sentence(fault.sentence)) {
                    break;
                }
            }
            if budget.left(session.cpu()).is_zero() {
                trace.cut_after = Some(limit);
                break;
            }
        }
        Ok(trace)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shown_goals_are_read_across_line_breaks() {
        let shown = "goal 1 is:\n  \n  a,\n  b : nat\n  H : match a with\n      | 0 => f\n  (g : T)\n      end\n  ============================\n  eq a\n    b";
        let goal = GoalText::parse(shown).unwrap();
        assert_eq!(goal.hypotheses, ["a, b : nat", "H : match a with | 0 => f (g : T) end"]);
        assert_eq!(goal.conclusion, "eq a b");
    }

    #[test]
    fn selectors_and_endings_are_taken_off() {
        assert_eq!(tactic_of("2-3: apply (* x *)\n f.", None), (2, "apply f".into()));
        assert_eq!(tactic_of("case: n => //...", Some("auto")), (1, "case: n => //; auto".into()));
    }
}

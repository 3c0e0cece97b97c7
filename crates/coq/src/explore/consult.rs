//! A language model as one more source of tactics, for a goal that the search left open.

use anyhow::Result;
use proofmend_core::Stop;
use proofmend_llm::{Client, code};

use super::tree::{STEP_LIMIT, Tree};
use crate::lexer::{self, Kind};
use crate::session::{Recover, Session};
use crate::{foreign, script, trace};

/// How often the model is asked about one goal.
pub const ROUNDS: usize = 3;
/// How much of the file before the goal it sees.
const CONTEXT_BYTES: usize = 12_000;
const ROLE: &str = "You are an expert in Coq. Reply with tactics that prove the goal, in one fenced block. \
                    Use no commands, no admit and no goal selectors.";

/// Runs a reply's tactics, each on the first goal, and gives their tree or what went wrong.
fn follow(session: &mut Session, goal: usize, reply: &str) -> Result<Result<Tree, String>, Stop> {
    let Ok(sentences) = lexer::split(reply) else { return Ok(Err("it does not parse".into())) };
    let commands = sentences
        .iter()
        .filter(|sentence| sentence.kind == Kind::Command)
        .map(|sentence| &reply[sentence.span.clone()]);
    session.run(&format!("{goal}: {{"))?;
    let (mut steps, mut open) = (Vec::new(), 1);
    for sentence in commands.filter(|sentence| !["Proof.", "Qed.", "Defined."].contains(sentence)) {
        let tactic = trace::one_line(sentence.trim_end_matches('.'));
        if !foreign::is_tactic(sentence) || lexer::names(sentence).any(script::is_admit) {
            return Ok(Err(format!("`{sentence}` is not an allowed tactic")));
        } else if let Err(failure) = session.run_within(&Tree::sentence(&tactic), STEP_LIMIT).recover()? {
            return Ok(Err(format!("`{sentence}` fails: {failure}")));
        }
        let left = session.count_goals()?;
        steps.push((tactic, (left + 1).saturating_sub(std::mem::replace(&mut open, left))));
        if open == 0 {
            break;
        }
    }
    match Tree::from_steps(&mut steps.iter().map(|step| (&*step.0, step.1))).filter(|_| open == 0) {
        Some(tree) => Ok(Ok(tree)),
        None => Ok(Err(format!("it leaves this goal:\n{}", trace::pretty_goal(session, 1)?.unwrap_or_default()))),
    }
}

/// One try. `history` gets what the model should know for the next. The session ends where it began.
pub fn consult(
    client: &Client,
    session: &mut Session,
    goal: usize,
    history: &mut String,
) -> Result<Result<Option<Tree>>, Stop> {
    let (start, shown) = (session.mark(), trace::pretty_goal(session, goal)?.unwrap_or_default());
    let (sentences, mut bytes) = (session.sentences_before(start).collect::<Vec<_>>(), 0);
    let skipped = sentences.iter().rposition(|sentence| {
        bytes += sentence.len();
        bytes > CONTEXT_BYTES
    });
    let before = sentences[skipped.map_or(0, |last| last + 1)..].join("\n");
    let reply = match client
        .ask(ROLE, &format!("The file so far:\n```coq\n{before}\n```\nThe goal:\n```\n{shown}\n```\n{history}"))
    {
        Ok(reply) => reply,
        Err(error) => return Ok(Err(error)),
    };
    let followed = follow(session, goal, code(&reply));
    session.seek(start);
    Ok(Ok(followed?
        .map_err(|why| *history += &format!("You tried this:\n```\n{}\n```\nBut {why}\n", code(&reply)))
        .ok()))
}

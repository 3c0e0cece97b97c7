//! Turns what a search did into examples for the critic.

use std::rc::Rc;

use proofmend_search::Reviewed;
use serde::{Deserialize, Serialize};

use super::domain::Explorer;
use crate::guide::{Candidate, Query};

/// A question to the critic, and the answer that the search found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Example {
    /// The question.
    pub query: Query,
    /// The answer.
    pub proved: bool,
}

/// A candidate that was tried.
pub struct Try {
    /// The candidate.
    pub candidate: Rc<Candidate>,
    /// Whether it closed the goal.
    pub closed: bool,
    /// Which of its goal's batches it was in, from 0.
    pub batch: usize,
    /// What the critic is asked once it has left open goals.
    pub outcome: Option<Query>,
}

/// The examples of one goal. Candidates are judged only at goals that were proved, because at
/// others a failure may be the goal's fault.
pub fn examples(Reviewed { goal, actions }: Reviewed<Explorer>) -> Vec<Example> {
    let opened = goal.opened.borrow();
    let Some(opened) = opened.as_ref() else { return Vec::new() };
    let (proved, mut examples) = (actions.iter().any(|(_, done)| *done), Vec::new());
    let closing = opened.tries.iter().find(|tried| tried.closed);
    // The first batch runs whatever is thought of the goal.
    if !opened.tries.is_empty() && closing.is_none_or(|tried| tried.batch > 0) {
        examples.push(Example { query: opened.scene.prospect.clone(), proved });
    }
    for Try { candidate, outcome, .. } in opened.tries.iter().filter(|_| proved) {
        // Beside a candidate that closed the goal, the goals that others left were hardly looked at.
        if outcome.is_none() || closing.is_none() {
            let proved = actions.iter().any(|(action, done)| *done && Rc::ptr_eq(&action.candidate, candidate));
            let queries = [opened.scene.promise(candidate)].into_iter().chain(outcome.clone());
            examples.extend(queries.map(|query| Example { query, proved }));
        }
    }
    examples
}

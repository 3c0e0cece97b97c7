//! The tasks of value training: the obligations inside people's proofs that the predictor can reach.

use std::time::Duration;

use proofmend_learn::State;
use proofmend_run::Key;

use super::{Course, School};
use crate::guide::{self, Arrival, Brief, Codes, Goal, Knowledge, Label, Model};
use crate::lexer;
use crate::trace::Step;

/// An obligation, and a proof of it in which the predictor offers every step.
pub struct Task {
    /// The number of its theorem in the file.
    pub proof: usize,
    /// The steps of that theorem's proof that prove it.
    pub steps: std::ops::Range<usize>,
    /// The obligation.
    pub state: State,
}

/// Where the proof of the goal of step `start` ends, given by how much each step changes the number
/// of goals. A proof that works on several goals at once has no such end.
fn end_of(changes: &[i32], start: usize) -> Option<usize> {
    let open = changes[start..].iter().scan(1, |open, change| {
        *open += change;
        Some(*open)
    });
    let (length, open) = open.enumerate().find(|&(_, open)| open <= 0)?;
    (open == 0).then_some(start + length + 1)
}

/// Whether one of the predictor's first candidates does what a step does. A chain counts as its
/// first link, if the others take no argument.
fn is_offered(step: &Step, arrival: Arrival, knowledge: &Knowledge, brief: &Brief, model: &Model) -> bool {
    let gist = |label: Label| (label.stem, label.argument.map(guide::key));
    let links = lexer::split_outside(&step.tactic, ";");
    let is_plain = |link: &&str| guide::label(link).is_some_and(|label| !label.stem.takes_argument());
    let Some(wanted) = guide::label(&step.tactic).filter(|_| links[1..].iter().all(is_plain)) else { return false };
    let candidates = guide::propose(&Goal::new(&step.goal), arrival, knowledge, brief, &model.chooser).candidates;
    let mut offered = candidates.iter().take(brief.shape.width).filter_map(|(_, one)| guide::label(&one.tactic));
    offered.any(|label| gist(label) == gist(wanted))
}

impl School<'_> {
    /// A file's tasks, and the number of its obligations before filtering. Without `subproofs`
    /// only whole theorems count. Coq's time is added to the second part of `time`.
    pub(super) fn tasks(
        &self,
        course: &Course,
        (brief, model): (&Brief, &Model),
        subproofs: bool,
        time: (bool, &mut Duration),
    ) -> Option<(Vec<Task>, usize)> {
        let proofs = &course.lesson.trace.proofs;
        let all: Vec<usize> = (0..proofs.len()).collect();
        let (outlines, _) = self.tour(course, (Key::of("outline"), &all), time, &mut |session, number, sites| {
            let mut count = |mark| {
                session.seek(mark);
                session.count_goals().map(|goals| goals as i32)
            };
            let changes = sites.iter().map(|site| Ok(count(site.mark + 1)? - count(site.mark)?));
            Ok(vec![(number, changes.collect::<Result<Vec<i32>, proofmend_core::Stop>>()?)])
        })?;
        let (mut recollection, mut codes) = (course.lesson.recollection(), Codes::default());
        let (mut tasks, mut obligations) = (Vec::new(), 0);
        for (proof, changes) in outlines {
            let (steps, knowledge) = (&proofs[proof].steps, recollection.before(proof));
            let brief = Brief { theorem: proofs[proof].name.clone(), ..brief.clone() };
            // Asked from the end, a step is not looked at if a later one already rules its obligations out.
            let mut offered = vec![false; steps.len()];
            for start in (0..steps.len()).rev() {
                let Some(end) = end_of(&changes, start) else { continue };
                let stem = steps[..start].last().and_then(|before| Some(guide::label(&before.tactic)?.stem));
                offered[start] = offered[start + 1..end].iter().all(|&offered| offered)
                    && is_offered(&steps[start], Arrival { stem, ..Arrival::default() }, knowledge, &brief, model);
                if subproofs || start == 0 {
                    let state = offered[start].then(|| model.values.encode(&Goal::new(&steps[start].goal), &mut codes));
                    tasks.extend(state.map(|state| Task { proof, steps: start..end, state }));
                    obligations += 1;
                }
            }
        }
        Some((tasks, obligations))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subproof_ends_when_its_goal_and_all_below_it_are_closed() {
        // induction n. reflexivity. simpl. congruence.
        let ends = |changes: &[i32]| (0..changes.len()).map(|start| end_of(changes, start)).collect::<Vec<_>>();
        assert_eq!(ends(&[1, -1, 0, -1]), [Some(4), Some(2), Some(4), Some(4)]);
        // split. simpl. all: auto.
        assert_eq!(ends(&[1, 0, -2]), [Some(3), None, None]);
    }
}

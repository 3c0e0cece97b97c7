//! What a session says of a goal.

use super::Element;
use crate::proof::Step;
use crate::tool::desk::MAX_COMMAND;
use crate::tool::prover::Name;

/// How a goal was once proved. None of it is believed until it has run again, except what is `kept`.
#[derive(Debug, Default, PartialEq)]
pub struct Hint {
    /// Its provers with their seconds, the fastest first.
    pub provers: Vec<(Name, f32)>,
    /// Whether Why3 holds it proved by means that cannot be run here: a proof assistant, or a
    /// transformation that is too long for the shell.
    pub kept: bool,
    pub step: Option<(Step, Vec<Hint>)>,
}

/// The step of a `transf` element.
pub fn step(element: &Element) -> Step {
    let arguments = (1..).map(|number| element.get(&format!("arg{number}")).to_owned());
    Step {
        name: element.get("name").to_owned(),
        arguments: arguments.take_while(|argument| !argument.is_empty()).collect(),
    }
}

/// The result of a `proof` element, if it is a success.
pub fn success(proof: &Element) -> Option<&Element> {
    proof.all("result").find(|result| result.get("status") == "valid")
}

impl Hint {
    pub fn read(goal: &Element, provers: &[(String, Name)]) -> Self {
        let mut hint = Self::default();
        for proof in goal.all("proof") {
            let name = provers.iter().find(|prover| prover.0 == proof.get("prover")).map(|prover| &prover.1);
            let (Some(name), Some(result)) = (name, success(proof)) else { continue };
            if proof.all("path").next().is_some() || !proof.get("edited").is_empty() {
                hint.kept |= proof.get("obsolete") != "true";
            } else {
                let seconds = result.get("time").parse().ok().filter(|time| (0.0..1e4).contains(time));
                hint.provers.push((name.clone(), seconds.unwrap_or(0.0)));
            }
        }
        hint.provers.sort_by(|a, b| a.1.total_cmp(&b.1));
        // Of several, the likeliest to work is the one that was finished, or else the one with the most proofs.
        let worth = |transformation: &&Element| {
            let open = transformation.descendants().filter(|part| {
                part.tag == "goal"
                    && part.children.iter().all(|child| child.tag != "transf" && success(child).is_none())
            });
            (
                open.count() == 0,
                transformation.get("proved") == "true",
                transformation.descendants().filter_map(success).count(),
            )
        };
        if let Some(transformation) = goal.all("transf").max_by_key(worth) {
            let step = step(transformation);
            hint.kept |= step.command().len() > MAX_COMMAND && transformation.get("proved") == "true";
            hint.step = Some((step, transformation.all("goal").map(|subgoal| Self::read(subgoal, provers)).collect()));
        }
        hint
    }

    /// The seconds that its proof took.
    pub fn seconds(&self) -> f32 {
        let below = || self.step.iter().flat_map(|step| &step.1).map(Self::seconds).sum();
        self.provers.first().map_or_else(below, |fastest| fastest.1)
    }
}

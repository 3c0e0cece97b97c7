//! Adds goals and proofs to a session.

use super::Element;
use super::hint::{step, success};
use crate::proof::{Leaf, Proof, Way};
use crate::tool::desk::Root;
use crate::tool::prover::Name;

/// A proof's time limit is this many times its seconds here, for a slower machine, and at least Why3's usual one.
const HEADROOM: f32 = 5.0;
const USUAL_LIMIT: &str = "5";

/// The positions of a root's theory in a file, and of its goal there. Goals may share a name.
pub fn find(file: &Element, roots: &[Root], root: usize) -> Option<(usize, usize)> {
    let Root { theory, name, .. } = &roots[root];
    let earlier = roots[..root].iter().filter(|other| other.theory == *theory && other.name == *name).count();
    let theory = file.children.iter().position(|child| child.tag == "theory" && child.get("name") == theory)?;
    let named = file.children[theory].children.iter().enumerate().filter(|(_, goal)| goal.get("name") == name);
    Some((theory, named.map(|(at, _)| at).nth(earlier)?))
}

/// Adds the roots that a file lacks.
pub fn add_goals(file: &mut Element, roots: &[Root]) {
    for (number, root) in roots.iter().enumerate() {
        if !file.all("theory").any(|theory| theory.get("name") == root.theory) {
            file.children.push(Element::new("theory", &[("name", &root.theory)]));
        }
        if find(file, roots, number).is_none() {
            let theory = file.all_mut("theory").find(|theory| theory.get("name") == root.theory).expect("it was added");
            theory.children.push(goal(&root.name, &root.explanation));
        }
    }
}

fn goal(name: &str, explanation: &str) -> Element {
    let mut goal = Element::new("goal", &[("name", name)]);
    goal.set("expl", Some(explanation).filter(|text| !text.is_empty()));
    goal
}

fn mark(element: &mut Element, proved: bool) {
    element.set("proved", proved.then_some("true"));
}

fn is_proved(element: &Element) -> bool {
    element.get("proved") == "true"
}

/// Adds proofs of roots to the child `file` of a session. `memory` is the provers' limit in bytes.
pub fn add_proofs(session: &mut Element, file: usize, roots: &[Root], proofs: &[(usize, Proof)], memory: u64) {
    let mut grafter = Grafter { provers: super::provers(session), memory: (memory >> 20).to_string() };
    let (known, file) = (grafter.provers.len(), &mut session.children[file]);
    for (root, proof) in proofs {
        let (theory, goal) = find(file, roots, *root).expect("every root was added");
        grafter.graft(&mut file.children[theory].children[goal], proof);
        let proved = file.children[theory].all("goal").all(is_proved);
        mark(&mut file.children[theory], proved);
    }
    let proved = file.all("theory").all(is_proved);
    mark(file, proved && !proofs.is_empty() || proofs.is_empty() && is_proved(file));
    let declare = |(id, Name { name, version, alternative }): &(String, Name)| {
        let mut prover = Element::new("prover", &[("id", id), ("name", name), ("version", version)]);
        prover.set("alternative", Some(alternative.as_str()).filter(|text| !text.is_empty()));
        [("timelimit", USUAL_LIMIT), ("steplimit", "0"), ("memlimit", &grafter.memory)]
            .iter()
            .for_each(|(key, value)| prover.set(key, Some(value)));
        prover
    };
    session.children.splice(known..known, grafter.provers[known..].iter().map(declare));
}

struct Grafter {
    provers: Vec<(String, Name)>,
    memory: String,
}

impl Grafter {
    fn id(&self, name: &Name) -> Option<String> {
        self.provers.iter().find(|prover| prover.1 == *name).map(|prover| prover.0.clone())
    }

    fn graft(&mut self, goal: &mut Element, proof: &Proof) {
        for id in proof.failed.iter().filter_map(|name| self.id(name)) {
            goal.all_mut("proof")
                .filter(|old| old.get("prover") == id)
                .for_each(|old| old.set("obsolete", Some("true")));
        }
        match &proof.way {
            Way::Open | Way::Kept => {}
            Way::Prover(leaf) => self.attempt(goal, leaf),
            Way::Step(wanted, subgoals) => {
                let name = goal.get("name").to_owned();
                let is_wanted = |child: &Element| child.tag == "transf" && step(child) == *wanted;
                if !goal.children.iter().any(is_wanted)
                    && (proof.is_whole() || proof.has(&|way| matches!(way, Way::Prover(_))))
                {
                    let mut fresh = Element::new("transf", &[("name", &wanted.name)]);
                    mark(&mut fresh, true);
                    wanted
                        .arguments
                        .iter()
                        .zip(1..)
                        .for_each(|(argument, at)| fresh.set(&format!("arg{at}"), Some(argument)));
                    goal.children.push(fresh);
                }
                if let Some(transformation) = goal.children.iter_mut().find(|child| is_wanted(child)) {
                    let missing = subgoals.iter().enumerate().skip(transformation.children.len());
                    transformation
                        .children
                        .extend(missing.map(|(at, subgoal)| self::goal(&format!("{name}.{at}"), &subgoal.explanation)));
                    transformation
                        .children
                        .iter_mut()
                        .zip(subgoals)
                        .for_each(|(element, subgoal)| self.graft(element, subgoal));
                    let proved = transformation.children[..subgoals.len()].iter().all(is_proved);
                    mark(transformation, proved);
                }
            }
        }
        let proves = |child: &Element| is_proved(child) || success(child).is_some() && child.get("obsolete") != "true";
        mark(goal, goal.children.iter().any(proves));
    }

    /// Records a prover's success, unless the session has it already with time enough.
    fn attempt(&mut self, goal: &mut Element, leaf: &Leaf) {
        let id = self.id(&leaf.prover).unwrap_or_else(|| {
            let free =
                (0..).map(|id: usize| id.to_string()).find(|id| self.provers.iter().all(|prover| prover.0 != *id));
            self.provers.push((free.expect("numbers never run out"), leaf.prover.clone()));
            self.provers[self.provers.len() - 1].0.clone()
        });
        let is_same = |child: &Element| child.tag == "proof" && child.get("prover") == id;
        if goal.children.iter().any(|old| is_same(old) && success(old).is_some() && old.get("obsolete") != "true") {
            return;
        }
        let mut result = Element::new("result", &[("status", "valid"), ("time", &format!("{:.2}", leaf.seconds))]);
        result.set("steps", leaf.steps.map(|steps| steps.to_string()).as_deref());
        let limit = (HEADROOM * leaf.seconds).ceil().max(USUAL_LIMIT.parse().expect("it is a number")).to_string();
        let mut proof = Element::new(
            "proof",
            &[("prover", &id), ("timelimit", &limit), ("steplimit", "0"), ("memlimit", &self.memory)],
        );
        proof.children.push(result);
        let at = goal
            .children
            .iter()
            .position(|child| is_same(child) || child.tag == "transf")
            .unwrap_or(goal.children.len());
        goal.children.retain(|child| !is_same(child));
        goal.children.insert(at.min(goal.children.len()), proof);
    }
}

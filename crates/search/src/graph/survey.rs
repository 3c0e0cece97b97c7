//! What can be read off a graph once the search has ended.

use std::collections::VecDeque;

use proofmend_core::{Branch, Picture};

use super::{Graph, Stage};
use crate::{Child, Domain};

/// A partial proof gains the share of the root that it closes. Each step takes this much off, and
/// this much for each unit of its surprise, so that case splits are not piled up for their own sake.
const STEP_PRICE: f32 = 0.02;
const SURPRISE_PRICE: f32 = 0.07;
/// The most edges that are looked at for a partial proof.
const FUEL: usize = 100_000;

type Part<A> = (f32, Vec<Option<A>>);

/// A goal whose moves were asked for.
pub struct Reviewed<'g, D: Domain> {
    /// The goal.
    pub goal: &'g D::Goal,
    /// Each action that ran on it, and whether all that it left was proved.
    pub actions: Vec<(&'g D::Action, bool)>,
}

impl<D: Domain> Graph<D> {
    /// What came of each goal that was opened, for learning from.
    pub fn review(&self) -> impl Iterator<Item = Reviewed<'_, D>> {
        self.nodes.iter().filter(|node| node.stage == Stage::Proposed).map(|node| Reviewed {
            goal: &node.goal,
            actions: node.edges.iter().map(|edge| (&edge.action, self.is_done(edge))).collect(),
        })
    }

    pub(super) fn best_part(&self, safe: &dyn Fn(&D::Action) -> bool) -> Vec<Option<D::Action>> {
        let (gain, steps) = self.part(0, 1.0, 1.0, safe, &mut { FUEL });
        if gain > 0.0 { steps } else { Vec::new() }
    }

    /// The best part below a goal that stands for `share` of the root. Past a price of `room` the
    /// steps that lead here would not pay, whatever is closed.
    fn part(
        &self,
        index: usize,
        share: f32,
        room: f32,
        safe: &dyn Fn(&D::Action) -> bool,
        fuel: &mut usize,
    ) -> Part<D::Action> {
        if self.nodes[index].solved.is_some() {
            let mut proof = Vec::new();
            self.collect(index, &mut proof);
            return (share, proof.into_iter().map(Some).collect());
        }
        let mut best = (0.0, vec![None]);
        for edge in &self.nodes[index].edges {
            let price = STEP_PRICE + SURPRISE_PRICE * edge.surprise;
            *fuel = fuel.saturating_sub(1);
            if price >= room || *fuel == 0 || !safe(&edge.action) {
                continue;
            }
            let (share, mut part) = (share / edge.children.len() as f32, (-price, vec![Some(edge.action.clone())]));
            for child in &edge.children {
                let (gain, steps) = match child {
                    Child::Closed(action) => (share, vec![Some(action.clone())]),
                    Child::Node(child) => self.part(*child, share, share.min(room - price), safe, fuel),
                };
                part.0 += gain;
                part.1.extend(steps);
            }
            if part.0 > best.0 {
                best = part;
            }
        }
        best
    }

    /// A goal that several edges share is drawn below the first.
    pub(super) fn draw(&self, label: &dyn Fn(&D::Action) -> String) -> Picture {
        let (mut branches, mut seen) = (Vec::new(), vec![false; self.nodes.len()]);
        let mut waiting = VecDeque::from([(0, None, true)]);
        while let Some((index, parent, on_proof)) = waiting.pop_front() {
            if std::mem::replace(&mut seen[index], true) && !on_proof {
                continue;
            }
            for (number, edge) in self.nodes[index].edges.iter().enumerate() {
                let chosen = on_proof && self.nodes[index].solved == Some(number);
                let (here, value) = (Some(branches.len()), edge.surprise + self.cost_below(edge));
                branches.push(Branch { parent, label: label(&edge.action), value, chosen });
                for child in &edge.children {
                    match child {
                        Child::Node(child) => waiting.push_back((*child, here, chosen)),
                        Child::Closed(action) => {
                            branches.push(Branch { parent: here, label: label(action), value: 0.0, chosen })
                        }
                    }
                }
            }
        }
        Picture { meaning: "the cost of finishing the goal this way", branches }
    }
}

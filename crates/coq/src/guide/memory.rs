//! The steps of earlier proofs, indexed by their goals.

use std::ops::Range;
use std::sync::Arc;

use proofmend_learn::Index;
use rustc_hash::FxHashMap;

use super::goal::Goal;
use super::key;
use super::stem::{Stem, label};
use crate::lexer;
use crate::trace::{Recording, Step};

const FINISHERS: usize = 4;

/// One step.
pub struct Remembered {
    /// The proof that it is part of.
    pub recording: Arc<Recording>,
    number: usize,
    /// What it does first, and the [`key`] of its argument.
    pub label: Option<(Stem, Option<u32>)>,
    /// The keys of the names in it.
    pub names: Box<[u32]>,
}

impl Remembered {
    /// Its goal and its tactic.
    pub fn step(&self) -> &Step {
        &self.recording.steps[self.number]
    }
}

/// Steps, numbered in the order in which they were added.
#[derive(Default)]
pub struct Memory {
    index: Index,
    /// The steps.
    pub steps: Vec<Remembered>,
    uses: FxHashMap<u32, u32>,
    /// How often each tactic ends a chain or a proof.
    endings: FxHashMap<String, u32>,
    /// The commonest of those, each with its share of all.
    pub finishers: Vec<(f32, String)>,
}

impl Memory {
    /// Adds a proof.
    pub fn add(&mut self, recording: &Arc<Recording>) {
        for (number, step) in recording.steps.iter().enumerate() {
            self.index.add(&Goal::new(&step.goal).features());
            let names: Box<[u32]> = lexer::names(&step.tactic).map(key).collect();
            names.iter().for_each(|&name| *self.uses.entry(name).or_default() += 1);
            let label = label(&step.tactic).map(|label| (label.stem, label.argument.map(key)));
            self.steps.push(Remembered { recording: recording.clone(), number, label, names });
            let links = lexer::split_outside(&step.tactic, ";");
            let is_general =
                |link: &&str| !link.starts_with('[') && lexer::names(link).all(|name| !step.goal.declares(name));
            let last = links.last().copied().filter(|_| links.len() > 1 || number + 1 == recording.steps.len());
            last.filter(is_general).into_iter().for_each(|link| *self.endings.entry(link.to_owned()).or_default() += 1);
        }
        let total = 5.0 + self.endings.values().sum::<u32>() as f32;
        let finishes = |link: &str| self::label(link).is_none_or(|label| label.stem as u8 >= Stem::Intuition as u8);
        let common = self.endings.iter().filter(|(link, count)| **count > 1 && finishes(link));
        let common = proofmend_learn::best(common.map(|(link, &count)| (count as f32 / total, link)), FINISHERS);
        self.finishers = common.into_iter().map(|(share, link)| (share, link.clone())).collect();
    }

    /// How often each name is mentioned, by its key.
    pub fn uses(&self) -> &FxHashMap<u32, u32> {
        &self.uses
    }

    /// How much each step's goal is like one with these features.
    pub fn similarities(&self, features: &[(u32, f32)]) -> Vec<f32> {
        self.index.similarities(features)
    }

    /// The steps that follow one in its proof.
    pub fn sequel(&self, step: usize) -> Range<usize> {
        let remembered = &self.steps[step];
        step + 1..step + remembered.recording.steps.len() - remembered.number
    }
}

//! The obligations that a benchmark draws from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;
use proofmend_core::{Outcome, Selection, Source, Status};
use proofmend_run::side_by_side;

use crate::config::Config;
use crate::console::Console;
use crate::inputs::Inputs;

/// One obligation of the benchmark.
pub struct Case<'s> {
    pub source: &'s Source,
    pub name: String,
    /// From its first byte to the next obligation's.
    pub span: Range<usize>,
    /// The file's path without links.
    pub real_path: PathBuf,
}

impl Case<'_> {
    /// Whether `name` is this obligation's, with more or fewer modules in front.
    pub fn is_named(&self, name: &str) -> bool {
        Selection::name_matches(name, &self.name) || Selection::name_matches(&self.name, name)
    }

    /// An outcome for this obligation that has nothing but a verdict.
    pub fn outcome(&self, status: Status) -> Outcome {
        Outcome::new(&self.name, self.span.start, status)
    }
}

/// Every obligation, in an order that depends neither on where the projects lie nor on the order of the arguments.
pub fn all<'s>(inputs: &'s Inputs, config: &Config, console: &Console) -> Result<Vec<Case<'s>>> {
    let real = |source: &Source| fs::canonicalize(&source.path).unwrap_or(source.path.clone());
    let mut files: Vec<_> = inputs.files().map(|(language, source)| (language, source, real(source))).collect();
    files.sort_by(|(_, a, a_path), (_, b, b_path)| {
        let by_content = (a_path.file_name(), &a.text).cmp(&(b_path.file_name(), &b.text));
        by_content.then_with(|| a_path.iter().rev().cmp(b_path.iter().rev()))
    });
    // Listing a file may take a run of its checker.
    let lists = side_by_side(2 * config.jobs(), &files, |&(language, source, _)| {
        config.settings(language).map(|settings| language.obligations(source, &settings))
    });
    let mut cases = Vec::new();
    for ((_, source, real_path), list) in files.into_iter().zip(lists) {
        let obligations = list?.unwrap_or_else(|error| {
            console.note(format!("{} is left out: {error:#}", source.path.display()));
            Vec::new()
        });
        let starts: BTreeSet<_> = obligations.iter().map(|obligation| obligation.offset).collect();
        cases.extend(obligations.into_iter().map(|obligation| {
            let end = starts.range(obligation.offset + 1..).next().copied().unwrap_or(usize::MAX);
            Case { source, name: obligation.name, span: obligation.offset..end, real_path: real_path.clone() }
        }));
    }
    Ok(cases)
}

/// `size` of `items` at random, in their order. With one seed, a larger sample holds every smaller one.
pub fn sample<T>(items: Vec<T>, size: usize, seed: u64) -> Vec<T> {
    let mut ranks: Vec<usize> = (0..items.len()).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut ranks);
    items.into_iter().zip(ranks).filter_map(|(item, rank)| (rank < size).then_some(item)).collect()
}

/// The first byte of each case, by file.
pub fn places(cases: &[Case]) -> BTreeMap<PathBuf, BTreeSet<usize>> {
    let mut places = BTreeMap::<_, BTreeSet<_>>::new();
    for case in cases {
        places.entry(case.source.path.clone()).or_default().insert(case.span.start);
    }
    places
}

/// The case that an outcome is about. An error may point inside its obligation instead of at its start.
pub fn find(cases: &[Case], path: &Path, outcome: &Outcome) -> Option<usize> {
    let near =
        || cases.iter().enumerate().filter(|(_, case)| case.span.contains(&outcome.offset) && case.source.path == path);
    let named = near().find(|(_, case)| case.is_named(&outcome.name));
    named.or_else(|| near().find(|(_, case)| case.span.start == outcome.offset)).map(|(index, _)| index)
}

//! The measurements that Where4's authors published.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Answer, Sample};
use crate::guide::features::WHERE4;
use crate::tool::run::Verdict;

/// The time limit of the measurements, in seconds.
pub const LIMIT: f32 = 10.0;

pub struct Goal {
    pub file: String,
    pub theory: String,
    pub sample: Sample,
}

impl Goal {
    pub fn is_provable(&self) -> bool {
        self.sample.answers.iter().any(|answer| answer.is_valid())
    }
}

/// The solvers of a CSV file, and its goals. A blank feature counts as 0.
pub fn read(path: &Path) -> Result<(Vec<String>, Vec<Goal>)> {
    let read = || {
        let mut reader = csv::Reader::from_path(path)?;
        let header = reader.headers()?.clone();
        let solvers: Vec<String> =
            header.iter().filter_map(|title| title.strip_suffix(" result")).map(str::to_owned).collect();
        let mut goals = Vec::new();
        for row in reader.records() {
            let row = row?;
            let cell = |name: &str| {
                header
                    .iter()
                    .position(|title| title == name)
                    .map(|at| &row[at])
                    .with_context(|| format!("it has no column `{name}`"))
            };
            let number =
                |name: &str| cell(name).and_then(|text| Ok(if text.is_empty() { 0.0 } else { text.parse::<f32>()? }));
            let answer = |solver: &String| {
                let verdict = match cell(&format!("{solver} result"))? {
                    "Valid" => Some(Verdict::Valid(None)),
                    "Unknown" => Some(Verdict::Unknown),
                    "Timeout" => None,
                    _ => Some(Verdict::Failure),
                };
                anyhow::Ok(Answer { verdict, seconds: number(&format!("{solver} time"))? })
            };
            let features = WHERE4.into_iter().map(number).collect::<Result<_>>()?;
            let sample = Sample { features, answers: solvers.iter().map(answer).collect::<Result<_>>()? };
            goals.push(Goal { file: cell("file")?.to_owned(), theory: cell("theory")?.to_owned(), sample });
        }
        anyhow::ensure!(!goals.is_empty(), "it has no goal");
        Ok((solvers, goals))
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

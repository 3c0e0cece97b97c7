//! The lanes, and the queries on which their times are known.

use std::path::Path;

use anyhow::{Result, ensure};
use proofmend_core::replace_file;
use proofmend_learn::{Forecast, Precedent, file, rivalry};
use serde::{Deserialize, Serialize};

use crate::features::{self, Features, Theory};
use crate::lane::{Lane, sequence};

const NAME: &str = "smt-schedule.model";
const KIND: &str = "smt-schedule";
const FORMAT: u32 = 1;
/// Past this many, the oldest precedents go.
const MOST_PRECEDENTS: usize = 10_000;

/// The hope in each sifted lane of a model, on any query with quantifiers.
const SIFTED_HOPE: f32 = 0.1;

/// The lanes that every model starts with, each with its share of the hope on a query unlike any seen,
/// if it is the script's first and if it is a later one. Z3 simplifies much less once a script is incremental.
fn standing() -> [(Lane, [f32; 2]); 5] {
    [
        (Lane::STOCK, [1.0, 1.0]),
        (Lane::Own(1), [0.08, 0.1]),
        (Lane::Tactics(sequence("default")), [0.0, 0.5]),
        (Lane::Tactics(sequence("smt")), [0.08, 0.0]),
        (Lane::Cvc5(Vec::new()), [0.3, 0.3]),
    ]
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Model {
    /// Stock Z3 is the first.
    lanes: Vec<Lane>,
    precedents: Vec<Precedent>,
}

impl Default for Model {
    fn default() -> Self {
        Self { lanes: standing().map(|standing| standing.0).into(), precedents: Vec::new() }
    }
}

impl Model {
    /// The model in `folder`, or else the built-in one.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        file::load(folder, NAME, include_bytes!("../models/smt-schedule.model"), |bytes| {
            let model: Self = file::decode(KIND, FORMAT, bytes)?;
            let fits = model.precedents.iter().all(|precedent| precedent.fits(features::COUNT, model.lanes.len()));
            ensure!(
                fits && model.lanes.first() == Some(&Lane::STOCK) && model.lanes.iter().all(Lane::is_plain),
                "it is damaged"
            );
            Ok(model)
        })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        replace_file(&folder.join(NAME), &file::encode(KIND, FORMAT, self)?)
    }

    pub fn lanes(&self) -> &[Lane] {
        &self.lanes
    }

    /// Notes each lane's seconds on a query and whether it decided it, in place of what was known of it.
    pub fn add<'l>(&mut self, id: u64, features: &Features, runs: impl Iterator<Item = (&'l Lane, f32, bool)>) {
        let mut number = |lane: &Lane| {
            self.lanes.iter().position(|known| known == lane).unwrap_or_else(|| {
                self.lanes.push(lane.clone());
                self.lanes.len() - 1
            })
        };
        let runs = runs.map(|(lane, seconds, solved)| (number(lane), seconds, solved)).collect();
        let precedent = Precedent { id, point: features.point(), runs };
        self.precedents.retain(|old| old.id != id);
        self.precedents.push(precedent);
        self.precedents.drain(..self.precedents.len().saturating_sub(MOST_PRECEDENTS));
    }

    /// What [`Model::add`] noted of a query.
    pub fn runs(&self, id: u64) -> impl Iterator<Item = (&Lane, f32, bool)> {
        let runs = self.precedents.iter().filter(move |precedent| precedent.id == id).flat_map(|known| &known.runs);
        runs.map(|&(lane, seconds, solved)| (&self.lanes[lane], seconds, solved))
    }

    /// Whether other lanes are often much faster than stock Z3 on these queries.
    pub fn beats_stock(&self, ids: &[u64]) -> bool {
        rivalry(self.precedents.iter().filter(|one| ids.contains(&one.id)).map(|one| (one, 1.0))) >= 1.0
    }

    /// The lanes that decided the queries most like this one.
    pub fn favourites(&self, features: &Features) -> impl Iterator<Item = &Lane> {
        self.forecast(features, false).favourites().into_iter().map(|lane| &self.lanes[lane])
    }

    pub fn forecast(&self, features: &Features, incremental: bool) -> Forecast {
        let standing = standing();
        let hope = |lane: &Lane| match standing.iter().find(|standing| standing.0 == *lane) {
            Some(standing) => standing.1[usize::from(incremental)],
            None if matches!(lane, Lane::Sifted(..)) && features.theory() == Theory::Quantified => SIFTED_HOPE,
            None => 0.0,
        };
        let forecast = Forecast::new(&self.precedents, &features.point(), self.lanes.iter().map(hope).collect());
        // The precedents show how Z3 does on a first check.
        if incremental { forecast.among_equals() } else { forecast }
    }
}

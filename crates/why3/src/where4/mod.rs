//! Where4 as its paper has it: a pre-solver, and then the provers in the order of their predicted cost.

mod data;
pub mod replica;
mod simulate;

use std::path::Path;

use anyhow::{Result, ensure};
use proofmend_core::{Stop, replace_file};
use proofmend_learn::{Forest, file, ranking};
use serde::{Deserialize, Serialize};

use crate::guide::features::{self, WHERE4};
use crate::guide::sequent::Sequent;
use crate::lab::Lab;
use crate::proof::{Proof, Way};
use crate::recipe::Goal;
use crate::tool::desk::{Place, Request, Sight};
use crate::tool::prover::Prover;
use crate::tool::run::Verdict;

const FILE: &str = "why3-where4.json";
const FORMAT: u32 = 1;
const TREES: usize = 100;
/// The seconds of the pre-solver, and the most of each other prover.
const PRESOLVING: f32 = 1.0;
const SOLVING: f32 = 10.0;
/// A discretised cost is counted in whole units of this share of the time limit: 2.5 at the paper's 10 s.
const UNIT: f32 = 0.25;

/// How a prover fared on a goal. It has no verdict if its time ran out.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Answer {
    pub verdict: Option<Verdict>,
    pub seconds: f32,
}

impl Answer {
    pub fn is_valid(self) -> bool {
        matches!(self.verdict, Some(Verdict::Valid(_)))
    }

    /// The paper's cost, under this time limit. Why3 reads an SMT solver's `sat` as unknown.
    pub fn cost(self, limit: f32) -> f32 {
        self.seconds
            + match self.verdict {
                Some(Verdict::Valid(_)) => 0.0,
                Some(Verdict::Unknown | Verdict::Satisfiable) => limit,
                Some(Verdict::Failure) | None => 2.0 * limit,
            }
    }
}

/// A goal's features, and each prover's answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sample {
    pub features: Vec<f32>,
    pub answers: Vec<Answer>,
}

impl Sample {
    pub fn costs(&self, limit: f32) -> Vec<f32> {
        self.answers.iter().map(|answer| answer.cost(limit)).collect()
    }

    /// Gives every prover the whole time limit on a root.
    pub fn measure(lab: &mut Lab, root: usize) -> Result<Self, Stop> {
        let (limit, mut goal) = (lab.limit, Goal::root(root));
        lab.limit = f32::INFINITY;
        let mut sample = Self { features: features_of(lab, root)?, answers: Vec::new() };
        for prover in 0..lab.roster.provers.len() {
            let mut answer = Answer { verdict: Some(Verdict::Failure), seconds: 0.0 };
            if let Some(mut run) = goal.start(lab, prover)? {
                lab.advance(vec![(&mut run, limit)], false)?;
                answer = Answer { verdict: run.verdict, seconds: run.elapsed };
            }
            sample.answers.push(answer);
        }
        Ok(sample)
    }
}

fn features_of(lab: &mut Lab, root: usize) -> Result<Vec<f32>, Stop> {
    let request = Request { place: Place { root, path: Vec::new() }, sight: Some(Sight::Local), ..Request::default() };
    let text = lab.ask_one(request)?.map_err(Stop::Failed)?.remove(0).sequent.unwrap_or_default();
    Ok(Sequent::parse(&text).map_or_else(|| vec![0.0; WHERE4.len()], |sequent| features::where4(&sequent.goal)))
}

/// How a forest is fitted.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Variant {
    /// Whether costs are rounded down to whole units.
    pub discretised: bool,
    /// Whether a goal counts as much as its provers' costs differ.
    pub weighted: bool,
}

/// A prover that the model knows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Column {
    /// Its name and version.
    prover: String,
    /// How many of the training goals it proved. The installed one with the most is the pre-solver.
    proved: usize,
}

/// The model, which is stored as JSON.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ranker {
    format: u32,
    /// The time limit in seconds that the costs were measured with.
    time_limit: f32,
    /// What a test's `feature` is a position in.
    features: Vec<String>,
    /// What a leaf has a cost for.
    provers: Vec<Column>,
    trees: Forest,
}

impl Ranker {
    pub fn fit(provers: &[String], samples: &[Sample], time_limit: f32, variant: Variant, seed: u64) -> Self {
        Self::fit_trees(provers, samples, time_limit, variant, TREES, seed)
    }

    fn fit_trees(
        provers: &[String],
        samples: &[Sample],
        time_limit: f32,
        variant: Variant,
        trees: usize,
        seed: u64,
    ) -> Self {
        let inputs: Vec<Vec<f32>> = samples.iter().map(|sample| sample.features.clone()).collect();
        let mut costs: Vec<Vec<f32>> = samples.iter().map(|sample| sample.costs(time_limit)).collect();
        let weights: Vec<f32> =
            costs.iter().map(|costs| if variant.weighted { ranking::spread(costs) + 1e-3 } else { 1.0 }).collect();
        if variant.discretised {
            let unit = UNIT * time_limit;
            costs.iter_mut().flatten().for_each(|cost| *cost = (*cost / unit).floor() * unit);
        }
        let mut trees = Forest::fit(&inputs, &costs, &weights, trees, seed);
        trees.round();
        let proved = |lane: usize| samples.iter().filter(|sample| sample.answers[lane].is_valid()).count();
        let provers =
            provers.iter().enumerate().map(|(lane, prover)| Column { prover: prover.clone(), proved: proved(lane) });
        Self {
            format: FORMAT,
            time_limit,
            features: WHERE4.map(str::to_owned).into(),
            provers: provers.collect(),
            trees,
        }
    }

    /// The model in `folder` if it has one, and otherwise the built-in one.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        file::load(folder, FILE, include_bytes!("../../models/why3-where4.json"), |bytes| {
            #[derive(Deserialize)]
            struct Header {
                format: u32,
            }
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            let format = serde_json::from_slice::<Header>(bytes)?.format;
            ensure!(
                format == FORMAT,
                "it has format {format}, and this proofmend reads format {FORMAT}: upgrade proofmend"
            );
            let model: Self = serde_json::from_slice(bytes)?;
            if let Some(unknown) = model.features.iter().find(|name| !WHERE4.contains(&name.as_str())) {
                anyhow::bail!("`{unknown}` is not a feature; they are {}", WHERE4.join(", "));
            }
            let fits = model.trees.0.iter().all(|tree| tree.fits(model.features.len(), model.provers.len()));
            ensure!(
                fits && !model.trees.0.is_empty(),
                "it needs a tree, tests of its features only, and in each leaf a cost for each prover"
            );
            Ok(model)
        })
    }

    /// Writes it with one tree on each line.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let header = serde_json::to_string_pretty(&Self { trees: Forest(Vec::new()), ..self.clone() })?;
        let trees = self.trees.0.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
        let text = header.replace("\"trees\": []", &format!("\"trees\": [\n    {}\n  ]", trees.join(",\n    ")));
        replace_file(&folder.join(FILE), (text + "\n").as_bytes())
    }

    /// The cost of each of its own provers.
    fn predict(&self, features: &[f32]) -> Vec<f32> {
        let value = |name: &String| WHERE4.iter().position(|known| known == name).map_or(0.0, |at| features[at]);
        self.trees.predict(&self.features.iter().map(value).collect::<Vec<_>>())
    }

    /// The column of an installed prover, or of another version of it.
    fn column(&self, prover: &Prover) -> Option<usize> {
        let find = |matches: &dyn Fn(&str) -> bool| self.provers.iter().position(|column| matches(&column.prover));
        find(&|name| name == prover.name.to_string())
            .or_else(|| find(&|name| name.split(' ').next() == Some(&prover.name.name)))
    }

    /// The installed provers with their predicted costs, the cheapest first. An unknown one costs as much as a timeout.
    pub fn rank(&self, lab: &mut Lab, root: usize) -> Result<Vec<(usize, f32)>, Stop> {
        let predicted = self.predict(&features_of(lab, root)?);
        let cost = |prover: &&Prover| self.column(prover).map_or(3.0 * self.time_limit, |column| predicted[column]);
        let costs: Vec<f32> = lab.roster.provers.iter().map(cost).collect();
        Ok(ranking::order(&costs).into_iter().map(|lane| (lane, costs[lane])).collect())
    }

    /// The paper's Algorithm 1. Provers get equal shares of a budget that is too short for all.
    pub fn prove(&self, lab: &mut Lab, root: usize) -> Result<Proof, Stop> {
        let (provers, mut goal) = (&lab.roster.provers, Goal::root(root));
        let best = (0..provers.len())
            .rev()
            .max_by_key(|&lane| self.column(provers[lane]).map(|column| self.provers[column].proved));
        let mut leaf = goal.in_turn(lab, best.as_slice(), PRESOLVING)?;
        if leaf.is_none() {
            let threshold = lab.site.settings.threshold.unwrap_or(f32::INFINITY);
            let order: Vec<usize> = self
                .rank(lab, root)?
                .into_iter()
                .filter(|ranked| ranked.1 <= threshold)
                .map(|ranked| ranked.0)
                .collect();
            let seconds = SOLVING.min(0.95 * lab.left()? / order.len() as f32);
            leaf = goal.in_turn(lab, &order, seconds)?;
        }
        Ok(Proof { way: leaf.map_or(Way::Open, Way::Prover), ..Proof::default() })
    }
}

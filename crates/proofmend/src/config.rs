//! The settings of a run: flags over `proofmend.toml` over the defaults.

use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use proofmend_core::{Language, Selection, Settings, Shape};
use proofmend_llm::Client;
use serde::Deserialize;

use crate::cli::{Common, Search};

/// A time limit that is positive, and small enough for any arithmetic on clocks.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Seconds(pub Duration);

impl Seconds {
    /// The longest.
    pub const MOST: f64 = 1e6;
}

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let sane = (0.001..=Self::MOST).contains(&seconds);
        sane.then(|| Self(Duration::from_secs_f64(seconds))).ok_or("expected 0.001 to 1000000 seconds")
    }
}

impl FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// A discount between 0 and 1, far enough from both for its logarithm to be of use.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub struct Gamma(f32);

impl TryFrom<f64> for Gamma {
    type Error = &'static str;

    fn try_from(gamma: f64) -> Result<Self, Self::Error> {
        (0.01..=0.999).contains(&gamma).then_some(Self(gamma as f32)).ok_or("expected a number from 0.01 to 0.999")
    }
}

impl FromStr for Gamma {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().unwrap_or(f64::NAN).try_into()
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "i64")]
pub struct Between<const MIN: i64, const MAX: i64>(usize);

/// A number of workers.
pub type Jobs = Between<1, 1024>;
/// A number of tactics for one goal.
pub type Width = Between<1, 100>;
/// A number of steps of a search.
pub type Steps = Between<1, 1_000_000>;

impl<const MIN: i64, const MAX: i64> TryFrom<i64> for Between<MIN, MAX> {
    type Error = String;

    fn try_from(number: i64) -> Result<Self, String> {
        let sane = (MIN..=MAX).contains(&number);
        sane.then_some(Self(number as usize)).ok_or_else(|| format!("expected a whole number from {MIN} to {MAX}"))
    }
}

impl<const MIN: i64, const MAX: i64> FromStr for Between<MIN, MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().unwrap_or(i64::MIN).try_into()
    }
}

/// The keys of `proofmend.toml`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    timeout: Option<Seconds>,
    jobs: Option<Jobs>,
    /// The method, unless it is the language's default.
    pub method: Option<String>,
    /// The folder of models, unless they are the built-in ones.
    pub model: Option<PathBuf>,
    prefer: Vec<String>,
    library: Vec<PathBuf>,
    threshold: Option<Seconds>,
    width: Option<Width>,
    steps: Option<Steps>,
    gamma: Option<Gamma>,
    command_timeout: Option<Seconds>,
    memory_mb: Option<Between<64, 16_777_216>>,
    verus: Option<PathBuf>,
    /// Only flags name a language model: a project's file must not send the user's code anywhere.
    #[serde(skip)]
    pub llm: Option<Arc<Client>>,
}

impl Config {
    /// Reads the nearest file at or above the first path, if there is one, and lays the flags over it.
    pub fn load(common: &Common, search: &Search) -> Result<Self> {
        let first = &common.paths[0];
        let start = fs::canonicalize(first).or_else(|_| std::path::absolute(first))?;
        let nearest = start.ancestors().map(|folder| folder.join("proofmend.toml")).find(|path| path.is_file());
        let file = match nearest {
            Some(path) => Self::read(&path).with_context(|| format!("cannot use {}", path.display()))?,
            None => Self::default(),
        };
        Ok(Self {
            timeout: search.timeout.or(file.timeout),
            jobs: common.jobs.or(file.jobs),
            method: search.method.clone().or(file.method),
            model: common.model.clone().or(file.model),
            width: common.width.or(file.width),
            steps: search.steps.or(file.steps),
            gamma: common.gamma.or(file.gamma),
            threshold: search.threshold.or(file.threshold),
            library: [&common.library[..], &file.library].concat(),
            llm: search.llm.client()?.map(Arc::new),
            ..file
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let config: Self = toml::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?;
        let beside = |relative: &PathBuf| path.with_file_name("").join(relative);
        Ok(Self {
            model: config.model.as_ref().map(beside),
            verus: config.verus.as_ref().map(beside),
            library: config.library.iter().map(beside).collect(),
            ..config
        })
    }

    /// How many workers run at once.
    pub fn jobs(&self) -> usize {
        self.jobs.map_or_else(|| thread::available_parallelism().map_or(1, usize::from), |jobs| jobs.0)
    }

    /// The cores of each task on a cluster, whose nodes are not this machine.
    pub fn task_cores(&self) -> usize {
        self.jobs.map_or(1, |jobs| jobs.0)
    }

    /// CPU time for one obligation.
    pub fn timeout(&self) -> Duration {
        self.timeout.map_or(Duration::from_secs(10), |limit| limit.0)
    }

    /// The settings for every open obligation in `language`, with the chosen method.
    pub fn settings(&self, language: &dyn Language) -> Result<Settings> {
        if let Some(model) = &self.model {
            ensure!(
                model.is_dir(),
                "the model folder {} does not exist; `proofmend learn` writes one",
                model.display()
            );
            let is_model = |entry: fs::DirEntry| {
                let endings = ["model", ".json", proofmend_smt::STRATEGY_FILE];
                entry.path().to_str().is_some_and(|name| endings.iter().any(|ending| name.ends_with(ending)))
            };
            ensure!(
                fs::read_dir(model)?.flatten().any(is_model),
                "the folder {} holds no model; `proofmend learn` writes one",
                model.display()
            );
        }
        for folder in &self.library {
            ensure!(folder.is_dir(), "the library folder {} does not exist", folder.display());
        }
        let usual = Shape::default();
        Ok(Settings {
            shape: Shape {
                width: self.width.map_or(usual.width, |width| width.0),
                steps: self.steps.map_or(usual.steps, |steps| steps.0 as u64),
                gamma: self.gamma.map(|gamma| gamma.0),
            },
            draw: false,
            timeout: self.timeout(),
            command_timeout: self.command_timeout.map_or(Duration::from_secs(120), |limit| limit.0),
            memory: self.memory_mb.map_or(4096, |megabytes| megabytes.0 as u64) << 20,
            method: method(language, self.method.as_deref(), false)?,
            redo: false,
            bench: false,
            selection: Selection::All,
            prefer: self.prefer.clone(),
            model: self.model.clone(),
            strategy: None,
            write: false,
            library: self.library.clone(),
            threshold: self.threshold.map(|cost| cost.0.as_secs_f32()),
            rank: false,
            warm: false,
            verus: self.verus.clone(),
            llm: self.llm.clone(),
        })
    }
}

/// Checks a method's name, or gives the default. Rival tools count only if `rivals` is set.
pub fn method(language: &dyn Language, wanted: Option<&str>, rivals: bool) -> Result<String> {
    let methods: Vec<_> = language.methods().into_iter().filter(|method| rivals || !method.rival).collect();
    let found = methods.iter().find(|method| wanted.is_none_or(|name| name == method.name));
    found.map(|method| method.name.to_owned()).with_context(|| {
        let width = methods.iter().map(|method| method.name.len()).max().unwrap_or(0);
        let list: String =
            methods.iter().map(|method| format!("\n  {:width$}  {}", method.name, method.about)).collect();
        format!("unknown method `{}`; the known ones are:{list}", wanted.unwrap_or_default())
    })
}

//! The trait that a language implements, and what a run gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use proofmend_run::{Pool, Store};
use serde::{Deserialize, Serialize};

use crate::{Cluster, Companion, Edit, Outcome, Source};

/// An obligation as the text alone shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Obligation {
    /// Its name.
    pub name: String,
    /// The byte at which it starts.
    pub offset: usize,
}

/// Which obligations to work on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub enum Selection {
    /// Every one.
    #[default]
    All,
    /// Those with one of these names, plain or with enclosing modules in front.
    Names(Vec<String>),
    /// Those that start at these bytes of these files.
    Places(BTreeMap<PathBuf, BTreeSet<usize>>),
    /// None: the file is only read, to warm its prover up.
    Nothing,
}

impl Selection {
    /// Whether `wanted` is the dotted name `full`, or an ending of it. A function's name also
    /// stands for that of its verification condition.
    pub fn name_matches(wanted: &str, full: &str) -> bool {
        let ends = |name: &str| name.strip_suffix(wanted).is_some_and(|path| path.is_empty() || path.ends_with('.'));
        ends(full) || full.strip_suffix("'vc").is_some_and(ends)
    }

    /// Whether the obligation with this dotted name and place is selected.
    pub fn contains(&self, path: &Path, name: &str, offset: usize) -> bool {
        match self {
            Self::All => true,
            Self::Nothing => false,
            Self::Names(names) => names.iter().any(|wanted| Self::name_matches(wanted, name)),
            Self::Places(places) => places.get(path).is_some_and(|offsets| offsets.contains(&offset)),
        }
    }
}

/// The settings of the searches that go step by step over sets of goals, and of their training.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// How many candidates are tried on a goal.
    pub width: usize,
    /// The most steps of one search.
    pub steps: u64,
    /// The value of a goal that is one step from its proof, unless it is the model's own.
    pub gamma: Option<f32>,
}

impl Default for Shape {
    fn default() -> Self {
        Self { width: 5, steps: 512, gamma: None }
    }
}

/// The user's choices for one run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    /// CPU time for one obligation, over all processes.
    pub timeout: Duration,
    /// CPU time for one command that the user wrote.
    pub command_timeout: Duration,
    /// Bytes of memory for one prover process.
    pub memory: u64,
    /// One of the language's [`Method`]s.
    pub method: String,
    /// The settings of some methods.
    pub shape: Shape,
    /// Whether outcomes carry pictures, for which each search must be run anew.
    pub draw: bool,
    /// Whether finished proofs count as open.
    pub redo: bool,
    /// Whether this is a measurement, which neither reads nor changes the proofs kept beside a file.
    pub bench: bool,
    /// Which obligations to work on.
    pub selection: Selection,
    /// Lemmas to try before others.
    pub prefer: Vec<String>,
    /// A folder that `learn` wrote, in place of the built-in models.
    pub model: Option<PathBuf>,
    /// A file with another tool's strategy, for the method `strategy`.
    pub strategy: Option<PathBuf>,
    /// Whether the results are to be written, and so must check without proofmend.
    pub write: bool,
    /// Folders in which imports are looked for.
    pub library: Vec<PathBuf>,
    /// Provers with a higher predicted cost are not run, by methods that rank them.
    pub threshold: Option<f32>,
    /// Whether provers are only ranked, with an [`Event::Ranking`] in place of each outcome.
    pub rank: bool,
    /// The Verus program, unless it is found in the usual places.
    pub verus: Option<PathBuf>,
    /// The language model, if the user named one.
    #[serde(skip)]
    pub llm: Option<Arc<proofmend_llm::Client>>,
    /// Whether provers may be kept for a later run of this process.
    pub warm: bool,
}

impl Settings {
    /// Whether this run or a server's later request may save what is found.
    pub fn may_write(&self) -> bool {
        self.write || self.warm
    }
}

/// What a language tells the run, from any thread.
pub enum Event {
    /// Work on the named obligation or file began.
    Started(String),
    /// An obligation has its final verdict.
    Outcome(Arc<Source>, Box<Outcome>),
    /// A file is done; it checks with all these edits made.
    Finished(Arc<Source>, Vec<Edit>),
    /// A source's proofs are kept in another file, which is to change.
    Companion(Arc<Source>, Box<Companion>),
    /// An obligation's provers with their predicted costs, the cheapest first.
    Ranking(Arc<Source>, Obligation, Vec<(String, f32)>),
    /// Something that the user should know, and that does not change a verdict.
    Note(String),
    /// A stage of training ended, and this measure took these values during it.
    Curve(&'static str, Vec<f32>),
    /// What training gained on held-out obligations.
    Comparison(Comparison),
}

/// Methods on the same obligations.
#[derive(Debug, Clone)]
pub struct Comparison {
    /// Each method's name, and the CPU seconds of each obligation that it decided.
    pub series: Vec<(String, Vec<f64>)>,
    /// How many obligations there are.
    pub count: usize,
    /// The CPU seconds allowed for each.
    pub limit: f64,
}

impl Comparison {
    /// The seconds of one method, with twice the limit for each obligation that it left.
    pub fn par2(&self, series: usize) -> f64 {
        let times = &self.series[series].1;
        times.iter().sum::<f64>() + 2.0 * self.limit * (self.count - times.len()) as f64
    }
}

/// All that a language is given for one run.
pub struct Job<'a> {
    /// The user's choices.
    pub settings: Settings,
    /// The cache of attempts.
    pub store: &'a Store,
    /// Receives the events.
    pub report: &'a (dyn Fn(Event) + Sync),
    /// The machines that a training may hand work to.
    pub cluster: Option<&'a dyn Cluster>,
}

/// The choices of `proofmend learn`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Training {
    /// The folder that receives the models.
    pub out: PathBuf,
    /// CPU time for the whole of it.
    pub budget: Duration,
    /// Seeds every random choice.
    pub seed: u64,
    /// What to train, unless it is what the default method uses.
    pub method: Option<String>,
    /// Whether to start from random weights instead of the current model's.
    pub from_scratch: bool,
    /// How many files are read at once.
    pub jobs: usize,
    /// Set on a machine of a [`Cluster`], which fills the store as this says, and fits and writes no model.
    pub errand: Option<Vec<u8>>,
}

impl Training {
    /// What `method` names among a language's ways to train. The first is the default.
    pub fn choose<T: Copy>(&self, language: &str, methods: &[(&str, T)]) -> Result<T> {
        let wanted = self.method.as_deref().unwrap_or(methods[0].0);
        let names: Vec<&str> = methods.iter().map(|method| method.0).collect();
        let found = methods.iter().find(|method| method.0 == wanted).map(|method| method.1);
        found.with_context(|| format!("unknown method `{wanted}`; for {language} `learn` knows {}", names.join(", ")))
    }
}

/// A named configuration of the search, or a rival tool.
#[derive(Debug, Clone, Copy)]
pub struct Method {
    /// What `--method` and `--against` take.
    pub name: &'static str,
    /// One line for help and error messages.
    pub about: &'static str,
    /// Whether it is another tool, which only `bench` runs.
    pub rival: bool,
}

/// How much a language needs an external program.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It does not work without it.
    Always,
    /// It works less well without it, so `setup` installs it.
    Usual,
    /// Only `setup --all` installs it.
    Extra,
}

/// The state of an external program.
#[derive(Debug, Clone)]
pub struct Tool {
    /// Its name.
    pub name: &'static str,
    /// How much it is needed.
    pub need: Need,
    /// Its version and place if it works, or else what is wrong.
    pub state: Result<String, String>,
    /// The Debian packages that provide it.
    pub packages: &'static [&'static str],
    /// A command that installs it for this user, once those are there.
    pub command: Vec<String>,
    /// How to get it elsewhere.
    pub elsewhere: &'static str,
}

/// One proof language: how to read, propose, check and edit.
pub trait Language: Sync {
    /// The file endings that it takes, without the dot.
    fn extensions(&self) -> &'static [&'static str];

    /// Whether a file with such an ending that was found in a folder is in this language.
    fn claims(&self, _source: &Source) -> bool {
        true
    }

    /// Its methods; the first is the default.
    fn methods(&self) -> Vec<Method>;

    /// Whether it heeds [`Settings::rank`].
    fn ranks(&self) -> bool {
        false
    }

    /// Whether a run on [`Selection::Nothing`] makes the next one with [`Settings::warm`] faster.
    fn stays_warm(&self) -> bool {
        false
    }

    /// Ends the provers that were kept warm, and removes their folders.
    fn cool_down(&self) {}

    /// Succeeds if the text `new` differs from `old` only by proof, and holds nothing that is unsafe to check.
    fn admits(&self, _old: &str, _new: &str) -> Result<()> {
        anyhow::bail!("this language's proofs are not part of its text")
    }

    /// Tries each external program.
    fn tools(&self) -> Vec<Tool>;

    /// The named obligations of a file, finished or not, without trying to prove any.
    fn obligations(&self, source: &Source, settings: &Settings) -> Result<Vec<Obligation>>;

    /// Queues the work on `sources`. Each gets one [`Event::Finished`], after its outcomes.
    ///
    /// Fails only if no file can be worked on, as when the prover is missing.
    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()>;

    /// Fits the models to the finished proofs in `sources`.
    fn learn(&self, sources: Vec<Source>, job: &Job, training: &Training) -> Result<()>;
}

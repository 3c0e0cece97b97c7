//! What became of an obligation.

use std::fmt;
use std::ops::{AddAssign, Range};

use serde::{Deserialize, Serialize};

/// The verdict on one obligation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The checker accepted the proof.
    Proved,
    /// A counterexample was checked.
    Refuted,
    /// Still open.
    Unproved,
    /// The input or the prover is at fault, so nothing could be tried.
    Error,
}

impl Status {
    /// Whether it settles the obligation, one way or the other.
    pub fn is_decided(self) -> bool {
        matches!(self, Self::Proved | Self::Refuted)
    }
}

/// Why a search ended without a proof.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stop {
    /// The CPU budget ran out.
    Timeout,
    /// Every candidate was tried.
    Exhausted,
    /// What is left to try is so unlikely to work that the rest of the budget was saved.
    Hopeless,
    /// The search took this many steps, which is its limit.
    Steps(u64),
    /// The user pressed Ctrl-C.
    Interrupted,
    /// A proof was found, and failed a later check for this reason.
    Rejected(String),
    /// Nothing was searched, for this reason.
    Skipped(String),
    /// The prover could not go on, or the input is bad.
    Failed(String),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Timeout => f.write_str("timeout: the CPU budget ran out"),
            Self::Exhausted => f.write_str("exhausted: every candidate was tried"),
            Self::Hopeless => f.write_str("exhausted: what is left to try has almost no chance in the time"),
            Self::Steps(steps) => write!(f, "exhausted: the step limit of {steps} was reached"),
            Self::Interrupted => f.write_str("interrupted"),
            Self::Rejected(why) => write!(f, "rejected: {why}"),
            Self::Skipped(why) => write!(f, "skipped: {why}"),
            Self::Failed(why) => write!(f, "failed: {why}"),
        }
    }
}

/// A message about a place in a source file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// The bytes that it is about.
    pub span: Range<usize>,
    /// What is wrong there.
    pub message: String,
}

/// The work that a search did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Effort {
    /// How many times the search asked for the candidates of a goal.
    pub steps: u64,
    /// The steps of the proofs that it found.
    pub length: u64,
    /// Candidates that the checker ran.
    pub attempts: u64,
    /// CPU seconds in all processes.
    pub cpu_s: f64,
    /// The part of `cpu_s` spent in proofmend itself.
    pub own_cpu_s: f64,
}

impl AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.steps += other.steps;
        self.length += other.length;
        self.attempts += other.attempts;
        self.cpu_s += other.cpu_s;
        self.own_cpu_s += other.own_cpu_s;
    }
}

/// How far a search got with a goal that it did not prove.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Partial {
    /// Steps that the checker accepted, with a hole for each goal left.
    pub proof: String,
    /// Those goals.
    pub goals: Vec<String>,
}

/// The report on one obligation.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outcome {
    /// The obligation's name; empty for an error that belongs to none.
    pub name: String,
    /// The byte at which the obligation starts.
    pub offset: usize,
    /// The verdict.
    pub status: Status,
    /// The work done in this run.
    pub effort: Effort,
    /// The work of the stored search, if the result came from the store.
    pub stored: Option<Effort>,
    /// The checked proof; for an unproved obligation, the checked part of one.
    pub proof: Option<String>,
    /// Lines that the proof needs near the top of the file.
    pub imports: Vec<String>,
    /// The admitted lemmas and axioms that the proof rests on.
    pub assumes: Vec<String>,
    /// Why the search ended, unless with a verdict.
    pub stop: Option<Stop>,
    /// The goal that is left.
    pub goal: Option<String>,
    /// The furthest that the search got with that goal.
    pub furthest: Option<Partial>,
    /// What each search explored, if [`crate::Settings::draw`] is set.
    #[serde(skip)]
    pub pictures: Vec<crate::Picture>,
    /// Where the obligation is stuck, or why the old proof failed.
    pub diagnostic: Option<Diagnostic>,
    /// Each part of it that is left open, where it has several places.
    pub open: Vec<Diagnostic>,
    /// The checked run or values that refute it, or that show a contract to be too weak.
    pub counterexample: Option<String>,
}

impl Outcome {
    /// An outcome with nothing but a verdict.
    pub fn new(name: impl Into<String>, offset: usize, status: Status) -> Self {
        Self {
            name: name.into(),
            offset,
            status,
            effort: Effort::default(),
            stored: None,
            proof: None,
            imports: Vec::new(),
            assumes: Vec::new(),
            stop: None,
            goal: None,
            furthest: None,
            pictures: Vec::new(),
            diagnostic: None,
            open: Vec::new(),
            counterexample: None,
        }
    }

    /// An error at a place in the file.
    pub fn error(name: impl Into<String>, diagnostic: Diagnostic) -> Self {
        let stop = Some(Stop::Failed(diagnostic.message.clone()));
        let outcome = Self::new(name, diagnostic.span.start, Status::Error);
        Self { stop, diagnostic: Some(diagnostic), ..outcome }
    }
}

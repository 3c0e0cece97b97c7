//! Tries many tactics on a goal with one query, each under its own time limit.
//!
//! Every attempt prints what it left and then fails, which undoes it. SIGALRM trips the `timeout`
//! around an attempt that overruns, and Coq goes on with the next.

use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;

use proofmend_core::Stop;
use proofmend_run::Signal;
use rustc_hash::FxHashSet;

use crate::ide::{Refusal, Reply};
use crate::lexer;
use crate::method::Setup;
use crate::session::{Failure, Mark, Session};

/// Some tactics swallow the timeout, so the alarm is repeated at growing gaps before Coq is killed.
const ALARMS: u32 = 25;
const FIRST_ALARM_GAP: Duration = Duration::from_millis(5);
/// What is tried on every goal that an attempt leaves. It costs far less than a node of the search.
const GLANCES: &[&str] = &["eauto 2", "contradiction", "discriminate"];

/// Defines the tactics that batches call. Attempts that leave an existential variable which no
/// goal mentions print a count that is too high, and so count as failures. Coq parses a notation's
/// argument three times as fast as `ltac:(..)`.
fn definitions(setup: Setup) -> [String; 2] {
    let glances = match setup {
        Setup { order: Some(_), .. } => &[],
        Setup { deciders: true, .. } => GLANCES,
        _ => &["assumption"],
    };
    let glances: String =
        glances.iter().map(|glance| format!(r##"solve [ {glance} ]; idtac "#.{glance}" | "##)).collect();

    let tactics = format!(
        r##"Local Ltac proofmend_goal := lazymatch goal with |- ?G => first
          [ has_evar G; idtac "#?" G | {glances}idtac "#:" G ] end
        with proofmend_run t := timeout 999 (unshelve (t; (idtac; proofmend_goal)); shelve_unifiable;
          let n := numgoals in idtac "#=" n)."##
    );
    let notation = r##"Local Tactic Notation "proofmend_try" integer(i) tactic0(t) :=
        try (idtac "#>" i; proofmend_run ltac:(progress t); fail)."##;
    [tactics, notation.into()]
}

/// Sets up a state whose only goal is the one with this number, with the batch tactics defined.
pub fn isolate(session: &mut Session, goal: usize, setup: Setup) -> Result<(), Stop> {
    let mut lines = definitions(setup).into_iter().chain([format!("{goal}: {{")]);
    lines.try_for_each(|line| session.run(&line)).map_err(|failure| match failure {
        Failure::Fatal(stop) => stop,
        other => Stop::Skipped(format!("Ltac does not work here: {other}")),
    })
}

/// A tactic to try.
#[derive(Debug, Clone, Copy)]
pub struct Attempt<'t> {
    /// Its text.
    pub tactic: &'t str,
    /// Whether it must leave no goal.
    pub closer: bool,
    /// Its CPU time.
    pub slice: Duration,
}

/// A goal that an attempt left.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Left {
    /// One that this tactic closes at a glance.
    Easy(String),
    /// One with this conclusion.
    Open(String),
    /// One whose conclusion has existential variables.
    Entangled(String),
}

impl Left {
    /// The conclusion, unless the goal is closed.
    pub fn conclusion(&self) -> Option<&str> {
        match self {
            Self::Open(conclusion) | Self::Entangled(conclusion) => Some(conclusion),
            Self::Easy(_) => None,
        }
    }
}

/// What came of an attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Trial {
    /// It failed, or changed nothing.
    #[default]
    Failed,
    /// It overran its slice.
    Late,
    /// It left these goals.
    Left(Vec<Left>),
}

impl Trial {
    /// Whether no goal is left open.
    pub fn closes(&self) -> bool {
        matches!(self, Self::Left(goals) if goals.iter().all(|goal| goal.conclusion().is_none()))
    }
}

/// Runs batches, and remembers what Coq cannot parse or resolve, since that aborts a whole batch.
#[derive(Default)]
pub struct Runner {
    /// Names and whole tactics that are not to be sent.
    pub unknown: FxHashSet<String>,
    /// How many tactics Coq has run.
    pub attempts: u64,
}

impl Runner {
    /// Whether a tactic may be sent.
    pub fn knows(&self, tactic: &str) -> bool {
        !self.unknown.contains(tactic) && !lexer::names(tactic).any(|name| self.unknown.contains(name))
    }

    /// Tries each attempt on the first of `goals`, which are counted from 1 and share existential
    /// variables. Stops after one that closes them all, or that kills Coq.
    pub fn run(
        &mut self,
        session: &mut Session,
        at: Mark,
        goals: &Range<usize>,
        attempts: &[Attempt],
    ) -> Result<Vec<(Trial, Duration)>, Stop> {
        let mut trials = vec![(Trial::Failed, Duration::ZERO); attempts.len()];
        let mut waiting: Vec<usize> = (0..attempts.len()).collect();
        loop {
            waiting.retain(|&number| self.knows(attempts[number].tactic));
            let Some(&first) = waiting.first() else { return Ok(trials) };
            let (query, spans) = compose(goals, attempts, &waiting);
            let mut last = None;
            let answer = self.listen(session, at, &query, attempts, &mut trials, &mut last);
            if let Some(closing) = trials.iter().position(|(trial, _)| trial.closes()) {
                trials.truncate(closing + 1);
            }
            match answer {
                Err(Failure::Fatal(stop)) => return Err(stop),
                _ if trials.len() < attempts.len() => return Ok(trials),
                Ok(()) => return Ok(trials),
                Err(Failure::Refused(Refusal { span, message })) => {
                    let blamed =
                        span.and_then(|span| Some((spans.iter().rposition(|&start| start <= span.start)?, span)));
                    match blamed.map(|(place, span)| (waiting[place], span)).filter(|blamed| Some(blamed.0) > last) {
                        Some((number, span)) => {
                            let tactic = attempts[number].tactic;
                            let missing =
                                |name: &&str| message.contains("not found") && lexer::names(tactic).any(|n| n == *name);
                            self.unknown.insert(query.get(span).filter(missing).unwrap_or(tactic).to_owned());
                            waiting.retain(|&other| Some(other) > last);
                        }
                        None => waiting.retain(|&other| other > last.unwrap_or(first)),
                    }
                }
                Err(_) => {
                    session.kill();
                    let culprit = last.unwrap_or(first);
                    self.unknown.insert(attempts[culprit].tactic.to_owned());
                    trials.truncate(culprit + 1);
                    return Ok(trials);
                }
            }
        }
    }

    /// Sends a query and files its messages under the attempts. `last` is the newest that began.
    fn listen(
        &mut self,
        session: &mut Session,
        at: Mark,
        query: &str,
        attempts: &[Attempt],
        trials: &mut [(Trial, Duration)],
        last: &mut Option<usize>,
    ) -> Result<(), Failure> {
        let mut deadline = session.begin_query(at, query, Duration::from_secs(5))?;
        let (mut left, mut since, mut alarms) = (Vec::new(), session.clock(), 0);
        loop {
            let reply = match (session.receive(&mut deadline), *last) {
                (Err(Failure::Slow), Some(number)) if alarms < ALARMS => {
                    (trials[number].0, alarms) = (Trial::Late, alarms + 1);
                    session.signal(Signal::Alarm);
                    deadline = session.deadline(FIRST_ALARM_GAP * alarms);
                    continue;
                }
                (reply, _) => reply?,
            };
            let mut stop_clock = |session: &mut Session, trials: &mut [(Trial, Duration)], last: Option<usize>| {
                let before = std::mem::replace(&mut since, session.clock());
                last.iter().for_each(|&number| trials[number].1 = since.saturating_sub(before));
            };
            let message = match reply {
                Reply::Message(message) => message,
                Reply::Answer(answer) => {
                    stop_clock(session, trials, *last);
                    return answer.map(drop).map_err(Failure::Refused);
                }
            };
            let Some((sign, text)) = message.split_at_checked(2) else { continue };
            match (sign, text.trim().parse::<usize>(), *last) {
                ("#>", Ok(number), _) if number < attempts.len() => {
                    stop_clock(session, trials, last.replace(number));
                    (self.attempts, alarms) = (self.attempts + 1, 0);
                    deadline = session.deadline(attempts[number].slice);
                    left.clear();
                }
                ("#.", ..) => left.push(Left::Easy(text.trim().to_owned())),
                ("#:", ..) => left.push(Left::Open(text.to_owned())),
                ("#?", ..) => left.push(Left::Entangled(text.to_owned())),
                ("#=", Ok(count), Some(number)) if count == left.iter().filter_map(Left::conclusion).count() => {
                    trials[number].0 = Trial::Left(std::mem::take(&mut left));
                }
                _ => {}
            }
        }
    }
}

/// The query, and where each attempt starts in it. `try` sees one goal at a time, so an attempt on
/// several needs a sentence of its own.
fn compose(goals: &Range<usize>, attempts: &[Attempt], chosen: &[usize]) -> (String, Vec<usize>) {
    let (first, last) = (goals.start, goals.end - 1);
    let (mut query, mut starts) = (if first == last { format!("{first}: idtac") } else { String::new() }, Vec::new());
    for &number in chosen {
        starts.push(query.len());
        let Attempt { tactic, closer, .. } = attempts[number];
        let (open, close) = if closer { ("( solve [ ", " ] )") } else { ("( ", " )") };
        let _ = if first == last {
            write!(query, "; proofmend_try {number} {open}{tactic}{close}")
        } else {
            let run = format!("proofmend_run ltac:([> progress {open}{tactic}{close} | .. ])");
            write!(query, r##"Fail {first}-{last}: idtac "#>" {number}; {run}; gfail. "##)
        };
    }
    (if first == last { query + "." } else { query }, starts)
}

//! A Coq document as a stack of sentences, which survives the death of its process.
//!
//! Going back only moves a cursor. Running the same sentences again then costs nothing, and the
//! first one that differs drops the rest. A dead process is replaced when it is next needed, by
//! replaying the stack.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use proofmend_core::{Settings, Stop};
use proofmend_run::{Deadline, Halt, Scratch, Signal};

use crate::ide::{Call, Ide, Refusal, Reply, StateId, Value};
use crate::install::Install;
use crate::project::Project;

/// Without notations a goal prints as a tree of names, which is quick to print and to parse.
pub const PLAIN_PRINTING: &str = "Unset Printing Notations.";
/// Coq's own minor heap of 256 MB costs more in page faults than it saves in collections.
const GARBAGE_COLLECTOR: &str = "s=4M,o=200,a=2";
/// How long Coq has to heed a signal before it is killed.
const GRACE: Duration = Duration::from_millis(400);

/// A place in the stack: the number of sentences before it.
pub type Mark = usize;

/// Why a sentence did not run.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// Coq reported an error.
    #[error("{}", .0.message.trim())]
    Refused(Refusal),
    /// It ran past its limit.
    #[error("Coq ran past its time limit on this sentence")]
    Slow,
    /// Coq died on it. The session goes on with a new process.
    #[error("Coq {0}")]
    Crashed(String),
    /// The session cannot go on.
    #[error("{0}")]
    Fatal(Stop),
}

/// Separates what ends a session from the failure of one sentence.
pub trait Recover<T> {
    /// The inner result is the sentence's own.
    fn recover(self) -> Result<Result<T, Failure>, Stop>;
}

impl<T> Recover<T> for Result<T, Failure> {
    fn recover(self) -> Result<Self, Stop> {
        match self {
            Err(Failure::Fatal(stop)) => Err(stop),
            result => Ok(result),
        }
    }
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Fatal(stop) => stop,
            other => Self::Failed(other.to_string()),
        }
    }
}

/// How to start Coq on one file.
#[derive(Debug, Clone)]
pub struct Launch {
    program: PathBuf,
    arguments: Vec<OsString>,
    root: PathBuf,
    root_is_bound: bool,
    memory: u64,
    command_timeout: Duration,
}

impl Launch {
    /// The launch for the file at the canonical path `file`.
    pub fn new(install: &Install, project: &Project, file: &Path, settings: &Settings) -> Self {
        Self {
            program: install.program.clone(),
            arguments: project.arguments(file),
            root: project.root.clone(),
            root_is_bound: project.bindings.iter().any(|binding| binding.compiled == project.root),
            memory: settings.memory,
            command_timeout: settings.command_timeout,
        }
    }

    /// Coq runs in a scratch folder, because tactics such as `lia` leave files where it runs.
    /// Its working folder is also on its load path, so the root's files are linked there: sources
    /// for `Load`, and compiled files unless a flag gives them another name.
    fn scratch(&self) -> std::io::Result<Scratch> {
        let scratch = Scratch::new()?;
        for entry in std::fs::read_dir(&self.root)?.flatten() {
            if entry.path().extension().is_some_and(|end| end == "v" || end == "vo" && !self.root_is_bound) {
                std::os::unix::fs::symlink(entry.path(), scratch.path().join(entry.file_name()))?;
            }
        }
        Ok(scratch)
    }
}

struct Entry {
    text: String,
    state: StateId,
    path: Arc<[String]>,
    proof: Option<String>,
    refused: Option<(String, Refusal)>,
}

/// One document.
pub struct Session {
    launch: Launch,
    ide: Option<Ide>,
    scratch: Option<Scratch>,
    /// Entry 0 is the session's own opening sentence, so mark `n` is the state of entry `n`.
    stack: Vec<Entry>,
    cursor: Mark,
    /// Whether Coq's document holds more than the stack.
    ahead: bool,
    /// CPU time of earlier processes, and of other sessions charged to this one.
    retired: Duration,
    /// Whether Ctrl-C ends a wait.
    pub interruptible: bool,
}

impl Session {
    /// An empty document. Coq starts on first use.
    pub fn new(launch: Launch) -> Self {
        let opening = Entry { text: PLAIN_PRINTING.into(), state: 0, path: Arc::new([]), proof: None, refused: None };
        let (stack, retired) = (vec![opening], Duration::ZERO);
        Self { launch, ide: None, scratch: None, stack, cursor: 0, ahead: false, retired, interruptible: true }
    }

    /// The present place.
    pub fn mark(&self) -> Mark {
        self.cursor
    }

    /// Goes back to an earlier place.
    pub fn seek(&mut self, mark: Mark) {
        assert!(mark < self.stack.len(), "a mark outlived its sentence");
        self.cursor = mark;
    }

    /// The name of the proof in progress.
    pub fn proof(&self) -> Option<&str> {
        self.stack[self.cursor].proof.as_deref()
    }

    /// The open modules and sections, outermost first.
    pub fn scopes(&self) -> &[String] {
        self.stack[self.cursor].path.get(self.stack[0].path.len()..).unwrap_or_default()
    }

    /// The sentences that lead to a place.
    pub fn sentences_before(&self, mark: Mark) -> impl Iterator<Item = &str> {
        self.sentences(0, mark)
    }

    /// The sentences that lead from one place to another.
    pub fn sentences(&self, from: Mark, to: Mark) -> impl Iterator<Item = &str> {
        self.stack[from + 1..=to].iter().map(|entry| entry.text.as_str())
    }

    /// Those of the sentences from one place to another that are outside proofs, or open one.
    pub fn commands(&self, from: Mark, to: Mark) -> impl Iterator<Item = &str> {
        self.stack[from..=to].windows(2).filter(|pair| pair[0].proof.is_none()).map(|pair| pair[1].text.as_str())
    }

    /// The furthest place that it holds.
    pub fn end(&self) -> Mark {
        self.stack.len() - 1
    }

    /// Whether the process is running, so that no replay is due.
    pub fn is_alive(&self) -> bool {
        self.ide.is_some()
    }

    /// CPU time of every process that this session ran or was charged for.
    pub fn cpu(&mut self) -> Duration {
        self.retired + self.ide.as_mut().map_or(Duration::ZERO, |ide| ide.process.cpu())
    }

    /// A cheap reading of the running process's CPU clock, for timing single tactics.
    pub fn clock(&mut self) -> Duration {
        self.ide.as_mut().map_or(Duration::ZERO, |ide| ide.process.quick_cpu())
    }

    /// Counts another session's time as this one's.
    pub fn charge(&mut self, cpu: Duration) {
        self.retired += cpu;
    }

    /// The limit on a sentence that the user wrote.
    pub fn command_timeout(&self) -> Duration {
        self.launch.command_timeout
    }

    /// Lowers that limit.
    pub fn limit_commands(&mut self, limit: Duration) {
        self.launch.command_timeout = self.launch.command_timeout.min(limit);
    }

    /// Runs a sentence that is expected to end.
    pub fn run(&mut self, text: &str) -> Result<(), Failure> {
        self.run_within(text, self.launch.command_timeout)
    }

    /// Runs a step of the user's proof. One that Coq has refused here before is not sent again, which would drop
    /// all that follows.
    pub fn run_written(&mut self, text: &str) -> Result<(), Failure> {
        if let Some((_, refusal)) = self.stack[self.cursor].refused.as_ref().filter(|refused| refused.0 == text) {
            return Err(Failure::Refused(refusal.clone()));
        }
        self.run(text).inspect_err(|failure| {
            if let Failure::Refused(refusal) = failure {
                self.stack[self.cursor].refused = Some((text.into(), refusal.clone()));
            }
        })
    }

    /// Runs a sentence at the present place and moves past it, unless it fails.
    pub fn run_within(&mut self, text: &str, limit: Duration) -> Result<(), Failure> {
        if self.stack.get(self.cursor + 1).is_none_or(|next| next.text != text) {
            self.revive()?;
            let on = self.stack[self.cursor].state;
            self.ahead |= self.stack.len() > self.cursor + 1;
            self.stack.truncate(self.cursor + 1);
            if self.ahead {
                self.call(Call::EditAt(on), self.launch.command_timeout)?;
            }
            let entry = self.execute(text, on, limit)?;
            self.stack.push(entry);
        }
        self.cursor += 1;
        Ok(())
    }

    /// Whether a sentence runs within `limit`, in which case the place moves past it.
    pub fn accepts(&mut self, text: &str, limit: Duration) -> Result<bool, Stop> {
        Ok(self.run_within(text, limit).recover()?.is_ok())
    }

    /// Whether all these sentences run, each within `limit`. The place moves past those that do.
    pub fn accepts_all(
        &mut self,
        texts: impl IntoIterator<Item = impl AsRef<str>>,
        limit: Duration,
    ) -> Result<bool, Stop> {
        texts.into_iter().try_fold(true, |runs, text| Ok(runs && self.accepts(text.as_ref(), limit)?))
    }

    /// The number of focused goals.
    pub fn count_goals(&mut self) -> Result<usize, Stop> {
        let printed = self.query("all: let n := numgoals in idtac n.").recover()?;
        Ok(printed.ok().and_then(|messages| messages.last()?.trim().parse().ok()).unwrap_or(0))
    }

    /// What `look` sees after a sentence, which is then taken back. The sentences of one query do
    /// not see each other's effects.
    pub fn after<T>(&mut self, text: &str, look: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Result<Option<T>, Stop> {
        let start = self.cursor;
        let seen = self.accepts(text, self.launch.command_timeout)?.then(|| look(self)).transpose();
        self.seek(start);
        seen
    }

    /// The output of commands at the present place.
    pub fn query(&mut self, text: &str) -> Result<Vec<String>, Failure> {
        self.query_at(self.cursor, text, self.launch.command_timeout)
    }

    /// The output of commands at the present place or an earlier one.
    pub fn query_at(&mut self, mark: Mark, text: &str, limit: Duration) -> Result<Vec<String>, Failure> {
        self.revive()?;
        Ok(self.call(Call::Query(text, self.stack[mark].state), limit)?.1)
    }

    /// Starts a query whose replies the caller reads with [`Session::receive`], up to the answer.
    pub fn begin_query(&mut self, mark: Mark, text: &str, limit: Duration) -> Result<Deadline, Failure> {
        self.revive()?;
        self.send(Call::Query(text, self.stack[mark].state), limit)
    }

    /// Allows the running call this much more CPU time.
    pub fn deadline(&mut self, limit: Duration) -> Deadline {
        let ide = self.ide.as_mut().expect("a call is running");
        ide.process.deadline(limit).interruptible(self.interruptible)
    }

    /// The next reply to the running call. After [`Failure::Slow`] the call is still running.
    pub fn receive(&mut self, deadline: &mut Deadline) -> Result<Reply, Failure> {
        match self.ide.as_mut().expect("a call is running").receive(deadline) {
            Ok(reply) => Ok(reply),
            Err(Halt::Cpu | Halt::Wall) => Err(Failure::Slow),
            Err(halt) => Err(self.lose(halt)),
        }
    }

    /// Signals Coq.
    pub fn signal(&mut self, signal: Signal) {
        self.ide.iter().for_each(|ide| ide.process.signal(signal));
    }

    /// Ends the process. The stack stays.
    pub fn kill(&mut self) {
        self.retired = self.cpu();
        self.ide = None;
    }

    fn lose(&mut self, halt: Halt) -> Failure {
        self.kill();
        match halt {
            Halt::Interrupted => Failure::Fatal(Stop::Interrupted),
            halt => Failure::Crashed(halt.to_string()),
        }
    }

    fn send(&mut self, call: Call, limit: Duration) -> Result<Deadline, Failure> {
        let mut deadline = self.deadline(limit);
        let sent = self.ide.as_mut().expect("Coq is running").send(&[call], &mut deadline);
        sent.map(|()| deadline).map_err(|halt| self.lose(halt))
    }

    fn call(&mut self, call: Call, limit: Duration) -> Result<(Value, Vec<String>), Failure> {
        let mut deadline = self.send(call, limit)?;
        let (mut messages, mut late) = (Vec::new(), false);
        loop {
            match self.receive(&mut deadline) {
                Ok(Reply::Message(message)) => messages.push(message),
                Ok(Reply::Answer(answer)) if !late => return Ok((answer.map_err(Failure::Refused)?, messages)),
                Ok(Reply::Answer(answer)) => {
                    if !answer.is_err_and(|refusal| refusal.message.contains("User interrupt")) {
                        self.absorb_interrupt();
                    }
                    return Err(Failure::Slow);
                }
                Err(Failure::Slow) if !late => {
                    late = true;
                    self.signal(Signal::Interrupt);
                    deadline = self.deadline(GRACE);
                }
                Err(failure) => {
                    self.kill();
                    return Err(failure);
                }
            }
        }
    }

    /// An interrupt that came after its call had ended fails the next one, so spend one on it.
    fn absorb_interrupt(&mut self) {
        let _ = self.call(Call::Query("", self.stack[self.cursor].state), GRACE);
    }

    fn execute(&mut self, text: &str, on: StateId, limit: Duration) -> Result<Entry, Failure> {
        // Even a failed `Add` may have changed the document, since it runs some commands at once.
        self.ahead = true;
        let state = self.call(Call::Add(text, on), limit)?.0.state;
        if text.starts_with("Back ") {
            // It has nothing to run, and the search sends one for nearly every goal.
            self.ahead = false;
            let Entry { path, proof, .. } = &self.stack[self.cursor];
            return Ok(Entry { text: text.into(), state, path: path.clone(), proof: proof.clone(), refused: None });
        }
        let Value { path, proof, .. } = self.call(Call::Status, limit)?.0;
        self.ahead = false;
        let last = &self.stack[self.cursor].path;
        let path = if **last == *path { last.clone() } else { path.into() };
        Ok(Entry { text: text.into(), state, path, proof, refused: None })
    }

    /// Starts Coq if it is not running, and brings it to the present place.
    pub fn revive(&mut self) -> Result<(), Failure> {
        if self.ide.is_some() {
            return Ok(());
        }
        self.stack.truncate(self.cursor + 1);
        self.replay().map_err(|failure| {
            self.kill();
            Failure::Fatal(failure.into())
        })
    }

    fn replay(&mut self) -> Result<(), Failure> {
        let unstarted = |error: std::io::Error| Failure::Crashed(format!("could not be started: {error}"));
        let scratch = self.scratch.insert(self.launch.scratch().map_err(unstarted)?);
        let mut command = Command::new(&self.launch.program);
        command.args(["-q", "-main-channel", "stdfds", "-async-proofs", "off"]).args(&self.launch.arguments);
        command.current_dir(scratch.path()).env("TMPDIR", scratch.path()).env("OCAMLRUNPARAM", GARBAGE_COLLECTOR);
        self.ide = Some(Ide::spawn(&mut command, self.launch.memory).map_err(unstarted)?);
        let mut on = self.call(Call::Init, self.launch.command_timeout)?.0.state;
        for index in 0..self.stack.len() {
            let text = self.stack[index].text.clone();
            self.stack[index] = self.execute(&text, on, self.launch.command_timeout)?;
            on = self.stack[index].state;
        }
        Ok(())
    }
}

//! One prover at work on one task, in slices.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proofmend_core::Stop;
use proofmend_run::{Attempt, Halt, Key, Process, Store, merge_output};

pub use super::driver::Verdict;
use super::prover::Prover;

/// How often a running prover is asked whether it is still needed, in its own seconds.
const GLANCE: f32 = 0.05;
/// A prover that prints more than this has gone wrong.
const MAX_OUTPUT: usize = 4 << 20;

/// A goal as printed for one driver. Its file goes when it does.
#[derive(Debug)]
pub struct Task {
    path: PathBuf,
    key: Key,
    pub bytes: usize,
}

impl Task {
    /// Takes over a file.
    pub fn new(path: PathBuf) -> std::io::Result<Self> {
        let text = fs::read(&path)?;
        // Comments say where each declaration stands, which changes with every edit above it.
        let is_place = |line: &&[u8]| {
            let comment = line.trim_ascii().strip_prefix(b"(* File \"").and_then(|rest| rest.strip_suffix(b"*)"));
            line.starts_with(b";; File \"") || comment.is_some_and(|inside| !inside.contains(&b'*'))
        };
        let lines: Vec<&[u8]> = text.split(|&byte| byte == b'\n').filter(|line| !is_place(line)).collect();
        Ok(Self { key: Key::of_bytes(&lines.join(&b'\n')), bytes: text.len(), path })
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// CPU seconds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Cost {
    /// What the work costs without the store. Budgets count this, so a rerun ends as the first run did.
    pub charged: f32,
    /// What it cost this time.
    pub real: f32,
}

/// A run that can be continued. What the store knows of it is not run again.
pub struct Run<'a> {
    prover: &'a Prover,
    task: Arc<Task>,
    store: &'a Store,
    memory: u64,
    key: Key,
    /// How far this or an earlier run has got, and how it ended there.
    furthest: (f32, Option<Verdict>),
    is_news: bool,
    process: Option<(Process, Vec<u8>)>,
    evicted: bool,
    /// The prover's seconds so far.
    pub elapsed: f32,
    pub verdict: Option<Verdict>,
}

impl<'a> Run<'a> {
    pub fn new(prover: &'a Prover, task: Arc<Task>, store: &'a Store, memory: u64) -> Self {
        let key = Key::of(&("why3", prover.id, task.key, memory));
        let stored = store.attempt(key, 0.0).ok().flatten();
        let furthest = stored.and_then(|old| Some((old.cpu_s as f32, serde_json::from_str(&old.result).ok()?)));
        let (furthest, is_news, evicted) = (furthest.unwrap_or_default(), false, false);
        Self {
            prover,
            task,
            store,
            memory,
            key,
            furthest,
            is_news,
            process: None,
            evicted,
            elapsed: 0.0,
            verdict: None,
        }
    }

    pub fn is_valid(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Valid(_)))
    }

    /// Whether getting to `until` takes a core.
    pub fn must_compute(&self, until: f32) -> bool {
        self.furthest.1.is_none() && self.furthest.0 < until
    }

    /// Goes on until the prover has had `until` seconds, has ended, or is `needless`. Then it is suspended.
    pub fn advance(&mut self, until: f32, needless: &AtomicBool) -> Result<Cost, Stop> {
        let (from, mut cost) = (self.elapsed, Cost::default());
        if self.must_compute(until) {
            cost.charged = if std::mem::take(&mut self.evicted) { from } else { 0.0 };
            cost.real = self.compute(until, needless)?;
            (self.elapsed, self.verdict) = (self.furthest.0.max(from), self.furthest.1);
        } else {
            self.elapsed = self.furthest.0.min(until).max(from);
            self.verdict = self.furthest.1.filter(|_| self.furthest.0 <= until);
        }
        cost.charged += self.elapsed - from;
        Ok(cost)
    }

    fn compute(&mut self, until: f32, needless: &AtomicBool) -> Result<f32, Stop> {
        let (mut process, mut output, before) = match self.process.take() {
            Some((mut process, output)) => {
                let before = process.quick_cpu().as_secs_f32();
                process.suspend(false);
                (process, output, before)
            }
            None => {
                match Process::spawn(merge_output(&mut self.prover.command(&self.task.path, self.memory)), self.memory)
                {
                    Ok(process) => (process, Vec::new(), 0.0),
                    Err(_) => {
                        self.furthest.1 = Some(Verdict::Failure);
                        return Ok(0.0);
                    }
                }
            }
        };
        let verdict = loop {
            let left = until - process.quick_cpu().as_secs_f32();
            if left <= 0.0 || needless.load(Ordering::Relaxed) {
                break None;
            }
            let mut deadline = process.deadline(Duration::from_secs_f32(left.min(GLANCE)));
            match process.read(&mut output, &mut deadline) {
                Ok(()) if output.len() > MAX_OUTPUT => break Some(Verdict::Failure),
                Ok(()) | Err(Halt::Cpu) => {}
                Err(Halt::Interrupted) => return Err(Stop::Interrupted),
                Err(Halt::Wall) => break Some(Verdict::Failure),
                Err(Halt::Ended(_)) => break Some(self.prover.answers.judge(&String::from_utf8_lossy(&output))),
            }
        };
        process.suspend(true);
        let seconds = process.quick_cpu().as_secs_f32();
        if verdict.is_some() || seconds > self.furthest.0 {
            // A crash may have come from outside, so it is not kept.
            (self.furthest, self.is_news) = ((seconds, verdict), verdict != Some(Verdict::Failure));
        }
        self.process = verdict.is_none().then_some((process, output));
        Ok(seconds - before)
    }

    /// The bytes that the suspended prover holds, if there is one.
    pub fn held(&self) -> Option<u64> {
        self.process.as_ref().map(|(process, _)| process.memory())
    }

    /// The seconds that it must do over before it can go on.
    pub fn restart(&self) -> f32 {
        if self.evicted { self.elapsed } else { 0.0 }
    }

    /// Ends the suspended prover. To go on, it has to start again.
    pub fn evict(&mut self) {
        self.evicted |= self.process.take().is_some();
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        if self.is_news {
            let (seconds, verdict) = (f64::from(self.furthest.0), self.furthest.1);
            let (method, result) = (self.prover.name.to_string(), serde_json::json!(verdict).to_string());
            let (name, solved) = ("a Why3 task".to_owned(), verdict.is_some());
            // The store only saves time, and a full disk must not cost a proof.
            let _ = self
                .store
                .record(self.key, &Attempt { method, name, budget_s: seconds, cpu_s: seconds, solved, result });
        }
    }
}

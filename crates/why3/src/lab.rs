//! The work on one top-level goal: its provers, its way to the shell, and its CPU account.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use proofmend_core::{Effort, Settings, Stop};
use proofmend_run::{Cores, Store, interrupt, thread_cpu};

use crate::proof::Leaf;
use crate::tool::desk::{Order, Reply, Request};
use crate::tool::prover::Prover;
use crate::tool::run::{Cost, Run, Task, Verdict};

/// The provers for one file.
pub struct Roster<'a> {
    pub provers: Vec<&'a Prover>,
    /// Each driver once.
    pub drivers: Vec<PathBuf>,
    /// The position of each prover's driver.
    pub driver_of: Vec<usize>,
}

impl<'a> Roster<'a> {
    pub fn new(provers: Vec<&'a Prover>) -> Self {
        let (mut drivers, mut driver_of) = (Vec::new(), Vec::new());
        for prover in &provers {
            driver_of.push(drivers.iter().position(|driver| *driver == prover.driver).unwrap_or_else(|| {
                drivers.push(prover.driver.clone());
                drivers.len() - 1
            }));
        }
        Self { provers, drivers, driver_of }
    }
}

/// What all goals of a run share.
pub struct Site<'a> {
    pub settings: &'a Settings,
    pub store: &'a Store,
    pub cores: Cores,
    /// How many goals are being worked on.
    busy: AtomicUsize,
}

impl<'a> Site<'a> {
    pub fn new(settings: &'a Settings, store: &'a Store, cores: usize) -> Self {
        Self { settings, store, cores: Cores::new(cores), busy: AtomicUsize::new(0) }
    }
}

/// One goal's means. It is used by the thread that made it.
pub struct Lab<'a> {
    pub site: &'a Site<'a>,
    pub roster: &'a Roster<'a>,
    desk: Option<mpsc::Sender<Order>>,
    /// The CPU seconds that it may use.
    pub limit: f32,
    /// Those of Why3 and the provers.
    outside: Cost,
    /// This thread's clock at the start, less the time of its helpers.
    start: f32,
    attempts: u64,
}

impl<'a> Lab<'a> {
    /// `share` is its part of the time that loading the file took.
    pub fn new(site: &'a Site<'a>, roster: &'a Roster<'a>, desk: Option<mpsc::Sender<Order>>, share: f32) -> Self {
        site.busy.fetch_add(1, Ordering::Relaxed);
        let (limit, outside) = (site.settings.timeout.as_secs_f32(), Cost { charged: share, real: share });
        Self { site, roster, desk, limit, outside, start: thread_cpu().as_secs_f32(), attempts: 0 }
    }

    fn own(&self) -> f32 {
        thread_cpu().as_secs_f32() - self.start
    }

    pub fn spent(&self) -> f32 {
        self.outside.charged + self.own()
    }

    /// The seconds that were really used.
    pub fn used(&self) -> f32 {
        self.outside.real + self.own()
    }

    /// The seconds left, or why the work has to end.
    pub fn left(&self) -> Result<f32, Stop> {
        if interrupt::requested() {
            return Err(Stop::Interrupted);
        }
        Some(self.limit - self.spent()).filter(|&left| left > 0.001).ok_or(Stop::Timeout)
    }

    /// The work of this run, and what it would have been without the store, if the store did most of it.
    pub fn effort(&self) -> (Effort, Option<Effort>) {
        let own = self.own();
        let effort = |outside: f32| Effort {
            attempts: self.attempts,
            cpu_s: f64::from(outside + own),
            own_cpu_s: f64::from(own),
            ..Effort::default()
        };
        let Cost { charged, real } = self.outside;
        if real < charged / 2.0 { (effort(real), Some(effort(charged))) } else { (effort(charged), None) }
    }

    /// Takes seconds of this thread off the account, which went into something else.
    pub fn excuse(&mut self, seconds: f32) {
        self.start += seconds;
    }

    /// Counts time that Why3 took.
    pub fn pay(&mut self, seconds: f32) {
        self.outside.charged += seconds;
        self.outside.real += seconds;
    }

    /// Has the shell carry out requests.
    pub fn ask(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>, Stop> {
        self.left()?;
        let (sender, receiver) = mpsc::channel();
        self.attempts += requests.iter().filter(|request| request.command.is_some()).count() as u64;
        let sent = self.desk.as_ref().and_then(|desk| desk.send((requests, sender)).ok());
        let (replies, seconds) = sent.and_then(|()| receiver.recv().ok()).ok_or(Stop::Failed("Why3 is gone".into()))?;
        self.pay(seconds);
        if interrupt::requested() { Err(Stop::Interrupted) } else { Ok(replies) }
    }

    pub fn ask_one(&mut self, request: Request) -> Result<Reply, Stop> {
        Ok(self.ask(vec![request])?.remove(0))
    }

    pub fn start(&mut self, prover: usize, task: Arc<Task>) -> Run<'a> {
        self.attempts += 1;
        Run::new(self.roster.provers[prover], task, self.site.store, self.site.settings.memory)
    }

    /// The leaf that a run makes, if it has proved its task.
    pub fn leaf(&self, prover: usize, run: &Run) -> Option<Leaf> {
        let Some(Verdict::Valid(steps)) = run.verdict else { return None };
        Some(Leaf { prover: self.roster.provers[prover].name.clone(), seconds: run.elapsed, steps })
    }

    /// How many cores it may use: its own, and its share of those that have no goal.
    pub fn cores(&self) -> usize {
        (self.site.cores.count() / self.site.busy.load(Ordering::Relaxed)).max(1)
    }

    /// Its share of the memory for suspended provers, which together get as much as one prover.
    pub fn memory(&self) -> u64 {
        self.site.settings.memory / self.site.busy.load(Ordering::Relaxed) as u64
    }

    /// Advances each run to its time, within the budget, side by side if there are cores. In a
    /// `race` they have one goal, so the first proof stops the others. Returns the seconds of each.
    pub fn advance(&mut self, mut runs: Vec<(&mut Run<'a>, f32)>, race: bool) -> Result<Vec<f32>, Stop> {
        let (mut left, count) = (self.left()?, runs.len());
        for (run, until) in &mut runs {
            *until = until.min(run.elapsed + left);
            left -= (*until - run.elapsed).max(0.0);
        }
        let queue = Mutex::new(runs.into_iter().enumerate());
        let (needless, done, cores) = (AtomicBool::new(false), Mutex::new(Vec::new()), &self.site.cores);
        let work = || {
            let next = || queue.lock().unwrap().next().filter(|_| !needless.load(Ordering::Relaxed));
            while let Some((number, (run, until))) = next() {
                let cost = match run.must_compute(until) {
                    true => cores.on_one(|| run.advance(until, &needless)),
                    false => run.advance(until, &needless),
                };
                needless.fetch_or(race && run.is_valid(), Ordering::Relaxed);
                done.lock().unwrap().push((number, cost));
            }
            thread_cpu().as_secs_f32()
        };
        self.start -= std::thread::scope(|scope| {
            let helpers: Vec<_> = (1..self.cores().min(count)).map(|_| scope.spawn(work)).collect();
            work();
            helpers.into_iter().map(|helper| helper.join().expect("a helper does not panic")).sum::<f32>()
        });
        let mut seconds = vec![0.0; count];
        for (number, cost) in done.into_inner().unwrap() {
            let Cost { charged, real } = cost?;
            self.outside = Cost { charged: self.outside.charged + charged, real: self.outside.real + real };
            seconds[number] = charged;
        }
        Ok(seconds)
    }
}

impl Drop for Lab<'_> {
    fn drop(&mut self) {
        self.site.busy.fetch_sub(1, Ordering::Relaxed);
    }
}

//! What `lsp` and `mcp` share: one search at a time, which can be cancelled, on provers that stay warm.

pub mod lsp;
pub mod mcp;

use std::collections::VecDeque;
use std::path::Path;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use anyhow::{Context, Result};
use proofmend_core::{Companion, Edit, Event, Language, Obligation, Outcome, Selection, Settings, Source};
use proofmend_run::{Store, interrupt};
use serde_json::Value;

use crate::cli::{Common, Serve};
use crate::config::Config;
use crate::console::Console;
use crate::engine::{self, Batch};

/// What came of a request.
#[derive(Default)]
struct Findings {
    outcomes: Vec<Outcome>,
    edits: Vec<Edit>,
    companion: Option<Companion>,
}

/// Which obligations a request is about, and how they are worked on.
#[derive(Default)]
struct Order {
    selection: Selection,
    timeout: Option<Duration>,
    /// Whether the result will be saved.
    write: bool,
}

type Task<'s> = Box<dyn FnOnce(&Worker<'s>) + Send + 's>;

#[derive(Default)]
struct Queue<'s> {
    /// Each with its request's id, which is null for work that nobody waits for, and whether it was cancelled.
    waiting: VecDeque<(Value, bool, Task<'s>)>,
    running: Option<Value>,
    closed: bool,
}

struct Service<'s> {
    args: &'s Serve,
    languages: &'s [&'s dyn Language],
    console: &'s Console,
    store: Store,
}

/// Runs requests in order, on a thread apart from the one that reads them.
#[derive(Default)]
struct Worker<'s> {
    queue: Mutex<Queue<'s>>,
    changed: Condvar,
}

impl<'s> Worker<'s> {
    fn submit(&self, id: Value, task: impl FnOnce(&Self) + Send + 's) {
        self.cancel(&Value::Null);
        self.queue.lock().unwrap().waiting.push_back((id, false, Box::new(task)));
        self.changed.notify_one();
    }

    fn cancel(&self, id: &Value) {
        let mut queue = self.queue.lock().unwrap();
        queue.waiting.iter_mut().filter(|task| task.0 == *id).for_each(|task| task.1 = true);
        if queue.running.as_ref() == Some(id) {
            interrupt::request();
        }
    }

    /// Cancels everything, and lets [`Worker::run`] end.
    fn close(&self) {
        self.queue.lock().unwrap().closed = true;
        interrupt::request();
        self.changed.notify_one();
    }

    fn run(&self) {
        loop {
            let mut queue = self
                .changed
                .wait_while(self.queue.lock().unwrap(), |queue| queue.waiting.is_empty() && !queue.closed)
                .unwrap();
            let Some((id, cancelled, task)) = queue.waiting.pop_front().filter(|_| !queue.closed) else {
                return interrupt::reset();
            };
            // What nobody waits for gives way to what somebody does.
            let is_wanted = !cancelled && (!id.is_null() || queue.waiting.is_empty());
            if is_wanted {
                interrupt::reset()
            } else {
                interrupt::request()
            }
            queue.running = Some(id);
            drop(queue);
            task(self);
            self.queue.lock().unwrap().running = None;
        }
    }

    /// Runs `read` beside the work that it submits.
    fn serve<T>(&self, read: impl FnOnce() -> T) -> T {
        std::thread::scope(|scope| {
            scope.spawn(|| self.run());
            let result = read();
            self.close();
            result
        })
    }
}

impl<'s> Service<'s> {
    fn new(args: &'s Serve, languages: &'s [&'s dyn Language], console: &'s Console) -> Result<Self> {
        args.search.llm.client()?;
        Ok(Self { args, languages, console, store: engine::store(args.no_cache, console)? })
    }

    fn language(&self, path: &Path) -> Result<&'s dyn Language> {
        Ok(self.languages[crate::inputs::language_of(path, self.languages)
            .context("proofmend does not read files with this ending")?])
    }

    /// The settings for a file, and the number of workers.
    fn settings(&self, source: &Source) -> Result<(Settings, usize)> {
        let common = Common {
            paths: vec![source.path.clone()],
            model: self.args.model.clone(),
            jobs: self.args.jobs,
            ..Common::default()
        };
        let config = Config::load(&common, &self.args.search)?;
        Ok((Settings { warm: true, ..config.settings(self.language(&source.path)?)? }, config.jobs()))
    }

    fn obligations(&self, source: &Source) -> Result<Vec<Obligation>> {
        self.language(&source.path)?.obligations(source, &self.settings(source)?.0)
    }

    fn work(&self, source: &Source, order: Order, progress: &(dyn Fn(String) + Sync)) -> Result<Findings> {
        let ((settings, workers), findings) = (self.settings(source)?, Mutex::new(Findings::default()));
        let Order { selection, timeout, write } = order;
        let settings = Settings { selection, timeout: timeout.unwrap_or(settings.timeout), write, ..settings };
        let batch = Batch { language: self.language(&source.path)?, sources: vec![source.clone()], settings };
        let report = |event| match event {
            Event::Started(name) => progress(name),
            Event::Outcome(_, outcome) => findings.lock().unwrap().outcomes.push(*outcome),
            Event::Finished(_, edits) => findings.lock().unwrap().edits = edits,
            Event::Companion(_, companion) => findings.lock().unwrap().companion = Some(*companion),
            Event::Note(note) => self.console.note(note),
            Event::Ranking(..) | Event::Curve(..) | Event::Comparison(_) => {}
        };
        match engine::prove(vec![batch], workers, &self.store, &report).pop() {
            Some((_, error)) => Err(error),
            None => Ok(findings.into_inner().unwrap()),
        }
    }

    /// Has the prover read the rest of a file while the user reads the last result.
    fn warm_up(&'s self, worker: &Worker<'s>, source: Source) {
        if self.language(&source.path).is_ok_and(|language| language.stays_warm()) {
            worker.queue.lock().unwrap().waiting.push_back((
                Value::Null,
                false,
                Box::new(move |_| {
                    if !interrupt::requested() {
                        self.work(&source, Order { selection: Selection::Nothing, ..Order::default() }, &drop).ok();
                    }
                }),
            ));
        }
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        self.languages.iter().for_each(|language| language.cool_down());
    }
}

/// The selection of one obligation.
fn only(source: &Source, obligation: &Obligation) -> Selection {
    Selection::Places([(source.path.clone(), [obligation.offset].into())].into())
}

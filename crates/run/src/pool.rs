//! A fixed number of workers over a queue of tasks that may add more tasks.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread;

/// Searches recurse over terms and proof trees.
const STACK_BYTES: usize = 64 << 20;

type Task<'a> = Box<dyn FnOnce(&Pool<'a>) + Send + 'a>;

struct Queue<'a> {
    waiting: VecDeque<Task<'a>>,
    running: usize,
}

/// Runs tasks first in, first out.
pub struct Pool<'a> {
    queue: Mutex<Queue<'a>>,
    changed: Condvar,
    workers: usize,
}

/// Counts a task as ended even if it panics, so that the other workers can finish.
struct Running<'p, 'a>(&'p Pool<'a>);

impl Drop for Running<'_, '_> {
    fn drop(&mut self) {
        self.0.queue.lock().unwrap_or_else(PoisonError::into_inner).running -= 1;
        self.0.changed.notify_all();
    }
}

impl<'a> Pool<'a> {
    /// A pool of `workers` threads, at least one.
    pub fn new(workers: usize) -> Self {
        let queue = Mutex::new(Queue { waiting: VecDeque::new(), running: 0 });
        Self { queue, changed: Condvar::new(), workers: workers.max(1) }
    }

    /// How many tasks run at once.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Queues a task behind those already waiting.
    pub fn push(&self, task: impl FnOnce(&Pool<'a>) + Send + 'a) {
        self.queue.lock().unwrap().waiting.push_back(Box::new(task));
        self.changed.notify_one();
    }

    /// Returns when all tasks, and all that they queue, have ended.
    pub fn run(&self) {
        thread::scope(|scope| {
            for _ in 0..self.workers {
                let worker = thread::Builder::new().stack_size(STACK_BYTES);
                worker.spawn_scoped(scope, || self.work()).expect("a worker thread starts");
            }
        });
    }

    fn work(&self) {
        loop {
            let idle = |queue: &mut Queue| queue.waiting.is_empty() && queue.running > 0;
            let mut queue = self.changed.wait_while(self.queue.lock().unwrap(), idle).unwrap();
            let Some(task) = queue.waiting.pop_front() else { return };
            queue.running += 1;
            drop(queue);
            let _running = Running(self);
            task(self);
        }
    }
}

/// What `work` makes of each item, in their order, with up to `workers` at work at once.
pub fn side_by_side<I: Send, T: Send>(
    workers: usize,
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> T + Sync,
) -> Vec<T> {
    let (items, results) = (Vec::from_iter(items), Mutex::new(Vec::new()));
    let pool = Pool::new(workers.min(items.len()));
    for (number, item) in items.into_iter().enumerate() {
        let (work, results) = (&work, &results);
        pool.push(move |_| {
            let result = work(item);
            results.lock().unwrap().push((number, result));
        });
    }
    pool.run();
    drop(pool);
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|result| result.0);
    results.into_iter().map(|result| result.1).collect()
}

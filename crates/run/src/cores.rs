//! Turns on a fixed number of cores, for more threads than there are cores.

use std::sync::{Condvar, Mutex};

#[derive(Default)]
struct Tickets {
    issued: usize,
    returned: usize,
}

/// Lets so many threads compute at once, in the order in which they asked.
pub struct Cores {
    count: usize,
    tickets: Mutex<Tickets>,
    freed: Condvar,
}

/// Frees a core even if its user panics.
struct Turn<'c>(&'c Cores);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.tickets.lock().unwrap().returned += 1;
        self.0.freed.notify_all();
    }
}

impl Cores {
    /// `count` cores, at least one.
    pub fn new(count: usize) -> Self {
        Self { count: count.max(1), tickets: Mutex::default(), freed: Condvar::new() }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Waits for a core, and does `work` on it.
    pub fn on_one<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut tickets = self.tickets.lock().unwrap();
        let mine = tickets.issued;
        tickets.issued += 1;
        drop(self.freed.wait_while(tickets, |tickets| mine >= tickets.returned + self.count).unwrap());
        let _turn = Turn(self);
        work()
    }
}

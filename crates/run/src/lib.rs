//! Supervised child processes, the worker pool and the result store.
//!
//! Nothing here knows what a proof is.

mod clock;
pub mod interrupt;
mod pool;
mod process;
mod store;

pub use clock::thread_cpu;
pub use pool::Pool;
pub use process::{Deadline, Halt, Process, Signal};
pub use store::{Attempt, Key, Store};

//! Supervised child processes, the worker pool and the result store.
//!
//! Nothing here knows what a proof is.

mod clock;
mod cores;
pub mod interrupt;
mod pool;
mod process;
pub mod programs;
mod scratch;
mod store;

pub use clock::{thread_cpu, total_cpu};
pub use cores::Cores;
pub use pool::{Pool, side_by_side};
pub use process::{Deadline, Halt, MOST_OUTPUT, Process, Signal, merge_output, physical_memory, read_from};
pub use scratch::Scratch;
pub use store::{Attempt, Key, Store};

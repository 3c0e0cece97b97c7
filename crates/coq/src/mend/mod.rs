//! Finishes one open proof: fills its holes, repairs its broken steps, and checks the result.

mod hammer;
mod holes;
mod layout;
mod obligation;
mod repair;
mod verify;

pub use hammer::hammer;
pub use obligation::{Open, Verdict, finish};
pub use verify::replay;

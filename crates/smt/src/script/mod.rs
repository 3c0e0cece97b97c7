//! SMT-LIB text: its commands, and the state that they build up. Nothing here recurses, so nesting has no limit.

mod command;
mod context;
mod lexer;
mod options;

pub use command::{Command, Kind, Splitter, commands};
pub use context::Context;
pub use lexer::{Token, tokens};
pub use options::Options;

//! From Verus source to a small uniform tree, and back to text.

mod algebra;
mod casts;
mod expression;
mod infer;
mod items;
pub mod parse;
mod print;
mod program;
mod statement;
mod term;
mod types;

pub use items::MUTATORS;
pub use program::{Clause, Data, Function, Keyword, Loop, Mode, Program, Site};
pub use term::{Bin, Binder, Name, Op, Pat, Pattern, Term, Var};
pub use types::Ty;

/// A range of bytes in a file.
pub type Span = std::ops::Range<usize>;

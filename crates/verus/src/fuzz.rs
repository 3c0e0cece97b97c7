//! The fuzzer's way into this crate's parsers.

use crate::check::{Log, Report};
use crate::guard;
use crate::syntax::Program;

/// Reads `text` as the inside of `verus!`, as Verus's messages and as its log. None may panic.
pub fn parse(text: &str) {
    crate::deeply(|| {
        let file = format!("verus! {{\n{text}\n}}");
        if let Ok(program) = Program::read(&file, []) {
            for function in program.functions.iter().filter(|function| function.is_obligation()) {
                assert!(file.get(function.span.clone()).is_some());
                program.lacks_measure(function);
                function.body.iter().chain(&function.ensures).for_each(|term| drop(term.to_string()));
            }
            guard::admits(&file, &file).ok();
        }
        Report::read(text, |_| true);
        Log::read(&[text.into()], text, |_| true);
    })
}

//! Attempts to break the five promises, the same way in each language.
//!
//! With `PROOFMEND_STRESS` set, as by `make test-stress`, the seeded tests run at their full size.

mod caches;
#[path = "../common/mod.rs"]
mod common;
mod falsehoods;
mod files;
mod formats;
mod inputs;
mod kills;
mod provers;

use std::process::Command;

use common::{Folder, Report, assert_has};

/// A file with one obligation, which is easy.
struct Sample {
    ending: &'static str,
    /// `é` stands where the language allows any letter, and four blanks for a step of indentation.
    text: &'static str,
    /// What `--write` changes, if the sample is `a.ENDING`.
    written: Option<&'static str>,
}

const COQ: Sample = Sample {
    ending: "v",
    text: "(* é *)\nLemma gé :\n    forall a b : bool, andb a b = andb b a.\nProof.\nAdmitted.\n",
    written: Some("a.v"),
};
const WHY3: Sample = Sample {
    ending: "mlw",
    text: "(* é *)\nmodule M\n    use int.Int\n    goal g: forall x. x > 1 -> x > 0\nend\n",
    written: Some("a/why3session.xml"),
};
const SMT: Sample = Sample {
    ending: "smt2",
    text: "; é\n(declare-const |é| Int)\n(assert\n    (< |é| |é|))\n(check-sat)\n",
    written: None,
};
const VERUS: Sample = Sample {
    ending: "rs",
    text: "// é
use vstd::prelude::*;
verus! {
fn count(n: u32) -> (r: u32)
    ensures r == n,
{
    let mut i = 0;
    while i < n {
        i += 1;
    }
    i
}
}
fn main() {}
",
    written: Some("a.rs"),
};

impl Sample {
    fn name(&self) -> String {
        format!("a.{}", self.ending)
    }
}

/// One for each language, or without Verus for the others.
fn samples() -> Vec<Sample> {
    [COQ, WHY3, SMT].into_iter().chain(common::has_verus().then_some(VERUS)).collect()
}

/// `quick`, or in a full run `full`.
fn size(quick: usize, full: usize) -> usize {
    if std::env::var_os("PROOFMEND_STRESS").is_some() { full } else { quick }
}

impl Folder {
    /// A folder with these samples, where Why3 need not detect its provers on each run.
    fn with(samples: &[&Sample]) -> Self {
        let folder = Self::new(&[]);
        samples.iter().for_each(|sample| folder.write(&sample.name(), sample.text));
        if samples.iter().any(|sample| sample.ending == WHY3.ending) {
            folder.shell("why3 config detect");
        }
        folder
    }

    /// proofmend with these arguments, started by a shell after `preamble`. That ends with `exec` or a wrapper.
    fn behind(&self, preamble: &str, arguments: &str) -> Command {
        self.program("sh", &["-c", &format!("{preamble} \"$0\" {arguments}"), env!("CARGO_BIN_EXE_proofmend")])
    }

    /// The names at the top, in order.
    fn names(&self) -> Vec<String> {
        self.shell("ls -A").lines().map(str::to_owned).collect()
    }
}

impl Report {
    fn statuses(&self) -> Vec<&str> {
        self.lines.iter().map(|line| line["status"].as_str().unwrap()).collect()
    }
}

//! The real binary on real Verus, where there is one.

#[path = "../common/mod.rs"]
mod common;
mod install;
mod model;
mod prove;

use std::io::Write;

use common::{Folder, Report, assert_has};

/// Whether Verus is on `PATH`. If not, it says that the calling test is skipped.
fn has_verus() -> bool {
    let found = which::which("verus").is_ok();
    if !found {
        // The test harness hides what `eprintln!` prints.
        let line = format!("SKIPPED {}: no `verus` is on PATH\n", std::thread::current().name().unwrap_or_default());
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    found
}

fn file(items: &str) -> String {
    format!("use vstd::prelude::*;\nverus! {{\n{items}\n}}\nfn main() {{}}\n")
}

const COUNT: &str = "fn count(n: u32) -> (r: u32)
    ensures r == n,
{
    let mut i = 0;
    while i < n {
        i += 1;
    }
    i
}";

impl Folder {
    /// Runs proofmend where rustup, which Verus's launcher needs, finds its toolchains.
    fn prove(&self, arguments: &[&str]) -> Report {
        let mut command = self.command(&[&["prove", "--json", "--timeout", "60"], arguments].concat());
        Report::of(command.envs(std::env::var_os("HOME").map(|home| ("HOME", home))).output().unwrap())
    }

    /// What stock Verus says of a file.
    fn verus(&self, name: &str) -> String {
        let output =
            std::process::Command::new("verus").arg(self.path(name)).arg("--crate-name=judged").output().unwrap();
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    #[track_caller]
    fn assert_verifies(&self, name: &str) {
        let said = self.verus(name);
        assert!(said.contains(" verified, 0 errors") && !said.contains("error:"), "{said}\n{}", self.read(name));
    }
}

//! The real binary on real Verus, where there is one.

#[path = "../common/mod.rs"]
mod common;
mod install;
mod model;
mod prove;

use common::{Folder, Report, assert_has, has_verus};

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
    fn prove(&self, arguments: &[&str]) -> Report {
        Report::of(self.command(&[&["prove", "--json", "--timeout", "60"], arguments].concat()).output().unwrap())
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

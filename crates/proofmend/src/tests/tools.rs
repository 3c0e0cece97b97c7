//! `doctor` and `setup`.

use super::{Toy, capture};
use crate::tools::{Installer, doctor, setup};
use crate::{Exit, cli};

#[test]
fn the_doctor_gives_the_fix_for_this_machine() {
    let ran = capture(|console| doctor(&[&Toy], Installer::SudoApt, console));
    let expected = "\
ok        fine  1.0
missing   core  not found
                fix: run `proofmend setup` or `sudo apt-get install -y --no-install-recommends toy`
optional  more  not found
                fix: run `proofmend setup --all` or `sudo apt-get install -y --no-install-recommends toy-more`
";
    assert_eq!((ran.exit, &*ran.out), (Exit::Error, expected));
    assert!(capture(|console| doctor(&[&Toy], Installer::Manual, console)).out.contains("fix: build it\n"));
}

#[test]
fn setup_installs_only_what_is_missing_or_explains() {
    let install = "apt-get update\napt-get install -y --no-install-recommends";
    for (all, dry_run, installer, exit, expected) in [
        (false, true, Installer::Apt, Exit::Done, format!("{install} toy\n")),
        (true, true, Installer::Apt, Exit::Done, format!("{install} toy toy-more\n")),
        (false, false, Installer::Manual, Exit::Error, "core: not found\n  fix: build it\n".into()),
    ] {
        let ran = capture(|console| setup(&cli::Setup { all, dry_run }, &[&Toy], installer, console).unwrap());
        assert_eq!((ran.exit, ran.out), (exit, expected));
    }
}

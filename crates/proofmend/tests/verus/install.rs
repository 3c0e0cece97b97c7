use std::os::unix::fs::PermissionsExt;

use super::common::server::Server;
use super::*;

fn script(folder: &Folder, name: &str, text: &str) {
    folder.write(name, &format!("#!/bin/sh\n{text}\n"));
    std::fs::set_permissions(folder.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn without_a_working_verus_nothing_is_proved() {
    let folder = Folder::new(&[("a.rs", &file(COUNT))]);
    script(&folder, "silent", "exit 0");
    script(&folder, "crashing", "kill -SEGV $$");
    for program in ["missing", "silent", "crashing"] {
        let mut command = folder.command(&["prove", "a.rs", "--write", "--json"]);
        let report = Report::of(command.env("PROOFMEND_VERUS", folder.path(program)).output().unwrap());
        assert!(
            report.code == 2 && report.to_string().contains("Verus") && !report.to_string().contains("\"proved\""),
            "{report}"
        );
        assert_eq!(folder.read("a.rs"), file(COUNT));
    }
}

#[test]
fn setup_unpacks_the_makers_release_and_gets_its_toolchain() {
    let folder = Folder::new(&[(
        "verus-x86-linux/version.json",
        r#"{"verus": {"toolchain": "1.96.0-x86_64-unknown-linux-gnu"}}"#,
    )]);
    script(&folder, "verus-x86-linux/verus", "test -e \"$HOME/toolchain\" && echo 'Verus Version: 0.2026.07.27'");
    script(&folder, "bin/rustup", "echo \"$@\" > \"$HOME/toolchain\"");
    folder.shell("python3 -m zipfile -c release.zip verus-x86-linux");
    for program in ["sh", "curl", "unzip", "mkdir", "mktemp", "rm", "mv", "sed"] {
        std::os::unix::fs::symlink(which::which(program).unwrap(), folder.path("bin").join(program)).unwrap();
    }
    let release = std::fs::read(folder.path("release.zip")).unwrap();
    let server = Server::start(
        move |_, count| if count == 0 { ("200 OK", release[..50].into()) } else { ("200 OK", release.clone()) },
    );
    let run = |arguments: &[&str]| {
        let mut command = folder.command(arguments);
        command
            .env("PATH", folder.path("bin"))
            .env("PROOFMEND_VERUS_RELEASES", &server.url)
            .env("no_proxy", "127.0.0.1")
            .env_remove("PROOFMEND_VERUS");
        String::from_utf8(command.output().unwrap().stdout).unwrap()
    };
    run(&["setup", "--all"]);
    assert_has(&run(&["doctor"]), &["optional  verus", "setup --all"]);
    run(&["setup", "--all"]);
    assert_has(&run(&["doctor"]), &["ok        verus", "0.2026.07.27", "verus/release/verus"]);
    assert_has(&server.requests()[1].head, &["get /release/0.", "/verus-0.", ".zip"]);
    assert_eq!(
        std::fs::read_to_string(folder.cache.path().join("toolchain")).unwrap(),
        "toolchain install 1.96.0-x86_64-unknown-linux-gnu\n"
    );
}

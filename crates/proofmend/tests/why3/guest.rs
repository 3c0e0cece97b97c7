//! proofmend as a prover that Why3 calls.

use crate::{EASY, Folder, assert_has, module};

#[test]
fn why3_calls_the_registered_prover() {
    let folder = Folder::new(&[("a.mlw", &module(&format!("{EASY}\ngoal no: forall x. x > 0")))]);
    folder.shell("why3 config detect >/dev/null 2>&1; echo '# mine' >> ~/.why3.conf; cp ~/.why3.conf before");
    for _ in 0..2 {
        assert!(folder.command(&["register"]).output().unwrap().status.success());
    }
    let conf = folder.shell("cat ~/.why3.conf");
    assert!(conf.starts_with(&folder.read("before")), "{conf}");
    assert_eq!(["\"proofmend\"", "\"CVC5\""].map(|name| conf.matches(name).count()), [1, 1], "{conf}");
    let said = folder.shell("why3 prove -P proofmend -t 10 a.mlw; why3 prove -P CVC5,, a.mlw -T M -G one");
    assert_has(&said, &["one", "Valid", "next'vc", "Valid", "no", "Unknown", "one", "Valid"]);
    folder.run("prove a.mlw --only one").assert_is(&["M.one proved"]);
}

#[test]
fn registering_makes_a_configuration_where_there_is_none() {
    let folder = Folder::new(&[]);
    assert!(folder.command(&["register", "--config", "new.conf"]).output().unwrap().status.success());
    assert_has(&folder.shell("why3 config list-provers -C new.conf"), &["CVC4", "Z3", "proofmend"]);
}

use super::*;

#[test]
fn users_text_stays_text_in_pages_and_annotations() {
    let hostile =
        "(declare-const |</pre><script>100%\n::stop| Int)\n(assert (= |</pre><script>100%\n::stop| 1))\n(check-sat)\n";
    let folder = Folder::new(&[("A.v", SWAP), ("a,<b>.smt2", hostile)]);
    let output = folder.command(&["prove", ".", "--github", "--report", "page.html"]).output().unwrap();
    let (printed, page) = (String::from_utf8(output.stdout).unwrap(), folder.read("page.html"));
    assert_has(&printed, &["::error file=a%2C<b>.smt2,line=5,title=check1 is refuted::", "100%25%0A::stop"]);
    assert_has(&printed, &["::warning file=A.v,line=1,title=swap is open%2C and proofmend has a proof::"]);
    assert_has(&page, &["1 proved, 1 refuted", "a,&lt;b&gt;.smt2", "&lt;/pre&gt;&lt;script&gt;", "<ins>+", "<svg"]);
    assert!(!page.contains("<script") && !page.contains("<b>"));
}

#[test]
fn a_benchmark_has_a_page_too() {
    let folder = Folder::new(&[("a.smt2", SATISFIABLE)]);
    assert_eq!(folder.run("bench a.smt2 --against z3 --report page.html").code, 0);
    assert_has(&folder.read("page.html"), &["PAR-2", "<svg", "<h2>proofmend", "<h2>z3"]);
    assert_has(&folder.run("prove a.smt2 --report a.smt2").stderr, &["takes a .html file"]);
}

#[test]
fn bash_completes_a_flag() {
    let program = env!("CARGO_BIN_EXE_proofmend");
    let script = "COMP_WORDS=(proofmend prove --wr); COMP_CWORD=2; _proofmend proofmend --wr prove; echo $COMPREPLY";
    assert_eq!(
        Folder::new(&[]).shell(&format!("'{program}' completions bash > c; bash -c '. ./c; {script}'")),
        "--write\n"
    );
}

#[test]
fn without_slurm_the_flag_says_so() {
    let folder = Folder::new(&[("a.smt2", SATISFIABLE)]);
    let output = folder.command(&["prove", "a.smt2", "--slurm"]).env("PATH", "/nowhere").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(&String::from_utf8(output.stderr).unwrap(), &["needs Slurm's commands"]);
}

//! `bench`.

use super::{Project, Ran};
use crate::Exit;

/// The `line:status` of each of a method's results.
fn verdicts(ran: &Ran, method: &str) -> Vec<String> {
    let lines = ran.json().into_iter().filter(|line| line["method"] == method);
    lines.map(|line| format!("{}:{}", line["line"], line["status"].as_str().unwrap())).collect()
}

#[test]
fn the_table_and_plots_compare_methods_and_no_source_changes() {
    let text = "a easy\nb rival\nc hard\nd done\n";
    let csv = "file,theorem,Old\na.toy,a,0\na.toy,b,0\na.toy,c,1\na.toy,d,1\n";
    let project = Project::new(&[("a.toy", text), ("old.csv", csv)]);
    let ran = project.run("bench @ --against rival @old.csv --plot @plot.svg");
    let expected = "\
4 obligations, 10 CPU s each

method           solved  share  CPU s  solved/CPU min  alone  attempts/CPU s  own CPU  steps  length  shared CPU s  PAR-2
proofmend             2  50.0%    2.0            60.0      0             200      20%  12.00    3.00           1.0   41.0
rival                 3  75.0%    2.0            90.0      1             200      20%  12.00    3.00           1.0   21.5
Old (published)       2  50.0%      -               -      1               -        -      -       -             -      -

solved
     3 |                            ooooooooooooooooooooo
     2 |                            *********************
     1 |
       +-------------------------------------------------
        0.01            0.1             1               10 CPU s
        * proofmend   o rival
";
    assert_eq!((ran.exit, &*ran.out, &*ran.err), (Exit::Done, expected, ""));
    assert!(["<svg", "proofmend", "Old (published)"].iter().all(|part| project.read("plot.svg").contains(part)));
    assert_eq!(project.read("a.toy"), text);
}

#[test]
fn late_silent_and_broken_obligations_count_against_a_method() {
    let project = Project::new(&[("a.toy", "a easy\nb stored\nc bad\nd silent\n")]);
    let ran = project.run("bench @ --against plain --timeout 5 --json");
    assert_eq!(ran.exit, Exit::Done);
    for method in ["proofmend", "plain"] {
        assert_eq!(verdicts(&ran, method), ["1:proved", "2:unproved", "3:error", "4:unproved"]);
    }
    let late = &ran.json()[1];
    assert!(late["cpu_s"] == 8.0 && late["proof"].is_null() && late["stop"].to_string().contains("timeout"), "{late}");
}

#[test]
fn published_rows_pair_in_order_and_restrict_the_population() {
    let csv = "\u{feff}file,theorem,Old,Old_length,year\r\n\
        p/a.toy,x,no,1,2024\r\np/a.toy,x,Yes,1,2024\r\np/a.toy,x,no,1,2024\r\nb.toy,y,no,1,2024\r\n";
    let files = [("p/a.toy", "M.x easy\nN.x hard\nx2 bad\n"), ("p/ab.toy", "y easy\n"), ("old.csv", csv)];
    let ran = Project::new(&files).run("bench @p --against @old.csv --json");
    assert_eq!(verdicts(&ran, "proofmend"), ["1:proved", "2:unproved"]);
    assert_eq!(verdicts(&ran, "Old"), ["1:unproved", "2:proved"]);
    assert_eq!((ran.exit, ran.json().len()), (Exit::Done, 4));
    assert_eq!(
        ran.err,
        "note: old.csv: no obligation matches 2 of its 4 rows\nnote: p/a.toy:3: failed: no such kind\n"
    );
}

#[test]
fn the_sample_depends_on_the_seed_and_not_on_places_or_order() {
    let [one, two] = ["a", "b"].map(|file| (0..30).map(|n| format!("{file}{n} easy\n")).collect::<String>());
    let drawn = |[first, second]: [&str; 2], arguments: &str| {
        let project = Project::new(&[(first, &one), (second, &two)]);
        let lines = project.run(&format!("bench {arguments} --against plain --sample 8 --json")).json();
        let mut names: Vec<_> = lines.iter().map(|line| line["name"].to_string()).collect();
        names.sort();
        names
    };
    let sample = drawn(["p/a.toy", "q/a.toy"], "@p @q");
    assert_eq!(sample.len(), 16);
    assert_eq!(sample, drawn(["z/deep/a.toy", "b/a.toy"], "@b @z --seed 1"));
    assert_ne!(sample, drawn(["p/a.toy", "q/a.toy"], "@p @q --seed 2"));
}

#[test]
fn bad_peers_are_refused_before_any_work() {
    let tables = [("x.csv", "file,name\n"), ("y.csv", "file,theorem,T\nb.toy,a,1\n"), ("z.csv", "file,theorem\n")];
    let project = Project::new(&[&tables[..], &[("a.toy", "a easy\n")]].concat());
    for (peers, message) in [
        ("plain nobody", "  rival    a method"),
        ("plain plain", "`plain` is in the comparison twice"),
        ("@gone.csv", "cannot use gone.csv: No such file"),
        ("@x.csv", "it has no column `theorem`"),
        ("@y.csv", "no obligation has a row"),
        ("@z.csv", "no column holds only"),
    ] {
        let ran = project.run(&format!("bench @ --json --against {peers}"));
        ran.assert_fails_with(message);
        assert_eq!(ran.out, "");
    }
}

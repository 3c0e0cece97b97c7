//! Files as users save them, and files past the limits.

use crate::{COQ, Folder, Report, SMT, VERUS, WHY3, assert_has, samples};

/// Far less than an unbounded reader would take, and more than proofmend's threads reserve.
pub const CAPPED: &str = "ulimit -d 3000000; ulimit -t 60; exec";

#[test]
fn line_ends_tabs_and_odd_names_change_no_verdict_and_are_kept() {
    for sample in samples() {
        let (folder, text) = (Folder::with(&[&sample]), sample.text);
        let variants = [
            ("crlf", text.replace('\n', "\r\n")),
            ("-no last line end", text.trim_end().replace("    ", "\t")),
            ("d é/--名 前", text.to_owned()),
        ]
        .map(|(name, text)| (format!("{name}.{}", sample.ending), text));
        variants.iter().for_each(|(name, text)| folder.write(name, text));
        let mut command = folder.command(&["prove", "--json", "--write", "--timeout", "60", "--"]);
        let report = Report::of(command.args(variants.iter().map(|variant| &variant.0)).output().unwrap());
        assert_eq!((report.statuses(), report.code), (vec!["proved"; 3], 0), "{report}");
        assert!(report.lines.iter().all(|line| line["line"] == report.lines[0]["line"]), "{report}");
        let [crlf, bare, _] = variants.map(|variant| folder.read(&variant.0));
        assert_eq!(crlf.matches('\n').count(), crlf.matches("\r\n").count());
        assert!(!bare.ends_with('\n') && bare.contains('\t'), "{bare}");
    }
}

#[test]
fn a_byte_order_mark_is_kept_or_named() {
    for sample in samples() {
        let folder = Folder::with(&[&sample]);
        folder.write(&sample.name(), &format!("\u{feff}{}", sample.text));
        let report = folder.run(&format!("prove {} --write --timeout 60", sample.name()));
        if sample.ending == WHY3.ending {
            assert_has(report.text("", "error"), &["byte-order mark"]);
        } else {
            assert_eq!(report.statuses(), ["proved"], "{report}");
        }
        assert!(folder.read(&sample.name()).starts_with('\u{feff}'));
    }
}

#[test]
fn an_empty_file_has_nothing_open() {
    for sample in samples() {
        let folder = Folder::with(&[&sample]);
        folder.write(&sample.name(), "");
        let report = folder.run(&format!("prove {} --write", sample.name()));
        assert_eq!((report.lines.len(), report.code, folder.names()), (0, 0, vec![sample.name()]), "{report}");
    }
}

fn capped(folder: &Folder, name: &str) -> Report {
    Report::of(folder.behind(CAPPED, &format!("prove {name} --json")).output().unwrap())
}

#[test]
fn a_file_past_the_limit_of_size_is_not_read() {
    let folder = Folder::new(&[]);
    for name in [COQ, WHY3, SMT, VERUS].map(|sample| sample.name()) {
        std::fs::File::create(folder.path(&name)).unwrap().set_len(1 << 36).unwrap();
        let report = capped(&folder, &name);
        assert_has(report.text("", "error"), &["over the limit of 256 MB"]);
        assert_eq!(report.code, 2);
    }
}

#[test]
fn nesting_past_the_limit_is_refused_at_its_line() {
    let nest = "(".repeat(5_000_000) + "1" + &")".repeat(1_000_000);
    for sample in samples().into_iter().filter(|sample| sample.ending != SMT.ending) {
        let folder = Folder::with(&[&sample]);
        let text = if sample.ending == VERUS.ending { &nest[4_000_000..] } else { &nest };
        folder.write(&sample.name(), &format!("\n{text}.\n"));
        let report = capped(&folder, &sample.name());
        assert_has(report.text("", "error"), &["nesting is over the limit"]);
        assert_eq!((report.code, report.get("")["line"].as_u64()), (2, Some(2)));
    }
}

#[test]
fn what_the_fuzzer_found_no_longer_panics() {
    let parsers = [
        ("coq", proofmend_coq::fuzz::parse as fn(&str)),
        ("why3", proofmend_why3::fuzz::parse),
        ("smt", proofmend_smt::fuzz::parse),
        ("verus", proofmend_verus::fuzz::parse),
    ];
    for (target, parse) in parsers {
        let kept = std::fs::read_dir(format!("{}/../../fuzz/kept/{target}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let texts = kept.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap());
        assert!(texts.inspect(|text| parse(text)).count() > 0, "{target}");
    }
}

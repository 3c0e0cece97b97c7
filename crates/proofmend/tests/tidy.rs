//! Rules for the repository itself.

use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

const MAX_LINES: usize = 500;
/// A word in backticks that starts with one of these is a path here, and not one in a user's project.
const FOLDERS: [&str; 7] = ["fuzz/", "crates/", "docs/", "examples/", "models/", "scripts/", ".ci/"];

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

fn files(folder: &str, ending: &str) -> Vec<PathBuf> {
    let paths = WalkDir::new(root().join(folder)).into_iter().flatten().map(walkdir::DirEntry::into_path);
    paths.filter(|path| path.extension().is_some_and(|found| found == ending)).collect()
}

/// The repository paths that a page in `folder` names, and that do not exist.
fn dangling(page: &str, folder: &Path) -> Vec<String> {
    let prose: String = page.split("```").step_by(2).collect();
    let words = prose.split('`').skip(1).step_by(2).flat_map(str::split_whitespace);
    let paths = words.filter(|word| FOLDERS.iter().any(|top| word.starts_with(top)) && !word.contains(['*', '<', '{']));
    let paths = paths.filter_map(|word| word.split(':').next()).map(|path| (root(), path));

    let text: String = prose.split('`').step_by(2).collect();
    let targets = text.split("](").skip(1).filter_map(|rest| rest.split([')', '#', ' ']).next());
    let links = targets.filter(|target| !target.contains(':')).map(|target| (folder.to_owned(), target));
    paths.chain(links).filter(|(base, path)| !base.join(path).exists()).map(|(_, path)| path.to_owned()).collect()
}

#[test]
fn documents_name_only_paths_that_exist() {
    for page in files("docs", "md").into_iter().chain(files("README.md", "md")) {
        let missing = dangling(&fs::read_to_string(&page).unwrap(), page.parent().unwrap());
        assert!(missing.is_empty(), "{} names {missing:?}", page.display());
    }
}

#[test]
fn a_dangling_path_is_noticed() {
    let page = "`crates/run` `cat crates/gone.rs:3` `theories/A.v` [a](Cargo.toml#x) [b](gone.md) [c](https://a.b/c)";
    assert_eq!(dangling(page, &root()), ["crates/gone.rs", "gone.md"]);
}

#[test]
fn source_files_stay_short() {
    for path in files("crates", "rs") {
        let lines = fs::read_to_string(&path).unwrap().lines().count();
        assert!(lines <= MAX_LINES, "{} has {lines} lines: split it by job", path.display());
    }
}

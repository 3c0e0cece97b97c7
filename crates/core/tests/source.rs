//! Reading and changing the user's files.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use proofmend_core::{Edit, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

fn file(bytes: impl AsRef<[u8]>, mode: u32) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.v");
    fs::write(&path, bytes).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
    (folder, path)
}

/// Puts two lines in place of the word `hole`.
fn fill(source: &Source) -> anyhow::Result<()> {
    let at = source.text.find("hole").unwrap();
    source.write(&[Edit { range: at..at + 4, text: format!("one{}two", source.newline(at)) }])
}

#[test]
fn a_write_keeps_permissions_line_ends_and_the_byte_order_mark() {
    let (folder, path) = file("\u{feff}é\r\nhole", 0o750);
    fill(&Source::read(&path).unwrap()).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "\u{feff}é\r\none\r\ntwo");
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o750);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}

#[test]
fn a_write_goes_through_a_link() {
    let (folder, path) = file("hole\n", 0o644);
    let link = folder.path().join("link.v");
    symlink("a.v", &link).unwrap();
    fill(&Source::read(&link).unwrap()).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&path).unwrap(), "one\ntwo\n");
}

#[test]
fn a_changed_file_is_refused() {
    let (folder, path) = file("hole 1\n", 0o644);
    let source = Source::read(&path).unwrap();
    fs::write(&path, "hole 2\n").unwrap();
    assert!(fill(&source).unwrap_err().to_string().contains("changed during the run"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "hole 2\n");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "the draft is removed");
}

#[test]
fn a_read_only_file_is_refused() {
    let (_folder, path) = file("hole\n", 0o444);
    assert!(fill(&Source::read(&path).unwrap()).unwrap_err().to_string().contains("read-only"));
    assert_eq!(fs::read_to_string(&path).unwrap(), "hole\n");
}

#[test]
fn other_encodings_are_refused_with_the_line() {
    let (_folder, path) = file(b"fine\ncaf\xe9\n", 0o644);
    assert!(Source::read(&path).unwrap_err().to_string().starts_with("line 2 is not UTF-8"));
}

#[test]
fn insertions_at_one_place_keep_their_order() {
    let edits = [(1..2, "B"), (1..1, "x"), (1..1, "y")].map(|(range, text)| Edit { range, text: text.into() });
    assert_eq!(Edit::apply("abc", &edits), "axyBc");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    /// The text is built from pieces: what is kept, what is replaced, and what replaces it.
    #[test]
    fn edits_in_any_order_change_only_their_ranges(
        pieces in prop::collection::vec(("[aé∀\r\n]{1,4}", "[bλ\n]{0,4}", "[c→\n]{0,4}", any::<u8>()), 0..8),
        tail in "[a\n]{0,3}",
    ) {
        let (mut text, mut expected, mut edits) = (String::new(), String::new(), Vec::new());
        for (kept, old, new, rank) in pieces {
            let start = text.len() + kept.len();
            text.extend([kept.as_str(), &old]);
            expected.extend([kept.as_str(), &new]);
            edits.push((rank, Edit { range: start..text.len(), text: new }));
        }
        edits.sort_by_key(|(rank, _)| *rank);
        let edits: Vec<Edit> = edits.into_iter().map(|(_, edit)| edit).collect();
        prop_assert_eq!(Edit::apply(&(text + &tail), &edits), expected + &tail);
    }
}

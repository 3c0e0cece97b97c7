//! Where things stand in a WhyML file.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::lexer::tokens;
use crate::tool::desk::Root;

/// The words that may stand before a name where it is declared.
const DECLARING: [&str; 12] =
    ["let", "rec", "with", "lemma", "goal", "type", "function", "predicate", "constant", "ghost", "partial", "val"];

/// The files that `use` and `clone` name, without their endings.
pub fn imports(text: &str) -> Vec<PathBuf> {
    let words: Vec<&str> =
        tokens(text).map(|token| token.1).filter(|word| !["export", "import"].contains(word)).collect();
    let mut files = Vec::new();
    for at in (0..words.len()).filter(|&at| ["use", "clone"].contains(&words[at])) {
        let mut next = Some(&words[at + 1..]);
        while let Some(tail) = next {
            let dots = tail.chunks(2).take_while(|pair| pair.get(1) == Some(&".")).count();
            files.extend(
                (dots > 0).then(|| tail.iter().step_by(2).take(dots).map(|part| part.trim_matches('"')).collect()),
            );
            next = tail.get(2 * dots + 1..).and_then(|rest| rest.strip_prefix(&[","]));
        }
    }
    files
}

/// The byte at which each goal is declared; no two are the same. A goal that a `clone` made stands on that line.
pub fn offsets(text: &str, roots: &[Root]) -> Vec<usize> {
    let words: Vec<(usize, &str)> = tokens(text).collect();
    let opens = |at: &usize| ["module", "theory"].contains(&words[*at].1);
    let modules: Vec<usize> = (0..words.len().saturating_sub(1)).filter(opens).collect();
    let (mut offsets, mut cursor, mut module) = (Vec::<usize>::new(), 0, 0..0);
    let mut taken = rustc_hash::FxHashSet::default();
    for (number, root) in roots.iter().enumerate() {
        if number == 0 || roots[number - 1].theory != root.theory {
            let start = modules.iter().copied().find(|&at| words[at + 1].1 == root.theory).unwrap_or(0);
            module = start..modules.iter().copied().find(|&at| at > start).unwrap_or(words.len());
            cursor = start;
        }
        let name = root.name.trim_end_matches("'vc");
        let name = name.rsplit([' ', '.']).find(|part| !part.is_empty()).unwrap_or(name);
        let declares = |at: &usize| {
            let before = words[..*at].iter().rev().find(|word| word.1 != "(");
            words[*at].1 == name && before.is_some_and(|word| DECLARING.contains(&word.1))
        };
        let fresh = |at: &usize| !taken.contains(&words[*at].0);
        let declared = (cursor..module.end).chain(module.start..cursor).filter(declares).find(fresh);
        let cloned = || (cursor..module.end).find(|&at| words[at].1 == "clone");
        cursor = declared.or_else(cloned).unwrap_or(cursor);
        let start = words.get(cursor).map_or(0, |word| word.0);
        let free = (start..text.len()).find(|at| text.is_char_boundary(*at) && taken.insert(*at));
        offsets.push(free.unwrap_or(start));
    }
    offsets
}

/// The bytes that a heading of Why3's points at, if they are in `file`, whose text is `text`.
pub fn span(heading: &str, file: &str, text: &str) -> Option<Range<usize>> {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^File "?(.*?)"?, line (\d+), characters? (\d+)(?:-(\d+)| to line (\d+), character (\d+))"#)
            .unwrap()
    });
    let place = PLACE.captures(heading).filter(|place| place[1].rsplit('/').next() == Some(file))?;
    let number = |group: usize| place.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
    let line = |line: usize| text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum::<usize>();
    let (start, end) = (line(number(2)?) + number(3)?, line(number(5).or(number(2))?) + number(4).or(number(6))?);
    Some(start.min(text.len())..end.min(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_name_files() {
        let text = "use int.Int, export a.b.M (* use no.No *) clone import c.D with x = y, z.w use Local";
        assert_eq!(imports(text), ["int", "a/b", "c"].map(PathBuf::from));
    }

    #[test]
    fn goals_are_found_in_their_own_module() {
        let text = "module A\nlet f x = x\nend\nmodule B\n(* let f *)\nclone A\nlet rec f x = g x\nwith g x = f x\nend";
        let roots = [("A", "f'vc"), ("B", "one"), ("B", "two"), ("B", "f'vc"), ("B", "g'vc")];
        let offsets = offsets(
            text,
            &roots.map(|(theory, name)| Root { theory: theory.into(), name: name.into(), explanation: String::new() }),
        );
        assert_eq!(offsets.iter().map(|&at| text[..at].split('\n').count()).collect::<Vec<_>>(), [2, 6, 6, 7, 8]);
        assert_ne!(offsets[1], offsets[2]);
    }

    #[test]
    fn both_forms_of_a_place_are_read() {
        let text = "ab\r\ncdef\ngh";
        assert_eq!(span(r#"File "/x y/s.mlw", line 2, characters 1-3:"#, "s.mlw", text), Some(5..7));
        assert_eq!(span("File s.mlw, line 2, character 1 to line 3, character 1:", "s.mlw", text), Some(5..10));
        assert_eq!(span(r#"File "other.mlw", line 2, characters 1-3:"#, "s.mlw", text), None);
    }
}

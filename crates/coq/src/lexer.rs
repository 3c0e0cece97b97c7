//! Splits Coq text into sentences and words, by the rules of Coq's own lexer.

use std::ops::Range;

use proofmend_core::Diagnostic;

/// The part that a sentence plays in the layout of a proof.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A command or a tactic, ended by a full stop.
    Command,
    /// `-`, `++` and the like.
    Bullet,
    /// `{`, with or without a goal selector.
    Open,
    /// `}`.
    Close,
}

/// One unit of input to Coq.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sentence {
    /// Its bytes, without the comments and blanks around it.
    pub span: Range<usize>,
    /// Its part in the layout.
    pub kind: Kind,
}

/// The end of the string literal that opens at `at`. A doubled quote reads as two literals.
fn string_end(bytes: &[u8], at: usize) -> Option<usize> {
    memchr::memchr(b'"', &bytes[at + 1..]).map(|length| at + length + 2)
}

/// The end of the comment that opens at `at`. Comments nest, and hold string literals.
fn comment_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match bytes.get(at..)? {
            [] => return None,
            [b'(', b'*', ..] => (depth, at) = (depth + 1, at + 2),
            [b'*', b')', ..] if depth == 1 => return Some(at + 2),
            [b'*', b')', ..] => (depth, at) = (depth - 1, at + 2),
            [b'"', ..] => at = string_end(bytes, at)?,
            _ => at += 1,
        }
    }
}

/// Whether `text` is a selector of one goal with its colon, as in `2:` and `[name]:`.
fn is_brace_selector(text: &str) -> bool {
    squeeze(text).strip_suffix(':').map(str::trim).is_some_and(|goal| {
        let named = goal.strip_prefix('[').and_then(|goal| goal.strip_suffix(']'));
        goal.parse::<u32>().is_ok() || named.is_some_and(|name| name.trim().chars().all(is_word_char))
    })
}

/// The sentences of a file.
pub fn split(text: &str) -> Result<Vec<Sentence>, Diagnostic> {
    let bytes = text.as_bytes();
    let unended = |at: usize, what: &str| {
        let width = text[at..].chars().next().map_or(0, char::len_utf8);
        Diagnostic { span: at..at + width, message: format!("this {what}") }
    };
    let mut sentences = Vec::new();
    let mut start = None;
    let mut at = if text.starts_with('\u{feff}') { 3 } else { 0 };
    while at < bytes.len() {
        let run = |byte: u8| at + bytes[at..].iter().take_while(|&&next| next == byte).count();
        let (end, kind) = match (&bytes[at..], start) {
            ([b'(', b'*', ..], _) => {
                at = comment_end(bytes, at).ok_or_else(|| unended(at, "comment never ends"))?;
                continue;
            }
            ([blank, ..], _) if blank.is_ascii_whitespace() => {
                at += 1;
                continue;
            }
            ([b'"', ..], _) => (string_end(bytes, at).ok_or_else(|| unended(at, "string never ends"))?, None),
            (&[bullet @ (b'-' | b'+' | b'*'), ..], None) => (run(bullet), Some(Kind::Bullet)),
            ([b'{', ..], None) => (at + 1, Some(Kind::Open)),
            ([b'{', ..], Some(start)) if at - start < 200 && is_brace_selector(&text[start..at]) => {
                (at + 1, Some(Kind::Open))
            }
            ([b'}', ..], None) => (at + 1, Some(Kind::Close)),
            ([b'.', ..], _) => {
                // `..` belongs to recursive notations; `...` ends a tactic under `Proof with`.
                let end = run(b'.');
                let ends = end - at != 2 && bytes.get(end).is_none_or(u8::is_ascii_whitespace);
                (end, ends.then_some(Kind::Command))
            }
            _ => (at + 1, None),
        };
        let from = *start.get_or_insert(at);
        if let Some(kind) = kind {
            sentences.push(Sentence { span: from..end, kind });
            start = None;
        }
        at = end;
    }
    match start {
        Some(start) => Err(unended(start, "sentence has no full stop")),
        None => Ok(sentences),
    }
}

/// Whether a character may be part of an identifier.
pub fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '\''
}

/// The tokens of `text` with their offsets: dotted names, numbers, strings, and single other
/// characters. Blanks and comments are left out.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let bytes = text.as_bytes();
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let first = text[at..].chars().next()?;
            let start = at;
            if bytes[at..].starts_with(b"(*") {
                at = comment_end(bytes, at).unwrap_or(bytes.len());
                continue;
            }
            at += first.len_utf8();
            if first.is_ascii_whitespace() {
                continue;
            } else if first == '"' {
                at = string_end(bytes, start).unwrap_or(bytes.len());
            } else if is_word_char(first) && first != '\'' {
                loop {
                    at += text[at..].find(|c| !is_word_char(c)).unwrap_or(text.len() - at);
                    match text[at..].strip_prefix('.') {
                        Some(rest) if rest.starts_with(|c: char| c.is_alphabetic() || c == '_') => at += 1,
                        _ => break,
                    }
                }
            }
            return Some((start, &text[start..at]));
        }
    })
}

/// Whether a token is an identifier, plain or dotted.
pub fn is_name(token: &str) -> bool {
    token.starts_with(|c: char| c.is_alphabetic() || c == '_') && token != "_"
}

/// The identifiers in `text`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).map(|(_, token)| token).filter(|token| is_name(token))
}

/// The last part of a dotted name.
pub fn base_name(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

/// Whether `name` occurs in `text` as a whole word, even inside a comment.
pub fn mentions(text: &str, name: &str) -> bool {
    let whole = |at: usize| !text[..at].ends_with(is_word_char) && !text[at + name.len()..].starts_with(is_word_char);
    memchr::memmem::find_iter(text.as_bytes(), name).any(whole)
}

/// `text` on one line: without comments, and with one space for each run of blanks.
pub fn squeeze(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    let mut end = 0;
    for (at, token) in tokens(text) {
        if at > end && !line.is_empty() {
            line.push(' ');
        }
        line.push_str(token);
        end = at + token.len();
    }
    line
}

/// `text` with each token replaced by what `rename` gives for it, if anything.
pub fn rename<S: AsRef<str>>(text: &str, mut rename: impl FnMut(&str) -> Option<S>) -> String {
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for (at, token) in tokens(text) {
        if let Some(new) = rename(token) {
            result.push_str(&text[done..at]);
            result.push_str(new.as_ref());
            done = at + token.len();
        }
    }
    result + &text[done..]
}

/// The parts of `text` between the `separator`s that no bracket or `match` encloses.
pub fn split_outside<'t>(text: &'t str, separator: &str) -> Vec<&'t str> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0i32);
    for (at, token) in tokens(text) {
        match token {
            "(" | "[" | "{" | "match" | "lazymatch" | "multimatch" => depth += 1,
            ")" | "]" | "}" | "end" => depth -= 1,
            _ if depth == 0 && token == separator => {
                parts.push(text[start..at].trim());
                start = at + token.len();
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    parts
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn texts(text: &str) -> Vec<&str> {
        split(text).unwrap().into_iter().map(|sentence| &text[sentence.span]).collect()
    }

    #[test]
    fn full_stops_end_sentences_only_before_a_blank() {
        assert_eq!(texts("Check Nat.add. Check x.(f).\r\nauto... "), ["Check Nat.add.", "Check x.(f).", "auto..."]);
        assert_eq!(
            texts("Notation \"[ x .. y ]\" := (f x .. (f y z) .. )."),
            ["Notation \"[ x .. y ]\" := (f x .. (f y z) .. )."]
        );
        assert_eq!(texts("\u{feff}Check \"a. \"\"b. \"."), ["Check \"a. \"\"b. \"."]);
    }

    #[test]
    fn comments_nest_and_hold_strings() {
        assert_eq!(texts("(* a. (* b. *) \"*)\" *) auto (* c. *). (**) x."), ["auto (* c. *).", "x."]);
    }

    #[test]
    fn bullets_and_braces_are_sentences() {
        assert_eq!(
            texts("-- {a. }+* 2: { b. } [g]:{ c - d."),
            ["--", "{", "a.", "}", "+", "*", "2: {", "b.", "}", "[g]:{", "c - d."]
        );
        assert_eq!(texts("Definition x : {n | n = 0} := y."), ["Definition x : {n | n = 0} := y."]);
    }

    #[test]
    fn what_never_ends_is_located() {
        for (text, at, what) in [("a. (* (* *)", 3, "comment"), ("a \"b.", 2, "string"), ("a. é c", 3, "full stop")] {
            let error = split(text).unwrap_err();
            assert!(error.span.start == at && error.message.contains(what), "{text}: {error:?}");
        }
    }

    #[test]
    fn renaming_takes_whole_names() {
        let renamed = rename("apply (H H' M.H \"H\") (* H *)", |name| (name == "H").then_some("G"));
        assert_eq!(renamed, "apply (G H' M.H \"H\") (* H *)");
        assert_eq!(split_outside("a; [b; c | d]; match x with _ => e; f end", ";").len(), 3);
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn each_sentence_splits_as_itself(text in r#"([a-c∀é2:. \n{}"(*)+-]|\(\*|\*\)|\. ){0,40}"#) {
            let mut end = 0;
            for sentence in split(&text).unwrap_or_default() {
                prop_assert!(end <= sentence.span.start);
                end = sentence.span.end;
                let alone = &text[sentence.span];
                prop_assert_eq!(split(alone), Ok(vec![Sentence { span: 0..alone.len(), kind: sentence.kind }]));
            }
            prop_assert_eq!(rename(&text, |token| Some(token.to_owned())), text);
        }
    }
}

//! Tokens, as Z3's scanner cuts them.

use memchr::{memchr, memmem};

/// A piece of SMT-LIB text.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Token<'t> {
    /// `(`.
    Open,
    /// `)`.
    Close,
    /// A symbol, keyword or literal, with any quotes.
    Atom(&'t [u8]),
}

/// Whether a comment, string or quoted symbol starts here.
pub fn is_enclosed(text: &[u8]) -> bool {
    matches!(text, [b';' | b'"' | b'|', ..] | [b'#', b'|', ..])
}

/// The length of the comment, string or quoted symbol that starts here, if it ends.
/// A doubled quote reads as two strings, which changes no bracket.
pub fn enclosed(text: &[u8]) -> Option<usize> {
    match text[0] {
        b';' => Some(memchr(b'\n', text)? + 1),
        b'"' => Some(memchr(b'"', &text[1..])? + 2),
        b'#' => Some(memmem::find(&text[2..], b"|#")? + 4),
        // Beyond the standard, Z3 lets a backslash escape the bar.
        _ => Some(memchr::memchr_iter(b'|', &text[1..]).find(|&at| text[at] != b'\\')? + 2),
    }
}

/// The tokens of a text, without its comments.
pub fn tokens(mut text: &[u8]) -> impl Iterator<Item = Token<'_>> {
    std::iter::from_fn(move || {
        loop {
            text = text.trim_ascii_start();
            let first = *text.first()?;
            let ends_atom = |byte: &u8| matches!(byte, 0..=b' ' | b'(' | b')' | b';' | b'"' | b'|');
            let length = match first {
                b'(' | b')' => 1,
                _ if is_enclosed(text) => enclosed(text).unwrap_or(text.len()),
                _ => text[1..].iter().position(ends_atom).map_or(text.len(), |at| at + 1),
            };
            let word = text.split_off(..length)?;
            match word {
                b"(" => return Some(Token::Open),
                b")" => return Some(Token::Close),
                [b';', ..] | [b'#', b'|', ..] => {}
                _ => return Some(Token::Atom(word)),
            }
        }
    })
}

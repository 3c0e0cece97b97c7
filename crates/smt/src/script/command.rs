//! Cuts a script into commands, as it arrives.

use std::borrow::Cow;

use super::lexer::{self, Token, tokens};

/// What a command does to the solver's state.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Logic,
    Declaration,
    Assertion,
    Push(usize),
    Pop(usize),
    Option,
    /// `check-sat` alone.
    Check,
    /// A check under assumptions.
    CheckAssuming,
    /// A check with the client's own tactic.
    CheckUsing,
    /// It changes nothing.
    Inquiry,
    Reset,
    ResetAssertions,
    Exit,
    /// One of Z3's extensions, or a mistake.
    Other,
}

#[derive(Debug, Clone, Copy)]
pub struct Command<'t> {
    /// With the blanks and comments before it.
    pub text: &'t [u8],
    /// Where in that its bracket is.
    pub start: usize,
    pub kind: Kind,
}

impl<'t> Command<'t> {
    fn new(text: &'t [u8], start: usize) -> Self {
        let mut words = tokens(&text[start + 1..]);
        let Some(Token::Atom(head)) = words.next() else { return Self { text, start, kind: Kind::Other } };
        let mut levels = |kind: fn(usize) -> Kind| match (words.next(), words.next()) {
            (Some(Token::Close), _) => kind(1),
            (Some(Token::Atom(count)), Some(Token::Close)) => {
                String::from_utf8_lossy(count).parse::<u32>().map_or(Kind::Other, |count| kind(count as usize))
            }
            _ => Kind::Other,
        };
        let kind = match head {
            b"assert" => Kind::Assertion,
            b"declare-fun" | b"declare-const" | b"declare-sort" | b"declare-datatype" | b"declare-datatypes"
            | b"define-fun" | b"define-const" | b"define-sort" | b"define-fun-rec" | b"define-funs-rec" => {
                Kind::Declaration
            }
            b"push" => levels(Kind::Push),
            b"pop" => levels(Kind::Pop),
            b"check-sat" if words.next() == Some(Token::Close) => Kind::Check,
            b"check-sat" | b"check-sat-assuming" => Kind::CheckAssuming,
            b"check-sat-using" => Kind::CheckUsing,
            b"set-logic" => Kind::Logic,
            b"set-option" => Kind::Option,
            b"reset" => Kind::Reset,
            b"reset-assertions" => Kind::ResetAssertions,
            b"exit" => Kind::Exit,
            b"set-info" | b"echo" | b"eval" | b"simplify" | b"apply" | b"display" | b"labels" | b"help" => {
                Kind::Inquiry
            }
            _ if head.starts_with(b"get-") => Kind::Inquiry,
            _ => Kind::Other,
        };
        Self { text, start, kind }
    }

    /// From bracket to bracket.
    pub fn body(&self) -> &'t [u8] {
        &self.text[self.start..]
    }

    /// Its name is word 0. A word that is missing or a bracket is empty.
    pub fn word(&self, number: usize) -> Cow<'t, str> {
        match tokens(self.body()).nth(1 + number) {
            Some(Token::Atom(word)) => String::from_utf8_lossy(word),
            _ => Cow::Borrowed(""),
        }
    }

    /// Whether it asks for an answer that any solver could give.
    pub fn is_check(&self) -> bool {
        matches!(self.kind, Kind::Check | Kind::CheckAssuming)
    }

    /// Appends another text for it that takes as many lines.
    pub fn write_as(&self, body: &str, out: &mut Vec<u8>) {
        out.extend(self.text[..self.start].iter().chain(body.as_bytes()));
        let blanks = self.body().iter().skip(body.len()).map(|&byte| if byte == b'\n' { byte } else { b' ' });
        out.extend(self.body().iter().take(body.len()).copied().filter(|&byte| byte == b'\n').chain(blanks));
    }

    /// Appends it for a solver, which is not told the expected answer.
    pub fn write(&self, out: &mut Vec<u8>) {
        if self.kind == Kind::Inquiry && self.word(0) == "set-info" && self.word(1) == ":status" {
            self.write_as("(set-info :status unknown)", out);
        } else {
            out.extend(self.text);
        }
    }
}

/// How far the unfinished command at the end of a growing text has been read.
#[derive(Default)]
pub struct Splitter {
    at: usize,
    start: usize,
    depth: usize,
}

impl Splitter {
    /// Takes the whole commands off `text`. The next call gets what is left, with more after it.
    pub fn split<'t>(&mut self, text: &mut &'t [u8]) -> Vec<Command<'t>> {
        let mut found = Vec::new();
        while let Some(gap) =
            text[self.at..].iter().position(|byte| matches!(byte, b'(' | b')' | b';' | b'"' | b'|' | b'#'))
        {
            self.at += gap;
            let length = match &text[self.at..] {
                rest if lexer::is_enclosed(rest) => lexer::enclosed(rest),
                b"#" => None,
                _ => Some(1),
            };
            let Some(length) = length else { return found };
            let (byte, depth) = (text[self.at], self.depth);
            match byte {
                b'(' if depth == 0 => (self.start, self.depth) = (self.at, 1),
                b'(' => self.depth += 1,
                b')' => self.depth = depth.saturating_sub(1),
                _ => {}
            }
            self.at += length;
            if (byte, depth) == (b')', 1) {
                let (command, rest) = text.split_at(std::mem::take(&mut self.at));
                found.push(Command::new(command, self.start));
                *text = rest;
            }
        }
        self.at = text.len();
        found
    }
}

/// The commands of a whole script up to its `exit`, and else what is left after the last.
pub fn commands(mut text: &[u8]) -> (Vec<Command<'_>>, &[u8]) {
    let mut all = Splitter::default().split(&mut text);
    if let Some(exit) = all.iter().position(|command| command.kind == Kind::Exit) {
        all.truncate(exit);
        text = &[];
    }
    (all, text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn brackets_in_comments_strings_and_symbols_do_not_count() {
        let (all, rest) = commands(b"; (\n(echo \"a\"\")\") #| ( |# (assert |)\\|)|)(push)(pop 2)(check-sat p) (x");
        let kinds: Vec<Kind> = all.iter().map(|command| command.kind).collect();
        assert_eq!(kinds, [Kind::Inquiry, Kind::Assertion, Kind::Push(1), Kind::Pop(2), Kind::CheckAssuming]);
        assert_eq!(rest, b" (x");
    }

    #[test]
    fn the_expected_answer_is_hidden_and_the_lines_stay() {
        let mut out = Vec::new();
        commands(b"\n(set-info\n:status unsat)").0[0].write(&mut out);
        assert_eq!(out, b"\n(set-info :status unknown)\n");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_does_not_matter_in_which_pieces_a_script_arrives(text in r#"[()()a#|;"\\ \n]{0,60}"#, piece in 1..5usize) {
            let whole: Vec<Vec<u8>> = commands(text.as_bytes()).0.iter().map(|command| command.text.to_vec()).collect();
            let (mut splitter, mut buffer, mut found) = (Splitter::default(), Vec::new(), Vec::new());
            for chunk in text.as_bytes().chunks(piece) {
                buffer.extend(chunk);
                let mut rest = &buffer[..];
                found.extend(splitter.split(&mut rest).iter().map(|command| command.text.to_vec()));
                buffer = rest.to_vec();
            }
            prop_assert_eq!(found, whole);
        }
    }
}

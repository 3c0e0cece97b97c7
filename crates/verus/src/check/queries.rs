//! The queries in Verus's log of a switched draft.
//!
//! A query denies one formula, in which each check is written `(=> label claim)`. A model that makes a label true
//! shows that its claim can fail.

use std::collections::BTreeSet;

use proofmend_smt::{Token, tokens};

use crate::draft::SWITCH;

const LABEL: &str = "%%location_label%%";

/// A token of a formula, with a call of a switch as one.
#[derive(Debug, Clone, PartialEq)]
enum Piece {
    /// With the position of its closing bracket.
    Open(usize),
    Close,
    Atom(Box<str>),
    Switch(usize),
}

#[derive(Debug, Clone)]
pub struct Label {
    pub name: String,
    /// What Verus would say if it failed.
    pub message: String,
    /// The switch of the statement that it is in.
    pub within: Option<usize>,
    /// The switches in its claim.
    pub switches: Vec<usize>,
}

#[derive(Debug, Clone)]
pub struct Query {
    /// The script that it is in, and how many bytes of that script's context come before it.
    pub script: usize,
    pub context: usize,
    /// The byte of the draft at which its function, loop or assertion starts.
    pub offset: usize,
    pub labels: Vec<Label>,
    pub switches: BTreeSet<usize>,
    pieces: Vec<Piece>,
}

#[derive(Debug, Default)]
pub struct Log {
    /// For each script, its commands outside the queries.
    pub contexts: Vec<String>,
    pub queries: Vec<Query>,
}

/// The byte of `text` at the place that a comment such as `;; file.rs:3:5: 4:1 (#0)` names, and the file.
fn place<'c>(comment: &'c str, text: &str) -> Option<(&'c str, usize)> {
    let mut parts = comment.strip_prefix(";; ")?.rsplit_once(" (#")?.0.rsplitn(5, ':').skip(2);
    let [column, line] = [parts.next()?, parts.next()?].map(|number| number.parse::<usize>().ok()?.checked_sub(1));
    let start: usize = text.split_inclusive('\n').take(line?).map(str::len).sum();
    Some((parts.next()?, start + text[start..].chars().take(column?).map(char::len_utf8).sum::<usize>()))
}

impl Log {
    /// Keeps the queries about the file whose text is `text`.
    pub fn read(scripts: &[String], text: &str, is_ours: impl Fn(&str) -> bool) -> Self {
        let mut log = Self::default();
        for script in scripts {
            let (mut context, mut offset, mut body, mut checked) = (String::new(), None, None::<String>, false);
            let mut previous = "";
            for line in script.lines() {
                match (line.trim(), &mut body) {
                    ("(push)", _) => (body, checked) = (Some(String::new()), false),
                    ("(pop)", _) => body = None,
                    // A query by bit vectors has a solver to itself, and no `push`.
                    ("(check-sat)", _) if !checked => {
                        let own = body.replace(String::new()).unwrap_or_else(|| std::mem::take(&mut context));
                        log.queries
                            .extend(offset.map(|offset| Query::new(&own, log.contexts.len(), context.len(), offset)));
                        checked = true;
                    }
                    (command, _) if command.starts_with("(get-") || command.starts_with("(set-option :rlimit") => {}
                    (_, Some(body)) => body.extend([line, "\n"]),
                    (_, None) => context.extend([line, "\n"]),
                }
                if line.starts_with(";; ") && previous.starts_with(";; Function-") {
                    offset = place(line, text)
                        .filter(|place| previous.starts_with(";; Function-Def") && is_ours(place.0))
                        .map(|place| place.1);
                } else if line.starts_with(";; Spec-") {
                    offset = None;
                }
                previous = line;
            }
            log.contexts.push(context);
        }
        log
    }
}

impl Query {
    fn new(body: &str, script: usize, context: usize, offset: usize) -> Self {
        let (mut pieces, mut open) = (Vec::new(), Vec::new());
        for token in tokens(body.as_bytes()) {
            match token {
                Token::Open => {
                    open.push(pieces.len());
                    pieces.push(Piece::Open(0));
                }
                Token::Atom(word) => pieces.push(Piece::Atom(String::from_utf8_lossy(word).into())),
                Token::Close => {
                    let Some(start) = open.pop() else { continue };
                    match &pieces[start + 1..] {
                        [Piece::Atom(name), Piece::Open(_), _, Piece::Atom(number), Piece::Close]
                            if name.contains(SWITCH) =>
                        {
                            let switch = Piece::Switch(number.parse().unwrap_or(usize::MAX));
                            pieces.splice(start.., [switch]);
                        }
                        _ => {
                            pieces[start] = Piece::Open(pieces.len());
                            pieces.push(Piece::Close);
                        }
                    }
                }
            }
        }
        open.into_iter().for_each(|unclosed| pieces[unclosed] = Piece::Open(pieces.len()));
        let switches = |pieces: &[Piece]| {
            Vec::from_iter(
                pieces.iter().filter_map(|piece| if let Piece::Switch(number) = piece { Some(*number) } else { None }),
            )
        };
        let lines: Vec<&str> = body.lines().map(str::trim).collect();
        let messages = lines.windows(2).filter_map(|pair| {
            Some((pair[1].strip_prefix("(declare-const ")?.strip_suffix(" Bool)")?, pair[0].strip_prefix(";; ")?))
        });
        let messages: rustc_hash::FxHashMap<&str, &str> = messages.collect();
        let (mut labels, mut around) = (Vec::<Label>::new(), Vec::<(usize, usize)>::new());
        for at in 0..pieces.len() {
            around.retain(|branch| at < branch.1);
            match &pieces[at..] {
                [Piece::Open(end), Piece::Atom(sign), Piece::Switch(number), ..] if &**sign == "=>" => {
                    around.push((*number, *end))
                }
                [Piece::Open(end), Piece::Atom(sign), Piece::Atom(name), ..]
                    if &**sign == "=>" && name.starts_with(LABEL) =>
                {
                    labels.push(Label {
                        name: name.to_string(),
                        message: messages.get(&**name).unwrap_or(&"a check fails").to_string(),
                        within: around.last().map(|branch| branch.0),
                        switches: switches(&pieces[at..*end]),
                    })
                }
                _ => {}
            }
        }
        Self { script, context, offset, labels, switches: switches(&pieces).into_iter().collect(), pieces }
    }

    /// Its commands without what is switched off. Each switch that is on is a constant named by [`literal`].
    pub fn text(&self, on: &BTreeSet<usize>) -> String {
        let mut text: String =
            self.switches.intersection(on).map(|&number| format!("(declare-const {} Bool)", literal(number))).collect();
        let mut at = 0;
        while at < self.pieces.len() {
            match &self.pieces[at..] {
                [Piece::Open(end), Piece::Atom(sign), Piece::Switch(number), ..]
                    if &**sign == "=>" && !on.contains(number) =>
                {
                    text += " true";
                    at = *end;
                }
                [Piece::Open(_), ..] => text.push('('),
                [Piece::Atom(word), ..] => text.extend([" ", word]),
                [Piece::Switch(number), ..] => {
                    text.extend([" ", &if on.contains(number) { literal(*number) } else { "false".into() }])
                }
                _ => text.push(')'),
            }
            at += 1;
        }
        text
    }
}

pub fn literal(switch: usize) -> String {
    format!("%%on{switch}")
}

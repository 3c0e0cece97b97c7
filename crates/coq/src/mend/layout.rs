//! Edits to the text of one proof that keep the user's comments, indentation and line ends.

use std::ops::Range;

use proofmend_core::Edit;

use crate::lexer::Kind;
use crate::script::{self, Block, Ending, Script};

/// Steps without branches stay on the line of the hole if they fit in this many bytes.
const SHORT: usize = 60;
/// Further lines line up with a hole unless it is further right than this.
const FAR_RIGHT: usize = 32;

/// The changes to one proof.
pub struct Layout<'s> {
    script: &'s Script,
    block: &'s Block,
    newline: &'s str,
    /// The sentences of the user's proof that may stay.
    steps: Range<usize>,
    edits: Vec<Edit>,
}

impl<'s> Layout<'s> {
    /// No changes yet.
    pub fn new(script: &'s Script, block: &'s Block, newline: &'s str) -> Self {
        Self { script, block, newline, steps: block.body.clone(), edits: Vec::new() }
    }

    /// Whether nothing has been changed.
    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// The bullets that the user's proof has, the latest first.
    pub fn bullets(&self) -> Vec<&'s str> {
        let bullets = self.steps.clone().rev().filter(|&index| self.script.kind(index) == Kind::Bullet);
        bullets.map(|index| self.script.sentence(index)).collect()
    }

    /// The text of a byte's line before it.
    fn lead(&self, at: usize) -> &'s str {
        self.script.text[..at].rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}')
    }

    /// The blanks at the start of a sentence's line.
    fn indent(&self, sentence: usize) -> &'s str {
        let lead = self.lead(self.script.span(sentence).start);
        &lead[..lead.len() - lead.trim_start_matches([' ', '\t']).len()]
    }

    /// Where the blanks before a sentence start.
    fn gap(&self, sentence: usize) -> usize {
        self.script.text[..self.script.span(sentence).start].trim_ascii_end().len()
    }

    /// Replaces some bytes.
    pub fn splice(&mut self, range: Range<usize>, text: String) {
        self.edits.push(Edit { range, text });
    }

    fn remove(&mut self, sentence: usize) {
        self.splice(self.gap(sentence)..self.script.span(sentence).end, String::new());
    }

    /// Removes steps, and leaves the comments and declarations between them.
    pub fn delete(&mut self, sentences: Range<usize>) {
        let script = self.script;
        sentences.filter(|&index| !script::is_declaration(script.sentence(index))).for_each(|index| self.remove(index));
    }

    /// Removes all steps but the `Proof` sentence; of a `hidden` proof, the declarations too.
    pub fn clear(&mut self, hidden: bool) {
        self.steps.end = self.steps.start + usize::from(self.has_header());
        let rest = self.steps.end..self.block.body.end;
        if hidden { rest.for_each(|index| self.remove(index)) } else { self.delete(rest) }
    }

    /// Puts lines in the place of a sentence.
    pub fn replace(&mut self, sentence: usize, lines: &[String]) {
        let span = self.script.span(sentence);
        let lead = self.lead(span.start);
        let column: String = lead.chars().map(|c| if c == '\t' { c } else { ' ' }).collect();
        let column = if column.len() <= FAR_RIGHT { column } else { format!("{}  ", self.indent(sentence)) };
        let plain = lines.iter().all(|line| line.starts_with(char::is_alphanumeric));
        let short = plain && !lead.trim().is_empty() && lines.iter().map(String::len).sum::<usize>() <= SHORT;
        self.splice(span, lines.join(&if short { " ".into() } else { format!("{}{column}", self.newline) }));
    }

    fn lines(&self, indent: &str, lines: &[String]) -> String {
        lines.iter().map(|line| format!("{}{indent}{line}", self.newline)).collect()
    }

    /// The blanks that line text up with a sentence, if it starts its line or follows a bullet.
    fn column(&self, sentence: usize) -> Option<String> {
        let lead = self.lead(self.script.span(sentence).start);
        lead.chars().map(|c| "-+*{ \t".contains(c).then_some(if c == '\t' { c } else { ' ' })).collect()
    }

    /// Indents lines to go before a sentence: like the user's last `bullet` of that kind, or
    /// without one like the last step.
    pub fn align(&self, sentence: usize, bullet: Option<&str>, lines: Vec<String>) -> Vec<String> {
        let is_model = |&index: &usize| match bullet {
            Some(bullet) => self.script.sentence(index).ends_with(bullet) && self.script.kind(index) != Kind::Command,
            None => script::is_tactic(self.script.sentence(index)),
        };
        let column = (self.steps.start..sentence.min(self.steps.end))
            .rev()
            .filter(is_model)
            .find_map(|index| self.column(index));
        let column = column.unwrap_or_else(|| format!("{}  ", self.indent(self.block.statement)));
        lines.into_iter().map(|line| format!("{column}{line}")).collect()
    }

    /// Adds indented lines below the sentence before this one.
    pub fn insert_before(&mut self, sentence: usize, lines: &[String]) {
        let at =
            if sentence < self.block.proof().end { self.gap(sentence) } else { self.script.span(sentence - 1).end };
        self.splice(at..at, self.lines("", lines));
    }

    /// Whether the proof starts with `Proof`, `Proof using` or `Proof with`.
    fn has_header(&self) -> bool {
        self.script.header(self.block).is_some()
    }

    /// Starts the proof with `Proof`, and with `using` these section variables if any are given.
    pub fn add_header(&mut self, using: Option<&[String]>) {
        let using = using.map_or(String::new(), |names| format!(" using {}", names.join(" ")));
        let (statement, first) = (self.block.statement, self.block.body.start);
        if self.has_header() {
            let at = self.script.span(first).start + self.script.sentence(first).find("Proof").unwrap_or(0) + 5;
            let rest = self.script.sentence(first).split_once(" with").filter(|_| !using.is_empty());
            match rest {
                Some((_, tactic)) => self.splice(at..self.script.span(first).end, format!("{using} with{tactic}")),
                None => self.splice(at..at, using),
            }
        } else if !using.is_empty() || script::keyword(self.script.sentence(statement)) != "Next" {
            let at = self.script.span(statement).end;
            let text = self.lines(self.indent(statement), &[format!("Proof{using}.")]);
            self.edits.insert(0, Edit { range: at..at, text });
        }
    }

    /// Ends the proof with this sentence, on a line of its own if lines were added before it.
    pub fn end(&mut self, ending: &str, own_line: bool) {
        let last = self.block.proof().end - 1;
        let line = self.lines(self.indent(self.block.statement), &[ending.to_owned()]);
        match self.block.ending {
            Ending::Missing => self.splice(self.script.span(last).end..self.script.span(last).end, line),
            _ if own_line => self.splice(self.gap(last)..self.script.span(last).end, line),
            _ => self.splice(self.script.span(last), ending.to_owned()),
        }
    }

    /// The proof with all changes made: what goes in the place of [`Script::proof_span`].
    pub fn text(&self) -> String {
        let span = self.script.proof_span(self.block);
        let shift = |edit: &Edit| Edit {
            range: edit.range.start - span.start..edit.range.end - span.start,
            text: edit.text.clone(),
        };
        Edit::apply(&self.script.text[span.clone()], &self.edits.iter().map(shift).collect::<Vec<_>>())
    }
}

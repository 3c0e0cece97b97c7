//! A file with proofs written into it, in the user's layout.
//!
//! In a switched draft each annotation is written as `on(n) ==> clause` or `if on(n) { step }`, over a function that
//! has no definition. Verus's queries for it then serve for every subset of the annotations.

use proofmend_core::{Edit, Source};

use crate::annotation::{Annotation, Place, Support};
use crate::syntax::{Clause, Function, Keyword, Span};

/// The start of the names of the switching functions.
pub const SWITCH: &str = "proofmend_on_";

/// The number that a draft has for a function that is no task.
pub const BYSTANDER: usize = usize::MAX;

/// What a piece of a draft stands for. The numbers are those of annotations in their proof.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Origin {
    Annotation(usize),
    Support(Support),
    /// The chain of a loop's or function's measures.
    Measures(Place),
    Layout,
}

/// A function with a proof for it.
pub struct Entry<'e> {
    /// Tells the function's pieces from those of others.
    pub task: usize,
    pub function: &'e Function,
    pub proof: &'e [Annotation],
    pub switched: bool,
}

pub struct Draft {
    pub text: String,
    /// In the order of the text: each edit, where it ended up, and whose it is.
    pieces: Vec<(Edit, Span, usize, Origin)>,
}

impl Draft {
    pub fn new(source: &Source, entries: &[Entry]) -> Self {
        Self::with_hollow(source, entries, &[])
    }

    /// A draft in which the `hollow` functions have their contracts and no bodies, so that Verus spends no time on them.
    pub fn with_hollow(source: &Source, entries: &[Entry], hollow: &[&Function]) -> Self {
        let mut pieces = Vec::new();
        for (function, body) in hollow.iter().filter_map(|function| Some((function, function.body.as_ref()?))) {
            let edits = [
                (function.start..function.start, "#[verifier::external_body] "),
                (body.span.clone(), "{ unimplemented!() }"),
            ];
            pieces.extend(
                edits.map(|(range, text)| (Edit { range, text: text.into() }, 0..0, BYSTANDER, Origin::Layout)),
            );
        }
        for entry in entries {
            let mut writer = Writer { source, entry, edits: Vec::new() };
            writer.write();
            pieces.extend(writer.edits.into_iter().map(|(edit, origin)| (edit, 0..0, entry.task, origin)));
        }
        pieces.sort_by_key(|piece| (piece.0.range.start, piece.0.range.end));
        let (mut added, mut removed) = (0, 0);
        for (edit, span, ..) in &mut pieces {
            let start = edit.range.start + added - removed;
            *span = start..start + edit.text.len();
            (added, removed) = (added + edit.text.len(), removed + edit.range.len());
        }
        let mut draft = Self { text: String::new(), pieces };
        draft.text = Edit::apply(&source.text, &draft.edits());
        draft
    }

    pub fn edits(&self) -> Vec<Edit> {
        self.pieces.iter().map(|piece| piece.0.clone()).collect()
    }

    /// The task and the origin of the piece that holds a byte, unless the byte is the user's.
    pub fn origin(&self, offset: usize) -> Option<(usize, &Origin)> {
        self.pieces.iter().find(|piece| piece.1.contains(&offset)).map(|piece| (piece.2, &piece.3))
    }

    /// The byte of the user's file at which a byte of the draft is.
    pub fn original(&self, offset: usize) -> usize {
        match self.pieces.iter().rfind(|piece| piece.1.start <= offset) {
            Some((edit, span, ..)) if span.contains(&offset) => edit.range.start,
            Some((edit, span, ..)) => edit.range.end + offset - span.end,
            None => offset,
        }
    }
}

struct Writer<'w> {
    source: &'w Source,
    entry: &'w Entry<'w>,
    edits: Vec<(Edit, Origin)>,
}

impl<'w> Writer<'w> {
    fn put(&mut self, range: Span, text: &str, origin: Origin) {
        self.edits.push((Edit { text: text.replace('\n', self.source.newline(range.start)), range }, origin));
    }

    /// The white space that starts the line of a byte.
    fn indent(&self, offset: usize) -> &'w str {
        let text = &self.source.text;
        let line = &text[text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// One more level of indentation.
    fn unit(&self) -> &'static str {
        let function = self.entry.function;
        let first = function.sites.first().map_or(function.offset, |site| site.before);
        match self.indent(first).strip_prefix(self.indent(function.offset)) {
            _ if self.indent(first).contains('\t') => "\t",
            Some("  ") => "  ",
            _ => "    ",
        }
    }

    /// `text` on new lines at an indentation.
    fn lines(&self, indent: &str, text: &str) -> String {
        let line = |line: &str| {
            let depth = (line.len() - line.trim_start_matches(' ').len()) / 4;
            format!("\n{indent}{}{}", self.unit().repeat(depth), &line[4 * depth..])
        };
        text.lines().map(line).collect()
    }

    /// The end of a byte's line, if only a comment follows the byte on it.
    fn line_end(&self, offset: usize) -> Option<usize> {
        let rest = self.source.text[offset..].lines().next().unwrap_or_default();
        (rest.trim().is_empty() || rest.trim_start().starts_with("//")).then_some(offset + rest.len())
    }

    fn switch(&self, number: usize) -> String {
        format!("{SWITCH}{}({number})", self.entry.task)
    }

    fn at(&self, place: Place) -> Vec<(usize, &'w Annotation)> {
        self.entry.proof.iter().enumerate().filter(|entry| entry.1.place == place).collect()
    }

    fn write(&mut self) {
        let (function, mut supports) = (self.entry.function, Vec::new());
        for need in self.entry.proof.iter().flat_map(|annotation| &annotation.needs) {
            if !supports.contains(&need) {
                supports.push(need);
            }
        }
        if self.entry.switched {
            self.item(&format!("pub uninterp spec fn {SWITCH}{}(n: int) -> bool;", self.entry.task), Origin::Layout);
        }
        for &support in &supports {
            match support {
                Support::Lemma(text) => self.item(text, Origin::Support(support.clone())),
                Support::Iterator(at, name) => {
                    self.put(*at..*at, &format!("{name}: "), Origin::Support(support.clone()))
                }
                Support::Ghost(..) => {}
            }
        }
        let body = function.body.as_ref().map_or(function.header_end, |body| body.span.start);
        let anchor = function.decreases.as_ref().map_or(function.header_end, Clause::end);
        if self.clause(Place::Measure, function.decreases.as_ref(), anchor, function.offset) {
            self.brace(function.header_end, body, function.offset);
        }
        for (number, cycle) in function.loops.iter().enumerate() {
            let (mut anchor, mut added) = (cycle.header_end, false);
            for keyword in Keyword::ALL {
                let written = cycle.clauses.iter().find(|clause| clause.keyword == keyword);
                anchor = written.map_or(anchor, Clause::end);
                added |= self.clause(Place::Clause(number, keyword), written, anchor, cycle.start);
            }
            if added {
                self.brace(anchor, cycle.block.start, cycle.start);
            }
        }
        for site in 0..function.sites.len() {
            let ghosts = supports.iter().filter_map(|&support| match support {
                Support::Ghost(own, text) if *own == site => Some((text.clone(), Origin::Support(support.clone()))),
                _ => None,
            });
            let steps = self
                .at(Place::Step(site))
                .into_iter()
                .map(|(number, step)| (self.step(site, number, &step.text), Origin::Annotation(number)));
            self.statements(site, ghosts.chain(steps).collect());
        }
    }

    /// Puts a declaration before the item that holds the function, and before the comments on that.
    fn item(&mut self, text: &str, origin: Origin) {
        let (mut at, all) = (self.entry.function.item_start, &self.source.text);
        let indent = self.indent(at);
        while let Some(line) = all[..at]
            .strip_suffix(indent)
            .and_then(|before| before.strip_suffix('\n'))
            .and_then(|before| before.rsplit('\n').next())
        {
            if !line.strip_prefix(indent).is_some_and(|rest| rest.starts_with("//")) {
                break;
            }
            at -= line.len() + 1;
        }
        self.put(at..at, &format!("{}\n\n{indent}", self.lines(indent, text).trim_start()), origin);
    }

    /// Gives the brace after a header a line of its own.
    fn brace(&mut self, header_end: usize, brace: usize, start: usize) {
        if self.source.text[header_end..brace].chars().all(|c| c == ' ' || c == '\t') {
            self.put(header_end..brace, &format!("\n{}", self.indent(start)), Origin::Layout);
        }
    }

    /// Removes some text, and its line if nothing else is on it.
    fn remove(&mut self, span: Span) {
        let before = self.source.text[..span.start].trim_end().len();
        let is_last = self.source.text[span.end..].lines().next().is_none_or(|rest| rest.trim().is_empty());
        let start = if is_last || !self.source.text[before..span.start].contains('\n') { before } else { span.start };
        self.put(start..span.end, "", Origin::Layout);
    }

    /// Writes one clause after `anchor`, for the loop or function at `start`. Says whether something was added.
    fn clause(&mut self, place: Place, written: Option<&Clause>, anchor: usize, start: usize) -> bool {
        let (mut all, switched) = (self.at(place), self.entry.switched);
        let is_measure = all.first().is_some_and(|entry| entry.1.is_measure());
        let is_fixed = all.first().is_some_and(|entry| entry.1.is_fixed());
        all.retain(|entry| entry.1.is_fixed() == is_fixed);
        let chained = switched && is_measure && !is_fixed;
        let new: Vec<(String, Origin)> = if chained {
            let text = |annotation: &Annotation| {
                annotation.own.clone().map_or(annotation.text.clone(), |own| self.source.text[own].to_owned())
            };
            let links = all
                .iter()
                .map(|(number, measure)| format!("if {} {{ ({}) as int }} else ", self.switch(*number), text(measure)));
            vec![(format!("({}{{ 0 }})", links.collect::<String>()), Origin::Measures(place))]
        } else {
            let text = |number, text: &String| {
                if switched && !is_fixed { format!("{} ==> ({text})", self.switch(number)) } else { text.clone() }
            };
            all.iter()
                .filter(|entry| entry.1.own.is_none())
                .map(|(number, own)| (text(*number, &own.text), Origin::Annotation(*number)))
                .collect()
        };
        let mut any_kept = false;
        for item in written.iter().flat_map(|clause| &clause.items) {
            match all.iter().find(|entry| entry.1.own.as_ref() == Some(&item.span) && !chained) {
                Some(&(number, _)) => {
                    any_kept = true;
                    if switched && !is_fixed {
                        self.put(
                            item.span.start..item.span.start,
                            &format!("{} ==> (", self.switch(number)),
                            Origin::Layout,
                        );
                        self.put(item.span.end..item.span.end, ")", Origin::Layout);
                    }
                    if item.comma.is_none() && !new.is_empty() {
                        self.put(item.span.end..item.span.end, ",", Origin::Layout);
                    }
                }
                None => self.remove(item.span.start..item.comma.as_ref().unwrap_or(&item.span).end),
            }
        }
        let (at, outer) = (self.line_end(anchor).unwrap_or(anchor), self.indent(start).to_owned() + self.unit());
        let keyword = if let Place::Clause(_, keyword) = place { keyword } else { Keyword::Decreases };
        match written {
            Some(clause) if new.is_empty() && !any_kept && !clause.items.is_empty() => self.remove(clause.word.clone()),
            None if !new.is_empty() => self.put(at..at, &self.lines(&outer, keyword.word()), Origin::Layout),
            _ => {}
        }
        let last = written.and_then(|clause| {
            clause.items.last().filter(|item| self.source.line(item.span.start) > self.source.line(clause.word.start))
        });
        let inner = last.map_or(outer + self.unit(), |item| self.indent(item.span.start).to_owned());
        for (text, origin) in &new {
            let is_inline = is_measure && written.is_none();
            self.put(
                at..at,
                &if is_inline { format!(" {text},") } else { self.lines(&inner, &format!("{text},")) },
                origin.clone(),
            );
        }
        !new.is_empty()
    }

    /// A statement of proof code as a site needs it.
    fn step(&self, site: usize, number: usize, text: &str) -> String {
        let block = |head: &str, text: &str| format!("{head} {{\n    {}\n}}", text.replace('\n', "\n    "));
        let text =
            if self.entry.switched { block(&format!("if {}", self.switch(number)), text) } else { text.to_owned() };
        let is_one_assertion =
            (text.starts_with("assert") || text.starts_with("reveal")) && !text.contains(";\n") && !text.contains("; ");
        if self.entry.function.sites[site].ghost || is_one_assertion { text } else { block("proof", &text) }
    }

    fn statements(&mut self, site: usize, statements: Vec<(String, Origin)>) {
        let (site, text) = (&self.entry.function.sites[site], &self.source.text);
        let (is_end, own_line) = (text[site.before..].starts_with('}'), self.line_end(site.after));
        let indent = self.indent(site.before).to_owned() + if is_end || own_line.is_none() { self.unit() } else { "" };
        let at = own_line.unwrap_or(site.after);
        for (statement, origin) in &statements {
            self.put(at..at, &self.lines(&indent, statement), origin.clone());
        }
        if own_line.is_none() && !statements.is_empty() {
            let gap = text[at..].len() - text[at..].trim_start_matches([' ', '\t']).len();
            self.put(
                at..at + gap,
                &format!("\n{}", if is_end { self.indent(site.before) } else { &indent }),
                Origin::Layout,
            );
        }
    }
}

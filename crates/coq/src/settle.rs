//! The check of a whole file with its changes made: what compiled before must compile after.

use std::collections::BTreeSet;

use proofmend_core::{Diagnostic, Edit, Status, Stop};

use crate::board::{Board, Change};
use crate::lexer;
use crate::scope::{self, Statement};
use crate::script::{self, Script};
use crate::session::Session;
use crate::trace::one_line;
use crate::walk::{self, Item, Walk};

/// What running a version of the file showed.
struct Health {
    /// Each failing command or proof, by the byte at which it starts in the user's text.
    faults: Vec<(usize, Diagnostic)>,
    /// What the file defines, if that was asked for.
    statements: Vec<Statement>,
}

struct Checker<'a> {
    board: &'a Board<'a>,
    session: &'a mut Session,
    original: Option<Health>,
}

impl Checker<'_> {
    /// The edits of some changes, with the imports that they need.
    fn edits(&self, changes: &[&Change]) -> Vec<Edit> {
        let (source, script) = (&self.board.source, &self.board.file.script);
        let imports: BTreeSet<&String> = changes.iter().flat_map(|change| &change.imports).collect();
        let import = |line: &String| match script.header_end().map(|last| script.span(last).end) {
            Some(end) => {
                // A comment on the same line belongs to the sentence before it.
                let rest = source.text[end..].lines().next().unwrap_or_default();
                let at =
                    if lexer::split(rest).is_ok_and(|sentences| sentences.is_empty()) { end + rest.len() } else { end };
                Edit { range: at..at, text: format!("{}{line}", source.newline(at)) }
            }
            None => {
                let top = &source.text[..script.span(0).start];
                // A comment directly above the first sentence documents it.
                let at = top.rfind("\n\n").map(|at| at + 2).max(top.rfind("\n\r\n").map(|at| at + 3));
                let at = at.filter(|&at| lexer::split(&top[..at]).is_ok());
                let at = at.unwrap_or(top.len() - top.trim_start_matches('\u{feff}').len());
                Edit { range: at..at, text: format!("{line}{}", source.newline(at)) }
            }
        };
        imports.into_iter().map(import).chain(changes.iter().filter_map(|change| change.edit.clone())).collect()
    }

    fn examine(&mut self, edits: &[Edit], list: bool) -> Result<Health, Stop> {
        let script =
            Script::parse(Edit::apply(&self.board.source.text, edits)).map_err(|error| Stop::Failed(error.message))?;
        let original = |mut offset: usize| {
            for edit in edits {
                if offset > edit.range.start || offset == edit.range.start && edit.range.is_empty() {
                    offset = offset.saturating_sub(edit.text.len()).max(edit.range.start) + edit.range.len();
                }
            }
            offset
        };
        let (mut walk, mut faults) = (Walk::new(&script, self.session), Vec::new());
        while let Some(item) = walk.next(self.session)? {
            let (start, fault) = match item {
                Item::Boundary(_) => continue,
                Item::Fault(fault) => (fault.sentence, Some(fault)),
                Item::Proof(opened) => {
                    (opened.block.statement, walk::pass_proof(self.session, &script, &opened.block)?)
                }
            };
            if let Some(fault) = fault {
                let Diagnostic { span, message } = fault.diagnostic(&script);
                let at = original(span.start).min(self.board.source.text.len());
                faults.push((original(script.span(start).start), Diagnostic { span: at..at, message }));
                if script::is_require(script.sentence(fault.sentence)) {
                    break;
                }
            }
        }
        let statements = if list { scope::local_statements(self.session, self.session.mark())? } else { Vec::new() };
        Ok(Health { faults, statements })
    }

    /// Why these changes cannot be made together, if they cannot.
    fn objection(&mut self, changes: &[&Change]) -> Result<Option<String>, Stop> {
        let retyped = changes.iter().any(|change| change.retyped);
        let now = self.examine(&self.edits(changes), retyped)?;
        if now.faults.is_empty() && !retyped {
            return Ok(None);
        } else if self.original.is_none() {
            self.original = Some(self.examine(&[], true)?);
        }
        let (before, Board { source, file, .. }) = (self.original.as_ref().expect("it was just examined"), self.board);
        let is_changed = |start: usize| {
            let statement = file.script.sentences.partition_point(|sentence| sentence.span.start < start);
            let end = file.script.sentences.get(statement).map(|sentence| sentence.span.end);
            changes.iter().flat_map(|change| &change.edit).any(|edit| Some(edit.range.start) == end)
        };
        let is_new =
            |(start, _): &&(usize, Diagnostic)| is_changed(*start) || before.faults.iter().all(|old| old.0 != *start);
        if let Some((_, fault)) = now.faults.iter().find(is_new) {
            let cause = if retyped { "it uses other section variables, and then " } else { "" };
            return Ok(Some(format!(
                "{cause}line {} fails: {}",
                source.line(fault.span.start),
                one_line(&fault.message)
            )));
        }
        // Other files cannot be checked without compiling this one, so a mention is taken for a use.
        let changed = now.statements.iter().filter(|statement| !before.statements.contains(statement));
        Ok(changed.map(|statement| lexer::base_name(&statement.name)).find_map(|name| {
            let user = self.board.user_of(name)?.display();
            Some(format!("it changes the section variables of {name}, which {user} uses"))
        }))
    }

    /// Adds to `kept` as many of `group` as will go, by halving it when it does not go whole.
    fn sift<'c>(&mut self, kept: &mut Vec<&'c Change>, group: &[&'c Change], refused: &mut Vec<(&'c Change, Stop)>) {
        let mut all = [&kept[..], group].concat();
        all.sort_by_key(|change| change.edit.as_ref().map(|edit| edit.range.start));
        match (self.objection(&all), group) {
            (Ok(None), _) => *kept = all,
            (Ok(Some(reason)), [change]) => refused.push((change, Stop::Rejected(reason))),
            (Ok(Some(_)), _) => group.chunks(group.len().div_ceil(2)).for_each(|half| self.sift(kept, half, refused)),
            (Err(stop), _) => refused.extend(group.iter().map(|&change| (change, stop.clone()))),
        }
    }
}

/// Reports the outcomes that were held back, and returns the edits that the file checks with.
pub fn settle(board: &Board, session: &mut Session, changes: Vec<Change>) -> Vec<Edit> {
    // A run for single places checks the whole file only for the changes that can affect it.
    let mut group: Vec<&Change> = changes.iter().filter(|change| change.risky || !board.is_partial()).collect();
    group.sort_by_key(|change| change.risky);
    session.interruptible = false;
    let (mut checker, mut kept, mut refused) = (Checker { board, session, original: None }, Vec::new(), Vec::new());
    kept.extend(changes.iter().filter(|change| !change.risky && board.is_partial() && !board.job.settings.bench));
    let plainer: Vec<Change> = changes.iter().cloned().map(Change::unpin).collect();
    let plainer: Vec<&Change> = plainer.iter().collect();
    if changes.iter().any(|change| change.unpinned.is_some()) && checker.objection(&plainer) == Ok(None) {
        kept = plainer;
    } else if !group.is_empty() {
        checker.sift(&mut kept, &group, &mut refused);
    }
    kept.iter().flat_map(|change| change.outcomes.clone()).for_each(|outcome| board.report(outcome));
    for (change, stop) in refused {
        if change.outcomes.is_empty() {
            let line = board.source.line(change.edit.as_ref().map_or(0, |edit| edit.range.start));
            board.note(format!("the proof at line {line} is left out: {stop}"));
        }
        for mut outcome in change.outcomes.clone() {
            if outcome.status == Status::Proved {
                (outcome.status, outcome.stop) = (Status::Unproved, Some(stop.clone()));
            }
            board.report(outcome);
        }
    }
    checker.edits(&kept)
}

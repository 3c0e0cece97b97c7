//! Hides finished proofs, for `--redo`.

use proofmend_core::{Edit, Source};

use crate::draft::{Draft, Entry};
use crate::syntax::{Function, Mode, Op};

/// A text, and the way back from its bytes to those of the text that it was made of.
pub struct Hidden {
    pub text: String,
    edits: Vec<Edit>,
}

impl Hidden {
    pub fn original(&self, offset: usize) -> usize {
        self.edits.iter().fold(offset, |offset, edit| {
            if edit.range.start + edit.text.len() < offset {
                offset + edit.range.len() - edit.text.len()
            } else {
                offset
            }
        })
    }
}

/// The text without the functions' loop clauses and measures, the bodies of those that are lemmas, and the
/// assertions and lemma calls of the others. What assumes or declares something stays.
pub fn without_proofs<'f>(source: &Source, functions: impl Iterator<Item = &'f Function>) -> Hidden {
    let mut edits = Vec::new();
    for function in functions {
        let is_proof = |code: &crate::syntax::Term| {
            let is_more = |node: &crate::syntax::Term| {
                matches!(node.op, Op::Assume | Op::Assign | Op::Borrow(true)) || node.callee() == Some("admit")
            };
            !code.nodes().any(is_more)
        };
        let is_lemma = function.mode == Mode::Proof && function.result.ty().is("()") && function.olds.is_empty();
        let mut own = Draft::new(source, &[Entry { task: 0, function, proof: &[], switched: false }]).edits();
        let mut cuts = Vec::new();
        for block in function.nodes().filter(|node| node.op == Op::Block) {
            for [before, statement, after] in
                block.args.windows(3).filter_map(|window| <&[_; 3]>::try_from(window).ok())
            {
                let is_ghost = statement.op == Op::Ghost && !matches!(statement.args[0].op, Op::Let(_));
                if let (Op::Site(before), Op::Site(after)) = (&before.op, &after.op)
                    && (is_ghost && is_proof(statement) || is_lemma && function.body.as_ref().is_some_and(is_proof))
                {
                    cuts.push(function.sites[*before].after..function.sites[*after].after);
                }
            }
        }
        if let Some(body) = function.body.as_ref().filter(|body| is_lemma && is_proof(body)) {
            cuts.clear();
            cuts.push(body.span.start + 1..body.span.end - 1);
        } else if function.mode == Mode::Proof {
            (own, cuts) = Default::default();
        }
        let outermost = cuts
            .iter()
            .filter(|cut| !cuts.iter().any(|other| other != *cut && other.start <= cut.start && cut.end <= other.end));
        edits.extend(own.into_iter().chain(outermost.map(|range| Edit { range: range.clone(), text: String::new() })));
    }
    edits.sort_by_key(|edit| edit.range.start);
    Hidden { text: Edit::apply(&source.text, &edits), edits }
}

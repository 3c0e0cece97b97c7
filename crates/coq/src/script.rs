//! What the text alone says about a file's sentences: keywords, names, and where proofs end.

use std::ops::Range;

use proofmend_core::Diagnostic;

use crate::lexer::{self, Kind, Sentence};

const MODIFIERS: &[&str] = &[
    "Local",
    "Global",
    "Program",
    "Polymorphic",
    "Monomorphic",
    "Cumulative",
    "NonCumulative",
    "Private",
    "Time",
    "Timeout",
];
const THEOREMS: &[&str] =
    &["Theorem", "Lemma", "Fact", "Remark", "Corollary", "Proposition", "Property", "Example", "Goal"];
const DEFINITIONS: &[&str] = &["Definition", "Fixpoint", "CoFixpoint", "Let"];
const DECLARATIONS: &str = "Inductive CoInductive Variant Record Structure Class Instance Variable Variables Hypothesis \
    Hypotheses Context Axiom Axioms Parameter Parameters Notation Infix Ltac Tactic Hint Require Import Export From Open \
    Close Arguments Opaque Transparent Set Unset Existing Coercion Canonical Typeclasses Strategy";
const PROOF_COMMANDS: &str = "Proof Qed Defined Admitted Abort Save Show Check Print Search About Locate Focus Unfocus \
    Unshelve Undo Restart Guarded Eval Compute Fail Optimize";
/// Commands that show that the proof before them was never ended.
const BLOCKS: &[&str] = &["End", "Section", "Module", "Next"];
/// Commands that write files or leave the working folder, and do not change the logical state.
const OUTPUTS: &[&str] = &["Redirect", "Cd", "Separate"];

/// How a proof ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// `Qed`, `Save` or `Proof term`.
    Qed,
    /// `Defined`.
    Defined,
    /// `Admitted`.
    Admitted,
    /// `Abort`.
    Abort,
    /// The next theorem, or the end of the file, comes first.
    Missing,
}

/// A statement and its proof, as indices of sentences.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// The sentence that opens the proof.
    pub statement: usize,
    /// What follows, without the sentence that ends it.
    pub body: Range<usize>,
    /// How it ends.
    pub ending: Ending,
}

impl Block {
    /// The sentences after the statement, the ending included.
    pub fn proof(&self) -> Range<usize> {
        self.body.start..self.body.end + usize::from(self.ending != Ending::Missing)
    }
}

/// A text and its sentences.
#[derive(Debug, Clone)]
pub struct Script {
    /// The whole text.
    pub text: String,
    /// Its sentences, in order.
    pub sentences: Vec<Sentence>,
    /// Whether a theorem may be stated inside the proof of another.
    nests: bool,
}

/// The tokens of a sentence from its keyword on, past attributes and modifiers.
pub fn words(sentence: &str) -> impl Iterator<Item = &str> {
    let mut attribute = false;
    lexer::tokens(sentence).map(|(_, token)| token).skip_while(move |&token| {
        let inside = attribute || token == "#";
        attribute = inside && token != "]";
        inside || MODIFIERS.contains(&token) || token.parse::<u32>().is_ok()
    })
}

/// The word that says which command a sentence is.
pub fn keyword(sentence: &str) -> &str {
    words(sentence).next().unwrap_or_default()
}

/// How this sentence ends a proof, if it does.
pub fn ending(sentence: &str) -> Option<Ending> {
    let mut words = words(sentence);
    match (words.next()?, words.next()?) {
        ("Proof", "." | "using" | "with" | "Mode") => None,
        ("Qed" | "Save" | "Proof", _) => Some(Ending::Qed),
        ("Defined", _) => Some(Ending::Defined),
        ("Admitted", _) => Some(Ending::Admitted),
        ("Abort", _) => Some(Ending::Abort),
        _ => None,
    }
}

/// Whether the sentence states a theorem.
pub fn is_theorem(sentence: &str) -> bool {
    THEOREMS.contains(&keyword(sentence))
}

/// Whether the sentence loads a library.
pub fn is_require(sentence: &str) -> bool {
    words(sentence).take(3).any(|word| word == "Require")
}

/// Whether running the sentence would write a file.
pub fn writes_files(sentence: &str) -> bool {
    let words: Vec<&str> = words(sentence).take(3).collect();
    match words[..] {
        ["Extraction", target, ..] | ["Recursive", "Extraction", target] => {
            target.starts_with('"') || target == "Library"
        }
        ["Print", ..] => words.contains(&"Universes"),
        [first, ..] => OUTPUTS.contains(&first),
        [] => false,
    }
}

/// Whether the sentence has an effect that outlasts a proof in which it stands.
pub fn is_declaration(sentence: &str) -> bool {
    let keyword = keyword(sentence);
    DECLARATIONS.split(' ').any(|word| word == keyword) || DEFINITIONS.contains(&keyword)
}

/// Whether the sentence is a tactic. Commands start with a capital, and so do a few tactics.
pub fn is_tactic(sentence: &str) -> bool {
    let keyword = keyword(sentence);
    sentence.ends_with('.') && !is_declaration(sentence) && PROOF_COMMANDS.split(' ').all(|word| word != keyword)
}

/// Whether a token gives up its goal.
pub fn is_admit(token: &str) -> bool {
    token == "admit" || token == "give_up"
}

/// The name that a sentence declares, if it is one that can open a proof.
pub fn declared_name(sentence: &str) -> Option<&str> {
    let mut words = words(sentence);
    let keyword = words.next()?;
    let declares = THEOREMS.contains(&keyword) || DEFINITIONS.contains(&keyword) || keyword == "Instance";
    words.next().filter(|name| declares && keyword != "Goal" && lexer::is_name(name))
}

impl Script {
    /// Splits a text.
    pub fn parse(text: String) -> Result<Self, Diagnostic> {
        Ok(Self { sentences: lexer::split(&text)?, nests: text.contains("Set Nested Proofs Allowed"), text })
    }

    /// The text of a sentence.
    pub fn sentence(&self, index: usize) -> &str {
        &self.text[self.sentences[index].span.clone()]
    }

    /// The bytes of a sentence.
    pub fn span(&self, index: usize) -> Range<usize> {
        self.sentences[index].span.clone()
    }

    /// The layout kind of a sentence.
    pub fn kind(&self, index: usize) -> Kind {
        self.sentences[index].kind
    }

    /// How many sentences there are.
    pub fn len(&self) -> usize {
        self.sentences.len()
    }

    /// The proof that follows `statement`, supposing that it opens one.
    pub fn block(&self, statement: usize) -> Block {
        let mut nested = 0usize;
        let end = (statement + 1..self.len()).find_map(|index| {
            let sentence = self.sentence(index);
            if self.nests && is_theorem(sentence) || nested > 0 {
                nested = nested + usize::from(is_theorem(sentence)) - usize::from(ending(sentence).is_some());
                return None;
            }
            let unended = is_theorem(sentence) || BLOCKS.contains(&keyword(sentence));
            ending(sentence).or(unended.then_some(Ending::Missing)).map(|ending| (index, ending))
        });
        let (mut end, ending) = end.unwrap_or((self.len(), Ending::Missing));
        while ending == Ending::Missing && end > statement + 1 && is_declaration(self.sentence(end - 1)) {
            end -= 1;
        }
        Block { statement, body: statement + 1..end, ending }
    }

    /// The `Proof`, `Proof using` or `Proof with` that a block's proof starts with.
    pub fn header(&self, block: &Block) -> Option<&str> {
        block.body.clone().next().map(|first| self.sentence(first)).filter(|first| keyword(first) == "Proof")
    }

    /// The tactics of a block's proof.
    pub fn tactics(&self, block: &Block) -> impl Iterator<Item = &str> {
        block.body.clone().map(|index| self.sentence(index)).filter(|sentence| is_tactic(sentence))
    }

    /// The bytes from the end of a block's statement to the end of its proof.
    pub fn proof_span(&self, block: &Block) -> Range<usize> {
        self.span(block.statement).end..self.span(block.proof().end - 1).end
    }

    /// The blocks that a named declaration opens, with their names. Only Coq can tell for sure.
    pub fn named_blocks(&self) -> impl Iterator<Item = (&str, Block)> {
        (0..self.len()).filter_map(|index| {
            let sentence = self.sentence(index);
            let name = declared_name(sentence)?;
            let next = (index + 1 < self.len()).then(|| self.sentence(index + 1))?;
            // Each `let` brings one `:=`, and a body one more.
            let count = |token: &str| lexer::split_outside(sentence, token).into_iter().skip(1);
            let has_body = count(":").filter(|part| part.starts_with('=')).count() > count("let").count();
            let opens = keyword(next) == "Proof" || ending(next).is_some() || !has_body;
            opens.then(|| (name, self.block(index)))
        })
    }

    /// Where a new `Require` goes: after the last one of the file's opening lines.
    pub fn header_end(&self) -> Option<usize> {
        let in_header = |&index: &usize| {
            let sentence = self.sentence(index);
            is_require(sentence) || ["Import", "Export", "Set", "Unset", "Open", "Declare"].contains(&keyword(sentence))
        };
        (0..self.len()).take_while(in_header).filter(|&index| is_require(self.sentence(index))).last()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_end_where_coq_ends_them() {
        let text = "#[local] Program Definition d := 0. Lemma a : A. Proof using x. t. Qed. Fact b : B. Proof I.
            Instance c : C. Admitted. Let g := let x := 0 in x. Remark e : let x := 0 in E. t. Theorem f : F. t. Defined.";
        let script = Script::parse(text.into()).unwrap();
        let found: Vec<_> = script.named_blocks().map(|(name, block)| (name, block.body.len(), block.ending)).collect();
        use Ending::*;
        assert_eq!(found, [("a", 2, Qed), ("b", 0, Qed), ("c", 0, Admitted), ("e", 1, Missing), ("f", 1, Defined)]);
    }

    #[test]
    fn commands_that_write_files_are_known() {
        for sentence in
            ["Extraction \"a.ml\" f.", "Recursive Extraction Library A.", "Redirect \"x\" Check 0.", "Cd \"..\"."]
        {
            assert!(writes_files(sentence), "{sentence}");
        }
        for sentence in ["Extraction Language OCaml.", "Recursive Extraction f.", "Print nat."] {
            assert!(!writes_files(sentence), "{sentence}");
        }
    }
}

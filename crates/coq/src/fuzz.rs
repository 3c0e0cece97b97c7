//! The fuzzer's way into this crate's parsers.

use crate::guide::{Goal, label};
use crate::script::{self, Script};
use crate::trace::{self, GoalText};
use crate::{dune, foreign, ide, lexer, project};

/// Reads `text` as a source, a goal, an answer of Coq's and a project file. None may panic.
pub fn parse(text: &str) {
    if let Ok(script) = Script::parse(text.into()) {
        for (_, block) in script.named_blocks() {
            assert!(text.get(script.proof_span(&block)).is_some());
            trace::default_tactic(&script, &block);
        }
        for sentence in (0..script.len()).map(|index| script.sentence(index)) {
            script::writes_files(sentence);
            label(&trace::tactic_of(sentence, None).1);
            foreign::is_tactic(sentence);
        }
        script.header_end();
        assert!(foreign::admits(text, text).is_ok());
    }
    assert_eq!(lexer::rename(text, |token| Some(token.to_owned())), text);
    let whole = || GoalText { hypotheses: Vec::new(), conclusion: text.into() };
    let goal = Goal::new(&GoalText::parse(text).unwrap_or_else(whole));
    drop((goal.features(), goal.essence(), goal.witness_type()));
    goal.target().all().for_each(|part| drop(part.argument()));
    ide::decode(text.as_bytes());
    dune::parse(text).ok();
    project::project_words(text).iter().flatten().for_each(|word| drop(project::argument_words(word)));
}

//! The fuzzer's way into this crate's parsers.

use crate::guide::sequent::Sequent;
use crate::guide::{features, moves};
use crate::session::{Element, Hint};
use crate::tool::conf;
use crate::tool::desk::Root;
use crate::{lexer, locate};

/// Reads `text` as a source, a goal, a message, a configuration and a session. None may panic.
pub fn parse(text: &str) {
    drop((locate::imports(text), lexer::without_comments(text)));
    let root = |(_, name): (usize, &str)| Root { theory: "M".into(), name: name.into(), explanation: String::new() };
    let roots: Vec<Root> = lexer::tokens(text).take(8).map(root).collect();
    assert!(locate::offsets(text, &roots).into_iter().all(|offset| text.is_char_boundary(offset)));
    locate::span(text, "a.mlw", text);
    if let Some(sequent) = Sequent::parse(text) {
        drop((features::of_sequent(&sequent), moves::propose(Some(&sequent))));
    }
    for (start, section) in conf::parse(text) {
        assert!(text.is_char_boundary(start));
        drop((section.get("name"), section.to_string()));
    }
    if let Ok(session) = Element::parse(text) {
        Element::parse(&session.to_text()).ok();
        session.descendants().filter(|part| part.tag == "goal").for_each(|goal| _ = Hint::read(goal, &[]).seconds());
    }
}

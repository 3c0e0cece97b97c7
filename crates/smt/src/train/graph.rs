//! A goal as a graph of its syntax, with an edge from each use of a name to its definition.

use proofmend_learn::Graph;
use rustc_hash::FxHashMap;

use crate::features::{OPERATORS, operator};
use crate::script::{Token, commands, tokens};

/// A graph has at most this many nodes, from the beginnings of at most this many evenly spaced formulas.
const NODES: usize = 256;
const FORMULAS: usize = 8;

/// The kinds of node that are not operators.
const CONSTANT: usize = OPERATORS;
const USE: usize = OPERATORS + 1;
const VARIABLE: usize = OPERATORS + 2;
const ROOT: usize = OPERATORS + 3;
pub const KINDS: usize = OPERATORS + 4;

/// The graph of what `apply` prints. Names and values are left out.
pub fn of_goal(printed: &str) -> Graph {
    let formulas = commands(printed.split_once("(goal\n").map_or("", |parts| parts.1).as_bytes()).0;
    let (mut graph, mut definitions) = (Graph::default(), FxHashMap::default());
    let root = graph.add(ROOT, None);
    let chosen: Vec<_> = formulas.iter().step_by(formulas.len().div_ceil(FORMULAS).max(1)).collect();
    for (done, formula) in chosen.iter().enumerate() {
        // A use may add two nodes.
        let full = graph.len() + (NODES - 1).saturating_sub(graph.len()) / (chosen.len() - done);
        // Each open bracket's node, and whether its items are bindings.
        let (mut open, mut words) = (vec![(root, false)], tokens(formula.body()).peekable());
        let mut binds_next = false;
        while let (Some(token), Some(&(parent, binds))) = (words.next().filter(|_| graph.len() < full), open.last()) {
            match token {
                Token::Close => drop(open.pop()),
                Token::Open if std::mem::take(&mut binds_next) => open.push((parent, true)),
                Token::Open => {
                    let head = match words.next_if(|token| matches!(token, Token::Atom(_))) {
                        Some(Token::Atom(head)) => head,
                        _ => b"_",
                    };
                    let node = graph.add(if binds { VARIABLE } else { operator(head) }, Some(parent));
                    if binds {
                        definitions.insert(head, node);
                    }
                    binds_next = matches!(head, b"let" | b"forall" | b"exists");
                    open.push((node, false));
                }
                Token::Atom([b'0'..=b'9' | b'#', ..] | b"true" | b"false") => drop(graph.add(CONSTANT, Some(parent))),
                Token::Atom(name) => {
                    let definition = *definitions.entry(name).or_insert_with(|| graph.add(VARIABLE, None));
                    let node = graph.add(USE, Some(parent));
                    graph.link(node, definition);
                }
            }
        }
    }
    graph
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_meet_at_their_definition_and_size_is_bounded() {
        let graph = of_goal("(goals\n(goal\n  (let ((a (+ x 1))) (< a x))\n  :precision precise :depth 1)\n)");
        let uses_of = |node: usize| graph.neighbours[node].iter().filter(|&&other| graph.kinds[other] == USE).count();
        let variables = (0..graph.len()).filter(|&node| graph.kinds[node] == VARIABLE);
        assert_eq!(variables.map(uses_of).collect::<Vec<_>>(), [1, 2]);
        let large: String = (0..1000).map(|n| format!("({}x{n}{})", "f (g y ".repeat(100), ")".repeat(100))).collect();
        assert!((NODES / 2..=NODES).contains(&of_goal(&format!("(goal\n{large})")).len()));
    }
}

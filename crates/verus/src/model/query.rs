//! Counterexamples from a query that a model wrote.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use proofmend_smt::{Pipe, Token, tokens};

use crate::judge::Judge;
use crate::run::{Point, State, Value, range};
use crate::syntax::{Ty, Var};
use crate::task::Task;

/// The most elements of a sequence.
pub const ELEMENTS: usize = 6;
/// The CPU seconds of one check.
const PATIENCE: f32 = 2.0;
/// The commands that are run, and those that are passed over as proofmend gives its own.
const ALLOWED: [&str; 4] = ["declare-const", "declare-fun", "define-fun", "assert"];
const SKIPPED: [&str; 5] = ["set-logic", "check-sat", "get-model", "get-value", "exit"];

/// The query's declarations and assertions, and the names that it declares. It may hold nothing else.
pub fn restricted(query: &str) -> Result<(String, Vec<String>)> {
    let (mut text, mut names, mut command, mut depth) = (String::new(), Vec::new(), Vec::new(), 0usize);
    for token in tokens(query.as_bytes()) {
        ensure!(depth > 0 || token == Token::Open, "there is text outside its commands");
        depth = depth + usize::from(token == Token::Open) - usize::from(token == Token::Close);
        command.push(match token {
            Token::Open => "(",
            Token::Close => ")",
            Token::Atom(word) => std::str::from_utf8(word)
                .ok()
                .filter(|word| !word.contains(['"', '|', '\\', '#']))
                .context("it has a quote or a #")?,
        });
        if depth == 0 {
            ensure!(
                ALLOWED.contains(&command[1]) || SKIPPED.contains(&command[1]),
                "the command `{}` is not allowed",
                command[1]
            );
            if ALLOWED.contains(&command[1]) {
                text += &(command.join(" ") + "\n");
            }
            if let ["(", "declare-const", name, _, ")"] | ["(", "declare-fun", name, "(", ")", _, ")"] = command[..] {
                names.push(name.to_owned());
            }
            command.clear();
        }
    }
    ensure!(depth == 0, "a bracket is not closed");
    Ok((text, names))
}

/// A solver's word as a value, if it is one of the type.
fn scalar(word: &str, ty: &Ty) -> Option<Value> {
    if ty.is("bool") {
        return word.parse().ok().map(Value::Bool);
    }
    let number: i128 = word.replace(['(', ')', ' '], "").parse().ok()?;
    range(ty)
        .is_none_or(|(least, most)| (least..=most).contains(&number))
        .then(|| Value::int(number).typed(|| ty.clone()))
}

/// The constants that stand for a variable.
fn constants(var: &Var) -> Vec<(String, Ty)> {
    let (name, ty) = (var.name(), var.ty());
    match ty.is_sequence() {
        true => [(format!("{name}_len"), Ty::named("nat"))]
            .into_iter()
            .chain((0..ELEMENTS).map(|at| (format!("{name}_{at}"), ty.arg(0))))
            .collect(),
        false => vec![(name.to_owned(), ty.peeled().clone())],
    }
}

/// Up to `count` different states of the variables in `scope`. Those that the query leaves out have values of a run.
pub fn states(
    judge: &Judge,
    task: &Task,
    number: usize,
    scope: &[Var],
    query: &str,
    count: usize,
) -> Result<Vec<State>> {
    let (mut text, declared) = restricted(query)?;
    let wanted: Vec<(String, Ty)> =
        scope.iter().flat_map(constants).filter(|constant| declared.contains(&constant.0)).collect();
    ensure!(!wanted.is_empty(), "it declares none of the variables");
    for (name, ty) in &wanted {
        let limits = if name.ends_with("_len") && ty.is("nat") { Some((0, ELEMENTS as i128)) } else { range(ty) };
        text.extend(limits.map(|(least, most)| format!("(assert (<= (- {}) {name} {most}))", least.unsigned_abs())));
    }
    let mut solver =
        Pipe::start(Command::new(judge.workspace.verus.solver()?).args(["-smt2", "-in"]), judge.job.settings.memory)?;
    let complaints = solver.ask(text, PATIENCE)?;
    ensure!(complaints.trim().is_empty(), "the solver says {}", complaints.lines().next().unwrap_or_default());
    let base = [Point::Head(number), Point::Site(0)]
        .iter()
        .find_map(|&point| task.subject.trials.at(point).first())
        .cloned()
        .unwrap_or_default();
    let mut found = Vec::new();
    for tried in 0..2 * count {
        let answer = solver.ask("(check-sat)", PATIENCE)?;
        ensure!(tried > 0 || answer.trim() == "sat", "the solver answers {}", answer.trim());
        if answer.trim() != "sat" || found.len() == count {
            break;
        }
        let words =
            wanted.iter().map(|(name, _)| Ok((name, solver.ask(format!("(eval {name} :completion true)"), PATIENCE)?)));
        let words: BTreeMap<&String, String> = words.collect::<Result<_>>()?;
        let equations: String = words.iter().map(|(name, word)| format!(" (= {name} {word})")).collect();
        solver.ask(format!("(assert (not (and{equations})))"), PATIENCE)?;
        let mut state = base.clone();
        for var in scope {
            let mut values = constants(var).into_iter().map(|(name, ty)| scalar(words.get(&name)?.trim(), &ty));
            let value = match values.next().flatten() {
                Some(Value::Int(length, _)) if var.ty().is_sequence() => {
                    values.take(length as usize).collect::<Option<Vec<_>>>().map(Value::seq)
                }
                other => other,
            };
            state.extend(value.map(|value| (var.clone(), value)));
        }
        found.extend((!found.contains(&state)).then_some(state));
    }
    Ok(found)
}

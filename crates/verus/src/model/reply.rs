//! A model's JSON as annotations.

use proofmend_core::Source;
use serde::Deserialize;
use verus_syn::{self as syn, Expr, Stmt, UnOp};

use crate::annotation::{Annotation, Place, Support, Tier};
use crate::syntax::{Keyword, Program, Term, Var, parse};
use crate::task::{Proof, Task};

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Reply {
    loops: Vec<Clauses>,
    steps: Vec<Step>,
    lemmas: Vec<String>,
    decreases: Vec<String>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Clauses {
    line: usize,
    invariant_except_break: Vec<String>,
    invariant: Vec<String>,
    ensures: Vec<String>,
    decreases: Vec<String>,
}

#[derive(Deserialize)]
struct Step {
    before_line: usize,
    code: String,
}

fn mentions(text: &str, name: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
}

/// The annotations of one clause. Those that the user has already are the user's.
fn clause(task: &Task, place: Place, scope: &[Var], texts: &[String]) -> Result<Proof, String> {
    let (program, function) = (task.subject.program, task.subject.function);
    let written = Annotation::written(program, function);
    let read = |text: &String| {
        let term =
            Program::specification(function, scope, text).map_err(|fault| format!("`{text}`: {}", fault.message))?;
        // A comment would hide the comma after it.
        let text = if text.contains("//") { term.to_string() } else { text.trim().to_owned() };
        let mut annotation =
            Annotation { needs: task.subject.needs(place, &term), ..Annotation::new(place, text, Tier::Likely) };
        let is_plain = !annotation.is_measure() || texts.len() == 1 && program.ty(&term).is_integer();
        let is_same = |known: &&Annotation| {
            is_plain
                && known.place == place
                && known.term.as_ref().is_some_and(|own| own.to_string() == term.to_string())
        };
        annotation.term = is_plain.then(|| term.rebuild(&mut |node| Term::new(node.op.clone(), node.args.clone())));
        Ok(written.iter().find(is_same).cloned().unwrap_or(annotation))
    };
    texts.iter().map(read).collect()
}

/// The proof that a reply gives, or what is wrong with the reply.
pub fn read(task: &Task, source: &Source, json: &str) -> Result<Proof, String> {
    let reply: Reply =
        serde_json::from_str(json).map_err(|error| format!("it is not JSON of the form asked for: {error}"))?;
    let (function, mut proof, mut declarations) = (task.subject.function, Proof::new(), Vec::new());
    for clauses in &reply.loops {
        let number = function.loops.iter().position(|cycle| source.line(cycle.start) == clauses.line);
        let number = number.ok_or_else(|| format!("no loop of the function starts on line {}", clauses.line))?;
        let lists = [&clauses.invariant_except_break, &clauses.invariant, &clauses.ensures, &clauses.decreases];
        for (keyword, texts) in Keyword::ALL.into_iter().zip(lists) {
            proof.extend(clause(task, Place::Clause(number, keyword), &function.loops[number].scope, texts)?);
        }
    }
    proof.extend(clause(task, Place::Measure, &function.params, &reply.decreases)?);
    // What the reply does not speak of stays as the user wrote it.
    let is_untouched = |known: &Annotation| match known.place {
        Place::Clause(number, _) => {
            reply.loops.iter().all(|clauses| clauses.line != source.line(function.loops[number].start))
        }
        _ => reply.decreases.is_empty(),
    };
    proof.extend(Annotation::written(task.subject.program, function).into_iter().filter(is_untouched));
    for Step { before_line, code } in &reply.steps {
        let site = function
            .sites
            .iter()
            .position(|site| source.line(site.before) >= *before_line)
            .unwrap_or(function.sites.len() - 1);
        let wrapped = format!("{{{code}\n}}");
        let block: syn::Block = parse::piece(&wrapped).map_err(|fault| format!("`{code}`: {}", fault.message))?;
        for statement in &block.stmts {
            let text = wrapped[parse::span(statement)].to_owned();
            let text = match statement {
                Stmt::Local(local) if local.ghost.is_some() => {
                    let name = wrapped[parse::span(&local.pat)]
                        .trim_start_matches("mut ")
                        .split(':')
                        .next()
                        .unwrap_or_default()
                        .trim()
                        .to_owned();
                    declarations.push((name, Support::Ghost(site, text)));
                    continue;
                }
                Stmt::Expr(Expr::Unary(proof), _) if matches!(proof.op, UnOp::Proof(_)) => {
                    let inside = parse::span(&proof.expr);
                    wrapped[inside.start + 1..inside.end - 1].trim().to_owned()
                }
                _ if text.ends_with([';', '}']) => text,
                _ => text + ";",
            };
            // A variable must stay with the statements that use it.
            match proof.last_mut().filter(|last| last.place == Place::Step(site) && last.text.starts_with("let ")) {
                Some(last) => last.text += &format!("\n{text}"),
                None => proof.push(Annotation::new(Place::Step(site), text, Tier::Likely)),
            }
        }
    }
    for text in &reply.lemmas {
        let lemma: syn::ItemFn =
            parse::piece(text).map_err(|fault| format!("a lemma does not parse: {}", fault.message))?;
        declarations.push((lemma.sig.ident.to_string(), Support::Lemma(text[parse::span(&lemma)].to_owned())));
    }
    for annotation in &mut proof {
        let mut users = vec![annotation.text.clone()];
        while let Some(user) = users.pop() {
            for (_, support) in declarations.iter().filter(|known| mentions(&user, &known.0)) {
                if let (Support::Ghost(_, text) | Support::Lemma(text), false) =
                    (support, annotation.needs.contains(support))
                {
                    annotation.needs.insert(0, support.clone());
                    users.push(text.clone());
                }
            }
        }
    }
    Ok(proof)
}

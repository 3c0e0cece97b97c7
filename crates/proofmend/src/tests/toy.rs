//! A language in which each line, `NAME KIND`, is an obligation that says what becomes of it.

use std::fs;
use std::sync::Arc;

use anyhow::{Result, ensure};
use proofmend_core::*;
use proofmend_run::Pool;

pub struct Toy;

/// The offset, name and kind of each line.
fn lines(source: &Source) -> impl Iterator<Item = (usize, &str, &str)> {
    source.text.lines().filter_map(|line| {
        let (name, kind) = line.split_once(' ')?;
        Some((line.as_ptr().addr() - source.text.as_ptr().addr(), name, kind))
    })
}

fn work(source: Arc<Source>, job: &Job) {
    let (settings, mut edits) = (&job.settings, Vec::new());
    for (offset, name, kind) in lines(&source) {
        if !settings.selection.contains(&source.path, name, offset) && kind != "bad" {
            continue;
        }
        (job.report)(Event::Started(name.into()));
        let span = offset + name.len() + 1..offset + name.len() + 1 + kind.len();
        let at = |message: &str| Diagnostic { span: span.clone(), message: message.into() };
        let effort = Effort { attempts: 100, cpu_s: 0.5, own_cpu_s: 0.1, steps: 12, length: 3 };
        let proved = Outcome { effort, proof: Some("done".into()), ..Outcome::new(name, offset, Status::Proved) };
        let stuck = Outcome { effort, stop: Some(Stop::Exhausted), ..Outcome::new(name, offset, Status::Unproved) };
        let outcome = match kind {
            "done" if !settings.redo => continue,
            "silent" => continue,
            "bad" => Outcome::error(name, at("no such kind")),
            "easy" | "done" => proved,
            "rival" if settings.method == "rival" => proved,
            "assuming" => Outcome { assumes: vec!["ax".into()], ..proved },
            "stored" => Outcome { stored: Some(Effort { cpu_s: 8.0, ..effort }), ..proved },
            "racing" => fs::write(&source.path, "changed").map(|()| proved).unwrap(),
            "settings" => Outcome { goal: Some(format!("{settings:?}")), ..stuck },
            _ => Outcome { diagnostic: Some(at("no step applies")), goal: Some(format!("n : nat\n{kind}")), ..stuck },
        };
        edits.extend(outcome.proof.clone().map(|text| Edit { range: span, text }));
        (job.report)(Event::Outcome(source.clone(), Box::new(outcome)));
    }
    (job.report)(Event::Finished(source, edits));
}

impl Language for Toy {
    fn extensions(&self) -> &'static [&'static str] {
        &["toy"]
    }

    fn methods(&self) -> Vec<Method> {
        ["default", "plain", "rival"].map(|name| Method { name, about: "a method", rival: name == "rival" }).into()
    }

    fn tools(&self) -> Vec<Tool> {
        let tool = |name, need, state, packages| Tool {
            name,
            need,
            state,
            packages,
            command: Vec::new(),
            elsewhere: "build it",
        };
        vec![
            tool("fine", Need::Always, Ok("1.0".into()), &["fine"]),
            tool("core", Need::Always, Err("not found".into()), &["toy"]),
            tool("more", Need::Extra, Err("not found".into()), &["toy-more"]),
        ]
    }

    fn obligations(&self, source: &Source, _: &Settings) -> Result<Vec<Obligation>> {
        Ok(lines(source).map(|(offset, name, _)| Obligation { name: name.into(), offset }).collect())
    }

    fn prove<'a>(&self, sources: Vec<Source>, job: &'a Job<'a>, pool: &Pool<'a>) -> Result<()> {
        ensure!(sources.iter().all(|source| source.text != "no prover"), "the prover is missing");
        sources.into_iter().for_each(|source| pool.push(move |_| work(Arc::new(source), job)));
        Ok(())
    }

    fn learn(&self, sources: Vec<Source>, job: &Job, training: &Training) -> Result<()> {
        sources.into_iter().for_each(|source| work(Arc::new(source), job));
        (job.report)(Event::Note(format!("seed {} for {:?}", training.seed, training.budget)));
        Ok(fs::write(training.out.join("model"), "weights")?)
    }
}

//! `proofmend learn`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use proofmend_core::{Comparison, Event, Job, Language, Status, Training, replace_file};
use proofmend_run::interrupt;

use crate::bench::plot;
use crate::config::Config;
use crate::console::{Console, one_line};
use crate::inputs::Inputs;
use crate::report::curves::{self, Curve};
use crate::report::human;
use crate::slurm::Helpers;
use crate::{Exit, cli, engine};

/// Has each language fit its models. A bad file does not stop the others, but shows in the exit status.
pub fn run(args: cli::Learn, languages: &[&dyn Language], console: &Console) -> Result<Exit> {
    let mut config = Config::load(&args.common, &cli::Search { timeout: args.timeout, ..cli::Search::default() })?;
    // A project may name the folder that its first `learn` is about to write.
    let unwritten = |model: &mut PathBuf| !fs::read_dir(model).is_ok_and(|mut entries| entries.next().is_some());
    if args.common.model.is_none() {
        config.model.take_if(unwritten);
    }
    let inputs = Inputs::read(&args.common.paths, languages)?;
    for (path, error) in &inputs.failures {
        console.error(format!("{}: {error:#}", path.display()));
    }
    let failed = AtomicBool::new(!inputs.failures.is_empty());
    let store = engine::store(args.common.no_cache, console)?;
    let cli::Learn { out, budget, seed, method, from_scratch, slurm, .. } = args;
    let budget = budget / inputs.groups.len().max(1) as u32;
    let training = Training { out, budget, seed, method, from_scratch, jobs: config.jobs(), errand: None };

    let bar = console.progress("learning", None);
    let (curves, comparisons) = (Mutex::new(Vec::new()), Mutex::new(Vec::new()));
    let report = |event| match event {
        Event::Curve(_, points) if points.is_empty() => {}
        Event::Curve(name, points) => {
            let curve = Curve::new(name, &points);
            console.note(curve.line());
            curves.lock().unwrap().push(curve);
        }
        Event::Comparison(comparison) => comparisons.lock().unwrap().push(comparison),
        Event::Started(name) => bar.set_message(one_line(&name)),
        Event::Note(note) => console.note(note),
        Event::Outcome(source, outcome) if outcome.status == Status::Error => {
            failed.store(true, Ordering::Relaxed);
            let render = if outcome.diagnostic.is_some() { human::snippet } else { human::headline };
            console.eprint(&render(&source, &outcome, console.err_look));
        }
        Event::Outcome(..) | Event::Finished(..) | Event::Companion(..) | Event::Ranking(..) => {}
    };
    let (learns, out) = (!inputs.groups.is_empty(), one_line(&training.out.to_string_lossy()));
    for (language, sources) in inputs.groups {
        let settings = config.settings(language)?;
        let helpers =
            Helpers { settings: settings.clone(), training: &training, workers: config.task_cores(), store: &store };
        let job = Job { settings, store: &store, report: &report, cluster: slurm.then_some(&helpers) };
        fs::create_dir_all(&training.out).with_context(|| format!("cannot make the folder {out}"))?;
        match language.learn(sources, &job, &training) {
            Err(error) if interrupt::requested() => console.note(format!("{error:#}")),
            result => result?,
        }
    }
    bar.finish_and_clear();
    if learns && !interrupt::requested() {
        replace_file(&training.out.join("curves.svg"), curves::svg(&curves.lock().unwrap())?.as_bytes())?;
        for comparison in comparisons.lock().unwrap().iter() {
            show(comparison, &training.out, console)?;
        }
        console.print(&format!("the models are in {out}; use them with --model {out}\n"));
    }
    Ok(if failed.into_inner() { Exit::Error } else { Exit::Done })
}

/// Prints what training gained, and draws it into the folder.
fn show(comparison: &Comparison, folder: &Path, console: &Console) -> Result<()> {
    let Comparison { series, count, limit } = comparison;
    let title = format!("{count} held out, {} CPU s each", (limit * 100.0).round() / 100.0);
    console.print(&format!("{title}\n"));
    for (number, (name, times)) in series.iter().enumerate() {
        console.print(&format!("  {name}: {} solved, PAR-2 {:.2}\n", times.len(), comparison.par2(number)));
    }
    let series: Vec<_> = series.iter().map(|(name, times)| plot::Series::new(name, false, times.clone())).collect();
    console.print(&plot::text(&series, *limit));
    replace_file(&folder.join("cactus.svg"), plot::svg(&series, *limit, &title)?.as_bytes())
}

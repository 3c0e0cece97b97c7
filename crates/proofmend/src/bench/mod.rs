//! `proofmend bench`: methods side by side, on the same obligations and budget.

pub mod plot;
mod population;
mod published;
mod table;

use std::collections::HashSet;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use proofmend_core::{Event, Language, Outcome, Selection, Settings, Status, Stop, replace_file};
use proofmend_run::{Store, interrupt};

use self::population::Case;
use self::published::Published;
use crate::config::{self, Config};
use crate::console::{Console, count, one_line};
use crate::engine::{self, Batch};
use crate::inputs::Inputs;
use crate::report::html::Page;
use crate::report::{human, json::Record};
use crate::{Exit, cli};

/// The method that runs a peer which is given as a file.
const STRATEGY: &str = "strategy";

/// One method's results.
struct Score {
    name: String,
    /// Whether they were read from a table, and so have no measurements.
    published: bool,
    /// One for each case, in order.
    outcomes: Vec<Outcome>,
}

impl Score {
    fn series(&self) -> plot::Series {
        let decided = self.outcomes.iter().filter(|outcome| outcome.status.is_decided());
        plot::Series::new(&self.name, self.published, decided.map(|outcome| outcome.effort.cpu_s).collect())
    }
}

/// Runs proofmend and then each peer on a sample, and compares them. No source file changes.
pub fn run(args: cli::Bench, languages: &[&dyn Language], console: &Console) -> Result<Exit> {
    let config = Config::load(&args.common, &args.search)?;
    if let Some(plot) = &args.plot {
        let in_folder = std::path::absolute(plot)?.parent().is_some_and(Path::is_dir);
        let is_svg = plot.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("svg"));
        ensure!(in_folder && is_svg, "--plot takes a .svg file in a folder that exists, not {}", plot.display());
    }
    let page = args.batch.report.as_deref().map(Page::new).transpose()?;
    let inputs = Inputs::read(&args.common.paths, languages)?;
    for (path, error) in &inputs.failures {
        console.note(format!("{} is left out: {error:#}", path.display()));
    }
    let takes_strategies = inputs.groups.iter().all(|group| config::method(group.0, Some(STRATEGY), true).is_ok());
    let is_table = |peer: &&String| peer.contains('/') && !takes_strategies || peer.to_lowercase().ends_with(".csv");
    let (tables, peers): (Vec<_>, Vec<_>) = args.against.iter().partition(is_table);
    let (cases, published, population) = draw(&args, &inputs, &config, &tables, console)?;

    // Every name is checked before any time is spent.
    let mut runs = vec![("proofmend", batches(&inputs, &cases, &config, None)?)];
    for peer in peers {
        runs.push((peer, batches(&inputs, &cases, &config, Some(peer))?));
    }
    let mut names = HashSet::new();
    for name in runs.iter().map(|run| run.0).chain(published.iter().map(|score| score.name.as_str())) {
        ensure!(names.insert(name), "`{name}` is in the comparison twice");
    }

    let store = engine::store(args.common.no_cache, console)?;
    let arena = Arena {
        cases: &cases,
        config: &config,
        store: &store,
        console,
        json: args.batch.json,
        slurm: args.batch.slurm,
    };
    let (mut scores, mut exit) = (Vec::new(), Exit::Done);
    for (name, batches) in runs.into_iter().take_while(|_| !interrupt::requested()) {
        match arena.measure(name, batches) {
            Ok(score) => scores.push(score),
            Err(error) if scores.is_empty() => return Err(error),
            Err(error) => {
                console.error(format!("cannot run {name}: {error:#}"));
                exit = Exit::Error;
            }
        }
    }
    for score in published {
        cases.iter().zip(&score.outcomes).for_each(|(case, outcome)| arena.record(&score.name, true, case, outcome));
        scores.push(score);
    }

    let timeout = config.timeout().as_secs_f64();
    let drawn = if cases.len() < population { format!(" of {population} (seed {})", args.seed) } else { String::new() };
    let cut = if interrupt::requested() { "; interrupted, so the counts are incomplete" } else { "" };
    let title = format!("{}{drawn}, {timeout} CPU s each{cut}", count(cases.len(), "obligation"));
    let series: Vec<_> = scores.iter().map(Score::series).collect();
    if !args.batch.json {
        console.print(&format!("{title}\n\n{}\n{}", table::render(&scores, timeout), plot::text(&series, timeout)));
    }
    if let Some((page, path)) = page.zip(args.batch.report) {
        for score in scores.iter().filter(|score| !score.published) {
            cases.iter().zip(&score.outcomes).for_each(|(case, outcome)| page.add(&score.name, case.source, outcome));
        }
        page.write(&path, &title, &table::render(&scores, timeout), Some(&series), timeout)?;
    }
    if let Some(path) = &args.plot {
        replace_file(path, plot::svg(&series, timeout, &title)?.as_bytes())?;
    }
    Ok(exit)
}

/// The sample, the published results on it, and the size of the population: the obligations that are in every table.
fn draw<'s>(
    args: &cli::Bench,
    inputs: &'s Inputs,
    config: &Config,
    paths: &[&String],
    console: &Console,
) -> Result<(Vec<Case<'s>>, Vec<Score>, usize)> {
    let all = population::all(inputs, config, console)?;
    ensure!(!all.is_empty(), "the files hold no obligation");
    let mut tables = Vec::new();
    for path in paths {
        let table = Published::read(Path::new(path), &all).with_context(|| format!("cannot use {path}"))?;
        let unmatched = table.rows - table.verdicts.iter().flatten().count();
        if unmatched > 0 {
            console.note(format!("{path}: no obligation matches {unmatched} of its {}", count(table.rows, "row")));
        }
        tables.push(table);
    }
    let listed = |(index, _): &(usize, Case)| tables.iter().all(|table| table.verdicts[*index].is_some());
    let population: Vec<_> = all.into_iter().enumerate().filter(listed).collect();
    let size = population.len();
    ensure!(size > 0, "no obligation has a row in the published results; their `file` must end its file's path");
    let sample = population::sample(population, args.sample.map_or(size, usize::from), args.seed);

    let mut scores = Vec::new();
    for table in &tables {
        for (column, name) in table.tools.iter().enumerate() {
            let outcomes = sample.iter().map(|(index, case)| {
                let proved = table.verdicts[*index].as_ref().is_some_and(|verdicts| verdicts[column]);
                case.outcome(if proved { Status::Proved } else { Status::Unproved })
            });
            scores.push(Score { name: name.clone(), published: true, outcomes: outcomes.collect() });
        }
    }
    Ok((sample.into_iter().map(|(_, case)| case).collect(), scores, size))
}

/// The work of proving `cases` afresh, with a peer's method or else proofmend's.
fn batches<'l>(inputs: &Inputs<'l>, cases: &[Case], config: &Config, peer: Option<&str>) -> Result<Vec<Batch<'l>>> {
    let places = population::places(cases);
    let mut batches = Vec::new();
    for &(language, ref sources) in &inputs.groups {
        let sources: Vec<_> = sources.iter().filter(|source| places.contains_key(&source.path)).cloned().collect();
        if !sources.is_empty() {
            let selection = Selection::Places(places.clone());
            let mut settings = Settings { redo: true, bench: true, selection, ..config.settings(language)? };
            if let Some(peer) = peer {
                settings.strategy = peer.contains(['/', '.']).then(|| peer.into());
                let name = if settings.strategy.is_some() && config::method(language, Some(STRATEGY), true).is_ok() {
                    STRATEGY
                } else {
                    peer
                };
                settings.method = config::method(language, Some(name), true)?;
            }
            batches.push(Batch { language, sources, settings });
        }
    }
    Ok(batches)
}

/// What all methods share.
struct Arena<'a> {
    cases: &'a [Case<'a>],
    config: &'a Config,
    store: &'a Store,
    console: &'a Console,
    json: bool,
    slurm: bool,
}

impl Arena<'_> {
    /// Runs one method. Every case gets an outcome, whatever the language reports.
    fn measure(&self, name: &str, batches: Vec<Batch>) -> Result<Score> {
        let slots = vec![OnceLock::new(); self.cases.len()];
        let bar = self.console.progress(name, Some(self.cases.len()));
        let settle = |index: usize, outcome: Outcome| {
            slots[index].get_or_init(|| {
                let outcome = self.judge(&self.cases[index], outcome);
                self.record(name, false, &self.cases[index], &outcome);
                bar.inc(1);
                outcome
            })
        };
        let report = |event| match event {
            Event::Started(name) => bar.set_message(one_line(&name)),
            Event::Note(note) => self.console.note(note),
            Event::Outcome(source, outcome) => {
                if let (Status::Error, Some(stop)) = (outcome.status, &outcome.stop) {
                    self.console.note(format!("{}: {stop}", human::place(&source, outcome.offset)));
                }
                if let Some(index) = population::find(self.cases, &source.path, &outcome) {
                    settle(index, *outcome);
                }
            }
            Event::Finished(..)
            | Event::Companion(..)
            | Event::Ranking(..)
            | Event::Curve(..)
            | Event::Comparison(_) => {}
        };
        if let Some((_, error)) = engine::dispatch(batches, self.config, self.slurm, self.store, &report).pop() {
            return Err(error);
        }
        let stop = if interrupt::requested() { Stop::Interrupted } else { Stop::Skipped("it was not reached".into()) };
        let silent = |case: &Case| Outcome { stop: Some(stop.clone()), ..case.outcome(Status::Unproved) };
        let outcomes = self.cases.iter().enumerate().map(|(index, case)| settle(index, silent(case)).clone());
        Ok(Score { name: name.to_owned(), published: false, outcomes: outcomes.collect() })
    }

    /// Charges a stored result what it cost at the time, and takes back a proof that came late.
    fn judge(&self, case: &Case, mut outcome: Outcome) -> Outcome {
        (outcome.name, outcome.offset) = (case.name.clone(), case.span.start);
        outcome.effort = outcome.stored.unwrap_or(outcome.effort);
        let (used, limit) = (outcome.effort.cpu_s, self.config.timeout().as_secs_f64());
        if outcome.status.is_decided() && used > limit {
            let stop = Some(Stop::Rejected(format!("the answer took {used:.2} CPU s, and the timeout is {limit} s")));
            return Outcome { stop, effort: outcome.effort, stored: outcome.stored, ..case.outcome(Status::Unproved) };
        }
        outcome
    }

    fn record(&self, method: &str, published: bool, case: &Case, outcome: &Outcome) {
        if self.json {
            let mut record = Record::new(case.source, outcome);
            (record.method, record.published) = (Some(method), published);
            self.console.print(&record.to_line());
        }
    }
}

//! `proofmend prove`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use proofmend_core::{Diagnostic, Edit, Event, Language, Outcome, Selection, Source, Status, replace_file};
use proofmend_run::interrupt;

use crate::config::Config;
use crate::console::{Console, Look, count, one_line};
use crate::engine::{self, Batch};
use crate::inputs::Inputs;
use crate::report::html::Page;
use crate::report::{diff, github, human, json, tree};
use crate::{Exit, cli};

/// Works on the open obligations and reports each as it ends.
pub fn run(args: cli::Prove, languages: &[&dyn Language], console: &Console) -> Result<Exit> {
    let config = Config::load(&args.common, &args.search)?;
    let inputs = Inputs::read(&args.common.paths, languages)?;
    let files = inputs.files().count();
    let (mut batches, mut searched) = (Vec::new(), Vec::new());
    for (language, sources) in inputs.groups {
        let mut settings = config.settings(language)?;
        (settings.redo, settings.draw) = (args.redo, args.draw.is_some());
        (settings.write, settings.rank) = (args.write, args.rank);
        ensure!(!args.rank || language.ranks(), "--rank is for Why3 files, and {} is none", sources[0].path.display());
        if !args.only.is_empty() {
            searched.push((language, sources.clone(), settings.clone()));
            settings.selection = Selection::Names(args.only.clone());
        }
        if !args.prefer.is_empty() {
            settings.prefer = args.prefer.clone();
        }
        batches.push(Batch { language, sources, settings });
    }
    if let Some(folder) = &args.draw {
        std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
    }
    let page = args.batch.report.as_deref().map(Page::new).transpose()?;
    let store = engine::store(args.common.no_cache, console)?;

    let bar = console.progress("files", Some(files));
    let reporter = Reporter { args: &args, console, bar, page, tally: Mutex::default() };
    for (path, error) in &inputs.failures {
        reporter.file_error(path, error);
    }
    for (paths, error) in engine::dispatch(batches, &config, args.batch.slurm, &store, &|event| reporter.event(event)) {
        console.error(format!("{error:#}"));
        paths.iter().for_each(|path| reporter.count_error(path, &error));
    }
    reporter.bar.finish_and_clear();
    config.llm.iter().for_each(|client| console.note(crate::llm::account(client)));

    let mut tally = reporter.tally.into_inner().unwrap();
    if !interrupt::requested() && args.only.iter().any(|wanted| unknown_name(wanted, &tally.names).is_some()) {
        // A name may be that of a finished proof. A file that does not parse got its error from the run.
        for (language, sources, settings) in &searched {
            let obligations = sources.iter().flat_map(|source| language.obligations(source, settings)).flatten();
            tally.names.extend(obligations.map(|obligation| obligation.name));
        }
        for complaint in args.only.iter().filter_map(|wanted| unknown_name(wanted, &tally.names)) {
            console.error(complaint);
            tally.errors += 1;
        }
    }
    if !args.batch.json && !args.rank {
        console.print(&tally.summary(files, args.write));
    }
    if let Some((page, path)) = reporter.page.zip(args.batch.report) {
        page.write(&path, "proofmend prove", &tally.summary(files, args.write), None, config.timeout().as_secs_f64())?;
    }
    Ok(tally.exit())
}

/// The complaint about an `--only` name that matches none of `names`.
fn unknown_name(wanted: &str, names: &BTreeSet<String>) -> Option<String> {
    if names.iter().any(|name| Selection::name_matches(wanted, name) || Selection::name_matches(name, wanted)) {
        return None;
    }
    let plain = |name: &str| name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let scored = names.iter().map(|name| (strsim::jaro(&plain(wanted), &plain(name)), name));
    let closest = scored.filter(|(score, _)| *score > 0.7).max_by(|a, b| a.0.total_cmp(&b.0));
    let hint = closest.map(|(_, name)| format!("; did you mean `{name}`?")).unwrap_or_default();
    Some(format!("no obligation is named `{wanted}`{hint}"))
}

/// What the run has seen so far.
#[derive(Default)]
struct Tally {
    proved: usize,
    /// The part of `proved` that rests on assumptions.
    assuming: usize,
    refuted: usize,
    unproved: usize,
    errors: usize,
    cpu_s: f64,
    /// Files that were written, or without `--write` would be.
    changed: usize,
    /// The names that `--only` can match.
    names: BTreeSet<String>,
    /// The pictures that were written.
    drawn: BTreeSet<PathBuf>,
}

impl Tally {
    fn add(&mut self, outcome: &Outcome) {
        match outcome.status {
            Status::Proved => self.proved += 1,
            Status::Refuted => self.refuted += 1,
            Status::Unproved => self.unproved += 1,
            Status::Error => self.errors += 1,
        }
        self.assuming += usize::from(outcome.status == Status::Proved && !outcome.assumes.is_empty());
        self.cpu_s += outcome.effort.cpu_s;
        if !outcome.name.is_empty() {
            self.names.insert(outcome.name.clone());
        }
    }

    fn exit(&self) -> Exit {
        match (self.errors, self.unproved + self.refuted) {
            (0, 0) => Exit::Done,
            (0, _) => Exit::Open,
            _ => Exit::Error,
        }
    }

    fn summary(&self, files: usize, write: bool) -> String {
        let (files, changed, interrupted) = (count(files, "file"), count(self.changed, "file"), interrupt::requested());
        if self.proved == 0 && self.exit() == Exit::Done && !interrupted {
            return format!("nothing is open in {files}\n");
        }
        let parts = [
            (true, format!("{} proved", self.proved)),
            (self.assuming > 0, format!(" ({} with assumptions)", self.assuming)),
            (self.refuted > 0, format!(", {} refuted", self.refuted)),
            (true, format!(", {} unproved", self.unproved)),
            (self.errors > 0, format!(", {}", count(self.errors, "error"))),
            (true, format!(" in {files} ({:.2} CPU s)", self.cpu_s)),
            (interrupted, "; interrupted".to_owned()),
            (self.changed > 0 && write, format!("; wrote {changed}")),
            (self.changed > 0 && !write, format!("; pass --write to change {changed}")),
        ];
        parts.into_iter().filter_map(|(shown, part)| shown.then_some(part)).collect::<String>() + "\n"
    }
}

/// Turns events into output and writes.
struct Reporter<'a> {
    args: &'a cli::Prove,
    console: &'a Console,
    bar: ProgressBar,
    page: Option<Page>,
    tally: Mutex<Tally>,
}

impl Reporter<'_> {
    fn event(&self, event: Event) {
        match event {
            Event::Started(name) => {
                if self.args.verbose {
                    self.console.note(format!("working on {name}"));
                }
                self.bar.set_message(one_line(&name));
            }
            Event::Outcome(source, outcome) => self.outcome(&source, &outcome),
            Event::Finished(source, edits) => {
                self.bar.inc(1);
                if Edit::apply(&source.text, &edits) != source.text {
                    self.deliver(&source, &edits, || source.write(&edits));
                }
            }
            Event::Companion(source, companion) => {
                self.deliver(&companion.old, &[companion.edit()], || companion.write(&source));
            }
            Event::Ranking(source, obligation, ranking) => {
                let render = if self.args.batch.json { json::ranking } else { human::ranking };
                self.console.print(&render(&source, &obligation, &ranking));
                self.tally.lock().unwrap().names.insert(obligation.name);
            }
            Event::Note(note) => self.console.note(note),
            Event::Curve(..) | Event::Comparison(_) => {}
        }
    }

    fn outcome(&self, source: &Source, outcome: &Outcome) {
        self.tally.lock().unwrap().add(outcome);
        self.page.iter().for_each(|page| page.add("Obligations", source, outcome));
        let (console, error) = (self.console, outcome.status == Status::Error);
        if self.args.batch.json {
            console.print(&json::Record::new(source, outcome).to_line());
        } else {
            let mut text = human::headline(source, outcome, console.out_look);
            if !error {
                text.extend(self.args.verbose.then(|| human::details(outcome)));
                text += &human::snippet(source, outcome, console.out_look);
            }
            text.extend(self.args.github.then(|| github::annotation(source, outcome)));
            console.print(&text);
        }
        if error {
            console.eprint(&human::snippet(source, outcome, console.err_look));
        }
        self.args.draw.iter().for_each(|folder| self.draw(folder, outcome));
    }

    /// Writes an outcome's pictures under its name, with a number if that is taken in this run.
    fn draw(&self, folder: &Path, outcome: &Outcome) {
        let name = outcome.name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
        for picture in &outcome.pictures {
            let mut paths = (1..).map(|number| {
                folder.join(if number == 1 { format!("{name}.svg") } else { format!("{name}.{number}.svg") })
            });
            let path = paths
                .find(|path| self.tally.lock().unwrap().drawn.insert(path.clone()))
                .expect("numbers never run out");
            if let Err(error) =
                tree::svg(&outcome.name, picture).and_then(|image| replace_file(&path, image.as_bytes()))
            {
                self.file_error(&path, &error);
            }
        }
    }

    /// Writes the edits or shows them. Edits that cannot be written are shown, so that nothing is lost.
    fn deliver(&self, source: &Source, edits: &[Edit], save: impl FnOnce() -> Result<()>) {
        let (console, write) = (self.console, self.args.write);
        self.page.iter().for_each(|page| page.add_diff(diff::unified(source, edits, Look::default())));
        let refusal = if write { save().err() } else { None };
        match &refusal {
            Some(error) => self.file_error(&source.path, error),
            None => self.tally.lock().unwrap().changed += 1,
        }
        if !self.args.batch.json && (!write || refusal.is_some()) {
            console.print(&diff::unified(source, edits, console.out_look));
        } else if refusal.is_some() {
            console.eprint(&diff::unified(source, edits, console.err_look));
        }
    }

    fn file_error(&self, path: &Path, error: &anyhow::Error) {
        self.console.error(format!("{}: {error:#}", path.display()));
        self.count_error(path, error);
    }

    fn count_error(&self, path: &Path, error: &anyhow::Error) {
        self.tally.lock().unwrap().errors += 1;
        let source = Source { path: path.to_owned(), text: String::new() };
        let outcome = Outcome::error("", Diagnostic { span: 0..0, message: format!("{error:#}") });
        self.page.iter().for_each(|page| page.add("Obligations", &source, &outcome));
        if self.args.github {
            self.console.print(&github::annotation(&source, &outcome));
        }
        if self.args.batch.json {
            self.console.print(&json::file_error(path, &format!("{error:#}")));
        }
    }
}

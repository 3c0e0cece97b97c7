//! Gathers what the search may know at a place in a file: only what comes before that place.
//!
//! All of it is fetched on demand, kept for the file's later obligations, and charged to the
//! obligation that asked.

use std::sync::Arc;
use std::time::Duration;

use proofmend_core::{Budget, Job, Source, Stop};
use proofmend_run::Key;

use crate::board::Run;
use crate::corpus::{self, File};
use crate::guide::{self, Knowledge, Premises};
use crate::scope::{self, Library, Statement};
use crate::script::{self, Block, Script};
use crate::session::{Mark, Session};
use crate::trace::{self, Trace};

/// Libraries are listed this many at a time, so that a small budget still gets the nearest.
const LIBRARIES_AT_ONCE: usize = 60;
/// The most steps that are taken from imported files.
const IMPORTED_STEPS: usize = 20_000;

/// A proof that ran, and whose goals Coq can still show.
struct Passed {
    script: Arc<Script>,
    block: Block,
    name: String,
    opened: Mark,
}

/// The loaded libraries, as long as the same `Require` and `Import` sentences hold.
struct Loaded {
    sentences: Key,
    libraries: Arc<[Library]>,
    /// The listing of each group of libraries, once it is known.
    listings: Vec<Option<Vec<Statement>>>,
}

/// The knowledge of one walk through a file.
pub struct Study<'j> {
    /// What has been gathered.
    pub knowledge: Knowledge,
    /// The installation and the models.
    pub run: &'j Run,
    file: &'j File,
    /// The run's choices.
    pub job: &'j Job<'j>,
    unrecorded: Vec<Passed>,
    loaded: Option<Loaded>,
    /// The place at which the file's own lemmas were listed.
    listed_at: Option<Mark>,
    imported: Vec<String>,
}

impl<'j> Study<'j> {
    /// Knows nothing yet.
    pub fn new(file: &'j File, run: &'j Run, job: &'j Job<'j>) -> Self {
        let (knowledge, unrecorded, loaded, listed_at, imported) = Default::default();
        Self { knowledge, run, file, job, unrecorded, loaded, listed_at, imported }
    }

    /// The line that imports a module of the standard library.
    pub fn require(&self, module: &str) -> String {
        self.run.install.require(module)
    }

    /// Takes note of a proof that the walk has left behind. `opened` is the place after its
    /// statement, if all its sentences ran.
    pub fn pass(&mut self, script: &Arc<Script>, block: &Block, name: &str, opened: Option<Mark>) {
        let Knowledge { order, now, admitted, .. } = &mut self.knowledge;
        order.insert(guide::key(name), *now);
        *now += 1;
        if opened.is_none() || block.ending == script::Ending::Admitted {
            admitted.insert(guide::key(name));
        }
        let passed = |opened| Passed { script: script.clone(), block: block.clone(), name: name.into(), opened };
        self.unrecorded.extend(opened.map(passed));
    }

    /// The libraries that are loaded at a place.
    pub fn libraries(&mut self, session: &mut Session, at: Mark) -> Result<Arc<[Library]>, Stop> {
        let names_things =
            |sentence: &&str| ["Require", "From", "Import", "Export", "Load"].contains(&script::keyword(sentence));
        let sentences = Key::of(&session.sentences_before(at).filter(names_things).collect::<Vec<_>>());
        if let Some(loaded) = self.loaded.as_ref().filter(|loaded| loaded.sentences == sentences) {
            return Ok(loaded.libraries.clone());
        }
        let libraries: Arc<[Library]> = scope::libraries(session, at)?.into();
        let listings = vec![None; libraries.len().div_ceil(LIBRARIES_AT_ONCE)];
        self.loaded = Some(Loaded { sentences, libraries: libraries.clone(), listings });
        Ok(libraries)
    }

    /// Lists the file's own lemmas, and records its latest proofs.
    pub fn read_nearby(&mut self, session: &mut Session, at: Mark, budget: Budget) -> Result<(), Stop> {
        self.record(session, budget)?;
        let since = self.listed_at.replace(at).filter(|&since| since <= at);
        match since.map(|since| scope::added_statements(session, since, at)).transpose()?.flatten() {
            Some(added) => self.knowledge.local.extend(&added),
            None => {
                self.knowledge.local = Premises::default();
                self.knowledge.local.extend(&scope::local_statements(session, at)?);
            }
        }
        Ok(())
    }

    /// Records more of the file, lists the libraries' lemmas, and records the imported files.
    pub fn read_widely(&mut self, session: &mut Session, at: Mark, budget: Budget) -> Result<(), Stop> {
        let libraries = self.libraries(session, at)?;
        let share = budget.share(0.35, session.cpu());
        self.record(session, share)?;
        let share = budget.share(0.8, session.cpu());
        self.list_libraries(session, at, share)?;
        self.record_imports(session, &libraries, budget)
    }

    fn record(&mut self, session: &mut Session, budget: Budget) -> Result<(), Stop> {
        let mut recordings = Vec::new();
        while !budget.left(session.cpu()).is_zero()
            && let Some(Passed { script, block, name, opened }) = self.unrecorded.pop()
        {
            recordings.push(Arc::new(trace::record(session, &script, &block, &name, opened)?));
        }
        recordings.iter().rev().for_each(|recording| self.knowledge.memories[0].add(recording));
        Ok(())
    }

    fn list_libraries(&mut self, session: &mut Session, at: Mark, budget: Budget) -> Result<(), Stop> {
        let Some(Loaded { sentences, libraries, listings }) = &mut self.loaded else { return Ok(()) };
        let mut grew = false;
        for (group, listing) in libraries.rchunks(LIBRARIES_AT_ONCE).zip(listings.iter_mut()) {
            if listing.is_some() {
                continue;
            }
            let key = Key::of(&("listing", &self.run.install.version, &sentences, group));
            *listing = self.job.store.artifact(key);
            let left = budget.left(session.cpu());
            if listing.is_none() && !left.is_zero() {
                let names: Vec<String> = group.iter().map(|library| library.name.clone()).collect();
                *listing = scope::statements_inside(session, at, &names, left + Duration::from_millis(500))?;
                listing.iter().for_each(|statements| corpus::keep(self.job, key, statements));
            }
            grew |= listing.is_some();
        }
        if grew {
            let mut premises = Premises::default();
            premises.extend(listings.iter().flatten().flatten());
            self.knowledge.library = premises;
        }
        Ok(())
    }

    /// The nearest imports go first. One that cannot be read only means less guidance.
    fn record_imports(&mut self, session: &mut Session, libraries: &[Library], budget: Budget) -> Result<(), Stop> {
        for library in libraries.iter().rev() {
            if self.knowledge.memories[1].steps.len() > IMPORTED_STEPS || self.imported.contains(&library.name) {
                continue;
            }
            let source = self.file.project.source_of(&library.path).and_then(|path| Source::read(&path).ok());
            let Some(file) = source.and_then(|source| File::open(&source, &self.run.install, self.job).ok()) else {
                self.imported.push(library.name.clone());
                continue;
            };
            let left = budget.left(session.cpu());
            let is_enough = |trace: &Trace| trace.cut_after.is_none_or(|cut| left < 2 * cut);
            let mut trace = file.stored_trace(self.job).filter(is_enough);
            // Starting Coq and loading the file's own imports takes about this long.
            if trace.is_none() && left > Duration::from_millis(700) {
                let mut cpu = Duration::ZERO;
                let recorded = file.trace(self.job, left, &mut cpu);
                session.charge(cpu);
                trace = Some(if recorded.as_ref().err() == Some(&Stop::Interrupted) {
                    recorded?
                } else {
                    recorded.unwrap_or_default()
                });
            }
            if let Some(trace) = trace {
                trace.proofs.iter().for_each(|proof| self.knowledge.memories[1].add(proof));
                self.imported.push(library.name.clone());
            }
        }
        Ok(())
    }
}

//! The queries in the user's files.

use std::sync::Arc;

use proofmend_core::{Event, Job, Outcome, Source};
use proofmend_run::Key;
use rustc_hash::FxHashSet;

use crate::features::Features;
use crate::prove::Script;
use crate::script::{Context, Kind};

/// The most queries that are drawn, and the most bytes that they may hold together.
const MOST: (usize, usize) = (2000, 1 << 30);

/// One check, as a script of its own.
pub struct Query {
    pub key: Key,
    pub context: Context,
    pub features: Features,
}

impl Query {
    pub fn new(context: &Context) -> Self {
        let context = context.flattened();
        Self { key: Key::of_bytes(&context.for_z3()), features: Features::of(context.body()), context }
    }

    /// One in five, whatever the seed, so that no later run trains on it.
    pub fn is_held_out(&self) -> bool {
        self.key.short().is_multiple_of(5)
    }
}

/// Hands `take` the context of each plain check of a script, with its number.
pub fn each_check(script: &Script, mut take: impl FnMut(usize, &Context)) {
    let mut context = Context::default();
    for (number, command) in script.commands.iter().enumerate() {
        if matches!(command.kind, Kind::Check | Kind::CheckUsing) && context.admits_tactics() {
            take(number, &context);
        } else if Script::is_heeded(command) {
            context.apply(command);
        }
    }
}

/// Each query once, in a seeded order. A malformed file is reported, and gives those before its fault.
pub fn queries(sources: &[Source], job: &Job, seed: u64) -> Vec<Query> {
    let scripts: Vec<Script> = sources.iter().map(Script::new).collect();
    let mut places = Vec::new();
    for (file, (script, source)) in scripts.iter().zip(sources).enumerate() {
        if let Some(fault) = script.fault.clone() {
            (job.report)(Event::Outcome(Arc::new(source.clone()), Box::new(Outcome::error("", fault))));
        }
        each_check(script, |number, context| places.push((file, number, context.body().len())));
    }
    fastrand::Rng::with_seed(seed).shuffle(&mut places);
    let mut room = MOST.1;
    let fitting = places.into_iter().filter(|place| room.checked_sub(place.2).inspect(|&left| room = left).is_some());
    let drawn: FxHashSet<(usize, usize)> = fitting.take(MOST.0).map(|place| (place.0, place.1)).collect();
    let mut queries = Vec::new();
    for (file, script) in scripts.iter().enumerate() {
        each_check(script, |number, context| {
            queries.extend(drawn.contains(&(file, number)).then(|| Query::new(context)))
        });
    }
    queries.sort_by_cached_key(|query| Key::of(&(seed, query.key)).short());
    queries.dedup_by_key(|query| query.key);
    queries
}

//! `proofmend learn`: finds lanes for the user's queries, and writes them as a model and as a strategy for stock Z3.
//!
//! Lanes come from the `search`, or from SiriSMT's `simulate` and `refine`. All run on one `track`. The best form a
//! `team`, which `integrate` makes one strategy of.

mod catalog;
mod corpus;
pub mod graph;
mod integrate;
mod ledger;
mod refine;
mod schedule;
mod search;
mod simulate;
mod team;
mod track;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use proofmend_core::{Comparison, Event, Job, Source, Training, replace_file};
use proofmend_run::interrupt;

use self::corpus::Query;
use self::integrate::Integrator;
use self::refine::Parts;
use self::track::{Case, Track};
use crate::lane::{Lane, Tier};
use crate::model::Model;
use crate::prove::Script;
use crate::script::{Token, tokens};
use crate::solver::{Answer, Solvers};

/// The file in a model folder that holds the strategy.
pub const STRATEGY_FILE: &str = "strategy.smt2";

const METHODS: [(&str, Option<Parts>); 7] = [
    ("default", None),
    ("sirismt", Some(Parts::ALL)),
    ("sirismt-no-gnn", Some(Parts { graphs: false, ..Parts::ALL })),
    ("sirismt-no-refinement", Some(Parts { graphs: true, reduction: false, augmentation: false, tuning: false })),
    ("sirismt-no-reduction", Some(Parts { reduction: false, ..Parts::ALL })),
    ("sirismt-no-augmentation", Some(Parts { augmentation: false, ..Parts::ALL })),
    ("sirismt-no-tuning", Some(Parts { tuning: false, ..Parts::ALL })),
];
/// The share of the budget that is spent before the held-out queries are run.
const TRAINING_SHARE: f32 = 0.86;
/// The agent trains on one query for each so many time limits in the budget, and on at least this many.
const QUERIES: (f32, usize) = (0.9, 8);
/// On a cluster, each job looks for lanes on this many files.
const SHARE: usize = 20;
/// A difference is clear if it is this many times its standard error, which that of a single query never is.
const CLEARNESS: f32 = 1.2;

/// The one tactic expression in a file, on one line.
pub fn read_strategy(path: &Path) -> Result<String> {
    let read = || {
        let (text, mut line, mut depth) = (Source::read(path)?.text, String::new(), 0);
        for token in tokens(text.trim_start_matches('\u{feff}').as_bytes()) {
            ensure!(depth > 0 || line.is_empty() && token != Token::Close, "it must hold one tactic expression");
            depth += i64::from(token == Token::Open) - i64::from(token == Token::Close);
            let word = match token {
                Token::Open => "(",
                Token::Close => ")",
                Token::Atom(word) => std::str::from_utf8(word)?,
            };
            ensure!(!word.contains(['"', '|']), "a strategy holds no quotes");
            line.extend(
                (token != Token::Close && !line.is_empty() && !line.ends_with('('))
                    .then_some(" ")
                    .into_iter()
                    .chain([word]),
            );
        }
        ensure!(depth == 0 && !line.is_empty(), "it must hold one whole tactic expression");
        Ok(line)
    };
    read().with_context(|| format!("cannot use the strategy {}", path.display()))
}

/// Queries of known answer. The user's may all have the same, which a lane could give blindly.
fn canaries(track: &Track) -> Vec<(Case, Answer)> {
    let (source, mut cases) =
        (Source { path: Default::default(), text: include_str!("canaries.smt2").into() }, Vec::new());
    corpus::each_check(&Script::new(&source), |_, context| cases.push(track.case(Query::new(context))));
    cases.iter().for_each(Case::recall);
    cases.into_iter().zip([Answer::Sat, Answer::Unsat].into_iter().cycle()).collect()
}

/// The tactic that Z3 runs on these queries by itself, if it is the same for all.
fn stock_tactic(track: &Track, cases: &[&Case]) -> String {
    let name = |case: &&Case| case.query.context.stock_tactic();
    let common = cases.first().and_then(name).filter(|&first| cases.iter().all(|case| name(case) == Some(first)));
    common.filter(|name| track.catalog.has(name)).unwrap_or("default").into()
}

/// Whether a strategy gains over stock Z3, given the cost of each on some queries, if they differ clearly.
fn is_gain(costs: &[[f32; 2]]) -> Option<bool> {
    let gains = || costs.iter().map(|[ours, theirs]| theirs - ours).filter(|gain| gain.abs() > search::NOISE);
    let (sum, spread) = (gains().sum::<f32>(), gains().map(|gain| gain * gain).sum::<f32>().sqrt());
    (sum.abs() > CLEARNESS * spread).then_some(sum > 0.0)
}

/// Runs stock Z3 and a strategy on held-out queries for the rest of the budget. Also says whether it gains.
fn compare(track: &Track, held: &[&Case], strategy: &str) -> (Comparison, Option<bool>) {
    // A small budget compares a few queries at a lower limit, rather than none.
    let limit = track.limit.min(((1.0 - TRAINING_SHARE) * track.budget / 5.0).max(0.2));
    let lanes = [Lane::Strategy(strategy.replace('\n', " ")), Lane::STOCK];
    let is_known =
        |case: &Case| lanes.iter().all(|lane| case.ledger().get(lane).is_some_and(|trial| trial.covers(limit)));
    let (known, new): (Vec<&Case>, Vec<&Case>) = held.iter().partition(|case| is_known(case));
    let run = |case: &Case| lanes.each_ref().map(|lane| track.run(case, lane, limit).success(lane));
    let end = (1.0 - limit / track.budget).max((track.spent() + 0.01) / track.budget);
    let times: Vec<[Option<f32>; 2]> = known.into_iter().map(run).chain(track.each(end, new, run)).collect();
    let series =
        |name: &str, at: usize| (name.to_owned(), times.iter().filter_map(|pair| pair[at].map(f64::from)).collect());
    let series = vec![series("the strategy", 0), series("stock Z3", 1)];
    let costs: Vec<[f32; 2]> = times.iter().map(|pair| pair.map(|time| time.unwrap_or(2.0 * limit))).collect();
    let gains = if track.admits(&lanes[0]) { is_gain(&costs) } else { Some(false) };
    (Comparison { series, count: times.len(), limit: limit.into() }, gains)
}

/// Trains, and writes the model and the strategy at the end.
pub fn learn(sources: &[Source], job: &Job, training: &Training) -> Result<()> {
    let (settings, note) = (&job.settings, |text: String| (job.report)(Event::Note(text)));
    let parts = training.choose("SMT-LIB", &METHODS)?;
    let mut model = if training.from_scratch { Model::default() } else { Model::load(settings.model.as_deref())? };
    let (limit, budget) = (settings.timeout.as_secs_f32(), training.budget.as_secs_f32());
    let track = Track::new(Solvers::find(true, settings.memory)?, job.store, limit, budget, training.jobs)?;
    if let Some(cluster) = job.cluster {
        ensure!(parts.is_none(), "SiriSMT has one agent, which cannot be spread over a cluster");
        let shares: Vec<_> =
            sources.chunks(SHARE.max(sources.len().div_ceil(cluster.width()))).map(Vec::from).collect();
        let each = training.budget / shares.len() as u32;
        track.pay(cluster.delegate(Vec::new(), shares, each)?.as_secs_f32());
    }
    let all: Vec<Case> =
        corpus::queries(sources, job, training.seed).into_iter().map(|query| track.case(query)).collect();
    if training.errand.is_some() {
        let cases: Vec<&Case> =
            all.iter().filter(|case| !case.query.is_held_out()).inspect(|case| case.recall()).collect();
        search::explore(&track, &cases, &model, training.seed);
        return Ok(());
    }
    ensure!(
        all.len() > 1,
        "the files must hold at least two different queries: one to learn from, and one to measure the gain"
    );
    let (mut held, mut cases): (Vec<&Case>, Vec<&Case>) = all.iter().partition(|case| case.query.is_held_out());
    if held.is_empty() || cases.is_empty() {
        cases.append(&mut held);
        held = cases.split_off(cases.len() - 1);
    }
    // The search goes on from all that is known. The agent's run is replayed instead, at its old cost.
    match parts {
        None => {
            all.iter().for_each(Case::recall);
            cases.iter().for_each(|case| case.inherit(&model));
        }
        Some(_) => cases.truncate(QUERIES.1.max((budget / (QUERIES.0 * limit)) as usize)),
    }
    cases.iter().for_each(|case| track.cross_check(case));

    (job.report)(Event::Started(format!("{} queries", cases.len())));
    match parts {
        None => search::explore(&track, &cases, &model, training.seed),
        Some(parts) => (job.report)(Event::Curve(
            "error of the agent's values",
            refine::explore(&track, &cases, parts, training.seed),
        )),
    }
    cases.retain(|case| case.is_tried());
    ensure!(!cases.is_empty() || interrupt::requested(), "the budget is too small for a single run");
    let team = team::train(&track, &cases, &canaries(&track), TRAINING_SHARE);
    let stock = stock_tactic(&track, &cases);
    let of_z3 = team.iter().filter(|lane| lane.tier() == Tier::Strategy).collect();
    let (strategy, costs) =
        Integrator { team: of_z3, stock: &stock, single: parts.is_some(), limit }.strategy(&track, &cases);
    let (promise, (comparison, shown)) = (is_gain(&costs), compare(&track, &held, &strategy));
    ensure!(!interrupt::requested(), "interrupted: run the same command to go on");

    for lane in track.banned() {
        note(format!("thrown out for a wrong answer or model: {lane}"));
    }
    note(format!("{} lanes were kept for {} queries, in {:.0} CPU s", team.len(), cases.len(), track.spent()));
    for case in &cases {
        let trials = team.iter().filter_map(|lane| Some((lane, case.ledger().get(lane)?)));
        model.add(
            case.query.key.short(),
            &case.query.features,
            trials.map(|(lane, trial)| (lane, trial.seconds, trial.success(lane).is_some())),
        );
    }
    let ids: Vec<u64> = cases.iter().map(|case| case.query.key.short()).collect();
    let gains = strategy != stock && shown.unwrap_or(promise == Some(true) && model.beats_stock(&ids));
    if !gains {
        note(format!("no gain over stock Z3 was found, so {STRATEGY_FILE} holds its own tactic, `{stock}`"));
    } else if shown.is_none() {
        note("the held-out queries show no clear difference, so the gain is known only from cross-validation".into());
    }
    (job.report)(Event::Comparison(comparison));
    model.save(&training.out)?;
    replace_file(&training.out.join(STRATEGY_FILE), format!("{}\n", if gains { strategy } else { stock }).as_bytes())
}

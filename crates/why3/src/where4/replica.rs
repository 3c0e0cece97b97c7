//! The tables of Where4's paper, computed anew from its authors' measurements.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;
use proofmend_learn::ranking::{displacement, ndcg, order, r_squared};
use proofmend_learn::regress::Regressor;

use super::data::{self, Goal, LIMIT};
use super::simulate::Scheduler;
use super::{PRESOLVING, Ranker, Sample, TREES, UNIT, Variant};

const FOLDS: usize = 4;
/// The paper's example of a threshold: 7 units of discretised cost.
const THRESHOLD: f32 = 7.0 * UNIT * LIMIT;
/// The Random reference is the mean of so many orders.
const SHUFFLES: usize = 500;
/// The forest of the paper's tool.
const CHOSEN: Variant = Variant { discretised: true, weighted: false };

/// Whether a goal was proved, and in how many seconds.
type Try = (bool, f32);
/// Scores an order of solvers on a goal, given the best one.
type Measure<'m> = &'m dyn Fn(&Sample, &[usize], &[usize]) -> f32;

/// Runs solvers in order until one proves the goal.
fn in_turn(sample: &Sample, solvers: &[usize]) -> Try {
    let tried = solvers.iter().position(|&solver| sample.answers[solver].is_valid());
    (
        tried.is_some(),
        solvers[..tried.map_or(solvers.len(), |at| at + 1)].iter().map(|&solver| sample.answers[solver].seconds).sum(),
    )
}

fn mean(values: impl Iterator<Item = f32>) -> f32 {
    let (count, sum) = values.fold((0.0f32, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count.max(1.0)
}

/// The orders of the Best, Random and Worst references for a goal.
fn references(sample: &Sample, seed: u64) -> [(&'static str, Vec<Vec<usize>>); 3] {
    let (best, mut random) = (order(&sample.costs(LIMIT)), fastrand::Rng::with_seed(seed));
    let shuffled = (0..SHUFFLES).map(|_| {
        let mut order = best.clone();
        random.shuffle(&mut order);
        order
    });
    [
        ("Best", vec![best.clone()]),
        ("Random", shuffled.collect()),
        ("Worst", vec![best.iter().rev().copied().collect()]),
    ]
}

/// A row of Tables 1 and 3: how many files, theories and goals are proved, and the mean seconds for those.
fn coverage(name: &str, goals: &[Goal], tries: &[Try]) -> String {
    let levels: [fn(&Goal, &Goal) -> bool; 3] =
        [|a, b| a.file == b.file, |a, b| a.file == b.file && a.theory == b.theory, |_, _| false];
    let paired: Vec<(&Goal, &Try)> = goals.iter().zip(tries).collect();
    let cells = levels.map(|together| {
        let proved = || paired.chunk_by(|a, b| together(a.0, b.0)).filter(|group| group.iter().all(|(_, one)| one.0));
        format!("{} | {:.2}", proved().count(), mean(proved().map(|group| group.iter().map(|(_, one)| one.1).sum())))
    });
    format!("| {name} | {} |\n", cells.join(" | "))
}

fn coverage_table(title: &str, solvers: &[String], goals: &[Goal], others: &[(String, Vec<Try>)]) -> String {
    let mut table = format!("{title}\n\n| | Files | s | Theories | s | Goals | s |\n|{}\n", " --- |".repeat(7));
    table.extend(others.iter().map(|(name, tries)| coverage(name, goals, tries)));
    let alone = |solver| goals.iter().map(|goal| in_turn(&goal.sample, &[solver])).collect::<Vec<_>>();
    table.extend(solvers.iter().enumerate().map(|(solver, name)| coverage(name, goals, &alone(solver))));
    table + "\n"
}

/// A row of Table 2, from each goal's orders. The regression error is how far the true costs in an
/// order are from those in the best one, summed over the places.
fn quality(name: &str, goals: &[Goal], orders: &[Vec<Vec<usize>>], fit: Option<f32>) -> String {
    let over = |measure: Measure| {
        mean(goals.iter().zip(orders).map(|(goal, orders)| {
            let best = order(&goal.sample.costs(LIMIT));
            mean(orders.iter().map(|order| measure(&goal.sample, order, &best)))
        }))
    };
    let error = over(&|sample, order, best| {
        let costs = sample.costs(LIMIT);
        order.iter().zip(best).map(|(&a, &b)| (costs[a] - costs[b]).abs()).sum()
    });
    let (time, gain) = (over(&|sample, order, _| in_turn(sample, order).1), over(&|_, order, best| ndcg(order, best)));
    let (fit, shift) =
        (fit.map_or("-".to_owned(), |fit| format!("{fit:.2}")), over(&|_, order, best| displacement(order, best)));
    format!("| {name} | {time:.2} | {gain:.2} | {fit} | {shift:.2} | {error:.2} |\n")
}

type Model<'m> = Box<dyn Fn(&[Sample], &[Vec<f32>]) -> Result<Vec<Vec<f32>>> + 'm>;

fn models(solvers: &[String], seed: u64) -> Vec<(&'static str, Model<'_>)> {
    let trees = |discretised, weighted, count| -> Model<'_> {
        Box::new(move |known, asked| {
            let ranker = Ranker::fit_trees(solvers, known, LIMIT, Variant { discretised, weighted }, count, seed);
            Ok(asked.iter().map(|features| ranker.predict(features)).collect())
        })
    };
    let other = |regressor: Regressor| -> Model<'_> {
        Box::new(move |known, asked| {
            let (inputs, costs): (Vec<_>, Vec<_>) =
                known.iter().map(|sample| (sample.features.clone(), sample.costs(LIMIT))).unzip();
            regressor.predict(&inputs, &costs, asked)
        })
    };
    vec![
        ("Random forest", trees(false, false, TREES)),
        ("Random forest, weighted", trees(false, true, TREES)),
        ("Random forest, discretised", trees(true, false, TREES)),
        ("Random forest, discretised and weighted", trees(true, true, TREES)),
        ("Decision tree", trees(false, false, 1)),
        ("K-nearest neighbours", other(Regressor::Neighbours)),
        ("Support vector regressor", other(Regressor::SupportVectors)),
        ("Linear regression", other(Regressor::Linear)),
        ("Ridge", other(Regressor::Ridge)),
    ]
}

/// Cross-validation as in the paper, whose folds mix the goals of a file.
fn second_table(solvers: &[String], goals: &[Goal], seed: u64) -> Result<String> {
    let mut table = format!("Table 2\n\n| | Time | nDCG | R² | MAE | Regression error |\n|{}\n", " --- |".repeat(6));
    let all: Vec<_> = goals.iter().map(|goal| references(&goal.sample, seed)).collect();
    for which in 0..3 {
        table +=
            &quality(all[0][which].0, goals, &all.iter().map(|three| three[which].1.clone()).collect::<Vec<_>>(), None);
    }
    let mut folds: Vec<usize> = (0..goals.len()).map(|at| at % FOLDS).collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut folds);
    let truth: Vec<Vec<f32>> = goals.iter().map(|goal| goal.sample.costs(LIMIT)).collect();
    for (name, model) in models(solvers, seed) {
        let mut predicted = vec![Vec::new(); goals.len()];
        for fold in 0..FOLDS {
            let (held, kept): (Vec<usize>, Vec<usize>) = (0..goals.len()).partition(|&at| folds[at] == fold);
            let known: Vec<Sample> = kept.iter().map(|&at| goals[at].sample.clone()).collect();
            let asked: Vec<Vec<f32>> = held.iter().map(|&at| goals[at].sample.features.clone()).collect();
            held.iter().zip(model(&known, &asked)?).for_each(|(&at, costs)| predicted[at] = costs);
        }
        let orders: Vec<_> = predicted.iter().map(|costs| vec![order(costs)]).collect();
        table += &quality(name, goals, &orders, Some(r_squared(&predicted, &truth)));
    }
    Ok(table + "\n")
}

/// Algorithm 1 on recorded answers.
fn where4(ranker: &Ranker, presolver: usize, sample: &Sample, threshold: f32) -> Try {
    let first = sample.answers[presolver];
    if first.is_valid() && first.seconds <= PRESOLVING {
        return (true, first.seconds);
    }
    let costs = ranker.predict(&sample.features);
    let (proved, seconds) =
        in_turn(sample, &order(&costs).into_iter().filter(|&solver| costs[solver] <= threshold).collect::<Vec<_>>());
    (proved, first.seconds.min(PRESOLVING) + seconds)
}

/// The scheduler's mean seconds for a proof, when each training file is scheduled by a model that has not seen it.
fn validation(goals: &[Goal], seed: u64) -> f32 {
    let files: Vec<&[Goal]> = goals.chunk_by(|a, b| a.file == b.file).collect();
    let part = |fold, held| {
        files
            .iter()
            .enumerate()
            .filter(|(at, _)| (at % FOLDS == fold) == held)
            .flat_map(|(_, file)| *file)
            .collect::<Vec<_>>()
    };
    mean((0..FOLDS).flat_map(|fold| {
        let seconds = Scheduler::fit(&part(fold, false), seed).seconds(&part(fold, true), true);
        part(fold, true).into_iter().zip(seconds).filter(|(goal, _)| goal.is_provable()).map(|(_, seconds)| seconds)
    }))
}

/// Tables 1 to 3 in Markdown, from the folder that holds the authors' `whygoal_*.csv` files. Table 3 also
/// has proofmend's scheduler. With `validate`, only that scheduler is measured, on the training split.
pub fn tables(folder: &Path, seed: u64, validate: bool) -> Result<String> {
    let (solvers, training) = data::read(&folder.join("whygoal_valid_test.csv"))?;
    if validate {
        return Ok(format!("{:.3} s for a proof\n", validation(&training, seed)));
    }
    let [(_, all), (_, test)] =
        [data::read(&folder.join("whygoal_stats.csv"))?, data::read(&folder.join("whygoal_test.csv"))?];
    let best = all.iter().map(|goal| in_turn(&goal.sample, &order(&goal.sample.costs(LIMIT)))).collect();
    let mut text = coverage_table("Table 1", &solvers, &all, &[("Choose single".to_owned(), best)]);
    text += &second_table(&solvers, &training, seed)?;

    // The paper takes the pre-solver from Table 1.
    let proofs = |&solver: &usize| all.iter().filter(|goal| goal.sample.answers[solver].is_valid()).count();
    let (presolver, mut rows) = ((0..solvers.len()).max_by_key(proofs).unwrap_or(0), Vec::new());
    let ranker = Ranker::fit(
        &solvers,
        &training.iter().map(|goal| goal.sample.clone()).collect::<Vec<_>>(),
        LIMIT,
        CHOSEN,
        seed,
    );
    let scheduler = Scheduler::fit(&training.iter().collect::<Vec<_>>(), seed);
    for (name, siblings) in [("proofmend's scheduler", true), ("The same without siblings", false)] {
        let seconds = scheduler.seconds(&test.iter().collect::<Vec<_>>(), siblings);
        rows.push((name.to_owned(), test.iter().map(Goal::is_provable).zip(seconds).collect()));
    }
    for (name, threshold) in
        [("Where4".to_owned(), f32::INFINITY), (format!("Where4, threshold {THRESHOLD}"), THRESHOLD)]
    {
        rows.push((name, test.iter().map(|goal| where4(&ranker, presolver, &goal.sample, threshold)).collect()));
    }
    let orders: Vec<_> = test.iter().map(|goal| references(&goal.sample, seed)).collect();
    for which in 0..3 {
        let seconds = test
            .iter()
            .zip(&orders)
            .map(|(goal, three)| mean(three[which].1.iter().map(|order| in_turn(&goal.sample, order).1)));
        rows.push((orders[0][which].0.to_owned(), test.iter().map(Goal::is_provable).zip(seconds).collect()));
    }
    write!(text, "{}", coverage_table("Table 3", &solvers, &test, &rows))?;
    Ok(text)
}

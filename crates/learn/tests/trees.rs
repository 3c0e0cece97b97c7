//! Forests, rates and rankings, on data whose truth is known.

use proofmend_learn::ranking::{displacement, ndcg, order, r_squared};
use proofmend_learn::regress::Regressor;
use proofmend_learn::{Forest, Observation, Rates};

fn inputs(count: usize) -> Vec<Vec<f32>> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..count).map(|_| vec![random.f32(), random.f32(), 7.0]).collect()
}

#[test]
fn every_regressor_fits_two_outputs_at_once() {
    let all = inputs(400);
    let outputs: Vec<Vec<f32>> = all.iter().map(|row| vec![4.0 * row[0], 1.0 - 3.0 * row[1]]).collect();
    let (known, asked) = all.split_at(300);
    let forest = Forest::fit(known, &outputs[..300], &[1.0; 300], 20, 1);
    let mut answers = vec![asked.iter().map(|row| forest.predict(row)).collect()];
    let others = [Regressor::Neighbours, Regressor::SupportVectors, Regressor::Linear, Regressor::Ridge];
    answers.extend(others.map(|regressor| regressor.predict(known, &outputs[..300], asked).unwrap()));
    for answer in answers {
        assert!(r_squared(&answer, &outputs[300..]) > 0.95);
    }
}

#[test]
fn a_heavy_sample_counts_for_more() {
    let forest = Forest::fit(&[vec![0.0], vec![0.0]], &[vec![0.0], vec![4.0]], &[1.0, 3.0], 1, 1);
    assert_eq!(forest.predict(&[0.0]), [3.0]);
}

#[test]
fn rates_are_recovered_from_attempts_that_were_cut_short() {
    let mut random = fastrand::Rng::with_seed(2);
    let observe = |(group, features): (usize, Vec<f32>)| {
        let needed = -random.f32().ln() / if features[0] < 0.5 { 0.2 } else { 5.0 };
        Observation { features, prior: 0.0, seconds: needed.min(1.0), success: needed <= 1.0, group: group as u64 }
    };
    let seen: Vec<Observation> = inputs(6000).into_iter().enumerate().map(observe).collect();
    let (rates, losses) = Rates::default().extended(&seen, 1);
    assert!(losses.last() < losses.first());
    for (feature, truth) in [(0.2, 0.2), (0.8, 5.0)] {
        let ratio = rates.predict(&[feature, 0.5, 7.0], 0.0) / truth;
        assert!((0.7..1.4).contains(&ratio), "{ratio}");
    }
}

#[test]
fn rankings_score_between_the_best_and_its_reverse() {
    let best = order(&[5.0, 1.0, 7.0, 2.0, 9.0, 8.0, 3.0, 4.0]);
    let worst: Vec<usize> = best.iter().rev().copied().collect();
    assert_eq!(best, [1, 3, 6, 7, 0, 2, 5, 4]);
    assert_eq!([ndcg(&best, &best), ndcg(&worst, &best)], [1.0, 0.0]);
    assert_eq!([displacement(&best, &best), displacement(&worst, &best)], [0.0, 4.0]);
}

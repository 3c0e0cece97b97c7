//! The order of time slices, under rates that are given.

use proofmend_search::portfolio::{Portfolio, Slice};

#[test]
fn lanes_take_turns_as_their_rates_fall_and_closed_ones_drop_out() {
    let (mut portfolio, mut taken) = (Portfolio::new(3, 0.1), Vec::new());
    for _ in 0..6 {
        let (slice, _) = portfolio.rank(|slice| [3.0, 0.95, 0.9][slice.lane] / (slice.from + 0.1), |_| 0.0)[0];
        portfolio.failed(slice, slice.until - slice.from, slice.lane == 1);
        taken.push((slice.lane, slice.until));
    }
    assert_eq!(taken, [(0, 0.1), (0, 0.2), (0, 0.4), (1, 0.1), (2, 0.1), (0, 0.8)]);
}

#[test]
fn a_slow_starter_is_valued_by_what_follows_and_setup_counts() {
    let rate = |slice: Slice| match slice.lane {
        0 if slice.from == 0.0 => 0.0,
        0 => 100.0,
        _ => 1.0,
    };
    let ranked = Portfolio::new(2, 0.1).rank(rate, |_| 0.0);
    assert!(ranked[0].0.lane == 0 && (ranked[0].1 - 0.11).abs() < 0.001 && (ranked[1].1 - 1.0).abs() < 0.001);
    assert_eq!(Portfolio::new(2, 0.1).rank(rate, |lane| [2.0, 0.0][lane])[0].0.lane, 1);
}

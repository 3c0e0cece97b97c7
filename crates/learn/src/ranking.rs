//! Rankings by cost, and how near a predicted one is to the true one.

/// The positions of `costs`, the cheapest first.
pub fn order(costs: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..costs.len()).collect();
    order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    order
}

fn place(item: usize, ranking: &[usize]) -> usize {
    ranking.iter().position(|&other| other == item).expect("both rankings hold the same items")
}

/// Normalised discounted cumulative gain, stretched so that the reverse of `truth` gets 0.
///
/// The relevance of an item is the number of those that truly rank below it.
pub fn ndcg(predicted: &[usize], truth: &[usize]) -> f32 {
    let gain = |ranking: &mut dyn Iterator<Item = &usize>| -> f32 {
        let relevance = ranking.map(|&item| (truth.len() - 1 - place(item, truth)) as f32);
        relevance.enumerate().map(|(at, relevance)| (relevance.exp2() - 1.0) / (at as f32 + 2.0).log2()).sum()
    };
    let worst = gain(&mut truth.iter().rev());
    (gain(&mut predicted.iter()) - worst) / (gain(&mut truth.iter()) - worst)
}

/// The mean distance between an item's places in the two rankings: Where4's MAE.
pub fn displacement(predicted: &[usize], truth: &[usize]) -> f32 {
    let distances = predicted.iter().enumerate().map(|(at, &item)| at.abs_diff(place(item, truth)));
    distances.sum::<usize>() as f32 / truth.len() as f32
}

/// The coefficient of determination, averaged over the outputs.
pub fn r_squared(predicted: &[Vec<f32>], truth: &[Vec<f32>]) -> f32 {
    let outputs = truth.first().map_or(0, Vec::len);
    let one = |output: usize| {
        let mean = truth.iter().map(|row| row[output]).sum::<f32>() / truth.len() as f32;
        let error: f32 = predicted.iter().zip(truth).map(|(guess, row)| (guess[output] - row[output]).powi(2)).sum();
        1.0 - error / truth.iter().map(|row| (row[output] - mean).powi(2)).sum::<f32>()
    };
    (0..outputs).map(one).sum::<f32>() / outputs as f32
}

/// The standard deviation.
pub fn spread(values: &[f32]) -> f32 {
    let mean = values.iter().sum::<f32>() / values.len() as f32;
    (values.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32).sqrt()
}

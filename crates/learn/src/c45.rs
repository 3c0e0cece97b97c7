//! Quinlan's C4.5 on numbers: cuts by gain ratio, with the correction of its release 8 for the choice of a bound.

use crate::Tree;

/// A tree that sorts rows by their class, and how many leaves it has. Each leaf holds its own number.
///
/// It has at most `depth` tests on a path, and `least` rows in a leaf.
pub fn c45(rows: &[(&[f32], usize)], depth: usize, least: usize) -> (Tree, usize) {
    let mut leaves = 0;
    (grow(rows, depth, least, &mut leaves), leaves)
}

fn grow(rows: &[(&[f32], usize)], depth: usize, least: usize, leaves: &mut usize) -> Tree {
    let features = rows.first().filter(|_| depth > 0).map_or(0, |row| row.0.len());
    let cuts: Vec<Cut> = (0..features).filter_map(|feature| best_cut(rows, feature, least)).collect();
    // A lopsided cut has a high ratio for little gain, so only those of at least average gain compete.
    let average = cuts.iter().map(|cut| cut.gain).sum::<f32>() / cuts.len() as f32;
    let best = cuts.iter().filter(|cut| cut.gain >= average - 1e-6).min_by(|a, b| b.ratio.total_cmp(&a.ratio));
    let Some(&Cut { feature, at_most, .. }) = best else {
        *leaves += 1;
        return Tree::Leaf(vec![(*leaves - 1) as f32]);
    };
    let (low, high): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.0[feature] <= at_most);
    let [then, otherwise] = [low, high].map(|rows| Box::new(grow(&rows, depth - 1, least, leaves)));
    Tree::Split { feature, at_most, then, otherwise }
}

struct Cut {
    feature: usize,
    at_most: f32,
    gain: f32,
    ratio: f32,
}

/// The bits that it takes to give each row's class.
fn information(counts: &[f32]) -> f32 {
    let total: f32 = counts.iter().sum();
    counts.iter().filter(|&&count| count > 0.0).map(|count| count * (total / count).log2()).sum()
}

fn best_cut(rows: &[(&[f32], usize)], feature: usize, least: usize) -> Option<Cut> {
    let mut sorted: Vec<(f32, usize)> = rows.iter().map(|row| (row.0[feature], row.1)).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut high = vec![0.0; 1 + sorted.iter().map(|row| row.1).max()?];
    sorted.iter().for_each(|row| high[row.1] += 1.0);
    let (mut low, before, mut cuts) = (vec![0.0; high.len()], information(&high), Vec::new());
    for (size, pair) in (1..).zip(sorted.windows(2)) {
        (low[pair[0].1], high[pair[0].1]) = (low[pair[0].1] + 1.0, high[pair[0].1] - 1.0);
        if pair[0].0 < pair[1].0 && size >= least && rows.len() - size >= least {
            cuts.push((before - information(&low) - information(&high), size, pair[0].0.midpoint(pair[1].0)));
        }
    }
    let &(gain, size, at_most) = cuts.iter().max_by(|a, b| a.0.total_cmp(&b.0))?;
    let gain = gain - (cuts.len() as f32).log2();
    (gain > 1e-4).then(|| Cut {
        feature,
        at_most,
        gain,
        ratio: gain / information(&[size as f32, (rows.len() - size) as f32]),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_telling_feature_is_cut_and_noise_is_not() {
        let points: Vec<[f32; 2]> = (0..40).map(|n| [(n * 7 % 40) as f32, n as f32]).collect();
        let rows: Vec<(&[f32], usize)> =
            points.iter().map(|point| (&point[..], usize::from(point[1] >= 30.0))).collect();
        let (tree, leaves) = c45(&rows, 20, 2);
        assert!(matches!(tree, Tree::Split { feature: 1, at_most: 29.5, .. }) && leaves == 2, "{tree:?}");
        assert_eq!(c45(&rows, 0, 2).1, 1);
    }
}

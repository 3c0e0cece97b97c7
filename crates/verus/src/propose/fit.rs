//! Exact linear relations among columns of numbers.
//!
//! The elimination runs modulo a large prime, so nothing overflows, and small fractions are read back from it.

const PRIME: u128 = (1 << 61) - 1;
/// The largest coefficient that is believed.
const LARGEST: i128 = 100_000;

fn times(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    let folded = (product & PRIME) + (product >> 61);
    (if folded >= PRIME { folded - PRIME } else { folded }) as u64
}

fn inverse(value: u64) -> u64 {
    (0..61).rev().fold(1, |power, bit| times(times(power, power), if (PRIME - 2) >> bit & 1 == 1 { value } else { 1 }))
}

/// The residues of a column.
pub fn residues(column: impl IntoIterator<Item = i128>) -> Vec<u64> {
    column.into_iter().map(|value| value.rem_euclid(PRIME as i128) as u64).collect()
}

pub fn product(a: &[u64], b: &[u64]) -> Vec<u64> {
    a.iter().zip(b).map(|(a, b)| times(*a, *b)).collect()
}

/// The columns seen so far that do not depend on those before them.
#[derive(Default, Clone)]
pub struct Basis {
    /// For each: its first row that is not zero, its reduced values, and how it is made of the columns.
    reduced: Vec<(usize, Vec<u64>, Vec<u64>)>,
    count: usize,
}

impl Basis {
    /// Takes one more column. If it depends on earlier ones, gives whole coefficients for all columns so far whose
    /// combination is zero, with a positive one last; they are empty if they are not small.
    pub fn add(&mut self, mut column: Vec<u64>) -> Option<Vec<i128>> {
        self.count += 1;
        let mut recipe = vec![0; self.count];
        recipe[self.count - 1] = 1;
        for (pivot, values, made) in &self.reduced {
            let factor = PRIME as u64 - column[*pivot];
            for (own, other) in column.iter_mut().zip(values).chain(recipe.iter_mut().zip(made)) {
                *own = (*own + times(factor, *other)) % PRIME as u64;
            }
        }
        let Some(pivot) = column.iter().position(|&value| value != 0) else {
            let signed = |value: u64| {
                if u128::from(value) > PRIME / 2 { i128::from(value) - PRIME as i128 } else { value.into() }
            };
            let scaled = |scale: u64| recipe.iter().map(|&value| signed(times(value, scale))).collect::<Vec<_>>();
            return Some(
                (1..=12).map(scaled).find(|all| all.iter().all(|value| value.abs() <= LARGEST)).unwrap_or_default(),
            );
        };
        let scale = inverse(column[pivot]);
        column.iter_mut().chain(&mut recipe).for_each(|value| *value = times(*value, scale));
        self.reduced.push((pivot, column, recipe));
        None
    }

    pub fn rank(&self) -> usize {
        self.reduced.len()
    }
}

#[cfg(test)]
mod tests {
    use super::{Basis, residues};

    #[test]
    fn a_planted_relation_is_found() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (a, b, c) = (random.i128(-50..50), random.i128(-50..50), random.i128(-50..50));
            let rows: Vec<(i128, i128)> = (0..20).map(|_| (random.i128(-9..9), random.i128(0..1 << 90))).collect();
            let mut basis = Basis::default();
            assert_eq!(basis.add(residues(rows.iter().map(|_| 1))), None);
            assert_eq!(basis.add(residues(rows.iter().map(|row| row.0))), None);
            assert_eq!(basis.add(residues(rows.iter().map(|row| row.1))), None);
            assert_eq!(
                basis.add(residues(rows.iter().map(|row| a + b * row.0 + c * row.1))),
                Some(vec![-a, -b, -c, 1])
            );
        }
    }
}

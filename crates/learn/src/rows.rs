//! Weights as rows of one width, kept on disk at half precision.

use std::ops::{Deref, DerefMut};

use half::f16;
use half::slice::HalfFloatSliceExt;
use serde::{Deserialize, Serialize};

pub const WIDTH: usize = 32;

pub type Row = [f32; WIDTH];

/// A table of weights.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Vec<u8>", try_from = "Vec<u8>")]
pub struct Rows(pub Vec<Row>);

impl Rows {
    /// `zeros` rows of zeros, then `drawn` rows of numbers up to `scale` in size.
    pub fn new(zeros: usize, drawn: usize, scale: f32, random: &mut fastrand::Rng) -> Self {
        let mut rows = vec![[0.0; WIDTH]; zeros];
        rows.extend((0..drawn).map(|_| std::array::from_fn(|_| 2.0 * scale * (random.f32() - 0.5))));
        Self(rows)
    }

    /// One step of AdaGrad on the `chosen` rows, each with its share of `gradient`. `squares` has
    /// one sum for each row.
    pub fn descend(
        &mut self,
        squares: &mut [f32],
        chosen: impl IntoIterator<Item = (usize, f32)>,
        gradient: &Row,
        rate: f32,
    ) {
        let square = dot(gradient, gradient) / WIDTH as f32;
        for (row, share) in chosen {
            squares[row] += square * share * share;
            add_scaled(&mut self.0[row], -rate * share / squares[row].sqrt(), gradient);
        }
    }
}

impl Deref for Rows {
    type Target = [Row];

    fn deref(&self) -> &[Row] {
        &self.0
    }
}

impl DerefMut for Rows {
    fn deref_mut(&mut self) -> &mut [Row] {
        &mut self.0
    }
}

impl From<Rows> for Vec<u8> {
    fn from(rows: Rows) -> Self {
        rows.as_flattened().iter().flat_map(|&weight| f16::from_f32(weight).to_le_bytes()).collect()
    }
}

impl TryFrom<Vec<u8>> for Rows {
    type Error = &'static str;

    fn try_from(bytes: Vec<u8>) -> Result<Self, Self::Error> {
        let halves: Vec<f16> = bytes.as_chunks().0.iter().map(|&pair| f16::from_le_bytes(pair)).collect();
        if !halves.len().is_multiple_of(WIDTH) || !halves.iter().all(|weight| weight.is_finite()) {
            return Err("the weights are damaged");
        }
        let mut rows = vec![[0.0; WIDTH]; halves.len() / WIDTH];
        halves.convert_to_f32_slice(rows.as_flattened_mut());
        Ok(Self(rows))
    }
}

pub fn dot(a: &Row, b: &Row) -> f32 {
    let mut lanes = [0.0; 8];
    for (a, b) in a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0) {
        (0..8).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
    }
    lanes.iter().sum()
}

pub fn add_scaled(sum: &mut Row, scale: f32, row: &Row) {
    sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += scale * value);
}

/// Clears the slopes of the units that a rectifier switched off.
pub fn rectify(gradient: &mut Row, hidden: &Row) {
    gradient.iter_mut().zip(hidden).for_each(|(slope, &value)| *slope = if value > 0.0 { *slope } else { 0.0 });
}

/// The logistic function.
pub fn sigmoid(score: f32) -> f32 {
    1.0 / (1.0 + (-score).exp())
}

//! Adam.

/// The decay of the mean and of the square of the gradient.
const DECAY: [f32; 2] = [0.9, 0.99];

/// Moves each weight by one step. `moments` keeps the mean and the mean square of its slopes.
pub fn descend(weights: &mut [f32], moments: &mut [[f32; 2]], gradient: &[f32], rate: f32) {
    for ((weight, [mean, square]), slope) in weights.iter_mut().zip(moments).zip(gradient) {
        // The tiny term keeps the moments of rare inputs from decaying into slow subnormal numbers.
        *mean = DECAY[0] * *mean + (1.0 - DECAY[0]) * slope + 1e-20;
        *square = DECAY[1] * *square + (1.0 - DECAY[1]) * slope * slope + 1e-20;
        *weight -= rate * *mean / (square.sqrt() + 1e-4);
    }
}

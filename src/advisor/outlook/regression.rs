//! Weighted least squares, pulled gently towards zero.

/// Rows are summed in single precision, which is quicker, and moved to double after this many.
const BATCH: usize = 256;
/// Each weight is held back as if this many rows had shown it to be zero.
const RESTRAINT: f64 = 10.0;

/// The running sums from which `N` weights are solved.
pub struct LeastSquares<const N: usize> {
    gram: [[f64; N]; N],
    /// The features and the weight of each row that is not yet in `gram`.
    batch: Vec<([f32; N], f32)>,
    moment: [f64; N],
    rows: u32,
}

impl<const N: usize> LeastSquares<N> {
    pub fn new() -> Self {
        Self { gram: [[0.0; N]; N], batch: Vec::with_capacity(BATCH), moment: [0.0; N], rows: 0 }
    }

    pub fn add(&mut self, features: &[f32; N], target: f32, weight: f32) {
        for (moment, feature) in self.moment.iter_mut().zip(features) {
            *moment += f64::from(weight * feature * target);
        }
        self.batch.push((*features, weight));
        self.rows += 1;
        if self.batch.len() == BATCH {
            self.close_batch();
        }
    }

    /// Sums two lines of the matrix at a time, which then stay in registers.
    fn close_batch(&mut self) {
        const { assert!(N.is_multiple_of(2)) };
        for first in (0..N).step_by(2) {
            let (mut upper, mut lower) = ([0.0_f32; N], [0.0_f32; N]);
            for (features, weight) in &self.batch {
                let (upper_weight, lower_weight) = (weight * features[first], weight * features[first + 1]);
                for column in 0..N {
                    upper[column] += upper_weight * features[column];
                    lower[column] += lower_weight * features[column];
                }
            }
            let sums = self.gram[first..first + 2].as_flattened_mut();
            sums.iter_mut().zip([upper, lower].as_flattened()).for_each(|(sum, part)| *sum += f64::from(*part));
        }
        self.batch.clear();
    }

    pub fn solve(mut self) -> [f32; N] {
        self.close_batch();
        let restraint = (RESTRAINT / f64::from(self.rows.max(1))).max(1e-4);
        let penalties = std::array::from_fn(|index| self.gram[index][index] * restraint + 1e-9);
        self.solve_towards(&[0.0; N], &penalties)
    }

    /// Each weight is drawn to its `anchor` as if by a row of its `penalty`, which must be positive.
    pub fn solve_towards(mut self, anchors: &[f32; N], penalties: &[f64; N]) -> [f32; N] {
        self.close_batch();
        for (index, (anchor, penalty)) in anchors.iter().zip(penalties).enumerate() {
            self.gram[index][index] += penalty;
            self.moment[index] += penalty * f64::from(*anchor);
        }
        // Gauss-Jordan elimination needs no pivoting once the diagonal is strengthened.
        for pivot in 0..N {
            let (pivot_row, pivot_moment) = (self.gram[pivot], self.moment[pivot]);
            for index in (0..N).filter(|index| *index != pivot) {
                let factor = self.gram[index][pivot] / pivot_row[pivot];
                self.moment[index] -= factor * pivot_moment;
                for (value, subtrahend) in self.gram[index].iter_mut().zip(pivot_row) {
                    *value -= factor * subtrahend;
                }
            }
        }
        std::array::from_fn(|index| (self.moment[index] / self.gram[index][index]) as f32)
    }
}

pub fn dot<const N: usize>(weights: &[f32; N], features: &[f32; N]) -> f32 {
    weights.iter().zip(features).map(|(weight, feature)| weight * feature).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_recovers_the_weights_and_ignores_a_feature_that_never_varies() {
        let mut squares = LeastSquares::new();
        for row in 0..10_000 {
            let (wave, ramp) = ((row as f32).sin(), (row % 7) as f32 - 3.0);
            squares.add(&[1.0, wave, ramp, 0.0], 0.5 + 2.0 * wave - ramp, 1.0);
        }
        for (found, expected) in squares.solve().into_iter().zip([0.5, 2.0, -1.0, 0.0]) {
            assert!((found - expected).abs() < 0.01, "{found} for {expected}");
        }
    }
}

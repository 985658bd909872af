//! Weighted least squares, pulled gently towards zero.

/// The running sums from which `N` weights are solved.
pub struct LeastSquares<const N: usize> {
    gram: [[f64; N]; N],
    moment: [f64; N],
    rows: f64,
}

/// Each weight is held back as if this many rows had shown it to be zero.
const RESTRAINT: f64 = 10.0;

impl<const N: usize> LeastSquares<N> {
    pub fn new() -> Self {
        Self { gram: [[0.0; N]; N], moment: [0.0; N], rows: 0.0 }
    }

    pub fn add(&mut self, features: &[f32; N], target: f32, weight: f32) {
        let features = features.map(f64::from);
        for ((row, moment), feature) in self.gram.iter_mut().zip(&mut self.moment).zip(features) {
            let weighted = f64::from(weight) * feature;
            *moment += weighted * f64::from(target);
            for (sum, other) in row.iter_mut().zip(features) {
                *sum += weighted * other;
            }
        }
        self.rows += 1.0;
    }

    /// Gauss-Jordan elimination, which needs no pivoting once the diagonal is strengthened.
    pub fn solve(mut self) -> [f32; N] {
        for (index, row) in self.gram.iter_mut().enumerate() {
            row[index] = row[index] * (1.0 + RESTRAINT / self.rows.max(1.0)) + 1e-9;
        }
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

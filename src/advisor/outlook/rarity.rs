//! How rarely a quantity exceeds each value, from weighted examples.

use bincode::{Decode, Encode};

const BINS: usize = 96;
/// Surprises are counted in bins that widen towards the tail.
const BINS_PER_ROOT: f32 = 8.0;
const BINS_BELOW_ZERO: f32 = 16.0;
/// Real examples are padded with this many imagined ones.
const IMAGINED_SURPRISES: f32 = 20.0;
const IMAGINED_HEIGHTS: f32 = 1.0;
/// In bins, to either side.
const WIDEST_BLUR: f32 = 8.0;

/// Bends a value so that steps near zero are fine and those far out are coarse.
pub fn bend(value: f32) -> f32 {
    ((1.0 + value.abs()).sqrt() - 1.0).copysign(value)
}

/// The inverse of [`bend`].
pub fn unbend(root: f32) -> f32 {
    ((1.0 + root.abs()).powi(2) - 1.0).copysign(root)
}

/// What kind of value is counted.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub enum Quantity {
    /// A difference in units of its usual size. It is imagined to follow a bell with heavy tails.
    Surprise,
    /// A height from zero to `top`. Any is imagined to be as likely as another.
    Height { top: f32 },
}

impl Quantity {
    fn bin_of(self, value: f32) -> f32 {
        let bin = match self {
            Self::Surprise => bend(value) * BINS_PER_ROOT + BINS_BELOW_ZERO,
            Self::Height { top } => value / top * BINS as f32,
        };
        bin.clamp(0.0, BINS as f32 - 1e-3)
    }

    fn imagined_in(self, bin: usize) -> f32 {
        match self {
            Self::Surprise => {
                let [from, to] = [bin, bin + 1].map(|edge| unbend((edge as f32 - BINS_BELOW_ZERO) / BINS_PER_ROOT));
                // Student's t with 4 degrees of freedom.
                IMAGINED_SURPRISES * 0.375 * (to - from) / (1.0 + f32::midpoint(from, to).powi(2) / 4.0).powf(2.5)
            }
            Self::Height { .. } => IMAGINED_HEIGHTS / BINS as f32,
        }
    }
}

/// The logarithm of the odds of exceeding each bin's lower edge.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Rarity {
    quantity: Quantity,
    log_odds: Box<[f32; BINS + 1]>,
}

impl Rarity {
    /// From values and their weights.
    pub fn of(quantity: Quantity, examples: impl Iterator<Item = (f32, f32)>) -> Self {
        let mut counts = [0.0; BINS];
        examples.for_each(|(value, weight)| counts[quantity.bin_of(value) as usize] += weight);
        let blurred = blur(&counts);
        let counts: [f32; BINS] = std::array::from_fn(|bin| blurred[bin] + quantity.imagined_in(bin));
        let log_odds = |bin: usize| {
            let (below, above) = counts.split_at(bin);
            ((above.iter().sum::<f32>() + 1e-4) / (below.iter().sum::<f32>() + 1e-2)).ln()
        };
        Self { quantity, log_odds: Box::new(std::array::from_fn(log_odds)) }
    }

    /// The logarithm of the odds of exceeding `value`.
    pub fn log_odds(&self, value: f32) -> f32 {
        let position = self.quantity.bin_of(value);
        let bin = position as usize;
        self.log_odds[bin] + (self.log_odds[bin + 1] - self.log_odds[bin]) * (position - bin as f32)
    }
}

/// Spreads each bin over its neighbours, the wider the fewer it holds: one rare spike says little
/// about the exact size of the next.
fn blur(counts: &[f32; BINS]) -> [f32; BINS] {
    let mut blurred = [0.0; BINS];
    for (bin, count) in counts.iter().copied().enumerate().filter(|(_, count)| *count > 0.0) {
        let reach = (WIDEST_BLUR / (1.0 + count).sqrt()) as usize;
        let around = bin.saturating_sub(reach)..(bin + reach + 1).min(BINS);
        let nearness = |other: usize| (reach + 1 - other.abs_diff(bin)) as f32;
        let total: f32 = around.clone().map(nearness).sum();
        for other in around {
            blurred[other] += count * nearness(other) / total;
        }
    }
    blurred
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_one_in_ten_exceeds_has_odds_of_one_to_nine() {
        let rarity = Rarity::of(Quantity::Surprise, (0..10_000).map(|index| (index as f32 / 1000.0, 1.0)));
        assert!((rarity.log_odds(9.0).exp() - 1.0 / 9.0).abs() < 0.03);
        assert!(rarity.log_odds(50.0) < -12.0);
    }
}

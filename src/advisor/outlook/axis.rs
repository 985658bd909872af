//! The scale on which loads are compared.

use bincode::{Decode, Encode};

use crate::advisor::demand::level_of;

/// Loads well under this part of the mean are all much the same to a scaler.
const CUSHION: f64 = 0.3;
/// The square of half the width of the bend at the cushion.
const BEND: f32 = 0.48;

/// Levels, the logarithms of loads, bent so that a step from nothing to next to nothing is small.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Axis {
    cushion: f32,
}

impl Axis {
    /// The axis of a series with this mean load.
    pub fn around(mean_load: f64) -> Self {
        Self { cushion: level_of(mean_load * CUSHION) }
    }

    /// The axis on which loads `factor` times as large have the same heights.
    pub fn times(self, factor: f64) -> Self {
        Self { cushion: self.cushion + factor.ln() as f32 }
    }

    /// Always above zero, and for high loads close to the level over the cushion.
    pub fn height(self, level: f32) -> f32 {
        let half = (level - self.cushion) / 2.0;
        half + (half * half + BEND).sqrt()
    }

    pub fn level(self, height: f32) -> f32 {
        let height = height.max(0.01);
        self.cushion + height - BEND / height
    }

    pub fn load(self, height: f32) -> f32 {
        self.level(height).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_height_gives_its_level_back() {
        let axis = Axis::around(100.0);
        for level in [-3.0, 0.0, 3.4, 9.0] {
            assert!((axis.level(axis.height(level)) - level).abs() < 1e-3, "{level}");
        }
    }
}

//! The membership functions. On each axis the sets are evenly spaced triangles, and the outer two stay at 1.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

/// A set on the CPU or packet axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Level {
    /// Peaks at 0.
    #[strum(to_string = "very low")]
    VeryLow,
    /// Peaks at 0.25.
    Low,
    /// Peaks at 0.5.
    Medium,
    /// Peaks at 0.75.
    High,
    /// Peaks at 1.
    #[strum(to_string = "very high")]
    VeryHigh,
}

/// A set on the replica axis, which runs from 1 to the maximum.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Fleet {
    /// Holds fully in the first quarter.
    Low,
    /// Peaks in the middle.
    Medium,
    /// Holds fully in the last quarter.
    High,
}

/// A set on the output axis, which runs from -K to K.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    /// Holds fully up to -3K/4.
    #[strum(to_string = "remove many")]
    HighDecrement,
    /// Peaks at -K/2.
    #[strum(to_string = "remove some")]
    MediumDecrement,
    /// Peaks at -K/4.
    #[strum(to_string = "remove a few")]
    LowDecrement,
    /// Peaks at 0.
    #[strum(to_string = "hold")]
    Zero,
    /// Peaks at K/4.
    #[strum(to_string = "add a few")]
    LowIncrement,
    /// Peaks at K/2.
    #[strum(to_string = "add some")]
    MediumIncrement,
    /// Holds fully from 3K/4.
    #[strum(to_string = "add many")]
    HighIncrement,
}

/// The two sets around `position`, with their degrees, on an axis where set `i` peaks at `i`.
fn around<T: VariantArray + Copy>(position: f64) -> [(T, f64); 2] {
    let last = T::VARIANTS.len() - 1;
    let position = position.clamp(0.0, last as f64);
    let below = (position as usize).min(last - 1);
    let rise = position - below as f64;
    [(T::VARIANTS[below], 1.0 - rise), (T::VARIANTS[below + 1], rise)]
}

fn degree_of<T: PartialEq + Copy>(set: T, around: [(T, f64); 2]) -> f64 {
    around.into_iter().find(|(other, _)| *other == set).map_or(0.0, |(_, degree)| degree)
}

impl Level {
    /// Its name in a rules file.
    pub fn code(self) -> &'static str {
        ["VL", "L", "M", "H", "VH"][self as usize]
    }

    /// The degree to which `x` belongs to this set.
    pub fn membership(self, x: f64) -> f64 {
        degree_of(self, Self::around(x))
    }

    pub(super) fn around(x: f64) -> [(Self, f64); 2] {
        around(4.0 * x)
    }
}

impl Fleet {
    /// Its name in a rules file.
    pub fn code(self) -> &'static str {
        ["L", "M", "H"][self as usize]
    }

    /// The degree to which `replicas` belongs to this set, on an axis that ends at `max_replicas`.
    pub fn membership(self, replicas: f64, max_replicas: u32) -> f64 {
        degree_of(self, Self::around(replicas, max_replicas))
    }

    pub(super) fn around(replicas: f64, max_replicas: u32) -> [(Self, f64); 2] {
        around(4.0 * (replicas - 1.0) / f64::from(max_replicas.max(2) - 1) - 1.0)
    }
}

impl Change {
    /// Its name in a rules file.
    pub fn code(self) -> &'static str {
        ["HD", "MD", "LD", "Z", "LI", "MI", "HI"][self as usize]
    }

    /// The degree to which `delta` belongs to this set, on an axis that ends at `max_step`.
    pub fn membership(self, delta: f64, max_step: u32) -> f64 {
        degree_of(self, around(4.0 * delta / f64::from(max_step) + 3.0))
    }

    /// The exact centroid of the union of the sets, each clipped at its height.
    ///
    /// Only neighbours overlap, so the union is the sum of the clipped sets less each overlap, and
    /// each of those has a closed form. Positions are in units of K/4, which puts the peaks at -3..=3.
    pub(super) fn centroid(heights: [f64; 7], max_step: u32) -> f64 {
        let overlap = |outer: f64, inner: f64| {
            let height = outer.min(inner).min(0.5);
            height * (1.0 - height)
        };
        // Each half is summed by the same steps, so that a symmetric set gives exactly zero.
        let half = |[zero, low, medium, high]: [f64; 4]| {
            let shoulder = high * (2.0 - high / 2.0);
            let pieces = [
                (-overlap(low, zero), 0.5),
                (low * (2.0 - low), 1.0),
                (-overlap(medium, low), 1.5),
                (medium * (2.0 - medium), 2.0),
                (-overlap(high, medium), 2.5),
                (shoulder, 3.0),
            ];
            let shoulder_lean = high / 2.0 - (1.0 - (1.0 - high).powi(3)) / 6.0;
            pieces.iter().fold((0.0, shoulder_lean), |(area, moment), (piece, at)| (area + piece, moment + piece * at))
        };
        let [hd, md, ld, zero, li, mi, hi] = heights;
        let ((down_area, down_moment), (up_area, up_moment)) = (half([zero, ld, md, hd]), half([zero, li, mi, hi]));
        (up_moment - down_moment) / (down_area + up_area + zero * (2.0 - zero)) * f64::from(max_step) / 4.0
    }
}

//! The load that may come, as a distribution.

use super::rarity::{bend, unbend};

/// A forecast is a table of this many loads.
pub const KNOTS: usize = 32;
/// The table starts this many spreads under the expected peak.
const LOWEST_SURPRISE: f32 = -2.5;

/// The heights at which a forecast is worked out: close together around `centre`, and wider apart up to `top`.
#[derive(Debug, Clone, Copy)]
pub struct Ladder {
    pub centre: f32,
    pub spread: f32,
    pub top: f32,
}

impl Ladder {
    /// The height at `part` of the way up, from 0 to 1.
    pub fn at(self, part: f32) -> f32 {
        let (from, to) = (bend(LOWEST_SURPRISE), bend((self.top - self.centre) / self.spread));
        // Far out the odds change slowly, so the rungs may thin out further.
        let part = part * (1.0 + (part - 1.0) * to / (to + 3.0));
        self.centre + self.spread * unbend(from + (to - from) * part)
    }

    pub fn rungs(self) -> [f32; KNOTS] {
        std::array::from_fn(|knot| self.at(knot as f32 / (KNOTS - 1) as f32))
    }
}

/// The peak load within the horizon.
#[derive(Debug, Clone)]
pub struct Forecast {
    /// Logarithms of loads, rising.
    levels: [f32; KNOTS],
    /// The chance of exceeding each level, and the expected load counting only such futures.
    chances: [f32; KNOTS],
    loads_above: [f32; KNOTS],
    /// No load above this is worth providing for.
    pub enough: f32,
}

impl Forecast {
    /// From rising `levels` and the odds of exceeding each, as logarithms. The first is certain and the last impossible.
    pub fn new(levels: [f32; KNOTS], log_odds: [f32; KNOTS]) -> Self {
        let (mut chances, mut loads_above) = ([0.0; KNOTS], [0.0; KNOTS]);
        for knot in (0..KNOTS - 1).rev() {
            chances[knot] = if knot == 0 { 1.0 } else { chance(log_odds[knot]).max(chances[knot + 1]) };
            let load = f32::midpoint(levels[knot], levels[knot + 1]).exp();
            loads_above[knot] = loads_above[knot + 1] + (chances[knot] - chances[knot + 1]) * load;
        }
        Self { levels, chances, loads_above, enough: f32::MAX }
    }

    /// The expected load, counting only futures above `level`.
    pub fn load_above(&self, level: f32) -> f32 {
        match self.levels.partition_point(|knot| *knot <= level) {
            0 => self.loads_above[0],
            KNOTS => 0.0,
            above => {
                let part = (level - self.levels[above - 1]) / (self.levels[above] - self.levels[above - 1]);
                self.loads_above[above - 1] + (self.loads_above[above] - self.loads_above[above - 1]) * part
            }
        }
    }

    /// The load that `share` of the futures stay under.
    pub fn quantile(&self, share: f32) -> f64 {
        let above = self.chances.partition_point(|chance| *chance > 1.0 - share).clamp(1, KNOTS - 1);
        let (from, to) = (self.chances[above - 1], self.chances[above]);
        let part = ((from - (1.0 - share)) / (from - to).max(1e-9)).clamp(0.0, 1.0);
        f64::from(self.levels[above - 1] + (self.levels[above] - self.levels[above - 1]) * part).exp()
    }
}

/// The probability that has these odds.
pub fn chance(log_odds: f32) -> f32 {
    (1.0 + (-log_odds).exp()).recip()
}

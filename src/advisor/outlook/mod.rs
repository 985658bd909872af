//! What load comes next: what followed similar moments of the workload's own past.
//!
//! Weights, fitted to each workload, turn a moment's trend, unrest and clock into the peak to expect
//! and how unsure that is. The `tail` then gives the odds of each higher load.

mod axis;
mod clock;
mod fit;
mod forecast;
mod habit;
mod moment;
mod rarity;
mod regression;
mod tail;

use std::sync::LazyLock;

use bincode::{Decode, Encode};
pub use clock::Clock;
pub use fit::{Rehearsal, fit};
pub use forecast::Forecast;

use self::axis::Axis;
use self::forecast::Ladder;
use self::habit::{Echo, Habits};
use self::moment::{Moment, SPREAD_FEATURES, TRAIL_MINUTES, TREND_FEATURES, Trail};
use self::rarity::{Quantity, Rarity};
use self::regression::dot;
use self::tail::Tail;
use super::demand::{Demand, MINUTES_A_DAY, level_of};

/// The change a minute that is assumed of a series never seen.
const UNKNOWN_UNREST: f32 = 0.06;
/// A spread below this would trust the metrics more than they deserve.
const LEAST_SPREAD: f32 = 0.003;

/// Where the values of one quantity usually lie.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
struct Scale {
    mean: f32,
    deviation: f32,
}

impl Scale {
    /// From values and their weights.
    fn of(values: impl Iterator<Item = (f32, f32)> + Clone) -> Self {
        let total: f32 = values.clone().map(|(_, weight)| weight).sum();
        let mean = values.clone().map(|(value, weight)| value * weight).sum::<f32>() / total;
        let variance = values.map(|(value, weight)| (value - mean).powi(2) * weight).sum::<f32>() / total;
        Self { mean, deviation: variance.sqrt().max(0.01) }
    }

    /// How many standard deviations `value` is above the mean.
    fn standard(self, value: f32) -> f32 {
        (value - self.mean) / self.deviation
    }
}

/// The weights that say what to expect of a moment.
#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
struct Weights {
    trend: [f32; TREND_FEATURES],
    spread: [f32; SPREAD_FEATURES],
    typical_height: f32,
    /// The smallest change that tells moments apart.
    grain: f32,
}

impl Weights {
    fn centre(&self, moment: &Moment) -> f32 {
        moment.height + dot(&self.trend, &moment.trend_features())
    }

    /// The ladder reaches twice the `highest` load seen.
    fn ladder(&self, moment: &Moment, highest: f32) -> Ladder {
        // A load that has stood for minutes is not expected to vanish, whatever happened once before.
        let standing = moment.height.min(moment.trail.last).min(moment.trail.averages[0]);
        let centre = self.centre(moment).max(standing - 0.05).min(highest.max(moment.height) + 1.0);
        let features = moment.spread_features(centre, self.typical_height, self.grain);
        let spread = (self.grain * dot(&self.spread, &features).exp()).clamp(LEAST_SPREAD, 2.0);
        Ladder { centre, spread, top: highest.max(centre) + std::f32::consts::LN_2 }
    }
}

/// What a workload's past says about its future.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Outlook {
    /// How many minutes ahead it looks.
    pub horizon: u8,
    /// How many moments it rests on.
    pub moments: u32,
    axis: Axis,
    weights: Weights,
    tail: Tail,
    highest: f32,
    usual_unrest: f32,
    /// The load to be ready for at all times, if sudden jumps are to stay within the budget.
    pub standby: f32,
}

/// A minute's past, which stays the same while the minute's own load is read again and again.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Past {
    trail: Option<Trail>,
    habits: Habits,
}

impl Past {
    pub fn of(minute: i64, demand: &Demand, outlook: Option<&Outlook>, clock: &Clock) -> Self {
        let unrest = outlook.map_or(UNKNOWN_UNREST, |outlook| outlook.usual_unrest);
        // The weights know nothing of loads above those that they were fitted on.
        let known = |it: &Outlook, level| it.axis.height(level).min(it.highest);
        let height = |minute| demand.level(minute).map(|level| outlook.map_or(level, |it| known(it, level)));
        let mut recent = (minute - TRAIL_MINUTES..minute).filter_map(height);
        let trail = recent.next().map(|first| recent.fold(Trail::starting_at(first, unrest), Trail::then));
        let habits =
            outlook.map(|outlook| Habits::at(minute, clock, |then| Echo::at(then, outlook.horizon.into(), height)));
        Self { trail, habits: habits.unwrap_or_default() }
    }

    /// Without an outlook: the load stays near `load`, give or take its recent unrest.
    pub fn persistence(&self, load: f64) -> Forecast {
        static UNKNOWN: LazyLock<Rarity> = LazyLock::new(|| Rarity::of(Quantity::Surprise, std::iter::empty()));
        let centre = level_of(load);
        let spread = self.trail.map_or(UNKNOWN_UNREST, |trail| trail.unrest()).clamp(0.02, 0.25);
        let levels = Ladder { centre, spread, top: centre + 1.0 }.rungs();
        Forecast::new(levels, levels.map(|level| UNKNOWN.log_odds((level - centre) / spread)))
    }
}

impl Outlook {
    /// Whether it rests on enough minutes to tell the rare from the usual.
    pub fn spans_a_day(&self) -> bool {
        i64::from(self.moments) >= MINUTES_A_DAY
    }

    /// Multiplies every load by `factor`, as when its unit changes.
    pub fn restate(&mut self, factor: f64) {
        (self.axis, self.standby) = (self.axis.times(factor), self.standby * factor as f32);
    }

    /// What followed moments like one with this `load` and `past`.
    pub fn forecast(&self, load: f64, past: &Past) -> Forecast {
        let height = self.axis.height(level_of(load));
        // A load beyond all experience is no reason to expect a return to the usual.
        let beyond = (height - self.highest).max(0.0);
        let height = height - beyond;
        let trail = past.trail.unwrap_or(Trail::starting_at(height, self.usual_unrest));
        let moment = Moment { height, trail, habits: past.habits };
        let ladder = self.weights.ladder(&moment, self.highest);
        let lift = if beyond > 0.0 { beyond + (height - ladder.centre).max(0.0) } else { 0.0 };
        self.forecast_at(&moment, ladder, lift)
    }

    fn forecast_at(&self, moment: &Moment, ladder: Ladder, lift: f32) -> Forecast {
        let heights = ladder.rungs();
        let log_odds = heights.map(|height| self.tail.log_odds(moment, ladder, height));
        let mut forecast = Forecast::new(heights.map(|height| self.axis.level(height + lift)), log_odds);
        let load = self.axis.load(moment.height + lift);
        // The far tail rests on a few spikes, and must not call for more than plain readiness would.
        // Before a day has been seen, there are too few even for that.
        let likely = (forecast.quantile(0.9) as f32).min(self.axis.load(self.highest));
        forecast.enough = if self.spans_a_day() {
            (1.2 * self.standby).max(2.5 * load).max(likely)
        } else {
            (1.5 * load).max(likely.min(3.0 * load))
        };
        forecast
    }
}

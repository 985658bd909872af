//! What load comes next: what followed similar moments of the workload's own past.
//!
//! Two sets of weights, fitted to each workload, place a moment by the peak that it leads one to
//! expect and by how unsure that is. Moments in the same place are alike, and the surprises that
//! followed them are the outlook. All moments together supply the long tail.

mod clock;
mod fit;
mod forecast;
mod moment;
mod regression;

use bincode::{Decode, Encode};
pub use clock::Clock;
pub use fit::fit;
pub use forecast::Forecast;

use self::forecast::{BINS, Surprises, unknown_surprises};
use self::moment::{Echo, Habits, Moment, SPREAD_FEATURES, TRAIL_MINUTES, TREND_FEATURES, Trail};
use self::regression::dot;
use super::demand::{Demand, level_of};

/// Moments fall into this many kinds by their spread, and again by their level.
const GRADES: usize = 3;
const KINDS: usize = GRADES * GRADES;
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
    fn of(values: impl ExactSizeIterator<Item = f32> + Clone) -> Self {
        let count = values.len() as f32;
        let mean = values.clone().sum::<f32>() / count;
        Self { mean, deviation: (values.map(|value| (value - mean).powi(2)).sum::<f32>() / count).sqrt() }
    }

    /// How much `value` belongs to the low, the middle and the high grade.
    fn grades(self, value: f32) -> [f32; GRADES] {
        let place = ((value - self.mean) / (1.5 * self.deviation + 1e-6)).clamp(-1.0, 1.0);
        [(-place).max(0.0), 1.0 - place.abs(), place.max(0.0)]
    }
}

/// The weights that place a moment.
#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
struct Weights {
    trend: [f32; TREND_FEATURES],
    spread: [f32; SPREAD_FEATURES],
    levels: Scale,
    log_spreads: Scale,
    /// The smallest change that tells moments apart.
    grain: f32,
}

impl Weights {
    fn centre(&self, moment: &Moment) -> f32 {
        moment.level + dot(&self.trend, &moment.trend_features())
    }

    fn spread(&self, moment: &Moment, centre: f32) -> f32 {
        let features = moment.spread_features(centre, self.levels.mean, self.grain);
        (self.grain * dot(&self.spread, &features).exp()).clamp(LEAST_SPREAD, 2.0)
    }

    /// How much a moment belongs to each kind.
    fn kinds(&self, centre: f32, spread: f32) -> [f32; KINDS] {
        let (by_level, by_spread) = (self.levels.grades(centre), self.log_spreads.grades(spread.ln()));
        std::array::from_fn(|kind| by_level[kind / GRADES] * by_spread[kind % GRADES])
    }
}

/// What a workload's past says about its future.
#[derive(Debug, Clone, PartialEq, Encode, Decode)]
pub struct Outlook {
    /// How many minutes ahead it looks.
    pub horizon: u8,
    /// How many moments it rests on.
    pub moments: u32,
    weights: Weights,
    /// Levels under this are all the same to a scaler.
    floor: f32,
    highest: f32,
    usual_unrest: f32,
    surprises: Box<[Surprises; KINDS]>,
}

/// A minute's past, which stays the same while the minute's own load is read again and again.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Past {
    trail: Option<Trail>,
    habits: Habits,
}

impl Past {
    pub fn of(minute: i64, demand: &Demand, outlook: Option<&Outlook>, clock: &Clock) -> Self {
        let (floor, unrest) =
            outlook.map_or((f32::MIN, UNKNOWN_UNREST), |outlook| (outlook.floor, outlook.usual_unrest));
        let level = |minute| demand.level(minute).map(|level| level.max(floor));
        let mut recent = (minute - TRAIL_MINUTES..minute).filter_map(level);
        let trail = recent.next().map(|first| recent.fold(Trail::starting_at(first, unrest), Trail::then));
        let habits =
            outlook.map(|outlook| Habits::at(minute, clock, |then| Echo::at(then, outlook.horizon.into(), level)));
        Self { trail, habits: habits.unwrap_or_default() }
    }

    /// Without an outlook: the load stays near `load`, give or take its recent unrest.
    pub fn persistence(&self, load: f64) -> Forecast {
        let level = level_of(load);
        let unrest = self.trail.map_or(UNKNOWN_UNREST, |trail| trail.unrest());
        Forecast::new(level, unrest.clamp(0.02, 0.25), level + 1.0, unknown_surprises())
    }
}

impl Outlook {
    /// What followed moments like one with this `load` and `past`.
    pub fn forecast(&self, load: f64, past: &Past) -> Forecast {
        let level = level_of(load).max(self.floor);
        let trail = past.trail.unwrap_or(Trail::starting_at(level, self.usual_unrest));
        let moment = Moment { level, trail, habits: past.habits };
        // A load far beyond all experience is no reason to expect a return to the usual.
        let beyond = (level - self.highest).max(0.0);
        let moment = Moment { level: level - beyond, ..moment };
        let centre = self.weights.centre(&moment);
        let spread = self.weights.spread(&moment, centre);
        self.forecast_at(if beyond > 0.0 { (centre + beyond).max(level) } else { centre }, spread)
    }

    fn forecast_at(&self, centre: f32, spread: f32) -> Forecast {
        let mut surprises = [0.0; BINS];
        for (share, kind) in self.weights.kinds(centre, spread).into_iter().zip(self.surprises.iter()) {
            for (mixed, likelihood) in surprises.iter_mut().zip(kind) {
                *mixed += share * likelihood;
            }
        }
        Forecast::new(centre, spread, self.highest.max(centre) + std::f32::consts::LN_2, surprises)
    }
}

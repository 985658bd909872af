//! What tells one moment of a demand series from another: trend, unrest and the clock.
//!
//! Everything here is a height on the workload's axis.

use super::habit::Habits;

pub const TREND_FEATURES: usize = 24;
pub const SPREAD_FEATURES: usize = 12;

/// The minutes over which the trail's averages of the height fade, shortest first.
const MEMORIES: [f32; 4] = [3.0, 10.0, 40.0, 160.0];
const CREST_MEMORIES: [f32; 3] = [6.0, 30.0, 120.0];
/// A trail is built from this many minutes, by when even its longest average has mostly faded.
pub const TRAIL_MINUTES: i64 = 480;

/// The recent past of a series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Trail {
    pub last: f32,
    pub averages: [f32; 4],
    /// The recent highest and lowest heights, which drift back towards the present.
    pub crests: [f32; 3],
    trough: f32,
    /// The average size of a minute's change, over the last few minutes and the last hour or two.
    jitter: f32,
    unrest: f32,
    minutes: f32,
}

impl Trail {
    /// A series that has only ever been at `height`, and is thought to change by `unrest` a minute.
    pub fn starting_at(height: f32, unrest: f32) -> Self {
        Self {
            last: height,
            averages: [height; 4],
            crests: [height; 3],
            trough: height,
            jitter: unrest,
            unrest,
            minutes: 3.0,
        }
    }

    pub fn then(mut self, height: f32) -> Self {
        self.minutes += 1.0;
        // A young trail weighs its few minutes equally.
        let youth = self.minutes.recip();
        let fade =
            |average: &mut f32, value: f32, memory: f32| *average += (value - *average) * youth.max(memory.recip());
        for (average, memory) in self.averages.iter_mut().zip(MEMORIES) {
            fade(average, height, memory);
        }
        let change = (height - self.last).abs();
        fade(&mut self.jitter, change, 8.0);
        fade(&mut self.unrest, change, 90.0);
        for (crest, memory) in self.crests.iter_mut().zip(CREST_MEMORIES) {
            *crest = height.max(*crest + (height - *crest) * memory.recip());
        }
        self.trough = height.min(self.trough + (height - self.trough) / 30.0);
        Self { last: height, ..self }
    }

    pub fn unrest(&self) -> f32 {
        f32::midpoint(self.jitter, self.unrest)
    }
}

/// One minute of a series, with its past.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub height: f32,
    /// Up to the minute before.
    pub trail: Trail,
    pub habits: Habits,
}

impl Moment {
    /// What may foretell the step from this height to the coming peak.
    pub fn trend_features(&self) -> [f32; TREND_FEATURES] {
        let Self { height, trail, habits: Habits { quarter, hour, day, week, daytime } } = self;
        let [fast, medium, slow, long] = trail.averages.map(|average| average - height);
        let usual = |peak: Option<f32>| peak.map_or(long, |peak| peak - height);
        [
            1.0,
            trail.last - height,
            fast,
            medium,
            slow,
            long,
            // A jump and a dip do not fade alike.
            medium.min(0.0),
            (trail.crests[1] - height).max(0.0),
            (trail.trough - height).min(0.0),
            trail.jitter,
            trail.unrest,
            quarter.rise,
            quarter.excess,
            hour.rise,
            hour.excess,
            day.rise,
            day.excess,
            usual(day.peak),
            week.rise,
            week.excess,
            usual(week.peak),
            usual(daytime.peak),
            usual(hour.peak),
            (trail.crests[0] - height).max(0.0),
        ]
    }

    /// What may foretell how far the peak will miss `centre`. Changes under `grain` are all alike.
    pub fn spread_features(&self, centre: f32, typical_height: f32, grain: f32) -> [f32; SPREAD_FEATURES] {
        let Self { height, trail, habits: Habits { quarter, hour, day, .. } } = self;
        let size = |change: f32| (change.abs() / grain).ln_1p();
        [
            1.0,
            size(trail.jitter),
            size(trail.unrest),
            size(quarter.step),
            size(hour.step),
            size(day.step),
            size((trail.crests[2] - centre).max(0.0)),
            size(height - trail.averages[1]),
            size(height - trail.last),
            size(centre - height),
            size((trail.crests[1] - centre).max(0.0)),
            centre - typical_height,
        ]
    }
}

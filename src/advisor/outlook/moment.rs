//! What tells one moment of a demand series from another: trend, unrest and the clock.
//!
//! Everything here is a level, the logarithm of a load.

use super::clock::Clock;

pub const TREND_FEATURES: usize = 21;
pub const SPREAD_FEATURES: usize = 11;

/// The minutes over which the trail's averages of the level fade, shortest first.
const MEMORIES: [f32; 4] = [3.0, 10.0, 40.0, 160.0];
/// A trail is built from this many minutes, by when even its longest average has mostly faded.
pub const TRAIL_MINUTES: i64 = 360;

/// The recent past of a series.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Trail {
    last: f32,
    averages: [f32; 4],
    /// The recent highest and lowest levels, which drift back towards the present.
    crest: f32,
    trough: f32,
    /// The average size of a minute's change, over the last few minutes and the last hour or two.
    jitter: f32,
    unrest: f32,
    minutes: f32,
}

impl Trail {
    /// A series that has only ever been at `level`, and is thought to change by `unrest` a minute.
    pub fn starting_at(level: f32, unrest: f32) -> Self {
        Self { last: level, averages: [level; 4], crest: level, trough: level, jitter: unrest, unrest, minutes: 3.0 }
    }

    pub fn then(mut self, level: f32) -> Self {
        self.minutes += 1.0;
        // A young trail weighs its few minutes equally.
        let youth = self.minutes.recip();
        let fade =
            |average: &mut f32, value: f32, memory: f32| *average += (value - *average) * youth.max(memory.recip());
        for (average, memory) in self.averages.iter_mut().zip(MEMORIES) {
            fade(average, level, memory);
        }
        let change = (level - self.last).abs();
        fade(&mut self.jitter, change, 8.0);
        fade(&mut self.unrest, change, 90.0);
        self.crest = level.max(self.crest + (level - self.crest) / 30.0);
        self.trough = level.min(self.trough + (level - self.trough) / 30.0);
        Self { last: level, ..self }
    }

    pub fn unrest(&self) -> f32 {
        f32::midpoint(self.jitter, self.unrest)
    }
}

/// What happened around one past minute.
#[derive(Debug, Clone, Copy)]
pub struct Echo {
    /// The average level in the minutes before.
    before: f32,
    level: f32,
    /// The highest level within the horizon after.
    pub peak: f32,
}

impl Echo {
    pub fn at(minute: i64, horizon: i64, level: impl Fn(i64) -> Option<f32>) -> Option<Self> {
        let before = (1..=4).map(|ago| level(minute - ago)).sum::<Option<f32>>()? / 4.0;
        let peak = (1..=horizon).try_fold(f32::MIN, |peak, ahead| Some(peak.max(level(minute + ahead)?)))?;
        Some(Self { before, level: level(minute)?, peak })
    }
}

/// The average of the echoes at one position of the clock.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
struct Habit {
    /// How far the coming peak, and the minute itself, stood above the minutes before.
    rise: f32,
    excess: f32,
    /// The size of the step from the minute to the coming peak.
    step: f32,
    peak: Option<f32>,
}

impl Habit {
    fn of(echoes: impl Iterator<Item = Echo>) -> Self {
        let (mut sums, mut count) = ([0.0; 4], 0.0);
        for Echo { before, level, peak } in echoes {
            for (sum, value) in sums.iter_mut().zip([peak - before, level - before, (peak - level).abs(), peak]) {
                *sum += value;
            }
            count += 1.0;
        }
        // One or two repeats are half a habit.
        let [rise, excess, step, _] = sums.map(|sum| sum / (count + 1.0));
        Self { rise, excess, step, peak: (count > 0.0).then(|| sums[3] / count) }
    }
}

/// What a series did at this time of the quarter hour, the hour, the day and the week.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Habits([Habit; 4]);

impl Habits {
    pub fn at(minute: i64, clock: &Clock, echo: impl Fn(i64) -> Option<Echo>) -> Self {
        Self([
            Habit::of((1..=16).filter_map(|quarters| echo(minute - 15 * quarters))),
            Habit::of((1..=24).filter_map(|hours| echo(minute - 60 * hours))),
            Habit::of((1..=7).filter_map(|days| echo(clock.days_before(minute, days)))),
            Habit::of((1..=3).filter_map(|weeks| echo(clock.days_before(minute, 7 * weeks)))),
        ])
    }
}

/// One minute of a series, with its past.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    pub level: f32,
    /// Up to the minute before.
    pub trail: Trail,
    pub habits: Habits,
}

impl Moment {
    /// What may foretell the step from this level to the coming peak.
    pub fn trend_features(&self) -> [f32; TREND_FEATURES] {
        let Self { level, trail, habits: Habits([quarter, hour, day, week]) } = *self;
        let [fast, medium, slow, long] = trail.averages.map(|average| average - level);
        let usual = |habit: Habit| habit.peak.map_or(long, |peak| peak - level);
        [
            1.0,
            trail.last - level,
            fast,
            medium,
            slow,
            long,
            // A jump and a dip do not fade alike.
            medium.min(0.0),
            (trail.crest - level).max(0.0),
            (trail.trough - level).min(0.0),
            trail.jitter,
            trail.unrest,
            quarter.rise,
            quarter.excess,
            hour.rise,
            hour.excess,
            day.rise,
            day.excess,
            usual(day),
            week.rise,
            week.excess,
            usual(week),
        ]
    }

    /// What may foretell how far the peak will miss `centre`. Changes under `grain` are all alike.
    pub fn spread_features(&self, centre: f32, typical_level: f32, grain: f32) -> [f32; SPREAD_FEATURES] {
        let Self { level, trail, habits: Habits([quarter, hour, day, _]) } = *self;
        let size = |change: f32| (change.abs() / grain).ln_1p();
        [
            1.0,
            size(trail.jitter),
            size(trail.unrest),
            size(quarter.step),
            size(hour.step),
            size(day.step),
            size(level - trail.averages[1]),
            size(level - trail.last),
            size(centre - level),
            size((trail.crest - centre).max(0.0)),
            centre - typical_level,
        ]
    }
}

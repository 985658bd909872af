//! What a series did at the same position of the clock before.

use super::clock::Clock;

/// What happened around one past minute, in heights.
#[derive(Debug, Clone, Copy)]
pub struct Echo {
    /// The average of the minutes before.
    before: f32,
    height: f32,
    /// The highest within the horizon after.
    pub peak: f32,
}

impl Echo {
    pub fn at(minute: i64, horizon: i64, height: impl Fn(i64) -> Option<f32>) -> Option<Self> {
        let before = (1..=4).map(|ago| height(minute - ago)).sum::<Option<f32>>()? / 4.0;
        let peak = (1..=horizon).try_fold(f32::MIN, |peak, ahead| Some(peak.max(height(minute + ahead)?)))?;
        Some(Self { before, height: height(minute)?, peak })
    }
}

/// Up to `N` echoes of one position of the clock.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Habit<const N: usize> {
    /// The peak that followed each, and how far it stood above the minutes before. Unused places hold minus infinity.
    peaks: [f32; N],
    rises: [f32; N],
    count: f32,
    /// On average: how far the peak, and the minute itself, stood above the minutes before.
    pub rise: f32,
    pub excess: f32,
    /// The average size of the step from the minute to the peak.
    pub step: f32,
    pub peak: Option<f32>,
}

impl<const N: usize> Default for Habit<N> {
    fn default() -> Self {
        Self::of(|_| None)
    }
}

impl<const N: usize> Habit<N> {
    /// `echo` gives the echo that is so many turns of the clock back, from 1.
    fn of(echo: impl Fn(i64) -> Option<Echo>) -> Self {
        let (mut peaks, mut rises) = ([f32::NEG_INFINITY; N], [f32::NEG_INFINITY; N]);
        let (mut sums, mut count) = ([0.0; 4], 0.0);
        for (place, Echo { before, height, peak }) in (1..=N as i64).filter_map(echo).enumerate() {
            (peaks[place], rises[place]) = (peak, peak - before);
            for (sum, value) in sums.iter_mut().zip([peak - before, height - before, (peak - height).abs(), peak]) {
                *sum += value;
            }
            count += 1.0;
        }
        // One or two repeats are half a habit.
        let [rise, excess, step, _] = sums.map(|sum| sum / (count + 1.0));
        Self { peaks, rises, count, rise, excess, step, peak: (count > 0.0).then(|| sums[3] / count) }
    }

    /// How far the echoes speak for a peak above `height`, from 0 to 1. Those within `blur` of it count in part.
    pub fn reached(&self, height: f32, blur: f32) -> f32 {
        share_above(&self.peaks, self.count, height, blur)
    }

    /// The same for a rise of more than `rise`.
    pub fn rose(&self, rise: f32, blur: f32) -> f32 {
        share_above(&self.rises, self.count, rise, blur)
    }
}

/// The root makes the first precedent count for more than the tenth.
fn share_above(values: &[f32], count: f32, threshold: f32, blur: f32) -> f32 {
    let slope = 0.5 / blur;
    let above: f32 = values.iter().map(|value| ((value - threshold) * slope + 0.5).clamp(0.0, 1.0)).sum();
    (above / (count + 1.0)).sqrt()
}

/// What a series did at this time of the quarter hour, the hour, the day and the week.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Habits {
    pub quarter: Habit<16>,
    pub hour: Habit<24>,
    pub day: Habit<7>,
    pub week: Habit<3>,
    /// Around this time of day, for what does not keep to the minute.
    pub daytime: Habit<28>,
}

impl Habits {
    pub fn at(minute: i64, clock: &Clock, echo: impl Fn(i64) -> Option<Echo>) -> Self {
        Self {
            quarter: Habit::of(|quarters| echo(minute - 15 * quarters)),
            hour: Habit::of(|hours| echo(minute - 60 * hours)),
            day: Habit::of(|days| echo(clock.days_before(minute, days))),
            week: Habit::of(|weeks| echo(clock.days_before(minute, 7 * weeks))),
            daytime: Habit::of(|turn| {
                echo(clock.days_before(minute, (turn + 3) / 4) + [-19, -7, 8, 21][turn as usize % 4])
            }),
        }
    }
}

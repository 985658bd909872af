//! The load that drives a simulation.

use std::f64::consts::TAU;

use jiff::{SignedDuration, Timestamp};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::{DAY, STEP, seeded};
use crate::units::Share;

/// Made-up demand starts on a Monday, 5 January 2026.
const MONDAY: Timestamp = Timestamp::constant(1_767_571_200, 0);

/// A request rate for each step.
#[derive(Debug, Clone, PartialEq)]
pub struct Demand {
    /// When the first step starts.
    pub start: Timestamp,
    /// Requests per second; NaN where that is unknown.
    pub rates: Vec<f32>,
}

impl Demand {
    /// The most days that can be simulated.
    pub const MAX_DAYS: usize = 1000;

    /// The same rate for `steps` steps.
    pub fn steady(rate: f32, steps: usize) -> Self {
        Self { start: MONDAY, rates: vec![rate; steps] }
    }

    /// A made-up shop: a daily wave, quieter weekends, a newsletter at 09:00, drift, and a few sudden bursts.
    pub fn synthetic(days: usize, seed: u64) -> Self {
        let mut random = seeded(seed, "demand");
        let (mut drift, mut burst) = (0.0, 0.0);
        let rate = |step: usize| {
            let hour = (step % DAY) as f64 * STEP.0 / 3600.0;
            let wave = 1.0 - 0.55 * (TAU * (hour - 4.0) / 24.0).cos() - 0.15 * (TAU * (hour - 2.0) / 12.0).cos();
            let week = if step / DAY % 7 >= 5 { 0.75 } else { 1.0 };
            let newsletter = if hour >= 9.0 { 0.5 * f64::exp((9.0 - hour) * 4.0) } else { 0.0 };
            drift = 0.99 * drift + 0.012 * random.sample::<f64, _>(StandardNormal);
            burst *= 0.97;
            if random.random_bool(1.5 / DAY as f64) {
                burst += random.random_range(0.2..0.8);
            }
            (100.0 * week * wave * (1.0 + newsletter + burst) * f64::exp(drift)) as f32
        };
        Self { start: MONDAY, rates: (0..days * DAY).map(rate).collect() }
    }

    /// The fuzzy paper's profile: up for a minute, level for one at `beta` requests a second, and down for one.
    pub fn ramp(beta: u32) -> Self {
        let rate = |step: u8| {
            let minutes = (f32::from(step) + 0.5) / 4.0;
            beta as f32 * minutes.min(3.0 - minutes).min(1.0)
        };
        Self { start: MONDAY, rates: (0..12).map(rate).collect() }
    }

    /// When `step` starts.
    pub fn time_of(&self, step: usize) -> Timestamp {
        self.start.checked_add(SignedDuration::from_secs(step as i64 * STEP.0 as i64)).unwrap_or(Timestamp::MAX)
    }

    /// The rates that are known.
    pub fn known(&self) -> impl Iterator<Item = f64> {
        self.rates.iter().filter(|rate| !rate.is_nan()).map(|rate| f64::from(*rate))
    }

    /// The mean of the known rates. It is never quite zero, so it is safe to divide by.
    pub fn mean(&self) -> f64 {
        (self.known().sum::<f64>() / self.known().count() as f64).max(1e-30)
    }

    /// The highest known rate.
    pub fn peak(&self) -> f64 {
        self.known().fold(0.0, f64::max)
    }

    /// The rate above which `share` of all requests arrive.
    pub(super) fn rate_exceeded_by(&self, share: Share) -> f64 {
        let mut rates: Vec<_> = self.known().collect();
        rates.sort_unstable_by(|a, b| b.total_cmp(a));
        let mut left = share.0 * rates.iter().sum::<f64>();
        let uses_up_the_share = |rate: &f64| {
            left -= rate;
            left < 0.0
        };
        rates.into_iter().find(uses_up_the_share).unwrap_or(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ramp_rises_holds_and_falls_for_a_minute_each() {
        assert_eq!(Demand::ramp(8).rates, [1.0, 3.0, 5.0, 7.0, 8.0, 8.0, 8.0, 8.0, 7.0, 5.0, 3.0, 1.0]);
    }

    #[test]
    fn the_seed_alone_decides_synthetic_demand() {
        assert_eq!(Demand::synthetic(1, 5), Demand::synthetic(1, 5));
        assert_ne!(Demand::synthetic(1, 5), Demand::synthetic(1, 6));
    }
}

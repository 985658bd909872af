//! Readings that are probably not what they seem: collapsed traffic, and spikes that only one metric shows.

use bincode::{Decode, Encode};

use super::demand::Demand;
use super::outlook::Clock;
use super::reading::Reading;

/// Load under this part of the lowest ever seen around this time of day has collapsed.
const COLLAPSE: f64 = 0.2;
const FEWEST_DAYS: usize = 2;
/// A request rate that is this many times what the CPU accounts for needs a second signal.
const SPIKE: f64 = 8.0;
/// After this many seconds, the odd is accepted as the new normal.
const COLLAPSE_PATIENCE: i64 = 3600;
const SPIKE_PATIENCE: i64 = 600;

/// Why a load is not taken at its word.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Doubt {
    /// It is far below the `lowest` of earlier days.
    Collapse { lowest: f64 },
    /// The replicas do not feel it.
    Spike,
}

/// What is usual for a workload, and for how long it has not been.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub struct Suspicion {
    since: Option<i64>,
    /// Running averages.
    requests: f32,
    cores: f32,
    error_rate: Option<f32>,
}

impl Suspicion {
    /// The doubt about `reading`, whose load in the unit of `demand` is `load`. `clock` is asked rarely.
    pub fn doubt(
        &self,
        reading: &Reading,
        load: Option<f64>,
        demand: &Demand,
        clock: impl FnOnce() -> Clock,
    ) -> Option<Doubt> {
        if self.is_unconfirmed_spike(reading) {
            return Some(Doubt::Spike);
        }
        let lowest = lowest_at_this_hour(reading.time?.div_euclid(60), load?, demand, clock)?;
        Some(Doubt::Collapse { lowest })
    }

    /// Whether `doubt` has lasted too long at `time` to be kept up.
    pub fn has_outlived(&self, doubt: Doubt, time: i64) -> bool {
        let patience = if doubt == Doubt::Spike { SPIKE_PATIENCE } else { COLLAPSE_PATIENCE };
        self.since.is_some_and(|since| time - since > patience)
    }

    pub fn note_doubt(&mut self, doubted: bool, time: i64) {
        self.since = doubted.then(|| self.since.unwrap_or(time));
    }

    /// Takes a believed reading as `minutes` of the usual.
    pub fn note_usual(&mut self, reading: &Reading, minutes: f32) {
        let follow =
            |average: f32, value: f64, memory: f32| average + (value as f32 - average) * (minutes / memory).min(1.0);
        if let Some((requests, cores)) = reading.requests.zip(reading.cores) {
            let memory = if self.requests > 0.0 { 30.0 } else { minutes };
            (self.requests, self.cores) = (follow(self.requests, requests, memory), follow(self.cores, cores, memory));
        }
        if let Some(rate) = reading.error_rate.filter(|_| !reading.is_broken()) {
            self.error_rate = Some(follow(self.error_rate.unwrap_or(0.0), rate, 240.0));
        }
    }

    pub fn errors_are_raised(&self, reading: &Reading) -> bool {
        reading.error_rate.is_some_and(|rate| rate > 0.02 + 2.0 * f64::from(self.error_rate.unwrap_or(0.0)))
    }

    fn is_unconfirmed_spike(&self, reading: &Reading) -> bool {
        let Some((requests, cores)) = reading.requests.zip(reading.cores).filter(|_| self.requests > 0.0) else {
            return false;
        };
        let felt = reading.is_broken() || reading.cpu_saturated() || cores > 1.3 * f64::from(self.cores);
        !felt && requests > SPIKE * f64::from(self.requests)
    }
}

/// The lowest load within half an hour of this time on earlier days, if `load` is far below it.
fn lowest_at_this_hour(minute: i64, load: f64, demand: &Demand, clock: impl FnOnce() -> Clock) -> Option<f64> {
    let is_far_above = |usual: f64| load < COLLAPSE * usual;
    // Nearly every reading is cleared by one look at yesterday.
    if demand.load(Clock::default().days_before(minute, 1)).is_some_and(|yesterday| !is_far_above(yesterday)) {
        return None;
    }
    let clock = clock();
    let (mut lowest, mut days) = (f64::MAX, 0);
    for then in (1..=14).map(|days| clock.days_before(minute, days)).filter(|then| demand.level(*then).is_some()) {
        lowest = (then - 30..=then + 30).filter_map(|minute| demand.load(minute)).fold(lowest, f64::min);
        days += 1;
        if !is_far_above(lowest) {
            return None;
        }
    }
    (days >= FEWEST_DAYS).then_some(lowest)
}

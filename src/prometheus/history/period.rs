//! The stretch of time that a history covers, in whole steps.

use jiff::Timestamp;

use crate::prometheus::client::Span;
use crate::prometheus::promql::Grid;
use crate::units::Seconds;

/// The most steps in one period: over three months of minutes, and about 60 MB for each workload in hand.
const MAX_STEPS: i64 = 150_000;

/// The times that a history is read at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period(Grid);

impl Period {
    /// Each whole multiple of `step` after `from` and up to `to`. Query caches need such times.
    pub fn new(from: Timestamp, to: Timestamp, step: Seconds) -> Result<Self, String> {
        if !(1.0..=3600.0).contains(&step.0) || step.0.fract() != 0.0 {
            return Err("--step must be whole seconds, from 1s to 1h".to_owned());
        }
        let step = step.0 as i64;
        let [before, last] = [from, to].map(|time| time.as_second().div_euclid(step));
        match last - before {
            ..1 => Err(format!("the period from {from:.0} to {to:.0} holds no step; give an earlier --since")),
            len @ ..=MAX_STEPS => Ok(Self(Grid { start: (before + 1) * step, step, len: len as usize })),
            len => Err(format!("the period has {len} steps, over the limit of {MAX_STEPS}; give a longer --step")),
        }
    }

    /// Its first time.
    pub fn start(self) -> Timestamp {
        timestamp(self.0.start)
    }

    /// Its last time.
    pub fn end(self) -> Timestamp {
        timestamp(self.0.end())
    }

    /// The time between samples.
    pub fn step(self) -> Seconds {
        Seconds(self.0.step as f64)
    }

    pub(super) fn grid(self) -> Grid {
        self.0
    }

    pub(super) fn span(self) -> Span {
        self.0.start..=self.0.end()
    }

    /// Each of its times.
    pub(super) fn times(self) -> impl Iterator<Item = Timestamp> {
        (0..self.0.len).map(move |index| timestamp(self.0.time(index)))
    }

    /// The part that is later than `time`, if any is.
    pub fn after(self, time: Timestamp) -> Option<Self> {
        Self::new(time.max(timestamp(self.0.start - 1)), self.end(), self.step()).ok()
    }
}

fn timestamp(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or(Timestamp::MIN)
}

#[cfg(test)]
mod tests {
    use super::{timestamp as at, *};

    #[test]
    fn a_period_lies_on_whole_steps_and_its_rest_repeats_none() {
        let period = Period::new(at(59), at(301), Seconds(60.0)).unwrap();
        assert_eq!((period.start(), period.end()), (at(60), at(300)));
        assert_eq!(period.after(at(0)), Some(period));
        assert_eq!(period.after(at(120)).map(Period::start), Some(at(180)));
        assert_eq!(period.after(at(300)), None);
    }

    #[test]
    fn an_empty_or_endless_period_is_refused() {
        assert!(Period::new(at(600), at(60), Seconds(60.0)).unwrap_err().contains("earlier --since"));
        assert!(Period::new(at(0), at(1 << 30), Seconds(60.0)).unwrap_err().contains("longer --step"));
        assert!(Period::new(at(0), at(600), Seconds(0.5)).is_err());
    }
}

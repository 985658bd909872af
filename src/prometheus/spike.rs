//! Telling a real surge from a counter glitch.
//!
//! Where two copies of a counter are merged badly, a reset appears and `rate` reports the counter's whole
//! value as new: 0.31 a second becomes 790. The glitch lasts one window and shows in no other signal.

/// A value this many times the last believed one, plus one, needs a witness.
const JUMP: f64 = 10.0;
/// A witness must have risen by this factor.
const CONFIRMING_RISE: f64 = 1.5;
/// After this many seconds without a value, the last one says nothing about the next.
const FORGET_AFTER: f64 = 900.0;

/// The load as three independent counters see it.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Signals {
    pub requests: Option<f64>,
    pub cores: Option<f64>,
    pub packets: Option<f64>,
}

/// Which signals are not to be believed yet.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Doubts {
    pub requests: bool,
    pub cores: bool,
}

/// Watches one workload's signals in time order.
#[derive(Debug, Clone, Copy, Default)]
pub struct Sceptic {
    believed: Signals,
    believed_at: f64,
    doubting_since: Option<f64>,
}

impl Sceptic {
    /// Judges the signals at `time`. A spike that outlasts `window` seconds is no glitch.
    pub fn judge(&mut self, time: f64, now: Signals, window: f64) -> Doubts {
        let before = if time - self.believed_at > FORGET_AFTER + window { Signals::default() } else { self.believed };
        let jumped = |now: Option<f64>, before: Option<f64>| now.zip(before).is_some_and(|(a, b)| a > JUMP * (b + 1.0));
        let rose =
            |now: Option<f64>, before: Option<f64>| now.zip(before).is_some_and(|(a, b)| a > CONFIRMING_RISE * b);
        let packets_rose = rose(now.packets, before.packets);
        let doubts = Doubts {
            requests: jumped(now.requests, before.requests) && !packets_rose && !rose(now.cores, before.cores),
            cores: jumped(now.cores, before.cores) && !packets_rose && !rose(now.requests, before.requests),
        };
        if doubts != Doubts::default() && time - *self.doubting_since.get_or_insert(time) <= window {
            return doubts;
        }
        if now != Signals::default() {
            *self = Self { believed: now, believed_at: time, doubting_since: None };
        }
        Doubts::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn doubted(minutes: &[(f64, f64)]) -> Vec<bool> {
        let mut sceptic = Sceptic::default();
        let judge = |(minute, (requests, cores)): (usize, &(f64, f64))| {
            let signals = Signals { requests: Some(*requests), cores: Some(*cores), packets: None };
            sceptic.judge(60.0 * minute as f64, signals, 60.0) != Doubts::default()
        };
        minutes.iter().enumerate().map(judge).collect()
    }

    #[test]
    fn a_spike_that_no_other_signal_shows_is_doubted() {
        assert_eq!(doubted(&[(0.31, 0.1), (790.0, 0.1), (0.31, 0.1), (0.31, 250.0)]), [false, true, false, true]);
    }

    #[test]
    fn a_spike_with_a_second_signal_is_believed_at_once() {
        assert_eq!(doubted(&[(0.31, 0.1), (790.0, 2.0)]), [false, false]);
    }

    #[test]
    fn a_spike_that_outlasts_the_window_is_believed() {
        assert_eq!(doubted(&[(1.0, 0.1), (790.0, 0.1), (790.0, 0.1), (790.0, 0.1)]), [false, true, true, false]);
    }
}

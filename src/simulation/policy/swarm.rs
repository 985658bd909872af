//! Two simple scalers for Docker Swarm, which has none of its own.

use super::{Policy, Reading};
use crate::units::{Percent, Seconds};

/// Lets a scaler act at most once a minute, the window of the CPU rate that it would query.
#[derive(Debug, Clone, Copy, Default)]
struct Cooldown {
    last_change: Option<f64>,
}

impl Cooldown {
    /// Just under a minute, or a live round that comes a moment early would put the change off by a whole interval.
    const LENGTH: Seconds = Seconds(58.0);

    /// `wanted`, or the present count if the last change is too recent.
    fn allow(&mut self, reading: &Reading, wanted: u32) -> u32 {
        let wanted = reading.bounded(wanted);
        if wanted == reading.current || self.last_change.is_some_and(|last| reading.seconds - last < Self::LENGTH.0) {
            return reading.current;
        }
        self.last_change = Some(reading.seconds);
        wanted
    }
}

/// Adds or removes a fixed number of replicas while CPU is past a threshold, as alerts sent to Orbiter do.
#[derive(Debug, Clone, Copy)]
pub struct Stepwise {
    up: Percent,
    down: Percent,
    step: u32,
    cooldown: Cooldown,
}

impl Stepwise {
    /// Grows by `step` above `up` and shrinks by as much below `down`.
    pub fn new(up: Percent, down: Percent, step: u32) -> Self {
        Self { up, down, step, cooldown: Cooldown::default() }
    }

    /// The count after a step up or down, whatever the CPU is.
    pub fn on_alert(&mut self, reading: &Reading, grows: bool) -> u32 {
        let (current, step) = (reading.current, self.step);
        self.cooldown
            .allow(reading, if grows { current.saturating_add(step) } else { current.saturating_sub(step).max(1) })
    }
}

impl Policy for Stepwise {
    fn decide(&mut self, reading: &Reading) -> u32 {
        match reading.cpu() {
            Some(cpu) if cpu > self.up.0 || cpu < self.down.0 => self.on_alert(reading, cpu > self.up.0),
            _ => self.cooldown.allow(reading, reading.current),
        }
    }
}

/// The bare formula: ceil(current x CPU / target), with no tolerance and no window.
#[derive(Debug, Clone, Copy)]
pub struct Proportional {
    target: Percent,
    cooldown: Cooldown,
}

impl Proportional {
    /// Steers CPU towards `target`.
    pub fn new(target: Percent) -> Self {
        Self { target, cooldown: Cooldown::default() }
    }
}

impl Policy for Proportional {
    fn decide(&mut self, reading: &Reading) -> u32 {
        let needed = |cpu: f64| (f64::from(reading.current) * cpu / self.target.0).ceil().max(1.0) as u32;
        self.cooldown.allow(reading, reading.cpu().map_or(reading.current, needed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::policy::counts;

    #[test]
    fn steps_come_once_a_minute_while_cpu_is_past_a_threshold() {
        let cpus = [50.0, 90.0, 90.0, 90.0, 90.0, 90.0, 50.0, 50.0, 50.0, f64::NAN, 10.0];
        assert_eq!(counts(Stepwise::new(Percent(70.0), Percent(35.0), 1), 4, &cpus), [4, 5, 5, 5, 5, 6, 6, 6, 6, 6, 5]);
    }

    #[test]
    fn the_formula_goes_straight_to_the_count_within_the_bounds() {
        let once = |cpu| counts(Proportional::new(Percent(50.0)), 4, &[cpu])[0];
        assert_eq!([51.0, 120.0, 900.0, 0.0, f64::NAN].map(once), [5, 10, 20, 1, 4]);
    }
}

//! The fuzzy controller as it was published, without the advisor's guards.

use super::{Policy, Reading};
use crate::fuzzy::{Inputs, Rules};
use crate::units::Percent;

/// FHS, with its replica axis spanning the workload's upper bound.
#[derive(Debug, Clone)]
pub struct Fhs {
    /// The rule base.
    pub rules: Rules,
    /// The CPU, in percent of the request, at which `x_cpu` is 1.
    pub cpu_ceiling: Percent,
    /// The packets a minute per replica at which `x_packets` is 1. Without it, `x_packets` follows `x_cpu`.
    pub packet_ceiling: Option<f64>,
}

impl Default for Fhs {
    fn default() -> Self {
        Self { rules: Rules::default(), cpu_ceiling: Percent(100.0), packet_ceiling: None }
    }
}

impl Policy for Fhs {
    fn decide(&mut self, reading: &Reading) -> u32 {
        let Some(cpu) = reading.cpu() else { return reading.current };
        let x_cpu = (cpu / self.cpu_ceiling.0).min(1.0);
        let packets = reading.packets_per_replica.zip(self.packet_ceiling);
        let x_packets = packets.map_or(x_cpu, |(packets, ceiling)| (packets / ceiling).min(1.0));
        let inputs = Inputs::new(x_cpu, x_packets, reading.current, reading.max);
        reading.bounded(inputs.next(self.rules.delta(&inputs)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::policy::counts;

    #[test]
    fn it_grows_under_load_shrinks_when_idle_and_holds_when_blind() {
        let once = |current, cpu| counts(Fhs::default(), current, &[cpu])[0];
        assert!(once(2, 100.0) > 2 && once(18, 0.0) < 18);
        assert_eq!(once(18, f64::NAN), 18);
    }
}

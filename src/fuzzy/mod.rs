//! FHS, the fuzzy horizontal scaler: Mamdani inference with min, max and the exact centroid.
//!
//! ```
//! use cbr::fuzzy::{Inputs, Rules};
//! let inference = Rules::default().infer(&Inputs::new(1.0, 0.0, 1, 20));
//! assert_eq!((inference.delta, inference.next), (2.5, 4));
//! ```

mod rules;
mod sets;

use std::fmt;

pub use rules::Rules;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use sets::{Change, Fleet, Level};

/// The published K: the most replicas that one step may add or remove.
pub const DEFAULT_MAX_STEP: u32 = 5;

/// The part of its ceiling that each replica's share of `total` reaches, saturating at 1.
///
/// ```
/// assert_eq!(cbr::fuzzy::normalize(1200.0, 4, 500.0), 0.6);
/// assert_eq!(cbr::fuzzy::normalize(9000.0, 4, 500.0), 1.0);
/// ```
pub fn normalize(total: f64, replicas: u32, ceiling_per_replica: f64) -> f64 {
    if total > 0.0 { (total / (f64::from(replicas) * ceiling_per_replica)).min(1.0) } else { 0.0 }
}

/// What the controller sees, and the ranges of its axes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inputs {
    /// CPU per replica over its ceiling, from 0 to 1.
    pub x_cpu: f64,
    /// Packets per replica over their ceiling, from 0 to 1.
    pub x_packets: f64,
    /// The replicas that run now.
    pub replicas: u32,
    /// The least next count.
    pub min_replicas: u32,
    /// The greatest next count, and the end of the replica axis.
    pub max_replicas: u32,
    /// K, the end of the output axis.
    pub max_step: u32,
}

impl Inputs {
    /// Inputs with the published lower bound and step.
    pub fn new(x_cpu: f64, x_packets: f64, replicas: u32, max_replicas: u32) -> Self {
        Self { x_cpu, x_packets, replicas, min_replicas: 1, max_replicas, max_step: DEFAULT_MAX_STEP }
    }

    /// The count after a change of `delta`, rounded and kept within the bounds.
    pub fn next(&self, delta: f64) -> u32 {
        ((f64::from(self.replicas) + delta).round() as u32).max(self.min_replicas).min(self.max_replicas)
    }
}

/// One run of the controller.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Inference {
    /// What it saw.
    #[serde(flatten)]
    pub inputs: Inputs,
    /// The change of the replica count, before rounding.
    pub delta: f64,
    /// The next replica count.
    pub next: u32,
    /// The rules that fired, strongest first.
    pub fired: Vec<FiredRule>,
}

impl Inference {
    /// The height at `delta` of the aggregated output set, whose centroid is [`Self::delta`].
    pub fn output_set(&self, delta: f64) -> f64 {
        let clipped = |rule: &FiredRule| rule.delta.membership(delta, self.inputs.max_step).min(rule.strength);
        self.fired.iter().map(clipped).fold(0.0, f64::max)
    }
}

/// A rule whose conditions held to some degree.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FiredRule {
    /// Its number in the rules file.
    pub rule: u32,
    /// Its condition on CPU.
    pub cpu: Level,
    /// Its condition on packets.
    pub packets: Level,
    /// Its condition on the replica count.
    pub replicas: Fleet,
    /// What it concludes.
    pub delta: Change,
    /// The degree of its weakest condition, above 0 and up to 1.
    pub strength: f64,
}

impl fmt::Display for FiredRule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { cpu, packets, replicas, delta, .. } = self;
        write!(f, "if CPU is {cpu}, packets are {packets} and the count is {replicas}, then {delta}")
    }
}

impl Rules {
    /// The change of the replica count, before rounding. It allocates nothing.
    pub fn delta(&self, inputs: &Inputs) -> f64 {
        let mut heights = [0.0; 7];
        self.fire(inputs, |rule| {
            let height = &mut heights[rule.delta as usize];
            *height = rule.strength.max(*height);
        });
        Change::centroid(heights, inputs.max_step)
    }

    /// Runs the controller and records how it came to its answer.
    pub fn infer(&self, inputs: &Inputs) -> Inference {
        let mut fired = Vec::with_capacity(8);
        self.fire(inputs, |rule| fired.extend((rule.strength > 0.0).then_some(rule)));
        fired.sort_by(|a, b| b.strength.total_cmp(&a.strength).then(a.rule.cmp(&b.rule)));
        let delta = self.delta(inputs);
        Inference { inputs: *inputs, delta, next: inputs.next(delta), fired }
    }

    /// Visits the eight rules that can fire: each input belongs to two neighbouring sets at most.
    fn fire(&self, inputs: &Inputs, mut visit: impl FnMut(FiredRule)) {
        let packet_sets = Level::around(inputs.x_packets);
        let fleet_sets = Fleet::around(f64::from(inputs.replicas), inputs.max_replicas);
        for (cpu, cpu_degree) in Level::around(inputs.x_cpu) {
            for (packets, packets_degree) in packet_sets {
                for (replicas, replicas_degree) in fleet_sets {
                    let (rule, delta) = self.conclusion(cpu, packets, replicas);
                    let strength = cpu_degree.min(packets_degree).min(replicas_degree);
                    visit(FiredRule { rule, cpu, packets, replicas, delta, strength });
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_reference_vector_is_met() {
        let rows: Vec<_> = include_str!("../../tests/data/fuzzy-vectors.csv").lines().skip(1).collect();
        assert!(rows.len() > 250);
        for row in rows {
            let cells: Vec<f64> = row.split(',').map(|cell| cell.parse().unwrap()).collect();
            let inputs = Inputs {
                max_step: cells[1] as u32,
                ..Inputs::new(cells[2], cells[3], cells[4] as u32, cells[0] as u32)
            };
            let delta = Rules::default().delta(&inputs);
            assert!((delta - cells[5]).abs() < 1e-4, "{row} gave {delta}");
        }
    }

    #[test]
    fn the_count_can_leave_its_maximum_and_stays_within_its_bounds() {
        let next = |x, replicas, max| Rules::default().infer(&Inputs::new(x, x, replicas, max)).next;
        assert_eq!(next(0.0, 20, 20), 16);
        assert_eq!(next(1.0, 30, 20), 20);
        assert_eq!(next(1.0, 1, 1), 1);
        assert_eq!(next(0.0, 0, 20), 1);
    }

    #[test]
    fn a_fired_rule_reads_as_a_sentence() {
        let inference = Rules::default().infer(&Inputs::new(1.0, 0.5, 1, 20));
        let [rule] = inference.fired[..] else { panic!("{inference:?}") };
        assert_eq!((rule.rule, rule.strength), (15, 1.0));
        assert_eq!(rule.to_string(), "if CPU is very high, packets are medium and the count is low, then add many");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(100))]

        #[test]
        fn delta_is_the_centroid_of_the_output_set(
            x_cpu in 0.0..1.2, x_packets in 0.0..1.2, replicas in 0..60u32, max in 1..50u32, max_step in 1..12u32,
        ) {
            let inference = Rules::default().infer(&Inputs { max_step, ..Inputs::new(x_cpu, x_packets, replicas, max) });
            let samples = (-1000..1000).map(|i| (f64::from(i) + 0.5) / 1000.0 * f64::from(max_step));
            let (area, moment) = samples.fold((0.0, 0.0), |(area, moment), delta| {
                let height = inference.output_set(delta);
                (area + height, moment + height * delta)
            });
            prop_assert!((inference.delta - moment / area).abs() < 1e-3);
        }
    }
}

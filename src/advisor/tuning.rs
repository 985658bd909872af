//! The advisor's settings. None of them needs changing for sound advice.

use serde::Deserialize;

use crate::input::{Invalid, Validate};
use crate::units::{Amount, Millicores, Seconds};

/// The most neighbours that advice lists.
pub const MAX_TOP: usize = 10_000;

/// The `advisor` section of the config file.
#[derive(Debug, Clone, PartialEq, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    /// How many neighbours advice lists.
    pub top: usize,
    /// How many learnt cases each workload keeps.
    pub case_budget: usize,
    /// How long metrics take to describe a new count: their window plus their lag.
    pub settle: Seconds,
    /// The CPU at which the fuzzy controller takes a replica to be full; its request when absent.
    pub cpu_ceiling: Option<Millicores>,
    /// The packets a minute at which it takes a replica to be full; CPU stands in when absent.
    pub packet_ceiling: Option<Amount>,
    /// How sharply the reward falls as latency leaves 80% of its limit.
    pub reward_sharpness: Amount,
    /// Learn capacity from the SLA; when off, a replica is full at 70% CPU.
    pub capacity: bool,
    /// Learn what load comes next; when off, it is taken to stay near the present.
    pub outlook: bool,
    /// Fit the outlook's weights to each workload; when off, only recent unrest tells moments apart.
    pub fit_weights: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            top: 5,
            case_budget: 500,
            settle: Seconds(60.0),
            cpu_ceiling: None,
            packet_ceiling: None,
            reward_sharpness: Amount(10.0),
            capacity: true,
            outlook: true,
            fit_weights: true,
        }
    }
}

impl Tuning {
    /// Turns minutes into minutes of evidence: metrics that settle sooner say more in the same time.
    pub(super) fn evidence_in(&self, minutes: f32) -> f32 {
        minutes * (60.0 / self.settle.0 as f32).max(1.0)
    }
}

impl Validate for Tuning {
    fn validate(&self) -> Result<(), Invalid> {
        if self.top > MAX_TOP {
            return Err(Invalid::new("top", format!("{} is above the limit of {MAX_TOP}", self.top)));
        }
        if !(1.0..=900.0).contains(&self.settle.0) {
            return Err(Invalid::new("settle", "must be from 1s to 15m"));
        }
        let zeros = [
            ("case_budget", self.case_budget == 0),
            ("cpu_ceiling", self.cpu_ceiling == Some(Millicores(0.0))),
            ("packet_ceiling", self.packet_ceiling == Some(Amount(0.0))),
        ];
        zeros
            .into_iter()
            .find(|(_, zero)| *zero)
            .map_or(Ok(()), |(field, _)| Err(Invalid::new(field, "must be above zero")))
    }
}

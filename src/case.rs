//! A case: a situation, the action that followed, and how it turned out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::{Invalid, Validate, field};
use crate::situation::{MAX_REPLICAS, Situation, SlaState, is_default};
use crate::units::{Amount, Percent, Seconds, Share};

/// The longest case id, in bytes.
const MAX_ID_BYTES: usize = 2100;

/// One precedent. Failed actions, holds and over-provisioning are cases too.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    /// Its identity: two cases with one id are the same case.
    pub id: String,
    /// Where it comes from.
    #[serde(default, deserialize_with = "field::or_default")]
    pub origin: Origin,
    /// How things stood before the action.
    pub situation: Situation,
    /// What was done.
    pub action: Action,
    /// How things stood once the action had settled.
    pub outcome: Outcome,
}

/// Where a case comes from.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema, strum::Display, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Origin {
    /// Learnt from a history or a live source.
    Observed,
    /// Brought in from a file.
    #[default]
    Imported,
    /// Made by the simulator.
    Simulated,
}

/// A change of the replica count, or a hold where `from` equals `to`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Action {
    /// The count before.
    #[serde(deserialize_with = "field::count")]
    pub from: u32,
    /// The count after.
    #[serde(deserialize_with = "field::count")]
    pub to: u32,
    /// Who chose it.
    #[serde(default, deserialize_with = "field::or_default")]
    pub by: Actor,
}

/// Who chose a replica count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Actor {
    /// The fuzzy controller.
    Fuzzy,
    /// Advice from cases.
    Cases,
    /// An HPA or KEDA.
    Hpa,
    /// A person.
    Operator,
    /// Nobody knows.
    #[default]
    Unknown,
}

/// What was measured after an action, kept so that it can be judged again under another SLA.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Outcome {
    /// The worst SLA state, under the SLAs of that time.
    #[serde(skip_serializing_if = "is_default")]
    pub sla: Option<SlaState>,
    /// No SLA was measured, so `sla` judges CPU and throttling instead.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub proxy: bool,
    /// The replicas that carried the load.
    #[serde(default, deserialize_with = "field::optional_count", skip_serializing_if = "is_default")]
    pub ready: Option<u32>,
    /// The load.
    #[serde(skip_serializing_if = "is_default")]
    pub requests_per_second: Option<Amount>,
    /// CPU use in percent of the container's request.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: Option<Percent>,
    /// Latency, at the percentile of the situation's latency SLA.
    #[serde(skip_serializing_if = "is_default")]
    pub latency: Option<Seconds>,
    /// The share of requests over the limit of the situation's latency SLA.
    #[serde(skip_serializing_if = "is_default")]
    pub violation_rate: Option<Share>,
    /// The share of requests that failed.
    #[serde(skip_serializing_if = "is_default")]
    pub error_rate: Option<Share>,
    /// How long new replicas took to become ready.
    #[serde(skip_serializing_if = "is_default")]
    pub startup: Option<Seconds>,
    /// From 0 to 100: equal parts few replicas and latency near 80% of its limit.
    #[serde(skip_serializing_if = "is_default")]
    pub reward: Option<Amount>,
}

impl Validate for Case {
    fn validate(&self) -> Result<(), Invalid> {
        if self.id.is_empty() || self.id.len() > MAX_ID_BYTES {
            return Err(Invalid::new("id", format!("must have from 1 to {MAX_ID_BYTES} bytes")));
        }
        self.situation.validate().map_err(|invalid| invalid.within("situation"))?;
        let Self { action, outcome, .. } = self;
        for (field, count) in
            [("action.from", action.from), ("action.to", action.to), ("outcome.ready", outcome.ready.unwrap_or(0))]
        {
            if count > MAX_REPLICAS {
                return Err(Invalid::new(field, format!("{count} is above the limit of {MAX_REPLICAS}")));
            }
        }
        if outcome.sla.is_none()
            && outcome.latency.is_none()
            && outcome.violation_rate.is_none()
            && outcome.cpu.is_none()
        {
            return Err(Invalid::new("outcome", "needs `sla`, `latency`, `violation_rate` or `cpu`"));
        }
        Ok(())
    }
}

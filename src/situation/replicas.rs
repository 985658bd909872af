//! Replica counts, their bounds, and what may keep them from changing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_default;
use crate::input::field;

/// The largest replica count that is read or advised.
pub const MAX_REPLICAS: u32 = 1_000_000;

/// The replica counts of a workload.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Replicas {
    /// The desired count, without a rollout's surge.
    #[serde(deserialize_with = "field::count")]
    pub current: u32,
    /// Replicas that serve traffic.
    #[serde(default, deserialize_with = "field::optional_count", skip_serializing_if = "is_default")]
    pub ready: Option<u32>,
    /// The lower bound; min(current, 2) when absent.
    #[serde(default, deserialize_with = "field::optional_count", skip_serializing_if = "is_default")]
    pub min: Option<u32>,
    /// The upper bound; none when absent.
    #[serde(default, deserialize_with = "field::optional_count", skip_serializing_if = "is_default")]
    pub max: Option<u32>,
    /// Where the lower bound comes from.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub min_source: BoundSource,
    /// Where the upper bound comes from.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub max_source: BoundSource,
    /// A new version is being rolled out.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub rolling_out: bool,
    /// Replicas that were ready and no longer are, as happens under overload.
    #[serde(default, deserialize_with = "field::count", skip_serializing_if = "is_default")]
    pub lost_readiness: u32,
    /// Replicas that keep crashing.
    #[serde(default, deserialize_with = "field::count", skip_serializing_if = "is_default")]
    pub crash_looping: u32,
    /// Replicas for which no node has room.
    #[serde(default, deserialize_with = "field::count", skip_serializing_if = "is_default")]
    pub unschedulable: u32,
    /// A resource quota refuses further replicas.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub over_quota: bool,
    /// Why the count cannot be changed freely.
    #[serde(skip_serializing_if = "is_default")]
    pub inelastic: Option<Inelastic>,
    /// The autoscaler that owns the count.
    #[serde(skip_serializing_if = "is_default")]
    pub autoscaler: Option<Autoscaler>,
}

impl Replicas {
    /// `current` replicas, of which nothing else is known.
    pub fn of(current: u32) -> Self {
        Self { current, ..Self::default() }
    }

    /// The replicas that carry the load: the ready ones where that is known.
    pub fn serving(&self) -> u32 {
        self.ready.unwrap_or(self.current)
    }

    /// The lower bound in force.
    pub fn lower_bound(&self) -> u32 {
        self.min.unwrap_or(self.current.min(2).min(self.upper_bound()))
    }

    /// The upper bound in force.
    pub fn upper_bound(&self) -> u32 {
        self.max.unwrap_or(MAX_REPLICAS)
    }
}

/// Who set a bound on the replica count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum BoundSource {
    /// The snapshot, the config file, an annotation or a label.
    #[default]
    #[strum(to_string = "the workload's settings")]
    Settings,
    /// A dated floor for a known event.
    #[strum(to_string = "a dated floor")]
    Floor,
    /// The workload's HPA.
    #[strum(to_string = "the HPA")]
    Hpa,
    /// The workload's KEDA object.
    #[strum(to_string = "KEDA")]
    Keda,
    /// One replica in each zone that the workload spreads over.
    #[strum(to_string = "zone spread")]
    ZoneSpread,
    /// A pod disruption budget.
    #[strum(to_string = "a disruption budget")]
    DisruptionBudget,
}

/// Why more or fewer replicas are not simply more or less capacity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Inelastic {
    /// Each replica has its own identity and data.
    #[strum(to_string = "it is a StatefulSet")]
    StatefulSet,
    /// An operator manages the count.
    #[strum(to_string = "an operator owns it")]
    OperatorOwned,
    /// The `Recreate` strategy marks a singleton.
    #[strum(to_string = "its Recreate strategy marks a singleton")]
    Recreate,
    /// A volume can be mounted on one node only.
    #[strum(to_string = "it mounts a ReadWriteOnce volume")]
    ReadWriteOnce,
    /// A Swarm service with one task on each node.
    #[strum(to_string = "it is a global service, with one task on each node")]
    Global,
    /// A Swarm job.
    #[strum(to_string = "it is a job")]
    Job,
}

/// An HPA or a KEDA object that sets the count.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Autoscaler {
    /// Its kind, such as `HorizontalPodAutoscaler`.
    pub kind: String,
    /// Its name.
    pub name: String,
    /// The count that it wants.
    #[serde(default, deserialize_with = "field::optional_count", skip_serializing_if = "is_default")]
    pub desired: Option<u32>,
}

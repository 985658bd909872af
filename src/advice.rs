//! The advisor's answer. This one value feeds text, JSON, the dashboard and HTTP.

use std::cmp::Ordering;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::case::{Action, Origin, Outcome};
use crate::fuzzy::Inference;
use crate::similarity::{Precedent, Terms};
use crate::situation::{Autoscaler, SlaState, WorkloadId, is_default};
use crate::units::{Amount, Percent};

/// How many replicas a workload should run, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Advice {
    /// The workload.
    #[serde(default)]
    pub workload: String,
    /// Its cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: String,
    /// The time of the situation.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub time: Option<Timestamp>,
    /// Which way to move.
    pub action: Direction,
    /// From and to which count.
    pub replicas: Counts,
    /// What the count before the guards rests on.
    pub basis: Basis,
    /// From 0 to 1: how much evidence there is, how near and how consistent. It is not a probability.
    pub confidence: f64,
    /// The worst SLA state now.
    #[serde(skip_serializing_if = "is_default")]
    pub sla: Option<SlaState>,
    /// The autoscaler that owns the count, and what it wants.
    #[serde(skip_serializing_if = "is_default")]
    pub autoscaler: Option<Autoscaler>,
    /// Why, starting with the reason that decided.
    pub reasons: Vec<Reason>,
    /// The figures behind advice from cases.
    #[serde(skip_serializing_if = "is_default")]
    pub plan: Option<Plan>,
    /// The controller's inputs and fired rules, when it answered.
    #[serde(skip_serializing_if = "is_default")]
    pub fuzzy: Option<Inference>,
    /// The closest precedents, nearest first.
    pub neighbours: Vec<Neighbour>,
}

impl Advice {
    /// The workload and its cluster.
    pub fn workload_id(&self) -> WorkloadId {
        WorkloadId { cluster: self.cluster.clone(), name: self.workload.clone() }
    }

    /// Whether one of the reasons has `code`.
    pub fn has(&self, code: ReasonCode) -> bool {
        self.reasons.iter().any(|reason| reason.code == code)
    }
}

/// Which way the count should move.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Direction {
    /// Add replicas.
    ScaleUp,
    /// Remove replicas.
    ScaleDown,
    /// Change nothing.
    Hold,
}

impl Direction {
    /// The direction from one count to another.
    pub fn between(from: u32, to: u32) -> Self {
        match to.cmp(&from) {
            Ordering::Greater => Self::ScaleUp,
            Ordering::Less => Self::ScaleDown,
            Ordering::Equal => Self::Hold,
        }
    }
}

/// The present and the advised replica counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    /// What runs now.
    pub current: u32,
    /// What should run.
    pub recommended: u32,
    /// What the cases or the controller said before the guards.
    pub unguarded: u32,
}

/// What advice rests on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Basis {
    /// Precedent.
    Cases,
    /// The fuzzy controller.
    Fuzzy,
    /// Nothing: there is no data to reason from.
    None,
}

/// One step of the explanation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Reason {
    /// For programs.
    pub code: ReasonCode,
    /// For people.
    pub message: String,
}

/// The kinds of reason. Those from `Paused` on are guards.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ReasonCode {
    /// What one replica carried before, and the count that follows.
    Precedent,
    /// What load followed moments like this one.
    Outlook,
    /// The evidence was too thin, distant or conflicting, so the fuzzy controller answered.
    Fuzzy,
    /// No SLA is measured, so CPU and throttling stand in for it.
    Proxy,
    /// Replicas keep crashing.
    CrashLoop,
    /// A policy other than the advisor chose the count.
    Policy,
    /// Zero replicas or a pause is deliberate.
    Paused,
    /// Neither CPU nor load is known and fresh.
    NoData,
    /// The workload has not been declared elastic.
    NotElastic,
    /// A rollout or a warm-up is under way.
    Rollout,
    /// The SLA is red for a reason that replicas do not mend.
    ScalingDoesNotHelp,
    /// The SLA is red or yellow, errors are raised, or a backlog grows.
    SlaViolated,
    /// Load is far below all precedent for this hour.
    TrafficCollapsed,
    /// The replicas have little to do.
    Idle,
    /// There is no node or quota for more replicas.
    NoRoom,
    /// Growth beyond any count seen healthy is limited.
    Runaway,
    /// The lower bound decided.
    AtMin,
    /// The upper bound decided.
    AtMax,
    /// A move is not yet worth its cost.
    Stabilizing,
    /// The request rate jumped and no second signal confirms it, so it is not believed.
    UnconfirmedSpike,
}

impl ReasonCode {
    /// Whether a guard gives this reason.
    pub fn is_guard(self) -> bool {
        self as u8 >= Self::Paused as u8
    }
}

/// What load is counted in.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
    bincode::Encode,
    bincode::Decode,
)]
#[serde(rename_all = "kebab-case")]
pub enum LoadUnit {
    /// Requests that arrive.
    #[strum(to_string = "requests/s")]
    RequestsPerSecond,
    /// CPU in use, where the request rate is unknown.
    #[strum(to_string = "cores")]
    Cores,
}

/// The load to provide for, and what one replica carries.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plan {
    /// The unit of the other fields.
    pub unit: LoadUnit,
    /// The load now.
    pub load: f64,
    /// The load that nine in ten similar moments stayed under, one start-up time later.
    pub expected_load: f64,
    /// The load that one replica carries within the SLA.
    pub capacity: f64,
}

/// A precedent as advice shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Neighbour {
    /// The case's id, for `cbr cases show`.
    pub id: String,
    /// The case's workload.
    #[serde(default, skip_serializing_if = "is_default")]
    pub workload: String,
    /// The case's cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cluster: String,
    /// When it happened.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub time: Option<Timestamp>,
    /// Where the case comes from.
    pub origin: Origin,
    /// Its distance from the situation; 0 is identical.
    pub osim: f64,
    /// The weighted parts of that distance.
    pub terms: Terms,
    /// How things stood.
    #[serde(default)]
    pub before: Before,
    /// What was done.
    pub action: Action,
    /// How it turned out.
    pub outcome: Outcome,
}

/// The main figures of a precedent's situation.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
pub struct Before {
    /// The worst SLA state.
    #[serde(skip_serializing_if = "is_default")]
    pub sla: Option<SlaState>,
    /// CPU use in percent of the container's request.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: Option<Percent>,
    /// The load.
    #[serde(skip_serializing_if = "is_default")]
    pub requests_per_second: Option<Amount>,
}

impl From<&Precedent> for Neighbour {
    fn from(Precedent { case, osim, terms }: &Precedent) -> Self {
        Self {
            id: case.id.clone(),
            workload: case.situation.workload.clone(),
            cluster: case.situation.cluster.clone(),
            time: case.situation.time,
            origin: case.origin,
            osim: *osim,
            terms: *terms,
            before: Before {
                sla: case.situation.sla_state(),
                cpu: case.situation.container.cpu_percent(),
                requests_per_second: case.situation.load.requests_per_second,
            },
            action: case.action,
            outcome: case.outcome,
        }
    }
}

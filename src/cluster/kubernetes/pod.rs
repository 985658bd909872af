//! Pods, and where each stands in its life.

use jiff::Timestamp;
use serde::Deserialize;

use super::objects::{Amounts, Object};
use crate::units::Seconds;

/// The kubelet marks a pod unready as it starts it. A mark later than this means that it was ready between.
const FIRST_MARK: Seconds = Seconds(5.0);
/// After this long, a pod that turns ready is recovering and not starting. The HPA allows the same.
const LONGEST_START: Seconds = Seconds(300.0);
/// The kubelet forgets a container's crashes once it has run for this long.
const CRASH_MEMORY: Seconds = Seconds(600.0);
const CRASHES_IN_A_LOOP: u32 = 3;

pub type Pod = Object<PodSpec, PodStatus>;

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    containers: Vec<ContainerSpec>,
    init_containers: Vec<ContainerSpec>,
    volumes: Vec<Volume>,
    topology_spread_constraints: Vec<Topology>,
    affinity: Affinity,
    pub node_name: String,
    pub host_network: bool,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerSpec {
    pub name: String,
    pub resources: Requirements,
    restart_policy: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: Amounts,
    pub limits: Amounts,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    persistent_volume_claim: Option<ClaimName>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimName {
    claim_name: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Topology {
    topology_key: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    pod_anti_affinity: AntiAffinity,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct AntiAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Vec<Topology>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodStatus {
    phase: String,
    pub start_time: Option<Timestamp>,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    reason: String,
    last_transition_time: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    ready: bool,
    restart_count: u32,
    state: ContainerState,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Stage>,
    running: Option<Stage>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stage {
    reason: String,
    started_at: Option<Timestamp>,
}

/// Where a pod stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    /// No node has room for it.
    Unschedulable,
    /// It has not been ready since it last started.
    Warming,
    Ready,
    /// It was ready and still runs, as under overload.
    LostReadiness,
    CrashLooping,
}

impl PodSpec {
    /// The containers that run all the time, native sidecars among them.
    pub fn running_containers(&self) -> impl Iterator<Item = &ContainerSpec> {
        let sidecars = self.init_containers.iter().filter(|init| init.restart_policy.as_deref() == Some("Always"));
        self.containers.iter().chain(sidecars)
    }

    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }

    /// Whether it asks to be spread over the values of the node label `key`.
    pub fn spreads_over(&self, key: &str) -> bool {
        let mut rules = self.topology_spread_constraints.iter().chain(&self.affinity.pod_anti_affinity.required);
        rules.any(|rule| rule.topology_key == key)
    }
}

impl Pod {
    /// Neither finished nor being deleted.
    pub fn is_alive(&self) -> bool {
        self.metadata.deletion_timestamp.is_none() && !matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Differs between pods of different versions of a workload.
    pub fn revision(&self) -> Option<&str> {
        let keys = ["pod-template-hash", "rollouts-pod-template-hash", "controller-revision-hash"];
        keys.into_iter().find_map(|key| self.labels().get(key)).map(String::as_str)
    }

    pub fn standing(&self, now: Timestamp) -> Standing {
        let ready = self.condition("Ready");
        if ready.is_some_and(|ready| ready.status == "True") {
            Standing::Ready
        } else if self.condition("PodScheduled").is_some_and(|scheduled| scheduled.reason == "Unschedulable") {
            Standing::Unschedulable
        } else if self.containers().any(|container| container.keeps_crashing(now)) {
            Standing::CrashLooping
        } else if ready.and_then(|ready| ready.last_transition_time).is_some_and(|marked| self.was_ready(marked)) {
            Standing::LostReadiness
        } else {
            Standing::Warming
        }
    }

    /// Whether a rate over the `window` that ended `age` before `now` may hold the CPU of its start-up.
    pub fn started_within(&self, now: Timestamp, age: Seconds, window: Seconds) -> bool {
        let since = |time: Option<Timestamp>| time.map_or(f64::INFINITY, |time| Seconds::between(time, now).0);
        let ready = self.condition("Ready").filter(|ready| ready.status == "True");
        since(self.last_start()) < LONGEST_START.0 + window.0
            && since(ready.and_then(|ready| ready.last_transition_time)) < age.0 + window.0
    }

    fn was_ready(&self, marked_unready: Timestamp) -> bool {
        self.status.phase == "Running"
            && self.status.container_statuses.iter().all(|container| container.state.running.is_some())
            && self.last_start().is_some_and(|start| Seconds::between(start, marked_unready) > FIRST_MARK)
    }

    fn last_start(&self) -> Option<Timestamp> {
        self.containers().map(ContainerStatus::running_since).max().flatten().or(self.status.start_time)
    }

    fn containers(&self) -> impl Iterator<Item = &ContainerStatus> {
        self.status.container_statuses.iter().chain(&self.status.init_container_statuses)
    }

    fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|condition| condition.kind == kind)
    }
}

impl ContainerStatus {
    fn running_since(&self) -> Option<Timestamp> {
        self.state.running.as_ref()?.started_at
    }

    /// Between two back-offs a crashing container runs or lies terminated, so its restarts count too.
    fn keeps_crashing(&self, now: Timestamp) -> bool {
        let backs_off = self.state.waiting.as_ref().is_some_and(|waiting| waiting.reason == "CrashLoopBackOff");
        let recent = self.running_since().is_none_or(|start| Seconds::between(start, now) < CRASH_MEMORY);
        backs_off || (!self.ready && recent && self.restart_count >= CRASHES_IN_A_LOOP)
    }
}

//! A workload's counts, and the bounds and obstacles that the cluster puts on them.

use std::collections::HashSet;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::inventory::Member;
use super::objects::{DisruptionBudget, Quantity, Quota};
use super::pod::{Pod, Requirements, Standing};
use super::workload::BUILT_IN;
use crate::situation::{Autoscaler, BoundSource, Inelastic, MAX_REPLICAS, Replicas};

const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const KEDA_DEFAULT_MAX: i64 = 100;

/// The counts of `member` and what bounds them, before its settings.
pub fn replicas(member: &Member, now: Timestamp) -> Replicas {
    let count = |standing| member.pods.iter().filter(|pod| pod.standing(now) == standing).count() as u32;
    let revisions: HashSet<_> = member.pods.iter().filter_map(|pod| pod.revision()).collect();
    let workload = member.workload;
    let mut replicas = Replicas {
        current: workload.desired.unwrap_or(member.pods.len() as u32),
        ready: Some(count(Standing::Ready)),
        lost_readiness: count(Standing::LostReadiness),
        crash_looping: count(Standing::CrashLooping),
        unschedulable: count(Standing::Unschedulable),
        // A custom kind may be made of several parts, each with a revision of its own.
        rolling_out: workload.has_outdated || (workload.group == BUILT_IN && revisions.len() > 1),
        over_quota: workload.refused_by_quota || member.quotas.iter().any(|quota| is_full(quota, member.model)),
        inelastic: inelastic(member),
        ..Replicas::default()
    };
    adopt_autoscaler(member, &mut replicas);
    let budget = member.budgets.iter().filter_map(|budget| fewest_for_a_drain(budget)).max().unwrap_or(0);
    for (floor, source) in [(zones(member), BoundSource::ZoneSpread), (budget, BoundSource::DisruptionBudget)] {
        // These are inferred, and a budget may cover several workloads: they stop a shrink, and force no growth.
        let floor = floor.min(replicas.current).min(replicas.upper_bound());
        if floor > replicas.lower_bound() {
            (replicas.min, replicas.min_source) = (Some(floor), source);
        }
    }
    replicas
}

fn adopt_autoscaler(member: &Member, replicas: &mut Replicas) {
    // KEDA works through an HPA of its own, which holds the count that it wants.
    let (kind, name, source, min, max) = match (member.scaled_object, member.hpa) {
        (Some(keda), _) => {
            let max = keda.spec.max_replica_count.unwrap_or(KEDA_DEFAULT_MAX);
            ("ScaledObject", keda.name(), BoundSource::Keda, keda.spec.min_replica_count, Some(max))
        }
        (None, Some(hpa)) => {
            let [min, max] = [hpa.spec.min_replicas, hpa.spec.max_replicas].map(|bound| bound.map(i64::from));
            ("HorizontalPodAutoscaler", hpa.name(), BoundSource::Hpa, min, max)
        }
        (None, None) => return,
    };
    let desired = member.hpa.map(|hpa| hpa.status.desired_replicas).filter(|desired| *desired > 0);
    replicas.autoscaler = Some(Autoscaler { kind: kind.to_owned(), name: name.to_owned(), desired });
    // Zero replicas is a pause, which advice never calls for.
    let bound = |count: i64| count.clamp(1, MAX_REPLICAS.into()) as u32;
    (replicas.min, replicas.min_source) = (Some(bound(min.unwrap_or(1))), source);
    (replicas.max, replicas.max_source) = (max.map(bound), source);
}

/// How many zones its pods are in, if it asks to be spread over zones.
fn zones(member: &Member) -> u32 {
    let nodes = member.nodes.iter().filter(|_| member.model.spec.spreads_over(ZONE_LABEL));
    nodes.filter_map(|node| node.labels().get(ZONE_LABEL)).collect::<HashSet<_>>().len() as u32
}

/// The fewest replicas at which `budget` still lets one be evicted.
fn fewest_for_a_drain(budget: &DisruptionBudget) -> Option<u32> {
    match budget.spec.min_available.as_ref()? {
        IntOrString::Int(count) => Some(count.unsigned_abs() + 1),
        IntOrString::String(share) => {
            let evictable = 100_u32.checked_sub(share.strip_suffix('%')?.parse().ok()?)?;
            (evictable > 0).then(|| 100_u32.div_ceil(evictable))
        }
    }
}

/// Whether `quota` would refuse one more pod like `pod`. A scoped quota shows only once it has refused one.
fn is_full(quota: &Quota, pod: &Pod) -> bool {
    let total = |amount: fn(&Requirements) -> Quantity| {
        pod.spec.running_containers().filter_map(|container| amount(&container.resources).0).sum::<f64>()
    };
    let unscoped = quota.spec.scopes.is_none() && quota.spec.scope_selector.is_none();
    quota.status.hard.iter().filter(|_| unscoped).any(|(resource, hard)| {
        let needed = match resource.as_str() {
            "pods" | "count/pods" => 1.0,
            "cpu" | "requests.cpu" => total(|resources| resources.requests.cpu),
            "memory" | "requests.memory" => total(|resources| resources.requests.memory),
            "limits.cpu" => total(|resources| resources.limits.cpu),
            "limits.memory" => total(|resources| resources.limits.memory),
            _ => return false,
        };
        let used = quota.status.used.get(resource).and_then(|used| used.0);
        // Tenths of a core do not add up exactly.
        used.zip(hard.0).is_some_and(|(used, hard)| used + needed > hard + 1e-6)
    })
}

fn inelastic(member: &Member) -> Option<Inelastic> {
    let mut modes = member.claims.iter().map(|claim| &claim.spec.access_modes);
    if member.stateful {
        Some(Inelastic::StatefulSet)
    } else if member.workload.object.controller().is_some() {
        Some(Inelastic::OperatorOwned)
    } else if member.workload.recreates {
        Some(Inelastic::Recreate)
    } else {
        let single_writer = |modes: &Vec<String>| modes.iter().all(|mode| mode.starts_with("ReadWriteOnce"));
        modes.any(single_writer).then_some(Inelastic::ReadWriteOnce)
    }
}

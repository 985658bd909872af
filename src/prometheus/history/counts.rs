//! Desired and ready replicas, from kube-state-metrics.

use std::collections::BTreeSet;

use super::inventory::{Kind, Listed};
use super::reader::Reader;
use crate::history::Sample;
use crate::prometheus::Error;
use crate::prometheus::catalog::{Catalog, described};
use crate::situation::MAX_REPLICAS;

/// The metrics that describe one kind, and the label that names the object.
pub struct Gauges {
    pub desired: &'static str,
    pub ready: &'static str,
    pub annotations: &'static str,
    pub label: &'static str,
}

pub const DEPLOYMENT: Gauges = Gauges {
    desired: "kube_deployment_spec_replicas",
    ready: "kube_deployment_status_replicas_ready",
    annotations: "kube_deployment_annotations",
    label: "deployment",
};
pub const STATEFUL_SET: Gauges = Gauges {
    desired: "kube_statefulset_replicas",
    ready: "kube_statefulset_status_replicas_ready",
    annotations: "kube_statefulset_annotations",
    label: "statefulset",
};
pub const REPLICA_SET: Gauges = Gauges {
    desired: "kube_replicaset_spec_replicas",
    ready: "kube_replicaset_status_ready_replicas",
    annotations: "kube_replicaset_annotations",
    label: "replicaset",
};
pub const STATEFUL_SET_UPDATED: &str = "kube_statefulset_status_replicas_updated";

pub fn count(value: f64) -> u32 {
    (value.round() as u32).min(MAX_REPLICAS)
}

/// Fills in the counts. The desired count has no surge, unlike the number of pods.
pub async fn read(
    reader: &Reader<'_>,
    catalog: &Catalog,
    workload: &Listed,
    samples: &mut [Sample],
) -> Result<(), Error> {
    let own_name = || BTreeSet::from([&workload.target.name]);
    let (gauges, names) = match workload.kind {
        Kind::Deployment => (DEPLOYMENT, own_name()),
        Kind::StatefulSet => (STATEFUL_SET, own_name()),
        Kind::ReplicaSets => (REPLICA_SET, workload.revisions.values().collect()),
        Kind::SwarmService => return Ok(()),
    };
    let query = |metric| {
        let series =
            catalog.select(metric).is(catalog.label(metric, described::NAMESPACE)?, &workload.target.namespace);
        Some(format!("sum(max by ({}) ({}))", gauges.label, series.any_of(gauges.label, &names)))
    };
    let desired = reader.column(query(gauges.desired)).await?;
    let ready = reader.column(query(gauges.ready)).await?;
    // A StatefulSet's pods keep their names and owner through an update, so only this gauge shows one.
    let updated = reader.column(query(STATEFUL_SET_UPDATED).filter(|_| workload.kind == Kind::StatefulSet)).await?;
    for (step, sample) in samples.iter_mut().enumerate() {
        (sample.replicas, sample.ready) = (desired[step].map(count), ready[step].map(count));
        sample.rolling_out = updated[step].zip(desired[step]).is_some_and(|(updated, desired)| updated < desired);
    }
    Ok(())
}

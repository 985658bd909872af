//! From objects, as the API server sends them, to situations.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::{Failure, resource};
use super::inventory::Inventory;
use super::metrics_api::List;
use super::mirrors::{Check, Need};
use super::observe::Readings;
use super::workload::{Kind, USUAL_COUNT, Workload};
use crate::input::Validate;
use crate::settings::Config;
use crate::situation::{BoundSource, Inelastic, Replicas, Situation};
use crate::units::{Millicores, Percent};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

fn ago(seconds: i64) -> Timestamp {
    NOW - SignedDuration::from_secs(seconds)
}

/// An object in the namespace `shop`, whose uid is its name.
fn object(name: &str, owner: Option<&str>, mut body: Value) -> Value {
    let owners =
        owner.map(|uid| json!([{"apiVersion": "v1", "kind": "Owner", "name": uid, "uid": uid, "controller": true}]));
    merge(&mut body, json!({"metadata": {"namespace": "shop", "name": name, "uid": name, "ownerReferences": owners}}));
    body
}

fn merge(base: &mut Value, patch: Value) {
    match patch {
        Value::Object(fields) if base.is_object() => {
            for (key, value) in fields {
                merge(&mut base[key], value);
            }
        }
        patch => *base = patch,
    }
}

fn parsed<T: DeserializeOwned>(name: &str, owner: Option<&str>, body: Value) -> Arc<T> {
    Arc::new(serde_json::from_value(object(name, owner, body)).unwrap())
}

fn container(name: &str, cpu: &str) -> Value {
    json!({"name": name, "resources": {"requests": {"cpu": cpu}}})
}

fn status(started: i64, ready: bool, since: i64, restarts: u32) -> Value {
    json!({"status": {
        "phase": "Running",
        "startTime": ago(7200),
        "conditions": [{"type": "Ready", "status": if ready { "True" } else { "False" }, "lastTransitionTime": ago(since)}],
        "containerStatuses": [{"ready": ready, "restartCount": restarts, "state": {"running": {"startedAt": ago(started)}}}],
    }})
}

#[derive(Default)]
struct Shop {
    inventory: Inventory,
    metrics: Vec<Value>,
}

impl Shop {
    /// The Deployment `api` and its ReplicaSet `api-1`, without pods.
    fn with_api(deployment: Value) -> Self {
        let mut shop = Self::default();
        shop.workload("apps", "Deployment", "api", None, deployment);
        shop.inventory.replica_sets.push(parsed("api-1", Some("api"), json!({})));
        shop
    }

    /// `api` with `count` ready pods at half their request, each changed by `patch`.
    fn running(count: u32, patch: &Value) -> Self {
        let mut shop = Self::with_api(json!({"spec": {"replicas": count}}));
        for _ in 0..count {
            shop.pod("api-1", &[("app", "250m")], patch.clone());
        }
        shop
    }

    fn workload(&mut self, group: &str, kind: &str, name: &str, owner: Option<&str>, body: Value) {
        let kind = Kind { resource: resource(group, "v1", kind, "things"), count: USUAL_COUNT.to_owned() };
        let object = serde_json::from_value(object(name, owner, body)).unwrap();
        self.inventory.workloads.push(Arc::new(Workload::read(&kind, object)));
    }

    /// A ready pod whose container `app` requests 500m, changed by `patch`, with the CPU in `usage`.
    fn pod(&mut self, owner: &str, usage: &[(&str, &str)], patch: Value) {
        let name = format!("pod-{}", self.inventory.pods.len());
        let mut pod = status(3600, true, 3590, 0);
        merge(
            &mut pod,
            json!({"metadata": {"labels": {"app": "api"}}, "spec": {"containers": [container("app", "500m")]}}),
        );
        merge(&mut pod, patch);
        self.inventory.pods.push(parsed(&name, Some(owner), pod));
        let containers: Vec<_> = usage.iter().map(|(name, cpu)| json!({"name": name, "usage": {"cpu": cpu}})).collect();
        self.metrics.push(object(
            &name,
            None,
            json!({"timestamp": ago(10), "window": "1m0s", "containers": containers}),
        ));
    }

    fn situations(&self) -> Vec<Situation> {
        let usage = serde_json::from_value::<List>(json!({"items": self.metrics})).unwrap().of_pods(NOW);
        let nodes = HashMap::from([("a".to_owned(), serde_json::from_value(json!({"cpu": "1"})).unwrap())]);
        let pods = |namespace: &str, pod: &str| usage.get(namespace, pod);
        let readings = Readings { pods: &pods, window: usage.window, nodes: &nodes, gaps: &[] };
        let observe = |member: &super::Member| {
            let mut situation = member.outline(&Config::default(), NOW).situation;
            member.measure(&readings, NOW, &mut situation);
            situation.validate().unwrap();
            situation
        };
        self.inventory.members().iter().map(observe).collect()
    }

    fn api(&self) -> Situation {
        self.situations().into_iter().find(|situation| situation.workload == "shop/api").unwrap()
    }

    fn lower_bound(&self) -> (u32, BoundSource) {
        let replicas = self.api().replicas;
        (replicas.lower_bound(), replicas.min_source)
    }
}

#[test]
fn pods_belong_to_their_owner_whatever_their_labels() {
    let mut shop = Shop::running(2, &json!({}));
    shop.pod("migration-job", &[("app", "2")], json!({}));
    shop.pod("api-1", &[("app", "2")], json!({"metadata": {"deletionTimestamp": ago(1)}}));
    shop.pod("api-1", &[("app", "2")], json!({"status": {"phase": "Failed"}}));
    let api = shop.api();
    assert_eq!((api.replicas.ready, api.container.utilization.cpu), (Some(2), Some(Percent(50.0))));
}

#[test]
fn the_tightest_container_is_named_even_if_it_is_a_native_sidecar() {
    let mut proxy = container("proxy", "100m");
    proxy["restartPolicy"] = "Always".into();
    let spec = json!({"spec": {
        "containers": [container("app", "4"), {"name": "logs"}],
        "initContainers": [container("migrate", "1m"), proxy],
    }});
    let mut shop = Shop::with_api(json!({}));
    shop.pod("api-1", &[("app", "400m"), ("logs", "20m"), ("proxy", "95647727n")], spec);
    let container = shop.api().container;
    assert_eq!((container.name.as_deref(), container.utilization.cpu), (Some("proxy"), Some(Percent(95.648))));
}

#[test]
fn an_idle_sidecar_does_not_speak_for_a_busy_container_without_requests() {
    let mut shop = Shop::with_api(json!({}));
    let spec = json!({"spec": {"containers": [{"name": "app"}, container("proxy", "100m")]}});
    shop.pod("api-1", &[("app", "1500m"), ("proxy", "5m")], spec);
    let container = shop.api().container;
    assert_eq!((container.utilization.cpu, container.usage.cpu), (None, Some(Millicores(1500.0))));
}

#[test]
fn start_up_and_crashes_do_not_count_as_load() {
    let mut shop = Shop::running(1, &json!({}));
    let backing_off = json!([{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]);
    let mut crashed = status(30, false, 20, 1);
    crashed["status"]["containerStatuses"] = backing_off;
    for pod in [status(40, false, 41, 0), status(40, true, 20, 0), status(5, false, 60, 4), crashed] {
        shop.pod("api-1", &[("app", "2")], pod);
    }
    let Situation { replicas, container, .. } = shop.api();
    assert_eq!((replicas.ready, replicas.crash_looping, replicas.lost_readiness), (Some(2), 2, 0));
    assert_eq!(container.utilization.cpu, Some(Percent(50.0)));
}

#[test]
fn pods_that_overload_made_unready_are_still_measured() {
    let api = Shop::running(3, &status(3600, false, 20, 0)).api();
    assert_eq!((api.replicas.ready, api.replicas.lost_readiness), (Some(0), 3));
    assert_eq!(api.container.utilization.cpu, Some(Percent(50.0)));
}

#[test]
fn surge_pods_mark_a_rollout_and_leave_the_count_alone() {
    let revision = |hash: &str| json!({"metadata": {"labels": {"pod-template-hash": hash}}});
    let mut shop = Shop::running(2, &revision("1"));
    assert!(!shop.api().replicas.rolling_out);
    shop.inventory.replica_sets.push(parsed("api-2", Some("api"), json!({})));
    shop.pod("api-2", &[], revision("2"));
    assert!(matches!(shop.api().replicas, Replicas { current: 2, rolling_out: true, .. }));
    assert!(Shop::with_api(json!({"status": {"replicas": 2}})).api().replicas.rolling_out);
}

#[test]
fn missing_stale_and_unreadable_metrics_are_gaps_and_never_zero() {
    for patch in [
        json!({"containers": null}),
        json!({"timestamp": ago(600)}),
        json!({"containers": [{"name": "app", "usage": {"cpu": "NaN"}}]}),
    ] {
        let mut shop = Shop::running(3, &json!({}));
        merge(&mut shop.metrics[0], patch.clone());
        assert_eq!(shop.api().container.utilization.cpu, Some(Percent(50.0)));
        merge(&mut shop.metrics[1], patch);
        let api = shop.api();
        assert_eq!(api.container.cpu_percent(), None);
        assert_eq!(api.gaps, ["container \"app\" has a fresh CPU reading in 1 of 3 replicas"]);
    }
}

#[test]
fn unschedulable_pods_are_pending_requests_and_a_full_quota_shows() {
    let mut shop = Shop::running(1, &json!({}));
    let refused = json!([{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]);
    shop.pod("api-1", &[], json!({"status": {"phase": "Pending", "conditions": refused}}));
    let quota = |used: &str| json!({"status": {"hard": {"requests.cpu": "1500m"}, "used": {"requests.cpu": used}}});
    shop.inventory.quotas = vec![parsed("cpu", None, quota("1"))];
    let api = shop.api();
    assert_eq!(
        (api.replicas.unschedulable, api.pending[0].name.as_str(), api.replicas.over_quota),
        (1, "pod-1", false)
    );
    shop.inventory.quotas = vec![parsed("cpu", None, quota("1001m"))];
    assert!(shop.api().replicas.over_quota);
}

#[test]
fn bounds_come_from_annotations_then_keda_then_the_hpa() {
    let mut shop = Shop::with_api(json!({"metadata": {"annotations": {"cbr.max": "8"}}, "spec": {"replicas": 4}}));
    let spec = json!({"scaleTargetRef": {"kind": "Deployment", "name": "api"}, "minReplicas": 3, "maxReplicas": 20});
    shop.inventory.hpas.push(parsed("api", None, json!({"spec": spec, "status": {"desiredReplicas": 6}})));
    assert_eq!((shop.lower_bound(), shop.api().replicas.max), ((3, BoundSource::Hpa), Some(8)));
    shop.inventory.scaled_objects.push(parsed("queue", None, json!({"spec": {"scaleTargetRef": {"name": "api"}}})));
    assert_eq!(shop.lower_bound(), (1, BoundSource::Keda));
    let autoscaler = shop.api().replicas.autoscaler.unwrap();
    assert_eq!((autoscaler.name.as_str(), autoscaler.desired), ("queue", Some(6)));
}

#[test]
fn an_autoscaler_does_not_bound_its_targets_namesake_in_another_group() {
    let mut shop = Shop::default();
    shop.workload("apps", "StatefulSet", "db", None, json!({}));
    shop.workload("apps.kruise.io", "StatefulSet", "db", None, json!({}));
    let target = json!({"apiVersion": "apps.kruise.io/v1beta1", "kind": "StatefulSet", "name": "db"});
    shop.inventory.hpas.push(parsed("db", None, json!({"spec": {"scaleTargetRef": target}})));
    let members = shop.inventory.members();
    let scaled: Vec<_> = members.iter().filter(|member| member.hpa.is_some()).map(|it| &it.workload.group).collect();
    assert_eq!(scaled, ["apps.kruise.io"]);
}

#[test]
fn zone_spread_and_disruption_budgets_stop_a_shrink() {
    let mut shop = Shop::with_api(json!({"spec": {"replicas": 6}}));
    for zone in ["a", "b", "c"] {
        let labels = json!({"topology.kubernetes.io/zone": zone, "node.kubernetes.io/instance-type": "m5.xlarge"});
        let node = json!({"metadata": {"labels": labels}, "status": {"capacity": {"cpu": "4"}}});
        shop.inventory.nodes.push(parsed(zone, None, node));
        let spread = json!([{"topologyKey": "topology.kubernetes.io/zone"}]);
        shop.pod("api-1", &[], json!({"spec": {"nodeName": zone, "topologySpreadConstraints": spread}}));
    }
    let node = shop.api().node;
    assert_eq!((node.type_name.as_deref(), node.utilization.cpu), (Some("m5.xlarge"), Some(Percent(25.0))));
    for (app, min_available, expected) in [
        ("web", json!(4), (3, BoundSource::ZoneSpread)),
        ("api", json!(4), (5, BoundSource::DisruptionBudget)),
        ("api", json!("75%"), (4, BoundSource::DisruptionBudget)),
        ("api", json!(9), (6, BoundSource::DisruptionBudget)),
    ] {
        let spec = json!({"selector": {"matchLabels": {"app": app}}, "minAvailable": min_available});
        shop.inventory.budgets = vec![parsed("budget", None, json!({"spec": spec}))];
        assert_eq!(shop.lower_bound(), expected);
    }
}

#[test]
fn stateful_owned_and_single_workloads_are_inelastic_until_declared_otherwise() {
    let volume = json!({"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]});
    let mut shop = Shop::default();
    shop.inventory.claims.push(parsed("data", None, json!({"spec": {"accessModes": ["ReadWriteOnce"]}})));
    shop.workload("apps", "StatefulSet", "a", Some("b"), json!({}));
    shop.workload("example.com", "Database", "b", None, json!({"spec": {"replicas": 3}}));
    shop.workload("apps", "Deployment", "c", Some("operator"), json!({}));
    shop.workload("apps", "Deployment", "d", None, json!({"spec": {"strategy": {"type": "Recreate"}}}));
    shop.workload("apps", "Deployment", "e", None, json!({"spec": {"template": {"spec": volume}}}));
    shop.workload("apps", "StatefulSet", "f", None, json!({"metadata": {"annotations": {"cbr.elastic": "true"}}}));
    let found: Vec<_> = shop.situations().iter().map(|situation| situation.replicas.inelastic).collect();
    let inelastic = [Inelastic::StatefulSet, Inelastic::StatefulSet, Inelastic::OperatorOwned, Inelastic::Recreate];
    assert_eq!(found, [&inelastic.map(Some)[..], &[Some(Inelastic::ReadWriteOnce), None]].concat());
}

#[test]
fn a_rollout_takes_the_name_from_the_deployment_that_it_replaces() {
    let mut shop = Shop::with_api(json!({"spec": {"replicas": 0}}));
    shop.workload("argoproj.io", "Rollout", "api", None, json!({"spec": {"replicas": 5}}));
    let found: Vec<_> = shop.situations().into_iter().map(|found| (found.workload, found.replicas.current)).collect();
    assert_eq!(found, [("shop/api".to_owned(), 5), ("shop/deployment/api".to_owned(), 0)]);
}

#[test]
fn a_bad_annotation_is_a_fault_of_its_workload_alone() {
    let mut shop = Shop::with_api(json!({"metadata": {"annotations": {"cbr.pasued": "true"}}}));
    shop.workload("apps", "Deployment", "web", None, json!({}));
    let faults: Vec<_> = shop.inventory.members().iter().map(super::Member::fault).collect();
    assert_eq!(
        faults,
        [Some("annotations, in cbr.pasued: unknown field `pasued`; did you mean `paused`?".into()), None]
    );
}

#[test]
fn an_unreadable_kind_does_not_blind_its_namesake_in_another_group() {
    let mut shop = Shop::default();
    shop.workload("apps", "StatefulSet", "plain", None, json!({}));
    shop.workload("apps.kruise.io", "StatefulSet", "advanced", None, json!({}));
    let forbidden = Failure::Refused { code: 403, message: "forbidden".to_owned() };
    let checks = [("apps", Ok(())), ("apps.kruise.io", Err(forbidden))].map(|(group, result)| Check {
        resource: resource(group, "v1", "StatefulSet", "statefulsets"),
        need: Need::Workloads,
        result,
    });
    let gap = |index: usize| super::gap_of_kind(&checks, &shop.inventory.workloads[index]);
    assert_eq!(gap(0), None);
    assert!(gap(1).is_some_and(|why| why.starts_with("cannot read statefulsets.apps.kruise.io")));
}

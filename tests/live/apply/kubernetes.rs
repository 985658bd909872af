//! Changing workloads on a real API server.

use std::collections::BTreeSet;

use cbr::cluster::kubernetes::{Kubernetes, Namespaces, Options};
use cbr::cluster::{Source, WriteError};
use cbr::settings::Config;
use cbr::units::Seconds;
use serde_json::{Value, json};

use super::{assert_recorded_rise_and_fall, hurried, moves, rise_and_fall, wait_until_blocked};
use crate::kubernetes::prometheus_with;
use crate::lab::{ControlPlane, RealNode, SimulatedNode, Watching, annotated, custom_kind, hpa, patched, wait_until};
use crate::support::Sandbox;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
const EVENTS: &str = "/api/v1/namespaces/default/events?fieldSelector=source=cbr";

/// A sandbox of the new ServiceAccount `name`, which may read, and write what docs/apply.md lists.
fn writer(plane: &ControlPlane, name: &str) -> Sandbox {
    let rule = |group, resources: &[&str], verbs: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
    let rules = [
        rule("*", &["*"], &["get", "list", "watch"]),
        rule("apps", &["deployments/scale", "statefulsets/scale"], &["patch"]),
        rule("argoproj.io", &["rollouts/scale"], &["patch"]),
        rule("coordination.k8s.io", &["leases"], &["get", "create", "update", "delete"]),
        rule("", &["events"], &["create"]),
    ];
    plane.account(name, &json!(rules))
}

/// A Deployment of one replica whose bound calls for two, with `apply` as its `cbr.apply`.
fn too_small(name: &str, apply: Option<&str>) -> Value {
    let mut annotations = json!({"cbr.min": "2", "cbr.elastic": "true"});
    if let Some(apply) = apply {
        annotations["cbr.apply"] = apply.into();
    }
    annotated(name, 1, &annotations)
}

/// The requests of `account` that were not reads.
fn writes_of(plane: &ControlPlane, account: &str) -> Vec<(String, String)> {
    let requests = plane.requests_of(account);
    assert!(!requests.is_empty());
    requests.into_iter().filter(|(verb, _)| !["get", "list", "watch"].contains(&verb.as_str())).collect()
}

#[test]
fn a_deployment_under_load_grows_and_shrinks_and_only_its_count_changes() {
    let node = RealNode::start();
    let plane = &node.plane;
    let annotations = json!({"cbr.apply": "true", "cbr.sla": "p90=500ms", "cbr.min": "2", "cbr.max": "6"});
    plane.apply(&[annotated("web", 2, &annotations)]);
    let first_pods = node.endpoints("web", 2);
    let spec = || plane.api.get("/apis/apps/v1/namespaces/default/deployments/web").unwrap()["spec"].take();
    let (before, prometheus, sandbox) = (spec(), prometheus_with(node.scrape_config()), writer(plane, "cbr"));
    let _watch = hurried(&sandbox, &["--apply", "--prometheus", &prometheus.url(), "--prometheus-window", "10s"]);

    rise_and_fall(|| {
        let (mut now, running) = (spec(), node.addresses("app=web"));
        let count = std::mem::replace(&mut now["replicas"], 2.into()).as_u64().unwrap();
        assert_eq!(now, before);
        // Which pods a shrink takes is the ReplicaSet's choice.
        let has_shrunk = moves(&sandbox, "default/web").iter().any(|(from, to)| to < from);
        assert!(has_shrunk || first_pods.iter().all(|pod| running.contains(pod)), "{first_pods:?} became {running:?}");
        (count, running)
    });
    assert_recorded_rise_and_fall(&sandbox, "default/web");
    let pods = plane.api.list("/api/v1/pods?fieldSelector=status.phase=Running");
    assert!(pods.iter().all(|pod| pod["status"]["containerStatuses"][0]["restartCount"] == 0), "{pods:?}");
    wait_until("an Event for each change", || plane.api.list(EVENTS).len() == moves(&sandbox, "default/web").len());
}

#[test]
fn only_a_count_that_was_opted_in_and_has_no_other_owner_is_written() {
    let plane = ControlPlane::start();
    let (_node, _metrics) = (SimulatedNode::start(&plane), SimulatedNode::serve_metrics_api(&plane));
    plane.define(&[
        custom_kind("argoproj.io", "v1alpha1", "Rollout", Some(".spec.replicas")),
        custom_kind("keda.sh", "v1alpha1", "ScaledObject", None),
    ]);
    the_flag_and_the_annotation_are_both_needed(&plane);
    other_kinds_are_scaled_through_their_subresource(&plane);
    a_count_that_keeps_being_reset_is_left(&plane);
    a_second_advisor_waits_for_the_lease(&plane);
    a_refused_write_is_named(&plane);
    a_write_over_a_change_that_was_not_observed_is_a_conflict(&plane);
}

fn the_flag_and_the_annotation_are_both_needed(plane: &ControlPlane) {
    plane.apply(&[
        too_small("willing", Some("true")),
        too_small("silent", None),
        too_small("unwilling", Some("false")),
        too_small("by-hpa", Some("true")),
        too_small("by-keda", Some("true")),
        hpa("by-hpa", "by-hpa", json!({"maxReplicas": 9})),
        json!({"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "metadata": {"name": "by-keda"},
            "spec": {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "by-keda"}}}),
    ]);
    let others = ["silent", "unwilling", "by-hpa", "by-keda"];
    let calls_for_more = |watch: &Watching, names: &[&str]| {
        for name in names {
            watch.advice(&format!("default/{name}"), "a call for more", |advice| advice["action"] == "scale-up");
        }
        watch.wait_rounds(3);
    };
    let sandbox = writer(plane, "cbr");
    calls_for_more(&hurried(&sandbox, &[]), &["willing"]);
    assert_eq!((writes_of(plane, "cbr"), plane.api.count("willing")), (Vec::new(), 1));

    let mut watch = hurried(&sandbox, &["--apply"]);
    calls_for_more(&watch, &others);
    wait_until_blocked(&watch, "default/by-hpa", "autoscaler");
    wait_until_blocked(&watch, "default/by-keda", "autoscaler");
    let event = plane.api.wait_for(EVENTS, |events| events["items"][0].is_object())["items"][0].take();
    assert_eq!(event["involvedObject"]["name"], "willing");
    assert!(event["message"].as_str().unwrap().starts_with("Scaled from 1 to 2. "), "{event}");
    assert_eq!((plane.api.count("willing"), others.map(|name| plane.api.count(name))), (2, [1; 4]));
    assert_eq!(plane.api.list(LEASES).len(), 1);

    assert!(watch.process.stop().success());
    assert_eq!(plane.api.list(LEASES).len(), 0);
    let uris = writes_of(plane, "cbr").into_iter().map(|(_, uri)| uri);
    let of_workloads: BTreeSet<_> = uris.filter(|uri| !uri.contains("/leases") && !uri.contains("/events")).collect();
    assert_eq!(of_workloads.len(), 1, "{of_workloads:?}");
    assert!(of_workloads.iter().all(|uri| uri.contains("/deployments/willing/scale")), "{of_workloads:?}");
}

fn other_kinds_are_scaled_through_their_subresource(plane: &ControlPlane) {
    let of_kind =
        |name, version, kind| patched(too_small(name, Some("true")), json!({"apiVersion": version, "kind": kind}));
    plane.apply(&[of_kind("db", "apps/v1", "StatefulSet"), of_kind("canary", "argoproj.io/v1alpha1", "Rollout")]);
    let canary = "/apis/argoproj.io/v1alpha1/namespaces/default/rollouts/canary";
    plane.give_pods(canary);
    let sandbox = writer(plane, "cbr");
    let _watch = hurried(&sandbox, &["--apply", "-l", "app in (db,canary)"]);
    for path in [canary, "/apis/apps/v1/namespaces/default/statefulsets/db"] {
        plane.api.wait_for(path, |workload| workload["spec"]["replicas"] == 2);
    }
}

fn a_count_that_keeps_being_reset_is_left(plane: &ControlPlane) {
    plane.apply(&[too_small("synced", Some("true"))]);
    let sandbox = writer(plane, "cbr");
    let watch = hurried(&sandbox, &["--apply", "-l", "app=synced"]);
    for _ in 0..2 {
        wait_until("growth", || plane.api.count("synced") == 2);
        // As Argo CD does with a manifest that states the count.
        plane.apply(&[too_small("synced", Some("true"))]);
    }
    wait_until_blocked(&watch, "default/synced", "reverted");
    watch.wait_rounds(3);
    assert_eq!((plane.api.count("synced"), moves(&sandbox, "default/synced")), (1, vec![(1, 2); 2]));
}

fn a_second_advisor_waits_for_the_lease(plane: &ControlPlane) {
    plane.apply(&[too_small("shared", Some("true"))]);
    let sandboxes = [(); 2].map(|()| writer(plane, "cbr"));
    let start = |sandbox: &Sandbox, count: u32| {
        sandbox.write("bounds.yaml", format!("workloads: {{default/shared: {{min: {count}, max: {count}}}}}"));
        Watching::start(sandbox, &["--apply", "--apply-cooldown", "1s", "--config", "bounds.yaml", "-l", "app=shared"])
    };
    let mut first = start(&sandboxes[0], 2);
    wait_until("the first one's count", || plane.api.count("shared") == 2);
    let second = start(&sandboxes[1], 3);
    wait_until_blocked(&second, "default/shared", "other-advisor");
    second.wait_rounds(3);
    assert_eq!(plane.api.count("shared"), 2);

    assert!(first.process.stop().success());
    wait_until("the second to take over", || moves(&sandboxes[1], "default/shared") == [(2, 3)]);
    assert_eq!((plane.api.count("shared"), moves(&sandboxes[0], "default/shared")), (3, vec![(1, 2)]));
}

fn a_refused_write_is_named(plane: &ControlPlane) {
    plane.apply(&[too_small("denied", Some("true"))]);
    let sandbox = plane.reader("reader");
    let watch = hurried(&sandbox, &["--apply", "-l", "app=denied"]);
    wait_until_blocked(&watch, "default/denied", "failed");
    assert!(watch.process.log().contains("HTTP 403"), "{}", watch.process.log());
    assert_eq!((plane.api.count("denied"), moves(&sandbox, "default/denied")), (1, Vec::new()));
}

fn a_write_over_a_change_that_was_not_observed_is_a_conflict(plane: &ControlPlane) {
    let options = Options {
        kubeconfig: Some(plane.file("kubeconfig")),
        context: None,
        namespaces: Namespaces::Default,
        selector: Some("app=silent".to_owned()),
        timeout: Seconds(120.0),
    };
    let mut source = Kubernetes::connect(options, None, Config::default()).unwrap();
    let (writer, stale) = (source.writer().unwrap(), source.round().workloads.remove(0).version);
    plane.scale("silent", 4);
    assert_eq!((writer.scale(&stale, 2), plane.api.count("silent")), (Err(WriteError::Conflict), 4));
    wait_until("a write on a fresh view", || writer.scale(&source.round().workloads[0].version, 5).is_ok());
    assert_eq!(plane.api.count("silent"), 5);
}

//! Kinds, bounds, rights and kubectl's habits, on a real API server with a simulated node.

use reqwest::Method;
use serde_json::{Value, json};

use super::{has_reason, number, snapshot};
use crate::lab::prometheus::Server;
use crate::lab::{ControlPlane, SimulatedNode, Watching, annotated, custom_kind, deployment, hpa, patched, wait_for};
use crate::support::Sandbox;

fn object(version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let mut object = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}});
    object["spec"] = spec;
    object
}

fn requesting(name: &str, requests: &Value) -> Value {
    let mut deployment = deployment(name, 1);
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"] = requests.clone();
    deployment
}

#[test]
fn each_kind_and_bound_is_read_from_the_real_objects() {
    let plane = ControlPlane::start();
    let (_node, _metrics) = (SimulatedNode::start(&plane), SimulatedNode::serve_metrics_api(&plane));
    plane.define(&[
        custom_kind("argoproj.io", "v1alpha1", "Rollout", Some(".spec.replicas")),
        custom_kind("example.com", "v1", "Pool", Some(".spec.size.wanted")),
        custom_kind("keda.sh", "v1alpha1", "ScaledObject", None),
    ]);
    let sandbox = plane.reader("cbr");
    autoscalers_and_budgets_set_bounds(&plane, &sandbox);
    stateful_and_custom_kinds_are_workloads(&plane, &sandbox);
    any_quantity_is_read_and_a_snapshot_gets_advice(&plane, &sandbox);
    a_full_node_or_quota_is_named(&plane, &sandbox);
    a_running_loop_follows_annotations_and_deletions(&plane, &sandbox);
}

fn autoscalers_and_budgets_set_bounds(plane: &ControlPlane, sandbox: &Sandbox) {
    let keda = json!({"scaleTargetRef": {"name": "queue"}, "minReplicaCount": 0, "maxReplicaCount": 30});
    let budget = json!({"selector": {"matchLabels": {"app": "guarded"}}, "minAvailable": 3});
    plane.apply(&[
        deployment("web", 2),
        deployment("queue", 2),
        deployment("guarded", 5),
        hpa("web", "web", json!({"minReplicas": 3, "maxReplicas": 9})),
        object("keda.sh/v1alpha1", "ScaledObject", "queue", keda),
        object("policy/v1", "PodDisruptionBudget", "guarded", budget),
    ]);
    let bounds = |name: &str| {
        let replicas = sandbox.json(&["snapshot", name])["replicas"].take();
        json!([replicas["min"], replicas["max"], replicas["min_source"], replicas["autoscaler"]["kind"]])
    };
    assert_eq!(bounds("web"), json!([3, 9, "hpa", "HorizontalPodAutoscaler"]));
    assert_eq!(bounds("queue"), json!([1, 30, "keda", "ScaledObject"]));
    assert_eq!(bounds("guarded"), json!([4, null, "disruption-budget", null]));
}

fn stateful_and_custom_kinds_are_workloads(plane: &ControlPlane, sandbox: &Sandbox) {
    plane.apply(&[
        patched(deployment("db", 2), json!({"kind": "StatefulSet"})),
        object("argoproj.io/v1alpha1", "Rollout", "canary", json!({"replicas": 3})),
        object("example.com/v1", "Pool", "pool", json!({"size": {"wanted": 7}})),
    ]);
    plane.give_pods("/apis/argoproj.io/v1alpha1/namespaces/default/rollouts/canary");

    let db = snapshot(sandbox, &["db"], |db| db["replicas"]["ready"] == 2);
    assert_eq!(db["replicas"]["inelastic"], "stateful-set");
    snapshot(sandbox, &["canary"], |canary| {
        canary["replicas"]["ready"] == 3 && canary["container"]["utilization"]["cpu"] == 50.0
    });
    assert_eq!(sandbox.json(&["snapshot", "pool"])["replicas"]["current"], 7);
}

fn any_quantity_is_read_and_a_snapshot_gets_advice(plane: &ControlPlane, sandbox: &Sandbox) {
    let odd = requesting("odd", &json!({"cpu": "1e-1", "memory": "3060164198400m"}));
    plane
        .apply(&[patched(odd, json!({"spec": {"template": {"metadata": {"annotations": {"lab/cpu": "95.647727"}}}}}))]);
    let odd = snapshot(sandbox, &["odd"], |odd| odd["container"]["utilization"].is_object());
    let used = &odd["container"]["utilization"];
    assert_eq!((number(&used["cpu"]), number(&used["memory"])), (95.648, 0.274), "{odd}");

    let advised = sandbox.run(&["retrieve", "--situation", "-", "--output", "json"], sandbox.ok(&["snapshot", "odd"]));
    let advice: Value = serde_json::from_slice(&advised.stdout).unwrap_or_else(|_| panic!("{advised:?}"));
    assert_eq!((&advice["workload"], &advice["action"]), (&json!("default/odd"), &json!("scale-up")), "{advice}");
}

fn a_full_node_or_quota_is_named(plane: &ControlPlane, sandbox: &Sandbox) {
    plane.apply(&[requesting("huge", &json!({"cpu": "2000"}))]);
    let huge = snapshot(sandbox, &["huge"], |huge| huge["replicas"]["unschedulable"] == 1);
    assert!(huge["pending"][0]["name"].as_str().unwrap().starts_with("huge-"), "{huge}");

    plane.kubectl("create namespace tight");
    plane.kubectl("create quota pods --hard pods=2 --namespace tight");
    plane.apply(&[patched(deployment("api", 3), json!({"metadata": {"namespace": "tight"}}))]);
    snapshot(sandbox, &["tight/api"], |api| api["replicas"]["over_quota"] == true && api["replicas"]["ready"] == 2);
}

fn a_running_loop_follows_annotations_and_deletions(plane: &ControlPlane, sandbox: &Sandbox) {
    let watch = Watching::start(sandbox, &[]);
    let web = watch.advice("default/web", "the HPA's count", |web| web["autoscaler"]["desired"] == 3);
    assert_eq!((&web["autoscaler"]["name"], watch.metric("cbr_autoscaler_replicas{")), (&json!("web"), Some(3.0)));

    plane.apply(&[annotated("new", 2, &json!({"cbr.pasued": "true"}))]);
    watch.refusal("default/new", "did you mean `paused`");
    plane.apply(&[annotated("new", 2, &json!({"cbr.paused": "true"}))]);
    watch.advice("default/new", "the pause", |new| has_reason(new, "paused"));
    plane.apply(&[annotated("new", 2, &json!({"cbr.min": "6"}))]);
    watch.advice("default/new", "the bound", |new| new["replicas"]["recommended"] == 6);
    plane.api.send(Method::DELETE, "/apis/apps/v1/namespaces/default/deployments/new", None).unwrap();
    wait_for("the deletion", || {
        Some(watch.get("/advice/default/new")).filter(|(status, _)| *status == 404).ok_or_else(String::new)
    });
}

/// Whether `cbr doctor ARGS` passes, and its finding on `subject`.
fn finding(sandbox: &Sandbox, args: &[&str], subject: &str) -> (bool, Value) {
    let output = sandbox.run(&[&["doctor", "--output", "json"], args].concat(), "");
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let found = findings.iter().find(|finding| finding["subject"] == subject);
    (output.status.success(), found.unwrap_or_else(|| panic!("no {subject} in {findings:?}")).clone())
}

#[test]
fn flags_choose_as_kubectls_do_and_doctor_names_what_is_missing() {
    let plane = ControlPlane::start();
    let _node = SimulatedNode::start(&plane);
    plane.kubectl("create namespace shop");
    let in_shop = |name| patched(deployment(name, 1), json!({"metadata": {"namespace": "shop"}}));
    plane.apply(&[deployment("api", 2), in_shop("api"), in_shop("cart")]);
    let sandbox = plane.reader("cbr");
    let kubeconfig = std::fs::read_to_string(sandbox.dir().join("kubeconfig")).unwrap();
    let shop = "contexts: [{name: shop, context: {cluster: lab, user: admin, namespace: shop}}, ";
    sandbox.write("kubeconfig", kubeconfig.replace("contexts: [", shop));
    for (args, expected) in [
        (&[][..], "1 workload in namespace default"),
        (&["-n", "shop"], "2 workloads in namespace shop"),
        (&["--context", "shop"], "2 workloads in namespace shop"),
        (&["-A"], "3 workloads in the whole cluster"),
        (&["-A", "-l", "app in (api)"], "2 workloads in the whole cluster"),
    ] {
        assert_eq!(finding(&sandbox, args, "workloads").1["detail"], expected);
    }
    assert!(sandbox.fails(&["snapshot", "api", "-A"]).contains("may be default/api or shop/api"));
    assert!(sandbox.fails(&["snapshot", "shop/crat"]).contains("the nearest name is shop/cart"));
    assert!(sandbox.fails(&["snapshot", "api", "-l", "app in"]).contains("HTTP 400"));

    // Nothing measures the pods yet, which is no error for a snapshot.
    let blind = sandbox.json(&["snapshot", "default/api"]);
    assert!(
        blind["container"]["utilization"].is_null() && blind["gaps"].to_string().contains("metrics.k8s.io"),
        "{blind}"
    );
    let (passed, metrics) = finding(&sandbox, &[], "metrics.k8s.io");
    assert!(!passed && metrics["fix"].to_string().contains("metrics-server"), "{metrics}");
    let empty = Server::start();
    let report = String::from_utf8(sandbox.run(&["doctor", "--prometheus", &empty.url()], "").stdout).unwrap();
    assert!(
        report.contains("tried: container_cpu_usage_seconds_total") && report.contains("/metrics/cadvisor"),
        "{report}"
    );

    let _metrics = SimulatedNode::serve_metrics_api(&plane);
    rights_are_named_one_by_one(&plane);
}

fn rights_are_named_one_by_one(plane: &ControlPlane) {
    let rules = |verbs: &[&str]| json!([{"apiGroups": ["", "apps", "metrics.k8s.io"], "resources": ["pods", "replicasets", "deployments"], "verbs": verbs}]);
    let fewest = plane.account("fewest", &rules(&["list", "watch"]));
    snapshot(&fewest, &["api"], |api| api["container"]["utilization"]["cpu"] == 50.0);
    let (passed, nodes) = finding(&fewest, &[], "nodes");
    assert!(passed && nodes["status"] == "missing", "{nodes}");
    assert_eq!(nodes["fix"], "grant get, list and watch on nodes in the whole cluster");

    let (passed, pods) = finding(&plane.account("lister", &rules(&["list"])), &[], "pods");
    assert!(!passed && pods["detail"].to_string().contains("cannot watch"), "{pods}");

    let stranger = plane.sandbox_with_token("not-a-valid-token");
    let refusal = stranger.fails(&["snapshot", "api"]);
    assert!(refusal.contains("HTTP 401") && !refusal.contains("not-a-valid-token"), "{refusal}");
}

//! The loop while a server fails: it holds, says why, learns nothing false, and recovers by itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{cases, hurried, number, prometheus_with, snapshot, stored_case};
use crate::lab::{
    ControlPlane, Frozen, Gate, SimulatedNode, Watching, deployment, serve_metrics_api, wait_for, wait_until,
};
use crate::prometheus::proxy::{Fault, Proxy};
use crate::support::Sandbox;

const API: &str = "default/api";

/// A loop on the Deployment `api`, whose replicas each use half their CPU and serve 10 requests a second.
struct Loop {
    watch: Watching,
    sandbox: Sandbox,
    /// Times at which it was blind.
    blind: Vec<std::ops::Range<Timestamp>>,
}

impl Loop {
    fn start(sandbox: Sandbox, args: &[&str]) -> Self {
        let watch = Watching::start(&sandbox, &[args, &["--output", "json"]].concat());
        let started = Self { watch, sandbox, blind: Vec::new() };
        started.sees(4);
        started
    }

    #[track_caller]
    fn sees(&self, count: u64) {
        self.watch.advice(API, "advice", |advice| advice["replicas"]["current"] == count);
    }

    /// Waits until it is blind for `cause`, and sees that it gives no count and stays alive.
    #[track_caller]
    fn holds(&mut self, cause: &str) {
        self.watch.refusal(API, cause);
        let since = Timestamp::now();
        self.watch.wait_rounds(1);
        let usable = (self.watch.metric("cbr_recommended_replicas{"), self.watch.metric("cbr_advice_usable{"));
        assert_eq!((usable, self.watch.get("/healthz").0), ((None, Some(0.0)), 200));
        let last = self.advice_so_far().pop().unwrap();
        assert_eq!((&last["action"], &last["reasons"][0]["code"]), (&json!("hold"), &json!("no-data")), "{last}");
        self.blind.push(since..Timestamp::now());
    }

    fn advice_so_far(&self) -> Vec<Value> {
        self.watch.process.log().lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// Sees that it still learns, and that every case is true and from a time when it could see.
    fn learnt_only_the_truth(mut self, plane: &ControlPlane) {
        let from = plane.api.count("api");
        self.sees(from);
        self.watch.wait_rounds(2);
        plane.scale("api", from + 1);
        stored_case(&self.sandbox, API, |case| case["action"]["to"] == from + 1);
        assert!(self.watch.process.stop().success());
        for case in cases(&self.sandbox, API) {
            let time = case["situation"]["time"].as_str().unwrap().parse().unwrap();
            assert!(self.blind.iter().all(|blind| !blind.contains(&time)), "{case}");
            assert_is_true(&case["situation"]);
            assert!(is_near(&case["outcome"]["cpu"], 50.0), "{case}");
        }
    }
}

/// Whether `value` is unknown or about `truth`. A scrape that a busy machine misses lowers a rate a little.
fn is_near(value: &Value, truth: f64) -> bool {
    value.is_null() || (0.55..1.2).contains(&(number(value) / truth))
}

#[track_caller]
fn assert_is_true(situation: &Value) {
    let requests = 10.0 * number(&situation["replicas"]["ready"]);
    assert!(is_near(&situation["container"]["utilization"]["cpu"], 50.0), "{situation}");
    assert!(is_near(&situation["load"]["requests_per_second"], requests), "{situation}");
}

fn set_cpu(plane: &ControlPlane, millicores: &str) {
    plane.kubectl(&format!("annotate pods --all --overwrite lab/cpu={millicores}"));
}

#[test]
fn the_loop_outlasts_each_fault_of_the_api_server() {
    // With a grace period, a server that is shut down ends its watches cleanly, and clients try to resume them.
    let plane =
        ControlPlane::start_with("127.0.0.1", &[("APISERVER_FLAGS", "--shutdown-watch-termination-grace-period=5s")]);
    let _node = SimulatedNode::start(&plane);
    let (gate, partial) = (Gate::default(), Arc::new(AtomicBool::new(false)));
    let _metrics = serve_metrics_api(&plane, {
        let (api, gate, partial) = (plane.api.clone(), gate.clone(), Arc::clone(&partial));
        move |pods| {
            if pods.contains("labelSelector=slow") {
                gate.pass();
            }
            let most = if partial.load(Ordering::SeqCst) { 1 } else { usize::MAX };
            SimulatedNode::usage(&api, pods).into_iter().take(most).collect()
        }
    });
    plane.apply(&[deployment("api", 4)]);
    let sandbox = plane.reader("cbr");
    sandbox.write("cbr.yaml", "advisor: {settle: 3s}");
    let mut advisor = Loop::start(sandbox, &["--config", "cbr.yaml", "--request-timeout", "4s"]);

    partial.store(true, Ordering::SeqCst);
    advisor.holds("in 1 of 4 replicas");
    partial.store(false, Ordering::SeqCst);
    advisor.sees(4);

    set_cpu(&plane, "NaN");
    advisor.holds("in 0 of 4 replicas");
    set_cpu(&plane, "50");
    advisor.sees(4);

    let hanging = Frozen::process(plane.api_server_id());
    advisor.holds("no answer within 4s");
    drop(hanging);
    advisor.sees(4);

    while_throttled(&plane, &gate, || advisor.holds("HTTP 429"));
    advisor.sees(4);

    // The loop sleeps through a restart and a change, so the version that it would resume from is gone.
    let asleep = Frozen::process(advisor.watch.process.id());
    plane.stop_api_server(Signal::TERM);
    plane.revive_api_server();
    plane.scale("api", 5);
    drop(asleep);
    wait_until("an expired watch", || advisor.watch.process.log().contains("(HTTP 410)"));
    advisor.sees(5);

    plane.stop_api_server(Signal::KILL);
    advisor.holds("cannot reach the API server");
    assert_eq!(advisor.watch.get("/readyz").0, 503);
    plane.revive_api_server();
    advisor.learnt_only_the_truth(&plane);
}

/// Has the server's own flow control refuse ServiceAccounts: they share one seat, and a slow request sits in it.
fn while_throttled(plane: &ControlPlane, gate: &Gate, meanwhile: impl FnOnce()) {
    let (version, metadata) = ("flowcontrol.apiserver.k8s.io/v1", json!({"name": "one-seat"}));
    let limited =
        json!({"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}});
    let rule = json!({
        "subjects": [{"kind": "Group", "group": {"name": "system:serviceaccounts"}}],
        "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
        "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true}],
    });
    plane.apply(&[
        json!({"apiVersion": version, "kind": "PriorityLevelConfiguration", "metadata": metadata,
            "spec": {"type": "Limited", "limited": limited}}),
        json!({"apiVersion": version, "kind": "FlowSchema", "metadata": metadata,
            "spec": {"matchingPrecedence": 2, "priorityLevelConfiguration": metadata, "rules": [rule]}}),
    ]);
    let mut sitter = plane.api.clone();
    sitter.token = plane.kubectl("create token cbr");
    let sit = move || sitter.get("/apis/metrics.k8s.io/v1beta1/pods?labelSelector=slow").map(drop);
    // A request that began before the schema took effect would sit elsewhere.
    plane
        .api
        .wait_for(&format!("/apis/{version}/flowschemas/one-seat"), |schema| schema["status"]["conditions"].is_array());
    gate.set_shut(true);
    let sitting = std::thread::spawn(move || wait_for("the gate to open", &sit));
    meanwhile();
    gate.set_shut(false);
    plane.kubectl("delete flowschema one-seat");
    sitting.join().unwrap();
}

#[test]
fn the_loop_outlasts_each_fault_of_prometheus() {
    let plane = ControlPlane::start();
    let node = SimulatedNode::start(&plane);
    plane.apply(&[deployment("api", 4)]);
    plane.api.wait_for_replicas("api", 4);
    let mut prometheus = prometheus_with(node.scrape_config(2));
    let (proxy, sandbox) = (Proxy::before(&prometheus), plane.reader("cbr"));
    let config = hurried(&sandbox, &proxy.url);
    let mut advisor = Loop::start(sandbox, &config);

    // Prometheus itself never throttles and has no stores to lose, unlike the gateways in front of it.
    let partial = json!({"status": "success", "data": {"result": []}, "warnings": ["a store did not answer"]});
    for (fault, cause) in [(Fault::of(429, ""), "HTTP 429"), (Fault::of(200, partial.to_string()), "only in part")] {
        proxy.set(move |request| request.contains("rate").then(|| fault.clone()));
        advisor.holds(cause);
        proxy.set(|_| None);
        advisor.sees(4);
    }

    set_cpu(&plane, "NaN");
    advisor.holds("in 0 of 4 replicas");
    set_cpu(&plane, "50");
    advisor.sees(4);

    prometheus.while_frozen(|| advisor.holds("did not answer within 5s"));
    advisor.sees(4);

    // After an outage longer than the window, `rate` spreads the first few samples over all of it.
    prometheus.stop();
    advisor.holds("HTTP 502");
    advisor.watch.wait_rounds(10);
    prometheus.restart();
    snapshot(&advisor.sandbox, &[&[API], &config[..]].concat(), |situation| {
        assert_is_true(situation);
        situation["load"]["requests_per_second"].is_number()
    });
    advisor.learnt_only_the_truth(&plane);
}

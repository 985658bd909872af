//! Real pods in the states that mislead autoscalers, measured by the kubelet's own cAdvisor.

use std::time::Duration;

use serde_json::{Value, json};

use super::{cases, has_reason, hurried, number, prometheus_with, snapshot, stored_case};
use crate::lab::prometheus::Server;
use crate::lab::{Load, RealNode, Watching, deployment, http, patched, wait_for};
use crate::support::Sandbox;

struct Scene {
    watch: Watching,
    sandbox: Sandbox,
    prometheus: Server,
    node: RealNode,
}

/// The lab's container, changed by `patch`.
fn container(patch: Value) -> Value {
    patched(deployment("", 0)["spec"]["template"]["spec"]["containers"][0].take(), patch)
}

fn with_pods(name: &str, replicas: u32, spec: Value) -> Value {
    let mut deployment = deployment(name, replicas);
    let pods = &mut deployment["spec"]["template"]["spec"];
    *pods = patched(pods.take(), spec);
    deployment
}

fn never_ready() -> Value {
    json!({"containers": [container(json!({"readinessProbe": {"tcpSocket": {"port": 1}}}))]})
}

fn workloads() -> Vec<Value> {
    // cAdvisor samples a container that uses no CPU at all too seldom for this test's window, so these are probed.
    let idle = |name: &str, port: u16| {
        let probe = json!({"tcpSocket": {"port": port}, "periodSeconds": 1, "failureThreshold": 100});
        container(json!({"name": name, "args": ["serve", port.to_string(), "0", "0"], "livenessProbe": probe}))
    };
    let proxy =
        container(json!({"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"cpu": "5m"}}}));
    let logs = patched(idle("logs", 8082), json!({"resources": null}));
    let probe = json!({"httpGet": {"path": "/work", "port": 8080}, "periodSeconds": 1, "failureThreshold": 2, "successThreshold": 5});
    let migration =
        json!({"metadata": {"labels": {"app": "api", "role": "migration"}}, "spec": {"restartPolicy": "Never"}});
    let migration = patched(deployment("api", 1)["spec"]["template"].take(), migration);
    vec![
        deployment("api", 1),
        deployment("api-worker", 1),
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "api-migration"}, "spec": {"template": migration}}),
        with_pods("meshed", 1, json!({"containers": [idle("app", 8081), logs], "initContainers": [proxy]})),
        with_pods("warming", 1, never_ready()),
        with_pods("crashing", 2, json!({"containers": [container(json!({"args": ["unknown"]}))]})),
        with_pods("probed", 1, json!({"containers": [container(json!({"readinessProbe": probe}))]})),
        with_pods("on-host", 1, json!({"hostNetwork": true})),
        deployment("released", 2),
    ]
}

#[test]
fn real_pods_do_not_mislead_the_advisor() {
    let node = RealNode::start();
    node.plane.apply(&workloads());
    // Two jobs scrape the one kubelet, as where two monitoring stacks are installed.
    let mut config: Value = serde_json::from_str(&node.scrape_config()).unwrap();
    let copy = patched(config["scrape_configs"][0].clone(), json!({"job_name": "copy"}));
    config["scrape_configs"].as_array_mut().unwrap().push(copy);
    let (prometheus, sandbox) = (prometheus_with(config.to_string()), node.plane.reader("cbr"));
    let watch = Watching::start(&sandbox, &hurried(&sandbox, &prometheus.url()));
    let scene = Scene { watch, sandbox, prometheus, node };

    let _steady = ["app=api-worker", "role=migration", "app=meshed", "app=warming", "app=on-host"]
        .map(|selector| scene.load(selector, 5.0));
    scene.watch.advice("default/api-worker", "metrics", |_| true);
    scene.pod_cgroups_and_a_second_scrape_job_do_not_double_usage();
    scene.pods_are_found_by_owner_and_idle_is_zero();
    scene.the_tightest_container_is_named_beside_a_roomy_one_and_one_without_requests();
    scene.the_nodes_packets_are_left_out();
    scene.start_up_and_crash_loops_call_for_no_growth();
    scene.pods_that_overload_made_unready_call_for_growth();
    scene.surge_pods_leave_the_count_alone_and_teach_nothing();
}

impl Scene {
    fn load(&self, selector: &str, requests_per_second: f64) -> Load {
        let running = || Some(self.node.addresses(selector)).filter(|pods| !pods.is_empty()).ok_or_else(String::new);
        let load = Load::start(Duration::from_mins(15));
        load.aim(requests_per_second, wait_for(selector, running));
        load
    }

    #[track_caller]
    fn situation(&self, name: &str, holds: impl Fn(&Value) -> bool) -> Value {
        snapshot(&self.sandbox, &[name, "--config", "cbr.yaml"], holds)
    }

    /// The millicores of all the series that have `labels`.
    fn millicores(&self, labels: &str) -> f64 {
        let query = format!("1000 * sum(deriv(container_cpu_usage_seconds_total{{{labels}}}[10s]))");
        let request = http::client().build().unwrap().get(format!("{}/api/v1/query", self.prometheus.url()));
        let answer: Value = request.query(&[("query", query)]).send().unwrap().json().unwrap();
        answer["data"]["result"][0]["value"][1].as_str().map_or(f64::NAN, |text| text.parse().unwrap())
    }

    fn pod_cgroups_and_a_second_scrape_job_do_not_double_usage(&self) {
        let pod = r#"pod=~"api-worker-.*""#;
        self.situation("api-worker", |worker| {
            let once = self.millicores(&format!(r#"{pod},job="kubelet",container="app""#));
            // It requests 100m, so a percent is a millicore.
            let (seen, requests) =
                (number(&worker["container"]["utilization"]["cpu"]), &worker["load"]["requests_per_second"]);
            self.millicores(pod) > 3.0 * once
                && (0.8..1.25).contains(&(seen / once))
                && (4.0..6.0).contains(&number(requests))
        });
    }

    fn pods_are_found_by_owner_and_idle_is_zero(&self) {
        let api = self.situation("api", |api| api["load"]["requests_per_second"].is_number());
        assert_eq!((&api["replicas"]["ready"], number(&api["load"]["requests_per_second"])), (&json!(1), 0.0), "{api}");
        assert_eq!(api["node"]["type"], "m5.large");
    }

    fn the_tightest_container_is_named_beside_a_roomy_one_and_one_without_requests(&self) {
        let meshed = self.situation("meshed", |meshed| number(&meshed["container"]["utilization"]["cpu"]) > 100.0);
        assert_eq!(meshed["container"]["name"], "proxy");
    }

    fn the_nodes_packets_are_left_out(&self) {
        self.situation("api-worker", |worker| number(&worker["load"]["packets_per_minute"]) > 300.0);
        let on_host = self.situation("on-host", |on_host| on_host["container"]["utilization"]["cpu"].is_number());
        assert!(on_host["load"]["packets_per_minute"].is_null(), "{on_host}");
        self.watch.advice("default/on-host", "advice without packets", |advice| advice["basis"] != "none");
    }

    fn start_up_and_crash_loops_call_for_no_growth(&self) {
        let warming = self.situation("warming", |_| self.millicores(r#"pod=~"warming-.*",container="app""#) > 5.0);
        assert!(
            warming["container"]["usage"].is_null() && warming["replicas"]["lost_readiness"].is_null(),
            "{warming}"
        );
        self.watch.refusal("default/crashing", "crash loop in 2 replicas");
        for name in ["warming", "crashing"] {
            let action = |action: &str| {
                let page = self.watch.get("/metrics").1;
                page.lines().any(|line| line.contains(action) && line.contains(&format!("\"default/{name}\"")))
            };
            wait_for("a hold", || action(r#"action="hold""#).then_some(()).ok_or_else(|| name.to_owned()));
        }
    }

    fn pods_that_overload_made_unready_call_for_growth(&self) {
        self.node.plane.api.wait_for_replicas("probed", 1);
        let _overload = self.load("app=probed", 60.0);
        let probed = self.situation("probed", |probed| probed["replicas"]["lost_readiness"] == 1);
        assert_eq!(probed["replicas"]["ready"], 0);
        assert!(number(&probed["load"]["packets_per_minute"]) > 0.0, "{probed}");
        self.watch.wait_rounds(2);
        self.watch.advice("default/probed", "a call for more", |advice| advice["action"] == "scale-up");
    }

    fn surge_pods_leave_the_count_alone_and_teach_nothing(&self) {
        let (plane, name) = (&self.node.plane, "default/released");
        stored_case(&self.sandbox, name, |_| true);
        plane.apply(&[with_pods("released", 2, never_ready())]);
        plane.api.wait_for("/apis/apps/v1/namespaces/default/deployments/released", |it| it["status"]["replicas"] == 3);
        let advice = self.watch.advice(name, "the rollout", |advice| has_reason(advice, "rollout"));
        assert_eq!((&advice["replicas"]["current"], &advice["action"]), (&json!(2), &json!("hold")), "{advice}");
        plane.scale("released", 1);
        self.watch.wait_rounds(16);
        assert!(cases(&self.sandbox, name).iter().all(|case| case["action"]["to"] == 2));
    }
}

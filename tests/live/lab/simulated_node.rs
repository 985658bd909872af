//! A node without a kubelet. It marks its pods ready and reports the CPU that their annotations ask for.
//!
//! `lab/cpu` is a pod's millicores (50 by default). `lab/ready` caps how many pods of its `app` get started.

use std::collections::HashMap;
use std::fmt::Write as _;
use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use super::http::Server;
use super::{Api, ControlPlane, serve_metrics_api};

pub(super) const RUNNING: &str = "fieldSelector=status.phase=Running";
/// What each pod serves, all of it within 100 ms.
const REQUESTS_PER_SECOND: f64 = 10.0;

pub struct SimulatedNode {
    /// Serves cAdvisor's and the pods' own series for Prometheus.
    exporter: Server,
    _running: Sender<()>,
}

impl SimulatedNode {
    pub fn start(plane: &ControlPlane) -> Self {
        let room = json!({"cpu": "1000", "memory": "1000Gi", "pods": "10000"});
        let metadata = json!({"name": "simulated", "labels": {"node.kubernetes.io/instance-type": "m5.xlarge"}});
        let node = json!({"metadata": metadata, "status": {"capacity": room, "allocatable": room}});
        plane.api.send(Method::POST, "/api/v1/nodes", Some(&node)).unwrap();
        let (api, (running, stopped)) = (plane.api.clone(), mpsc::channel());
        std::thread::spawn(move || {
            while stopped.recv_timeout(Duration::from_millis(250)) == Err(RecvTimeoutError::Timeout) {
                start_pods(&api);
            }
        });
        let (api, counters) = (plane.api.clone(), Mutex::<Counters>::default());
        let exporter = Server::plain(move |_| match api.list(&format!("/api/v1/pods?{RUNNING}")) {
            pods if pods.is_empty() => (503, String::new()),
            pods => (200, counters.lock().unwrap().exposition(&pods)),
        });
        Self { exporter, _running: running }
    }

    /// A Prometheus configuration that scrapes this node every `seconds`.
    pub fn scrape_config(&self, seconds: u32) -> String {
        let job = json!({"job_name": "node", "static_configs": [{"targets": [self.exporter.address]}]});
        json!({"global": {"scrape_interval": format!("{seconds}s")}, "scrape_configs": [job]}).to_string()
    }

    /// Serves metrics.k8s.io from the pods' annotations.
    pub fn serve_metrics_api(plane: &ControlPlane) -> Server {
        let api = plane.api.clone();
        serve_metrics_api(plane, move |pods| Self::usage(&api, pods))
    }

    /// The pods at `path`, each with the millicores of its annotation.
    pub fn usage(api: &Api, path: &str) -> Vec<(f64, Value)> {
        api.list(path).into_iter().map(|pod| (millicores(&pod), pod)).collect()
    }
}

fn annotation(pod: &Value, key: &str) -> Option<f64> {
    pod["metadata"]["annotations"][key].as_str()?.parse().ok()
}

fn millicores(pod: &Value) -> f64 {
    annotation(pod, "lab/cpu").unwrap_or(50.0)
}

pub(super) fn names(pod: &Value) -> [&str; 2] {
    ["namespace", "name"].map(|field| pod["metadata"][field].as_str().unwrap())
}

/// Dates each start an hour back, so that nobody waits for a warm-up.
fn start_pods(api: &Api) {
    let long_ago = format!("{:.0}", Timestamp::now() - SignedDuration::from_hours(1));
    let ready = json!([{"type": "Ready", "status": "True", "lastTransitionTime": long_ago}]);
    let status = json!({"status": {"phase": "Running", "startTime": long_ago, "conditions": ready}});
    for pod in api.list("/api/v1/pods?fieldSelector=status.phase=Pending,spec.nodeName=simulated") {
        let app = pod["metadata"]["labels"]["app"].as_str().unwrap_or_default();
        let started = || api.list(&format!("/api/v1/pods?labelSelector=app={app}&{RUNNING}")).len() as f64;
        if annotation(&pod, "lab/ready").is_none_or(|most| started() < most) {
            let [namespace, name] = names(&pod);
            // A pod that was deleted meanwhile needs no start, and any other gets another try.
            let _ =
                api.send(Method::PATCH, &format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), Some(&status));
        }
    }
}

/// What each pod has used since it was first scraped.
#[derive(Default)]
struct Counters(HashMap<String, Used>);

struct Used {
    until: Timestamp,
    seconds: f64,
    cpu_seconds: f64,
}

impl Counters {
    /// Like cAdvisor it stamps its samples, so a late scrape does not bend a rate.
    fn exposition(&mut self, pods: &[Value]) -> String {
        let (mut text, now) = (String::new(), Timestamp::now());
        for pod in pods {
            let [namespace, name] = names(pod);
            let labels = format!(r#"namespace="{namespace}",pod="{name}",container="app""#);
            let used = self.0.entry(labels.clone()).or_insert(Used { until: now, seconds: 0.0, cpu_seconds: 0.0 });
            let passed = now.duration_since(std::mem::replace(&mut used.until, now)).as_secs_f64();
            let cores = millicores(pod) / 1000.0;
            used.seconds += passed;
            used.cpu_seconds += passed * cores.max(0.0);
            let requests = used.seconds * REQUESTS_PER_SECOND;
            let mut series = |name: &str, more: &str, value: f64| {
                // A pod whose CPU is NaN reports NaN throughout.
                let value = if cores.is_nan() { f64::NAN } else { value };
                writeln!(text, "{name}{{{labels}{more}}} {value} {}", now.as_millisecond()).unwrap();
            };
            series("container_cpu_usage_seconds_total", r#",image="lab""#, used.cpu_seconds);
            series("container_memory_working_set_bytes", r#",image="lab""#, 8e6);
            series("container_network_receive_packets_total", r#",interface="eth0""#, requests * 5.0);
            series("http_server_request_duration_seconds_count", "", requests);
            for bound in ["0.1", "0.25", "+Inf"] {
                series("http_server_request_duration_seconds_bucket", &format!(r#",le="{bound}""#), requests);
            }
        }
        text
    }
}

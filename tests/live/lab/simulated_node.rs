//! A node without a kubelet. It marks its pods ready and reports the CPU that their annotations ask for.
//!
//! `lab/cpu` is a pod's millicores (50 by default). `lab/ready` caps how many pods of its `app` get started.

use std::fmt::Write as _;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use reqwest::Method;
use serde_json::{Value, json};

use super::http::Server;
use super::{Api, ControlPlane};

const METRICS_API: &str = "/apis/metrics.k8s.io/v1beta1";
const RUNNING: &str = "fieldSelector=status.phase=Running";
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
        let (api, start) = (plane.api.clone(), Instant::now());
        let exporter = Server::plain(move |_| match api.list(&format!("/api/v1/pods?{RUNNING}")) {
            pods if pods.is_empty() => (503, String::new()),
            pods => (200, exposition(&pods, start.elapsed().as_secs_f64())),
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
        serve_metrics_api(plane, move |pods| api.list(pods).into_iter().map(|pod| (millicores(&pod), pod)).collect())
    }
}

fn annotation(pod: &Value, key: &str) -> Option<f64> {
    pod["metadata"]["annotations"][key].as_str()?.parse().ok()
}

fn millicores(pod: &Value) -> f64 {
    annotation(pod, "lab/cpu").unwrap_or(50.0)
}

fn names(pod: &Value) -> [&str; 2] {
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

fn exposition(pods: &[Value], seconds: f64) -> String {
    let mut text = String::new();
    for pod in pods {
        let [namespace, name] = names(pod);
        let labels = format!(r#"namespace="{namespace}",pod="{name}",container="app""#);
        let cores = millicores(pod) / 1000.0;
        // A pod whose CPU is NaN reports NaN throughout.
        let requests = if cores.is_nan() { f64::NAN } else { seconds * REQUESTS_PER_SECOND };
        let mut series =
            |name: &str, more: &str, value: f64| writeln!(text, "{name}{{{labels}{more}}} {value}").unwrap();
        series("container_cpu_usage_seconds_total", r#",image="lab""#, seconds * cores);
        series("container_memory_working_set_bytes", r#",image="lab""#, 8e6);
        series("container_network_receive_packets_total", r#",interface="eth0""#, requests * 5.0);
        series("http_server_request_duration_seconds_count", "", requests);
        for bound in ["0.1", "0.25", "+Inf"] {
            series("http_server_request_duration_seconds_bucket", &format!(r#",le="{bound}""#), requests);
        }
    }
    text
}

/// Serves metrics.k8s.io behind the real API server. `usage` gets the path that lists the running pods
/// which were asked for, and gives each with its millicores.
pub fn serve_metrics_api(
    plane: &ControlPlane,
    usage: impl Fn(&str) -> Vec<(f64, Value)> + Send + Sync + 'static,
) -> Server {
    let (certificate, key) = (plane.file("certs/apiserver.crt"), plane.file("certs/apiserver.key"));
    let server = Server::tls(&certificate, &key, move |request| {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let version = "metrics.k8s.io/v1beta1";
        let answer = match path.strip_prefix(METRICS_API) {
            Some("") => {
                let pods = json!({"name": "pods", "kind": "PodMetrics", "namespaced": true, "verbs": ["get", "list"]});
                json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": [pods]})
            }
            Some(pods) if pods.ends_with("/pods") => {
                let items: Vec<_> =
                    usage(&format!("/api/v1{pods}?{query}&{RUNNING}")).iter().map(pod_metrics).collect();
                json!({"kind": "PodMetricsList", "apiVersion": version, "metadata": {}, "items": items})
            }
            _ => return (404, String::new()),
        };
        (200, answer.to_string())
    });
    let service = json!({"namespace": "default", "name": "metrics", "port": server.address.port()});
    plane.apply(&[
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "metrics"},
            "spec": {"type": "ExternalName", "externalName": "localhost"}}),
        json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1beta1.metrics.k8s.io"},
            "spec": {"group": "metrics.k8s.io", "version": "v1beta1", "service": service, "insecureSkipTLSVerify": true,
                "groupPriorityMinimum": 100, "versionPriority": 100}}),
    ]);
    plane.api.wait_for(METRICS_API, |_| true);
    server
}

fn pod_metrics((millicores, pod): &(f64, Value)) -> Value {
    let [namespace, name] = names(pod);
    json!({
        "metadata": {"namespace": namespace, "name": name},
        "timestamp": format!("{:.0}", Timestamp::now()),
        "window": "15s",
        "containers": [{"name": "app", "usage": {"cpu": format!("{}n", millicores * 1e6), "memory": "8Mi"}}],
    })
}

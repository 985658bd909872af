//! Metrics APIs behind the real API server, in place of metrics-server and KEDA's adapter.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::ControlPlane;
use super::http::Server;
use super::simulated_node::{RUNNING, names};

/// Serves lists of `kind` at `resource` in `group`/v1beta1. `items` gets the rest of the path and the query.
pub fn serve_api(
    plane: &ControlPlane,
    [group, resource, kind]: [&'static str; 3],
    items: impl Fn(&str, &str) -> Result<Vec<Value>, String> + Send + Sync + 'static,
) -> Server {
    let (certificate, key) = (plane.file("certs/apiserver.crt"), plane.file("certs/apiserver.key"));
    let server = Server::tls(&certificate, &key, move |request| {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let version = format!("{group}/v1beta1");
        let answer = match path.strip_prefix(&format!("/apis/{version}")) {
            Some("") => {
                let served = json!({"name": resource, "kind": kind, "namespaced": true, "verbs": ["get", "list"]});
                json!({"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": version, "resources": [served]})
            }
            Some(rest) if rest.ends_with(&format!("/{resource}")) => match items(rest, query) {
                Ok(items) => {
                    json!({"kind": format!("{kind}List"), "apiVersion": version, "metadata": {}, "items": items})
                }
                Err(why) => return (500, why),
            },
            _ => return (404, String::new()),
        };
        (200, answer.to_string())
    });
    let name = group.replace('.', "-");
    let service = json!({"namespace": "default", "name": name, "port": server.address.port()});
    plane.apply(&[
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name},
            "spec": {"type": "ExternalName", "externalName": "localhost"}}),
        json!({"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": format!("v1beta1.{group}")},
            "spec": {"group": group, "version": "v1beta1", "service": service, "insecureSkipTLSVerify": true,
                "groupPriorityMinimum": 100, "versionPriority": 100}}),
    ]);
    plane.api.wait_for(&format!("/apis/{group}/v1beta1"), |_| true);
    server
}

/// Serves metrics.k8s.io. `usage` gets the path that lists the running pods which were asked for, and gives each
/// with its millicores.
pub fn serve_metrics_api(
    plane: &ControlPlane,
    usage: impl Fn(&str) -> Vec<(f64, Value)> + Send + Sync + 'static,
) -> Server {
    serve_api(plane, ["metrics.k8s.io", "pods", "PodMetrics"], move |pods, query| {
        Ok(usage(&format!("/api/v1{pods}?{query}&{RUNNING}")).iter().map(pod_metrics).collect())
    })
}

fn pod_metrics((millicores, pod): &(f64, Value)) -> Value {
    let [namespace, name] = names(pod);
    json!({
        "metadata": {"namespace": namespace, "name": name},
        "timestamp": format!("{:.0}", Timestamp::now()),
        "window": "15s",
        "containers": [{"name": "app", "usage": {"cpu": format!("{:.0}n", millicores * 1e6), "memory": "8Mi"}}],
    })
}

/// Makes a server's handler hang while it is shut.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn set_shut(&self, shut: bool) {
        *self.0.0.lock().unwrap() = shut;
        self.0.1.notify_all();
    }

    /// Returns once the gate is open, or after longer than any client waits.
    pub fn pass(&self) {
        drop(self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), Duration::from_mins(2), |shut| *shut));
    }
}

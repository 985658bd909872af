//! lab/control-plane.sh, and its administrator's access.

use std::path::{Path, PathBuf};
use std::process::Command;

use reqwest::Method;
use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Daemon, free_port, http, output_of, signal, wait_for, wait_until};
use crate::support::{Sandbox, repo_file};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/default/deployments";

/// etcd, the API server, the controllers and the scheduler.
pub struct ControlPlane {
    script: Daemon,
    pub api: Api,
    dir: TempDir,
}

/// The API server, as its administrator.
#[derive(Clone)]
pub struct Api {
    client: reqwest::blocking::Client,
    pub url: String,
    pub token: String,
}

impl ControlPlane {
    pub fn start() -> Self {
        Self::start_with("127.0.0.1", &[])
    }

    /// On `address`, with `APISERVER_FLAGS` or `CONTROLLER_FLAGS` in `flags`.
    pub fn start_with(address: &str, flags: &[(&str, &str)]) -> Self {
        let (dir, port) = (tempfile::tempdir().unwrap(), free_port());
        let mut command = Command::new(repo_file("lab/control-plane.sh"));
        command.arg(dir.path()).args([&port.to_string(), address]).envs(flags.iter().copied());
        let mut script = Daemon::start(&mut command);
        script.wait_for_line("control plane ready");
        let read = |name: &str| std::fs::read_to_string(dir.path().join(name)).unwrap();
        let authority = reqwest::Certificate::from_pem_bundle(read("certs/apiserver.crt").as_bytes()).unwrap();
        let api = Api {
            client: http::client().tls_certs_only(authority).build().unwrap(),
            url: format!("https://{address}:{port}"),
            token: read("tokens.csv").split(',').next().unwrap().to_owned(),
        };
        api.wait_for("/api/v1/namespaces/default/serviceaccounts/default", |_| true);
        Self { script, api, dir }
    }

    /// A file in its state folder, such as `kubeconfig`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The output of `kubectl ARGS`, which are split at spaces.
    #[track_caller]
    pub fn kubectl(&self, args: &str) -> String {
        let mut kubectl = Command::new("kubectl");
        kubectl.env("KUBECONFIG", self.file("kubeconfig")).env("KUBECACHEDIR", self.file("cache"));
        output_of(kubectl.args(args.split(' ')))
    }

    /// Creates or updates `objects`.
    #[track_caller]
    pub fn apply(&self, objects: &[Value]) {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
        std::fs::write(self.file("objects.json"), list.to_string()).unwrap();
        self.kubectl(&format!("apply --validate=false -f {}", self.file("objects.json").display()));
    }

    /// Installs the definitions of custom kinds, and waits until they are served.
    pub fn define(&self, kinds: &[Value]) {
        self.apply(kinds);
        self.kubectl("wait --for=condition=Established --timeout=4m customresourcedefinitions --all");
    }

    /// Makes a ReplicaSet for the custom workload at `path`, as its own controller would.
    pub fn give_pods(&self, path: &str) {
        let workload = self.api.get(path).unwrap();
        let (name, count) = (workload["metadata"]["name"].as_str().unwrap(), &workload["spec"]["replicas"]);
        let owner = json!({"apiVersion": workload["apiVersion"], "kind": workload["kind"], "name": name,
            "uid": workload["metadata"]["uid"], "controller": true});
        let set = json!({"kind": "ReplicaSet", "metadata": {"ownerReferences": [owner]}, "spec": {"replicas": count}});
        self.apply(&[patched(deployment(&format!("{name}-1"), 0), set)]);
    }

    /// Sets the count of the Deployment `name`, as an operator would.
    #[track_caller]
    pub fn scale(&self, name: &str, count: u64) {
        let patch = json!({"spec": {"replicas": count}});
        self.api.send(Method::PATCH, &format!("{DEPLOYMENTS}/{name}/scale"), Some(&patch)).unwrap();
    }

    /// A sandbox whose kubeconfig is that of a new ServiceAccount `name`, which may only get, list and watch.
    pub fn reader(&self, name: &str) -> Sandbox {
        self.account(name, &json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]))
    }

    /// A sandbox whose kubeconfig is that of a new ServiceAccount `name`, with the RBAC `rules` in all namespaces.
    pub fn account(&self, name: &str, rules: &Value) -> Sandbox {
        let (rbac, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": name}));
        self.apply(&[
            json!({"apiVersion": rbac, "kind": "ClusterRole", "metadata": metadata, "rules": rules}),
            json!({"apiVersion": rbac, "kind": "ClusterRoleBinding", "metadata": metadata,
                "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}]}),
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
        ]);
        self.sandbox_with_token(&self.kubectl(&format!("create token {name}")))
    }

    pub fn sandbox_with_token(&self, token: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        let admin = std::fs::read_to_string(self.file("kubeconfig")).unwrap();
        sandbox.write("kubeconfig", admin.replace(&self.api.token, token));
        sandbox
    }

    /// The verb and URI of each request that the ServiceAccount `name` has made.
    pub fn requests_of(&self, name: &str) -> Vec<(String, String)> {
        let log = std::fs::read_to_string(self.file("audit.log")).unwrap();
        let events = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let own = events.filter(|event| text(&event["user"]["username"]).ends_with(&format!(":{name}")));
        own.map(|event| (text(&event["verb"]), text(&event["requestURI"]))).collect()
    }

    /// The API server's process.
    pub fn api_server_id(&self) -> u32 {
        std::fs::read_to_string(self.file("apiserver.pid")).unwrap().trim().parse().unwrap()
    }

    /// Ends the API server with `how`, and waits until it is gone.
    pub fn stop_api_server(&self, how: Signal) {
        let id = self.api_server_id();
        signal(id, how);
        wait_until("the API server to end", || !Path::new(&format!("/proc/{id}")).exists());
    }

    /// Starts the API server again after it was killed.
    pub fn revive_api_server(&self) {
        self.script.signal(Signal::USR1);
        self.api.wait_for("/version", |_| true);
    }
}

impl Api {
    pub fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value, String> {
        let kind = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = self.client.request(method, format!("{}{path}", self.url)).bearer_auth(&self.token);
        let answer = request.header("Content-Type", kind).body(body.map_or_default(Value::to_string)).send();
        let answer = answer.map_err(|error| format!("{error:?}"))?;
        let (status, text) = (answer.status(), answer.text().map_err(|error| error.to_string())?);
        serde_json::from_str(&text).ok().filter(|_| status.is_success()).ok_or(text)
    }

    pub fn get(&self, path: &str) -> Result<Value, String> {
        self.send(Method::GET, path, None)
    }

    /// The items at `path`; none while the server cannot be reached.
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).ok().and_then(|mut list| serde_json::from_value(list["items"].take()).ok()).unwrap_or_default()
    }

    /// Waits until the object at `path` exists and `holds`.
    #[track_caller]
    pub fn wait_for(&self, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(path, || {
            self.get(path).and_then(|object| if holds(&object) { Ok(object) } else { Err(object.to_string()) })
        })
    }

    /// The desired count of the Deployment `name`.
    #[track_caller]
    pub fn count(&self, name: &str) -> u64 {
        self.get(&format!("{DEPLOYMENTS}/{name}")).unwrap()["spec"]["replicas"].as_u64().unwrap()
    }

    /// Waits until the Deployment `name` has `count` replicas, all ready and up to date.
    #[track_caller]
    pub fn wait_for_replicas(&self, name: &str, count: u64) {
        self.wait_for(&format!("{DEPLOYMENTS}/{name}"), |deployment| {
            ["replicas", "readyReplicas", "updatedReplicas"].iter().all(|field| deployment["status"][field] == count)
        });
    }
}

/// A Deployment of the lab's service, labelled `app=NAME`. A replica requests 100m and carries 20 requests a second.
pub fn deployment(name: &str, replicas: u32) -> Value {
    let container = json!({
        "name": "app",
        "image": "lab/service:1",
        "args": ["serve", "8080", "4", "46"],
        "resources": {"requests": {"cpu": "100m", "memory": "16Mi"}},
    });
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "labels": {"app": name}},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": name}},
            "template": {
                "metadata": {"labels": {"app": name}},
                "spec": {"containers": [container], "terminationGracePeriodSeconds": 0, "automountServiceAccountToken": false},
            },
        },
    })
}

/// A [`deployment`] with `annotations` on itself.
pub fn annotated(name: &str, replicas: u32, annotations: &Value) -> Value {
    patched(deployment(name, replicas), json!({"metadata": {"annotations": annotations}}))
}

/// The HPA `name` of the Deployment `target`, with the further fields of `spec`.
pub fn hpa(name: &str, target: &str, spec: Value) -> Value {
    let target = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": target}});
    let (metadata, spec) = (json!({"name": name}), patched(target, spec));
    json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec})
}

/// `base` with the fields of `patch` merged in. Lists are replaced whole.
pub fn patched(mut base: Value, patch: Value) -> Value {
    match patch {
        Value::Object(fields) if base.is_object() => {
            for (key, value) in fields {
                base[&key] = patched(base[&key].take(), value);
            }
            base
        }
        patch => patch,
    }
}

/// The definition of a custom kind that takes any fields. With a `count`, it has a scale subresource at that path.
pub fn custom_kind(group: &str, version: &str, kind: &str, count: Option<&str>) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let scale = count.map(|path| json!({"specReplicasPath": path, "statusReplicasPath": ".status.replicas"}));
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version =
        json!({"name": version, "served": true, "storage": true, "schema": schema, "subresources": {"scale": scale}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": [version]},
    })
}

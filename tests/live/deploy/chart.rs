//! The Helm chart, whose pods run the image on a real node.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};

use reqwest::Url;
use serde_json::{Value, json};

use super::{Image, document, json_at};
use crate::lab::{
    ControlPlane, Daemon, RealNode, annotated, custom_kind, deployment, free_port, output_of, patched, wait_for,
};
use crate::support::{Sandbox, repo_file};

/// `helm VERB cbr CHART` with `values`, unable to see the user's cluster or Helm's own files.
fn helm(sandbox: &Sandbox, verb: &[&str], values: &Value) -> Command {
    sandbox.write("values.json", values.to_string());
    let mut helm = Command::new("helm");
    helm.current_dir(sandbox.dir()).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    helm.env("HOME", sandbox.dir()).env("KUBECONFIG", "kubeconfig");
    helm.args(verb).args(["cbr", &repo_file("deploy/chart"), "--namespace=cbr", "--values=values.json"]);
    helm
}

#[test]
fn mistaken_values_are_refused() {
    let sandbox = Sandbox::new();
    for (values, cause) in [
        (json!({"image": ""}), "set `image`"),
        (json!({"advisors": [{"name": "a", "namspace": "shop"}]}), "namspace"),
        (json!({"advisors": [{"name": "a", "apply": "false"}]}), "boolean"),
        (json!({"advisors": [{"name": "a"}, {"name": "a"}]}), "two advisors are called a"),
        (json!({"config": {"prometheus": {"token": "s3cret"}}}), "put the credential in `secret`"),
        (json!({"config": {"prometheus": {"headers": {"Authorization": "s3cret"}}}}), "put the credential in `secret`"),
        (json!({"config": {"prometheus": {"url": "https://me:s3cret@localhost"}}}), "put the credential in `secret`"),
    ] {
        let output = helm(&sandbox, &["template"], &patched(json!({"image": "cbr"}), values)).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(cause) && !error.contains("s3cret"), "{error}");
    }
}

/// A Prometheus that the pods can reach, over TLS with the API server's certificate. Gives its URL.
fn prometheus_for_pods(node: &RealNode, host: &str) -> (Daemon, String) {
    let (plane, address) = (&node.plane, format!("{host}:{}", free_port()));
    let tls = json!({"tls_server_config": {"cert_file": "certs/apiserver.crt", "key_file": "certs/apiserver.key"}});
    std::fs::write(plane.file("web.yml"), tls.to_string()).unwrap();
    std::fs::write(plane.file("prometheus.yml"), node.scrape_config()).unwrap();
    let mut command = Command::new("prometheus");
    command.current_dir(plane.file("")).arg(format!("--web.listen-address={address}"));
    command.args(["--config.file=prometheus.yml", "--web.config.file=web.yml", "--storage.tsdb.path=prometheus"]);
    (Daemon::start(&mut command), format!("https://{address}"))
}

/// Puts the image on the node, and gives it `count` empty volumes that only root may write to.
fn provision(node: &RealNode, image: &Image, count: usize) {
    let mut save = Command::new("docker").args(["save", &image.0]).stdout(Stdio::piped()).spawn().unwrap();
    output_of(
        node.shell("ctr --namespace k8s.io images import --snapshotter native -").stdin(save.stdout.take().unwrap()),
    );
    assert!(save.wait().unwrap().success());
    let here = json!([{"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": ["node"]}]}]);
    for volume in 0..count {
        let path = format!("/var/lib/volume-{volume}");
        output_of(&mut node.shell(&format!("mkdir -p {path}/lost+found")));
        node.plane.apply(&[
            json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": format!("volume-{volume}")},
            "spec": {"capacity": {"storage": "5Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": path},
                "nodeAffinity": {"required": {"nodeSelectorTerms": here}}}}),
        ]);
    }
}

/// The URL of the ready pod behind the advisor's Service, once it is no longer `former`.
fn advisor_url(plane: &ControlPlane, name: &str, former: Option<&str>) -> String {
    let pod = format!("/api/v1/namespaces/cbr/pods/cbr-{name}-0");
    let slices = format!(
        "/apis/discovery.k8s.io/v1/namespaces/cbr/endpointslices?labelSelector=kubernetes.io/service-name=cbr-{name}"
    );
    wait_for(&pod, || {
        let (status, slice) =
            (plane.api.get(&pod)?["status"].take(), plane.api.list(&slices).pop().unwrap_or_default());
        let url = format!("http://{}:{}", status["podIP"].as_str().unwrap_or_default(), slice["ports"][0]["port"]);
        let is_served = slice["endpoints"][0]["addresses"][0] == status["podIP"] && former != Some(&url);
        (is_served && status["containerStatuses"][0]["ready"] == true).then_some(url).ok_or_else(|| status.to_string())
    })
}

#[test]
fn the_chart_runs_advisors_with_just_the_rights_that_they_need() {
    let node = RealNode::start();
    let plane = &node.plane;
    let server = Url::parse(&plane.api.url).unwrap();
    let (_prometheus, prometheus) = prometheus_for_pods(&node, server.host_str().unwrap());
    // Only the image's CA roots vouch for Prometheus, and only its time zones for this annotation.
    let image = Image::build(Some(&plane.file("certs/apiserver.crt")));
    let annotations = json!({"cbr.time-zone": "Europe/Berlin", "cbr.apply": "true", "cbr.min": "2"});
    plane.apply(&[annotated("api", 1, &annotations), deployment("web", 1)]);
    provision(&node, &image, 2);
    let operators =
        ["ServiceMonitor", "PrometheusRule"].map(|kind| custom_kind("monitoring.coreos.com", "v1", kind, None));
    let rollout = custom_kind("argoproj.io", "v1alpha1", "Rollout", Some(".spec.replicas"));
    plane.define(&[&operators[..], &[rollout, custom_kind("keda.sh", "v1alpha1", "ScaledObject", None)]].concat());
    plane.kubectl("create namespace cbr");
    plane.kubectl("label namespace cbr pod-security.kubernetes.io/enforce=restricted");
    plane.kubectl("create secret generic prometheus --namespace cbr --from-literal token=unchecked");

    let args = ["--interval=1s"];
    let reach = json!({"url": prometheus, "window": "10s", "token_file": "/etc/cbr/secret/token"});
    let mut values = json!({
        "image": image.0,
        "advisors": [
            {"name": "api", "namespace": "default", "selector": "app=api", "args": args},
            {"name": "rest", "selector": "app,app notin (api)", "args": args},
        ],
        "config": {"advisor": {"settle": "5s"}, "prometheus": reach},
        "secret": "prometheus",
        // Without kube-proxy, the API server has no cluster address.
        "env": [
            {"name": "KUBERNETES_SERVICE_HOST", "value": server.host_str()},
            {"name": "KUBERNETES_SERVICE_PORT", "value": server.port().unwrap().to_string()},
        ],
        "monitoring": {"serviceMonitor": true, "prometheusRule": true, "dashboard": true},
    });
    let admin = plane.sandbox_with_token(&plane.api.token);
    output_of(&mut helm(&admin, &["install"], &values));
    let [api, _] = [("api", "default/api"), ("rest", "default/web")].map(|(name, workload)| {
        let url = advisor_url(plane, name, None);
        let fleet = json_at(&format!("{url}/advice"), |fleet| fleet["advice"][0].is_object());
        let advised: Vec<_> = fleet["advice"].as_array().unwrap().iter().map(|advice| &advice["workload"]).collect();
        assert_eq!((advised, &fleet["blind"]), (vec![&json!(workload)], &json!({})));
        url
    });
    rights_are_enough_and_read_only(plane);
    monitoring_objects_hold_the_files(plane);

    let own_case = |advice: &Value| {
        let mut neighbours = advice["neighbours"].as_array().into_iter().flatten();
        neighbours.find(|near| near["origin"] == "observed").map(|near| near["id"].clone())
    };
    let before = json_at(&format!("{api}/advice/default/api"), |advice| own_case(advice).is_some());
    assert_eq!((&before["replicas"]["recommended"], plane.api.count("api")), (&json!(2), 1));

    values["advisors"][0]["apply"] = true.into();
    output_of(&mut helm(&admin, &["upgrade"], &values));
    plane.api.wait_for_replicas("api", 2);
    plane.api.wait_for("/api/v1/namespaces/default/events?fieldSelector=source=cbr", |events| {
        events["items"][0].is_object()
    });
    // The new pod knows what the old one learnt.
    let (api, learnt) = (advisor_url(plane, "api", Some(&api)), own_case(&before).unwrap().to_string());
    json_at(&format!("{api}/advice/default/api"), |advice| advice["neighbours"].to_string().contains(&learnt));
}

fn rights_are_enough_and_read_only(plane: &ControlPlane) {
    for (account, scope) in [("cbr-api", "--namespace=default"), ("cbr-rest", "--all-namespaces")] {
        let sandbox = plane.sandbox_with_token(&plane.kubectl(&format!("create token {account} --namespace cbr")));
        let report = String::from_utf8(sandbox.run(&["doctor", scope], "").stdout).unwrap();
        assert!(
            report.contains("rollouts.argoproj.io: may list and watch") && !report.contains("HTTP 403"),
            "{report}"
        );
        let verbs: BTreeSet<_> = plane.requests_of(account).into_iter().map(|(verb, _)| verb).collect();
        assert_eq!(Vec::from_iter(verbs), ["get", "list", "watch"]);
        let elsewhere = sandbox.fails(&["snapshot", "kube-system/none"]);
        assert_eq!(elsewhere.contains("HTTP 403"), account == "cbr-api", "{elsewhere}");
    }
    let roles =
        plane.api.list("/apis/rbac.authorization.k8s.io/v1/clusterroles?labelSelector=app.kubernetes.io/name=cbr");
    let rules = roles.iter().flat_map(|role| role["rules"].as_array().unwrap());
    let verbs: BTreeSet<_> =
        rules.flat_map(|rule| rule["verbs"].as_array().unwrap()).filter_map(Value::as_str).collect();
    assert_eq!(Vec::from_iter(verbs), ["get", "list", "watch"]);
}

fn monitoring_objects_hold_the_files(plane: &ControlPlane) {
    let get = |path: &str| plane.api.get(path).unwrap();
    let rules = get("/apis/monitoring.coreos.com/v1/namespaces/cbr/prometheusrules/cbr");
    assert_eq!(rules["spec"], document("deploy/chart/monitoring/alerts.yaml"));
    let dashboard = get("/api/v1/namespaces/cbr/configmaps/cbr-dashboard")["data"]["dashboard.json"].take();
    let dashboard: Value = serde_json::from_str(dashboard.as_str().unwrap()).unwrap();
    assert_eq!(dashboard, document("deploy/chart/monitoring/dashboard.json"));

    let monitor = get("/apis/monitoring.coreos.com/v1/namespaces/cbr/servicemonitors/cbr")["spec"].take();
    let labels = monitor["selector"]["matchLabels"].as_object().unwrap().iter();
    let selector: Vec<_> = labels.map(|(key, value)| format!("{key}={}", value.as_str().unwrap())).collect();
    let services = plane.api.list(&format!("/api/v1/namespaces/cbr/services?labelSelector={}", selector.join(",")));
    let ports: Vec<_> = services.iter().map(|service| &service["spec"]["ports"][0]["name"]).collect();
    assert_eq!(ports, [&monitor["endpoints"][0]["port"]; 2]);
}

//! deploy/keda.yaml with the real HPA controller, and the dashboard's queries on a real Prometheus.
//!
//! KEDA itself is played here: it would make this HPA, and answer it by reading the advice over HTTP.

use jiff::Timestamp;
use reqwest::Url;
use serde_json::{Value, json};

use super::{document, json_at};
use crate::kubernetes::prometheus_with;
use crate::lab::http::{self, Server};
use crate::lab::{
    ControlPlane, Gate, SimulatedNode, Watching, custom_kind, deployment, hpa, serve_api, serve_metrics_api,
};

const HPA: &str = "/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/keda-hpa-checkout";
const CHECKOUT: &str = "default/checkout";

/// Does what KEDA's `metrics-api` scaler does: any status but 200, or anything but a number, is an error.
fn play_keda(plane: &ControlPlane, scaled: &Value, advisor: &str) -> Server {
    let (spec, trigger) = (&scaled["spec"], &scaled["spec"]["triggers"][0]);
    let setting = |name: &str| trigger["metadata"][name].as_str().unwrap();
    let url = format!("{advisor}{}", Url::parse(setting("url")).unwrap().path());
    let pointer = format!("/{}", setting("valueLocation").replace('.', "/"));
    let client = http::client().build().unwrap();
    let adapter = serve_api(plane, ["external.metrics.k8s.io", "advice", "ExternalMetricValue"], move |_, _| {
        let answer = client.get(&url).send().and_then(|answer| answer.error_for_status()?.json::<Value>());
        let count =
            answer.map_err(|error| error.to_string())?.pointer(&pointer).and_then(Value::as_f64).ok_or("no number")?;
        Ok(vec![
            json!({"metricName": "advice", "timestamp": format!("{:.0}", Timestamp::now()), "value": count.to_string()}),
        ])
    });
    let target = json!({"type": trigger["metricType"], "averageValue": setting("targetValue")});
    let scaling = json!({
        "minReplicas": spec["minReplicaCount"],
        "maxReplicas": spec["maxReplicaCount"],
        "behavior": spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"],
        "metrics": [{"type": "External", "external": {"metric": {"name": "advice"}, "target": target}}],
    });
    plane.apply(&[hpa("keda-hpa-checkout", spec["scaleTargetRef"]["name"].as_str().unwrap(), scaling)]);
    adapter
}

fn query_url(prometheus: &str, query: &str) -> String {
    Url::parse_with_params(&format!("{prometheus}/api/v1/query"), [("query", query)]).unwrap().into()
}

#[test]
fn the_hpa_follows_the_advice_and_stale_advice_is_an_error_and_never_a_zero() {
    let plane =
        ControlPlane::start_with("127.0.0.1", &[("CONTROLLER_FLAGS", "--horizontal-pod-autoscaler-sync-period=1s")]);
    let (_node, gate) = (SimulatedNode::start(&plane), Gate::default());
    let _metrics = serve_metrics_api(&plane, {
        let (api, gate) = (plane.api.clone(), gate.clone());
        move |pods| {
            gate.pass();
            SimulatedNode::usage(&api, pods)
        }
    });
    plane.define(&[custom_kind("keda.sh", "v1alpha1", "ScaledObject", None)]);
    let scaled: Value =
        serde_json::from_str(&document("deploy/keda.yaml").to_string().replace("shop", "default")).unwrap();
    // Equal bounds fix the advice, and leave the HPA's own bounds far from it.
    let advise = |count: &str| {
        plane.kubectl(&format!("annotate --overwrite deployment checkout cbr.min={count} cbr.max={count}"))
    };
    plane.apply(&[deployment("checkout", 3), scaled.clone()]);
    advise("6");
    let sandbox = plane.reader("cbr");
    let mut watch = Watching::start(&sandbox, &["--request-timeout", "10m"]);
    let job = json!({"job_name": "cbr", "static_configs": [{"targets": [watch.url.trim_start_matches("http://")]}]});
    let prometheus = prometheus_with(json!({"global": {"scrape_interval": "2s"}, "scrape_configs": [job]}).to_string());
    let _keda = play_keda(&plane, &scaled, &watch.url);
    plane.api.wait_for_replicas("checkout", 6);
    each_panel_has_data(&prometheus.url());

    let holds_at = |count| {
        plane.api.wait_for(HPA, |hpa| hpa["status"]["conditions"].to_string().contains("FailedGetExternalMetric"));
        let gauge = query_url(&prometheus.url(), "cbr_recommended_replicas");
        json_at(&gauge, |answer| answer["data"]["result"] == json!([]));
        assert_eq!(plane.api.count("checkout"), count);
    };
    gate.set_shut(true);
    watch.refusal(CHECKOUT, "the last round ended");
    holds_at(6);
    advise("4");
    gate.set_shut(false);
    plane.api.wait_for_replicas("checkout", 4);

    watch.process.stop();
    holds_at(4);
    let lowest = query_url(&prometheus.url(), "min(min_over_time(cbr_recommended_replicas[1h])) >= 4");
    json_at(&lowest, |answer| answer["data"]["result"][0].is_object());
}

fn each_panel_has_data(prometheus: &str) {
    let dashboard = document("deploy/chart/monitoring/dashboard.json");
    for panel in dashboard["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"].as_str().unwrap().replace("$job", ".*").replace("$workload", CHECKOUT);
            json_at(&query_url(prometheus, &query), |answer| answer["data"]["result"][0].is_object());
        }
    }
}

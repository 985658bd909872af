//! The HPA patch that `cbr backtest` proposes, on a real API server.

use serde_json::json;

use crate::lab::{ControlPlane, hpa};
use crate::support::{Sandbox, repo_file};

#[test]
fn the_api_server_accepts_the_patch_and_keeps_the_rest_of_the_hpa() {
    let cluster = ControlPlane::start();
    let before =
        hpa("api", "api", json!({"maxReplicas": 3, "behavior": {"scaleUp": {"stabilizationWindowSeconds": 30}}}));
    cluster.apply(std::slice::from_ref(&before));

    let (sandbox, history) = (Sandbox::new(), repo_file("examples/history.csv"));
    let backtest =
        ["backtest", "--history", &history, "--workload", "default/api", "--sla", "p99=250ms", "--hpa-patch", "p.yaml"];
    // CPU in millicores with no request gives an absolute target.
    for (column, field, proposed) in
        [("percent", "averageUtilization", "target"), ("millicores", "averageValue", "target_value")]
    {
        let column = format!("cpu=cpu_percent_per_pod:{column}");
        let proposal = sandbox.json(&[&backtest[..], &["--column", &column]].concat())["hpa"].take();
        cluster.kubectl(&format!("patch hpa api --patch-file {}", sandbox.dir().join("p.yaml").display()));

        let spec =
            cluster.api.get("/apis/autoscaling/v2/namespaces/default/horizontalpodautoscalers/api").unwrap()["spec"]
                .take();
        assert!(!proposal[proposed].is_null());
        assert_eq!(spec["metrics"][0]["resource"]["target"][field], proposal[proposed]);
        assert_eq!(
            (&spec["minReplicas"], &spec["maxReplicas"]),
            (&proposal["min_replicas"], &proposal["max_replicas"])
        );
        assert_eq!(spec["behavior"]["scaleDown"]["stabilizationWindowSeconds"], proposal["window_seconds"]);
        assert_eq!(
            (&spec["scaleTargetRef"], &spec["behavior"]["scaleUp"]["stabilizationWindowSeconds"]),
            (&before["spec"]["scaleTargetRef"], &json!(30))
        );
    }
}

#[test]
fn names_that_look_like_other_yaml_values_reach_the_api_server_as_names() {
    let cluster = ControlPlane::start();
    let sandbox = Sandbox::new();
    let history = std::fs::read_to_string(repo_file("examples/history.csv")).unwrap();
    sandbox.write("h.csv", history.split_inclusive('\n').take(60).collect::<String>());
    // kubectl reads YAML 1.1, in which each of these is a boolean, a number, a date or nothing.
    for name in ["on", "y", "no", "null", "1e3", "0123", "0x1f", "0b11", "0o17", "1.10", "2026-03-06"] {
        cluster.apply(&[hpa(name, "api", json!({"maxReplicas": 99}))]);
        sandbox.ok(&[
            "backtest",
            "--history",
            "h.csv",
            "--sla",
            "p99=250ms",
            "--hpa-name",
            name,
            "--hpa-patch",
            "p.yaml",
        ]);
        let patch = sandbox.dir().join("p.yaml");
        let said = cluster.kubectl(&format!("patch -f {0} --patch-file {0}", patch.display()));
        assert_eq!(said.trim(), format!("horizontalpodautoscaler.autoscaling/{name} patched"));
    }
}

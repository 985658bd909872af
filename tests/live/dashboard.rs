//! `cbr dashboard` beside a real Kubernetes control plane.

use serde_json::json;

use crate::lab::{ControlPlane, SimulatedNode, Watching, deployment};
use crate::terminal::Terminal;

/// Whether the fleet has a row of the workload with `replicas` running, at the CPU that its pods report.
fn lists(replicas: &'static str) -> impl Fn(&str) -> bool {
    move |screen| {
        let has_count =
            |row: &str| row.split_whitespace().skip_while(|cell| *cell != "default/api").nth(1) == Some(replicas);
        screen.lines().any(|row| has_count(row) && row.contains('▲') && row.contains(" 95% "))
    }
}

#[test]
fn it_watches_a_cluster_itself_and_then_follows_a_watch() {
    let cluster = ControlPlane::start();
    let (_node, _metrics) = (SimulatedNode::start(&cluster), SimulatedNode::serve_metrics_api(&cluster));
    let mut api = deployment("api", 3);
    api["spec"]["template"]["metadata"]["annotations"] = json!({"lab/cpu": "95"});
    cluster.apply(&[api]);
    let sandbox = cluster.reader("dashboard");
    let open = |options: &[&str]| Terminal::start(&sandbox.command(&[&["dashboard"], options].concat()), 200, 50);

    let mut watching = open(&["--source", "kubernetes", "--interval", "1s"]);
    watching.shows("● live").until(lists("3"));
    cluster.kubectl("scale deployment api --replicas 4");
    watching.until(lists("4"));
    assert!(watching.press("4").shows("m5.xlarge").press("q").ends_restored().success());

    // What it saw is in the store, where a watch carries on.
    let mut following = open(&[]);
    following.shows("○ store").until(lists("4"));
    let watch = Watching::start(&sandbox, &[]);
    cluster.kubectl("scale deployment api --replicas 5");
    following.shows("● watch").until(lists("5"));
    drop(watch);
    assert!(following.shows("○ store").press("q").ends_restored().success());
}

//! History from Prometheus under the settings that the orchestrator holds today.

use serde_json::json;

use super::commands::{Client, column};
use super::fill;
use super::fleet::{App, DAY};
use crate::lab::prometheus::Server;
use crate::lab::{ControlPlane, Swarm, annotated};

const MINUTES: usize = DAY + 60;

/// Two replicas that are full at each noon.
fn short(namespace: &str, name: &str) -> App {
    App::new(namespace, name, 200.0, Some(2))
}

#[test]
fn annotations_are_read_from_the_cluster_only_when_it_is_named() {
    let (server, plane) = (Server::start(), ControlPlane::start());
    fill(&server, 240, |tape| ["api", "private", "typo"].iter().for_each(|name| short("default", name).record(tape)));
    plane.apply(&[
        annotated("api", 2, &json!({"cbr.sla": "p99=250ms"})),
        annotated("private", 2, &json!({"cbr.learn": "false"})),
        annotated("typo", 2, &json!({"cbr.laern": "false"})),
    ]);
    let mut cbr = Client::new(&server.url(), 240);
    cbr.sandbox = plane.reader("cbr");
    let learnt = cbr.json("learn --kubeconfig kubeconfig");
    assert_eq!(column(&learnt, "samples"), [240, 0, 0]);
    assert!(column(&learnt, "gaps")[2].to_string().contains("cbr.laern"), "{learnt:#}");
    let cases = cbr.sandbox.ok(&["cases", "export"]);
    assert!(cases.lines().count() > 0 && cases.lines().all(|case| case.contains("\"latency\"")), "{cases}");

    assert_eq!(column(&cbr.json("learn --restart"), "samples"), [240; 3]);
    assert!(cbr.fails("learn --context elsewhere").contains("elsewhere"));
}

#[test]
fn a_swarms_labels_modes_and_reservations_count_and_an_absent_engine_is_named() {
    let (server, swarm) = (Server::start(), Swarm::join());
    let services = [
        ("capped", "--replicas 2 -l cbr.max=2", "under-provisioned", "raise the maximum"),
        ("job", "--mode replicated-job --replicas 2", "not-fixable", "it is a job"),
        ("reserving", "--replicas 2 -l cbr.min=2 --reserve-cpu 2", "right-sized", "minimum of 2"),
        ("typo", "--replicas 2 -l cbr.pasued=true", "not-fixable", "cbr.pasued"),
    ];
    for (name, flags, ..) in services {
        // Only the specs matter, so no task takes up the node.
        let flags: Vec<_> = flags.split(' ').chain(["--constraint", "node.role==worker"]).collect();
        swarm.create_with(name, &flags, &["pause"]);
    }
    fill(&server, MINUTES, |tape| services.iter().for_each(|it| short(&swarm.stack, it.0).record_as_service(tape)));
    let cbr = Client::new(&server.url(), MINUTES);
    let table = cbr.ok(&format!("scan -o csv {}", swarm.source_args().join(" ")));
    for (name, _, verdict, why) in services {
        let start = format!("{}_{name},{verdict},2,2,", swarm.stack);
        assert!(table.lines().any(|line| line.starts_with(&start) && line.contains(why)), "{start} in {table}");
    }

    let without = cbr.sandbox.run(&cbr.args("learn --source swarm --since 1h"), "");
    assert!(without.status.success() && String::from_utf8_lossy(&without.stderr).contains("labels are not read"));
    assert!(cbr.fails("scan --source swarm --docker-host unix:///no/engine.sock").contains("cannot read the swarm"));
}

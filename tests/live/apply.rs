//! `cbr watch --apply` on a real swarm and a real Kubernetes.

mod kubernetes;
mod swarm;
mod webhook;

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::Value;

use crate::lab::{Load, Watching, wait_for, wait_until};
use crate::support::Sandbox;

/// Requests a second. A replica carries 20.
const QUIET: f64 = 2.0;
const PEAK: f64 = 52.0;

/// Starts `cbr watch ARGS` with an advisor and a cooldown that suit a round each second.
fn hurried(sandbox: &Sandbox, args: &[&str]) -> Watching {
    sandbox.write("config.yaml", "advisor: {settle: 8s}");
    Watching::start(sandbox, &[&["--config", "config.yaml", "--apply-cooldown", "2s"], args].concat())
}

/// The changes that are recorded for `workload`.
fn changes(sandbox: &Sandbox, workload: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(sandbox.store().join("changes.jsonl")).unwrap_or_default();
    let all = text.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    all.filter(|change| change["workload"] == workload).collect()
}

/// Each recorded change of `workload`, from and to.
fn moves(sandbox: &Sandbox, workload: &str) -> Vec<(u64, u64)> {
    let counts = |change: &Value| (change["from"].as_u64().unwrap(), change["to"].as_u64().unwrap());
    changes(sandbox, workload).iter().map(counts).collect()
}

#[track_caller]
fn wait_until_blocked(watch: &Watching, workload: &str, reason: &str) {
    let series = format!(r#"cbr_apply_blocked{{reason="{reason}",workload="{workload}"}}"#);
    wait_for(&series, || watch.metric(&series).ok_or_else(|| watch.process.log()));
}

/// Loads a workload of two replicas until more carry the peak, and then eases off until it is back at two.
///
/// `state` gives its desired count and the addresses of its running replicas.
fn rise_and_fall(state: impl Fn() -> (u64, Vec<SocketAddr>)) {
    let load = Load::start(Duration::from_mins(8));
    let follow = |requests_per_second| {
        let (count, replicas) = state();
        let is_steady = replicas.len() as u64 == count;
        load.aim(requests_per_second, replicas);
        is_steady.then_some(count)
    };
    wait_until("growth", || follow(PEAK) > Some(2));
    let mut answers = Vec::new();
    wait_until("the peak to be carried", || {
        follow(PEAK);
        answers.extend(load.take_answers());
        let last = &answers[answers.len().saturating_sub(200)..];
        last.iter().filter(|latency| latency.is_some_and(|it| it < Duration::from_millis(500))).count() >= 190
    });
    wait_until("the count to come down", || follow(QUIET) == Some(2));
}

/// Checks that the record of `workload` runs up from two replicas and back, without a gap, each change with its evidence.
#[track_caller]
fn assert_recorded_rise_and_fall(sandbox: &Sandbox, workload: &str) {
    wait_until("the record", || moves(sandbox, workload).last().is_some_and(|(_, to)| *to == 2));
    let moves = moves(sandbox, workload);
    println!("{workload}: {moves:?}");
    assert!(moves[0].0 == 2 && moves.is_sorted_by(|first, next| first.1 == next.0), "{moves:?}");
    for change in changes(sandbox, workload) {
        assert!(change["confirmed"] == true && change["advice"]["replicas"]["recommended"] == change["to"], "{change}");
        assert!(change["advice"]["reasons"][0]["message"].is_string() && change["situation"]["load"].is_object());
    }
}

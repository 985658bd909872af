//! A service that follows the loop's advice neither flaps nor climbs a known spike step by step.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use jiff::{SignedDuration, Timestamp};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::Sandbox;

/// The requests a second that fill a replica's CPU. It cannot use more, so CPU hides the size of a spike.
const CAPACITY: f64 = 100.0;

struct Service {
    watch: Child,
    advice: Lines<BufReader<ChildStdout>>,
    time: Timestamp,
    replicas: u64,
    has_sla: bool,
    noise: StdRng,
    _sandbox: Sandbox,
}

impl Service {
    fn start(replicas: u64, has_sla: bool) -> Self {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["watch", "--source", "stdin", "--output", "json"]);
        let mut watch = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let advice = BufReader::new(watch.stdout.take().unwrap()).lines();
        let (time, noise) = (Timestamp::constant(1_800_000_000, 0), StdRng::seed_from_u64(1));
        Self { watch, advice, time, replicas, has_sla, noise, _sandbox: sandbox }
    }

    /// Serves about `requests` a second for `minutes`, and gives each count that it is moved to.
    fn serve(&mut self, requests: f64, minutes: u32) -> Vec<u64> {
        let mut moves = Vec::new();
        for _ in 0..minutes {
            self.time += SignedDuration::from_mins(1);
            let requests = requests * self.noise.random_range(0.92..1.08);
            let busy = (requests / CAPACITY / self.replicas as f64).min(1.0);
            let latency = format!("{:.0}ms", 40.0 / (1.0 - busy).max(0.02));
            let sla = json!({"kind": "latency", "percentile": 99, "limit": "250ms", "value": latency});
            let situation = json!({
                "workload": "shop/api",
                "time": self.time,
                "replicas": {"current": self.replicas, "ready": self.replicas, "min": 1, "max": 40},
                "load": {"requests_per_second": requests},
                "container": {"resources": {"cpu": "1"}, "utilization": {"cpu": 100.0 * busy}},
                "services": [{"name": "api", "slas": Vec::from_iter(self.has_sla.then_some(sla))}],
            });
            writeln!(self.watch.stdin.as_ref().unwrap(), "{situation}").unwrap();
            let advice: Value = serde_json::from_str(&self.advice.next().unwrap().unwrap()).unwrap();
            let count = advice["replicas"]["recommended"].as_u64().unwrap_or_else(|| panic!("{advice}"));
            if std::mem::replace(&mut self.replicas, count) != count {
                moves.push(count);
            }
        }
        moves
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _ = self.watch.wait();
    }
}

#[test]
fn a_load_on_the_edge_between_two_and_three_replicas_does_not_flap() {
    // Two replicas are at the CPU proxy's 70% in the first, and at the SLA's limit in the second.
    for (requests, has_sla) in [(140.0, false), (168.0, true)] {
        let mut service = Service::start(2, has_sla);
        service.serve(requests, 60);
        let moves = service.serve(requests, 180);
        // The load crosses the edge about ninety times, and capacity is still being probed.
        assert!(moves.len() <= 4 && (2..=4).contains(&service.replicas), "at {requests}: {moves:?}");
    }
}

#[test]
fn a_spike_that_was_seen_before_is_met_in_one_step() {
    let mut service = Service::start(1, true);
    service.serve(40.0, 30);
    service.serve(600.0, 30);
    service.serve(40.0, 240);
    let (before, first_move) = (service.replicas, service.serve(600.0, 1));
    // Eight replicas hold the SLA, and doubling would not reach them.
    assert!(before < 4 && service.replicas >= 8, "from {before} to {first_move:?}");
}

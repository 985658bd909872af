//! `snapshot`, `doctor` and `watch` beside a real Kubernetes control plane.

mod cycle;
mod faults;
mod hpa;
mod objects;
mod pods;

use serde_json::Value;

use crate::lab::prometheus::{Options, Server};
use crate::lab::wait_for;
use crate::support::Sandbox;

/// A Prometheus with the configuration `config`.
pub fn prometheus_with(config: String) -> Server {
    Server::with(Options { config, ..Options::default() })
}

/// Writes cbr.yaml, which shortens the minutes that metrics and outcomes take to seconds, and gives its flag.
fn hurried(sandbox: &Sandbox, prometheus: &str) -> [&'static str; 2] {
    let config = format!("advisor: {{settle: 12s}}\nprometheus: {{url: '{prometheus}', window: 10s, timeout: 5s}}");
    sandbox.write("cbr.yaml", config);
    ["--config", "cbr.yaml"]
}

/// The stored cases of `workload`.
fn cases(sandbox: &Sandbox, workload: &str) -> Vec<Value> {
    let lines = sandbox.ok(&["cases", "export", "--workload", workload]);
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Waits for a stored case of `workload` that `holds`.
#[track_caller]
fn stored_case(sandbox: &Sandbox, workload: &str, holds: impl Fn(&Value) -> bool) -> Value {
    wait_for("a case", || {
        let all = cases(sandbox, workload);
        all.iter().find(|case| holds(case)).cloned().ok_or_else(|| Value::from(all).to_string())
    })
}

/// Waits until `cbr snapshot ARGS` gives a situation that `holds`.
#[track_caller]
fn snapshot(sandbox: &Sandbox, args: &[&str], holds: impl Fn(&Value) -> bool) -> Value {
    wait_for("a snapshot", || {
        let output = sandbox.run(&[&["snapshot", "--output", "json"], args].concat(), "");
        let situation = serde_json::from_slice(&output.stdout).ok().filter(&holds);
        situation.ok_or_else(|| String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    })
}

/// NaN where there is no number, so that every comparison with it fails.
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn has_reason(advice: &Value, code: &str) -> bool {
    advice["reasons"].as_array().unwrap().iter().any(|reason| reason["code"] == code)
}

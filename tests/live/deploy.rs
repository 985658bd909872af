//! The files in deploy/, on the real Docker engine, API server, kubelet and Prometheus.

mod chart;
mod keda;
mod stack;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::lab::{http, output_of, wait_for};
use crate::support::repo_file;

/// An image from deploy/Dockerfile, around the binary under test. It is removed when dropped.
struct Image(String);

impl Image {
    /// The Rust image that it is built from trusts `authority` beside this machine's roots.
    fn build(authority: Option<&Path>) -> Self {
        let image = Self(format!("cbr-lab/cbr:{:08x}", rand::random::<u32>()));
        let mut script = Command::new(repo_file("lab/image.sh"));
        output_of(script.args([&image.0, env!("CARGO_BIN_EXE_cbr")]).args(authority));
        image
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["rmi", "--force", &self.0]).output();
    }
}

/// Waits until `url` gives JSON that `holds`.
#[track_caller]
fn json_at(url: &str, holds: impl Fn(&Value) -> bool) -> Value {
    let client = http::client().build().unwrap();
    wait_for(url, || {
        let answer: Value =
            client.get(url).send().and_then(reqwest::blocking::Response::json).map_err(|error| error.to_string())?;
        if holds(&answer) { Ok(answer) } else { Err(answer.to_string()) }
    })
}

/// A YAML or JSON file of the repository.
fn document(path: &str) -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(repo_file(path)).unwrap()).unwrap()
}

#[test]
fn promtool_accepts_the_alert_rules_and_their_unit_tests() {
    let promtool = |args: [&str; 2], file| output_of(Command::new("promtool").args(args).arg(repo_file(file)));
    assert!(promtool(["check", "rules"], "deploy/chart/monitoring/alerts.yaml").contains("SUCCESS"));
    assert!(promtool(["test", "rules"], "tests/data/alerts.test.yaml").contains("SUCCESS"));
}

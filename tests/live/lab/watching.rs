//! A running `cbr watch`, seen through its HTTP endpoints.

use serde_json::Value;

use super::{Daemon, http, wait_for};
use crate::support::Sandbox;

pub struct Watching {
    pub process: Daemon,
    pub url: String,
    client: reqwest::blocking::Client,
}

impl Watching {
    /// Starts `cbr watch ARGS` on a free port, with a round each second unless `args` say otherwise.
    pub fn start(sandbox: &Sandbox, args: &[&str]) -> Self {
        let interval: &[_] = if args.contains(&"--interval") { &[] } else { &["--interval", "1s"] };
        let mut process =
            Daemon::start(&mut sandbox.command(&[&["watch", "--listen", "127.0.0.1:0"], interval, args].concat()));
        Self { url: process.wait_for_line("listening on "), process, client: http::client().build().unwrap() }
    }

    pub fn get(&self, path: &str) -> http::Answer {
        let answer = self.client.get(format!("{}{path}", self.url)).send().unwrap();
        (answer.status().as_u16(), answer.text().unwrap())
    }

    /// Waits for usable advice on `workload` that `holds`.
    #[track_caller]
    pub fn advice(&self, workload: &str, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        wait_for(what, || {
            let (status, body) = self.get(&format!("/advice/{workload}"));
            serde_json::from_str(&body).ok().filter(|advice| status == 200 && holds(advice)).ok_or(body)
        })
    }

    /// Waits until `workload` has no usable advice, for a reason that mentions `cause`.
    #[track_caller]
    pub fn refusal(&self, workload: &str, cause: &str) {
        wait_for(cause, || match self.get(&format!("/advice/{workload}")) {
            (503, body) if body.contains(cause) => Ok(()),
            (_, body) => Err(body),
        });
    }

    /// The value of the first series at /metrics that starts with `series`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.get("/metrics").1.lines().find(|line| line.starts_with(series))?.rsplit(' ').next()?.parse().ok()
    }

    pub fn rounds(&self) -> u64 {
        self.metric("cbr_rounds_total").unwrap() as u64
    }

    /// Waits until `count` more rounds have ended.
    pub fn wait_rounds(&self, count: u64) {
        let goal = self.rounds() + count;
        super::wait_until("more rounds", || self.rounds() >= goal);
    }
}

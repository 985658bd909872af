//! Backtests of two histories that real clusters recorded.

use std::path::Path;

use serde_json::Value;

use crate::markdown;
use crate::support::Sandbox;

const HISTORIES: [(&str, &str); 2] = [("oktavsm-php-periodic", "p95=250ms"), ("ppa-minikube-v1", "p95=1s")];

fn backtest(data: &Path, name: &str, sla: &str) -> Value {
    let path = data.join(format!("history/{name}.csv")).canonicalize().unwrap();
    Sandbox::new().json(&["backtest", "--history", path.to_str().unwrap(), "--sla", sla])
}

fn cells(backtest: &Value) -> Vec<String> {
    let totals = |policy: &Value| {
        let [hours, share] = ["replica_hours", "violation_share"].map(|field| policy[field].as_f64().unwrap());
        format!("{hours:.2}, {}", markdown::percent(share))
    };
    let doubts = backtest["doubts"].as_array().unwrap().iter().map(|doubt| doubt["code"].as_str().unwrap());
    vec![
        totals(&backtest["policies"][0]),
        totals(&backtest["policies"][1]),
        format!("{:.0}%", 100.0 * backtest["model"]["held_out"]["latency_error"].as_f64().unwrap()),
        doubts.collect::<Vec<_>>().join(", "),
    ]
}

/// Both are under a day long, so each must be reported on and neither may yield a claim.
pub fn run(data: &Path) -> bool {
    let backtests = HISTORIES.map(|(name, sla)| (format!("{name}, {sla}"), backtest(data, name, sla)));
    markdown::table(
        "Real histories: replica-hours and requests over the limit",
        "History|What ran|cbr (modelled)|Held-out latency error|Doubts",
        backtests.iter().map(|(name, backtest)| [vec![name.clone()], cells(backtest)].concat()),
    );
    backtests.iter().all(|(_, backtest)| backtest["saving"].is_null())
}

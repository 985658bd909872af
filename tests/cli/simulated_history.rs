//! Histories of a simulated service, as its monitoring would export them. Their truth is known.

use std::fmt::Write;

use cbr::simulation::{Demand, Hpa, HpaSettings, Model, Policy, Reading, Scenario, Service};
use cbr::units::{Amount, Millicores};

/// A CSV table with one row for each `every` steps of `policy`'s run.
pub fn simulated_history(
    scenario: &Scenario<Service>,
    policy: &mut impl Policy,
    every: usize,
    with_violation_rate: bool,
) -> String {
    let mut seen = Vec::new();
    scenario.score(&mut |reading: &Reading| {
        let count = policy.decide(reading);
        seen.push((count.clamp(reading.min, reading.max), reading.situation()));
        count
    });
    let mut table = "time,replicas,ready_replicas,requests_per_second,cpu_percent_per_pod,p99_latency_ms".to_owned();
    table.push_str(if with_violation_rate { ",violation_ratio\n" } else { "\n" });
    let cell = |value: Option<f64>, digits: usize| value.map_or(String::new(), |value| format!("{value:.digits$}"));
    for (count, now) in seen.iter().step_by(every) {
        let sla = now.slas().next().unwrap();
        let rate = cell(now.load.requests_per_second.map(|rate| rate.0), 1);
        let cpu = cell(now.container.utilization.cpu.map(|cpu| cpu.0), 1);
        let latency = cell(sla.value.map(|latency| 1000.0 * latency.value), 0);
        write!(table, "{},{count},{},{rate},{cpu},{latency}", now.time.unwrap(), now.replicas.serving().min(*count))
            .unwrap();
        if with_violation_rate {
            write!(table, ",{}", cell(sla.violation_rate.map(|rate| rate.0), 6)).unwrap();
        }
        table.push('\n');
    }
    table
}

/// `examples/history.csv`: the two days that a backtest needs before it makes a claim.
pub fn example_history() -> String {
    let model = Model { cpu_request: Millicores(500.0), mean_replicas: Amount(4.0), ..Model::default() };
    let scenario = model.scenario(&Demand::synthetic(2, 11), 11);
    let table =
        simulated_history(&scenario, &mut Hpa::new(HpaSettings { min: 6, ..HpaSettings::stock(80) }), 20, false);
    format!(
        "# Simulated by cbr: two days of a queueing model under an HPA at 80% CPU, minimum 6. Each replica requests 500m.\n{table}"
    )
}

//! `backtest` and `learn`, timed as whole processes.

use std::time::Instant;

use cbr::simulation::{Demand, Hpa, HpaSettings, Model, STEP};
use cbr::units::Seconds;

use crate::markdown;
use crate::simulated_history::simulated_history;
use crate::support::Sandbox;

/// The median of three runs of `command` on `days` of history, each on an empty store, and the rows read.
fn time(command: &[&str], days: usize, every: usize) -> (f64, usize) {
    let scenario = Model::default().scenario(&Demand::synthetic(days, 5), 5);
    let table = simulated_history(&scenario, &mut Hpa::new(HpaSettings::stock(60)), every, false);
    let mut seconds = [0; 3].map(|_| {
        let sandbox = Sandbox::new();
        sandbox.write("history.csv", &table);
        let start = Instant::now();
        sandbox
            .ok(&[command, &["--history", "history.csv", "--workload", "api", "--sla", "p99=250ms", "--cpu", "1"]]
                .concat());
        start.elapsed().as_secs_f64()
    });
    seconds.sort_by(f64::total_cmp);
    (seconds[1], table.lines().count() - 1)
}

pub fn backtest() -> bool {
    let runs = [4, 1].map(|every| (every, time(&["backtest", "--report", "report.html"], 14, every)));
    markdown::table(
        "A backtest of 14 days, with the HPA sweep and the report (target: 5 s)",
        "A row every|Rows|Time",
        runs.map(|(every, (seconds, rows))| vec![interval(every), rows.to_string(), format!("{seconds:.2} s")]),
    );
    runs.iter().all(|(_, (seconds, _))| *seconds < 5.0)
}

pub fn learn() -> bool {
    let runs = [(14, 1), (90, 1), (360, 4), (900, 1)].map(|(days, every)| {
        let (seconds, rows) = time(&["learn"], days, every);
        let rate = rows as f64 / seconds;
        (
            rate,
            vec![days.to_string(), interval(every), rows.to_string(), format!("{seconds:.2} s"), format!("{rate:.0}")],
        )
    });
    let met = runs.iter().all(|(rate, _)| *rate >= 500_000.0);
    markdown::table(
        "Learning a table (target: 500,000 rows a second)",
        "Days|A row every|Rows|Time|Rows a second",
        runs.map(|(_, cells)| cells),
    );
    met
}

fn interval(steps: usize) -> String {
    Seconds(steps as f64 * STEP.0).to_string()
}

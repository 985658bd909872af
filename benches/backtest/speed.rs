//! `backtest` and `learn`, timed as whole processes.

use std::time::Instant;

use cbr::simulation::{Demand, Hpa, HpaSettings, Model};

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

pub fn run() -> bool {
    let mut met = true;
    println!();
    for (every, step) in [(4, "minute"), (1, "15 s")] {
        let (seconds, _) = time(&["backtest", "--report", "report.html"], 14, every);
        println!("backtest of 14 days, a row each {step}, with the sweep and the report: {seconds:.2} s (target 5 s)");
        met &= seconds < 5.0;
    }
    for (days, every) in [(14, 1), (90, 1), (360, 4), (900, 1)] {
        let (seconds, rows) = time(&["learn"], days, every);
        let rate = rows as f64 / seconds;
        println!("learn of {days} days in {rows} rows: {seconds:.2} s, {rate:.0} rows a second (target 500000)");
        met &= rate >= 500_000.0;
    }
    met
}

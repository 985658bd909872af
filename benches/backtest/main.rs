//! How true a backtest is, how good its HPA settings are, and how fast `backtest` and `learn` run.
//!
//! `cargo bench --bench backtest -- --data DIR [accuracy|hpa|speed|example]`

mod accuracy;
mod hpa;
#[path = "../../tests/cli/simulated_history.rs"]
mod simulated_history;
mod speed;
#[path = "../../tests/cli/support.rs"]
mod support;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cbr::simulation::{Demand, Hpa, HpaSettings, Model};
use clap::Parser;

use self::simulated_history::simulated_history;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Accuracy,
    Hpa,
    Speed,
    /// Write examples/history.csv again
    Example,
}

#[derive(Parser)]
struct Args {
    #[arg(value_enum, default_values = ["accuracy", "hpa", "speed"])]
    parts: Vec<Part>,
    /// The folder that holds traces/; without it, made-up demand is used
    #[arg(long, env = "CBR_DATA")]
    data: Option<PathBuf>,
    /// Use only the traces whose names contain this
    #[arg(long, default_value = "")]
    trace: String,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// The first 14 days of each trace, by name.
fn traces(data: Option<&Path>) -> Vec<(String, Demand)> {
    let Some(data) = data else {
        return (1..=3).map(|seed| (format!("made-up-{seed}"), Demand::synthetic(14, seed))).collect();
    };
    let mut paths: Vec<_> = data.join("traces").read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &PathBuf| {
        let mut demand = Demand::read_trace(path).unwrap();
        demand.rates.truncate(14 * cbr::simulation::DAY);
        (path.file_stem().unwrap().to_string_lossy().into_owned(), demand)
    };
    paths.iter().map(read).collect()
}

/// Four days of a service under an HPA at 60%, one row every two minutes.
fn write_example() -> bool {
    let model = Model { cpu_request: "500m".parse().unwrap(), mean_replicas: "4".parse().unwrap(), ..Model::default() };
    let history = simulated_history(
        &model.scenario(&Demand::synthetic(4, 11), 11),
        &mut Hpa::new(HpaSettings::stock(60)),
        8,
        false,
    );
    let note = "# Simulated: four days of a queueing model under an HPA at 60% CPU. Each replica requests 500m.";
    std::fs::write(support::repo_file("examples/history.csv"), format!("{note}\n{history}")).is_ok()
}

fn main() -> ExitCode {
    let args = Args::parse();
    let mut traces = traces(args.data.as_deref());
    traces.retain(|(name, _)| name.contains(&args.trace));
    let run = |part: &Part| match part {
        Part::Accuracy => accuracy::run(&traces),
        Part::Hpa => hpa::run(&traces),
        Part::Speed => speed::run(),
        Part::Example => write_example(),
    };
    let missed = args.parts.iter().map(run).filter(|met| !met).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

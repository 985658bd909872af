//! How true a backtest is, how good its HPA settings and the agents are, and how fast `backtest` and `learn` run.
//!
//! `cargo bench --bench backtest -- --data DIR [accuracy|agents|real|speed|learn|example]`

mod accuracy;
mod agents;
mod hpa;
mod markdown;
mod real;
#[path = "../../tests/cli/simulated_history.rs"]
mod simulated_history;
mod speed;
#[path = "../../tests/cli/support.rs"]
mod support;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use cbr::simulation::{Demand, Model, PRESETS, Preset};
use clap::Parser;
use rayon::prelude::*;

use self::simulated_history::example_history;
use self::trial::Trial;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Backtests and their HPA settings, against what really happens on the simulator
    Accuracy,
    /// The reward of threshold agents
    Agents,
    /// Backtests of the recorded histories in --data
    Real,
    /// The time that `backtest` takes
    Speed,
    /// The time that `learn --history` takes
    Learn,
    /// Write examples/history.csv again
    Example,
}

#[derive(Parser)]
struct Args {
    #[arg(value_enum, default_values = ["accuracy", "agents", "speed", "learn"])]
    parts: Vec<Part>,
    /// The folder that holds traces/ and history/; without it, made-up demand is used
    #[arg(long, env = "CBR_DATA")]
    data: Option<PathBuf>,
    /// Use only the traces whose names contain this
    #[arg(long, default_value = "")]
    trace: String,
    /// Use only the models whose names contain this
    #[arg(long, default_value = "")]
    model: String,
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

/// Every trace under every model. The histories take turns at having the violation rate or only a p99.
fn check_predictions(traces: &[(String, Demand)], models: &str) -> bool {
    let presets = PRESETS.iter().enumerate().filter(|(_, preset)| preset.name.contains(models));
    let pairs: Vec<_> =
        (0..traces.len()).flat_map(|trace| presets.clone().map(move |preset| (trace, preset))).collect();
    let run = |(trace, (model, preset)): (usize, (usize, &Preset))| {
        Trial::run(Model::preset(preset.name).unwrap(), &traces[trace], (trace + model) % 2 == 0)
    };
    let trials: Vec<_> = pairs.into_par_iter().map(run).collect();
    accuracy::report(&trials) & hpa::report(&trials)
}

fn main() -> ExitCode {
    let args = Args::parse();
    let mut traces = traces(args.data.as_deref());
    traces.retain(|(name, _)| name.contains(&args.trace));
    let run = |part: &Part| match part {
        Part::Accuracy => check_predictions(&traces, &args.model),
        Part::Agents => agents::run(&traces),
        Part::Real => real::run(args.data.as_deref().expect("`real` needs --data")),
        Part::Speed => speed::backtest(),
        Part::Learn => speed::learn(),
        Part::Example => std::fs::write(support::repo_file("examples/history.csv"), example_history()).is_ok(),
    };
    let missed = args.parts.iter().map(run).filter(|met| !met).count();
    if missed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

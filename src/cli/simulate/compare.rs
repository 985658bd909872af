//! Policies side by side on one model.

use std::io::{self, Write};

use anyhow::ensure;
use serde::Serialize;

use super::{DemandArgs, percent, plot};
use crate::advisory::Advisory;
use crate::cli::{Context, output};
use crate::input::name_of;
use crate::simulation::{Cbr, Comparison, Contender, DAY, Demand, Entry, Fhs, Model, Policy, Reading, STEP, steps_in};
use crate::text::printable;
use crate::units::{Amount, Seconds, Share};

#[derive(Debug, clap::Args)]
#[group(id = "comparison")]
pub struct Args {
    /// cpu-bound, io-bound, dependency-limited, slow-starting, small-pooled, or a YAML file
    /// [default: cpu-bound, or with --ramp the fuzzy paper's service]
    #[arg(long, value_name = "NAME|FILE")]
    model: Option<String>,
    #[command(flatten)]
    demand: DemandArgs,
    /// Use the fuzzy paper's three-minute ramp, up to this many requests a second
    #[arg(long, value_name = "BETA", conflicts_with_all = ["trace", "days"], value_parser = clap::value_parser!(u32).range(1..))]
    ramp: Option<u32>,
    /// The policies to compare, separated by commas
    #[arg(
        long,
        value_delimiter = ',',
        ignore_case = true,
        default_value = "cbr,hpa,tuned-hpa,fuzzy,step,proportional,fixed,clairvoyant"
    )]
    policy: Vec<Contender>,
    /// The CPU target of hpa, step and proportional, in percent
    #[arg(long, default_value_t = 70, value_name = "PERCENT", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    target: u32,
    /// The count of fixed [default: the smallest that does as well as cbr]
    #[arg(long, value_name = "N")]
    replicas: Option<u32>,
    /// Leave this much of the start out of the scores [default: 3d of a week or more, else nothing]
    #[arg(long, value_name = "DURATION")]
    score_after: Option<Seconds>,
    /// Print the table alone
    #[arg(long)]
    no_plot: bool,
}

#[derive(Serialize)]
struct Report {
    simulated: bool,
    model: String,
    sla: String,
    load: String,
    seed: u64,
    duration: Seconds,
    scored_after: Seconds,
    policies: Vec<Entry>,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    let seed = args.demand.seed;
    let mut model = match (args.model.as_deref(), args.ramp) {
        (None, Some(_)) => Model::fuzzy_paper(),
        (name, _) => Model::resolve(name.unwrap_or("cpu-bound"))?,
    };
    let (demand, load) = if let Some(beta) = args.ramp {
        model.mean_replicas = Amount(0.0);
        (Demand::ramp(beta), format!("a ramp to {beta} requests/s"))
    } else {
        (args.demand.demand()?, args.demand.trace.as_deref().map_or("synthetic load".to_owned(), name_of))
    };
    let mut scenario = model.scenario(&demand, seed);
    let (min, max) = scenario.bounds();
    ensure!(
        args.replicas.is_none_or(|count| (min..=max).contains(&count)),
        "--replicas must be within the model's bounds, {min} to {max}; a model file sets `min` and `max`"
    );
    let steps = demand.rates.len();
    let duration = Seconds(steps as f64 * STEP.0);
    scenario.scored.start = args.score_after.map_or(if steps >= 7 * DAY { 3 * DAY } else { 0 }, steps_in);
    ensure!(scenario.scored.start < steps, "--score-after leaves nothing of the {duration} to score");

    let fhs = Fhs { rules: context.rules()?, ..Fhs::default() };
    let comparison = Comparison { scenario: &scenario, fhs, target: args.target, replicas: args.replicas, seed };
    let mut advisor = Cbr::on(Advisory::in_memory(context.advisor()?, context.retrieval(None)?));
    let progress = output::progress("Simulating", Some(steps as u64));
    let policies = comparison.run(&args.policy, &mut |reading: &Reading| {
        progress.inc(1);
        advisor.decide(reading)
    });
    drop(progress);

    let scored_after = Seconds(scenario.scored.start as f64 * STEP.0);
    let sla = model.sla.to_string();
    let report = Report { simulated: true, model: model.name, sla, load, seed, duration, scored_after, policies };
    context.print(&report, |out, report| {
        write_table(out, report)?;
        if args.no_plot { Ok(()) } else { write_plots(out, report, scenario.scored.start, model.sla.allowance()) }
    })
}

fn write_table(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let Report { model, sla, load, duration, scored_after, .. } = report;
    write!(out, "Simulated: {} ({sla}) under {} for {duration}", printable(model), printable(load))?;
    if scored_after.0 > 0.0 {
        write!(out, ", scored after {scored_after}")?;
    }
    let row = |entry: &Entry| {
        [
            entry.policy.to_string(),
            Amount(entry.score.replica_hours).to_string(),
            percent(entry.violation_share),
            entry.score.scale_events.to_string(),
            entry.settings.clone(),
        ]
    };
    let header = ["POLICY", "REPLICA-HOURS", "OVER LIMIT", "SCALE EVENTS", "SETTINGS"];
    writeln!(out, "\n\n{}", output::table(header, report.policies.iter().map(row)))
}

fn write_plots(out: &mut impl Write, report: &Report, from: usize, allowance: Share) -> io::Result<()> {
    let runs: Vec<_> = report.policies.iter().map(|entry| (entry.policy.to_string(), &entry.steps[from..])).collect();
    plot::write(out, &runs, allowance, report.scored_after..report.duration)
}

//! `cbr simulate paper`.

use std::io::{self, Write};

use super::percent;
use crate::cli::{Context, output};
use crate::simulation::{Experiment, Series};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The same seed gives the same result
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    context.print(&Experiment::run(context.rules()?, args.seed), write)
}

fn write(out: &mut impl Write, experiment: &Experiment) -> io::Result<()> {
    writeln!(
        out,
        "Simulated: 30 three-minute ramps, three runs each. A cell is mean replicas and requests over 250ms.\n"
    )?;
    let by_beta = experiment.betas.iter().enumerate().map(|(index, beta)| {
        let cell = |policy: usize| {
            let means = experiment.policies.get(policy).map(|series| series.by_beta[index]);
            means.map_or_else(String::new, |means| {
                format!("{:4.1} {:>7}", means.replicas, percent(means.violation_share))
            })
        };
        [beta.to_string(), cell(0), cell(1), cell(2)]
    });
    writeln!(out, "{}\n", output::table(["BETA", "FUZZY", "HPA", "TUNED-HPA"], by_beta))?;
    let overall = |Series { policy, settings, overall, .. }: &Series| {
        let (replicas, events) = (format!("{:.1}", overall.replicas), format!("{:.1}", overall.scale_events));
        [policy.to_string(), replicas, percent(overall.violation_share), events, settings.clone()]
    };
    let header = ["POLICY", "REPLICAS", "OVER LIMIT", "SCALE EVENTS", "SETTINGS"];
    writeln!(out, "{}", output::table(header, experiment.policies.iter().map(overall)))
}

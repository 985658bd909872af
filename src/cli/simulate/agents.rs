//! `cbr simulate agents` and `cbr simulate env`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, ensure};

use super::{DemandArgs, percent};
use crate::cli::{Context, output};
use crate::input::Lines;
use crate::simulation::agents::{Application, Environment, Evaluation, Rules, Session, Trial};
use crate::simulation::{DAY, Scenario, Service};
use crate::text::printable;

/// Each service keeps its own load and noise for every step, about 70 kB a day.
const MAX_SERVICE_DAYS: usize = 10_000;

#[derive(Debug, clap::Args)]
pub struct ApplicationArgs {
    /// A YAML file of services [default: a shop of three]
    #[arg(long, value_name = "FILE")]
    application: Option<PathBuf>,
    #[command(flatten)]
    demand: DemandArgs,
}

impl ApplicationArgs {
    fn resolve(&self) -> anyhow::Result<(Vec<Scenario<Service>>, Rules)> {
        let (application, demand) = (Application::resolve(self.application.as_deref())?, self.demand.demand()?);
        let (services, days) = (application.services.len(), demand.rates.len().div_ceil(DAY));
        ensure!(
            services * days <= MAX_SERVICE_DAYS,
            "{services} services for {days} days are over the limit of {MAX_SERVICE_DAYS} service-days; lower --days"
        );
        Ok((application.scenarios(&demand, self.demand.seed), application.agents))
    }
}

#[derive(Debug, clap::Args)]
pub struct TrainArgs {
    #[command(flatten)]
    application: ApplicationArgs,
    /// How many episodes to train for
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    episodes: u32,
}

pub fn train(context: &Context, args: &TrainArgs) -> anyhow::Result<()> {
    let (scenarios, rules) = args.application.resolve()?;
    let trial = Trial::run(&scenarios, rules, args.episodes, args.application.demand.seed);
    context.print(&trial.context("the trace is too short to train on two thirds of it and test on the rest")?, write)
}

fn write(out: &mut impl Write, trial: &Trial) -> io::Result<()> {
    writeln!(out, "Simulated: trained on the first two thirds of the load, and tested on the rest.\n")?;
    let row = |(name, evaluation): (&str, &Evaluation)| {
        let named = trial.agents.iter().zip(&evaluation.thresholds);
        let thresholds: Vec<_> =
            named.map(|(agent, threshold)| format!("{} {threshold:.0}%", printable(agent))).collect();
        let (reward, replicas) = (format!("{:.1}", evaluation.reward), format!("{:.1}", evaluation.replicas));
        [name.to_owned(), reward, replicas, percent(evaluation.over_limit), thresholds.join(", ")]
    };
    let rows = [
        ("trained", &trial.trained),
        ("fixed", &trial.fixed),
        ("random", &trial.random),
        ("fixed-at-mean", &trial.fixed_at_mean),
    ]
    .map(row);
    writeln!(out, "{}", output::table(["AGENTS", "REWARD", "REPLICAS", "TIME OVER LIMIT", "MEAN THRESHOLDS"], rows))
}

pub fn serve(args: &ApplicationArgs) -> anyhow::Result<()> {
    let (scenarios, rules) = args.resolve()?;
    let mut session = Session::new(Environment::new(&scenarios, rules, scenarios[0].scored.clone()), args.demand.seed);
    let (mut lines, mut text) = (Lines::open(Path::new("-"))?, Vec::new());
    output::with_raw_stdout(|out| {
        while let Some(line) = lines.read_into(&mut text)? {
            output::write_json_line(out, &session.answer(line, &text))?;
            out.flush()?;
            text.clear();
        }
        Ok(())
    })
}

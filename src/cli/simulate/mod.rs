//! `cbr simulate`. It never opens the store.

mod agents;
mod compare;
mod paper;
mod plot;

use std::path::PathBuf;

use super::{Context, output};
use crate::input::InputError;
use crate::simulation::{DAY, Demand, starter_cases};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    compare: compare::Args,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Repeat the fuzzy paper's experiment: FHS against its HPA at 2% and against a tuned one
    Paper(paper::Args),
    /// Train agents that move each service's HPA threshold, and compare them with fixed and random ones
    Agents(agents::TrainArgs),
    /// Let your own agents reset and step an application, over JSON Lines on stdin and stdout
    Env(agents::ApplicationArgs),
    /// Make the starter cases again, as JSON Lines
    Starter,
}

/// Where the load comes from.
#[derive(Debug, clap::Args)]
struct DemandArgs {
    /// A CSV file of timestamp,requests [default: a synthetic shop]
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// How many days to simulate [default: 7, or the whole trace]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=Demand::MAX_DAYS as i64))]
    days: Option<u32>,
    /// The same seed gives the same result
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl DemandArgs {
    fn demand(&self) -> Result<Demand, InputError> {
        let days = self.days.map(|days| days as usize);
        let Some(path) = &self.trace else { return Ok(Demand::synthetic(days.unwrap_or(7), self.seed)) };
        let mut demand = Demand::read_trace(path)?;
        demand.rates.truncate(days.unwrap_or(Demand::MAX_DAYS) * DAY);
        Ok(demand)
    }
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    context.format.is_json()?;
    match &args.command {
        None => compare::run(context, &args.compare),
        Some(Command::Paper(args)) => paper::run(context, args),
        Some(Command::Agents(args)) => agents::train(context, args),
        Some(Command::Env(args)) => agents::serve(args),
        Some(Command::Starter) => output::with_raw_stdout(|out| {
            Ok(starter_cases().iter().try_for_each(|case| output::write_json_line(out, case))?)
        }),
    }
}

fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

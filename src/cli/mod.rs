//! The command line: arguments are parsed here, and each command has its own file.

mod acting;
mod advice_text;
mod advisory;
mod archive;
mod backtest;
mod cases;
mod context;
mod dashboard;
mod doctor;
mod fuzzy;
mod learn;
mod learn_input;
mod learn_prometheus;
mod manual;
mod orchestrator;
mod output;
mod prometheus;
mod retrieve;
mod scan;
mod simulate;
mod snapshot;
mod source;
mod watch;
mod watch_stdin;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::context::{Context, GlobalArgs};
use crate::text::printable;

/// Advises how many replicas a workload should run, and shows the precedent.
#[derive(Debug, Parser)]
#[command(name = "cbr", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    global: GlobalArgs,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Advise on one snapshot of a workload
    Retrieve(Box<retrieve::Args>),
    /// Mine cases from a CSV history or from Prometheus
    Learn(Box<learn::Args>),
    /// Look after the case base
    Cases(Box<cases::Args>),
    /// Run the published fuzzy controller alone
    Fuzzy(Box<fuzzy::Args>),
    /// Observe, advise, and learn from what follows
    Watch(Box<watch::Args>),
    /// Print the live situation of one workload
    Snapshot(Box<snapshot::Args>),
    /// Check each permission, metric and label, and say how to mend what is missing
    Doctor(Box<doctor::Args>),
    /// Learn from history and rank a whole cluster's workloads
    Scan(Box<scan::Args>),
    /// Open the terminal dashboard
    Dashboard(Box<dashboard::Args>),
    /// Compare scaling policies on a modelled service
    Simulate(Box<simulate::Args>),
    /// Compare scaling policies on your own history
    Backtest(Box<backtest::Args>),
    #[command(flatten)]
    Manual(manual::Command),
}

/// Runs the command in the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    match run(cli) {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("{error:#}");
            let lines: Vec<_> = message.lines().map(printable).collect();
            // With stderr gone too, the exit code is all that is left to say it.
            let _ = writeln!(io::stderr(), "error: {}", lines.join("\n  "));
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { global, command }: Cli) -> anyhow::Result<ExitCode> {
    // The manual needs no config file, whose schema is wanted most when it is broken.
    let context =
        &Context::resolve(if matches!(command, Command::Manual(_)) { global.unconfigured() } else { global })?;
    match command {
        Command::Retrieve(args) => retrieve::run(context, &args),
        Command::Learn(args) => learn::run(context, &args),
        Command::Cases(args) => cases::run(context, &args),
        Command::Fuzzy(args) => fuzzy::run(context, &args),
        Command::Watch(args) => watch::run(context, &args),
        Command::Snapshot(args) => snapshot::run(context, &args),
        Command::Doctor(args) => return doctor::run(context, &args),
        Command::Scan(args) => return scan::run(context, &args),
        Command::Dashboard(args) => dashboard::run(context, &args),
        Command::Simulate(args) => simulate::run(context, &args),
        Command::Backtest(args) => backtest::run(context, &args),
        Command::Manual(command) => manual::run(&command),
    }
    .map(|()| ExitCode::SUCCESS)
}

/// A reader such as `head` that has seen enough is not a failure.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(output::ClosedPipe::caused)
}

//! `cbr dashboard`.

use std::io;

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};
use tracing_subscriber::prelude::*;

use super::Context;
use super::output::Format;
use super::source::{SourceArgs, up_to_a_day};
use super::watch::own_logs;
use crate::advisory::Advisory;
use crate::dashboard::{Dashboard, Herald, Knowledge, Mode, require_terminal};
use crate::units::Seconds;
use crate::watch::Watch;

#[derive(Debug, clap::Args)]
#[command(after_help = "Without --demo or a source's option, it shows the store and follows any `cbr watch` on it.")]
pub struct Args {
    /// Run a simulated fleet through the advisor, without a cluster or your store
    #[arg(long)]
    demo: bool,
    #[command(flatten)]
    watching: IfGiven<Watching>,
}

#[derive(Debug, clap::Args)]
struct Watching {
    /// The time from one round to the next, when it watches a source itself
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = up_to_a_day)]
    interval: Seconds,
    #[command(flatten)]
    source: SourceArgs,
}

/// Options that count only if the command line has one of them. Clap's own `Option` misses nested ones.
#[derive(Debug)]
struct IfGiven<T>(Option<T>);

impl<T: clap::Args> clap::FromArgMatches for IfGiven<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_given =
            |option: &clap::Arg| matches.value_source(option.get_id().as_str()) == Some(ValueSource::CommandLine);
        let any_given = T::augment_args(Command::new("options")).get_arguments().any(is_given);
        any_given.then(|| T::from_arg_matches(matches)).transpose().map(Self)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

impl<T: clap::Args> clap::Args for IfGiven<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}

pub fn run(context: &Context, Args { demo, watching }: &Args) -> anyhow::Result<()> {
    anyhow::ensure!(context.format == Format::Text, "the dashboard has no --output; `cbr watch` writes JSON");
    anyhow::ensure!(
        !*demo || watching.0.is_none(),
        "--demo watches a simulated fleet, so it takes no source's options"
    );
    require_terminal()?;
    let retrieval = context.retrieval(None)?;
    let rules = context.rules()?;
    let knowledge = Knowledge { rules, weights: retrieval.weights, taxonomies: retrieval.taxonomies.clone() };
    let dashboard = match &watching.0 {
        None if *demo => Dashboard::demo(Advisory::in_memory(context.advisor()?, retrieval), knowledge),
        None => Dashboard::new(context.advisory()?, knowledge, Mode::Store),
        Some(watching) => watching.beside(Dashboard::new(context.advisory()?, knowledge, Mode::Watching), context)?,
    };
    Ok(dashboard.run()?)
}

impl Watching {
    /// Adds a loop like that of `cbr watch`, which the dashboard reaches as any other command would.
    fn beside(&self, dashboard: Dashboard, context: &Context) -> anyhow::Result<Dashboard> {
        let herald = dashboard.herald();
        let lines = tracing_subscriber::fmt::layer().without_time().with_level(false).with_target(false);
        tracing_subscriber::registry().with(own_logs()).with(lines.with_writer(move || Log(herald.clone()))).init();

        let mut advisory = context.advisory()?;
        if !advisory.serve()? {
            tracing::warn!("a `cbr watch` owns this store; `cbr dashboard` alone would follow it");
        }
        let source = self.source.open_to_learn(context)?;
        let watch = Watch::new(advisory, self.interval.duration());
        let control = watch.control();
        Ok(dashboard.beside(move || watch.run(source, |_| Ok(())), move || control.stop()))
    }
}

/// Turns each line of the loop's log into a message, since stderr would scribble over the screen.
struct Log(Herald);

impl io::Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.0.announce(String::from_utf8_lossy(line).trim());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

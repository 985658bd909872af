//! `cbr retrieve`: advice for one snapshot.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::advice_text::{self, Page};
use super::{Context, output};
use crate::advisor::{MAX_TOP, Tuning};
use crate::advisory::Retrieval;
use crate::input::{InputError, read_document};
use crate::situation::{Situation, Utilization};
use crate::units::Percent;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The snapshot, as JSON or YAML; - is standard input
    #[arg(long, value_name = "FILE")]
    situation: PathBuf,
    /// How many precedents to show; the advice does not depend on it [default: 5, less the distant]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u16).range(..=MAX_TOP as i64))]
    top: Option<u16>,
    /// The weights of osim: default, paper or a file
    #[arg(long, value_name = "default|paper|FILE")]
    weights: Option<PathBuf>,
    /// Leave out the built-in simulated cases
    #[arg(long)]
    no_starter: bool,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    let mut situation: Situation = read_document(&args.situation).map_err(point_to_snapshot)?;
    context.config.complete(&mut situation);
    warn_of_shares(situation.container.utilization);

    let configured = &context.config.advisor;
    let top = args.top.map_or(configured.top, usize::from);
    let tuning = Tuning { top, ..configured.clone() };
    let retrieval = Retrieval { starter: !args.no_starter, ..context.retrieval(args.weights.as_deref())? };
    let weights = retrieval.weights;
    // The store is let go before printing, so a slow reader holds up no other command.
    let advice = context.advisory_with(context.advisor()?.with_tuning(tuning), retrieval)?.advise(&situation)?;
    let terminal = io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let width = terminal.map(|(columns, _)| usize::from(columns)).filter(|columns| *columns > 0);
    let page = Page { situation: &situation, weights: &weights, lists_all: args.top.is_some(), width };
    context.print(&advice, |out, advice| advice_text::write(out, advice, &page))
}

/// The output of `kubectl get` is the likeliest file to be taken for a snapshot.
fn point_to_snapshot(error: InputError) -> InputError {
    if error.field.as_deref() != Some("apiVersion") {
        return error;
    }
    InputError::new(error.file, "this is a Kubernetes manifest; `cbr snapshot NAMESPACE/NAME` prints a situation")
}

/// Prometheus gives utilization as a share, and read as a percentage that makes a saturated service look idle.
fn warn_of_shares(utilization: Utilization) {
    let are_shares = utilization.values().into_iter().flatten().all(|percent| percent.0 <= 1.0);
    if let Some(Percent(cpu)) = utilization.cpu.filter(|cpu| are_shares && cpu.0 > 0.0) {
        let meant = Percent(100.0 * cpu);
        output::tell(&format!("note: container.utilization.cpu is read as {cpu}%; if you meant {meant}, write that"));
    }
}

//! `cbr retrieve`: advice for one snapshot.

use std::io::Write;
use std::path::PathBuf;

use super::{Context, advice_text};
use crate::advisor::{MAX_TOP, Tuning};
use crate::advisory::Retrieval;
use crate::case::Origin;
use crate::input::read_document;
use crate::situation::Situation;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The snapshot, as JSON or YAML; - is standard input
    #[arg(long, value_name = "FILE")]
    situation: PathBuf,
    /// How many precedents to show; the advice does not depend on it [default: 5]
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
    let mut situation: Situation = read_document(&args.situation)?;
    context.config.complete(&mut situation);

    let configured = &context.config.advisor;
    let top = args.top.map_or(configured.top, usize::from);
    let tuning = Tuning { top, ..configured.clone() };
    let retrieval = Retrieval { starter: !args.no_starter, ..context.retrieval(args.weights.as_deref())? };
    let weights = retrieval.weights;
    // The store is let go before printing, so a slow reader holds up no other command.
    let advice = context.advisory_with(context.advisor()?.with_tuning(tuning), retrieval)?.advise(&situation)?;
    context.print(&advice, |out, advice| {
        advice_text::write(out, advice, &situation, &weights)?;
        if top > 0 && advice.neighbours.iter().all(|neighbour| neighbour.origin == Origin::Simulated) {
            writeln!(out, "\nNo case from a real workload is near. `cbr learn` mines them from your history.")?;
        }
        Ok(())
    })
}

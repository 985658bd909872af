//! `cbr learn`.

use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;

use super::learn_input::{InputArgs, write_reading};
use super::{Context, learn_prometheus, output};
use crate::advisor::MemorySummary;
use crate::advisory::Mined;
use crate::history::CsvReading;
use crate::situation::WorkloadId;
use crate::text::{counted, printable};
use crate::units::{Amount, Seconds, Share};

#[derive(Debug, clap::Args)]
#[command(mut_arg("history", |history| history.requires("workload")))]
pub struct Args {
    /// Fetch the whole period from Prometheus again, even what an earlier run has learnt
    #[arg(long, conflicts_with = "history")]
    restart: bool,
    #[command(flatten)]
    input: InputArgs,
}

#[derive(Debug, Serialize)]
struct Summary {
    workload: String,
    cluster: String,
    from: Timestamp,
    to: Timestamp,
    reading: CsvReading,
    added: u64,
    known: u64,
    pruned: u64,
    learnt: MemorySummary,
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<()> {
    // A format that cannot be printed must fail before anything is stored.
    context.format.is_json()?;
    if let Some((archive, workloads)) = args.input.archive(context)? {
        return learn_prometheus::run(context, &archive, &workloads, args.restart);
    }
    let (history, reading) = args.input.read(context)?;
    let workload = history.workload();
    let mut advisory = context.advisory()?;
    let known = advisory.memory(&workload)?;
    advisory.release();

    let spinner = output::spinner("Mining cases");
    let (memory, cases) = history.mine(advisory.advisor(), &known);
    let stored = advisory.learn(vec![Mined { workload: workload.clone(), memory, cases }])?;
    let learnt = advisory.memory(&workload)?.summary();
    drop((advisory, spinner));

    let (from, to) = history.period().unwrap_or_default();
    let WorkloadId { cluster, name: workload } = workload;
    let (added, known, pruned) = (stored.added, stored.known, stored.pruned);
    context.print(&Summary { workload, cluster, from, to, reading, added, known, pruned, learnt }, write_summary)
}

fn write_summary(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let Summary { from, to, added, known, pruned, learnt, .. } = summary;
    write_reading(out, &summary.reading)?;
    let (workload, span) = (printable(&summary.workload), Seconds::between(*from, *to));
    write!(out, "Learnt {} of {workload} from {span} ({from:.0} to {to:.0})", counted(*added, "new case"))?;
    for (count, what) in [(*known, "already known"), (*pruned, "redundant and over the case budget")] {
        if count > 0 {
            write!(out, "; {count} {what}")?;
        }
    }
    writeln!(out, ".")?;
    match learnt.capacity.zip(learnt.unit) {
        Some((capacity, _)) if learnt.assumes_one_core => {
            writeln!(out, "One replica carries about {} of its CPU request.", Share(capacity))?;
        }
        Some((capacity, unit)) => writeln!(out, "One replica carries about {} {unit}.", Amount(capacity))?,
        None => writeln!(out, "The cases do not show what one replica carries.")?,
    }
    learnt.startup.map_or(Ok(()), |startup| writeln!(out, "A new replica takes about {startup} to become ready."))
}

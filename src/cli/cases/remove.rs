//! `cbr cases forget` and `prune`.

use std::io::Write;

use anyhow::{Context as _, bail, ensure};
use serde::Serialize;

use super::selection::Selection;
use super::workload_label;
use crate::advisory::{Advisory, Forget, Pruned, Pruning};
use crate::cli::{Context, output};
use crate::situation::WorkloadId;
use crate::store::Filter;
use crate::text::counted;

#[derive(Debug, clap::Args)]
#[command(override_usage = "cbr cases forget <ID>...\n       \
    cbr cases forget --workload <NAME> --from <TIME> --to <TIME>\n       \
    cbr cases forget --workload <NAME> --all")]
pub struct ForgetArgs {
    /// The ids of the cases
    #[arg(value_name = "ID", conflicts_with_all = ["workload", "cluster", "from", "to", "all"])]
    ids: Vec<String>,
    #[command(flatten)]
    selection: Selection,
    /// Remove all about the workload; unlike a period, it can then be learnt again
    #[arg(long, conflicts_with_all = ["from", "to"])]
    all: bool,
}

#[derive(Debug, clap::Args)]
pub struct PruneArgs {
    #[command(flatten)]
    selection: Selection,
    /// How many cases each workload keeps [default: `advisor.case_budget` in the config file, or 500]
    #[arg(long, value_name = "N")]
    budget: Option<usize>,
    /// Let cases that came through `cases import` go as well
    #[arg(long)]
    include_imported: bool,
    /// Say what would go, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// What the user means to forget of a workload. A mistyped name must not look like success.
fn meant(context: &Context, advisory: &mut Advisory, args: &ForgetArgs) -> anyhow::Result<Forget> {
    let Filter { workload, cluster, from, to, .. } = args.selection.filter()?;
    let name = workload.context("name the cases: give their ids, or --workload")?;
    let cluster = cluster.unwrap_or_else(|| context.config.cluster.clone());
    let known = advisory.stats()?.workloads.into_iter().filter(|known| known.workload == name);
    let clusters: Vec<_> = known.map(|known| known.cluster).collect();
    let unknown = clusters.is_empty().then(|| format!("the store knows no workload {name:?}"));
    ensure!(
        clusters.is_empty() || clusters.contains(&cluster),
        "{name:?} is known in the clusters {clusters:?}; choose one with --cluster"
    );
    let workload = WorkloadId { cluster, name };
    match (from.zip(to), unknown) {
        (Some((from, to)), unknown) => {
            if let Some(unknown) = unknown {
                output::warn(&format!("{unknown}; the period will be left out when it is learnt"));
            }
            Ok(Forget::Period { workload, from, to })
        }
        _ if !args.all => bail!("give the period with both --from and --to, or --all for the whole workload"),
        (None, Some(unknown)) => bail!("{unknown}; `cbr cases stats` lists those it knows"),
        (None, None) => Ok(Forget::Workload(workload)),
    }
}

pub fn forget(context: &Context, args: &ForgetArgs) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Report {
        forgotten: u64,
    }
    let mut advisory = context.advisory()?;
    let what = if args.ids.is_empty() {
        meant(context, &mut advisory, args)?
    } else {
        super::existing_store(context)?;
        Forget::Cases(args.ids.clone())
    };
    let forgotten = advisory.forget(what.clone())?;
    drop(advisory);
    context.print(&Report { forgotten }, |out, _| {
        write!(out, "Forgot {}", counted(forgotten, "case"))?;
        match &what {
            Forget::Period { workload, from, to } => {
                let workload = workload_label(&workload.name, &workload.cluster);
                writeln!(out, " of {workload}. Nothing from {from} to {to} will be learnt again.")
            }
            Forget::Workload(workload) => {
                writeln!(out, " and the memory of {}.", workload_label(&workload.name, &workload.cluster))
            }
            Forget::Cases(_) => writeln!(out, " for good."),
        }
    })
}

pub fn prune(context: &Context, args: &PruneArgs) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Report {
        dry_run: bool,
        budget: usize,
        dropped: usize,
        workloads: Vec<Pruned>,
    }
    let (budget, dry_run) = (args.budget.unwrap_or(context.config.advisor.case_budget), args.dry_run);
    let pruning = Pruning { filter: args.selection.filter()?, budget, imported: args.include_imported, dry_run };
    let spinner = output::spinner("Pruning");
    let workloads = context.advisory()?.prune(&pruning)?;
    drop(spinner);
    let report = Report { dry_run, budget, dropped: workloads.iter().map(|each| each.dropped).sum(), workloads };
    context.print(&report, |out, Report { dropped, workloads, .. }| {
        if workloads.is_empty() {
            return writeln!(out, "No workload has more than {}.", counted(budget, "case"));
        }
        let rows = workloads.iter().map(|each| {
            let [dropped, kept, protected] = [each.dropped, each.kept, each.protected].map(|count| count.to_string());
            [workload_label(&each.workload, &each.cluster), dropped, kept, protected]
        });
        writeln!(out, "{}", output::table(["WORKLOAD", "DROP", "KEEP", "IMPORTED"], rows))?;
        writeln!(out, "{} {}.", if dry_run { "Would drop" } else { "Dropped" }, counted(*dropped, "case"))?;
        if workloads.iter().any(|each| each.protected > 0) {
            writeln!(out, "Imported cases stay unless you add --include-imported.")?;
        }
        Ok(())
    })
}

//! `cbr cases list`, `show`, `stats` and `verify`.

use std::io::Write;

use jiff::Timestamp;
use serde::Serialize;

use super::selection::{FilterArgs, one_of};
use super::workload_label;
use crate::advisory::{self, starter_cases};
use crate::case::Case;
use crate::cli::{Context, output};
use crate::store::{self, Listing, Order, Stats, Verdict};
use crate::text::{counted, printable};
use crate::units::Bytes;

#[derive(Debug, clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    filter: FilterArgs,
    /// Sort by time, workload, replicas, load or outcome
    #[arg(long, value_name = "KEY", default_value_t, value_parser = one_of::<Order>("time, workload, replicas, load or outcome"))]
    sort: Order,
    /// Reverse the order
    #[arg(long)]
    reverse: bool,
    /// How many cases to show; `cases export` gives any number
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(0..=100_000))]
    limit: u32,
    /// How many cases to skip
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
}

fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or_else(|| "-".to_owned(), |value| value.to_string())
}

fn minute(time: Option<Timestamp>) -> String {
    or_dash(time.map(|time| time.strftime("%F %R")))
}

fn list_row(Case { id, origin, situation, action, outcome }: &Case) -> [String; 9] {
    [
        printable(id).into_owned(),
        minute(situation.time),
        workload_label(&situation.workload, &situation.cluster),
        or_dash(outcome.requests_per_second.or(situation.load.requests_per_second)),
        if action.from == action.to { action.to.to_string() } else { format!("{} -> {}", action.from, action.to) },
        action.by.to_string(),
        or_dash(outcome.sla),
        or_dash(outcome.latency),
        origin.to_string(),
    ]
}

pub fn list(context: &Context, args: &ListArgs) -> anyhow::Result<()> {
    let page = context.advisory()?.list(&Listing {
        filter: args.filter.filter()?,
        order: args.sort,
        descending: args.sort.descends() != args.reverse,
        offset: args.offset,
        limit: args.limit as usize,
    })?;
    context.print(&page, |out, page| {
        if page.total == 0 {
            return writeln!(out, "No stored case matches. `cbr learn`, `cbr watch` and `cbr cases import` add cases.");
        }
        let header = ["ID", "TIME (UTC)", "WORKLOAD", "REQUESTS/S", "REPLICAS", "BY", "OUTCOME", "LATENCY", "ORIGIN"];
        writeln!(out, "{}", output::table(header, page.cases.iter().map(list_row)))?;
        if page.cases.len() < page.total {
            writeln!(out, "{} of {} cases; --offset and --limit show others.", page.cases.len(), page.total)?;
        }
        Ok(())
    })
}

pub fn show(context: &Context, id: &str) -> anyhow::Result<()> {
    let case = context.advisory()?.case(id)?.ok_or_else(|| advisory::Error::NoSuchCase(id.to_owned()))?;
    context.print(&case, |out, case| {
        let yaml = serde_saphyr::to_string(case).map_err(std::io::Error::other)?;
        yaml.lines().try_for_each(|line| writeln!(out, "{}", printable(line)))
    })
}

pub fn stats(context: &Context) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Report {
        store: String,
        starter_cases: usize,
        #[serde(flatten)]
        stats: Stats,
    }
    let stats = context.advisory()?.stats()?;
    let report =
        Report { store: context.store_dir()?.display().to_string(), starter_cases: starter_cases().len(), stats };
    context.print(&report, |out, Report { store, starter_cases, stats }| {
        let Stats { format, bytes, total, workloads } = stats;
        let (cases, size) = (counted(total.cases, "case"), Bytes(*bytes as f64));
        writeln!(
            out,
            "{cases} of {}: {} learnt, {} imported",
            counted(workloads.len(), "workload"),
            total.learnt,
            total.imported
        )?;
        writeln!(out, "{size}B in {} (format {format})", printable(store))?;
        writeln!(out, "{starter_cases} simulated starter cases are built in")?;
        if workloads.is_empty() {
            return Ok(());
        }
        let rows = workloads.iter().map(|each| {
            let tally = each.tally;
            let [cases, learnt, imported, failed] =
                [tally.cases, tally.learnt, tally.imported, tally.failed].map(|n| n.to_string());
            [
                workload_label(&each.workload, &each.cluster),
                cases,
                learnt,
                imported,
                failed,
                minute(tally.first),
                minute(tally.last),
            ]
        });
        let header = ["WORKLOAD", "CASES", "LEARNT", "IMPORTED", "FAILED", "FIRST (UTC)", "LAST (UTC)"];
        writeln!(out, "\n{}", output::table(header, rows))
    })
}

pub fn verify(context: &Context) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Report {
        intact: bool,
        #[serde(flatten)]
        verdict: Verdict,
    }
    super::existing_store(context)?;
    let spinner = output::spinner("Verifying");
    let checked = context.advisory()?.verify();
    drop(spinner);
    let verdict = match checked {
        Err(advisory::Error::Store(store::Error::Damaged(what))) => {
            Verdict { problems: vec![what], ..Verdict::default() }
        }
        checked => checked?,
    };
    let report = Report { intact: verdict.problems.is_empty(), verdict };
    context.print(&report, |out, Report { intact, verdict }| {
        if *intact {
            let (cases, workloads) = (counted(verdict.cases, "case"), counted(verdict.memories, "workload"));
            writeln!(out, "The store is intact: {cases}, and the memory of {workloads}.")?;
        }
        if verdict.index_rebuilt {
            writeln!(out, "The index was built again.")?;
        }
        verdict.problems.iter().try_for_each(|problem| writeln!(out, "{}", printable(problem)))
    })?;
    let found = format!("found {}", counted(report.verdict.problems.len(), "problem"));
    if report.intact { Ok(()) } else { Err(store::Error::Damaged(found).into()) }
}

//! `cbr scan`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use maud::Html;

use super::Context;
use super::archive::{ArchiveArgs, Choice};
use super::learn_input::SettingsArgs;
use super::output::{self, Format};
use crate::history::History;
use crate::prometheus::history::{Archive, Listed, for_each};
use crate::report;
use crate::scan::{Prices, Row, Scan, Scanner, Verdict};
use crate::text::counted;
use crate::units::{Amount, Seconds};

/// The exit code of `--fail-on`. A failure exits with 1 and bad usage with 2.
const FOUND: u8 = 3;
/// How many workloads of each verdict the report shows in detail.
const DETAILED: usize = 3;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this workload, such as shop/checkout
    #[arg(long, value_name = "NAME")]
    workload: Option<String>,
    /// The cluster that the history is from
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    settings: SettingsArgs,
    /// How much of the end of each history to replay for savings; at most half of it is
    #[arg(long, value_name = "DURATION", default_value = "1d", value_parser = a_day_or_more)]
    replay: Seconds,
    /// The price of one replica for an hour
    #[arg(long, value_name = "PRICE")]
    price_replica: Option<Amount>,
    /// The price of one requested core for an hour
    #[arg(long, value_name = "PRICE")]
    price_cpu: Option<Amount>,
    /// The price of one requested GiB of memory for an hour
    #[arg(long, value_name = "PRICE")]
    price_memory: Option<Amount>,
    /// Exit with 3 if any workload gets one of these verdicts
    #[arg(long, value_enum, value_name = "VERDICT", value_delimiter = ',')]
    fail_on: Vec<Verdict>,
    /// Write a self-contained page with charts
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    #[command(flatten)]
    archive: ArchiveArgs,
}

fn a_day_or_more(text: &str) -> anyhow::Result<Seconds> {
    let duration: Seconds = text.parse()?;
    anyhow::ensure!(duration.0 >= 86_400.0, "a saving is for a whole day's cycle, so it must be at least 1d");
    Ok(duration)
}

pub fn run(context: &Context, args: &Args) -> anyhow::Result<ExitCode> {
    let (workload, cluster) = (args.workload.as_deref(), args.cluster.as_deref());
    let choice = Choice { workload, cluster, settings: args.settings.resolve()? };
    let scanner = Scanner { advisor: context.advisor()?, retrieval: context.retrieval(None)?, replay: args.replay };
    let (archive, workloads) = args.archive.open(context, &choice)?.context("pass --prometheus URL")?;
    let job = Job { forgotten: forgotten(context, &archive, &workloads)?, archive, scanner };

    let [replica, cpu, memory] = [args.price_replica, args.price_cpu, args.price_memory].map(|price| Some(price?.0));
    let scan = job.scan(&workloads, Prices { replica, cpu, memory })?;
    let printed = output::with_stdout(|out| {
        Ok(match context.format {
            Format::Text => write_text(out, &scan),
            Format::Json => output::write_json(out, &scan),
            Format::Csv => scan.write_csv(out),
            Format::Markdown => scan.write_markdown(out),
        }?)
    });
    // A reader that has seen enough must cost neither the report nor the exit code.
    if let Some(path) = &args.report {
        let page = report::scan::render(&scan, &job.sections(&scan, &workloads)?);
        std::fs::write(path, page).with_context(|| format!("cannot write {}", path.display()))?;
    }
    match scan.workloads.iter().filter(|row| args.fail_on.contains(&row.verdict)).count() {
        0 => printed.map(|()| ExitCode::SUCCESS),
        found => {
            let _ = writeln!(io::stderr(), "--fail-on matches {}", counted(found, "workload"));
            Ok(ExitCode::from(FOUND))
        }
    }
}

/// For each workload's name, the periods that `cbr cases forget` has removed.
type Forgotten = std::collections::HashMap<String, Vec<std::ops::Range<i64>>>;

fn forgotten(context: &Context, archive: &Archive, workloads: &[Listed]) -> anyhow::Result<Forgotten> {
    let mut advisory = context.advisory()?;
    let ids = workloads.iter().map(|workload| archive.id_of(workload));
    ids.map(|id| Ok((id.name.clone(), advisory.memory(&id)?.forgotten().to_vec()))).collect()
}

struct Job {
    archive: Archive,
    scanner: Scanner,
    forgotten: Forgotten,
}

impl Job {
    fn history(&self, workload: &Listed) -> anyhow::Result<History> {
        let mut history = self.archive.fetch(workload, self.archive.period())?;
        history.blank_out(&self.forgotten[&history.template.workload]);
        // Nothing is kept, so the switch that protects the store has nothing to protect.
        history.settings.learn = None;
        Ok(history)
    }

    fn scan(&self, workloads: &[Listed], prices: Prices) -> anyhow::Result<Scan> {
        let (period, bar) = (self.archive.period(), output::progress("Scanning", Some(workloads.len() as u64)));
        let rows = for_each(workloads, |workload| {
            let history = self.history(workload)?;
            let row = (!Scanner::has_ended(&history, period.end())).then(|| self.scanner.examine(&history));
            let mut row = row.transpose()?;
            if let Some(row) = row.as_mut().filter(|row| row.saving.is_some() && prices.are_given()) {
                row.price(prices, self.archive.replica_size(workload)?);
            }
            bar.inc(1);
            anyhow::Ok(row)
        })?;
        let ended = workloads.iter().zip(&rows).filter(|(_, row)| row.is_none());
        let ended = ended.map(|(workload, _)| workload.target.workload()).collect();
        let rows: Vec<_> = rows.into_iter().flatten().collect();
        anyhow::ensure!(
            !rows.is_empty(),
            "every workload's series end before {:.0}; check the scrapes, or give an earlier --until",
            period.end()
        );
        Ok(Scan::new([period.start(), period.end()], self.scanner.replay, prices, rows, ended))
    }

    /// Fetches the first workloads of each pressing verdict again, which spares keeping every history.
    fn sections(&self, scan: &Scan, workloads: &[Listed]) -> anyhow::Result<Vec<Html>> {
        let groups = scan.workloads.chunk_by(|a, b| a.verdict == b.verdict);
        let pressing = groups.filter(|rows| rows[0].verdict <= Verdict::OverProvisioned);
        let source_of = |row: &Row| workloads.iter().find(|workload| workload.target.workload() == row.workload);
        let detailed = pressing.flat_map(|rows| rows.iter().take(DETAILED));
        let chosen: Vec<_> = detailed.filter_map(|row| Some((row, source_of(row)?))).collect();
        let bar = output::progress("Drawing the report", Some(chosen.len() as u64));
        for_each(&chosen, |(row, workload)| {
            let backtest = self.scanner.compare(&self.history(workload)?);
            bar.inc(1);
            Ok(report::scan::section(row, backtest.as_ref().map_err(ToString::to_string)))
        })
    }
}

fn write_text(out: &mut impl Write, scan: &Scan) -> io::Result<()> {
    let header = Scan::HEADER.map(str::to_uppercase);
    writeln!(out, "{}\n\n{}", output::table(header.each_ref().map(String::as_str), scan.cells()), scan.tally())?;
    scan.notes().iter().try_for_each(|note| writeln!(out, "{note}"))
}

//! The flags that name a history, which `learn` and `backtest` share.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context as _;

use super::archive::{self, ArchiveArgs, Choice};
use super::{Context, output};
use crate::history::{ColumnChoice, CsvOptions, CsvReading, History, RowCounts};
use crate::input::{DateOrder, Invalid, Validate};
use crate::prometheus::history::{Archive, Listed};
use crate::settings::{Promise, WorkloadSettings};
use crate::situation::{MAX_REPLICAS, Resources, Sla, WorkloadId};
use crate::text::{counted, printable};
use crate::units::{Bytes, Millicores};

/// Settings given on the command line, which win over the config file.
#[derive(Debug, clap::Args)]
pub struct SettingsArgs {
    /// What was promised, such as p95=250ms or error-rate=1%; may be repeated
    #[arg(long, value_name = "SLA", value_delimiter = ',')]
    sla: Vec<Sla>,
    /// The fewest replicas to advise
    #[arg(long, value_name = "N", alias = "min-replicas")]
    min: Option<u32>,
    /// The most replicas to advise
    #[arg(long, value_name = "N", alias = "max-replicas")]
    max: Option<u32>,
    /// The time zone of the workload's users, and of times without an offset [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
}

impl SettingsArgs {
    pub fn resolve(&self) -> anyhow::Result<WorkloadSettings> {
        let settings = WorkloadSettings {
            sla: (!self.sla.is_empty()).then(|| Promise(self.sla.clone())),
            min: self.min,
            max: self.max,
            time_zone: self.time_zone.clone(),
            ..WorkloadSettings::default()
        };
        settings.validate().map_err(|invalid| as_flag(&invalid))?;
        Ok(settings)
    }
}

fn as_flag(Invalid { field, cause }: &Invalid) -> anyhow::Error {
    anyhow::anyhow!("--{}: {cause}", field.replace('_', "-"))
}

#[derive(Debug, clap::Args)]
pub struct InputArgs {
    /// A CSV table of time, replicas, and any of request rate, CPU, memory and latency; - for stdin.
    /// Several files, such as one for each Grafana panel, are joined by their times
    #[arg(long, value_name = "FILE.csv", num_args = 1.., conflicts_with_all = archive::FLAGS)]
    pub history: Vec<PathBuf>,
    /// The workload's name, as snapshots give it, such as shop/checkout
    #[arg(long, value_name = "NAME")]
    pub workload: Option<String>,
    #[command(flatten)]
    pub settings: SettingsArgs,
    /// The cluster that the history is from
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The count that ran throughout, for a table that has no column for it
    #[arg(long, value_name = "N", requires = "history")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_REPLICAS)))]
    replicas: Option<u32>,
    /// The CPU that one replica requests, such as 500m
    #[arg(long, value_name = "CPU", value_parser = cpu_request, requires = "history")]
    cpu: Option<Millicores>,
    /// The memory that one replica requests, such as 512Mi
    #[arg(long, value_name = "SIZE", requires = "history")]
    memory: Option<Bytes>,
    /// Choose a column and, if need be, its unit: latency=p95:ms, cpu=usage:cores-total, memory=none
    #[arg(long, value_name = "ROLE=HEADER[:UNIT]", requires = "history")]
    column: Vec<ColumnChoice>,
    /// How to read a date such as 01/02/2026: day-first or month-first
    #[arg(long, value_name = "ORDER", requires = "history")]
    date_order: Option<DateOrder>,
    #[command(flatten)]
    archive: ArchiveArgs,
}

/// A bare number is cores, as in Kubernetes, but `--cpu 500` is far more likely a forgotten `m`.
fn cpu_request(text: &str) -> anyhow::Result<Millicores> {
    let request: Millicores = text.parse()?;
    anyhow::ensure!(request.0 > 0.0, "it must be above zero");
    anyhow::ensure!(
        request.cores() < 100.0 || text.ends_with('m'),
        "that is {text} cores; write millicores as {text}m"
    );
    Ok(request)
}

impl InputArgs {
    /// The workloads in Prometheus, if that is where the history is to come from.
    pub fn archive(&self, context: &Context) -> anyhow::Result<Option<(Archive, Vec<Listed>)>> {
        if !self.history.is_empty() {
            anyhow::ensure!(!self.archive.prometheus.is_typed(), "pass --history or --prometheus, not both");
            return Ok(None);
        }
        let (workload, cluster) = (self.workload.as_deref(), self.cluster.as_deref());
        self.archive.open(context, &Choice { workload, cluster, settings: self.settings.resolve()? })
    }

    /// One workload's history from either place, with how the table was read if it is one.
    pub fn read_one(&self, context: &Context) -> anyhow::Result<(History, Option<CsvReading>)> {
        let Some((archive, workloads)) = self.archive(context)? else {
            return self.read(context).map(|(history, reading)| (history, Some(reading)));
        };
        let (count, first) = (workloads.len(), workloads[0].target.workload());
        anyhow::ensure!(count == 1, "there are {count} workloads; choose one, as with --workload {first}");
        let _spinner = output::spinner("Fetching the history");
        let history = archive.fetch(&workloads[0], archive.period())?;
        for gap in &history.template.gaps {
            output::warn(gap);
        }
        Ok((history, None))
    }

    /// Reads the table. Without `--workload`, the file gives the name.
    pub fn read(&self, context: &Context) -> anyhow::Result<(History, CsvReading)> {
        let path = self.history.first().context("pass --history FILE.csv or --prometheus URL")?;
        let stem = || path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = self.workload.clone().unwrap_or_else(stem);
        let options = CsvOptions {
            settings: self.settings.resolve()?.or(context.config.settings_for(&name, WorkloadSettings::default())),
            workload: WorkloadId { cluster: self.cluster.as_ref().unwrap_or(&context.config.cluster).clone(), name },
            columns: self.column.clone(),
            date_order: self.date_order,
            replicas: self.replicas,
        };
        let _spinner = output::spinner("Reading the history");
        let (mut history, reading) = options.read(&self.history)?;
        history.template.container.resources = Resources { cpu: self.cpu, memory: self.memory, storage: None };
        history.template.validate().map_err(|invalid| as_flag(&invalid))?;
        Ok((history, reading))
    }
}

/// Says how each column was read, so that a wrong guess is seen before it is relied on.
pub fn write_reading(out: &mut impl Write, reading: &CsvReading) -> io::Result<()> {
    let RowCounts { read, out_of_order, repeated, conflicting, skipped } = reading.rows;
    write!(out, "Read {} of {}", counted(read, "row"), printable(&reading.files.join(", ")))?;
    for (count, what) in [
        (out_of_order, "out of order"),
        (repeated, "repeated"),
        (conflicting, "of those with other values (the first was kept)"),
        (skipped, "left out for want of a time or a replica count"),
    ] {
        if count > 0 {
            write!(out, ", {count} {what}")?;
        }
    }
    let rows = reading
        .columns
        .iter()
        .map(|column| [column.role.to_string(), printable(&column.header).into_owned(), column.read_as.clone()]);
    writeln!(out, ".\n\n{}\n", output::table(["ROLE", "COLUMN", "READ AS"], rows))?;
    let assumptions = reading.columns.iter().flat_map(|column| {
        column.assumed.iter().map(move |assumed| format!("Took {} to be {assumed}.", column.header))
    });
    let unused = (!reading.ignored.is_empty()).then(|| {
        let (shown, more) = reading.ignored.split_at(reading.ignored.len().min(20));
        let more = if more.is_empty() { String::new() } else { format!(" and {} more", more.len()) };
        format!("Not used: {}{more}.", shown.join(", "))
    });
    let lines: Vec<_> = assumptions.chain(unused).chain(reading.notes.iter().cloned()).collect();
    lines.iter().try_for_each(|line| writeln!(out, "{}", printable(line)))?;
    if lines.is_empty() { Ok(()) } else { writeln!(out) }
}

//! Reading a history from a CSV file: which column is which, in what unit, and for whom.

mod columns;
mod grid;
mod interpret;
mod role;
mod unit;

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

pub use self::columns::ColumnChoice;
use self::columns::{Column, assign, list};
pub use self::grid::RowCounts;
use self::grid::{Grid, Shape};
pub use self::interpret::ColumnReading;
use self::interpret::{Known, Settled, settle};
pub use self::role::Role;
use self::role::Words;
use self::unit::Basis;
use super::{History, Sample};
use crate::input::{DateOrder, InputError, Table};
use crate::settings::WorkloadSettings;
use crate::situation::{SlaKind, WorkloadId};
use crate::units::{Amount, Bytes, LARGEST, Millicores, Percent, Seconds, Share};

/// What the user says about a file, beyond what the file says itself.
#[derive(Debug, Clone, Default)]
pub struct CsvOptions {
    /// Whose history it is.
    pub workload: WorkloadId,
    /// Its settings. Times without an offset are in their time zone.
    pub settings: WorkloadSettings,
    /// Columns chosen by hand.
    pub columns: Vec<ColumnChoice>,
    /// How to read a date such as 01/02/2026.
    pub date_order: Option<DateOrder>,
}

/// How a file was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CsvReading {
    /// The file.
    pub file: String,
    /// The columns that were used.
    pub columns: Vec<ColumnReading>,
    /// The headers of the others.
    pub ignored: Vec<String>,
    /// What became of the rows.
    pub rows: RowCounts,
    /// What the user may want to change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl CsvOptions {
    /// Reads the history at `path`.
    pub fn read(&self, path: &Path) -> Result<(History, CsvReading), InputError> {
        self.read_table(Table::open(path, |key| self.knows(key))?)
    }

    fn knows(&self, key: &str) -> bool {
        Shape::is_header(key)
            || Words::of(key).role().is_some()
            || self.columns.iter().any(|column| column.mentions(key))
    }

    fn read_table(&self, table: Table) -> Result<(History, CsvReading), InputError> {
        let zone_name = self.settings.time_zone.as_deref();
        let zone = zone_name.map_or(Ok(TimeZone::UTC), TimeZone::get).map_err(|error| table.error(error))?;
        let table = table.with_calendar(zone, self.date_order);
        let sla = self.settings.slas().iter().find(|sla| sla.kind == SlaKind::Latency).copied();
        let (shape, mut names) = Shape::of(&table)?;
        let mut columns = assign(&names, &self.columns, sla).map_err(|cause| table.error(cause))?;
        check_roles(&columns, &names).map_err(|cause| table.error(cause))?;

        let time = columns.remove(0);
        if time.index >= table.headers().len() {
            return Err(table.error("no column is the time; pass --column time=HEADER"));
        }
        let is_clock = table.find_map(|row| Some(row.text(time.index).find(':').is_some_and(|colon| colon <= 2)));
        let date = table.column(&["date", "day"]).filter(|_| is_clock == Some(true));
        let Grid { times, mut series, mut counts } = Grid::read(&table, &shape, (date, time.index), columns)?;
        let file = table.file().to_owned();
        drop(table);
        let failed = |cause: String| InputError::new(&file, cause);
        check_rows(&times, counts).map_err(failed)?;

        series.retain(|series| series.values.iter().any(|value| !value.is_nan()));
        for used in series.iter().map(|series| series.column.index).chain([time.index]).chain(date) {
            names[used].clear();
        }
        names.retain(|name| !name.is_empty());
        let settled = settle_all(&times, series).map_err(failed)?;
        let samples = samples(&times, &settled);
        counts.skipped += times.len() - samples.len();
        if samples.is_empty() {
            return Err(failed("no row has both a replica count and a measurement".to_owned()));
        }

        let read_as = format!("time ({} where it has no offset)", zone_name.unwrap_or("UTC"));
        let time = ColumnReading { role: Role::Time, header: time.header, read_as, assumed: Vec::new() };
        let columns: Vec<_> = [time].into_iter().chain(settled.into_iter().map(|column| column.reading)).collect();
        let is_judged = columns.iter().any(|column| matches!(column.role, Role::Latency | Role::ViolationRate));
        let note = match sla {
            None => Some("No latency SLA was given, so CPU stands in for it. Pass --sla, as in --sla p95=250ms."),
            Some(_) if !is_judged => Some("No column is the latency, so CPU stands in for the SLA."),
            Some(_) => None,
        };
        let notes = note.map(str::to_owned).into_iter().collect();
        let history = History::new(self.workload.clone(), self.settings.clone(), samples);
        Ok((history, CsvReading { file, columns, ignored: names, rows: counts, notes }))
    }
}

fn check_roles(columns: &[Column], names: &[String]) -> Result<(), String> {
    for (roles, what) in [
        (&[Role::Time][..], "the time"),
        (&[Role::Replicas, Role::Ready], "the replica count"),
        (&MEASUREMENTS, "a request rate, CPU, memory or latency"),
    ] {
        if !columns.iter().any(|column| roles.contains(&column.role)) {
            return Err(format!("none of {} is {what}; name it with --column {}=HEADER", list(names), roles[0]));
        }
    }
    Ok(())
}

fn check_rows(times: &[Timestamp], counts: RowCounts) -> Result<(), String> {
    if times.is_empty() {
        return Err("it has a header but no rows".to_owned());
    }
    // A few are the hour that repeats when clocks go back, or exports that overlap.
    if counts.conflicting > 2 && counts.conflicting * 2 > times.len() {
        return Err(format!(
            "{} rows repeat a time with other values; export one workload, summed over its pods, with seconds in its times",
            counts.conflicting
        ));
    }
    Ok(())
}

/// Settles the series in the order of their roles, since use is checked against counts and load.
fn settle_all(times: &[Timestamp], series: Vec<grid::Series>) -> Result<Vec<Settled>, String> {
    let mut serving = vec![f64::NAN; times.len()];
    let mut settled = Vec::<Settled>::new();
    for series in series {
        if matches!(series.column.role, Role::Replicas | Role::Ready) {
            let counts = serving.iter_mut().zip(&series.values).filter(|(_, count)| !count.is_nan());
            counts.for_each(|(serving, count)| *serving = *count);
        }
        let requests = settled.iter().find(|column| column.reading.role == Role::Requests);
        let known = Known { times, serving: &serving, requests: requests.map(|column| &column.values[..]) };
        settled.push(settle(series, known)?);
    }
    Ok(settled)
}

/// A history needs one of these beside the time and the count.
const MEASUREMENTS: [Role; 5] = [Role::Requests, Role::Cpu, Role::Memory, Role::Latency, Role::Backlog];

fn samples(times: &[Timestamp], columns: &[Settled]) -> Vec<Sample> {
    let mut samples = Vec::with_capacity(times.len());
    let mut is_measured = false;
    for (row, &time) in times.iter().enumerate() {
        let mut sample = Sample { time, ..Sample::default() };
        // Blanks are NaN, and so fail the comparison, as does what a conversion has made absurd.
        let known = || columns.iter().filter(|column| column.values[row] < LARGEST / 1e3);
        known().for_each(|column| set(&mut sample, column.reading.role, column.basis, column.values[row]));
        if sample.serving().is_some() {
            is_measured = is_measured || known().any(|column| MEASUREMENTS.contains(&column.reading.role));
            samples.push(sample);
        }
    }
    if is_measured { samples } else { Vec::new() }
}

fn set(sample: &mut Sample, role: Role, basis: Basis, value: f64) {
    match role {
        Role::Time => {}
        // A dashboard that averages over an interval gives counts with fractions.
        Role::Replicas => sample.replicas = Some(value.round() as u32),
        Role::Ready => sample.ready = Some(value.round() as u32),
        Role::Requests => sample.requests_per_second = Some(Amount(value)),
        Role::Cpu if basis == Basis::Relative => sample.cpu_percent = Some(Percent(100.0 * value)),
        Role::Cpu => sample.cpu = Some(Millicores::from_cores(value)),
        Role::Memory if basis == Basis::Relative => sample.memory_percent = Some(Percent(100.0 * value)),
        Role::Memory => sample.memory = Some(Bytes(value.round())),
        Role::Latency => sample.latency = Some(Seconds(value)),
        Role::ViolationRate => sample.violation_rate = Some(Share(value)),
        Role::ErrorRate => sample.error_rate = Some(Share(value)),
        Role::Throttling => sample.throttled = Some(Share(value)),
        Role::Packets => sample.packets_per_minute = Some(Amount(60.0 * value)),
        Role::Backlog => sample.backlog = Some(Amount(value)),
        Role::RollingOut => sample.rolling_out = value > 0.0,
        Role::CpuRequest => sample.cpu_request = Some(Millicores::from_cores(value)),
        Role::MemoryRequest => sample.memory_request = Some(Bytes(value.round())),
    }
}

#[cfg(test)]
mod tests;

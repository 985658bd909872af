//! Reading a history from CSV files: which column is which, in what unit, and for whom.

mod columns;
mod grid;
mod interpret;
mod role;
mod sheet;
mod unit;

use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde::Serialize;

pub use self::columns::ColumnChoice;
use self::columns::{Column, assign, list};
pub use self::grid::RowCounts;
use self::grid::{Grid, Shape};
pub use self::interpret::ColumnReading;
use self::interpret::{Known, Settled, settle};
pub use self::role::Role;
use self::role::Words;
use self::sheet::{Sheet, all_names};
use self::unit::Basis;
use super::{History, Sample};
use crate::input::{DateOrder, InputError, Table, header_key};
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
    /// The count that ran throughout, for a table that has none.
    pub replicas: Option<u32>,
}

/// How a history's files were read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CsvReading {
    /// The files.
    pub files: Vec<String>,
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
    /// Reads one history from `paths`, whose rows are joined by their times.
    pub fn read(&self, paths: &[impl AsRef<Path>]) -> Result<(History, CsvReading), InputError> {
        self.read_tables(Table::open_all(paths, |key| self.knows(key))?)
    }

    fn knows(&self, key: &str) -> bool {
        Shape::is_header(key)
            || Words::of(key).role().is_some()
            || self.columns.iter().any(|column| column.mentions(key))
    }

    fn sheets(&self, tables: Vec<Table>) -> Result<Vec<Sheet>, InputError> {
        let is_joined = tables.len() > 1;
        let sheet = |table: Table| {
            let zone = self.settings.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get);
            let zone = zone.map_err(|error| table.error(error))?;
            let mut sheet = Sheet::of(table.with_calendar(zone, self.date_order), &self.columns)?;
            if is_joined {
                sheet.name_lone_series(&self.columns);
            }
            Ok(sheet)
        };
        tables.into_iter().map(sheet).collect()
    }

    fn read_tables(&self, tables: Vec<Table>) -> Result<(History, CsvReading), InputError> {
        let files: Vec<_> = tables.iter().map(|table| table.file().to_owned()).collect();
        let failed = |cause: String| InputError::new(files.join(", "), cause);
        let sheets = self.sheets(tables)?;
        let time_header = self.time_header(&sheets).map_err(failed)?;
        let sla = self.settings.slas().iter().find(|sla| sla.kind == SlaKind::Latency).copied();
        let mut names = all_names(&sheets);
        let columns = assign(&names, &self.columns, sla).map_err(failed)?;
        check_roles(&columns, &names, self.replicas).map_err(failed)?;

        let grids = sheets.into_iter().map(|sheet| sheet.read(&columns)).collect::<Result<_, _>>()?;
        let Grid { times, mut series, mut counts } = Grid::join(grids).map_err(failed)?;
        check_rows(&times, counts).map_err(failed)?;
        series.retain(|series| series.values.iter().any(|value| !value.is_nan()));
        names.retain(|name| series.iter().all(|used| used.column.header != *name));
        let settled = settle_all(&times, series, self.replicas, files.len() > 1).map_err(failed)?;
        let samples = samples(&times, &settled, self.replicas);
        counts.skipped += times.len() - samples.len();
        if samples.is_empty() {
            return Err(failed("no row has both a replica count and a measurement".to_owned()));
        }

        let read_as = format!("time ({} where it has no offset)", self.settings.time_zone.as_deref().unwrap_or("UTC"));
        let time = ColumnReading { role: Role::Time, header: time_header, read_as, assumed: Vec::new() };
        let columns: Vec<_> = [time].into_iter().chain(settled.into_iter().map(|column| column.reading)).collect();
        let notes = judging_note(&columns, sla.is_some()).map(str::to_owned).into_iter().collect();
        let history = History::new(self.workload.clone(), self.settings.clone(), samples);
        Ok((history, CsvReading { files, columns, ignored: names, rows: counts, notes }))
    }

    /// The header of the time: the one that was chosen, which some file must have, or else the first file's.
    fn time_header(&self, sheets: &[Sheet]) -> Result<String, String> {
        let mut headers = sheets.iter().map(|sheet| sheet.time.header.clone());
        match self.columns.iter().find_map(|choice| Some((choice, choice.time_header()?))) {
            Some((choice, name)) => headers
                .find(|header| choice.mentions(&header_key(header)))
                .ok_or_else(|| format!("--column time: no column is called {name:?}")),
            None => headers.next().ok_or_else(|| "no file was named".to_owned()),
        }
    }
}

/// What the counts are judged by, unless that is latency against an SLA.
fn judging_note(columns: &[ColumnReading], has_sla: bool) -> Option<&'static str> {
    let has = |role| columns.iter().any(|column| column.role == role);
    match (has(Role::Latency) || has(Role::ViolationRate), has_sla) {
        (true, true) => None,
        _ if !has(Role::Cpu) => Some("Without CPU, or latency and --sla, little shows whether a count was enough."),
        (_, false) => Some("No latency SLA was given, so CPU stands in for it. Pass --sla, as in --sla p95=250ms."),
        (false, true) => Some("No column is the latency, so CPU stands in for the SLA."),
    }
}

fn check_roles(columns: &[Column], names: &[String], fixed_count: Option<u32>) -> Result<(), String> {
    let among = |roles: &[Role]| columns.iter().find(|column| roles.contains(&column.role));
    let names = list(names);
    match (among(&[Role::Replicas, Role::Ready]), fixed_count) {
        (None, None) => Err(format!(
            "none of {names} is the replica count; name it with --column replicas=HEADER, \
             add its file with another --history, or pass --replicas N if it never changed"
        )),
        (Some(Column { header, role, .. }), Some(_)) => {
            Err(format!("{header:?} is the replica count; leave out --replicas, or pass --column {role}=none"))
        }
        _ if among(&MEASUREMENTS).is_none() => Err(format!(
            "none of {names} is a request rate, CPU, memory or latency; \
             name one with --column requests=HEADER, cpu=HEADER, memory=HEADER, or latency=HEADER and --sla"
        )),
        _ => Ok(()),
    }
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
fn settle_all(
    times: &[Timestamp],
    series: Vec<grid::Series>,
    fixed_count: Option<u32>,
    is_joined: bool,
) -> Result<Vec<Settled>, String> {
    let mut serving = vec![fixed_count.map_or(f64::NAN, f64::from); times.len()];
    let mut settled = Vec::<Settled>::new();
    for series in series {
        let requests = settled.iter().find(|column| column.reading.role == Role::Requests);
        let known = Known { times, serving: &serving, requests: requests.map(|column| &column.values[..]) };
        let column = settle(series, known, is_joined)?;
        if matches!(column.reading.role, Role::Replicas | Role::Ready) {
            let counts = serving.iter_mut().zip(&column.values).filter(|(_, count)| !count.is_nan());
            counts.for_each(|(serving, count)| *serving = *count);
        }
        settled.push(column);
    }
    Ok(settled)
}

/// A history needs one of these beside the time and the count.
const MEASUREMENTS: [Role; 5] = [Role::Requests, Role::Cpu, Role::Memory, Role::Latency, Role::Backlog];

fn samples(times: &[Timestamp], columns: &[Settled], fixed_count: Option<u32>) -> Vec<Sample> {
    // Blanks are NaN, and so fail the comparison, as does what a conversion has made absurd.
    let known = |row: usize| columns.iter().filter(move |column| column.values[row] < LARGEST / 1e3);
    let has = |row: usize, roles: &[Role]| known(row).any(|column| roles.contains(&column.reading.role));
    let counted: Vec<_> =
        (0..times.len()).filter(|row| fixed_count.is_some() || has(*row, &[Role::Replicas, Role::Ready])).collect();
    if !counted.iter().any(|row| has(*row, &MEASUREMENTS)) {
        return Vec::new();
    }
    let sample = |row: usize| {
        let mut sample = Sample { time: times[row], replicas: fixed_count, ..Sample::default() };
        known(row).for_each(|column| set(&mut sample, column.reading.role, column.basis, column.values[row]));
        sample
    };
    counted.into_par_iter().map(sample).collect()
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

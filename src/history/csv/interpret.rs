//! Settling what a header leaves open, by the values where they can tell.

use jiff::Timestamp;
use serde::Serialize;

use super::grid::Series;
use super::role::{Role, Words, percentile_in};
use super::unit::{self, Basis, Scope, Unit};
use crate::history::UseModel;
use crate::units::Seconds;

/// No container runs in less memory than this many bytes, and none has this many MiB.
const FEWEST_BYTES: f64 = 1e6;
/// Use above this many times the request is a percentage, not a fraction.
const LARGEST_FRACTION: f64 = 5.0;
/// One scope must fit the values with this part of the other's error to overrule the convention.
const DECISIVE: f64 = 0.4;
/// The rows that the fits choose from, spread over the whole history.
const FIT_ROWS: usize = 10_000;
/// The fits look at this many rows of each count, so that one long incident at one count cannot decide.
const ROWS_PER_COUNT: usize = 50;

/// How one column was read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ColumnReading {
    /// What it holds.
    pub role: Role,
    /// Its header.
    pub header: String,
    /// Its unit and scope.
    pub read_as: String,
    /// What neither header nor flag stated, with the flag that says otherwise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assumed: Vec<String>,
}

/// A column whose values are final: rates are a second and for all replicas, use is per replica.
#[derive(Debug)]
pub(super) struct Settled {
    pub reading: ColumnReading,
    pub basis: Basis,
    pub values: Vec<f64>,
}

/// The columns that were settled before, which later ones are checked against.
#[derive(Debug, Clone, Copy)]
pub(super) struct Known<'a> {
    pub times: &'a [Timestamp],
    pub serving: &'a [f64],
    pub requests: Option<&'a [f64]>,
}

/// `is_joined` says that other files have put rows between those of this series.
pub(super) fn settle(mut series: Series, known: Known, is_joined: bool) -> Result<Settled, String> {
    let mut assumed = Vec::new();
    let unit = settle_unit(&series, &mut assumed)?;
    let stated = series.column.unit.is_some() || series.cell_unit.is_some();
    let (column, values) = (&series.column, &mut series.values);
    if !stated {
        for value in values.iter_mut() {
            *value *= unit.scale;
        }
    }
    let step = series.step.map_or(f64::NAN, |step| step.0);
    to_rate(values, unit.basis, known.times, step);
    if is_joined {
        hold(values, known.times, step);
    }

    let role = column.role;
    let is_use = matches!(role, Role::Cpu | Role::Memory);
    let scope = column.scope.or_else(|| {
        is_use.then(|| {
            let usual = if unit.basis == Basis::Relative { Scope::PerReplica } else { Scope::Total };
            let shown = scope_shown(role, values, known);
            let scope = shown.unwrap_or(usual);
            let why = if shown.is_some() { "as its values show" } else { "as is usual for its unit" };
            let other = if scope == Scope::Total { ":per-replica" } else { ":total" };
            assumed.push(format!("{scope}, {why}; if not, pass {}", column.flag(other)));
            scope
        })
    });
    let exponent = match (role, scope) {
        (Role::Cpu | Role::Memory, Some(Scope::Total)) => -1,
        (Role::Requests | Role::Packets | Role::Backlog, Some(Scope::PerReplica)) => 1,
        _ => 0,
    };
    if exponent != 0 {
        for (value, &serving) in values.iter_mut().zip(known.serving) {
            *value = if serving > 0.0 { *value * serving.powi(exponent) } else { f64::NAN };
        }
    }
    if role == Role::Latency && percentile_in(&column.header).is_none() {
        assumed.push("at the SLA's percentile, as its header names none".to_owned());
    }
    let of = if is_use && unit.basis == Basis::Relative { " of the request" } else { "" };
    let read_as = format!("{}{of}{}", unit.name, scope.map_or_default(|scope| format!(", {scope}")));
    let reading = ColumnReading { role, header: series.column.header, read_as, assumed };
    Ok(Settled { reading, basis: unit.basis, values: series.values })
}

fn settle_unit(series: &Series, assumed: &mut Vec<String>) -> Result<Unit, String> {
    let Series { column, values, cell_unit, has_bare_cells, .. } = series;
    let (role, words) = (column.role, Words::of(&column.header));
    let known = || values.iter().copied().filter(|value| !value.is_nan());
    let may_count = matches!(column.unit, None | Some(unit::CORES)) && words.has("total count") && !words.has("cores");
    let mut assume = |unit: Unit, why: &str| {
        let choices = Unit::choices(role);
        assumed.push(format!("{}, as {why}; if not, pass {} with {choices}", unit.name, column.flag(":UNIT")));
        Ok(unit)
    };
    let is_rate = matches!(role, Role::Requests | Role::Packets);
    if may_count && (is_rate || role == Role::Cpu && column.unit.is_some()) && only_rises(known()) {
        return assume(unit::COUNTER, "its values only rise");
    }
    // Kubernetes writes `250m` beside `1`, which is a whole core.
    let bare_is_clear = !has_bare_cells || role == Role::Cpu && cell_unit.is_some_and(|u| u.basis == Basis::Absolute);
    if let Some(unit) = cell_unit.filter(|_| bare_is_clear).or(column.unit) {
        return Ok(unit);
    }
    let largest = known().fold(0.0, f64::max);
    match role {
        _ if cell_unit.is_some() => {}
        _ if is_rate && known().any(|value| value.fract() > 0.0) => {
            return assume(unit::PER_SECOND, "it has fractions");
        }
        _ if is_rate => return assume(unit::PER_ROW, "it has only whole numbers"),
        Role::Cpu | Role::Memory if words.has("util utilization utilisation") && largest > LARGEST_FRACTION => {
            return Ok(unit::PERCENT);
        }
        Role::Memory | Role::MemoryRequest if largest > FEWEST_BYTES => return Ok(unit::BYTES),
        Role::ViolationRate | Role::ErrorRate | Role::Throttling if largest <= 1.0 => {
            return assume(unit::FRACTION, "no value is above 1");
        }
        _ => {}
    }
    Err(format!(
        "column {:?} does not say its unit; pass {} with {}, or --column {role}=none to leave it out",
        column.header,
        column.flag(":UNIT"),
        Unit::choices(role)
    ))
}

/// Whether values behave like a counter, which falls only when its process restarts.
fn only_rises(values: impl Iterator<Item = f64> + Clone) -> bool {
    let (mut rises, mut falls) = (0, 0);
    for (before, after) in values.clone().zip(values.skip(1)) {
        rises += usize::from(after > before);
        falls += usize::from(after < before);
    }
    rises >= 5 && rises > 20 * falls
}

/// Lets each value stand until its file's next row is due. A gap in that file stays a gap.
fn hold(values: &mut [f64], times: &[Timestamp], step: f64) {
    let mut last = None;
    for (value, &time) in values.iter_mut().zip(times) {
        match last {
            _ if !value.is_nan() => last = Some((time, *value)),
            Some((then, held)) if Seconds::between(then, time).0 < 0.99 * step => *value = held,
            _ => {}
        }
    }
}

fn to_rate(values: &mut [f64], basis: Basis, times: &[Timestamp], step: f64) {
    match basis {
        Basis::Absolute | Basis::Relative => {}
        Basis::PerRow => {
            for value in values.iter_mut() {
                *value /= step;
            }
        }
        Basis::Counter => {
            let mut last = None;
            for (value, &time) in values.iter_mut().zip(times).filter(|(value, _)| !value.is_nan()) {
                let before = last.replace((time, *value)).filter(|(_, count)| *count <= *value);
                *value = before.map_or(f64::NAN, |(then, count)| (*value - count) / Seconds::between(then, time).0);
            }
        }
    }
}

/// The use of all replicas together is so much for each request and so much for each replica.
/// Where the values fit that clearly better under one scope, that is their scope.
fn scope_shown(role: Role, values: &[f64], known: Known) -> Option<Scope> {
    let requests = known.requests.filter(|_| role == Role::Cpu);
    if role == Role::Cpu && requests.is_none() {
        return None;
    }
    let rows = (0..values.len()).step_by(values.len().div_ceil(FIT_ROWS).max(1));
    let mut rows: Vec<_> = rows
        .map(|row| (requests.map_or(0.0, |requests| requests[row]), known.serving[row], values[row]))
        .filter(|(requests, serving, value)| !requests.is_nan() && *serving > 0.0 && *value > 0.0)
        .collect();
    rows.sort_by(|a, b| a.1.total_cmp(&b.1));
    let counts = rows.chunk_by(|a, b| a.1.total_cmp(&b.1).is_eq());
    let rows: Vec<_> = counts.flat_map(|rows| rows.iter().step_by(rows.len().div_ceil(ROWS_PER_COUNT))).collect();
    let error = |exponent: i32| {
        let totals =
            rows.iter().map(|&&(requests, serving, value)| (requests, serving, value * serving.powi(exponent)));
        UseModel::fit(totals).map(|cost| cost.error)
    };
    let (total, per_replica) = (error(0)?, error(1)?);
    if rows.len() < 10 || total.max(per_replica) < 0.01 {
        None
    } else if total < DECISIVE * per_replica {
        Some(Scope::Total)
    } else {
        (per_replica < DECISIVE * total).then_some(Scope::PerReplica)
    }
}

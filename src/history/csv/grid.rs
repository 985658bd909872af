//! The chosen columns as numbers, one row for each moment.

use std::collections::HashMap;

use jiff::Timestamp;
use rayon::prelude::*;

use super::columns::Column;
use super::role::Role;
use super::unit::{Basis, Unit};
use crate::history::median_step;
use crate::input::{InputError, Row, Rows, Table};
use crate::situation::MAX_REPLICAS;
use crate::units::{LARGEST, Seconds};

/// Series in a table that has one value in each row.
const MAX_SERIES: usize = 10_000;

/// One column's numbers in its base unit; NaN where a cell is blank.
#[derive(Debug)]
pub(super) struct Series {
    pub column: Column,
    pub values: Vec<f64>,
    /// The unit of the first cell that carries one.
    pub cell_unit: Option<Unit>,
    /// Some cell other than zero carries no unit.
    pub has_bare_cells: bool,
    /// The usual time between the rows of its file.
    pub step: Option<Seconds>,
    suffixes: Vec<(String, f64, Option<Unit>)>,
}

impl Series {
    fn read(&mut self, row: &Row, cell: usize) -> Result<f64, InputError> {
        let role = self.column.role;
        if role == Role::RollingOut {
            match row.text(cell).to_lowercase().as_str() {
                "true" | "yes" => return Ok(1.0),
                "false" | "no" => return Ok(0.0),
                _ => {}
            }
        }
        let Some((number, suffix)) = row.quantity(cell)? else { return Ok(f64::NAN) };
        let (multiplier, unit) = if suffix.is_empty() { (1.0, None) } else { self.suffix(suffix, row, cell)? };
        self.has_bare_cells |= unit.is_none() && number != 0.0;
        let unit = unit.or(self.column.unit);
        let value = number * multiplier * unit.map_or(1.0, |unit| unit.scale);
        let largest = match role {
            Role::Replicas | Role::Ready => f64::from(MAX_REPLICAS),
            Role::ViolationRate | Role::ErrorRate | Role::Throttling if unit.is_some() => 1.0,
            _ => LARGEST,
        };
        match value {
            ..0.0 => Err(row.error(cell, format!("{number} is negative; leave an unknown value blank"))),
            _ if value > largest => Err(row.error(cell, format!("{number}{suffix} is too large for {role}"))),
            _ => Ok(value.abs()),
        }
    }

    fn suffix(&mut self, suffix: &str, row: &Row, cell: usize) -> Result<(f64, Option<Unit>), InputError> {
        if let Some((_, multiplier, unit)) = self.suffixes.iter().find(|(known, ..)| known == suffix) {
            return Ok((*multiplier, *unit));
        }
        let role = self.column.role;
        let (multiplier, unit) = Unit::in_cell(role, suffix)
            .ok_or_else(|| row.error(cell, format!("{suffix:?} is not a unit of {role}")))?;
        if let Some((unit, expected)) = unit.zip(self.cell_unit.or(self.column.unit))
            && (unit.basis == Basis::Relative) != (expected.basis == Basis::Relative)
        {
            return Err(row.error(cell, format!("this cell is in {}, and the column in {}", unit.name, expected.name)));
        }
        self.cell_unit = self.cell_unit.or(unit);
        // Real columns use a few units; the bound keeps the search above short.
        self.suffixes.truncate(15);
        self.suffixes.push((suffix.to_owned(), multiplier, unit));
        Ok((multiplier, unit))
    }
}

/// How a table holds its series.
#[derive(Debug)]
pub(super) enum Shape {
    /// One column for each.
    Wide,
    /// One row for each value, as in Grafana's "series as rows".
    Long { name: usize, value: usize, series: HashMap<String, usize> },
}

impl Shape {
    const NAME: [&str; 5] = ["series", "metric", "metric_name", "name", "field"];

    pub fn is_header(key: &str) -> bool {
        key == "value" || Self::NAME.contains(&key)
    }

    /// The shape, and the names to choose from: the headers, then any series.
    pub fn of(table: &Table) -> Result<(Self, Vec<String>), InputError> {
        let mut names = table.headers().to_vec();
        let Some((name, value)) = table.column(&Self::NAME).zip(table.column(&["value"])) else {
            return Ok((Self::Wide, names));
        };
        (names[name], names[value]) = Default::default();
        let (mut rows, mut series) = (table.rows(), HashMap::new());
        while let Some(row) = rows.next_row()? {
            if !series.contains_key(row.text(name)) {
                if series.len() == MAX_SERIES {
                    return Err(row.error(name, format!("more series than the limit of {MAX_SERIES}")));
                }
                series.insert(row.text(name).to_owned(), names.len());
                names.push(row.text(name).to_owned());
            }
        }
        Ok((Self::Long { name, value, series }, names))
    }
}

/// How the rows of a file became moments.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, serde::Serialize)]
pub struct RowCounts {
    /// Rows of data in the file.
    pub read: usize,
    /// Rows that came before the one above them.
    pub out_of_order: usize,
    /// Rows that repeat an earlier row's time.
    pub repeated: usize,
    /// Repeated rows with other values than the first, which was kept.
    pub conflicting: usize,
    /// Rows left out for want of a time or a replica count.
    pub skipped: usize,
}

/// The columns that say when.
#[derive(Debug, Clone, Copy)]
pub(super) struct When {
    /// Present where `time` holds only the clock.
    pub date: Option<usize>,
    pub time: usize,
}

/// Every series, aligned with times that rise.
#[derive(Debug, Default)]
pub(super) struct Grid {
    pub times: Vec<Timestamp>,
    pub series: Vec<Series>,
    pub counts: RowCounts,
}

impl Grid {
    /// Reads `columns`.
    pub fn read(table: &Table, shape: &Shape, when: When, columns: &[Column]) -> Result<Self, InputError> {
        let read = |rows| Self::read_rows(rows, table.headers().len(), shape, when, columns);
        let parts: Vec<_> = table.rows_in_parts(rayon::current_num_threads()).into_par_iter().map(read).collect();
        let joined = parts.into_iter().map(Result::ok).reduce(|grid, part| {
            let mut grid = grid?;
            grid.append(part?).is_ok().then_some(grid)
        });
        // A part has not seen the units before it, so only one pass over all can name the cell at fault.
        let mut grid = joined.flatten().map_or_else(|| read(table.rows()), Ok)?;
        if !grid.times.is_sorted_by(|earlier, later| earlier < later) {
            grid.merge_rows();
        }
        if matches!(shape, Shape::Long { .. }) {
            // Here each series starts again from the first time.
            (grid.counts.out_of_order, grid.counts.repeated) = (0, grid.counts.conflicting);
        }
        let step = median_step(grid.times.iter().copied());
        grid.series.iter_mut().for_each(|series| series.step = step);
        Ok(grid)
    }

    fn read_rows(
        mut rows: Rows,
        width: usize,
        shape: &Shape,
        When { date, time }: When,
        columns: &[Column],
    ) -> Result<Self, InputError> {
        let empty = |column| Series {
            column,
            values: Vec::new(),
            cell_unit: None,
            has_bare_cells: false,
            step: None,
            suffixes: Vec::new(),
        };
        let mut grid = Self {
            times: Vec::new(),
            series: columns.iter().cloned().map(empty).collect(),
            counts: RowCounts::default(),
        };
        while let Some(row) = rows.next_row()? {
            grid.counts.read += 1;
            if row.text(time).is_empty() {
                grid.counts.skipped += 1;
                continue;
            }
            let named = match shape {
                Shape::Wide => None,
                Shape::Long { name, value, series } => Some((series[row.text(*name)], *value)),
            };
            if named.is_some_and(|(index, _)| grid.series.iter().all(|series| series.column.index != index)) {
                continue;
            }
            grid.times.push(date.map_or_else(|| row.time(time), |date| row.date_and_time(date, time))?);
            for series in &mut grid.series {
                let value = match (series.column.index, named) {
                    (index, _) if index < width => series.read(&row, index)?,
                    (index, Some((here, cell))) if index == here => series.read(&row, cell)?,
                    _ => f64::NAN,
                };
                series.values.push(value);
            }
        }
        Ok(grid)
    }

    /// Makes one of several files' rows: other series of the same period, or the same series of another.
    pub fn join(grids: Vec<Self>) -> Result<Self, String> {
        let mut grids = grids.into_iter();
        let mut joined = grids.next().unwrap_or_default();
        if grids.len() > 0 {
            grids.try_for_each(|grid| joined.append(grid))?;
            let within = joined.counts;
            joined.merge_rows();
            // Files share their times by design, so only those that disagree count as repeats.
            let across = joined.counts.conflicting;
            joined.counts =
                RowCounts { repeated: within.repeated + across, conflicting: within.conflicting + across, ..within };
        }
        Ok(joined)
    }

    fn append(&mut self, other: Self) -> Result<(), String> {
        let (own_rows, rows) = (self.times.len(), self.times.len() + other.times.len());
        for mut added in other.series {
            let Some(own) = self.series.iter_mut().find(|own| own.column.role == added.column.role) else {
                added.values.splice(0..0, std::iter::repeat_n(f64::NAN, own_rows));
                self.series.push(added);
                continue;
            };
            let basis = |series: &Series| series.cell_unit.map(|unit| unit.basis);
            if basis(own).zip(basis(&added)).is_some_and(|(a, b)| a != b) {
                return Err(format!("column {:?} is a percentage in only one of them", own.column.header));
            }
            own.values.append(&mut added.values);
            own.has_bare_cells |= added.has_bare_cells;
            (own.cell_unit, own.step) = (own.cell_unit.or(added.cell_unit), own.step.or(added.step));
        }
        self.series.iter_mut().for_each(|series| series.values.resize(rows, f64::NAN));
        self.series.sort_by_key(|series| series.column.role);
        self.times.extend(other.times);
        let (a, b) = (self.counts, other.counts);
        self.counts = RowCounts {
            read: a.read + b.read,
            out_of_order: a.out_of_order + b.out_of_order,
            repeated: a.repeated + b.repeated,
            conflicting: a.conflicting + b.conflicting,
            skipped: a.skipped + b.skipped,
        };
        Ok(())
    }

    /// Sorts the rows and makes one of those that share a time.
    fn merge_rows(&mut self) {
        self.counts.out_of_order = self.times.windows(2).filter(|pair| pair[1] < pair[0]).count();
        let mut order: Vec<_> = self.times.iter().copied().zip(0usize..).collect();
        order.sort();
        let moments = || order.chunk_by(|a, b| a.0 == b.0);
        let mut conflicts = vec![false; order.len()];
        for series in &mut self.series {
            let merge = |rows: &[(Timestamp, usize)]| {
                let mut known = rows.iter().map(|&(_, row)| (row, series.values[row])).filter(|(_, v)| !v.is_nan());
                let first = known.next().map_or(f64::NAN, |(_, value)| value);
                known.for_each(|(row, value)| conflicts[row] |= value.total_cmp(&first).is_ne());
                first
            };
            series.values = moments().map(merge).collect();
        }
        self.times = moments().map(|rows| rows[0].0).collect();
        self.counts.repeated = order.len() - self.times.len();
        self.counts.conflicting = conflicts.into_iter().filter(|conflict| *conflict).count();
    }
}

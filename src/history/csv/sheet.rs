//! One file of a history: its time column, and the names of the series in it.

use std::path::Path;

use super::columns::{Column, ColumnChoice, time_column};
use super::grid::{Grid, Shape, When};
use super::role::Words;
use crate::input::{InputError, Table, header_key};

#[derive(Debug)]
pub(super) struct Sheet {
    table: Table,
    shape: Shape,
    pub time: Column,
    /// A column of dates, where `time` holds only the clock.
    date: Option<usize>,
    /// The headers and then any series in rows. Those of the time are empty.
    pub names: Vec<String>,
}

impl Sheet {
    pub fn of(table: Table, choices: &[ColumnChoice]) -> Result<Self, InputError> {
        let (shape, mut names) = Shape::of(&table)?;
        let time = time_column(&names[..table.headers().len()], choices).map_err(|cause| table.error(cause))?;
        let is_clock = table.find_map(|row| Some(row.text(time.index).find(':').is_some_and(|colon| colon <= 2)));
        let date = table.column(&["date", "day"]).filter(|_| is_clock == Some(true));
        for used in [time.index].into_iter().chain(date) {
            names[used].clear();
        }
        Ok(Self { table, shape, time, date, names })
    }

    /// A panel's only series is often called `Value`, or after the workload. Then the file's name says what it is.
    pub fn name_lone_series(&mut self, choices: &[ColumnChoice]) {
        let stem = Path::new(self.table.file()).file_stem().unwrap_or_default().to_string_lossy();
        // Grafana saves a panel as `TITLE-data-DATE.csv`.
        let title = stem.split_once("-data-").map_or(&*stem, |(title, _)| title);
        if let [name] = &mut self.names.iter_mut().filter(|name| !name.is_empty()).collect::<Vec<_>>()[..]
            && Words::of(name).role().is_none()
            && !choices.iter().any(|choice| choice.mentions(&header_key(name)))
        {
            title.clone_into(name);
        }
    }

    /// Reads those of `columns` that this file has.
    pub fn read(self, columns: &[Column]) -> Result<Grid, InputError> {
        let here = |column: &Column| {
            Some(Column { index: self.names.iter().position(|name| *name == column.header)?, ..column.clone() })
        };
        let columns: Vec<_> = columns.iter().filter_map(here).collect();
        Grid::read(&self.table, &self.shape, When { date: self.date, time: self.time.index }, &columns)
    }
}

/// The names in all `sheets`. Files that share a name continue one series.
pub(super) fn all_names(sheets: &[Sheet]) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    let mut names = Vec::new();
    for sheet in sheets {
        names.extend(sheet.names.iter().filter(|name| !name.is_empty() && !seen.contains(name)).cloned());
        seen.extend(&sheet.names);
    }
    names
}

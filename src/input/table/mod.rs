//! CSV tables as people and their tools save them: any usual separator, a title above the header,
//! empty rows, and numbers and dates in local spellings.

mod layout;
mod number;
mod time;

use std::fmt::Display;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use csv::StringRecord;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::layout::Layout;
pub use self::layout::header_key;
use self::number::DecimalMark;
pub use self::time::{DateOrder, parse_time};
use super::{InputError, name_of, read_text};

/// The size limit of a table.
const MAX_TABLE_BYTES: usize = 1 << 30;
/// The most lines in a table: over four years of a row every 15 seconds.
const MAX_LINES: usize = 10_000_000;
/// Less text than this is read sooner than it is handed to another thread.
const SMALLEST_PART_BYTES: usize = 256 << 10;
/// Endings of files that hold such data in another form. Read as CSV, they would fail without naming the cause.
const OTHER_FORMATS: [&str; 9] = ["json", "jsonl", "yaml", "yml", "xlsx", "ods", "parquet", "gz", "zip"];

/// A table with a header row.
#[derive(Debug)]
pub struct Table {
    file: String,
    text: String,
    layout: Layout,
    zone: TimeZone,
    // One cell cannot tell what `1,234` or `01/02/2026` means, so the first such cell consults the rest.
    decimal_mark: OnceLock<Option<DecimalMark>>,
    date_order: OnceLock<Option<DateOrder>>,
}

impl Table {
    /// Reads the file at `path`. The header is the row with the most cells whose [`header_key`] is known.
    pub fn open(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        Ok(Self::open_all(&[path], is_known)?.remove(0))
    }

    /// Like [`Table::open`], for files that are held in memory together, and so share one table's limits.
    pub fn open_all(paths: &[impl AsRef<Path>], is_known: impl Fn(&str) -> bool) -> Result<Vec<Self>, InputError> {
        let others = if paths.len() > 1 { " with the files before it" } else { "" };
        let too_large = |path: &Path, limit: String| {
            InputError::new(name_of(path), format!("it is over the limit of {limit}{others}; take a shorter period"))
        };
        let (mut bytes, mut lines) = (0, 0);
        let open = |path: &Path| {
            if path
                .extension()
                .is_some_and(|ending| OTHER_FORMATS.iter().any(|other| ending.eq_ignore_ascii_case(other)))
            {
                return Err(InputError::new(name_of(path), "it is not a CSV table; export or unpack it as one"));
            }
            if path.metadata().is_ok_and(|file| bytes as u64 + file.len() > MAX_TABLE_BYTES as u64) {
                return Err(too_large(path, format!("{} MiB", MAX_TABLE_BYTES >> 20)));
            }
            let text = read_text(path, MAX_TABLE_BYTES)?;
            bytes += text.len();
            lines += line_ends(&text);
            if lines > MAX_LINES {
                return Err(too_large(path, format!("{MAX_LINES} lines")));
            }
            Self::parse(name_of(path), text, &is_known)
        };
        paths.iter().map(AsRef::as_ref).map(open).collect()
    }

    /// Like [`Table::open`], for text that messages call `file`.
    pub fn parse(file: impl Into<String>, text: String, is_known: impl Fn(&str) -> bool) -> Result<Self, InputError> {
        let file = file.into();
        let layout = Layout::find(&text, is_known).map_err(|cause| InputError::new(&file, cause))?;
        Ok(Self { file, text, layout, zone: TimeZone::UTC, decimal_mark: OnceLock::new(), date_order: OnceLock::new() })
    }

    /// Reads times without an offset in `zone`, not in UTC, and dates such as 01/02/2026 in `order`.
    pub fn with_calendar(self, zone: TimeZone, order: Option<DateOrder>) -> Self {
        Self { zone, date_order: order.map_or_else(OnceLock::new, |order| Some(order).into()), ..self }
    }

    /// How messages name the table.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The header's cells as written, with any row of units below them added in brackets.
    pub fn headers(&self) -> &[String] {
        &self.layout.headers
    }

    /// The column of the first of `keys` that is some header's key, with or without its bracketed unit.
    pub fn column(&self, keys: &[&str]) -> Option<usize> {
        let is_called = |header: &str, key: &str| {
            header_key(header) == key || header.split_once(['(', '[']).is_some_and(|(name, _)| header_key(name) == key)
        };
        keys.iter().find_map(|key| self.headers().iter().position(|header| is_called(header, key)))
    }

    /// Like [`Table::column`], for a column that must be there.
    pub fn require(&self, keys: &[&str]) -> Result<usize, InputError> {
        self.column(keys).ok_or_else(|| {
            self.error(format!("no column is called {}; the header has {}", keys.join(" or "), self.list_headers()))
        })
    }

    /// The first headers, quoted for a message.
    pub fn list_headers(&self) -> String {
        let named = self.headers().iter().filter(|header| !header.is_empty());
        named.take(30).map(|header| quoted(header)).collect::<Vec<_>>().join(", ")
    }

    /// An error in the table as a whole.
    pub fn error(&self, cause: impl Display) -> InputError {
        InputError::new(&self.file, cause)
    }

    /// Starts a pass over the rows of data.
    pub fn rows(&self) -> Rows<'_> {
        self.rows_in(self.layout.body..self.text.len())
    }

    /// The rows in consecutive parts, at most `count`, which can be read side by side.
    pub fn rows_in_parts(&self, count: usize) -> Vec<Rows<'_>> {
        let (text, body) = (self.text.as_bytes(), self.layout.body);
        // Only a pass from the start can tell a line's end from a line break within quotes.
        if memchr::memchr(b'"', &text[body..]).is_some() {
            return vec![self.rows()];
        }
        let part_bytes = ((text.len() - body) / count).max(SMALLEST_PART_BYTES);
        let next_cut = |start: &usize| {
            let from = start + part_bytes;
            Some(from + memchr::memchr(b'\n', text.get(from..)?)? + 1)
        };
        let cuts: Vec<_> = std::iter::successors(Some(body), next_cut).chain([text.len()]).collect();
        cuts.windows(2).map(|ends| self.rows_in(ends[0]..ends[1])).collect()
    }

    fn rows_in(&self, bytes: Range<usize>) -> Rows<'_> {
        let reader = layout::reader(&self.text[bytes.clone()], self.layout.separator);
        Rows { table: self, start: bytes.start, reader, record: StringRecord::new() }
    }

    /// The first thing that `find` finds in a row. A broken row ends the search; the caller's own pass reports it.
    pub fn find_map<T>(&self, mut find: impl FnMut(&Row) -> Option<T>) -> Option<T> {
        let mut rows = self.rows();
        loop {
            if let Some(found) = find(&rows.next_row().ok()??) {
                return Some(found);
            }
        }
    }

    fn decimal_mark(&self) -> Option<DecimalMark> {
        *self.decimal_mark.get_or_init(|| {
            let shown = self.find_map(|row| row.record.iter().find_map(DecimalMark::shown_by));
            // Where the comma is the decimal mark, spreadsheets separate cells with something else.
            shown.or((self.layout.separator == b',').then_some(DecimalMark::Point))
        })
    }

    fn date_order(&self, column: usize) -> Option<DateOrder> {
        *self.date_order.get_or_init(|| {
            let mut evidence = time::OrderEvidence::default();
            self.find_map(|row| evidence.weigh(row.text(column))).or_else(|| evidence.shorter_span())
        })
    }
}

/// Counts lines that end in LF, CR LF or CR.
fn line_ends(text: &str) -> usize {
    let count = |end| memchr::memchr_iter(end, text.as_bytes()).count();
    count(b'\n').max(count(b'\r'))
}

/// A cell in quotes, cut to a length that suits a message.
fn quoted(cell: &str) -> String {
    match cell.char_indices().nth(60) {
        Some((end, _)) => format!("{:?}...", &cell[..end]),
        None => format!("{cell:?}"),
    }
}

/// One pass over a table's rows.
#[derive(Debug)]
pub struct Rows<'t> {
    table: &'t Table,
    /// Where in the text the reader began.
    start: usize,
    reader: csv::Reader<&'t [u8]>,
    record: StringRecord,
}

impl Rows<'_> {
    /// The next row of data. Empty rows, comments, totals and repeats of the header are passed over.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, InputError> {
        let Table { layout, text, .. } = self.table;
        loop {
            if !self.reader.read_record(&mut self.record).map_err(|error| self.table.error(error))? {
                return Ok(None);
            }
            if layout.is_data(&self.record) {
                break;
            }
        }
        let row = Row { table: self.table, start: self.start, record: &self.record };
        let (cells, width) = (self.record.len(), layout.headers.len());
        let broken = |cause: String| Err(self.table.error(cause).at_line(row.line()));
        if (width..cells).any(|column| !row.text(column).is_empty()) {
            return broken(format!("{cells} cells under a header of {width}; quote a cell that holds the separator"));
        }
        if self.start + self.reader.position().byte() as usize == text.len() {
            let last = &text[row.offset()..];
            if last.matches('"').count() % 2 == 1 && last.trim().contains('\n') {
                return broken("a quote opens here and never closes".to_owned());
            }
            if cells < width && !last.ends_with(['\n', '\r']) {
                return broken(format!("the file is cut short: this row has {cells} of {width} cells"));
            }
        }
        Ok(Some(row))
    }
}

/// One row of data.
#[derive(Debug, Clone, Copy)]
pub struct Row<'r> {
    table: &'r Table,
    /// What the record's position is counted from.
    start: usize,
    record: &'r StringRecord,
}

impl<'r> Row<'r> {
    /// A cell without the space around it; empty where the row ends early.
    pub fn text(&self, column: usize) -> &'r str {
        self.record.get(column).map_or("", layout::trim)
    }

    /// A finite number and the unit after it, if any; `None` for a blank, `NaN`, `n/a` and the like.
    pub fn quantity(&self, column: usize) -> Result<Option<(f64, &'r str)>, InputError> {
        number::parse(self.text(column), || self.table.decimal_mark()).map_err(|cause| self.error(column, cause))
    }

    /// Like [`Row::quantity`], for a number that has no unit.
    pub fn number(&self, column: usize) -> Result<Option<f64>, InputError> {
        match self.quantity(column)? {
            Some((_, unit)) if !unit.is_empty() => {
                Err(self.error(column, format!("{} is not a plain number", quoted(self.text(column)))))
            }
            quantity => Ok(quantity.map(|(number, _)| number)),
        }
    }

    /// A moment, in any of the spellings of [`parse_time`].
    pub fn time(&self, column: usize) -> Result<Timestamp, InputError> {
        time::parse(self.text(column), &self.table.zone, || self.table.date_order(column))
            .map_err(|cause| self.error(column, cause))
    }

    /// A moment whose date and clock are in two columns.
    pub fn date_and_time(&self, date: usize, clock: usize) -> Result<Timestamp, InputError> {
        let text = format!("{} {}", self.text(date), self.text(clock));
        time::parse(&text, &self.table.zone, || self.table.date_order(date)).map_err(|cause| self.error(date, cause))
    }

    /// An error in one cell.
    pub fn error(&self, column: usize, cause: impl Display) -> InputError {
        self.table
            .error(cause)
            .at_line(self.line())
            .in_field(format!("column {}", quoted(&self.table.headers()[column])))
    }

    /// The line of the file, from 1. It is counted on each call, so keep it for messages.
    pub fn line(&self) -> usize {
        1 + line_ends(&self.table.text[..self.offset()])
    }

    fn offset(&self) -> usize {
        let text = &self.table.text;
        // A record's position lies before the empty lines that lead up to it.
        let position = self.start + self.record.position().map_or(0, csv::Position::byte) as usize;
        text.len() - text[position..].trim_start_matches(['\r', '\n']).len()
    }
}

#[cfg(test)]
mod tests;

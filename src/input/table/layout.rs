//! Finding a table in a file: its separator, its header, and the rows that are not data.

use std::cmp::Reverse;

use csv::StringRecord;

const SEPARATORS: [u8; 4] = *b",;\t|";
/// The header must be within this many rows and bytes of the start.
const HEAD_ROWS: usize = 100;
const HEAD_BYTES: usize = 1 << 20;
const MAX_COLUMNS: usize = 10_000;
/// The first cell of a row that a spreadsheet adds below the data.
const SUMMARIES: [&str; 6] = ["total", "totals", "grand total", "sum", "average", "mean"];

/// A header as it is compared: its words in lower case, joined by `_`. A `%` is a word.
///
/// ```
/// use cbr::input::header_key;
/// assert_eq!(header_key(" Request Rate "), "request_rate");
/// assert_eq!(header_key("readyReplicas"), "ready_replicas");
/// assert_eq!(header_key("CPU (%)"), "cpu_%");
/// assert_eq!(header_key("Memory [MiB]"), "memory_mib");
/// ```
pub fn header_key(header: &str) -> String {
    let mut spaced = String::new();
    let mut lower_run = 0;
    for letter in header.chars() {
        // Two small letters before a capital make camel case; one is a unit such as MiB.
        if letter.is_uppercase() && lower_run >= 2 {
            spaced.push(' ');
        }
        lower_run = if letter.is_lowercase() { lower_run + 1 } else { 0 };
        match letter {
            '%' => spaced.push_str(" % "),
            _ if letter.is_alphanumeric() => spaced.extend(letter.to_lowercase()),
            _ => spaced.push(' '),
        }
    }
    spaced.split_whitespace().collect::<Vec<_>>().join("_")
}

pub(super) fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// Drops the space around a cell, and the quotes that a space after the separator leaves in it.
pub(super) fn trim(cell: &str) -> &str {
    let cell = cell.trim();
    cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).map_or(cell, str::trim)
}

fn is_numeric(cell: &str) -> bool {
    trim(cell).trim_start_matches(['-', '+', '.']).starts_with(|c: char| c.is_ascii_digit())
}

fn is_name(cell: &str) -> bool {
    !trim(cell).is_empty() && !is_numeric(cell)
}

/// The first rows that are not empty, each with the offset of its end.
fn head(text: &str, separator: u8) -> Vec<(StringRecord, usize)> {
    let mut reader = reader(&text[..text.floor_char_boundary(HEAD_BYTES)], separator);
    let mut record = StringRecord::new();
    let rows = std::iter::from_fn(|| {
        reader.read_record(&mut record).ok()?.then(|| (record.clone(), reader.position().byte() as usize))
    });
    rows.filter(|(row, _)| row.iter().any(|cell| !trim(cell).is_empty())).take(HEAD_ROWS).collect()
}

/// Where a table lies in its text.
#[derive(Debug)]
pub(super) struct Layout {
    pub separator: u8,
    pub headers: Vec<String>,
    /// The offset at which the rows of data start.
    pub body: usize,
    header_row: StringRecord,
}

impl Layout {
    pub fn find(text: &str, is_known: impl Fn(&str) -> bool) -> Result<Self, String> {
        let heads = SEPARATORS.map(|separator| (separator, head(text, separator)));
        let candidates =
            heads.iter().flat_map(|(separator, rows)| (0..rows.len()).map(move |first| (*separator, &rows[first..])));
        let likeness = |row: &StringRecord| {
            let names = || row.iter().take(MAX_COLUMNS).filter(|cell| is_name(cell));
            Reverse((names().filter(|cell| is_known(&header_key(cell))).count(), names().count()))
        };
        let (separator, rows) = candidates.min_by_key(|(_, rows)| likeness(&rows[0].0)).ok_or("it is empty")?;
        let (header_row, mut body) = rows[0].clone();
        if header_row.len() > MAX_COLUMNS {
            return Err(format!("{} columns are more than the limit of {MAX_COLUMNS}", header_row.len()));
        }
        if !header_row.iter().any(is_name) {
            return Err("it has no header; add a first row that names the columns".to_owned());
        }
        let mut headers: Vec<_> = header_row.iter().map(|cell| trim(cell).to_owned()).collect();
        if let [_, (units, end), (data, _), ..] = rows
            && !units.iter().any(is_numeric)
            && !trim(&units[0]).starts_with('#')
            && data.iter().any(is_numeric)
        {
            for (header, unit) in headers.iter_mut().zip(units).filter(|(_, unit)| is_name(unit)) {
                *header = format!("{header} ({})", trim(unit).trim_matches(['(', ')', '[', ']']));
            }
            body = *end;
        }
        Ok(Self { separator, headers, body, header_row })
    }

    pub fn is_data(&self, row: &StringRecord) -> bool {
        let Some(first) = row.iter().map(trim).find(|cell| !cell.is_empty()) else { return false };
        if first.as_bytes()[0].is_ascii_digit() {
            return true;
        }
        let is_comment = first.starts_with("```") || first.starts_with('#') && !super::number::is_blank(first);
        let is_summary = SUMMARIES.iter().any(|word| first.trim_end_matches(':').eq_ignore_ascii_case(word));
        !(is_comment || is_summary || *row == self.header_row)
    }
}

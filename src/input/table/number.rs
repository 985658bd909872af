//! Numbers in cells: `1234.5`, `1,234.5`, `1.234,5`, `1 234,5`, each with or without a unit.

use super::quoted;

/// What tools write where they have no value. Infinities come from dividing by no traffic.
const BLANKS: [&str; 19] = [
    "",
    "-",
    "--",
    "\u{2013}",
    "\u{2014}",
    "nan",
    "null",
    "none",
    "nil",
    "na",
    "n/a",
    "#n/a",
    "#div/0!",
    "undefined",
    "no data",
    "inf",
    "+inf",
    "-inf",
    "infinity",
];
/// Marks that only ever group digits.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}'];

/// The mark before a fraction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    /// The mark, if `cell` is a number under one and not under the other.
    pub fn shown_by(cell: &str) -> Option<Self> {
        let (digits, _) = split(super::layout::trim(cell));
        match (Self::Point.read(digits), Self::Comma.read(digits)) {
            (Some(_), None) => Some(Self::Point),
            (None, Some(_)) => Some(Self::Comma),
            _ => None,
        }
    }

    fn read(self, digits: &str) -> Option<f64> {
        let (decimal, grouping) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let unsigned = digits.trim_start_matches(['-', '\u{2212}', '+']);
        let sign = if digits.starts_with(['-', '\u{2212}']) { "-" } else { "" };
        let (whole, fraction) = unsigned.split_once(decimal).unwrap_or((unsigned, ""));
        let groups: Vec<_> = whole.split(|c| c == grouping || SPACERS.contains(&c)).collect();
        if let [first, rest @ ..] = &groups[..]
            && !rest.is_empty()
            && (!(1..=3).contains(&first.len()) || first.starts_with('0') || rest.iter().any(|group| group.len() != 3))
        {
            return None;
        }
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{}{point}{fraction}", groups.concat()).parse().ok()
    }
}

pub(super) fn is_blank(cell: &str) -> bool {
    BLANKS.iter().any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// Splits a cell into its number and its unit.
fn split(cell: &str) -> (&str, &str) {
    let in_number = |c: char| c.is_ascii_digit() || ".,+-\u{2212}eE".contains(c) || SPACERS.contains(&c);
    let run = &cell[..cell.find(|c| !in_number(c)).unwrap_or(cell.len())];
    let (digits, unit) = cell.split_at(run.trim_end_matches(|c: char| !c.is_ascii_digit()).len());
    (digits, unit.trim_start())
}

/// Reads a cell, asking for the table's `mark` only where the cell alone could mean two numbers.
pub(super) fn parse(cell: &str, mark: impl Fn() -> Option<DecimalMark>) -> Result<Option<(f64, &str)>, String> {
    let plain = |digits: &str| {
        let may_be_grouped = digits.len() >= 5 && digits.as_bytes()[digits.len() - 4] == b'.';
        let number = digits.parse().ok().filter(|number: &f64| number.is_finite())?;
        (!may_be_grouped || mark() == Some(DecimalMark::Point)).then_some(number)
    };
    if let Some(number) = plain(cell) {
        return Ok(Some((number, "")));
    }
    if is_blank(cell) {
        return Ok(None);
    }
    let (digits, unit) = split(cell);
    let number = match plain(digits) {
        Some(number) => number,
        None => match (DecimalMark::Point.read(digits), DecimalMark::Comma.read(digits)) {
            (Some(point), Some(comma)) if point.total_cmp(&comma).is_ne() => match mark() {
                Some(DecimalMark::Point) => point,
                Some(DecimalMark::Comma) => comma,
                None => {
                    let cell = quoted(cell);
                    return Err(format!("{cell} may be {point} or {comma}; save numbers without a thousands mark"));
                }
            },
            (point, comma) => point.or(comma).unwrap_or(f64::NAN),
        },
    };
    if number.is_finite() { Ok(Some((number, unit))) } else { Err(format!("{} is not a number", quoted(cell))) }
}

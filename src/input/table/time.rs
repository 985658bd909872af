//! Moments as exports and people spell them.

use std::ops::Range;

use jiff::civil::{Date, Time};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};

use super::quoted;

/// Seconds since 1970 that are taken for a time: 1980 to 2100. No two units overlap within it.
const EPOCH_SECONDS: Range<f64> = 315_532_800.0..4_102_444_800.0;
/// A spreadsheet's number for 1 January 1970.
const SERIAL_OF_1970: f64 = 25_569.0;
const NAMED_MONTHS: [&str; 7] = ["%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y", "%Y-%b-%d", "%a %d %b %Y"];
const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f %p", "%I:%M %p"];

/// How to read a date such as 01/02/2026.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum DateOrder {
    /// 1 February.
    DayFirst,
    /// 2 January.
    MonthFirst,
}

/// Reads a date with an optional time and offset (UTC without one), a count of seconds, milliseconds,
/// microseconds or nanoseconds since 1970, or a spreadsheet's day number.
///
/// ```
/// use cbr::input::parse_time;
/// let noon = "2026-03-25T12:00:00Z".parse().unwrap();
/// for text in ["2026-03-25 13:00+01:00", "25.03.2026 12:00", "3/25/2026 12:00 PM", "1774440000000", "46106.5"] {
///     assert_eq!(parse_time(text), Ok(noon));
/// }
/// assert!(parse_time("01/02/2026").unwrap_err().contains("day or the month"));
/// ```
pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    parse(text.trim(), &TimeZone::UTC, || None)
}

pub(super) fn parse(text: &str, zone: &TimeZone, order: impl Fn() -> Option<DateOrder>) -> Result<Timestamp, String> {
    let place = |date: Date, time: Time, offset: Option<Offset>| match offset {
        Some(offset) => offset.to_timestamp(date.to_datetime(time)).ok(),
        None => zone.to_timestamp(date.to_datetime(time)).ok(),
    };
    let standard = || {
        let pieces = Pieces::parse(text).ok()?;
        place(pieces.date(), pieces.time().unwrap_or_default(), pieces.to_numeric_offset())
    };
    let is_standard = text.as_bytes().get(4) == Some(&b'-');
    if let Some(time) = if is_standard { standard() } else { from_number(text, zone).or_else(standard) } {
        return Ok(time);
    }
    let unreadable = || format!("{} is not a time; write it like 2026-03-25 14:30:00", quoted(text));
    let (date, clock) = split(text);
    let date = match readings(date) {
        [Some(day_first), Some(month_first)] if day_first != month_first => match order() {
            Some(DateOrder::DayFirst) => day_first,
            Some(DateOrder::MonthFirst) => month_first,
            None => {
                return Err(format!("{} may start with the day or the month; write it like {day_first}", quoted(text)));
            }
        },
        [day_first, month_first] => day_first.or(month_first).ok_or_else(unreadable)?,
    };
    read_clock(clock).and_then(|(time, offset)| place(date, time, offset)).ok_or_else(unreadable)
}

fn from_number(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let number: f64 = text.parse().ok().or_else(|| text.replacen(',', ".", 1).parse().ok())?;
    if let Some(seconds) = [1.0, 1e3, 1e6, 1e9].iter().map(|unit| number / unit).find(|s| EPOCH_SECONDS.contains(s)) {
        return Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok();
    }
    let local = Some(((number - SERIAL_OF_1970) * 86_400.0).round()).filter(|s| EPOCH_SECONDS.contains(s))?;
    zone.to_timestamp(Date::constant(1970, 1, 1).at(0, 0, 0, 0) + SignedDuration::from_secs(local as i64)).ok()
}

/// Splits before the hour, which is the digits before the first colon.
fn split(text: &str) -> (&str, &str) {
    let Some((before, _)) = text.split_once(':') else { return (text, "") };
    let (date, clock) = text.split_at(before.trim_end_matches(|c: char| c.is_ascii_digit()).len());
    (date.trim_end_matches([' ', ',', '@', 'T']), clock)
}

/// The date with the day first and with the month first. A spelling that fixes the order gives one.
fn readings(text: &str) -> [Option<Date>; 2] {
    let mut parts = text.split(['/', '-', '.']).map(|part| part.parse::<i16>().ok());
    let (Some(Some(first)), Some(Some(second)), Some(Some(third)), None) =
        (parts.next(), parts.next(), parts.next(), parts.next())
    else {
        let text = text.replace(',', "");
        let named = NAMED_MONTHS.iter().find_map(|format| Date::strptime(format, &text).ok());
        return [named.filter(|date| date.year() >= 1000), None];
    };
    let date = |year: i16, month: i16, day: i16| {
        Date::new(if year < 100 { year + 2000 } else { year }, month.try_into().ok()?, day.try_into().ok()?).ok()
    };
    match first {
        1000.. => [date(first, second, third), None],
        _ if text.contains('.') => [date(third, second, first), None],
        _ => [date(third, second, first), date(third, first, second)],
    }
}

fn read_clock(text: &str) -> Option<(Time, Option<Offset>)> {
    if text.is_empty() {
        return Some((Time::midnight(), None));
    }
    let (clock, suffix) = text.split_at(text.find(['+', '-', 'Z', 'U', 'G']).unwrap_or(text.len()));
    let offset = match suffix.trim_start_matches(['Z', 'U', 'T', 'C', 'G', 'M']).trim_end_matches(" UTC") {
        _ if suffix.is_empty() => None,
        "" => Some(Offset::UTC),
        signed => Some(Pieces::parse(&format!("2000-01-01T00:00{signed}")).ok()?.to_numeric_offset()?),
    };
    let clock = clock.trim_end();
    let time = clock.parse().ok().or_else(|| CLOCKS.iter().find_map(|format| Time::strptime(format, clock).ok()))?;
    Some((time, offset))
}

/// What a column of dates says about their order.
#[derive(Debug, Default)]
pub(super) struct OrderEvidence {
    /// The earliest and the latest date under each order.
    extremes: Option<[(Date, Date); 2]>,
}

impl OrderEvidence {
    /// Takes one cell, and answers if that cell is a date in one order only.
    pub fn weigh(&mut self, cell: &str) -> Option<DateOrder> {
        let (date, _) = split(cell);
        let is_slashed = date.find(['/', '-']).is_some_and(|end| end <= 2);
        match readings(date) {
            [Some(_), None] if is_slashed => return Some(DateOrder::DayFirst),
            [None, Some(_)] => return Some(DateOrder::MonthFirst),
            [Some(day_first), Some(month_first)] => {
                let dates = [day_first, month_first];
                let extremes = self.extremes.get_or_insert(dates.map(|date| (date, date)));
                for ((earliest, latest), date) in extremes.iter_mut().zip(dates) {
                    (*earliest, *latest) = (date.min(*earliest), date.max(*latest));
                }
            }
            _ => {}
        }
        None
    }

    /// Measurements fall on days that follow each other, not on one day of each month.
    pub fn shorter_span(&self) -> Option<DateOrder> {
        let [day_first, month_first] = self.extremes?.map(|(earliest, latest)| latest.duration_since(earliest));
        (day_first != month_first).then_some(if day_first < month_first {
            DateOrder::DayFirst
        } else {
            DateOrder::MonthFirst
        })
    }
}

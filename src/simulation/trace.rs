//! Demand from a table of times and request counts.

use std::path::Path;

use jiff::Timestamp;

use super::{DAY, Demand, STEP};
use crate::input::{InputError, Row, Table};
use crate::units::Seconds;

const TIME: [&str; 5] = ["timestamp", "time", "date", "datetime", "ts"];

/// The load's scale matters only to a model that takes demand as it is, so a plain `value` is read as a count.
const COUNT: [&str; 4] = ["requests", "count", "hits", "value"];
const RATE: [&str; 5] = ["requests_per_second", "request_rate", "rps", "qps", "rate"];

/// No service gets this many requests in one interval.
const MOST_REQUESTS: f64 = 1e18;

struct Interval {
    start: Timestamp,
    load: Option<f64>,
}

fn is_known(key: &str) -> bool {
    [&TIME[..], &COUNT, &RATE].iter().any(|names| names.contains(&key))
}

impl Demand {
    /// Reads a CSV file of `timestamp,requests`. The rate is constant within each row's interval,
    /// whose length is the usual gap between rows. A missing row or a blank cell is unknown.
    pub fn read_trace(path: &Path) -> Result<Self, InputError> {
        from_table(&Table::open(path, is_known)?)
    }
}

fn from_table(table: &Table) -> Result<Demand, InputError> {
    let rate_column = table.column(&RATE);
    let intervals = read_intervals(table, rate_column.map_or_else(|| table.require(&COUNT), Ok)?)?;
    let offsets: Vec<_> =
        intervals.iter().map(|interval| Seconds::between(intervals[0].start, interval.start).0).collect();
    let mut gaps: Vec<_> = offsets.windows(2).map(|pair| pair[1] - pair[0]).collect();
    gaps.sort_unstable_by(f64::total_cmp);
    let usual =
        *gaps.get(gaps.len().saturating_sub(1) / 2).ok_or_else(|| table.error("a trace needs at least two rows"))?;
    let steps = ((offsets[offsets.len() - 1] + usual) / STEP.0).ceil() as usize;
    if steps > Demand::MAX_DAYS * DAY {
        return Err(table.error(format!("it spans {} days, above the limit of {}", steps / DAY, Demand::MAX_DAYS)));
    }

    // The requests in each step, and the seconds of it that rows cover.
    let mut sums = vec![(0.0, 0.0); steps];
    for (index, (interval, from)) in intervals.iter().zip(&offsets).enumerate() {
        let Some(load) = interval.load else { continue };
        // A clock's jitter is not a gap.
        let to = offsets.get(index + 1).copied().filter(|next| next - from < 1.5 * usual).unwrap_or(from + usual);
        let rate = if rate_column.is_some() { load } else { load / usual };
        let first = (from / STEP.0) as usize;
        for (step, sum) in (first..).zip(&mut sums[first..(to / STEP.0).ceil() as usize]) {
            let covered = to.min((step + 1) as f64 * STEP.0) - from.max(step as f64 * STEP.0);
            *sum = (sum.0 + rate * covered, sum.1 + covered);
        }
    }
    let rates = sums.into_iter().map(|(requests, seconds)| (requests / seconds) as f32).collect();
    let demand = Demand { start: intervals[0].start, rates };
    if demand.peak() > 0.0 { Ok(demand) } else { Err(table.error("it holds no requests")) }
}

/// The rows in time order, each time once.
fn read_intervals(table: &Table, load_column: usize) -> Result<Vec<Interval>, InputError> {
    let time_column = table.require(&TIME)?;
    let (mut rows, mut intervals) = (table.rows(), Vec::new());
    while let Some(row) = rows.next_row()? {
        let load = row.number(load_column)?;
        if let Some(load) = load.filter(|load| !(0.0..=MOST_REQUESTS).contains(load)) {
            return Err(row.error(load_column, format!("{load:?} is not from 0 to {MOST_REQUESTS:e}")));
        }
        intervals.push(Interval { start: row.time(time_column)?, load });
    }
    intervals.sort_by_key(|interval| interval.start);
    if let Some([a, b]) = intervals.array_windows().find(|[a, b]| a.start == b.start && a.load != b.load) {
        let line_of = |interval: &Interval| {
            let is_it =
                |row: &Row| row.time(time_column) == Ok(interval.start) && row.number(load_column) == Ok(interval.load);
            table.find_map(|row| is_it(row).then(|| row.line())).unwrap_or_default()
        };
        return Err(table.error(format!("line {} gives another load for {}", line_of(a), a.start)).at_line(line_of(b)));
    }
    intervals.dedup_by_key(|interval| interval.start);
    Ok(intervals)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rates(text: &str) -> Result<String, String> {
        let demand = Table::parse("t.csv", text.to_owned(), is_known).and_then(|table| from_table(&table));
        demand.map(|demand| format!("{:?}", demand.rates)).map_err(|error| error.to_string())
    }

    #[test]
    fn a_count_is_spread_over_its_interval_and_a_missing_interval_is_unknown() {
        let text = "timestamp,requests\n1700000030,60\n1700000000,30\n1700000090,0\n1700000120,\n1700000000,30\n";
        assert_eq!(rates(text).unwrap(), "[1.0, 1.0, 2.0, 2.0, NaN, NaN, 0.0, 0.0, NaN, NaN]");
    }

    #[test]
    fn rates_finer_than_a_step_are_averaged() {
        assert_eq!(rates("time,rps\n1700000000,1\n1700000005,2\n1700000010,6\n1700000015,9\n").unwrap(), "[3.0, 9.0]");
    }

    #[test]
    fn what_is_not_a_trace_is_refused_with_its_place() {
        let cause = |rows: &str| rates(&format!("timestamp,requests\n{rows}")).unwrap_err();
        assert!(cause("1700000000,5\n1700000060,-5\n").contains("line 3"));
        assert!(cause("1700000000,5\n1700000000,6\n").contains("line 3: line 2 gives another load"));
        assert!(cause("1700000000,5\n").contains("at least two rows"));
        assert!(cause("1700000000,0\n1700000060,0\n").contains("no requests"));
        assert!(cause("1700000000,5\n1900000000,5\n").contains("above the limit"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn any_rows_give_an_error_or_rates_that_are_finite(rows in prop::collection::vec((0..900u32, "[-0-9.e]{0,4}"), 0..8)) {
            let lines: Vec<_> = rows.iter().map(|(second, load)| format!("{},{load}", 1_700_000_000 + second)).collect();
            if let Ok(rates) = rates(&format!("timestamp,requests\n{}", lines.join("\n"))) {
                prop_assert!(!rates.contains("inf") && !rates.contains("[-") && !rates.contains(" -"), "{}", rates);
            }
        }
    }
}

//! The report of a fleet's scan.

use maud::{Html, html};

use super::backtest::{cost_against_violations, differences, model_notes, over_time, policies};
use super::{page, table};
use crate::backtest::Backtest;
use crate::scan::{Row, Scan};
use crate::text::printable;

/// The whole page: the ranking, and then the `sections` of single workloads.
pub fn render(scan: &Scan, sections: &[Html]) -> String {
    let notes = scan.notes();
    let body = html! {
        p.quiet { (scan.tally()) }
        p.headline.doubtful[scan.saving.is_none()] { (notes[0]) }
        (table(Scan::HEADER, 2..6, scan.cells()))
        ul { @for note in &notes[1..] { li { (note) } } }
        @for section in sections { (section) }
    };
    page("Replica scan", &body)
}

/// The evidence on one workload: its replay, or why there is none.
pub fn section(row: &Row, backtest: Result<&Backtest, String>) -> Html {
    html! {
        h2 { (printable(&row.workload)) ": " (row.verdict) }
        p.headline.doubtful[row.saving.is_none()] { (printable(&row.why())) }
        @match backtest {
            Err(why) => p { "It could not be replayed: " (why) },
            Ok(backtest) => {
                p.quiet { (backtest.periods()) }
                (policies(backtest))
                (over_time(backtest))
                details {
                    summary { "Cost against violations, precedents and the model" }
                    (cost_against_violations(backtest))
                    (differences(backtest))
                    (model_notes(backtest))
                }
            }
        }
    }
}

//! A scan as a table: cells for people, Markdown, and CSV.

use std::io::{self, Write};
use std::sync::LazyLock;

use regex::Regex;

use super::{Row, Scan};
use crate::text::printable;

const UNKNOWN: &str = "-";

impl Scan {
    /// The header of the table for people. The columns between the verdict and the reason hold numbers.
    pub const HEADER: [&str; 7] = ["Workload", "Verdict", "Now", "Advised", "At peak", "Saving a day", "Why"];

    /// The cells under [`Self::HEADER`], safe to print on a terminal.
    pub fn cells(&self) -> impl Iterator<Item = [String; 7]> {
        self.workloads.iter().map(|row| {
            let saving = row.saving.map(|saving| {
                let money = saving.money_a_day.map_or_default(|money| format!(" ({money:.2})"));
                format!("{:.1} h{money}", saving.replica_hours_a_day)
            });
            [
                printable(&row.workload).into_owned(),
                row.verdict.to_string(),
                cell(row.replicas, UNKNOWN),
                cell(row.advised, UNKNOWN),
                cell(row.peak.map(|peak| format!("{} → {}", peak.ran, peak.advised)), UNKNOWN),
                cell(saving, UNKNOWN),
                printable(&row.why()).into_owned(),
            ]
        })
    }

    /// Writes the table and its notes as GitHub's Markdown.
    pub fn write_markdown(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{}\n\n| {} |\n|---|---|--:|--:|--:|--:|---|", self.tally(), Self::HEADER.join(" | "))?;
        for cells in self.cells() {
            writeln!(out, "| {} |", cells.map(|text| markdown_text(&text)).join(" | "))?;
        }
        self.notes().iter().try_for_each(|note| writeln!(out, "\n{note}"))
    }

    /// Writes one record for each workload. What is unknown is empty.
    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        const HEADER: [&str; 9] = [
            "workload",
            "verdict",
            "replicas",
            "advised",
            "ran_at_peak",
            "advised_at_peak",
            "replica_hours_saved_a_day",
            "money_saved_a_day",
            "why",
        ];
        let mut csv = csv::Writer::from_writer(Vec::new());
        csv.write_record(HEADER)?;
        self.workloads.iter().try_for_each(|row| csv.write_record(record(row)))?;
        out.write_all(&csv.into_inner().map_err(csv::IntoInnerError::into_error)?)
    }
}

fn record(row: &Row) -> [String; 9] {
    [
        spreadsheet_text(&row.workload),
        row.verdict.to_string(),
        cell(row.replicas, ""),
        cell(row.advised, ""),
        cell(row.peak.map(|peak| peak.ran), ""),
        cell(row.peak.map(|peak| peak.advised), ""),
        cell(row.saving.map(|saving| saving.replica_hours_a_day), ""),
        cell(row.saving.and_then(|saving| saving.money_a_day).map(|money| format!("{money:.2}")), ""),
        spreadsheet_text(&row.why()),
    ]
}

fn cell(value: Option<impl ToString>, unknown: &str) -> String {
    value.map_or_else(|| unknown.to_owned(), |value| value.to_string())
}

/// Puts an apostrophe before whatever would start a formula, also where a spreadsheet splits at semicolons.
fn spreadsheet_text(text: &str) -> String {
    static FORMULA: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(^|;)([\s"]*[-=+@])"#).expect("a fixed pattern"));
    FORMULA.replace_all(&printable(text), "$1'$2").into_owned()
}

/// Escapes whatever would start markup, a link, an emoji or another cell.
fn markdown_text(text: &str) -> String {
    static MARKUP: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\\`*_\[\]<>|&~#!$@]|:[\w/+-]|(?i:www)\.").expect("a fixed pattern"));
    let escape = |c: char| if c.is_ascii_punctuation() { format!("\\{c}") } else { c.to_string() };
    MARKUP.replace_all(text, |found: &regex::Captures| found[0].chars().map(escape).collect::<String>()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_never_a_formula() {
        let names = ["=1+1", " @SUM(A1)", "a;-2", "a;\"+2", "\t=1", "shop/api-2"].map(spreadsheet_text);
        assert_eq!(names, ["'=1+1", "' @SUM(A1)", "a;'-2", "a;'\"+2", "\\t=1", "shop/api-2"]);
    }

    #[test]
    fn a_name_is_never_markup() {
        let text = markdown_text(r"a\|b <i>[x](http://h) www.h :tada: *_`&lt; shop/api-2: 1.5");
        assert_eq!(text, r"a\\\|b \<i\>\[x\](http\:\//h) www\.h \:tada: \*\_\`\&lt; shop/api-2: 1.5");
    }
}

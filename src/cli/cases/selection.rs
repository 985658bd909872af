//! The options that choose cases.

use jiff::fmt::temporal::Pieces;
use jiff::{SignedDuration, Timestamp};

use crate::case::Origin;
use crate::input::parse_time;
use crate::situation::SlaState;
use crate::store::Filter;

#[derive(Debug, clap::Args)]
pub struct Selection {
    /// Only this workload
    #[arg(long, value_name = "NAME")]
    pub workload: Option<String>,
    /// Only this cluster
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// From this time on, such as 2026-11-20T18:00:00Z; UTC without an offset
    #[arg(long, value_name = "TIME", value_parser = parse_time)]
    pub from: Option<Timestamp>,
    /// Up to and including this time; a date alone includes that day
    #[arg(long, value_name = "TIME", value_parser = parse_end)]
    pub to: Option<Timestamp>,
}

#[derive(Debug, clap::Args)]
pub struct FilterArgs {
    #[command(flatten)]
    selection: Selection,
    /// Only cases that turned out green, yellow or red
    #[arg(long, value_name = "STATE", value_parser = one_of::<SlaState>("green, yellow or red"))]
    outcome: Option<SlaState>,
    /// Only cases that were observed, imported or simulated
    #[arg(long, value_parser = one_of::<Origin>("observed, imported or simulated"))]
    origin: Option<Origin>,
}

/// Parses an enum of the library, which knows nothing of clap.
pub fn one_of<T: std::str::FromStr>(choices: &'static str) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| text.parse().map_err(|_| format!("choose {choices}"))
}

/// A time, where a date alone stands for its last second.
fn parse_end(text: &str) -> Result<Timestamp, String> {
    let time = parse_time(text)?;
    let rest_of_day = SignedDuration::from_secs(if is_date_alone(text.trim()) { 86_399 } else { 0 });
    Ok(time.checked_add(rest_of_day).unwrap_or(time))
}

/// ISO 8601 can write a time of day without a colon, and a date as a number. Any other number is a moment.
fn is_date_alone(text: &str) -> bool {
    match Pieces::parse(text) {
        Ok(pieces) => pieces.time().is_none(),
        Err(_) => !text.contains(':') && text.replacen(',', ".", 1).parse::<f64>().is_err(),
    }
}

impl Selection {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        if let Some((from, to)) = self.from.zip(self.to) {
            anyhow::ensure!(from <= to, "--from ({from}) is after --to ({to})");
        }
        let (workload, cluster) = (self.workload.clone(), self.cluster.clone());
        Ok(Filter { workload, cluster, from: self.from, to: self.to, ..Filter::default() })
    }
}

impl FilterArgs {
    pub fn filter(&self) -> anyhow::Result<Filter> {
        Ok(Filter { outcome: self.outcome, origin: self.origin, ..self.selection.filter()? })
    }
}

//! The table of precedents: when, how things stood, what was done, and what came of it.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::{BOLD, DIM, INDENT, Page, coloured, cpu_text, name, width};
use crate::advice::{Advice, Basis, Before, Neighbour, ReasonCode};
use crate::case::{Action, Actor, Origin};
use crate::similarity::{CLOSE, DISTANT, Likeness, Weights};
use crate::situation::WorkloadId;
use crate::text::printable;
use crate::units::Amount;

/// More would take longer to read than they are worth; JSON has every term.
const ALIKE_SHOWN: usize = 3;
const UNLIKE_SHOWN: usize = 2;

const HEADER: [&str; 4] = ["WHEN", "BEFORE", "ACTION", "AFTER"];

pub fn write(out: &mut impl Write, advice: &Advice, page: &Page) -> io::Result<()> {
    let is_own = |neighbour: &Neighbour| owner(neighbour) == page.situation.workload_id();
    if advice.has(ReasonCode::NoData) && !page.lists_all {
        // Without measurements every case is as near as every other.
        return writeln!(out, "\nAdvice needs a fresh container.utilization.cpu or load.requests_per_second.");
    }
    let is_telling = |(rank, neighbour): &(usize, &Neighbour)| {
        page.lists_all || *rank == 0 || is_own(neighbour) || !is_distant(neighbour, page)
    };
    let shown: Vec<_> = advice.neighbours.iter().enumerate().filter(is_telling).map(|(_, case)| case).collect();
    if !shown.is_empty() {
        table(out, &shown, page)?;
    }
    let found = advice.neighbours.len();
    if shown.len() < found {
        writeln!(out, "  {DIM}{} more distant; --top {found} lists all.{DIM:#}", found - shown.len())?;
    }
    if !advice.neighbours.iter().any(is_own) && (found > 0 || !page.lists_all && advice.basis == Basis::Fuzzy) {
        writeln!(out, "\nNo case of this workload is near. `cbr learn` mines them from its history.")?;
    }
    Ok(())
}

fn table(out: &mut impl Write, neighbours: &[&Neighbour], page: &Page) -> io::Result<()> {
    let zone = page.situation.zone().unwrap_or(TimeZone::UTC);
    let rows: Vec<_> = neighbours
        .iter()
        .map(|case| [when(case, &zone), before(case.before), action(case.action), after(case)])
        .collect();
    let header = HEADER.map(str::to_owned);
    let widths =
        [0, 1, 2].map(|column| rows.iter().chain([&header]).map(|row| width(&row[column])).fold(0, usize::max));
    let line = |row: &[String; 4]| {
        let padded = row.iter().zip(widths).map(|(cell, most)| cell.clone() + &" ".repeat(most - width(cell) + 2));
        padded.collect::<String>() + &row[3]
    };
    writeln!(out, "\n{BOLD}Closest precedents{BOLD:#}\n  {DIM}{}{DIM:#}", line(&header))?;
    let mut likeness_above = String::new();
    for (neighbour, row) in neighbours.iter().zip(&rows) {
        writeln!(out, "  {}", line(row))?;
        let likeness = likeness(neighbour, page);
        if likeness != likeness_above {
            writeln!(out, "{INDENT}{DIM}{}{DIM:#}", page.wrapped(&likeness))?;
        }
        likeness_above = likeness;
        writeln!(out, "{INDENT}{DIM}{}{DIM:#}", identity(neighbour, page))?;
    }
    Ok(())
}

fn when(neighbour: &Neighbour, zone: &TimeZone) -> String {
    match (neighbour.origin, neighbour.time) {
        // The date of something that never happened would only mislead.
        (Origin::Simulated, _) => "simulated".to_owned(),
        (_, Some(time)) => time.to_zoned_datetime(zone.clone()).strftime("%a %Y-%m-%d %H:%M %Z").to_string(),
        (_, None) => "undated".to_owned(),
    }
}

fn before(Before { sla, cpu, requests_per_second }: Before) -> String {
    let rate = || requests_per_second.map(|rate| format!("{rate} requests/s"));
    listed([sla.map(coloured), cpu.map(cpu_text).or_else(rate)])
}

fn action(Action { from, to, by }: Action) -> String {
    let change = if from == to { format!("held {to}") } else { format!("{from} -> {to}") };
    if from == to || by == Actor::Unknown { change } else { format!("{change} by {by}") }
}

fn after(Neighbour { outcome, action, .. }: &Neighbour) -> String {
    let verdict = outcome.sla.map(|state| coloured(state) + if outcome.proxy { " by CPU" } else { "" });
    let measured = outcome.latency.map(|latency| latency.to_string()).or(outcome.cpu.map(cpu_text));
    let violations = || outcome.violation_rate.map(|rate| format!("{rate} over the limit"));
    // Load per replica is what carries over from one count to another.
    let ready = f64::from(outcome.ready.unwrap_or(action.to));
    let each = outcome.requests_per_second.filter(|_| ready > 0.0).map(|rate| Amount(rate.0 / ready));
    listed([verdict, measured.or_else(violations), each.map(|each| format!("{each} requests/s each"))])
}

fn listed<const N: usize>(parts: [Option<String>; N]) -> String {
    let known: Vec<_> = parts.into_iter().flatten().collect();
    if known.is_empty() { "unknown".to_owned() } else { known.join(", ") }
}

fn likeness(neighbour: &Neighbour, page: &Page) -> String {
    let Likeness { alike, unlike } = Likeness::of(&neighbour.terms, page.situation, page.weights);
    let respects = [("alike", &alike, ALIKE_SHOWN), ("not alike", &unlike, UNLIKE_SHOWN)];
    let phrases = respects.into_iter().filter(|(_, respects, _)| !respects.is_empty());
    let phrases = phrases.map(|(lead, all, most)| format!("{lead} in {}", all[..most.min(all.len())].join(", ")));
    phrases.collect::<Vec<_>>().join("; ")
}

/// The words for distances hold on the default scale only.
fn scaled_osim(neighbour: &Neighbour, page: &Page) -> Option<f64> {
    (*page.weights == Weights::default()).then_some(neighbour.osim)
}

fn is_distant(neighbour: &Neighbour, page: &Page) -> bool {
    scaled_osim(neighbour, page).is_some_and(|osim| osim > DISTANT)
}

fn owner(neighbour: &Neighbour) -> WorkloadId {
    WorkloadId { cluster: neighbour.cluster.clone(), name: neighbour.workload.clone() }
}

fn identity(neighbour: &Neighbour, page: &Page) -> String {
    let nearness = match scaled_osim(neighbour, page) {
        Some(..=CLOSE) => " (close)",
        _ if is_distant(neighbour, page) => " (distant)",
        _ => "",
    };
    let workload = owner(neighbour);
    let is_strangers = workload != page.situation.workload_id() && neighbour.origin != Origin::Simulated;
    let source = if is_strangers { format!(", from {}", name(&workload)) } else { String::new() };
    format!("osim {:.3}{nearness}{source}, case {}", neighbour.osim, printable(&neighbour.id))
}

//! The table of precedents: when, how things stood, what was done, and what came of it.

use std::io::{self, Write};

use jiff::tz::TimeZone;

use super::{BOLD, DIM, coloured, name};
use crate::advice::{Before, Neighbour};
use crate::case::{Action, Actor, Origin};
use crate::similarity::{CLOSE, DISTANT, Likeness, Weights};
use crate::situation::{Situation, WorkloadId};
use crate::text::printable;
use crate::units::{Amount, Percent};

/// More would take longer to read than they are worth; JSON has every term.
const ALIKE_SHOWN: usize = 3;
const UNLIKE_SHOWN: usize = 2;

const HEADER: [&str; 4] = ["WHEN", "BEFORE", "ACTION", "AFTER"];

pub fn write(
    out: &mut impl Write,
    neighbours: &[Neighbour],
    situation: &Situation,
    weights: &Weights,
) -> io::Result<()> {
    let zone = situation.zone().unwrap_or(TimeZone::UTC);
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
    for (neighbour, row) in neighbours.iter().zip(&rows) {
        writeln!(out, "  {}", line(row))?;
        for note in [likeness(neighbour, situation, weights), identity(neighbour, situation, weights)] {
            writeln!(out, "    {DIM}{note}{DIM:#}")?;
        }
    }
    Ok(())
}

/// The cells hold none of the user's text, so each character outside a colour code takes one column.
fn width(cell: &str) -> usize {
    anstream::adapter::strip_str(cell).map(|part| part.chars().count()).sum()
}

fn when(neighbour: &Neighbour, zone: &TimeZone) -> String {
    match (neighbour.origin, neighbour.time) {
        // The date of something that never happened would only mislead.
        (Origin::Simulated, _) => "simulated".to_owned(),
        (_, Some(time)) => time.to_zoned(zone.clone()).strftime("%a %Y-%m-%d %H:%M %Z").to_string(),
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

fn cpu_text(cpu: Percent) -> String {
    format!("{:.0}% CPU", cpu.0)
}

fn listed<const N: usize>(parts: [Option<String>; N]) -> String {
    let known: Vec<_> = parts.into_iter().flatten().collect();
    if known.is_empty() { "unknown".to_owned() } else { known.join(", ") }
}

fn likeness(neighbour: &Neighbour, situation: &Situation, weights: &Weights) -> String {
    let Likeness { alike, unlike } = Likeness::of(&neighbour.terms, situation, weights);
    let respects = [("alike", &alike, ALIKE_SHOWN), ("not alike", &unlike, UNLIKE_SHOWN)];
    let phrases = respects.into_iter().filter(|(_, respects, _)| !respects.is_empty());
    let phrases = phrases.map(|(lead, all, most)| format!("{lead} in {}", all[..most.min(all.len())].join(", ")));
    phrases.collect::<Vec<_>>().join("; ")
}

fn identity(neighbour: &Neighbour, situation: &Situation, weights: &Weights) -> String {
    // The words for distances hold on the default scale only.
    let nearness = match neighbour.osim {
        _ if *weights != Weights::default() => "",
        osim if osim <= CLOSE => " (close)",
        osim if osim > DISTANT => " (distant)",
        _ => "",
    };
    let workload = WorkloadId { cluster: neighbour.cluster.clone(), name: neighbour.workload.clone() };
    let is_strangers = workload != situation.workload_id() && neighbour.origin != Origin::Simulated;
    let owner = if is_strangers { format!(", from {}", name(&workload)) } else { String::new() };
    format!("osim {:.3}{nearness}{owner}, case {}", neighbour.osim, printable(&neighbour.id))
}

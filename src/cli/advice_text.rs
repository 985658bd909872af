//! Advice as an operator reads it: what to do, why, and the precedents.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use jiff::tz::TimeZone;

use crate::advice::{Advice, Basis, Counts, Direction, Neighbour};
use crate::case::{Action, Actor, Origin, Outcome};
use crate::similarity::{CLOSE, DISTANT, Likeness, Weights};
use crate::situation::{Situation, SlaState, WorkloadId};
use crate::text::{counted, printable};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

/// More would take longer to read than they are worth; JSON has them all.
const RULES_SHOWN: usize = 3;
const ALIKE_SHOWN: usize = 3;
const UNLIKE_SHOWN: usize = 2;

/// The whole page, for advice on `situation` whose precedents were found under `weights`.
pub fn write(out: &mut impl Write, advice: &Advice, situation: &Situation, weights: &Weights) -> io::Result<()> {
    writeln!(out, "{}\n{}", headline(advice), standing(advice))?;
    writeln!(out, "\n{BOLD}Why{BOLD:#}")?;
    for reason in &advice.reasons {
        writeln!(out, "  - {} {DIM}[{}]{DIM:#}", printable(&reason.message), reason.code)?;
    }
    if let Some(inference) = &advice.fuzzy {
        writeln!(out, "\n{BOLD}Strongest fuzzy rules{BOLD:#}")?;
        for fired in inference.fired.iter().take(RULES_SHOWN) {
            writeln!(out, "  {:.2}  {fired} {DIM}[rule {}]{DIM:#}", fired.strength, fired.rule)?;
        }
    }
    if advice.neighbours.is_empty() {
        return writeln!(out, "\nNo precedents yet. `cbr learn` mines them from history.");
    }
    writeln!(out, "\n{BOLD}Closest precedents{BOLD:#}")?;
    write_precedents(out, &advice.neighbours, situation, weights)
}

/// One line with the time, the advice and the reason that decided.
pub fn write_line(out: &mut impl Write, advice: &Advice) -> io::Result<()> {
    if let Some(time) = advice.time {
        write!(out, "{DIM}{time:.0}{DIM:#} ")?;
    }
    write!(out, "{} ({})", headline(advice), standing(advice))?;
    if let Some(reason) = advice.reasons.first() {
        write!(out, " {}", printable(&reason.message))?;
    }
    writeln!(out)
}

fn headline(advice: &Advice) -> String {
    let Counts { current, recommended, .. } = advice.replicas;
    let (colour, verb) = match advice.action {
        Direction::ScaleUp => (Some(AnsiColor::Magenta), format!("scale up from {current} to")),
        Direction::ScaleDown => (Some(AnsiColor::Cyan), format!("scale down from {current} to")),
        Direction::Hold => (None, "hold at".to_owned()),
    };
    let style = BOLD.fg_color(colour.map(Into::into));
    format!("{}: {style}{verb} {}{style:#}", name(&advice.workload_id()), counted(recommended, "replica"))
}

/// How the SLA stands, and what the advice rests on.
fn standing(advice: &Advice) -> String {
    let mut parts = vec![advice.sla.map_or("SLA not measured".to_owned(), |state| format!("SLA {}", coloured(state)))];
    let source = match advice.basis {
        Basis::Cases => Some("precedent"),
        Basis::Fuzzy => Some("the fuzzy rules"),
        Basis::None => None,
    };
    if let Some(source) = source {
        parts.push(format!("from {source}, confidence {:.2}", advice.confidence));
        if advice.replicas.unguarded != advice.replicas.recommended {
            parts.push(format!("{} before the guards", advice.replicas.unguarded));
        }
    }
    if let Some(owner) = &advice.autoscaler {
        let wish = owner.desired.map_or("owns the count".to_owned(), |desired| format!("wants {desired}"));
        parts.push(format!("{} {} {wish}", printable(&owner.kind), printable(&owner.name)));
    }
    parts.join("; ")
}

fn write_precedents(
    out: &mut impl Write,
    neighbours: &[Neighbour],
    situation: &Situation,
    weights: &Weights,
) -> io::Result<()> {
    let zone = situation.time_zone.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or(TimeZone::UTC);
    let leads: Vec<_> = neighbours.iter().map(|neighbour| [when(neighbour, &zone), action(neighbour.action)]).collect();
    let [when_width, action_width] =
        [0, 1].map(|column| leads.iter().map(|lead| lead[column].len()).max().unwrap_or(0));
    for (neighbour, [when, action]) in neighbours.iter().zip(&leads) {
        write!(out, "  {when:when_width$}  {action:action_width$}  {}", outcome(&neighbour.outcome))?;
        let workload = WorkloadId { cluster: neighbour.cluster.clone(), name: neighbour.workload.clone() };
        if workload != situation.workload_id() && neighbour.origin != Origin::Simulated {
            write!(out, ", for {}", name(&workload))?;
        }
        let (id, likeness) = (printable(&neighbour.id), likeness(neighbour, situation, weights));
        writeln!(out, "  {DIM}[{id}]{DIM:#}\n      {DIM}{likeness}{DIM:#}")?;
    }
    Ok(())
}

fn when(neighbour: &Neighbour, zone: &TimeZone) -> String {
    match (neighbour.origin, neighbour.time) {
        // The date of something that never happened would only mislead.
        (Origin::Simulated, _) => "simulated".to_owned(),
        (_, Some(time)) => time.to_zoned(zone.clone()).strftime("%a %Y-%m-%d %H:%M %Z").to_string(),
        (_, None) => "undated".to_owned(),
    }
}

fn action(Action { from, to, by }: Action) -> String {
    let change = if from == to { format!("held {to}") } else { format!("{from} -> {to}") };
    if from == to || by == Actor::Unknown { change } else { format!("{change} by {by}") }
}

fn outcome(outcome: &Outcome) -> String {
    let verdict = outcome.sla.map(|state| coloured(state) + if outcome.proxy { " by CPU" } else { "" });
    let measured = outcome.latency.map(|latency| latency.to_string()).or(outcome.cpu.map(|cpu| format!("{cpu} CPU")));
    let violations = || outcome.violation_rate.map(|rate| format!("{rate} over the limit"));
    let result: Vec<_> = [verdict, measured.or_else(violations)].into_iter().flatten().collect();
    let load = outcome.requests_per_second.map(|rate| format!(" at {rate} requests/s"));
    result.join(", ") + &load.unwrap_or_default()
}

fn likeness(neighbour: &Neighbour, situation: &Situation, weights: &Weights) -> String {
    // The words for distances hold on the default scale only.
    let nearness = match neighbour.osim {
        _ if *weights != Weights::default() => "",
        osim if osim <= CLOSE => " (close)",
        osim if osim > DISTANT => " (distant)",
        _ => "",
    };
    let Likeness { alike, unlike } = Likeness::of(&neighbour.terms, situation, weights);
    let listed = |lead: &str, respects: &[&str], most: usize| match respects {
        [] => String::new(),
        _ => format!("; {lead} in {}", respects[..most.min(respects.len())].join(", ")),
    };
    let (alike, unlike) = (listed("alike", &alike, ALIKE_SHOWN), listed("not alike", &unlike, UNLIKE_SHOWN));
    format!("osim {:.3}{nearness}{alike}{unlike}", neighbour.osim)
}

fn coloured(state: SlaState) -> String {
    let colour = match state {
        SlaState::Green => AnsiColor::Green,
        SlaState::Yellow => AnsiColor::Yellow,
        SlaState::Red => AnsiColor::Red,
    };
    let style = colour.on_default();
    format!("{style}{state}{style:#}")
}

fn name(workload: &WorkloadId) -> String {
    printable(&workload.to_string()).into_owned()
}

//! The short forms in which all views write values. Users' text passes through [`safe`].

use jiff::Timestamp;
use ratatui::text::Span;

use super::theme::{self, FAINT};
use crate::advice::Direction;
use crate::case::{Action, Case, Origin};
use crate::situation::{Situation, SlaState};
use crate::text::printable;
use crate::units::{Amount, Percent, Seconds};

/// Stands for a value that is not known.
pub const UNKNOWN: &str = "–";

pub fn safe(text: &str) -> String {
    printable(text).into_owned()
}

pub fn workload(situation: &Situation) -> String {
    safe(&situation.workload_id().to_string())
}

pub fn known(value: Option<impl ToString>) -> String {
    value.map_or_else(|| UNKNOWN.to_owned(), |value| value.to_string())
}

/// A number in at most five cells: 950, 1.25k, 12M.
pub fn number(value: f64) -> String {
    let prefixes = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, prefix) = prefixes.into_iter().find(|(size, _)| value >= *size).unwrap_or((1.0, ""));
    format!("{}{prefix}", Amount((value / size * 1000.0).round() / 1000.0))
}

pub fn rate(requests: Option<Amount>) -> String {
    known(requests.map(|rate| number(rate.0)))
}

pub fn requests(rate: Amount) -> String {
    format!("{} req/s", number(rate.0))
}

/// A duration in its largest whole unit.
pub fn age(Seconds(seconds): Seconds) -> String {
    let units = [(86_400.0, 'd'), (3600.0, 'h'), (60.0, 'm')];
    let (size, unit) = units.into_iter().find(|(size, _)| seconds >= *size).unwrap_or((1.0, 's'));
    format!("{}{unit}", (seconds / size) as u64)
}

pub fn time(time: Option<Timestamp>, format: &str) -> String {
    known(time.map(|time| time.strftime(format)))
}

/// When a case happened. The date of a simulated one would only mislead.
pub fn when(case: &Case, format: &str) -> String {
    if case.origin == Origin::Simulated { "simulated".to_owned() } else { time(case.situation.time, format) }
}

pub fn state(state: Option<SlaState>) -> Span<'static> {
    state.map_or(Span::styled("○ no SLA", FAINT), |state| {
        let (mark, style) = theme::of_state(state);
        Span::styled(format!("{mark} {state}"), style)
    })
}

/// The count that a change leads to, with its direction.
pub fn target(from: u32, to: u32) -> Span<'static> {
    let (mark, style) = theme::of_direction(Direction::between(from, to));
    Span::styled(format!("{mark} {to}"), style)
}

pub fn action(Action { from, to, .. }: Action) -> Span<'static> {
    let text = if from == to { format!("held {to}") } else { format!("{from} → {to}") };
    Span::styled(text, theme::of_direction(Direction::between(from, to)).1)
}

pub fn latency(situation: &Situation) -> String {
    known(situation.latency_sla().and_then(|sla| sla.value))
}

pub fn cpu(situation: &Situation) -> String {
    percent(situation.container.cpu_percent())
}

pub fn percent(share: Option<Percent>) -> String {
    known(share.map(|share| format!("{:.0}%", share.0)))
}

//! The phrases that reasons share.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::reuse::is_own;
use crate::advice::LoadUnit;
use crate::case::{Case, Origin};
use crate::situation::{Situation, SlaState};
use crate::text::counted;
use crate::units::Amount;

pub fn load_text(load: f64, unit: LoadUnit) -> String {
    format!("{} {unit}", Amount(load))
}

/// "20 Nov", on the workload's calendar.
pub fn day_text(time: Timestamp, situation: &Situation) -> String {
    time.to_zoned_datetime(situation.zone().unwrap_or(TimeZone::UTC)).strftime("%-d %b").to_string()
}

/// "On 20 Nov, 3 -> 5 replicas turned the SLA green at 60 requests/s each", for a case that held.
pub fn story(case: &Case, situation: &Situation) -> String {
    let Case { situation: then, action, outcome, .. } = case;
    let own = is_own(case, situation);
    let opening = match then.time {
        _ if case.origin == Origin::Simulated => "In a simulated case".to_owned(),
        Some(time) if own => format!("On {}", day_text(time, situation)),
        Some(time) => format!("For {} on {}", then.workload_id(), day_text(time, situation)),
        None => format!("In case {}", case.id),
    };
    let counts = if action.from == action.to {
        counted(action.to, "replica")
    } else {
        format!("{} -> {} replicas", action.from, action.to)
    };
    let result = match (then.sla_state(), outcome.sla) {
        _ if outcome.proxy => "had CPU to spare",
        (Some(SlaState::Red), Some(SlaState::Green)) => "turned the SLA green",
        _ => "held the SLA",
    };
    let ready = f64::from(outcome.ready.unwrap_or(action.to).max(1));
    let pressure = match (outcome.requests_per_second.or(then.load.requests_per_second).filter(|_| own), outcome.cpu) {
        (Some(requests), _) => format!(" at {} each", load_text(requests.0 / ready, LoadUnit::RequestsPerSecond)),
        (None, Some(cpu)) => format!(" at {cpu} CPU"),
        (None, None) => String::new(),
    };
    format!("{opening}, {counts} {result}{pressure}")
}

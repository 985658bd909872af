//! One line on how the workload stands, so that the reader can check the advice against it.

use super::cpu_text;
use crate::situation::{Situation, Sla, SlaKind, SlaState};
use crate::units::{Amount, Seconds};

/// Metrics always lag a little.
const NOTABLE_AGE: Seconds = Seconds(60.0);

/// "p99 310ms against 250ms, 92% CPU, 410 requests/s (103 each)"; empty where nothing is measured.
pub fn describe(situation: &Situation) -> String {
    let Situation { replicas, load, container, .. } = situation;
    let serving = replicas.serving();
    let rate = load.requests_per_second.map(|rate| match serving {
        0 | 1 => format!("{rate} requests/s"),
        _ => format!("{rate} requests/s ({} each)", Amount(rate.0 / f64::from(serving))),
    });
    let worst_state = situation.sla_state();
    let worst = situation.slas().filter(|sla| sla.state() == worst_state).find_map(promise);
    let parts = [
        worst,
        container.cpu_percent().map(cpu_text).or(container.usage.cpu.map(|cpu| format!("{cpu} CPU each"))),
        container.throttled.filter(|share| share.0 > 0.0).map(|share| format!("{share} throttled")),
        rate,
        load.error_rate.filter(|share| share.0 > 0.0).map(|share| format!("{share} errors")),
        load.backlog.map(|backlog| format!("backlog {backlog}")),
        (serving != replicas.current).then(|| format!("{serving} of {} ready", replicas.current)),
        situation.data_age.filter(|age| *age > NOTABLE_AGE).map(|age| format!("measured {age} ago")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn promise(sla: &Sla) -> Option<String> {
    let percentile = sla.percentile.filter(|_| sla.kind == SlaKind::Latency);
    let name = percentile.map_or_else(|| sla.kind.to_string(), |percentile| format!("p{}", percentile.0));
    // A value within its limit would belie a colour that the violation rate gave.
    let by_value = Sla { state: None, violation_rate: None, ..*sla }.state();
    match (sla.value.zip(sla.limit).filter(|_| by_value == sla.state()), sla.violation_rate, sla.state()) {
        (Some((value, limit)), ..) => Some(format!("{name} {value} against {limit}")),
        (None, Some(rate), _) => Some(format!("{rate} over the {name} limit")),
        (None, None, Some(state)) => (state != SlaState::Green).then(|| format!("{name} {state}")),
        (None, None, None) => sla.value.map(|value| format!("{name} {value} with no `limit` to judge it by")),
    }
}

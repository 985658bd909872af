//! The report of one workload's backtest.

use maud::{Html, html};

use super::chart::{Colour, Line, Mark, TimeChart, cost_chart};
use super::{page, table};
use crate::advice::Neighbour;
use crate::backtest::{Backtest, Contender, Difference};
use crate::case::Origin;
use crate::simulation::{STEP, Step};
use crate::text::counted;
use crate::units::{Amount, Seconds};

const MINUTE: &str = "%Y-%m-%d %H:%M";
/// The precedents that are listed for each difference.
const PRECEDENTS: usize = 3;

/// The whole page, with the HPA's `patch` if there is one.
pub fn render(backtest: &Backtest, patch: Option<&str>) -> String {
    let body = html! {
        p.quiet { @if let Some(sla) = backtest.sla { "SLA " (sla) ". " } (backtest.periods()) }
        p.headline.doubtful[backtest.saving.is_none()] { (backtest.headline()) }
        (policies(backtest))
        h2 { "Over time" }
        (over_time(backtest))
        h2 { "Cost against violations" }
        p.quiet { "Lower and further left is better. Shares under 0.01% are drawn at 0.01%." }
        (cost_against_violations(backtest))
        h2 { "The largest differences" }
        (differences(backtest))
        @if let Some(patch) = patch {
            h2 { "If you keep your HPA" }
            p { "These settings were chosen on the earlier history. The row “proposed HPA” checks them on the later." }
            pre { (patch) }
        }
        h2 { "The model" }
        p { "Latency at a count that never ran is modelled from this history, apart from the advisor's own estimates." }
        (model_notes(backtest))
    };
    page(&format!("Backtest of {}", backtest.workload), &body)
}

/// The table of each policy's results.
pub(super) fn policies(backtest: &Backtest) -> Html {
    let (header, rows) = backtest.table();
    table(header, 1..5, rows)
}

pub(super) fn model_notes(backtest: &Backtest) -> Html {
    html! { ul { @for note in backtest.model_notes() { li { (note) } } } }
}

/// Charts of load, replicas and latency.
pub(super) fn over_time(backtest: &Backtest) -> Html {
    let timeline = &backtest.timeline;
    let time = |step: usize| backtest.scored_from + STEP.duration() * step as u32;
    let line = |name: &str, colour, values: &mut dyn Iterator<Item = f64>| Line {
        name: name.to_owned(),
        colour,
        points: values.enumerate().map(|(step, value)| (time(step), value)).collect(),
    };
    let count = |step: &Step| if step.rate.is_nan() { f64::NAN } else { f64::from(step.replicas) };
    let chart = |title: &str, lines| TimeChart {
        title: title.to_owned(),
        period: backtest.scored_from..backtest.to,
        label: |value| Amount(value).to_string(),
        limit: None,
        lines,
    };
    let load =
        if backtest.model.has_request_rate { "Requests a second" } else { "CPU, in percent of one replica's request" };
    let load = chart(load, vec![line("observed", Colour::GREY, &mut timeline.actual.iter().map(|step| step.rate))]);
    let ran = line("what ran", Colour::GREY, &mut timeline.actual.iter().map(count));
    let replicas = chart("Replicas", vec![ran, line("cbr", Colour::BLUE, &mut timeline.advised.iter().map(count))]);
    let latency = backtest.sla.filter(|_| !timeline.observed_latency.is_empty()).map(|sla| {
        let observed =
            Line { name: "observed".to_owned(), colour: Colour::GREY, points: timeline.observed_latency.clone() };
        let modelled = line("modelled under cbr", Colour::BLUE, &mut timeline.advised_latency.iter().copied());
        TimeChart {
            label: |value| Seconds(value).to_string(),
            limit: sla.limit.map(|limit| limit.value),
            ..chart("Latency", vec![observed, modelled])
        }
    });
    html! {
        @for chart in [load, replicas].iter().chain(&latency) { (chart.render()) }
        p.quiet { "Times are in UTC. Each point is the mean of its interval, so brief peaks look lower than they were." }
    }
}

/// Each policy on the plane of replica-hours and violations.
pub(super) fn cost_against_violations(backtest: &Backtest) -> Html {
    let colour = |policy| match policy {
        Contender::Actual => Colour::GREY,
        Contender::Cbr => Colour::BLUE,
        Contender::Fhs => Colour::PINK,
        Contender::StockHpa => Colour::ORANGE,
        Contender::ProposedHpa => Colour::GREEN,
        Contender::TunedHpa => Colour::SKY,
        Contender::Agent => Colour::BROWN,
    };
    let marks = backtest.policies.iter().map(|entry| Mark {
        name: entry.policy.to_string(),
        colour: colour(entry.policy),
        at: (entry.replica_hours, entry.violation_share),
    });
    cost_chart(&marks.collect::<Vec<_>>(), &backtest.stock_hpa_curve, backtest.allowance)
}

/// The moments at which the advice differed most, each with its reasons and precedents.
pub(super) fn differences(backtest: &Backtest) -> Html {
    let header = ["Precedent", "Replicas", "Requests/s", "CPU", "Latency", "SLA", "Origin"];
    html! {
        @if backtest.differences.is_empty() { p { "The advice never differed from what ran." } }
        @for Difference { time, ran, advice } in &backtest.differences {
            h3 { (time.strftime(MINUTE)) ": " (counted(advice.replicas.recommended, "replica")) " advised where " (ran) " ran" }
            ul { @for reason in &advice.reasons { li { (reason.message) } } }
            @if !advice.neighbours.is_empty() {
                (table(header, 1..5, advice.neighbours.iter().take(PRECEDENTS).map(|case| precedent(case, backtest))))
            }
        }
    }
}

fn precedent(case: &Neighbour, backtest: &Backtest) -> [String; 7] {
    fn cell(value: Option<impl ToString>) -> String {
        value.map_or_else(|| "–".to_owned(), |value| value.to_string())
    }
    let Neighbour { action, outcome, .. } = case;
    // A case from the replayed part is the advisor's own doing on the model.
    let is_modelled = case.time.is_some_and(|time| time >= backtest.scored_from) && case.origin == Origin::Observed;
    [
        cell(case.time.map(|time| time.strftime(MINUTE))),
        if action.from == action.to {
            format!("held {}", action.to)
        } else {
            format!("{} → {}", action.from, action.to)
        },
        cell(outcome.requests_per_second),
        cell(outcome.cpu),
        cell(outcome.latency),
        cell(outcome.sla),
        if is_modelled { "modelled".to_owned() } else { case.origin.to_string() },
    ]
}

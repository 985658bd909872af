//! A situation as a tree of node, container and services, and a case's action and outcome.

use ratatui::text::{Line, Span};

use crate::case::{Actor, Case};
use crate::dashboard::theme::{ACCENT, FAINT, STRONG};
use crate::dashboard::widgets::Branch;
use crate::dashboard::words::{self, safe};
use crate::situation::{Resources, Service, Situation, Sla, Utilization};
use crate::text::counted;

/// A kind of thing with those of its facts that are known.
fn labelled(label: &'static str, facts: impl IntoIterator<Item = Option<String>>) -> Line<'static> {
    let facts: Vec<_> = facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect();
    let facts = if facts.is_empty() { Span::styled("unknown", FAINT) } else { Span::raw(facts.join(", ")) };
    Line::from(vec![Span::styled(label, ACCENT), " ".into(), facts])
}

/// The situation of `case`, and then its story.
pub fn case(case: &Case) -> Vec<Line<'static>> {
    situation(&case.situation).into_iter().chain(story(case)).collect()
}

/// What was done, and how it turned out.
pub fn story(Case { action, outcome, .. }: &Case) -> [Line<'static>; 2] {
    let by = if action.by == Actor::Unknown { String::new() } else { format!(" by {}", action.by) };
    let measured = [
        outcome.proxy.then(|| "by CPU".to_owned()),
        outcome.latency.map(|latency| latency.to_string()),
        outcome.requests_per_second.map(words::requests),
        outcome.cpu.map(|cpu| format!("cpu {:.0}%", cpu.0)),
        outcome.violation_rate.filter(|rate| rate.0 >= 1e-4).map(|rate| format!("{rate} late")),
    ];
    let mut result = Line::from(vec![Span::styled("outcome ", STRONG), words::state(outcome.sla)]);
    result.extend(measured.into_iter().flatten().map(|fact| format!(", {fact}").into()));
    [Line::from(vec![Span::styled("action  ", STRONG), words::action(*action), by.into()]), result]
}

pub fn size(Resources { cpu, memory, .. }: Resources) -> Option<String> {
    let parts: Vec<_> =
        [cpu.map(|cpu| cpu.to_string()), memory.map(|memory| memory.to_string())].into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join("/"))
}

pub fn usage(utilization: Utilization) -> Option<String> {
    let named = ["cpu", "mem", "disk", "net"].into_iter().zip(utilization.values());
    let parts: Vec<_> = named.filter_map(|(name, used)| Some(format!("{name} {:.0}%", used?.0))).collect();
    (!parts.is_empty()).then(|| parts.join(" "))
}

pub fn container_use(situation: &Situation) -> Option<String> {
    usage(Utilization { cpu: situation.container.cpu_percent(), ..situation.container.utilization })
}

pub fn situation(situation: &Situation) -> Vec<Line<'static>> {
    let Situation { node, container, load, replicas, services, pending, .. } = situation;
    let demand = [
        Some(counted(replicas.current, "replica")),
        replicas.ready.filter(|ready| *ready != replicas.current).map(|ready| format!("{ready} ready")),
        load.requests_per_second.map(words::requests),
        load.backlog.map(|backlog| format!("backlog {}", words::number(backlog.0))),
    ];
    let names = [&container.name, &container.type_name].map(|name| name.as_deref().map(safe));
    let facts = names.into_iter().chain([size(container.resources), container_use(situation)]);
    let container = Branch(labelled("container", facts), services.iter().map(service).collect());
    let facts = [node.type_name.as_deref().map(safe), size(node.resources), usage(node.utilization)];
    let waiting = pending.iter().map(|request| Branch::leaf(labelled("pending", [Some(safe(&request.name))])));
    let node = Branch(labelled("node", facts), [container].into_iter().chain(waiting).collect());
    [vec![labelled("running", demand)], node.lines()].concat()
}

fn service(service: &Service) -> Branch {
    let facts = [Some(safe(&service.name)), service.users.map(|users| counted(users, "user"))];
    let kinds = service.characteristics.iter().map(|characteristic| Some(characteristic.to_string()));
    Branch(labelled("service", facts.into_iter().chain(kinds)), service.slas.iter().map(sla).collect())
}

fn sla(sla: &Sla) -> Branch {
    let state = if sla.state().is_some() { words::state(sla.state()) } else { Span::styled("○ not measured", FAINT) };
    let value = sla.value.map_or_default(|value| format!(" at {value}"));
    Branch::leaf(vec![format!("{sla} ").into(), state, value.into()])
}

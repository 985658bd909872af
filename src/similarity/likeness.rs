//! What a precedent has in common with a situation, in words.

use super::features::load_per_replica;
use super::weights::{Scale, Terms, Weights};
use crate::situation::{Resources, Situation, Utilization};

/// The words for a term, its field, the greatest unweighted distance that is near, and whether it is stated.
type Respect = (&'static str, fn(&Terms) -> f64, f64, bool);

/// The respects in which a case resembles a situation, and those in which it does not.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Likeness {
    /// The weightiest first.
    pub alike: Vec<&'static str>,
    /// Different, or known on one side only; the furthest first.
    pub unlike: Vec<&'static str>,
}

impl Likeness {
    /// Reads the `terms` of a case. What the situation does not state is no likeness, though its term is zero.
    pub fn of(terms: &Terms, situation: &Situation, weights: &Weights) -> Self {
        let Situation { node, container, .. } = situation;
        let is_placed = |name: &Option<String>, resources| name.is_some() || resources != Resources::default();
        let use_is_near = if weights.scale == Scale::Paper { 15.0 } else { 0.27 };
        let container_use_is_known =
            container.utilization != Utilization::default() || container.cpu_percent().is_some();
        let respects: [Respect; 10] = [
            ("SLA state", |terms| terms.sla_violations, 0.0, situation.sla_state().is_some()),
            ("utilization", |terms| terms.container_utilization, use_is_near, container_use_is_known),
            ("load per replica", |terms| terms.load, 0.15, load_per_replica(situation).is_some()),
            ("replica count", |terms| terms.replicas, 0.15, true),
            ("time of day", |terms| terms.time_of_day, 0.125, situation.time.is_some()),
            ("container size", |terms| terms.container_type, 0.1, is_placed(&container.type_name, container.resources)),
            ("node type", |terms| terms.node_type, 0.1, is_placed(&node.type_name, node.resources)),
            ("node use", |terms| terms.node_utilization, use_is_near, node.utilization != Utilization::default()),
            ("kind of service", |terms| terms.characteristics, 0.0, !situation.services.is_empty()),
            ("pending requests", |terms| terms.pending, 0.0, !situation.pending.is_empty()),
        ];
        let (mut alike, mut unlike) = (Vec::new(), Vec::new());
        for (words, term, near, is_stated) in respects {
            let (distance, weight) = (term(terms), term(&weights.terms));
            if distance > near * weight {
                unlike.push((words, distance));
            } else if is_stated && weight > 0.0 {
                alike.push((words, weight));
            }
        }
        let greatest_first = |mut list: Vec<(_, f64)>| {
            list.sort_by(|a, b| b.1.total_cmp(&a.1));
            list.into_iter().map(|(words, _)| words).collect()
        };
        Self { alike: greatest_first(alike), unlike: greatest_first(unlike) }
    }
}

//! A situation as a point, for the peers that know Euclidean distance only.
//!
//! Each coordinate is scaled as the default osim scales it, so they look for much the same
//! neighbours, and a tree gains as much from the weights as cbr's does.

use std::f64::consts::{PI, TAU};

use cbr::similarity::Weights;
use cbr::situation::{Situation, SlaState, Utilization};
use cbr::taxonomy::{Place, Taxonomies};

pub const DIMENSIONS: usize = 30;

/// The first coordinate is the workload.
pub type Point = [f32; DIMENSIONS];

pub fn embed(situation: &Situation, workload: usize, taxonomies: &Taxonomies) -> Point {
    let weights = *Weights::default().terms();
    let placed = |place: Option<Place>| {
        place.map_or([0.0; 2], |place| {
            [place.cores.map_or(0.0, f64::log2) / 8.0, f64::from(place.specialization as u8) / 32.0]
        })
    };
    let used = |utilization: Utilization| {
        let points = utilization.values().map(|percent| percent.map_or(0.0, |percent| percent.0));
        [points[0] * 0.01, points[1] * 0.002, points[2] * 0.0005, points[3] * 0.001]
    };
    let [red, yellow] = [SlaState::Red, SlaState::Yellow].map(|state| situation.sla_counts(state).map(f64::from));
    let rate = situation.load.requests_per_second.map_or(0.0, |rate| rate.0);
    let clock = TAU * situation.time.map_or(0, jiff::Timestamp::as_second) as f64 / 86_400.0;
    let terms: [(f64, &[f64]); 11] = [
        (weights.workload, &[0.8 * workload as f64]),
        (weights.node_type, &placed(taxonomies.node(&situation.node))),
        (weights.node_utilization, &used(situation.node.utilization)),
        (weights.container_type, &placed(taxonomies.container(&situation.container))),
        (weights.container_utilization, &used(situation.container.utilization)),
        (weights.characteristics, &situation.characteristic_counts().map(|count| 0.5 * f64::from(count))),
        (weights.sla_violations, &std::array::from_fn::<_, 7, _>(|kind| red[kind] + 0.5 * yellow[kind])),
        (weights.pending, &[0.2 * situation.pending.len() as f64]),
        (weights.load, &[(rate / f64::from(situation.replicas.serving().max(1)) + 0.01).log2() / 2.0]),
        (weights.replicas, &[f64::from(situation.replicas.current + 1).log2() / 3.0]),
        (weights.time_of_day, &[clock.cos() / PI, clock.sin() / PI]),
    ];
    let scaled = terms.iter().flat_map(|(weight, values)| values.iter().map(move |value| (weight * value) as f32));
    scaled.collect::<Vec<_>>().try_into().expect("the terms have this many coordinates")
}

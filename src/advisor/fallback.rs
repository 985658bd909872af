//! The fuzzy controller's answer, for when precedent has none.

use super::Tuning;
use super::proposal::{Proposal, whole_replicas};
use super::reading::Reading;
use super::verdict::PROXY_CPU;
use crate::advice::{Basis, ReasonCode};
use crate::fuzzy::{Inputs, Rules, normalize};
use crate::situation::{MAX_REPLICAS, Situation};
use crate::text::counted;
use crate::units::Percent;

const CONFIDENCE: f64 = 0.3;
/// The controller's largest step, as a part of the fleet, so that it moves 4 and 400 replicas alike.
const LARGEST_STEP: f64 = 0.6;

/// `None` where there is no CPU percentage for the controller to go by. `why_not_cases` starts the reason.
pub fn propose(
    situation: &Situation,
    reading: &Reading,
    rules: &Rules,
    tuning: &Tuning,
    why_not_cases: &str,
) -> Option<Proposal> {
    let cpu = reading.cpu?;
    let of_ceiling = situation
        .container
        .resources
        .cpu
        .zip(tuning.cpu_ceiling)
        .map_or(1.0, |(request, ceiling)| request.0 / ceiling.0);
    // Replicas that are on their way will share the load.
    let demand = cpu / 100.0 * of_ceiling * f64::from(reading.serving);
    let replicas = reading.current.max(1);
    let x_cpu = normalize(demand, replicas, 1.0);
    let packets = situation.load.packets_per_minute.zip(tuning.packet_ceiling);
    let x_packets = packets.map_or(x_cpu, |(packets, ceiling)| normalize(packets.0, replicas, ceiling.0));

    // The rules only hold a count steady in the middle of their range, so that is where the need goes.
    let need = demand.max(x_packets * f64::from(replicas)) * 100.0 / PROXY_CPU;
    let span = whole_replicas(2.0 * need - 1.0).max(2);
    let max_step = whole_replicas(LARGEST_STEP * need.max(replicas.into())).max(2);
    let inputs =
        Inputs { x_cpu, x_packets, replicas: replicas.min(span), min_replicas: 1, max_replicas: span, max_step };
    let mut inference = rules.infer(&inputs);
    let moved = (f64::from(replicas) + inference.delta).round().clamp(1.0, MAX_REPLICAS.into()) as u32;
    let count = moved.max(whole_replicas(need).min(replicas));
    inference.next = count;

    let message = format!(
        "{why_not_cases}, so the fuzzy controller answers: {} CPU on {} gives a change of {:+.1}.",
        Percent(cpu),
        counted(reading.serving, "replica"),
        inference.delta,
    );
    let proposal = Proposal {
        fuzzy: Some(inference),
        by_proxy: reading.sla.is_none(),
        ..Proposal::new(count, Basis::Fuzzy, CONFIDENCE)
    };
    Some(proposal.because(ReasonCode::Fuzzy, message))
}

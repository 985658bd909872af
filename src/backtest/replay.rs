//! The advisor's run: it learns from the earlier history, then steers the modelled service.

use jiff::Timestamp;
use serde::Serialize;

use super::model::FittedService;
use super::record::{Evidence, Record};
use crate::advice::Advice;
use crate::advisor::Memory;
use crate::advisory::{self, Advisory, Mined};
use crate::history::History;
use crate::simulation::{Reading, Scenario, Step};
use crate::situation::Situation;
use crate::units::Millicores;

/// The run is cut into this many parts, and each offers its largest difference.
const PARTS: usize = 14;
/// How many differences are kept.
const SHOWN: usize = 5;

/// A moment at which the advice differed much from what ran.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// When.
    pub time: Timestamp,
    /// The count that really ran.
    pub ran: u32,
    /// The advice, with its reasons and precedents.
    pub advice: Advice,
}

/// Mines the history before the scenario into `advisory`, as `cbr learn` would, and runs the loop from there.
pub(super) fn replay(
    history: &History,
    record: &Record,
    scenario: &Scenario<FittedService>,
    actual: &[Step],
    mut advisory: Advisory,
) -> Result<(Vec<Step>, Vec<Difference>), advisory::Error> {
    let (memory, cases) = history.before(scenario.demand.start).mine(advisory.advisor(), &Memory::default());
    advisory.learn(vec![Mined { workload: history.workload(), memory, cases }])?;

    let mut failure = None;
    let mut largest: [(f64, Option<Difference>); PARTS] = Default::default();
    let mut steps = actual.iter().enumerate();
    let run = scenario.record(&mut |reading: &Reading| {
        let mut situation = reading.situation();
        hide_unmeasured(&mut situation, record);
        let advice = advisory.step(&situation).map_err(|error| failure = Some(error));
        let (Some((index, real)), Ok(advice)) = (steps.next(), advice) else {
            return reading.current;
        };
        let advised = advice.replicas.recommended;
        // Among equal differences, advice that moves says more than advice that holds.
        let size = f64::from(advised.abs_diff(real.replicas)) * if advised == reading.current { 1.0 } else { 1.25 };
        let best = &mut largest[index * PARTS / actual.len()];
        if size > best.0 && real.rate > 0.0 && situation.data_age.is_some() {
            let time = scenario.demand.time_of(index);
            *best = (size, Some(Difference { time, ran: real.replicas, advice }));
        }
        advised
    });
    failure.map_or(Ok(()), Err)?;
    largest.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok((run, largest.into_iter().filter_map(|(_, difference)| difference).take(SHOWN).collect()))
}

/// Leaves the advisor only the kinds of measurement that the history has, as it would have them live.
fn hide_unmeasured(situation: &mut Situation, record: &Record) {
    situation.load.error_rate = None;
    if !record.has_rate {
        situation.load.requests_per_second = None;
    }
    if let Some(request) = record.assumed_request {
        let percent = situation.container.utilization.cpu.take();
        situation.container.usage.cpu = percent.map(|percent| Millicores(percent.0 / 100.0 * request.0));
    }
    for sla in situation.services.iter_mut().flat_map(|service| &mut service.slas) {
        sla.value = sla.value.filter(|_| record.has_latency);
        sla.violation_rate = sla.violation_rate.filter(|_| record.evidence == Evidence::ViolationRate);
    }
}

//! The count that learnt capacity and the outlook call for, and its explanation.

use super::capacity::Curve;
use super::outlook::{Forecast, Outlook};
use super::plan::Costs;
use super::proposal::{Proposal, whole_replicas};
use super::reading::{LIGHT_CPU, Reading, SATURATED_CPU};
use super::reuse::is_own;
use super::verdict::{Verdict, Yardstick};
use super::wording::{load_text, story};
use crate::advice::{Basis, LoadUnit, Plan, ReasonCode};
use crate::similarity::Precedent;
use crate::situation::Situation;
use crate::text::counted;
use crate::units::{Amount, Percent, Seconds};

/// Replicas are not planned to sit on the very edge of the SLA.
const HEADROOM: f64 = 1.01;
/// CPU is noisy, and part of it is not spent on requests.
const CPU_LEEWAY: f64 = 1.15;

/// The answers to the two questions: what one replica carries, and what load comes next.
#[derive(Debug)]
pub struct Provision<'a> {
    pub unit: LoadUnit,
    pub load: f64,
    pub curve: Curve,
    pub yardstick: Yardstick,
    pub forecast: Forecast,
    /// What the forecast rests on, where more than the last few minutes are known.
    pub outlook: Option<&'a Outlook>,
    pub ceiling: Option<f64>,
    pub price: f32,
    /// The minutes before this one were observed.
    pub in_loop: bool,
}

impl Provision<'_> {
    pub fn costs(&self) -> Costs<'_> {
        Costs::new(&self.curve, &self.forecast, self.ceiling, self.price)
    }

    pub fn propose(&self, situation: &Situation, reading: &Reading, precedents: &[Precedent]) -> Proposal {
        let Self { unit, load, curve, .. } = *self;
        // A load that is here has to be served, however soon it may ebb. Only the loop, which has
        // seen it rise, may leave a spike unanswered that will be over before new replicas are ready.
        let need = whole_replicas(curve.replicas_for(load * HEADROOM));
        let least = if self.in_loop && !reading.is_broken() { need.min(reading.current) } else { need };
        let by_load = self.costs().cheapest().max(least);
        let count = by_load.max(self.fewest_by_cpu(reading).min(reading.current));
        let plan = Plan {
            unit,
            load,
            expected_load: self.forecast.quantile(0.9),
            capacity: curve.capacity_of(count) / f64::from(count),
        };
        let evidence = f64::from(curve.minutes / (curve.minutes + 20.0));
        let confidence =
            0.95 * evidence * if curve.bracketed { 1.0 } else { 0.7 } * if self.outlook.is_some() { 1.0 } else { 0.85 };
        let proposal = Proposal {
            plan: Some(plan),
            fullness: curve.bracketed.then(|| load / curve.capacity_of(reading.serving.max(1))),
            foreseen: self.outlook.is_some(),
            by_proxy: self.yardstick == Yardstick::Proxy,
            ..Proposal::new(count, Basis::Cases, confidence)
        };
        let precedent = self.capacity_reason(&plan, count, situation, precedents);
        match reading.cpu.filter(|_| count > by_load) {
            Some(cpu) => {
                let message = format!(
                    "{precedent} But at {} CPU the replicas are busier than that load used to make them, so {count} stay.",
                    Percent(cpu)
                );
                Proposal { confidence: confidence / 2.0, fullness: None, ..proposal }
                    .because(ReasonCode::Precedent, message)
            }
            None => proposal
                .because(ReasonCode::Precedent, precedent)
                .because(ReasonCode::Outlook, self.outlook_reason(&plan, count)),
        }
    }

    /// Fewer replicas than this would clearly need more CPU than a full one does, whatever the request rate says.
    fn fewest_by_cpu(&self, reading: &Reading) -> u32 {
        let full = self.curve.full_cpu().map_or(SATURATED_CPU, f64::from).max(LIGHT_CPU);
        reading.cpu.map_or(1, |cpu| whole_replicas(f64::from(reading.serving) * cpu / (CPU_LEEWAY * full)))
    }

    fn capacity_reason(&self, plan: &Plan, count: u32, situation: &Situation, precedents: &[Precedent]) -> String {
        let mut cases = precedents.iter().map(|precedent| &*precedent.case);
        let held = cases.find(|case| {
            is_own(case, situation) && Verdict::by_outcome(case).is_some_and(|verdict| !verdict.is_broken())
        });
        let example = held.map_or_default(|case| format!("{}. ", story(case, situation)));
        let observed = Seconds(f64::from(self.curve.minutes.round()) * 60.0);
        let capacity = load_text(plan.capacity, plan.unit);
        let finding = if self.curve.bracketed {
            format!("the SLA tended to break above {capacity} for each replica")
        } else {
            format!(
                "one replica carried {}, which suggests up to {capacity}",
                Amount(self.curve.proven_for(count) / f64::from(count))
            )
        };
        let need = whole_replicas(self.curve.replicas_for(plan.load));
        format!(
            "{example}In {observed} of evidence {finding}, so {} needs {}.",
            load_text(plan.load, plan.unit),
            counted(need, "replica")
        )
    }

    fn outlook_reason(&self, plan: &Plan, count: u32) -> String {
        let (expected, replicas) = (load_text(plan.expected_load, plan.unit), counted(count, "replica"));
        let course = if plan.expected_load < plan.load { "fell to under" } else { "stayed under" };
        match self.outlook {
            Some(Outlook { horizon, moments, .. }) => format!(
                "Among {moments} past minutes, 9 in 10 like this one {course} {expected} for the next {}; with the rare ones weighed in, {replicas} will do.",
                counted(*horizon, "minute"),
            ),
            None => format!(
                "With too little history for an outlook, load is taken to stay under {expected}; {replicas} will do."
            ),
        }
    }
}

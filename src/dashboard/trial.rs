//! What if: a situation under another load, replica count or weights.

use super::snapshot::Subject;
use crate::advice::{Advice, LoadUnit};
use crate::advisor::{CurvePoint, MemorySummary};
use crate::similarity::{Precedent, Weights};
use crate::situation::{MAX_REPLICAS, Situation, Sla, SlaKind};
use crate::units::{Seconds, Share};

/// Load moves in steps of this many percent, up to the most.
const LOAD_STEP: i32 = 10;
const MOST_LOAD: u32 = 1000;
/// Weights move in hundredths up to this many, and in steps of five beyond.
const FINE_WEIGHTS: i32 = 10;

/// One thing that can be changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Knob {
    Load,
    Replicas,
    /// The weight of the term with this place in osim.
    Weight(usize),
}

/// What has been changed.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Knobs {
    /// In percent of the real load.
    pub load: u32,
    pub replicas: Option<u32>,
    pub weights: Weights,
}

/// The advisor's answer to one situation.
#[derive(Debug, Clone)]
pub struct Answer {
    pub situation: Situation,
    pub advice: Advice,
    pub precedents: Vec<Precedent>,
}

/// The answers without and with the changes.
#[derive(Debug, Clone)]
pub struct Trial {
    pub subject: Subject,
    pub memory: MemorySummary,
    pub before: Answer,
    pub after: Answer,
}

impl Knobs {
    pub fn untouched(weights: Weights) -> Self {
        Self { load: 100, replicas: None, weights }
    }

    /// In the order in which they are shown.
    pub fn all(&self) -> Vec<Knob> {
        let weights = (0..self.weights.terms().named().len()).map(Knob::Weight);
        [Knob::Load, Knob::Replicas].into_iter().chain(weights).collect()
    }

    /// Turns `knob` by `steps`, for a workload that runs `current` replicas.
    pub fn turn(&mut self, knob: Knob, steps: i32, current: u32) {
        match knob {
            Knob::Load => self.load = self.load.saturating_add_signed(steps * LOAD_STEP).min(MOST_LOAD),
            Knob::Replicas => {
                let count = self.replicas.unwrap_or(current).saturating_add_signed(steps).clamp(1, MAX_REPLICAS);
                self.replicas = Some(count).filter(|count| *count != current);
            }
            Knob::Weight(term) => {
                let mut weights = self.weights.terms().named().map(|(_, weight)| weight);
                let hundredths = (weights[term] * 100.0).round() as i32;
                let step = if hundredths.saturating_add(steps) <= FINE_WEIGHTS { 1 } else { 5 };
                weights[term] = f64::from(hundredths.saturating_add(steps * step).max(0)) / 100.0;
                self.weights = self.weights.with_terms(weights.into());
            }
        }
    }

    /// `real` as it would look. CPU follows the load on each replica, and latency is read from what
    /// was learnt. What nothing predicts becomes unknown, since the measured value no longer holds.
    pub fn apply(&self, real: &Situation, memory: &MemorySummary) -> Situation {
        let mut supposed = real.clone();
        if self.load == 100 && self.replicas.is_none() {
            return supposed;
        }
        let Situation { replicas, load, container, .. } = &mut supposed;
        if let Some(count) = self.replicas {
            (replicas.current, replicas.ready, replicas.lost_readiness) = (count, Some(count), 0);
        }
        let factor = f64::from(self.load) / 100.0;
        let serving = f64::from(replicas.serving().max(1));
        let pressure = factor * f64::from(real.replicas.serving()) / serving;
        for amount in
            [&mut load.requests_per_second, &mut load.packets_per_minute, &mut load.backlog].into_iter().flatten()
        {
            amount.0 *= factor;
        }
        for percent in [&mut container.utilization.cpu, &mut container.utilization.network].into_iter().flatten() {
            percent.0 *= pressure;
        }
        container.usage.cpu.iter_mut().for_each(|millicores| millicores.0 *= pressure);
        (load.error_rate, container.throttled) = (None, None);

        let rate = load.requests_per_second.filter(|_| memory.unit == Some(LoadUnit::RequestsPerSecond));
        let mut expected = rate.and_then(|rate| expect(&memory.curve, rate.0 / serving));
        for sla in supposed.services.iter_mut().flat_map(|service| &mut service.slas) {
            let (latency, violation_rate) = expected.take_if(|_| sla.kind == SlaKind::Latency).unzip();
            *sla = Sla { state: None, value: latency.flatten().map(Into::into), violation_rate, ..*sla };
        }
        supposed
    }
}

/// The latency and violation rate at `load` on each replica, within the loads that were seen.
pub fn expect(curve: &[CurvePoint], load: f64) -> Option<(Option<Seconds>, Share)> {
    let [low, high] = curve.array_windows().find(|[low, high]| (low.load..=high.load).contains(&load))?;
    let between = |from: f64, to: f64| from + (to - from) * (load - low.load) / (high.load - low.load).max(1e-12);
    let latency = low.latency.zip(high.latency).map(|(from, to)| Seconds(between(from.0, to.0)));
    Some((latency, Share(between(low.violation_rate.0, high.violation_rate.0))))
}

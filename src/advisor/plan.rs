//! The count that minimizes replicas plus a price on expected violations, and that price.

use bincode::{Decode, Encode};

use super::capacity::Curve;
use super::demand::level_of;
use super::outlook::{Forecast, Rehearsal};
use super::proposal::whole_replicas;
use crate::situation::MAX_REPLICAS;

/// The part of the allowance that is meant to be spent. The rest is the margin for surprises.
pub const SPENT: f32 = 0.5;
/// Prices are in replicas for each replica's worth of requests that miss a 1% allowance.
const FIRST_PRICE: f32 = 45.0;
const LOWEST_PRICE: f32 = 2.0;
const HIGHEST_PRICE: f32 = 3000.0;
/// Spending twice the budget for this long raises the price e-fold.
const STEERING_MINUTES: f32 = 2880.0;

/// The cost of each replica count, for one forecast.
#[derive(Debug, Clone, Copy)]
pub struct Costs<'a> {
    curve: &'a Curve,
    forecast: &'a Forecast,
    /// The expected load in futures that no count can serve.
    hopeless: f32,
    /// In replicas for each unit of load that misses.
    price: f32,
    /// Replicas beyond these are not counted as any safer.
    most: u32,
}

impl<'a> Costs<'a> {
    /// Loads from `ceiling` up miss the SLA whatever the count.
    pub fn new(curve: &'a Curve, forecast: &'a Forecast, ceiling: Option<f64>, price: f32) -> Self {
        let hopeless = ceiling.map_or(0.0, |ceiling| forecast.load_above(level_of(ceiling)));
        let most = whole_replicas(curve.replicas_for(forecast.enough.into()));
        Self {
            most,
            curve,
            forecast,
            hopeless,
            price: price * 0.01 / curve.allowance / curve.marginal_capacity() as f32,
        }
    }

    /// The expected load that misses for want of replicas.
    fn missed(&self, replicas: u32) -> f32 {
        let steps = self.curve.steps_for(replicas as f32);
        steps.map(|(level, share)| share * (self.forecast.load_above(level) - self.hopeless).max(0.0)).sum()
    }

    /// In replicas.
    pub fn of(&self, replicas: u32) -> f32 {
        replicas as f32 + self.price * self.missed(replicas.min(self.most))
    }

    /// The replicas that `count` holds beyond those for a typical future.
    pub fn margin(&self, count: u32) -> f32 {
        (count as f32 - self.curve.replicas_for(self.forecast.quantile(0.5)) as f32).max(0.0)
    }

    /// Counts in steps of about 6%, from the one that serves a typical future: giving up on
    /// the typical can be cheap, but it is never an answer.
    fn candidates(&self) -> impl Iterator<Item = u32> + use<> {
        let fewest = self.curve.replicas_for(self.forecast.quantile(0.5)).clamp(1.0, MAX_REPLICAS.into()) as u32;
        std::iter::successors(Some(fewest), |count| Some(count + (count / 16).max(1)))
            .take_while(|count| *count <= MAX_REPLICAS)
    }

    pub fn cheapest(&self) -> u32 {
        let mut best = (f32::INFINITY, 1);
        let mut consider = |count: u32| {
            let cost = self.of(count);
            if cost < best.0 {
                best = (cost, count);
            }
            best
        };
        let mut coarse = 1;
        for count in self.candidates() {
            let (lowest, at) = consider(count);
            coarse = at;
            // The replicas alone cost more from here on.
            if count as f32 >= lowest {
                break;
            }
        }
        let mut stride = coarse / 32;
        while stride > 0 {
            consider(coarse - stride);
            coarse = consider(coarse + stride).1;
            stride /= 2;
        }
        coarse.min(self.most)
    }
}

/// What a violation is worth, steered so that about half of the allowance is spent.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Price {
    /// The price that would have spent that much on the workload's past.
    rehearsed: f32,
    /// The logarithm of a correction for what really happened while the advice was followed.
    trim: f32,
    usual_load: f32,
}

impl Default for Price {
    fn default() -> Self {
        Self { rehearsed: FIRST_PRICE, trim: 0.0, usual_load: 0.0 }
    }
}

impl Price {
    pub fn value(self) -> f32 {
        (self.rehearsed * self.trim.exp()).clamp(LOWEST_PRICE, HIGHEST_PRICE)
    }

    pub fn forget_usual_load(&mut self) {
        self.usual_load = 0.0;
    }

    /// The share of requests that may miss for want of replicas.
    fn budget(curve: &Curve) -> f32 {
        SPENT * (curve.allowance - curve.background)
    }

    /// Finds the lowest price that keeps `rehearsals` within the budget.
    pub fn rehearse(&mut self, curve: &Curve, rehearsals: &[Rehearsal], ceiling: Option<f64>) {
        let share_missed = |price: f32| {
            let missed = |Rehearsal { forecast, peak, share }: &Rehearsal| {
                let count = Costs::new(curve, forecast, ceiling, price).cheapest();
                share * (curve.violations_at((*peak).into(), count) - curve.background)
            };
            let servable = |it: &&Rehearsal| ceiling.is_none_or(|ceiling| f64::from(it.peak) < ceiling);
            rehearsals.iter().filter(servable).map(missed).sum::<f32>()
        };
        let (mut low, mut high) = (LOWEST_PRICE, HIGHEST_PRICE);
        for _ in 0..7 {
            let middle = (low * high).sqrt();
            *(if share_missed(middle) > Self::budget(curve) { &mut low } else { &mut high }) = middle;
        }
        self.rehearsed = high;
    }

    /// Notes that `violations` of `load` missed for `minutes`, under the advised count.
    pub fn steer(&mut self, curve: &Curve, standby: f32, load: f64, violations: f64, minutes: f32) {
        let load = load as f32;
        self.usual_load =
            if self.usual_load > 0.0 { self.usual_load + (load - self.usual_load) * minutes / 1440.0 } else { load };
        if self.usual_load > 0.0 {
            let overspent = (violations as f32 - curve.background) / Self::budget(curve) - 1.0;
            // Where misses come in a few huge lumps, neither one of them nor a quiet week says much.
            let lumpiness = (0.3 * standby / self.usual_load).max(1.0);
            let change = overspent * load / self.usual_load * minutes / (STEERING_MINUTES * lumpiness);
            self.trim = (self.trim + change).clamp(-1.5, 2.0);
        }
    }
}

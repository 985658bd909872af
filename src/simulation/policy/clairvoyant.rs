//! The yardstick: a policy that knows the coming load and the service's true latency.

use rayon::prelude::*;

use super::{Policy, Reading};
use crate::simulation::{Frontier, Offered, Plant, Scenario, steps_in};

/// Follows a plan that has each step's best count ready just in time. It pays for start-up like any other.
#[derive(Debug, Clone)]
pub struct Clairvoyant {
    plan: std::vec::IntoIter<u32>,
}

impl Clairvoyant {
    /// Plans for `scenario`, from its first step.
    ///
    /// `price` is what a step of mean load with every request over the limit costs, in replicas.
    pub fn new<P: Plant>(scenario: &Scenario<P>, price: f64) -> Self {
        let (min, max) = scenario.bounds();
        let price_per_request = price / scenario.demand.mean();
        let mut count = min;
        let best_count = |(step, rate): (usize, &f32)| {
            let rate = f64::from(*rate);
            if rate.is_nan() {
                return min;
            }
            let serve = |ready| scenario.plant.serve(&Offered { step, rate, ready, backlog: 0.0 });
            let at_best = serve(max);
            let suffices = |ready| {
                let served = serve(ready);
                // In overload one more replica gains nothing either, so rule that out first.
                served.backlog <= at_best.backlog
                    && served.violation_rate <= at_best.violation_rate.midpoint(1.0)
                    && price_per_request * rate * (served.violation_rate - serve(ready + 1).violation_rate) < 1.0
            };
            let before = count;
            while count < max && !suffices(count) {
                count += 1;
            }
            while count > min && count <= before && suffices(count - 1) {
                count -= 1;
            }
            count
        };
        let mut plan: Vec<u32> = scenario.demand.rates.iter().enumerate().map(best_count).collect();
        // Each pass doubles how far ahead a step looks, until that is one start-up time.
        let (startup, mut seen) = (steps_in(scenario.startup), 0);
        while seen < startup {
            let shift = (seen + 1).min(startup - seen);
            for step in shift..plan.len() {
                plan[step - shift] = plan[step - shift].max(plan[step]);
            }
            seen += shift;
        }
        Self { plan: plan.into_iter() }
    }

    /// Its cost against its violations, over prices from next to nothing to almost any cost.
    pub fn frontier<P: Plant>(scenario: &Scenario<P>) -> Frontier {
        let prices = (0..=16).map(|power| 2f64.powi(power)).chain([1e6, 1e9]).collect::<Vec<_>>();
        let scores: Vec<_> = prices.par_iter().map(|price| scenario.score(&mut Self::new(scenario, *price))).collect();
        Frontier::new(scores)
    }
}

impl Policy for Clairvoyant {
    fn decide(&mut self, reading: &Reading) -> u32 {
        self.plan.next().unwrap_or(reading.current)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::{Demand, Model, Score};

    #[test]
    fn it_has_replicas_ready_exactly_when_a_spike_comes() {
        let mut demand = Demand::steady(1.0, 30);
        demand.rates[20..22].fill(10.0);
        let scenario = Model::default().scenario(&demand, 1);
        let steps = scenario.record(&mut Clairvoyant::new(&scenario, 1000.0));
        assert!(Score::of(&steps).violation_share() < 0.005);
        assert!(steps[15].replicas < 12 && steps[16].replicas > 60 && steps[22].replicas < 12, "{steps:?}");
    }
}

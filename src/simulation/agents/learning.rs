//! Tabular Q-learning: each agent learns alone, from its own observations and rewards.

use std::collections::HashMap;
use std::ops::Range;

use rand::RngExt;
use strum::VariantArray;

use super::{Action, Environment, Observation, Rules};
use crate::simulation::{Hpa, HpaSettings, Plant, Policy, Reading, Scenario, seeded};

/// How much the next interval's value counts.
const DISCOUNT: f64 = 0.9;

/// Latency over its limit is known to an agent only by which of these it has passed.
const LATENCY_BANDS: [f64; 4] = [0.4, 0.7, 1.0, 2.0];

/// The threshold, the band of the agent's own latency, and whether the application's is past its limit.
type State = (u32, Option<usize>, bool);

fn state(observation: &Observation) -> State {
    let band = observation.latency_ratio.map(|ratio| LATENCY_BANDS.partition_point(|edge| *edge <= ratio));
    (observation.threshold, band, observation.is_over_limit())
}

#[derive(Debug, Clone, Copy)]
struct Estimate {
    value: f64,
    updates: f64,
}

/// One agent's estimate of the reward to come, for each action in each state.
#[derive(Debug, Clone, Default)]
pub(super) struct QTable(HashMap<State, [Estimate; 3]>);

impl QTable {
    /// Trains one table for each agent. Actions start wholly random and end mostly greedy.
    pub fn train<P: Plant>(environment: &mut Environment<P>, episodes: u32, seed: u64) -> Vec<Self> {
        let mut random = seeded(seed, "training");
        let mut tables = vec![Self::default(); environment.agents().len()];
        for episode in 0..episodes {
            let exploration = (1.0 - 2.0 * f64::from(episode) / f64::from(episodes)).max(0.2);
            let mut observed = environment.reset_from(random.random(), |_, rules| any_threshold(rules, &mut random));
            while !environment.is_done() {
                let choose = |(table, observation): (&Self, _)| {
                    if random.random_bool(exploration) { any_action(&mut random) } else { table.best(observation) }
                };
                let actions: Vec<_> = tables.iter().zip(&observed).map(choose).collect();
                let next = environment.step(&actions);
                for (agent, table) in tables.iter_mut().enumerate() {
                    table.update(&observed[agent], actions[agent], next.rewards[agent], &next.observations[agent]);
                }
                observed = next.observations;
            }
        }
        tables
    }

    /// The action with the highest estimate; in a state never seen, the threshold is kept.
    pub fn best(&self, observation: &Observation) -> Action {
        let Some(estimates) = self.0.get(&state(observation)) else { return Action::Keep };
        let value = |action: &Action| estimates[*action as usize].value;
        Action::VARIANTS.iter().copied().max_by(|a, b| value(a).total_cmp(&value(b))).unwrap_or(Action::Keep)
    }

    /// An episode's end is an arbitrary cut, so the last step counts what would have followed like any other.
    fn update(&mut self, before: &Observation, action: Action, reward: f64, after: &Observation) {
        let best = self.0.get(&state(after)).map(|estimates| estimates[self.best(after) as usize].value);
        let target = reward + DISCOUNT * best.unwrap_or(reward / (1.0 - DISCOUNT));
        let untried = [Estimate { value: target, updates: 0.0 }; 3];
        let estimate = &mut self.0.entry(state(before)).or_insert(untried)[action as usize];
        estimate.updates += 1.0;
        estimate.value += (target - estimate.value) / estimate.updates.powf(0.6);
    }
}

/// Training starts anywhere, because an agent far from a good threshold gets the same poor reward whatever it does.
fn any_threshold(rules: &Rules, random: &mut impl RngExt) -> u32 {
    let direction = if random.random() { Action::Lower } else { Action::Raise };
    let moves = random.random_range(0..=(rules.max_threshold - rules.min_threshold) / rules.threshold_step / 2);
    (0..moves).fold(rules.first_threshold, |threshold, _| rules.moved(threshold, direction))
}

pub(super) fn any_action(random: &mut impl RngExt) -> Action {
    Action::VARIANTS[random.random_range(0..Action::VARIANTS.len())]
}

/// An HPA whose target a trained agent moves.
#[derive(Debug, Clone)]
pub struct ThresholdAgent {
    table: QTable,
    rules: Rules,
    hpa: Hpa,
    last_action: f64,
}

impl ThresholdAgent {
    /// Trains on `steps` of `scenario`, which should end before the steps that are scored.
    pub fn trained<P: Plant>(scenario: &Scenario<P>, steps: Range<usize>, seed: u64) -> Self {
        let rules = Rules::default();
        // Beyond a few passes over the same hours, an agent only learns their noise.
        let episodes = (steps.len() / 20).clamp(1, 400) as u32;
        let mut environment = Environment::new(std::slice::from_ref(scenario), rules, steps);
        let table = QTable::train(&mut environment, episodes, seed).remove(0);
        Self { table, rules, hpa: Hpa::new(HpaSettings::stock(rules.first_threshold)), last_action: f64::NEG_INFINITY }
    }
}

impl Policy for ThresholdAgent {
    fn decide(&mut self, reading: &Reading) -> u32 {
        if reading.seconds - self.last_action >= self.rules.interval.0 {
            self.last_action = reading.seconds;
            let threshold = &mut self.hpa.settings.target;
            *threshold =
                self.rules.moved(*threshold, self.table.best(&Observation::of(&reading.situation(), *threshold)));
        }
        self.hpa.decide(reading)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::{DAY, Demand, Model};

    #[test]
    fn as_a_policy_it_finds_the_low_threshold_that_an_io_bound_service_needs() {
        let mut scenario = Model::preset("io-bound").unwrap().scenario(&Demand::synthetic(2, 1), 1);
        scenario.scored.start = DAY;
        let trained = scenario.score(&mut ThresholdAgent::trained(&scenario, 0..DAY, 1));
        let stock = scenario.score(&mut Hpa::new(HpaSettings::stock(70)));
        assert!(trained.violation_share() < 0.1 && stock.violation_share() > 0.9, "{trained:?} {stock:?}");
    }
}

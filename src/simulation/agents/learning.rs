//! Tabular Q-learning: each agent learns alone, from its own observations and rewards.

use std::collections::HashMap;
use std::ops::Range;

use rand::RngExt;
use serde::Serialize;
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
    (observation.threshold, band, observation.application_latency_ratio.is_some_and(|ratio| ratio >= 1.0))
}

#[derive(Debug, Clone, Copy)]
struct Estimate {
    value: f64,
    updates: f64,
}

/// One agent's estimate of the reward to come, for each action in each state.
#[derive(Debug, Clone, Default)]
pub struct QTable(HashMap<State, [Estimate; 3]>);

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

fn any_action(random: &mut impl RngExt) -> Action {
    Action::VARIANTS[random.random_range(0..Action::VARIANTS.len())]
}

/// What one kind of agent earned.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Evaluation {
    /// The mean reward of an action, from 0 to 100.
    pub reward: f64,
    /// The mean of all services' replicas together.
    pub replicas: f64,
    /// The share of intervals that ended with the application's latency over its limit.
    pub over_limit: f64,
    /// Each agent's mean threshold.
    pub thresholds: Vec<f64>,
}

impl Evaluation {
    /// Plays `episodes` from `first_thresholds` with `act`, which is given an agent's index and its observation.
    fn of<P: Plant>(
        environment: &mut Environment<P>,
        episodes: Range<u64>,
        first_thresholds: &[u32],
        mut act: impl FnMut(usize, &Observation) -> Action,
    ) -> Self {
        let agents = environment.agents().len();
        let (mut actions_taken, mut reward, mut replicas, mut over_limit) = (0.0, 0.0, 0.0, 0.0);
        let mut thresholds = vec![0.0; agents];
        for episode in episodes {
            let mut observed = environment.reset_from(episode, |agent, _| first_thresholds[agent]);
            while !environment.is_done() {
                let actions: Vec<_> =
                    observed.iter().enumerate().map(|(agent, observation)| act(agent, observation)).collect();
                let transition = environment.step(&actions);
                observed = transition.observations;
                actions_taken += 1.0;
                reward += transition.rewards.iter().sum::<f64>() / agents as f64;
                over_limit += f64::from(u8::from(state(&observed[0]).2));
                for (threshold, observation) in thresholds.iter_mut().zip(&observed) {
                    *threshold += f64::from(observation.threshold);
                    replicas += f64::from(observation.replicas);
                }
            }
        }
        Self {
            reward: reward / actions_taken,
            replicas: replicas / actions_taken,
            over_limit: over_limit / actions_taken,
            thresholds: thresholds.into_iter().map(|sum| sum / actions_taken).collect(),
        }
    }
}

/// Trained agents beside fixed and random ones, on the same episodes.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Trial {
    /// The services.
    pub agents: Vec<String>,
    /// Agents that follow their tables.
    pub trained: Evaluation,
    /// Agents that keep the first threshold.
    pub fixed: Evaluation,
    /// Agents fixed at the trained ones' mean thresholds, which shows what moving adds to them.
    pub fixed_at_mean: Evaluation,
    /// Agents that act at random.
    pub random: Evaluation,
}

impl Trial {
    /// Trains for `episodes` on the first two thirds of the demand, and plays a tenth as many on the last third.
    /// It is `None` if the last third has no room for an action.
    pub fn run<P: Plant>(scenarios: &[Scenario<P>], rules: Rules, episodes: u32, seed: u64) -> Option<Self> {
        let steps = scenarios.first()?.demand.rates.len();
        let later = &mut Environment::new(scenarios, rules, steps * 2 / 3..steps);
        later.reset(0);
        if later.is_done() {
            return None;
        }
        let tables = QTable::train(&mut Environment::new(scenarios, rules, 0..steps * 2 / 3), episodes, seed);
        let played = 0..u64::from(episodes / 10).max(10);
        let mut random = seeded(seed, "random agents");
        let first = vec![rules.first_threshold; scenarios.len()];
        let trained =
            Evaluation::of(later, played.clone(), &first, |agent, observation| tables[agent].best(observation));
        let settled: Vec<_> = trained.thresholds.iter().map(|mean| mean.round() as u32).collect();
        Some(Self {
            agents: later.agents().into_iter().map(str::to_owned).collect(),
            trained,
            fixed: Evaluation::of(later, played.clone(), &first, |_, _| Action::Keep),
            fixed_at_mean: Evaluation::of(later, played.clone(), &settled, |_, _| Action::Keep),
            random: Evaluation::of(later, played, &first, |_, _| any_action(&mut random)),
        })
    }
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
    use crate::simulation::agents::Application;
    use crate::simulation::{DAY, Demand, Model};

    #[test]
    fn trained_agents_earn_more_than_fixed_and_random_ones_on_later_demand() {
        let application = Application::resolve(None).unwrap();
        let trial =
            Trial::run(&application.scenarios(&Demand::synthetic(3, 1), 1), application.agents, 200, 1).unwrap();
        assert!(trial.trained.reward > trial.fixed.reward.max(trial.random.reward) + 5.0, "{trial:?}");
    }

    #[test]
    fn as_a_policy_it_finds_the_low_threshold_that_an_io_bound_service_needs() {
        let mut scenario = Model::preset("io-bound").unwrap().scenario(&Demand::synthetic(2, 1), 1);
        scenario.scored.start = DAY;
        let trained = scenario.score(&mut ThresholdAgent::trained(&scenario, 0..DAY, 1));
        let stock = scenario.score(&mut Hpa::new(HpaSettings::stock(70)));
        assert!(trained.violation_share() < 0.1 && stock.violation_share() > 0.9, "{trained:?} {stock:?}");
    }
}

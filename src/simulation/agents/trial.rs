//! Whether training pays: trained agents beside agents that do not learn.

use std::ops::Range;

use serde::Serialize;

use super::learning::{QTable, any_action};
use super::{Action, Environment, Observation, Rules};
use crate::simulation::{Plant, Scenario, seeded};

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
                over_limit += f64::from(u8::from(observed[0].is_over_limit()));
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::Demand;
    use crate::simulation::agents::Application;

    #[test]
    fn trained_agents_earn_more_than_fixed_and_random_ones_on_later_demand() {
        let application = Application::resolve(None).unwrap();
        let trial =
            Trial::run(&application.scenarios(&Demand::synthetic(3, 1), 1), application.agents, 200, 1).unwrap();
        assert!(trial.trained.reward > trial.fixed.reward.max(trial.random.reward) + 5.0, "{trial:?}");
    }
}

//! Episodes in which agents lower, keep or raise their thresholds, and are rewarded.

use std::ops::Range;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::advisor::reward;
use crate::input::{Invalid, Validate};
use crate::simulation::model::require;
use crate::simulation::{Hpa, HpaSettings, Plant, Policy, Run, STEP, Scenario, seeded, steps_in};
use crate::situation::Situation;
use crate::units::{Amount, Seconds};

/// The steps for which the HPAs run before an episode, so that it starts from a settled count.
const WARM_UP: usize = 40;

/// How agents act and are rewarded.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// The limit of the services' latencies added up; by default their own limits added up.
    pub sla_latency: Option<Seconds>,
    /// The actions in one episode.
    pub max_episode_steps: usize,
    /// The time between actions.
    pub interval: Seconds,
    /// The CPU threshold, in percent, that an episode starts from.
    pub first_threshold: u32,
    /// How far one action moves it.
    pub threshold_step: u32,
    /// How low it may go.
    pub min_threshold: u32,
    /// How high it may go.
    pub max_threshold: u32,
    /// How sharply the reward falls as latency leaves 80% of its limit.
    pub sharpness: Amount,
}

impl Default for Rules {
    fn default() -> Self {
        Self {
            sla_latency: None,
            max_episode_steps: 60,
            interval: Seconds(120.0),
            first_threshold: 70,
            threshold_step: 10,
            min_threshold: 10,
            max_threshold: 120,
            sharpness: Amount(10.0),
        }
    }
}

impl Validate for Rules {
    fn validate(&self) -> Result<(), Invalid> {
        require(self.sla_latency.is_none_or(|limit| limit.0 > 0.0), "sla_latency", "must be above zero")?;
        require((1..=100_000).contains(&self.max_episode_steps), "max_episode_steps", "must be from 1 to 100000")?;
        require((STEP.0..=900.0).contains(&self.interval.0), "interval", "must be from 15s to 15m")?;
        require((1..=100).contains(&self.threshold_step), "threshold_step", "must be from 1 to 100")?;
        require(self.min_threshold >= 1, "min_threshold", "must be at least 1")?;
        require(self.max_threshold <= 10_000, "max_threshold", "must be at most 10000")?;
        let allowed = self.min_threshold..=self.max_threshold;
        require(
            allowed.contains(&self.first_threshold),
            "first_threshold",
            "must be from min_threshold to max_threshold",
        )
    }
}

impl Rules {
    /// The threshold after `action`.
    pub(super) fn moved(&self, threshold: u32, action: Action) -> u32 {
        let moved = (threshold + action as u32 * self.threshold_step).saturating_sub(self.threshold_step);
        moved.clamp(self.min_threshold, self.max_threshold)
    }
}

/// What an agent does to its threshold. In JSON it is 0, 1 or 2.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, strum::VariantArray)]
#[serde(try_from = "usize")]
pub enum Action {
    /// Lower it by a step, which leads to more replicas.
    Lower,
    /// Leave it.
    Keep,
    /// Raise it by a step.
    Raise,
}

impl TryFrom<usize> for Action {
    type Error = String;

    fn try_from(number: usize) -> Result<Self, String> {
        let action = <Self as strum::VariantArray>::VARIANTS.get(number).copied();
        action.ok_or_else(|| format!("{number} is not an action: 0 lowers the threshold, 1 keeps it and 2 raises it"))
    }
}

/// What one agent sees, as late and as noisy as any policy's metrics.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Observation {
    /// Its HPA's CPU target.
    pub threshold: u32,
    /// Its replicas.
    pub replicas: u32,
    /// Their CPU in percent of the request.
    pub cpu: Option<f64>,
    /// Its load.
    pub requests_per_second: Option<f64>,
    /// Its own latency over its own limit.
    pub latency_ratio: Option<f64>,
    /// The application's latency over `sla_latency`.
    pub application_latency_ratio: Option<f64>,
}

fn latency(situation: &Situation) -> Option<f64> {
    Some(situation.latency_sla()?.value?.value)
}

fn limit(situation: &Situation) -> Option<f64> {
    Some(situation.latency_sla()?.limit?.value)
}

impl Observation {
    /// What the agent of a service that is the whole application sees.
    pub(super) fn of(situation: &Situation, threshold: u32) -> Self {
        let latency_ratio = latency(situation).zip(limit(situation)).map(|(latency, limit)| latency / limit);
        Self {
            threshold,
            replicas: situation.replicas.current,
            cpu: situation.container.cpu_percent().map(|cpu| cpu.0),
            requests_per_second: situation.load.requests_per_second.map(|rate| rate.0),
            latency_ratio,
            application_latency_ratio: latency_ratio,
        }
    }

    /// Whether the application's latency is known to have reached its limit.
    pub(super) fn is_over_limit(&self) -> bool {
        self.application_latency_ratio.is_some_and(|ratio| ratio >= 1.0)
    }
}

/// What follows one action by every agent.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Transition {
    /// What each agent now sees.
    pub observations: Vec<Observation>,
    /// What each earned, from 0 to 100.
    pub rewards: Vec<f64>,
    /// The episode is over.
    pub done: bool,
}

/// The services of an application under their HPAs.
#[derive(Debug)]
pub struct Environment<'a, P> {
    scenarios: &'a [Scenario<P>],
    rules: Rules,
    /// The steps that episodes are drawn from.
    period: Range<usize>,
    sla_latency: f64,
    services: Vec<(Run<'a, P>, Hpa)>,
    actions_left: usize,
}

impl<'a, P: Plant> Environment<'a, P> {
    /// An environment whose episodes lie within `period` of the scenarios, which share one timeline.
    pub fn new(scenarios: &'a [Scenario<P>], rules: Rules, period: Range<usize>) -> Self {
        let own_limits = || scenarios.iter().filter_map(|scenario| limit(&scenario.template)).sum();
        let sla_latency = rules.sla_latency.map_or_else(own_limits, |limit| limit.0);
        Self { scenarios, rules, period, sla_latency, services: Vec::new(), actions_left: 0 }
    }

    /// The agents' names, in the order of actions and observations.
    pub fn agents(&self) -> Vec<&'a str> {
        self.scenarios.iter().map(|scenario| scenario.template.workload.as_str()).collect()
    }

    /// Whether there is no episode under way.
    pub fn is_done(&self) -> bool {
        self.actions_left == 0
    }

    /// Starts an episode at a time that `seed` chooses. A period shorter than an episode cuts it short.
    pub fn reset(&mut self, seed: u64) -> Vec<Observation> {
        self.reset_from(seed, |_, rules| rules.first_threshold)
    }

    /// Like [`Self::reset`], with a first threshold chosen for each agent.
    pub(super) fn reset_from(
        &mut self,
        seed: u64,
        mut threshold: impl FnMut(usize, &Rules) -> u32,
    ) -> Vec<Observation> {
        let interval = steps_in(self.rules.interval);
        self.actions_left = (self.period.len().saturating_sub(WARM_UP) / interval).min(self.rules.max_episode_steps);
        let slack = self.period.len().saturating_sub(WARM_UP + self.actions_left * interval);
        let start = self.period.start + seeded(seed, "episode").random_range(0..=slack);
        let started = |(agent, scenario): (usize, &'a Scenario<P>)| {
            let hpa = Hpa::new(HpaSettings::stock(threshold(agent, &self.rules)));
            (scenario.start_at(start, scenario.template.replicas.current), hpa)
        };
        self.services = self.scenarios.iter().enumerate().map(started).collect();
        self.run_for(WARM_UP.min(self.period.len()));
        self.observe()
    }

    /// Applies one action for each agent, and runs for one interval.
    pub fn step(&mut self, actions: &[Action]) -> Transition {
        for ((_, hpa), action) in self.services.iter_mut().zip(actions) {
            hpa.settings.target = self.rules.moved(hpa.settings.target, *action);
        }
        let interval = steps_in(self.rules.interval);
        self.run_for(interval);
        self.actions_left = self.actions_left.saturating_sub(1);
        // Without requests nobody waits, which the reward counts as far below the limit.
        let latency: f64 = self.services.iter().filter_map(|(run, _)| Some(run.latency(interval)?.0)).sum();
        let earned = |(run, _): &(Run<P>, Hpa)| {
            let reading = run.reading();
            reward(reading.current, reading.max, latency / self.sla_latency, self.rules.sharpness.0)
        };
        Transition {
            observations: self.observe(),
            rewards: self.services.iter().map(earned).collect(),
            done: self.is_done(),
        }
    }

    fn run_for(&mut self, steps: usize) {
        for (run, hpa) in &mut self.services {
            for _ in 0..steps {
                run.advance(hpa.decide(&run.reading()));
            }
        }
    }

    fn observe(&self) -> Vec<Observation> {
        let situations: Vec<_> = self.services.iter().map(|(run, _)| run.reading().situation()).collect();
        let total: Option<f64> = situations.iter().map(latency).sum();
        let observation = |(situation, (_, hpa)): (&Situation, &(Run<P>, Hpa))| Observation {
            application_latency_ratio: total.map(|total| total / self.sla_latency),
            ..Observation::of(situation, hpa.settings.target)
        };
        situations.iter().zip(&self.services).map(observation).collect()
    }
}

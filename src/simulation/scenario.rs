//! The runner: replicas that take time to start, and metrics that come late and noisy.

use std::collections::VecDeque;
use std::ops::Range;

use serde::Deserialize;

use super::model::require;
use super::policy::{Describe, hpa::Pods};
use super::{Demand, Offered, Plant, Policy, Reading, STEP, Score, Served, Step, noise, steps_in};
use crate::input::{Invalid, Validate};
use crate::situation::{Situation, SlaKind};
use crate::units::{Amount, Percent, Seconds, Share};

/// How many past steps a run remembers, which bounds the metrics' lag and window together.
const REMEMBERED: usize = 64;

/// How a policy's metrics differ from the truth.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Monitoring {
    /// The age of the newest sample.
    pub lag: Seconds,
    /// The time that each metric averages over.
    pub window: Seconds,
    /// The relative error of CPU.
    pub cpu_noise: Share,
    /// The relative error of latency. The violation rate errs with it.
    pub latency_noise: Share,
}

impl Default for Monitoring {
    fn default() -> Self {
        Self { lag: Seconds(15.0), window: Seconds(30.0), cpu_noise: Share(0.03), latency_noise: Share(0.05) }
    }
}

impl Validate for Monitoring {
    fn validate(&self) -> Result<(), Invalid> {
        require(self.lag.0 <= 300.0, "lag", "must be at most 5m")?;
        require((STEP.0..=600.0).contains(&self.window.0), "window", "must be from 15s to 10m")
    }
}

/// A service, its demand and its metrics. Every policy meets the same requests and the same noise.
#[derive(Debug, Clone)]
pub struct Scenario<P> {
    /// The service.
    pub plant: P,
    /// The load on it.
    pub demand: Demand,
    /// What every situation starts from: names, resources, the latency SLA, the bounds and the first count.
    pub template: Situation,
    /// How long a new replica takes to become ready.
    pub startup: Seconds,
    /// The steps that [`Scenario::score`] counts. A run ends with the last of them.
    pub scored: Range<usize>,
    lag: usize,
    window: usize,
    cpu_noise: Vec<f32>,
    latency_noise: Vec<f32>,
}

impl<P: Plant> Scenario<P> {
    /// A scenario that scores every step.
    pub fn new(
        plant: P,
        demand: Demand,
        template: Situation,
        startup: Seconds,
        monitoring: Monitoring,
        seed: u64,
    ) -> Self {
        let steps = demand.rates.len();
        let lag = steps_in(monitoring.lag).min(REMEMBERED - 1);
        Self {
            plant,
            demand,
            template,
            startup,
            scored: 0..steps,
            lag,
            window: steps_in(monitoring.window).clamp(1, REMEMBERED - lag),
            cpu_noise: noise(monitoring.cpu_noise.0, seed, "cpu").take(steps).collect(),
            latency_noise: noise(monitoring.latency_noise.0, seed, "latency").take(steps).collect(),
        }
    }

    /// The fewest and the most replicas that a policy may run.
    pub fn bounds(&self) -> (u32, u32) {
        let min = self.template.replicas.lower_bound().max(1);
        (min, self.template.replicas.upper_bound().max(min))
    }

    /// Starts a run at `step` with `replicas` ready, for callers that drive it themselves.
    pub fn start_at(&self, step: usize, replicas: u32) -> Run<'_, P> {
        let (min, max) = self.bounds();
        let replicas = replicas.clamp(min, max);
        Run {
            scenario: self,
            step,
            clock: self.demand.start.as_duration().as_secs_f64(),
            bounds: (min, max),
            startup: steps_in(self.startup),
            replicas,
            ready: replicas,
            starting: VecDeque::new(),
            backlog: 0.0,
            past: [(Offered { rate: f64::NAN, ready: replicas, ..Offered::default() }, Served::default()); REMEMBERED],
        }
    }

    /// Runs `policy` and totals the scored steps.
    pub fn score(&self, policy: &mut (impl Policy + ?Sized)) -> Score {
        let mut score = Score::default();
        self.drive(policy, |index, step| {
            if index >= self.scored.start {
                score.add(&step);
            }
        });
        score
    }

    /// Runs `policy` and keeps every step.
    pub fn record(&self, policy: &mut (impl Policy + ?Sized)) -> Vec<Step> {
        let mut steps = Vec::with_capacity(self.end());
        self.drive(policy, |_, step| steps.push(step));
        steps
    }

    /// Runs `policy` and keeps what it saw before each step: the history that monitoring would hold.
    pub fn situations(&self, policy: &mut (impl Policy + ?Sized)) -> Vec<Situation> {
        let mut situations = Vec::with_capacity(self.end());
        self.score(&mut |reading: &Reading| {
            situations.push(reading.situation());
            policy.decide(reading)
        });
        situations
    }

    fn end(&self) -> usize {
        self.scored.end.min(self.demand.rates.len())
    }

    fn drive(&self, policy: &mut (impl Policy + ?Sized), mut observe: impl FnMut(usize, Step)) {
        let mut run = self.start_at(0, self.template.replicas.current);
        for index in 0..self.end() {
            let wanted = policy.decide(&run.reading());
            observe(index, run.advance(wanted));
        }
    }
}

/// A scenario in progress.
#[derive(Debug, Clone)]
pub struct Run<'a, P> {
    scenario: &'a Scenario<P>,
    step: usize,
    /// The Unix time of step 0.
    clock: f64,
    bounds: (u32, u32),
    startup: usize,
    replicas: u32,
    ready: u32,
    /// Batches of new replicas, oldest first: the step at which they are ready, and how many they are.
    starting: VecDeque<(usize, u32)>,
    backlog: f64,
    past: [(Offered, Served); REMEMBERED],
}

impl<P: Plant> Run<'_, P> {
    /// What a policy sees before the next step.
    #[inline]
    pub fn reading(&self) -> Reading<'_> {
        let Scenario { lag, window, cpu_noise, .. } = self.scenario;
        let (mut rate, mut cpu, mut warm) = (0.0, 0.0, self.ready);
        for age in 1..=lag + window {
            let (offered, served) = self.ago(age);
            warm = warm.min(offered.ready);
            if age > *lag {
                rate += offered.rate;
                cpu += served.cpu;
            }
        }
        let known = |sum: f64| (!rate.is_nan() && !sum.is_nan()).then(|| sum / *window as f64);
        let cpu = known(cpu * self.noise(cpu_noise));
        Reading {
            seconds: self.clock + self.step as f64 * STEP.0,
            current: self.replicas,
            min: self.bounds.0,
            max: self.bounds.1,
            // The HPA sets aside a pod whose sample began before it was ready.
            pods: cpu.map(|utilization| Pods { ready: warm, utilization, unready: self.replicas - warm, missing: 0 }),
            packets_per_replica: known(rate).map(|rate| rate * 60.0 / f64::from(self.ready)),
            source: self,
        }
    }

    /// Sets the count, within the bounds, and serves one step.
    #[inline]
    pub fn advance(&mut self, wanted: u32) -> Step {
        let wanted = wanted.clamp(self.bounds.0, self.bounds.1);
        let scaled = wanted != self.replicas;
        if scaled {
            self.scale_to(wanted);
        }
        let rate = self.scenario.demand.rates.get(self.step).map_or(f64::NAN, |rate| f64::from(*rate));
        let offered = Offered { step: self.step, rate, ready: self.ready, backlog: self.backlog };
        let served = if rate.is_nan() { Served::default() } else { self.scenario.plant.serve(&offered) };
        self.backlog = served.backlog;
        self.past[self.step % REMEMBERED] = (offered, served);
        self.step += 1;
        if let Some((_, count)) = self.starting.pop_front_if(|(ready_at, _)| *ready_at <= self.step) {
            self.ready += count;
        }
        Step { rate, replicas: wanted, ready: offered.ready, scaled, served }
    }

    /// The true latency, at the SLA's percentile, of the last `steps` steps; of 16 minutes at most.
    pub fn latency(&self, steps: usize) -> Option<Seconds> {
        let recent = (1..=steps.min(REMEMBERED)).map(|age| self.ago(age).0);
        self.scenario.plant.latency(&recent.filter(|offered| !offered.rate.is_nan()).collect::<Vec<_>>())
    }

    /// Like Kubernetes, removes the newest replicas first.
    fn scale_to(&mut self, wanted: u32) {
        if self.startup == 0 {
            self.ready = wanted;
        } else if wanted > self.replicas {
            self.starting.push_back((self.step + self.startup, wanted - self.replicas));
        } else {
            let mut surplus = self.replicas - wanted;
            while let Some((_, count)) = self.starting.pop_back_if(|(_, count)| *count <= surplus) {
                surplus -= count;
            }
            *self.starting.back_mut().map_or(&mut self.ready, |(_, count)| count) -= surplus;
        }
        self.replicas = wanted;
    }

    #[inline]
    fn ago(&self, age: usize) -> &(Offered, Served) {
        &self.past[self.step.wrapping_sub(age) % REMEMBERED]
    }

    #[inline]
    fn noise(&self, factors: &[f32]) -> f64 {
        factors.get(self.step).map_or(1.0, |factor| f64::from(*factor))
    }
}

impl<P: Plant> Describe for Run<'_, P> {
    fn situation(&self) -> Situation {
        let Scenario { plant, demand, template, lag, window, latency_noise, .. } = self.scenario;
        let mut situation = template.clone();
        situation.time = Some(demand.time_of(self.step));
        situation.replicas.current = self.replicas;
        situation.replicas.ready = Some(self.ready);
        let seen = || (lag + 1..=lag + window).map(|age| self.ago(age));
        let total: f64 = seen().map(|(offered, _)| offered.rate).sum();
        if total.is_nan() {
            return situation;
        }
        situation.data_age = Some(Seconds(*lag as f64 * STEP.0));
        situation.load.requests_per_second = Some(Amount(total / *window as f64));
        situation.container.utilization.cpu = self.reading().cpu().map(Percent);
        if total == 0.0 {
            return situation;
        }
        let share = |of: fn(&Served) -> f64| {
            (seen().map(|(offered, served)| offered.rate * of(served)).sum::<f64>() / total).min(1.0)
        };
        situation.load.error_rate = Some(Share(share(|served| served.error_rate)));
        let mut slas = situation.services.iter_mut().flat_map(|service| &mut service.slas);
        if let Some(sla) = slas.find(|sla| sla.kind == SlaKind::Latency) {
            let error = self.noise(latency_noise);
            let latency = plant.latency(&seen().map(|(offered, _)| *offered).collect::<Vec<_>>());
            sla.value = latency.map(|latency| Seconds(latency.0 * error).into());
            // Stretching an exponential tail takes this root of its share, so the two metrics agree.
            let violations = share(|served| served.violation_rate).powf(1.0 / error);
            // A histogram counts whole requests. The noise's low digits decide the rounding without bias.
            let requests = (total * STEP.0).ceil();
            let counted = (violations * requests + (error * 4096.0).fract()).floor();
            sla.violation_rate = Some(Share((counted / requests).min(1.0)));
        }
        situation
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::{Fixed, Model, Service};

    fn scenario(rates: &[f32]) -> Scenario<Service> {
        let model = Model { mean_replicas: Amount(0.0), arrival_noise: Share(0.0), max: Some(50), ..Model::default() };
        model.scenario(&Demand { rates: rates.to_vec(), ..Demand::steady(0.0, 0) }, 1)
    }

    #[test]
    fn new_replicas_are_paid_for_at_once_and_serve_after_their_start_up() {
        let mut wanted = [5, 9, 6, 6, 6, 6, 3].into_iter();
        let steps = scenario(&[10.0; 7]).record(&mut |_: &Reading| wanted.next().unwrap());
        assert_eq!(steps.iter().map(|step| step.ready).collect::<Vec<_>>(), [2, 2, 2, 2, 5, 6, 3]);
        let score = Score::of(&steps);
        assert_eq!(((score.replica_hours * 240.0).round(), score.scale_events), (41.0, 4.0));
    }

    #[test]
    fn a_policy_sees_a_jump_in_load_only_after_the_lag_and_the_window() {
        let seen = scenario(&[10.0, 10.0, 10.0, 90.0, 90.0, 90.0, 90.0]).situations(&mut Fixed(2));
        let rates: Vec<_> = seen.iter().map(|seen| seen.load.requests_per_second.map(|rate| rate.0)).collect();
        assert_eq!(rates, [None, None, None, Some(10.0), Some(10.0), Some(50.0), Some(90.0)]);
        assert!(seen.iter().all(|situation| situation.validate().is_ok()));
        assert!(seen[6].slas().all(|sla| sla.value.is_some() && sla.violation_rate.is_some()));
    }

    #[test]
    fn the_latency_that_a_policy_sees_is_that_of_queueing_theory() {
        // Four replicas that each finish 100 requests a second are four M/M/1 queues.
        for rate in [40.0, 200.0, 360.0] {
            let seen = scenario(&[rate; 400]).situations(&mut Fixed(4));
            let latencies = seen[200..].iter().map(|seen| seen.slas().next().unwrap().value.unwrap().value);
            let p99 = 100_f64.ln() / (100.0 - f64::from(rate) / 4.0);
            assert!((latencies.sum::<f64>() / 200.0 / p99 - 1.0).abs() < 0.01, "{rate}");
        }
    }

    #[test]
    fn unknown_demand_is_neither_scored_nor_shown_as_zero() {
        let scenario = scenario(&[10.0, 10.0, 10.0, f32::NAN, 10.0, 10.0]);
        let blind = &scenario.situations(&mut Fixed(2))[5];
        assert_eq!((blind.load.requests_per_second, blind.container.utilization.cpu), (None, None));
        assert!((scenario.score(&mut Fixed(2)).replica_hours * 240.0 - 10.0).abs() < 1e-9);
    }
}

//! The one set-up that both the swarm and the simulator run.

use std::f32::consts::TAU;
use std::fmt;
use std::ops::Range;

use cbr::advisor::Advisor;
use cbr::simulation::{Cbr, DAY, Demand, Model, Monitoring, Policy, Proportional, Scenario, Score, Service};
use cbr::situation::{Situation, Sla};
use cbr::units::{Amount, Millicores, Percent, Seconds, Share};
use jiff::{SignedDuration, Timestamp};

/// The mean cost of a request, nearly all of it waiting, so that many tasks fit on a small machine.
pub const CPU_MILLISECONDS: f64 = 0.5;
pub const WAIT_MILLISECONDS: f64 = 49.5;
pub const LIMIT: Seconds = Seconds(0.5);
pub const BOUNDS: (u32, u32) = (2, 16);
/// The range of the rates, from the engine and from Prometheus alike.
pub const WINDOW: Seconds = Seconds(30.0);
/// The load is a wave between these requests a second, over this many steps of 15 seconds.
const WAVE: (f32, f32) = (20.0, 60.0);
const PERIOD: usize = 16;
/// The steps before the first wave, in which each policy finds its count. They are not scored.
const RUN_UP: usize = 8;
/// What ran the service during the day that the experienced advisor has watched.
const PREDECESSOR: Contender = Contender::Proportional(40);
/// A prediction is the mean over this many draws of the metrics' noise.
const SEEDS: u32 = 10;

#[derive(Debug, Clone, Copy)]
pub enum Contender {
    /// From an empty store.
    Cbr,
    /// After it has watched a simulated day of the same load, since a real one would take a day.
    ExperiencedCbr,
    /// With its CPU target.
    Proportional(u32),
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cbr => f.pad("cbr, empty store"),
            Self::ExperiencedCbr => f.pad("cbr, after a simulated day"),
            Self::Proportional(target) => f.pad(&format!("proportional {target}%")),
        }
    }
}

impl Contender {
    /// What `cbr watch` takes to run it.
    pub fn flags(self) -> String {
        match self {
            Self::Cbr | Self::ExperiencedCbr => "--policy cbr".to_owned(),
            Self::Proportional(target) => format!("--policy proportional --target {target}"),
        }
    }
}

/// What is measured of one task before the run.
#[derive(Debug, Clone, Copy)]
pub struct Task {
    pub startup: Seconds,
    /// What it uses when it is never idle.
    pub cpu: Millicores,
}

impl Default for Task {
    fn default() -> Self {
        Self { startup: Seconds(0.0), cpu: Millicores(20.0) }
    }
}

/// The run-up is the falling half of a wave.
fn wave(steps: usize) -> Vec<f32> {
    let phase = |step| TAU * ((step + PERIOD - RUN_UP) % PERIOD) as f32 / PERIOD as f32;
    (0..steps).map(|step| WAVE.0 + (WAVE.1 - WAVE.0) * (1.0 - phase(step).cos()) / 2.0).collect()
}

pub struct Setup {
    pub model: Model,
    pub demand: Demand,
    pub scored: Range<usize>,
}

impl Setup {
    pub fn new(cycles: usize, task: Task, start: Timestamp) -> Self {
        let model = Model {
            sla: Sla::latency(99.0, LIMIT),
            service_time: Seconds((CPU_MILLISECONDS + WAIT_MILLISECONDS) / 1000.0),
            // The lab's service refuses a request that would wait longer.
            timeout: Seconds(1.0),
            cpu_request: task.cpu,
            idle_cpu: Percent(0.0),
            startup: task.startup,
            mean_replicas: Amount(0.0),
            min: BOUNDS.0,
            max: Some(BOUNDS.1),
            arrival_noise: Share(0.0),
            monitoring: Monitoring { lag: Seconds(0.0), window: WINDOW, ..Monitoring::default() },
            ..Model::default()
        };
        let steps = RUN_UP + cycles * PERIOD;
        Self { model, demand: Demand { start, rates: wave(steps) }, scored: RUN_UP..steps }
    }

    /// What `contender` has watched of `workload` before the run.
    pub fn past(&self, contender: Contender, workload: &str) -> Vec<Situation> {
        let Contender::ExperiencedCbr = contender else { return Vec::new() };
        let day = Demand { start: self.demand.start - SignedDuration::from_hours(24), rates: wave(DAY) };
        let model = Model { name: workload.to_owned(), ..self.model.clone() };
        // No prediction shares this seed.
        model.scenario(&day, SEEDS.into()).situations(&mut *self.policy(PREDECESSOR))
    }

    fn policy(&self, contender: Contender) -> Box<dyn Policy> {
        if let Contender::Proportional(target) = contender {
            return Box::new(Proportional::new(Percent(target.into())));
        }
        let mut cbr = Cbr::new(Advisor::default());
        for situation in self.past(contender, &self.model.name) {
            cbr.observe(&situation);
        }
        Box::new(cbr)
    }

    fn scenario(&self, seed: u32) -> Scenario<Service> {
        let mut scenario = self.model.scenario(&self.demand, seed.into());
        scenario.scored = self.scored.clone();
        scenario
    }

    pub fn first_count(&self) -> u32 {
        self.scenario(0).template.replicas.current
    }

    pub fn predict(&self, contender: Contender) -> Score {
        let scores: Vec<_> = (0..SEEDS).map(|seed| self.scenario(seed).score(&mut *self.policy(contender))).collect();
        let mean = |of: fn(&Score) -> f64| scores.iter().map(of).sum::<f64>() / f64::from(SEEDS);
        Score {
            replica_hours: mean(|score| score.replica_hours),
            requests: mean(|score| score.requests),
            violations: mean(|score| score.violations),
            scale_events: mean(|score| score.scale_events),
        }
    }

    pub fn predicted_counts(&self, contender: Contender) -> Vec<u32> {
        self.scenario(0).record(&mut *self.policy(contender)).iter().map(|step| step.replicas).collect()
    }
}

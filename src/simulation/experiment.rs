//! The experiment of the paper that introduced FHS, on a modelled service.

use rayon::prelude::*;
use serde::Serialize;

use super::{Contender, Demand, Fhs, Hpa, HpaSettings, Model, Policy, Scenario, Score, Service};
use crate::units::Percent;

const REPEATS: u64 = 3;
const RAMP_SECONDS: f64 = 180.0;

/// The service idles for a minute before each ramp, so that there are metrics when it starts.
const IDLE_STEPS: usize = 4;

/// The paper's HPA.
const AT_TWO_PERCENT: HpaSettings = HpaSettings { target: 2, window: Some(0), min: 1 };

/// Means over runs.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize)]
pub struct Means {
    /// The replicas during the ramp.
    pub replicas: f64,
    /// The share of a run's requests over 250 ms.
    pub violation_share: f64,
    /// The changes of the count in a run.
    pub scale_events: f64,
}

impl Means {
    fn of(scores: &[Score]) -> Self {
        let mean = |of: fn(&Score) -> f64| scores.iter().map(of).sum::<f64>() / scores.len() as f64;
        Self {
            replicas: mean(|score| score.replica_hours * 3600.0 / RAMP_SECONDS),
            violation_share: mean(Score::violation_share),
            scale_events: mean(|score| score.scale_events),
        }
    }
}

/// One policy on every ramp.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Series {
    /// Which policy.
    pub policy: Contender,
    /// How it was set, for people.
    pub settings: String,
    /// Over all 90 runs.
    #[serde(flatten)]
    pub overall: Means,
    /// Over the three runs of each beta.
    pub by_beta: Vec<Means>,
}

/// Thirty ramps, three times each, under FHS, the paper's HPA and a tuned one.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Experiment {
    /// The height of each ramp.
    pub betas: Vec<u32>,
    /// The results.
    pub policies: Vec<Series>,
}

impl Experiment {
    /// Runs it. The tuned HPA has the one setting for all runs that is cheapest without more violations than FHS.
    pub fn run(rules: crate::fuzzy::Rules, seed: u64) -> Self {
        let model = Model::fuzzy_paper();
        let betas: Vec<u32> = (1..60).step_by(2).collect();
        let scenario = |(beta, run): (&u32, u64)| {
            let mut demand = Demand::ramp(*beta);
            demand.rates.splice(0..0, [0.0; IDLE_STEPS]);
            let mut scenario = model.scenario(&demand, seed.wrapping_mul(1000).wrapping_add(run));
            scenario.scored.start = IDLE_STEPS;
            scenario
        };
        let ramps: Vec<_> = betas.iter().flat_map(|beta| [beta; REPEATS as usize]).zip(0..).map(scenario).collect();

        // Its ceilings are 100m of the 150m that a replica may use, and 50 packets a minute.
        let fhs = Fhs { rules, cpu_ceiling: Percent(100.0 / 1.5), packet_ceiling: Some(50.0) };
        let fuzzy = series(&ramps, Contender::Fuzzy, "as published".to_owned(), &fhs);
        let hpa =
            |contender, settings: HpaSettings| series(&ramps, contender, settings.to_string(), &Hpa::new(settings));
        let grid: Vec<_> = (1..=20)
            .flat_map(|min| [0, 60, 300].map(|window| (min, Some(window))))
            .flat_map(|(min, window)| (2..=90).step_by(4).map(move |target| HpaSettings { target, window, min }))
            .collect();
        let tuned = grid
            .par_iter()
            .map(|settings| hpa(Contender::TunedHpa, *settings))
            .filter(|tuned| tuned.overall.violation_share <= fuzzy.overall.violation_share)
            .min_by(|a, b| a.overall.replicas.total_cmp(&b.overall.replicas));
        let policies = [fuzzy, hpa(Contender::Hpa, AT_TWO_PERCENT)].into_iter().chain(tuned).collect();
        Self { betas, policies }
    }
}

fn series(ramps: &[Scenario<Service>], policy: Contender, settings: String, fresh: &(impl Policy + Clone)) -> Series {
    let scores: Vec<_> = ramps.iter().map(|ramp| ramp.score(&mut fresh.clone())).collect();
    Series {
        policy,
        settings,
        overall: Means::of(&scores),
        by_beta: scores.chunks(REPEATS as usize).map(Means::of).collect(),
    }
}

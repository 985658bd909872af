//! Trained threshold agents against fixed and random ones, on the last third of each trace.

use cbr::simulation::Demand;
use cbr::simulation::agents::{Application, Trial};
use rayon::prelude::*;

use crate::markdown;

pub fn run(traces: &[(String, Demand)]) -> bool {
    let application = Application::resolve(None).unwrap();
    let train = |(_, demand): &(String, Demand)| {
        Trial::run(&application.scenarios(demand, 1), application.agents, 1000, 1).unwrap()
    };
    let trials: Vec<_> = traces.par_iter().map(train).collect();
    let row = |((name, _), trial): (&(String, Demand), &Trial)| {
        let kinds = [&trial.trained, &trial.fixed, &trial.random, &trial.fixed_at_mean];
        [name.clone()].into_iter().chain(kinds.map(|agents| format!("{:.1}", agents.reward))).collect()
    };
    markdown::table(
        "The mean reward of an action, after 1000 episodes of training (simulated)",
        "Trace|trained|fixed|random|fixed-at-mean",
        traces.iter().zip(&trials).map(row),
    );
    let wins = trials.iter().filter(|trial| trial.trained.reward > trial.fixed.reward.max(trial.random.reward)).count();
    println!("\nTrained agents beat both fixed and random ones on {wins} of {} traces.", traces.len());
    wins == traces.len()
}

//! Situations and cases of simulated services, for the tests and the benchmark of the store.

#![allow(dead_code, reason = "shared by several test and benchmark binaries, each of which uses a part")]

use cbr::advisory::starter_cases;
use cbr::case::Case;
use cbr::simulation::{DAY, Demand, Hpa, HpaSettings, Model, Policy, Reading};
use cbr::situation::Situation;
use serde::Serialize;

/// What monitoring shows of `model` under an HPA, at one in `every` steps of 15 seconds.
pub fn timeline_of(model: &Model, hours: usize, every: usize, seed: u64) -> Vec<Situation> {
    let mut demand = Demand::synthetic(hours.div_ceil(24), seed);
    demand.rates.truncate(hours * DAY / 24);
    let (mut hpa, mut step, mut situations) = (Hpa::new(HpaSettings::stock(60)), 0, Vec::new());
    model.scenario(&demand, seed).score(&mut |reading: &Reading| {
        if step % every == 0 {
            situations.push(reading.situation());
        }
        step += 1;
        hpa.decide(reading)
    });
    situations
}

/// [`timeline_of`] the default model, called `workload`.
pub fn timeline(workload: &str, hours: usize, every: usize, seed: u64) -> Vec<Situation> {
    timeline_of(&Model { name: workload.to_owned(), ..Model::default() }, hours, every, seed)
}

/// `count` cases of `workload` with the ids `workload#0` and so on, as `cases export` prints them.
pub fn numbered_cases(workload: &str, count: usize) -> String {
    json_lines(starter_cases().iter().cycle().take(count).enumerate().map(|(number, starter)| {
        let mut case = Case { id: format!("{workload}#{number}"), ..Case::clone(starter) };
        workload.clone_into(&mut case.situation.workload);
        case
    }))
}

pub fn json_lines(values: impl IntoIterator<Item = impl Serialize>) -> String {
    values.into_iter().map(|value| serde_json::to_string(&value).unwrap() + "\n").collect()
}

//! One run step by step, to find where the advisor loses.

use std::path::Path;

use anyhow::bail;
use cbr::advice::{Advice, Plan};
use cbr::simulation::{Clairvoyant, Hpa, Policy, Reading, Score};

use crate::baselines::Verdict;
use crate::trial::Trial;

const HEADER: &str = "step,time,rate,replicas,ready,cpu,violation_rate,backlog,clairvoyant,tuned_hpa,\
                      tuned_hpa_violation_rate,basis,unguarded,confidence,load,expected_load,capacity,reasons";

fn explanation(advice: &Advice) -> String {
    let plan = |Plan { load, expected_load, capacity, .. }| format!("{load:.1},{expected_load:.1},{capacity:.2}");
    let reasons: Vec<_> = advice.reasons.iter().map(|reason| reason.code.to_string()).collect();
    let plan = advice.plan.map_or(",,".to_owned(), plan);
    format!("{},{},{:.2},{plan},{}", advice.basis, advice.replicas.unguarded, advice.confidence, reasons.join(" "))
}

pub fn write(path: &Path, trials: &[Trial], release: Option<f64>) -> anyhow::Result<()> {
    let [trial] = trials else { bail!("--dump needs --traces and --models to choose one run, not {}", trials.len()) };
    let scenario = release.map_or_else(|| trial.scenario(), |factor| crate::release::scenario(trial, factor));
    let (mut advisor, mut explanations) = (trial.advisor(), Vec::new());
    let steps = scenario.record(&mut |reading: &Reading| {
        let count = advisor.decide(reading);
        explanations.push(advisor.advice().map_or(",,,,,,".to_owned(), explanation));
        count
    });
    let tuned = Verdict::of(&scenario, Score::of(&steps[scenario.scored.clone()])).tuned.settings;
    let (hpa, clairvoyant) =
        (scenario.record(&mut Hpa::new(tuned)), scenario.record(&mut Clairvoyant::new(&scenario, 256.0)));
    let line = |(index, step): (usize, &cbr::simulation::Step)| {
        let (time, served) = (scenario.demand.time_of(index), step.served);
        let own =
            format!("{:.1},{},{},{:.1},{:.5}", step.rate, step.replicas, step.ready, served.cpu, served.violation_rate);
        let others =
            format!("{},{},{:.5}", clairvoyant[index].replicas, hpa[index].replicas, hpa[index].served.violation_rate);
        format!("{index},{time},{own},{:.0},{others},{}\n", served.backlog, explanations[index])
    };
    std::fs::write(path, format!("{HEADER}\n{}", steps.iter().enumerate().map(line).collect::<String>()))?;
    println!("scored from step {}; the tuned HPA is {tuned}", scenario.scored.start);
    Ok(())
}

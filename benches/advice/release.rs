//! A release halves or doubles what one replica carries.

use cbr::simulation::{DAY, Model, Reading, Release, STEP, Scenario, Score, Service, Step, geometric_mean};
use cbr::units::{Amount, Seconds};

use crate::headline::ALLOWANCE;
use crate::report::{by_trial, each, target, whole};
use crate::trial::Trial;

const MINUTE: usize = 4;
const HOUR: usize = 60 * MINUTE;

/// The first full hour after day 4 in which each quarter has at least the mean load: a release at night proves little.
fn release_step(trial: &Trial) -> usize {
    let mean = trial.demand.mean() as f32;
    let is_busy = |quarter: &[f32]| quarter.iter().sum::<f32>() >= mean * quarter.len() as f32;
    let starts_busy_hour = |step: &usize| trial.demand.rates[*step..][..HOUR].chunks(HOUR / 4).all(is_busy);
    (4 * DAY..trial.demand.rates.len() - 2 * DAY).step_by(HOUR).find(starts_busy_hour).unwrap_or(4 * DAY)
}

/// The trial with capacity multiplied by `factor` at the release, up to a day after it.
pub fn scenario(trial: &Trial, factor: f64) -> Scenario<Service> {
    released_at(trial, factor, release_step(trial))
}

fn released_at(trial: &Trial, factor: f64, step: usize) -> Scenario<Service> {
    let release = Some(Release { after: Seconds(step as f64 * STEP.0), capacity: Amount(factor) });
    let mut scenario = Model { release, ..trial.model.clone() }.scenario(&trial.demand, trial.seed);
    scenario.scored = release_step(trial)..release_step(trial) + DAY;
    scenario
}

/// The steps from the release on.
fn aftermath(trial: &Trial, scenario: &Scenario<Service>) -> Vec<Step> {
    scenario.record(&mut trial.advisor()).split_off(scenario.scored.start)
}

/// The minutes until the first stretch of `length` steps that is `good`, among those with a quarter of the mean load.
fn minutes_until(steps: &[Step], length: usize, good: impl Fn(Score, std::ops::Range<usize>) -> bool) -> f64 {
    let least_requests = 0.25 * Score::of(steps).requests * length as f64 / steps.len() as f64;
    let found = (0..steps.len() - length).find(|start| {
        let score = Score::of(&steps[*start..][..length]);
        score.requests >= least_requests && good(score, *start..start + length)
    });
    found.unwrap_or(steps.len()) as f64 / MINUTE as f64
}

pub fn run(trials: &[Trial]) {
    let minutes = each(trials, |trial| {
        let slower = scenario(trial, 0.5);
        let keeps_sla = |score: Score, _| score.violation_share() <= ALLOWANCE;
        let at_most = slower.record(&mut |reading: &Reading| reading.max).split_off(slower.scored.start);
        let can_recover = minutes_until(&at_most, 10 * MINUTE, keeps_sla) <= 15.0;
        let halved = aftermath(trial, &slower);
        let doubled = aftermath(trial, &scenario(trial, 2.0));
        let always_doubled = aftermath(trial, &released_at(trial, 2.0, 0));
        [
            can_recover.then(|| minutes_until(&halved, 10 * MINUTE, keeps_sla)),
            Some(minutes_until(&doubled, HOUR, |score, hour| {
                score.replica_hours <= 1.1 * Score::of(&always_doubled[hour]).replica_hours + 0.5
            })),
        ]
    });
    let title = "A release: minutes until ten minutes keep the SLA, and until an hour costs within 10% and half a \
                 replica of an advisor that always had the new capacity (- where even the most replicas miss the SLA)";
    by_trial(title, "halved|doubled", trials, &minutes, |minutes| {
        minutes.map(|it| it.map_or("-".to_owned(), whole)).to_vec()
    });
    for (index, measure, at_most) in [(0, "minutes until within the SLA", 15.0), (1, "minutes of surplus", 360.0)] {
        let values = || minutes.iter().filter_map(|minutes| Some(minutes[index]?.max(1.0)));
        target(measure, geometric_mean(values()), at_most);
        target("  in the worst run", values().fold(0.0, f64::max), at_most);
    }
}

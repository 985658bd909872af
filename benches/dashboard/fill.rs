//! A made-up store: many cases, and a loop that has run on every workload.

use std::path::Path;

use cbr::advisor::Advisor;
use cbr::advisory::{Advisory, Retrieval};
use cbr::case::{Action, Actor, Case, Outcome};
use cbr::situation::{Replicas, Service, Situation, Sla};
use cbr::units::{Amount, Millicores, Percent, Seconds};
use jiff::{SignedDuration, Timestamp};

/// Enough rounds to fill every sparkline.
const ROUNDS: i64 = 120;

pub fn situation(workload: usize, time: Timestamp) -> Situation {
    let noise = xxhash_rust::xxh3::xxh3_64_with_seed(&time.as_second().to_le_bytes(), workload as u64) % 1000;
    let busy = 0.55 + 0.3 * (time.as_second() as f64 / 3000.0 + workload as f64).sin() + noise as f64 / 10_000.0;
    let replicas = 2 + workload as u32 % 30;
    let latency = Sla { value: Some(Seconds(0.03 / (1.0 - busy)).into()), ..Sla::latency(99.0, Seconds(0.25)) };
    let mut situation = Situation {
        workload: format!("team-{}/service-{workload}", workload % 40),
        time: Some(time),
        replicas: Replicas::of(replicas),
        services: vec![Service { slas: vec![latency], ..Service::default() }],
        ..Situation::default()
    };
    situation.load.requests_per_second = Some(Amount(100.0 * busy * f64::from(replicas)));
    situation.node.type_name = Some(["m5.xlarge", "c5.2xlarge", "e2-standard-4"][workload % 3].to_owned());
    situation.container.resources.cpu = Some(Millicores(250.0 * (1 + workload % 4) as f64));
    situation.container.utilization.cpu = Some(Percent(100.0 * busy));
    situation
}

pub fn store(dir: &Path, cases: usize, workloads: usize) {
    let (mut advisory, now) = (Advisory::at(dir, Advisor::default(), Retrieval::default()), Timestamp::now());
    let mut batch = advisory.batch();
    for number in 0..cases {
        let situation =
            situation(number % workloads, now - SignedDuration::from_mins(60 + 20 * (number / workloads) as i64));
        let from = situation.replicas.current;
        let action = Action { from, to: from + number as u32 % 3, by: Actor::Hpa };
        let outcome = Outcome { sla: situation.sla_state(), ..Outcome::default() };
        batch.push(&Case { id: format!("case-{number}"), situation, action, outcome, ..Case::default() });
    }
    advisory.import(batch).unwrap();
    for round in (0..ROUNDS).rev() {
        for workload in 0..workloads {
            advisory.step(&situation(workload, now - SignedDuration::from_secs(15 * round))).unwrap();
        }
    }
    advisory.save().unwrap();
}

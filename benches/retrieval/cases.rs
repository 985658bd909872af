//! The cases that are searched, and the situations that are asked about.

use cbr::similarity::Features;
use cbr::simulation::{DAY, Demand, Hpa, HpaSettings, Model, PRESETS, Policy, Reading};
use cbr::situation::{PendingRequest, Service, Situation, Sla, SlaKind, SlaState, Utilization};
use cbr::taxonomy::Taxonomies;
use cbr::units::{Amount, Bytes, Millicores, Percent};
use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use strum::VariantArray;

use crate::embedding::{Point, embed};

const QUERIES: usize = 1000;

/// Twice the default `advisor.case_budget`.
const CASES_PER_WORKLOAD: usize = 1000;

/// Newcomers are numbered from here, clear of any fleet.
const FIRST_NEWCOMER: usize = 1 << 20;
const NEWCOMERS: usize = 100;

const NODES: [&str; 8] =
    ["t3.medium", "m5.large", "m5.xlarge", "m6i.2xlarge", "c5.xlarge", "c6g.4xlarge", "r5.xlarge", "m5.8xlarge"];

/// One situation, as cbr reads it and as the peers do.
#[derive(Clone)]
pub struct Sample {
    pub features: Features,
    pub point: Point,
}

impl Sample {
    fn of(situation: &Situation, workload: usize) -> Self {
        let taxonomies = Taxonomies::default();
        Self { features: Features::of(situation, &taxonomies), point: embed(situation, workload, &taxonomies) }
    }
}

/// The cases of a fleet's first two days, and moments of its third.
pub fn fleet(cases: usize) -> (Vec<Sample>, Vec<Sample>) {
    let workloads = cases.div_ceil(CASES_PER_WORKLOAD);
    let (past, present): (Vec<_>, Vec<_>) =
        (0..workloads).into_par_iter().map(|number| workload(number, QUERIES.div_ceil(workloads))).unzip();
    (past.into_iter().flatten().take(cases).collect(), shuffled(&present))
}

/// Moments of workloads that have no cases, so that the whole fleet's compete.
pub fn newcomers() -> Vec<Sample> {
    let moments = |number| workload(FIRST_NEWCOMER + number, QUERIES / NEWCOMERS).1;
    shuffled(&(0..NEWCOMERS).into_par_iter().map(moments).collect::<Vec<_>>())
}

fn shuffled(queries: &[Vec<Sample>]) -> Vec<Sample> {
    let mut queries = queries.concat();
    queries.shuffle(&mut StdRng::seed_from_u64(0));
    queries.truncate(QUERIES);
    queries
}

/// One simulated service under an HPA: its cases, and `queries` later moments.
fn workload(number: usize, queries: usize) -> (Vec<Sample>, Vec<Sample>) {
    let seed = number as u64;
    let rng = &mut StdRng::seed_from_u64(seed);
    let model = Model {
        name: format!("team-{}/service-{number}", number % 40),
        mean_replicas: Amount(rng.random_range(1.0..5.0f64).exp2()),
        cpu_request: Millicores(*[100.0, 250.0, 500.0, 1000.0, 2000.0].choose(rng).unwrap()),
        ..Model::preset(PRESETS[number % PRESETS.len()].name).unwrap()
    };
    let mut scenario = model.scenario(&Demand::synthetic(3, seed), seed);
    scenario.template.node.type_name = NODES.choose(rng).map(|name| (*name).to_owned());
    scenario.template.container.resources.memory = Some(Bytes::from_gib(rng.random_range(-2.0..3.0f64).floor().exp2()));
    let resting = [(); 8].map(|()| rng.random_range(5.0..60.0));
    let mut hpa = Hpa::new(HpaSettings::stock(rng.random_range(50..85)));

    let (mut step, mut samples) = (0, Vec::new());
    let stride = 2 * DAY / CASES_PER_WORKLOAD;
    scenario.score(&mut |reading: &Reading| {
        step += 1;
        if step % stride == 0 {
            samples.push(Sample::of(&with_other_resources(reading.situation(), resting, rng), number));
        }
        hpa.decide(reading)
    });
    let later = samples.split_off(CASES_PER_WORKLOAD);
    (samples, (0..queries).map(|_| later.choose(rng).unwrap().clone()).collect())
}

/// The simulator models CPU alone. The other uses rest at a level of their own, follow CPU a little, and are noisy.
fn with_other_resources(mut situation: Situation, resting: [f64; 8], rng: &mut StdRng) -> Situation {
    let own_cpu = situation.container.utilization.cpu;
    let busy = own_cpu.map_or(0.0, |cpu| cpu.0);
    let [node_cpu, node_memory, node_storage, node_network, _, memory, storage, network] =
        resting.map(|level| Some(Percent(level + 0.2 * busy + rng.random_range(0.0..10.0))));
    situation.node.utilization =
        Utilization { cpu: node_cpu, memory: node_memory, storage: node_storage, network: node_network };
    situation.container.utilization = Utilization { cpu: own_cpu, memory, storage, network };
    situation
}

/// Cases and queries of one workload, with every field drawn independently: there is no cluster to exploit.
pub fn uniform(cases: usize) -> (Vec<Sample>, Vec<Sample>) {
    let sample = |seed| Sample::of(&random_situation(&mut StdRng::seed_from_u64(seed as u64)), 0);
    let mut samples: Vec<_> = (0..cases + QUERIES).into_par_iter().map(sample).collect();
    let queries = samples.split_off(cases);
    (samples, queries)
}

fn random_situation(rng: &mut StdRng) -> Situation {
    let mut situation = Situation {
        time: Timestamp::from_second(rng.random_range(0..86_400)).ok(),
        pending: vec![PendingRequest::default(); rng.random_range(0..5)],
        ..Situation::default()
    };
    situation.replicas.current = rng.random_range(1..=50);
    situation.load.requests_per_second = Some(Amount(rng.random_range(1.0..2000.0)));
    situation.node.type_name = NODES.choose(rng).map(|name| (*name).to_owned());
    situation.container.resources.cpu = Some(Millicores(rng.random_range(100.0..4000.0)));
    for utilization in [&mut situation.node.utilization, &mut situation.container.utilization] {
        let [cpu, memory, storage, network] = [(); 4].map(|()| Some(Percent(rng.random_range(0.0..100.0))));
        *utilization = Utilization { cpu, memory, storage, network };
    }
    for _ in 0..rng.random_range(1..=3) {
        let state = [SlaState::Green, SlaState::Yellow, SlaState::Red].choose(rng).copied();
        let slas = vec![Sla { state, ..Sla::of(*SlaKind::VARIANTS.choose(rng).unwrap()) }];
        situation.services.push(Service { slas, ..Service::default() });
    }
    situation
}

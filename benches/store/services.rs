//! A fleet of any size, from a few dozen simulated services under many names and at many sizes.

use std::fs::File;
use std::io::{BufWriter, Write};

use cbr::advisor::{Advisor, Memory};
use cbr::advisory::Mined;
use cbr::simulation::{Model, PRESETS};
use cbr::situation::{Situation, Utilization};
use cbr::units::{Amount, Percent};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::simulated_fleet::timeline_of;
use crate::support::Sandbox;

pub const SERVICES: usize = 50;

/// The timelines of `count` services. Each has the fields that a Kubernetes source fills in.
pub fn simulate(count: usize, days: usize, every: usize) -> Vec<Vec<Situation>> {
    let simulate = |service: usize| {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(service as u64);
        let preset = Model::preset(PRESETS[service % PRESETS.len()].name).unwrap();
        let model = Model { mean_replicas: Amount(random.random_range(3.0..20.0)), ..preset };
        let mut timeline = timeline_of(&model, 24 * days, every, service as u64);
        let [node_cpu, node_memory, memory] = [0; 3].map(|_| random.random_range(20.0..70.0));
        for situation in &mut timeline {
            let mut near = |usual: f64| Some(Percent(usual + random.random_range(-5.0..5.0)));
            situation.node.type_name = Some(["m5.xlarge", "c6i.2xlarge", "n2-standard-8"][service % 3].to_owned());
            situation.node.utilization =
                Utilization { cpu: near(node_cpu), memory: near(node_memory), ..<_>::default() };
            situation.container.utilization.memory = near(memory);
        }
        timeline
    };
    (0..count).into_par_iter().map(simulate).collect()
}

/// Makes a service's situation that of workload number `workload`, which has a name and a load of its own.
pub fn as_workload(situation: &Situation, workload: usize) -> Situation {
    let mut situation = Situation { workload: name_of(workload), ..situation.clone() };
    situation.load.requests_per_second.iter_mut().for_each(|rate| rate.0 *= load_factor(workload));
    situation
}

pub fn name_of(workload: usize) -> String {
    format!("team-{}/service-{workload}", workload % 40)
}

/// What was mined, as if from workload number `workload`.
pub fn renamed(mined: &Mined, workload: usize) -> Mined {
    let (mut copy, name) = (mined.clone(), name_of(workload));
    for case in &mut copy.cases {
        case.id = case.id.replace(&mined.workload.name, &name);
        case.situation.workload.clone_from(&name);
    }
    copy.workload.name = name;
    copy
}

/// From a quarter to four, evenly spread.
pub fn load_factor(workload: usize) -> f64 {
    (4.0 * (workload as f64 * 0.618_034).fract() - 2.0).exp2()
}

/// What `cbr learn` would mine from `timeline` as workload number `workload`.
pub fn mine(timeline: &[Situation], workload: usize) -> Mined {
    let mut miner = Advisor::default().miner(&Memory::default());
    for situation in timeline {
        miner.observe(&as_workload(situation, workload));
    }
    let (memory, cases) = miner.finish();
    Mined { workload: as_workload(&timeline[0], workload).workload_id(), memory, cases }
}

/// Writes JSON Lines into the sandbox, and opens them for reading.
pub fn write_lines(sandbox: &Sandbox, name: &str, values: impl Iterator<Item = impl serde::Serialize>) -> File {
    let path = sandbox.dir().join(name);
    let mut file = BufWriter::new(File::create(&path).unwrap());
    for value in values {
        serde_json::to_writer(&mut file, &value).unwrap();
        writeln!(file).unwrap();
    }
    // Otherwise the store's syncs would wait for this file to reach the disk.
    file.into_inner().unwrap().sync_all().unwrap();
    File::open(path).unwrap()
}

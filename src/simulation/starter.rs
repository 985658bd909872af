//! The starter cases: what followed when FHS scaled modelled services of many shapes.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::{Demand, Fhs, Model, PRESETS};
use crate::advice::Direction;
use crate::advisor::{Advisor, Memory};
use crate::case::{Actor, Case, Origin};
use crate::situation::Situation;
use crate::units::{Amount, Bytes, Millicores, Percent};

/// The most cases that one service gives.
const CASES_PER_SERVICE: usize = 20;

/// A size of service, and where it runs.
struct Deployment {
    name: &'static str,
    mean_replicas: f64,
    max: u32,
    millicores: f64,
    memory_gib: f64,
    node: &'static str,
}

/// The bounds run from roomy to tight, so that FHS over-provisions some and starves others.
const DEPLOYMENTS: [Deployment; 4] = [
    Deployment { name: "tiny", mean_replicas: 1.5, max: 8, millicores: 100.0, memory_gib: 0.125, node: "t3.medium" },
    Deployment {
        name: "small",
        mean_replicas: 3.0,
        max: 20,
        millicores: 250.0,
        memory_gib: 0.5,
        node: "e2-standard-4",
    },
    Deployment { name: "medium", mean_replicas: 8.0, max: 20, millicores: 500.0, memory_gib: 1.0, node: "m5.xlarge" },
    Deployment {
        name: "large",
        mean_replicas: 20.0,
        max: 60,
        millicores: 2000.0,
        memory_gib: 4.0,
        node: "Standard_D16s_v5",
    },
];

/// The contents of `casebase/starter.jsonl`. The models that are held out from tuning take no part.
pub fn starter_cases() -> Vec<Case> {
    let models = PRESETS.iter().filter(|preset| !preset.held_out).filter_map(|preset| Model::preset(preset.name));
    let services: Vec<_> = models.flat_map(|model| DEPLOYMENTS.each_ref().map(|size| (model.clone(), size))).collect();
    let cases =
        |(seed, (model, deployment)): (usize, (Model, _))| varied(mine(&history(&model, deployment, seed as u64)));
    services.into_par_iter().enumerate().flat_map_iter(cases).collect()
}

/// Two days of `model` under FHS.
fn history(model: &Model, deployment: &Deployment, seed: u64) -> Vec<Situation> {
    let model = Model {
        name: format!("simulated/{}-{}", model.name, deployment.name),
        mean_replicas: Amount(deployment.mean_replicas),
        min: 1,
        max: Some(deployment.max),
        cpu_request: Millicores(deployment.millicores),
        ..model.clone()
    };
    // Every few hours the load jumps or drops, or else FHS would settle on one count and stay there.
    let mut demand = Demand::synthetic(2, seed);
    for (hours, factor) in demand.rates.chunks_mut(500).zip([1.0, 0.1, 2.2, 0.5, 1.5, 0.25, 0.8].into_iter().cycle()) {
        for rate in hours {
            *rate *= factor;
        }
    }
    let mut scenario = model.scenario(&demand, seed);
    scenario.template.node.type_name = Some(deployment.node.to_owned());
    scenario.template.container.resources.memory = Some(Bytes::from_gib(deployment.memory_gib));
    scenario.situations(&mut Fhs::default())
}

fn mine(history: &[Situation]) -> Vec<Case> {
    let mut miner = Advisor::default().miner(&Memory::default());
    for situation in history {
        miner.observe(situation);
    }
    miner.finish().1
}

/// The latest case of each kind, thinned evenly, in time order.
fn varied(cases: Vec<Case>) -> Vec<Case> {
    let kind = |case: &Case| {
        let direction = Direction::between(case.action.from, case.action.to) as u8;
        let cpu_band = case.situation.container.cpu_percent().map(|Percent(cpu)| (cpu / 12.5) as u32);
        (direction, case.outcome.sla, case.situation.sla_state(), cpu_band)
    };
    let kinds: BTreeMap<_, _> = cases.into_iter().map(|case| (kind(&case), case)).collect();
    let count = kinds.len();
    let is_kept = |(index, _): &(usize, Case)| index * CASES_PER_SERVICE % count < CASES_PER_SERVICE;
    let mut kept: Vec<_> = kinds.into_values().enumerate().filter(is_kept).map(|(_, case)| case).collect();
    kept.sort_by_key(|case| case.situation.time);
    for case in &mut kept {
        (case.origin, case.action.by) = (Origin::Simulated, Actor::Fuzzy);
    }
    kept
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::input::parse_json_line;
    use crate::situation::SlaState;

    #[test]
    fn the_committed_cases_are_valid_simulated_and_varied() {
        let lines = include_str!("../../casebase/starter.jsonl").lines().enumerate();
        let cases: Vec<Case> =
            lines.map(|(index, line)| parse_json_line("starter", index + 1, line.as_bytes()).unwrap()).collect();
        assert!((150..=300).contains(&cases.len()), "{}", cases.len());
        assert_eq!(cases.iter().map(|case| &case.id).collect::<BTreeSet<_>>().len(), cases.len());
        assert!(cases.iter().all(|case| case.origin == Origin::Simulated && case.action.by == Actor::Fuzzy));
        let some = |direction, state| {
            let moves = |case: &Case| Direction::between(case.action.from, case.action.to) == direction;
            cases.iter().filter(|case| moves(case) && case.outcome.sla == Some(state)).count() >= 5
        };
        assert!(
            [Direction::ScaleUp, Direction::ScaleDown, Direction::Hold].iter().all(|way| some(*way, SlaState::Green))
        );
        assert!(some(Direction::ScaleUp, SlaState::Red) && some(Direction::Hold, SlaState::Red));
    }
}

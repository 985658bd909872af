use jiff::Timestamp;
use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::weights::{Scale, TERMS};
use super::*;
use crate::case::Origin;
use crate::input::parse_document;
use crate::situation::{PendingRequest, Service, Sla, SlaKind, SlaState, Utilization};
use crate::units::{Amount, Millicores, Percent};

/// A case in which each field takes one of about `variety` values, or is unknown.
pub fn random_case(rng: &mut StdRng, variety: u32) -> Case {
    use strum::VariantArray;
    let mut pick = |choices: u32| rng.random_range(0..choices.min(variety)) as usize;
    let mut situation = Situation {
        workload: format!("w{}", pick(6)),
        cluster: format!("c{}", pick(2)),
        pending: vec![PendingRequest::default(); pick(9)],
        ..Situation::default()
    };
    situation.replicas.current = pick(40) as u32;
    situation.node.type_name =
        [Some("m5.large"), None, Some("c5.large"), Some("e2-small"), Some("rack")][pick(5)].map(str::to_owned);
    for _ in 0..pick(4) {
        let state = [Some(SlaState::Red), Some(SlaState::Yellow), Some(SlaState::Green), None][pick(4)];
        let slas = vec![Sla { state, ..Sla::of(SlaKind::VARIANTS[pick(7)]) }];
        situation.services.push(Service { slas, ..Service::default() });
    }
    let origin = [Origin::Observed, Origin::Simulated][pick(2)];
    let mut number = |most: f64| (pick(8) != 1).then(|| most * pick(variety) as f64 / f64::from(variety));
    for utilization in [&mut situation.node.utilization, &mut situation.container.utilization] {
        let [cpu, memory, storage, network] = [300.0, 100.0, 100.0, 100.0].map(|most| number(most).map(Percent));
        *utilization = Utilization { cpu, memory, storage, network };
    }
    situation.container.resources.cpu = number(4000.0).map(Millicores);
    situation.load.requests_per_second = number(900.0).map(Amount);
    situation.time = number(1e6).map(|second| Timestamp::from_second(second as i64).unwrap());
    Case { id: rng.random::<u64>().to_string(), origin, situation, ..Case::default() }
}

pub fn random_weights(rng: &mut StdRng) -> Weights {
    let terms = [(); TERMS].map(|()| if rng.random() { rng.random_range(0.0..3.0) } else { 0.0 }).into();
    let presets = [Weights::default(), Weights::paper()];
    let custom = [Scale::Default, Scale::Paper].map(|scale| Weights { scale, terms });
    [presets, custom].concat()[rng.random_range(0..4)]
}

fn snapshot() -> Situation {
    parse_document("snapshot", include_str!("../../examples/snapshot.json")).unwrap()
}

fn situation(yaml: &str) -> Situation {
    parse_document("test", &format!("{{replicas: {{current: 3}}, {yaml}}}")).unwrap()
}

fn measure(query: &Situation, case: Case, weights: &Weights) -> Precedent {
    let taxonomies = Taxonomies::default();
    let features = Features::of_case(&case, &taxonomies);
    Precedent::new(Arc::new(case), &features, &Features::of(query, &taxonomies), weights)
}

fn between(query: &Situation, other: Situation, weights: &Weights) -> Precedent {
    measure(query, Case { situation: other, ..Case::default() }, weights)
}

/// Asserts that each of `others` lies further from `query` than the one before it.
#[track_caller]
fn assert_ranked(query: &str, others: &[&str]) {
    let osims: Vec<_> =
        others.iter().map(|other| between(&situation(query), situation(other), &Weights::default()).osim).collect();
    assert!(osims.is_sorted_by(|a, b| a < b), "{osims:?}");
}

#[test]
fn the_example_case_is_at_its_worked_distance_under_the_paper_weights() {
    let case = parse_document("case", include_str!("../../examples/cases.jsonl")).unwrap();
    let found = measure(&snapshot(), case, &Weights::paper());
    let expected = Terms { node_utilization: 7.681_146, container_utilization: 3.0, pending: 1.0, ..Terms::default() };
    assert_eq!((found.terms, format!("{:.3}", found.osim)), (expected, "11.681".to_owned()));
    let found = measure(&snapshot(), Case::clone(&found.case), &Weights::default());
    assert!(found.osim < CLOSE, "{found:?}");
}

#[test]
fn the_papers_vectors_give_their_euclidean_distances() {
    let container = situation(
        "services: [
           {characteristics: [response-time-sensitive],
            slas: [{kind: latency, state: red}, {kind: data-availability, state: red}]},
           {characteristics: [response-time-sensitive, bursty-compute],
            slas: [{kind: latency, state: red}, {kind: data-availability, state: yellow}]}]",
    );
    let renderer = situation("services: [{characteristics: [long-running-compute, data-intensive, io-intensive]}]");
    assert_eq!(renderer.characteristic_counts(), [0, 1, 0, 1, 1]);
    assert_eq!(container.characteristic_counts(), [2, 0, 1, 0, 0]);
    let terms = between(&container, renderer, &Weights::paper()).terms;
    assert!((terms.characteristics - 8f64.sqrt()).abs() < 1e-5, "{terms:?}");
    assert!((terms.sla_violations - 2f64.hypot(1.0)).abs() < 1e-5, "{terms:?}");
}

#[test]
fn size_matters_more_than_kind_and_a_near_size_is_nearer_than_a_far_one() {
    let names = "m5.xlarge m6i.xlarge n2-standard-4 c5.xlarge m5.2xlarge c5.large m5.4xlarge t2.nano rack-7";
    let nodes: Vec<_> = names.split(' ').map(|name| format!("node: {{type: {name}}}")).collect();
    assert_ranked(&nodes[0], &nodes.iter().map(String::as_str).collect::<Vec<_>>());
    assert_ranked("node: {type: rack-7}", &["node: {type: rack-7}", "node: {type: rack-8}"]);
}

#[test]
fn the_default_sees_yellow_load_and_the_local_clock() {
    let slas =
        ["green", "yellow", "red"].map(|state| format!("services: [{{slas: [{{kind: latency, state: {state}}}]}}]"));
    assert_ranked(&slas[0], &slas.each_ref().map(String::as_str));
    let loads = [300, 400, 150, 3000].map(|rate| format!("load: {{requests_per_second: {rate}}}"));
    assert_ranked(&loads[0], &loads.each_ref().map(String::as_str));
    let uses = ["400m", "500m", "100m"].map(|cpu| format!("container: {{usage: {{cpu: {cpu}}}}}"));
    assert_ranked(&uses[0], &[&uses[0], &uses[1], &uses[2], "load: {requests_per_second: 1.2}"]);
    assert_ranked(
        "time: 2026-01-05T23:30:00Z",
        &[
            "time: 2026-01-01T14:30:00Z, time_zone: Asia/Tokyo",
            "time: 2026-01-01T00:30:00Z",
            "time: 2026-01-05T20:00:00Z",
        ],
    );
}

#[test]
fn own_cases_come_before_a_namesakes_a_strangers_and_simulated_ones() {
    let query = snapshot();
    let osim =
        |situation, origin| measure(&query, Case { origin, situation, ..Case::default() }, &Weights::default()).osim;
    // A history gives no node, no memory and no container size.
    let sparse = situation(
        "workload: shop/checkout, time: 2026-11-20T16:00:00Z, load: {requests_per_second: 290},
         container: {utilization: {cpu: 85}}, services: [{slas: [{kind: latency, state: red}]}]",
    );
    let stranger = Situation { workload: "shop/cart".into(), ..snapshot() };
    let osims = [
        osim(Situation { cluster: "staging".into(), ..snapshot() }, Origin::Observed),
        osim(stranger.clone(), Origin::Observed),
        osim(stranger, Origin::Simulated),
    ];
    assert!(osims[0] > CLOSE && osims.is_sorted_by(|a, b| a < b) && osims[2] < DISTANT, "{osims:?}");
    assert!(osim(sparse, Origin::Observed) < osims[1]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn a_case_is_at_distance_zero_from_itself_and_the_default_stays_within_one(seed: u64) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (case, other) = (random_case(rng, 100), random_case(rng, 100));
        prop_assert!(measure(&case.situation, case.clone(), &random_weights(rng)).osim == 0.0);
        let found = measure(&case.situation, other, &Weights::default());
        prop_assert!(found.osim <= 1.0);
        prop_assert!((found.terms.named().iter().map(|(_, term)| term).sum::<f64>() - found.osim).abs() < 1e-5);
    }

    #[test]
    fn losing_a_value_that_the_query_has_never_brings_a_case_closer(seed: u64, field in 0..6usize) {
        let case = random_case(&mut StdRng::seed_from_u64(seed), 100).situation;
        let mut blind = case.clone();
        match field {
            0 => blind.container.utilization.cpu = None,
            1 => blind.node.utilization.memory = None,
            2 => blind.node.type_name = None,
            3 => blind.container.resources.cpu = None,
            4 => blind.load.requests_per_second = None,
            _ => blind.time = None,
        }
        let osim = |other| between(&snapshot(), other, &Weights::default()).osim;
        prop_assert!(osim(blind) >= osim(case));
    }
}

#[test]
fn a_case_base_retrieves_what_a_plain_scan_finds() {
    let rng = &mut StdRng::seed_from_u64(3);
    let (mut base, mut cases) = (CaseBase::default(), Vec::new());
    for step in 0..600 {
        let case = Arc::new(random_case(rng, 3));
        base.insert(Arc::clone(&case));
        cases.push(case);
        if step % 40 == 0 {
            let (query, weights) = (random_case(rng, 3).situation, random_weights(rng));
            let scanned = plain_scan(&cases, &query, &weights, &Taxonomies::default(), 12);
            assert_eq!(base.retrieve(&query, &weights, 12), scanned);
        }
    }
}

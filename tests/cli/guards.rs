//! No situation breaks a guard, whatever the precedents say and whatever was learnt before it.

use cbr::advice::{Advice, Direction, ReasonCode};
use cbr::advisor::{Advisor, Memory};
use cbr::case::{Action, Case, Outcome};
use cbr::similarity::{CaseBase, Weights};
use cbr::situation::{Inelastic, Replicas, Service, Situation, Sla, SlaKind, SlaState};
use cbr::units::{Amount, Percent, Seconds, Share};
use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const STATES: [SlaState; 4] = [SlaState::Green, SlaState::Green, SlaState::Yellow, SlaState::Red];

/// Each oddity comes once in `rarity` situations, so that a calm timeline has time to teach something.
fn random_situation(rng: &mut StdRng, minute: i64, rarity: u32) -> Situation {
    let odd: [bool; 14] = std::array::from_fn(|_| rng.random_ratio(1, rarity));
    let current = if odd[0] { *[0, 1, 999_999].choose(rng).unwrap() } else { 4 + (minute / 20 % 7) as u32 };
    let min = rng.random_ratio(1, 2).then(|| rng.random_range(0..6));
    let replicas = Replicas {
        ready: odd[1].then(|| rng.random_range(0..=current + 2)),
        min,
        max: rng.random_ratio(1, 2).then(|| min.unwrap_or(0) + rng.random_range(1..20)),
        rolling_out: odd[2],
        unschedulable: odd[3].into(),
        crash_looping: odd[4].into(),
        over_quota: odd[5],
        inelastic: odd[6].then_some(Inelastic::StatefulSet),
        ..Replicas::of(current)
    };
    let mut situation = Situation {
        time: Timestamp::from_second(1_800_000_000 + 60 * minute).ok(),
        replicas,
        paused: odd[7],
        data_age: odd[8].then_some(Seconds(3600.0)),
        ..Situation::default()
    };
    let cpu = if odd[9] { *[0.0, 3.0, 400.0, 1e18].choose(rng).unwrap() } else { rng.random_range(20.0..100.0) };
    let blind = odd[10];
    situation.container.utilization.cpu = (!blind && !odd[11]).then_some(Percent(cpu));
    situation.load.requests_per_second = (!blind && !odd[12]).then(|| Amount((cpu * f64::from(current)).min(1e18)));
    situation.load.error_rate = odd[13].then(|| Share(rng.random()));
    let by_load = if cpu > 90.0 { SlaState::Red } else { SlaState::Green };
    let state = if rng.random_ratio(1, rarity) { STATES.choose(rng).copied() } else { Some(by_load) };
    situation.services = vec![Service { slas: vec![Sla { state, ..Sla::of(SlaKind::Latency) }], ..Service::default() }];
    situation
}

/// Cases whose actions and outcomes have nothing to do with their situations.
fn misleading_cases(rng: &mut StdRng, count: usize) -> CaseBase {
    let mut base = CaseBase::default();
    for id in 0..count {
        let situation = random_situation(rng, id as i64, 8);
        let action = Action { from: situation.replicas.current, to: rng.random_range(0..40), ..Action::default() };
        let outcome = Outcome {
            sla: STATES.choose(rng).copied(),
            requests_per_second: situation.load.requests_per_second,
            ..Outcome::default()
        };
        base.insert(Case { id: id.to_string(), situation, action, outcome, ..Case::default() });
    }
    base
}

/// The rule that `advice` breaks. A workload `is_new` while it has neither memory nor precedents.
fn broken_rule(situation: &Situation, advice: &Advice, is_new: bool) -> Option<&'static str> {
    let Situation { replicas, load, container, .. } = situation;
    let (current, advised) = (replicas.current, advice.replicas.recommended);
    let is_blind =
        situation.data_age.is_some() || container.cpu_percent().is_none() && load.requests_per_second.is_none();
    let hands_off = [
        (current == 0 || situation.paused, ReasonCode::Paused),
        (is_blind, ReasonCode::NoData),
        (replicas.inelastic.is_some(), ReasonCode::NotElastic),
    ];
    if let Some((_, code)) = hands_off.into_iter().find(|(applies, _)| *applies) {
        return (advised != current || !advice.has(code)).then_some("paused, no-data or not-elastic");
    }
    let (min, max) = (replicas.lower_bound(), replicas.upper_bound());
    let (shrinks, grows) = (advised < current.min(max), advised > current.max(min));
    let is_red = situation.sla_state() == Some(SlaState::Red);
    let is_under = |percent| is_new && container.cpu_percent().is_some_and(|cpu| cpu.0 < percent);
    let rules = [
        (!(min..=max).contains(&advised) || advised == 0, "at-min or at-max"),
        (shrinks && replicas.rolling_out, "rollout"),
        (shrinks && is_red, "sla-violated"),
        (grows && (replicas.unschedulable > 0 || replicas.over_quota), "no-room"),
        (grows && is_red && is_under(15.0), "scaling-does-not-help"),
        (grows && situation.sla_state() == Some(SlaState::Green) && is_under(30.0), "idle"),
        (is_new && advised > min.max(2 * current), "runaway"),
        (advice.action != Direction::between(current, advised), "the action follows the counts"),
        (advice.reasons.is_empty() || !(0.0..=1.0).contains(&advice.confidence), "a reason and a confidence"),
    ];
    rules.into_iter().find_map(|(is_broken, rule)| is_broken.then_some(rule))
}

#[test]
fn no_snapshot_breaks_a_guard() {
    let rng = &mut StdRng::seed_from_u64(1);
    for cases in [0, 3, 200] {
        let base = misleading_cases(rng, cases);
        for minute in 0..2000 {
            let situation = random_situation(rng, minute, 7);
            let precedents = base.retrieve(&situation, &Weights::default(), 12);
            let advice = Advisor::default().advise(&Memory::default(), &situation, &precedents);
            assert_eq!(broken_rule(&situation, &advice, cases == 0), None, "{situation:#?}\n{advice:#?}");
        }
    }
}

#[test]
fn no_timeline_breaks_a_guard() {
    let rng = &mut StdRng::seed_from_u64(2);
    for rarity in [5, 30, 200] {
        let (advisor, mut memory, mut base) = (Advisor::default(), Memory::default(), CaseBase::default());
        for minute in 0..500 {
            let situation = random_situation(rng, minute, rarity);
            let precedents = base.retrieve(&situation, &Weights::default(), 12);
            let (advice, changes) = advisor.step(&mut memory, &situation, &precedents).unwrap();
            assert_eq!(broken_rule(&situation, &advice, false), None, "{situation:#?}\n{advice:#?}");
            for case in changes.cases {
                base.insert(case);
            }
        }
    }
}

//! Storing, merging and forgetting what was learnt.

use jiff::SignedDuration;

use super::Shop;
use crate::advisor::{Memory, StoredMemory, TimeError};
use crate::units::Millicores;

#[test]
fn a_restart_changes_no_later_advice() {
    let mut shop = Shop::experienced();
    let mut restarted = Shop { memory: Memory::from_stored(&shop.memory.to_stored()).unwrap(), ..shop.clone() };
    for load in [400.0, 700.0, 200.0, 450.0] {
        assert_eq!(restarted.follow(load, 10), shop.follow(load, 10));
    }
    assert_eq!(restarted.cases, shop.cases);
}

#[test]
fn a_memory_that_is_cut_short_or_of_another_version_is_refused() {
    let stored = Shop::experienced().memory.to_stored();
    let with = |learnt: &[u8]| Memory::from_stored(&StoredMemory { learnt: learnt.to_vec(), ..stored.clone() });
    assert!(with(&stored.learnt).is_ok());
    for length in (0..stored.learnt.len()).step_by(37) {
        assert!(with(&stored.learnt[..length]).is_err(), "{length}");
    }
    assert!(with(&[&[2], &stored.learnt[1..]].concat()).unwrap_err().to_string().contains("version"));
}

#[test]
fn absorbing_a_history_twice_adds_nothing() {
    let mined = Shop::experienced().memory;
    let mut memory = Memory::default();
    memory.absorb(mined.clone());
    let once = memory.clone();
    memory.absorb(mined.clone());
    assert_eq!(memory, once);
    assert_eq!(memory.summary(), mined.summary());
}

#[test]
fn a_forgotten_load_test_leaves_no_trace_in_capacity_or_demand() {
    let mut shop = Shop::experienced();
    let (start, before) = (shop.time, shop.cases.len());
    // Cached answers make a load test look three times as cheap.
    shop.capacity = 150.0;
    shop.run(10, 1400.0, 60);
    shop.assert_learnt(150.0);
    let startup = shop.memory.summary().startup;

    shop.advisor.forget(&mut shop.memory, start..shop.time + SignedDuration::from_secs(1), &shop.cases[..before]);
    shop.assert_learnt(50.0);
    assert_eq!(shop.memory.summary().startup, startup);
    let highest = shop.memory.recent_demand(1000).into_iter().flatten().reduce(f64::max).unwrap();
    assert!(highest < 450.0, "{highest}");
}

#[test]
fn forgetting_a_mistyped_time_lets_the_present_in_again() {
    let mut shop = Shop::experienced();
    let present = shop.time;
    shop.time += SignedDuration::from_hours(24 * 365);
    shop.step(400.0);
    let mistake = shop.time..shop.time + SignedDuration::from_secs(1);

    shop.time = present + SignedDuration::from_secs(30);
    let (situation, before) = (shop.situation(400.0), shop.memory.clone());
    assert!(matches!(shop.advisor.step(&mut shop.memory, &situation, &[]), Err(TimeError::NotLater { .. })));
    assert_eq!(shop.memory, before);

    shop.advisor.forget(&mut shop.memory, mistake, &shop.cases);
    shop.step(400.0);
    shop.assert_learnt(50.0);
}

#[test]
fn cpu_alone_gives_the_same_count_whether_or_not_the_request_is_stated() {
    let by_cpu = |shop: &Shop, load: f64, request: Option<f64>| {
        let mut situation = shop.situation(load);
        (situation.load.requests_per_second, situation.container.resources.cpu) = (None, request.map(Millicores));
        situation
    };
    let counts = [(None, None), (Some(250.0), None), (None, Some(250.0)), (None, Some(4000.0))].map(|(then, now)| {
        let mut shop = Shop::new();
        let mut miner = shop.advisor.miner(&shop.memory);
        for minute in 0..600 {
            shop.time += SignedDuration::from_mins(1);
            miner.observe(&by_cpu(&shop, 400.0 + 130.0 * (f64::from(minute) / 40.0).sin(), then));
        }
        let (mut memory, _) = miner.finish();
        (shop.time, shop.replicas) = (shop.time + SignedDuration::from_hours(24), 14);
        let situation = by_cpu(&shop, 425.0, now);
        let asked = shop.advisor.advise(&memory, &situation, &[]);
        let (stepped, _) = shop.advisor.step(&mut memory, &situation, &[]).unwrap();
        [asked, stepped].map(|advice| advice.replicas.unguarded)
    });
    // 425 requests a second fill eight and a half replicas.
    assert!(counts.as_flattened().iter().all(|count| (9..=11).contains(count)), "{counts:?}");
}

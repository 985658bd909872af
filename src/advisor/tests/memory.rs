//! Storing, merging and forgetting what was learnt.

use jiff::SignedDuration;

use super::Shop;
use crate::advisor::{Memory, StoredMemory, TimeError};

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

//! What the loop concludes from what it sees.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::Shop;
use crate::advice::{Basis, Direction, ReasonCode};
use crate::situation::SlaState;

#[test]
fn the_fuzzy_controller_answers_until_capacity_is_learnt() {
    assert_eq!(Shop::new().step(400.0).basis, Basis::Fuzzy);
    let mut shop = Shop::experienced();
    shop.assert_learnt(50.0);
    let advice = shop.follow(400.0, 10);
    assert_eq!(advice.basis, Basis::Cases);
    assert!((9..=11).contains(&shop.replicas), "{advice:?}");
}

#[test]
fn capacity_is_learnt_from_a_history_in_which_no_advice_was_taken() {
    let mut shop = Shop::new();
    for replicas in [14, 12, 10, 9, 8, 7, 10] {
        shop.run(replicas, 410.0, 15);
    }
    shop.assert_learnt(50.0);
    let advice = shop.ask(10, 600.0);
    assert!((12..=18).contains(&advice.replicas.recommended), "{advice:?}");
}

#[test]
fn a_single_answer_serves_the_present_load_however_brief_such_loads_were() {
    let mut shop = Shop::experienced();
    for _ in 0..40 {
        shop.run(20, 400.0, 5);
        shop.run(20, 800.0, 1);
    }
    let advice = shop.ask(20, 800.0);
    assert!(advice.replicas.recommended >= 16, "{advice:?}");
}

#[test]
fn a_release_that_halves_capacity_is_met_within_a_quarter_of_an_hour() {
    let mut shop = Shop::experienced();
    shop.capacity = 25.0;
    let red = [15, 180].map(|minutes| shop.red_minutes_in(minutes, 410.0));
    assert!(red[0] <= 8 && red[1] <= 6 && shop.replicas <= 20, "{red:?} red minutes, {} replicas", shop.replicas);
}

#[test]
fn a_release_that_doubles_capacity_frees_the_surplus() {
    let mut shop = Shop::experienced();
    shop.capacity = 100.0;
    let advice = shop.follow(410.0, 240);
    assert!((5..=6).contains(&shop.replicas), "{advice:?}");
}

#[test]
fn a_steady_load_is_not_left_on_the_edge_of_the_sla() {
    for load in [200.0, 400.0, 405.0] {
        let mut shop = Shop::experienced();
        shop.follow(load, 180);
        let red = shop.red_minutes_in(180, load);
        assert!(red <= 6, "{red} red minutes at {load}");
    }
}

#[test]
fn a_load_that_jumps_every_five_minutes_is_not_chased_up_and_down() {
    let (mut shop, mut dice) = (Shop::new(), StdRng::seed_from_u64(1));
    let mut halvings_in = |hours: u32| {
        let mut counts = Vec::new();
        for _ in 0..12 * hours {
            let load = 400.0 * dice.random_range(-2.0..1.0_f64).exp();
            counts.extend((0..5).map(|_| shop.follow(load, 1).replicas.recommended));
        }
        counts.array_windows().filter(|[before, after]| 2 * after <= *before).count()
    };
    halvings_in(8);
    let halvings = halvings_in(4);
    assert!(halvings <= 8, "{halvings} in 48 jumps");
}

#[test]
fn the_red_that_outlasts_a_peak_is_not_held_against_the_load_after_it() {
    let mut shop = Shop::experienced();
    for _ in 0..30 {
        shop.run(10, 300.0, 4);
        shop.run(10, 900.0, 1);
        // The queue takes a minute and a half to drain.
        shop.database = 0.0;
        (0..3).for_each(|_| drop(shop.step(300.0)));
        shop.database = f64::MAX;
    }
    shop.assert_learnt(50.0);
}

#[test]
fn a_cut_in_capacity_that_nothing_confirms_is_taken_back() {
    let mut shop = Shop::experienced();
    // The database has a bad few minutes, which end just as replicas are added.
    shop.run(10, 300.0, 10);
    shop.database = 0.0;
    shop.run(10, 300.0, 3);
    shop.database = f64::MAX;
    shop.run(14, 300.0, 10);
    assert!(shop.memory.summary().capacity.unwrap() < 35.0);
    shop.run(30, 300.0, 200);
    shop.assert_learnt(50.0);
}

#[test]
fn replicas_that_are_busy_are_kept_whatever_the_request_rate_says() {
    let mut shop = Shop::experienced();
    assert!(shop.ask(10, 100.0).replicas.recommended <= 4);
    // Each request now costs four times the CPU.
    shop.capacity = 12.0;
    let advice = shop.ask(10, 100.0);
    assert!(advice.replicas.recommended >= 7 && advice.confidence < 0.5, "{advice:?}");
}

#[test]
fn a_latency_without_a_limit_is_judged_by_the_learnt_one() {
    let shop = Shop { database: 0.0, ..Shop::experienced() };
    let mut situation = shop.situation(100.0);
    situation.services[0].slas[0].limit = None;
    let advice = shop.advisor.advise(&shop.memory, &situation, &[]);
    assert!(advice.sla == Some(SlaState::Red) && advice.replicas.recommended >= 10, "{advice:?}");
}

#[test]
fn a_red_with_no_replica_ready_says_so() {
    let shop = Shop { database: 0.0, ..Shop::new() };
    let mut situation = shop.situation(1.0);
    situation.replicas.ready = Some(0);
    let advice = shop.advisor.advise(&shop.memory, &situation, &[]);
    assert!(
        advice.action == Direction::Hold && advice.reasons[0].message.contains("no replica is ready"),
        "{advice:?}"
    );
}

#[test]
fn one_spike_leaves_no_standing_guard() {
    let mut shop = Shop::experienced();
    shop.follow(4000.0, 15);
    let plateau = (0..25).map(|_| shop.follow(4000.0, 1).replicas.recommended).max().unwrap();
    assert!(plateau <= 125, "{plateau} where 80 serve");
    shop.follow(400.0, 10);
    let most = (0..180).map(|_| shop.follow(400.0, 1).replicas.recommended).max().unwrap();
    assert!(most <= 25, "{most}");
}

#[test]
fn a_load_that_returns_after_an_outage_is_met_at_once() {
    let mut shop = Shop::experienced();
    shop.follow(3.0, 90);
    assert!(shop.replicas <= 3);
    shop.follow(400.0, 1);
    assert!(shop.replicas >= 8, "{}", shop.replicas);
}

#[test]
fn a_history_full_of_overloads_keeps_the_loads_that_held() {
    let mut shop = Shop::new();
    shop.run(10, 450.0, 20);
    for replicas in [2, 4, 8, 16] {
        for step in 0..70 {
            shop.run(replicas, f64::from(replicas) * 52.0 * 1.035_f64.powi(step), 2);
        }
    }
    shop.assert_learnt(50.0);
}

#[test]
fn an_outage_of_the_database_stops_growth_and_leaves_capacity_as_it_was() {
    let mut shop = Shop::experienced();
    shop.database = 0.0;
    let advice = shop.follow(400.0, 30);
    assert!(advice.has(ReasonCode::ScalingDoesNotHelp) && shop.replicas < 50, "{advice:?}");
    shop.database = f64::MAX;
    shop.follow(400.0, 60);
    shop.assert_learnt(50.0);
    assert!(shop.replicas <= 11, "{}", shop.replicas);
}

#[test]
fn separate_incidents_together_show_that_replicas_do_not_help() {
    let mut shop = Shop { database: 300.0, capacity: 200.0, ..Shop::new() };
    // Each red is met by one count only, and the SLA recovers in between.
    for (replicas, load) in [(4, 200.0), (2, 350.0), (4, 200.0), (10, 350.0), (4, 200.0)] {
        shop.run(replicas, load, 10);
        // Latency is averaged over long enough that the red lingers at a light load.
        shop.database = if load > 300.0 { 0.0 } else { 300.0 };
        shop.run(replicas, 25.0, 4);
        shop.database = 300.0;
    }
    let advice = shop.ask(6, 350.0);
    assert_eq!((advice.action, advice.reasons[0].code), (Direction::Hold, ReasonCode::ScalingDoesNotHelp));
    assert!(!advice.has(ReasonCode::Precedent), "{advice:?}");
}

#[test]
fn an_old_break_yields_once_higher_loads_have_held() {
    let mut shop = Shop::new();
    shop.run(10, 300.0, 20);
    shop.run(10, 520.0, 120);
    shop.run(10, 300.0, 10);
    shop.assert_learnt(50.0);
    shop.capacity = 100.0;
    shop.run(10, 900.0, 90);
    shop.assert_learnt(100.0);
}

//! Storing, merging and forgetting what was learnt.

use jiff::SignedDuration;

use super::Shop;
use crate::advice::Advice;
use crate::advisor::{Advisor, Memory, StoredMemory, TimeError, Tuning};
use crate::situation::Situation;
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
fn an_outlook_from_a_history_is_fitted_to_the_loops_pace_soon_but_not_in_its_first_round() {
    let mut shop = Shop::new();
    let mut miner = shop.advisor.miner(&shop.memory);
    for step in 0..300 {
        shop.time += SignedDuration::from_mins(5);
        miner.observe(&shop.situation(400.0 + 40.0 * f64::from(step).sin()));
    }
    shop.memory.absorb(miner.finish().0);
    let from_history = shop.memory.learnt.outlook.clone();
    let horizon = |shop: &Shop| shop.memory.learnt.outlook.as_ref().map(|outlook| outlook.horizon);
    shop.time += SignedDuration::from_hours(1);
    shop.step(400.0);
    assert!(shop.memory.learnt.outlook == from_history && horizon(&shop) > Some(5));
    shop.run(10, 400.0, 30);
    assert_eq!(horizon(&shop), Some(2));
}

/// How a situation gives the CPU of the shop's container, which requests 250m.
#[derive(Debug, Clone, Copy)]
enum Cpu {
    Percent,
    PercentAndRequest,
    Cores,
    PercentAndCores,
    /// A sidecar that requests 50m is just as full, and is reported in its place.
    Sidecar,
}

impl Shop {
    fn by_cpu(&self, load: f64, form: Cpu) -> Situation {
        let mut situation = self.situation(load);
        let percent = situation.container.utilization.cpu;
        let cores = percent.map(|percent| Millicores(2.5 * percent.0));
        let (name, request, percent, cores) = match form {
            Cpu::Percent => (None, None, percent, None),
            Cpu::PercentAndRequest => (Some("app"), Some(Millicores(250.0)), percent, None),
            Cpu::Cores => (None, None, None, cores),
            Cpu::PercentAndCores => (None, None, percent, cores),
            Cpu::Sidecar => (Some("proxy"), Some(Millicores(50.0)), percent, None),
        };
        let container = &mut situation.container;
        (container.name, container.resources.cpu) = (name.map(str::to_owned), request);
        (container.utilization.cpu, container.usage.cpu) = (percent, cores);
        situation.load.requests_per_second = None;
        situation
    }

    /// Learns ten hours of history in that `form`.
    fn learn_by_cpu(&mut self, form: Cpu) {
        let mut miner = self.advisor.miner(&self.memory);
        for minute in 0..600 {
            self.time += SignedDuration::from_mins(1);
            miner.observe(&self.by_cpu(400.0 + 130.0 * (f64::from(minute) / 40.0).sin(), form));
        }
        self.memory.absorb(miner.finish().0);
    }

    /// The advice on 14 replicas, of which the load fills eight and a half: asked once, then in the loop.
    fn advice_by_cpu(&mut self, form: Cpu) -> [Advice; 2] {
        (self.time, self.replicas) = (self.time + SignedDuration::from_hours(24), 14);
        let situation = self.by_cpu(425.0, form);
        let asked = self.advisor.advise(&self.memory, &situation, &[]);
        [asked, self.advisor.step(&mut self.memory, &situation, &[]).unwrap().0]
    }
}

#[test]
fn cpu_alone_gives_the_same_need_however_it_is_stated() {
    use Cpu::{Cores, Percent, PercentAndCores, PercentAndRequest, Sidecar};
    for (histories, asked) in [
        (&[Percent][..], &[Percent, PercentAndCores, PercentAndRequest, Percent, Cores][..]),
        (&[Percent], &[Sidecar, PercentAndRequest]),
        (&[PercentAndRequest], &[Percent, Sidecar, Cores, PercentAndRequest]),
        (&[Cores], &[Cores, PercentAndRequest, Percent]),
        (&[PercentAndRequest, Cores], &[Percent]),
        (&[PercentAndRequest, Percent], &[Cores]),
        (&[Percent, Cores], &[PercentAndRequest]),
    ] {
        // A ceiling of one core makes cores look like percentages.
        let tuning = Tuning { cpu_ceiling: Some(Millicores(1000.0)), ..Tuning::default() };
        let mut shop = Shop { advisor: Advisor::new(tuning), ..Shop::new() };
        for form in histories {
            shop.learn_by_cpu(*form);
        }
        for form in asked {
            let needs = shop.advice_by_cpu(*form).map(|advice| advice.plan.map(|plan| plan.load / plan.capacity));
            let is_right = |need: &Option<f64>| need.is_some_and(|need| (8.0..9.2).contains(&need));
            assert!(needs.iter().all(is_right), "{histories:?}, {form:?}: {needs:?}");
        }
    }
}

#[test]
fn percentages_and_cores_that_no_request_relates_are_not_compared() {
    for (history, asked) in [(Cpu::Percent, Cpu::Cores), (Cpu::Cores, Cpu::Percent)] {
        let mut shop = Shop::new();
        shop.learn_by_cpu(history);
        assert!(shop.advice_by_cpu(asked).iter().all(|advice| advice.plan.is_none()), "{history:?}");
    }
}

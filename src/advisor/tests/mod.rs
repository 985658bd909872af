//! Named scenarios on a fake clock.

mod learning;
mod memory;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Advisor, Memory};
use crate::advice::Advice;
use crate::case::Case;
use crate::situation::{Situation, SlaState};

/// A small service with its own simple laws, so that these tests do not lean on the simulator's.
#[derive(Clone)]
struct Shop {
    advisor: Advisor,
    memory: Memory,
    cases: Vec<Case>,
    time: Timestamp,
    replicas: u32,
    /// The requests a second that one replica serves within the SLA, at 60% CPU.
    capacity: f64,
    /// The requests a second that its database serves.
    database: f64,
}

impl Shop {
    fn new() -> Self {
        Self {
            advisor: Advisor::default(),
            memory: Memory::default(),
            cases: Vec::new(),
            time: "2026-03-02T08:00:00Z".parse().unwrap(),
            replicas: 10,
            capacity: 50.0,
            database: f64::MAX,
        }
    }

    /// A shop that has followed the advice for four hours, at about 400 requests a second.
    fn experienced() -> Self {
        let mut shop = Self::new();
        for minute in 0..240 {
            shop.follow(400.0 + 40.0 * (f64::from(minute) / 9.0).sin(), 1);
        }
        shop
    }

    fn situation(&self, load: f64) -> Situation {
        let fullness = load / f64::from(self.replicas) / self.capacity;
        let latency = if load > self.database { 2000.0 } else { (50.0 + 200.0 * fullness.powi(6)).min(2000.0) };
        serde_json::from_value(json!({
            "workload": "shop",
            "time": self.time,
            "replicas": { "current": self.replicas, "ready": self.replicas, "min": 1, "max": 200 },
            "load": { "requests_per_second": load },
            "container": { "resources": { "cpu": "1" }, "utilization": { "cpu": (60.0 * fullness).min(100.0) } },
            "services": [{ "slas": [
                { "kind": "latency", "percentile": 99, "value": format!("{latency}ms"), "limit": "250ms" },
            ] }],
        }))
        .unwrap()
    }

    /// Half a minute at `load`.
    fn step(&mut self, load: f64) -> Advice {
        self.time += SignedDuration::from_secs(30);
        let situation = self.situation(load);
        let (advice, changes) = self.advisor.step(&mut self.memory, &situation, &[]).unwrap();
        self.cases.extend(changes.cases);
        advice
    }

    /// Does as advised for `minutes` at `load`, and returns the last advice.
    fn follow(&mut self, load: f64, minutes: u32) -> Advice {
        let mut half_minute = || {
            let advice = self.step(load);
            self.replicas = advice.replicas.recommended;
            advice
        };
        (1..2 * minutes).for_each(|_| drop(half_minute()));
        half_minute()
    }

    /// Does as advised for `minutes` at `load`, and counts those that ended red.
    fn red_minutes_in(&mut self, minutes: usize, load: f64) -> usize {
        (0..minutes).filter(|_| self.follow(load, 1).sla == Some(SlaState::Red)).count()
    }

    /// Runs `replicas` for `minutes` at `load`, whatever is advised.
    fn run(&mut self, replicas: u32, load: f64, minutes: u32) {
        self.replicas = replicas;
        (0..2 * minutes).for_each(|_| drop(self.step(load)));
    }

    /// What a single question gets, a day later.
    fn ask(&self, replicas: u32, load: f64) -> Advice {
        let later = Self { replicas, time: self.time + SignedDuration::from_hours(24), ..self.clone() };
        self.advisor.advise(&self.memory, &later.situation(load), &[])
    }

    #[track_caller]
    fn assert_learnt(&self, capacity: f64) {
        let learnt = self.memory.summary().capacity.unwrap();
        assert!((0.8..1.1).contains(&(learnt / capacity)), "learnt {learnt} for {capacity}");
    }
}

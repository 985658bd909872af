//! The advisor: reuse, guard, revise and retain. It is pure: no I/O and no clock.
//!
//! The signatures here are fixed; the reasoning behind them is not written yet.
#![allow(unused, clippy::pedantic)]

use std::ops::Range;

use jiff::Timestamp;

use crate::advice::{Advice, Basis, Counts, Direction, LoadUnit, Neighbour};
use crate::case::Case;
use crate::input::{Invalid, Validate};
use crate::similarity::Precedent;
use crate::situation::Situation;
use crate::units::{Seconds, Share};

/// The `advisor` section of the config file.
#[derive(Debug, Clone, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuning {
    /// How many neighbours advice lists.
    pub top: usize,
    /// How many learnt cases each workload keeps.
    pub case_budget: usize,
    /// Use the learnt capacity; off only to measure what it adds.
    pub capacity: bool,
    /// Use the demand outlook; off only to measure what it adds.
    pub outlook: bool,
    /// Fit the outlook's weights to each workload; off only to measure what they add.
    pub fit_weights: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { top: 5, case_budget: 1000, capacity: true, outlook: true, fit_weights: true }
    }
}

impl Validate for Tuning {
    fn validate(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

/// Turns situations into advice. Cheap to clone.
#[derive(Debug, Clone, Default)]
pub struct Advisor {
    tuning: Tuning,
}

/// What a step asks its caller to store, beside the memory itself.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Changes {
    /// Cases whose outcome has just settled.
    pub cases: Vec<Case>,
}

/// A situation cannot continue a workload's timeline.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum TimeError {
    /// It has no time.
    #[error("the loop needs each situation's `time`")]
    Missing,
    /// It is repeated or out of order.
    #[error("{time} is not after this workload's last situation, at {last}")]
    NotLater {
        /// Its time.
        time: Timestamp,
        /// The time of the one before.
        last: Timestamp,
    },
}

impl Advisor {
    /// An advisor with the published rules and the built-in taxonomies.
    pub fn new(tuning: Tuning) -> Self {
        Self { tuning }
    }

    /// Its settings.
    pub fn tuning(&self) -> &Tuning {
        &self.tuning
    }

    /// How many precedents to retrieve for each situation.
    pub fn precedents_wanted(&self) -> usize {
        self.tuning.top.max(12)
    }

    /// Answers at once, and learns nothing. `precedents` come nearest first.
    pub fn advise(&self, memory: &Memory, situation: &Situation, precedents: &[Precedent]) -> Advice {
        let current = situation.replicas.current;
        Advice {
            workload: situation.workload.clone(),
            cluster: situation.cluster.clone(),
            time: situation.time,
            action: Direction::Hold,
            replicas: Counts { current, recommended: current, unguarded: current },
            basis: Basis::None,
            confidence: 0.0,
            sla: situation.sla_state(),
            autoscaler: None,
            reasons: Vec::new(),
            plan: None,
            fuzzy: None,
            neighbours: precedents.iter().take(self.tuning.top).map(Neighbour::from).collect(),
        }
    }

    /// One turn of the loop: learns from `situation`, then advises. An error changes nothing.
    pub fn step(
        &self,
        memory: &mut Memory,
        situation: &Situation,
        precedents: &[Precedent],
    ) -> Result<(Advice, Changes), TimeError> {
        Ok((self.advise(memory, situation, precedents), Changes::default()))
    }

    /// Starts mining one workload's history, leaving out the times that `known` has forgotten.
    pub fn miner(&self, known: &Memory) -> Miner {
        Miner {}
    }

    /// Forgets `period` for good and learns again from `remaining`, the workload's other cases in any order.
    pub fn forget<'a>(
        &self,
        memory: &mut Memory,
        period: Range<Timestamp>,
        remaining: impl IntoIterator<Item = &'a Case>,
    ) {
    }

    /// Learns capacity again from the workload's cases, after some were removed one by one.
    pub fn relearn<'a>(&self, memory: &mut Memory, remaining: impl IntoIterator<Item = &'a Case>) {}
}

/// Mines one workload's history. Case ids follow from workload and time, so mining twice adds nothing.
#[derive(Debug)]
pub struct Miner {}

impl Miner {
    /// Takes the next situation in time order; one that is not later is skipped.
    pub fn observe(&mut self, situation: &Situation) {}

    /// The cases, and a memory to [`Memory::absorb`] into the stored one.
    pub fn finish(self) -> (Memory, Vec<Case>) {
        Default::default()
    }
}

/// What has been learnt about one workload.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Memory {}

/// Stored bytes are not a memory.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("damaged memory: {0}")]
pub struct DamagedMemory(String);

/// A memory as it is stored: a few kilobytes of learnt state, and the demand series by day.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct StoredMemory {
    /// Everything but the demand series.
    pub learnt: Vec<u8>,
    /// Days since 1970 (UTC), each with two bytes a minute. Empty bytes delete the day.
    pub days: Vec<(i32, Vec<u8>)>,
}

/// What a memory holds, for people.
#[derive(Debug, Clone, PartialEq, Default, serde::Serialize, serde::Deserialize)]
pub struct MemorySummary {
    /// What load is counted in.
    pub unit: Option<LoadUnit>,
    /// The load that one replica carries within the SLA.
    pub capacity: Option<f64>,
    /// What was seen at each load per replica, in rising order.
    pub curve: Vec<CurvePoint>,
    /// How long a new replica takes to become ready.
    pub startup: Option<Seconds>,
    /// The minutes of demand on record.
    pub minutes: usize,
}

/// How the SLA stood at one load per replica.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct CurvePoint {
    /// The load per replica.
    pub load: f64,
    /// The typical latency, where it was measured.
    pub latency: Option<Seconds>,
    /// The share of requests over the limit.
    pub violation_rate: Share,
    /// How many minutes of evidence this rests on.
    pub minutes: f64,
}

impl Memory {
    /// The time of the last situation.
    pub fn last_seen(&self) -> Option<Timestamp> {
        None
    }

    /// Adds what was mined from a history, older or newer than this memory. Doing so twice adds nothing.
    pub fn absorb(&mut self, mined: Memory) {}

    /// The learnt state, and the days that changed since this was last called or since loading.
    pub fn take_changes(&mut self) -> StoredMemory {
        StoredMemory::default()
    }

    /// The learnt state and every day.
    pub fn to_stored(&self) -> StoredMemory {
        StoredMemory::default()
    }

    /// Reads what was stored.
    pub fn from_stored(stored: &StoredMemory) -> Result<Self, DamagedMemory> {
        Ok(Self {})
    }

    /// What has been learnt, for people.
    pub fn summary(&self) -> MemorySummary {
        MemorySummary::default()
    }

    /// The load in each of the last `minutes` minutes on record, oldest first.
    pub fn recent_demand(&self, minutes: usize) -> Vec<Option<f64>> {
        Vec::new()
    }
}

/// The reward of an outcome from 0 to 100: equal parts few replicas and latency near 80% of its limit.
pub fn reward(replicas: u32, max_replicas: u32, latency_over_limit: f64, sharpness: f64) -> f64 {
    let frugality = f64::from(max_replicas.saturating_sub(replicas)) / f64::from(max_replicas.max(2) - 1);
    let miss = 0.8 - latency_over_limit;
    let steepness = if miss > 0.0 { 0.3 } else { 5.0 };
    50.0 * (frugality.min(1.0) + (-steepness * sharpness * miss * miss).exp())
}

//! Learning from a history that something else controlled.

use super::memory::Memory;
use super::revise::clock_at;
use super::{Advisor, Tuning};
use crate::case::Case;
use crate::situation::Situation;

/// Mines one workload's history. Case ids follow from workload and time, so mining twice adds nothing.
#[derive(Debug)]
pub struct Miner {
    tuning: Tuning,
    memory: Memory,
    cases: Vec<Case>,
    /// Only its time zone matters.
    first: Option<Situation>,
}

impl Advisor {
    /// Starts mining one workload's history, leaving out the times that `known` has forgotten.
    pub fn miner(&self, known: &Memory) -> Miner {
        let mut memory = Memory::default();
        memory.learnt.forgotten.clone_from(&known.learnt.forgotten);
        Miner { tuning: self.tuning.clone(), memory, cases: Vec::new(), first: None }
    }
}

impl Miner {
    /// Takes the next situation in time order; one that is not later is skipped.
    pub fn observe(&mut self, situation: &Situation) {
        let Ok(now) = self.memory.accept(situation) else { return };
        self.first.get_or_insert_with(|| situation.clone());
        self.memory.align_with(&situation.container);
        let reading = self.memory.read(situation, &self.tuning);
        self.cases.extend(self.memory.observe(now, situation, &reading, &self.tuning).case);
    }

    /// The cases, and a memory to [`Memory::absorb`] into the stored one.
    pub fn finish(mut self) -> (Memory, Vec<Case>) {
        if let Some((first, last)) = self.first.as_ref().zip(self.memory.last_seen()) {
            self.memory.learnt.capacity.refit();
            self.memory.fit_outlook(&clock_at(first, last.as_second()), &self.tuning);
        }
        (self.memory, self.cases)
    }
}

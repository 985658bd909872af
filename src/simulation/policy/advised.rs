//! The advisor as a policy: whatever it recommends is done.

use super::{Policy, Reading};
use crate::advice::Advice;
use crate::advisor::{Advisor, Memory};
use crate::advisory::{Advisory, Retrieval};
use crate::situation::Situation;

/// The advisory loop, from an empty store that lives in memory.
pub struct Cbr {
    reasoning: Reasoning,
    advice: Option<Advice>,
}

enum Reasoning {
    Whole(Box<Advisory>),
    WithoutRetrieval(Box<(Advisor, Memory)>),
}

impl Cbr {
    /// The loop that `cbr watch` runs, with the default weights and the starter cases.
    pub fn new(advisor: Advisor) -> Self {
        Self::on(Advisory::in_memory(advisor, Retrieval::default()))
    }

    /// The loop on `advisory`, which learns from the run, and so should be in memory.
    pub fn on(advisory: Advisory) -> Self {
        Self { reasoning: Reasoning::Whole(Box::new(advisory)), advice: None }
    }

    /// The advisor with its memory but without precedents, which is quicker.
    pub fn without_retrieval(advisor: Advisor) -> Self {
        Self { reasoning: Reasoning::WithoutRetrieval(Box::new((advisor, Memory::default()))), advice: None }
    }

    /// Learns from `situation` and advises. One that is not later than the last gets no advice.
    pub fn observe(&mut self, situation: &Situation) -> Option<&Advice> {
        self.advice = match &mut self.reasoning {
            Reasoning::Whole(advisory) => advisory.step(situation).ok(),
            Reasoning::WithoutRetrieval(parts) => {
                let (advisor, memory) = &mut **parts;
                advisor.step(memory, situation, &[]).ok().map(|(advice, _)| advice)
            }
        };
        self.advice()
    }

    /// The advice behind the last decision.
    pub fn advice(&self) -> Option<&Advice> {
        self.advice.as_ref()
    }
}

impl Policy for Cbr {
    fn decide(&mut self, reading: &Reading) -> u32 {
        self.observe(&reading.situation()).map_or(reading.current, |advice| advice.replicas.recommended)
    }
}

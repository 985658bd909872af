//! A count before the guards, with what it rests on.

use crate::advice::{Basis, Plan, Reason, ReasonCode};
use crate::fuzzy::Inference;

/// Advice that is judged by CPU instead of an SLA is at most this confident.
pub const PROXY_CONFIDENCE: f64 = 0.5;

#[derive(Debug, Clone)]
pub struct Proposal {
    pub count: u32,
    pub basis: Basis,
    pub confidence: f64,
    pub reasons: Vec<Reason>,
    pub plan: Option<Plan>,
    pub fuzzy: Option<Inference>,
    /// The load over what the serving replicas carry, where precedent shows both sides of that limit.
    pub fullness: Option<f64>,
    /// The count provides for a learnt outlook, not just for the present.
    pub foreseen: bool,
    /// It was judged by CPU and throttling, not by an SLA.
    pub by_proxy: bool,
}

impl Proposal {
    pub fn new(count: u32, basis: Basis, confidence: f64) -> Self {
        Self {
            count,
            basis,
            confidence,
            reasons: Vec::new(),
            plan: None,
            fuzzy: None,
            fullness: None,
            foreseen: false,
            by_proxy: false,
        }
    }

    pub fn because(mut self, code: ReasonCode, message: String) -> Self {
        self.reasons.push(Reason { code, message });
        self
    }
}

/// Rounds a need up to whole replicas, forgiving the error of the arithmetic.
pub fn whole_replicas(need: f64) -> u32 {
    ((need - 1e-6).ceil() as u32).clamp(1, crate::situation::MAX_REPLICAS)
}

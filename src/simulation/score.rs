//! What a run cost and what it delivered.

use serde::{Deserialize, Serialize};

use super::{STEP, Served};

/// What really happened in one step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Step {
    /// Requests per second; NaN where the demand is unknown.
    pub rate: f64,
    /// The replicas that were paid for.
    pub replicas: u32,
    /// Those among them that served.
    pub ready: u32,
    /// The count changed at the start of this step.
    pub scaled: bool,
    /// How the requests fared.
    pub served: Served,
}

/// The totals of a run. They are fractional because scores are interpolated and averaged.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Score {
    /// Replicas, ready or starting, times hours.
    pub replica_hours: f64,
    /// Requests that arrived.
    pub requests: f64,
    /// Requests over the limit, timeouts included.
    pub violations: f64,
    /// Changes of the replica count.
    pub scale_events: f64,
}

impl Score {
    /// The totals of `steps`.
    pub fn of(steps: &[Step]) -> Self {
        let mut score = Self::default();
        for step in steps {
            score.add(step);
        }
        score
    }

    /// Counts one more step, unless its demand is unknown.
    #[inline]
    pub fn add(&mut self, step: &Step) {
        if step.rate.is_nan() {
            return;
        }
        let requests = step.rate * STEP.0;
        self.replica_hours += f64::from(step.replicas) * (STEP.0 / 3600.0);
        self.requests += requests;
        self.violations += requests * step.served.violation_rate;
        self.scale_events += f64::from(u8::from(step.scaled));
    }

    /// The share of requests over the limit.
    pub fn violation_share(&self) -> f64 {
        if self.requests > 0.0 { self.violations / self.requests } else { 0.0 }
    }
}

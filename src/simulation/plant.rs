//! What the runner needs to know of a service.

use crate::units::Seconds;

/// The work offered to a service during one step.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Offered {
    /// The step, from 0.
    pub step: usize,
    /// Requests per second.
    pub rate: f64,
    /// The replicas that serve them; at least one.
    pub ready: u32,
    /// Requests left waiting by the step before.
    pub backlog: f64,
}

/// How one step went.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Served {
    /// The share of requests over the latency limit, timeouts included.
    pub violation_rate: f64,
    /// The share of requests that timed out.
    pub error_rate: f64,
    /// Each ready replica's CPU in percent of its request; NaN where it is unknown.
    pub cpu: f64,
    /// Requests left waiting for the next step.
    pub backlog: f64,
}

/// A service under load. More replicas must never raise its violation rate.
pub trait Plant: Sync {
    /// Serves one step. Sweeps call this hundreds of millions of times.
    fn serve(&self, offered: &Offered) -> Served;

    /// The latency at the SLA's percentile over some steps; `None` without requests.
    fn latency(&self, window: &[Offered]) -> Option<Seconds>;
}

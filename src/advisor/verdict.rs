//! Judging a moment: what share of its requests missed the SLA.

use bincode::{Decode, Encode};

use crate::case::Case;
use crate::situation::{Situation, Sla, SlaKind, SlaState};

/// Without a measured SLA, a replica counts as full at this CPU percentage.
pub const PROXY_CPU: f64 = 70.0;
/// The share of requests that may miss where no percentile says otherwise.
const DEFAULT_ALLOWANCE: f64 = 0.01;

/// What a workload is judged against.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub enum Yardstick {
    /// CPU and throttling, for want of a measured SLA.
    #[default]
    Proxy,
    /// Its SLAs. `limit` is that of the latency SLA, in seconds.
    Sla { limit: Option<f64>, allowance: f64 },
}

impl Yardstick {
    /// The SLAs that `situation` states, whether or not they are measured.
    pub fn promised(situation: &Situation) -> Option<Self> {
        let latency = situation.latency_sla();
        situation.slas().next().map(|_| Self::Sla {
            limit: latency.and_then(|sla| sla.limit).map(|limit| limit.value),
            allowance: latency.map_or(DEFAULT_ALLOWANCE, |sla| sla.allowance().0),
        })
    }

    /// The share of requests that may miss.
    pub fn allowance(self) -> f64 {
        match self {
            Self::Proxy => DEFAULT_ALLOWANCE,
            Self::Sla { allowance, .. } => allowance,
        }
    }

    /// The latency limit in seconds, if there is one.
    pub fn limit(self) -> Option<f64> {
        match self {
            Self::Proxy => None,
            Self::Sla { limit, .. } => limit,
        }
    }
}

/// The share of requests over a limit, from a percentile that stands at `ratio` times that limit.
///
/// Latency tails fall about exponentially, so halving the percentile squares the share beyond it.
pub fn share_over_limit(ratio: f64, allowance: f64) -> f64 {
    allowance.powf(ratio.recip())
}

/// How one moment stood.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Verdict {
    pub yardstick: Yardstick,
    /// The share of requests that missed.
    pub violations: f64,
    /// Latency in seconds at the SLA's percentile.
    pub latency: Option<f64>,
}

impl Verdict {
    /// By the SLAs of `situation`; `None` if none of them is measured.
    pub fn by_sla(situation: &Situation) -> Option<Self> {
        let yardstick = Yardstick::promised(situation)?;
        let missed = situation.slas().filter_map(allowances_missed).reduce(f64::max)?;
        let latency = situation.latency_sla().and_then(|sla| sla.value).map(|value| value.value);
        Some(Self { yardstick, violations: (missed * yardstick.allowance()).min(1.0), latency })
    }

    /// By CPU percentage and throttling.
    pub fn by_proxy(cpu: f64, throttled: bool) -> Self {
        let fullness = if throttled { cpu.max(PROXY_CPU + 10.0) } else { cpu } / PROXY_CPU;
        // The power makes the proxy about as sharp an edge as a real latency limit.
        let violations = share_over_limit(fullness.powi(6), DEFAULT_ALLOWANCE);
        Self { yardstick: Yardstick::Proxy, violations, latency: None }
    }

    /// By the outcome of `case`, under the SLA of its time.
    pub fn by_outcome(case: &Case) -> Option<Self> {
        let outcome = &case.outcome;
        let mut sla = case.situation.latency_sla().copied().unwrap_or(Sla::of(SlaKind::Latency));
        (sla.state, sla.value, sla.violation_rate) =
            (outcome.sla, outcome.latency.map(Into::into), outcome.violation_rate);
        let yardstick = Yardstick::Sla { limit: sla.limit.map(|limit| limit.value), allowance: sla.allowance().0 };
        let latency = outcome.latency.map(|latency| latency.0);
        match allowances_missed(&sla) {
            Some(missed) if !outcome.proxy => {
                Some(Self { yardstick, violations: (missed * yardstick.allowance()).min(1.0), latency })
            }
            None if latency.is_some() => Some(Self { yardstick, violations: 0.0, latency }),
            _ => outcome.cpu.map(|cpu| Self::by_proxy(cpu.0, outcome.sla == Some(SlaState::Red))),
        }
    }

    /// The same measurement, judged by another SLA where it allows that.
    pub fn under(self, yardstick: Yardstick) -> Self {
        match (self.latency, yardstick.limit()) {
            (Some(latency), Some(limit)) if yardstick != self.yardstick => {
                let (then, now) = (self.yardstick.allowance(), yardstick.allowance());
                Self {
                    yardstick,
                    violations: share_over_limit(latency / limit, then),
                    latency: Some(latency * now.ln() / then.ln()),
                }
            }
            _ => self,
        }
    }

    /// Whether more requests missed than may.
    pub fn is_broken(self) -> bool {
        self.violations >= self.yardstick.allowance()
    }
}

/// How many times its allowance `sla` missed; 1 or more exactly when it is red.
fn allowances_missed(sla: &Sla) -> Option<f64> {
    let state = sla.state()?;
    let allowance = sla.allowance().0;
    let ratio = sla
        .value
        .zip(sla.limit)
        .filter(|_| sla.kind == SlaKind::Latency)
        .map(|(value, limit)| value.value / limit.value);
    let measured = sla.violation_rate.map(|rate| rate.0).or(ratio.map(|ratio| share_over_limit(ratio, allowance)));
    Some(match (measured.map(|share| share / allowance), state) {
        (Some(missed), SlaState::Red) => missed.max(1.0),
        (Some(missed), _) => missed.min(0.999),
        (None, SlaState::Red) => 5.0,
        (None, SlaState::Yellow) => 0.4,
        (None, SlaState::Green) => 0.0,
    })
}

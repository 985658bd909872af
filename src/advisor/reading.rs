//! The few numbers of a situation that the advisor reasons with.

use super::Tuning;
use super::verdict::Verdict;
use crate::advice::LoadUnit;
use crate::situation::{Situation, SlaState};

/// Until capacity is learnt, replicas are idle under this CPU percentage,
pub const IDLE_CPU: f64 = 15.0;
/// lightly loaded under this one,
pub const LIGHT_CPU: f64 = 30.0;
/// and saturated from this one.
pub const SATURATED_CPU: f64 = 80.0;
/// Brief throttling is normal under a CPU limit; from this share of periods it holds requests up.
const THROTTLED_SHARE: f64 = 0.25;
/// Measurements older than this, in seconds, say nothing about now.
pub const STALE_AFTER: f64 = 300.0;

/// A situation, boiled down. Stale measurements are left out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reading {
    /// Seconds since 1970.
    pub time: Option<i64>,
    pub current: u32,
    /// The replicas that the load falls on, including those that it has made unready.
    pub serving: u32,
    pub requests: Option<f64>,
    /// The CPU that all replicas use together.
    pub cores: Option<f64>,
    /// CPU in percent of the request.
    pub cpu: Option<f64>,
    /// Throttled, or overloaded to the point of failing readiness checks.
    pub choked: bool,
    pub error_rate: Option<f64>,
    pub backlog: Option<f64>,
    pub sla: Option<SlaState>,
    pub verdict: Option<Verdict>,
}

impl Reading {
    pub fn of(situation: &Situation, tuning: &Tuning) -> Self {
        let Situation { replicas, load, container, .. } = situation;
        let serving = replicas.serving().saturating_add(replicas.lost_readiness);
        let blind = Self {
            time: situation.time.map(jiff::Timestamp::as_second),
            current: replicas.current,
            serving,
            requests: None,
            cores: None,
            cpu: None,
            choked: false,
            error_rate: None,
            backlog: None,
            sla: None,
            verdict: None,
        };
        if situation.data_age.is_some_and(|age| age.0 > STALE_AFTER) {
            return blind;
        }
        let of_ceiling = || Some(100.0 * container.usage.cpu?.0 / tuning.cpu_ceiling?.0);
        let cpu = container.cpu_percent().map(|cpu| cpu.0).or_else(of_ceiling);
        let sla = situation.sla_state();
        // A replica also loses readiness by hanging, so that alone does not show overload.
        let shedding = replicas.lost_readiness > 0 && cpu.is_some_and(|cpu| cpu >= SATURATED_CPU / 2.0);
        let choked = shedding || container.throttled.is_some_and(|share| share.0 >= THROTTLED_SHARE);
        let by_sla = Verdict::by_sla(situation).filter(|_| tuning.capacity);
        Self {
            requests: load.requests_per_second.map(|rate| rate.0),
            cores: container.cores_used().map(|each| each * f64::from(serving)),
            cpu,
            choked,
            error_rate: load.error_rate.map(|rate| rate.0),
            backlog: load.backlog.map(|backlog| backlog.0),
            sla,
            verdict: by_sla.or(cpu.map(|cpu| Verdict::by_proxy(cpu, choked))),
            ..blind
        }
    }

    /// The best unit that load is known in.
    pub fn unit(&self) -> Option<LoadUnit> {
        self.requests.map(|_| LoadUnit::RequestsPerSecond).or(self.cores.map(|_| LoadUnit::Cores))
    }

    pub fn load(&self, unit: LoadUnit) -> Option<f64> {
        match unit {
            LoadUnit::RequestsPerSecond => self.requests,
            LoadUnit::Cores => self.cores,
        }
    }

    /// Whether CPU or throttling shows the replicas to be full.
    pub fn cpu_saturated(&self) -> bool {
        self.choked || self.cpu.is_some_and(|cpu| cpu >= SATURATED_CPU)
    }

    pub fn cpu_under(&self, percent: f64) -> bool {
        !self.choked && self.cpu.is_some_and(|cpu| cpu < percent)
    }

    /// Whether the SLA, or the proxy where none is measured, is broken.
    pub fn is_broken(&self) -> bool {
        self.verdict.is_some_and(Verdict::is_broken)
    }
}

//! Each workload's recent advice, for charts: a ring of chunks that never grows.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Store;
use super::codec::{choice, record};
use super::error::Result;
use super::key::Kind;
use crate::advice::{Advice, Basis, LoadUnit, ReasonCode};
use crate::situation::{Situation, SlaState, WorkloadId};
use crate::units::{Measure, Seconds};

const CHUNK_ENTRIES: u64 = 32;

/// How many entries each workload keeps: a day, at one a minute.
pub const LOG_ENTRIES: usize = 1440;

/// One chunk more than a full log, since the newest is only partly filled.
const RING_CHUNKS: u64 = LOG_ENTRIES as u64 / CHUNK_ENTRIES + 1;

/// One turn of the loop, in about 40 bytes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    /// The time of the situation.
    pub time: Timestamp,
    /// Requests a second.
    pub requests: Option<f64>,
    /// The CPU that all replicas used together.
    pub cores: Option<f64>,
    /// CPU in percent of the request.
    pub cpu: Option<f64>,
    /// The value of the latency SLA.
    pub latency: Option<Seconds>,
    /// Its limit.
    pub limit: Option<Seconds>,
    /// The worst SLA state.
    pub sla: Option<SlaState>,
    /// The replicas that ran.
    pub current: u32,
    /// The replicas that the workload's autoscaler wanted.
    pub autoscaler: Option<u32>,
    /// The replicas advised.
    pub advised: u32,
    /// What the advice rested on.
    pub basis: Basis,
    /// Its confidence.
    pub confidence: f64,
    /// Its reasons, the deciding one first.
    pub reasons: Vec<ReasonCode>,
}

record!(LogEntry {
    time,
    requests,
    cores,
    cpu,
    latency,
    limit,
    sla,
    current,
    autoscaler,
    advised,
    basis,
    confidence,
    reasons
});
choice!(Basis { Cases, Fuzzy, None });
choice!(ReasonCode {
    Precedent,
    Outlook,
    Fuzzy,
    Proxy,
    CrashLoop,
    Policy,
    Paused,
    NoData,
    NotElastic,
    Rollout,
    ScalingDoesNotHelp,
    SlaViolated,
    TrafficCollapsed,
    Idle,
    NoRoom,
    Runaway,
    AtMin,
    AtMax,
    Stabilizing,
    UnconfirmedSpike,
});

impl LogEntry {
    /// The load in `unit`.
    pub fn load(&self, unit: LoadUnit) -> Option<f64> {
        match unit {
            LoadUnit::RequestsPerSecond => self.requests,
            LoadUnit::Cores => self.cores,
        }
    }

    /// The entry for `advice`. Its figures are rounded to what a chart can show, which stores shorter.
    pub fn of(situation: &Situation, advice: &Advice) -> Self {
        let round = |number: f64, scale: f64| (number * scale).round() / scale;
        let latency = situation.latency_sla();
        let Situation { load, container, replicas, .. } = situation;
        Self {
            time: situation.time.unwrap_or_default(),
            requests: load.requests_per_second.map(|rate| round(rate.0, 100.0)),
            cores: container.cores_used().map(|each| round(each * f64::from(replicas.serving()), 1000.0)),
            cpu: container.cpu_percent().map(|cpu| cpu.0.round()),
            latency: latency.and_then(|sla| sla.value).map(|value| Seconds(round(value.value, 100_000.0))),
            limit: latency.and_then(|sla| sla.limit).and_then(Measure::seconds),
            sla: advice.sla,
            current: advice.replicas.current,
            autoscaler: advice.autoscaler.as_ref().and_then(|autoscaler| autoscaler.desired),
            advised: advice.replicas.recommended,
            basis: advice.basis,
            confidence: round(advice.confidence, 100.0),
            reasons: advice.reasons.iter().map(|reason| reason.code).collect(),
        }
    }
}

fn chunk_key(workload: &WorkloadId, entry: u64) -> Vec<u8> {
    Kind::Log.of(workload, &[(entry / CHUNK_ENTRIES % RING_CHUNKS) as u8])
}

impl Store {
    /// Appends `entries`. One with the time of the entry before it replaces that entry.
    pub fn extend_log(&mut self, workload: &WorkloadId, entries: impl IntoIterator<Item = LogEntry>) -> Result<()> {
        let length_key = Kind::LogLength.of(workload, &[]);
        let mut length: u64 = self.table.read(&length_key)?;
        let mut chunk: Vec<LogEntry> = self.table.read(&chunk_key(workload, length.saturating_sub(1)))?;
        for entry in entries {
            if chunk.pop_if(|last| last.time == entry.time).is_none() {
                if chunk.len() as u64 >= CHUNK_ENTRIES {
                    self.table.write(&chunk_key(workload, length.saturating_sub(1)), &std::mem::take(&mut chunk));
                }
                length += 1;
            }
            chunk.push(entry);
        }
        self.table.write(&chunk_key(workload, length.saturating_sub(1)), &chunk);
        self.table.write(&length_key, &length);
        Ok(())
    }

    /// The `newest` entries, oldest first.
    pub fn log(&self, workload: &WorkloadId, newest: usize) -> Result<Vec<LogEntry>> {
        let length: u64 = self.table.read(&Kind::LogLength.of(workload, &[]))?;
        let first = length.saturating_sub(newest.min(LOG_ENTRIES) as u64);
        let mut entries = Vec::new();
        for chunk in first / CHUNK_ENTRIES..length.div_ceil(CHUNK_ENTRIES) {
            entries.extend(self.table.read::<Vec<LogEntry>>(&chunk_key(workload, chunk * CHUNK_ENTRIES))?);
        }
        Ok(entries.into_iter().skip((first % CHUNK_ENTRIES) as usize).collect())
    }
}

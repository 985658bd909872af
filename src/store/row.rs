//! The few facts about each case that listing, pruning and deduplication need, so that they read no cases.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::codec::{choice, record};
use crate::case::{Actor, Case, Origin};
use crate::situation::{SlaState, WorkloadId};

/// Stands for a case's id. At 128 bits, two ids never share one.
pub type IdHash = [u8; 16];

/// Stands for a workload in its cluster.
pub type WorkloadHash = [u8; 8];

pub(super) fn hash_id(id: &str) -> IdHash {
    xxh3_128(id.as_bytes()).to_le_bytes()
}

fn hash_names(cluster: &str, name: &str) -> WorkloadHash {
    xxh3_64_with_seed(name.as_bytes(), xxh3_64(cluster.as_bytes())).to_le_bytes()
}

/// The hash under which rows name `workload`.
pub fn hash_workload(workload: &WorkloadId) -> WorkloadHash {
    hash_names(&workload.cluster, &workload.name)
}

/// How a case came into the store, whatever its own `origin` says.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrival {
    /// Through `learn` or the loop. Such cases are pruned automatically.
    Learnt,
    /// Through `import`. Such cases go only when the user says so.
    Imported,
}

/// The summary of one case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Row {
    /// Its id.
    pub id: IdHash,
    /// Its workload.
    pub workload: WorkloadHash,
    /// Its time in Unix seconds, or [`Row::UNDATED`].
    pub second: i64,
    /// The requests a second that followed the action, or NaN.
    pub load: f32,
    /// The CPU percentage that followed the action, or NaN.
    pub cpu: f32,
    /// The count before.
    pub from: u32,
    /// The count after.
    pub to: u32,
    /// Who chose it.
    pub by: Actor,
    /// How the SLA stood afterwards.
    pub outcome: Option<SlaState>,
    /// What the case says of where it comes from.
    pub origin: Origin,
    /// How it came in.
    pub arrival: Arrival,
}

record!(Row { id, workload, second, load, cpu, from, to, by, outcome, origin, arrival });
choice!(Arrival { Learnt, Imported });

impl Row {
    /// The time of a case that has none; it sorts before all others.
    pub const UNDATED: i64 = i64::MIN;

    /// Summarizes `case`.
    pub fn of(Case { id, origin, situation, action, outcome }: &Case, arrival: Arrival) -> Self {
        let load = outcome.requests_per_second.or(situation.load.requests_per_second);
        Self {
            id: hash_id(id),
            workload: hash_names(&situation.cluster, &situation.workload),
            second: situation.time.map_or(Self::UNDATED, jiff::Timestamp::as_second),
            load: load.map_or(f32::NAN, |load| load.0 as f32),
            cpu: outcome.cpu.or(situation.container.cpu_percent()).map_or(f32::NAN, |cpu| cpu.0 as f32),
            from: action.from,
            to: action.to,
            by: action.by,
            outcome: outcome.sla,
            origin: *origin,
            arrival,
        }
    }
}

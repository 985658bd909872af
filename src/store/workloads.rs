//! What is kept for each workload beside its cases: its memory, and its latest situation and advice.

use serde::{Deserialize, Serialize};

use super::Store;
use super::error::{Error, Result};
use super::key::Kind;
use crate::advice::Advice;
use crate::advisor::{Memory, StoredMemory};
use crate::situation::{Situation, WorkloadId};

/// The last turn of the loop for one workload.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Latest {
    /// What was seen.
    pub situation: Situation,
    /// What was advised.
    pub advice: Advice,
}

/// Advice gains fields from release to release, so it is kept as JSON. One that a release cannot
/// read is no loss: the loop's next turn replaces it.
fn parse_latest(bytes: &[u8]) -> Option<Latest> {
    serde_json::from_slice(bytes).ok()
}

impl Store {
    /// What has been learnt about `workload`; an empty memory if nothing.
    pub fn memory(&self, workload: &WorkloadId) -> Result<Memory> {
        let Some(learnt) = self.table.get(&Kind::Learnt.of(workload, &[]))? else { return Ok(Memory::default()) };
        let mut days = Vec::new();
        for record in self.table.scan(&Kind::Demand.of(workload, &[])) {
            let (key, minutes) = record?;
            days.extend(key.last_chunk().map(|day| (i32::from_be_bytes(*day), minutes.into_owned())));
        }
        days.sort_unstable_by_key(|(day, _)| *day);
        Memory::from_stored(&StoredMemory { learnt: learnt.into_owned(), days })
            .map_err(|error| Error::damaged(format_args!("{workload}: {error}")))
    }

    /// Stores what has changed in `memory`.
    pub fn put_memory(&mut self, workload: &WorkloadId, memory: &mut Memory) {
        let StoredMemory { learnt, days } = memory.take_changes();
        self.table.put(&Kind::Learnt.of(workload, &[]), learnt);
        for (day, minutes) in days {
            self.table.put(&Kind::Demand.of(workload, &day.to_be_bytes()), minutes);
        }
    }

    /// The workloads that have a memory.
    pub(super) fn remembered(&self) -> Result<Vec<WorkloadId>> {
        self.table.scan(&Kind::Learnt.alone()).map(|record| Ok(Kind::workload_in(&record?.0))).collect()
    }

    /// The last turn of the loop for `workload`.
    pub fn latest(&self, workload: &WorkloadId) -> Result<Option<Latest>> {
        Ok(self.table.get(&Kind::Latest.of(workload, &[]))?.and_then(|bytes| parse_latest(&bytes)))
    }

    /// The last turn of the loop for every workload.
    pub fn fleet(&self) -> Result<Vec<Latest>> {
        let records = self.table.scan(&Kind::Latest.alone());
        records.filter_map(|record| record.map(|(_, bytes)| parse_latest(&bytes)).transpose()).collect()
    }

    /// Stores the last turn of the loop for `workload`.
    pub fn put_latest(&mut self, workload: &WorkloadId, latest: &Latest) {
        let json = serde_json::to_vec(latest).expect("situations and advice are plain data");
        self.table.put(&Kind::Latest.of(workload, &[]), json);
    }

    /// Removes everything about `workload` but its cases.
    pub fn erase_workload(&mut self, workload: &WorkloadId) -> Result<()> {
        for kind in [Kind::Learnt, Kind::Demand, Kind::Latest, Kind::Log, Kind::LogLength] {
            let keys = self.table.scan(&kind.of(workload, &[])).map(|record| Ok(record?.0));
            for key in keys.collect::<Result<Vec<_>>>()? {
                self.table.put(&key, Vec::new());
            }
        }
        Ok(())
    }
}

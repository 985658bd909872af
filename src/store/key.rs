//! The keys of format 1: one byte for the kind of record, then what tells its records apart.

use crate::situation::WorkloadId;

/// The kinds of record.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// By number: the encoded cases of a block.
    Block = 1,
    /// By number: the rows that summarize a block's cases.
    Rows = 2,
    /// By workload and day: the demand series.
    Demand = 3,
    /// By workload and place in a ring: entries of the advice log.
    Log = 4,
    /// By workload: how many entries were ever logged.
    LogLength = 5,
    /// By workload: the latest situation and advice.
    Latest = 6,
    /// By workload: the advisor's learnt state.
    Learnt = 7,
    /// By hash of its id: a case that must not be learnt again.
    Forgotten = 8,
    /// The keys of the cases removed last, for the index to catch up with.
    Removals = 9,
    /// Which cases exist.
    Manifest = 10,
    /// The number of the last commit.
    Head = 11,
}

impl Kind {
    /// The key of the only record of this kind, and the prefix of all keys of any other.
    pub fn alone(self) -> [u8; 1] {
        [self as u8]
    }

    pub fn numbered(self, number: u64) -> [u8; 9] {
        let mut key = [self as u8; 9];
        key[1..].copy_from_slice(&number.to_be_bytes());
        key
    }

    /// The inverse of [`Self::numbered`].
    pub fn number_in(self, key: &[u8]) -> Option<u64> {
        Some(u64::from_be_bytes(key.strip_prefix(&self.alone())?.try_into().ok()?))
    }

    /// The key of a workload's record. UTF-8 has no byte 255, so no name is a prefix of another.
    pub fn of(self, workload: &WorkloadId, part: &[u8]) -> Vec<u8> {
        [&self.alone(), workload.cluster.as_bytes(), &[255], workload.name.as_bytes(), &[255], part].concat()
    }

    /// The workload in a key made by [`Self::of`].
    pub fn workload_in(key: &[u8]) -> WorkloadId {
        let mut parts = key[1..].split(|byte| *byte == 255).map(|part| String::from_utf8_lossy(part).into_owned());
        WorkloadId { cluster: parts.next().unwrap_or_default(), name: parts.next().unwrap_or_default() }
    }
}

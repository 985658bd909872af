//! The only way in which a cluster is ever changed.

use jiff::{SignedDuration, Timestamp};

use super::Version;

/// Changes replica counts, and keeps the leases that say which advisor may. Calls block, each for a bounded time.
pub trait Writer: Send {
    /// Sets the count and nothing else, if the workload is still as it was observed.
    fn scale(&self, workload: &Version, count: u32) -> Result<(), WriteError>;

    /// Tells of a change where the cluster's users look for it, if the orchestrator has such a place.
    fn announce(&self, _workload: &Version, _message: &str) -> Result<(), WriteError> {
        Ok(())
    }

    /// The workload's lease, if it has one.
    fn lease(&self, workload: &Version) -> Result<Option<Lease>, WriteError>;

    /// Writes `claim` into the workload's lease, if that still is as in `over`.
    fn claim(&self, workload: &Version, claim: &Claim, over: Option<&Lease>) -> Result<(), WriteError>;

    /// Removes a lease.
    fn release(&self, lease: &Lease) -> Result<(), WriteError>;
}

/// An advisor's word that it looks after a workload.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Claim {
    /// The advisor.
    pub holder: String,
    /// When it last said so.
    pub renewed: Timestamp,
    /// For how many seconds that holds.
    pub seconds: u32,
}

impl Claim {
    /// Whether it still holds at `now`.
    pub fn holds_at(&self, now: Timestamp) -> bool {
        now.duration_since(self.renewed) < SignedDuration::from_secs(self.seconds.into())
    }
}

/// A claim as the cluster keeps it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    /// What it says.
    pub claim: Claim,
    /// The object that it was read from.
    pub version: Version,
}

/// A write did not go as asked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum WriteError {
    /// The object has changed or gone since it was read. Nothing was written.
    #[error("something else changed it meanwhile")]
    Conflict,
    /// Nothing was written.
    #[error("{0}")]
    Refused(String),
    /// The write may or may not have happened.
    #[error("{0}")]
    Unanswered(String),
}

impl WriteError {
    /// The meaning of an HTTP status. After a server's or a proxy's own fault, the write may still go through.
    pub(super) fn of_status(code: u16, message: String) -> Self {
        match code {
            404 | 409 => Self::Conflict,
            500.. => Self::Unanswered(message),
            _ => Self::Refused(message),
        }
    }

    /// The same failure in a request that comes before the write, which therefore has not happened.
    pub(super) fn before_writing(self) -> Self {
        if let Self::Unanswered(why) = self { Self::Refused(why) } else { self }
    }
}

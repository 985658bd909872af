//! The identity of a workload.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A workload within its cluster. Either text may be empty.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Default, Serialize, Deserialize)]
pub struct WorkloadId {
    /// The cluster, or empty where there is only one.
    pub cluster: String,
    /// The workload's name.
    pub name: String,
}

impl WorkloadId {
    /// A workload outside any named cluster.
    pub fn named(name: impl Into<String>) -> Self {
        Self { cluster: String::new(), name: name.into() }
    }
}

impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.name.is_empty() { "(unnamed)" } else { &self.name })?;
        if !self.cluster.is_empty() {
            write!(f, " ({})", self.cluster)?;
        }
        Ok(())
    }
}

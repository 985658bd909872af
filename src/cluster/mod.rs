//! Live clusters as sources of situations. Every orchestrator stands behind [`Source`].

mod identity;
pub mod kubernetes;
pub mod swarm;
mod usage;
mod writer;

use std::error::Error;

pub use identity::UnnamedCluster;
pub use writer::{Claim, Lease, WriteError, Writer};

pub use crate::prometheus::{Finding, Status};
use crate::settings::WorkloadSettings;
use crate::situation::Situation;

/// How many unschedulable replicas a situation lists by name. `replicas.unschedulable` counts them all.
const MOST_PENDING: usize = 100;

/// An orchestrator and its metrics. Calls block, each for a bounded time.
pub trait Source: Send {
    /// Observes every workload. It cannot fail: what cannot be seen is left out, with the reason.
    fn round(&mut self) -> Round;

    /// Every workload as it is declared, without metrics. One whose settings cannot be read says why in its `gaps`.
    fn declared(&mut self) -> Result<Vec<Observed>, String>;

    /// Checks each permission, metric and label that a round relies on.
    fn diagnose(&mut self) -> Vec<Finding>;

    /// The workloads' cluster as an address, which tells it from other clusters.
    fn address(&self) -> &str;

    /// Names the cluster in all situations from now on.
    fn name_cluster(&mut self, name: String);

    /// The means to change the cluster, which a source never does by itself. Nothing is sent yet.
    fn writer(&self) -> Result<Box<dyn Writer>, WriteError> {
        Err(WriteError::Refused("this source cannot be changed".to_owned()))
    }
}

/// All workloads at one moment.
#[derive(Debug, Clone, Default)]
pub struct Round {
    /// The workloads, by name. While the source is blind they are the last known ones, without measurements.
    pub workloads: Vec<Observed>,
    /// Why the orchestrator cannot be seen.
    pub blind: Option<String>,
    /// What else is missing, for all workloads alike.
    pub gaps: Vec<String>,
}

/// One workload in a round.
#[derive(Debug, Clone, Default)]
pub struct Observed {
    /// How it stands, with its settings applied.
    pub situation: Situation,
    /// The settings in force, from the config file and its annotations or labels.
    pub settings: WorkloadSettings,
    /// The state of the orchestrator's object that the situation was made from.
    pub version: Version,
    /// Why the count must not be written now, as when it may have an owner that the situation does not show.
    pub doubt: Option<String>,
}

impl Observed {
    /// Marks a situation that has no measurements as one that could not be seen, and says why.
    fn blind(&mut self, why: String) {
        let Situation { replicas, gaps, no_learning, .. } = &mut self.situation;
        (replicas.ready, *no_learning) = (None, true);
        gaps.push(why);
    }
}

/// Lets a later write find the object and notice a concurrent change. Only its source reads it.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct Version {
    /// Where the object is: on Kubernetes, its path in the API, and on Swarm its id.
    object: String,
    /// Changes with each write to the object.
    revision: String,
}

impl Version {
    /// Tells the object from all others in its cluster.
    pub fn object(&self) -> &str {
        &self.object
    }

    #[cfg(test)]
    pub(crate) fn revised(revision: &str) -> Self {
        Self { revision: revision.to_owned(), ..Self::default() }
    }
}

fn root_cause(error: &(dyn Error + 'static)) -> String {
    first_line(&std::iter::successors(Some(error), |error| (*error).source()).last().unwrap_or(error).to_string())
}

/// A proxy's error may be a whole page, and a parser's may go on to quote the file.
fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().chars().take(300).collect()
}

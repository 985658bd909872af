//! One advisor at a time changes a workload: the one that holds its lease in the cluster.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use jiff::Timestamp;

use crate::cluster::{Claim, Version, WriteError, Writer};

/// A lease outlasts several rounds, so that one slow round does not lose it.
const ROUNDS_IN_A_TERM: u32 = 8;
const SHORTEST_TERM: Duration = Duration::from_secs(30);

/// Who has a workload.
#[derive(Debug, PartialEq, Eq)]
pub enum Holder {
    We,
    Other(String),
}

/// The leases of this process.
#[derive(Debug)]
pub struct Leases {
    /// Unique to the process, so that two copies of one pod or one store are still two advisors.
    pub name: String,
    term: Duration,
    /// Each workload with the time of its last renewal, by its object.
    held: HashMap<String, (Version, Instant)>,
}

impl Leases {
    pub fn new(interval: Duration) -> Self {
        let host = std::env::var("HOSTNAME").unwrap_or_else(|_| "cbr".to_owned());
        let name = format!("{host}-{:08x}", rand::random::<u32>());
        Self { name, term: (interval * ROUNDS_IN_A_TERM).max(SHORTEST_TERM), held: HashMap::new() }
    }

    /// Takes or renews the workload's lease, unless another advisor has it.
    pub fn hold(&mut self, writer: &dyn Writer, workload: &Version) -> Result<Holder, WriteError> {
        let (lease, now) = (writer.lease(workload)?, Timestamp::now());
        let standing = lease.as_ref().map(|lease| &lease.claim).filter(|claim| claim.holds_at(now));
        if let Some(other) = standing.filter(|claim| claim.holder != self.name) {
            self.held.remove(workload.object());
            return Ok(Holder::Other(other.holder.clone()));
        }
        let claim = Claim { holder: self.name.clone(), renewed: now, seconds: self.term.as_secs() as u32 };
        writer.claim(workload, &claim, lease.as_ref())?;
        self.held.insert(workload.object().to_owned(), (workload.clone(), Instant::now()));
        Ok(Holder::We)
    }

    /// Whether we hold the workload's lease, and half of its term has passed.
    pub fn is_due(&self, workload: &Version) -> bool {
        self.held.get(workload.object()).is_some_and(|(_, renewed)| renewed.elapsed() > self.term / 2)
    }

    /// Gives up the leases of all objects but those to `keep`. Any that cannot be removed will lapse.
    pub fn release(&mut self, writer: &dyn Writer, keep: impl Fn(&str) -> bool) {
        let unwanted: Vec<_> = self.held.extract_if(|object, _| !keep(object)).collect();
        for (_, (workload, _)) in unwanted {
            let released = writer.lease(&workload).and_then(|lease| match lease {
                Some(lease) if lease.claim.holder == self.name => writer.release(&lease),
                _ => Ok(()),
            });
            // Each of the rest would wait as long.
            if let Err(WriteError::Unanswered(_)) = released {
                return;
            }
        }
    }
}

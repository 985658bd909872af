//! Learning many workloads from Prometheus: each is fetched, mined and stored before it is dropped.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::Serialize;

use super::{Archive, FetchError, Ledger, Listed, for_each};
use crate::advisory::{self, Advisory, Mined};
use crate::history::Sample;

/// Opening the store takes time, so it is kept this long before other commands get their turn.
const TURN: Duration = Duration::from_secs(3);

/// Why learning stopped. The workloads that were done before stay stored.
#[derive(Debug, thiserror::Error)]
pub enum LearnError {
    /// A workload's history could not be read.
    #[error(transparent)]
    Fetch(#[from] FetchError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] advisory::Error),
    /// The ledger could not be written.
    #[error("cannot record the progress in the store's folder")]
    Ledger(#[from] std::io::Error),
}

/// What one workload's history taught.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Lesson {
    /// The workload.
    pub workload: String,
    /// The steps at which its replica count is known, among those fetched now.
    pub samples: usize,
    /// Cases that are new to the store.
    pub added: u64,
    /// Cases that it already had.
    pub known: u64,
    /// Cases left out as redundant.
    pub pruned: u64,
    /// An earlier run had learnt part or all of the period.
    pub resumed: bool,
    /// What is missing, and why.
    pub gaps: Vec<String>,
}

/// Learns what `ledger` does not yet cover of each workload, and calls `progress` after each.
pub fn learn(
    archive: &Archive,
    workloads: &[Listed],
    advisory: &mut Advisory,
    ledger: &mut Ledger,
    progress: impl Fn() + Sync,
) -> Result<Vec<Lesson>, LearnError> {
    let mut remainders = HashMap::new();
    for workload in workloads {
        // A ledger that has outlived the memory it describes is not believed.
        let is_known = advisory.memory(&archive.id_of(workload))?.last_seen().is_some();
        let key = archive.key_of(workload);
        remainders.insert(key, if is_known { ledger.remainder(key, archive.period) } else { Some(archive.period) });
    }
    advisory.release();

    let advisor = advisory.advisor().clone();
    let shared = Mutex::new((advisory, &mut *ledger, Instant::now()));
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let lessons = for_each(workloads, |workload| {
        let (id, key) = (archive.id_of(workload), archive.key_of(workload));
        let (rest, name) = (remainders[&key], id.name.clone());
        let mut lesson = Lesson { workload: name, resumed: rest != Some(archive.period), ..Lesson::default() };
        if workload.target.settings.learn == Some(false) {
            lesson.gaps = workload.gaps.iter().cloned().chain(["learning is switched off".to_owned()]).collect();
        } else if let Some(rest) = rest {
            let history = archive.fetch(workload, rest)?;
            let known = lock().0.memory(&id)?;
            let (memory, cases) = history.mine(&advisor, &known);
            let (advisory, ledger, released) = &mut *lock();
            let learnt = advisory.learn(vec![Mined { workload: id, memory, cases }])?;
            // Progress ends with the last measurement, so that data that arrives late is still fetched.
            let measured = |sample: &&Sample| sample.cpu.is_some() || sample.requests_per_second.is_some();
            if let Some(last) = history.samples().iter().rfind(measured) {
                ledger.record(key, archive.period.start(), last.time)?;
            }
            if released.elapsed() > TURN {
                advisory.release();
                *released = Instant::now();
            }
            lesson.samples = history.samples().len();
            (lesson.added, lesson.known, lesson.pruned) = (learnt.added, learnt.known, learnt.pruned);
            lesson.gaps = history.template.gaps;
        }
        progress();
        Ok::<_, LearnError>(lesson)
    })?;
    ledger.compact()?;
    Ok(lessons)
}

impl Archive {
    /// Changes whenever the same period would teach something else.
    fn key_of(&self, workload: &Listed) -> u64 {
        let (settings, server) = (&workload.target.settings, &self.prometheus.settings);
        let what = (
            self.id_of(workload),
            settings.slas(),
            &settings.queries,
            &settings.time_zone,
            self.period.step(),
            workload.reserved,
        );
        let from = (self.client.address(), &server.cluster, server.preset, server.window);
        xxhash_rust::xxh3::xxh3_64(format!("{what:?}{from:?}").as_bytes())
    }
}

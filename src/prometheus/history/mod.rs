//! Histories from Prometheus, one workload at a time so that memory stays bounded.

mod annotations;
mod counts;
mod declared;
mod inventory;
mod learn;
mod ledger;
mod reader;
mod requests;
mod singletons;
mod size;
mod usage;

use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;

pub use self::inventory::Listed;
pub(super) use self::inventory::examine;
pub use self::learn::{LearnError, Lesson, learn};
pub use self::ledger::Ledger;
use self::reader::Reader;
use super::client::{Client, Patience};
use super::containers::CPU;
use super::layout::Layout;
use super::promql::Grid;
use super::spike::{Sceptic, Signals};
use super::{Error, Prometheus};
use crate::history::{History, Sample};
use crate::situation::{Inelastic, Resources, WorkloadId};
use crate::units::Seconds;

/// The most steps in one period: over three months of minutes, and about 60 MB for each workload in hand.
const MAX_STEPS: i64 = 150_000;
/// How many workloads are in hand at once: enough to keep both ends busy, few enough to spare a shared server.
const WORKERS: usize = 4;

/// The times that a history is read at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period(Grid);

impl Period {
    /// Each whole multiple of `step` after `from` and up to `to`. Query caches need such times.
    pub fn new(from: Timestamp, to: Timestamp, step: Seconds) -> Result<Self, String> {
        if !(1.0..=3600.0).contains(&step.0) || step.0.fract() != 0.0 {
            return Err("--step must be whole seconds, from 1s to 1h".to_owned());
        }
        let step = step.0 as i64;
        let [before, last] = [from, to].map(|time| time.as_second().div_euclid(step));
        match last - before {
            ..1 => Err(format!("the period from {from:.0} to {to:.0} holds no step; give an earlier --since")),
            len @ ..=MAX_STEPS => Ok(Self(Grid { start: (before + 1) * step, step, len: len as usize })),
            len => Err(format!("the period has {len} steps, over the limit of {MAX_STEPS}; give a longer --step")),
        }
    }

    /// Its first time.
    pub fn start(self) -> Timestamp {
        timestamp(self.0.start)
    }

    /// Its last time.
    pub fn end(self) -> Timestamp {
        timestamp(self.0.end())
    }

    /// The time between samples.
    pub fn step(self) -> Seconds {
        Seconds(self.0.step as f64)
    }

    /// The part that is later than `time`, if any is.
    pub fn after(self, time: Timestamp) -> Option<Self> {
        Self::new(time.max(timestamp(self.0.start - 1)), self.end(), self.step()).ok()
    }
}

fn timestamp(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or(Timestamp::MIN)
}

/// One workload's history could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot fetch {workload}")]
pub struct FetchError {
    workload: String,
    source: Error,
}

/// What a Prometheus holds about one period. Its methods block.
#[derive(Debug)]
pub struct Archive {
    runtime: tokio::runtime::Runtime,
    prometheus: Prometheus,
    client: Client,
    layout: Layout,
    period: Period,
    cluster: String,
}

impl Archive {
    /// Detects which metrics exist during `period`. Its workloads belong to `cluster` in the case base.
    pub fn open(prometheus: &Prometheus, period: Period, cluster: &str) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let unreachable = |error: std::io::Error| Error::Unreachable {
            address: prometheus.address().to_owned(),
            cause: error.to_string(),
        };
        let (runtime, client) = (runtime.map_err(unreachable)?, prometheus.client.with_patience(Patience::HISTORY));
        let (span, end) = (period.0.start..=period.0.end(), Some(period.0.end()));
        let layout = runtime.block_on(Layout::detect(prometheus, &client, inventory::METRICS, &span, end))?;
        Ok(Self { runtime, prometheus: prometheus.clone(), client, layout, period, cluster: cluster.to_owned() })
    }

    /// The period that was opened.
    pub fn period(&self) -> Period {
        self.period
    }

    /// The workloads that ran during the period, in one namespace (on Swarm, one stack) or in all.
    /// Their settings are the annotations that kube-state-metrics exports.
    pub fn workloads(&self, namespace: Option<&str>) -> Result<Vec<Listed>, Error> {
        self.runtime.block_on(inventory::list(self, namespace))
    }

    /// The name of `workload` in the case base.
    pub fn id_of(&self, workload: &Listed) -> WorkloadId {
        WorkloadId { cluster: self.cluster.clone(), name: workload.target.workload() }
    }

    /// Reads `workload`'s history over `period`. Why a signal is missing throughout is in its template's gaps.
    pub fn fetch(&self, workload: &Listed, period: Period) -> Result<History, FetchError> {
        self.ask_about(workload, async {
            let (layout, grid) = (&self.layout, period.0);
            let mut reader = Reader::new(&self.client, grid);
            let blank = |index| Sample { time: timestamp(grid.time(index)), ..Sample::default() };
            let mut samples: Vec<_> = (0..grid.len).map(blank).collect();
            counts::read(&reader, &layout.catalog, workload, &mut samples).await?;
            reader.expect_replicas(samples.iter().filter_map(|sample| sample.replicas).max());
            let found = usage::read(&reader, layout, workload, &mut samples).await?;
            let gaps =
                requests::read(&reader, layout, &workload.target, self.prometheus.cluster(), &mut samples).await?;
            withhold_glitches(&mut samples, layout.longest_window().max(grid.step as u32));
            samples.retain(|sample| sample.replicas.is_some());
            declared::resize(&mut samples, workload.reserved);

            let mut history = History::new(self.id_of(workload), workload.target.settings.clone(), samples);
            history.template.replicas = workload.replicas.clone();
            if found.is_global {
                history.template.replicas.inelastic = Some(Inelastic::Global);
            }
            let no_cpu = found.container.is_none().then(|| format!("no CPU: its pods have no {CPU}"));
            history.template.gaps = workload.gaps.iter().cloned().chain(no_cpu).chain(gaps).collect();
            history.template.container.name = found.container.filter(|name| !name.is_empty());
            Ok(history)
        })
    }

    /// What one replica, with all its containers, requested at the end of the period. On Swarm, what it reserves or else its limits.
    pub fn replica_size(&self, workload: &Listed) -> Result<Resources, FetchError> {
        let recorded = size::of_replica(&self.client, &self.layout, &workload.target, self.period.0.end());
        let (recorded, reserved) = (self.ask_about(workload, recorded)?, workload.reserved);
        Ok(Resources { cpu: reserved.cpu.or(recorded.cpu), memory: reserved.memory.or(recorded.memory), storage: None })
    }

    fn ask_about<T>(&self, workload: &Listed, work: impl Future<Output = Result<T, Error>>) -> Result<T, FetchError> {
        self.runtime.block_on(work).map_err(|source| FetchError { workload: workload.target.workload(), source })
    }
}

/// Runs `work` on each workload, a few at a time, and stops at the first failure. Results keep their order.
pub fn for_each<W: Sync, T: Send, E: Send>(
    workloads: &[W],
    work: impl Fn(&W) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < workloads.len());
        let results = std::iter::from_fn(claim).map(|index| (index, work(&workloads[index])));
        let give_up = || next.store(workloads.len(), Ordering::Relaxed);
        results.inspect(|(_, result)| _ = result.is_err().then(give_up)).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers = [(); WORKERS].map(|()| scope.spawn(worker));
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

fn withhold_glitches(samples: &mut [Sample], window: u32) {
    let mut sceptic = Sceptic::default();
    for sample in samples {
        let serving = sample.ready.or(sample.replicas).map(f64::from);
        let signals = Signals {
            requests: sample.requests_per_second.map(|rate| rate.0),
            cores: sample.cpu.zip(serving).map(|(cpu, serving)| cpu.cores() * serving),
            packets: sample.packets_per_minute.map(|packets| packets.0),
        };
        let doubts = sceptic.judge(sample.time.as_second() as f64, signals, window.into());
        if doubts.requests {
            (sample.requests_per_second, sample.error_rate) = (None, None);
        }
        if doubts.cores {
            sample.cpu = None;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        timestamp(second)
    }

    #[test]
    fn a_period_lies_on_whole_steps_and_its_rest_repeats_none() {
        let period = Period::new(at(59), at(301), Seconds(60.0)).unwrap();
        assert_eq!((period.start(), period.end()), (at(60), at(300)));
        assert_eq!(period.after(at(0)), Some(period));
        assert_eq!(period.after(at(120)).map(Period::start), Some(at(180)));
        assert_eq!(period.after(at(300)), None);
    }

    #[test]
    fn an_empty_or_endless_period_is_refused() {
        assert!(Period::new(at(600), at(60), Seconds(60.0)).unwrap_err().contains("earlier --since"));
        assert!(Period::new(at(0), at(1 << 30), Seconds(60.0)).unwrap_err().contains("longer --step"));
        assert!(Period::new(at(0), at(600), Seconds(0.5)).is_err());
    }
}

//! Histories from Prometheus, one workload at a time so that memory stays bounded.

mod annotations;
mod counts;
mod declared;
mod inventory;
mod learn;
mod ledger;
mod period;
mod reader;
mod requests;
mod singletons;
mod size;
mod usage;
mod workers;

pub use self::inventory::Listed;
pub(super) use self::inventory::examine;
pub use self::learn::{LearnError, Lesson, learn};
pub use self::ledger::Ledger;
pub use self::period::Period;
use self::reader::Reader;
pub use self::workers::for_each;
use super::client::{Client, Patience};
use super::containers::CPU;
use super::layout::Layout;
use super::spike::{Sceptic, Signals};
use super::{Error, Prometheus};
use crate::history::{History, Sample};
use crate::situation::{Inelastic, Resources, WorkloadId};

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
        let (span, end) = (period.span(), Some(period.grid().end()));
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
            let (layout, grid) = (&self.layout, period.grid());
            let mut reader = Reader::new(&self.client, grid);
            let mut samples: Vec<_> = period.times().map(|time| Sample { time, ..Sample::default() }).collect();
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

    /// What one replica, with all its containers, requested at the end of the period.
    ///
    /// On Swarm, what it reserves or else its limits.
    pub fn replica_size(&self, workload: &Listed) -> Result<Resources, FetchError> {
        let recorded = size::of_replica(&self.client, &self.layout, &workload.target, self.period.grid().end());
        let (recorded, reserved) = (self.ask_about(workload, recorded)?, workload.reserved);
        Ok(Resources { cpu: reserved.cpu.or(recorded.cpu), memory: reserved.memory.or(recorded.memory), storage: None })
    }

    fn ask_about<T>(&self, workload: &Listed, work: impl Future<Output = Result<T, Error>>) -> Result<T, FetchError> {
        self.runtime.block_on(work).map_err(|source| FetchError { workload: workload.target.workload(), source })
    }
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

//! One round of live metrics for a whole fleet, in a number of requests that does not grow with it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use jiff::Timestamp;

use super::containers::{self, Fleet, PodMetrics, Reach};
use super::custom::{self, Signal};
use super::layout::{Layout, around_now};
use super::readings::Readings;
use super::spike::{Sceptic, Signals};
use super::{Error, Missing, Orchestrator, Prometheus, Target, Traffic};
use crate::units::Seconds;

/// How long a detected layout is trusted. One that lacks CPU or requests is checked sooner.
const LAYOUT_LIFE: Duration = Duration::from_mins(5);
const BARE_LAYOUT_LIFE: Duration = Duration::from_secs(20);

/// The live metrics of a fleet.
#[derive(Debug, Clone, Default)]
pub struct Round {
    /// Each target's requests, in the order of the targets.
    pub traffic: Vec<Traffic>,
    /// Why no pod has metrics, if none has.
    pub gaps: Vec<String>,
    /// The time that its rates average over.
    pub window: Seconds,
    fleet: Fleet,
}

impl Round {
    /// What a Kubernetes pod uses, if it has a fresh sample.
    pub fn pod(&self, namespace: &str, pod: &str) -> Option<&PodMetrics> {
        self.fleet.pods.get(namespace)?.get(pod)
    }

    /// The tasks of a Swarm service that have a fresh sample, by container name (`service.slot.task`).
    pub fn tasks(&self, service: &str) -> impl Iterator<Item = (&str, &PodMetrics)> {
        self.fleet.pods.get(service).into_iter().flatten().map(|(name, metrics)| (name.as_str(), metrics))
    }

    /// The pods or tasks of `target` that have a fresh sample.
    pub(super) fn pods_of<'a>(&'a self, target: &'a Target) -> Vec<&'a PodMetrics> {
        if target.is_swarm_service() {
            return self.tasks(&target.name).map(|(_, metrics)| metrics).collect();
        }
        target.pod_names().filter_map(|pod| self.pod(&target.namespace, pod)).collect()
    }

    fn forget_cpu(&mut self, target: &Target) {
        let is_swarm = target.is_swarm_service();
        let pods = self.fleet.pods.get_mut(if is_swarm { &target.name } else { &target.namespace });
        for (_, pod) in
            pods.into_iter().flatten().filter(|(name, _)| is_swarm || target.pod_names().any(|pod| pod == *name))
        {
            pod.containers.iter_mut().for_each(|container| container.cpu = None);
        }
    }
}

/// What is kept from one round to the next.
#[derive(Debug, Default)]
pub(super) struct Recall {
    layout: Option<(Instant, Arc<Layout>)>,
    workloads: HashMap<String, Past>,
    /// Custom queries that the server rejected. They are left out until the next detection.
    rejected: HashMap<String, Missing>,
}

#[derive(Debug, Clone, Copy, Default)]
struct Past {
    sceptic: Sceptic,
    /// The signals when request series were last seen.
    last_served: Option<Signals>,
}

impl Past {
    /// Series that are gone mean "no requests" only if they ended at zero or the CPU fell with them.
    /// Otherwise the metric may merely have been renamed at peak.
    fn explains_silence(&self, cores: Option<f64>) -> bool {
        let Some(last) = self.last_served else { return false };
        cores
            .zip(last.cores)
            .is_some_and(|(now, then)| now < 0.5 * then || (last.requests == Some(0.0) && now <= 1.5 * then))
    }
}

impl Prometheus {
    /// Reads the present metrics of `targets`, which all lie in `namespace` if one is given.
    ///
    /// A server that is down, slow, throttling or answering in part fails the whole round: half of the
    /// picture would teach something false.
    pub async fn round(&self, namespace: Option<&str>, targets: &[Target]) -> Result<Round, Error> {
        let layout = self.layout().await?;
        let reach = self.reach(namespace);
        let window = Seconds(layout.longest_window().into());
        let fleet = async {
            let Some(cadvisor) = &layout.cadvisor else { return Ok(Fleet::default()) };
            let is_filled = cadvisor.fills(&self.client, reach, layout.longest_window());
            let (fleet, is_filled) = futures::try_join!(cadvisor.read(&self.client, reach), is_filled)?;
            if is_filled || fleet.pods.is_empty() { Ok(fleet) } else { Err(Error::Unfilled(window)) }
        };
        let readings = layout.sources.iter().map(|source| Readings::read(&self.client, source, reach, targets));
        let (fleet, readings, custom) =
            futures::try_join!(fleet, try_join_all(readings), self.custom_values(&layout, targets))?;

        let mut round =
            Round { traffic: Vec::new(), gaps: self.explain_absence(&layout, &fleet, reach), window, fleet };
        let mut recall = self.recall();
        let mut before = std::mem::take(&mut recall.workloads);
        let now = Timestamp::now().as_duration().as_secs_f64();
        for (target, custom) in targets.iter().zip(custom) {
            let mut past = before.remove(&target.workload()).unwrap_or_default();
            let mut signals = signals_of(&round.pods_of(target));
            let found = readings.iter().find_map(|readings| readings.traffic(target));
            let was_found = found.as_ref().is_some_and(|traffic| traffic.requests_per_second.is_ok());
            let mut traffic = found.unwrap_or_else(|| silence(&readings, target, &past, signals.cores));
            for (signal, value) in custom {
                traffic.set(signal, value);
            }
            signals.requests = traffic.requests_per_second.as_ref().ok().map(|rate| rate.0);
            if was_found {
                past.last_served = Some(signals);
            }
            let doubts = past.sceptic.judge(now, signals, window.0);
            if doubts.requests {
                traffic.doubt();
            }
            if doubts.cores {
                round.forget_cpu(target);
            }
            round.traffic.push(traffic);
            recall.workloads.insert(target.workload(), past);
        }
        Ok(round)
    }

    /// The fleet in `namespace`. Only Kubernetes' series are narrowed by one.
    pub(super) fn reach<'a>(&self, namespace: Option<&'a str>) -> Reach<'a> {
        Reach::Fleet(namespace.filter(|_| self.orchestrator == Orchestrator::Kubernetes))
    }

    fn recall(&self) -> MutexGuard<'_, Recall> {
        self.recall.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What the server has now, detected again from time to time.
    pub(super) async fn layout(&self) -> Result<Arc<Layout>, Error> {
        let known = self.recall().layout.clone();
        if let Some((since, layout)) = known {
            let is_bare = layout.cadvisor.is_none() || layout.sources.is_empty();
            if since.elapsed() < if is_bare { BARE_LAYOUT_LIFE } else { LAYOUT_LIFE } {
                return Ok(layout);
            }
        }
        let layout = Arc::new(Layout::detect(self, &self.client, &[], &around_now(), None).await?);
        let mut recall = self.recall();
        recall.rejected.clear();
        recall.layout = layout.is_settled().then(|| (Instant::now(), Arc::clone(&layout)));
        Ok(layout)
    }

    /// The results of each target's custom queries. Equal queries run once.
    async fn custom_values(
        &self,
        layout: &Layout,
        targets: &[Target],
    ) -> Result<Vec<Vec<(Signal, Result<f64, Missing>)>>, Error> {
        let window = layout.longest_window();
        let wanted: Vec<_> = targets.iter().map(|target| custom::queries_of(target, self.cluster(), window)).collect();
        let rejected = self.recall().rejected.clone();
        let mut results: BTreeMap<&str, _> = BTreeMap::new();
        for (_, query) in wanted.iter().flatten() {
            results.insert(query, rejected.get(query).cloned().map(Err));
        }
        let open: Vec<_> = results.iter().filter(|(_, result)| result.is_none()).map(|(query, _)| *query).collect();
        for (query, result) in open.iter().zip(custom::evaluate(&self.client, &open).await?) {
            if let Err(why @ Missing::Rejected(_)) = &result {
                self.recall().rejected.insert((*query).to_owned(), why.clone());
            }
            results.insert(query, Some(result));
        }
        let answer = |(signal, query): &(Signal, String)| Some((*signal, results[query.as_str()].clone()?));
        Ok(wanted.iter().map(|queries| queries.iter().filter_map(answer).collect()).collect())
    }

    fn explain_absence(&self, layout: &Layout, fleet: &Fleet, reach: Reach) -> Vec<String> {
        if !fleet.pods.is_empty() {
            return Vec::new();
        }
        if let Some(age) = fleet.least_stale {
            return vec![format!("the newest CPU sample in Prometheus is {} old", Seconds(age))];
        }
        let series = layout.cadvisor.as_ref().and_then(|cadvisor| cadvisor.containers(containers::CPU, reach));
        let query = series.unwrap_or_else(|| layout.catalog.select(containers::CPU)).to_string();
        vec![Error::NoSeries { query, fix: containers::cpu_fix(self.orchestrator) }.to_string()]
    }
}

/// The traffic of a workload that has no request series now: idle, blind, or never measured.
fn silence(readings: &[Readings], target: &Target, past: &Past, cores: Option<f64>) -> Traffic {
    let was_measured = past.last_served.is_some();
    match readings.iter().find_map(|readings| readings.failing_scrape(target)) {
        Some(scrape) if was_measured => Traffic::missing(Missing::Blind(scrape)),
        None if past.explains_silence(cores) && readings.iter().any(|readings| readings.is_scraped(target)) => {
            Traffic::measured(0.0, 0.0, None, None)
        }
        None if was_measured => Traffic::missing(Missing::Vanished),
        _ => Traffic::missing(Missing::NoSeries),
    }
}

fn signals_of(pods: &[&PodMetrics]) -> Signals {
    let cores = pods.iter().flat_map(|pod| &pod.containers).filter_map(|container| Some(container.cpu?.cores()));
    let packets = pods.iter().filter_map(|pod| Some(pod.packets_per_minute?.0));
    Signals { requests: None, cores: cores.reduce(|a, b| a + b), packets: packets.reduce(|a, b| a + b) }
}

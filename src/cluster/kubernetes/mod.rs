//! The Kubernetes source. It only gets, lists and watches, and `writer` alone writes.
//!
//! Mirrors keep the objects current, so a round asks the server for the same few things however
//! many workloads there are. From objects to situations (`inventory`, `replicas`, `observe`) is pure.

mod api;
mod discovery;
mod doctor;
mod inventory;
mod metrics_api;
mod mirror;
mod mirrors;
mod objects;
mod observe;
mod pod;
mod replicas;
#[cfg(test)]
mod tests;
mod workload;
mod writer;

use std::sync::Arc;
use std::time::{Duration, Instant};

pub use api::{ConnectError, Namespaces, Options};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use self::api::{Api, Failure};
use self::inventory::Member;
use self::mirrors::{Check, Mirrors, Need};
use self::observe::Readings;
use self::workload::Workload;
use super::{Finding, Observed, Round, Source, WriteError, Writer};
use crate::prometheus::Prometheus;
use crate::settings::Config;

/// How soon a newly installed custom kind, or KEDA, is noticed.
const DISCOVERY_LIFE: Duration = Duration::from_mins(5);

/// A Kubernetes cluster, measured by Prometheus or else by metrics.k8s.io.
pub struct Kubernetes {
    cluster: Cluster,
    runtime: Arc<Runtime>,
}

/// The asynchronous side of the source.
struct Cluster {
    api: Api,
    prometheus: Option<Prometheus>,
    config: Config,
    /// With the time of their discovery; absent until the server has answered once.
    mirrors: Option<(Mirrors, Instant)>,
}

impl Kubernetes {
    /// Loads the kubeconfig or the pod's ServiceAccount. The server is first asked in the first round.
    pub fn connect(options: Options, prometheus: Option<Prometheus>, config: Config) -> Result<Self, ConnectError> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let api = runtime.block_on(Api::connect(options))?;
        Ok(Self { cluster: Cluster { api, prometheus, config, mirrors: None }, runtime: runtime.into() })
    }
}

impl Source for Kubernetes {
    fn round(&mut self) -> Round {
        self.runtime.block_on(self.cluster.round())
    }

    fn declared(&mut self) -> Result<Vec<Observed>, String> {
        let checks = self.runtime.block_on(self.cluster.refresh());
        let checks = checks.map_err(|failure| self.cluster.unreachable(&failure))?;
        blindness(&checks).map_or(Ok(()), Err)?;
        let (inventory, now) = (self.cluster.inventory(), Timestamp::now());
        let declared = |member: &Member| {
            let mut observed = member.outline(&self.cluster.config, now);
            observed.situation.gaps = member.fault().into_iter().collect();
            observed
        };
        Ok(inventory.members().iter().map(declared).collect())
    }

    fn diagnose(&mut self) -> Vec<Finding> {
        self.runtime.block_on(self.cluster.diagnose())
    }

    fn address(&self) -> &str {
        &self.cluster.api.address
    }

    fn name_cluster(&mut self, name: String) {
        self.cluster.config.cluster = name;
    }

    fn writer(&self) -> Result<Box<dyn Writer>, WriteError> {
        Ok(Box::new(writer::KubernetesWriter { api: self.cluster.api.clone(), runtime: Arc::clone(&self.runtime) }))
    }
}

impl Cluster {
    /// Makes sure that the server answers, and tells how each mirror stands.
    async fn refresh(&mut self) -> Result<Vec<Check>, Failure> {
        let api = &self.api;
        let mirrors = match &mut self.mirrors {
            Some((mirrors, discovered)) if discovered.elapsed() < DISCOVERY_LIFE => {
                // The watches of a server that hangs are silent, just like those of a quiet cluster.
                api.in_time(api.client.apiserver_version()).await?;
                mirrors
            }
            slot => {
                let catalogue = discovery::discover(api).await?;
                let unchanged = slot.take().map(|(mirrors, _)| mirrors).filter(|old| old.catalogue == catalogue);
                &mut slot.insert((unchanged.unwrap_or_else(|| Mirrors::start(api, catalogue)), Instant::now())).0
            }
        };
        Ok(mirrors.check(api).await)
    }

    fn unreachable(&self, failure: &Failure) -> String {
        format!("cannot reach the API server at {}: {failure}", self.api.address)
    }

    fn inventory(&self) -> inventory::Inventory {
        self.mirrors.as_ref().map_or_default(|(mirrors, _)| mirrors.inventory())
    }

    async fn round(&mut self) -> Round {
        let (checks, blind) = match self.refresh().await {
            Ok(checks) => {
                let blind = blindness(&checks);
                (checks, blind)
            }
            Err(failure) => (Vec::new(), Some(self.unreachable(&failure))),
        };
        let (inventory, now) = (self.inventory(), Timestamp::now());
        let members = inventory.members();
        let mut workloads: Vec<_> = members.iter().map(|member| member.outline(&self.config, now)).collect();
        let doubt = checks.iter().filter(|check| check.need == Need::Autoscalers).find_map(Check::gap);
        let mut visible = Vec::new();
        for (member, observed) in members.iter().zip(&mut workloads) {
            observed.doubt.clone_from(&doubt);
            match blind.clone().or_else(|| gap_of_kind(&checks, member.workload)).or_else(|| member.fault()) {
                Some(why) => observed.blind(why),
                None => visible.push((member, observed)),
            }
        }
        if blind.is_some() {
            return Round { workloads, blind, gaps: Vec::new() };
        }
        let mut gaps: Vec<_> = checks.iter().filter_map(Check::gap).collect();
        match self.measure(&mut visible, now).await {
            Ok(missing) => gaps.extend(missing),
            Err(why) => {
                for (_, observed) in visible {
                    observed.blind(why.clone());
                }
                gaps.push(why);
            }
        }
        Round { workloads, blind, gaps }
    }

    /// Adds the metrics to each outline, and tells what all of them lack.
    async fn measure(
        &self,
        visible: &mut [(&Member<'_>, &mut Observed)],
        now: Timestamp,
    ) -> Result<Vec<String>, String> {
        let nodes = async { metrics_api::nodes(&self.api).await.unwrap_or_default() };
        let Some(prometheus) = &self.prometheus else {
            let (pods, nodes) = futures::join!(metrics_api::pods(&self.api), nodes);
            let pods = pods.map_err(|failure| format!("cannot read metrics.k8s.io: {failure}"))?;
            let readings = Readings {
                pods: &|namespace, pod| pods.get(namespace, pod),
                window: pods.window,
                nodes: &nodes,
                gaps: &[],
            };
            for (member, observed) in visible {
                member.measure(&readings, now, &mut observed.situation);
            }
            return Ok(Vec::new());
        };
        let targets: Vec<_> = visible.iter().map(|(member, observed)| member.target(&observed.settings, now)).collect();
        let (round, nodes) = futures::join!(prometheus.round(self.api.namespace.as_deref(), &targets), nodes);
        let round = round.map_err(|error| error.to_string())?;
        let pods = |namespace: &str, pod: &str| round.pod(namespace, pod);
        let readings = Readings { pods: &pods, window: round.window, nodes: &nodes, gaps: &round.gaps };
        for ((member, observed), traffic) in visible.iter_mut().zip(&round.traffic) {
            member.measure(&readings, now, &mut observed.situation);
            traffic.apply_to(&mut observed.situation);
        }
        Ok(round.gaps.clone())
    }
}

/// Why no workload can be judged: pods or their owners are unknown, or every kind of workload is.
fn blindness(checks: &[Check]) -> Option<String> {
    let of = |need| checks.iter().filter(move |check| check.need == need);
    let no_workloads = of(Need::Workloads).all(|check| check.result.is_err());
    of(Need::Essential).chain(of(Need::Workloads).filter(|_| no_workloads)).find_map(Check::gap)
}

/// Why what is known of `workload` may be out of date: its own kind cannot be read.
fn gap_of_kind(checks: &[Check], workload: &Workload) -> Option<String> {
    checks.iter().find(|check| check.is_of(&workload.group, &workload.kind))?.gap()
}

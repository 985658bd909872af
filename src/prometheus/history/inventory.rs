//! Which workloads ran during a period, and which pods each one owned, deleted ones included.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Archive, annotations, counts, singletons, size};
use crate::prometheus::answer::{Labels, Series};
use crate::prometheus::catalog::{Catalog, described};
use crate::prometheus::client::Span;
use crate::prometheus::promql::{Selector, one_of};
use crate::prometheus::{Error, Finding, Orchestrator, Pod, Prometheus, Status, Target, containers};
use crate::situation::{Autoscaler, BoundSource, Inelastic, Replicas, Resources};

const POD_OWNER: &str = "kube_pod_owner";
const SET_OWNER: &str = "kube_replicaset_owner";
const SWARM_STACK: &str = "container_label_com_docker_stack_namespace";
const POD_INFO: &str = "kube_pod_info";
const HPA: &str = "kube_horizontalpodautoscaler_info";
const HPA_MIN: &str = "kube_horizontalpodautoscaler_spec_min_replicas";
const HPA_MAX: &str = "kube_horizontalpodautoscaler_spec_max_replicas";

/// What history reads beyond the live metrics.
pub const METRICS: &[&str] = &[
    POD_OWNER,
    SET_OWNER,
    POD_INFO,
    HPA,
    HPA_MIN,
    HPA_MAX,
    counts::DEPLOYMENT.annotations,
    counts::STATEFUL_SET.annotations,
    singletons::OWNER,
    singletons::SURGE,
    singletons::CLAIMS,
    singletons::ACCESS_MODES,
    size::REQUESTS,
    size::QUOTA,
    size::PERIOD,
    size::MEMORY_LIMIT,
    counts::DEPLOYMENT.desired,
    counts::DEPLOYMENT.ready,
    counts::STATEFUL_SET.desired,
    counts::STATEFUL_SET.ready,
    counts::STATEFUL_SET_UPDATED,
    counts::REPLICA_SET.desired,
    counts::REPLICA_SET.ready,
];

const STATE_METRICS_FIX: &str = "install kube-state-metrics and scrape it, or pass --source swarm for a swarm";

/// Where a workload's replica count is recorded.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Deployment,
    StatefulSet,
    /// Another owner of ReplicaSets, such as an Argo Rollout.
    ReplicaSets,
    /// Only its tasks are on record.
    SwarmService,
}

impl Kind {
    /// Whether an HPA whose target is of the `named` kind can mean this. A custom kind may manage any.
    fn may_be(self, named: &str) -> bool {
        match named {
            "Deployment" => self == Self::Deployment,
            "StatefulSet" => self == Self::StatefulSet,
            _ => true,
        }
    }
}

/// A workload that ran during a period.
#[derive(Debug, Clone)]
pub struct Listed {
    /// Its names, pods and settings.
    pub target: Target,
    pub(super) kind: Kind,
    /// The ReplicaSet of each pod.
    pub(super) revisions: HashMap<String, String>,
    /// Its pods' packets are the node's.
    pub(super) on_host_network: bool,
    /// Its autoscaler and bounds at the end of the period.
    pub(super) replicas: Replicas,
    /// What a Swarm task reserves, where the engine was asked.
    pub(super) reserved: Resources,
    /// What is wrong with its annotations.
    pub(super) gaps: Vec<String>,
}

impl Listed {
    fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        // Prometheus does not record which Service selects a pod, and most are named after their workload.
        let target =
            Target { namespace: namespace.into(), name: name.into(), services: vec![name.into()], ..Target::default() };
        let inelastic = (kind == Kind::StatefulSet).then_some(Inelastic::StatefulSet);
        let replicas = Replicas { inelastic, ..Replicas::default() };
        Self {
            target,
            kind,
            revisions: HashMap::new(),
            on_host_network: false,
            replicas,
            reserved: Resources::default(),
            gaps: Vec::new(),
        }
    }
}

pub async fn list(archive: &Archive, namespace: Option<&str>) -> Result<Vec<Listed>, Error> {
    let inventory = Inventory { archive, span: archive.period.span() };
    let (listed, looked_for, fix) = match archive.prometheus.orchestrator {
        Orchestrator::Kubernetes => {
            let mut listed = Vec::new();
            let owners = inventory.within(POD_OWNER, namespace);
            // One namespace at a time, because two weeks of a cluster's pods can be millions.
            for name in
                archive.client.label_values(inventory.namespace_label(POD_OWNER), &owners, &inventory.span).await?
            {
                if namespace.is_none_or(|wanted| wanted == name) {
                    listed.extend(inventory.namespace(&name).await?);
                }
            }
            let fix = match namespace {
                _ if !archive.layout.catalog.has(POD_OWNER) => STATE_METRICS_FIX,
                Some(_) => "no Deployment or StatefulSet ran in that namespace during the period",
                None => "no Deployment or StatefulSet ran during the period",
            };
            (listed, owners, fix)
        }
        Orchestrator::Swarm => {
            let label = containers::SWARM_SERVICE;
            let all = inventory.catalog().select(containers::CPU).other_than(label, "");
            let services = match (namespace, inventory.catalog().label(containers::CPU, &[SWARM_STACK])) {
                (None, _) => all,
                (Some(stack), Some(stack_label)) => all.is(stack_label, stack),
                (Some(stack), None) => all.matches(label, &format!("{}_.+", one_of([stack]))),
            };
            let names = archive.client.label_values(label, &services, &inventory.span).await?;
            let listed = names.iter().map(|name| Listed::new(Kind::SwarmService, "", name)).collect();
            let fix = match namespace.and(archive.layout.cadvisor.as_ref()) {
                Some(_) => "no service of that stack ran during the period",
                None => containers::cpu_fix(Orchestrator::Swarm),
            };
            (listed, services, fix)
        }
    };
    if listed.is_empty() { Err(Error::NoSeries { query: looked_for.to_string(), fix }) } else { Ok(listed) }
}

pub struct Inventory<'a> {
    archive: &'a Archive,
    span: Span,
}

impl Inventory<'_> {
    pub fn catalog(&self) -> &Catalog {
        &self.archive.layout.catalog
    }

    fn namespace_label(&self, metric: &str) -> &'static str {
        self.catalog().label(metric, described::NAMESPACE).unwrap_or("namespace")
    }

    pub fn pod_label(&self, metric: &str) -> &'static str {
        self.catalog().label(metric, described::POD).unwrap_or("pod")
    }

    pub async fn at_end(&self, query: &str) -> Result<Vec<Series>, Error> {
        self.archive.client.instant(query, Some(*self.span.end())).await
    }

    pub fn within(&self, metric: &'static str, namespace: Option<&str>) -> Selector {
        self.catalog().select(metric).narrowed_to(self.namespace_label(metric), namespace)
    }

    /// The label sets of `metric` at any time of the period. Collecting them in maps drops repeated scrapes.
    async fn series(&self, metric: &'static str, namespace: &str, filter: &'static str) -> Result<Vec<Labels>, Error> {
        if !self.catalog().has(metric) {
            return Ok(Vec::new());
        }
        self.archive.client.lookup("series", &self.within(metric, Some(namespace)).with(filter), &self.span).await
    }

    async fn namespace(&self, namespace: &str) -> Result<Vec<Listed>, Error> {
        let (pods, sets, on_host) = futures::try_join!(
            self.series(POD_OWNER, namespace, r#"owner_kind=~"ReplicaSet|StatefulSet",owner_is_controller!="false""#),
            self.series(SET_OWNER, namespace, r#"owner_name!~"|<none>",owner_is_controller!="false""#),
            self.series(POD_INFO, namespace, r#"host_network="true""#)
        )?;
        if !self.catalog().has(SET_OWNER) && pods.iter().any(|pod| pod.get("owner_kind") == "ReplicaSet") {
            let fix = "add replicasets to the --resources of kube-state-metrics";
            return Err(Error::NoSeries { query: self.within(SET_OWNER, Some(namespace)).to_string(), fix });
        }
        let sets: HashMap<_, _> = sets.iter().map(|set| (set.get("replicaset"), set)).collect();
        let on_host: HashSet<_> = on_host.iter().map(|pod| pod.get(self.pod_label(POD_INFO))).collect();
        let pods: BTreeMap<_, _> = pods.iter().map(|labels| (labels.get(self.pod_label(POD_OWNER)), labels)).collect();

        let mut workloads: BTreeMap<&str, Listed> = BTreeMap::new();
        for (pod, labels) in pods {
            let owner = labels.get("owner_name");
            let (kind, name) = match sets.get(owner) {
                _ if labels.get("owner_kind") == "StatefulSet" => (Kind::StatefulSet, owner),
                Some(set) if set.get("owner_kind") == "Deployment" => (Kind::Deployment, set.get("owner_name")),
                Some(set) => (Kind::ReplicaSets, set.get("owner_name")),
                None => continue,
            };
            let workload = workloads.entry(name).or_insert_with(|| Listed::new(kind, namespace, name));
            // Two kinds may share a name, and their pods must not be mixed.
            if workload.kind == kind {
                workload.target.pods.push(Pod { name: pod.to_owned(), ready: true });
                workload.revisions.insert(pod.to_owned(), owner.to_owned());
                workload.on_host_network |= on_host.contains(pod);
            }
        }
        self.add_autoscalers(namespace, &mut workloads).await?;
        self.add_annotations(namespace, &mut workloads).await?;
        singletons::mark(self, namespace, &mut workloads).await?;
        Ok(workloads.into_values().collect())
    }

    async fn add_annotations(&self, namespace: &str, workloads: &mut BTreeMap<&str, Listed>) -> Result<(), Error> {
        for (kind, gauges) in [(Kind::Deployment, counts::DEPLOYMENT), (Kind::StatefulSet, counts::STATEFUL_SET)] {
            if !self.catalog().has(gauges.annotations) {
                continue;
            }
            let query = self.within(gauges.annotations, Some(namespace)).to_string();
            for series in self.at_end(&query).await? {
                if let Some(workload) = workloads.get_mut(series.labels.get(gauges.label)).filter(|it| it.kind == kind)
                {
                    annotations::apply(&series.labels, workload);
                }
            }
        }
        Ok(())
    }

    async fn add_autoscalers(&self, namespace: &str, workloads: &mut BTreeMap<&str, Listed>) -> Result<(), Error> {
        if !self.catalog().has(HPA) {
            return Ok(());
        }
        for metric in [HPA_MIN, HPA_MAX] {
            let [info, bounds] = [HPA, metric].map(|metric| self.within(metric, Some(namespace)));
            let query = format!(
                "max by (horizontalpodautoscaler,scaletargetref_kind,scaletargetref_name) ({info}) \
                 * on (horizontalpodautoscaler) group_left () max by (horizontalpodautoscaler) ({bounds})"
            );
            for series in self.at_end(&query).await? {
                let named = workloads.get_mut(series.labels.get("scaletargetref_name"));
                let target = named.filter(|it| it.kind.may_be(series.labels.get("scaletargetref_kind")));
                let Some(Listed { replicas, .. }) = target else { continue };
                let (name, bound) = (series.labels.get("horizontalpodautoscaler"), series.value().map(counts::count));
                replicas.autoscaler =
                    Some(Autoscaler { kind: "HorizontalPodAutoscaler".into(), name: name.into(), desired: None });
                if metric == HPA_MIN {
                    (replicas.min, replicas.min_source) = (bound, BoundSource::Hpa);
                } else {
                    (replicas.max, replicas.max_source) = (bound, BoundSource::Hpa);
                }
            }
        }
        Ok(())
    }
}

/// Whether the series exist that `learn`, `scan` and `backtest` need beyond the live ones.
pub async fn examine(prometheus: &Prometheus, span: &Span) -> Result<Finding, Error> {
    let (wanted, fix): (&[_], _) = match prometheus.orchestrator {
        Orchestrator::Kubernetes => (
            &[POD_OWNER, SET_OWNER, counts::DEPLOYMENT.desired, counts::DEPLOYMENT.ready, size::REQUESTS],
            "install kube-state-metrics and scrape it; learn, scan and backtest need it, live advice does not",
        ),
        Orchestrator::Swarm => (&[size::QUOTA], "give services a CPU limit, which stands for their size in history"),
    };
    let all = [wanted, containers::METRICS].concat();
    let catalog = Catalog::read(&prometheus.client, &prometheus.settings, &all, span).await?;
    let absent: Vec<_> = wanted.iter().filter(|metric| !catalog.has(metric)).copied().collect();
    let finding = match absent.first() {
        None => Finding::new("history", Status::Found, wanted.join(", ")),
        Some(first) => Finding::new("history", Status::Missing, format!("no series for {}", absent.join(", ")))
            .tried(catalog.select(first)),
    };
    Ok(finding.mended_by(fix))
}

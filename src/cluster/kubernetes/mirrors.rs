//! All the mirrors of a cluster, and what is lost without each.

use std::convert::identity;

use futures::future::join_all;
use kube::core::ApiResource;

use super::api::{Api, Failure, qualified, resource};
use super::discovery::Catalogue;
use super::inventory::Inventory;
use super::mirror::{Feed, Mirror};
use super::objects::{DisruptionBudget, Hpa, Node, Quota, ReplicaSet, ScaledObject, Service, VolumeClaim};
use super::pod::Pod;
use super::workload::Workload;

/// What a kind of object is read for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Nothing can be said without it.
    Essential,
    /// Its objects are workloads.
    Workloads,
    /// Its objects may own a count.
    Autoscalers,
    /// Advice goes on without this detail.
    Detail(&'static str),
}

/// How one mirror stands.
#[derive(Debug)]
pub struct Check {
    pub resource: ApiResource,
    pub need: Need,
    pub result: Result<(), Failure>,
}

impl Check {
    /// Whether this mirror holds `kind` of `group`. Other groups reuse the built-in kinds' names.
    pub fn is_of(&self, group: &str, kind: &str) -> bool {
        self.resource.group == group && self.resource.kind == kind
    }

    /// What is missing, and why.
    pub fn gap(&self) -> Option<String> {
        let loss = match self.need {
            Need::Essential => "no workload can be judged",
            Need::Workloads => "they get no advice",
            Need::Autoscalers => "another autoscaler would go unnoticed",
            Need::Detail(loss) => loss,
        };
        Some(format!("cannot read {}, so {loss}: {}", qualified(&self.resource), self.result.as_ref().err()?))
    }
}

#[derive(Debug)]
pub struct Mirrors {
    pub catalogue: Catalogue,
    workloads: Vec<Mirror<Workload>>,
    replica_sets: Mirror<ReplicaSet>,
    pods: Mirror<Pod>,
    nodes: Mirror<Node>,
    hpas: Mirror<Hpa>,
    scaled_objects: Option<Mirror<ScaledObject>>,
    budgets: Mirror<DisruptionBudget>,
    quotas: Mirror<Quota>,
    claims: Mirror<VolumeClaim>,
    services: Mirror<Service>,
}

impl Mirrors {
    pub fn start(api: &Api, catalogue: Catalogue) -> Self {
        let workloads = catalogue.kinds.iter().cloned().map(|kind| {
            let resource = kind.resource.clone();
            Mirror::start(api, resource, api.selector.as_deref(), move |object| Workload::read(&kind, object))
        });
        let core = |kind, plural| resource("", "v1", kind, plural);
        let hpas = resource("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
        let budgets = resource("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets");
        Self {
            workloads: workloads.collect(),
            replica_sets: Mirror::start(api, resource("apps", "v1", "ReplicaSet", "replicasets"), None, identity),
            pods: Mirror::start(api, core("Pod", "pods"), None, identity),
            nodes: Mirror::start(api, core("Node", "nodes"), None, identity),
            hpas: Mirror::start(api, hpas, None, identity),
            scaled_objects: catalogue.scaled_objects.clone().map(|keda| Mirror::start(api, keda, None, identity)),
            budgets: Mirror::start(api, budgets, None, identity),
            quotas: Mirror::start(api, core("ResourceQuota", "resourcequotas"), None, identity),
            claims: Mirror::start(api, core("PersistentVolumeClaim", "persistentvolumeclaims"), None, identity),
            services: Mirror::start(api, core("Service", "services"), None, identity),
            catalogue,
        }
    }

    /// Waits for the lists that are under way, and tells how each mirror stands.
    pub async fn check(&self, api: &Api) -> Vec<Check> {
        let mut feeds: Vec<(&Feed, Need)> = self.workloads.iter().map(|kind| (&kind.feed, Need::Workloads)).collect();
        feeds.extend([
            (&self.replica_sets.feed, Need::Essential),
            (&self.pods.feed, Need::Essential),
            (&self.nodes.feed, Need::Detail("node types and zones are unknown")),
            (&self.budgets.feed, Need::Detail("disruption budgets set no bound")),
            (&self.quotas.feed, Need::Detail("a full quota shows only once it refuses a pod")),
            (&self.claims.feed, Need::Detail("ReadWriteOnce volumes go unnoticed")),
            (&self.services.feed, Need::Detail("an ingress's traffic cannot be matched to workloads")),
            (&self.hpas.feed, Need::Autoscalers),
        ]);
        feeds.extend(self.scaled_objects.iter().map(|keda| (&keda.feed, Need::Autoscalers)));
        let check = async |(feed, need): (&Feed, Need)| Check {
            resource: feed.resource.clone(),
            need,
            result: feed.check(api).await,
        };
        join_all(feeds.into_iter().map(check)).await
    }

    pub fn inventory(&self) -> Inventory {
        Inventory {
            workloads: self.workloads.iter().flat_map(Mirror::objects).collect(),
            replica_sets: self.replica_sets.objects(),
            pods: self.pods.objects(),
            nodes: self.nodes.objects(),
            hpas: self.hpas.objects(),
            scaled_objects: self.scaled_objects.iter().flat_map(Mirror::objects).collect(),
            budgets: self.budgets.objects(),
            quotas: self.quotas.objects(),
            claims: self.claims.objects(),
            services: self.services.objects(),
        }
    }
}

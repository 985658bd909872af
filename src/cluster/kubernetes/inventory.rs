//! A cluster's objects at one moment, and which of them belong to each workload.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use kube::core::{Selector, SelectorExt};

use super::objects::{
    DisruptionBudget, Hpa, Labels, Node, Object, Quota, ReplicaSet, ScaleTarget, ScaledObject, Service, VolumeClaim,
};
use super::pod::Pod;
use super::workload::{BUILT_IN, Workload};

/// Pod, ReplicaSet, Deployment, custom kind. The limit also ends a cycle of owners.
const LONGEST_OWNER_CHAIN: usize = 4;

/// Everything that is known of the cluster.
#[derive(Debug, Default)]
pub struct Inventory {
    pub workloads: Vec<Arc<Workload>>,
    pub replica_sets: Vec<Arc<ReplicaSet>>,
    pub pods: Vec<Arc<Pod>>,
    pub nodes: Vec<Arc<Node>>,
    pub hpas: Vec<Arc<Hpa>>,
    pub scaled_objects: Vec<Arc<ScaledObject>>,
    pub budgets: Vec<Arc<DisruptionBudget>>,
    pub quotas: Vec<Arc<Quota>>,
    pub claims: Vec<Arc<VolumeClaim>>,
    pub services: Vec<Arc<Service>>,
}

/// A workload with the objects around it.
#[derive(Debug)]
pub struct Member<'a> {
    /// `namespace/name`, or `namespace/kind/name` where another kind has taken that.
    pub name: String,
    pub workload: &'a Workload,
    /// Its living pods, newest first.
    pub pods: Vec<&'a Pod>,
    /// Its newest pod, which has the injected sidecars that the template lacks; else the template.
    pub model: &'a Pod,
    /// It is a StatefulSet, or its pods belong to one.
    pub stateful: bool,
    /// The node of each scheduled pod.
    pub nodes: Vec<&'a Node>,
    pub hpa: Option<&'a Hpa>,
    pub scaled_object: Option<&'a ScaledObject>,
    pub budgets: Vec<&'a DisruptionBudget>,
    pub quotas: Vec<&'a Quota>,
    pub claims: Vec<&'a VolumeClaim>,
    pub services: Vec<&'a Service>,
}

impl Inventory {
    /// Every workload, by name.
    pub fn members(&self) -> Vec<Member<'_>> {
        let (mut pods, stateful) = self.pods_by_owner();
        let nodes = index(&self.nodes, Object::name);
        let hpas = index(&self.hpas, |hpa| target_key(hpa.namespace(), &hpa.spec.scale_target_ref));
        let scaled = index(&self.scaled_objects, |keda| target_key(keda.namespace(), &keda.spec.scale_target_ref));
        let quotas = index(&self.quotas, Object::namespace);
        let claims = index(&self.claims, |claim| (claim.namespace(), claim.name()));
        let services = index(&self.services, |service| label_key(service.namespace(), Some(&service.spec.selector)));
        let budgets = index(&self.budgets, |budget| {
            label_key(
                budget.namespace(),
                budget.spec.selector.as_ref().and_then(|selector| selector.match_labels.as_ref()),
            )
        });

        // A custom kind that shares a name with a built-in one usually manages or replaces it, so it goes first.
        let mut workloads: Vec<_> = self.workloads.iter().map(Arc::as_ref).collect();
        workloads.sort_by_key(|workload| (workload.group == BUILT_IN, &workload.kind));
        let mut taken = HashSet::new();
        let mut members = Vec::new();
        for workload in workloads {
            let (namespace, name) = (workload.object.namespace(), workload.object.name());
            let target = (namespace, workload.kind.as_str(), name);
            let mut pods = pods.remove(workload.object.uid()).unwrap_or_default();
            pods.sort_by_key(|pod| Reverse((pod.status.start_time, pod.name())));
            let model = pods.first().copied().unwrap_or(&workload.template);
            let labels = model.labels();
            let label_keys = || labels.iter().map(Some).chain([None]).map(|label| (namespace, label));
            members.push(Member {
                name: if taken.insert((namespace, name)) {
                    format!("{namespace}/{name}")
                } else {
                    format!("{namespace}/{}/{name}", workload.kind.to_lowercase())
                },
                workload,
                model,
                stateful: workload.kind == "StatefulSet" || stateful.contains(workload.object.uid()),
                nodes: find(&nodes, pods.iter().map(|pod| pod.spec.node_name.as_str())).collect(),
                hpa: find(&hpas, [target]).find(|hpa| hpa.spec.scale_target_ref.may_be_in(&workload.group)),
                scaled_object: find(&scaled, [target])
                    .find(|keda| keda.spec.scale_target_ref.may_be_in(&workload.group)),
                budgets: find(&budgets, label_keys()).filter(|budget| covers(budget, labels)).collect(),
                quotas: find(&quotas, [namespace]).collect(),
                claims: find(&claims, model.spec.claims().map(|claim| (namespace, claim))).collect(),
                services: find(&services, label_keys()).filter(|service| selects(service, labels)).collect(),
                pods,
            });
        }
        members.sort_by(|a, b| a.name.cmp(&b.name));
        members
    }

    /// The living pods under each uid, and the uids that own a StatefulSet.
    ///
    /// Selectors would also catch a Job's pods, or those of `api-worker` for `api`.
    fn pods_by_owner(&self) -> (HashMap<&str, Vec<&Pod>>, HashSet<&str>) {
        let of_sets = self.replica_sets.iter().map(|set| (set.uid(), set.controller()));
        let of_workloads = self.workloads.iter().map(|workload| (workload.object.uid(), workload.object.controller()));
        let parents: HashMap<_, _> = of_sets.chain(of_workloads).collect();
        let mut pods: HashMap<_, Vec<_>> = HashMap::new();
        for pod in self.pods.iter().filter(|pod| pod.is_alive()) {
            let owners = std::iter::successors(pod.controller(), |owner| *parents.get(owner)?);
            for owner in owners.take(LONGEST_OWNER_CHAIN) {
                pods.entry(owner).or_default().push(pod.as_ref());
            }
        }
        let stateful_sets = self.workloads.iter().filter(|workload| workload.kind == "StatefulSet");
        (pods, stateful_sets.filter_map(|set| set.object.controller()).collect())
    }
}

fn index<'a, K: Eq + std::hash::Hash, T>(objects: &'a [Arc<T>], key: impl Fn(&'a T) -> K) -> HashMap<K, Vec<&'a T>> {
    let mut index: HashMap<_, Vec<_>> = HashMap::new();
    for object in objects {
        index.entry(key(object)).or_default().push(object.as_ref());
    }
    index
}

fn find<'a, K: Eq + std::hash::Hash, T>(
    index: &HashMap<K, Vec<&'a T>>,
    keys: impl IntoIterator<Item = K>,
) -> impl Iterator<Item = &'a T> {
    keys.into_iter().filter_map(|key| index.get(&key)).flatten().copied()
}

fn target_key<'a>(namespace: &'a str, target: &'a ScaleTarget) -> (&'a str, &'a str, &'a str) {
    (namespace, target.kind.as_deref().unwrap_or("Deployment"), &target.name)
}

/// Files a selector under one label that it demands, so that a workload meets only likely selectors.
fn label_key<'a>(namespace: &'a str, demanded: Option<&'a Labels>) -> (&'a str, Option<(&'a String, &'a String)>) {
    (namespace, demanded.and_then(Labels::last_key_value))
}

fn selects(service: &Service, labels: &Labels) -> bool {
    let selector = &service.spec.selector;
    !selector.is_empty() && selector.iter().all(|(key, value)| labels.get(key) == Some(value))
}

fn covers(budget: &DisruptionBudget, labels: &Labels) -> bool {
    let selector = budget.spec.selector.clone().and_then(|selector| Selector::try_from(selector).ok());
    selector.is_some_and(|selector| selector.matches(labels))
}

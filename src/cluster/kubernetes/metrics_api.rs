//! CPU and memory from metrics.k8s.io, which holds one reading of each pod and node.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::api::{Api, Failure, resource};
use super::objects::Amounts;
use crate::prometheus::{ContainerMetrics, PodMetrics};
use crate::units::{Bytes, Millicores, Seconds};

/// metrics-server reads at least once a minute, so an older reading is one that it could not renew.
const STALE: Seconds = Seconds(180.0);

#[derive(Debug, Deserialize)]
pub struct List {
    items: Option<Vec<Item>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Item {
    metadata: Name,
    timestamp: Option<Timestamp>,
    window: Option<SignedDuration>,
    containers: Option<Vec<ContainerUsage>>,
    usage: Amounts,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Name {
    namespace: String,
    name: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct ContainerUsage {
    name: String,
    usage: Amounts,
}

/// The fresh readings of pods.
#[derive(Debug, Default)]
pub struct PodUsage {
    by_namespace: HashMap<String, HashMap<String, PodMetrics>>,
    /// The longest time that a reading averages over.
    pub window: Seconds,
}

impl PodUsage {
    pub fn get(&self, namespace: &str, pod: &str) -> Option<&PodMetrics> {
        self.by_namespace.get(namespace)?.get(pod)
    }

    pub fn count(&self) -> usize {
        self.by_namespace.values().map(HashMap::len).sum()
    }
}

impl List {
    fn fresh(self, now: Timestamp) -> impl Iterator<Item = (Item, Seconds)> {
        self.items.into_iter().flatten().filter_map(move |item| {
            let age = Seconds(Seconds::between(item.timestamp?, now).0.max(0.0).round());
            (age < STALE).then_some((item, age))
        })
    }

    pub fn of_pods(self, now: Timestamp) -> PodUsage {
        let mut usage = PodUsage::default();
        for (item, age) in self.fresh(now) {
            usage.window.0 = usage.window.0.max(item.window.unwrap_or_default().as_secs_f64());
            let containers = item.containers.into_iter().flatten().map(|container| ContainerMetrics {
                name: container.name,
                cpu: container.usage.cpu.0.map(Millicores::from_cores),
                memory: container.usage.memory.0.map(Bytes),
                throttled: None,
                age,
            });
            let metrics = PodMetrics { containers: containers.collect(), packets_per_minute: None };
            usage.by_namespace.entry(item.metadata.namespace).or_default().insert(item.metadata.name, metrics);
        }
        usage
    }
}

/// Where the readings of `plural`, pods or nodes, are listed.
pub fn path(api: &Api, plural: &str) -> String {
    api.path_of(&resource("metrics.k8s.io", "v1beta1", "", plural))
}

pub async fn pods(api: &Api) -> Result<PodUsage, Failure> {
    Ok(api.get::<List>(&path(api, "pods")).await?.of_pods(Timestamp::now()))
}

/// What each node uses, by name.
pub async fn nodes(api: &Api) -> Result<HashMap<String, Amounts>, Failure> {
    let list: List = api.get(&path(api, "nodes")).await?;
    Ok(list.fresh(Timestamp::now()).map(|(item, _)| (item.metadata.name, item.usage)).collect())
}

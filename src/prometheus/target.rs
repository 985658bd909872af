//! The workloads that metrics are wanted for.

use crate::settings::WorkloadSettings;
use crate::situation::{Sla, SlaKind};

/// What runs the workloads, and so how their series are labelled.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, clap::ValueEnum)]
pub enum Orchestrator {
    /// Series from the kubelet's cAdvisor and from kube-state-metrics
    #[default]
    Kubernetes,
    /// Series from cAdvisor, by Swarm's service label
    Swarm,
}

/// A workload, with what is needed to find its series.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Target {
    /// Its namespace; empty on Swarm.
    pub namespace: String,
    /// Its name within the namespace, or the Swarm service's name.
    pub name: String,
    /// The pods that it owns; none on Swarm.
    pub pods: Vec<Pod>,
    /// The Services that select its pods.
    pub services: Vec<String>,
    /// Its SLAs and custom queries.
    pub settings: WorkloadSettings,
}

/// One of a workload's pods.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pod {
    /// Its name.
    pub name: String,
    /// It serves traffic, so a failing scrape of it hides requests.
    pub ready: bool,
}

impl Target {
    /// The name that situations and the config file use: `namespace/name`, or the name alone.
    pub fn workload(&self) -> String {
        self.qualify(&self.name)
    }

    pub(super) fn is_swarm_service(&self) -> bool {
        self.namespace.is_empty()
    }

    /// `name` within this workload's namespace.
    pub(super) fn qualify(&self, name: &str) -> String {
        if self.is_swarm_service() { name.to_owned() } else { format!("{}/{name}", self.namespace) }
    }

    pub(super) fn latency_sla(&self) -> Option<&Sla> {
        self.settings.slas().iter().find(|sla| sla.kind == SlaKind::Latency)
    }

    pub(super) fn pod_names(&self) -> impl Iterator<Item = &str> {
        self.pods.iter().map(|pod| pod.name.as_str())
    }
}

//! What a container or a whole replica requests. On Swarm its limits stand in, since cAdvisor knows no reservations.

use crate::prometheus::answer::Series;
use crate::prometheus::catalog::Catalog;
use crate::prometheus::client::Client;
use crate::prometheus::containers::{Cadvisor, Naming, Reach};
use crate::prometheus::layout::Layout;
use crate::prometheus::{Error, Orchestrator, Target};
use crate::situation::Resources;
use crate::units::{Bytes, Millicores};

pub const REQUESTS: &str = "kube_pod_container_resource_requests";
pub const QUOTA: &str = "container_spec_cpu_quota";
pub const PERIOD: &str = "container_spec_cpu_period";
pub const MEMORY_LIMIT: &str = "container_spec_memory_limit_bytes";

/// The size of one replica with all its containers, at `time`.
pub async fn of_replica(client: &Client, layout: &Layout, target: &Target, time: i64) -> Result<Resources, Error> {
    let Some(cadvisor) = &layout.cadvisor else { return Ok(Resources::default()) };
    let sizes = Sizes { catalog: &layout.catalog, cadvisor, target };
    let ask = |query| client.instant_if_any(query, Some(time));
    let answers = futures::try_join!(ask(sizes.cpu(None)), ask(sizes.memory(None)))?;
    let [cpu, memory] = [answers.0, answers.1].map(|answer| answer.first().and_then(Series::value));
    Ok(Resources { cpu: cpu.map(Millicores::from_cores), memory: memory.map(Bytes), storage: None })
}

/// Writes the queries for the size of one container, or without a name of all together.
pub struct Sizes<'a> {
    pub catalog: &'a Catalog,
    pub cadvisor: &'a Cadvisor,
    pub target: &'a Target,
}

impl Sizes<'_> {
    fn requested(&self, container: Option<&str>, resource: &str) -> Option<String> {
        let naming = Naming::find(self.catalog, REQUESTS, Orchestrator::Kubernetes)?;
        let (pod, label) = (naming.pod, naming.container?);
        let series = self.catalog.select(REQUESTS).is(naming.namespace, &self.target.namespace);
        let series = series.any_of(pod, self.target.pod_names()).narrowed_to(label, container).is("resource", resource);
        // The median ignores an evicted pod of an old size, whose series stay.
        Some(format!("quantile(0.5, sum by ({pod}) (max by ({pod},{label}) ({series} > 0)))"))
    }

    fn limit(&self, metric: &'static str) -> Option<String> {
        Some(format!("max({} > 0)", self.cadvisor.containers(metric, Reach::Workload(self.target))?))
    }

    pub fn cpu(&self, container: Option<&str>) -> Option<String> {
        match self.cadvisor.naming.container {
            Some(_) => self.requested(container, "cpu"),
            None => Some(format!("{} / {}", self.limit(QUOTA)?, self.limit(PERIOD)?)),
        }
    }

    pub fn memory(&self, container: Option<&str>) -> Option<String> {
        match self.cadvisor.naming.container {
            Some(_) => self.requested(container, "memory"),
            None => self.limit(MEMORY_LIMIT),
        }
    }
}

//! CPU, memory, throttling and packets of each container, from cAdvisor's series.

use std::collections::BTreeMap;

use super::answer::{Labels, Series};
use super::catalog::{Catalog, described};
use super::client::Client;
use super::layout::Pace;
use super::promql::Selector;
use super::{Error, Orchestrator, Target};
use crate::units::{Amount, Bytes, Millicores, Seconds, Share};

pub const CPU: &str = "container_cpu_usage_seconds_total";
pub const MEMORY: &str = "container_memory_working_set_bytes";
pub const THROTTLED: &str = "container_cpu_cfs_throttled_periods_total";
pub const PERIODS: &str = "container_cpu_cfs_periods_total";
pub const PACKETS: &str = "container_network_receive_packets_total";
pub const METRICS: &[&str] = &[CPU, MEMORY, THROTTLED, PERIODS, PACKETS];

pub const SWARM_SERVICE: &str = "container_label_com_docker_swarm_service_name";

/// How to get the CPU series, without which little can be said.
pub fn cpu_fix(orchestrator: Orchestrator) -> &'static str {
    match orchestrator {
        Orchestrator::Kubernetes => {
            "scrape each kubelet's /metrics/cadvisor, and keep its namespace, pod and container labels"
        }
        Orchestrator::Swarm => {
            "run cAdvisor on each node with --store_container_labels=true, \
             or with com.docker.swarm.service.name in --whitelisted_container_labels"
        }
    }
}

/// The labels that say which container a series describes. On Swarm a service stands for the
/// namespace and a task for the pod.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Naming {
    pub namespace: &'static str,
    pub pod: &'static str,
    /// Absent on Swarm, where a task is one container.
    pub container: Option<&'static str>,
}

impl Naming {
    pub fn find(catalog: &Catalog, metric: &str, orchestrator: Orchestrator) -> Option<Self> {
        let label = |candidates| catalog.label(metric, candidates);
        Some(match orchestrator {
            Orchestrator::Kubernetes => Self {
                namespace: label(described::NAMESPACE)?,
                pod: label(described::POD)?,
                container: Some(label(described::CONTAINER)?),
            },
            Orchestrator::Swarm => {
                Self { namespace: label(&[SWARM_SERVICE])?, pod: label(&["name"])?, container: None }
            }
        })
    }

    /// The container that a series describes.
    pub fn container_of<'a>(&self, labels: &'a Labels) -> &'a str {
        self.container.map_or("", |label| labels.get(label))
    }

    /// The labels that tell containers apart, for a `by` clause.
    pub fn each_container(&self) -> String {
        [self.namespace, self.pod].into_iter().chain(self.container).collect::<Vec<_>>().join(",")
    }
}

/// Which series a query covers.
#[derive(Debug, Clone, Copy)]
pub enum Reach<'a> {
    /// A namespace, or all of them.
    Fleet(Option<&'a str>),
    /// One workload.
    Workload(&'a Target),
    /// One container of one workload.
    Container(&'a Target, &'a str),
}

/// Writes the queries on cAdvisor's series.
///
/// Each keeps one series per container by taking the largest, which drops a second scrape job's copy
/// and a dead container's remains. Rates come first, because counters of two sources cannot be compared.
#[derive(Debug, Clone)]
pub struct Cadvisor {
    catalog: Catalog,
    pub naming: Naming,
    pub pace: Pace,
}

impl Cadvisor {
    pub fn new(catalog: Catalog, naming: Naming, pace: Pace) -> Self {
        Self { catalog, naming, pace }
    }

    fn pods(&self, metric: &'static str, reach: Reach) -> Option<Selector> {
        let Naming { namespace, pod, container } = self.naming;
        let all = self.catalog.has(metric).then(|| self.catalog.select(metric))?;
        Some(match (reach, container) {
            (Reach::Fleet(name), Some(_)) => all.narrowed_to(namespace, name).other_than(pod, ""),
            (Reach::Fleet(_), None) => all.other_than(namespace, ""),
            (Reach::Workload(target) | Reach::Container(target, _), Some(_)) => {
                all.is(namespace, &target.namespace).any_of(pod, target.pod_names())
            }
            (Reach::Workload(target) | Reach::Container(target, _), None) => all.is(namespace, &target.name),
        })
    }

    /// The series of real containers: not a pod's own cgroup, which repeats their sum, nor its sandbox.
    pub fn containers(&self, metric: &'static str, reach: Reach) -> Option<Selector> {
        let pods = self.pods(metric, reach)?;
        Some(match (self.naming.container, reach) {
            (Some(label), Reach::Container(_, name)) => pods.is(label, name),
            (Some(label), _) => pods.other_than(label, "").other_than(label, "POD"),
            (None, _) => pods,
        })
    }

    /// One value of `expression` for each container.
    pub fn per_container(&self, expression: impl std::fmt::Display) -> String {
        format!("max by ({}) ({expression})", self.naming.each_container())
    }

    /// The cores that each series uses. Where cAdvisor counts each processor apart, these add up.
    pub fn cpu_rates(&self, reach: Reach) -> Option<String> {
        let rates = self.containers(CPU, reach)?.slope(self.pace.window);
        let is_split = self.naming.container.is_none() && self.catalog.label(CPU, &["cpu"]).is_some();
        Some(if is_split { format!("sum without (cpu) ({rates})") } else { rates })
    }

    pub fn cpu(&self, reach: Reach) -> Option<String> {
        Some(self.per_container(self.cpu_rates(reach)?))
    }

    fn age(&self, reach: Reach) -> Option<String> {
        // A node's clock may run ahead of the server's.
        let newest = self.per_container(format!("timestamp({})", self.containers(CPU, reach)?));
        Some(format!("clamp_min(time() - {newest}, 0)"))
    }

    pub fn memory(&self, reach: Reach) -> Option<String> {
        Some(self.per_container(self.containers(MEMORY, reach)?))
    }

    pub fn throttling(&self, reach: Reach) -> Option<String> {
        let rate = |metric| Some(self.per_container(self.containers(metric, reach)?.rate(self.pace.window)));
        Some(format!("{} / ({} > 0)", rate(THROTTLED)?, rate(PERIODS)?))
    }

    /// Packets a minute for each pod. They belong to its sandbox, with one series for each interface.
    pub fn packets(&self, reach: Reach) -> Option<String> {
        let Naming { namespace, pod, .. } = self.naming;
        let rates = self.pods(PACKETS, reach)?.slope(self.pace.window);
        Some(format!("60 * sum by ({namespace},{pod}) (max by ({namespace},{pod},interface) ({rates}))"))
    }

    /// Whether any pod was sampled as the last `window` seconds began. If none was, as after an outage, `rate`
    /// spreads the few samples since over the whole window, and shows a fraction of the requests.
    pub async fn fills(&self, client: &Client, reach: Reach<'_>, window: u32) -> Result<bool, Error> {
        let opening = (1.5 * self.pace.interval).ceil() as u32;
        let Some(series) = self.pods(CPU, reach).filter(|_| opening < window) else { return Ok(true) };
        let query = format!("count(count_over_time({series}[{opening}s] offset {}s))", window - opening);
        Ok(!client.instant(&query, None).await?.is_empty())
    }

    /// Reads the present use of every pod in reach.
    pub async fn read(&self, client: &Client, reach: Reach<'_>) -> Result<Fleet, Error> {
        let ask = |query| client.instant_if_any(query, None);
        let (ages, cpu, memory, throttling, packets) = futures::try_join!(
            ask(self.age(reach)),
            ask(self.cpu(reach)),
            ask(self.memory(reach)),
            ask(self.throttling(reach)),
            ask(self.packets(reach))
        )?;
        let mut fleet = Fleet::default();
        for (labels, age) in values(&ages) {
            if age > self.pace.stale_after() {
                fleet.least_stale = Some(fleet.least_stale.map_or(age, |least| least.min(age)));
                continue;
            }
            let name = self.naming.container_of(labels).to_owned();
            let pods = fleet.pods.entry(labels.get(self.naming.namespace).to_owned()).or_default();
            let pod = pods.entry(labels.get(self.naming.pod).to_owned()).or_default();
            pod.containers.push(ContainerMetrics { name, age: Seconds(age), ..ContainerMetrics::default() });
        }
        let mut fill = |answer: &[Series], set: fn(&mut ContainerMetrics, f64)| {
            for (labels, value) in values(answer) {
                let mut containers = self.pod_in(&mut fleet, labels).into_iter().flat_map(|pod| &mut pod.containers);
                if let Some(container) = containers.find(|known| known.name == self.naming.container_of(labels)) {
                    set(container, value);
                }
            }
        };
        fill(&cpu, |container, cores| container.cpu = Some(Millicores::from_cores(cores)));
        fill(&memory, |container, bytes| container.memory = Some(Bytes(bytes)));
        fill(&throttling, |container, share| container.throttled = Some(Share(share.min(1.0))));
        for (labels, packets) in values(&packets) {
            if let Some(pod) = self.pod_in(&mut fleet, labels) {
                pod.packets_per_minute = Some(Amount(packets));
            }
        }
        Ok(fleet)
    }

    fn pod_in<'a>(&self, fleet: &'a mut Fleet, labels: &Labels) -> Option<&'a mut PodMetrics> {
        fleet.pods.get_mut(labels.get(self.naming.namespace))?.get_mut(labels.get(self.naming.pod))
    }
}

fn values(answer: &[Series]) -> impl Iterator<Item = (&Labels, f64)> {
    answer.iter().filter_map(|series| Some((&series.labels, series.value()?)))
}

/// The pods that have fresh samples.
#[derive(Debug, Clone, Default)]
pub struct Fleet {
    /// By namespace and pod, or by service and task.
    pub pods: BTreeMap<String, BTreeMap<String, PodMetrics>>,
    /// The age of the newest sample that was too old to use.
    pub least_stale: Option<f64>,
}

/// What one pod or Swarm task uses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct PodMetrics {
    /// Its containers that have a fresh sample.
    pub containers: Vec<ContainerMetrics>,
    /// Packets received. On a pod that shares the host's network, these are the node's.
    pub packets_per_minute: Option<Amount>,
}

impl PodMetrics {
    /// How old its readings are. Its containers are sampled together.
    pub fn age(&self) -> Seconds {
        self.containers.first().map_or_default(|container| container.age)
    }
}

/// What one container uses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ContainerMetrics {
    /// Its name; empty on Swarm.
    pub name: String,
    /// Processor; unknown until two samples exist.
    pub cpu: Option<Millicores>,
    /// The working set.
    pub memory: Option<Bytes>,
    /// The share of periods in which it hit its CPU limit; unknown without a limit.
    pub throttled: Option<Share>,
    /// How old its newest CPU sample is.
    pub age: Seconds,
}

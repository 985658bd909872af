//! From a workload's objects and metrics to its situation. It is pure: the time is given.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;

use super::inventory::Member;
use super::objects::{self, Amounts, Quantity};
use super::pod::{Pod, Standing};
use super::replicas::replicas;
use crate::cluster::usage::{self, Replica, mean};
use crate::cluster::{MOST_PENDING, Observed};
use crate::prometheus::{self, PodMetrics, Target};
use crate::settings::{Config, WorkloadSettings};
use crate::situation::{Container, Node, PendingRequest, Resources, Situation, Utilization};
use crate::text::counted;
use crate::units::{Percent, Seconds};

/// The metrics of one pod, by namespace and name.
pub type PodReadings<'a> = &'a dyn Fn(&str, &str) -> Option<&'a PodMetrics>;

/// What was measured in one round.
pub struct Readings<'a> {
    pub pods: PodReadings<'a>,
    /// The time that a CPU reading averages over.
    pub window: Seconds,
    /// What each node uses, by name.
    pub nodes: &'a HashMap<String, Amounts>,
    /// Why pods' metrics are missing.
    pub gaps: &'a [String],
}

impl Member<'_> {
    /// What is known without metrics.
    pub fn outline(&self, config: &Config, now: Timestamp) -> Observed {
        let settings = config.settings_for(&self.name, self.workload.annotated.clone().unwrap_or_default());
        let waiting = self.pods.iter().filter(|pod| pod.standing(now) == Standing::Unschedulable);
        let pending = waiting.map(|pod| PendingRequest { name: pod.name().to_owned(), slas: settings.slas().to_vec() });
        let container = self.model.spec.running_containers().next().map(|first| Container {
            name: Some(first.name.clone()),
            resources: first.resources.requests.into(),
            ..Container::default()
        });
        let mut situation = Situation {
            workload: self.name.clone(),
            cluster: config.cluster.clone(),
            time: Some(now),
            replicas: replicas(self, now),
            container: container.unwrap_or_default(),
            pending: pending.take(MOST_PENDING).collect(),
            ..Situation::default()
        };
        settings.apply_to(&mut situation);
        Observed { situation, settings, version: self.workload.version.clone(), doubt: None }
    }

    /// Why no advice can be given, whatever the metrics say. A misspelt annotation may be a pause or a bound.
    pub fn fault(&self) -> Option<String> {
        let unstated = || format!("this {} does not state its replica count", self.workload.kind);
        let misread = self.workload.annotated.as_ref().err().map(ToString::to_string);
        misread.or_else(|| self.workload.desired.is_none().then(unstated))
    }

    /// What Prometheus needs to find its traffic.
    pub fn target(&self, settings: &WorkloadSettings, now: Timestamp) -> Target {
        let pod =
            |pod: &&Pod| prometheus::Pod { name: pod.name().to_owned(), ready: pod.standing(now) == Standing::Ready };
        Target {
            namespace: self.workload.object.namespace().to_owned(),
            name: self.workload.object.name().to_owned(),
            pods: self.pods.iter().map(pod).collect(),
            services: self.services.iter().map(|service| service.name().to_owned()).collect(),
            settings: settings.clone(),
        }
    }

    /// Adds the node and the tightest container to its outline.
    pub fn measure(&self, readings: &Readings, now: Timestamp, situation: &mut Situation) {
        situation.node = self.usual_node(readings.nodes);
        let working =
            self.pods.iter().filter(|pod| matches!(pod.standing(now), Standing::Ready | Standing::LostReadiness));
        let settled = working.filter_map(|pod| {
            let metrics = (readings.pods)(pod.namespace(), pod.name());
            let age = metrics.map_or_default(PodMetrics::age);
            let containers = pod.spec.running_containers();
            (!pod.started_within(now, age, readings.window)).then(|| Replica {
                containers: containers.map(|spec| (spec.name.as_str(), spec.resources.requests.into())).collect(),
                metrics,
                host_network: pod.spec.host_network,
            })
        });
        let settled: Vec<_> = settled.collect();
        if settled.is_empty() && situation.replicas.current > 0 {
            situation.gaps.push(match situation.replicas.crash_looping {
                0 => "no replica is past its start-up".to_owned(),
                crashing => format!("there is a crash loop in {}, and no other runs", counted(crashing, "replica")),
            });
        }
        situation.gaps.extend_from_slice(readings.gaps);
        usage::measure(&settled, situation);
    }

    /// The type of node that runs most of its pods, and how busy those nodes are.
    fn usual_node(&self, usage: &HashMap<String, Amounts>) -> Node {
        let mut by_type: BTreeMap<_, Vec<&objects::Node>> = BTreeMap::new();
        for node in &self.nodes {
            by_type.entry(node.labels().get("node.kubernetes.io/instance-type")).or_default().push(node);
        }
        let Some((type_name, nodes)) = by_type.into_iter().max_by_key(|(_, nodes)| nodes.len()) else {
            return Node::default();
        };
        let percent = |of: fn(&Amounts) -> Quantity| {
            let used =
                |node: &&objects::Node| Some(100.0 * of(usage.get(node.name())?).0? / of(&node.status.capacity).0?);
            mean(nodes.iter().filter_map(used)).map(Percent)
        };
        Node {
            type_name: type_name.cloned(),
            resources: Resources::from(nodes[0].status.capacity),
            utilization: Utilization {
                cpu: percent(|amounts| amounts.cpu),
                memory: percent(|amounts| amounts.memory),
                ..Utilization::default()
            },
        }
    }
}

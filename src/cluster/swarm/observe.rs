//! From a service's objects and metrics to its situation. It is pure: the time is given.

use std::collections::HashMap;

use jiff::Timestamp;

use super::inventory::Member;
use crate::cluster::usage::{self, Replica};
use crate::cluster::{MOST_PENDING, Observed, Version};
use crate::input::InputError;
use crate::prometheus::{PodMetrics, Target};
use crate::settings::{Config, WorkloadSettings};
use crate::situation::{Container, Inelastic, Node, PendingRequest, Resources, Situation};
use crate::units::{Bytes, Millicores};

/// The engine's amounts, in which zero means that none was set.
fn resources(nano_cpus: Option<i64>, bytes: Option<i64>) -> Resources {
    let set = |amount: Option<i64>| amount.filter(|amount| *amount > 0).map(|amount| amount as f64);
    Resources { cpu: set(nano_cpus).map(|cpus| Millicores(cpus / 1e6)), memory: set(bytes).map(Bytes), storage: None }
}

impl Member<'_> {
    /// The settings in its labels.
    pub fn labelled(&self) -> Result<WorkloadSettings, InputError> {
        WorkloadSettings::from_annotations("labels", self.spec.labels.iter().flatten())
    }

    /// What a task reserves, or else its limit.
    pub fn requests(&self) -> Resources {
        let Some(all) = self.template().and_then(|template| template.resources.as_ref()) else {
            return Resources::default();
        };
        let reserved = all.reservations.as_ref().map_or_default(|it| resources(it.nano_cpus, it.memory_bytes));
        let limit = all.limits.as_ref().map_or_default(|it| resources(it.nano_cpus, it.memory_bytes));
        Resources { cpu: reserved.cpu.or(limit.cpu), memory: reserved.memory.or(limit.memory), storage: None }
    }

    /// What is known without metrics.
    pub fn outline(&self, config: &Config, now: Timestamp) -> Observed {
        let settings = config.settings_for(self.name, self.labelled().unwrap_or_default());
        let pending = self
            .unschedulable()
            .map(|task| PendingRequest { name: task.id.to_owned(), slas: settings.slas().to_vec() });
        let mut situation = Situation {
            workload: self.name.to_owned(),
            cluster: config.cluster.clone(),
            time: Some(now),
            replicas: self.replicas(now),
            node: self.usual_node(),
            container: Container { resources: self.requests(), ..Container::default() },
            pending: pending.take(MOST_PENDING).collect(),
            ..Situation::default()
        };
        settings.apply_to(&mut situation);
        let doubt = match situation.replicas.inelastic {
            Some(why @ (Inelastic::Global | Inelastic::Job)) => {
                situation.gaps.push(format!("it has no replica count to choose, because {why}"));
                Some(why.to_string())
            }
            // Each write replaces the spec that a rollback would return to.
            _ => situation.replicas.rolling_out.then(|| "an update of the service is under way or paused".to_owned()),
        };
        let version = Version {
            object: self.service.id.clone().unwrap_or_default(),
            revision: self.service.version.as_ref().and_then(|version| version.index).unwrap_or_default().to_string(),
        };
        Observed { situation, settings, version, doubt }
    }

    /// What Prometheus needs to find its traffic.
    pub fn target(&self, settings: &WorkloadSettings) -> Target {
        Target { name: self.name.to_owned(), settings: settings.clone(), ..Target::default() }
    }

    /// Adds to its outline what the tasks that are past their start-up use.
    pub fn measure(&self, settled: &[Option<&PodMetrics>], situation: &mut Situation) {
        if settled.is_empty() && situation.replicas.current > 0 {
            let why =
                if situation.replicas.serving() == 0 { "no task is running" } else { "no task is past its start-up" };
            situation.gaps.push(why.to_owned());
        }
        let containers = vec![("", self.requests())];
        let replica = |&metrics| Replica { containers: containers.clone(), metrics, host_network: false };
        usage::measure(&settled.iter().map(replica).collect::<Vec<_>>(), situation);
    }

    /// The size of node that runs most of its tasks.
    fn usual_node(&self) -> Node {
        let mut sizes: HashMap<_, usize> = HashMap::new();
        let nodes = self.tasks.iter().filter(|task| task.is_running()).filter_map(|task| task.node);
        for size in nodes.filter_map(|node| node.description.as_ref()?.resources.as_ref()) {
            *sizes.entry((size.nano_cpus, size.memory_bytes)).or_default() += 1;
        }
        let usual = sizes.into_iter().max_by_key(|&(size, tasks)| (tasks, size));
        Node { resources: usual.map_or_default(|((cpus, bytes), _)| resources(cpus, bytes)), ..Node::default() }
    }
}

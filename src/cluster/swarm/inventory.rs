//! A swarm's objects at one moment, and which of them belong to each service.

use std::collections::HashMap;

use bollard::Docker;
use bollard::models::{self, LocalNodeState, Service, ServiceSpec, TaskState};
use jiff::Timestamp;

use super::engine::Engine;
use super::selector::Selector;

/// Everything that is known of the swarm.
#[derive(Debug, Default)]
pub struct Inventory {
    /// The node whose engine we talk to.
    pub local_node: String,
    pub services: Vec<Service>,
    /// With those that have ended, which show a crash loop.
    pub tasks: Vec<models::Task>,
    pub nodes: Vec<models::Node>,
}

/// A service with its tasks.
#[derive(Debug)]
pub struct Member<'a> {
    pub name: &'a str,
    pub service: &'a Service,
    pub spec: &'a ServiceSpec,
    pub tasks: Vec<Task<'a>>,
}

/// One task, without the options that the API wraps each field in.
#[derive(Debug, Clone, Copy)]
pub struct Task<'a> {
    pub id: &'a str,
    /// The replica that it stands for; for a global service, its node.
    pub slot: (i64, &'a str),
    pub container: &'a str,
    pub state: TaskState,
    /// When it entered that state.
    pub since: Timestamp,
    /// It has not been told to stop.
    pub is_wanted: bool,
    pub error: &'a str,
    pub spec: Option<&'a models::TaskSpec>,
    pub node: Option<&'a models::Node>,
    pub is_local: bool,
}

impl Task<'_> {
    /// A task with a health check runs only once that has passed.
    pub fn is_running(&self) -> bool {
        self.is_wanted && self.state == TaskState::RUNNING
    }
}

impl Inventory {
    /// Asks for the same four things however many services there are.
    pub async fn read(engine: &Engine, docker: &Docker, selector: &Selector) -> Result<Self, String> {
        let swarm = engine.in_time(docker.info()).await?.swarm.unwrap_or_default();
        if swarm.local_node_state == Some(LocalNodeState::INACTIVE) {
            return Err("it is not part of a swarm".to_owned());
        }
        let (mut services, tasks, nodes) = futures::try_join!(
            engine.in_time(docker.list_services(None)),
            engine.in_time(docker.list_tasks(None)),
            engine.in_time(docker.list_nodes(None))
        )?;
        let unlabelled = HashMap::new();
        services.retain(|service| {
            selector.matches(service.spec.as_ref().and_then(|spec| spec.labels.as_ref()).unwrap_or(&unlabelled))
        });
        Ok(Self { local_node: swarm.node_id.unwrap_or_default(), services, tasks, nodes })
    }

    /// Every service, by name.
    pub fn members(&self) -> Vec<Member<'_>> {
        let nodes: HashMap<_, _> = self.nodes.iter().map(|node| (node.id.as_deref(), node)).collect();
        let mut tasks: HashMap<_, Vec<_>> = HashMap::new();
        for task in &self.tasks {
            let found = self.task(task, nodes.get(&task.node_id.as_deref()).copied());
            tasks.entry(task.service_id.as_deref()).or_default().extend(found);
        }
        let members = self.services.iter().filter_map(|service| {
            let (spec, tasks) = (service.spec.as_ref()?, tasks.remove(&service.id.as_deref()).unwrap_or_default());
            Some(Member { name: spec.name.as_deref()?, service, spec, tasks })
        });
        let mut members: Vec<_> = members.collect();
        members.sort_by_key(|member| member.name);
        members
    }

    fn task<'a>(&self, task: &'a models::Task, node: Option<&'a models::Node>) -> Option<Task<'a>> {
        let (status, node_id) = (task.status.as_ref()?, task.node_id.as_deref().unwrap_or_default());
        let container = status.container_status.as_ref().and_then(|status| status.container_id.as_deref());
        let state = status.state?;
        Some(Task {
            id: task.id.as_deref()?,
            slot: task.slot.map_or((0, node_id), |slot| (slot, "")),
            container: container.unwrap_or_default(),
            state,
            since: status.timestamp.as_ref()?.parse().ok()?,
            is_wanted: match task.desired_state? {
                // A job's task is meant to complete from its start.
                TaskState::COMPLETE => state == TaskState::RUNNING,
                desired => matches!(desired, TaskState::READY | TaskState::RUNNING),
            },
            error: status.err.as_deref().unwrap_or_default(),
            spec: task.spec.as_ref(),
            node,
            is_local: node_id == self.local_node,
        })
    }
}

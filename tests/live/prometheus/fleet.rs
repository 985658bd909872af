//! Made-up Deployments, drawn as kube-state-metrics, cAdvisor and Istio would report them once a minute.

#![allow(dead_code, reason = "shared by the live tests and a benchmark, each of which uses a part")]

use std::f64::consts::TAU;

use crate::lab::prometheus::Tape;

pub const DAY: usize = 1440;
/// What each replica requests, in cores.
const REQUEST: f64 = 0.5;
/// The requests a second that use all of that.
const CAPACITY: f64 = 100.0;
const BOUNDS_MS: [f64; 7] = [25.0, 50.0, 100.0, 250.0, 500.0, 2500.0, f64::INFINITY];

/// A service with a daily cycle of load, whose latency grows as a queue's does.
#[derive(Debug, Clone)]
pub struct App {
    pub namespace: String,
    pub name: String,
    /// The day's highest request rate. The night's is a quarter of it.
    pub peak: f64,
    /// A fixed count, or none for a scaler that keeps utilization near `target`.
    pub fixed: Option<u32>,
    pub target: f64,
    /// The mean latency of an idle replica, in seconds.
    pub service_time: f64,
    /// Istio reports its requests.
    pub meshed: bool,
    /// The first minute of its life.
    pub born: usize,
}

impl App {
    pub fn new(namespace: &str, name: &str, peak: f64, fixed: Option<u32>) -> Self {
        let (namespace, name) = (namespace.to_owned(), name.to_owned());
        Self { namespace, name, peak, fixed, target: 0.55, service_time: 0.015, meshed: true, born: 0 }
    }

    fn trend(&self, minute: usize) -> f64 {
        self.peak * (0.625 - 0.375 * (TAU * minute as f64 / DAY as f64).cos())
    }

    pub fn load(&self, minute: usize) -> f64 {
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(self.name.as_bytes(), minute as u64);
        self.trend(minute) * (0.95 + (hash % 1000) as f64 / 10_000.0)
    }

    pub fn replicas(&self, minute: usize) -> u32 {
        self.fixed.unwrap_or_else(|| ((self.trend(minute) / (CAPACITY * self.target)).ceil() as u32).max(2))
    }

    /// Draws the minutes that `tape` is at. Every three days a new ReplicaSet takes over, with three minutes of overlap.
    pub fn record(&self, tape: &mut Tape) {
        let Self { namespace, name, .. } = self;
        let first = tape.steps.start;
        let minutes: Vec<_> = (tape.steps.clone())
            .map(|minute| (minute >= self.born).then(|| (self.load(minute), f64::from(self.replicas(minute)))))
            .collect();
        let at = |minute: usize| minutes[minute - first];
        for metric in ["spec_replicas", "status_replicas_ready"] {
            let series = format!("kube_deployment_{metric} namespace={namespace} deployment={name}");
            tape.gauge(&series, |minute| at(minute).map(|(_, replicas)| replicas));
        }
        let most = minutes.iter().flatten().map(|(_, replicas)| *replicas as u32).max().unwrap_or_default();
        for release in first.saturating_sub(3) / (3 * DAY)..=tape.steps.end / (3 * DAY) {
            let life = release * 3 * DAY..(release + 1) * 3 * DAY + 3;
            let set = format!("{name}-{release}f7c9");
            let owner = format!("kube_replicaset_owner namespace={namespace} replicaset={set} owner_kind=Deployment");
            tape.gauge(&format!("{owner} owner_name={name}"), |minute| {
                at(minute).filter(|_| life.contains(&minute)).map(|_| 1.0)
            });
            for slot in 0..most {
                let runs =
                    |minute| at(minute).filter(|(_, replicas)| life.contains(&minute) && f64::from(slot) < *replicas);
                let pod = format!("namespace={namespace} pod={set}-p{slot}");
                tape.gauge(&format!("kube_pod_owner {pod} owner_kind=ReplicaSet owner_name={set}"), |minute| {
                    runs(minute).map(|_| 1.0)
                });
                record_pod(tape, &pod, |minute| runs(minute).map(|(load, replicas)| load / replicas));
            }
        }
        if self.meshed {
            self.record_requests(tape, at);
        }
    }

    /// Draws it as a Swarm service in the stack `namespace`, as cAdvisor would.
    pub fn record_as_service(&self, tape: &mut Tape) {
        let service = format!("{}_{}", self.namespace, self.name);
        for slot in 1..=tape.steps.clone().map(|minute| self.replicas(minute)).max().unwrap_or_default() {
            let task = format!("container_label_com_docker_swarm_service_name={service} name={service}.{slot}.x");
            let runs = |minute| Some(self.replicas(minute)).filter(|replicas| slot <= *replicas).map(f64::from);
            let cpu = |minute| Some(REQUEST * (self.load(minute) / runs(minute)? / CAPACITY).min(1.0));
            tape.counter(&format!("container_cpu_usage_seconds_total {task}"), cpu);
            tape.gauge(&format!("container_spec_cpu_quota {task}"), |minute| runs(minute).map(|_| REQUEST * 1e5));
            tape.gauge(&format!("container_spec_cpu_period {task}"), |minute| runs(minute).map(|_| 1e5));
        }
    }

    fn record_requests(&self, tape: &mut Tape, at: impl Fn(usize) -> Option<(f64, f64)>) {
        let labels = format!(
            "job=mesh reporter=destination destination_workload_namespace={} destination_workload={}",
            self.namespace, self.name
        );
        for (code, share) in [(200, 0.999), (503, 0.001)] {
            let series = format!("istio_requests_total {labels} response_code={code}");
            tape.counter(&series, |minute| at(minute).map(|(load, _)| load * share));
        }
        for bound in BOUNDS_MS {
            let le = if bound.is_finite() { bound.to_string() } else { "+Inf".to_owned() };
            tape.counter(&format!("istio_request_duration_milliseconds_bucket {labels} le={le}"), |minute| {
                let (load, replicas) = at(minute)?;
                let mean = self.service_time / (1.0 - load / replicas / CAPACITY).max(0.02);
                Some(load * (1.0 - (-bound / 1000.0 / mean).exp()))
            });
        }
    }
}

/// One pod with one container, which serves `load` requests a second while it runs.
fn record_pod(tape: &mut Tape, pod: &str, load: impl Fn(usize) -> Option<f64>) {
    let container = format!("{pod} container=app");
    for (resource, amount) in [("cpu", REQUEST), ("memory", 512e6)] {
        let series = format!("kube_pod_container_resource_requests {container} resource={resource}");
        tape.gauge(&series, |minute| load(minute).map(|_| amount));
    }
    let cpu = |minute| load(minute).map(|load| REQUEST * (load / CAPACITY).min(1.0));
    tape.counter(&format!("container_cpu_usage_seconds_total {container}"), cpu);
    tape.gauge(&format!("container_memory_working_set_bytes {container}"), |minute| load(minute).map(|_| 200e6));
    let packets = format!("container_network_receive_packets_total {pod} interface=eth0");
    tape.counter(&packets, |minute| load(minute).map(|load| (6.0 * load).round()));
}

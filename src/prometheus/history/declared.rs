//! What the orchestrator says of a workload today, which Prometheus records in part or not at all.

use super::inventory::{Kind, Listed};
use crate::history::Sample;
use crate::settings::WorkloadSettings;
use crate::situation::{BoundSource, Replicas, Resources, Situation};

impl Listed {
    /// Takes the bounds, the elasticity and the size from `now`, in place of those that Prometheus shows.
    pub fn declare(&mut self, now: &Situation, settings: WorkloadSettings) {
        let Replicas { min, max, min_source, max_source, inelastic, .. } = now.replicas;
        // A dated floor comes back with the settings, for its own time only.
        if min_source != BoundSource::Floor {
            (self.replicas.min, self.replicas.min_source) = (min, min_source);
        }
        (self.replicas.max, self.replicas.max_source, self.replicas.inelastic) = (max, max_source, inelastic);
        self.replicas.autoscaler.clone_from(&now.replicas.autoscaler);
        if self.kind == Kind::SwarmService {
            self.reserved = now.container.resources;
        }
        (self.target.settings, self.gaps) = (settings, Vec::new());
    }

    /// Stops advice and learning, because its settings cannot be read for these `reasons`. A misspelt one may have
    /// meant "hands off".
    pub fn withhold(&mut self, reasons: Vec<String>) {
        self.target.settings = WorkloadSettings { paused: Some(true), learn: Some(false), ..Default::default() };
        self.gaps = reasons;
    }
}

/// Puts a Swarm task's reservations in place of its limits, as live advice does. A size that differed would
/// look like a resized container, and what was learnt of its capacity would be dropped.
pub fn resize(samples: &mut [Sample], reserved: Resources) {
    let latest = |size: fn(&Sample) -> Option<f64>| samples.iter().rev().find_map(size);
    let cpu = reserved.cpu.filter(|cpu| latest(|sample| Some(sample.cpu_request?.0)) != Some(cpu.0));
    let memory = reserved.memory.filter(|memory| latest(|sample| Some(sample.memory_request?.0)) != Some(memory.0));
    for sample in samples {
        (sample.cpu_request, sample.memory_request) = (cpu.or(sample.cpu_request), memory.or(sample.memory_request));
    }
}

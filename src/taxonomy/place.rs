//! Where a type stands: a rung on the ladder of sizes, and a path in the tree of kinds.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::situation::Resources;
use crate::units::{Bytes, Millicores, round_for_display};

/// What a taxonomy places.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    Nodes,
    Containers,
}

/// What a type is built for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Specialization {
    /// Balanced processor and memory.
    General,
    /// A share of a processor, with short bursts above it.
    Burstable,
    /// More processor.
    Compute,
    /// More memory.
    Memory,
    /// Local disks.
    Storage,
    /// A GPU or another accelerator.
    Accelerated,
}

/// A type's place in the taxonomies.
#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    /// The size in cores of a balanced type, or `None` where neither name nor resources tell.
    pub cores: Option<f64>,
    /// What it is built for.
    pub specialization: Specialization,
    /// The taxonomy that knows its name; empty where none does.
    pub provider: String,
    /// Its name with a star for the size, such as `m5.*`; empty for a type without a name.
    pub family: String,
}

impl Place {
    /// The steps from the root to this place, size first.
    pub fn path(&self) -> Vec<String> {
        let size = self.cores.map_or("unknown size".to_owned(), |cores| format!("{}-core", round_for_display(cores)));
        let steps = [size, self.specialization.to_string(), self.provider.clone(), self.family.clone()];
        steps.into_iter().filter(|step| !step.is_empty()).collect()
    }
}

/// The cores and the gibibytes of memory, where they are above zero.
pub fn known(resources: Resources) -> (Option<f64>, Option<f64>) {
    let positive = |amount: &f64| *amount > 0.0;
    (resources.cpu.map(Millicores::cores).filter(positive), resources.memory.map(Bytes::gib).filter(positive))
}

impl Layer {
    /// The memory that goes with one core in a balanced type.
    pub fn gib_per_cpu(self) -> f64 {
        match self {
            Self::Nodes => 4.0,
            Self::Containers => 2.0,
        }
    }

    /// Nodes are sold by the core, while a container's two requests vary freely and count alike.
    pub fn size_of(self, resources: Resources) -> Option<f64> {
        let (cores, gib) = known(resources);
        match (cores, gib.map(|gib| gib / self.gib_per_cpu())) {
            (Some(by_cpu), Some(by_memory)) if self == Self::Containers => Some((by_cpu * by_memory).sqrt()),
            (by_cpu, by_memory) => by_cpu.or(by_memory),
        }
    }

    /// What the ratio of memory to processor suggests that a type is built for.
    pub fn specialization_of(self, resources: Resources) -> Specialization {
        let (cores, gib) = known(resources);
        match gib.zip(cores).map(|(gib, cores)| gib / cores / self.gib_per_cpu()) {
            Some(balance) if balance < 0.7 => Specialization::Compute,
            Some(balance) if balance > 1.5 => Specialization::Memory,
            _ => Specialization::General,
        }
    }
}

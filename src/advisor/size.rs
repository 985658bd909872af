//! The container that capacity was learnt for.

use bincode::{Decode, Encode};

use crate::situation::Container;
use crate::units::Millicores;

/// Stored in place of a request, where loads are percentages of one that was never stated.
const UNSTATED: f64 = -1.0;

/// What is known of the request that CPU use is measured against.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Request {
    Known(Millicores),
    /// Use comes in percent of it alone, and it counts as one core.
    Unstated,
    /// Use comes in cores, if at all.
    Absent,
}

impl Request {
    pub fn of(container: &Container) -> Self {
        match (container.cpu_request(), container.utilization.cpu, container.usage.cpu) {
            (Some(request), ..) => Self::Known(request),
            (None, Some(_), None) => Self::Unstated,
            (None, ..) => Self::Absent,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub struct Size {
    name: Option<String>,
    cpu: Option<f64>,
    memory: Option<f64>,
}

impl Size {
    pub fn of(container: &Container) -> Self {
        let memory = container.resources.memory.map(|memory| memory.0);
        let mut size = Self { name: container.name.clone(), cpu: None, memory };
        size.set_request(Request::of(container));
        size
    }

    pub fn request(&self) -> Request {
        match self.cpu {
            Some(cpu) if cpu > 0.0 => Request::Known(Millicores(cpu)),
            Some(UNSTATED) => Request::Unstated,
            _ => Request::Absent,
        }
    }

    pub fn set_request(&mut self, request: Request) {
        self.cpu = match request {
            Request::Known(cpu) => Some(cpu.0),
            Request::Unstated => Some(UNSTATED),
            Request::Absent => None,
        };
    }

    /// Takes from an `earlier` size what this one does not state.
    pub fn fill_from(&mut self, earlier: &Self) {
        if matches!((self.request(), earlier.request()), (Request::Absent, _) | (Request::Unstated, Request::Known(_)))
        {
            self.cpu = earlier.cpu;
        }
        self.memory = self.memory.or(earlier.memory);
        if self.name.is_none() {
            self.name.clone_from(&earlier.name);
        }
    }

    /// Whether `name` is that of another container, such as a sidecar that has become the tightest.
    pub fn is_other_than(&self, name: Option<&str>) -> bool {
        self.name.as_deref().zip(name).is_some_and(|(own, other)| own != other)
    }

    /// Whether the same container was resized.
    pub fn differs_from(&self, other: &Self) -> bool {
        let differ = |a: Option<f64>, b: Option<f64>| {
            a.zip(b).is_some_and(|(a, b)| a.min(b) >= 0.0 && (a - b).abs() > 0.1 * a.max(b))
        };
        !self.is_other_than(other.name.as_deref()) && (differ(self.cpu, other.cpu) || differ(self.memory, other.memory))
    }
}

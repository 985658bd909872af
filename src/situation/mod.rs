//! What a workload looks like at one moment: its container, node, services and waiting requests.
//!
//! An absent value is unknown, never zero. A situation is self-contained: the source that
//! made it has already applied the workload's settings.

mod replicas;
mod service;
mod sla;
mod validate;
mod workload;

use jiff::Timestamp;
pub use replicas::{Autoscaler, BoundSource, Inelastic, MAX_REPLICAS, Replicas};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use service::{Characteristic, PendingRequest, Service};
pub use sla::{Sla, SlaKind, SlaState};
pub use workload::WorkloadId;

use crate::input::field;
use crate::units::{Amount, Bytes, Millicores, Percent, Seconds, Share};

/// Keeps documents short: a field with its default value is not written.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// A workload at one moment. Only `replicas.current` is required.
#[derive(Debug, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Situation {
    /// Any text that names the workload, such as `shop/checkout`.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub workload: String,
    /// The cluster. The same name in another cluster is another workload.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub cluster: String,
    /// When this was observed.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub time: Option<Timestamp>,
    /// The counts and their bounds.
    pub replicas: Replicas,
    /// The demand on all replicas together.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub load: Load,
    /// The node that runs the container.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub node: Node,
    /// The tightest container, averaged over the ready replicas.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub container: Container,
    /// The services in the container, with their SLAs.
    #[serde(default, deserialize_with = "field::list", skip_serializing_if = "is_default")]
    pub services: Vec<Service>,
    /// Requests for services that have not been given resources yet.
    #[serde(default, deserialize_with = "field::list", skip_serializing_if = "is_default")]
    pub pending: Vec<PendingRequest>,
    /// The IANA time zone of the workload's users; UTC when absent.
    #[serde(skip_serializing_if = "is_default")]
    pub time_zone: Option<String>,
    /// How old the measurements were at `time`.
    #[serde(skip_serializing_if = "is_default")]
    pub data_age: Option<Seconds>,
    /// Why measurements are missing, in the source's words.
    #[serde(default, deserialize_with = "field::list", skip_serializing_if = "is_default")]
    pub gaps: Vec<String>,
    /// The operator has paused advice for this workload.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub paused: bool,
    /// Nothing may be learnt from this moment, as during a load test.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub no_learning: bool,
}

/// Unlike the derived one, this `clone_from` keeps the buffers. The advisor copies every situation that it sees.
macro_rules! clone_in_place {
    ($name:ident { $($field:ident),+ }) => {
        impl Clone for $name {
            fn clone(&self) -> Self {
                Self { $($field: Clone::clone(&self.$field)),+ }
            }

            fn clone_from(&mut self, source: &Self) {
                $(self.$field.clone_from(&source.$field);)+
            }
        }
    };
}

clone_in_place!(Service { name, characteristics, users, input_mb, slas });
clone_in_place!(Situation {
    workload,
    cluster,
    time,
    replicas,
    load,
    node,
    container,
    services,
    pending,
    time_zone,
    data_age,
    gaps,
    paused,
    no_learning
});

/// The demand on all replicas together.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// Requests that arrived, whether or not they succeeded.
    #[serde(skip_serializing_if = "is_default")]
    pub requests_per_second: Option<Amount>,
    /// Packets received.
    #[serde(skip_serializing_if = "is_default")]
    pub packets_per_minute: Option<Amount>,
    /// Items waiting in the workload's queue.
    #[serde(skip_serializing_if = "is_default")]
    pub backlog: Option<Amount>,
    /// The share of requests that failed.
    #[serde(skip_serializing_if = "is_default")]
    pub error_rate: Option<Share>,
}

/// A machine that runs containers.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Node {
    /// The provider's name for the machine type, such as `m5.xlarge`.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub type_name: Option<String>,
    /// What the machine has.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub resources: Resources,
    /// How much of that is in use.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub utilization: Utilization,
}

/// One replica's container.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Container {
    /// Which container this is, in a pod that has several.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// A named size, such as an OpenShift gear.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub type_name: Option<String>,
    /// What the container requests.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub resources: Resources,
    /// Use in percent of the requests; it may exceed 100.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub utilization: Utilization,
    /// Use in absolute units, for a container that requests nothing.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub usage: Resources,
    /// The share of scheduler periods in which the container hit its CPU limit.
    #[serde(skip_serializing_if = "is_default")]
    pub throttled: Option<Share>,
}

impl Container {
    /// The CPU that it requests, unless that is unknown or none.
    pub fn cpu_request(&self) -> Option<Millicores> {
        self.resources.cpu.filter(|request| request.0 > 0.0)
    }

    /// CPU use in percent of the request, as given or from absolute use.
    pub fn cpu_percent(&self) -> Option<Percent> {
        self.utilization.cpu.or_else(|| Some(Percent(100.0 * self.usage.cpu?.0 / self.cpu_request()?.0)))
    }

    /// The cores that one replica uses. An unknown request counts as one core, which keeps ratios right.
    pub fn cores_used(&self) -> Option<f64> {
        let request = self.cpu_request().map_or(1.0, Millicores::cores);
        self.usage.cpu.map(Millicores::cores).or(self.utilization.cpu.map(|cpu| cpu.0 / 100.0 * request))
    }
}

/// Amounts of CPU, memory and storage.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Resources {
    /// Processor.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: Option<Millicores>,
    /// Memory.
    #[serde(skip_serializing_if = "is_default")]
    pub memory: Option<Bytes>,
    /// Disk.
    #[serde(skip_serializing_if = "is_default")]
    pub storage: Option<Bytes>,
}

/// How much of each resource is in use.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Utilization {
    /// Processor.
    #[serde(skip_serializing_if = "is_default")]
    pub cpu: Option<Percent>,
    /// Memory.
    #[serde(skip_serializing_if = "is_default")]
    pub memory: Option<Percent>,
    /// Disk.
    #[serde(skip_serializing_if = "is_default")]
    pub storage: Option<Percent>,
    /// Network bandwidth.
    #[serde(skip_serializing_if = "is_default")]
    pub network: Option<Percent>,
}

impl Utilization {
    /// CPU, memory, storage and network, in that order.
    pub fn values(&self) -> [Option<Percent>; 4] {
        [self.cpu, self.memory, self.storage, self.network]
    }
}

impl Situation {
    /// The workload and its cluster.
    pub fn workload_id(&self) -> WorkloadId {
        WorkloadId { cluster: self.cluster.clone(), name: self.workload.clone() }
    }

    /// The time zone of the workload's users, if one is named.
    pub fn zone(&self) -> Option<jiff::tz::TimeZone> {
        jiff::tz::TimeZone::get(self.time_zone.as_deref()?).ok()
    }

    /// Every SLA of every service.
    pub fn slas(&self) -> impl Iterator<Item = &Sla> {
        self.services.iter().flat_map(|service| &service.slas)
    }

    /// The first latency SLA, which outcomes and capacity are measured by.
    pub fn latency_sla(&self) -> Option<&Sla> {
        self.slas().find(|sla| sla.kind == SlaKind::Latency)
    }

    /// The worst state among the SLAs whose state is known.
    pub fn sla_state(&self) -> Option<SlaState> {
        self.slas().filter_map(Sla::state).max()
    }

    /// How many services have each [`Characteristic`], in the order of its variants.
    pub fn characteristic_counts(&self) -> [u32; 5] {
        let mut counts = [0; 5];
        for vector in self.services.iter().map(Service::characterization) {
            for (count, present) in counts.iter_mut().zip(vector) {
                *count += u32::from(present);
            }
        }
        counts
    }

    /// How many SLAs of each [`SlaKind`] are in `state`, in the order of its variants.
    pub fn sla_counts(&self, state: SlaState) -> [u32; 7] {
        let mut counts = [0; 7];
        for sla in self.slas().filter(|sla| sla.state() == Some(state)) {
            counts[sla.kind as usize] += 1;
        }
        counts
    }
}

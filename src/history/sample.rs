//! What was measured at one moment.

use jiff::Timestamp;

use crate::situation::{Load, Resources, Situation, SlaKind};
use crate::units::{Amount, Bytes, Measure, Millicores, Percent, Seconds, Share};

/// One row of a history. An absent value is unknown, never zero.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Sample {
    /// When.
    pub time: Timestamp,
    /// The desired count.
    pub replicas: Option<u32>,
    /// Replicas that served traffic.
    pub ready: Option<u32>,
    /// A new version was being rolled out.
    pub rolling_out: bool,
    /// Requests to all replicas together.
    pub requests_per_second: Option<Amount>,
    /// Packets that all replicas together received.
    pub packets_per_minute: Option<Amount>,
    /// Items waiting in the workload's queue.
    pub backlog: Option<Amount>,
    /// How long the oldest of them had waited.
    pub queue_age: Option<Seconds>,
    /// The share of requests that failed.
    pub error_rate: Option<Share>,
    /// The CPU that one replica used.
    pub cpu: Option<Millicores>,
    /// The memory that one replica used.
    pub memory: Option<Bytes>,
    /// CPU use in percent of the request, where that was measured directly.
    pub cpu_percent: Option<Percent>,
    /// Memory use in percent of the request, where that was measured directly.
    pub memory_percent: Option<Percent>,
    /// The CPU that one replica requested.
    pub cpu_request: Option<Millicores>,
    /// The memory that one replica requested.
    pub memory_request: Option<Bytes>,
    /// The share of scheduler periods in which the container hit its CPU limit.
    pub throttled: Option<Share>,
    /// Latency at the percentile of the latency SLA.
    pub latency: Option<Seconds>,
    /// The share of requests over the limit of the latency SLA.
    pub violation_rate: Option<Share>,
}

impl Sample {
    /// The replicas that carried the load: the ready ones where that is known.
    pub fn serving(&self) -> Option<u32> {
        self.ready.or(self.replicas)
    }

    /// Takes from `other` whatever is unknown here.
    pub(super) fn fill_from(&mut self, other: &Self) {
        macro_rules! fill {
            ($($field:ident),+) => { $(self.$field = self.$field.or(other.$field);)+ };
        }
        fill!(replicas, ready, requests_per_second, packets_per_minute, backlog, queue_age, error_rate, cpu, memory);
        fill!(cpu_percent, memory_percent, cpu_request, memory_request, throttled, latency, violation_rate);
        self.rolling_out |= other.rolling_out;
    }

    /// Replaces every measurement of `situation`. `requested` stands in for requests that were not measured.
    pub(super) fn write_into(&self, situation: &mut Situation, requested: Resources) {
        (situation.replicas.ready, situation.replicas.rolling_out) = (self.ready, self.rolling_out);
        situation.load = Load {
            requests_per_second: self.requests_per_second,
            packets_per_minute: self.packets_per_minute,
            backlog: self.backlog,
            error_rate: self.error_rate,
        };

        let container = &mut situation.container;
        let (cpu, memory) = (self.cpu_request.or(requested.cpu), self.memory_request.or(requested.memory));
        let percent = |used: f64, request: f64| (request > 0.0).then(|| Percent(100.0 * used / request));
        container.resources = Resources { cpu, memory, ..requested };
        container.usage = Resources { cpu: self.cpu, memory: self.memory, storage: None };
        container.utilization.cpu = self.cpu_percent.or_else(|| percent(self.cpu?.0, cpu?.0));
        container.utilization.memory = self.memory_percent.or_else(|| percent(self.memory?.0, memory?.0));
        container.throttled = self.throttled;

        let slas = situation.services.iter_mut().flat_map(|service| &mut service.slas);
        let mut latency = Some((self.latency.map(Measure::from), self.violation_rate));
        for sla in slas {
            match sla.kind {
                // A history has one latency series, which belongs to the first such promise.
                SlaKind::Latency => (sla.value, sla.violation_rate) = latency.take().unwrap_or_default(),
                SlaKind::ErrorRate => sla.value = self.error_rate.map(Measure::from),
                SlaKind::QueueAge => sla.value = self.queue_age.map(Measure::from),
                _ => {}
            }
        }
    }
}

//! A workload's requests, latency, errors and backlog, each with why it may be missing.

use super::Preset;
use super::custom::Signal;
use super::histogram::Histogram;
use crate::situation::{Situation, Sla, SlaKind};
use crate::units::{Amount, Seconds, Share};

/// Why a measurement is missing.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Missing {
    /// Nothing asks for it: there is no such SLA or custom query.
    #[error("no query is configured")]
    NotWanted,
    /// No known metric describes this workload.
    #[error("no known request metric has series for this workload")]
    NoSeries,
    /// There were no requests to measure.
    #[error("there were no requests")]
    Idle,
    /// Requests are counted but not timed in buckets.
    #[error("its request metric has no histogram buckets")]
    NoBuckets,
    /// The buckets end below the SLA's limit.
    #[error("requests took longer than the last bucket, {0}, which is below the SLA's limit")]
    BeyondBuckets(Seconds),
    /// A Service in front of several workloads cannot be split among them.
    #[error("the series of {0} also count another workload's requests")]
    Shared(String),
    /// The series have stopped.
    #[error("its newest sample is {0} old")]
    Stale(Seconds),
    /// A scrape fails, so a sum would be too low.
    #[error("Prometheus cannot scrape {0}")]
    Blind(String),
    /// It jumped, and nothing else did.
    #[error("it jumped while no other signal rose")]
    Doubted,
    /// The series are gone, and nothing shows that the requests are.
    #[error("its request series have disappeared")]
    Vanished,
    /// The server refuses the operator's query.
    #[error("its custom query was rejected: {0}")]
    Rejected(String),
    /// The operator's query gave no single number.
    #[error("its custom query {0}")]
    Custom(String),
}

/// The requests that one workload serves.
#[derive(Debug, Clone, PartialEq)]
pub struct Traffic {
    /// The preset that measured them.
    pub source: Option<Preset>,
    /// How old its newest sample is. A custom query's age cannot be known.
    pub age: Option<Seconds>,
    /// Requests that arrived.
    pub requests_per_second: Result<Amount, Missing>,
    /// The share that failed.
    pub error_rate: Result<Share, Missing>,
    /// Latency at the percentile of the latency SLA.
    pub latency: Result<Seconds, Missing>,
    /// The share over the limit of the latency SLA.
    pub violation_rate: Result<Share, Missing>,
    /// Items waiting in its queue.
    pub backlog: Result<Amount, Missing>,
    /// How long the oldest of them has waited.
    pub queue_age: Result<Seconds, Missing>,
}

impl Traffic {
    /// No request metric is known, for the reason given.
    pub(super) fn missing(why: Missing) -> Self {
        Self {
            source: None,
            age: None,
            requests_per_second: Err(why.clone()),
            error_rate: Err(why.clone()),
            latency: Err(why.clone()),
            violation_rate: Err(why),
            backlog: Err(Missing::NotWanted),
            queue_age: Err(Missing::NotWanted),
        }
    }

    /// From rates of requests and of failures. A counter of failures exists only after the first one.
    pub(super) fn measured(rate: f64, failures: f64, durations: Option<&Histogram>, sla: Option<&Sla>) -> Self {
        let mut traffic = Self::missing(if rate > 0.0 { Missing::NotWanted } else { Missing::Idle });
        traffic.requests_per_second = Ok(Amount(rate));
        if rate > 0.0 {
            traffic.error_rate = Ok(Share((failures / rate).min(1.0)));
            if let Some((sla, limit)) = sla.and_then(|sla| Some((sla, sla.limit?.value))) {
                let durations = || durations.ok_or(Missing::NoBuckets);
                traffic.latency = durations().and_then(|all| all.percentile(sla.allowance(), limit));
                traffic.violation_rate = durations().and_then(|all| all.share_over(limit));
            }
        }
        traffic
    }

    /// Puts a custom query's result in place of the detected one.
    pub(super) fn set(&mut self, signal: Signal, value: Result<f64, Missing>) {
        let share = |value: f64| {
            let unfit = || Missing::Custom(format!("gave {value}, which is no share from 0 to 1"));
            (value <= 1.0).then_some(Share(value)).ok_or_else(unfit)
        };
        match signal {
            Signal::Requests => self.requests_per_second = value.map(Amount),
            Signal::Errors => self.error_rate = value.and_then(share),
            Signal::Latency => {
                self.latency = value.map(Seconds);
                // The detected buckets may time other requests than the operator means.
                self.violation_rate = Err(Missing::NotWanted);
            }
            Signal::Violations => self.violation_rate = value.and_then(share),
            Signal::Backlog => self.backlog = value.map(Amount),
            Signal::QueueAge => self.queue_age = value.map(Seconds),
        }
    }

    /// Why `signal` is missing, if it is.
    pub(super) fn why_not(&self, signal: Signal) -> Option<&Missing> {
        match signal {
            Signal::Requests => self.requests_per_second.as_ref().err(),
            Signal::Errors => self.error_rate.as_ref().err(),
            Signal::Latency => self.latency.as_ref().err(),
            Signal::Violations => self.violation_rate.as_ref().err(),
            Signal::Backlog => self.backlog.as_ref().err(),
            Signal::QueueAge => self.queue_age.as_ref().err(),
        }
    }

    /// Withholds the request rate, and the error rate that was computed from it.
    pub(super) fn doubt(&mut self) {
        (self.requests_per_second, self.error_rate) = (Err(Missing::Doubted), Err(Missing::Doubted));
    }

    /// Whether requests are hidden or distorted, so that this moment would teach something false.
    pub(super) fn misleads(&self) -> bool {
        matches!(self.requests_per_second, Err(Missing::Blind(_) | Missing::Stale(_) | Missing::Doubted))
    }

    /// Writes the load and the values of the promised SLAs into `situation`, and says what is missing.
    pub fn apply_to(&self, situation: &mut Situation) {
        let Situation { load, services, gaps, data_age, no_learning, .. } = situation;
        load.requests_per_second = self.requests_per_second.clone().ok();
        load.error_rate = self.error_rate.clone().ok();
        load.backlog = self.backlog.clone().ok();
        *no_learning |= self.misleads();
        if self.age > *data_age {
            *data_age = self.age;
        }
        // Most workloads have no request metric and no queue, which is no news unless an SLA needs one.
        for (what, why) in [("request rate", self.requests_per_second.as_ref()), ("backlog", self.backlog.as_ref())] {
            let news = why.err().filter(|why| !matches!(why, Missing::NotWanted | Missing::NoSeries));
            gaps.extend(news.map(|why| format!("no {what}: {why}")));
        }
        for sla in services.iter_mut().flat_map(|service| &mut service.slas) {
            let value = match sla.kind {
                SlaKind::Latency => {
                    sla.violation_rate = self.violation_rate.clone().ok();
                    self.latency.clone().map(Into::into)
                }
                SlaKind::ErrorRate => self.error_rate.clone().map(Into::into),
                SlaKind::QueueAge => self.queue_age.clone().map(Into::into),
                _ => continue,
            };
            match value {
                Ok(value) => sla.value = Some(value),
                Err(Missing::Idle) => {}
                Err(why) => gaps.push(format!("no {}: {why}", sla.kind)),
            }
        }
    }
}

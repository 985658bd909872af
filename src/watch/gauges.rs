//! The advice as Prometheus metrics. What is not known has no series, so that nobody reads a zero.

use std::fmt;
use std::sync::Arc;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, text};
use prometheus_client::metrics::MetricType;
use prometheus_client::registry::Registry;

use super::board::{Notice, Posted};
use crate::advice::Advice;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// The page at `/metrics`.
pub fn encode(notice: Arc<Notice>) -> String {
    let mut registry = Registry::default();
    registry.register_collector(Box::new(notice));
    let mut page = String::new();
    text::encode(&mut page, &registry).expect("a String takes any text");
    page
}

/// A value, and the labels that it has beside those of its workload.
type Sample = (f64, Vec<(&'static str, String)>);

impl Collector for Notice {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let is_up = self.fault().is_none();
        let help = "1 while rounds are fresh and see the cluster";
        encoder.encode_descriptor("cbr_source_up", help, None, MetricType::Gauge)?.encode_gauge(&i64::from(is_up))?;
        counter(&mut encoder, "cbr_rounds", "Rounds since the start", self.rounds)?;
        if let Some(applied) = &self.applied {
            counter(&mut encoder, "cbr_changes", "Counts that were changed since the start", applied.changes)?;
        }

        let mut gauge = |name: &str, help: &str, sample: &dyn Fn(&Posted) -> Option<Sample>| {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            self.posted.iter().try_for_each(|posted| {
                let Some((value, mut labels)) = sample(posted) else { return Ok(()) };
                labels.push(("workload", posted.advice.workload.clone()));
                labels.extend(Some(("cluster", posted.advice.cluster.clone())).filter(|(_, name)| !name.is_empty()));
                family.encode_family(&labels)?.encode_gauge(&value)
            })
        };
        let usable = |posted: &Posted| is_up && posted.blind.is_none();
        let when = |known: bool, value: f64| known.then(|| (value, Vec::new()));
        gauge("cbr_advice_usable", "1 if the advice rests on fresh measurements", &|posted| {
            when(true, usable(posted).into())
        })?;
        gauge("cbr_recommended_replicas", "The advised count; absent while blind or stale", &|posted| {
            when(usable(posted), posted.advice.replicas.recommended.into())
        })?;
        gauge("cbr_current_replicas", "The desired count in the cluster", &|posted| {
            when(is_up, posted.advice.replicas.current.into())
        })?;
        gauge("cbr_autoscaler_replicas", "The count that the HPA or KEDA wants", &|posted| {
            when(is_up, posted.advice.autoscaler.as_ref()?.desired?.into())
        })?;
        gauge("cbr_confidence", "How much evidence the advice has, from 0 to 1", &|posted| {
            when(usable(posted), posted.advice.confidence)
        })?;
        gauge("cbr_data_age_seconds", "The age of the measurements", &|posted| {
            when(true, (posted.data_age?.0 + self.at.elapsed().as_secs_f64()).round())
        })?;
        if let Some(applied) = &self.applied {
            gauge("cbr_apply_blocked", "1 while something keeps an opted-in workload from being changed", &|posted| {
                Some((1.0, vec![("reason", applied.blocked.get(&posted.advice.workload)?.obstacle.to_string())]))
            })?;
        }
        gauge("cbr_advice", "1, with the action, the basis and the deciding reason as labels", &|posted| {
            let Advice { action, basis, reasons, .. } = &posted.advice;
            let reason = reasons.first().map_or_default(|reason| reason.code.to_string());
            Some((1.0, vec![("action", action.to_string()), ("basis", basis.to_string()), ("reason", reason)]))
        })
    }
}

fn counter(encoder: &mut DescriptorEncoder, name: &str, help: &str, count: u64) -> fmt::Result {
    encoder.encode_descriptor(name, help, None, MetricType::Counter)?.encode_counter::<NoLabelSet, _, u64>(&count, None)
}

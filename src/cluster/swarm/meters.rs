//! Measures each service by cAdvisor's series in Prometheus, or else by the engine's own stats.

use std::collections::HashMap;

use bollard::Docker;
use jiff::Timestamp;

use super::engine::Engine;
use super::inventory::{Member, Task};
use super::stats::Stats;
use crate::cluster::Observed;
use crate::prometheus::{self, PodMetrics, Prometheus};
use crate::units::Seconds;

/// Why a service has no CPU.
const ELSEWHERE: &str = "some tasks run on other nodes, and only cAdvisor's series in Prometheus show what those use";

/// Where a round's metrics come from.
pub struct Meters<'a> {
    pub engine: &'a Engine,
    pub docker: &'a Docker,
    pub prometheus: Option<&'a Prometheus>,
}

impl Meters<'_> {
    /// Adds the metrics to each outline.
    pub async fn measure(
        &self,
        stats: &mut Stats,
        visible: &mut [(&Member<'_>, &mut Observed)],
        now: Timestamp,
    ) -> Result<(), String> {
        let mut round = prometheus::Round::default();
        if let Some(prometheus) = self.prometheus {
            let targets: Vec<_> = visible.iter().map(|(member, observed)| member.target(&observed.settings)).collect();
            round = prometheus
                .round(None, &targets)
                .await
                .map_err(|error| error.to_string())
                .inspect_err(|_| stats.forget())?;
        }
        let has_series = |member: &Member| round.tasks(member.name).next().is_some();
        let is_local = |member: &Member| member.serving(now).iter().all(|task| task.is_local);
        let sampled = visible.iter().filter(|(member, _)| !has_series(member) && is_local(member));
        let containers: Vec<_> =
            sampled.flat_map(|(member, _)| member.serving(now)).map(|task| task.container).collect();
        let rates = stats.read(self.engine, self.docker, &containers).await?;

        for (index, (member, Observed { situation, .. })) in visible.iter_mut().enumerate() {
            let serving = member.serving(now).into_iter();
            if has_series(member) {
                let series = by_task(round.tasks(member.name));
                let readings = serving.map(|task| (task, series.get(task.id).copied()));
                let settled = readings.filter(|(task, metrics)| is_settled(task, *metrics, round.window, now));
                member.measure(&settled.map(|(_, metrics)| metrics).collect::<Vec<_>>(), situation);
            } else if is_local(member) {
                // A task has a rate from its second round on, and all of that lies after its start.
                let settled = serving.filter_map(|task| rates.get(task.container));
                member.measure(&settled.map(Some).collect::<Vec<_>>(), situation);
            } else {
                situation.gaps.push(ELSEWHERE.to_owned());
                situation.gaps.extend_from_slice(&round.gaps);
            }
            if let Some(traffic) = round.traffic.get(index) {
                traffic.apply_to(situation);
            }
        }
        Ok(())
    }
}

/// Whether the window of a task's rate lies after its start.
fn is_settled(task: &Task, metrics: Option<&PodMetrics>, window: Seconds, now: Timestamp) -> bool {
    now.duration_since(task.since).as_secs_f64() >= window.0 + metrics.map_or_default(PodMetrics::age).0
}

/// Series by task id, which ends each container's name.
fn by_task<'a>(series: impl Iterator<Item = (&'a str, &'a PodMetrics)>) -> HashMap<&'a str, &'a PodMetrics> {
    series.map(|(name, metrics)| (name.rsplit('.').next().unwrap_or(name), metrics)).collect()
}

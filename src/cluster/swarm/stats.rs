//! Metrics from the engine's own counters, which it has only for the containers on its node.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use bollard::Docker;
use bollard::models::ContainerStatsResponse;
use bollard::query_parameters::StatsOptions;
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::engine::Engine;
use crate::prometheus::{ContainerMetrics, PodMetrics};
use crate::units::{Amount, Bytes, Millicores, Seconds, Share};

/// Older engines answer all who wait once a second, so few at a time would be slow.
const AT_ONCE: usize = 128;
/// A rate takes two samples, so the first round takes both, this far apart.
const FIRST_SPAN: Duration = Duration::from_secs(1);

/// A container's counters at one moment.
#[derive(Debug, Clone, Copy, PartialEq)]
struct Sample {
    time: Timestamp,
    cpu_nanoseconds: u64,
    periods: u64,
    throttled_periods: u64,
    /// Absent on the host's network.
    packets: Option<u64>,
    working_set: Option<u64>,
}

impl Sample {
    /// `None` for a container that has stopped, whose counters all read zero.
    fn of(stats: &ContainerStatsResponse) -> Option<Self> {
        let cpu = stats.cpu_stats.as_ref()?;
        let throttling = cpu.throttling_data.clone().unwrap_or_default();
        let working_set = stats.memory_stats.as_ref().and_then(|memory| {
            let inactive =
                ["total_inactive_file", "inactive_file"].iter().find_map(|key| memory.stats.as_ref()?.get(*key));
            Some(memory.usage?.saturating_sub(inactive.copied().unwrap_or_default()))
        });
        Some(Self {
            time: stats.read.as_ref()?.parse().ok()?,
            cpu_nanoseconds: cpu.cpu_usage.as_ref()?.total_usage.filter(|total| *total > 0)?,
            periods: throttling.periods.unwrap_or_default(),
            throttled_periods: throttling.throttled_periods.unwrap_or_default(),
            packets: stats.networks.as_ref().map(|all| all.values().filter_map(|network| network.rx_packets).sum()),
            working_set,
        })
    }

    /// The rates since `earlier`; `None` if the clock or the counter went back.
    fn since(&self, earlier: &Self) -> Option<PodMetrics> {
        let seconds = Some(self.time.duration_since(earlier.time).as_secs_f64()).filter(|seconds| *seconds > 0.0)?;
        let rise = |of: fn(&Self) -> Option<u64>| Some(of(self)?.checked_sub(of(earlier)?)? as f64);
        let periods = rise(|sample| Some(sample.periods)).filter(|periods| *periods > 0.0);
        let throttled = rise(|sample| Some(sample.throttled_periods)).zip(periods);
        let container = ContainerMetrics {
            cpu: Some(Millicores(rise(|sample| Some(sample.cpu_nanoseconds))? / 1e6 / seconds)),
            memory: self.working_set.map(|bytes| Bytes(bytes as f64)),
            throttled: throttled.map(|(throttled, periods)| Share((throttled / periods).min(1.0))),
            ..ContainerMetrics::default()
        };
        let packets_per_minute = rise(|sample| sample.packets).map(|packets| Amount(60.0 * packets / seconds));
        Some(PodMetrics { containers: vec![container], packets_per_minute })
    }
}

/// The recent samples of each container.
#[derive(Debug)]
pub struct Stats {
    window: Seconds,
    samples: HashMap<String, VecDeque<Sample>>,
}

impl Stats {
    /// Its rates span about `window`, and at least the time from one round to the next.
    pub fn new(window: Seconds) -> Self {
        Self { window, samples: HashMap::new() }
    }

    /// Samples `containers`, forgets all others, and gives the rates of those that were sampled before.
    pub async fn read(
        &mut self,
        engine: &Engine,
        docker: &Docker,
        containers: &[&str],
    ) -> Result<HashMap<String, PodMetrics>, String> {
        if self.samples.is_empty() && !containers.is_empty() {
            self.keep(sample(engine, docker, containers).await?);
            tokio::time::sleep(FIRST_SPAN).await;
        }
        // After an outage, the samples from before it would pass for the present.
        let fresh = sample(engine, docker, containers).await.inspect_err(|_| self.forget())?;
        self.keep(fresh);
        let rates =
            |(id, samples): (&String, &VecDeque<Sample>)| Some((id.clone(), samples.back()?.since(samples.front()?)?));
        Ok(self.samples.iter().filter_map(rates).collect())
    }

    pub fn forget(&mut self) {
        self.samples.clear();
    }

    fn keep(&mut self, fresh: Vec<(String, Sample)>) {
        let mut before = std::mem::take(&mut self.samples);
        for (id, sample) in fresh {
            let mut samples = before.remove(&id).unwrap_or_default();
            // Rounds never come exactly on time, so the window is met by the sample nearest to its edge.
            let miss = |old: &Sample| (sample.time.duration_since(old.time).as_secs_f64() - self.window.0).abs();
            while samples.get(1).is_some_and(|next| miss(next) <= miss(&samples[0])) {
                samples.pop_front();
            }
            samples.push_back(sample);
            self.samples.insert(id, samples);
        }
    }
}

async fn sample(engine: &Engine, docker: &Docker, containers: &[&str]) -> Result<Vec<(String, Sample)>, String> {
    let one = async |id: &&str| {
        let mut answers = docker.stats(id, Some(StatsOptions { stream: false, one_shot: true }));
        let answer = async {
            match answers.try_next().await {
                // It has been removed since the tasks were listed.
                Err(bollard::errors::Error::DockerResponseServerError { status_code: 404 | 409, .. }) => Ok(None),
                answer => answer,
            }
        };
        let stats = engine.in_time(answer).await.map_err(|why| format!("cannot read the engine's stats: {why}"))?;
        Ok::<_, String>(stats.as_ref().and_then(Sample::of).map(|sample| ((*id).to_owned(), sample)))
    };
    let samples: Vec<_> = stream::iter(containers).map(one).buffer_unordered(AT_ONCE).try_collect().await?;
    Ok(samples.into_iter().flatten().collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn at(second: i64, cpu_seconds: u64) -> Option<Sample> {
        let stats = json!({
            "read": Timestamp::from_second(second).unwrap(),
            "cpu_stats": {
                "cpu_usage": {"total_usage": cpu_seconds * 1_000_000_000},
                "throttling_data": {"periods": 10 * second, "throttled_periods": second},
            },
            "memory_stats": {"usage": 900, "stats": {"inactive_file": 200}},
            "networks": {"eth0": {"rx_packets": second}, "eth1": {"rx_packets": 2 * second}},
        });
        Sample::of(&serde_json::from_value(stats).unwrap())
    }

    #[test]
    fn rates_span_the_window_and_a_stopped_or_reset_counter_gives_none() {
        let mut stats = Stats::new(Seconds(30.0));
        for (second, cpu) in [(0, 1), (15, 100), (30, 103), (46, 131)] {
            stats.keep(vec![("a".to_owned(), at(second, cpu).unwrap())]);
        }
        let samples = &stats.samples["a"];
        let rates = samples[samples.len() - 1].since(&samples[0]).unwrap();
        let ContainerMetrics { cpu, memory, throttled, .. } = rates.containers[0];
        assert_eq!((cpu, memory, throttled), (Some(Millicores(1000.0)), Some(Bytes(700.0)), Some(Share(0.1))));
        assert_eq!(rates.packets_per_minute, Some(Amount(180.0)));
        assert_eq!((at(60, 0), at(60, 2).unwrap().since(&samples[0])), (None, None));
    }
}

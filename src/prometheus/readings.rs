//! One source's present request metrics for a fleet, shared out among its workloads.

use std::collections::HashMap;

use super::answer::Series;
use super::client::Client;
use super::containers::Reach;
use super::histogram::Histogram;
use super::source::Source;
use super::{Error, Missing, Target, Traffic};
use crate::units::Seconds;

/// What the series of one pod, Service or workload say.
#[derive(Debug, Default)]
struct Reading {
    rate: Option<f64>,
    failures: f64,
    age: Option<f64>,
    buckets: Vec<(f64, f64)>,
    native: Option<Histogram>,
    /// How many targets these series would belong to.
    claims: usize,
}

#[derive(Debug)]
pub struct Readings<'a> {
    source: &'a Source,
    by_key: HashMap<String, Reading>,
    /// Whether scrapes succeed, by `namespace/pod` or by key.
    health: HashMap<String, bool>,
}

impl<'a> Readings<'a> {
    pub async fn read(
        client: &Client,
        source: &'a Source,
        reach: Reach<'_>,
        targets: &[Target],
    ) -> Result<Self, Error> {
        let ask = async |query: String| client.instant(&query, None).await;
        let durations = source.durations(reach).filter(|_| targets.iter().any(|target| target.latency_sla().is_some()));
        let (rates, failures, ages, health, durations) = futures::try_join!(
            ask(source.rate(reach)),
            ask(source.failures(reach)),
            ask(source.age(reach)),
            ask(source.health(reach)),
            client.instant_if_any(durations, None)
        )?;
        let mut by_key: HashMap<String, Reading> = HashMap::new();
        let mut fill = |answer: &[Series], add: &dyn Fn(&mut Reading, &Series)| {
            for series in answer {
                add(by_key.entry(source.key_of(&series.labels)).or_default(), series);
            }
        };
        // Traefik has a series for each port, so one key may come several times.
        fill(&rates, &|reading, series| {
            reading.rate = reading.rate.into_iter().chain(series.value()).reduce(|a, b| a + b);
        });
        fill(&failures, &|reading, series| reading.failures += series.value().unwrap_or_default());
        fill(&ages, &|reading, series| reading.age = reading.age.into_iter().chain(series.value()).reduce(f64::min));
        fill(&durations, &|reading, series| {
            reading.buckets.extend(source.bound_of(&series.labels).zip(series.value()));
            reading.native = series.histograms().next().map(|(_, histogram)| histogram);
        });
        for key in targets.iter().flat_map(|target| source.keys(target)) {
            by_key.entry(key).and_modify(|reading| reading.claims += 1);
        }
        let scrape = |series: &Series| {
            let by_pod = source.scraped_pods.map(|labels| labels.map(|label| series.labels.get(label)).join("/"));
            Some((by_pod.unwrap_or_else(|| source.key_of(&series.labels)), series.value()? > 0.0))
        };
        Ok(Self { source, by_key, health: health.iter().filter_map(scrape).collect() })
    }

    /// The traffic of `target`, unless this source has no series for it.
    pub fn traffic(&self, target: &Target) -> Option<Traffic> {
        let keys = self.source.keys(target);
        let found: Vec<_> = keys.iter().filter_map(|key| Some((key, self.by_key.get(key)?))).collect();
        let age = found.iter().filter_map(|(_, reading)| reading.age).reduce(f64::min)?;
        let readings = || found.iter().map(|(_, reading)| *reading);
        let rate = readings().filter_map(|reading| reading.rate).reduce(|a, b| a + b);
        let traffic = if let Some((key, _)) = found.iter().find(|(_, reading)| reading.claims > 1) {
            Traffic::missing(Missing::Shared((*key).clone()))
        } else if let Some(scrape) = self.failing_scrape(target) {
            Traffic::missing(Missing::Blind(scrape))
        } else if age > self.source.pace.stale_after() {
            Traffic::missing(Missing::Stale(Seconds(age)))
        } else {
            let failures = readings().map(|reading| reading.failures).sum();
            let histograms = readings().filter_map(|reading| {
                reading.native.clone().or_else(|| Histogram::from_cumulative(&mut reading.buckets.clone()))
            });
            let durations = histograms.reduce(|a, b| a.plus(&b));
            let measured = Traffic::measured(rate?, failures, durations.as_ref(), target.latency_sla());
            Traffic { age: Some(Seconds(age)), ..measured }
        };
        Some(Traffic { source: Some(self.source.recipe.preset), ..traffic })
    }

    /// The scrapes that `target`'s requests are counted through: whether each succeeds, if that is known, and its name.
    fn scrapes(&self, target: &Target) -> Vec<(Option<bool>, String)> {
        let names = match self.source.scraped_pods {
            Some(_) => target.pods.iter().filter(|pod| pod.ready).map(|pod| target.qualify(&pod.name)).collect(),
            None => self.source.keys(target),
        };
        names.into_iter().map(|name| (self.health.get(&name).copied(), name)).collect()
    }

    /// What cannot be scraped, where that hides some of `target`'s requests.
    pub fn failing_scrape(&self, target: &Target) -> Option<String> {
        let (_, name) = self.scrapes(target).into_iter().find(|(up, _)| *up == Some(false))?;
        Some(match self.source.scraped_pods {
            Some(_) => format!("the pod {name}"),
            None => format!("an instance that reports {}'s metrics", self.source.recipe.preset),
        })
    }

    /// Whether everything that would count `target`'s requests is scraped with success.
    pub fn is_scraped(&self, target: &Target) -> bool {
        let scrapes = self.scrapes(target);
        !scrapes.is_empty() && scrapes.iter().all(|(up, _)| *up == Some(true))
    }
}

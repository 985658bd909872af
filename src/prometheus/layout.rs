//! Everything that is detected about a server before it is queried.

use futures::future::try_join_all;

use super::answer::Series;
use super::catalog::Catalog;
use super::client::{Client, Span};
use super::containers::{self, Cadvisor};
use super::preset;
use super::promql::Selector;
use super::source::Source;
use super::{Error, Prometheus, PrometheusSettings};

/// Prometheus' default, taken when no counter has moved lately.
const USUAL_INTERVAL: f64 = 60.0;

/// Where live detection looks: an hour either way, which allows for a clock that is off.
pub fn around_now() -> Span {
    let now = jiff::Timestamp::now().as_second();
    now - 3600..=now + 3600
}

/// How often some series are sampled, and what follows from that.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Pace {
    /// Seconds between samples.
    pub interval: f64,
    /// The range of a `rate`, in seconds.
    pub window: u32,
}

impl Pace {
    fn of(interval: f64, settings: &PrometheusSettings) -> Self {
        // Three intervals hold two samples even if one is late, and where a range leaves out its left edge.
        let window = settings.window.map_or((3.0 * interval.round()).max(60.0), |window| window.0);
        Self { interval, window: window as u32 }
    }

    /// Measures the interval of `counters` at `at`, or now.
    async fn measure(
        settings: &PrometheusSettings,
        client: &Client,
        counters: &Selector,
        at: Option<i64>,
    ) -> Result<Self, Error> {
        // The last increase over the last rate is the time between the last two samples.
        let query = format!("quantile(0.5, idelta({counters}[10m]) / irate({counters}[10m]) > 0)");
        let measured = client.instant(&query, at).await?.first().and_then(Series::value);
        Ok(Self::of(measured.unwrap_or(USUAL_INTERVAL), settings))
    }

    /// The age past which a sample no longer describes the present, though it stays visible for five minutes.
    pub fn stale_after(self) -> f64 {
        // cAdvisor stamps its samples up to 20 s before they are scraped.
        2.0 * self.interval + 30.0
    }
}

/// The metrics that a server has, and how to query them.
#[derive(Debug, Clone)]
pub struct Layout {
    pub catalog: Catalog,
    /// Absent where no container's CPU can be told apart.
    pub cadvisor: Option<Cadvisor>,
    /// The sources of request metrics, best first.
    pub sources: Vec<Source>,
    fallback_window: u32,
}

impl Layout {
    /// Detects what exists during `span`, looking also for the metrics in `more`.
    ///
    /// Intervals are measured at `at`, or now.
    pub async fn detect(
        prometheus: &Prometheus,
        client: &Client,
        more: &[&'static str],
        span: &Span,
        at: Option<i64>,
    ) -> Result<Self, Error> {
        let Prometheus { settings, orchestrator, .. } = prometheus;
        let recipes = || preset::recipes(*orchestrator, settings.preset);
        let mut wanted: Vec<_> = containers::METRICS.iter().chain(more).copied().chain(["up"]).collect();
        wanted.extend(recipes().flat_map(preset::Recipe::metrics));
        wanted.sort_unstable();
        wanted.dedup();
        let catalog = Catalog::read(client, settings, &wanted, span).await?;

        let mut cadvisor = None;
        if let Some(naming) = containers::Naming::find(&catalog, containers::CPU, *orchestrator) {
            let pace = Pace::measure(settings, client, &catalog.select(containers::CPU), at).await?;
            cadvisor = Some(Cadvisor::new(catalog.clone(), naming, pace));
        }
        let found = recipes().filter_map(|recipe| Some((recipe, recipe.labels(&catalog)?)));
        let sources = try_join_all(found.map(async |(recipe, labels)| {
            let requests = catalog.select(recipe.requests);
            let jobs = client.label_values("job", &requests, span).await?;
            // Native histograms have no `irate` on older servers, and are pushed once a minute by default.
            let pace = match recipe.buckets {
                Some(_) => Pace::measure(settings, client, &requests, at).await?,
                None => Pace::of(USUAL_INTERVAL, settings),
            };
            Ok::<_, Error>(Source::new(recipe, labels, &catalog, &jobs, pace))
        }));
        let sources = sources.await?;
        Ok(Self { catalog, cadvisor, sources, fallback_window: Pace::of(USUAL_INTERVAL, settings).window })
    }

    fn paces(&self) -> impl Iterator<Item = Pace> {
        self.cadvisor.iter().map(|cadvisor| cadvisor.pace).chain(self.sources.iter().map(|source| source.pace))
    }

    /// The window that suits every series, in seconds.
    pub fn longest_window(&self) -> u32 {
        self.paces().map(|pace| pace.window).max().unwrap_or(self.fallback_window)
    }

    /// Whether the server has any series that we know. One that has just started has none yet.
    pub fn is_settled(&self) -> bool {
        self.paces().next().is_some()
    }
}

//! Which of the metrics that we can use a server has, and with which labels.

use std::collections::BTreeMap;

use futures::future::try_join_all;

use super::client::{Client, Span};
use super::promql::Selector;
use super::{Error, PrometheusSettings};

/// The metrics found in the chosen cluster, each with the names of its labels.
#[derive(Debug, Clone)]
pub struct Catalog {
    /// No metric, and the cluster's matcher if one is chosen.
    base: Selector,
    metrics: BTreeMap<&'static str, Vec<String>>,
}

impl Catalog {
    /// Looks for `wanted` in the server's index. Data that spans clusters is refused.
    pub async fn read(
        client: &Client,
        settings: &PrometheusSettings,
        wanted: &[&'static str],
        span: &Span,
    ) -> Result<Self, Error> {
        let label = settings.cluster_label();
        // Other metrics may use the same label for something else, as Envoy's do.
        let ours = Selector::new("").any_of("__name__", wanted.iter().filter(|metric| **metric != "up"));
        let mut values = client.label_values(label, &ours, span).await?;
        values.retain(|value| !value.is_empty());
        let base = match &settings.cluster {
            None if values.len() > 1 => return Err(Error::SeveralClusters { label: label.to_owned(), values }),
            None => Selector::new(""),
            Some(chosen) if values.contains(chosen) => Selector::new("").is(label, chosen),
            Some(chosen) => {
                return Err(Error::NoSuchCluster { label: label.to_owned(), chosen: chosen.clone(), values });
            }
        };
        let names = client.label_values("__name__", &base.clone().any_of("__name__", wanted), span).await?;
        let found = wanted.iter().filter(|metric| names.iter().any(|name| name == *metric));
        let metrics = try_join_all(
            found.map(async |metric| Ok::<_, Error>((*metric, client.lookup("labels", &base.on(metric), span).await?))),
        );
        let metrics = metrics.await?.into_iter().collect();
        Ok(Self { base, metrics })
    }

    pub fn has(&self, metric: &str) -> bool {
        self.metrics.contains_key(metric)
    }

    /// The first of `candidates` that `metric` has as a label.
    pub fn label(&self, metric: &str, candidates: &[&'static str]) -> Option<&'static str> {
        let labels = self.metrics.get(metric)?;
        candidates.iter().copied().find(|candidate| labels.iter().any(|label| label == candidate))
    }

    /// All of `metric` in the chosen cluster.
    pub fn select(&self, metric: &'static str) -> Selector {
        self.base.on(metric)
    }
}

/// Labels of an exporter that describes other pods. A scrape that adds its own renames them `exported_`.
pub mod described {
    pub const NAMESPACE: &[&str] = &["exported_namespace", "namespace"];
    pub const POD: &[&str] = &["exported_pod", "pod", "pod_name"];
    pub const CONTAINER: &[&str] = &["exported_container", "container", "container_name"];
    pub const SERVICE: &[&str] = &["exported_service", "service"];
}

/// Labels that a scrape adds to say which pod it read.
pub mod scraped {
    pub const NAMESPACE: &[&str] = &["namespace", "kubernetes_namespace"];
    pub const POD: &[&str] = &["pod", "kubernetes_pod_name"];
}

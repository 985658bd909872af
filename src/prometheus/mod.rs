//! Metrics and history from Prometheus and its relatives (Thanos, Mimir, VictoriaMetrics).
//!
//! [`Prometheus`] first finds out which metrics and labels the server has, then builds its
//! queries from that: a fixed number for a live [`Round`], a few per workload for history.

mod answer;
mod catalog;
mod client;
mod containers;
mod custom;
mod error;
mod examine;
mod finding;
mod histogram;
pub mod history;
mod layout;
mod preset;
mod promql;
mod readings;
mod round;
mod settings;
mod source;
mod spike;
mod target;
mod traffic;

use std::sync::{Arc, Mutex};

pub use containers::{ContainerMetrics, PodMetrics};
pub use custom::check_queries;
pub use error::Error;
pub use finding::{Finding, Status};
pub use preset::Preset;
pub use round::Round;
pub use settings::{PrometheusSettings, Secret};
pub use target::{Orchestrator, Pod, Target};
pub use traffic::{Missing, Traffic};

use self::client::Client;

/// A connection to one Prometheus. Clones share what it has detected and remembers.
#[derive(Debug, Clone)]
pub struct Prometheus {
    client: Client,
    settings: Arc<PrometheusSettings>,
    orchestrator: Orchestrator,
    recall: Arc<Mutex<round::Recall>>,
}

impl Prometheus {
    /// Checks the settings and reads the certificates. Nothing is sent yet.
    pub fn new(settings: &PrometheusSettings, orchestrator: Orchestrator) -> Result<Self, Error> {
        let client = Client::new(settings)?;
        Ok(Self { client, settings: Arc::new(settings.clone()), orchestrator, recall: Arc::default() })
    }

    /// The chosen value of the cluster label.
    pub fn cluster(&self) -> Option<&str> {
        self.settings.cluster.as_deref()
    }

    /// The server's URL without its credentials.
    pub fn address(&self) -> &str {
        self.client.address()
    }
}

//! The Docker Swarm source. It only reads, and `writer` alone writes.
//!
//! From objects to situations (`inventory`, `replicas`, `observe`) is pure.

mod doctor;
mod engine;
mod inventory;
mod meters;
mod observe;
mod replicas;
mod selector;
mod stats;
#[cfg(test)]
mod tests;
mod writer;

use bollard::Docker;
pub use engine::{ConnectError, Options};
use jiff::Timestamp;
use tokio::runtime::Runtime;

use self::engine::Engine;
use self::inventory::{Inventory, Member};
use self::meters::Meters;
use self::selector::Selector;
use self::stats::Stats;
use self::writer::SwarmWriter;
use super::{Finding, Observed, Round, Source, WriteError, Writer};
use crate::prometheus::Prometheus;
use crate::settings::Config;
use crate::units::Seconds;

/// A swarm, measured by cAdvisor's series in Prometheus or else by the engine's own stats.
pub struct Swarm {
    cluster: Cluster,
    runtime: Runtime,
}

/// The asynchronous side of the source.
struct Cluster {
    engine: Engine,
    selector: Selector,
    prometheus: Option<Prometheus>,
    config: Config,
    stats: Stats,
    /// The last that could be read.
    inventory: Inventory,
}

impl Swarm {
    /// Finds the engine's address. The engine is first asked in the first round.
    pub fn connect(options: &Options, prometheus: Option<Prometheus>, config: Config) -> Result<Self, ConnectError> {
        let (engine, selector) = (options.engine()?, options.selector()?);
        // The advisor waits `settle` for metrics to describe a new count, which leaves as long for tasks to start.
        let stats = Stats::new(Seconds(config.advisor.settle.0 / 2.0));
        let cluster = Cluster { engine, selector, prometheus, config, stats, inventory: Inventory::default() };
        Ok(Self { cluster, runtime: tokio::runtime::Builder::new_current_thread().enable_all().build()? })
    }
}

impl Source for Swarm {
    fn round(&mut self) -> Round {
        self.runtime.block_on(self.cluster.round())
    }

    fn declared(&mut self) -> Result<Vec<Observed>, String> {
        self.runtime.block_on(self.cluster.refresh())?;
        let (members, now) = (self.cluster.inventory.members(), Timestamp::now());
        let declared = |member: &Member| {
            let mut observed = member.outline(&self.cluster.config, now);
            observed.situation.gaps = member.labelled().err().iter().map(ToString::to_string).collect();
            observed
        };
        Ok(members.iter().map(declared).collect())
    }

    fn diagnose(&mut self) -> Vec<Finding> {
        self.runtime.block_on(self.cluster.diagnose())
    }

    fn address(&self) -> &str {
        &self.cluster.engine.host
    }

    fn name_cluster(&mut self, name: String) {
        self.cluster.config.cluster = name;
    }

    fn writer(&self) -> Result<Box<dyn Writer>, WriteError> {
        Ok(Box::new(SwarmWriter::new(&self.cluster.engine)?))
    }
}

impl Cluster {
    async fn refresh(&mut self) -> Result<Docker, String> {
        let unseen = |why| format!("cannot read the swarm at {}: {why}", self.engine.host);
        let docker = self.engine.client().await.map_err(unseen)?;
        self.inventory = Inventory::read(&self.engine, &docker, &self.selector).await.map_err(unseen)?;
        Ok(docker)
    }

    async fn round(&mut self) -> Round {
        let refreshed = self.refresh().await;
        let Self { engine, prometheus, config, stats, inventory, .. } = self;
        let (members, now) = (inventory.members(), Timestamp::now());
        let mut workloads: Vec<_> = members.iter().map(|member| member.outline(config, now)).collect();
        let mut visible = Vec::new();
        for (member, observed) in members.iter().zip(&mut workloads) {
            // A misspelt label may be a pause or a bound.
            match refreshed.as_ref().err().cloned().or_else(|| Some(member.labelled().err()?.to_string())) {
                Some(why) => observed.blind(why),
                None => visible.push((member, observed)),
            }
        }
        let docker = match refreshed {
            Ok(docker) => docker,
            Err(why) => {
                stats.forget();
                return Round { workloads, blind: Some(why), gaps: Vec::new() };
            }
        };
        let meters = Meters { engine, docker: &docker, prometheus: prometheus.as_ref() };
        let failure = meters.measure(stats, &mut visible, now).await.err();
        if let Some(why) = &failure {
            for (_, observed) in visible {
                observed.blind(why.clone());
            }
        }
        Round { workloads, blind: None, gaps: failure.into_iter().collect() }
    }
}

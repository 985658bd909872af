//! The flags that choose a live source, shared by every command that reads one.

use super::Context;
use super::orchestrator::{self, OrchestratorArgs};
use super::prometheus::PrometheusArgs;
use crate::cluster::kubernetes::Namespaces;
use crate::cluster::{Source, UnnamedCluster};
use crate::prometheus::Orchestrator;
use crate::units::Seconds;

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum SourceKind {
    /// The cluster of the kubeconfig, or the one that cbr runs in
    #[value(alias = "k8s")]
    Kubernetes,
    /// The swarm that a Docker engine manages
    Swarm,
    /// Situations as JSON Lines on standard input; only for `watch`
    Stdin,
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// Where situations come from
    #[arg(long, value_enum, ignore_case = true, default_value_t = SourceKind::Kubernetes)]
    pub source: SourceKind,
    /// The cluster's name in cases and advice [default: the config file's, or --prometheus-cluster]
    #[arg(long, value_name = "NAME")]
    pub cluster: Option<String>,
    /// The namespace, or on Swarm the stack [default: the context's; on Swarm, all services]
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Read all namespaces
    #[arg(long, short = 'A')]
    pub all_namespaces: bool,
    /// Only workloads with these labels, such as team=shop,tier!=batch
    #[arg(long, short = 'l', value_name = "SELECTOR")]
    selector: Option<String>,
    #[command(flatten)]
    orchestrator: OrchestratorArgs,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

/// Reads a duration from a tenth of a second to a day.
pub fn up_to_a_day(text: &str) -> Result<Seconds, String> {
    let duration = text.parse::<Seconds>().map_err(|error| error.to_string())?;
    (0.1..=86_400.0).contains(&duration.0).then_some(duration).ok_or("it must be from 100ms to 1d".to_owned())
}

impl SourceArgs {
    /// The source, with its cluster named. It has not been asked anything yet.
    pub fn open(&self, context: &Context) -> anyhow::Result<Box<dyn Source>> {
        self.open_with(context, |_, _| Ok(()))
    }

    /// Like [`Self::open`], for a loop that will learn into the store, which must exist.
    pub fn open_to_learn(&self, context: &Context) -> anyhow::Result<Box<dyn Source>> {
        self.open_with(context, UnnamedCluster::claim)
    }

    fn open_with(
        &self,
        context: &Context,
        if_unnamed: impl FnOnce(&UnnamedCluster, &str) -> std::io::Result<()>,
    ) -> anyhow::Result<Box<dyn Source>> {
        let kind = match self.source {
            SourceKind::Kubernetes => Orchestrator::Kubernetes,
            SourceKind::Swarm => Orchestrator::Swarm,
            SourceKind::Stdin => anyhow::bail!("only `cbr watch` reads --source stdin"),
        };
        let prometheus = self.prometheus.connect(context, kind)?;
        let given = orchestrator::given_name(context, self.cluster.as_deref(), prometheus.as_ref());
        let namespaces = match &self.namespace {
            _ if self.all_namespaces => Namespaces::All,
            Some(namespace) => Namespaces::One(namespace.clone()),
            None => Namespaces::Default,
        };
        let mut source = self.orchestrator.connect(context, kind, (namespaces, self.selector.clone()), prometheus)?;
        let name = given.map_or_else(|| orchestrator::default_name(context, source.address(), if_unnamed), Ok)?;
        source.name_cluster(name);
        Ok(source)
    }
}

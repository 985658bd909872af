//! The flags that choose a live source, shared by every command that reads one.

use std::path::PathBuf;

use anyhow::Context as _;

use super::Context;
use super::prometheus::PrometheusArgs;
use crate::cluster::kubernetes::{self, Kubernetes, Namespaces};
use crate::cluster::swarm::{self, Swarm};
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
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// A swarm manager's engine: `unix:///PATH` or `tcp://HOST:PORT` [default: `$DOCKER_HOST`, or the Docker context's]
    #[arg(long, value_name = "URL")]
    docker_host: Option<String>,
    /// The namespace, or on Swarm the stack [default: the context's; on Swarm, all services]
    #[arg(long, short, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Read all namespaces
    #[arg(long, short = 'A')]
    pub all_namespaces: bool,
    /// Only workloads with these labels, such as team=shop,tier!=batch
    #[arg(long, short = 'l', value_name = "SELECTOR")]
    selector: Option<String>,
    /// How long to wait for each answer of the orchestrator
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = above_zero)]
    request_timeout: Seconds,
    #[command(flatten)]
    prometheus: PrometheusArgs,
}

/// Reads a duration from a tenth of a second to a day.
pub fn above_zero(text: &str) -> Result<Seconds, String> {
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
        let is_swarm = self.source == SourceKind::Swarm;
        // A flag that is ignored could leave `--apply` pointed at another cluster than was meant.
        anyhow::ensure!(is_swarm || self.docker_host.is_none(), "--docker-host needs --source swarm");
        anyhow::ensure!(
            !is_swarm || (self.kubeconfig.is_none() && self.context.is_none()),
            "--kubeconfig and --context are for Kubernetes; choose a swarm with --docker-host"
        );
        let orchestrator = if is_swarm { Orchestrator::Swarm } else { Orchestrator::Kubernetes };
        let prometheus = self.prometheus.connect(context, orchestrator)?;
        let configured = Some(context.config.cluster.as_str()).filter(|name| !name.is_empty());
        let given =
            self.cluster.as_deref().or(configured).or_else(|| prometheus.as_ref()?.cluster()).map(str::to_owned);
        let mut source: Box<dyn Source> = match self.source {
            SourceKind::Kubernetes => {
                Box::new(Kubernetes::connect(self.kubernetes(), prometheus, context.config.clone())?)
            }
            SourceKind::Swarm => Box::new(Swarm::connect(&self.swarm(), prometheus, context.config.clone())?),
            SourceKind::Stdin => anyhow::bail!("only `cbr watch` reads --source stdin"),
        };
        let name = if let Some(name) = given {
            name
        } else {
            let dir = context.store_dir()?;
            let (unnamed, address) = (UnnamedCluster::of_store(&dir), source.address());
            let name = if_unnamed(&unnamed, address).and_then(|()| unnamed.name_for(address));
            let name = name.with_context(|| format!("cannot use the store in {}", dir.display()))?;
            if !name.is_empty() {
                tracing::warn!(
                    "this store knows another cluster, so this one is named {name}; pass --cluster to choose"
                );
            }
            name
        };
        source.name_cluster(name);
        Ok(source)
    }

    fn swarm(&self) -> swarm::Options {
        swarm::Options {
            host: self.docker_host.clone(),
            stack: self.namespace.clone().filter(|_| !self.all_namespaces),
            selector: self.selector.clone(),
            timeout: self.request_timeout,
        }
    }

    fn kubernetes(&self) -> kubernetes::Options {
        let namespaces = match &self.namespace {
            _ if self.all_namespaces => Namespaces::All,
            Some(namespace) => Namespaces::One(namespace.clone()),
            None => Namespaces::Default,
        };
        kubernetes::Options {
            kubeconfig: self.kubeconfig.clone(),
            context: self.context.clone(),
            namespaces,
            selector: self.selector.clone(),
            timeout: self.request_timeout,
        }
    }
}

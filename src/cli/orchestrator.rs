//! The flags that say how to reach Kubernetes or a swarm, and the name that its cluster goes by.

use std::path::PathBuf;

use anyhow::Context as _;

use super::source::up_to_a_day;
use super::{Context, output};
use crate::cluster::kubernetes::{self, Kubernetes, Namespaces};
use crate::cluster::swarm::{self, Swarm};
use crate::cluster::{Source, UnnamedCluster};
use crate::prometheus::{Orchestrator, Prometheus};
use crate::units::Seconds;

#[derive(Debug, Clone, clap::Args)]
pub struct OrchestratorArgs {
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// A swarm manager's engine: `unix:///PATH` or `tcp://HOST:PORT` [default: `$DOCKER_HOST`, or the Docker context's]
    #[arg(long, value_name = "URL")]
    docker_host: Option<String>,
    /// How long to wait for each answer of the orchestrator
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = up_to_a_day)]
    request_timeout: Seconds,
}

impl OrchestratorArgs {
    /// Whether a flag names a cluster, rather than the environment.
    pub fn is_typed(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some() || self.docker_host.is_some()
    }

    /// A source of the workloads in `namespaces` that `selector` matches. It has not been asked anything yet.
    pub fn connect(
        &self,
        context: &Context,
        orchestrator: Orchestrator,
        (namespaces, selector): (Namespaces, Option<String>),
        prometheus: Option<Prometheus>,
    ) -> anyhow::Result<Box<dyn Source>> {
        let (config, timeout) = (context.config.clone(), self.request_timeout);
        // A flag that is ignored could leave `--apply` pointed at another cluster than was meant.
        Ok(match (orchestrator, self.clone()) {
            (Orchestrator::Kubernetes, Self { kubeconfig, context, docker_host: None, .. }) => {
                let options = kubernetes::Options { kubeconfig, context, namespaces, selector, timeout };
                Box::new(Kubernetes::connect(options, prometheus, config)?)
            }
            (Orchestrator::Kubernetes, _) => anyhow::bail!("--docker-host needs --source swarm"),
            (Orchestrator::Swarm, Self { kubeconfig: None, context: None, docker_host: host, .. }) => {
                let stack = if let Namespaces::One(stack) = namespaces { Some(stack) } else { None };
                Box::new(Swarm::connect(&swarm::Options { host, stack, selector, timeout }, prometheus, config)?)
            }
            (Orchestrator::Swarm, _) => {
                anyhow::bail!("--kubeconfig and --context are for Kubernetes; choose a swarm with --docker-host")
            }
        })
    }
}

/// The cluster's name by `--cluster`, the config file or `--prometheus-cluster`.
pub fn given_name(context: &Context, flag: Option<&str>, prometheus: Option<&Prometheus>) -> Option<String> {
    let configured = Some(context.config.cluster.as_str()).filter(|name| !name.is_empty());
    flag.or(configured).or_else(|| prometheus?.cluster()).map(str::to_owned)
}

/// The name of the cluster at `address` where none is given, once `first` has seen the store's record.
pub fn default_name(
    context: &Context,
    address: &str,
    first: impl FnOnce(&UnnamedCluster, &str) -> std::io::Result<()>,
) -> anyhow::Result<String> {
    let dir = context.store_dir()?;
    let unnamed = UnnamedCluster::of_store(&dir);
    let name = first(&unnamed, address).and_then(|()| unnamed.name_for(address));
    let name = name.with_context(|| format!("cannot use the store in {}", dir.display()))?;
    if !name.is_empty() {
        output::warn(&format!(
            "this store knows another cluster, so this one is named {name}; pass --cluster to choose"
        ));
    }
    Ok(name)
}

//! Reaching the API server as kubectl does, and saying why it cannot be reached.

use std::path::PathBuf;
use std::time::Duration;

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kube::core::{ApiResource, GroupVersionKind};
use kube::runtime::watcher;
use kube::{Client, Config, Resource};
use serde::de::DeserializeOwned;

use super::objects::Object;
use crate::cluster::{first_line, root_cause};
use crate::units::Seconds;

/// The server ends each watch after this many seconds, so that a dead connection shows by its silence.
pub const WATCH_SECONDS: u32 = 60;

/// Which cluster to read, and which part of it.
#[derive(Debug, Clone)]
pub struct Options {
    /// In place of `$KUBECONFIG` and `~/.kube/config`.
    pub kubeconfig: Option<PathBuf>,
    /// In place of the current context.
    pub context: Option<String>,
    /// Where to look for workloads.
    pub namespaces: Namespaces,
    /// A label selector for workloads.
    pub selector: Option<String>,
    /// How long a round waits for each answer.
    pub timeout: Seconds,
}

/// The namespaces to read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Namespaces {
    /// That of the context, or of the pod that we run in.
    Default,
    /// This one.
    One(String),
    /// All of them.
    All,
}

/// There is no way to talk to a cluster.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// Neither a kubeconfig nor a ServiceAccount can be used.
    #[error("cannot use the kubeconfig: {0}; pass --kubeconfig FILE or --context NAME, or run inside a cluster")]
    Kubeconfig(String),
    /// The credentials or certificates cannot be loaded.
    #[error("cannot use the cluster's credentials: {0}")]
    Credentials(String),
    /// The text cannot be a namespace.
    #[error("{0:?} is not a namespace: it may have lower-case letters, digits and hyphens")]
    Namespace(String),
    /// The process is out of threads or files.
    #[error("cannot start the Kubernetes client")]
    Runtime(#[from] std::io::Error),
}

/// Why a request failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("{message} (HTTP {code})")]
    Refused { code: u16, message: String },
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    pub fn has_code(&self, wanted: u16) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }

    pub fn timed_out(after: Seconds) -> Self {
        Self::Broken(format!("no answer within {after}"))
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused { code: status.code, message: first_line(&status.message) },
            // The whole error would quote the plugin's output, which may hold a token.
            kube::Error::Auth(_) => Self::Broken("no credential could be had; try `kubectl get pods`".to_owned()),
            other => Self::Broken(root_cause(&other)),
        }
    }
}

impl From<watcher::Error> for Failure {
    fn from(error: watcher::Error) -> Self {
        use watcher::Error::{InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed};
        match error {
            InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => error.into(),
            WatchError(status) => kube::Error::Api(status).into(),
            NoResourceVersion => Self::Broken(error.to_string()),
        }
    }
}

/// A connection, and the part of the cluster that it reads.
#[derive(Clone)]
pub struct Api {
    pub client: Client,
    /// The server's host, port and path, without credentials.
    pub address: String,
    /// `None` for all namespaces.
    pub namespace: Option<String>,
    pub selector: Option<String>,
    pub timeout: Seconds,
}

impl Api {
    /// Loads the configuration. The server is not asked yet, so it may be down.
    pub async fn connect(options: Options) -> Result<Self, ConnectError> {
        let mut config = configuration(&options).await?;
        // Rounds and watches retry by themselves, and can say meanwhile what the server answered.
        config.default_retry = false;
        config.read_timeout = Some(Duration::from_secs(u64::from(WATCH_SECONDS) * 3 / 2));
        let namespace = match options.namespaces {
            Namespaces::Default => Some(config.default_namespace.clone()),
            Namespaces::One(namespace) => Some(namespace),
            Namespaces::All => None,
        };
        let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if let Some(bad) = namespace.as_ref().filter(|name| name.is_empty() || !name.chars().all(allowed)) {
            return Err(ConnectError::Namespace(bad.clone()));
        }
        let url = &config.cluster_url;
        let port = url.port().map_or_default(|port| format!(":{port}"));
        let address = format!("{}{port}{}", url.host().unwrap_or_default(), url.path().trim_end_matches('/'));
        let client =
            Client::try_from(config).map_err(|error| ConnectError::Credentials(Failure::from(error).to_string()))?;
        Ok(Self { client, address, namespace, selector: options.selector, timeout: options.timeout })
    }

    /// Gives up on `request` after the timeout.
    pub async fn in_time<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
        Ok(tokio::time::timeout(self.timeout.duration(), request)
            .await
            .map_err(|_| Failure::timed_out(self.timeout))??)
    }

    /// Reads the JSON at `path`.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, Failure> {
        let request = kube::core::Request::new(path).list(&kube::api::ListParams::default());
        self.in_time(self.client.request(request.map_err(kube::Error::BuildRequest)?)).await
    }

    /// The namespace to read `resource` in; `None` for the whole cluster.
    pub fn namespace_of(&self, resource: &ApiResource) -> Option<&str> {
        self.namespace.as_deref().filter(|_| resource.plural != "nodes")
    }

    /// Where `resource` is listed.
    pub fn path_of(&self, resource: &ApiResource) -> String {
        Object::<()>::url_path(resource, self.namespace_of(resource))
    }
}

async fn configuration(options: &Options) -> Result<Config, ConnectError> {
    let unusable = |error: KubeconfigError| ConnectError::Kubeconfig(first_line(&error.to_string()));
    let file = options.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let asked_for = options.kubeconfig.is_some() || options.context.is_some();
    match file {
        Ok(file) => {
            let choice = KubeConfigOptions { context: options.context.clone(), ..KubeConfigOptions::default() };
            Config::from_custom_kubeconfig(file, &choice).await.map_err(unusable)
        }
        // Only an absent file gives way: a broken one must not lead to another cluster.
        Err(error @ (KubeconfigError::FindPath | KubeconfigError::ReadConfig(..))) if !asked_for => {
            Config::incluster().map_err(|_| unusable(error))
        }
        Err(error) => Err(unusable(error)),
    }
}

/// The resource `plural` of `group` and `version`.
pub fn resource(group: &str, version: &str, kind: &str, plural: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, kind), plural)
}

/// How kubectl and RBAC errors name `resource`, as in `deployments.apps`.
pub fn qualified(resource: &ApiResource) -> String {
    format!("{}.{}", resource.plural, resource.group).trim_end_matches('.').to_owned()
}

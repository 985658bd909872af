//! Reaching a Docker engine as the `docker` command does, and saying why it cannot be reached.

use bollard::Docker;
use bollard::errors::Error as DockerError;

use super::selector::Selector;
use crate::units::Seconds;

const DEFAULT_HOST: &str = "unix:///var/run/docker.sock";

/// Which engine to ask, and which of its swarm's services to read.
#[derive(Debug, Clone)]
pub struct Options {
    /// In place of `$DOCKER_HOST` and the current Docker context.
    pub host: Option<String>,
    /// Only the services of this stack.
    pub stack: Option<String>,
    /// A label selector for services.
    pub selector: Option<String>,
    /// How long a round waits for each answer.
    pub timeout: Seconds,
}

/// There is no way to talk to a swarm.
#[derive(Debug, thiserror::Error)]
pub enum ConnectError {
    /// The current Docker context cannot be read.
    #[error("cannot use the Docker context: {0}; pass --docker-host URL")]
    Context(String),
    /// The address is of a kind that is not spoken. It is not quoted, since it may hold a password.
    #[error(
        "the Docker host must be unix:///PATH or tcp://HOST:PORT without TLS; run cbr on a manager, \
         or forward its socket with `ssh -L` and pass --docker-host"
    )]
    Host,
    /// The selector cannot be read.
    #[error("cannot read {0:?} in the selector: on Swarm write key=value, key!=value, key or !key")]
    Selector(String),
    /// The process is out of threads or files.
    #[error("cannot start the Docker client")]
    Runtime(#[from] std::io::Error),
}

/// An engine's address. It need not be up.
#[derive(Debug, Clone)]
pub struct Engine {
    /// `unix:///PATH` or `tcp://HOST:PORT`.
    pub host: String,
    pub timeout: Seconds,
}

impl Options {
    pub(super) fn engine(&self) -> Result<Engine, ConnectError> {
        let current =
            || bollard::context::resolve_host(DEFAULT_HOST).map_err(|error| ConnectError::Context(describe(&error)));
        let host = self.host.clone().map_or_else(current, Ok)?;
        // Whoever asks for TLS must not be served in the clear.
        let wants_tls = ["DOCKER_TLS_VERIFY", "DOCKER_TLS"]
            .iter()
            .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
        match host.split_once("://") {
            Some(("unix", _)) => Ok(Engine { host, timeout: self.timeout }),
            Some(("tcp", rest)) if !wants_tls && !rest.contains('@') => {
                Ok(Engine { host: host.trim_end_matches('/').to_owned(), timeout: self.timeout })
            }
            _ => Err(ConnectError::Host),
        }
    }

    pub(super) fn selector(&self) -> Result<Selector, ConnectError> {
        Selector::new(self.stack.as_deref(), self.selector.as_deref()).map_err(ConnectError::Selector)
    }
}

impl Engine {
    /// A client at an API version that both sides speak. Each round makes its own, so the engine may be upgraded.
    pub async fn client(&self) -> Result<Docker, String> {
        let mut docker = Docker::connect_with_host(&self.host).map_err(|error| describe(&error))?;
        // Ours comes first, and also covers the body of an answer.
        docker.set_timeout(2 * self.timeout.duration() + std::time::Duration::from_secs(1));
        self.in_time(docker.negotiate_version()).await
    }

    /// Gives up on `request` after the timeout.
    pub async fn in_time<T>(&self, request: impl Future<Output = Result<T, DockerError>>) -> Result<T, String> {
        let answer = tokio::time::timeout(self.timeout.duration(), request).await;
        answer.map_err(|_| format!("no answer within {}", self.timeout))?.map_err(|error| describe(&error))
    }
}

fn describe(error: &DockerError) -> String {
    match error {
        DockerError::DockerResponseServerError { status_code, message } => refusal(*status_code, message),
        // The whole error may quote the answer, and a service's environment is full of secrets.
        DockerError::JsonDataError { .. } | DockerError::JsonSerdeError { .. } => {
            "its answer is not that of a Docker engine".to_owned()
        }
        other => crate::cluster::root_cause(other),
    }
}

/// An HTTP error in words.
pub fn refusal(code: u16, message: &str) -> String {
    format!("{} (HTTP {code})", crate::cluster::first_line(message))
}

//! Why Prometheus gave no usable answer. No variant holds a secret.

use crate::units::Seconds;

/// Why Prometheus gave no usable answer.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    /// The settings cannot be used.
    #[error("the Prometheus setting `{field}`: {cause}")]
    Settings {
        /// The key of the config file.
        field: String,
        /// What is wrong with it.
        cause: String,
    },
    /// No connection, or one that broke.
    #[error("cannot reach Prometheus at {address}: {cause}")]
    Unreachable {
        /// The URL without credentials.
        address: String,
        /// The innermost cause.
        cause: String,
    },
    /// No whole answer in time.
    #[error("Prometheus did not answer within {0}; --prometheus-timeout allows longer")]
    Slow(Seconds),
    /// HTTP 429, also after waiting.
    #[error("Prometheus is throttling requests (HTTP 429)")]
    Throttled,
    /// HTTP 401 or 403.
    #[error(
        "Prometheus refused access (HTTP {0}); check the token or password, and a tenant header such as X-Scope-OrgID"
    )]
    Denied(u16),
    /// Redirects are never followed, so that credentials reach only the server that was named.
    #[error("Prometheus redirects to {0}; redirects are not followed, so give that address if it is the API")]
    Redirected(String),
    /// HTTP 404, or a body that is not the API's.
    #[error(
        "no Prometheus API at {address} ({cause}); put any path prefix in the URL, \
         such as /prometheus for Mimir or /select/0/prometheus for VictoriaMetrics"
    )]
    NotTheApi {
        /// The URL without credentials.
        address: String,
        /// What came instead.
        cause: String,
    },
    /// The query is at fault.
    #[error("Prometheus rejected a query: {0}")]
    Rejected(String),
    /// The server is at fault.
    #[error("Prometheus failed with HTTP {status}: {message}")]
    Failed {
        /// The HTTP status.
        status: u16,
        /// The server's words.
        message: String,
    },
    /// Some of the data did not reach the server that answered.
    #[error("Prometheus answered only in part: {0}")]
    Partial(String),
    /// The samples began, or began again, less than a window ago.
    #[error("Prometheus has samples for only part of the last {0}, so its rates are too low until that has passed")]
    Unfilled(Seconds),
    /// The answer exceeds our limit or the server's.
    #[error("a query is too large ({0}); narrow it to a namespace")]
    TooLarge(String),
    /// Sums over several clusters would describe none of them.
    #[error("the data spans clusters ({label} is {}); choose one with --prometheus-cluster", values.join(", "))]
    SeveralClusters {
        /// The cluster label.
        label: String,
        /// Its values.
        values: Vec<String>,
    },
    /// The chosen cluster has no series.
    #[error("no series has {label}={chosen:?}; {}", known_values(values))]
    NoSuchCluster {
        /// The cluster label.
        label: String,
        /// The value that was asked for.
        chosen: String,
        /// The values that exist.
        values: Vec<String>,
    },
    /// A metric that the job cannot do without is absent.
    #[error("Prometheus has no series for {query}; {fix}")]
    NoSeries {
        /// What was looked for.
        query: String,
        /// How to get it.
        fix: &'static str,
    },
}

impl Error {
    pub(super) fn setting(field: &str, cause: impl std::fmt::Display) -> Self {
        Self::Settings { field: field.to_owned(), cause: cause.to_string() }
    }
}

fn known_values(values: &[String]) -> String {
    if values.is_empty() {
        "no series has that label, so leave out --prometheus-cluster or set --prometheus-cluster-label".to_owned()
    } else {
        format!("its values are {}", values.join(", "))
    }
}

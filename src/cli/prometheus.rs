//! The flags that say how to reach Prometheus, shared by every command that reads it.

use std::path::PathBuf;

use anyhow::Context as _;

use super::Context;
use crate::prometheus::{Orchestrator, Preset, Prometheus, PrometheusSettings, Secret};
use crate::units::Seconds;

const URL_VARIABLE: &str = "CBR_PROMETHEUS";
/// Secrets have no flags of their own, because other users can read a process's arguments.
const TOKEN_VARIABLE: &str = "CBR_PROMETHEUS_TOKEN";
const PASSWORD_VARIABLE: &str = "CBR_PROMETHEUS_PASSWORD";

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Prometheus")]
pub struct PrometheusArgs {
    /// The address of Prometheus, with any path prefix
    #[arg(long, env = URL_VARIABLE, hide_env_values = true, value_name = "URL")]
    prometheus: Option<Secret>,
    /// A file with a bearer token; or set `CBR_PROMETHEUS_TOKEN`
    #[arg(long, value_name = "FILE")]
    prometheus_token_file: Option<PathBuf>,
    /// The user for basic authentication
    #[arg(long, value_name = "NAME")]
    prometheus_user: Option<String>,
    /// A file with that user's password; or set `CBR_PROMETHEUS_PASSWORD`
    #[arg(long, value_name = "FILE")]
    prometheus_password_file: Option<PathBuf>,
    /// An extra header, such as 'X-Scope-OrgID: team-a'; may be repeated
    #[arg(long, value_name = "NAME: VALUE")]
    prometheus_header: Vec<Secret>,
    /// PEM certificates to trust in place of the system's
    #[arg(long, value_name = "FILE")]
    prometheus_ca: Option<PathBuf>,
    /// A PEM client certificate
    #[arg(long, value_name = "FILE")]
    prometheus_cert: Option<PathBuf>,
    /// The PEM key of the client certificate
    #[arg(long, value_name = "FILE")]
    prometheus_key: Option<PathBuf>,
    /// The cluster to read, where the data spans several
    #[arg(long, value_name = "NAME")]
    prometheus_cluster: Option<String>,
    /// The label that tells clusters apart [default: cluster]
    #[arg(long, value_name = "LABEL")]
    prometheus_cluster_label: Option<String>,
    /// The only source of request metrics to use [default: detected]
    #[arg(long, value_enum, ignore_case = true, value_name = "PRESET")]
    prometheus_preset: Option<Preset>,
    /// The range of each rate [default: three scrape intervals, at least 1m]
    #[arg(long, value_name = "DURATION")]
    prometheus_window: Option<Seconds>,
    /// How long one request may take [default: 10s, or 2m for history]
    #[arg(long, value_name = "DURATION")]
    prometheus_timeout: Option<Seconds>,
}

impl PrometheusArgs {
    /// Whether the command line itself names a server, rather than the environment.
    pub fn is_typed(&self) -> bool {
        self.prometheus.as_ref().is_some_and(|url| std::env::var_os(URL_VARIABLE).is_none_or(|set| set != url.expose()))
    }

    /// The server that the flags or the config file name, if any. Nothing is sent yet.
    pub fn connect(&self, context: &Context, orchestrator: Orchestrator) -> anyhow::Result<Option<Prometheus>> {
        let settings = self.over(context.config.prometheus.clone())?;
        Ok(settings.url.is_some().then(|| Prometheus::new(&settings, orchestrator)).transpose()?)
    }

    /// The flags, then the environment, then the `configured` settings.
    fn over(&self, configured: PrometheusSettings) -> anyhow::Result<PrometheusSettings> {
        let flags = self.clone();
        let secret = |file: Option<PathBuf>, variable: &str, fallback| {
            let given = std::env::var(variable).ok().filter(|text| !text.is_empty());
            match (file, given) {
                (Some(file), _) => (None, Some(file)),
                (None, Some(text)) => (Some(Secret::from(text.as_str())), None),
                (None, None) => fallback,
            }
        };
        let (token, token_file) =
            secret(flags.prometheus_token_file, TOKEN_VARIABLE, (configured.token, configured.token_file));
        let (password, password_file) =
            secret(flags.prometheus_password_file, PASSWORD_VARIABLE, (configured.password, configured.password_file));
        let mut headers = configured.headers;
        for header in &flags.prometheus_header {
            let (name, value) =
                header.expose().split_once(':').context("write --prometheus-header as 'Name: value'")?;
            headers.retain(|known, _| !known.eq_ignore_ascii_case(name.trim()));
            headers.insert(name.trim().to_owned(), value.trim().into());
        }
        Ok(PrometheusSettings {
            url: flags.prometheus.or(configured.url),
            token,
            token_file,
            user: flags.prometheus_user.or(configured.user),
            password,
            password_file,
            headers,
            ca: flags.prometheus_ca.or(configured.ca),
            cert: flags.prometheus_cert.or(configured.cert),
            key: flags.prometheus_key.or(configured.key),
            cluster: flags.prometheus_cluster.or(configured.cluster),
            cluster_label: flags.prometheus_cluster_label.or(configured.cluster_label),
            preset: flags.prometheus_preset.or(configured.preset),
            window: flags.prometheus_window.or(configured.window),
            timeout: flags.prometheus_timeout.or(configured.timeout),
        })
    }
}

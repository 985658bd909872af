//! The request metrics of meshes, ingresses and libraries, and whose requests each series counts.

use serde::{Deserialize, Serialize};

use super::Orchestrator;
use super::catalog::{Catalog, described, scraped};
use super::containers::SWARM_SERVICE;

/// A known source of request metrics.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema, strum::Display, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Istio's sidecars
    Istio,
    /// Linkerd's proxies
    Linkerd,
    /// OpenTelemetry's HTTP server metrics
    #[serde(rename = "opentelemetry")]
    #[value(name = "opentelemetry")]
    OpenTelemetry,
    /// Micrometer, as in Spring Boot
    Micrometer,
    /// The ingress-nginx controller
    #[strum(to_string = "ingress-nginx")]
    IngressNginx,
    /// The Traefik proxy
    Traefik,
    /// No request metrics but custom queries
    None,
}

type Candidates = &'static [&'static str];

/// How a series names the workload that served its requests.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Owner {
    /// By the labels for its namespace and its name.
    Workload(Candidates, Candidates),
    /// By the labels for the namespace and one of its pods.
    Pod(Candidates, Candidates),
    /// By the labels for the namespace and one of its Services.
    Service(Candidates, Candidates),
    /// By one label that holds `namespace/name`, or a Swarm service's name.
    Named(Candidates),
    /// By Traefik's generated name: `namespace-service-port@kubernetes`, or `service@swarm`.
    Generated,
}

/// One way to read one preset.
#[derive(Debug, PartialEq)]
pub struct Recipe {
    pub preset: Preset,
    /// A counter of requests, or a native histogram of their durations.
    pub requests: &'static str,
    /// The classic buckets; absent for a native histogram.
    pub buckets: Option<&'static str>,
    /// The buckets' units in a second.
    pub per_second: f64,
    /// Leaves out the client's side, probes and scrapes.
    pub filter: &'static str,
    pub failed: &'static str,
    pub owner: Owner,
}

const ISTIO: Recipe = Recipe {
    preset: Preset::Istio,
    requests: "istio_requests_total",
    buckets: Some("istio_request_duration_milliseconds_bucket"),
    per_second: 1000.0,
    filter: r#"reporter="destination""#,
    failed: r#"response_code=~"5..""#,
    owner: Owner::Workload(&["destination_workload_namespace"], &["destination_workload"]),
};
const LINKERD: Recipe = Recipe {
    preset: Preset::Linkerd,
    requests: "response_total",
    buckets: Some("response_latency_ms_bucket"),
    per_second: 1000.0,
    filter: r#"direction="inbound",target_port!="4191",route_name!="probe""#,
    failed: r#"classification="failure""#,
    owner: Owner::Pod(scraped::NAMESPACE, scraped::POD),
};
const OTEL: Recipe = Recipe {
    preset: Preset::OpenTelemetry,
    requests: "http_server_request_duration_seconds_count",
    buckets: Some("http_server_request_duration_seconds_bucket"),
    per_second: 1.0,
    filter: "",
    failed: r#"http_response_status_code=~"5..""#,
    owner: Owner::Pod(
        &["k8s_namespace_name", "exported_namespace", "namespace", "kubernetes_namespace"],
        &["k8s_pod_name", "exported_pod", "pod", "kubernetes_pod_name"],
    ),
};
const OTEL_NATIVE: Recipe = Recipe { requests: "http_server_request_duration_seconds", buckets: None, ..OTEL };
/// Pushed series carry `service.namespace/service.name` as their job.
const PUSHED: Owner = Owner::Named(&[SWARM_SERVICE, "exported_job", "job"]);
const MICROMETER: Recipe = Recipe {
    preset: Preset::Micrometer,
    requests: "http_server_requests_seconds_count",
    buckets: Some("http_server_requests_seconds_bucket"),
    per_second: 1.0,
    filter: r#"uri!~"/actuator.*""#,
    failed: r#"status=~"5..""#,
    owner: Owner::Pod(scraped::NAMESPACE, scraped::POD),
};
const NGINX: Recipe = Recipe {
    preset: Preset::IngressNginx,
    requests: "nginx_ingress_controller_requests",
    buckets: Some("nginx_ingress_controller_request_duration_seconds_bucket"),
    per_second: 1.0,
    filter: "",
    failed: r#"status=~"5..""#,
    owner: Owner::Service(described::NAMESPACE, described::SERVICE),
};
const TRAEFIK: Recipe = Recipe {
    preset: Preset::Traefik,
    requests: "traefik_service_requests_total",
    buckets: Some("traefik_service_request_duration_seconds_bucket"),
    per_second: 1.0,
    filter: "",
    failed: r#"code=~"5..""#,
    owner: Owner::Generated,
};
const OTEL_PUSHED: Recipe = Recipe { owner: PUSHED, ..OTEL };
const OTEL_NATIVE_PUSHED: Recipe = Recipe { owner: PUSHED, ..OTEL_NATIVE };

/// The recipes to try, best first: a mesh sees every request, an ingress only those from outside.
pub fn recipes(orchestrator: Orchestrator, only: Option<Preset>) -> impl Iterator<Item = &'static Recipe> {
    let all: &[Recipe] = match orchestrator {
        Orchestrator::Kubernetes => {
            &[ISTIO, LINKERD, OTEL, OTEL_NATIVE, OTEL_PUSHED, OTEL_NATIVE_PUSHED, MICROMETER, NGINX, TRAEFIK]
        }
        Orchestrator::Swarm => &[OTEL_PUSHED, OTEL_NATIVE_PUSHED, Recipe { owner: PUSHED, ..MICROMETER }, TRAEFIK],
    };
    all.iter().filter(move |recipe| only.is_none_or(|only| only == recipe.preset))
}

impl Recipe {
    pub fn metrics(&self) -> impl Iterator<Item = &'static str> {
        [self.requests].into_iter().chain(self.buckets)
    }

    /// The labels that name the owner on this server, if it has them.
    pub fn labels(&self, catalog: &Catalog) -> Option<Vec<&'static str>> {
        let wanted = match self.owner {
            Owner::Workload(first, second) | Owner::Pod(first, second) | Owner::Service(first, second) => {
                vec![first, second]
            }
            Owner::Named(name) => vec![name],
            Owner::Generated => vec![described::SERVICE],
        };
        wanted.into_iter().map(|candidates| catalog.label(self.requests, candidates)).collect()
    }
}

//! What `cbr doctor` checks in a Kubernetes cluster.

use futures::future::join_all;
use jiff::Timestamp;
use kube::api::WatchParams;

use super::api::{Api, Failure, qualified};
use super::inventory::Member;
use super::mirrors::{Check, Need};
use super::workload::BUILT_IN;
use super::{Cluster, metrics_api};
use crate::cluster::{Finding, Status};
use crate::text::counted;

impl Cluster {
    pub(super) async fn diagnose(&mut self) -> Vec<Finding> {
        let refreshed = self.refresh().await;
        let api = &self.api;
        let checks = match refreshed {
            Ok(checks) => checks,
            Err(failure) => {
                let finding = Finding::new("API server", Status::Failed, format!("{}: {failure}", api.address));
                return vec![
                    finding.tried("GET /apis").mended_by("see that `kubectl get pods` works with this context"),
                ];
            }
        };
        let mut findings = vec![Finding::new("API server", Status::Found, format!("answers at {}", api.address))];
        findings.extend(join_all(checks.into_iter().map(|check| permission(api, check))).await);

        let (inventory, now) = (self.inventory(), Timestamp::now());
        let members = inventory.members();
        let status = if members.is_empty() { Status::Failed } else { Status::Found };
        let detail = format!("{} in {}", counted(members.len(), "workload"), place(api.namespace.as_deref()));
        findings.push(Finding::new("workloads", status, detail).mended_by("choose others with -n, -A or -l"));
        findings.extend(members.iter().filter_map(workload_finding));
        let unmatched = self.config.workloads.keys().filter(|name| members.iter().all(|member| member.name != **name));
        findings.extend(unmatched.map(|name| {
            let finding = Finding::new(name, Status::Missing, "the config file names it, and it is not among these");
            finding.mended_by("write it as NAMESPACE/NAME")
        }));

        if let Some(prometheus) = &self.prometheus {
            let target = |member: &Member| member.target(&member.outline(&self.config, now).settings, now);
            let targets: Vec<_> = members.iter().map(target).collect();
            findings.extend(prometheus.examine(api.namespace.as_deref(), &targets).await);
        } else {
            findings.extend(metrics_api_findings(api).await);
        }
        findings
    }
}

fn place(namespace: Option<&str>) -> String {
    namespace.map_or("the whole cluster".to_owned(), |namespace| format!("namespace {namespace}"))
}

async fn permission(api: &Api, mut check: Check) -> Finding {
    let (name, path) = (qualified(&check.resource), api.path_of(&check.resource));
    // A mirror counts as current from its list on, before a watch has been refused.
    if check.result.is_ok() {
        check.result = may_watch(api, &path).await;
    }
    let Some(gap) = check.gap() else { return Finding::new(name, Status::Found, "may list and watch") };
    let blocks = check.need == Need::Essential || check.is_of(BUILT_IN, "Deployment");
    let fix = if check.result.is_err_and(|failure| failure.has_code(403)) {
        format!("grant get, list and watch on {name} in {}", place(api.namespace_of(&check.resource)))
    } else {
        "see what the same request gives through `kubectl get --raw`".to_owned()
    };
    Finding::new(name, if blocks { Status::Failed } else { Status::Missing }, gap)
        .tried(format!("GET {path}"))
        .mended_by(fix)
}

async fn may_watch(api: &Api, path: &str) -> Result<(), Failure> {
    let nothing = WatchParams::default().fields("metadata.name=none").timeout(1);
    let request = kube::core::Request::new(path).watch(&nothing, "0").map_err(kube::Error::BuildRequest)?;
    api.in_time(api.client.request_stream(request)).await.map(drop)
}

fn workload_finding(member: &Member) -> Option<Finding> {
    let unrequested = member.model.spec.running_containers().find(|spec| spec.resources.requests.cpu.0.is_none());
    let (status, detail, fix) = match (member.fault(), unrequested) {
        (Some(fault), _) if member.workload.annotated.is_err() => (Status::Failed, fault, "correct the annotation"),
        (Some(fault), _) => (Status::Missing, fault, "set its replicas, and grant get on customresourcedefinitions"),
        (None, unrequested) => {
            let detail = format!("container {:?} requests no CPU, so it has no utilization", unrequested?.name);
            (Status::Missing, detail, "set resources.requests.cpu")
        }
    };
    Some(Finding::new(&member.name, status, detail).mended_by(fix))
}

async fn metrics_api_findings(api: &Api) -> [Finding; 2] {
    let install = "install metrics-server, or pass --prometheus URL";
    let (status, detail, fix) = match metrics_api::pods(api).await {
        Ok(pods) if pods.count() == 0 => (Status::Failed, "no pod has a fresh reading".to_owned(), install),
        Ok(pods) => (Status::Found, format!("CPU and memory of {}", counted(pods.count(), "pod")), ""),
        Err(failure) if failure.has_code(403) => {
            (Status::Failed, failure.to_string(), "grant list on pods.metrics.k8s.io")
        }
        Err(failure) => (Status::Failed, failure.to_string(), install),
    };
    let query = format!("GET {}", metrics_api::path(api, "pods"));
    [
        Finding::new("metrics.k8s.io", status, detail).tried(query).mended_by(fix),
        Finding::new("requests", Status::Missing, "without Prometheus, CPU is the load and no SLA is measured")
            .mended_by("pass --prometheus URL"),
    ]
}

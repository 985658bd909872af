//! What `cbr doctor` says about Prometheus: each metric and label found or missing, the query, and the fix.

use super::containers::{self, Cadvisor, PodMetrics, Reach};
use super::layout::{Layout, around_now};
use super::{Error, Finding, Missing, Prometheus, Round, Status, Target, Traffic, custom, history, preset};
use crate::text::counted;
use crate::units::Seconds;

/// How many workloads a finding names before it only counts them.
const NAMED: usize = 3;
const CUSTOM_FIX: &str = "give your own PromQL in cbr.queries, or under `queries` in the config file";

/// One of cAdvisor's metrics.
struct Check {
    subject: &'static str,
    metric: &'static str,
    query: fn(&Cadvisor, Reach) -> Option<String>,
    is_in: fn(&PodMetrics) -> bool,
    fix: &'static str,
}

fn container_checks(cpu_fix: &'static str) -> [Check; 4] {
    let keep = "keep this metric in the scrape of cAdvisor; advice works without it";
    [
        Check {
            subject: "CPU",
            metric: containers::CPU,
            query: Cadvisor::cpu,
            is_in: |pod| pod.containers.iter().any(|container| container.cpu.is_some()),
            fix: cpu_fix,
        },
        Check {
            subject: "memory",
            metric: containers::MEMORY,
            query: Cadvisor::memory,
            is_in: |pod| pod.containers.iter().any(|container| container.memory.is_some()),
            fix: keep,
        },
        Check {
            subject: "throttling",
            metric: containers::THROTTLED,
            query: Cadvisor::throttling,
            is_in: |pod| pod.containers.iter().any(|container| container.throttled.is_some()),
            fix: "only containers with a CPU limit have it; advice works without it",
        },
        Check {
            subject: "packets",
            metric: containers::PACKETS,
            query: Cadvisor::packets,
            is_in: |pod| pod.packets_per_minute.is_some(),
            fix: keep,
        },
    ]
}

impl Prometheus {
    /// Checks the connection and each metric that `targets` could use.
    pub async fn examine(&self, namespace: Option<&str>, targets: &[Target]) -> Vec<Finding> {
        self.findings(namespace, targets).await.unwrap_or_else(|error| {
            let message = error.to_string();
            let (detail, fix) = message.split_once("; ").unwrap_or((&message, "check the server and its address"));
            vec![Finding::new("Prometheus", Status::Failed, detail).mended_by(fix)]
        })
    }

    async fn findings(&self, namespace: Option<&str>, targets: &[Target]) -> Result<Vec<Finding>, Error> {
        let round = self.round(namespace, targets).await?;
        let layout = self.layout().await?;
        let reach = self.reach(namespace);
        let mut findings = vec![Finding::new("Prometheus", Status::Found, format!("answers at {}", self.address()))];
        findings.extend(self.container_findings(&layout, &round, reach, targets));
        findings.extend(self.source_findings(&layout, &round, reach));
        for (target, traffic) in targets.iter().zip(&round.traffic) {
            findings.extend(self.traffic_findings(&layout, target, traffic));
        }
        findings.push(history::examine(self, &around_now()).await?);
        Ok(findings)
    }

    fn container_findings(&self, layout: &Layout, round: &Round, reach: Reach, targets: &[Target]) -> Vec<Finding> {
        let cpu_fix = containers::cpu_fix(self.orchestrator);
        let Some(cadvisor) = &layout.cadvisor else {
            let lack = if layout.catalog.has(containers::CPU) {
                "lacks the labels that name a container"
            } else {
                "has no series"
            };
            let finding = Finding::new("CPU", Status::Failed, format!("{} {lack}", containers::CPU));
            return vec![finding.tried(layout.catalog.select(containers::CPU)).mended_by(cpu_fix)];
        };
        let running: Vec<_> =
            targets.iter().filter(|target| target.is_swarm_service() || !target.pods.is_empty()).collect();
        let labels = format!(
            "containers are named by {}, sampled every {}, with rates over {}",
            cadvisor.naming.each_container().replace(',', ", "),
            Seconds(cadvisor.pace.interval),
            Seconds(cadvisor.pace.window.into())
        );
        let findings = container_checks(cpu_fix).into_iter().map(|Check { subject, metric, query, is_in, fix }| {
            let lacking: Vec<_> =
                running.iter().filter(|target| !round.pods_of(target).into_iter().any(is_in)).collect();
            let (status, detail) = match round.gaps.first() {
                Some(gap) if metric == containers::CPU => {
                    (Status::Failed, gap.split("; ").next().unwrap_or(gap).into())
                }
                _ if !layout.catalog.has(metric) => (Status::Missing, format!("{metric} has no series")),
                _ if lacking.is_empty() => {
                    (Status::Found, format!("{metric} for {}", counted(running.len(), "workload")))
                }
                _ => {
                    let blocks = metric == containers::CPU && lacking.len() == running.len();
                    let names = some_names(lacking.iter().map(|target| target.workload()));
                    (if blocks { Status::Failed } else { Status::Missing }, format!("no fresh {metric} for {names}"))
                }
            };
            let query = query(cadvisor, reach).unwrap_or_else(|| layout.catalog.select(metric).to_string());
            Finding::new(subject, status, detail).tried(query).mended_by(fix)
        });
        [Finding::new("labels", Status::Found, labels)].into_iter().chain(findings).collect()
    }

    fn source_findings(&self, layout: &Layout, round: &Round, reach: Reach) -> Vec<Finding> {
        let mut recipes: Vec<_> = preset::recipes(self.orchestrator, self.settings.preset).collect();
        recipes.dedup_by_key(|recipe| recipe.preset);
        let mut findings = Vec::new();
        let mut absent = Vec::new();
        for recipe in recipes {
            let subject = format!("requests ({})", recipe.preset);
            let served = round.traffic.iter().filter(|traffic| traffic.source == Some(recipe.preset)).count();
            match layout.sources.iter().find(|source| source.recipe.preset == recipe.preset) {
                Some(source) => {
                    let (metric, labels) = (source.recipe.requests, source.labels.join(", "));
                    let detail = format!("{metric} by {labels} measures {}", counted(served, "workload"));
                    let finding =
                        Finding::new(subject, if served > 0 { Status::Found } else { Status::Missing }, detail);
                    findings.push(finding.tried(source.rate(reach)).mended_by(CUSTOM_FIX));
                }
                None if layout.catalog.has(recipe.requests) => {
                    let detail = format!("{} lacks the labels that name a workload", recipe.requests);
                    let finding = Finding::new(subject, Status::Missing, detail).tried(recipe.requests);
                    findings.push(finding.mended_by("add namespace and pod labels in its scrape, or set cbr.queries"));
                }
                None => absent.push(recipe.requests),
            }
        }
        if findings.is_empty() && !absent.is_empty() {
            let finding = Finding::new("requests", Status::Missing, "no known request metric, so CPU is the load");
            findings.push(finding.tried(absent.join(" or ")).mended_by(CUSTOM_FIX));
        }
        findings
    }

    /// What is wrong with one workload's own queries, or keeps its latency SLA from being measured.
    fn traffic_findings(&self, layout: &Layout, target: &Target, traffic: &Traffic) -> Vec<Finding> {
        let subject = |what: &dyn std::fmt::Display| format!("{what} of {}", target.workload());
        let queries = custom::queries_of(target, self.cluster(), layout.longest_window());
        let mut findings: Vec<_> = (queries.iter())
            .map(|(signal, query)| {
                let (status, detail) = match traffic.why_not(*signal) {
                    Some(why) => (Status::Missing, why.to_string()),
                    None => (Status::Found, "its custom query gives a number".to_owned()),
                };
                Finding::new(subject(signal), status, detail).tried(query).mended_by("it must give exactly one series")
            })
            .collect();
        let source = layout.sources.iter().find(|source| Some(source.recipe.preset) == traffic.source);
        let signal = if target.latency_sla().is_some() { custom::Signal::Latency } else { custom::Signal::Requests };
        let fix = match traffic.why_not(signal).filter(|_| queries.iter().all(|(own, _)| *own != signal)) {
            None | Some(Missing::Idle) => return findings,
            Some(Missing::NoSeries) if signal == custom::Signal::Requests => return findings,
            Some(Missing::NoBuckets) => {
                "switch buckets on; in Spring Boot, with \
                 management.metrics.distribution.percentiles-histogram.http.server.requests=true"
            }
            Some(Missing::BeyondBuckets(_)) => "add a bucket at the SLA's limit",
            Some(Missing::Blind(_) | Missing::Stale(_)) => "see why its scrape fails on Prometheus' page of targets",
            Some(_) => CUSTOM_FIX,
        };
        let detail = traffic.why_not(signal).map_or_default(ToString::to_string);
        let query = source.map(|source| source.rate(Reach::Workload(target)));
        findings.push(Finding { query, ..Finding::new(subject(&signal), Status::Missing, detail).mended_by(fix) });
        findings
    }
}

fn some_names(names: impl ExactSizeIterator<Item = String>) -> String {
    let rest = names.len().saturating_sub(NAMED);
    let first = names.take(NAMED).collect::<Vec<_>>().join(", ");
    if rest == 0 { first } else { format!("{first} and {rest} more") }
}

//! What `cbr doctor` checks in a swarm.

use jiff::Timestamp;

use super::Cluster;
use super::inventory::Member;
use crate::cluster::{Finding, Observed, Round, Status};
use crate::settings::ANNOTATION_PREFIX;
use crate::situation::Inelastic;
use crate::text::counted;

impl Cluster {
    pub(super) async fn diagnose(&mut self) -> Vec<Finding> {
        let Round { workloads, blind, .. } = self.round().await;
        if let Some(why) = blind {
            let fix = "see that `docker service ls` works for this user: it takes a manager, and access to its socket";
            return vec![Finding::new("Docker engine", Status::Failed, why).tried("GET /services").mended_by(fix)];
        }
        let members = self.inventory.members();
        let swarm = format!("manages {} at {}", counted(self.inventory.nodes.len(), "node"), self.engine.host);
        let status = if members.is_empty() { Status::Failed } else { Status::Found };
        let mut findings = vec![
            Finding::new("Docker engine", Status::Found, swarm),
            Finding::new("workloads", status, counted(members.len(), "service"))
                .mended_by("choose others with -n or -l"),
        ];
        findings.extend(members.iter().zip(&workloads).filter_map(|(member, seen)| service_finding(member, seen)));
        let unmatched = self.config.workloads.keys().filter(|name| members.iter().all(|member| member.name != *name));
        findings.extend(unmatched.map(|name| {
            Finding::new(name, Status::Missing, "the config file names it, and it is not among these")
                .mended_by("write it as `docker service ls` does")
        }));

        let now = Timestamp::now();
        let all_local = members.iter().flat_map(|member| member.serving(now)).all(|task| task.is_local);
        let Some(prometheus) = &self.prometheus else {
            let detail = "without Prometheus, the engine's stats give CPU as the load, and no SLA is measured";
            findings.push(Finding::new("requests", Status::Missing, detail).mended_by("pass --prometheus URL"));
            return findings;
        };
        let targets: Vec<_> =
            members.iter().zip(&workloads).map(|(member, seen)| member.target(&seen.settings)).collect();
        for mut finding in prometheus.examine(None, &targets).await {
            if finding.subject == "CPU" && finding.status == Status::Failed && all_local {
                finding.status = Status::Missing;
                finding.detail.push_str(", so the engine's stats stand in while all tasks run on this node");
            }
            findings.push(finding);
        }
        findings
    }
}

fn service_finding(member: &Member, Observed { situation, .. }: &Observed) -> Option<Finding> {
    let container = member.template().and_then(|template| template.container_spec.as_ref());
    let mut container_labels = container.into_iter().flat_map(|container| container.labels.iter().flatten());
    let has_replicas = situation.replicas.current > 0;
    let (status, detail, fix) = if let Err(error) = member.labelled() {
        (Status::Failed, error.to_string(), "correct the label")
    } else if let Some((key, _)) = container_labels.find(|(key, _)| key.starts_with(ANNOTATION_PREFIX)) {
        let detail = format!("{key} is a label of its containers, where it has no effect");
        (Status::Missing, detail, "move it to deploy.labels, or set it with `docker service update --label-add`")
    } else if let Some(why @ (Inelastic::Global | Inelastic::Job)) = situation.replicas.inelastic {
        (Status::Found, format!("left alone, because {why}"), "")
    } else if has_replicas && situation.container.usage.cpu.is_none() {
        let is_blind = situation.load.requests_per_second.is_none() && situation.replicas.serving() > 0;
        let fix = "see `docker service ps`; on several nodes, run cAdvisor on each and pass --prometheus URL";
        (if is_blind { Status::Failed } else { Status::Missing }, format!("no CPU: {}", situation.gaps.join("; ")), fix)
    } else if member.requests().cpu.is_none() {
        let detail = "it neither reserves nor limits CPU, so it has no utilization".to_owned();
        (Status::Missing, detail, "set deploy.resources.reservations.cpus")
    } else {
        return None;
    };
    Some(Finding::new(member.name, status, detail).mended_by(fix))
}

//! lab/node.sh: a real kubelet and containerd, with a control plane of their own on a private Docker network.

use std::net::SocketAddr;
use std::process::Command;

use serde_json::{Value, json};

use super::http::Server;
use super::simulated_node::{RUNNING, names};
use super::{Api, ControlPlane, Daemon, output_of};
use crate::support::repo_file;

/// Its fields are dropped in this order, which frees the network last.
pub struct RealNode {
    script: Daemon,
    pub plane: ControlPlane,
    address: String,
    targets: Server,
    network: Network,
}

struct Network(String);

impl Drop for Network {
    fn drop(&mut self) {
        let _ = Command::new("docker").args(["network", "rm", &self.0]).output();
    }
}

impl RealNode {
    pub fn start() -> Self {
        let docker = |args: &[&str]| output_of(Command::new("docker").arg("network").args(args));
        let network = Network(format!("cbr-lab-{:08x}", rand::random::<u32>()));
        docker(&["create", "--internal", &network.0]);
        let gateway = docker(&["inspect", "--format", "{{(index .IPAM.Config 0).Gateway}}", &network.0]);
        let plane = ControlPlane::start_with(&gateway, &[]);
        let mut script = Daemon::start(Command::new(repo_file("lab/node.sh")).arg(plane.file("")).arg(&network.0));
        let address = script.wait_for_line("node at ");
        plane
            .api
            .wait_for("/api/v1/nodes/node", |node| node["status"]["conditions"].to_string().contains("KubeletReady"));
        Self { targets: serve_targets(plane.api.clone()), script, plane, address, network }
    }

    /// `docker exec` of a shell command in the node's container.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("docker");
        let script = format!("PATH=/bin:$LAB/debian/usr/bin; {script}");
        command.args(["exec", "--interactive", &format!("{}-node", self.network.0), "/bin/sh", "-c", &script]);
        command
    }

    /// A Prometheus configuration that scrapes the kubelet's cAdvisor and each running pod every two seconds.
    pub fn scrape_config(&self) -> String {
        let kubelet = json!({"job_name": "kubelet", "metrics_path": "/metrics/cadvisor",
            "static_configs": [{"targets": [format!("{}:10255", self.address)]}]});
        let discovery = json!({"url": format!("http://{}", self.targets.address), "refresh_interval": "1s"});
        let pods = json!({"job_name": "pods", "http_sd_configs": [discovery]});
        json!({"global": {"scrape_interval": "2s"}, "scrape_configs": [kubelet, pods]}).to_string()
    }

    /// Waits until the Deployment `name` has `count` ready pods, and gives their addresses.
    pub fn endpoints(&self, name: &str, count: u64) -> Vec<SocketAddr> {
        self.plane.api.wait_for_replicas(name, count);
        self.addresses(&format!("app={name}"))
    }

    /// The addresses of the running pods that `selector` matches, ready or not.
    pub fn addresses(&self, selector: &str) -> Vec<SocketAddr> {
        running(&self.plane.api, selector).iter().map(address_of).collect()
    }
}

fn running(api: &Api, selector: &str) -> Vec<Value> {
    let mut pods = api.list(&format!("/api/v1/pods?labelSelector={selector}&{RUNNING}"));
    pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null() && pod["status"]["podIP"].is_string());
    pods
}

fn address_of(pod: &Value) -> SocketAddr {
    SocketAddr::new(pod["status"]["podIP"].as_str().unwrap().parse().unwrap(), 8080)
}

/// Lists the pods for Prometheus, whose Debian build cannot ask Kubernetes itself.
fn serve_targets(api: Api) -> Server {
    let target = |pod: &Value| {
        let [namespace, name] = names(pod);
        json!({"targets": [address_of(pod)], "labels": {"namespace": namespace, "pod": name}})
    };
    Server::plain(move |_| (200, running(&api, "app").iter().map(target).collect::<Value>().to_string()))
}

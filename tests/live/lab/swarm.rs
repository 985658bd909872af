//! A stack of one's own in a real swarm on this machine's Docker engine.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::{http, output_of, wait_for};

const STACK_LABEL: &str = "com.docker.stack.namespace";
/// On the node of a swarm that the lab made, with the bridge that came with it, if one did.
const MADE_LABEL: &str = "cbr-lab";
const GATEWAY_BRIDGE: &str = "docker_gwbridge";

/// Everything in its stack is removed when it is dropped. The last to go leaves the swarm, if the lab made it.
pub struct Swarm {
    /// The stack's name, which starts those of its services.
    pub stack: String,
    /// An image whose entry point is `lab-service`.
    pub image: String,
    /// The engine's address.
    pub host: String,
    client: reqwest::blocking::Client,
    /// Each user of the swarm, in any process, holds a shared lock on it.
    presence: File,
}

/// The output of `docker ARGS`.
#[track_caller]
fn docker(args: &[&str]) -> String {
    output_of(Command::new("docker").args(args))
}

/// The words that `docker ARGS` prints, for cleaning up, which must go on whatever fails.
fn try_docker(args: &[&str]) -> Option<Vec<String>> {
    let output = Command::new("docker").args(args).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).split_whitespace().map(str::to_owned).collect())
}

fn lock_file(name: &str) -> File {
    File::options().append(true).create(true).open(std::env::temp_dir().join(name)).unwrap()
}

/// Nobody else joins or leaves while this is held.
fn door() -> File {
    let door = lock_file("cbr-lab-swarm-door");
    door.lock().unwrap();
    door
}

impl Swarm {
    /// Makes a swarm on loopback, unless the engine is in one.
    pub fn join() -> Self {
        let host = docker(&["context", "inspect", "--format", "{{.Endpoints.docker.Host}}"]);
        let socket = host.strip_prefix("unix://").expect("the lab needs a Docker engine on this machine");
        let client = http::client().unix_socket(socket).build().unwrap();
        let (door, presence) = (door(), lock_file("cbr-lab-swarm-presence"));
        presence.lock_shared().unwrap();
        if docker(&["info", "--format", "{{.Swarm.LocalNodeState}}"]) == "inactive" {
            let bridge = try_docker(&["network", "inspect", GATEWAY_BRIDGE]).map_or(GATEWAY_BRIDGE, |_| "none");
            docker(&["swarm", "init", "--listen-addr", "127.0.0.1", "--advertise-addr", "127.0.0.1"]);
            let (label, node) = (format!("{MADE_LABEL}={bridge}"), docker(&["node", "ls", "--quiet"]));
            // The node's own first reports race with this.
            wait_for("the node's label", || {
                try_docker(&["node", "update", "--label-add", &label, &node]).ok_or_else(String::new)
            });
        }
        drop(door);
        assert_eq!(docker(&["node", "ls", "--quiet"]).lines().count(), 1, "this swarm has other machines in it");

        let stack = format!("cbr-lab-{:08x}", rand::random::<u32>());
        let swarm = Self { image: format!("{stack}:1"), stack, host, client, presence };
        let import =
            r#"tar -hC "$(dirname "$(command -v lab-service)")" -c lab-service | docker import -c "$1" - "$0""#;
        let entry_point = r#"ENTRYPOINT ["/lab-service"]"#;
        output_of(Command::new("bash").args(["-o", "pipefail", "-c", import, &swarm.image, entry_point]));
        let label = swarm.label();
        docker(&[
            "network",
            "create",
            "--driver=bridge",
            "--scope=swarm",
            "--internal",
            "--label",
            &label,
            &swarm.stack,
        ]);
        swarm
    }

    fn label(&self) -> String {
        format!("{STACK_LABEL}={}", self.stack)
    }

    /// The flags that show `cbr` this stack and no other.
    pub fn source_args(&self) -> [&str; 6] {
        ["--source", "swarm", "--docker-host", &self.host, "-n", &self.stack]
    }

    /// The output of `docker service ARGS`.
    #[track_caller]
    #[expect(clippy::unused_self, reason = "the swarm must be up while its services are handled")]
    pub fn service(&self, args: &[&str]) -> String {
        docker(&[&["service"], args].concat())
    }

    /// Deploys a stack file with `variables` in its environment.
    #[track_caller]
    pub fn deploy(&self, file: &Path, variables: &[(&str, &str)]) {
        let mut command = Command::new("docker");
        command.args(["stack", "deploy", "--resolve-image=never", "--detach", "--compose-file"]).arg(file);
        output_of(command.arg(&self.stack).envs(variables.iter().copied()));
    }

    /// Starts the lab's service and gives its full name. A task carries 20 requests a second, at about 45m of CPU.
    #[track_caller]
    pub fn create(&self, name: &str, replicas: u32, flags: &[&str]) -> String {
        self.create_with(name, &[&["--replicas", &replicas.to_string()], flags].concat(), &["serve", "8080", "2", "48"])
    }

    /// Starts `lab-service ARGS` as a service on the stack's own network, and gives its full name.
    #[track_caller]
    pub fn create_with(&self, name: &str, flags: &[&str], args: &[&str]) -> String {
        let (name, label) = (format!("{}_{name}", self.stack), self.label());
        // As a container's first process it ignores SIGTERM, so it finishes its requests during the grace period.
        let usual = ["create", "--detach", "--no-resolve-image", "--stop-grace-period=2s", "--network", &self.stack];
        self.service(&[&usual[..], &["--name", &name, "--label", &label], flags, &[&self.image], args].concat());
        name
    }

    /// The engine's answer at `path`, for the objects that match `filters`.
    #[track_caller]
    pub fn get(&self, path: &str, filters: &Value) -> Value {
        let request = self.client.get(format!("http://docker{path}")).query(&[("filters", filters.to_string())]);
        request.send().unwrap().error_for_status().unwrap().json().unwrap()
    }

    /// The service as the engine keeps it.
    #[track_caller]
    pub fn inspect(&self, service: &str) -> Value {
        self.get(&format!("/services/{service}"), &json!({}))
    }

    /// Its desired count.
    pub fn count(&self, service: &str) -> u64 {
        self.inspect(service)["Spec"]["Mode"]["Replicated"]["Replicas"].as_u64().unwrap()
    }

    /// The address of each task that runs and has not been told to stop, by its container's name.
    pub fn running(&self, service: &str) -> BTreeMap<String, SocketAddr> {
        let list = |path, filters| serde_json::from_value::<Vec<Value>>(self.get(path, &filters)).unwrap();
        let tasks = list("/tasks", json!({"service": [service], "desired-state": ["running"]}));
        let running = tasks.iter().filter(|task| task["Status"]["State"] == "running");
        let ids: HashSet<_> = running.map(|task| &task["Status"]["ContainerStatus"]["ContainerID"]).collect();
        let containers =
            list("/containers/json", json!({"label": [format!("com.docker.swarm.service.name={service}")]}));
        let address = |container: &Value| {
            let networks = container["NetworkSettings"]["Networks"].as_object()?;
            let ip = networks.get(&self.stack).or(networks.values().next())?["IPAddress"].as_str()?.parse().ok()?;
            Some((container["Names"][0].as_str()?.trim_start_matches('/').to_owned(), SocketAddr::new(ip, 8080)))
        };
        containers.iter().filter(|container| ids.contains(&container["Id"])).filter_map(address).collect()
    }

    /// Waits until `count` tasks run, and gives their addresses.
    #[track_caller]
    pub fn endpoints(&self, service: &str, count: usize) -> Vec<SocketAddr> {
        wait_for(&format!("{count} tasks of {service}"), || match self.running(service) {
            tasks if tasks.len() == count => Ok(tasks.into_values().collect()),
            tasks => Err(format!("{tasks:?}")),
        })
    }

    fn remove_stack(&self) {
        let filter = format!("label={}", self.label());
        let list = |kind| try_docker(&[kind, "ls", "--quiet", "--filter", &filter]).unwrap_or_default();
        for service in list("service") {
            let id = try_docker(&["service", "inspect", "--format", "{{.ID}}", &service]).unwrap_or_default();
            try_docker(&["service", "rm", &service]);
            try_docker(&["config", "rm", &format!("cbr-lease-{}", id.concat())]);
        }
        // Networks, volumes and the image are in use until the last task has gone.
        let named = format!("name={}_", self.stack);
        for _ in 0..240 {
            let left = try_docker(&["ps", "--all", "--quiet", "--filter", &named]).unwrap_or_default();
            if left.is_empty() {
                break;
            }
            // The engine leaves a job's running task behind when the job is removed.
            for container in left {
                try_docker(&["rm", "--force", &container]);
            }
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        for kind in ["network", "volume", "config", "secret"] {
            for object in list(kind) {
                try_docker(&[kind, "rm", &object]);
            }
        }
        try_docker(&["image", "rm", &self.image]);
    }
}

impl Drop for Swarm {
    fn drop(&mut self) {
        self.remove_stack();
        let _door = door();
        let is_last = self.presence.unlock().is_ok() && self.presence.try_lock().is_ok();
        let format = format!("{{{{index .Spec.Labels {MADE_LABEL:?}}}}}");
        let made = try_docker(&["node", "inspect", "--format", &format, "self"]).unwrap_or_default().concat();
        if is_last && !made.is_empty() {
            try_docker(&["swarm", "leave", "--force"]);
            if made == GATEWAY_BRIDGE {
                try_docker(&["network", "rm", GATEWAY_BRIDGE]);
            }
        }
        let _ = self.presence.unlock();
    }
}

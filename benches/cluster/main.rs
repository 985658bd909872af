//! What `watch`, `snapshot` and `doctor` cost as a cluster grows: real control plane and Prometheus, simulated node.
//!
//! `cargo bench --bench cluster -- [WORKLOADS...]`, with the lab's servers on the PATH

#[path = "../../tests/live/lab/mod.rs"]
mod lab;
#[path = "../../tests/cli/support.rs"]
mod support;

use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use reqwest::Method;
use serde_json::{Value, json};

use self::lab::prometheus::{Options, Server};
use self::lab::{ControlPlane, SimulatedNode, Watching, deployment, patched, wait_for};
use self::support::Sandbox;

const REPLICAS: u32 = 2;
const ROUNDS: usize = 7;
const MOST_CPU_SECONDS: f64 = 1.0;
/// The unit of the times in /proc/PID/stat.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Parser)]
struct Args {
    /// The sizes of the cluster, in rising order
    #[arg(default_values = ["10", "1000"])]
    workloads: Vec<u32>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Bench {
    prometheus: Server,
    plane: ControlPlane,
}

/// What one round costs.
struct Cost {
    /// To the API server and to Prometheus.
    requests: [f64; 2],
    cpu_seconds: f64,
    /// The further cells of its row in the table.
    others: String,
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn median_millis<T>(runs: usize, mut run: impl FnMut() -> T) -> f64 {
    let time = |_| {
        let start = Instant::now();
        run();
        start.elapsed().as_secs_f64() * 1000.0
    };
    median((0..runs).map(time).collect())
}

/// The CPU seconds that a process has used, and its peak memory in MiB.
fn usage(id: u32) -> (f64, f64) {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{id}/{file}")).unwrap();
    let number = |word: &str| word.parse::<f64>().unwrap();
    let ticks: f64 = read("stat").split(' ').skip(13).take(2).map(number).sum();
    let peak = read("status").split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1).map(number);
    (ticks / TICKS_PER_SECOND, peak.unwrap() / 1024.0)
}

impl Bench {
    /// Adds Deployments, each with a Service and an SLA, in batches that the controllers keep up with.
    fn grow(&self, from: u32, to: u32) {
        let create = |path: &str, object: Value| self.plane.api.send(Method::POST, path, Some(&object)).unwrap();
        for index in from..to {
            let name = format!("app-{index}");
            let placed = json!({"metadata": {"annotations": {"cbr.sla": "p99=250ms"}},
                "spec": {"template": {"spec": {"nodeName": "simulated"}}}});
            create("/apis/apps/v1/namespaces/default/deployments", patched(deployment(&name, REPLICAS), placed));
            let service = json!({"clusterIP": "None", "selector": {"app": name}});
            create("/api/v1/namespaces/default/services", json!({"metadata": {"name": name}, "spec": service}));
            if (index + 1) % 100 == 0 || index + 1 == to {
                self.plane.api.wait_for_replicas(&name, REPLICAS.into());
            }
        }
    }

    /// All requests so far but the renewals of watches, which come once a minute for each kind.
    fn requests(&self) -> [f64; 2] {
        let to_api = self.plane.requests_of("cbr").iter().filter(|(verb, _)| verb != "watch").count();
        [to_api as f64, self.prometheus.queries()]
    }

    fn measure(&self, sandbox: &Sandbox, workloads: u32, source: &[&str]) -> Cost {
        let watch = Watching::start(sandbox, &[&["--interval", "2s"], source].concat());
        wait_for("advice on all workloads", || {
            watch.wait_rounds(1);
            let advised = watch.get("/metrics").1.matches("cbr_recommended_replicas{").count();
            (advised == workloads as usize).then_some(()).ok_or_else(|| format!("{advised} have it"))
        });
        // /metrics costs CPU, so the end of a round is told by the time in one workload's advice.
        let time = || watch.advice("default/app-0", "advice", |_| true)["time"].take();
        let after_a_round = |_| {
            let last = time();
            lab::wait_until("the next round", || time() != last);
            (self.requests(), usage(watch.process.id()).0)
        };
        let marks: Vec<_> = (0..=ROUNDS).map(after_a_round).collect();
        let requests = [0, 1].map(|to| median(marks.windows(2).map(|pair| pair[1].0[to] - pair[0].0[to]).collect()));
        let cpu_seconds = (marks[ROUNDS].1 - marks[0].1) / ROUNDS as f64;
        let peak = usage(watch.process.id()).1;
        drop(watch);
        let [snapshot, doctor] = [&["snapshot", "default/app-0"][..], &["doctor"]]
            .map(|command| median_millis(3, || sandbox.ok(&[command, source].concat())));
        let others = format!("{peak:.0} MiB | {snapshot:.0} ms | {doctor:.0} ms");
        Cost { requests, cpu_seconds, others }
    }
}

fn main() -> ExitCode {
    let sizes = Args::parse().workloads;
    let plane = ControlPlane::start();
    let (node, _metrics) = (SimulatedNode::start(&plane), SimulatedNode::serve_metrics_api(&plane));
    let bench =
        Bench { prometheus: Server::with(Options { config: node.scrape_config(10), ..Options::default() }), plane };
    let url = bench.prometheus.url();
    let sources =
        [("metrics.k8s.io", &[][..]), ("Prometheus", &["--prometheus", &url, "--prometheus-window", "30s"][..])];

    println!("| Workloads | Metrics | Requests | CPU of a round | Peak memory | `snapshot` | `doctor` |");
    println!("|--:|---|--:|--:|--:|--:|--:|");
    let (mut made, mut costs) = (0, Vec::new());
    for workloads in sizes {
        bench.grow(std::mem::replace(&mut made, workloads), workloads);
        costs.push(sources.map(|(name, source)| {
            let cost = bench.measure(&bench.plane.reader("cbr"), workloads, source);
            let Cost { requests: [api, prometheus], cpu_seconds, others } = &cost;
            println!("| {workloads} | {name} | {api} + {prometheus} | {:.0} ms | {others} |", cpu_seconds * 1000.0);
            cost
        }));
    }
    let mut pairs = costs.iter().flat_map(|larger| larger.iter().zip(&costs[0]));
    let steady = pairs.all(|(larger, smallest)| (0..2).all(|to| larger.requests[to] <= smallest.requests[to]));
    let dearest = costs.iter().flatten().map(|cost| cost.cpu_seconds).fold(0.0, f64::max);
    println!("\nrequests grow with the workloads: {} (target false)", !steady);
    println!("the dearest round: {dearest:.3} s of CPU (target {MOST_CPU_SECONDS} s for 1000 workloads)");
    if steady && dearest < MOST_CPU_SECONDS { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

//! `learn`, `scan` and `backtest` against a real Prometheus that holds 14 days of 100 generated workloads.
//!
//! `cargo bench --bench prometheus [-- learn scan backtest]`, with `prometheus` on the PATH. The first run
//! backfills the data, and keeps it in the build folder. It exits with 1 if a target is missed.

#[path = "../../tests/live/prometheus/fleet.rs"]
mod fleet;
#[path = "../../tests/live/lab/mod.rs"]
mod lab;
#[path = "../../tests/cli/support.rs"]
mod support;

use std::fs::{self, File};
use std::path::Path;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::Value;

use self::fleet::{App, DAY};
use self::lab::prometheus::{Options, Server, http};
use self::support::Sandbox;

const MINUTES: usize = 14 * DAY;
const UNTIL: &str = "2026-01-19T00:00:00Z";
/// As many requests at once as `cbr` sends.
const CONNECTIONS: usize = 4;

/// Ten namespaces of ten workloads. The name says what is true of each.
fn fleet() -> Vec<App> {
    let team = |team: u32| {
        let peak = 150.0 + 20.0 * f64::from(team);
        let app = |name, fixed| App::new(&format!("team-{team}"), name, peak, fixed);
        let unmeshed = |app| App { meshed: false, ..app };
        [
            App { target: 0.65, ..app("scaled", None) },
            App { target: 0.3, ..app("roomy-scaled", None) },
            app("roomy-fixed", Some((peak / 40.0) as u32)),
            app("short-fixed", Some((peak / 100.0).round() as u32)),
            App { target: 0.95, ..app("short-scaled", None) },
            App { service_time: 0.2, target: 0.25, ..app("slow", None) },
            App { born: MINUTES - 180, ..app("new", None) },
            unmeshed(App { target: 0.65, ..app("scaled-cpu", None) }),
            unmeshed(app("roomy-cpu", Some((peak / 30.0) as u32))),
            unmeshed(app("short-cpu", Some((peak / 100.0).round() as u32))),
        ]
    };
    (0..10).flat_map(team).collect()
}

fn start(query_log: &Path) -> Server {
    let data = Path::new(env!("CARGO_TARGET_TMPDIR")).join("prometheus-14-days");
    let complete = data.join("complete");
    let is_new = !complete.exists();
    if is_new {
        let _ = fs::remove_dir_all(&data);
    }
    // Blocks of a day, near the size that a default server ends up with, written once instead of three times.
    let flags = ["min", "max"].map(|end| format!("--storage.tsdb.{end}-block-duration=24h")).to_vec();
    let config = format!("global: {{query_log_file: '{}'}}", query_log.display());
    let server = Server::with(Options { config, flags, data: Some(data) });
    if is_new {
        eprintln!("Backfilling 14 days, once.");
        let (apps, end) = (fleet(), UNTIL.parse::<jiff::Timestamp>().unwrap().as_second());
        server.backfill(end, 60, MINUTES + 1, |tape| apps.iter().for_each(|app| app.record(tape)));
        let head = |end| server.own_metric(&format!("prometheus_tsdb_head_{end}_time_seconds"));
        while head("max") - head("min") > 36.0 * 3600.0 {
            std::thread::sleep(Duration::from_secs(1));
        }
        eprintln!("{:.0} million samples.", server.own_metric("prometheus_tsdb_head_samples_appended_total") / 1e6);
        File::create(complete).unwrap();
    }
    server
}

/// The processor time that a process has used.
fn cpu_seconds(pid: u32) -> Option<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let user_and_system = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    Some(user_and_system.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() / TICKS_A_SECOND)
}

struct Run {
    seconds: f64,
    peak_mib: f64,
    own_cpu: f64,
    server_cpu: f64,
    output: Value,
}

impl Run {
    /// Prints its row of the table, and hands back `is_met`.
    fn report(&self, work: &str, target: &str, is_met: bool) -> bool {
        let Self { seconds, peak_mib, own_cpu, server_cpu, .. } = self;
        let verdict = if is_met { "met" } else { "MISSED" };
        println!(
            "| {work} | {seconds:.1} s | {peak_mib:.0} MiB | {own_cpu:.1} s | {server_cpu:.1} s | {target}: {verdict} |"
        );
        is_met
    }
}

/// Runs `cbr` with an empty store.
fn cbr(server: &Server, args: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("cbr.yaml", settings());
    let shared = ["--prometheus", &server.url(), "--since=14d", "--until", UNTIL, "--config=cbr.yaml", "-ojson"];
    let output = sandbox.dir().join("output.json");
    let (started, server_before) = (Instant::now(), cpu_seconds(server.pid()).unwrap());
    let mut child = sandbox.command(&[args, &shared].concat()).stdout(File::create(&output).unwrap()).spawn().unwrap();
    let (mut peak_kib, mut own_cpu) = (0.0, 0.0);
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        (peak_kib, own_cpu) = (peak.unwrap_or(peak_kib), cpu_seconds(child.id()).unwrap_or(own_cpu));
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(child.wait().unwrap().success(), "cbr {args:?} failed");
    let seconds = started.elapsed().as_secs_f64();
    let server_cpu = cpu_seconds(server.pid()).unwrap() - server_before;
    Run {
        seconds,
        peak_mib: peak_kib / 1024.0,
        own_cpu,
        server_cpu,
        output: serde_json::from_slice(&fs::read(output).unwrap()).unwrap(),
    }
}

/// An SLA for each workload whose latency is measured.
fn settings() -> String {
    let promise = |app: &App| format!("  {}/{}: {{sla: p99=250ms}}\n", app.namespace, app.name);
    format!("workloads:\n{}", fleet().iter().filter(|app| app.meshed).map(promise).collect::<String>())
}

/// Sends the range queries in the server's log again and throws the answers away. Returns seconds and bytes.
fn fetch_alone(server: &Server, log: &str) -> (f64, u64) {
    let entries = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["params"].take());
    let queries = Mutex::new(entries.filter(|params| params["step"] != 0).collect::<Vec<_>>().into_iter());
    let next = || queries.lock().unwrap().next();
    let fetch = || {
        let (client, url) = (http(), format!("{}/api/v1/query_range", server.url()));
        let sent = std::iter::from_fn(next).map(|params| client.post(&url).form(&params).send().unwrap());
        sent.map(|response| response.error_for_status().unwrap().copy_to(&mut std::io::sink()).unwrap()).sum::<u64>()
    };
    let started = Instant::now();
    let bytes = std::thread::scope(|scope| {
        [(); CONNECTIONS].map(|()| scope.spawn(fetch)).into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    (started.elapsed().as_secs_f64(), bytes)
}

fn learn(server: &Server, query_log: &Path) -> bool {
    let run = cbr(server, &["learn", "-A"]);
    let (fetching, bytes) = fetch_alone(server, &fs::read_to_string(query_log).unwrap());
    let (ratio, cases, mib) = (run.seconds / fetching, &run.output["added"], bytes >> 20);
    let target = format!("{ratio:.2}x the {fetching:.1} s of fetching its {mib} MiB, against 1.5x");
    run.report(&format!("`learn`, 100 workloads, {cases} cases"), &target, ratio <= 1.5)
}

/// The verdict that the generator made true of a workload.
fn is_right(workload: &str, verdict: &str) -> bool {
    match workload.split(['/', '-']).nth(2) {
        Some("roomy") => verdict == "over-provisioned",
        Some("short") => verdict == "under-provisioned",
        Some("slow") => verdict == "not-fixable",
        Some("new") => verdict == "too-little-data",
        _ => verdict == "right-sized",
    }
}

fn scan(server: &Server) -> bool {
    let run = cbr(server, &["scan", "-A"]);
    let mut right = 0;
    for row in run.output["workloads"].as_array().unwrap() {
        let [workload, verdict] = ["workload", "verdict"].map(|field| row[field].as_str().unwrap());
        if is_right(workload, verdict) {
            right += 1;
        } else {
            eprintln!("{workload} is judged {verdict}: {}", row["reason"]);
        }
    }
    let work = format!("`scan`, 100 workloads, {right} judged as they were generated");
    run.report(&work, "60 s and 512 MiB", run.seconds < 60.0 && run.peak_mib < 512.0)
}

fn backtest(server: &Server) -> bool {
    let run = cbr(server, &["backtest", "--workload=team-5/roomy-scaled"]);
    run.report("`backtest`, one workload", "5 s", run.seconds < 5.0)
}

fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let skips = |part: &str| !chosen.is_empty() && chosen.iter().all(|name| name != part);
    let dir = tempfile::tempdir().unwrap();
    let query_log = dir.path().join("queries.jsonl");
    let server = start(&query_log);
    println!("| Work | Time | Memory | CPU of cbr | CPU of Prometheus | Target |\n|---|---|---|---|---|---|");
    let met = [
        skips("learn") || learn(&server, &query_log),
        skips("scan") || scan(&server),
        skips("backtest") || backtest(&server),
    ];
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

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

struct Run {
    seconds: f64,
    peak_mib: f64,
    output: Value,
}

/// Runs `cbr` with an empty store, and watches its memory.
fn cbr(server: &Server, args: &[&str]) -> Run {
    let sandbox = Sandbox::new();
    sandbox.write("cbr.yaml", settings());
    let shared = ["--prometheus", &server.url(), "--since=14d", "--until", UNTIL, "--config=cbr.yaml", "-ojson"];
    let output = sandbox.dir().join("output.json");
    let started = Instant::now();
    let mut child = sandbox.command(&[args, &shared].concat()).stdout(File::create(&output).unwrap()).spawn().unwrap();
    let mut peak_kib = 0.0;
    while child.try_wait().unwrap().is_none() {
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        let peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
        peak_kib = peak.unwrap_or(peak_kib);
        std::thread::sleep(Duration::from_millis(20));
    }
    assert!(child.wait().unwrap().success(), "cbr {args:?} failed");
    let seconds = started.elapsed().as_secs_f64();
    Run { seconds, peak_mib: peak_kib / 1024.0, output: serde_json::from_slice(&fs::read(output).unwrap()).unwrap() }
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

fn judge(what: &str, value: f64, limit: f64, unit: &str) -> bool {
    println!("{what}: {value:.2}{unit} (target {limit}{unit}: {})", if value <= limit { "met" } else { "MISSED" });
    value <= limit
}

fn learn(server: &Server, query_log: &Path) -> bool {
    let run = cbr(server, &["learn", "-A"]);
    let (fetching, bytes) = fetch_alone(server, &fs::read_to_string(query_log).unwrap());
    println!("learn: {:.1} s, {:.0} MiB, {} cases", run.seconds, run.peak_mib, run.output["added"]);
    println!("the same queries alone: {fetching:.1} s for {} MiB", bytes >> 20);
    judge("learn over fetching", run.seconds / fetching, 1.5, "x")
}

fn scan(server: &Server) -> bool {
    let run = cbr(server, &["scan", "-A"]);
    let mut verdicts = std::collections::BTreeMap::<_, u32>::new();
    for row in run.output["workloads"].as_array().unwrap() {
        let kind = row["workload"].as_str().unwrap().rsplit('/').next().unwrap();
        *verdicts.entry((kind, row["verdict"].as_str().unwrap())).or_default() += 1;
    }
    for ((kind, verdict), count) in verdicts {
        println!("  {kind}: {count} {verdict}");
    }
    judge("scan", run.seconds, 60.0, " s") & judge("scan's memory", run.peak_mib, 512.0, " MiB")
}

fn backtest(server: &Server) -> bool {
    let run = cbr(server, &["backtest", "--workload=team-5/roomy-scaled"]);
    judge("backtest, with its fetch", run.seconds, 5.0, " s")
}

fn main() -> ExitCode {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let skips = |part: &str| !chosen.is_empty() && chosen.iter().all(|name| name != part);
    let dir = tempfile::tempdir().unwrap();
    let query_log = dir.path().join("queries.jsonl");
    let server = start(&query_log);
    let met = [
        skips("learn") || learn(&server, &query_log),
        skips("scan") || scan(&server),
        skips("backtest") || backtest(&server),
    ];
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

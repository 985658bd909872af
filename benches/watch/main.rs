//! How long each HTTP endpoint of `cbr watch` takes as the fleet grows. The workloads are generated.
//!
//! `cargo bench --bench watch`. It exits with 1 if an endpoint grows much faster than the fleet.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use cbr::advisor::Advisor;
use cbr::advisory::{self, Advisory, Retrieval};
use cbr::cluster::{Finding, Observed, Round, Source};
use cbr::situation::Situation;
use cbr::watch::{self, Token, Watch};
use jiff::Timestamp;
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::json;

const SIZES: [usize; 3] = [10, 1000, 10_000];
const REQUESTS: usize = 21;
/// Ten times the workloads no longer fit the processor's caches, which linear work feels too.
const MOST_GROWTH: f64 = 20.0;
const TOKEN: &str = "only-for-this-benchmark";
const ENDPOINTS: [&str; 6] =
    ["GET /healthz", "GET /readyz", "GET /advice/shop/app-7", "GET /advice", "GET /metrics", "POST /alerts"];

/// This many copies of the example snapshot, from idle to saturated.
struct Fleet(usize);

impl Source for Fleet {
    fn round(&mut self) -> Round {
        Round { workloads: self.declared().unwrap(), ..Round::default() }
    }

    fn declared(&mut self) -> Result<Vec<Observed>, String> {
        let example: Situation = serde_json::from_str(include_str!("../../examples/snapshot.json")).unwrap();
        let workload = |index: usize| {
            let mut situation =
                Situation { workload: format!("shop/app-{index}"), time: Some(Timestamp::now()), ..example.clone() };
            situation.container.utilization.cpu = Some(cbr::units::Percent((index * 37 % 120) as f64));
            Observed { situation, ..Observed::default() }
        };
        Ok((0..self.0).map(workload).collect())
    }

    fn diagnose(&mut self) -> Vec<Finding> {
        Vec::new()
    }

    fn address(&self) -> &'static str {
        "generated"
    }

    fn name_cluster(&mut self, _: String) {}
}

/// The median milliseconds until the whole answer has been read, and its bytes.
fn time(request: &RequestBuilder) -> (f64, u64) {
    let mut runs = [(); REQUESTS].map(|()| {
        let (request, sent) = (request.try_clone().unwrap(), Instant::now());
        let bytes = request.send().unwrap().error_for_status().unwrap().copy_to(&mut std::io::sink()).unwrap();
        (sent.elapsed(), bytes)
    });
    runs.sort_unstable();
    let (median, bytes) = runs[REQUESTS / 2];
    (1000.0 * median.as_secs_f64(), bytes)
}

fn measure(workloads: usize) -> [(f64, u64); ENDPOINTS.len()] {
    let watch = Watch::new(Advisory::in_memory(Advisor::default(), Retrieval::default()), Duration::from_hours(1));
    let control = watch.control();
    let webhook = watch::webhook(Token::new(TOKEN).unwrap(), watch.board(), watch.control());
    let address = watch::serve(([127, 0, 0, 1], 0).into(), watch::routes(watch.board()).merge(webhook)).unwrap();
    let looping = std::thread::spawn(move || watch.run::<advisory::Error>(Box::new(Fleet(workloads)), |_| Ok(())));

    let client = Client::builder().no_proxy().build().unwrap();
    let request = |endpoint: &str| {
        let (method, path) = endpoint.split_once(' ').unwrap();
        let request = client.request(method.parse().unwrap(), format!("http://{address}{path}"));
        let alert = json!({"status": "firing", "labels": {"cbr_workload": "shop/app-7", "cbr_scale": "up"}});
        if method == "POST" { request.bearer_auth(TOKEN).json(&json!({"alerts": [alert]})) } else { request }
    };
    while !request("GET /readyz").send().unwrap().status().is_success() {
        assert!(!looping.is_finished(), "the loop has failed");
        std::thread::sleep(Duration::from_millis(50));
    }
    let times = ENDPOINTS.map(|endpoint| time(&request(endpoint)));
    control.stop();
    looping.join().unwrap().unwrap();
    times
}

fn main() -> ExitCode {
    let columns = SIZES.map(measure);
    let sizes = SIZES.map(|size| format!("{size} workloads")).join(" | ");
    println!("| Endpoint | {sizes} | Largest answer |\n|---|---|---|---|---|");
    let mut is_linear = true;
    for (row, endpoint) in ENDPOINTS.iter().enumerate() {
        let cells @ [_, (large, _), (largest, bytes)] = columns.map(|column| column[row]);
        let times = cells.map(|(millis, _)| format!("{millis:.2} ms")).join(" | ");
        println!("| `{endpoint}` | {times} | {:.1} kB |", bytes as f64 / 1000.0);
        // Below a millisecond, a time says more of the scheduler than of the work.
        is_linear &= largest <= MOST_GROWTH * large.max(1.0);
    }
    let verdict = if is_linear { "met" } else { "MISSED" };
    println!("\nTen times the workloads take at most {MOST_GROWTH} times as long: {verdict}.");
    if is_linear { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

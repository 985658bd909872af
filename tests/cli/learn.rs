//! `cbr learn --history`.

use serde_json::{Value, json};

use crate::simulated_history::example_history;
use crate::support::{Sandbox, repo_file};

/// The example without its note.
fn example() -> String {
    example_history().split_inclusive('\n').skip(1).collect()
}

const LEARN: [&str; 9] =
    ["learn", "--history", "h.csv", "--workload", "shop/api", "--sla", "p99=250ms", "--cpu", "500m"];

fn learnt(table: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h.csv", table);
    sandbox.ok(&LEARN);
    sandbox
}

fn advice(sandbox: &Sandbox, replicas: u32, rate: f64, cpu: f64, latency: &str) -> Value {
    let snapshot = json!({
        "workload": "shop/api",
        "replicas": {"current": replicas},
        "load": {"requests_per_second": rate},
        "container": {"resources": {"cpu": "500m"}, "utilization": {"cpu": cpu}},
        "services": [{"slas": [{"kind": "latency", "percentile": 99, "value": latency, "limit": "250ms"}]}],
    });
    sandbox.write("snapshot.json", snapshot.to_string());
    sandbox.json(&["retrieve", "--situation", "snapshot.json"])
}

#[test]
fn the_example_is_what_the_simulator_makes() {
    let saved = std::fs::read_to_string(repo_file("examples/history.csv")).unwrap();
    assert!(saved == example_history(), "write it again with `cargo bench --bench backtest -- example`");
}

#[test]
fn a_learnt_workload_is_answered_from_its_own_cases() {
    let advice = advice(&learnt(example()), 4, 380.0, 95.0, "900ms");
    assert_eq!((&advice["basis"], &advice["action"]), (&json!("cases"), &json!("scale-up")), "{advice}");
    assert_eq!(advice["neighbours"][0]["workload"], "shop/api");
    assert_eq!(advice["neighbours"][0]["origin"], "observed");
}

#[test]
fn learning_twice_adds_nothing() {
    let sandbox = learnt(example());
    let cases = sandbox.ok(&["cases", "export"]);
    let again = sandbox.json(&LEARN);
    assert_eq!(again["added"], 0);
    assert!(again["known"].as_u64().unwrap() > 0);
    assert_eq!(sandbox.ok(&["cases", "export"]), cases);
}

#[test]
fn a_spreadsheets_copy_gives_the_same_cases() {
    let clean = example();
    let (header, rows) = clean.split_once('\n').unwrap();
    let reversed: Vec<_> = rows.lines().rev().chain(rows.lines().take(5)).collect();
    let saved = format!("\u{feff}Our API,,\r\n\r\n{}\r\n{}\r\n,,,\r\n", header.to_uppercase(), reversed.join("\r\n"));
    let utf16: Vec<_> = saved.replace(',', ";").replace('.', ",").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = learnt(&clean).ok(&["cases", "export"]);
    assert!(cases.lines().count() > 10);
    assert_eq!(learnt(utf16).ok(&["cases", "export"]), cases);
}

#[test]
fn it_says_how_it_read_each_column_and_keeps_headers_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("h.csv", "Time,Pods,RPS,cpu_cores,p99 (s),rps_t5m,\u{1b}[2J\n2026-03-06 12:00,2,10,0.5,0.1,12,1\n");
    let said = sandbox.ok(&LEARN);
    for expected in
        ["cores, all replicas together", "--column cpu=cpu_cores:per-replica", "seconds", "Not used: rps_t5m, \\u{1b}"]
    {
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn bad_input_names_its_place_and_stores_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("h.csv", example() + "2026-02-01T00:00:00Z,-3,3,10,50,100\n");
    assert!(sandbox.fails(&LEARN).contains("h.csv, line 578, in column \"replicas\": -3 is negative"));
    sandbox.write("h.csv", example());
    for (flags, expected) in [
        (["--column", "latency=nope"], "no column is called \"nope\""),
        (["--column", "speed=p99"], "is not a role"),
        (["--time-zone", "Mars/Olympus"], "--time-zone"),
        (["--output", "csv"], "only `cbr scan`"),
    ] {
        let error = sandbox.fails(&[&LEARN[..], &flags].concat());
        assert!(error.contains(expected), "{error}");
    }
    sandbox.write("h.json", "{\n\"time\": 1,\n\"replicas\": 2\n}");
    assert!(sandbox.fails(&[&LEARN[..], &["--history", "h.json"]].concat()).contains("h.json: it is not a CSV table"));
    assert!(sandbox.fails(&LEARN[..3]).contains("--workload"));
    assert!(!sandbox.store().exists());
}

#[test]
fn a_table_past_a_limit_is_refused() {
    let sandbox = Sandbox::new();
    std::fs::File::create(sandbox.dir().join("h.csv")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert!(sandbox.fails(&LEARN).contains("h.csv: it is over the limit of 1024 MiB"));
    sandbox.write("h.csv", format!("time,replicas{}\n", ",1".repeat(9_999)));
    assert!(sandbox.fails(&LEARN).contains("10001 columns are more than the limit of 10000"));
    sandbox.write("h.csv", example());
    sandbox.write("more.csv", "\n".repeat(9_999_900));
    let error = sandbox.fails(&[&LEARN[..], &["--history", "more.csv"]].concat());
    assert!(error.contains("more.csv: it is over the limit of 10000000 lines with the files before it"), "{error}");
    assert!(!sandbox.store().exists());
}

//! `cbr cases import`, `export`, `list`, `show` and `stats`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::simulated_fleet::{json_lines, numbered_cases};
use crate::support::{Sandbox, repo_file};

/// A case in which `replicas` carried `load` at some minute of 1 March 2026.
pub fn case(id: &str, workload: &str, minute: usize, replicas: u32, load: f64, sla: &str) -> Value {
    json!({
        "id": id,
        "situation": {
            "workload": workload,
            "time": format!("2026-03-01T{:02}:{:02}:00Z", minute / 60, minute % 60),
            "replicas": {"current": replicas},
            "load": {"requests_per_second": load},
        },
        "action": {"from": replicas, "to": replicas},
        "outcome": {"sla": sla},
    })
}

pub fn listed(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let page = sandbox.json(&[&["cases", "list"], flags].concat());
    page["cases"].as_array().unwrap().iter().map(|case| case["id"].as_str().unwrap().to_owned()).collect()
}

fn four_cases() -> Sandbox {
    let mut staged = case("d", "web", 30, 1, 5.0, "green");
    staged["situation"]["cluster"] = json!("staging");
    let sandbox = Sandbox::new();
    sandbox.import(&json_lines([
        case("b", "api", 10, 9, 50.0, "red"),
        staged,
        case("a", "web", 0, 2, 700.0, "green"),
        case("c", "api", 20, 5, 90.0, "yellow"),
    ]));
    sandbox
}

#[test]
fn an_export_is_what_was_imported_and_importing_twice_adds_nothing() {
    let (sandbox, cases) = (Sandbox::new(), numbered_cases("api", 300));
    assert_eq!(sandbox.import(&numbered_cases("api", 70)), json!({"added": 70, "known": 0}));
    assert_eq!(sandbox.import(&cases.repeat(2)), json!({"added": 230, "known": 370}));
    assert_eq!(sandbox.import(&cases), json!({"added": 0, "known": 300}));
    assert_eq!(sandbox.export(), cases);
}

#[test]
fn one_bad_line_names_its_place_and_leaves_the_store_as_it_was() {
    let sandbox = four_cases();
    let (before, good) = (sandbox.store_files(), case("x", "api", 0, 3, 10.5, "green").to_string());
    sandbox.write("good.jsonl", numbered_cases("first", 3));
    for (line, expected) in [
        (good[..good.len() - 9].to_owned(), "cut short"),
        (good.replace("10.5", "NaN"), "requests_per_second"),
        (good.replace("\"from\":3", "\"from\":-3"), "action.from"),
        (good.replace("\"current\":3", "\"current\":3,\"min\":9,\"max\":4"), "situation.replicas"),
        (good.replace("\"sla\":\"green\"", "\"latency\":\"3 parsecs\""), "parsecs"),
        (good.replace("\"outcome\"", "\"outcom\""), "did you mean `outcome`"),
        (good.replace("\"x\"", "\"\""), "in id"),
        (format!("[{good}]"), "JSON Lines"),
        ("```json".to_owned(), "JSON Lines"),
        (format!("{good}\r{good}"), "CR alone"),
        ("x".repeat(5 << 20), "longer than the limit"),
    ] {
        sandbox.write("bad.jsonl", format!("{}\n{line}\n{good}\n", numbered_cases("second", 130)));
        let error = sandbox.fails(&["cases", "import", "good.jsonl", "bad.jsonl"]);
        assert!(error.contains("bad.jsonl, line 132") && error.contains(expected), "{expected}: {error}");
    }
    assert!(sandbox.fails(&["cases", "import", "good.jsonl", "absent.jsonl"]).contains("absent.jsonl"));
    assert_eq!(sandbox.store_files(), before);
}

#[test]
fn a_file_as_windows_saves_it_gives_the_same_cases() {
    let cases = numbered_cases("caf\u{e9}", 5);
    let saved = format!("\u{feff}{}", cases.replace('\n', "\r\n\r\n").trim_end());
    for bytes in [saved.clone().into_bytes(), saved.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let sandbox = Sandbox::new();
        sandbox.write("cases.jsonl", bytes);
        sandbox.ok(&["cases", "import", "cases.jsonl"]);
        assert_eq!(sandbox.export(), cases);
    }
}

#[test]
fn lists_are_filtered_sorted_and_paged() {
    let sandbox = four_cases();
    for (flags, expected) in [
        ("", "dcba"),
        ("--reverse", "abcd"),
        ("--sort load", "acbd"),
        ("--sort replicas", "bcad"),
        ("--sort outcome", "bcda"),
        ("--sort workload", "bcad"),
        ("--offset 1 --limit 2", "cb"),
        ("--offset 9", ""),
        ("--workload web", "da"),
        ("--workload web --cluster staging", "d"),
        ("--outcome red", "b"),
        ("--origin observed", ""),
        ("--from 2026-03-01T00:10:00Z --to 2026-03-01T01:20:00+01:00", "cb"),
        ("--to 2026-03-01", "dcba"),
        ("--to 2026-02-28", ""),
        ("--to 20260301", "dcba"),
        ("--to 01.03.2026", "dcba"),
        ("--to 20260301T001000Z", "ba"),
        ("--to 2026-03-01T00", "a"),
        ("--to 1772323800", "ba"),
        ("--to 1772323800,5", "ba"),
    ] {
        assert_eq!(listed(&sandbox, &flags.split_whitespace().collect::<Vec<_>>()).concat(), expected, "{flags}");
    }
    assert_eq!(sandbox.ok(&["cases", "export", "--workload", "api", "--outcome", "yellow"]).lines().count(), 1);
    assert!(sandbox.ok(&["cases", "list", "--limit", "1"]).contains("1 of 4 cases"));
    assert!(sandbox.fails(&["cases", "list", "--from", "2026-03-02", "--to", "2026-03-01"]).contains("is after"));
}

#[test]
fn stats_count_each_workload_in_its_cluster() {
    let stats = four_cases().json(&["cases", "stats"]);
    assert_eq!([&stats["cases"], &stats["imported"], &stats["learnt"], &stats["failed"]], [4, 4, 0, 1]);
    let workloads = stats["workloads"].as_array().unwrap().iter();
    let counts: Value = workloads.map(|each| json!([each["cluster"], each["workload"], each["cases"]])).collect();
    assert_eq!(counts, json!([["", "api", 2], ["", "web", 1], ["staging", "web", 1]]));
    assert_eq!([&stats["first"], &stats["last"]], ["2026-03-01T00:00:00Z", "2026-03-01T00:30:00Z"]);
}

#[test]
fn show_finds_stored_and_starter_cases() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["cases", "import", &repo_file("examples/cases.jsonl")]);
    let shown = sandbox.json(&["cases", "show", "checkout-2026-11-20-1810"]);
    assert_eq!(shown["action"], json!({"from": 3, "to": 5, "by": "fuzzy"}));
    assert!(sandbox.ok(&["cases", "show", "checkout-2026-11-20-1810"]).contains("latency: 140ms"));
    assert_eq!(sandbox.json(&["cases", "show", &cbr::advisory::starter_cases()[0].id])["origin"], "simulated");
    assert!(sandbox.fails(&["cases", "show", "nope"]).contains("no stored case has the id \"nope\""));
}

#[test]
fn names_cannot_steer_the_terminal() {
    let (sandbox, name) = (Sandbox::new(), "\u{1b}[2J\u{7}\u{9b}x\ny");
    sandbox.import(&json_lines([case(name, name, 0, 1, 1.0, "green"), case("b", name, 1, 1, 1.0, "green")]));
    let prune = ["prune", "--budget", "1", "--dry-run"];
    for args in [&["list"][..], &["stats"], &["show", name], &prune, &["forget", "--workload", name, "--all"]] {
        let said = sandbox.ok(&[&["cases"], args].concat());
        assert!(said.contains("[2J") && said.chars().all(|c| c == '\n' || !c.is_control()), "{args:?}: {said:?}");
    }
}

#[test]
fn what_changes_nothing_creates_no_store() {
    let sandbox = Sandbox::new();
    for command in ["list", "stats", "export", "prune"] {
        sandbox.ok(&["cases", command]);
    }
    assert!(sandbox.fails(&["cases", "verify"]).contains("there is no store in"));
    sandbox.fails(&["cases", "forget", "nope"]);
    assert!(!sandbox.store().exists());
}

#[test]
fn an_export_that_waits_for_its_reader_keeps_nobody_out() {
    let sandbox = Sandbox::new();
    sandbox.import(&numbered_cases("api", 400));
    let mut export = sandbox.command(&["cases", "export"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut reader = BufReader::new(export.stdout.take().unwrap());
    reader.read_line(&mut String::new()).unwrap();
    assert_eq!(sandbox.import(&numbered_cases("web", 1))["added"], 1);
    drop(reader);
    assert!(export.wait().unwrap().success(), "a closed pipe is no failure");
}

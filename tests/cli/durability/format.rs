//! Stores of other releases: format 1 opens whole, and a newer one is left alone.

use std::fs;
use std::path::Path;

use cbr::advisory::Advisory;
use cbr::situation::WorkloadId;
use serde_json::{Value, json};

use crate::simulated_fleet::{json_lines, numbered_cases, timeline};
use crate::store_support::{WATCH, files_under, parse_lines};
use crate::support::{Sandbox, repo_file};

const FIXTURE: &str = "tests/data/format-1";
const FORGOTTEN: [&str; 4] = ["--from", "2026-01-05T03:00:00Z", "--to", "2026-01-05T04:00:00Z"];

/// What the store holds beside its cases, in terms that a new advisor does not change.
fn remembered(sandbox: &Sandbox) -> Value {
    let mut advisory = Advisory::at(&sandbox.store(), <_>::default(), <_>::default());
    let workload = WorkloadId { cluster: String::new(), name: "watched".into() };
    let memory = advisory.memory(&workload).unwrap();
    let (summary, log) = (memory.summary(), advisory.log(&workload, usize::MAX).unwrap());
    json!({
        "last_seen": memory.last_seen(),
        "minutes": summary.minutes,
        "knows_capacity": summary.capacity.is_some(),
        "startup": summary.startup,
        "logged": log.len(),
        "last_logged": log.last(),
    })
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let fixture = Path::new(&repo_file(FIXTURE)).to_owned();
    let store = fixture.join("store");
    let read = |path: std::path::PathBuf| (path.strip_prefix(&store).unwrap().into(), fs::read(&path).unwrap());
    let sandbox = Sandbox::with_store_files(&files_under(&store).into_iter().map(read).collect());
    let expected = |name| parse_lines(&fs::read_to_string(fixture.join(name)).unwrap());

    assert_eq!(parse_lines(&sandbox.export()), expected("cases.jsonl"));
    assert_eq!([remembered(&sandbox)], expected("memory.json")[..]);
    let verdict = sandbox.json(&["cases", "verify"]);
    assert!(verdict["cases"] == expected("cases.jsonl").len() && verdict["memories"].as_u64() >= Some(1), "{verdict}");

    let next = json!({"workload": "watched", "time": "2026-02-01T00:00:00Z", "replicas": {"current": 3}});
    assert!(parse_lines(&sandbox.fed(&WATCH, &json_lines([next])))[0]["action"].is_string());
    assert_eq!(sandbox.import(&numbered_cases("later", 70))["added"], 70);
    sandbox.ok(&["cases", "verify"]);
}

/// Sled pads its log with zeros to half a megabyte, and reads a log without them the same.
fn without_padding(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.truncate(bytes.iter().rposition(|byte| *byte != 0).unwrap_or(0) + 512);
    bytes
}

/// Once a release has written format 1, its fixture must never be made again.
#[test]
#[ignore = "it rewrites the fixture"]
fn write_the_fixture() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["cases", "import", &repo_file("examples/cases.jsonl"), &repo_file("tests/data/every-field.jsonl")]);
    sandbox.import(&numbered_cases("imported", 3));
    let situations = timeline("watched", 30, 40, 1);
    sandbox.fed(&WATCH, &json_lines(&situations[..60]));
    let forgotten = sandbox.json(&[&["cases", "forget", "--workload", "watched"], &FORGOTTEN[..]].concat());
    assert!(forgotten["forgotten"].as_u64() > Some(0));
    sandbox.fed(&WATCH, &json_lines(&situations[60..]));
    sandbox.ok(&["cases", "forget", "imported#1"]);

    let fixture = Path::new(&repo_file(FIXTURE)).to_owned();
    let _ = fs::remove_dir_all(&fixture);
    let mut files = vec![
        ("cases.jsonl".into(), sandbox.export().into_bytes()),
        ("memory.json".into(), json_lines([remembered(&sandbox)]).into_bytes()),
    ];
    let stored = sandbox.store_files().into_iter().filter(|(path, _)| !path.starts_with("cbr-index"));
    files.extend(stored.map(|(path, bytes)| (Path::new("store").join(path), without_padding(bytes))));
    for (path, bytes) in files {
        fs::create_dir_all(fixture.join(&path).parent().unwrap()).unwrap();
        fs::write(fixture.join(path), bytes).unwrap();
    }
}

#[test]
fn a_newer_format_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.import(&numbered_cases("api", 3));
    sandbox.write("store/cbr-format", "cbr store format 2\n");
    fs::remove_file(sandbox.store().join("cbr-lock")).unwrap();
    let (before, cases, snapshot) =
        (sandbox.store_files(), repo_file("examples/cases.jsonl"), repo_file("examples/snapshot.json"));
    for args in [
        &["retrieve", "--situation", &snapshot][..],
        &WATCH,
        &["cases", "import", &cases],
        &["cases", "export"],
        &["cases", "export", "--salvage"],
        &["cases", "forget", "api#1"],
        &["cases", "verify"],
    ] {
        let error = sandbox.fails(args);
        assert!(error.contains("has format 2") && error.contains("upgrade cbr"), "{args:?}: {error}");
    }
    assert_eq!(sandbox.store_files(), before);
}

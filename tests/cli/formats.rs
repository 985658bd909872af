//! Documents as people and programs really write them, and the limits of their size.

use std::fmt::Write;

use crate::support::{Sandbox, repo_file};

const SNAPSHOT: &str = include_str!("../../examples/snapshot.json");
const RETRIEVE: [&str; 4] = ["retrieve", "--no-starter", "--situation", "snapshot"];

fn advice(snapshot: impl AsRef<[u8]>, config: &str) -> serde_json::Value {
    let sandbox = Sandbox::new();
    sandbox.write("snapshot", snapshot);
    sandbox.write("config", config);
    sandbox.json(&[&RETRIEVE[..], &["--config", "config"]].concat())
}

fn edited(from: &str, to: &str) -> String {
    assert!(SNAPSHOT.contains(from), "{from}");
    SNAPSHOT.replacen(from, to, 1)
}

#[test]
fn other_spellings_of_a_snapshot_give_the_same_advice() {
    let clean = advice(SNAPSHOT, "{}");
    let utf16: Vec<_> = format!("\u{feff}{SNAPSHOT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(advice(utf16, "{}"), clean);
    for snapshot in [
        format!("\u{feff}{}", SNAPSHOT.replace('\n', "\r\n")),
        SNAPSHOT.replace('"', "'"),
        edited(r#""current": 4, "ready": 4"#, r#""current": 4.0, "ready": "4""#),
        edited(r#"[{ "name": "invoice-renderer" }]"#, r#"null, "gaps": null, "cluster": null"#),
        edited(r#""name": "checkout""#, r#""name": null"#),
        edited(r#""rolling_out": false"#, r#""rolling_out": null"#),
        edited(r#""rolling_out": false"#, r#""min_source": null"#),
        edited(r#""container": {"#, r#""container": { "usage": null,"#),
    ] {
        assert_eq!(advice(&snapshot, "{}"), clean, "{snapshot}");
    }
}

#[test]
fn a_config_may_be_all_comments_have_empty_sections_or_share_one_anchor() {
    let clean = advice(SNAPSHOT, "{}");
    for config in ["# nothing yet\n", "advisor:\n  # top: 3\nworkloads:\n", r#"{"defaults": null}"#] {
        assert_eq!(advice(SNAPSHOT, config), clean, "{config}");
    }
    let mut config = "workloads:\n  first: &web {max: 5}\n  shop/checkout: {<<: *web, min: 2}\n".to_owned();
    for number in 0..500 {
        writeln!(config, "  service-{number}: *web").unwrap();
    }
    assert_eq!(advice(SNAPSHOT, &config)["replicas"]["recommended"], 5);
}

#[test]
fn the_example_config_raises_the_floor_on_its_day() {
    let sandbox = Sandbox::new();
    sandbox.write("snapshot", SNAPSHOT);
    let advice = sandbox.json(&[&RETRIEVE[..], &["--config", &repo_file("examples/config.yaml")]].concat());
    assert_eq!(advice["replicas"]["recommended"], 12);
}

#[test]
fn what_cannot_be_read_safely_is_refused_in_plain_words() {
    let sandbox = Sandbox::new();
    for (snapshot, cause) in [
        (edited("{\n", "{ // from the pager\n"), "JSON has no comments"),
        (SNAPSHOT.repeat(2), "more follows the end of the document"),
        (edited(r#""current": 4"#, r#""current": 4.5"#), "expected a whole number"),
        (edited("410", r#""1,410""#), "has a comma"),
        (edited(r#""500m""#, "\u{201c}500m\u{201d}"), "a curly quote"),
        ("replicas:\n  current:\u{a0}4".to_owned(), "a no-break space"),
        ("services:\n- slas:\n  - kind:\n".to_owned(), "the value is missing"),
        (edited("512Mi", "512m"), "write 512Mi"),
        ("replicas: {current: 1}\nreplicas: {current: 2}".to_owned(), "key `replicas` is not allowed"),
        ("replicas: {current: 1}\n---\nreplicas: {current: 2}".to_owned(), "only single YAML document"),
    ] {
        sandbox.write("snapshot", snapshot);
        let error = sandbox.fails(&RETRIEVE);
        assert!(error.contains("snapshot, line ") && error.contains(cause), "{error}");
    }
    for (snapshot, cause) in [("```yaml\na: 1\n```", "Markdown"), ("apiVersion: apps/v1", "`cbr snapshot")] {
        sandbox.write("snapshot", snapshot);
        assert!(sandbox.fails(&RETRIEVE).contains(cause), "{snapshot}");
    }
    sandbox.write("config", "advisor: {top: '3'}");
    assert!(sandbox.fails(&[&RETRIEVE[..], &["--config", "config"]].concat()).contains("expected a whole number"));
    sandbox.write("config", r#"{"workloads": {"api": {"max": 9}, "api": {"min": 2}}}"#);
    assert!(sandbox.fails(&[&RETRIEVE[..], &["--config", "config"]].concat()).contains("duplicate key `api`"));
}

/// The error of `cbr ARGS` with 96 MiB to allocate, of which running out is an abort.
fn refusal_in_little_memory(sandbox: &Sandbox, args: &[&str]) -> String {
    let mut shell = sandbox.program("sh");
    shell.args(["-c", r#"ulimit -d 98304 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_cbr")]).args(args);
    let output = shell.output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.code() == Some(1) && error.len() < 2000, "{}: {error:.2000}", output.status);
    error
}

#[test]
fn a_document_past_a_limit_is_refused_in_little_memory() {
    let sandbox = Sandbox::new();
    let aliases = |anchor: &str| format!("*{anchor},").repeat(9000);
    for (snapshot, cause) in [
        (format!(r#"{{"services": [{}{{}}]}}"#, "{},".repeat(1_300_000)), "limit of 10000 items"),
        (format!(r#"{{"services": {}"#, "[".repeat(1_000_000)), "in services[0]"),
        (format!("{}1", "{<<: ".repeat(100_000)), "limit"),
        (format!(r#"{{"{}": 1}}"#, "x".repeat(3_000_000)), "unknown field"),
        (format!("gaps: [&a {}, {}]", "x".repeat(100_000), aliases("a")), "limit"),
        (format!("services: [&s {{slas: [&a {{kind: latency}}, {}]}}, {}]", aliases("a"), aliases("s")), "limit"),
    ] {
        sandbox.write("snapshot", snapshot);
        let error = refusal_in_little_memory(&sandbox, &RETRIEVE);
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_endless_file_is_refused_whatever_it_stands_for() {
    let sandbox = Sandbox::new();
    sandbox.write("snapshot", SNAPSHOT);
    sandbox.write("rules.yaml", "rules: /dev/zero");
    sandbox.write("taxonomies.yaml", "taxonomies: endless");
    std::fs::create_dir(sandbox.dir().join("endless")).unwrap();
    std::os::unix::fs::symlink("/dev/zero", sandbox.dir().join("endless/mine.yaml")).unwrap();
    for args in [
        "--situation /dev/zero",
        "--situation snapshot --weights /dev/zero",
        "--situation snapshot --config /dev/zero",
        "--situation snapshot --config rules.yaml",
        "--situation snapshot --config taxonomies.yaml",
    ] {
        let args: Vec<_> = ["retrieve"].into_iter().chain(args.split(' ')).collect();
        assert!(refusal_in_little_memory(&sandbox, &args).contains("larger than the limit of 4 MiB"), "{args:?}");
    }
}

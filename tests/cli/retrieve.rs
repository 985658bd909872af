//! `cbr retrieve`.

use serde_json::{Value, json};

use crate::support::{Sandbox, repo_file};

const SNAPSHOT: &str = include_str!("../../examples/snapshot.json");
const RETRIEVE: [&str; 3] = ["retrieve", "--situation", "snapshot.json"];

/// The example snapshot, and a store with the example case.
fn with_examples() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("snapshot.json", SNAPSHOT);
    sandbox.ok(&["cases", "import", &repo_file("examples/cases.jsonl")]);
    sandbox
}

fn advise(sandbox: &Sandbox, flags: &[&str]) -> Value {
    sandbox.json(&[&RETRIEVE, flags].concat())
}

fn neighbours(advice: &Value) -> &[Value] {
    advice["neighbours"].as_array().unwrap()
}

#[test]
fn the_first_run_advises_from_simulated_cases_and_creates_no_store() {
    let sandbox = Sandbox::new();
    sandbox.write("snapshot.json", SNAPSHOT);
    let text = sandbox.ok(&RETRIEVE);
    assert!(text.starts_with("shop/checkout: scale up from 4 to "), "{text}");
    assert!(text.contains("\n  simulated ") && text.contains("`cbr learn`"), "{text}");

    let alone = advise(&sandbox, &["--no-starter"]);
    assert_eq!((&alone["basis"], neighbours(&alone).len()), (&json!("fuzzy"), 0));
    assert!(!sandbox.store().exists());
}

#[test]
fn the_example_case_is_found_at_its_worked_distance() {
    let advice = advise(&with_examples(), &["--weights", "paper", "--no-starter"]);
    assert_eq!((&advice["action"], &advice["basis"]), (&json!("scale-up"), &json!("cases")));
    // Five replicas held 60 requests/s each, and there are 410 now.
    assert_eq!(advice["replicas"]["recommended"], 7);
    let [case] = neighbours(&advice) else { panic!("{advice}") };
    assert_eq!(case["id"], "checkout-2026-11-20-1810");
    assert!((case["osim"].as_f64().unwrap() - 11.681).abs() < 0.001, "{case}");
    assert_eq!((&case["terms"]["container_utilization"], &case["terms"]["pending"]), (&json!(3.0), &json!(1.0)));
}

#[test]
fn the_text_shows_the_present_beside_the_precedent() {
    let text = with_examples().ok(&RETRIEVE);
    for part in [
        "Now: p99 310ms against 250ms, 92% CPU, 410 requests/s (103 each)\n",
        "  Fri 2026-11-20 18:10 UTC  red, 90% CPU",
        "3 -> 5 by fuzzy",
        "green, 140ms, 60 requests/s each\n",
        "alike in utilization, SLA state",
        "checkout-2026-11-20-1810",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
    assert!(!text.contains('\x1b') && !text.contains("`cbr learn`"), "{text}");
}

#[test]
fn distant_strangers_are_left_out_of_the_text_unless_asked_for() {
    let sandbox = with_examples();
    let rows = |flags: &[&str]| sandbox.ok(&[&RETRIEVE, flags].concat()).matches("    osim ").count();
    assert_eq!((rows(&[]), rows(&["--top", "5"])), (1, 5));
    assert!(sandbox.ok(&RETRIEVE).contains("4 more distant; --top 5 lists all."));
}

#[test]
fn a_snapshot_that_says_too_little_is_told_what_is_missing() {
    let sandbox = Sandbox::new();
    sandbox.write("snapshot.json", "{replicas: {current: 3}, services: [{slas: [{kind: latency, value: 3s}]}]}");
    let text = sandbox.ok(&RETRIEVE);
    assert!(text.contains("latency 3s with no `limit`") && text.contains("container.utilization.cpu"), "{text}");
    assert!(!text.contains("osim"), "{text}");
}

#[test]
fn utilization_that_looks_like_a_share_gets_a_note() {
    let notes = |utilization: &str| {
        let snapshot = format!("{{replicas: {{current: 3}}, container: {{utilization: {{{utilization}}}}}}}");
        String::from_utf8(Sandbox::new().run(&["retrieve", "--situation", "-"], snapshot).stderr).unwrap()
    };
    assert!(notes("cpu: 0.92").contains("read as 0.92%; if you meant 92%"));
    assert_eq!(notes("cpu: 0.92, memory: 40"), "");
}

#[test]
fn top_changes_what_is_shown_and_not_the_advice() {
    let sandbox = with_examples();
    let many = advise(&sandbox, &["--top", "40"]);
    assert_eq!(neighbours(&many).len(), 40);
    assert!(neighbours(&many).is_sorted_by_key(|case| case["osim"].as_f64().unwrap()));
    for top in [0, 2] {
        let few = advise(&sandbox, &["--top", &top.to_string()]);
        assert_eq!(neighbours(&few), &neighbours(&many)[..top]);
        assert_eq!((&few["replicas"], &few["reasons"]), (&many["replicas"], &many["reasons"]));
    }
}

#[test]
fn yaml_on_standard_input_gives_the_same_advice() {
    let sandbox = with_examples();
    let yaml = serde_saphyr::to_string(&serde_json::from_str::<Value>(SNAPSHOT).unwrap()).unwrap();
    let output = sandbox.run(&["retrieve", "--situation", "-"], yaml);
    assert_eq!(String::from_utf8(output.stdout).unwrap(), sandbox.ok(&RETRIEVE));
}

#[test]
fn weights_come_from_the_flag_or_else_the_config() {
    let sandbox = with_examples();
    sandbox.write("mine.yaml", "base: paper\npending: 10");
    sandbox.write("config.yaml", "weights: mine.yaml");
    let pending = |flags: &[&str]| {
        advise(&sandbox, &[flags, &["--no-starter"]].concat())["neighbours"][0]["terms"]["pending"].clone()
    };
    assert_eq!(pending(&["--weights", "mine.yaml"]), 10.0);
    assert_eq!(pending(&["--config", "config.yaml"]), 10.0);
    assert_eq!(pending(&["--config", "config.yaml", "--weights", "paper"]), 1.0);
}

#[test]
fn a_snapshots_bounds_yield_to_the_workloads_settings_but_not_to_the_defaults() {
    let sandbox = with_examples();
    let advised = |config: &str| {
        sandbox.write("config.yaml", config);
        advise(&sandbox, &["--config", "config.yaml"])["replicas"]["recommended"].as_u64().unwrap()
    };
    assert_eq!(advised("workloads: {shop/checkout: {max: 5}}"), 5);
    assert!(advised("defaults: {max: 5}") > 5);
    sandbox.write("snapshot.json", SNAPSHOT.replace(r#""max": 20, "#, ""));
    assert_eq!(advised("defaults: {max: 5}"), 5);
}

#[test]
fn names_cannot_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let steering = |text: &str| text.replace("checkout", r"\u001b[2J\n");
    sandbox.write("snapshot.json", steering(SNAPSHOT));
    sandbox.write("cases.jsonl", steering(include_str!("../../examples/cases.jsonl")));
    sandbox.ok(&["cases", "import", "cases.jsonl"]);
    let output = sandbox.command(&RETRIEVE).env("CLICOLOR_FORCE", "1").output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("\x1b[31mred") && text.contains(r"shop/\u{1b}[2J\n"), "{text}");
    assert!(!text.contains("\x1b[2J"), "{text}");
}

#[test]
fn bad_input_names_the_place_and_the_cause_and_leaves_the_store_as_it_was() {
    let sandbox = with_examples();
    let stored = sandbox.ok(&["cases", "export"]);
    let edited = |from, to| SNAPSHOT.replacen(from, to, 1);
    for (text, place, cause) in [
        (SNAPSHOT[..200].to_owned(), "line 5", "cut short"),
        (edited("410", "NaN"), "line 5, column 36, in load.requests_per_second", "NaN"),
        (edited("410", "\"NaN\""), "in load.requests_per_second", "not a number"),
        (edited("\"current\": 4", "\"current\": -4"), "in replicas.current", "not negative"),
        (edited("\"min\": 1", "\"min\": 30"), "in replicas.min", "min (30) is above max (20)"),
        (edited("310ms", "310 furlongs"), "in services[0].slas[0].value", "unknown unit \"furlongs\""),
        (edited("\"pending\"", "\"pendng\""), "line 26", "did you mean `pending`?"),
        (String::new(), "snapshot.json", "empty"),
    ] {
        sandbox.write("snapshot.json", text);
        let error = sandbox.fails(&RETRIEVE);
        assert!(error.contains("snapshot.json") && error.contains(place) && error.contains(cause), "{error}");
    }

    let case = |id| stored.replace("checkout-2026-11-20-1810", id);
    sandbox.write("more.jsonl", [case("a"), case("b").replace("140ms", "140"), case("c")].concat());
    let error = sandbox.fails(&["cases", "import", "more.jsonl"]);
    assert!(error.contains("more.jsonl, line 2") && error.contains("in outcome.latency: 140 has no unit"), "{error}");
    assert_eq!(sandbox.ok(&["cases", "export"]), stored);
}

//! `cbr simulate`.

use serde_json::Value;

use crate::support::Sandbox;

/// Two hours of minutes, whose load steps up and down.
fn with_trace() -> Sandbox {
    let row = |minute: u32| format!("{},{}\n", 1_767_571_200 + 60 * minute, [300, 900, 500][minute as usize / 40]);
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", format!("timestamp,requests\n{}", (0..120).map(row).collect::<String>()));
    sandbox
}

fn figure(report: &Value, policy: &str, name: &str) -> f64 {
    let entry = report["policies"].as_array().unwrap().iter().find(|entry| entry["policy"] == policy).unwrap();
    entry[name].as_f64().unwrap()
}

#[test]
fn it_needs_no_files_and_leaves_the_store_alone() {
    let sandbox = Sandbox::new();
    let text = sandbox.ok(&["simulate", "--days", "1", "--policy", "cbr,hpa"]);
    assert!(text.starts_with("Simulated: cpu-bound (p99=250ms) under synthetic load for 24h\n"), "{text}");
    assert!(text.contains("REPLICA-HOURS") && text.contains("cbr          │") && text.contains('█'), "{text}");
    assert!(text.lines().all(|line| line.chars().count() <= 80), "{text}");
    assert_eq!(sandbox.dir().read_dir().unwrap().count(), 0);
}

#[test]
fn every_policy_meets_the_same_requests_and_the_seed_decides_the_result() {
    let sandbox = with_trace();
    let run = |seed| sandbox.json(&["simulate", "--trace", "trace.csv", "--seed", seed]);
    let report = run("1");
    let policies = report["policies"].as_array().unwrap();
    assert_eq!(policies.len(), 8);
    assert!(policies.iter().all(|entry| entry["requests"] == policies[0]["requests"]));
    assert_eq!(report, run("1"));
    assert_ne!(report["policies"], run("2")["policies"]);
}

#[test]
fn policies_set_in_hindsight_keep_the_sla_and_the_clairvoyant_is_cheapest() {
    let args = ["simulate", "--trace", "trace.csv", "--policy", "clairvoyant,tuned-hpa,fixed"];
    let report = with_trace().json(&args);
    let policies = ["clairvoyant", "tuned-hpa", "fixed"];
    assert!(policies.iter().all(|policy| figure(&report, policy, "violation_share") <= 0.01), "{report}");
    assert!(policies.map(|policy| figure(&report, policy, "replica_hours")).is_sorted(), "{report}");
}

#[test]
fn a_release_in_a_model_file_breaks_a_count_that_was_enough() {
    let sandbox = with_trace();
    let share = |model: &str| {
        sandbox.write("api.yaml", model);
        let args = ["simulate", "--trace", "trace.csv", "--model", "api.yaml", "--policy", "fixed", "--replicas", "20"];
        figure(&sandbox.json(&args), "fixed", "violation_share")
    };
    assert!(share("name: api") < 0.001 && share("release: {after: 1h, capacity: 0.5}") > 0.2);
}

#[test]
fn bad_input_is_refused_with_its_place() {
    let sandbox = with_trace();
    sandbox.write("api.yaml", "name: api\nstartpu: 60s\n");
    assert!(sandbox.fails(&["simulate", "--model", "api.yaml"]).contains("did you mean `startup`?"));
    assert!(sandbox.fails(&["simulate", "--ramp", "9", "--replicas", "21"]).contains("bounds, 1 to 20"));
    assert!(sandbox.fails(&["simulate", "--model", "gpu"]).contains("built-in models: cpu-bound, io-bound"));
    assert!(sandbox.fails(&["simulate", "--trace", "trace.csv", "--score-after", "2h"]).contains("leaves nothing"));
}

#[test]
fn the_papers_experiment_covers_every_beta_and_its_hpa_over_provisions() {
    let report = Sandbox::new().json(&["simulate", "paper"]);
    assert_eq!((&report["betas"][29], report["policies"][0]["by_beta"].as_array().unwrap().len()), (&59.into(), 30));
    assert!(figure(&report, "hpa", "replicas") > figure(&report, "tuned-hpa", "replicas"));
    assert!(figure(&report, "tuned-hpa", "violation_share") <= figure(&report, "fuzzy", "violation_share"));
}

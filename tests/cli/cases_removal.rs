//! `cbr cases forget` and `prune`, and the budget that learning keeps by itself.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::cases::{case, listed};
use crate::simulated_fleet::{json_lines, numbered_cases, timeline};
use crate::store_support::{INCOMPRESSIBLE, WATCH, stderr_of};
use crate::support::Sandbox;

const LEARN: [&str; 7] = ["learn", "--history", "history.csv", "--workload", "api", "--sla", "p99=250ms"];
const LOAD_TEST: [&str; 6] = ["--workload", "api", "--from", "2026-03-01T06:00:00Z", "--to", "2026-03-01T11:59:59Z"];

/// Twelve hours of four replicas that carry up to 90 requests a second each. From 06:00 on, a load
/// test against a warm cache makes it look like 720.
fn with_load_test() -> Sandbox {
    let mut table = "time,replicas,requests_per_second,p99_latency_ms\n".to_owned();
    for minute in 0..720 {
        let (capacity, fill) = (if minute < 360 { 100.0 } else { 800.0 }, 0.4 + f64::from(minute / 30 % 6) * 0.1);
        let (rate, latency) = (4.0 * capacity * fill, 60.0 + 100.0 * fill);
        writeln!(table, "2026-03-01T{:02}:{:02}:00Z,4,{rate:.0},{latency:.0}", minute / 60, minute % 60).unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("history.csv", table);
    sandbox
}

fn forget(sandbox: &Sandbox, what: &[&str]) -> Value {
    sandbox.json(&[&["cases", "forget"], what].concat())["forgotten"].clone()
}

#[test]
fn a_forgotten_period_is_unlearnt_and_never_learnt_again() {
    let sandbox = with_load_test();
    let capacity = |learnt: &Value| learnt["learnt"]["capacity"].as_f64().unwrap();
    assert!(capacity(&sandbox.json(&LEARN)) > 400.0);
    let (all, in_test) = (listed(&sandbox, &[]).len(), listed(&sandbox, &LOAD_TEST).len());
    assert!(0 < in_test && in_test < all);

    assert_eq!(forget(&sandbox, &LOAD_TEST), in_test);
    let remembered = |sandbox: &Sandbox| {
        let mut advisory = cbr::advisory::Advisory::at(&sandbox.store(), <_>::default(), <_>::default());
        advisory.memory(&cbr::situation::WorkloadId { name: "api".into(), cluster: String::new() }).unwrap().summary()
    };
    let rebuilt = remembered(&sandbox);
    assert!(rebuilt.capacity.unwrap() < 200.0 && rebuilt.minutes == 360, "{rebuilt:?}");

    let again = sandbox.json(&LEARN);
    assert_eq!([&again["added"], &again["learnt"]["minutes"]], [0, 360]);
    assert!(capacity(&again) < 200.0, "{again}");
    assert_eq!(listed(&sandbox, &[]).len(), all - in_test);
}

#[test]
fn a_period_can_be_forgotten_before_it_is_learnt() {
    let sandbox = with_load_test();
    let output = sandbox.run(&[&["cases", "forget"], &LOAD_TEST[..]].concat(), "");
    assert!(output.status.success() && stderr_of(&output).contains("knows no workload \"api\""));
    assert!(sandbox.json(&LEARN)["added"].as_u64().unwrap() > 0);
    assert_eq!(listed(&sandbox, &LOAD_TEST), [""; 0]);
}

#[test]
fn a_warning_that_nobody_reads_does_not_stop_a_forget() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox.command(&[&["cases", "forget"], &LOAD_TEST[..]].concat()).stderr(writer).output().unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"Forgot 0 cases"), "{output:?}");
}

#[test]
fn a_forgotten_case_is_not_learnt_again() {
    let sandbox = with_load_test();
    sandbox.ok(&LEARN);
    let all = listed(&sandbox, &[]);
    assert!(sandbox.fails(&["cases", "forget", &all[3], "nope"]).contains("\"nope\""));
    assert_eq!(listed(&sandbox, &[]), all, "one unknown id stops the whole request");

    assert_eq!(forget(&sandbox, &[&all[3], &all[3]]), 1);
    assert_eq!(sandbox.json(&LEARN)["added"], 0);
    assert!(!listed(&sandbox, &[]).contains(&all[3]));
}

#[test]
fn a_forgotten_case_leaves_the_files() {
    let sandbox = Sandbox::new();
    sandbox.import(&json_lines([case(INCOMPRESSIBLE, "api", 0, 1, 1.0, "red"), case("b", "api", 1, 1, 1.0, "red")]));
    let is_on_disk =
        || sandbox.store_files().values().any(|bytes| String::from_utf8_lossy(bytes).contains(INCOMPRESSIBLE));
    assert!(is_on_disk());
    forget(&sandbox, &[INCOMPRESSIBLE]);
    assert!(!is_on_disk());
}

#[test]
fn a_whole_workload_can_be_forgotten_and_learnt_afresh() {
    let sandbox = with_load_test();
    let (learnt, others) = (sandbox.json(&LEARN), numbered_cases("web", 3));
    sandbox.import(&others);
    assert_eq!(forget(&sandbox, &["--workload", "api", "--all"]), learnt["added"]);
    assert_eq!(sandbox.export(), others);
    assert_eq!(sandbox.json(&["cases", "stats"])["workloads"].as_array().unwrap().len(), 1);
    assert_eq!(sandbox.json(&LEARN), learnt);
}

#[test]
fn a_vague_or_mistaken_forget_is_refused() {
    let (sandbox, mut staged) = (Sandbox::new(), case("b", "web", 0, 1, 1.0, "green"));
    staged["situation"]["cluster"] = json!("staging");
    sandbox.import(&json_lines([case("a", "api", 0, 1, 1.0, "green"), staged]));
    for (flags, expected) in [
        ("", "name the cases"),
        ("--workload api", "both --from and --to"),
        ("--workload api --from 2026-03-01", "both --from and --to"),
        ("--workload apl --all", "knows no workload \"apl\""),
        ("--workload web --all", "--cluster"),
        ("--workload web --cluster stage --all", "[\"staging\"]"),
        ("a --output csv", "only `cbr scan`"),
    ] {
        let error = sandbox.fails(&["cases", "forget"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>());
        assert!(error.contains(expected), "{flags}: {error}");
    }
    assert_eq!(listed(&sandbox, &[]).len(), 2);
}

#[test]
fn pruning_keeps_the_rare_and_the_failed_and_takes_imported_cases_only_on_request() {
    let sandbox = Sandbox::new();
    let rare = [case("peak", "api", 0, 40, 4000.0, "green"), case("other", "web", 0, 4, 200.0, "green")];
    let failed = (1..=3).map(|minute| case(&format!("red-{minute}"), "api", minute, 4, 200.0, "red"));
    let routine = (4..200).map(|minute| case(&format!("routine-{minute}"), "api", minute, 4, 200.0, "green"));
    sandbox.import(&json_lines(rare.into_iter().chain(failed).chain(routine)));
    let before = sandbox.export();
    let prune = |flags: &[&str]| sandbox.json(&[&["cases", "prune", "--budget", "6"], flags].concat());

    assert_eq!(prune(&[])["workloads"][0]["protected"], 200);
    let planned = prune(&["--include-imported", "--dry-run"]);
    assert_eq!(planned["dropped"], 194);
    assert_eq!(prune(&["--include-imported", "--workload", "web"])["dropped"], 0);
    assert_eq!(sandbox.export(), before);

    assert_eq!(prune(&["--include-imported"])["workloads"], planned["workloads"]);
    let kept = ["routine-199", "routine-198", "red-3", "red-2", "red-1", "peak"];
    assert_eq!(listed(&sandbox, &["--workload", "api"]), kept);
    assert_eq!(prune(&["--include-imported"])["dropped"], 0);
    assert_eq!(sandbox.json(&["cases", "verify"])["cases"], 7);
}

#[test]
fn learning_and_the_loop_keep_the_budget_and_spare_imported_cases() {
    let sandbox = with_load_test();
    sandbox.write("config.yaml", "advisor: {case_budget: 8}");
    sandbox.import(&(numbered_cases("api", 20) + &numbered_cases("web", 20)));
    let (config, watched) = (["--config", "config.yaml"], json_lines(timeline("web", 12, 12, 1)));
    assert!(sandbox.json(&[&LEARN[..], &config].concat())["pruned"].as_u64().unwrap() > 0);
    assert_eq!(sandbox.json(&[&LEARN[..], &config].concat())["added"], 0);
    sandbox.fed(&[&WATCH[..], &config].concat(), &watched);
    for workload in sandbox.json(&["cases", "stats"])["workloads"].as_array().unwrap() {
        assert!(workload["imported"] == 20 && (6..=8).contains(&workload["learnt"].as_u64().unwrap()), "{workload}");
    }
    sandbox.ok(&["cases", "prune", "--budget", "2"]);
    let stats = sandbox.json(&["cases", "stats"]);
    assert_eq!([&stats["learnt"], &stats["imported"]], [4, 40]);
}

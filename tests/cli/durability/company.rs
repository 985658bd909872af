//! Many commands on one store at once.

use std::os::unix::fs::PermissionsExt;
use std::thread;

use serde_json::Value;

use crate::simulated_fleet::{json_lines, numbered_cases, timeline};
use crate::store_support::{OpenWatch, WATCH, parse_lines};
use crate::support::{Sandbox, repo_file};

/// Runs twenty commands at once, and `meanwhile` again and again until they have all succeeded.
fn twenty_commands(sandbox: &Sandbox, mut meanwhile: impl FnMut()) {
    let snapshot = repo_file("examples/snapshot.json");
    sandbox.write("history.csv", "time,replicas,requests_per_second,p99_latency_ms\n2026-03-01T00:00:00Z,4,100,90\n");
    let others: [&[&str]; 10] = [
        &["retrieve", "--situation", &snapshot],
        &["learn", "--history", "history.csv", "--workload", "learnt", "--sla", "p99=250ms"],
        &["cases", "list"],
        &["cases", "show", "old#1"],
        &["cases", "export"],
        &["cases", "forget", "old#2"],
        &["cases", "prune", "--workload", "surplus", "--budget", "4", "--include-imported"],
        &["cases", "stats"],
        &["cases", "verify"],
        &["cases", "export", "--workload", "old"],
    ];
    sandbox.import(&(numbered_cases("old", 10) + &numbered_cases("surplus", 10)));
    thread::scope(|scope| {
        let import = |number| scope.spawn(move || drop(sandbox.import(&numbered_cases(&format!("new-{number}"), 70))));
        let mut commands: Vec<_> = (0..10).map(import).collect();
        commands.extend(others.map(|args| scope.spawn(move || drop(sandbox.ok(args)))));
        while !commands.iter().all(thread::ScopedJoinHandle::is_finished) {
            meanwhile();
        }
    });
    assert_eq!(sandbox.json(&["cases", "stats"])["imported"], 10 * 70 + 9 + 4);
}

#[test]
fn twenty_commands_take_turns() {
    twenty_commands(&Sandbox::new(), || thread::sleep(std::time::Duration::from_millis(20)));
}

#[test]
fn twenty_commands_work_beside_a_running_watch() {
    let (sandbox, mut situations) = (Sandbox::new(), timeline("api", 12, 4, 1).into_iter());
    let mut watch = OpenWatch::start(&sandbox);
    watch.ask(&situations.next());
    twenty_commands(&sandbox, || {
        situations.next().inspect(|situation| assert!(watch.ask(situation)["action"].is_string()));
        thread::sleep(std::time::Duration::from_millis(20));
    });
    let channel = sandbox.store().join("cbr-channel");
    assert_eq!(channel.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    let cases = sandbox.export();
    assert!(watch.finish().success());
    assert_eq!(sandbox.export(), cases);
}

#[test]
fn retrieve_answers_the_same_through_a_watch_as_without_it() {
    let (sandbox, situations) = (Sandbox::new(), timeline("api", 6, 8, 1));
    let (last, earlier) = situations.split_last().unwrap();
    let mut watch = OpenWatch::start(&sandbox);
    for situation in earlier {
        watch.ask(situation);
    }
    let retrieve = || sandbox.fed(&["retrieve", "--situation", "-", "--output", "json"], &json_lines([last]));
    let through_watch = retrieve();
    assert!(watch.finish().success());
    assert_eq!(retrieve(), through_watch);
}

#[test]
fn a_second_watch_goes_through_the_first_and_outlives_it() {
    let (sandbox, situations) = (Sandbox::new(), timeline("web", 1, 8, 1));
    let mut first = OpenWatch::start(&sandbox);
    first.ask(&timeline("api", 1, 8, 1)[0]);
    let mut second = OpenWatch::start(&sandbox);
    let mut answers: Vec<Value> = situations[..15].iter().map(|situation| second.ask(situation)).collect();
    assert!(first.finish().success());
    answers.extend(situations[15..].iter().map(|situation| second.ask(situation)));
    assert_eq!(answers, parse_lines(&Sandbox::new().fed(&WATCH, &json_lines(&situations))));
}

#[test]
fn a_store_too_deep_for_a_sockets_path_is_still_shared() {
    let sandbox = Sandbox::new();
    let deep = "folder/".repeat(30);
    let mut command = sandbox.command(&WATCH);
    command.env("CBR_STORE", &deep);
    let mut watch = OpenWatch::spawn(command);
    watch.ask(&timeline("api", 1, 8, 1)[0]);
    sandbox.fed(&["cases", "import", "-", "--store", &deep], &numbered_cases("web", 2));
    assert_eq!(sandbox.json(&["cases", "stats", "--store", &deep])["cases"], 2);
}

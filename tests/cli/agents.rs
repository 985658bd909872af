//! `cbr simulate agents` and `cbr simulate env`.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::Sandbox;

const APPLICATION: &str = "
agents: {max_episode_steps: 2, first_threshold: 50, threshold_step: 5, min_threshold: 45}
services: [{name: web}, {name: api}]
";

#[test]
fn an_outside_agent_plays_an_episode_line_by_line_and_mistakes_cost_it_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("app.yaml", APPLICATION);
    let mut command = sandbox.command(&["simulate", "env", "--application", "app.yaml", "--days", "1"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut stdin, mut replies) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |request: &Value| {
        writeln!(stdin, "{request}").unwrap();
        serde_json::from_str::<Value>(&replies.next().unwrap().unwrap()).unwrap()
    };
    let step = |actions: &[u8]| json!({"command": "step", "actions": actions});
    let refusal = |reply: Value| reply["error"].as_str().unwrap().to_owned();
    let thresholds = |reply: &Value| [0, 1].map(|agent| reply["observations"][agent]["threshold"].as_u64().unwrap());
    let reset = json!({"command": "reset", "seed": 7});

    assert!(refusal(ask(&step(&[1, 1]))).contains("reset first"));
    assert_eq!(ask(&reset)["agents"], json!(["web", "api"]));
    assert!(refusal(ask(&step(&[1]))).contains("line 3: there must be one action for each of the 2 agents"));
    assert!(refusal(ask(&step(&[1, 3]))).contains("3 is not an action"));
    let (first, last) = (ask(&step(&[0, 2])), ask(&step(&[0, 1])));
    assert_eq!((thresholds(&first), &first["done"]), ([45, 55], &json!(false)));
    assert_eq!((thresholds(&last), &last["done"]), ([45, 55], &json!(true)));
    assert!((1.0..=100.0).contains(&first["rewards"][1].as_f64().unwrap()));
    ask(&reset);
    assert_eq!(ask(&step(&[0, 2])), first);
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn training_is_reported_beside_agents_that_do_not_learn() {
    let report = Sandbox::new().json(&["simulate", "agents", "--days", "1", "--episodes", "10"]);
    assert_eq!(report["agents"], json!(["frontend", "catalogue", "checkout"]));
    assert_eq!(report["fixed"]["thresholds"], json!([70.0, 70.0, 70.0]));
    assert!(report["trained"]["reward"].is_f64() && report["random"]["reward"].is_f64());
}

#[test]
fn more_services_and_days_than_fit_in_memory_are_refused() {
    let sandbox = Sandbox::new();
    let services: Vec<_> = (0..100).map(|index| json!({"name": format!("s{index}")})).collect();
    sandbox.write("app.json", json!({"services": services}).to_string());
    let error = sandbox.fails(&["simulate", "env", "--application", "app.json", "--days", "101"]);
    assert!(error.contains("over the limit of 10000 service-days"), "{error}");
}

#[test]
fn a_fault_in_an_application_names_the_service() {
    let sandbox = Sandbox::new();
    sandbox.write("app.yaml", APPLICATION.replace("api", "web"));
    assert!(sandbox.fails(&["simulate", "agents", "--application", "app.yaml"]).contains("services[1].name"));
}

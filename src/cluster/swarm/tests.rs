//! States that a swarm of one node cannot be made to show, or only for a moment.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::inventory::Inventory;
use crate::cluster::Observed;
use crate::settings::Config;
use crate::situation::Inelastic;

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

fn template(image: &str) -> Value {
    json!({"ContainerSpec": {"Image": image}, "Resources": {"Limits": {"NanoCPUs": 500_000_000}}})
}

fn service(replicas: u32) -> Value {
    let spec =
        json!({"Name": "web", "TaskTemplate": template("web:1"), "Mode": {"Replicated": {"Replicas": replicas}}});
    json!({"ID": "s", "Version": {"Index": 7}, "Spec": spec})
}

fn task(slot: u32, state: &str, seconds_ago: i64) -> Value {
    let desired = if ["failed", "shutdown"].contains(&state) { "shutdown" } else { "running" };
    let status = json!({"State": state, "Timestamp": NOW - SignedDuration::from_secs(seconds_ago)});
    json!({"ID": format!("t{slot}"), "ServiceID": "s", "Slot": slot, "NodeID": "here", "DesiredState": desired,
        "Status": status, "Spec": template("web:1")})
}

fn observe(service: Value, tasks: &[Value]) -> Observed {
    let (services, tasks) =
        (vec![serde_json::from_value(service).unwrap()], serde_json::from_value(tasks.into()).unwrap());
    let inventory = Inventory { local_node: "here".to_owned(), services, tasks, nodes: Vec::new() };
    inventory.members()[0].outline(&Config::default(), NOW)
}

#[test]
fn a_task_between_two_crashes_is_not_ready_and_one_that_has_recovered_is() {
    let crashes = |slot| [task(slot, "failed", 200), task(slot, "failed", 100)];
    let running = [task(1, "running", 3), task(2, "running", 90), task(3, "running", 3), task(3, "failed", 9)];
    let replicas = observe(service(3), &[&crashes(1)[..], &crashes(2), &running].concat()).situation.replicas;
    assert_eq!((replicas.current, replicas.ready, replicas.crash_looping), (3, Some(2), 1));
}

#[test]
fn an_update_forbids_writing_from_its_first_moment_until_it_has_ended() {
    let tasks = [task(1, "running", 90)];
    let in_state = |state: &str| {
        let mut service = service(1);
        service["UpdateStatus"] = json!({"State": state});
        observe(service, &tasks).doubt.is_some()
    };
    let states = ["updating", "paused", "rollback_started", "rollback_paused", "completed", "rollback_completed"];
    assert_eq!(states.map(in_state), [true, true, true, true, false, false]);
    let mut without_status = service(1);
    without_status["Spec"]["TaskTemplate"] = template("web:2");
    assert!(observe(without_status, &tasks).doubt.is_some() && observe(service(1), &tasks).doubt.is_none());
}

#[test]
fn a_writable_named_volume_marks_a_service_that_keeps_data() {
    let with = |mount: Value| {
        let mut service = service(1);
        service["Spec"]["TaskTemplate"]["ContainerSpec"]["Mounts"] = json!([mount]);
        observe(service, &[]).situation.replicas.inelastic
    };
    assert_eq!(with(json!({"Type": "volume", "Source": "data"})), Some(Inelastic::ReadWriteOnce));
    assert_eq!(with(json!({"Type": "volume", "Source": "data", "ReadOnly": true})), None);
    assert_eq!(with(json!({"Type": "volume"})), None);
}

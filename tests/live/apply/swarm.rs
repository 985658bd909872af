//! Changing a real swarm's services.

use std::time::Duration;

use cbr::cluster::{Source, WriteError, swarm};
use cbr::settings::Config;
use cbr::units::Seconds;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{assert_recorded_rise_and_fall, changes, hurried, moves, rise_and_fall, wait_until_blocked};
use crate::lab::{Load, Swarm, Watching, wait_for, wait_until};
use crate::support::Sandbox;

/// Starts a service from `flags` that are split at spaces.
fn create(swarm: &Swarm, name: &str, replicas: u32, flags: &str) -> String {
    let service = swarm.create(name, replicas, &flags.split(' ').collect::<Vec<_>>());
    swarm.endpoints(&service, replicas as usize);
    service
}

fn applying(swarm: &Swarm, sandbox: &Sandbox) -> Watching {
    hurried(sandbox, &[&swarm.source_args()[..], &["--apply"]].concat())
}

fn update(swarm: &Swarm, service: &str, flags: &str) {
    swarm.service(&["update", "--detach", service].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
}

fn leases(swarm: &Swarm, service: &str) -> usize {
    let name = format!("cbr-lease-{}", swarm.inspect(service)["ID"].as_str().unwrap());
    swarm.get("/configs", &json!({"name": [name]})).as_array().unwrap().len()
}

#[test]
fn a_service_under_load_grows_and_shrinks_and_only_its_count_changes() {
    let (swarm, sandbox) = (Swarm::join(), Sandbox::new());
    let ours = "-l cbr.apply=true -l cbr.min=2 -l cbr.max=6 --reserve-cpu 0.04";
    let others = "-e A=b --container-label c=d --sysctl net.core.somaxconn=512 --ulimit nofile=4096 --cap-drop ALL \
        --read-only --mount type=tmpfs,dst=/tmp,tmpfs-size=1000000 --update-order start-first --rollback-delay 7s";
    let web = create(&swarm, "web", 2, &format!("{ours} {others}"));
    let (spec, tasks) = (swarm.inspect(&web)["Spec"].take(), swarm.running(&web));
    let _watch = applying(&swarm, &sandbox);

    rise_and_fall(|| {
        let (mut now, running) = (swarm.inspect(&web)["Spec"].take(), swarm.running(&web));
        let count = std::mem::replace(&mut now["Mode"]["Replicated"]["Replicas"], 2.into()).as_u64().unwrap();
        assert_eq!(now, spec);
        // A shrink takes the tasks in the highest slots.
        assert!(tasks.keys().all(|task| running.contains_key(task)), "{tasks:?} became {running:?}");
        (count, running.into_values().collect())
    });
    assert_recorded_rise_and_fall(&sandbox, &web);
}

#[test]
fn each_of_the_simulators_scalers_grows_a_busy_service_in_its_own_way() {
    let swarm = Swarm::join();
    // At 15 requests a second, a task uses several times its reservation.
    let expected = [("step", 2..=2), ("proportional", 3..=3), ("fuzzy", 2..=3)];
    let running = expected.each_ref().map(|(policy, _)| {
        let labels = format!("-l cbr.apply=true -l cbr.max=3 -l policy={policy} --reserve-cpu 0.005");
        let (service, load, sandbox) =
            (create(&swarm, policy, 1, &labels), Load::start(Duration::from_mins(4)), Sandbox::new());
        load.aim(15.0, swarm.endpoints(&service, 1));
        let flags = ["--apply", "--policy", policy, "-l", &format!("policy={policy}")];
        (Watching::start(&sandbox, &[&swarm.source_args()[..], &flags].concat()), service, sandbox, load)
    });
    for ((policy, counts), (_, service, sandbox, _)) in expected.iter().zip(&running) {
        let first = wait_for(policy, || changes(sandbox, service).into_iter().next().ok_or_else(String::new));
        assert!(first["policy"] == *policy && counts.contains(&first["to"].as_u64().unwrap()), "{first}");
        assert!(swarm.count(service) >= *counts.start());
    }
}

#[test]
fn nothing_is_written_without_the_flag_or_without_the_label() {
    let (swarm, sandbox) = (Swarm::join(), Sandbox::new());
    let willing = create(&swarm, "willing", 1, "-l cbr.min=2 -l cbr.apply=true");
    let others = [("silent", "-l cbr.min=2"), ("unwilling", "-l cbr.min=2 -l cbr.apply=false")];
    let others = others.map(|(name, flags)| create(&swarm, name, 1, flags));
    let state = |service: &String| (swarm.inspect(service), leases(&swarm, service));
    let before = (state(&willing), others.each_ref().map(state));
    let advise_all = |watch: &Watching, services: &[String]| {
        for service in services {
            watch.advice(service, "a call for more", |advice| advice["action"] == "scale-up");
        }
        watch.wait_rounds(3);
    };

    advise_all(&hurried(&sandbox, &swarm.source_args()), std::slice::from_ref(&willing));
    assert_eq!(state(&willing), before.0);

    let mut watch = applying(&swarm, &sandbox);
    advise_all(&watch, &others);
    wait_until("the willing one to grow", || swarm.count(&willing) == 2);
    assert_eq!((others.each_ref().map(state), leases(&swarm, &willing)), (before.1, 1));
    assert!(watch.process.stop().success());
    assert_eq!(leases(&swarm, &willing), 0);
}

#[test]
fn a_paused_update_is_not_resumed_and_a_count_that_keeps_being_reset_is_left() {
    let (swarm, sandbox) = (Swarm::join(), Sandbox::new());
    let web = create(&swarm, "web", 2, "-l cbr.apply=true --restart-condition none --update-delay 1h");
    let update_state = || swarm.inspect(&web)["UpdateStatus"]["State"].take();
    update(&swarm, &web, "--label-add cbr.min=3 --entrypoint /absent");
    let watch = applying(&swarm, &sandbox);
    wait_until("the update to fail", || update_state() == "paused");
    watch.advice(&web, "a call for more", |advice| advice["action"] == "scale-up");
    wait_until_blocked(&watch, &web, "doubt");
    watch.wait_rounds(3);
    assert_eq!((swarm.count(&web), update_state()), (2, "paused".into()));

    update(&swarm, &web, "--entrypoint /lab-service --restart-condition any --update-delay 0s --update-monitor 1s");
    for _ in 0..2 {
        wait_until("growth", || swarm.count(&web) == 3);
        update(&swarm, &web, "--replicas 2");
    }
    wait_until_blocked(&watch, &web, "reverted");
    watch.wait_rounds(4);
    assert_eq!((swarm.count(&web), moves(&sandbox, &web)), (2, vec![(2, 3); 2]));
}

#[test]
fn a_second_advisor_waits_until_the_first_has_died() {
    let (swarm, sandboxes) = (Swarm::join(), [(); 2].map(|()| Sandbox::new()));
    let web = create(&swarm, "web", 1, "-l cbr.apply=true");
    let start = |sandbox: &Sandbox, count: u32| {
        sandbox.write("bounds.yaml", format!("defaults: {{min: {count}, max: {count}}}"));
        let flags = ["--apply", "--apply-cooldown", "1s", "--config", "bounds.yaml"];
        Watching::start(sandbox, &[&swarm.source_args()[..], &flags].concat())
    };
    let first = start(&sandboxes[0], 2);
    wait_until("the first one's count", || swarm.count(&web) == 2);
    let second = start(&sandboxes[1], 3);
    wait_until_blocked(&second, &web, "other-advisor");
    // Longer than a lease lasts without a renewal.
    first.wait_rounds(33);
    assert_eq!(swarm.count(&web), 2);

    first.process.signal(Signal::KILL);
    wait_until("the second to take over", || moves(&sandboxes[1], &web) == [(2, 3)]);
    assert_eq!((swarm.count(&web), moves(&sandboxes[0], &web)), (3, vec![(1, 2)]));
}

#[test]
fn a_write_over_a_change_that_was_not_observed_is_a_conflict() {
    let swarm = Swarm::join();
    let web = create(&swarm, "web", 0, "-l team=a");
    let (host, stack) = (Some(swarm.host.clone()), Some(swarm.stack.clone()));
    let options = swarm::Options { host, stack, selector: None, timeout: Seconds(120.0) };
    let mut source = swarm::Swarm::connect(&options, None, Config::default()).unwrap();
    let (writer, stale) = (source.writer().unwrap(), source.declared().unwrap().remove(0).version);
    update(&swarm, &web, "--label-add team=b");

    assert_eq!((writer.scale(&stale, 1), swarm.count(&web)), (Err(WriteError::Conflict), 0));
    let fresh = source.round().workloads.remove(0).version;
    assert_eq!((writer.scale(&fresh, 1), swarm.count(&web)), (Ok(()), 1));
    assert_eq!(swarm.inspect(&web)["Spec"]["Labels"]["team"], Value::from("b"));
}

//! Reading a real swarm.

use std::time::Duration;

use serde_json::{Value, json};

use crate::lab::prometheus::Server;
use crate::lab::{Load, Swarm, Watching, wait_for};
use crate::support::Sandbox;

/// Waits for a snapshot of `service` that `holds`.
#[track_caller]
fn snapshot(swarm: &Swarm, service: &str, flags: &[&str], holds: impl Fn(&Value) -> bool) -> Value {
    let sandbox = Sandbox::new();
    wait_for(service, || {
        let situation = sandbox.json(&[&["snapshot", service], &swarm.source_args()[..], flags].concat());
        if holds(&situation) { Ok(situation) } else { Err(situation.to_string()) }
    })
}

/// Whether `doctor` passes, and the status and detail of each of `subjects`.
fn doctor<const N: usize>(swarm: &Swarm, flags: &[&str], subjects: [&str; N]) -> (bool, [String; N]) {
    let output = Sandbox::new().run(&[&["doctor", "-o", "json"], &swarm.source_args()[..], flags].concat(), "");
    let findings: Vec<Value> = serde_json::from_slice(&output.stdout).unwrap();
    let about = |subject| {
        let finding = findings.iter().find(|finding| finding["subject"] == subject);
        finding
            .map(|finding| format!("{}: {}", finding["status"], finding["detail"]).replace('"', ""))
            .unwrap_or_default()
    };
    (output.status.success(), subjects.map(about))
}

#[test]
fn a_loaded_service_is_measured_by_the_engine_and_its_labels_are_its_settings() {
    let swarm = Swarm::join();
    let flags = "--reserve-cpu 0.05 --limit-cpu 0.5 --limit-memory 64M -l cbr.max=9 -l cbr.sla=p99=250ms -e KEY=s3cret";
    let web = swarm.create("web", 2, &flags.split(' ').collect::<Vec<_>>());
    let load = Load::start(Duration::from_mins(4));
    load.aim(30.0, swarm.endpoints(&web, 2));

    let is_busy = |situation: &Value| situation["container"]["utilization"]["cpu"].as_f64() > Some(20.0);
    let situation = snapshot(&swarm, &web, &[], is_busy);
    assert_eq!(situation["replicas"], json!({"current": 2, "ready": 2, "max": 9}));
    assert_eq!(situation["container"]["resources"], json!({"cpu": "50m", "memory": "64Mi"}));
    assert!(situation["container"]["utilization"]["cpu"].as_f64() < Some(300.0), "{situation}");
    assert!(situation["load"]["packets_per_minute"].as_f64() > Some(1000.0), "{situation}");
    assert!(situation["container"]["throttled"].is_number() && situation["node"]["resources"].is_object());
    assert_eq!(situation["services"][0]["slas"][0]["kind"], "latency");
    assert!(!situation.to_string().contains("s3cret"));

    assert_eq!(doctor(&swarm, &[], ["workloads", &web]), (true, ["found: 1 service".to_owned(), String::new()]));
    assert!(!doctor(&swarm, &["-l", "cbr.max!=9"], []).0);
}

#[test]
fn services_that_cannot_be_scaled_are_left_alone_with_the_reason() {
    let swarm = Swarm::join();
    let wishes = ["-l", "cbr.apply=true", "-l", "cbr.min=3", "-l", "cbr.elastic=true"];
    let [global, job] = ["global", "replicated-job"]
        .map(|mode| swarm.create_with(mode, &[&["--mode", mode], &wishes[..]].concat(), &["pause"]));
    let misspelt = swarm.create("misspelt", 1, &[&wishes[..], &["-l", "cbr.pasued=true"]].concat());
    let misplaced = swarm.create("misplaced", 0, &["--container-label", "cbr.apply=true"]);
    let huge = swarm.create("huge", 2, &["--reserve-cpu", "4000"]);
    let crashing = swarm.create_with("crashing", &["--restart-delay", "1s"], &["no-such-command"]);

    let waiting = snapshot(&swarm, &huge, &[], |situation| situation["replicas"]["unschedulable"] == 2);
    assert_eq!(waiting["pending"].as_array().unwrap().len(), 2);
    assert_eq!(snapshot(&swarm, &crashing, &[], |it| it["replicas"]["crash_looping"] == 1)["replicas"]["ready"], 0);
    swarm.service(&["rm", &crashing]);

    let sandbox = Sandbox::new();
    let watch = Watching::start(&sandbox, &[&swarm.source_args()[..], &["--apply"]].concat());
    for (service, why) in [(&global, "it is a global service"), (&job, "it is a job")] {
        let advice = watch.advice(service, why, |advice| advice["reasons"][0]["code"] == "not-elastic");
        assert!(advice["action"] == "hold" && advice["reasons"].to_string().contains(why), "{advice}");
    }
    watch.wait_rounds(2);
    assert!(watch.get(&format!("/advice/{misspelt}")).1.contains("did you mean `paused`"));
    assert_eq!((swarm.count(&misspelt), watch.metric("cbr_changes_total")), (1, Some(0.0)));

    let (passes, [global, misspelt, misplaced]) = doctor(&swarm, &[], [&global, &misspelt, &misplaced]);
    assert!(!passes && misspelt.starts_with("failed: labels, in cbr.pasued"), "{misspelt}");
    assert!(global.starts_with("found: left alone") && misplaced.contains("a label of its containers"), "{misplaced}");
}

#[test]
fn a_watch_holds_while_the_engine_is_away_and_recovers_by_itself() {
    let (swarm, sandbox) = (Swarm::join(), Sandbox::new());
    let web = swarm.create("web", 1, &["--reserve-cpu", "0.05"]);
    // The sandbox's DOCKER_HOST names this link, so the engine can go away without being stopped.
    let link = sandbox.dir().join("docker.sock");
    let watch = Watching::start(&sandbox, &["--source", "swarm", "-n", &swarm.stack]);
    for _ in 0..2 {
        watch.refusal(&web, "cannot read the swarm");
        assert_eq!((watch.get("/healthz").0, watch.metric("cbr_recommended_replicas")), (200, None));
        std::os::unix::fs::symlink(swarm.host.trim_start_matches("unix://"), &link).unwrap();
        watch.advice(&web, "advice", |advice| advice["replicas"]["current"] == 1);
        std::fs::remove_file(&link).unwrap();
    }
}

/// cAdvisor itself cannot be installed here, so its series are written into a real Prometheus for the real tasks.
#[test]
fn cadvisors_series_come_before_the_engines_stats_and_an_outage_blinds() {
    let (swarm, mut prometheus) = (Swarm::join(), Server::start());
    let [web, unseen] = ["web", "unseen"].map(|name| swarm.create(name, 1, &["--reserve-cpu", "0.05"]));
    swarm.endpoints(&web, 1);
    let task = swarm.running(&web).into_keys().next().unwrap();
    prometheus.backfill_present(|tape| {
        for (name, cores) in [(task.clone(), 0.04), (format!("{web}.1.ended"), 0.9)] {
            let labels = format!("container_label_com_docker_swarm_service_name={web} name={name}");
            tape.counter(&format!("container_cpu_usage_seconds_total {labels}"), |_| cores);
        }
    });
    let url = prometheus.url();
    let flags = ["--prometheus", &url, "--prometheus-window", "31s"];
    let cpu = |service: &String| {
        let measured = snapshot(&swarm, service, &flags, |it| it["container"]["utilization"]["cpu"].is_number());
        measured["container"]["utilization"]["cpu"].as_f64().unwrap()
    };
    let [by_engine, by_cadvisor] = [&unseen, &web].map(cpu);
    assert!(by_engine < 20.0 && (by_cadvisor - 80.0).abs() < 0.1, "{by_engine} and {by_cadvisor}");
    assert!(doctor(&swarm, &flags, []).0);

    prometheus.stop();
    let blind = snapshot(&swarm, &unseen, &flags, |_| true);
    assert!(blind["container"]["usage"].is_null() && blind["gaps"].to_string().contains(&url), "{blind}");
}

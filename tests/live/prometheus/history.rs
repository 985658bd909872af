//! Histories read from a real Prometheus.

use cbr::history::History;
use cbr::prometheus::history::{Archive, Listed, Period};
use cbr::prometheus::{Orchestrator, Prometheus, PrometheusSettings};
use cbr::situation::{BoundSource, Inelastic, SlaState};
use cbr::units::Seconds;

use super::fleet::{App, DAY};
use super::presets::{PRESETS, every_preset};
use super::{assert_near, fill, minute, settings};
use crate::lab::prometheus::{Options, Server, Tape};

/// Every workload's history from minute 10, under an SLA of p90=250ms and any further `yaml`.
fn histories(server: &Server, orchestrator: Orchestrator, minutes: usize, yaml: &str) -> Vec<History> {
    let prometheus = Prometheus::new(&PrometheusSettings::at(&server.url()), orchestrator).unwrap();
    let period = Period::new(minute(9), minute(minutes - 1), Seconds(60.0)).unwrap();
    let archive = Archive::open(&prometheus, period, "").unwrap();
    let fetch = |mut workload: Listed| {
        workload.target.settings = workload.target.settings.or(settings(&format!("sla: p90=250ms\n{yaml}")));
        archive.fetch(&workload, period).unwrap()
    };
    archive.workloads(None).unwrap().into_iter().map(fetch).collect()
}

/// One hour of a Kubernetes cluster.
fn one_hour(yaml: &str, record: impl Fn(&mut Tape)) -> Vec<History> {
    let server = Server::start();
    fill(&server, 60, record);
    histories(&server, Orchestrator::Kubernetes, 60, yaml)
}

fn at(history: &History, when: usize) -> cbr::history::Sample {
    *history.samples().iter().find(|sample| sample.time == minute(when)).unwrap()
}

/// A Deployment in `shop` with one ReplicaSet, `NAME-rs`.
fn deployment(tape: &mut Tape, name: &str, replicas: impl Fn(usize) -> f64 + Copy) {
    tape.gauge(&format!("kube_deployment_spec_replicas namespace=shop deployment={name}"), replicas);
    tape.gauge(&format!("kube_deployment_status_replicas_ready namespace=shop deployment={name}"), replicas);
    replica_set(tape, &format!("{name}-rs"), "Deployment", name);
}

fn replica_set(tape: &mut Tape, name: &str, kind: &str, owner: &str) {
    tape.gauge(
        &format!("kube_replicaset_owner namespace=shop replicaset={name} owner_kind={kind} owner_name={owner}"),
        |_| 1.0,
    );
}

/// A pod of `owner`, written `Kind/name`, whose container `app` uses `cores` while it runs.
fn pod(tape: &mut Tape, name: &str, owner: &str, cores: impl Fn(usize) -> Option<f64>) {
    let (kind, owner) = owner.split_once('/').unwrap();
    for job in ["a", "b"] {
        let series = format!("kube_pod_owner job={job} namespace=shop pod={name} owner_kind={kind} owner_name={owner}");
        tape.gauge(&series, |minute| cores(minute).map(|_| 1.0));
    }
    container(tape, name, "app", Some(1.0), cores);
}

fn container(tape: &mut Tape, pod: &str, name: &str, request: Option<f64>, cores: impl Fn(usize) -> Option<f64>) {
    let labels = format!("namespace=shop pod={pod} container={name}");
    tape.counter(&format!("container_cpu_usage_seconds_total {labels}"), &cores);
    tape.gauge(&format!("kube_pod_container_resource_requests {labels} resource=cpu"), |minute| {
        cores(minute).and(request)
    });
}

#[test]
fn every_preset_has_a_history() {
    let found = one_hour("", |tape| {
        every_preset(tape);
        for (name, _) in PRESETS {
            deployment(tape, name, |_| 2.0);
            (0..2)
                .for_each(|slot| pod(tape, &format!("{name}-{slot}"), &format!("ReplicaSet/{name}-rs"), |_| Some(0.4)));
        }
    });
    assert_eq!(found.len(), PRESETS.len());
    for history in &found {
        let sample = at(history, 30);
        assert_near(sample.requests_per_second.unwrap().0, 100.0);
        assert_near(sample.error_rate.unwrap().0, 0.05);
        assert_near(sample.latency.unwrap().0, 0.375);
        assert_near(sample.violation_rate.unwrap().0, 0.2);
    }
}

#[test]
fn pods_are_found_by_owner_even_when_deleted_and_a_rollout_is_marked_without_its_surge() {
    let found = one_hour("", |tape| {
        deployment(tape, "api", |_| 1.0);
        deployment(tape, "api-worker", |_| 1.0);
        replica_set(tape, "api-old", "Deployment", "api");
        pod(tape, "api-old-x", "ReplicaSet/api-old", |minute| (minute < 33).then_some(0.2));
        pod(tape, "api-rs-x", "ReplicaSet/api-rs", |minute| (minute >= 30).then_some(0.3));
        pod(tape, "api-worker-rs-x", "ReplicaSet/api-worker-rs", |_| Some(0.9));
        pod(tape, "api-migrate-x", "Job/api-migrate", |_| Some(4.0));
    });
    let names: Vec<_> = found.iter().map(|history| history.workload().name).collect();
    assert_eq!(names, ["shop/api", "shop/api-worker"]);
    let [before, during, after] = [20, 32, 50].map(|minute| at(&found[0], minute));
    assert_near(before.cpu.unwrap().0, 200.0);
    assert_near(after.cpu.unwrap().0, 300.0);
    assert_eq!([before, during, after].map(|sample| sample.rolling_out), [false, true, false]);
    assert_eq!(during.replicas, Some(1));
}

#[test]
fn the_tightest_container_is_named_beside_a_roomy_one_and_one_without_requests() {
    let found = one_hour("", |tape| {
        deployment(tape, "api", |_| 1.0);
        pod(tape, "api-x", "ReplicaSet/api-rs", |_| Some(0.2));
        container(tape, "api-x", "proxy", Some(0.1), |_| Some(0.095));
        container(tape, "api-x", "logs", None, |_| Some(2.0));
        container(tape, "api-x", "init", Some(0.1), |minute| (minute < 20).then_some(1.0));
    });
    let container = found[0].situation(&at(&found[0], 30)).unwrap().container;
    assert_eq!(container.name.as_deref(), Some("proxy"));
    assert_near(container.cpu_percent().unwrap().0, 95.0);
}

#[test]
fn start_up_cpu_an_unscraped_pod_and_the_nodes_packets_do_not_distort_use() {
    let found = one_hour("", |tape| {
        deployment(tape, "api", |minute| if minute < 20 { 2.0 } else { 3.0 });
        pod(tape, "api-0", "ReplicaSet/api-rs", |_| Some(0.3));
        pod(tape, "api-1", "ReplicaSet/api-rs", |minute| (minute < 40).then_some(0.3));
        pod(tape, "api-2", "ReplicaSet/api-rs", |minute| (minute >= 20).then_some(if minute < 22 { 4.0 } else { 0.3 }));
        tape.gauge("kube_pod_info namespace=shop pod=api-0 host_network=true", |_| 1.0);
        tape.counter("container_network_receive_packets_total namespace=shop pod=api-0", |_| 1e5);
    });
    for sample in found[0].samples() {
        assert!((250.0..301.0).contains(&sample.cpu.unwrap().0), "{sample:?}");
        assert_eq!(sample.packets_per_minute, None);
    }
}

#[test]
fn glitches_and_failed_scrapes_leave_holes_rather_than_false_load() {
    let found = one_hour("queries: {backlog: 'queue{name=\"$workload\"}', errors: 'sum(oops[)'}", |tape| {
        deployment(tape, "api", |_| 1.0);
        pod(tape, "api-0", "ReplicaSet/api-rs", |_| Some(0.3));
        let labels = "job=pods namespace=shop pod=api-0";
        tape.counter(
            &format!("http_server_requests_seconds_count {labels}"),
            |minute| if minute == 20 { 790.0 } else { 0.31 },
        );
        tape.gauge(&format!("up {labels}"), |minute| f64::from(minute != 40));
        tape.gauge("queue name=api", |minute| if minute == 30 { f64::NAN } else { 5.0 });
    });
    let history = &found[0];
    assert!(history.samples().iter().filter_map(|sample| sample.requests_per_second).all(|rate| rate.0 < 1.0));
    assert_eq!([20, 30, 40].map(|minute| at(history, minute).requests_per_second.is_some()), [false, true, false]);
    assert_eq!([29, 30].map(|minute| at(history, minute).backlog.map(|backlog| backlog.0)), [Some(5.0), None]);
    let gaps = &history.template.gaps;
    assert!(
        gaps[0].starts_with("no errors: its custom query was rejected") && gaps[1].contains("no histogram buckets"),
        "{gaps:?}"
    );
}

#[test]
fn rates_beside_an_outage_are_withheld_rather_than_read_low() {
    let server = Server::start();
    server.backfill(minute(59).as_second(), 30, 119, |tape| {
        deployment(tape, "api", |_| 1.0);
        let scraped = |step| !(50..71).contains(&step);
        pod(tape, "api-0", "ReplicaSet/api-rs", |step| scraped(step).then_some(0.3));
        tape.counter("http_server_requests_seconds_count namespace=shop pod=api-0", |step| {
            scraped(step).then_some(50.0)
        });
    });
    let history = &histories(&server, Orchestrator::Kubernetes, 60, "")[0];
    let rates: Vec<_> = history.samples().iter().filter_map(|sample| sample.requests_per_second).collect();
    assert!(rates.len() > 30 && rates.iter().all(|rate| (rate.0 - 50.0).abs() < 1.0), "{rates:?}");
}

#[test]
fn stateful_sets_rollouts_and_autoscalers_are_recognized() {
    let found = one_hour("", |tape| {
        replica_set(tape, "argo-1", "Rollout", "argo");
        pod(tape, "argo-1-x", "ReplicaSet/argo-1", |_| Some(0.3));
        tape.gauge("kube_replicaset_spec_replicas namespace=shop replicaset=argo-1", |_| 4.0);
        let hpa = "namespace=shop horizontalpodautoscaler=auto";
        tape.gauge(&format!("kube_horizontalpodautoscaler_info {hpa} scaletargetref_name=argo"), |_| 1.0);
        tape.gauge(&format!("kube_horizontalpodautoscaler_spec_min_replicas {hpa}"), |_| 3.0);
        let (hpa, namesake) = ("namespace=shop horizontalpodautoscaler=other", "scaletargetref_kind=Deployment");
        tape.gauge(&format!("kube_horizontalpodautoscaler_info {hpa} {namesake} scaletargetref_name=db"), |_| 1.0);
        tape.gauge(&format!("kube_horizontalpodautoscaler_spec_min_replicas {hpa}"), |_| 5.0);
        pod(tape, "db-0", "StatefulSet/db", |_| Some(0.3));
        tape.gauge("kube_statefulset_replicas namespace=shop statefulset=db", |_| 1.0);
        let updated = "kube_statefulset_status_replicas_updated namespace=shop statefulset=db";
        tape.gauge(updated, |minute| f64::from(minute != 30));
    });
    let [argo, db] = [0, 1].map(|index| found[index].situation(&at(&found[index], 30)).unwrap().replicas);
    assert_eq!((argo.current, argo.min, argo.min_source), (4, Some(3), BoundSource::Hpa));
    assert_eq!((db.current, db.inelastic, db.rolling_out), (1, Some(Inelastic::StatefulSet), true));
    assert_eq!((db.min, db.autoscaler), (None, None));
}

#[test]
fn singletons_and_an_operators_deployments_are_not_elastic() {
    let found = one_hour("", |tape| {
        for name in ["disk", "owned", "plain", "recreated", "shared"] {
            deployment(tape, name, |_| 1.0);
            pod(tape, &format!("{name}-0"), &format!("ReplicaSet/{name}-rs"), |_| Some(0.3));
            let labels = format!("namespace=shop deployment={name}");
            let owner = if name == "owned" { "owner_kind=Kafka owner_name=bus" } else { "" };
            tape.gauge(&format!("kube_deployment_owner {labels} {owner}"), |_| 1.0);
            let surge = format!("kube_deployment_spec_strategy_rollingupdate_max_surge {labels}");
            tape.gauge(&surge, |_| (name != "recreated").then_some(0.0));
        }
        for (name, modes) in [("disk", &["ReadWriteOnce"][..]), ("shared", &["ReadWriteOnce", "ReadWriteMany"])] {
            let claim = format!("namespace=shop persistentvolumeclaim={name}");
            tape.gauge(&format!("kube_pod_spec_volumes_persistentvolumeclaims_info {claim} pod={name}-0"), |_| 1.0);
            for mode in modes {
                tape.gauge(&format!("kube_persistentvolumeclaim_access_mode {claim} access_mode={mode}"), |_| 1.0);
            }
        }
    });
    assert_eq!(
        found.iter().map(|history| history.template.replicas.inelastic).collect::<Vec<_>>(),
        [Some(Inelastic::ReadWriteOnce), Some(Inelastic::OperatorOwned), None, Some(Inelastic::Recreate), None]
    );
}

#[test]
fn a_queues_age_is_judged_against_its_sla() {
    let found = one_hour("queries: {queue-age: oldest_seconds}", |tape| {
        deployment(tape, "worker", |_| 1.0);
        pod(tape, "worker-0", "ReplicaSet/worker-rs", |_| Some(0.3));
        tape.gauge("oldest_seconds", |minute| 2.0 * minute as f64);
        let annotated = "kube_deployment_annotations namespace=shop deployment=worker annotation_cbr_sla=queue-age=1m";
        tape.gauge(annotated, |_| 1.0);
    });
    let states = [15, 45].map(|minute| found[0].situation(&at(&found[0], minute)).unwrap().sla_state());
    assert_eq!(states, [Some(SlaState::Green), Some(SlaState::Red)]);
}

#[test]
fn exported_annotations_are_settings_and_a_misspelt_one_stops_learning() {
    let found = one_hour("", |tape| {
        for (name, annotation) in [("api", "sla=p50=1s annotation_cbr_time_zone=Asia/Tokyo"), ("web", "laern=false")] {
            deployment(tape, name, |_| 1.0);
            pod(tape, &format!("{name}-0"), &format!("ReplicaSet/{name}-rs"), |_| Some(0.3));
            let series =
                format!("kube_deployment_annotations namespace=shop deployment={name} annotation_cbr_{annotation}");
            tape.gauge(&series, |_| 1.0);
        }
    });
    assert_eq!(found[0].settings, settings("{sla: p50=1s, time_zone: Asia/Tokyo}"));
    assert_eq!(found[1].settings.learn, Some(false));
    assert!(found[1].template.gaps[0].contains("cbr.laern"), "{:?}", found[1].template.gaps);
}

#[test]
fn a_swarm_service_is_counted_from_its_tasks() {
    let server = Server::start();
    fill(&server, 60, |tape| {
        for (slot, image, life) in [(1, "v1", 0..48), (2, "v1", 0..30), (3, "v2", 45..60)] {
            let task =
                format!("container_label_com_docker_swarm_service_name=shop_api name=shop_api.{slot}.x image={image}");
            let alive = |value: f64| {
                let life = life.clone();
                move |minute| life.contains(&minute).then_some(value)
            };
            tape.counter(&format!("container_cpu_usage_seconds_total {task}"), alive(0.2));
            tape.gauge(&format!("container_spec_cpu_quota {task}"), alive(50_000.0));
            tape.gauge(&format!("container_spec_cpu_period {task}"), alive(100_000.0));
        }
        let global = "container_label_com_docker_swarm_service_name=shop_logs name=shop_logs.k3n0de.x";
        tape.counter(&format!("container_cpu_usage_seconds_total {global}"), |_| 0.1);
    });
    let found = histories(&server, Orchestrator::Swarm, 60, "");
    assert_eq!([0, 1].map(|index| found[index].template.replicas.inelastic), [None, Some(Inelastic::Global)]);
    let history = &found[0];
    let situations = [20, 31, 47].map(|minute| history.situation(&at(history, minute)).unwrap());
    assert_eq!(situations[0].workload, "shop_api");
    assert_near(situations[0].container.cpu_percent().unwrap().0, 40.0);
    assert_eq!(
        situations.map(|now| (now.replicas.current, now.replicas.rolling_out)),
        [(2, false), (1, false), (2, true)]
    );
}

#[test]
fn eight_days_come_whole_past_the_limits_on_points_and_samples() {
    let server = Server::with(Options { flags: vec!["--query.max-samples=20000".into()], ..Options::default() });
    let app = App::new("shop", "api", 300.0, None);
    fill(&server, 8 * DAY, |tape| app.record(tape));
    let history = &histories(&server, Orchestrator::Kubernetes, 8 * DAY, "")[0];
    assert!(server.own_metric(r#"prometheus_http_requests_total{code="422""#) > 0.0, "no query was too large");
    assert_eq!(history.samples().len(), 8 * DAY - 10);
    for (index, sample) in history.samples().iter().enumerate() {
        assert_eq!(sample.replicas, Some(app.replicas(index + 10)));
        assert!((sample.requests_per_second.unwrap().0 / app.load(index + 10) - 1.0).abs() < 0.12, "{sample:?}");
        assert!(sample.latency.is_some() && (sample.cpu.is_some() || index % (3 * DAY) > 3 * DAY - 15), "{sample:?}");
    }
}

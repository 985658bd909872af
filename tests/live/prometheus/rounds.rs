//! Live rounds against a real Prometheus.

use cbr::prometheus::{Error, Missing, Orchestrator, Pod, Prometheus, PrometheusSettings, Round, Status, Target};
use cbr::settings::WorkloadSettings;
use cbr::situation::{Situation, SlaState};
use cbr::units::{Amount, Seconds};

use super::presets::{ISTIO, MICROMETER, NGINX, PRESETS, TRAEFIK, cpu, every_preset};
use super::{assert_near, settings, wait};
use crate::lab::prometheus::Server;

fn connect(server: &Server) -> Prometheus {
    Prometheus::new(&PrometheusSettings::at(&server.url()), Orchestrator::Kubernetes).unwrap()
}

/// `shop/NAME` with the pods `NAME-0` and `NAME-1`, a Service of its name, and an SLA of p90=250ms.
fn target(name: &str) -> Target {
    let pods = (0..2).map(|slot| Pod { name: format!("{name}-{slot}"), ready: true }).collect();
    let (namespace, services) = ("shop".to_owned(), vec![name.to_owned()]);
    Target { namespace, name: name.to_owned(), pods, services, settings: settings("sla: p90=250ms") }
}

fn round_of(prometheus: &Prometheus, targets: &[Target]) -> Round {
    wait(prometheus.round(None, targets)).unwrap()
}

fn cores(round: &Round, pod: &str) -> Vec<(String, f64)> {
    let containers = round.pod("shop", pod).into_iter().flat_map(|pod| &pod.containers);
    let mut cores: Vec<_> = containers.filter_map(|c| Some((c.name.clone(), c.cpu?.0.round() / 1000.0))).collect();
    cores.sort_by(|a, b| a.0.cmp(&b.0));
    cores
}

#[test]
fn every_preset_is_detected_and_counts_only_its_workloads_own_requests() {
    let server = Server::start();
    server.backfill_present(every_preset);
    let targets = PRESETS.map(|(name, _)| target(name));
    for namespace in [None, Some("shop")] {
        let round = wait(connect(&server).round(namespace, &targets)).unwrap();
        for ((name, preset), traffic) in PRESETS.iter().zip(round.traffic) {
            assert_eq!(traffic.source, Some(*preset), "{name}: {traffic:?}");
            assert_near(traffic.requests_per_second.unwrap().0, 100.0);
            assert_near(traffic.error_rate.unwrap().0, 0.05);
            assert_near(traffic.latency.unwrap().0, 0.375);
            assert_near(traffic.violation_rate.unwrap().0, 0.2);
            assert!(traffic.age.unwrap() <= Seconds(15.0));
        }
    }
}

#[test]
fn pod_cgroups_second_scrapes_and_dead_containers_do_not_double_usage() {
    let server = Server::start();
    server.backfill_present(|tape| {
        for job in ["job=kubelet", "job=cadvisor"] {
            let pod = format!("{job} namespace=shop pod=api-0");
            for (container, cores) in
                [("container=app id=1", 0.4), ("container=proxy", 0.1), ("container=POD", 0.001), ("", 0.5)]
            {
                cpu(tape, &format!("{pod} {container}"), cores);
            }
            let dead = format!("container_cpu_usage_seconds_total {pod} container=app id=0");
            tape.counter(&dead, |step| (step < 59).then_some(0.3));
            tape.gauge(&format!("container_memory_working_set_bytes {pod} container=app"), |_| 3e8);
            tape.counter(&format!("container_cpu_cfs_periods_total {pod} container=app"), |_| 10.0);
            tape.counter(&format!("container_cpu_cfs_throttled_periods_total {pod} container=app"), |_| 2.5);
            for interface in ["eth0", "eth1"] {
                tape.counter(&format!("container_network_receive_packets_total {pod} interface={interface}"), |_| 10.0);
            }
            let mesh = "reporter=destination destination_workload_namespace=shop destination_workload=api";
            ISTIO.record(tape, &format!("{job} instance={job} pod=api-0 {mesh}"), 60.0);
            ISTIO.record(tape, &format!("{job} instance={job} pod=api-1 {mesh}"), 40.0);
        }
    });
    let round = round_of(&connect(&server), &[target("api")]);
    assert_eq!(cores(&round, "api-0"), [("app".to_owned(), 0.4), ("proxy".to_owned(), 0.1)]);
    let pod = round.pod("shop", "api-0").unwrap();
    let app = pod.containers.iter().find(|container| container.name == "app").unwrap();
    assert_near(app.memory.unwrap().0, 3e8);
    assert_near(app.throttled.unwrap().0, 0.25);
    assert_near(pod.packets_per_minute.unwrap().0, 1200.0);
    assert_near(round.traffic[0].requests_per_second.clone().unwrap().0, 100.0);
}

#[test]
fn exported_labels_are_found_and_absent_packets_stay_unknown() {
    let server = Server::start();
    let labels = "namespace=monitoring pod=cadvisor-x container=cadvisor exported_namespace=shop exported_pod=api-0";
    server.backfill_present(|tape| {
        cpu(tape, &format!("{labels} exported_container=app"), 0.4);
        cpu(tape, labels, 0.4);
    });
    let round = wait(connect(&server).round(Some("shop"), &[target("api")])).unwrap();
    assert_eq!(cores(&round, "api-0"), [("app".to_owned(), 0.4)]);
    assert_eq!(round.pod("shop", "api-0").unwrap().packets_per_minute, None);
}

#[test]
fn series_that_have_ended_but_are_still_visible_are_not_believed() {
    let server = Server::start();
    server.backfill_present(|tape| {
        tape.steps = 0..50;
        cpu(tape, "namespace=shop pod=api-0 container=app", 0.4);
        MICROMETER.record(tape, "namespace=shop pod=api-0", 50.0);
    });
    let round = round_of(&connect(&server), &[target("api")]);
    assert_eq!(round.pod("shop", "api-0"), None);
    assert!(round.gaps[0].starts_with("the newest CPU sample in Prometheus is 2."), "{:?}", round.gaps);
    assert!(matches!(round.traffic[0].requests_per_second, Err(Missing::Stale(_))));
}

#[test]
fn late_or_uneven_samples_do_not_look_like_less_load() {
    let server = Server::start();
    server.backfill(jiff::Timestamp::now().as_second() - 20, 15, 40, |tape| {
        let series = |pod| format!("container_cpu_usage_seconds_total namespace=shop pod={pod} container=app");
        let used = |step: usize| 0.4 * 15.0 * step as f64;
        tape.gauge(&series("api-0"), used);
        tape.gauge(&series("api-1"), |step| (!(30..38).contains(&step)).then(|| used(step)));
        tape.gauge(&series("restarted"), |step| used(step % 38));
    });
    let settings = PrometheusSettings { window: Some(Seconds(120.0)), ..PrometheusSettings::at(&server.url()) };
    let round = round_of(&Prometheus::new(&settings, Orchestrator::Kubernetes).unwrap(), &[target("api")]);
    // `rate` gives 0.36 and 0.1 at most.
    assert_near(cores(&round, "api-0")[0].1, 0.4);
    assert_near(cores(&round, "api-1")[0].1, 0.4);
    assert_eq!(round.pod("shop", "restarted").unwrap().containers[0].cpu, None);
}

#[test]
fn rates_are_not_believed_until_samples_fill_their_window_again() {
    let server = Server::start();
    server.backfill_present(|tape| {
        let outside_the_outage = |step| (!(20..59).contains(&step)).then_some(0.4);
        tape.counter("container_cpu_usage_seconds_total namespace=shop pod=api-0 container=app", outside_the_outage);
    });
    let settings = PrometheusSettings { window: Some(Seconds(300.0)), ..PrometheusSettings::at(&server.url()) };
    let round = wait(Prometheus::new(&settings, Orchestrator::Kubernetes).unwrap().round(None, &[target("api")]));
    assert_eq!(round.unwrap_err(), Error::Unfilled(Seconds(300.0)));
}

#[test]
fn idle_is_zero_but_blind_is_unknown_and_teaches_nothing() {
    let server = Server::start();
    server.backfill_present(|tape| {
        for (pod, rate, up) in
            [("idle-0", 0.0, 1.0), ("idle-1", 0.0, 1.0), ("blind-0", 50.0, 1.0), ("blind-1", 0.0, 0.0)]
        {
            let labels = format!("job=pods namespace=shop pod={pod}");
            MICROMETER.record(tape, &labels, rate);
            tape.gauge(&format!("up {labels}"), |_| up);
        }
        tape.gauge("up job=pods namespace=shop pod=plain-0", |_| 1.0);
        tape.gauge("up job=pods namespace=shop pod=plain-1", |_| 1.0);
        for (instance, up) in [("edge-0", 1.0), ("edge-1", 0.0)] {
            NGINX.record(tape, &format!("job=edge instance={instance} namespace=shop service=fronted"), 50.0);
            tape.gauge(&format!("up job=edge instance={instance}"), |_| up);
        }
    });
    let mut starting = target("blind");
    starting.pods[1].ready = false;
    let prometheus = connect(&server);
    let round = round_of(&prometheus, &[target("idle"), target("blind"), target("plain"), target("fronted")]);
    let rates: Vec<_> = round.traffic.iter().map(|traffic| traffic.requests_per_second.clone()).collect();
    assert_eq!(
        rates[..3],
        [Ok(Amount(0.0)), Err(Missing::Blind("the pod shop/blind-1".into())), Err(Missing::NoSeries)]
    );
    assert!(matches!(rates[3], Err(Missing::Blind(_))), "{:?}", rates[3]);
    assert_eq!(round.traffic[0].latency, Err(Missing::Idle));

    let mut situation = Situation::default();
    round.traffic[1].apply_to(&mut situation);
    assert!(situation.no_learning && situation.load.requests_per_second.is_none());
    assert_eq!(situation.gaps, ["no request rate: Prometheus cannot scrape the pod shop/blind-1"]);

    let mut situation = Situation::default();
    starting.settings.apply_to(&mut situation);
    round_of(&prometheus, &[starting]).traffic[0].apply_to(&mut situation);
    assert_eq!(situation.sla_state(), Some(SlaState::Red));
}

#[test]
fn series_that_vanish_mean_idle_only_if_the_work_has_gone_too() {
    let server = Server::start();
    server.backfill_present(|tape| {
        for pod in ["quiet-0", "quiet-1", "renamed-0", "renamed-1"] {
            let labels = format!("job=pods namespace=shop pod={pod}");
            MICROMETER.record(tape, &labels, 50.0);
            tape.gauge(&format!("up {labels}"), |_| 1.0);
            cpu(tape, &format!("{labels} container=app id=busy"), 0.4);
            cpu(tape, &format!("{labels} container=app id=calm"), 0.01);
        }
    });
    let (prometheus, targets) = (connect(&server), [target("quiet"), target("renamed")]);
    round_of(&prometheus, &targets);
    server.delete(MICROMETER.requests);
    server.delete(r#"{id="busy",pod=~"quiet.*"}"#);
    let round = round_of(&prometheus, &targets);
    assert_eq!(round.traffic[0].requests_per_second, Ok(Amount(0.0)));
    assert_eq!(round.traffic[1].requests_per_second, Err(Missing::Vanished));
}

#[test]
fn a_spike_is_believed_only_with_a_second_signal() {
    let server = Server::start();
    server.backfill_present(|tape| {
        for pod in ["glitch-0", "surge-0"] {
            MICROMETER.record(tape, &format!("namespace=shop pod={pod}"), 0.31);
            cpu(tape, &format!("namespace=shop pod={pod} container=app"), 0.05);
        }
    });
    let (prometheus, targets) = (connect(&server), [target("glitch"), target("surge")]);
    round_of(&prometheus, &targets);
    server.backfill_present(|tape| {
        MICROMETER.record(tape, "namespace=shop pod=glitch-1", 790.0);
        MICROMETER.record(tape, "namespace=shop pod=surge-1", 790.0);
        cpu(tape, "namespace=shop pod=surge-1 container=app", 0.9);
    });
    let round = round_of(&prometheus, &targets);
    assert_eq!(round.traffic[0].requests_per_second, Err(Missing::Doubted));
    assert_near(round.traffic[1].requests_per_second.clone().unwrap().0, 790.0);
}

#[test]
fn data_that_spans_clusters_is_refused_until_one_is_chosen() {
    let server = Server::start();
    server.backfill_present(|tape| {
        cpu(tape, "site=prod namespace=shop pod=api-0 container=app", 0.4);
        cpu(tape, "site=st\"age namespace=shop pod=api-0 container=app", 0.1);
    });
    let round = |cluster: Option<&str>| {
        let (cluster, cluster_label) = (cluster.map(str::to_owned), Some("site".to_owned()));
        let settings = PrometheusSettings { cluster, cluster_label, ..PrometheusSettings::at(&server.url()) };
        wait(Prometheus::new(&settings, Orchestrator::Kubernetes).unwrap().round(None, &[]))
    };
    assert!(round(None).unwrap_err().to_string().contains("spans clusters (site is prod, st\"age); choose one"));
    assert!(matches!(round(Some("dev")), Err(Error::NoSuchCluster { .. })));
    assert_eq!(cores(&round(Some("st\"age")).unwrap(), "api-0"), [("app".to_owned(), 0.1)]);
}

#[test]
fn a_service_in_front_of_two_workloads_counts_for_neither() {
    let server = Server::start();
    server.backfill_present(|tape| NGINX.record(tape, "namespace=shop service=api", 100.0));
    let canary = Target { services: vec!["api".to_owned()], ..target("canary") };
    for traffic in round_of(&connect(&server), &[target("api"), canary]).traffic {
        assert_eq!(traffic.requests_per_second, Err(Missing::Shared("shop/api".to_owned())));
    }
}

#[test]
fn each_custom_query_stands_alone_and_nan_is_not_zero() {
    let server = Server::start();
    server.backfill_present(|tape| {
        tape.gauge("queue_depth queue=good", |_| 42.0);
        tape.gauge("queue_depth queue=o\"dd\\", |_| 7.0);
    });
    let by_name = r#"queue_depth{queue="$workload"} # the queue"#;
    let cases = [("good", by_name), ("o\"dd\\", by_name), ("none", by_name), ("many", "queue_depth")];
    let cases = [&cases[..], &[("nan", "0 * sum(queue_depth) / 0"), ("broken", "sum(queue_depth[)")]].concat();
    let with_query = |(name, query): &(&str, &str)| {
        let queries = [("backlog".to_owned(), (*query).to_owned())].into();
        Target { settings: WorkloadSettings { queries, ..WorkloadSettings::default() }, ..target(name) }
    };
    let round = round_of(&connect(&server), &cases.iter().map(with_query).collect::<Vec<_>>());
    let expected = ["42", "7", "found no series", "gave 2 series", "gave NaN", "was rejected"];
    for (traffic, expected) in round.traffic.iter().zip(expected) {
        let shown = traffic.backlog.as_ref().map_or_else(ToString::to_string, ToString::to_string);
        assert!(shown.contains(expected), "{shown} lacks {expected}");
    }
}

#[test]
fn the_number_of_queries_does_not_grow_with_the_workloads() {
    let server = Server::start();
    server.backfill_present(|tape| {
        for index in 0..200 {
            cpu(tape, &format!("namespace=shop pod=w{index}-0 container=app"), 0.4);
            tape.gauge(&format!("queue_depth queue=w{index}"), |_| f64::from(index));
        }
    });
    let settings = settings(r#"queries: {backlog: 'queue_depth{queue="$workload"}'}"#);
    let targets: Vec<_> =
        (0..200).map(|index| Target { settings: settings.clone(), ..target(&format!("w{index}")) }).collect();
    let queries_for = |count: usize| {
        let before = server.queries();
        let round = round_of(&connect(&server), &targets[..count]);
        assert_eq!(round.traffic[count - 1].backlog, Ok(Amount(count as f64 - 1.0)));
        (server.queries() - before) as u32
    };
    assert_eq!([queries_for(1), queries_for(200)], [5, 5]);
}

#[test]
fn a_swarm_service_is_found_by_its_label() {
    let server = Server::start();
    server.backfill_present(|tape| {
        for slot in 1..=2 {
            let task = format!("container_label_com_docker_swarm_service_name=shop_api name=shop_api.{slot}.x");
            cpu(tape, &format!("{task} cpu=cpu00"), 0.1);
            cpu(tape, &format!("{task} cpu=cpu01"), 0.3);
        }
        cpu(tape, "id=/docker cpu=cpu00", 3.0);
        TRAEFIK.record(tape, "service=shop-api@swarm", 100.0);
    });
    let prometheus = Prometheus::new(&PrometheusSettings::at(&server.url()), Orchestrator::Swarm).unwrap();
    let round = round_of(&prometheus, &[Target { name: "shop_api".into(), ..Target::default() }]);
    let tasks: Vec<_> =
        round.tasks("shop_api").map(|(name, task)| (name, task.containers[0].cpu.unwrap().0.round())).collect();
    assert_eq!(tasks, [("shop_api.1.x", 400.0), ("shop_api.2.x", 400.0)]);
    assert_near(round.traffic[0].requests_per_second.clone().unwrap().0, 100.0);
}

#[test]
fn doctor_names_what_is_missing_with_the_query_and_the_fix() {
    let server = Server::start();
    let finding = |orchestrator, subject: &str| {
        let prometheus = Prometheus::new(&PrometheusSettings::at(&server.url()), orchestrator).unwrap();
        let findings = wait(prometheus.examine(None, &[target("api")]));
        findings.iter().find(|finding| finding.subject == subject).cloned().unwrap_or_else(|| panic!("{findings:#?}"))
    };
    let nothing = finding(Orchestrator::Kubernetes, "CPU");
    assert_eq!((nothing.status, nothing.query.as_deref()), (Status::Failed, Some("container_cpu_usage_seconds_total")));
    assert!(nothing.fix.unwrap().contains("/metrics/cadvisor"));

    server.backfill_present(|tape| {
        cpu(tape, "namespace=shop pod=api-0 container=app", 0.4);
        tape.counter("http_server_requests_seconds_count namespace=shop pod=api-0", |_| 5.0);
    });
    assert_eq!(finding(Orchestrator::Kubernetes, "CPU").status, Status::Found);
    assert_eq!(finding(Orchestrator::Kubernetes, "packets").status, Status::Missing);
    assert_eq!(finding(Orchestrator::Kubernetes, "requests (Micrometer)").status, Status::Found);
    assert!(finding(Orchestrator::Kubernetes, "latency of shop/api").fix.unwrap().contains("percentiles-histogram"));
    assert!(finding(Orchestrator::Kubernetes, "history").fix.unwrap().contains("kube-state-metrics"));
    assert!(finding(Orchestrator::Swarm, "CPU").fix.unwrap().contains("--store_container_labels"));
}

//! The whole cycle on a real node, under real load, with read-only rights.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::{cases, hurried, prometheus_with, stored_case};
use crate::lab::{ControlPlane, Load, RealNode, Watching, annotated};

const API: &str = "default/api";
/// Requests a second. A replica carries 20, so two hold the first and it takes three for the second.
const QUIET: f64 = 16.0;
const PEAK: f64 = 46.0;
/// Longer than the metrics' window and the advisor's settling time.
const SETTLING_ROUNDS: u64 = 14;

struct Shop {
    load: Load,
    node: RealNode,
}

impl Shop {
    fn run(&self, replicas: u64, requests_per_second: f64) {
        self.node.plane.scale("api", replicas);
        self.load.aim(requests_per_second, self.node.endpoints("api", replicas));
    }

    /// Raises the load on two replicas, and gives the advice once the metrics show all of it.
    fn rise(&self, watch: &Watching) -> Value {
        self.run(2, QUIET);
        watch.advice(API, "a green SLA", |advice| advice["sla"] == "green");
        watch.wait_rounds(SETTLING_ROUNDS);
        self.run(2, PEAK);
        watch.wait_rounds(SETTLING_ROUNDS);
        watch.advice(API, "a call for more", |advice| advice["sla"] == "red" && advice["action"] == "scale-up")
    }

    /// Takes `advice`, and sees that this one step mends the SLA.
    fn follow(&self, watch: &Watching, advice: &Value) -> u64 {
        let count = advice["replicas"]["recommended"].as_u64().unwrap();
        assert!((3..=6).contains(&count), "{advice}");
        self.run(count, PEAK);
        watch.advice(API, "a mended SLA", |advice| advice["sla"] == "green" && advice["replicas"]["current"] == count);
        count
    }
}

#[test]
fn a_rise_is_mended_and_the_next_is_answered_from_that_case_without_a_write() {
    let shop = Shop { node: RealNode::start(), load: Load::start(Duration::from_mins(15)) };
    let plane = &shop.node.plane;
    let annotations = json!({"cbr.sla": "p90=500ms", "cbr.min": "2", "cbr.max": "10"});
    plane.apply(&[annotated("api", 2, &annotations)]);
    let prometheus = prometheus_with(shop.node.scrape_config());
    let sandbox = plane.reader("cbr");
    let config = hurried(&sandbox, &prometheus.url());
    let mut watch = Watching::start(&sandbox, &config);

    let first = shop.rise(&watch);
    println!("first rise: {}", json!([first["replicas"], first["basis"], first["reasons"]]));

    let count = shop.follow(&watch, &first);
    let case = stored_case(&sandbox, API, |case| case["action"]["from"] == 2 && case["action"]["to"] == count);
    println!("case: {}", json!([case["action"], case["outcome"]]));
    assert_eq!((&case["origin"], &case["outcome"]["sla"]), (&json!("observed"), &json!("green")), "{case}");

    // What answers the next rise has to come from the store.
    assert!(watch.process.stop().success());
    let watch = Watching::start(&sandbox, &config);
    let second = shop.rise(&watch);
    println!("second rise: {}", json!([second["replicas"], second["basis"], second["reasons"]]));
    assert_eq!(second["basis"], "cases", "{second}");
    assert!(second["neighbours"].as_array().unwrap().iter().any(|near| near["id"] == case["id"]), "{second}");
    let again = shop.follow(&watch, &second);

    // Git puts the count back before the new replica has served anything.
    let reverted = count.max(again) + 1;
    plane.scale("api", reverted);
    watch.advice(API, "the change", |advice| advice["replicas"]["current"] == reverted);
    shop.run(again, PEAK);
    watch.wait_rounds(SETTLING_ROUNDS);
    assert!(cases(&sandbox, API).iter().all(|case| case["action"]["to"] != reverted), "it became a remedy");

    sandbox.ok(&[&["doctor"], &config[..]].concat());
    sandbox.ok(&[&["snapshot", API], &config[..]].concat());
    only_reads_were_asked_for(plane);
}

fn only_reads_were_asked_for(plane: &ControlPlane) {
    let verbs = || plane.requests_of("cbr").into_iter().map(|(verb, _)| verb).collect::<BTreeSet<_>>();
    assert_eq!(Vec::from_iter(verbs()), ["get", "list", "watch"]);

    // The log would have shown an attempt, even one that was refused.
    let mut account = plane.api.clone();
    account.token = plane.kubectl("create token cbr");
    let refusal = account.send(Method::DELETE, "/apis/apps/v1/namespaces/default/deployments/api", None).unwrap_err();
    assert!(refusal.contains("forbidden") && verbs().contains("delete"), "{refusal}");
}

//! `cbr learn`, `scan` and `backtest` on history in a real Prometheus.

use serde_json::Value;

use super::fleet::{App, DAY};
use super::proxy::{Fault, Proxy};
use super::{fill, minute};
use crate::lab::prometheus::{Options, Server};
use crate::support::Sandbox;

fn server_with(apps: &[App], minutes: usize) -> Server {
    // Without this the server would write and merge a block for every two hours.
    let server =
        Server::with(Options { flags: vec!["--storage.tsdb.min-block-duration=30d".into()], ..Options::default() });
    fill(&server, minutes, |tape| apps.iter().for_each(|app| app.record(tape)));
    server
}

/// A sandbox whose commands read the server at `url`, up to the time `until`.
pub struct Client {
    pub sandbox: Sandbox,
    url: String,
    until: String,
}

impl Client {
    pub fn new(url: &str, minutes: usize) -> Self {
        Self { sandbox: Sandbox::new(), url: url.to_owned(), until: minute(minutes - 1).to_string() }
    }

    pub fn args<'a>(&'a self, line: &'a str) -> Vec<&'a str> {
        line.split(' ').chain(["--prometheus", &self.url, "--until", &self.until]).collect()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        self.sandbox.json(&self.args(line))
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        self.sandbox.ok(&self.args(line))
    }

    #[track_caller]
    pub fn fails(&self, line: &str) -> String {
        self.sandbox.fails(&self.args(line))
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.sandbox.dir().join(file)).unwrap()
    }
}

pub fn column<'a>(output: &'a Value, field: &str) -> Vec<&'a Value> {
    output["workloads"].as_array().unwrap().iter().map(|row| &row[field]).collect()
}

#[test]
fn fourteen_days_are_ranked_and_backtested_and_the_store_stays_empty() {
    const MINUTES: usize = 14 * DAY;
    let apps = [
        App::new("shop", "roomy", 200.0, Some(6)),
        App::new("shop", "short", 200.0, Some(2)),
        App { service_time: 0.2, ..App::new("shop", "slow", 100.0, Some(3)) },
        App { born: MINUTES - 180, ..App::new("shop", "new", 100.0, Some(5)) },
        App { meshed: false, ..App::new("tools", "quiet", 30.0, Some(2)) },
    ];
    let server = server_with(&apps, MINUTES);
    let cbr = Client::new(&server.url(), MINUTES);

    let scan = cbr.json("scan -A --sla p99=250ms --price-cpu 0.04 --price-replica 0.01");
    assert_eq!(
        column(&scan, "workload"),
        ["shop/short", "shop/slow", "shop/roomy", "shop/new", "tools/quiet"],
        "{scan:#}"
    );
    let verdicts = ["under-provisioned", "not-fixable", "over-provisioned", "too-little-data", "right-sized"];
    assert_eq!(column(&scan, "verdict"), verdicts);
    assert!(column(&scan, "peak")[0]["advised"].as_u64() > Some(2));
    let saving = column(&scan, "saving")[2];
    assert_eq!(*saving, scan["saving"]);
    // The generator knows the truth: the SLA holds up to 72 requests a second for each replica.
    let spare = (13 * DAY..MINUTES).map(|at| 6.0 - (apps[0].load(at) / 72.0).ceil().max(2.0)).sum::<f64>() / 60.0;
    let hours = saving["replica_hours_a_day"].as_f64().unwrap();
    assert!(hours > 0.0 && hours <= spare, "{hours} of {spare}");
    assert!((saving["money_a_day"].as_f64().unwrap() - hours * 0.03).abs() < 1e-9);

    let backtest = cbr.json("backtest --workload shop/roomy --sla p99=250ms");
    let [ran, advised] = [0, 1].map(|index| backtest["policies"][index]["replica_hours"].as_f64().unwrap());
    assert!((ran / (6.0 * 7.0 * 24.0) - 1.0).abs() < 0.01 && advised < ran, "{ran} and {advised}");
    assert!(cbr.fails("backtest").contains("there are 5 workloads"));
    assert!(cbr.fails("backtest -n shop --workload romy").contains("did you mean shop/roomy?"));
    assert!(!cbr.sandbox.store().exists());
}

#[test]
fn learning_that_a_fault_stops_goes_on_and_ends_with_the_same_cases() {
    let apps = ["a", "b", "c"].map(|name| App::new("shop", name, 300.0, None));
    let server = server_with(&apps, DAY);
    let proxy = Proxy::before(&server);
    let (mut cbr, straight) = (Client::new(&proxy.url, DAY - 300), Client::new(&server.url(), DAY - 300));
    let learn = "learn --since 2026-01-05 --sla p99=250ms";
    let partial = r#"{"status":"success","data":{"result":[]},"warnings":["store-2 is down"]}"#;
    proxy.set(move |request| request.contains("destination_workload%3D%7E%22c%22").then(|| Fault::of(200, partial)));
    let error = cbr.fails(learn);
    assert!(
        error.contains("stopped after 2 of 3") && error.contains("shop/c: Prometheus answered only in part"),
        "{error}"
    );
    assert_eq!(cbr.sandbox.ok(&["cases", "export"]).matches("shop/c").count(), 0);

    let mut refusals = 0..3;
    proxy.set(move |_| refusals.next().map(|_| Fault::of(429, "")));
    assert_eq!(column(&cbr.json(learn), "samples"), [0, 0, DAY - 301]);
    assert!(straight.json(learn)["added"].as_u64() > Some(10));
    let cases = |client: &Client| {
        client.sandbox.ok(&["cases", "export"]).lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(cases(&cbr), cases(&straight));
    let again = cbr.json(&format!("{learn} --restart"));
    assert_eq!((column(&again, "samples")[0].as_u64(), again["added"].as_u64()), (Some(DAY as u64 - 301), Some(0)));

    cbr.until = minute(DAY - 1).to_string();
    assert_eq!(column(&cbr.json(learn), "samples"), [300; 3]);
    // Fifty requests a second for each replica were seen to hold, and the SLA breaks at 72.
    cbr.sandbox.write(
        "now.json",
        r#"{"workload": "shop/a", "replicas": {"current": 4}, "load": {"requests_per_second": 280}}"#,
    );
    let advice = cbr.sandbox.json(&["retrieve", "--situation", "now.json"]);
    assert!((45.0..90.0).contains(&advice["plan"]["capacity"].as_f64().unwrap()), "{advice:#}");
}

#[test]
fn every_format_keeps_a_name_as_text_and_ci_gets_its_exit_code() {
    let app = App { meshed: false, ..App::new("=cmd", "<b>a|b</b>\u{1b}[2J", 200.0, Some(2)) };
    let server = server_with(&[app], DAY + 60);
    let cbr = Client::new(&server.url(), DAY + 60);
    let text = cbr.ok("scan --report scan.html --fail-on over-provisioned");
    assert!(text.contains(r"=cmd/<b>a|b</b>\u{1b}[2J  under-provisioned"), "{text}");
    let page = cbr.read("scan.html");
    assert!(page.contains("<h2>=cmd/&lt;b&gt;a|b") && page.contains("<svg") && !page.contains("<b>"));
    assert!(cbr.ok("scan -o csv").contains("\n'=cmd/<b>a|b</b>\\u{1b}[2J,under-provisioned,2,"));
    assert!(cbr.ok("scan -o markdown").contains(r"| =cmd/\<b\>a\|b\</b\>\\u{1b}\[2J | under-provisioned | 2 |"));
    let failed = cbr.sandbox.run(&cbr.args("scan --fail-on under-provisioned,not-fixable"), "");
    assert_eq!((failed.status.code(), String::from_utf8(failed.stdout).unwrap()), (Some(3), text));
}

#[test]
fn a_forgotten_load_test_and_a_workload_that_has_gone_do_not_count() {
    let server = Server::start();
    let app = |name, peak| App { meshed: false, ..App::new("shop", name, peak, Some(2)) };
    fill(&server, 32 * 55, |tape| {
        let is_load_test = (660..880).contains(&tape.steps.start);
        app("api", if is_load_test { 400.0 } else { 60.0 }).record(tape);
        if is_load_test {
            app("tester", 60.0).record(tape);
        }
    });
    let cbr = Client::new(&server.url(), 32 * 55);
    let scan = cbr.json("scan");
    assert_eq!(
        (column(&scan, "verdict"), &scan["ended"][0]),
        (vec![&"under-provisioned".into()], &"shop/tester".into())
    );
    cbr.ok("learn");
    let [from, to] = [655, 890].map(|at| minute(at).to_string());
    cbr.sandbox.ok(&["cases", "forget", "--workload", "shop/api", "--from", &from, "--to", &to]);
    assert_eq!(column(&cbr.json("scan"), "verdict"), ["right-sized"]);
    assert!(Client::new(&server.url(), 2 * DAY).fails("scan").contains("check the scrapes"));
    assert!(cbr.fails("scan -n shp").contains(r#"kube_pod_owner{namespace="shp"}"#));
}

#[test]
fn swarm_services_are_learnt_and_ranked() {
    let server = Server::start();
    let apps = [("shop", "roomy", 8), ("shop", "short", 2), ("other", "api", 3)];
    let apps = apps.map(|(stack, name, replicas)| App::new(stack, name, 200.0, Some(replicas)));
    fill(&server, 2 * DAY, |tape| apps.iter().for_each(|app| app.record_as_service(tape)));
    let cbr = Client::new(&server.url(), 2 * DAY);
    let scan = cbr.json("scan --source swarm -n shop");
    assert_eq!(column(&scan, "workload"), ["shop_short", "shop_roomy"]);
    assert_eq!(column(&scan, "verdict"), ["under-provisioned", "over-provisioned"]);
    assert_eq!(scan["saving"], Value::Null);
    let learnt = cbr.json("learn --source swarm");
    assert!(column(&learnt, "added").iter().map(|added| added.as_u64() > Some(0)).eq([true; 3]), "{learnt:#}");
    assert!(cbr.fails("scan").contains("--source swarm"));
}

//! `cbr backtest`.

use cbr::simulation::{Demand, Fixed, Hpa, HpaSettings, Model, STEP, Scenario, Service};
use serde_json::{Value, json};

use crate::simulated_history::simulated_history;
use crate::support::Sandbox;
use crate::terminal::Terminal;

const BACKTEST: [&str; 7] = ["backtest", "--history", "h.csv", "--sla", "p99=250ms", "--cpu", "1"];

/// Two days' ups and downs within four hours, with enough bursts that no single one decides the violations.
fn service() -> Scenario<Service> {
    let mut demand = Demand::synthetic(2, 4);
    let burst = |(step, rate): (usize, f32)| if step % 70 >= 58 { 1.5 * rate } else { rate };
    demand.rates = demand.rates.into_iter().step_by(12).enumerate().map(burst).collect();
    Model::default().scenario(&demand, 4)
}

fn history() -> String {
    simulated_history(&service(), &mut Hpa::new(HpaSettings::stock(75)), 1, true)
}

fn holding(table: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("h.csv", table);
    sandbox
}

fn entry<'a>(backtest: &'a Value, policy: &str) -> &'a Value {
    backtest["policies"].as_array().unwrap().iter().find(|entry| entry["policy"] == policy).unwrap()
}

/// `table` with each row after the header and `kept` more passed through `edit`.
fn edited(table: &str, kept: usize, edit: impl Fn(&mut Vec<String>)) -> String {
    let row = |(index, line): (usize, &str)| {
        let mut cells: Vec<_> = line.split(',').map(str::to_owned).collect();
        if index > kept {
            edit(&mut cells);
        }
        cells.join(",") + "\n"
    };
    table.lines().enumerate().map(row).collect()
}

#[test]
fn it_predicts_what_another_policy_really_does_and_leaves_the_store_alone() {
    let sandbox = holding(&history());
    let backtest = sandbox.json(&BACKTEST);
    assert!(!sandbox.store().exists());

    let mut truth = service();
    truth.scored.start = truth.scored.end / 2;
    let real = truth.score(&mut Hpa::new(HpaSettings::stock(70)));
    let predicted = entry(&backtest, "stock-hpa");
    let hours = predicted["replica_hours"].as_f64().unwrap() / real.replica_hours;
    let violations = predicted["violation_share"].as_f64().unwrap() / real.violation_share();
    assert!((0.95..1.05).contains(&hours) && (1.0 / 1.5..1.5).contains(&violations), "{hours} {violations}");
    assert_eq!(backtest["model"]["startup"], format!("{}s", (truth.startup.0 / STEP.0).round() * STEP.0));
    for policy in ["cbr", "fhs", "proposed-hpa", "tuned-hpa", "agent"] {
        assert_eq!(entry(&backtest, policy)["modelled"], true);
    }
    assert_eq!((&backtest["saving"], &backtest["doubts"][0]["code"]), (&Value::Null, &json!("short-history")));
}

#[test]
fn the_later_history_does_not_reach_the_hpa_settings_but_does_expose_a_poor_model() {
    let history = history();
    let slower = edited(&history, 600, |cells| (cells[5], cells[6]) = ("4000".to_owned(), "0.9".to_owned()));
    let (plain, changed) = (holding(&history).json(&BACKTEST), holding(&slower).json(&BACKTEST));
    assert!(plain["hpa"]["target"].is_u64());
    assert_eq!(changed["hpa"], plain["hpa"]);
    assert!(changed["hpa_patch"].as_str().unwrap().contains("# Caution: by the model, these settings leave"));
    let doubts = |backtest: &Value| backtest["doubts"].to_string();
    assert!(doubts(&changed).contains("latency-error") && doubts(&changed).contains("violation-error"));
    assert!(!doubts(&plain).contains("-error"), "{}", doubts(&plain));
}

#[test]
fn an_idle_fleet_gets_no_hpa_settings_beyond_the_loads_that_it_has_seen() {
    let mut scenario = Model { max: Some(25), ..Model::default() }.scenario(&Demand::steady(1.0, 200), 1);
    scenario.template.replicas.current = 25;
    let sandbox = holding(&simulated_history(&scenario, &mut Fixed(25), 1, false));
    let backtest = sandbox.json(&BACKTEST);
    // These 25 replicas run at about 35% CPU.
    assert!(backtest["hpa"]["target"].as_u64().unwrap() <= 45, "{}", backtest["hpa"]);
    assert!(sandbox.ok(&BACKTEST).contains("stock HPA (extrapolated)"));
}

#[test]
fn names_stay_text_in_the_report_and_the_patch() {
    let sandbox = holding(&history());
    let name = "<script>alert(1)</script>\nspec: {a: b} # \u{1b}[2J";
    let workload = format!("shop/{name}");
    let said = sandbox
        .ok(&[&BACKTEST[..], &["--workload", &workload, "--report", "r.html", "--hpa-patch", "p.yaml"]].concat());
    assert!(said.contains("No saving is claimed") && !said.contains('\u{1b}'), "{said}");

    let read = |file: &str| std::fs::read_to_string(sandbox.dir().join(file)).unwrap();
    let page = read("r.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !page.contains("src="));
    assert_eq!(page.matches("<svg").count(), 4);
    let patch: Value = serde_saphyr::from_str(&read("p.yaml")).unwrap();
    assert_eq!(patch["metadata"], json!({"name": name, "namespace": "shop"}));
    assert_eq!(patch["spec"]["metrics"][0]["resource"]["target"]["type"], "Utilization");
}

#[test]
fn an_output_never_replaces_the_history_and_one_that_fails_loses_no_other() {
    let table: String = history().split_inclusive('\n').take(200).collect();
    let sandbox = holding(&table);
    for outputs in [["--report", "./h.csv", "--hpa-patch", "p"], ["--report", "p", "--hpa-patch", "p"]] {
        assert!(sandbox.fails(&[&BACKTEST[..], &outputs].concat()).contains("would be overwritten"));
    }
    assert_eq!(std::fs::read_to_string(sandbox.dir().join("h.csv")).unwrap(), table);

    let no_cpu = ["--column", "cpu=none", "--report", "r.html", "--hpa-patch", "p.yaml"];
    let output = sandbox.run(&[&BACKTEST[..], &no_cpu].concat(), "");
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains("no HPA settings"));
    assert!(String::from_utf8_lossy(&output.stdout).contains("what ran (observed)"));
    assert!(sandbox.dir().join("r.html").exists() && !sandbox.dir().join("p.yaml").exists());
}

#[test]
fn it_reports_what_it_can_from_fewer_columns() {
    let sandbox = holding(&history().split_inclusive('\n').take(200).collect::<String>());
    let without = |roles: &[&str]| {
        let flags: Vec<_> = roles.iter().map(|role| format!("--column={role}=none")).collect();
        let args: Vec<_> = BACKTEST.into_iter().chain(flags.iter().map(String::as_str)).chain(["-o", "json"]).collect();
        let output = sandbox.run(&args, "");
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&output.stderr)))
    };
    let cpu_alone = without(&["requests", "latency", "violation-rate"]);
    assert_eq!(
        (&cpu_alone["model"]["evidence"], &cpu_alone["doubts"][1]["code"]),
        (&json!("cpu"), &json!("no-latency"))
    );
    assert_eq!(without(&["cpu"])["policies"].as_array().unwrap().len(), 2);
    assert!(
        without(&["cpu", "latency", "violation-rate"]).as_str().unwrap().contains("needs latency with --sla, or CPU")
    );
}

#[test]
fn its_spinner_shows_no_count() {
    let sandbox = holding(&history());
    let mut terminal = Terminal::start(&sandbox.command(&BACKTEST), 80, 24);
    let screen = terminal.until(|screen| screen.contains("Replaying the history"));
    assert!(!screen.contains("Replaying the history 0"), "{screen}");
}

//! Steps that a real Alertmanager asks for, on a real swarm.

use std::process::Command;

use serde_json::{Value, json};

use super::moves;
use crate::lab::{Daemon, Swarm, Watching, free_port, http, wait_until};
use crate::support::Sandbox;

const TOKEN: &str = "0123456789abcdef-right";

/// Sends the alerts whose label `via` is `right` with the token, and those where it is `wrong` with another.
struct Alertmanager {
    process: Daemon,
    url: String,
}

impl Alertmanager {
    fn start(sandbox: &Sandbox, webhook: &str) -> Self {
        let receivers = [("right", TOKEN), ("wrong", "0123456789abcdef-wrong")].map(|(name, token)| {
            let hook = json!({"url": webhook, "http_config": {"authorization": {"credentials": token}}});
            json!({"name": name, "webhook_configs": [hook]})
        });
        let wrong = json!({"receiver": "wrong", "matchers": ["via=wrong"]});
        let route = json!({"receiver": "right", "group_by": ["..."], "group_wait": "0s", "routes": [wrong]});
        sandbox.write("alertmanager.yml", json!({"route": route, "receivers": receivers}).to_string());
        let address = format!("127.0.0.1:{}", free_port());
        // Debian's build reads its templates from /usr/share, so it gets a view in which the unpacked ones are there.
        let relocate =
            r#"mount --bind "$(dirname "$(realpath "$(command -v "$0")")")/../share" /usr/share; exec "$0" "$@""#;
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", relocate, "prometheus-alertmanager"]);
        command.current_dir(sandbox.dir()).args(["--config.file=alertmanager.yml", "--storage.path=alerts"]);
        command.args(["--cluster.listen-address=", "--web.listen-address", &address]);
        let mut process = Daemon::start(&mut command);
        process.wait_for_line("Listening on");
        Self { process, url: format!("http://{address}/api/v2/alerts") }
    }

    fn fire(&self, labels: &Value) {
        let request = http::client().build().unwrap().post(&self.url).json(&json!([{"labels": labels}]));
        request.send().unwrap().error_for_status().unwrap();
    }
}

#[test]
fn an_alert_makes_a_step_at_once_and_a_wrong_token_changes_nothing() {
    let (swarm, sandbox) = (Swarm::join(), Sandbox::new());
    let [up, down] = [("up", 1), ("down", 2)].map(|(name, count)| {
        let service = swarm.create(name, count, &["-l", "cbr.apply=true", "-l", "cbr.min=1"]);
        swarm.endpoints(&service, count as usize);
        service
    });
    sandbox.write("token", format!("{TOKEN}\r\n"));
    let flags = ["--apply", "--policy", "step", "--interval", "1h", "--webhook-token-file", "token"];
    let watch = Watching::start(&sandbox, &[&swarm.source_args()[..], &flags].concat());
    watch.advice(&up, "a hold", |advice| advice["reasons"][0]["code"] == "policy" && advice["action"] == "hold");
    let mut alertmanager = Alertmanager::start(&sandbox, &format!("{}/alerts", watch.url));
    let step = |via, service, way| json!({"alertname": "Busy", "via": via, "cbr_workload": service, "cbr_scale": way});

    let before = swarm.inspect(&down);
    alertmanager.fire(&step("wrong", &down, "up"));
    alertmanager.process.wait_for_line("unexpected status code 401");
    assert_eq!(watch.rounds(), 1);

    alertmanager.fire(&json!({"alertname": "Slow"}));
    wait_until("a round for a plain alert", || watch.rounds() == 2);
    assert_eq!(swarm.inspect(&down), before);

    alertmanager.fire(&step("right", &up, "up"));
    alertmanager.fire(&step("right", &down, "down"));
    wait_until("both steps", || moves(&sandbox, &up) == [(1, 2)] && moves(&sandbox, &down) == [(2, 1)]);
    assert_eq!((swarm.count(&up), swarm.count(&down)), (2, 1));

    alertmanager.fire(&step("right", &up, "sideways"));
    alertmanager.process.wait_for_line("unexpected status code 422");
    let log = watch.process.log();
    assert!(log.contains("must be up or down") && !log.contains("0123456789abcdef"), "{log}");
}

//! `watch`, `snapshot` and `doctor` where no cluster answers.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::Sandbox;

const TOKEN: &str = "s3cret-token";

/// A sandbox whose contexts `a` and `b` lead to servers that take connections and never answer.
fn silent_clusters() -> (Sandbox, [TcpListener; 2]) {
    let (sandbox, servers) = (Sandbox::new(), [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()));
    let [a, b] = servers.each_ref().map(|server| server.local_addr().unwrap());
    let kubeconfig = format!(
        "clusters: [{{name: a, cluster: {{server: 'http://{a}'}}}}, {{name: b, cluster: {{server: 'http://{b}'}}}}]
users: [{{name: u, user: {{token: {TOKEN}}}}}]
contexts: [{{name: a, context: {{cluster: a, user: u}}}}, {{name: b, context: {{cluster: b, user: u}}}}]
current-context: a"
    );
    sandbox.write("kubeconfig", kubeconfig);
    (sandbox, servers)
}

fn client() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().build().unwrap()
}

/// Starts `cbr watch`, hands its URL to `meanwhile`, stops it with SIGTERM, and returns its first log lines.
fn watch(sandbox: &Sandbox, args: &[&str], meanwhile: impl FnOnce(&str) + std::panic::UnwindSafe) -> String {
    let mut command =
        sandbox.command(&[&["watch", "--listen", "127.0.0.1:0", "--request-timeout", "1h"], args].concat());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let (mut stderr, mut log) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    while !log.contains("listening on ") && stderr.read_line(&mut log).unwrap() > 0 {}
    let checked = std::panic::catch_unwind(|| meanwhile(log.split_once("listening on ").unwrap().1.trim()));
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert!(child.wait().unwrap().success() && checked.is_ok(), "{log}");
    log
}

#[test]
fn a_watch_that_sees_nothing_is_alive_gives_no_count_and_stops_at_once() {
    let (sandbox, _servers) = silent_clusters();
    watch(&sandbox, &[], |url| {
        let client = client();
        let get = |path: &str| client.get(format!("{url}{path}")).send().unwrap();
        let statuses = ["/healthz", "/readyz", "/advice", "/advice/shop/api"].map(|path| get(path).status().as_u16());
        assert_eq!(statuses, [200, 503, 503, 503]);
        assert!(get("/metrics").text().unwrap().contains("cbr_source_up 0"));
        assert_eq!(client.post(format!("{url}/advice")).send().unwrap().status(), 405);
    });
}

#[test]
fn a_second_context_does_not_share_the_first_ones_memory() {
    let (sandbox, servers) = silent_clusters();
    let renamed = format!("named {}", servers[1].local_addr().unwrap());
    assert!(!watch(&sandbox, &[], |_| ()).contains("named"));
    assert!(watch(&sandbox, &["--context", "b"], |_| ()).contains(&renamed));
    assert!(!watch(&sandbox, &["--context", "b", "--cluster", "staging"], |_| ()).contains("named"));
}

#[test]
fn a_silent_server_is_named_and_no_store_is_made() {
    let (sandbox, servers) = silent_clusters();
    let expected = format!("{}: no answer within 100ms", servers[0].local_addr().unwrap());
    assert!(sandbox.fails(&["snapshot", "shop/api", "--request-timeout", "100ms"]).contains(&expected));
    let doctor = sandbox.run(&["doctor", "--request-timeout", "100ms"], "");
    assert!(doctor.status.code() == Some(1) && String::from_utf8_lossy(&doctor.stdout).contains(&expected));
    assert!(!sandbox.store().exists());
}

#[test]
fn bad_flags_and_kubeconfigs_are_refused_without_quoting_secrets() {
    assert!(Sandbox::new().fails(&["doctor"]).contains("pass --kubeconfig FILE"));
    let (sandbox, _servers) = silent_clusters();
    assert!(sandbox.fails(&["doctor", "--context", "c"]).contains("context: c"));
    assert!(sandbox.fails(&["snapshot", "../api"]).contains("\"..\" is not a namespace"));
    assert!(sandbox.fails(&["watch", "--interval", "0s"]).contains("from 100ms"));
    for broken in
        [format!("users: [{{name: u, user: {{token: {TOKEN}}}"), format!("users: [{{name: u, user: {TOKEN}}}]")]
    {
        sandbox.write("kubeconfig", broken);
        let error = sandbox.fails(&["doctor"]);
        assert!(error.contains("cannot use the kubeconfig") && !error.contains(TOKEN), "{error}");
    }
}

#[test]
fn an_engine_that_is_absent_or_silent_is_named() {
    let (sandbox, servers) = silent_clusters();
    let silent = format!("tcp://{}", servers[0].local_addr().unwrap());
    let snapshot = ["snapshot", "web", "--source", "swarm", "--request-timeout", "100ms"];
    assert!(sandbox.fails(&snapshot).contains("docker.sock"));
    let error = sandbox.fails(&[&snapshot[..], &["--docker-host", &silent]].concat());
    assert!(error.contains(&format!("{silent}: no answer within 100ms")), "{error}");
    watch(&sandbox, &["--source", "swarm", "--apply"], |_| ());
}

#[test]
fn flags_that_would_be_ignored_or_do_harm_are_refused() {
    let (sandbox, _servers) = silent_clusters();
    sandbox.write("short", "s3cret\n");
    sandbox.write("opt-in.yaml", "workloads: {web: {apply: true}}");
    for (flags, cause) in [
        ("--docker-host unix:///absent", "needs --source swarm"),
        ("--source swarm --context a", "are for Kubernetes"),
        ("--source swarm --docker-host tcp://me:s3cret@127.0.0.1:1", "must be unix:///PATH or tcp://HOST:PORT"),
        ("--source swarm -l tier(a)", "in the selector"),
        ("--source stdin --apply", "need a cluster"),
        ("--policy proportional --target 0.7", "from 2 to 1000"),
        ("--target 50", "--target is for"),
        ("--webhook-token-file short", "at least 16"),
        ("--webhook-token-file absent", "cannot read absent"),
        ("--config opt-in.yaml", "opts in by itself"),
    ] {
        let error = sandbox.fails(&["watch"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>());
        assert!(error.contains(cause) && !error.contains("s3cret"), "{flags}: {error}");
    }
}

/// The status of a POST.
fn status(url: &str, path: &str, authorization: Option<&str>, body: &str) -> u16 {
    let request = client().post(format!("{url}{path}"));
    let request = authorization.into_iter().fold(request, |request, value| request.header("Authorization", value));
    request.body(body.to_owned()).send().unwrap().status().as_u16()
}

#[test]
fn the_webhook_is_off_without_a_token_and_admits_only_that_token() {
    const RIGHT: &str = "Bearer 0123456789abcdef";
    let (sandbox, _servers) = silent_clusters();
    watch(&sandbox, &[], |url| assert_eq!(status(url, "/alerts", Some(RIGHT), "{}"), 404));
    sandbox.write("token", "\u{feff}0123456789abcdef\r\n");
    watch(&sandbox, &["--webhook-token-file", "token"], |url| {
        for wrong in [None, Some("Bearer"), Some(&RIGHT[..22]), Some(&RIGHT[7..]), Some("Basic 0123456789abcdef")] {
            assert_eq!(status(url, "/alerts", wrong, r#"{"alerts": []}"#), 401, "{wrong:?}");
        }
        // A sound notification is to be sent again once the cluster can be seen.
        assert_eq!(["{}", r#"{"alerts": []}"#].map(|body| status(url, "/alerts", Some(RIGHT), body)), [400, 503]);
    });
}

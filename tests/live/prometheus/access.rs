//! Reaching Prometheus: credentials and certificates on the real server, and faults through a proxy in front of it.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cbr::prometheus::{Error, Orchestrator, Prometheus, PrometheusSettings, Round};
use cbr::units::Seconds;

use super::presets::cpu;
use super::proxy::{Fault, Proxy};
use super::wait;
use crate::lab::prometheus::{Options, Server};
use crate::lab::{output_of, wait_for};

fn with_one_pod() -> Server {
    let server = Server::start();
    server.backfill_present(|tape| cpu(tape, "namespace=shop pod=api-0 container=app", 0.4));
    server
}

fn round(settings: &PrometheusSettings) -> Result<Round, Error> {
    wait(Prometheus::new(settings, Orchestrator::Kubernetes)?.round(None, &[]))
}

#[test]
fn a_fault_fails_the_round_with_its_reason_and_the_next_round_recovers() {
    let server = with_one_pod();
    let proxy = Proxy::before(&server);
    let settings = PrometheusSettings { timeout: Some(Seconds(120.0)), ..PrometheusSettings::at(&proxy.url) };
    let prometheus = Prometheus::new(&settings, Orchestrator::Kubernetes).unwrap();
    let partial = |mark: &str| format!(r#"{{"status":"success","data":{{"result":[]}},{mark}}}"#);
    for (fault, reason) in [
        (Fault::with_header(429, "retry-after: 0"), "throttling"),
        (Fault::with_header(429, "retry-after: 86400"), "throttling"),
        (Fault::of(503, "<html>"), "HTTP 503"),
        (Fault::of(200, partial(r#""warnings":["store-2 is down"]"#)), "only in part: store-2 is down"),
        (Fault::of(200, partial(r#""isPartial":true"#)), "only in part"),
        (Fault::of(200, "<html>Sign in"), "no Prometheus API"),
        (Fault::of(200, " ".repeat(65 << 20)), "exceeds 64 MiB"),
    ] {
        proxy.set(move |request| request.contains("timestamp").then(|| fault.clone()));
        let error = wait(prometheus.round(None, &[])).unwrap_err().to_string();
        assert!(error.contains(reason), "{error} lacks {reason}");
        proxy.set(|_| None);
        assert!(wait(prometheus.round(None, &[])).unwrap().pod("shop", "api-0").is_some());
    }
}

#[test]
fn a_server_that_hangs_is_given_up_on_and_used_again_later() {
    let server = with_one_pod();
    let settings = PrometheusSettings { timeout: Some(Seconds(2.0)), ..PrometheusSettings::at(&server.url()) };
    let prometheus = Prometheus::new(&settings, Orchestrator::Kubernetes).unwrap();
    assert_eq!(server.while_frozen(|| wait(prometheus.round(None, &[]))).unwrap_err(), Error::Slow(Seconds(2.0)));
    let round = wait_for("an answer", || wait(prometheus.round(None, &[])).map_err(|error| error.to_string()));
    assert!(round.pod("shop", "api-0").is_some());
}

#[test]
fn one_refusal_is_waited_out() {
    let server = with_one_pod();
    let proxy = Proxy::before(&server);
    let mut refusal = Some(Fault::of(429, ""));
    proxy.set(move |_| refusal.take());
    assert!(round(&PrometheusSettings::at(&proxy.url)).unwrap().pod("shop", "api-0").is_some());
}

#[test]
fn a_server_that_comes_back_is_used_again() {
    let mut server = with_one_pod();
    let prometheus = Prometheus::new(&PrometheusSettings::at(&server.url()), Orchestrator::Kubernetes).unwrap();
    server.stop();
    assert!(matches!(wait(prometheus.round(None, &[])), Err(Error::Unreachable { .. })));
    server.restart();
    assert!(wait(prometheus.round(None, &[])).unwrap().pod("shop", "api-0").is_some());
}

#[test]
fn a_rotated_token_and_the_tenant_header_are_sent_and_never_repeated() {
    let (server, dir) = (with_one_pod(), tempfile::tempdir().unwrap());
    let (proxy, file) = (Proxy::before(&server), dir.path().join("token"));
    std::fs::write(&file, "first-token\n").unwrap();
    let headers = [("X-Scope-OrgID".to_owned(), "team-a".into())].into();
    let settings = PrometheusSettings { token_file: Some(file.clone()), headers, ..PrometheusSettings::at(&proxy.url) };
    let prometheus = Prometheus::new(&settings, Orchestrator::Kubernetes).unwrap();
    proxy.set(|request| {
        let is_allowed =
            request.contains("authorization: Bearer second-token\n") && request.contains("x-scope-orgid: team-a");
        let complaint = r#"{"status":"error","error":"first-token has expired"}"#;
        (!is_allowed).then(|| Fault::of(400, complaint))
    });
    assert_eq!(wait(prometheus.round(None, &[])).unwrap_err(), Error::Rejected("<secret> has expired".into()));
    std::fs::write(&file, "second-token").unwrap();
    assert!(wait(prometheus.round(None, &[])).is_ok());
    assert!(!format!("{prometheus:?}").contains("team-a"));
}

#[test]
fn a_path_prefix_works_and_a_redirect_is_reported_but_not_followed() {
    let flags = vec!["--web.external-url=http://127.0.0.1/prometheus".to_owned()];
    let server = Server::with(Options { flags, ..Options::default() });
    assert!(round(&PrometheusSettings::at(&format!("{}/prometheus/", server.url()))).is_ok());
    assert!(round(&PrometheusSettings::at(&server.url())).unwrap_err().to_string().contains("path prefix"));

    let (first, second) = (Proxy::before(&server), Proxy::before(&server));
    let reached = Arc::new(AtomicBool::new(false));
    let flag = reached.clone();
    second.set(move |_| {
        flag.store(true, Ordering::SeqCst);
        None
    });
    let location = format!("location: {}/login?code=hunter2", second.url);
    first.set(move |_| Some(Fault::with_header(307, &location)));
    let error = round(&PrometheusSettings { token: Some("hunter2".into()), ..PrometheusSettings::at(&first.url) });
    assert_eq!(error.unwrap_err(), Error::Redirected(format!("{}/login", second.url)));
    assert!(!reached.load(Ordering::SeqCst));
}

/// Makes a CA, and one certificate from it that serves for both the server and the client.
fn make_certificates(dir: &Path) {
    let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    let leaf = "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for (name, more) in [("ca", ""), ("leaf", leaf)] {
        let line = format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        output_of(Command::new("openssl").args(line.split_whitespace()).current_dir(dir));
    }
}

#[test]
fn a_private_ca_a_client_certificate_and_a_password_open_a_guarded_server() {
    /// The bcrypt hash of `hunter2`.
    const HASH: &str = "$2b$04$abcdefghijklmnopqrstuuV3duMsC0HpUex6N9qapiuOHHWkwRXVm";
    let dir = tempfile::tempdir().unwrap();
    let file = |name: &str| Some(dir.path().join(name));
    make_certificates(dir.path());
    let tls =
        "cert_file: leaf.pem, key_file: leaf.key, client_ca_file: ca.pem, client_auth_type: RequireAndVerifyClientCert";
    let web = dir.path().join("web.yml");
    std::fs::write(&web, format!("tls_server_config: {{{tls}}}\nbasic_auth_users: {{me: '{HASH}'}}")).unwrap();
    let server =
        Server::with(Options { flags: vec![format!("--web.config.file={}", web.display())], ..Options::default() });

    let url =
        |credentials: &str| Some(server.url().replace("http://", &format!("https://{credentials}")).as_str().into());
    let tls =
        PrometheusSettings { ca: file("ca.pem"), cert: file("leaf.pem"), key: file("leaf.key"), ..Default::default() };
    let full =
        PrometheusSettings { url: url(""), user: Some("me".into()), password: Some("hunter2".into()), ..tls.clone() };
    round(&full).unwrap();
    round(&PrometheusSettings { url: url("me:hunter2@"), ..tls.clone() }).unwrap();
    assert_eq!(round(&PrometheusSettings { url: url("me:wrong@"), ..tls.clone() }).unwrap_err(), Error::Denied(401));
    for lacking in [PrometheusSettings { ca: None, ..tls.clone() }, PrometheusSettings { cert: None, key: None, ..tls }]
    {
        let error = round(&PrometheusSettings { url: url("me:hunter2@"), ..lacking }).unwrap_err();
        assert!(matches!(error, Error::Unreachable { .. }) && !format!("{error:?}").contains("hunter2"), "{error}");
    }
}

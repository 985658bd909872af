//! Series as each known source of request metrics writes them.

use cbr::prometheus::Preset;

use crate::lab::prometheus::Tape;

pub fn cpu(tape: &mut Tape, labels: &str, cores: f64) {
    tape.counter(&format!("container_cpu_usage_seconds_total {labels}"), |_| cores);
}

/// The series of one preset.
pub struct Metrics {
    pub requests: &'static str,
    buckets: &'static str,
    /// The buckets' units in a second.
    per_second: f64,
    /// The label of a success, and that of a failure.
    outcomes: [&'static str; 2],
}

pub const ISTIO: Metrics = Metrics {
    requests: "istio_requests_total",
    buckets: "istio_request_duration_milliseconds_bucket",
    per_second: 1000.0,
    outcomes: ["response_code=200", "response_code=503"],
};
const OTEL: Metrics = Metrics {
    requests: "http_server_request_duration_seconds_count",
    buckets: "http_server_request_duration_seconds_bucket",
    per_second: 1.0,
    outcomes: ["http_response_status_code=200", "http_response_status_code=500"],
};
pub const MICROMETER: Metrics = Metrics {
    requests: "http_server_requests_seconds_count",
    buckets: "http_server_requests_seconds_bucket",
    per_second: 1.0,
    outcomes: ["status=200", "status=500"],
};
const LINKERD: Metrics = Metrics {
    requests: "response_total",
    buckets: "response_latency_ms_bucket",
    per_second: 1000.0,
    outcomes: ["classification=success", "classification=failure"],
};
pub const NGINX: Metrics = Metrics {
    requests: "nginx_ingress_controller_requests",
    buckets: "nginx_ingress_controller_request_duration_seconds_bucket",
    per_second: 1.0,
    outcomes: ["status=200", "status=5xx"],
};
pub const TRAEFIK: Metrics = Metrics {
    requests: "traefik_service_requests_total",
    buckets: "traefik_service_request_duration_seconds_bucket",
    per_second: 1.0,
    outcomes: ["code=200", "code=502"],
};

impl Metrics {
    /// `rate` requests a second, of which 5% fail and 20% take from 250 to 500 ms. So p90 is 375 ms.
    pub fn record(&self, tape: &mut Tape, labels: &str, rate: f64) {
        let Self { requests, buckets, per_second, outcomes: [good, bad] } = self;
        tape.counter(&format!("{requests} {labels} {good}"), |_| 0.95 * rate);
        tape.counter(&format!("{requests} {labels} {bad}"), |_| 0.05 * rate);
        // Servers and exporters disagree on how to spell a whole number.
        for (le, share) in
            [((0.25 * per_second).to_string(), 0.8), (format!("{:?}", 0.5 * per_second), 1.0), ("+Inf".into(), 1.0)]
        {
            tape.counter(&format!("{buckets} {labels} le={le}"), |_| share * rate);
        }
    }
}

/// Each preset serves 100 requests a second to a workload of its own, beside series that must not count.
pub fn every_preset(tape: &mut Tape) {
    let istio = "job=mesh destination_workload_namespace=shop destination_workload";
    ISTIO.record(tape, &format!("{istio}=istio reporter=destination"), 100.0);
    ISTIO.record(tape, &format!("{istio}=istio reporter=source"), 100.0);
    ISTIO.record(tape, &format!("{istio}=istio-worker reporter=destination"), 7.0);
    for slot in 0..2 {
        let pod = |name: &str| format!("job=pods instance={name}-{slot} namespace=shop pod={name}-{slot}");
        LINKERD.record(tape, &format!("{} direction=inbound target_port=80", pod("linkerd")), 50.0);
        LINKERD.record(tape, &format!("{} direction=inbound target_port=4191", pod("linkerd")), 9.0);
        LINKERD.record(tape, &format!("{} direction=outbound", pod("linkerd")), 9.0);
        OTEL.record(tape, &format!("job=a instance={slot} k8s_namespace_name=shop k8s_pod_name=otel-{slot}"), 50.0);
        OTEL.record(tape, &format!("job=shop/pushed instance={slot}"), 50.0);
        MICROMETER.record(tape, &format!("{} uri=/cart", pod("spring")), 50.0);
        MICROMETER.record(tape, &format!("{} uri=/actuator/health", pod("spring")), 9.0);
        let controller = format!("job=ingress instance=edge-{slot} namespace=ingress service=metrics");
        NGINX.record(tape, &format!("{controller} exported_namespace=shop exported_service=nginx"), 50.0);
        TRAEFIK.record(tape, &format!("{controller} exported_service=shop-traefik-{}@kubernetes", 80 + slot), 50.0);
        TRAEFIK.record(tape, &format!("{controller} exported_service=shop-traefik-worker-80@kubernetes"), 9.0);
    }
    // 20 a second take from 250 to 500 ms.
    let native = "http_server_request_duration_seconds job=b k8s_namespace_name=shop k8s_pod_name";
    tape.native(&format!("{native}=native-0 http_response_status_code=200"), -2, &[80, 15]);
    tape.native(&format!("{native}=native-1 http_response_status_code=500"), -2, &[0, 5]);
}

pub const PRESETS: [(&str, Preset); 8] = [
    ("istio", Preset::Istio),
    ("linkerd", Preset::Linkerd),
    ("otel", Preset::OpenTelemetry),
    ("pushed", Preset::OpenTelemetry),
    ("native", Preset::OpenTelemetry),
    ("spring", Preset::Micrometer),
    ("nginx", Preset::IngressNginx),
    ("traefik", Preset::Traefik),
];

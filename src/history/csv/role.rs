//! What a header says about its column.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use crate::input::header_key;

/// What a column of a history holds.
#[derive(
    Debug,
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Role {
    /// When the row was measured.
    #[strum(to_string = "time", serialize = "timestamp")]
    Time,
    /// The desired count.
    Replicas,
    /// The replicas that served traffic.
    Ready,
    /// The request rate.
    #[strum(
        to_string = "requests",
        serialize = "request-rate",
        serialize = "rate",
        serialize = "rps",
        serialize = "load"
    )]
    Requests,
    /// CPU in use.
    Cpu,
    /// Memory in use.
    Memory,
    /// Latency at the SLA's percentile.
    Latency,
    /// The share of requests over the SLA's limit.
    ViolationRate,
    /// The share of requests that failed.
    #[strum(to_string = "error-rate", serialize = "errors")]
    ErrorRate,
    /// The share of scheduler periods that were throttled.
    Throttling,
    /// Packets received.
    Packets,
    /// Items waiting in a queue.
    Backlog,
    /// Whether a new version was being rolled out.
    RollingOut,
    /// The CPU that one replica requested.
    CpuRequest,
    /// The memory that one replica requested.
    MemoryRequest,
}

/// Words of a column that was computed from measurements, or that measures something else.
const FOREIGN: &str = "acceleration accel delta diff change growth lag lagged lead next prev previous future ahead \
    forecast predicted prediction pred label target sin cos std stddev variance zscore norm normalized scaled trend \
    slope ema ewma limit limits threshold recommended optimal needed node capacity allocatable free idle unavailable \
    unready updated cost";
/// Words that say nothing about whose measurement it is.
const PLAIN: &str = "current total sum all avg average mean per each of the count number num no usage used use util \
    utilization utilisation rate ratio share fraction percent percentage pct % core cores millicores m bytes kb mb gb \
    kib mib gib mi gi s sec second seconds ms millis milliseconds us min minute http container pod pods replica \
    replicas cpu memory mem ram working set latency response time duration request requests req rps qps timestamp \
    date datetime utc ready desired spec error errors";
pub(super) const SHARE: &str = "% percent percentage pct perc ratio fraction share";

/// The words of a header or a unit, for looking up phrases.
#[derive(Debug, Clone)]
pub(super) struct Words(String);

impl Words {
    pub fn of(text: &str) -> Self {
        Self(format!("_{}_", header_key(text)))
    }

    /// Whether one of `phrases`, which are separated by spaces, occurs.
    pub fn has(&self, phrases: &str) -> bool {
        let is_whole =
            |(at, phrase): (usize, &str)| self.0[..at].ends_with('_') && self.0[at + phrase.len()..].starts_with('_');
        phrases.split_whitespace().any(|phrase| self.0.match_indices(phrase).any(is_whole))
    }

    fn each(&self) -> impl Iterator<Item = &str> {
        self.0.split('_').filter(|word| !word.is_empty())
    }

    /// The role that these words name, unless they mark the column as derived.
    pub fn role(&self) -> Option<Role> {
        // `t5m` and `t10` are the value some steps later: a label for training, not a measurement.
        let is_shift = |word: &str| {
            let rest = ["t", "lag", "lead"].iter().filter_map(|prefix| word.strip_prefix(prefix));
            rest.into_iter().any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        if self.has(FOREIGN) || self.each().any(is_shift) {
            return None;
        }
        let role = self.subject()?;
        let is_rate = matches!(role, Role::Requests | Role::Packets);
        (!self.has(if is_rate { "max minimum maximum" } else { "min max minimum maximum" })).then_some(role)
    }

    fn subject(&self) -> Option<Role> {
        let is_request = self.has("request requests requested") && !self.has(SHARE) && !self.has("per of usage");
        Some(if self.has("violation violations over_sla") {
            (self.has(SHARE) || self.has("rate")).then_some(Role::ViolationRate)?
        } else if self.has("error errors 5xx failure failures failed") {
            (self.has(SHARE) || self.has("rate")).then_some(Role::ErrorRate)?
        } else if self.has("throttled throttling throttle") {
            (!self.has("seconds total")).then_some(Role::Throttling)?
        } else if self.has("cpu cpus vcpu cores millicores mcpu") {
            if is_request { Role::CpuRequest } else { Role::Cpu }
        } else if self.has("memory mem ram rss working_set") {
            if is_request { Role::MemoryRequest } else { Role::Memory }
        } else if self.has("latency response_time resp_time responsetime duration rt") && !self.has("count")
            || self.each().any(|word| word.starts_with('p') && percentile_in(word).is_some())
        {
            Role::Latency
        } else if self.has("packets pps") {
            (!self.has("out transmit transmitted tx sent dropped")).then_some(Role::Packets)?
        } else if self.has("backlog queue_depth queue_length queue_size") {
            Role::Backlog
        } else if self.has("rolling_out rollout") {
            Role::RollingOut
        } else if self.has("rps qps tps rpm request requests req reqs requestcount throughput") {
            (!self.has("active flight inflight pending concurrent size bytes id")).then_some(Role::Requests)?
        } else if self.has("replicas replica pods pod_count podcount instances instance_count tasks") {
            let role = if self.has("ready available healthy") { Role::Ready } else { Role::Replicas };
            (!self.has("pending not_ready id name")).then_some(role)?
        } else {
            self.has("time timestamp datetime date ts epoch").then_some(Role::Time)?
        })
    }

    /// Among columns of one role, the one with the lowest rank is meant.
    pub fn rank(&self, role: Role) -> (bool, bool, bool) {
        let plain = Self(format!("_{}_", PLAIN.replace(' ', "_")));
        let is_qualified = self.each().any(|word| !plain.has(word) && percentile_in(word).is_none());
        let is_second_best = match role {
            Role::Time => !self.has("time timestamp datetime"),
            Role::Replicas => self.has("desired pods pod"),
            Role::Cpu | Role::Memory => !self.has(SHARE),
            _ => false,
        };
        // Beside `RAM Used`, `RAM Total` is the size of the machine.
        let is_size = role == Role::Memory && self.has("total") && !self.has("used usage");
        (is_qualified, is_second_best, is_size)
    }
}

/// The percentile that a header names: `p95`, `p999`, `99th`, `quantile(0.95, ...)` or `median`.
pub(super) fn percentile_in(header: &str) -> Option<f64> {
    static PERCENTILE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?i-u)p(\d\d)(?:[._]?(9+|5))?(?:\b|_)|(\d\d)(?:\.(\d+))?(?:th|[ _]?percentile)|\b0\.(\d\d?)(\d*)";
        Regex::new(pattern).expect("the pattern is well formed")
    });
    if !header.contains(|c: char| c.is_ascii_digit()) {
        return header.to_lowercase().contains("median").then_some(50.0);
    }
    let found = PERCENTILE.captures(header)?;
    let mut digits = found.iter().skip(1).flatten().map(|group| group.as_str());
    format!("{:0<2}.{}0", digits.next()?, digits.next().unwrap_or_default()).parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_headers_are_recognised_and_derived_ones_are_not() {
        for (role, headers) in [
            (Some(Role::Time), &["Time", "@timestamp", "Date (UTC)"][..]),
            (Some(Role::Replicas), &["current_replicas", "Pod count", "kube_deployment_spec_replicas"]),
            (Some(Role::Ready), &["readyReplicas", "kube_deployment_status_replicas_available"]),
            (Some(Role::Requests), &["RPS", "req/min", "sum(rate(http_requests_total[5m]))"]),
            (Some(Role::Cpu), &["php_cpu_cores", "CPU per pod (% of request)"]),
            (Some(Role::CpuRequest), &["cpu_request_cores"]),
            (Some(Role::Latency), &["p99 (ms)", "Response time", "http_request_duration_seconds"]),
            (None, &["rps_t3m", "replicas_t10m", "cpu_acceleration", "max_replicas", "node_cpu", "errors", "hour_sin"]),
        ] {
            for header in headers {
                assert_eq!(Words::of(header).role(), role, "{header}");
            }
        }
    }

    #[test]
    fn percentiles_are_read_in_each_spelling() {
        let headers =
            ["latency_p95_ms", "P999", "p99.9", "90th percentile", "histogram_quantile(0.5, x[5m])", "latency"];
        assert_eq!(headers.map(percentile_in), [Some(95.0), Some(99.9), Some(99.9), Some(90.0), Some(50.0), None]);
    }
}

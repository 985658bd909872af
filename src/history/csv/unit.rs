//! The units that a column may be in, and the words that name them.

use super::role::{Role, Words};

/// How a column's numbers relate to the measurement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    /// Cores, bytes, seconds, a count or a rate a second.
    Absolute,
    /// A part of 1: of all requests, or of what the container requests.
    Relative,
    /// A count over the time that the row stands for.
    PerRow,
    /// A count since some start.
    Counter,
}

/// A unit, and the factor that takes it to the base unit of its [`Basis`].
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Unit {
    pub name: &'static str,
    pub basis: Basis,
    pub scale: f64,
    phrases: &'static str,
}

const fn absolute(name: &'static str, scale: f64, phrases: &'static str) -> Unit {
    Unit { name, basis: Basis::Absolute, scale, phrases }
}

pub(super) const PERCENT: Unit =
    Unit { basis: Basis::Relative, ..absolute("percent", 0.01, "% percent percentage pct perc") };
pub(super) const FRACTION: Unit = Unit { basis: Basis::Relative, ..absolute("fraction", 1.0, "fraction ratio share") };
pub(super) const PER_SECOND: Unit =
    absolute("per second", 1.0, "s sec second rps qps tps pps reqps ops rate irate throughput");
pub(super) const PER_ROW: Unit = Unit { basis: Basis::PerRow, ..absolute("count per row", 1.0, "row interval") };
pub(super) const COUNTER: Unit = Unit { basis: Basis::Counter, ..absolute("counter", 1.0, "counter cumulative") };
pub(super) const CORES: Unit = absolute("cores", 1.0, "cores core vcpu cpus seconds");
pub(super) const BYTES: Unit = absolute("bytes", 1.0, "bytes b");
const COUNT: Unit = absolute("count", 1.0, "");

/// The first unit whose phrase occurs is meant, so the more specific come first.
const CPU: &[Unit] = &[
    absolute("percent of a core", 0.01, "core_percent cores_percent core_% percent_of_a_core percent_of_one_core"),
    PERCENT,
    FRACTION,
    COUNTER,
    absolute("millicores", 1e-3, "millicores millicore mcores mcpu milli m"),
    absolute("nanocores", 1e-9, "nanocores nano n"),
    CORES,
];
const MEMORY: &[Unit] = &[
    PERCENT,
    FRACTION,
    absolute("KiB", 1024.0, "kib ki"),
    absolute("MiB", 1_048_576.0, "mib mi"),
    absolute("GiB", 1_073_741_824.0, "gib gi"),
    absolute("TiB", 1_099_511_627_776.0, "tib ti"),
    absolute("kB", 1e3, "kb k kilobytes"),
    absolute("MB", 1e6, "mb m megabytes"),
    absolute("GB", 1e9, "gb g gigabytes"),
    BYTES,
];
const DURATION: &[Unit] = &[
    absolute("milliseconds", 1e-3, "ms msec millis milliseconds"),
    absolute("microseconds", 1e-6, "us µs μs micros microseconds"),
    absolute("nanoseconds", 1e-9, "ns nanoseconds"),
    absolute("seconds", 1.0, "s sec secs seconds"),
    absolute("minutes", 60.0, "min mins minutes"),
];
const RATE: &[Unit] = &[
    absolute("per minute", 1.0 / 60.0, "rpm min minute req_m"),
    absolute("per hour", 1.0 / 3600.0, "hour h"),
    PER_ROW,
    COUNTER,
    PER_SECOND,
];

impl Unit {
    /// The unit that `words` name for a column of `role`.
    pub fn named(role: Role, words: &Words) -> Option<Self> {
        let units = match role {
            Role::Time | Role::Replicas | Role::Ready | Role::Backlog | Role::RollingOut => return Some(COUNT),
            Role::Requests | Role::Packets => RATE,
            Role::Cpu | Role::CpuRequest => CPU,
            Role::Memory | Role::MemoryRequest => MEMORY,
            Role::Latency => DURATION,
            Role::ViolationRate | Role::ErrorRate | Role::Throttling => &[PERCENT, FRACTION],
        };
        let is_request = matches!(role, Role::CpuRequest | Role::MemoryRequest);
        units.iter().find(|unit| words.has(unit.phrases) && (!is_request || unit.basis == Basis::Absolute)).copied()
    }

    /// What the text after a cell's number says: a multiplier such as Grafana's `K`, and a unit.
    pub fn in_cell(role: Role, suffix: &str) -> Option<(f64, Option<Self>)> {
        let is_counted = matches!(role, Role::Requests | Role::Packets | Role::Backlog);
        let (first, rest) = suffix.split_once(' ').unwrap_or((suffix, ""));
        let (multiplier, suffix) = match first {
            "k" | "K" if is_counted => (1e3, rest),
            "M" | "Mil" if is_counted => (1e6, rest),
            _ => (1.0, suffix),
        };
        let words = Words::of(suffix);
        if suffix.is_empty() || words.has("pods replicas items messages") {
            return Some((multiplier, None));
        }
        Self::named(role, &words).filter(|unit| *unit != COUNT).map(|unit| (multiplier, Some(unit)))
    }

    /// The units to offer where a column of `role` names none.
    pub fn choices(role: Role) -> &'static str {
        match role {
            Role::Cpu => "cores, millicores, percent or fraction (of the request), or core-percent",
            Role::CpuRequest => "cores or millicores",
            Role::Memory => "bytes, MiB, MB, GiB or percent",
            Role::MemoryRequest => "bytes, MiB, MB or GiB",
            Role::Latency => "ms or s",
            Role::Requests | Role::Packets => "per-second, per-minute, per-row or counter",
            _ => "percent or fraction",
        }
    }
}

/// Whose use a column measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub(super) enum Scope {
    #[strum(to_string = "all replicas together")]
    Total,
    #[strum(to_string = "per replica")]
    PerReplica,
}

impl Scope {
    pub fn named(role: Role, words: &Words) -> Option<Self> {
        if words.has("per_replica per_pod per_instance per_container per_task each") {
            Some(Self::PerReplica)
        } else if !matches!(role, Role::Cpu | Role::Memory) {
            None
        } else if words.has("avg average mean") {
            Some(Self::PerReplica)
        } else {
            // In a Prometheus name such as `cpu_usage_seconds_total` the word marks a counter.
            (words.has("sum all") || words.has("total") && !words.has("seconds_total")).then_some(Self::Total)
        }
    }
}

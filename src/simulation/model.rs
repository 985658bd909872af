//! The description of a modelled service, as a YAML file gives it.

use std::path::Path;

use serde::Deserialize;

use super::{Demand, Monitoring, Scenario, Service, noise};
use crate::input::{InputError, Invalid, Validate, parse_document, read_document};
use crate::situation::{self, Container, MAX_REPLICAS, Replicas, Resources, Situation, Sla, SlaKind};
use crate::units::{Amount, Millicores, Percent, Seconds, Share};

/// The most workers in one replica.
const MAX_WORKERS: u32 = 1000;

/// The most replicas that a mean load may need.
const MAX_MEAN_REPLICAS: f64 = 10_000.0;

/// A model that is built in.
#[derive(Debug, Clone, Copy)]
pub struct Preset {
    /// What `--model` calls it.
    pub name: &'static str,
    /// The advisor is never tuned on it.
    pub held_out: bool,
    yaml: &'static str,
}

/// The models that are built in.
pub const PRESETS: [Preset; 5] = [
    Preset { name: "cpu-bound", held_out: false, yaml: include_str!("models/cpu-bound.yaml") },
    Preset { name: "io-bound", held_out: false, yaml: include_str!("models/io-bound.yaml") },
    Preset { name: "dependency-limited", held_out: false, yaml: include_str!("models/dependency-limited.yaml") },
    Preset { name: "slow-starting", held_out: true, yaml: include_str!("models/slow-starting.yaml") },
    Preset { name: "small-pooled", held_out: true, yaml: include_str!("models/small-pooled.yaml") },
];

/// A service whose replicas are queues.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Model {
    /// The workload's name.
    pub name: String,
    /// The promise, such as `p99=250ms`.
    #[serde(deserialize_with = "short_form")]
    pub sla: Sla,
    /// The requests that one replica works on at once.
    pub workers: u32,
    /// The mean time that a request occupies a worker.
    pub service_time: Seconds,
    /// The balancer finds a free worker in any replica, where otherwise it picks a replica at random.
    pub pooled: bool,
    /// A request that has waited this long fails.
    pub timeout: Seconds,
    /// The container's CPU request.
    pub cpu_request: Millicores,
    /// CPU use without requests.
    pub idle_cpu: Percent,
    /// CPU use with every worker busy.
    pub saturated_cpu: Percent,
    /// How long a new replica takes to become ready. It is paid for meanwhile.
    pub startup: Seconds,
    /// The demand is scaled so that its mean needs this many replicas to keep the SLA. Zero leaves it as it is.
    pub mean_replicas: Amount,
    /// The lower bound.
    pub min: u32,
    /// The upper bound; by default twice what the peak needs.
    pub max: Option<u32>,
    /// How far the rate of each step strays from the demand.
    pub arrival_noise: Share,
    /// How late and how noisy the metrics are.
    pub monitoring: Monitoring,
    /// Something that all replicas call.
    pub dependency: Option<Dependency>,
    /// A new version with another capacity.
    pub release: Option<Release>,
}

/// A shared service, such as a database, that slows as it fills and that replicas do not relieve.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dependency {
    /// What it adds to each request when it is idle.
    pub latency: Seconds,
    /// It is sized so that this share of requests arrives while demand exceeds its capacity.
    pub overloaded: Share,
}

/// A change of what one replica carries.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    /// The time since the start.
    pub after: Seconds,
    /// What it multiplies a replica's throughput by.
    pub capacity: Amount,
}

fn short_form<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Sla, D::Error> {
    String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
}

impl Default for Model {
    fn default() -> Self {
        Self {
            name: "service".to_owned(),
            sla: Sla::latency(99.0, Seconds(0.25)),
            workers: 1,
            service_time: Seconds(0.01),
            pooled: false,
            timeout: Seconds(5.0),
            cpu_request: Millicores(1000.0),
            idle_cpu: Percent(4.0),
            saturated_cpu: Percent(100.0),
            startup: Seconds(60.0),
            mean_replicas: Amount(10.0),
            min: 2,
            max: None,
            arrival_noise: Share(0.02),
            monitoring: Monitoring::default(),
            dependency: None,
            release: None,
        }
    }
}

impl Model {
    /// The built-in model of that name.
    pub fn preset(name: &str) -> Option<Self> {
        let preset = PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))?;
        Some(parse_document(name, preset.yaml).expect("a test reads every preset"))
    }

    /// The service of the fuzzy paper's experiment, which takes demand as it is.
    pub fn fuzzy_paper() -> Self {
        parse_document("paper", include_str!("models/fuzzy-paper.yaml")).expect("a test reads it")
    }

    /// A built-in model by its name, or else a file.
    pub fn resolve(name: &str) -> Result<Self, InputError> {
        match Self::preset(name) {
            Some(model) => Ok(model),
            None if name == "-" || Path::new(name).exists() => read_document(Path::new(name)),
            None => {
                let names = PRESETS.map(|preset| preset.name).join(", ");
                Err(InputError::new(name, format!("neither a file nor one of the built-in models: {names}")))
            }
        }
    }

    /// The SLA's limit.
    pub fn limit(&self) -> Seconds {
        Seconds(self.sla.limit.map_or(f64::INFINITY, |limit| limit.value))
    }

    /// This service under `demand`, scaled to its size and with arrival noise.
    pub fn scenario(&self, demand: &Demand, seed: u64) -> Scenario<Service> {
        let service = Service::new(self);
        let capacity = service.capacity(self.mean_replicas.0.round() as u32);
        let scale = if self.mean_replicas.0 > 0.0 { self.mean_replicas.0 * capacity / demand.mean() } else { 1.0 };
        let factors = noise(self.arrival_noise.0, seed, "arrivals");
        let rates = demand.rates.iter().zip(factors).map(|(rate, factor)| (f64::from(rate * factor) * scale) as f32);
        let demand = Demand { start: demand.start, rates: rates.collect() };

        let replicas_for = |rate: f64| ((rate / capacity).ceil() as u32).max(self.min).min(MAX_REPLICAS);
        let slowdown = self.release.map_or(1.0, |release| release.capacity.0.min(1.0));
        let max = self.max.unwrap_or_else(|| replicas_for(2.0 * demand.peak() / slowdown));
        let first = replicas_for(1.2 * demand.known().next().unwrap_or(0.0)).min(max);
        let template = Situation {
            workload: self.name.clone(),
            replicas: Replicas { min: Some(self.min), max: Some(max), ..Replicas::of(first) },
            container: Container {
                resources: Resources { cpu: Some(self.cpu_request), ..Resources::default() },
                ..Container::default()
            },
            services: vec![situation::Service { slas: vec![self.sla], ..Default::default() }],
            ..Situation::default()
        };
        let service = service.depending_on(self.dependency, &demand);
        Scenario::new(service, demand, template, self.startup, self.monitoring, seed)
    }
}

/// Fails with `cause` in `field` unless the rule `holds`.
pub(super) fn require(holds: bool, field: &str, cause: impl Into<String>) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(field, cause)) }
}

impl Validate for Model {
    fn validate(&self) -> Result<(), Invalid> {
        require(self.sla.kind == SlaKind::Latency, "sla", "must be about latency, such as p99=250ms")?;
        require((1..=MAX_WORKERS).contains(&self.workers), "workers", format!("must be from 1 to {MAX_WORKERS}"))?;
        require(self.service_time.0 >= 1e-6, "service_time", "must be at least 1us")?;
        require(self.timeout > self.limit(), "timeout", "must be above the SLA's limit")?;
        require(self.timeout.0 <= 3600.0, "timeout", "must be at most 1h")?;
        require(self.cpu_request.0 > 0.0, "cpu_request", "must be above zero")?;
        require(self.saturated_cpu > self.idle_cpu, "saturated_cpu", "must be above idle_cpu")?;
        require(self.saturated_cpu.0 <= 10_000.0, "saturated_cpu", "must be at most 10000%")?;
        require(self.startup.0 <= 86_400.0, "startup", "must be at most 1d")?;
        let size = self.mean_replicas.0;
        require(size <= MAX_MEAN_REPLICAS, "mean_replicas", format!("must be at most {MAX_MEAN_REPLICAS}"))?;
        require(self.min >= 1, "min", "must be at least 1")?;
        Replicas { min: Some(self.min), max: self.max, ..Replicas::default() }.validate()?;
        self.monitoring.validate().map_err(|invalid| invalid.within("monitoring"))?;
        let is_sane = |release: Release| (0.01..=100.0).contains(&release.capacity.0);
        require(self.release.is_none_or(is_sane), "release.capacity", "must be from 0.01 to 100")?;
        let is_quick = |dependency: Dependency| dependency.latency < self.limit();
        require(self.dependency.is_none_or(is_quick), "dependency.latency", "must be below the SLA's limit")?;
        let idle_violations = (-self.limit().0 / self.service_time.0).exp();
        let cause =
            format!("even an idle replica answers {} of requests too late for {}", Share(idle_violations), self.sla);
        require(idle_violations < self.sla.allowance().0, "service_time", cause)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::simulation::{Fixed, Hpa, HpaSettings};

    #[test]
    fn every_preset_keeps_its_sla_at_its_stated_size_and_breaks_it_just_below() {
        for preset in PRESETS {
            let model = Model { arrival_noise: Share(0.0), dependency: None, ..Model::preset(preset.name).unwrap() };
            assert_eq!(model.name, preset.name);
            let mut scenario = model.scenario(&Demand::steady(3.0, 40), 1);
            scenario.scored = 20..40;
            let share = |replicas| scenario.score(&mut Fixed(replicas)).violation_share();
            let size = model.mean_replicas.0 as u32;
            assert!((share(size) - 0.01).abs() < 1e-4, "{}: {}", model.name, share(size));
            assert!(share(size - 1) > 0.012, "{}: {}", model.name, share(size - 1));
        }
    }

    #[test]
    fn a_service_that_could_never_keep_its_sla_is_refused() {
        let error = parse_document::<Model>("m.yaml", "service_time: 100ms").unwrap_err().to_string();
        assert!(error.contains("in service_time: even an idle replica answers 8.21%"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]

        #[test]
        fn any_model_is_refused_or_gives_a_finite_score(
            fields in prop::collection::btree_map(
                prop::sample::select(vec![
                    "workers: #", "service_time: #ms", "timeout: #s", "idle_cpu: #", "saturated_cpu: #", "startup: #s",
                    "mean_replicas: #", "min: #", "max: #", "arrival_noise: #", "sla: p99=#ms", "monitoring: {lag: #s}",
                    "dependency: {latency: #ms, overloaded: #%}", "release: {after: #s, capacity: #}",
                ]),
                prop::sample::select(vec!["0", "1e-9", "0.5", "1", "7", "100", "1e18"]),
                1..4,
            )
        ) {
            let lines: Vec<_> = fields.iter().map(|(field, number)| field.replace('#', number)).collect();
            if let Ok(model) = parse_document::<Model>("m.yaml", &lines.join("\n")) {
                let score = model.scenario(&Demand::ramp(9), 1).score(&mut Hpa::new(HpaSettings::stock(70)));
                prop_assert!(score.replica_hours > 0.0 && (0.0..=1.0).contains(&score.violation_share()), "{score:?}");
            }
        }
    }
}

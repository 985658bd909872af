//! One workload's settings, and how they shape its situations.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::{InputError, Invalid, Validate, field, parse_document};
use crate::situation::{BoundSource, Inelastic, Replicas, Service, Situation, Sla};

/// Kubernetes annotations and Swarm labels that are ours start with this, as in `cbr.sla`.
pub const ANNOTATION_PREFIX: &str = "cbr.";

/// What an operator may say about one workload. Whatever is absent is left to the source.
#[derive(Debug, Clone, PartialEq, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct WorkloadSettings {
    /// The SLAs, as in `p99=250ms, error-rate=1%`.
    pub sla: Option<Promise>,
    /// The lower bound.
    #[serde(deserialize_with = "field::optional_count")]
    pub min: Option<u32>,
    /// The upper bound.
    #[serde(deserialize_with = "field::optional_count")]
    pub max: Option<u32>,
    /// The IANA time zone of the workload's users.
    pub time_zone: Option<String>,
    /// Higher lower bounds for known events.
    #[serde(deserialize_with = "field::list")]
    pub floors: Vec<Floor>,
    /// Hold, whatever happens.
    pub paused: Option<bool>,
    /// Learn from this workload; on unless switched off.
    pub learn: Option<bool>,
    /// Advise although it looks like a StatefulSet or a singleton.
    pub elastic: Option<bool>,
    /// Let `cbr watch --apply` change the count.
    pub apply: Option<bool>,
    /// PromQL by signal, in place of the detected queries.
    #[serde(deserialize_with = "field::named")]
    pub queries: BTreeMap<String, String>,
}

/// SLAs in their short form, in a list or separated by commas.
#[derive(Debug, Clone, PartialEq, Default, Deserialize, JsonSchema)]
#[serde(try_from = "ShortForms")]
pub struct Promise(pub Vec<Sla>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected SLAs such as `p99=250ms, error-rate=1%`")]
enum ShortForms {
    Joined(String),
    Listed(Vec<String>),
}

impl TryFrom<ShortForms> for Promise {
    type Error = String;

    fn try_from(forms: ShortForms) -> Result<Self, String> {
        match forms {
            ShortForms::Joined(text) => text.try_into(),
            ShortForms::Listed(texts) => texts.iter().map(|text| text.parse()).collect::<Result<_, _>>().map(Self),
        }
    }
}

impl TryFrom<String> for Promise {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.split(',').map(str::parse).collect::<Result<_, _>>().map(Self)
    }
}

/// A lower bound that holds for a time, as for a sale.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Floor {
    /// When it starts.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub from: Timestamp,
    /// When it ends.
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub to: Timestamp,
    /// The fewest replicas meanwhile.
    #[serde(deserialize_with = "field::count")]
    pub min: u32,
}

impl WorkloadSettings {
    /// Reads the `cbr.*` annotations or labels of `workload`. Each value is YAML.
    pub fn from_annotations<'a>(
        workload: &str,
        annotations: impl IntoIterator<Item = (&'a String, &'a String)>,
    ) -> Result<Self, InputError> {
        let mut fields = serde_json::Map::new();
        for (key, text) in annotations {
            let Some(name) = key.strip_prefix(ANNOTATION_PREFIX) else { continue };
            let value = serde_saphyr::from_str(text).unwrap_or_else(|_| serde_json::Value::from(text.as_str()));
            fields.insert(name.replace('-', "_"), value);
        }
        if fields.is_empty() {
            return Ok(Self::default());
        }
        parse_document(workload, &serde_json::Value::from(fields).to_string()).map_err(|error| InputError {
            line: None,
            column: None,
            field: error.field.as_ref().map(|field| format!("{ANNOTATION_PREFIX}{field}")),
            ..error
        })
    }

    /// These settings, with `fallback` wherever they are silent. Floors and queries add up.
    pub fn or(self, fallback: Self) -> Self {
        Self {
            sla: self.sla.or(fallback.sla),
            min: self.min.or(fallback.min.map(|min| min.min(self.max.unwrap_or(min)))),
            max: self.max.or(fallback.max.map(|max| max.max(self.min.unwrap_or(max)))),
            time_zone: self.time_zone.or(fallback.time_zone),
            floors: [self.floors, fallback.floors].concat(),
            paused: self.paused.or(fallback.paused),
            learn: self.learn.or(fallback.learn),
            elastic: self.elastic.or(fallback.elastic),
            apply: self.apply.or(fallback.apply),
            queries: fallback.queries.into_iter().chain(self.queries).collect(),
        }
    }

    /// The promised SLAs, none of them measured.
    pub fn slas(&self) -> &[Sla] {
        self.sla.as_ref().map_or(&[], |promise| &promise.0)
    }

    /// Writes these settings into `situation`. Its own limits and time zone stay; bounds are replaced.
    pub fn apply_to(&self, situation: &mut Situation) {
        self.bound(&mut situation.replicas, situation.time);
        situation.paused |= self.paused == Some(true);
        situation.no_learning |= self.learn == Some(false);
        if situation.time_zone.is_none() {
            situation.time_zone.clone_from(&self.time_zone);
        }
        for promised in self.slas() {
            for sla in situation.services.iter_mut().flat_map(|service| &mut service.slas) {
                sla.adopt_limit_of(promised);
            }
            if situation.slas().all(|sla| sla.kind != promised.kind) {
                if situation.services.is_empty() {
                    situation.services.push(Service::default());
                }
                situation.services[0].slas.push(*promised);
            }
        }
    }

    fn bound(&self, replicas: &mut Replicas, now: Option<Timestamp>) {
        if let Some(max) = self.max {
            (replicas.max, replicas.max_source) = (Some(max), BoundSource::Settings);
        }
        if let Some(min) = self.min {
            (replicas.min, replicas.min_source) = (Some(min), BoundSource::Settings);
        }
        let active = self.floors.iter().filter(|floor| now.is_some_and(|now| (floor.from..floor.to).contains(&now)));
        if let Some(floor) = active.map(|floor| floor.min).max().filter(|floor| *floor > replicas.lower_bound()) {
            (replicas.min, replicas.min_source) = (Some(floor), BoundSource::Floor);
        }
        // Bounds from different sources may cross, and the upper one protects the cluster.
        replicas.min = replicas.min.map(|min| min.min(replicas.upper_bound()));
        // Global services and jobs have no count that could be declared elastic.
        if self.elastic == Some(true) {
            replicas.inelastic = replicas.inelastic.filter(|why| matches!(why, Inelastic::Global | Inelastic::Job));
        }
    }
}

impl Validate for WorkloadSettings {
    fn validate(&self) -> Result<(), Invalid> {
        Replicas { min: self.min, max: self.max, ..Replicas::default() }.validate()?;
        Situation { time_zone: self.time_zone.clone(), ..Situation::default() }.validate()?;
        crate::prometheus::check_queries(&self.queries)?;
        for (index, floor) in self.floors.iter().enumerate() {
            let place = format!("floors[{index}]");
            if floor.to <= floor.from {
                return Err(Invalid::new(place, "`to` must come after `from`"));
            }
            Replicas { min: Some(floor.min), ..Replicas::default() }.validate().map_err(|min| min.within(place))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::situation::SlaState;

    fn annotated(pairs: &[(&str, &str)]) -> Result<WorkloadSettings, InputError> {
        let annotations: BTreeMap<_, _> =
            pairs.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        WorkloadSettings::from_annotations("shop/api", &annotations)
    }

    #[test]
    fn a_dated_floor_raises_the_lower_bound_only_while_it_lasts() {
        let settings = annotated(&[
            ("cbr.sla", "p99=250ms, error-rate=1%"),
            ("cbr.min", "2"),
            ("cbr.time-zone", "Europe/Berlin"),
            ("cbr.floors", "[{from: 2026-11-27T00:00:00Z, to: 2026-11-28T00:00:00Z, min: 12}]"),
            ("team", "payments"),
        ])
        .unwrap();
        let at = |time: &str| {
            let mut situation =
                Situation { time: time.parse().ok(), replicas: Replicas::of(4), ..Situation::default() };
            settings.apply_to(&mut situation);
            assert_eq!(situation.slas().count(), 2);
            (situation.replicas.min, situation.replicas.min_source)
        };
        assert_eq!(at("2026-11-27T18:00:00Z"), (Some(12), BoundSource::Floor));
        assert_eq!(at("2026-11-28T00:00:00Z"), (Some(2), BoundSource::Settings));
    }

    #[test]
    fn a_promise_gives_its_limit_to_a_value_that_has_none() {
        let state = |sla: &str| {
            let text = format!("{{replicas: {{current: 1}}, services: [{{slas: [{{kind: latency, {sla}}}]}}]}}");
            let mut situation: Situation = parse_document("snapshot", &text).unwrap();
            annotated(&[("cbr.sla", "[p99=250ms, error-rate=1%]")]).unwrap().apply_to(&mut situation);
            situation.sla_state()
        };
        assert_eq!(state("value: 310ms"), Some(SlaState::Red));
        assert_eq!(state("value: 310ms, limit: 1s"), Some(SlaState::Green));
        assert_eq!(state("value: 310ms, percentile: 50"), None);
    }

    #[test]
    fn a_misspelt_annotation_is_named() {
        let error = annotated(&[("cbr.pasued", "true")]).unwrap_err();
        assert_eq!(error.to_string(), "shop/api, in cbr.pasued: unknown field `pasued`; did you mean `paused`?");
    }
}

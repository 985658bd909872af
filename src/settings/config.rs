//! The config file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::WorkloadSettings;
use crate::advisor::Tuning;
use crate::input::{InputError, Invalid, Validate, field, read_document};
use crate::prometheus::PrometheusSettings;
use crate::situation::{Replicas, Situation};

/// The JSON or YAML file behind `--config`. Every key is optional.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The cluster of every workload whose source names none.
    #[serde(deserialize_with = "field::or_default")]
    pub cluster: String,
    /// The weights of osim: `default`, `paper` or a file.
    pub weights: Option<PathBuf>,
    /// A file of fuzzy rules, in place of the published ones.
    pub rules: Option<PathBuf>,
    /// A folder of taxonomies that extend or replace the built-in ones.
    pub taxonomies: Option<PathBuf>,
    /// The advisor's few settings.
    #[serde(deserialize_with = "field::or_default")]
    pub advisor: Tuning,
    /// How to reach and query Prometheus.
    #[serde(deserialize_with = "field::or_default")]
    pub prometheus: PrometheusSettings,
    /// Settings for every workload.
    #[serde(deserialize_with = "field::or_default")]
    pub defaults: WorkloadSettings,
    /// Settings by workload name. They win over annotations, which win over `defaults`.
    #[serde(deserialize_with = "field::named")]
    pub workloads: BTreeMap<String, WorkloadSettings>,
}

impl Config {
    /// Reads the file. Paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let mut config: Self = read_document(path)?;
        let is_preset = |weights: &PathBuf| matches!(weights.to_str(), Some("default" | "paper"));
        let weights = config.weights.as_mut().filter(|weights| !is_preset(weights));
        for file in [weights, config.rules.as_mut(), config.taxonomies.as_mut()]
            .into_iter()
            .flatten()
            .chain(config.prometheus.files_mut())
        {
            *file = path.with_file_name(&file);
        }
        Ok(config)
    }

    /// The settings in force for `workload`, given those from its annotations or labels.
    pub fn settings_for(&self, workload: &str, annotated: WorkloadSettings) -> WorkloadSettings {
        let configured = self.workloads.get(workload).cloned().unwrap_or_default();
        configured.or(annotated).or(self.defaults.clone())
    }

    /// Adds the cluster and the workload's settings to a situation from a file.
    ///
    /// Its own bounds rank as annotations do, since it may be a snapshot that took them from there.
    pub fn complete(&self, situation: &mut Situation) {
        if situation.cluster.is_empty() {
            situation.cluster.clone_from(&self.cluster);
        }
        let Replicas { min, max, .. } = situation.replicas;
        let settings = self.settings_for(&situation.workload, WorkloadSettings { min, max, ..Default::default() });
        // A bound that stays keeps its source, such as the HPA.
        let (min, max) = (settings.min.filter(|_| settings.min != min), settings.max.filter(|_| settings.max != max));
        WorkloadSettings { min, max, ..settings }.apply_to(situation);
    }
}

impl Validate for Config {
    fn validate(&self) -> Result<(), Invalid> {
        self.advisor.validate().map_err(|invalid| invalid.within("advisor"))?;
        self.prometheus.validate().map_err(|invalid| invalid.within("prometheus"))?;
        self.defaults.validate().map_err(|invalid| invalid.within("defaults"))?;
        let named = self.workloads.iter().map(|(name, settings)| (format!("workloads.{name}"), settings));
        let mut all = named.chain([("defaults".to_owned(), &self.defaults)]);
        if let Some((place, _)) = all.find(|(_, settings)| settings.apply == Some(true)) {
            return Err(Invalid::new(
                format!("{place}.apply"),
                "each workload opts in by itself, with its cbr.apply annotation or label",
            ));
        }
        self.workloads.iter().try_for_each(|(name, settings)| {
            settings.validate().map_err(|invalid| invalid.within(format_args!("workloads.{name}")))
        })
    }
}

//! Metrics and history from Prometheus and its relatives.

use crate::input::{Invalid, Validate};

/// The `prometheus` section of the config file.
#[derive(Debug, Clone, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PrometheusSettings {}

impl Validate for PrometheusSettings {
    fn validate(&self) -> Result<(), Invalid> {
        Ok(())
    }
}

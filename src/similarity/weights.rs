//! The terms of osim, and the weight of each.

use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::{InputError, Invalid, Validate, read_document};
use crate::units::Amount;

/// How many terms osim has.
pub const TERMS: usize = 11;

/// The greatest weight. It keeps every sum finite.
const MAX_WEIGHT: f64 = 1e6;

/// Lists the terms once, for their values, their weights and the keys of a weights file.
macro_rules! terms {
    ($($(#[$doc:meta])* $name:ident: default $default:literal, paper $paper:literal;)*) => {
        /// One number for each term of osim: its weighted distance, or its weight.
        #[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
        #[serde(default)]
        pub struct Terms {
            $($(#[$doc])* pub $name: f64,)*
        }

        impl Terms {
            /// Each term with its name in JSON.
            pub fn named(&self) -> [(&'static str, f64); TERMS] {
                [$((stringify!($name), self.$name)),*]
            }
        }

        impl From<[f64; TERMS]> for Terms {
            fn from([$($name),*]: [f64; TERMS]) -> Self {
                Self { $($name),* }
            }
        }

        impl Scale {
            fn weights(self) -> Weights {
                let terms = match self {
                    Self::Default => Terms { $($name: $default),* },
                    Self::Paper => Terms { $($name: $paper),* },
                };
                Weights { scale: self, terms }
            }
        }

        /// A preset, and the weights that differ from it.
        #[derive(Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        struct WeightsFile {
            /// The preset to start from.
            #[serde(default)]
            base: Scale,
            $($(#[$doc])* $name: Option<Amount>,)*
        }

        impl WeightsFile {
            fn weights(&self) -> Weights {
                let base = self.base.weights();
                Weights { terms: Terms { $($name: self.$name.map_or(base.terms.$name, |weight| weight.0)),* }, ..base }
            }
        }
    };
}

terms! {
    /// The node types, by size and then by kind.
    node_type: default 0.02, paper 1.0;
    /// The nodes' use of CPU, memory, storage and network.
    node_utilization: default 0.02, paper 1.0;
    /// The container types, by size and then by kind.
    container_type: default 0.04, paper 1.0;
    /// The containers' use of CPU, memory, storage and network.
    container_utilization: default 0.2, paper 1.0;
    /// How many services have each characteristic.
    characteristics: default 0.02, paper 1.0;
    /// How many SLAs of each kind are violated.
    sla_violations: default 0.15, paper 1.0;
    /// How many requests wait for resources.
    pending: default 0.02, paper 1.0;
    /// Requests per second on each replica.
    load: default 0.15, paper 0.0;
    /// The replica counts.
    replicas: default 0.05, paper 0.0;
    /// The local times of day.
    time_of_day: default 0.03, paper 0.0;
    /// Whether the case is this workload's own, a namesake's, a stranger's or simulated.
    workload: default 0.3, paper 0.0;
}

/// The units in which the terms are measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scale {
    /// Each term runs from 0 to 1, and yellow counts as half of red.
    #[default]
    Default,
    /// Percentage points and counts, as published.
    Paper,
}

/// How much each term counts. The default weights add up to 1, and so bound osim.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Weights {
    pub(super) scale: Scale,
    pub(super) terms: Terms,
}

impl Default for Weights {
    fn default() -> Self {
        Scale::Default.weights()
    }
}

impl Weights {
    /// Weight 1 on each of the seven published terms, in raw units.
    pub fn paper() -> Self {
        Scale::Paper.weights()
    }

    /// The preset `default` or `paper`, or else the weights in a JSON or YAML file.
    pub fn resolve(choice: Option<&Path>) -> Result<Self, InputError> {
        match choice {
            Some(preset) if preset == "paper" => Ok(Self::paper()),
            Some(file) if file != "default" => Ok(read_document::<WeightsFile>(file)?.weights()),
            _ => Ok(Self::default()),
        }
    }

    /// Other weights on the same scale. They must be finite and not negative.
    pub(crate) fn with_terms(self, terms: Terms) -> Self {
        Self { terms, ..self }
    }

    /// The JSON Schema of a weights file.
    pub fn file_schema() -> schemars::Schema {
        schemars::schema_for!(WeightsFile)
    }

    /// The weight of each term.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }
}

impl Validate for WeightsFile {
    fn validate(&self) -> Result<(), Invalid> {
        let weights = self.weights().terms.named();
        if let Some((name, _)) = weights.iter().find(|(_, weight)| *weight > MAX_WEIGHT) {
            return Err(Invalid::new(*name, format!("is above the limit of {MAX_WEIGHT}")));
        }
        if weights.iter().all(|(_, weight)| *weight == 0.0) {
            return Err(Invalid::new("every term", "at least one weight must be above zero"));
        }
        Ok(())
    }
}

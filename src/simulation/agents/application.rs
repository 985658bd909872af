//! An application of several services, as a YAML file gives it.

use std::path::Path;

use serde::Deserialize;

use super::Rules;
use crate::input::{InputError, Invalid, Validate, parse_document, read_document};
use crate::simulation::model::require;
use crate::simulation::{Demand, Model, Scenario, Service};

const MAX_SERVICES: usize = 100;

/// Services that each request passes through in turn.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Application {
    /// How the agents act and are rewarded.
    #[serde(default)]
    pub agents: Rules,
    /// Each has one agent.
    pub services: Vec<Model>,
}

impl Application {
    /// The file at `path`, or else the built-in shop of three services.
    pub fn resolve(path: Option<&Path>) -> Result<Self, InputError> {
        let example = || parse_document("application.yaml", include_str!("../../../examples/application.yaml"));
        path.map_or_else(example, read_document)
    }

    /// Each service under the same `demand`, with noise of its own.
    pub fn scenarios(&self, demand: &Demand, seed: u64) -> Vec<Scenario<Service>> {
        self.services.iter().zip(0..).map(|(model, index)| model.scenario(demand, seed.wrapping_add(index))).collect()
    }
}

impl Validate for Application {
    fn validate(&self) -> Result<(), Invalid> {
        self.agents.validate().map_err(|invalid| invalid.within("agents"))?;
        require(
            (1..=MAX_SERVICES).contains(&self.services.len()),
            "services",
            format!("must list from 1 to {MAX_SERVICES}"),
        )?;
        self.services.iter().enumerate().try_for_each(|(index, model)| {
            let is_new = self.services[..index].iter().all(|earlier| earlier.name != model.name);
            let named = require(is_new, "name", format!("{:?} is already taken", model.name));
            named.and_then(|()| model.validate()).map_err(|invalid| invalid.within(format_args!("services[{index}]")))
        })
    }
}

//! The advisor and its case base, as the options and the config file describe them.

use std::path::Path;

use super::Context;
use crate::advisor::Advisor;
use crate::advisory::{Advisory, Retrieval};
use crate::similarity::Weights;
use crate::taxonomy::Taxonomies;

impl Context {
    /// How to find precedents: with `weights` where given, else with the config file's.
    pub fn retrieval(&self, weights: Option<&Path>) -> anyhow::Result<Retrieval> {
        Ok(Retrieval {
            weights: Weights::resolve(weights.or(self.config.weights.as_deref()))?,
            taxonomies: Taxonomies::resolve(self.config.taxonomies.as_deref())?,
            starter: true,
        })
    }

    /// The configured advisor on the user's store.
    pub fn advisory(&self) -> anyhow::Result<Advisory> {
        self.advisory_with(self.advisor()?, self.retrieval(None)?)
    }

    /// `advisor` on the user's store.
    pub fn advisory_with(&self, advisor: Advisor, retrieval: Retrieval) -> anyhow::Result<Advisory> {
        Ok(Advisory::at(&self.store_dir()?, advisor, retrieval))
    }
}

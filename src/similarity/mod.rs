//! osim, and exact retrieval by it.

use std::sync::Arc;

use crate::case::Case;

/// A case, with its distance from the situation that was asked about.
#[derive(Debug, Clone, PartialEq)]
pub struct Precedent {
    /// The case.
    pub case: Arc<Case>,
    /// The sum of the terms; 0 is identical.
    pub osim: f64,
    /// The weighted distances.
    pub terms: Terms,
}

/// The weighted distances that add up to osim.
#[derive(Debug, Clone, Copy, PartialEq, Default, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Terms {}

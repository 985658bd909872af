//! FHS, the fuzzy horizontal scaler.

/// One run of the controller.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct Inference {
    /// The change of the replica count, before rounding.
    pub delta: f64,
}

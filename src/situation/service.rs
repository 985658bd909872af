//! Services, and the characteristics that describe how they behave.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Sla, SlaKind, is_default};
use crate::input::field;
use crate::units::Amount;

/// A completion time above this makes a job long-running rather than bursty.
const LONG_DEADLINE_SECONDS: f64 = 3600.0;

/// One of the five ways in which a service may behave.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Characteristic {
    /// Somebody waits for each answer.
    ResponseTimeSensitive,
    /// Heavy computation that lasts.
    LongRunningCompute,
    /// Heavy computation in short bursts.
    BurstyCompute,
    /// Needs much storage.
    DataIntensive,
    /// Needs network or disk bandwidth.
    IoIntensive,
}

/// A service that runs in the container.
#[derive(Debug, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// Its name.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub name: String,
    /// How it behaves. When absent, this follows from the kinds of its SLAs.
    #[serde(default, deserialize_with = "field::list", skip_serializing_if = "is_default")]
    pub characteristics: Vec<Characteristic>,
    /// The users who work with it now.
    #[serde(default, deserialize_with = "field::optional_count", skip_serializing_if = "is_default")]
    pub users: Option<u32>,
    /// The volume of its input in megabytes.
    #[serde(skip_serializing_if = "is_default")]
    pub input_mb: Option<Amount>,
    /// Its promises and how they stand.
    #[serde(default, deserialize_with = "field::list", skip_serializing_if = "is_default")]
    pub slas: Vec<Sla>,
}

impl Service {
    /// Which of the five characteristics the service has, in the order of their variants.
    pub fn characterization(&self) -> [bool; 5] {
        let mut vector = [false; 5];
        let implied = self.slas.iter().filter(|_| self.characteristics.is_empty()).flat_map(implied_by);
        for characteristic in self.characteristics.iter().copied().chain(implied.copied()) {
            vector[characteristic as usize] = true;
        }
        vector
    }
}

/// Table 2 of Kübler and Minor, "Towards a Case-based Reasoning Approach for Cloud Provisioning".
fn implied_by(sla: &Sla) -> &'static [Characteristic] {
    use Characteristic::{BurstyCompute, DataIntensive, IoIntensive, LongRunningCompute, ResponseTimeSensitive};
    let long_deadline = sla.limit.is_some_and(|limit| limit.value > LONG_DEADLINE_SECONDS);
    match sla.kind {
        SlaKind::Latency => &[ResponseTimeSensitive],
        SlaKind::Bandwidth => &[ResponseTimeSensitive, IoIntensive],
        SlaKind::CompletionTime | SlaKind::QueueAge if long_deadline => &[LongRunningCompute],
        SlaKind::CompletionTime | SlaKind::QueueAge => &[BurstyCompute],
        SlaKind::DataAvailability => &[DataIntensive],
        SlaKind::DiskIo => &[IoIntensive],
        SlaKind::ErrorRate => &[],
    }
}

/// A service that was asked for and has no resources yet.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PendingRequest {
    /// The service or pod that waits.
    #[serde(default, deserialize_with = "field::or_default", skip_serializing_if = "is_default")]
    pub name: String,
    /// The promises that it will have to keep.
    #[serde(default, deserialize_with = "field::list", skip_serializing_if = "is_default")]
    pub slas: Vec<Sla>,
}

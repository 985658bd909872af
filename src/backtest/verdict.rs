//! Whether a backtest's figures are good enough to claim a saving.

use serde::Serialize;

use super::HeldOut;
use crate::units::{Percent, Seconds, Share};

/// Each half must hold a whole day's cycle.
const SHORTEST: Seconds = Seconds(2.0 * 86_400.0);
/// The median error of latency above which the model is poor.
const LARGEST_LATENCY_ERROR: f64 = 0.25;
/// The factor between predicted and observed violations above which the model is poor.
const LARGEST_VIOLATION_FACTOR: f64 = 2.0;
/// The share of requests that may be served at a load per replica that the history never showed.
const LARGEST_EXTRAPOLATION: Share = Share(0.1);

/// A reason not to rely on the modelled figures.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Doubt {
    /// Too little time is on record.
    #[error("the history holds {0} of load, and a claim needs {SHORTEST}")]
    ShortHistory(Seconds),
    /// Nothing says how the service answered.
    #[error("no latency is judged against an SLA, so CPU stands in for it")]
    NoLatency,
    /// The model could not be checked.
    #[error("one half of the history has too few measurements to check the model on")]
    Unchecked,
    /// The model mispredicts latency.
    #[error("the model's latency is typically off by {0} on held-out rows")]
    LatencyError(Percent),
    /// The model mispredicts violations.
    #[error("the model predicts {0} of held-out requests over the limit, and {1} were")]
    ViolationError(Share, Share),
    /// The run leaves the ground that the model was fitted on.
    #[error("{0} of requests would meet a higher load per replica than the history shows")]
    Extrapolation(Share),
    /// HPA settings that were best on the earlier history break the SLA on the later.
    #[error("by the model, these settings leave {0} of the later history's requests over the limit")]
    BreaksSla(Share),
}

impl Serialize for Doubt {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "code": <&str>::from(self), "message": self.to_string() }).serialize(serializer)
    }
}

impl Doubt {
    /// The doubts about a model, given the time on record and its check.
    pub(super) fn of_model(recorded: Seconds, held_out: Option<HeldOut>, has_sla: bool, allowance: f64) -> Vec<Self> {
        // A history of two whole days ends one row before the second day does.
        let short = (recorded.0 < 0.98 * SHORTEST.0).then_some(Self::ShortHistory(recorded));
        let mut doubts: Vec<_> = short.into_iter().chain((!has_sla).then_some(Self::NoLatency)).collect();
        let Some(HeldOut { latency_error, predicted_violations, observed_violations, .. }) = held_out else {
            doubts.push(Self::Unchecked);
            return doubts;
        };
        let error = latency_error.filter(|error| *error > LARGEST_LATENCY_ERROR);
        doubts.extend(error.map(|error| Self::LatencyError(Percent(100.0 * error))));
        // Shares far inside the allowance may differ by any factor without changing a decision.
        let [predicted, observed] =
            [predicted_violations, observed_violations].map(|share| share.0.max(allowance / 4.0));
        if predicted.max(observed) > LARGEST_VIOLATION_FACTOR * predicted.min(observed) {
            doubts.push(Self::ViolationError(predicted_violations, observed_violations));
        }
        doubts
    }

    /// The doubt about a run of which `extrapolated` lies beyond the history.
    pub(super) fn of_run(extrapolated: Share) -> Option<Self> {
        (extrapolated > LARGEST_EXTRAPOLATION).then_some(Self::Extrapolation(extrapolated))
    }
}

//! What a backtest found. This one value feeds text, JSON and the report.

use jiff::Timestamp;
use serde::Serialize;

use super::model::FittedService;
use super::{Difference, Doubt, Evidence, HeldOut, HpaProposal};
use crate::simulation::{Score, Step};
use crate::situation::Sla;
use crate::units::{Millicores, Seconds, Share};

/// Who set the count in a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Contender {
    /// What really ran. Its figures are observed; all others are modelled.
    #[strum(to_string = "what ran")]
    Actual,
    /// The advisor.
    #[strum(to_string = "cbr")]
    Cbr,
    /// The fuzzy controller as published.
    #[strum(to_string = "FHS")]
    Fhs,
    /// An HPA at 70% CPU.
    #[strum(to_string = "stock HPA")]
    StockHpa,
    /// The HPA that was best on the earlier history.
    #[strum(to_string = "proposed HPA")]
    ProposedHpa,
    /// The cheapest HPA, in hindsight, with no more violations than the advisor.
    #[strum(to_string = "tuned HPA")]
    TunedHpa,
    /// An agent that moves an HPA's target, trained on the earlier history.
    #[strum(to_string = "threshold agent")]
    Agent,
}

/// One policy's totals over the later history.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Entry {
    /// The policy.
    pub policy: Contender,
    /// How it was set up.
    pub settings: String,
    /// Whether its figures come from the model.
    pub modelled: bool,
    /// The share of its requests at a higher load per replica than the history shows.
    pub extrapolated: Share,
    /// Replicas, ready or starting, times hours.
    pub replica_hours: f64,
    /// The share of requests over the limit.
    pub violation_share: f64,
    /// Changes of the count.
    pub scale_events: u64,
}

impl Entry {
    pub(super) fn new(policy: Contender, settings: impl Into<String>, run: &[Step], service: &FittedService) -> Self {
        let (score, modelled) = (Score::of(run), policy != Contender::Actual);
        Self {
            policy,
            settings: settings.into(),
            modelled,
            extrapolated: if modelled { service.extrapolated(run) } else { Share(0.0) },
            replica_hours: score.replica_hours,
            violation_share: score.violation_share(),
            scale_events: score.scale_events as u64,
        }
    }
}

/// What the modelled figures rest on.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ModelSummary {
    /// Where violations come from.
    pub evidence: Evidence,
    /// How a model of the earlier history predicts the later.
    pub held_out: Option<HeldOut>,
    /// The share of the advisor's requests at a higher load per replica than the history shows.
    pub extrapolated: Share,
    /// The highest load per replica that the history shows.
    pub highest_load_per_replica: f64,
    /// How long a new replica takes to become ready.
    pub startup: Seconds,
    /// The lower bound on every policy.
    pub min_replicas: u32,
    /// The upper bound on every policy.
    pub max_replicas: u32,
    /// Whether load is the request rate. Otherwise it is CPU.
    pub has_request_rate: bool,
    /// Whether CPU follows the load, without which FHS and the HPA cannot run.
    pub has_cpu: bool,
    /// The CPU request that was assumed for want of one.
    pub assumed_cpu_request: Option<Millicores>,
}

/// The course of the later history, for charts.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Timeline {
    /// What ran, at the simulator's step.
    pub actual: Vec<Step>,
    /// What the advisor would have run.
    pub advised: Vec<Step>,
    /// Latency as it was measured, in seconds.
    pub observed_latency: Vec<(Timestamp, f64)>,
    /// Modelled latency at each advised step, in seconds; NaN without load.
    pub advised_latency: Vec<f64>,
}

/// Policies side by side on one workload's history.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Backtest {
    /// The workload.
    pub workload: String,
    /// The latency SLA.
    pub sla: Option<Sla>,
    /// The share of requests that may be over its limit.
    pub allowance: Share,
    /// The start of the history. Policies learn from here to `scored_from`.
    pub from: Timestamp,
    /// The start of the part that is replayed and scored.
    pub scored_from: Timestamp,
    /// The end of the history.
    pub to: Timestamp,
    /// What ran, the advisor, and then the others.
    pub policies: Vec<Entry>,
    /// The replica-hours that the advisor would have saved; absent unless that can be claimed.
    pub saving: Option<f64>,
    /// Why no saving can be claimed.
    pub doubts: Vec<Doubt>,
    /// What the modelled figures rest on.
    pub model: ModelSummary,
    /// The settings of the proposed HPA.
    pub hpa: Option<HpaProposal>,
    /// Why not to rely on those settings.
    pub hpa_doubts: Vec<Doubt>,
    /// Replica-hours and violation share of the stock HPA at each target that no other target beats.
    pub stock_hpa_curve: Vec<(f64, f64)>,
    /// Where the advice differed most from what ran.
    pub differences: Vec<Difference>,
    /// The course of the scored part.
    #[serde(skip)]
    pub timeline: Timeline,
}

impl Backtest {
    /// The totals of `policy`, if it ran.
    pub fn entry(&self, policy: Contender) -> Option<&Entry> {
        self.policies.iter().find(|entry| entry.policy == policy)
    }
}

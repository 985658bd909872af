//! What a backtest found. This one value feeds text, JSON and the report.

use jiff::Timestamp;
use serde::Serialize;

use super::model::FittedService;
use super::record::SATURATED_CPU;
use super::{Difference, Doubt, Evidence, HeldOut, HpaProposal};
use crate::simulation::{Score, Step};
use crate::situation::Sla;
use crate::units::{Amount, Millicores, Percent, Seconds, Share};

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

    /// What its figures rest on, in a word.
    fn footing(&self) -> &'static str {
        match Doubt::of_run(self.extrapolated) {
            Some(_) => "extrapolated",
            None if self.modelled => "modelled",
            None => "observed",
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

    /// The cells of the table of policies, after its header.
    pub fn table(&self) -> ([&'static str; 6], Vec<[String; 6]>) {
        let ran = self.policies[0].replica_hours;
        let cells = |entry: &Entry| {
            let change = format!("{:+.0}%", (100.0 * (entry.replica_hours / ran - 1.0)).round() + 0.0);
            [
                format!("{} ({})", entry.policy, entry.footing()),
                Amount(entry.replica_hours).to_string(),
                if entry.modelled { change } else { String::new() },
                format!("{:.2}%", 100.0 * entry.violation_share),
                entry.scale_events.to_string(),
                entry.settings.clone(),
            ]
        };
        let header = ["Policy", "Replica-hours", "Change", "Over limit", "Scale events", "Settings"];
        (header, self.policies.iter().map(cells).collect())
    }

    /// Which part of the history was used for what.
    pub fn periods(&self) -> String {
        let (earlier, later) =
            (Seconds::between(self.from, self.scored_from), Seconds::between(self.scored_from, self.to));
        let [start, end] = [self.scored_from, self.to].map(|time| time.strftime("%Y-%m-%d %H:%M"));
        format!("Learnt from the first {earlier}, then replayed {later}: {start} to {end} UTC.")
    }

    /// The conclusion, in a sentence or two.
    pub fn headline(&self) -> String {
        let (ran, advised) = (&self.policies[0], &self.policies[1]);
        let violations = format!(
            "{:.2}% of requests over the limit against {:.2}% ({} allowed)",
            100.0 * advised.violation_share,
            100.0 * ran.violation_share,
            self.allowance
        );
        let change = (advised.replica_hours - ran.replica_hours).abs();
        let hours = format!("{} replica-hours ({:.0}%)", Amount(change), 100.0 * change / ran.replica_hours);
        if !self.doubts.is_empty() {
            let doubts: Vec<_> = self.doubts.iter().map(Doubt::to_string).collect();
            format!("No saving is claimed: {}.", doubts.join("; "))
        } else if self.saving.is_some() {
            format!("By the model, cbr would have saved {hours}, with {violations}.")
        } else if advised.replica_hours < ran.replica_hours {
            format!("No saving is claimed: by the model, cbr would have run fewer replicas, but with {violations}.")
        } else {
            format!("No saving: by the model, cbr would have spent a further {hours}, with {violations}.")
        }
    }

    /// What the model is and how far it can be trusted, a sentence each.
    pub fn model_notes(&self) -> Vec<String> {
        let ModelSummary { evidence, held_out, startup, min_replicas, max_replicas, extrapolated, .. } = &self.model;
        let check = held_out.map(|HeldOut { rows, latency_error, predicted_violations, observed_violations }| {
            let latency =
                latency_error.map(|error| format!("its median latency error is {}, and ", Percent(100.0 * error)));
            format!(
                "Fitted to the earlier part and checked on {rows} held-out rows, {}it predicts {:.2}% of requests \
                 over the limit where {:.2}% were.",
                latency.unwrap_or_default(),
                100.0 * predicted_violations.0,
                100.0 * observed_violations.0
            )
        });
        let source = match evidence {
            Evidence::ViolationRate => None,
            Evidence::Percentile => {
                Some("Shares over the limit are estimated from the measured percentile.".to_owned())
            }
            Evidence::Cpu => {
                Some(format!("Requests count as over the limit when served at {SATURATED_CPU}% CPU or more."))
            }
        };
        let notes = [
            check,
            source,
            self.policies
                .iter()
                .any(|entry| Doubt::of_run(entry.extrapolated).is_some())
                .then(|| "An extrapolated policy often loads a replica more than the history shows, so its figures are a guess.".to_owned()),
            (extrapolated.0 >= 0.01)
                .then(|| format!("Under cbr, {extrapolated} of requests are past the loads on record.")),
            Some(format!("Policies run {min_replicas} to {max_replicas} replicas, which take {startup} to start.")),
            (!self.model.has_request_rate).then(|| "CPU is the load, which hides demand during overload.".to_owned()),
            self.model
                .assumed_cpu_request
                .map(|request| format!("CPU percentages assume a request of {request}; pass --cpu.")),
            (!self.model.has_cpu).then(|| "FHS and HPAs are left out: no CPU follows the load.".to_owned()),
            (self.entry(Contender::StockHpa).is_some() && self.hpa.is_none())
                .then(|| "No HPA settings are proposed: in the earlier part, no CPU follows the load.".to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }
}

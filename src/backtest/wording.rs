//! A backtest in words, which the text and the report share.

use super::record::SATURATED_CPU;
use super::{Backtest, Contender, Doubt, Entry, Evidence, HeldOut, ModelSummary};
use crate::units::{Amount, Percent, Seconds};

impl Entry {
    /// What its figures rest on, in a word.
    fn footing(&self) -> &'static str {
        match Doubt::of_run(self.extrapolated) {
            Some(_) => "extrapolated",
            None if self.modelled => "modelled",
            None => "observed",
        }
    }
}

impl Backtest {
    /// The cells of the table of policies, after its header.
    pub fn table(&self) -> ([&'static str; 6], Vec<[String; 6]>) {
        let ran = self.policies[0].replica_hours;
        let cells = |entry: &Entry| {
            // Adding zero keeps a small saving from being written as -0%.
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
        let any_extrapolated = self.policies.iter().any(|entry| Doubt::of_run(entry.extrapolated).is_some());
        let guess =
            "An extrapolated policy often loads a replica more than the history shows, so its figures are a guess.";
        let notes = [
            check,
            source,
            any_extrapolated.then(|| guess.to_owned()),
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

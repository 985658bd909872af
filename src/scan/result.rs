//! What a scan found. This one value feeds text, JSON, CSV, Markdown and the report.

use jiff::Timestamp;
use serde::Serialize;

use super::{Observed, Prices, Replay, Yardstick};
use crate::advice::{Advice, LoadUnit};
use crate::history::History;
use crate::situation::{Replicas, Resources};
use crate::text::counted;
use crate::units::Seconds;

/// What is to be said of a workload, the most pressing first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Verdict {
    /// In trouble when each replica had much to do
    UnderProvisioned,
    /// In trouble that more replicas would not mend
    NotFixable,
    /// Fewer replicas would have done
    OverProvisioned,
    /// Too little was measured to judge it
    TooLittleData,
    /// No trouble, and little to spare
    RightSized,
    /// Paused, scaled to zero, or not elastic
    LeftAlone,
}

/// The busiest moment of a history.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Peak {
    /// The load then.
    pub load: f64,
    /// Its unit.
    pub unit: LoadUnit,
    /// The count that ran.
    pub ran: u32,
    /// The count that carries that load, by the learnt capacity.
    pub advised: u32,
}

impl Peak {
    pub(super) fn within(self, bounds: &Replicas) -> Self {
        Self { advised: self.advised.max(bounds.lower_bound()).min(bounds.upper_bound()), ..self }
    }
}

/// What following the advice would have saved, by the model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Saving {
    /// In replica-hours.
    pub replica_hours_a_day: f64,
    /// In money, where the replica's price is known.
    pub money_a_day: Option<f64>,
}

/// One workload's line.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Row {
    /// Its name.
    pub workload: String,
    /// What is to be said of it.
    pub verdict: Verdict,
    /// Why.
    pub reason: String,
    /// The count at the end of the period.
    pub replicas: Option<u32>,
    /// The count that is advised for that moment.
    pub advised: Option<u32>,
    /// The busiest moment.
    pub peak: Option<Peak>,
    /// Absent unless the evidence supports one.
    pub saving: Option<Saving>,
    /// The trouble that was seen.
    pub observed: Option<Observed>,
    /// The modelled run, where waste was looked for.
    pub replay: Option<Replay>,
    /// What is missing from its metrics, and why.
    pub gaps: Vec<String>,
    /// The advice at the end of the period, with its reasons and precedents.
    pub advice: Option<Advice>,
}

impl Row {
    pub(super) fn of(history: &History) -> Self {
        Self {
            workload: history.template.workload.clone(),
            verdict: Verdict::TooLittleData,
            reason: String::new(),
            replicas: None,
            advised: None,
            peak: None,
            saving: None,
            observed: None,
            replay: None,
            gaps: history.template.gaps.clone(),
            advice: None,
        }
    }

    pub(super) fn judged(self, verdict: Verdict, reason: String) -> Self {
        Self { verdict, reason, ..self }
    }

    /// Puts a price on its saving, given the size of one replica.
    pub fn price(&mut self, prices: Prices, size: Resources) {
        let Some(saving) = &mut self.saving else { return };
        saving.money_a_day = prices.of(size).map(|price| price * saving.replica_hours_a_day);
        if saving.money_a_day.is_none() {
            self.gaps.push("no price: it does not request each priced resource".to_owned());
        }
    }

    /// The reason, followed by what is missing.
    pub fn why(&self) -> String {
        [&self.reason].into_iter().chain(&self.gaps).map(String::as_str).collect::<Vec<_>>().join("; ")
    }

    /// Higher comes first within a verdict.
    fn weight(&self) -> [f64; 3] {
        match self.verdict {
            Verdict::UnderProvisioned | Verdict::NotFixable => {
                [self.observed.map_or(0.0, Observed::severity), 0.0, 0.0]
            }
            Verdict::OverProvisioned => {
                let (money, hours) = self.saving.map_or_default(|it| (it.money_a_day, it.replica_hours_a_day));
                let spare = self.replay.as_ref().map_or(0.0, |replay| replay.ran - replay.advised);
                [money.unwrap_or_default(), hours, spare]
            }
            Verdict::TooLittleData | Verdict::RightSized | Verdict::LeftAlone => [0.0; 3],
        }
    }
}

/// A fleet, ranked.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Scan {
    /// The start of the period.
    pub from: Timestamp,
    /// Its end.
    pub to: Timestamp,
    /// The most that was replayed of each history's end.
    pub replayed: Seconds,
    /// The prices that were given.
    pub prices: Prices,
    /// The sum of the savings that are claimed. Its money covers those that have a price.
    pub saving: Option<Saving>,
    /// The workloads, the most pressing first.
    pub workloads: Vec<Row>,
    /// Workloads that ran during the period and were gone at its end.
    pub ended: Vec<String>,
}

impl Scan {
    /// Ranks `workloads` and adds up their savings.
    pub fn new(
        [from, to]: [Timestamp; 2],
        replayed: Seconds,
        prices: Prices,
        mut workloads: Vec<Row>,
        ended: Vec<String>,
    ) -> Self {
        workloads.sort_by(|a, b| {
            let by_weight = b.weight().partial_cmp(&a.weight()).unwrap_or(std::cmp::Ordering::Equal);
            a.verdict.cmp(&b.verdict).then(by_weight).then_with(|| a.workload.cmp(&b.workload))
        });
        let saving = workloads.iter().filter_map(|row| row.saving).reduce(|a, b| Saving {
            replica_hours_a_day: a.replica_hours_a_day + b.replica_hours_a_day,
            money_a_day: a.money_a_day.into_iter().chain(b.money_a_day).reduce(|a, b| a + b),
        });
        Self { from, to, replayed, prices, saving, workloads, ended }
    }

    /// How many workloads got each verdict, in one sentence.
    pub fn tally(&self) -> String {
        let groups = self.workloads.chunk_by(|a, b| a.verdict == b.verdict);
        let counts: Vec<_> = groups.map(|rows| format!("{} {}", rows.len(), rows[0].verdict)).collect();
        let [from, to] = [self.from, self.to].map(|time| time.strftime("%Y-%m-%d %H:%M"));
        format!("{} from {from} to {to} UTC: {}.", counted(self.workloads.len(), "workload"), counts.join(", "))
    }

    /// What can be saved and how to read the table, a sentence each. None holds a user's text.
    pub fn notes(&self) -> Vec<String> {
        let saving = self.saving.map_or("No saving is claimed.".to_owned(), |saving| {
            let money = saving.money_a_day.map_or_default(|money| format!(", worth {money:.2},"));
            format!(
                "By a model of each service, cbr would have saved {:.1} replica-hours a day{money} in a replay of up \
                 to the last {}.",
                saving.replica_hours_a_day, self.replayed
            )
        });
        let by_cpu = self.workloads.iter().filter(|row| row.observed.is_some_and(|seen| seen.by == Yardstick::Cpu));
        let by_cpu = Some(by_cpu.count()).filter(|count| *count > 0).map(|count| {
            let count = counted(count, "workload");
            format!("CPU stands in for the SLA of {count}; a saving needs measured latency and an SLA, such as --sla p99=250ms.")
        });
        let peak = self.workloads.iter().any(|row| row.peak.is_some()).then(|| {
            "The advised count is for the end of the period. A count that stays fixed must be the one for the peak."
                .to_owned()
        });
        let ended = (!self.ended.is_empty())
            .then(|| format!("Left out: {} that had gone by the end.", counted(self.ended.len(), "workload")));
        [Some(saving), peak, by_cpu, ended].into_iter().flatten().collect()
    }
}

//! What a backtest says about waste, and how much of that its evidence supports.

use jiff::Timestamp;
use serde::Serialize;

use super::DAY;
use crate::backtest::{Backtest, Doubt};
use crate::simulation::{Score, Step};
use crate::units::{Seconds, Share};

/// The part of its replica-hours that a workload must be able to do without to count as over-provisioned.
const WASTE: f64 = 0.15;

/// The advisor's modelled run over the end of a history, beside what ran.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Replay {
    /// Its start.
    pub from: Timestamp,
    /// Its end.
    pub to: Timestamp,
    /// The replica-hours that really ran.
    pub ran: f64,
    /// The replica-hours that the advisor would have run.
    pub advised: f64,
    /// The same, if it never put more load on a replica than the history shows.
    pub advised_within_record: f64,
    /// The advisor's count at the replay's highest load.
    pub advised_at_peak: u32,
    /// The modelled share of requests over the limit.
    pub violation_share: Share,
    /// That share is within the allowance, or no worse than what ran.
    pub is_as_safe: bool,
    /// Why the model cannot carry a claim.
    pub doubts: Vec<Doubt>,
}

impl Replay {
    pub(super) fn of(backtest: &Backtest) -> Self {
        let (actual, advised) = (&backtest.timeline.actual, &backtest.timeline.advised);
        let (ran, run) = (Score::of(actual), Score::of(advised));
        let within_record = advised.iter().zip(actual).map(|(step, real)| {
            let proven = (step.rate / backtest.model.highest_load_per_replica).ceil() as u32;
            Step { replicas: step.replicas.max(proven.min(real.replicas)), ..*step }
        });
        let busiest = advised.iter().filter(|step| !step.rate.is_nan()).max_by(|a, b| a.rate.total_cmp(&b.rate));
        Self {
            from: backtest.scored_from,
            to: backtest.to,
            ran: ran.replica_hours,
            advised: run.replica_hours,
            advised_within_record: Score::of(&within_record.collect::<Vec<_>>()).replica_hours,
            advised_at_peak: busiest.map_or(0, |step| step.replicas),
            violation_share: Share(run.violation_share()),
            is_as_safe: run.violation_share() <= backtest.allowance.0.max(ran.violation_share()),
            // Only the hours within the record are claimed, so that doubt does not touch them.
            doubts: backtest.doubts.iter().filter(|doubt| !matches!(doubt, Doubt::Extrapolation(_))).copied().collect(),
        }
    }

    fn spare(&self) -> Share {
        Share(1.0 - self.advised / self.ran)
    }

    pub(super) fn shows_waste(&self) -> bool {
        self.is_as_safe && self.spare().0 >= WASTE
    }

    /// The replica-hours a day that can be claimed.
    pub(super) fn saving(&self) -> Option<f64> {
        let days = (Seconds::between(self.from, self.to).0 / DAY.0).max(1.0);
        let hours = ((self.ran - self.advised_within_record) / days * 10.0).floor() / 10.0;
        (self.shows_waste() && self.doubts.is_empty() && hours > 0.0).then_some(hours)
    }

    pub(super) fn reason(&self) -> String {
        let fewer = format!("cbr would have run {:.0}% fewer replicas (modelled)", 100.0 * self.spare().0);
        match self.doubts.first() {
            _ if self.spare().0 < WASTE => "no trouble, and little to spare".to_owned(),
            _ if !self.is_as_safe => {
                format!("with fewer replicas, {} would be over the limit (modelled)", self.violation_share)
            }
            Some(doubt) => format!("{fewer}; no saving is claimed: {doubt}"),
            None if self.saving().is_none() => format!("{fewer}; no saving is claimed: it never ran that tight"),
            None if self.advised_within_record > 1.05 * self.advised => {
                format!("{fewer}; only loads on record are claimed")
            }
            None => fewer,
        }
    }
}

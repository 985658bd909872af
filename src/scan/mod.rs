//! Ranks a fleet by its histories: what is short of replicas, what has too many, and what replicas cannot mend.
//!
//! Trouble is judged by what was observed (`strain`). Waste is judged by a backtest (`replay`).

mod formats;
mod price;
mod replay;
mod result;
mod strain;
#[cfg(test)]
mod tests;

use jiff::Timestamp;

pub use self::price::Prices;
pub use self::replay::Replay;
pub use self::result::{Peak, Row, Saving, Scan, Verdict};
use self::strain::{Moments, Strain};
pub use self::strain::{Observed, Yardstick};
use crate::advice::{Advice, Direction, ReasonCode};
use crate::advisor::{Advisor, Memory};
use crate::advisory::{self, Advisory, Mined, Retrieval};
use crate::backtest::{Backtest, BacktestError, BacktestOptions};
use crate::history::History;
use crate::situation::Situation;
use crate::units::Seconds;

const DAY: Seconds = Seconds(86_400.0);
/// A workload that has not been seen for this long, plus a step, has ended.
const ENDED_AFTER: Seconds = Seconds(900.0);

/// Judges one workload at a time. It stores nothing.
#[derive(Debug, Clone)]
pub struct Scanner {
    /// The advisor whose advice is reported.
    pub advisor: Advisor,
    /// How it finds precedents.
    pub retrieval: Retrieval,
    /// How much of the end of each history is replayed.
    pub replay: Seconds,
}

impl Scanner {
    /// Whether the workload was no longer there at `end`.
    pub fn has_ended(history: &History, end: Timestamp) -> bool {
        let patience = ENDED_AFTER.0 + history.step().unwrap_or_default().0;
        history.period().is_some_and(|(_, last)| Seconds::between(last, end).0 > patience)
    }

    /// The verdict on one workload, with its evidence.
    pub fn examine(&self, history: &History) -> Result<Row, advisory::Error> {
        let mut row = Row::of(history);
        let Some(now) = history.samples().last().and_then(|sample| history.situation(sample)) else {
            return Ok(row.judged(Verdict::TooLittleData, "no replica count is on record".to_owned()));
        };
        let (memory, cases) = history.mine(&self.advisor, &Memory::default());
        let capacity = memory.summary();
        let mut advisory = self.advisory();
        advisory.learn(vec![Mined { workload: history.workload(), memory, cases }])?;
        let advice = advisory.advise(&now)?;
        drop(advisory);

        let moments = Moments::of(history, self.advisor.tuning());
        let hands_off = hands_off(&now);
        row.replicas = Some(now.replicas.current);
        let (verdict, reason) = if let Some(lack) = moments.lack() {
            // Zero replicas leave nothing to measure, and that is no fault of the monitoring.
            hands_off.map_or((Verdict::TooLittleData, lack), |why| (Verdict::LeftAlone, why))
        } else {
            let strain = moments.strain();
            row.observed = Some(strain.observed);
            let peak = capacity.unit.zip(capacity.capacity).and_then(|(unit, each)| moments.peak(unit, each));
            row.peak = peak.filter(|_| hands_off.is_none()).map(|peak| peak.within(&now.replicas));
            match (strain.is_trouble(), hands_off) {
                (true, hands_off) => judge_trouble(&strain, hands_off, &now, &mut row),
                (false, Some(why)) => (Verdict::LeftAlone, why),
                (false, None) if moments.most_replicas() <= now.replicas.lower_bound() => {
                    (Verdict::RightSized, format!("it ran at its minimum of {}", now.replicas.lower_bound()))
                }
                (false, None) => self.judge_waste(history, &advice, &mut row)?,
            }
        };
        if verdict != Verdict::TooLittleData && !advice.has(ReasonCode::NoData) {
            row.advised = Some(advice.replicas.recommended);
        }
        row.advice = Some(advice);
        Ok(row.judged(verdict, reason))
    }

    /// The same replay as [`Self::examine`] runs, with every other policy beside it.
    pub fn compare(&self, history: &History) -> Result<Backtest, BacktestError> {
        Backtest::run(history, self.advisory(), self.options(false))
    }

    fn judge_waste(
        &self,
        history: &History,
        advice: &Advice,
        row: &mut Row,
    ) -> Result<(Verdict, String), advisory::Error> {
        let backtest = match Backtest::run(history, self.advisory(), self.options(true)) {
            Ok(backtest) => backtest,
            Err(BacktestError::Advisory(error)) => return Err(error),
            // A workload that nothing calls has no load to replay.
            Err(why) if advice.action == Direction::ScaleDown && advice.has(ReasonCode::Idle) => {
                return Ok((Verdict::OverProvisioned, format!("its replicas idle; no saving is claimed: {why}")));
            }
            Err(why) => return Ok((Verdict::TooLittleData, why.to_string())),
        };
        let replay = Replay::of(&backtest);
        let verdict = if replay.shows_waste() { Verdict::OverProvisioned } else { Verdict::RightSized };
        row.saving = replay.saving().map(|replica_hours_a_day| Saving { replica_hours_a_day, money_a_day: None });
        if let Some(peak) = &mut row.peak {
            peak.advised = peak.advised.max(replay.advised_at_peak);
        }
        let reason = replay.reason();
        row.replay = Some(replay);
        Ok((verdict, reason))
    }

    fn advisory(&self) -> Advisory {
        Advisory::in_memory(self.advisor.clone(), self.retrieval.clone())
    }

    fn options(&self, advisor_only: bool) -> BacktestOptions {
        BacktestOptions { longest_replay: Some(self.replay), advisor_only, ..BacktestOptions::default() }
    }
}

/// Why the count is not ours to advise on.
fn hands_off(now: &Situation) -> Option<String> {
    match now.replicas.inelastic {
        _ if now.replicas.current == 0 => Some("it is scaled to zero".to_owned()),
        _ if now.paused => Some("it is paused".to_owned()),
        why => why.map(|why| why.to_string()),
    }
}

fn judge_trouble(strain: &Strain, hands_off: Option<String>, now: &Situation, row: &mut Row) -> (Verdict, String) {
    let seen = strain.observed;
    // The advisor's counts rest on a capacity, which such a workload does not show.
    if !strain.follows_load_per_replica {
        row.peak = None;
        return (Verdict::NotFixable, format!("{seen}, whatever the load on each replica; look at its dependencies"));
    }
    let replicas = &now.replicas;
    let at_max = row.peak.is_some_and(|peak| peak.advised == replicas.upper_bound() && peak.ran >= peak.advised);
    match hands_off {
        Some(why) => (Verdict::NotFixable, format!("{seen}, but {why}")),
        None if at_max => {
            (Verdict::UnderProvisioned, format!("{seen}; raise the maximum set by {}", replicas.max_source))
        }
        None => (Verdict::UnderProvisioned, seen.to_string()),
    }
}

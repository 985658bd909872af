//! The latest round's advice, for those who ask over HTTP.

use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};

use super::apply::Tally;
use crate::advice::{Advice, ReasonCode};
use crate::situation::Situation;
use crate::units::Seconds;

/// Advice is stale after this many intervals, with `GRACE` on top for a slow round.
const STALE_INTERVALS: u32 = 3;
const GRACE: Duration = Duration::from_secs(30);
/// Longer than all the timeouts of a round together.
const STUCK: Duration = Duration::from_mins(10);

/// The age from which advice is stale, in a loop that makes a round every `interval`.
pub fn stale_after(interval: Duration) -> Duration {
    interval * STALE_INTERVALS + GRACE
}

/// One workload's advice.
#[derive(Debug, Clone)]
pub struct Posted {
    /// The advice.
    pub advice: Advice,
    /// How old its measurements were.
    pub data_age: Option<Seconds>,
    /// Why it rests on no measurement. Its count must then not reach anything that scales.
    pub blind: Option<String>,
}

impl Posted {
    pub(super) fn new(situation: &Situation, advice: Advice) -> Self {
        let Situation { container, load, gaps, .. } = situation;
        let has_cpu = container.utilization.cpu.is_some() || container.usage.cpu.is_some();
        let measured = has_cpu || load.requests_per_second.or(load.backlog).is_some();
        let reason = || advice.reasons.first().map_or_default(|reason| reason.message.clone());
        let is_blind = !measured || advice.has(ReasonCode::NoData) || advice.replicas.recommended == 0;
        let blind = is_blind.then(|| gaps.first().cloned().unwrap_or_else(reason));
        Self { advice, data_age: situation.data_age, blind }
    }
}

/// What was posted last.
#[derive(Debug)]
pub struct Notice {
    /// In the order of their workloads.
    pub posted: Vec<Posted>,
    /// Why the source cannot be seen.
    pub blind: Option<String>,
    /// Absent without `--apply`.
    pub applied: Option<Tally>,
    pub rounds: u64,
    pub at: Instant,
    pub interval: Duration,
}

impl Notice {
    /// Why none of the advice may be used.
    pub fn fault(&self) -> Option<String> {
        let age = self.at.elapsed();
        let stale = || format!("the last round ended {} ago", Seconds(age.as_secs_f64()));
        (age > stale_after(self.interval)).then(stale).or_else(|| self.blind.clone())
    }

    /// Whether the loop has stopped making rounds, which only a restart mends.
    pub fn is_stuck(&self) -> bool {
        self.at.elapsed() > self.interval + STUCK
    }

    pub fn find(&self, workload: &str) -> Option<&Posted> {
        let place = self.posted.binary_search_by(|posted| posted.advice.workload.as_str().cmp(workload));
        Some(&self.posted[place.ok()?])
    }
}

/// Shares the latest advice between the loop and its readers.
#[derive(Debug, Clone)]
pub struct Board(Arc<RwLock<Arc<Notice>>>);

impl Board {
    pub(super) fn new(interval: Duration) -> Self {
        let blind = Some("the first round has not ended yet".to_owned());
        let notice = Notice { posted: Vec::new(), blind, applied: None, rounds: 0, at: Instant::now(), interval };
        Self(Arc::new(RwLock::new(Arc::new(notice))))
    }

    pub(super) fn post(&self, mut posted: Vec<Posted>, blind: Option<String>, applied: Option<Tally>) {
        posted.sort_by(|a, b| a.advice.workload.cmp(&b.advice.workload));
        let last = self.read();
        let notice =
            Notice { posted, blind, applied, rounds: last.rounds + 1, at: Instant::now(), interval: last.interval };
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(notice);
    }

    pub(super) fn read(&self) -> Arc<Notice> {
        Arc::clone(&self.0.read().unwrap_or_else(PoisonError::into_inner))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::advisor::{Advisor, Memory};
    use crate::input::parse_document;
    use crate::watch::gauges;

    fn notice_of(situation: &str, age: Duration) -> Arc<Notice> {
        let situation: Situation = parse_document("test", situation).unwrap();
        let posted = vec![Posted::new(&situation, Advisor::default().advise(&Memory::default(), &situation, &[]))];
        let at = Instant::now().checked_sub(age).unwrap();
        Arc::new(Notice { posted, blind: None, applied: None, rounds: 1, at, interval: Duration::from_secs(1) })
    }

    #[test]
    fn blind_or_stale_advice_has_no_gauge() {
        let measured = "{workload: 'a\"b', replicas: {current: 4}, container: {utilization: {cpu: 50}}}";
        let fresh = gauges::encode(notice_of(measured, Duration::ZERO));
        assert!(fresh.contains(r#"cbr_recommended_replicas{workload="a\"b"} "#), "{fresh}");
        for notice in [
            notice_of(measured, Duration::from_secs(34)),
            notice_of("{replicas: {current: 4}, gaps: [down]}", Duration::ZERO),
            notice_of("{replicas: {current: 0}, load: {requests_per_second: 0}}", Duration::ZERO),
        ] {
            let text = gauges::encode(notice);
            assert!(!text.contains("cbr_recommended_replicas{") && text.contains("cbr_advice_usable{"), "{text}");
        }
    }
}

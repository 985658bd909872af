//! Turning what really ran into cases, once it has settled.

use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
use bincode::{BorrowDecode, Decode, Encode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Tuning;
use super::pace::Pace;
use super::reading::Reading;
use crate::case::{Action, Actor, Case, Origin, Outcome};
use crate::situation::{Situation, SlaState};
use crate::units::{Amount, Percent, Seconds};

/// A count that stands becomes a case once in this many seconds, and sooner when the SLA breaks or mends.
const ROUTINE_HOLD: i64 = 1800;
const EVENTFUL_HOLD: i64 = 300;

/// The reward of an outcome from 0 to 100: equal parts few replicas and latency near 80% of its limit.
///
/// ```
/// assert_eq!(cbr::advisor::reward(1, 10, 0.8, 10.0), 100.0);
/// assert_eq!(cbr::advisor::reward(10, 10, 0.8, 10.0), 50.0);
/// ```
pub fn reward(replicas: u32, max_replicas: u32, latency_over_limit: f64, sharpness: f64) -> f64 {
    let frugality = f64::from(max_replicas.saturating_sub(replicas)) / f64::from(max_replicas.max(2) - 1);
    let miss = 0.8 - latency_over_limit;
    let steepness = if miss > 0.0 { 0.3 } else { 5.0 };
    50.0 * (frugality.min(1.0) + (-steepness * sharpness * miss * miss).exp())
}

/// A public document inside a stored memory. It is kept in its public format, which stays readable.
#[derive(Debug, Clone, PartialEq)]
struct Document<T>(T);

impl<T: Serialize> Encode for Document<T> {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        serde_json::to_vec(&self.0).map_err(|error| EncodeError::OtherString(error.to_string()))?.encode(encoder)
    }
}

impl<C, T: DeserializeOwned> Decode<C> for Document<T> {
    fn decode<D: Decoder<Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        serde_json::from_slice(&Vec::decode(decoder)?)
            .map(Self)
            .map_err(|error| DecodeError::OtherString(error.to_string()))
    }
}

impl<'de, C, T: DeserializeOwned> BorrowDecode<'de, C> for Document<T> {
    fn borrow_decode<D: bincode::de::BorrowDecoder<'de, Context = C>>(decoder: &mut D) -> Result<Self, DecodeError> {
        Self::decode(decoder)
    }
}

/// The situation before this one, and the action whose outcome is still open.
#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub struct Retainer {
    previous: Option<Document<Situation>>,
    open: Option<Document<Case>>,
    /// When the last hold was opened, and whether the SLA was broken then.
    last_hold: Option<(i64, bool)>,
}

impl Retainer {
    /// Drops the action under way: what follows it will not be a fair outcome.
    pub fn lose_track(&mut self) {
        (self.previous, self.open) = (None, None);
    }

    /// Takes the next situation; `by` is who would have made a change that it shows.
    pub fn observe(
        &mut self,
        situation: &Situation,
        reading: &Reading,
        by: Actor,
        pace: &Pace,
        tuning: &Tuning,
    ) -> Option<Case> {
        let time = reading.time?;
        let to = reading.current;
        if let Some(Document(before)) = self.previous.take_if(|before| before.0.replicas.current != to) {
            let from = before.replicas.current;
            match &mut self.open {
                // Steps in one direction that follow too fast to be judged apart are one action.
                Some(Document(Case { action, .. })) if action.from.cmp(&action.to) == from.cmp(&to) => action.to = to,
                _ => self.open = Some(opened(before, Action { from, to, by })),
            }
        }
        self.previous.get_or_insert_with(|| Document(Situation::default())).0.clone_from(situation);
        let settled = pace.is_settled(time) && reading.serving >= to;
        let due = |Document(case): &mut Document<Case>| {
            case.situation.time.is_some_and(|opened| time - opened.as_second() >= pace.settling)
        };
        let closed = self.open.take_if(|open| settled && due(open));

        let broken = reading.is_broken();
        let worth_a_hold = self.last_hold.is_none_or(|(then, was_broken)| {
            time.div_euclid(ROUTINE_HOLD) != then.div_euclid(ROUTINE_HOLD)
                || (broken != was_broken && time - then >= EVENTFUL_HOLD)
        });
        if self.open.is_none() && settled && worth_a_hold && reading.verdict.is_some() {
            self.last_hold = Some((time, broken));
            self.open = Some(opened(situation.clone(), Action { from: to, to, by }));
        }
        let Document(case) = closed?;
        Some(Case { outcome: outcome(&case, situation, reading, pace, tuning)?, ..case })
    }
}

fn opened(situation: Situation, action: Action) -> Document<Case> {
    let Situation { cluster, workload, time, .. } = &situation;
    let separator = if cluster.is_empty() { "" } else { ":" };
    let id = format!("{cluster}{separator}{workload}@{:.0}", time.unwrap_or_default());
    Document(Case { id, origin: Origin::Observed, situation, action, outcome: Outcome::default() })
}

fn outcome(case: &Case, now: &Situation, reading: &Reading, pace: &Pace, tuning: &Tuning) -> Option<Outcome> {
    let by_proxy = if reading.verdict?.is_broken() { SlaState::Red } else { SlaState::Green };
    let sla = now.latency_sla();
    let latency = sla.and_then(|sla| sla.value?.seconds());
    let Action { from, to, .. } = case.action;
    let load_fell =
        case.situation.load.requests_per_second.zip(reading.requests).is_some_and(|(then, now)| now < 0.8 * then.0);
    let earned = latency.zip(sla.and_then(|sla| sla.limit)).map(|(latency, limit)| {
        let most = now.replicas.max.unwrap_or(2 * from.max(to));
        // The SLA would have mended without the new replicas.
        if load_fell && to > from {
            0.0
        } else {
            reward(to, most, latency.0 / limit.value, tuning.reward_sharpness.0).round()
        }
    });
    Some(Outcome {
        sla: Some(reading.sla.unwrap_or(by_proxy)),
        proxy: reading.sla.is_none(),
        ready: Some(reading.serving),
        requests_per_second: now.load.requests_per_second,
        cpu: reading.cpu.map(Percent),
        latency,
        violation_rate: sla.and_then(|sla| sla.violation_rate),
        error_rate: now.load.error_rate,
        startup: pace.startup.filter(|_| to > from).map(|startup| Seconds(startup.round().into())),
        reward: earned.map(Amount),
    })
}

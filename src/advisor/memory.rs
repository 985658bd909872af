//! What has been learnt about one workload, and how it is stored, merged and forgotten.

use std::ops::Range;

use bincode::{Decode, Encode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::capacity::Estimate;
use super::demand::Demand;
use super::outlook::{Outlook, Past};
use super::pace::Pace;
use super::plan::Price;
use super::retain::Retainer;
use super::size::Size;
use super::stabilizer::Stabilizer;
use super::suspicion::Suspicion;
use crate::advice::LoadUnit;
use crate::situation::is_default;
use crate::units::{Seconds, Share};

/// The first byte of a stored memory. Any change to [`Learnt`] or to a type inside it needs a
/// new version, and a migration from this one.
const VERSION: u8 = 1;
/// Damaged lengths must not turn into huge allocations.
const ENCODING: bincode::config::Configuration<
    bincode::config::LittleEndian,
    bincode::config::Varint,
    bincode::config::Limit<{ 32 << 20 }>,
> = bincode::config::standard().with_limit();

/// What has been learnt about one workload.
#[derive(Debug, Clone, Default)]
pub struct Memory {
    pub(super) learnt: Learnt,
    pub(super) demand: Demand,
    /// The past of one minute, kept while the loop is in that minute.
    pub(super) past: Option<(i64, Past)>,
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        self.learnt == other.learnt && self.demand.to_days() == other.demand.to_days()
    }
}

#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub(super) struct Learnt {
    /// In nanoseconds since 1970. All other times are in seconds.
    pub last_seen: Option<i128>,
    /// What load is counted in, and when it was last known in that.
    pub unit: Option<(LoadUnit, i64)>,
    /// When a verdict by the yardstick of `capacity` was last seen.
    pub last_judged: i64,
    pub size: Size,
    pub capacity: Estimate,
    pub pace: Pace,
    pub outlook: Option<Outlook>,
    pub next_fit: Option<i64>,
    pub price: Price,
    pub suspicion: Suspicion,
    pub stabilizer: Stabilizer,
    pub retainer: Retainer,
    /// Periods that the operator had forgotten.
    pub forgotten: Vec<Range<i64>>,
}

/// Stored bytes are not a memory.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("damaged memory: {0}")]
pub struct DamagedMemory(String);

/// A memory as it is stored: a few kilobytes of learnt state, and the demand series by day.
#[derive(Debug, Clone, PartialEq, Eq, Default)]
pub struct StoredMemory {
    /// Everything but the demand series.
    pub learnt: Vec<u8>,
    /// Days since 1970 (UTC), each with two bytes a minute. Empty bytes delete the day.
    pub days: Vec<(i32, Vec<u8>)>,
}

/// What a memory holds, for people.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct MemorySummary {
    /// What load is counted in.
    pub unit: Option<LoadUnit>,
    /// The load that one replica carries within the SLA.
    pub capacity: Option<f64>,
    /// The loads are in cores on the assumption that a replica requests one, since only percentages were seen.
    #[serde(default, skip_serializing_if = "is_default")]
    pub assumes_one_core: bool,
    /// What was seen at each load per replica, in rising order.
    pub curve: Vec<CurvePoint>,
    /// How long a new replica takes to become ready.
    pub startup: Option<Seconds>,
    /// The minutes of demand on record.
    pub minutes: usize,
}

/// How the SLA stood at one load per replica.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct CurvePoint {
    /// The load per replica.
    pub load: f64,
    /// The typical latency, where it was measured.
    pub latency: Option<Seconds>,
    /// The share of requests over the limit.
    pub violation_rate: Share,
    /// How many minutes of evidence this rests on.
    pub minutes: f64,
}

impl Learnt {
    pub fn unit(&self) -> Option<LoadUnit> {
        self.unit.map(|(unit, _)| unit)
    }

    pub fn has_forgotten(&self, time: i64) -> bool {
        self.forgotten.iter().any(|period| period.contains(&time))
    }
}

impl Memory {
    /// The time of the last situation.
    pub fn last_seen(&self) -> Option<Timestamp> {
        Timestamp::from_nanosecond(self.learnt.last_seen?).ok()
    }

    /// The periods that the operator had forgotten, in seconds since 1970.
    pub fn forgotten(&self) -> &[Range<i64>] {
        &self.learnt.forgotten
    }

    /// Adds what was mined from a history, older or newer than this memory. Doing so twice adds nothing.
    pub fn absorb(&mut self, mut mined: Self) {
        self.learn_request_from(&mined);
        mined.learn_request_from(self);
        let unit_of = |memory: &Self| (memory.learnt.unit(), memory.learnt.assumes_one_core());
        let share_a_unit = unit_of(self) == unit_of(&mined);
        // The operator may have forgotten a period while the history was being mined.
        let mut forgotten = std::mem::take(&mut self.learnt.forgotten);
        for period in &forgotten {
            mined.demand.forget(&minutes_of(period));
        }
        forgotten.extend(
            std::mem::take(&mut mined.learnt.forgotten)
                .into_iter()
                .filter(|period| !forgotten.contains(period))
                .collect::<Vec<_>>(),
        );

        if mined.learnt.last_seen > self.learnt.last_seen {
            std::mem::swap(&mut self.learnt, &mut mined.learnt);
            if !share_a_unit {
                self.demand.forget(&(i64::MIN..i64::MAX));
                self.demand.fill_from(&mined.demand);
            }
        }
        let (newer, older) = (&mut self.learnt, mined.learnt);
        newer.forgotten = forgotten;
        newer.pace.startup = newer.pace.startup.or(older.pace.startup);
        if newer.unit.is_none() || share_a_unit {
            let is_resized = newer.size.differs_from(&older.size);
            newer.size.fill_from(&older.size);
            newer.unit = newer.unit.or(older.unit);
            self.demand.fill_from(&mined.demand);
            if !is_resized {
                newer.capacity.fill_from(&older.capacity);
            }
            let moments = |learnt: &Learnt| learnt.outlook.as_ref().map(|outlook| outlook.moments);
            if moments(&older) > moments(newer) {
                (newer.outlook, newer.price) = (older.outlook, older.price);
            }
        }
        self.past = None;
    }

    /// The learnt state, and the days that changed since this was last called or since loading.
    pub fn take_changes(&mut self) -> StoredMemory {
        StoredMemory { learnt: self.learnt_bytes(), days: self.demand.take_changes() }
    }

    /// The learnt state and every day.
    pub fn to_stored(&self) -> StoredMemory {
        StoredMemory { learnt: self.learnt_bytes(), days: self.demand.to_days() }
    }

    fn learnt_bytes(&self) -> Vec<u8> {
        bincode::encode_to_vec((VERSION, &self.learnt), ENCODING).expect("writing to memory cannot fail")
    }

    /// Reads what was stored.
    pub fn from_stored(stored: &StoredMemory) -> Result<Self, DamagedMemory> {
        let Some((&VERSION, bytes)) = stored.learnt.split_first() else {
            return Err(DamagedMemory("its version is unknown".to_owned()));
        };
        let (learnt, read) =
            bincode::decode_from_slice(bytes, ENCODING).map_err(|error| DamagedMemory(error.to_string()))?;
        if read < bytes.len() {
            return Err(DamagedMemory("bytes follow its end".to_owned()));
        }
        let demand =
            Demand::from_days(&stored.days).map_err(|day| DamagedMemory(format!("day {day} has the wrong length")))?;
        Ok(Self { learnt, demand, past: None })
    }

    /// What has been learnt, for people.
    pub fn summary(&self) -> MemorySummary {
        let Learnt { capacity, pace, .. } = &self.learnt;
        let replicas = pace.current().max(1);
        MemorySummary {
            unit: self.learnt.unit(),
            capacity: capacity.curve.map(|curve| curve.capacity_of(replicas) / f64::from(replicas)),
            assumes_one_core: self.learnt.assumes_one_core(),
            curve: capacity.evidence.profile(),
            startup: pace.startup.map(|startup| Seconds(startup.round().into())),
            minutes: self.demand.known_minutes(),
        }
    }

    /// The load in each of the last `minutes` minutes on record, oldest first.
    pub fn recent_demand(&self, minutes: usize) -> Vec<Option<f64>> {
        let span = self.demand.span();
        (span.start.max(span.end.saturating_sub_unsigned(minutes as u64))..span.end)
            .map(|minute| self.demand.load(minute))
            .collect()
    }
}

/// The minutes that a period of seconds touches.
pub(super) fn minutes_of(period: &Range<i64>) -> Range<i64> {
    period.start.div_euclid(60)..(period.end + 59).div_euclid(60)
}

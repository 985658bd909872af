//! How often counts may change: each workload's cooldown, the fleet's limit, and backing off from another writer.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::{Blocked, Obstacle};
use crate::cluster::Version;
use crate::units::Seconds;

/// One revert may be a deploy. From the second on, the pause starts at this and doubles up to the longest.
const FIRST_PAUSE: Duration = Duration::from_mins(5);
const LONGEST_PAUSE: Duration = Duration::from_hours(1);
/// Reverts further apart than this are unrelated.
const REVERT_MEMORY: Duration = Duration::from_hours(2);
const MINUTE: Duration = Duration::from_mins(1);

/// The most that may be changed.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The least time between two changes of one workload.
    pub cooldown: Seconds,
    /// The most changes of all workloads in any minute.
    pub per_minute: u32,
}

/// A change that we made, until another writer's replaces it.
#[derive(Debug, Clone)]
pub struct Written {
    pub from: u32,
    pub to: u32,
    /// The workload as it was before.
    pub over: Version,
}

#[derive(Debug, Default)]
struct Record {
    attempted: Option<Instant>,
    written: Option<Written>,
    /// How many there were, and when the last was.
    reverts: Option<(u32, Instant)>,
}

#[derive(Debug)]
pub struct Restraint {
    limits: Limits,
    records: HashMap<String, Record>,
    last_minute: VecDeque<Instant>,
}

impl Restraint {
    pub fn new(limits: Limits) -> Self {
        Self { limits, records: HashMap::new(), last_minute: VecDeque::new() }
    }

    /// Takes a workload's count as a round shows it, and notices whether our last change was undone, even in part.
    pub fn observe(&mut self, workload: &str, current: u32, version: &Version, now: Instant) {
        let Some(record) = self.records.get_mut(workload) else { return };
        // A mirror may still show the workload as it was before our change.
        let replaced = record.written.take_if(|written| written.over != *version && written.to != current);
        if replaced.is_some_and(|Written { from, to, .. }| current.cmp(&to) == from.cmp(&to)) {
            let earlier = record.reverts.filter(|(_, last)| now - *last < REVERT_MEMORY);
            record.reverts = Some((earlier.map_or(1, |(count, _)| count + 1), now));
        }
    }

    /// Whether `workload` may be changed now.
    pub fn allows(&mut self, workload: &str, now: Instant) -> Result<(), Blocked> {
        let record = self.records.get(workload);
        if let Some((count @ 2.., last)) = record.and_then(|record| record.reverts) {
            let pause = (FIRST_PAUSE * (1 << (count - 2).min(8))).min(LONGEST_PAUSE);
            if now - last < pause {
                return Err(Obstacle::Reverted.because(format!(
                    "something else has undone our change {count} times, so it is left alone for {}; \
                     take the count out of the manifest or stack file that resets it",
                    Seconds(pause.as_secs_f64())
                )));
            }
        }
        let Limits { cooldown, per_minute } = self.limits;
        if record.and_then(|record| record.attempted).is_some_and(|last| now - last < cooldown.duration()) {
            return Err(Obstacle::RateLimit.because(format!("the last attempt was less than {cooldown} ago")));
        }
        self.last_minute.retain(|attempt| now - *attempt < MINUTE);
        if self.last_minute.len() >= per_minute as usize {
            return Err(Obstacle::RateLimit.because(format!("--apply-limit {per_minute} is used up for this minute")));
        }
        Ok(())
    }

    /// Counts an attempt, with the change if it is known to have been made.
    pub fn attempted(&mut self, workload: &str, written: Option<Written>, now: Instant) {
        let record = self.records.entry(workload.to_owned()).or_default();
        (record.attempted, record.written) = (Some(now), written);
        self.last_minute.push_back(now);
    }

    pub fn retain(&mut self, is_watched: impl Fn(&str) -> bool) {
        self.records.retain(|workload, _| is_watched(workload));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn restraint() -> (Restraint, impl Fn(u64) -> Instant) {
        let start = Instant::now();
        (Restraint::new(Limits { cooldown: Seconds(30.0), per_minute: 2 }), move |seconds| {
            start + Duration::from_secs(seconds)
        })
    }

    fn obstacle(restraint: &mut Restraint, workload: &str, now: Instant) -> Option<Obstacle> {
        restraint.allows(workload, now).err().map(|blocked| blocked.obstacle)
    }

    #[test]
    fn each_workload_cools_down_and_the_fleet_has_a_limit() {
        let (mut restraint, at) = restraint();
        restraint.attempted("a", None, at(0));
        assert_eq!([29, 30].map(|time| obstacle(&mut restraint, "a", at(time))), [Some(Obstacle::RateLimit), None]);
        restraint.attempted("b", None, at(31));
        assert_eq!([59, 60].map(|time| obstacle(&mut restraint, "c", at(time))), [Some(Obstacle::RateLimit), None]);
    }

    #[test]
    fn the_pause_grows_with_each_revert_after_the_first_and_is_forgotten() {
        let (mut restraint, at) = restraint();
        let mut minutes_after = |time: u64, seen: u32, version: &Version| {
            restraint.attempted("a", Some(Written { from: 2, to: 5, over: Version::default() }), at(time));
            restraint.observe("a", seen, version, at(time));
            (0..1440).find(|minutes| obstacle(&mut restraint, "a", at(time + 60 * minutes)) != Some(Obstacle::Reverted))
        };
        let newer = &Version::revised("2");
        let lengths = [0, 1, 2, 3, 4, 5, 6].map(|hour| minutes_after(hour * 3600, 2 + hour as u32 % 2, newer));
        assert_eq!(lengths, [0, 5, 10, 20, 40, 60, 60].map(Some));
        // Neither our own count, nor more of the same, nor a view from before the change is a revert.
        for (seen, version) in [(5, newer), (9, newer), (2, &Version::default())] {
            assert_eq!(minutes_after(7 * 3600, seen, version), Some(0));
        }
        assert_eq!(minutes_after(9 * 3600, 2, newer), Some(0));
    }
}

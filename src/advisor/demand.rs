//! A workload's load, minute by minute, in two bytes a minute.

use std::collections::BTreeSet;
use std::ops::Range;

pub const MINUTES_A_DAY: i64 = 1440;
/// Four weeks show each weekday three times over, and keep the rare spikes in view.
pub const DAYS_KEPT: usize = 28;

/// A load is kept as its logarithm, to a tenth of a percent. Code 0 is unknown.
const CODES_PER_LEVEL: f32 = 1024.0;
/// The logarithm of code 1, which also stands for no load at all.
const LOWEST_LEVEL: f32 = -16.0;

type Day = Box<[u16; MINUTES_A_DAY as usize]>;

/// The logarithm of a load, in which a doubling is the same step at any size.
pub fn level_of(load: f64) -> f32 {
    (load.ln() as f32).max(LOWEST_LEVEL)
}

/// The load in each minute since 1970 of the last [`DAYS_KEPT`] days that have any.
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Demand {
    /// In rising order.
    days: Vec<(i32, Day)>,
    changed: BTreeSet<i32>,
}

impl Demand {
    /// The logarithm of the load in `minute`.
    pub fn level(&self, minute: i64) -> Option<f32> {
        let (day, offset) = split(minute);
        // Days are nearly always consecutive, which gives the place without a search.
        let from_end = usize::try_from(self.days.last()?.0.checked_sub(day)?).ok()?;
        let guess = self.days.len().checked_sub(from_end + 1).filter(|index| self.days[*index].0 == day);
        let code = self.days[guess.or_else(|| self.find(day).ok())?].1[offset];
        (code > 0).then(|| LOWEST_LEVEL + f32::from(code - 1) / CODES_PER_LEVEL)
    }

    pub fn load(&self, minute: i64) -> Option<f64> {
        self.level(minute).map(|level| if level > LOWEST_LEVEL { f64::from(level).exp() } else { 0.0 })
    }

    pub fn record(&mut self, minute: i64, load: f64) {
        let (day, offset) = split(minute);
        let days = self.days.len();
        self.day_mut(day)[offset] =
            (((level_of(load) - LOWEST_LEVEL) * CODES_PER_LEVEL).round() as u16).saturating_add(1);
        if self.days.len() > days {
            self.trim();
        }
    }

    /// The minutes from the first to the last known one, within the days kept.
    pub fn span(&self) -> Range<i64> {
        let mut known = self.minutes().filter(|(_, code)| *code > 0).map(|(minute, _)| minute);
        let Some(last) = known.next_back() else { return 0..0 };
        let recent = last - DAYS_KEPT as i64 * MINUTES_A_DAY;
        known.find(|minute| *minute > recent).unwrap_or(last)..last + 1
    }

    pub fn known_minutes(&self) -> usize {
        self.minutes().filter(|(_, code)| *code > 0).count()
    }

    /// Takes from `other` each minute that is unknown here.
    pub fn fill_from(&mut self, other: &Self) {
        for (day, theirs) in &other.days {
            for (code, their) in self.day_mut(*day).iter_mut().zip(theirs.iter()).filter(|(code, _)| **code == 0) {
                *code = *their;
            }
        }
        self.trim();
    }

    pub fn forget(&mut self, minutes: &Range<i64>) {
        self.rewrite(|minute, code| if minutes.contains(&minute) { 0 } else { code });
    }

    /// Multiplies every load by `factor`, as when its unit changes.
    pub fn rescale(&mut self, factor: f64) {
        let shift = (factor.ln() as f32 * CODES_PER_LEVEL).round();
        self.rewrite(|_, code| if code > 1 { (f32::from(code) + shift).max(1.0) as u16 } else { code });
    }

    /// The days that changed since this was last called, as bytes; none for a day that is gone.
    pub fn take_changes(&mut self) -> Vec<(i32, Vec<u8>)> {
        let bytes_of =
            |demand: &Self, day| demand.find(day).map_or_else(|_| Vec::new(), |index| to_bytes(&demand.days[index].1));
        std::mem::take(&mut self.changed).into_iter().map(|day| (day, bytes_of(self, day))).collect()
    }

    pub fn to_days(&self) -> Vec<(i32, Vec<u8>)> {
        self.days.iter().map(|(day, codes)| (*day, to_bytes(codes))).collect()
    }

    /// Reads what [`Self::to_days`] wrote, or names the day of the wrong length.
    pub fn from_days(days: &[(i32, Vec<u8>)]) -> Result<Self, i32> {
        let mut demand = Self::default();
        for (day, bytes) in days.iter().filter(|(_, bytes)| !bytes.is_empty()) {
            if bytes.len() != size_of::<u16>() * MINUTES_A_DAY as usize {
                return Err(*day);
            }
            for (code, pair) in demand.day_mut(*day).iter_mut().zip(bytes.as_chunks().0) {
                *code = u16::from_le_bytes(*pair);
            }
        }
        demand.changed.clear();
        demand.trim();
        Ok(demand)
    }

    fn minutes(&self) -> impl DoubleEndedIterator<Item = (i64, u16)> {
        self.days.iter().flat_map(|(day, codes)| {
            codes.iter().enumerate().map(move |(offset, code)| (i64::from(*day) * MINUTES_A_DAY + offset as i64, *code))
        })
    }

    fn rewrite(&mut self, new_code: impl Fn(i64, u16) -> u16) {
        for (day, codes) in &mut self.days {
            for (code, minute) in codes.iter_mut().zip(i64::from(*day) * MINUTES_A_DAY..) {
                if std::mem::replace(code, new_code(minute, *code)) != *code {
                    self.changed.insert(*day);
                }
            }
        }
        self.days.retain(|(_, codes)| codes.iter().any(|code| *code > 0));
    }

    fn find(&self, day: i32) -> Result<usize, usize> {
        self.days.binary_search_by_key(&day, |(day, _)| *day)
    }

    fn day_mut(&mut self, day: i32) -> &mut Day {
        self.changed.insert(day);
        let index = self.find(day).unwrap_or_else(|index| {
            self.days.insert(index, (day, Box::new([0; MINUTES_A_DAY as usize])));
            index
        });
        &mut self.days[index].1
    }

    fn trim(&mut self) {
        let surplus = self.days.len().saturating_sub(DAYS_KEPT + 1);
        self.changed.extend(self.days.drain(..surplus).map(|(day, _)| day));
    }
}

fn split(minute: i64) -> (i32, usize) {
    (minute.div_euclid(MINUTES_A_DAY) as i32, minute.rem_euclid(MINUTES_A_DAY) as usize)
}

fn to_bytes(codes: &Day) -> Vec<u8> {
    codes.iter().flat_map(|code| code.to_le_bytes()).collect()
}

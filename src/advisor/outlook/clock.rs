//! The same time on the workload's wall clock, days ago.

use std::ops::Range;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::advisor::demand::MINUTES_A_DAY;

/// A time zone's changes of offset: the minute of each, and the minutes that clocks went forward.
#[derive(Debug, Clone, Default)]
pub struct Clock(Vec<(i64, i64)>);

impl Clock {
    /// The clock of `zone` during `minutes`.
    pub fn during(zone: Option<&TimeZone>, minutes: &Range<i64>) -> Self {
        let Some((zone, start)) = zone.zip(Timestamp::from_second(minutes.start * 60).ok()) else {
            return Self::default();
        };
        let mut offset = zone.to_offset(start);
        let changes = zone.following(start).map(|change| {
            let forward = change.offset().seconds() - std::mem::replace(&mut offset, change.offset()).seconds();
            (change.timestamp().as_second().div_euclid(60), i64::from(forward / 60))
        });
        Self(changes.take_while(|(minute, _)| *minute < minutes.end).collect())
    }

    /// The minute at which the wall clock showed the same, `days` earlier.
    pub fn days_before(&self, minute: i64, days: i64) -> i64 {
        let plain = minute - days * MINUTES_A_DAY;
        plain
            + self.0.iter().filter(|(at, _)| (plain + 1..=minute).contains(at)).map(|(_, forward)| forward).sum::<i64>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nine_in_the_morning_stays_nine_across_a_change_to_summer_time() {
        let minute = |time: &str| time.parse::<Timestamp>().unwrap().as_second() / 60;
        let berlin = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let monday = minute("2026-03-30T09:00:00+02:00");
        let clock = Clock::during(Some(&berlin), &(monday - 9 * MINUTES_A_DAY..monday + 1));
        assert_eq!(clock.days_before(monday, 1), minute("2026-03-29T09:00:00+02:00"));
        assert_eq!(clock.days_before(monday, 7), minute("2026-03-23T09:00:00+01:00"));
    }
}

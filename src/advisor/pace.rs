//! The last few minutes of a workload: whether it has settled, and how fast replicas start.

use bincode::{Decode, Encode};

use super::reading::Reading;
use crate::situation::Replicas;

/// Queues and metric windows remember a load for about this many settling times.
const AFTERMATH: f32 = 2.25;
const ASSUMED_STARTUP: f32 = 60.0;
/// A silence longer than this, and than twice the usual interval, breaks the thread of events.
const LONGEST_PAUSE: i64 = 600;
const LONGEST_INTERVAL: i64 = 2 * 3600;
/// The recent past keeps at most this many readings for each settling time.
const READINGS_KEPT: i64 = 12;

#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
struct Recent {
    time: i64,
    load: Option<f32>,
    serving: u32,
    backlog: Option<f32>,
}

/// The last change of the desired count.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Change {
    pub time: i64,
    pub grew: bool,
    pub load: Option<f32>,
}

#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub struct Pace {
    recent: Vec<Recent>,
    /// The seconds between the last two readings.
    interval: i64,
    /// Metrics are averages that lag, so they describe a count only this many seconds after it began.
    pub settling: i64,
    current: u32,
    serving_since: i64,
    /// Since when some replicas have been missing, and how many were wanted then.
    awaited: Option<(i64, u32)>,
    pub change: Option<Change>,
    /// In seconds.
    pub startup: Option<f32>,
}

impl Pace {
    /// Drops the recent readings, and keeps what is known of the workload's and the metrics' speed.
    pub fn start_afresh(&mut self) {
        *self = Self { interval: self.interval, settling: self.settling, startup: self.startup, ..Self::default() };
    }

    /// Whether a reading at `time` carries on from the last one.
    pub fn continues_at(&self, time: i64) -> bool {
        let longest = (2 * self.interval).clamp(LONGEST_PAUSE, LONGEST_INTERVAL);
        self.recent.last().is_some_and(|last| (0..=longest).contains(&(time - last.time)))
    }

    /// Takes the next reading, and returns the seconds since the one before unless the thread broke.
    pub fn observe(
        &mut self,
        time: i64,
        reading: &Reading,
        load: Option<f64>,
        replicas: &Replicas,
        settling: i64,
    ) -> Option<i64> {
        let last = self.recent.last().copied();
        let continues = self.continues_at(time);
        let load = load.map(|load| load as f32);
        self.interval = last.map_or(0, |last| time - last.time);
        if !continues {
            self.start_afresh();
            self.current = reading.current;
            // Of a count met for the first time, the likeliest guess is that it has stood a while.
            self.serving_since = time - settling;
        } else if last.is_some_and(|last| last.serving != reading.serving) {
            self.serving_since = time - if self.interval >= 2 * settling { settling } else { 0 };
        }
        self.settling = settling;
        let grew = reading.current > self.current;
        if reading.current != self.current {
            self.change = Some(Change { time, grew, load });
            self.current = reading.current;
        }
        self.time_startup(time, grew, replicas);

        self.recent.retain(|recent| (time - recent.time) as f32 <= AFTERMATH * settling as f32);
        let slot = |recent: &Recent| recent.time * READINGS_KEPT / settling;
        if let [.., earlier, later] = &self.recent[..]
            && slot(earlier) == slot(later)
        {
            self.recent.pop();
        }
        self.recent.push(Recent {
            time,
            load,
            serving: reading.serving,
            backlog: reading.backlog.map(|backlog| backlog as f32),
        });
        continues.then_some(self.interval)
    }

    fn time_startup(&mut self, time: i64, grew: bool, replicas: &Replicas) {
        let Some(ready) = replicas.ready else { return };
        if self.awaited.is_none() && (grew || ready < replicas.current) {
            self.awaited = Some((time, replicas.current));
        }
        let Some((since, wanted)) = self.awaited.filter(|(_, wanted)| ready >= replicas.current.min(*wanted)) else {
            return;
        };
        let ordered = self.change.is_some_and(|change| change.grew && change.time >= since);
        if ordered && ready >= wanted && !replicas.rolling_out && self.interval <= ASSUMED_STARTUP as i64 {
            let took = ((time - since) as f32 + self.interval as f32 / 2.0).min(3.0 * self.startup.unwrap_or(f32::MAX));
            self.startup = Some(self.startup.map_or(took, |usual| usual + (took - usual) * 0.2));
        }
        self.awaited = (ready < replicas.current).then_some((time, replicas.current));
    }

    /// The desired count at the last reading.
    pub fn current(&self) -> u32 {
        self.current
    }

    /// The minutes ahead that replicas ordered now must be sized for.
    pub fn horizon(&self) -> u8 {
        let ahead = self.startup.unwrap_or(ASSUMED_STARTUP)
            + self.interval.min(LONGEST_PAUSE) as f32
            + 0.5 * self.settling as f32;
        (ahead / 60.0).round().clamp(1.0, 20.0) as u8
    }

    /// Whether the metrics at `time` describe the replicas that serve now.
    pub fn is_settled(&self, time: i64) -> bool {
        time - self.serving_since >= self.settling
    }

    /// Whether the missing replicas should long have been ready.
    pub fn is_overdue(&self, time: i64) -> bool {
        let patience = (3.0 * self.startup.unwrap_or(ASSUMED_STARTUP)).max(300.0) as i64;
        self.awaited.is_some_and(|(since, _)| time - since > patience)
    }

    fn loads_each(&self, since: i64) -> impl Iterator<Item = f32> + Clone {
        let recent = self.recent.iter().filter(move |recent| recent.time >= since);
        recent.filter_map(|recent| Some(recent.load? / recent.serving.max(1) as f32))
    }

    /// Whether the load has been even enough for one number to describe the metric window.
    pub fn is_calm(&self, time: i64) -> bool {
        let loads = self.loads_each(time - (0.75 * self.settling as f64) as i64);
        loads.clone().fold(0.0, f32::max) <= 1.25 * loads.fold(f32::MAX, f32::min)
    }

    /// The highest load per replica that may still show in the metrics.
    pub fn recent_peak_each(&self) -> f64 {
        self.loads_each(i64::MIN).fold(0.0, f32::max).into()
    }

    /// Whether `backlog` is clearly more than it was a couple of minutes ago.
    pub fn backlog_grew_to(&self, backlog: f64) -> bool {
        self.recent
            .iter()
            .find_map(|recent| recent.backlog)
            .is_some_and(|before| backlog > 1.1 * f64::from(before) + 10.0)
    }
}

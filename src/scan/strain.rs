//! Whether a workload was in trouble, and whether more replicas would have helped. Nothing here is modelled.

use std::fmt;

use serde::Serialize;

use super::{DAY, Peak};
use crate::advice::LoadUnit;
use crate::advisor::{Reading, Tuning};
use crate::history::History;
use crate::units::{Seconds, Share};

/// Without a measured SLA, replicas may be saturated for this share of the time: about an hour a day.
const SATURATION_ALLOWED: f64 = 0.05;
/// Under this CPU percentage, a service that never keeps its SLA is not short of replicas.
const LIGHT_CPU: f64 = 30.0;
/// Total load must explain the misses this many times better than load per replica to blame something shared.
const SHARED_LIMIT_MARGIN: f64 = 1.25;
/// The busiest moments are left out of the peak, since a single one may be a glitch.
const PEAK_QUANTILE: f64 = 0.999;

/// What trouble is measured by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Yardstick {
    /// The share of requests that missed the SLA.
    Sla,
    /// The share of the time in which CPU was saturated or throttled.
    Cpu,
}

/// How much trouble was seen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Observed {
    /// What it is measured by.
    pub by: Yardstick,
    /// The share that missed.
    pub missed: Share,
    /// The share that may.
    pub allowed: Share,
}

impl Observed {
    /// How many times its allowance it missed.
    pub fn severity(self) -> f64 {
        self.missed.0 / self.allowed.0
    }
}

impl fmt::Display for Observed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.by {
            Yardstick::Sla => write!(f, "{} of requests missed the SLA ({} allowed)", self.missed, self.allowed),
            Yardstick::Cpu => write!(f, "CPU was saturated {} of the time (no SLA is measured)", self.missed),
        }
    }
}

pub struct Strain {
    pub observed: Observed,
    /// The trouble came when each replica had much to do.
    pub follows_load_per_replica: bool,
}

impl Strain {
    pub fn is_trouble(&self) -> bool {
        self.observed.severity() > 1.0
    }
}

/// One moment as the yardstick sees it.
#[derive(Clone, Copy)]
struct Judged {
    load: f64,
    load_per_replica: f64,
    weight: f64,
    missed: f64,
    is_broken: bool,
    is_saturated: bool,
    is_light: bool,
}

/// The moments of a history that say something about its count.
pub struct Moments {
    readings: Vec<Reading>,
    step: f64,
    by: Yardstick,
    unit: LoadUnit,
}

impl Moments {
    pub fn of(history: &History, tuning: &Tuning) -> Self {
        let mut readings = Vec::with_capacity(history.samples().len());
        history.for_each_situation(|situation| {
            if !situation.replicas.rolling_out && situation.replicas.current > 0 {
                readings.push(Reading::of(situation, tuning));
            }
        });
        let step = history.step().unwrap_or_default().0;
        let count = |has: fn(&Reading) -> bool| readings.iter().filter(|reading| has(reading)).count() as f64;
        let wins = |better: f64, lesser: f64| better > 0.0 && (better >= lesser / 2.0 || better * step >= DAY.0);
        let by_sla = wins(count(|it| it.sla.is_some()), count(|it| it.cpu.is_some()));
        let by_requests = wins(count(|it| it.requests.is_some()), count(|it| it.cores.is_some()));
        let by = if by_sla { Yardstick::Sla } else { Yardstick::Cpu };
        Self { step, by, unit: if by_requests { LoadUnit::RequestsPerSecond } else { LoadUnit::Cores }, readings }
    }

    /// What keeps these moments from being judged.
    pub fn lack(&self) -> Option<String> {
        // An SLA is not measured while nothing calls, and such moments are known well enough.
        let is_known =
            |it: &&Reading| self.judge(it).is_some() || (self.by == Yardstick::Sla && it.requests == Some(0.0));
        match self.readings.iter().filter(is_known).count() as f64 * self.step {
            0.0 if self.readings.iter().any(|it| it.cores.is_some() && it.cpu.is_none()) => {
                Some("nothing says whether its count was enough: give it an SLA or a CPU request".to_owned())
            }
            // A history of one whole day ends a row before the day does.
            known if known < 0.98 * DAY.0 => Some(format!("{} measured, and a verdict needs a day", Seconds(known))),
            _ => None,
        }
    }

    pub fn most_replicas(&self) -> u32 {
        self.readings.iter().map(|reading| reading.current).max().unwrap_or_default()
    }

    /// The busiest moment, with the count that carries it if one replica carries `capacity`.
    pub fn peak(&self, unit: LoadUnit, capacity: f64) -> Option<Peak> {
        let mut loads: Vec<_> = self.readings.iter().filter_map(|it| Some((it.load(unit)?, it.current))).collect();
        let rank = (loads.len().checked_sub(1)? as f64 * PEAK_QUANTILE) as usize;
        let (load, ran) = *loads.select_nth_unstable_by(rank, |a, b| a.0.total_cmp(&b.0)).1;
        (capacity > 0.0).then(|| Peak { load, unit, ran, advised: (load / capacity).ceil() as u32 })
    }

    fn judge(&self, reading: &Reading) -> Option<Judged> {
        let (load, is_saturated) = (reading.load(self.unit)?, reading.cpu_saturated());
        let (weight, missed, is_broken) = match self.by {
            Yardstick::Sla => (load, reading.sla.and(reading.verdict)?.violations, reading.is_broken()),
            Yardstick::Cpu => reading.cpu.map(|_| (1.0, f64::from(is_saturated), is_saturated))?,
        };
        let load_per_replica = load / f64::from(reading.serving.max(1));
        let is_light = reading.cpu_under(LIGHT_CPU);
        Some(Judged { load, load_per_replica, weight, missed, is_broken, is_saturated, is_light })
    }

    pub fn strain(&self) -> Strain {
        // Trouble at a count below any of the last day has been answered already.
        let last_day = self.readings.iter().rev().take((DAY.0 / self.step) as usize);
        let floor = last_day.map(|reading| reading.current).min().unwrap_or_default();
        let mut moments: Vec<_> =
            self.readings.iter().filter(|it| it.current >= floor).filter_map(|it| self.judge(it)).collect();
        let allowed = match self.by {
            Yardstick::Sla => {
                self.readings.iter().rev().find_map(|it| Some(it.sla.and(it.verdict)?.yardstick.allowance()))
            }
            Yardstick::Cpu => None,
        };
        let allowed = allowed.unwrap_or(SATURATION_ALLOWED);
        let total = moments.iter().map(|moment| moment.weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let missed = moments.iter().map(|moment| moment.weight * moment.missed).sum::<f64>() / total;

        let (_, by_total) = broken_top(&mut moments, |moment| moment.load);
        let (top, by_replica) = broken_top(&mut moments, |moment| moment.load_per_replica);
        let has_shared_limit = by_total as f64 > SHARED_LIMIT_MARGIN * by_replica as f64;
        let never_held = top as f64 > 0.95 * moments.len() as f64;
        let is_explained = |(rank, moment): &(usize, &Judged)| {
            moment.is_saturated || (*rank < top && !has_shared_limit && !never_held)
        };
        let explained = moments.iter().enumerate().filter(is_explained);
        let explained = explained.map(|(_, moment)| moment.weight * moment.missed).sum::<f64>() / total;
        // Where the SLA never held, only a spell of light load shows that more replicas would not mend it.
        let untried = never_held && 100 * moments.iter().filter(|moment| moment.is_light).count() < moments.len();
        Strain {
            observed: Observed { by: self.by, missed: Share(missed), allowed: Share(allowed) },
            follows_load_per_replica: untried || explained > missed / 2.0 || (explained > allowed && !never_held),
        }
    }
}

/// Sorts `moments` by falling `pressure` and finds the top in which broken moments outnumber the others most.
/// Returns its length and that surplus.
fn broken_top(moments: &mut [Judged], pressure: fn(&Judged) -> f64) -> (usize, i64) {
    moments.sort_unstable_by(|a, b| pressure(b).total_cmp(&pressure(a)));
    let (mut best, mut length, mut surplus) = ((0, 0), 0, 0);
    for equals in moments.chunk_by(|a, b| pressure(a).total_cmp(&pressure(b)).is_eq()) {
        length += equals.len();
        surplus += equals.iter().map(|moment| if moment.is_broken { 1 } else { -1 }).sum::<i64>();
        if surplus > best.1 {
            best = (length, surplus);
        }
    }
    best
}

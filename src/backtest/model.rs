//! The service as its history shows it. It shares nothing with the advisor's estimate of capacity.

use serde::Serialize;

use super::record::{Evidence, Observation, Promise, Record, SATURATED_CPU, quantile};
use super::surface::{Measured, Surface};
use crate::history::UseModel;
use crate::simulation::{Offered, Plant, STEP, Served, Step};
use crate::units::{Seconds, Share};

/// Past the highest pressure on record, a replica is taken to saturate within these multiples of it.
const SATURATION_RANGE: (f64, f64) = (1.05, 2.0);
/// The latency of a saturated replica, as a multiple of the limit.
const SATURATED_LATENCY: f64 = 40.0;
/// Past the record, latency follows its trend in the busiest tenth of the rows, or in this many if that is more.
const TREND_ROWS: usize = 150;
/// A replica with this share of requests over the limit is taken to be full.
const OVERLOADED: f64 = 0.7;
/// CPU has met a ceiling where the load calls for this many times as much.
const CLIPPED: f64 = 1.1;
/// The most noise that is put on modelled CPU readings.
const LOUDEST_CPU_NOISE: f64 = 0.15;

/// One replica's CPU in percent of its request: a line in its load, up to any ceiling that the history shows.
#[derive(Debug, Clone, Copy)]
struct Cpu {
    line: UseModel,
    ceiling: f64,
    /// What all but a thousandth of the rows stayed under.
    highest: f64,
}

impl Cpu {
    fn fit(rows: &[&Observation]) -> Option<Self> {
        let measured = || rows.iter().filter_map(|row| Some((*row, row.cpu?)));
        let line_where = |keep: &dyn Fn(&Observation) -> bool| {
            let rows = measured().filter(|(row, _)| keep(row));
            UseModel::fit(rows.map(|(row, cpu)| (row.load, f64::from(row.ready), cpu * f64::from(row.ready))))
        };
        // In overload CPU no longer follows the load.
        let coping = line_where(&|row| row.violation_rate.is_none_or(|rate| rate < 0.2));
        let highest = quantile(measured().map(|(_, cpu)| cpu), 0.999)?;
        let unbounded = Self { line: coping.or_else(|| line_where(&|_| true))?, ceiling: f64::INFINITY, highest };
        let overloaded = measured().filter(|(row, cpu)| {
            row.violation_rate.is_some_and(|rate| rate > OVERLOADED)
                && unbounded.at(row.load, row.ready) > CLIPPED * cpu
        });
        let clipped: Vec<_> = overloaded.map(|(_, cpu)| cpu).collect();
        let ceiling =
            quantile(clipped.iter().copied(), 0.5).filter(|usual| clipped.len() >= 5 && *usual > 0.7 * highest);
        Some(Self { ceiling: ceiling.unwrap_or(f64::INFINITY), ..unbounded })
    }

    /// The load per replica at which it meets its ceiling.
    fn capacity(&self) -> f64 {
        (self.ceiling - self.line.per_replica) / self.line.per_request
    }

    #[inline]
    fn at(&self, load: f64, ready: u32) -> f64 {
        (self.line.per_replica + self.line.per_request * load / f64::from(ready)).min(self.ceiling)
    }
}

/// Latency and the violation rate, each fitted by itself.
#[derive(Debug, Clone)]
struct Response {
    /// The logarithm of latency over its limit.
    latency: Surface,
    violations: Surface,
    /// The load per replica at which it is taken to be full.
    saturation: f64,
}

impl Response {
    fn fit(rows: &[&Observation], promise: Promise, cpu: Option<Cpu>) -> Option<Self> {
        let measured = |y: &dyn Fn(&Observation) -> Option<f64>| -> Vec<_> {
            rows.iter().filter_map(|row| Some(Measured { load: row.load, ready: row.ready, y: y(row)? })).collect()
        };
        let mut latency = Surface::fit(&measured(&|row| Some((row.latency? / promise.limit).ln())), 0.0)?;
        let mut violations = Surface::fit(&measured(&|row| row.violation_rate), 3.0 * promise.allowance.min(0.2))?;

        // Past the record, latency rises as a queue's does: as one over the capacity that is left.
        let top = latency.own.end();
        let busiest = quantile(rows.iter().map(|row| row.load / f64::from(row.ready)), 1.0)?;
        let (at_top, by_latency) =
            trend(rows, &latency, promise.limit).unwrap_or((latency.own.at(top).exp(), f64::NAN));
        let by_cpu = cpu.map(|Cpu { line, .. }| (100.0 - line.per_replica) / line.per_request / busiest);
        let saturation = by_latency.min(by_cpu.filter(|factor| *factor > 1.0).unwrap_or(f64::NAN));
        let saturation = saturation.max(SATURATION_RANGE.0).min(SATURATION_RANGE.1);
        let stretched = |pressure: f64| {
            (at_top * (saturation - 1.0) / (saturation - pressure / top).max(0.0)).min(SATURATED_LATENCY)
        };
        latency.own.extend(top * saturation * 1.02, |pressure| stretched(pressure).ln());
        let own_top = violations.own.end();
        violations.own.extend(own_top * saturation * 1.02, |pressure| match pressure / own_top {
            factor if factor >= saturation => 1.0,
            factor => promise.share_over(promise.limit * stretched(factor * top)),
        });
        let saturation = busiest * violations.own.reaches(OVERLOADED).map_or(saturation, |full| full / own_top);
        Some(Self { latency, violations, saturation })
    }
}

/// A queue's speed, which is one over its latency, falls in a line to zero where it saturates. This fits that line to
/// the busiest rows, and gives latency over `limit` at the end of `surface` and the multiple of that end at which it is zero.
fn trend(rows: &[&Observation], surface: &Surface, limit: f64) -> Option<(f64, f64)> {
    let top = surface.own.end();
    let point = |row: &&Observation| Some((surface.sharing.pressure(row.load, row.ready) / top, limit / row.latency?));
    let mut points: Vec<_> = rows.iter().filter_map(point).collect();
    points.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    points.truncate(TREND_ROWS.max(points.len() / 10));
    let mean = |of: &dyn Fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
    let (pressure, speed) = (mean(&|point| point.0), mean(&|point| point.1));
    let slope = mean(&|point| (point.0 - pressure) * (point.1 - speed)) / mean(&|point| (point.0 - pressure).powi(2));
    let slope = slope.is_finite().then_some(slope.min(-f64::EPSILON))?;
    let at_top = (speed + slope * (1.0 - pressure)).max(1.0 / SATURATED_LATENCY);
    Some((1.0 / at_top, 1.0 - at_top / slope))
}

/// How well a model that has not seen some rows predicts them.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct HeldOut {
    /// The rows that it was checked on.
    pub rows: usize,
    /// The median error of latency, as a part of what was measured.
    pub latency_error: Option<f64>,
    /// The share of requests over the limit that it predicts.
    pub predicted_violations: Share,
    /// The share that was observed.
    pub observed_violations: Share,
}

/// A service fitted to observations.
#[derive(Debug, Clone)]
pub(super) struct FittedService {
    /// Absent where CPU stands in for the SLA.
    response: Option<Response>,
    cpu: Option<Cpu>,
    limit: f64,
    /// The load that one replica can finish; infinite where that is unknown.
    capacity: f64,
    /// The longest that requests have waited, which bounds a backlog.
    longest_wait: f64,
    /// The load per replica that all but a thousandth of the rows stayed under.
    pub highest_seen: f64,
    /// How far single CPU readings stray from the line.
    pub cpu_noise: Share,
}

/// The loaded rows whose count had settled, or all loaded rows if the count hardly ever rested.
fn usable(rows: &[Observation]) -> Vec<&Observation> {
    let loaded = || rows.iter().filter(|row| row.load > 0.0);
    let enough_settled = loaded().filter(|row| row.settled).count() >= (loaded().count() / 5).max(30);
    loaded().filter(|row| row.settled || !enough_settled).collect()
}

impl FittedService {
    /// `None` if `rows`, a part of `record`, lack the measurements.
    pub fn fit(record: &Record, rows: &[Observation]) -> Option<Self> {
        let rows = usable(rows);
        let mut cpu = Cpu::fit(&rows);
        let response = match record.evidence {
            Evidence::Cpu if cpu.is_none() => return None,
            Evidence::Cpu => None,
            _ => Some(Response::fit(&rows, record.promise, cpu)?),
        };
        // A full replica does no more work, so an HPA whose target is above that never grows it.
        if let Some((cpu, response)) = cpu.as_mut().zip(response.as_ref()) {
            cpu.ceiling = cpu.at(response.saturation, 1).max(cpu.highest).min(cpu.ceiling);
        }
        // Differences between neighbours leave out slow drift, which an autoscaler does not see as noise.
        let stray = |row: &Observation| Some(row.cpu? / cpu?.at(row.load, row.ready)).filter(|ratio| ratio.is_finite());
        let jumps = rows.windows(2).filter_map(|pair| Some((stray(pair[1])? - stray(pair[0])?).abs()));
        // The median distance between two normal deviates is 0.954 standard deviations.
        let cpu_noise = Share(quantile(jumps, 0.5).map_or(0.0, |jump| (jump / 0.954).min(LOUDEST_CPU_NOISE)));
        let highest_seen = quantile(rows.iter().map(|row| row.load / f64::from(row.ready)), 0.999)?;
        let capacity = cpu.map(|cpu| cpu.capacity()).filter(|capacity| *capacity > 0.0).unwrap_or(f64::INFINITY);
        let longest_wait = quantile(rows.iter().filter_map(|row| row.latency), 1.0).unwrap_or_default();
        Some(Self { response, cpu, limit: record.promise.limit, capacity, longest_wait, highest_seen, cpu_noise })
    }

    pub fn has_cpu(&self) -> bool {
        self.cpu.is_some_and(|cpu| cpu.line.per_request > 0.0)
    }

    #[inline]
    pub fn violation_rate(&self, load: f64, ready: u32) -> f64 {
        match &self.response {
            Some(response) => response.violations.at(load, ready),
            None => f64::from(self.cpu.is_some_and(|cpu| cpu.at(load, ready) >= SATURATED_CPU)),
        }
    }

    pub fn latency_at(&self, load: f64, ready: u32) -> Option<f64> {
        Some(self.limit * self.response.as_ref()?.latency.at(load, ready).exp())
    }

    /// Compares its predictions with `rows`.
    pub fn check(&self, rows: &[Observation]) -> HeldOut {
        let rows: Vec<_> = usable(rows).into_iter().filter(|row| row.violation_rate.is_some()).collect();
        let errors =
            rows.iter().filter_map(|row| Some((self.latency_at(row.load, row.ready)? / row.latency? - 1.0).abs()));
        let share = |rate: &dyn Fn(&Observation) -> f64| {
            let load: f64 = rows.iter().map(|row| row.load).sum();
            Share(rows.iter().map(|row| row.load * rate(row)).sum::<f64>() / load.max(f64::MIN_POSITIVE))
        };
        HeldOut {
            rows: rows.len(),
            latency_error: quantile(errors, 0.5),
            predicted_violations: share(&|row| self.violation_rate(row.load, row.ready)),
            observed_violations: share(&|row| row.violation_rate.unwrap_or_default()),
        }
    }

    /// The share of a run's requests that met a load per replica above those that the model has seen.
    pub fn extrapolated(&self, steps: &[Step]) -> Share {
        let load =
            |keep: &dyn Fn(&Step) -> bool| steps.iter().filter(|step| keep(step)).map(|step| step.rate).sum::<f64>();
        let beyond = load(&|step| step.rate / f64::from(step.ready) > self.highest_seen);
        // A run without load gives NaN, and an empty sum is negative zero.
        Share((beyond / load(&|step| step.rate > 0.0)).max(0.0).abs())
    }
}

impl Plant for FittedService {
    #[inline]
    fn serve(&self, &Offered { rate, ready, backlog, .. }: &Offered) -> Served {
        let cpu = self.cpu.map_or(f64::NAN, |cpu| cpu.at(rate + backlog / STEP.0, ready));
        let served = Served { violation_rate: self.violation_rate(rate, ready), cpu, ..Served::default() };
        let capacity = self.capacity * f64::from(ready);
        if backlog == 0.0 && rate <= capacity {
            return served;
        }
        // The curves are of counts that had settled. After an overload, requests also wait until its backlog is gone.
        let (drained, excess) = ((capacity - rate) * STEP.0, backlog - self.limit * capacity);
        let behind = if excess > 0.0 { (excess / drained.max(0.0)).min(1.0) } else { 0.0 };
        Served {
            violation_rate: behind + (1.0 - behind) * served.violation_rate,
            backlog: (backlog - drained).clamp(0.0, capacity * self.longest_wait),
            ..served
        }
    }

    fn latency(&self, window: &[Offered]) -> Option<Seconds> {
        let loaded = window.iter().filter(|offered| offered.rate > 0.0);
        loaded.filter_map(|offered| self.latency_at(offered.rate, offered.ready)).reduce(f64::max).map(Seconds)
    }
}

//! A history in the terms that the model and the replay work with.

use jiff::Timestamp;
use serde::Serialize;

use super::BacktestError;
use crate::history::{History, Sample};
use crate::simulation::{Demand, STEP, Served, Step};
use crate::units::{Millicores, Seconds};

/// The fewest rows that a model is fitted to and checked on.
const FEWEST_ROWS: usize = 20;
/// The longest history that is replayed.
const LONGEST: Seconds = Seconds(400.0 * 86_400.0);
/// Metrics average over about this long, so after a change of the count they still describe the old one.
const SETTLING: Seconds = Seconds(60.0);
/// The start-up time of a history that does not show it, and the longest that one is believed to show.
const USUAL_STARTUP: Seconds = Seconds(60.0);
const LONGEST_STARTUP: Seconds = Seconds(900.0);
/// Without a latency, requests served from this CPU use on count as violations.
pub const SATURATED_CPU: f64 = 80.0;
/// An unknown CPU request is taken to be what puts the busiest twentieth of the history above this.
const ASSUMED_BUSY_CPU: f64 = 70.0;

/// Where the share of requests over the limit comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// It was measured.
    ViolationRate,
    /// It is estimated from the latency at one percentile.
    Percentile,
    /// CPU stands in for it.
    Cpu,
}

/// The limit of the latency SLA and the share of requests that may exceed it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Promise {
    pub limit: f64,
    pub allowance: f64,
}

impl Promise {
    /// The share over the limit when the SLA's percentile is at `latency`, if the tail is exponential.
    pub fn share_over(self, latency: f64) -> f64 {
        self.allowance.powf(self.limit / latency)
    }

    /// The inverse of [`Promise::share_over`].
    fn latency_at(self, share: f64) -> f64 {
        self.limit * self.allowance.ln() / share.clamp(1e-12, 0.9).ln()
    }
}

/// One row in which the load is known and something was serving it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Observation {
    pub time: Timestamp,
    pub load: f64,
    pub replicas: u32,
    pub ready: u32,
    /// In percent of the request.
    pub cpu: Option<f64>,
    pub latency: Option<f64>,
    pub violation_rate: Option<f64>,
    /// The count has stood long enough for the other values to belong to it.
    pub settled: bool,
}

/// The usable rows of a history, and what they are measured in.
#[derive(Debug)]
pub(super) struct Record {
    pub observations: Vec<Observation>,
    pub promise: Promise,
    pub evidence: Evidence,
    /// Load is the request rate. Otherwise it is the CPU of all replicas, in percent of one's request.
    pub has_rate: bool,
    pub has_latency: bool,
    /// The CPU request that percentages refer to, where the history names none.
    pub assumed_request: Option<Millicores>,
    pub request: Option<Millicores>,
    pub startup: Seconds,
    /// Rows further apart than this have a gap between them.
    longest_step: f64,
}

/// The value that `share` of `values` are at or below.
pub(super) fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    let rank = (values.len().checked_sub(1)? as f64 * share).round() as usize;
    Some(*values.select_nth_unstable_by(rank, f64::total_cmp).1)
}

impl Record {
    pub fn of(history: &History, startup: Option<Seconds>) -> Result<Self, BacktestError> {
        if history.span() > LONGEST {
            return Err(BacktestError::TooLong { span: history.span(), limit: LONGEST });
        }
        let samples = history.samples();
        let count = |has: fn(&Sample) -> bool| samples.iter().filter(|sample| has(sample)).count();
        let sla = history.latency_sla().and_then(|sla| Some((sla.limit?.value, sla.allowance().0)));
        let (limit, allowance) = sla.unwrap_or((1.0, 0.01));
        let latencies = count(|sample| sample.latency.is_some());
        let evidence = match count(|sample| sample.violation_rate.is_some()) {
            _ if sla.is_none() => Evidence::Cpu,
            rates if rates > latencies / 2 => Evidence::ViolationRate,
            _ if latencies > 0 => Evidence::Percentile,
            _ => Evidence::Cpu,
        };
        let measured_request = samples.iter().rev().find_map(|sample| sample.cpu_request);
        let request = measured_request.or(history.template.container.resources.cpu).filter(|request| request.0 > 0.0);
        let has_percent = request.is_some() || count(|sample| sample.cpu_percent.is_some()) > 0;
        if evidence == Evidence::Cpu && (!has_percent || count(|s| s.cpu.is_some() || s.cpu_percent.is_some()) == 0) {
            return Err(BacktestError::NothingToJudgeBy);
        }
        let busy = || quantile(samples.iter().filter_map(|sample| Some(sample.cpu?.0)), 0.95);
        let assumed_request = if has_percent { None } else { busy() };
        let longest_step = history.step().map_or(0.0, |step| 2.5 * step.0).max(120.0);
        let mut record = Self {
            observations: Vec::new(),
            promise: Promise { limit, allowance },
            evidence,
            has_rate: count(|sample| sample.requests_per_second.is_some()) >= FEWEST_ROWS,
            has_latency: evidence != Evidence::Cpu && latencies > 0,
            assumed_request: assumed_request.map(|busy| Millicores((busy * 100.0 / ASSUMED_BUSY_CPU).ceil().max(1.0))),
            request,
            startup: startup.or_else(|| startup_shown(samples, longest_step)).unwrap_or(USUAL_STARTUP),
            longest_step,
        };
        record.observations = record.observe(samples);
        match record.observations.iter().filter(|row| row.violation_rate.is_some() && row.load > 0.0).count() {
            rows @ ..FEWEST_ROWS => Err(BacktestError::TooFewRows { rows, needed: FEWEST_ROWS }),
            _ => Ok(record),
        }
    }

    fn observe(&self, samples: &[Sample]) -> Vec<Observation> {
        let mut changed: Option<Timestamp> = None;
        let mut previous: Option<&Sample> = None;
        let observe = |sample| {
            let sample: &Sample = sample;
            // However far apart the rows are, the change may have come just before this one.
            if previous.replace(sample).is_some_and(|before| before.serving() != sample.serving()) {
                changed = Some(sample.time);
            }
            let ready = sample.serving().filter(|ready| *ready > 0)?;
            let from_use = || Some(100.0 * sample.cpu?.0 / self.request.or(self.assumed_request)?.0);
            let cpu = from_use().or(sample.cpu_percent.map(|percent| percent.0));
            let (latency, rate) = (sample.latency.map(|l| l.0.max(1e-6)), sample.violation_rate.map(|rate| rate.0));
            let (latency, violation_rate) = match self.evidence {
                Evidence::ViolationRate if self.has_latency => (latency, rate),
                Evidence::ViolationRate => (rate.map(|rate| self.promise.latency_at(rate)), rate),
                Evidence::Percentile => (latency, latency.map(|latency| self.promise.share_over(latency))),
                Evidence::Cpu => (None, cpu.map(|cpu| f64::from(cpu >= SATURATED_CPU))),
            };
            // Without a count of ready replicas, new ones may still be starting.
            let settling = SETTLING.0 + if sample.ready.is_some() { 0.0 } else { self.startup.0 };
            Some(Observation {
                time: sample.time,
                load: if self.has_rate { sample.requests_per_second?.0 } else { cpu? * f64::from(ready) },
                replicas: sample.replicas.unwrap_or(ready),
                ready,
                cpu,
                latency,
                violation_rate,
                settled: !sample.rolling_out
                    && changed.is_none_or(|then| Seconds::between(then, sample.time).0 >= settling),
            })
        };
        samples.iter().filter_map(observe).collect()
    }

    /// `rows` at the simulator's step: the load that came, and what really ran. `violations` fills in
    /// where a row has no measurement. Across a gap the load is unknown. Between rows it is the nearest one's,
    /// since a line between them would blunt the peaks and warn each policy of the jumps.
    pub fn resample(&self, rows: &[Observation], violations: impl Fn(f64, u32) -> f64) -> (Demand, Vec<Step>) {
        let start = rows[0].time;
        let offset = |row: &Observation| Seconds::between(start, row.time).0;
        let mut steps = Vec::<Step>::new();
        for (row, next) in rows.iter().zip(rows.iter().skip(1).map(Some).chain([None])) {
            let (from, to) = (offset(row), next.map_or(offset(row) + STEP.0, offset));
            let next = next.filter(|_| to - from <= self.longest_step);
            while steps.len() as f64 * STEP.0 < to {
                let elapsed = steps.len() as f64 * STEP.0 - from;
                let nearest = next.filter(|_| 2.0 * elapsed > to - from).unwrap_or(row);
                let rate = if next.is_some() || elapsed < STEP.0 { nearest.load } else { f64::NAN };
                let violation_rate = nearest.violation_rate.unwrap_or_else(|| violations(nearest.load, nearest.ready));
                steps.push(Step {
                    rate: f64::from(rate as f32),
                    replicas: row.replicas,
                    ready: row.ready,
                    scaled: steps.last().is_some_and(|last| last.replicas != row.replicas),
                    served: Served { violation_rate, ..Served::default() },
                });
            }
        }
        (Demand { start, rates: steps.iter().map(|step| step.rate as f32).collect() }, steps)
    }
}

/// By Little's law, the time that replicas spent starting over the number that started.
/// Unlike timing each start, this holds when the rows are further apart than a start takes.
fn startup_shown(samples: &[Sample], longest_step: f64) -> Option<Seconds> {
    let (mut waited, mut started, mut last_rise) = (0.0, 0.0, None);
    for pair in samples.windows(2) {
        let step = Seconds::between(pair[0].time, pair[1].time).0;
        let (Some(before), Some(now), Some(ready)) = (pair[0].replicas, pair[1].replicas, pair[1].ready) else {
            continue;
        };
        if step > longest_step || pair[1].rolling_out {
            continue;
        }
        if now > before {
            started += f64::from(now - before);
            last_rise = Some(pair[1].time);
        }
        // A replica that stays unready long after any rise is broken, not starting.
        if last_rise.is_some_and(|rise| Seconds::between(rise, pair[1].time) <= LONGEST_STARTUP) {
            waited += step * f64::from(now.saturating_sub(ready));
        }
    }
    (started >= 3.0).then(|| Seconds((waited / started).round().min(LONGEST_STARTUP.0)))
}

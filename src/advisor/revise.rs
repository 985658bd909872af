//! Learning from each situation as it comes, and learning again after cases were forgotten.

use std::ops::Range;

use jiff::Timestamp;

use super::capacity::{Estimate, Sample};
use super::demand::{DAYS_KEPT, MINUTES_A_DAY};
use super::memory::{Learnt, Memory, minutes_of};
use super::outlook::{self, Clock};
use super::plan::SPENT;
use super::reading::Reading;
use super::size::{Request, Size};
use super::suspicion::Doubt;
use super::verdict::{Verdict, Yardstick};
use super::{Advisor, Tuning};
use crate::advice::LoadUnit;
use crate::case::{Actor, Case};
use crate::situation::Situation;
use crate::units::Millicores;

/// A better signal that has been missing for this many seconds is given up for a lesser one.
const SIGNAL_PATIENCE: i64 = 24 * 3600;
/// One reading stands for at most this many minutes, of evidence and of demand.
const MOST_MINUTES: f32 = 5.0;
const LONGEST_FILL: i64 = 15;
/// The outlook is fitted at most once in this many seconds.
const SHORTEST_FIT_WAIT: i64 = 1800;
/// The minutes of evidence in a case's outcome.
const CASE_MINUTES: f32 = 2.0;

/// What one situation taught.
pub(super) struct Lesson {
    pub case: Option<Case>,
    /// How long the situation is taken to have lasted.
    pub minutes: f32,
}

/// The workload's clock over the days kept before `time`.
pub(super) fn clock_at(situation: &Situation, time: i64) -> Clock {
    let minute = time.div_euclid(60);
    Clock::during(situation.zone().as_ref(), &(minute - DAYS_KEPT as i64 * MINUTES_A_DAY..minute + 1))
}

impl Memory {
    /// The doubt about a reading's load, whether or not it has outlived our patience.
    pub(super) fn doubt(&self, situation: &Situation, reading: &Reading) -> Option<Doubt> {
        let load = self.learnt.unit().and_then(|unit| reading.load(unit));
        self.learnt
            .suspicion
            .doubt(reading, load, &self.demand, || clock_at(situation, reading.time.unwrap_or_default()))
    }

    /// Learns from `situation`, which is at `now` and later than all before it.
    pub(super) fn observe(
        &mut self,
        now: Timestamp,
        situation: &Situation,
        reading: &Reading,
        tuning: &Tuning,
    ) -> Lesson {
        let time = now.as_second();
        let replicas = &situation.replicas;
        let permitted = !situation.no_learning && !self.learnt.has_forgotten(time) && replicas.current > 0;
        self.learnt.last_seen = Some(now.as_nanosecond());
        if permitted {
            self.follow_signals(time, situation, reading);
        }
        let doubt = self.doubt(situation, reading);
        let learnt = &mut self.learnt;
        learnt.suspicion.note_doubt(doubt.is_some(), time);
        let believed = doubt.is_none_or(|doubt| learnt.suspicion.has_outlived(doubt, time));
        let load = learnt.unit().and_then(|unit| reading.load(unit)).filter(|_| believed);
        let elapsed = learnt.pace.observe(time, reading, load, replicas, tuning.settle.0 as i64);
        let minutes = elapsed.map_or(0.25, |seconds| (seconds.max(1) as f32 / 60.0).min(MOST_MINUTES));

        // Starting and crashing replicas burn CPU that is not demand; requests are demand regardless.
        let disturbed = replicas.rolling_out || replicas.crash_looping > 0;
        if let Some(load) = load.filter(|_| permitted && !(disturbed && learnt.load_is_cpu())) {
            let since = elapsed.map(|seconds| (time - seconds).div_euclid(60));
            self.record_demand(since, time.div_euclid(60), load);
        }
        let learnt = &mut self.learnt;
        let fair = permitted && believed && !disturbed;
        if !fair || elapsed.is_none() {
            learnt.retainer.lose_track();
            learnt.capacity.trouble.lose_track();
        }
        if !fair {
            return Lesson { case: None, minutes };
        }
        learnt.suspicion.note_usual(reading, minutes);
        let author = learnt.stabilizer.author_of(replicas.current);
        if let Some(sample) = load.and_then(|load| learnt.sample(time, load, reading)) {
            learnt.judge(&sample, reading, tuning.evidence_in(minutes), author == Some(Actor::Cases));
        }
        let by = if replicas.autoscaler.is_some() { Actor::Hpa } else { author.unwrap_or_default() };
        Lesson { case: learnt.retainer.observe(situation, reading, by, &learnt.pace, tuning), minutes }
    }

    /// Moves to another unit of load, container size or yardstick when the situation calls for it.
    fn follow_signals(&mut self, time: i64, situation: &Situation, reading: &Reading) {
        let learnt = &mut self.learnt;
        if let Some(unit) = reading.unit() {
            match learnt.unit {
                Some((LoadUnit::RequestsPerSecond, seen))
                    if unit == LoadUnit::Cores && time - seen < SIGNAL_PATIENCE => {}
                Some((known, _)) if known != unit => {
                    match reading.load(unit).zip(reading.load(known)).filter(|(new, old)| *new > 0.0 && *old > 0.0) {
                        Some((new, old)) => self.demand.rescale(new / old),
                        None => self.demand.forget(&(i64::MIN..i64::MAX)),
                    }
                    (learnt.unit, learnt.outlook, learnt.next_fit) = (Some((unit, time)), None, None);
                    learnt.capacity = Estimate::by(learnt.capacity.evidence.yardstick);
                }
                _ => learnt.unit = Some((unit, time)),
            }
        }
        let mut size = Size::of(&situation.container);
        if size.differs_from(&learnt.size) {
            learnt.capacity = Estimate::by(learnt.capacity.evidence.yardstick);
        }
        if !learnt.size.is_other_than(situation.container.name.as_deref()) {
            size.fill_from(&learnt.size);
            learnt.size = size;
        } else if !learnt.load_is_cpu() {
            // Loads in cores stay those of the container that they were first counted for.
            learnt.size = size;
        }
        if let Some(Verdict { yardstick, .. }) = reading.verdict {
            let is_a_gap = yardstick == Yardstick::Proxy && time - learnt.last_judged < SIGNAL_PATIENCE;
            if yardstick != learnt.capacity.evidence.yardstick && !is_a_gap {
                learnt.capacity = learnt.capacity.under(yardstick);
            }
            if yardstick == learnt.capacity.evidence.yardstick {
                learnt.last_judged = time;
            }
        }
    }

    /// Records `load`, and lets the load of minute `since` stand for the few minutes in between.
    fn record_demand(&mut self, since: Option<i64>, minute: i64, load: f64) {
        if let Some(since) = since.filter(|since| (2..=LONGEST_FILL).contains(&(minute - since)))
            && let Some(before) = self.demand.load(since)
        {
            (since + 1..minute).for_each(|between| self.demand.record(between, before));
        }
        self.demand.record(minute, load);
    }

    /// Fits the outlook to the demand series, and the price to the outlook.
    pub(super) fn fit_outlook(&mut self, clock: &Clock, tuning: &Tuning) {
        let learnt = &mut self.learnt;
        // Unlike the price, an outlook is fitted before there is a curve that tells of misses in the background.
        let budget = SPENT * learnt.capacity.evidence.yardstick.allowance() as f32;
        let fitted = tuning
            .outlook
            .then(|| outlook::fit(&self.demand, learnt.pace.horizon(), clock, tuning.fit_weights, budget))
            .flatten();
        let (outlook, rehearsals) = fitted.unzip();
        if let Some((curve, rehearsals)) = learnt.capacity.curve.zip(rehearsals.flatten()) {
            learnt.price.rehearse(&curve, &rehearsals, learnt.capacity.trouble.ceiling.map(|ceiling| ceiling.load));
        }
        (learnt.outlook, self.past) = (outlook, None);
    }

    /// Fits again when the series has grown by about a sixth, and at least daily.
    pub(super) fn fit_outlook_if_due(&mut self, time: i64, situation: &Situation, tuning: &Tuning) {
        if self.learnt.next_fit.is_some_and(|due| time < due) {
            return;
        }
        let lot = xxhash_rust::xxh3::xxh3_64(situation.workload.as_bytes());
        if self.learnt.next_fit.is_none() && self.learnt.outlook.is_some() {
            // An outlook from a history will do until the loop's own pace is known, so a fleet's first round is quick.
            self.learnt.next_fit = Some(time + SHORTEST_FIT_WAIT - (lot % SHORTEST_FIT_WAIT as u64) as i64);
            return;
        }
        self.fit_outlook(&clock_at(situation, time), tuning);
        let moments = self.learnt.outlook.as_ref().map_or(0, |outlook| i64::from(outlook.moments));
        let wait = (moments * 10).clamp(SHORTEST_FIT_WAIT, 24 * 3600);
        // Workloads that were first seen together should not all be fitted in the same round.
        let stagger = lot % (wait as u64 / 4);
        self.learnt.next_fit = Some(time + wait - stagger as i64);
    }
}

impl Learnt {
    fn sample(&self, time: i64, load: f64, reading: &Reading) -> Option<Sample> {
        let verdict = reading.verdict.filter(|verdict| verdict.yardstick == self.capacity.evidence.yardstick)?;
        let load =
            proven_load(load, verdict, reading.error_rate.filter(|_| self.unit() == Some(LoadUnit::RequestsPerSecond)));
        (reading.serving > 0).then_some(Sample { time, load, replicas: reading.serving, cpu: reading.cpu, verdict })
    }

    fn judge(&mut self, sample: &Sample, reading: &Reading, minutes: f32, advice_was_taken: bool) {
        if self.pace.is_settled(sample.time) {
            self.capacity.observe(sample, minutes, reading, &self.pace);
        }
        let trouble = &self.capacity.trouble;
        let ours_to_answer_for =
            advice_was_taken && !trouble.is_unexplained() && trouble.ceiling_reached_by(sample.load).is_none();
        // The first day's misses come from what was not yet known, not from the price.
        let outlook = self.outlook.as_ref().filter(|outlook| ours_to_answer_for && outlook.spans_a_day());
        if let Some((curve, outlook)) = self.capacity.curve.zip(outlook) {
            self.price.steer(&curve, outlook.standby, sample.load, sample.verdict.violations, minutes);
        }
    }
}

/// Failing fast is easy, so only successful requests prove capacity.
pub(super) fn proven_load(load: f64, verdict: Verdict, error_rate: Option<f64>) -> f64 {
    if verdict.is_broken() { load } else { load * (1.0 - error_rate.unwrap_or(0.0)) }
}

impl Advisor {
    /// Forgets `period` for good and learns again from `remaining`, the workload's other cases in any order.
    pub fn forget<'a>(
        &self,
        memory: &mut Memory,
        period: Range<Timestamp>,
        remaining: impl IntoIterator<Item = &'a Case>,
    ) {
        let seconds = period.start.as_second()..period.end.as_second() + i64::from(period.end.subsec_nanosecond() > 0);
        memory.demand.forget(&minutes_of(&seconds));
        if memory.last_seen().is_some_and(|last| period.contains(&last)) {
            // This also frees a workload that one mistyped time has sent into the future.
            let last_minute = memory.demand.span().last();
            memory.learnt.last_seen = last_minute.map(|minute| i128::from(minute) * 60_000_000_000);
        }
        if !memory.learnt.forgotten.contains(&seconds) {
            memory.learnt.forgotten.push(seconds);
        }
        self.relearn(memory, remaining);
    }

    /// Learns again from the workload's cases and demand series, after some cases were removed.
    pub fn relearn<'a>(&self, memory: &mut Memory, remaining: impl IntoIterator<Item = &'a Case>) {
        let mut cases: Vec<_> = remaining.into_iter().collect();
        cases.sort_by_key(|case| (case.situation.time, &case.id));
        let old = std::mem::take(&mut memory.learnt);
        let mut capacity = Estimate::by(old.capacity.evidence.yardstick);
        capacity.trouble.ceiling = old.capacity.trouble.ceiling.filter(|ceiling| !old.has_forgotten(ceiling.time));
        let same_size = cases.iter().filter(|case| !Size::of(&case.situation.container).differs_from(&old.size));
        for sample in same_size
            .filter_map(|case| {
                outcome_sample(case, old.unit()?, self.full_cpu(case, &old.size), capacity.evidence.yardstick)
            })
            .collect::<Vec<_>>()
        {
            capacity.recall(&sample, CASE_MINUTES);
        }
        capacity.refit();
        let Learnt { last_seen, unit, last_judged, size, forgotten, mut pace, .. } = old;
        let shown = cases.iter().rev().find_map(|case| case.outcome.startup).map(|startup| startup.0 as f32);
        pace.start_afresh();
        pace.startup = shown.or(pace.startup);
        memory.learnt = Learnt { last_seen, unit, last_judged, size, capacity, pace, forgotten, ..Learnt::default() };
        let clock =
            cases.last().zip(memory.last_seen()).map(|(case, last)| clock_at(&case.situation, last.as_second()));
        memory.fit_outlook(&clock.unwrap_or_default(), &self.tuning);
    }

    /// The cores that 100% stands for in the outcome of `case`.
    fn full_cpu(&self, case: &Case, size: &Size) -> f64 {
        let container = &case.situation.container;
        let of_ceiling = self.tuning.cpu_ceiling.filter(|_| container.cpu_percent().is_none());
        let request =
            if let Request::Known(request) = size.request() { Some(request) } else { container.cpu_request() };
        of_ceiling.or(request).map_or(1.0, Millicores::cores)
    }
}

fn outcome_sample(case: &Case, unit: LoadUnit, full_cpu: f64, yardstick: Yardstick) -> Option<Sample> {
    let outcome = &case.outcome;
    let verdict = Verdict::by_outcome(case)?.under(yardstick);
    let replicas = outcome.ready.unwrap_or(case.action.to);
    let load = match unit {
        LoadUnit::RequestsPerSecond => {
            proven_load(outcome.requests_per_second?.0, verdict, outcome.error_rate.map(|rate| rate.0))
        }
        LoadUnit::Cores => outcome.cpu?.0 / 100.0 * full_cpu * f64::from(replicas),
    };
    let time = case.situation.time?.as_second();
    (verdict.yardstick == yardstick).then_some(Sample {
        time,
        load,
        replicas,
        cpu: outcome.cpu.map(|cpu| cpu.0),
        verdict,
    })
}

//! One workload's past, from a CSV file or from Prometheus, as `learn`, `backtest` and `scan` use it.

mod csv;
mod sample;
mod usage;

use jiff::Timestamp;

pub use self::csv::{ColumnChoice, ColumnReading, CsvOptions, CsvReading, Role, RowCounts};
pub use self::sample::Sample;
pub use self::usage::UseModel;
use crate::advisor::{Advisor, Memory};
use crate::case::Case;
use crate::settings::WorkloadSettings;
use crate::situation::{Situation, Sla, SlaKind, WorkloadId};
use crate::units::Seconds;

/// One workload's measurements in time order, with what was promised for it.
#[derive(Debug, Clone, PartialEq)]
pub struct History {
    /// What every moment shares: the names, the node, and the source's own bounds.
    pub template: Situation,
    /// The SLAs and the operator's bounds.
    pub settings: WorkloadSettings,
    samples: Vec<Sample>,
}

impl History {
    /// Puts `samples` in time order. Samples of one time become one, and the first value given stays.
    pub fn new(workload: WorkloadId, settings: WorkloadSettings, mut samples: Vec<Sample>) -> Self {
        if !samples.is_sorted_by_key(|sample| sample.time) {
            samples.sort_by_cached_key(|sample| sample.time);
        }
        samples.dedup_by(|repeat, kept| {
            let is_repeat = repeat.time == kept.time;
            if is_repeat {
                kept.fill_from(repeat);
            }
            is_repeat
        });
        let template = Situation { workload: workload.name, cluster: workload.cluster, ..Situation::default() };
        Self { template, settings, samples }
    }

    /// The measurements, oldest first.
    pub fn samples(&self) -> &[Sample] {
        &self.samples
    }

    /// The part of the history before `time`.
    pub fn before(&self, time: Timestamp) -> Self {
        let samples = self.samples[..self.samples.partition_point(|sample| sample.time < time)].to_vec();
        Self { template: self.template.clone(), settings: self.settings.clone(), samples }
    }

    /// Drops all but the counts of the samples within `periods`, which are in seconds since 1970.
    pub fn blank_out(&mut self, periods: &[std::ops::Range<i64>]) {
        for sample in &mut self.samples {
            if periods.iter().any(|period| period.contains(&sample.time.as_second())) {
                *sample =
                    Sample { time: sample.time, replicas: sample.replicas, ready: sample.ready, ..Sample::default() };
            }
        }
    }

    /// Whose history this is.
    pub fn workload(&self) -> WorkloadId {
        self.template.workload_id()
    }

    /// The promise that `latency` and `violation_rate` are measured against.
    pub fn latency_sla(&self) -> Option<Sla> {
        self.template.slas().chain(self.settings.slas()).find(|sla| sla.kind == SlaKind::Latency).copied()
    }

    /// The times of the first and the last sample.
    pub fn period(&self) -> Option<(Timestamp, Timestamp)> {
        Some((self.samples.first()?.time, self.samples.last()?.time))
    }

    /// The time from the first sample to the last.
    pub fn span(&self) -> Seconds {
        self.period().map_or(Seconds(0.0), |(first, last)| Seconds::between(first, last))
    }

    /// The median time between samples.
    pub fn step(&self) -> Option<Seconds> {
        median_step(self.samples.iter().map(|sample| sample.time))
    }

    /// The situation at one sample; `None` if its replica count is unknown.
    pub fn situation(&self, sample: &Sample) -> Option<Situation> {
        let mut situation = self.template.clone();
        self.describe(sample, &mut situation).then_some(situation)
    }

    /// Shows `visit` the situation at each sample that has a replica count, without allocating for each.
    pub fn for_each_situation(&self, mut visit: impl FnMut(&Situation)) {
        let mut situation = self.template.clone();
        for sample in &self.samples {
            if self.describe(sample, &mut situation) {
                visit(&situation);
            }
        }
    }

    /// The cases in this history and what they teach, without the times that `known` has forgotten.
    pub fn mine(&self, advisor: &Advisor, known: &Memory) -> (Memory, Vec<Case>) {
        let mut miner = advisor.miner(known);
        self.for_each_situation(|situation| miner.observe(situation));
        miner.finish()
    }

    /// Overwrites `situation`, a copy of the template, with `sample`. False if its replica count is unknown.
    pub fn describe(&self, sample: &Sample, situation: &mut Situation) -> bool {
        let Some(current) = sample.replicas.or(sample.ready) else { return false };
        let (replicas, shared) = (&mut situation.replicas, &self.template.replicas);
        // A dated floor of the previous sample must not linger.
        (replicas.current, replicas.min, replicas.min_source) = (current, shared.min, shared.min_source);
        situation.time = Some(sample.time);
        self.settings.apply_to(situation);
        sample.write_into(situation, self.template.container.resources);
        true
    }
}

fn median_step(times: impl Iterator<Item = Timestamp> + Clone) -> Option<Seconds> {
    let mut steps: Vec<_> =
        times.clone().zip(times.skip(1)).map(|(earlier, later)| later.duration_since(earlier)).collect();
    let middle = steps.len().checked_sub(1)? / 2;
    Some(Seconds(steps.select_nth_unstable(middle).1.as_secs_f64()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::situation::SlaState;
    use crate::units::{Amount, Millicores, Percent};

    fn at(minute: i64) -> Sample {
        Sample { time: Timestamp::from_second(minute * 60).unwrap(), replicas: Some(2), ..Sample::default() }
    }

    #[test]
    fn samples_are_sorted_and_those_of_one_time_are_merged() {
        let samples = vec![at(2), Sample { backlog: Some(Amount(7.0)), replicas: Some(9), ..at(2) }, at(1)];
        let history = History::new(WorkloadId::named("api"), WorkloadSettings::default(), samples);
        assert_eq!(history.samples(), [at(1), Sample { backlog: Some(Amount(7.0)), ..at(2) }]);
        assert_eq!(history.step(), Some(Seconds(60.0)));
    }

    #[test]
    fn nothing_of_one_sample_lingers_in_the_next_situation() {
        let settings = "{sla: p95=1s, floors: [{from: 1970-01-01T00:00:00Z, to: 1970-01-01T00:01:00Z, min: 5}]}";
        let busy = Sample {
            latency: Some(Seconds(2.0)),
            cpu: Some(Millicores(400.0)),
            cpu_request: Some(Millicores(500.0)),
            ..at(0)
        };
        let samples = vec![busy, Sample { replicas: None, ..at(1) }, at(2)];
        let history = History::new(WorkloadId::named("api"), serde_saphyr::from_str(settings).unwrap(), samples);
        let mut seen = Vec::new();
        history.for_each_situation(|now| seen.push((now.sla_state(), now.container.utilization.cpu, now.replicas.min)));
        assert_eq!(seen, [(Some(SlaState::Red), Some(Percent(80.0)), Some(5)), (None, None, None)]);
    }
}

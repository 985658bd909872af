//! Keeping a workload's capacity up to date as releases, resizes and outages come and go.

use bincode::{Decode, Encode};

use super::unserved::Unserved;
use super::{CELLS_PER_LEVEL, Curve, Departure, Evidence, Sample};
use crate::advisor::incident::{Cause, Ceiling, Circumstances, Trouble};
use crate::advisor::pace::Pace;
use crate::advisor::reading::{IDLE_CPU, Reading};
use crate::advisor::verdict::Yardstick;

/// A well-founded curve is fitted again after this many samples, and its pooling after this many fits.
const SAMPLES_PER_FIT: u32 = 20;
const FITS_PER_POOLING: u32 = 12;
/// Departures from the usual are averaged over this many minutes.
const DEPARTURE_MEMORY: f32 = 10.0;
/// For this many seconds after a rescaling, mild breaks correct it instead of opening an incident.
const CORRECTION: i64 = 1800;
/// A cut in capacity that nothing confirms within this many seconds is taken back.
const PROBATION: i64 = 3 * 3600;

/// The evidence on one replica's capacity, and what follows from it.
#[derive(Debug, Clone, PartialEq, Default, Encode, Decode)]
pub struct Estimate {
    pub evidence: Evidence,
    pub curve: Option<Curve>,
    pub trouble: Trouble,
    /// The highest count that was seen to keep the SLA.
    pub most_healthy: u32,
    unserved: Unserved,
    departure: Departure,
    /// When the evidence was last rescaled.
    rescaled: Option<i64>,
    /// The evidence from before a cut in capacity that neither CPU nor a further break has confirmed.
    before_guess: Option<Evidence>,
    unfitted: u32,
    fits: u32,
}

impl Estimate {
    pub fn by(yardstick: Yardstick) -> Self {
        Self { evidence: Evidence::by(yardstick), ..Self::default() }
    }

    /// The estimate under another SLA: judged again where latencies were kept, else begun anew.
    pub fn under(&self, yardstick: Yardstick) -> Self {
        let evidence = self.evidence.under(yardstick).unwrap_or(Evidence::by(yardstick));
        Self { curve: Curve::fit(&evidence, None), evidence, most_healthy: self.most_healthy, ..Self::default() }
    }

    /// Whether the replicas are as busy as they were when the SLA broke for want of them.
    pub fn is_saturated(&self, reading: &Reading, load: Option<f64>) -> bool {
        let full_at = |curve: &Curve| curve.proven_cpu.map(f64::from).filter(|cpu| curve.bracketed && *cpu >= IDLE_CPU);
        let overloaded = |curve: &Curve| load.is_some_and(|load| load >= curve.capacity_of(reading.serving.max(1)));
        let as_busy = |curve: &Curve| reading.cpu.zip(full_at(curve)).is_some_and(|(cpu, full)| cpu >= 0.95 * full);
        reading.cpu_saturated() || self.curve.as_ref().is_some_and(|curve| overloaded(curve) && as_busy(curve))
    }

    /// Learns from a settled sample that stands for `minutes`.
    pub fn observe(&mut self, sample: &Sample, minutes: f32, reading: &Reading, pace: &Pace) {
        let telling = if sample.verdict.is_broken() {
            self.evidence.yardstick == Yardstick::Proxy || self.note_red(sample, minutes, reading, pace)
        } else {
            self.note_green(sample, minutes);
            true
        };
        if !(telling && pace.is_calm(sample.time)) {
            return;
        }
        self.follow_drift(sample, minutes);
        self.evidence.add(sample, minutes);
        self.before_guess.take_if(|_| sample.verdict.is_broken());
        self.unfitted += 1;
        // A break at a load that the curve still trusts must not wait for the next routine fit.
        let contradicts =
            |curve: &Curve| sample.verdict.is_broken() && sample.load < 0.97 * curve.capacity_of(sample.replicas);
        let young = !self.evidence.has_minutes(60.0);
        if self.unfitted >= SAMPLES_PER_FIT || young || self.curve.as_ref().is_some_and(contradicts) {
            self.refit();
        }
    }

    /// Returns whether the red is the replicas' own, and so evidence on their capacity.
    fn note_red(&mut self, sample: &Sample, minutes: f32, reading: &Reading, pace: &Pace) -> bool {
        let recent_peak_each = pace.recent_peak_each();
        let recent_peak = recent_peak_each * f64::from(sample.replicas);
        let is_guess =
            self.rescaled.is_some_and(|time| sample.time - time < CORRECTION) && sample.verdict.violations < 0.3;
        let unexplained = self.curve.filter(|_| !is_guess).is_some_and(|curve| {
            let expected = curve.violations_at(1.03 * recent_peak, sample.replicas).max(curve.allowance);
            recent_peak <= 1.03 * curve.proven_for(sample.replicas)
                && sample.verdict.violations > 3.0 * f64::from(expected)
        });
        let saturated = self.is_saturated(reading, Some(sample.load));
        let cores_each = reading.cores.map(|cores| cores / f64::from(sample.replicas));
        let cause = if !unexplained {
            Cause::Load
        } else if recent_peak > 0.9 * self.evidence.highest_load_held() {
            Cause::RecordLoad
        } else {
            Cause::Unknown
        };
        let at_peak = Sample { load: recent_peak.max(sample.load), ..*sample };
        // Replicas that are full at a load they used to carry have changed, and more of them may well help.
        if !(saturated && unexplained) {
            self.unserved.add(&at_peak, minutes, &self.evidence);
        }
        if self.trouble.note_red(sample, Circumstances { minutes, recent_peak_each, cores_each, saturated, cause }) {
            self.evidence.excuse_from(0.95 * sample.load);
            self.unfitted = SAMPLES_PER_FIT;
        }
        // A queue outlasts the load that built it.
        let is_aftermath = recent_peak_each > 1.1 * sample.each();
        !unexplained && !is_aftermath && (saturated || self.trouble.ceiling_reached_by(sample.load).is_none())
    }

    fn note_green(&mut self, sample: &Sample, minutes: f32) {
        self.most_healthy = self.most_healthy.max(sample.replicas);
        let is_dearer =
            self.trouble.is_unexplained() && self.evidence.cpu_against_usual(sample).is_some_and(|ratio| ratio > 1.25);
        let is_due = self.rescaled.is_some_and(|time| sample.time - time > PROBATION);
        if let Some(evidence) = self.before_guess.take_if(|_| is_due) {
            self.evidence = evidence;
            self.refit();
        }
        if let Some((each, curve)) = self.trouble.note_green(sample, minutes, is_dearer).zip(self.curve) {
            if is_dearer {
                self.before_guess = None;
            } else {
                self.before_guess.get_or_insert_with(|| self.evidence.clone());
            }
            self.rescale((each * f64::from(sample.replicas) / curve.capacity_of(sample.replicas)) as f32, sample.time);
        }
    }

    /// Notices a release that made requests faster, which no break would ever reveal.
    fn follow_drift(&mut self, sample: &Sample, minutes: f32) {
        let Some(now) = self.evidence.departure(sample) else { return };
        let share = (minutes / DEPARTURE_MEMORY).min(0.3);
        self.departure.latency += (now.latency - self.departure.latency) * share;
        self.departure.cpu += (now.cpu - self.departure.cpu) * share;
        let Departure { latency, cpu } = self.departure;
        let by_cpu_alone = self.evidence.yardstick == Yardstick::Proxy || sample.verdict.latency.is_none();
        if latency < -0.35 || (by_cpu_alone && cpu.abs() > 0.2) {
            // Latency also falls with the queues, so it overstates the gain. Probing finds the rest.
            let gain = if by_cpu_alone { -cpu } else { (-now.cpu).min(-now.latency).max(-now.latency / 3.0) };
            self.evidence.excuse_from(0.0);
            self.before_guess = None;
            self.rescale(gain.exp(), sample.time);
        }
    }

    /// Takes the outcome of a stored case as `minutes` of evidence; [`Self::refit`] must follow.
    pub fn recall(&mut self, sample: &Sample, minutes: f32) {
        if !sample.verdict.is_broken() {
            self.most_healthy = self.most_healthy.max(sample.replicas);
        } else if self.trouble.ceiling_reached_by(sample.load).is_some() {
            return;
        }
        self.evidence.add(sample, minutes);
    }

    /// Takes from `older` what is not known here.
    pub fn fill_from(&mut self, older: &Self) {
        let before = self.evidence.minutes();
        // A few minutes judged by CPU must not shut out a history that measured the SLA.
        if self.evidence.yardstick == Yardstick::Proxy
            && older.evidence.yardstick != Yardstick::Proxy
            && older.curve.is_some()
        {
            return self.clone_from(older);
        }
        self.evidence.fill_from(&older.evidence);
        self.most_healthy = self.most_healthy.max(older.most_healthy);
        if self.evidence.minutes() > before {
            self.trouble.ceiling = self.trouble.ceiling.or(older.trouble.ceiling.filter(|_| self.curve.is_none()));
            self.refit();
        }
    }

    /// Multiplies every load by `factor`, as when its unit changes.
    pub fn restate(&mut self, factor: f64) {
        let mut evidence = std::mem::take(&mut self.evidence);
        evidence.shift(factor.ln() as f32 * CELLS_PER_LEVEL);
        let scaled = |it: Ceiling| Ceiling { load: it.load * factor, shown_up_to: it.shown_up_to * factor, ..it };
        let ceiling = self.trouble.ceiling.map(scaled);
        *self = Self { evidence, most_healthy: self.most_healthy, ..Self::default() };
        self.trouble.ceiling = ceiling;
        self.refit();
    }

    fn rescale(&mut self, factor: f32, time: i64) {
        self.evidence.rescale(factor);
        (self.departure, self.rescaled) = (Departure::default(), Some(time));
        // Replicas that carry less than they did may be why those loads were not served.
        self.unserved = Unserved::default();
        self.refit();
    }

    pub fn refit(&mut self) {
        (self.unfitted, self.fits) = (0, self.fits.wrapping_add(1));
        self.evidence.drop_outdated();
        self.evidence.fit_idle_cpu();
        if let Some(ceiling) = self.unserved.ceiling(&self.evidence) {
            self.evidence.excuse_from(ceiling.load);
            self.trouble.ceiling = Some(ceiling);
        }
        let lender = self.curve.filter(|_| !self.fits.is_multiple_of(FITS_PER_POOLING));
        self.curve = Curve::fit(&self.evidence, lender.as_ref());
    }
}

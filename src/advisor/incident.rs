//! A stretch of red, and what it turns out to be: too few replicas, a release that changed
//! capacity, or something that replicas do not mend.

use bincode::{Decode, Encode};

use super::capacity::Sample;

/// Minutes of green that end an incident, or that disprove a ceiling.
const RECOVERY_MINUTES: f32 = 2.0;
/// Minutes of one kind of red before anything is concluded from it.
const CONVINCING_MINUTES: f32 = 1.0;
/// Reds with fewer minutes of green between them have one cause.
const RELAPSE_MINUTES: f32 = 30.0;
const PERSISTENT_MINUTES: f32 = 3.0;

/// A load from which more replicas were seen not to help.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
pub struct Ceiling {
    pub load: f64,
    /// The highest load at which that was seen; once the SLA holds there, the ceiling is gone.
    pub shown_up_to: f64,
    /// When, and between which counts.
    pub time: i64,
    pub from: u32,
    pub to: u32,
}

/// One red sample, as far as later ones are compared with it.
#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
struct Red {
    each: f64,
    replicas: u32,
    cores_each: Option<f64>,
    violations: f64,
    latency: Option<f64>,
}

impl Red {
    fn is_better_than(&self, other: &Self) -> bool {
        self.violations < 0.6 * other.violations
            || self.latency.zip(other.latency).is_some_and(|(now, then)| now < 0.6 * then)
    }

    /// Whether there are far more replicas now, and they have less to do. Replicas that stay as
    /// busy as before are working off more of the load, however red it still is.
    fn is_roomier_than(&self, other: &Self, unexplained: bool) -> bool {
        let room = (other.each / self.each).min(f64::from(self.replicas) / f64::from(other.replicas) * 1.1);
        match self.cores_each.zip(other.cores_each) {
            Some((now, then)) => room >= 2.0 && now < 0.65 * then,
            None => room >= if unexplained { 3.0 } else { 8.0 },
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Encode, Decode)]
struct Incident {
    /// The red that more replicas have yet to improve on.
    baseline: Red,
    /// The first and the latest red at a load that replicas used to carry, and how long that lasted.
    unexplained: Option<(Red, Red)>,
    unexplained_minutes: f32,
    unhelped_minutes: f32,
    highest_load: f64,
    /// The most telling cause that any of its reds had.
    cause: Cause,
}

/// What a red sample suggests about its cause, from the least telling to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Encode, Decode)]
pub enum Cause {
    /// Replicas were never seen to carry this much each. With the others, they were.
    Load,
    Unknown,
    /// The total is about the highest ever served, so something that all replicas share may be full.
    RecordLoad,
}

/// What the advisor knows about a red sample besides the sample.
#[derive(Debug, Clone, Copy)]
pub struct Circumstances {
    pub minutes: f32,
    /// The highest load per replica that may still show in the metrics.
    pub recent_peak_each: f64,
    pub cores_each: Option<f64>,
    /// The replicas are as busy as they can be.
    pub saturated: bool,
    pub cause: Cause,
}

/// The incident under way, and the ceiling that past ones have shown.
#[derive(Debug, Clone, Copy, PartialEq, Default, Encode, Decode)]
pub struct Trouble {
    incident: Option<Incident>,
    pub ceiling: Option<Ceiling>,
    green_minutes: f32,
    red_minutes: f32,
    /// Unexplained red that more replicas mended, each time too quickly to convince by itself.
    mended_minutes: f32,
}

impl Trouble {
    /// Takes a settled red sample. Returns whether it has just shown that replicas do not help.
    pub fn note_red(&mut self, sample: &Sample, given: Circumstances) -> bool {
        (self.green_minutes, self.red_minutes) = (0.0, self.red_minutes + given.minutes);
        let red = Red {
            each: given.recent_peak_each.max(sample.each()),
            replicas: sample.replicas,
            cores_each: given.cores_each,
            violations: sample.verdict.violations,
            latency: sample.verdict.latency,
        };
        let fresh = Incident {
            baseline: red,
            unexplained: None,
            unexplained_minutes: 0.0,
            unhelped_minutes: 0.0,
            highest_load: 0.0,
            cause: Cause::Load,
        };
        let incident = self.incident.get_or_insert(fresh);
        incident.highest_load = incident.highest_load.max(sample.load);
        incident.cause = incident.cause.max(given.cause);
        let unexplained = given.cause != Cause::Load;
        if unexplained {
            incident.unexplained =
                Some((incident.unexplained.map_or(red, |(first, _)| first), Red { each: sample.each(), ..red }));
            incident.unexplained_minutes += given.minutes;
        }
        if red.each > incident.baseline.each || red.is_better_than(&incident.baseline) {
            incident.baseline = red;
        } else if !given.saturated && red.is_roomier_than(&incident.baseline, unexplained) {
            incident.unhelped_minutes += given.minutes;
            if incident.unhelped_minutes >= CONVINCING_MINUTES {
                let known =
                    self.ceiling.map_or((sample.load, sample.load), |ceiling| (ceiling.load, ceiling.shown_up_to));
                self.ceiling = Some(Ceiling {
                    load: known.0.min(0.95 * sample.load),
                    shown_up_to: known.1.max(sample.load),
                    time: sample.time,
                    from: incident.baseline.replicas,
                    to: sample.replicas,
                });
                return true;
            }
        }
        // The cause is the same for as long as the red lasts, also as the load ebbs.
        if let Some(ceiling) =
            self.ceiling.as_mut().filter(|_| incident.unhelped_minutes >= CONVINCING_MINUTES && !given.saturated)
        {
            ceiling.load = ceiling.load.min(0.95 * sample.load);
        }
        false
    }

    /// Takes a settled sample that held. If more replicas have just mended a red that nothing
    /// explained, returns the load that one replica carries now. `is_dearer` says that each request
    /// takes more CPU than it did, as after a release.
    pub fn note_green(&mut self, sample: &Sample, minutes: f32, is_dearer: bool) -> Option<f64> {
        (self.green_minutes, self.red_minutes) = (self.green_minutes + minutes, 0.0);
        let mended = self.incident.as_mut().and_then(|incident| {
            let (first, last) = incident.unexplained.take()?;
            let red_minutes = std::mem::take(&mut incident.unexplained_minutes);
            let (lasting_load, most) = match incident.cause {
                _ if is_dearer => (0.0, f32::MAX),
                // A red that ends as the load ebbs from a record says nothing about the replicas,
                // and one that ends otherwise may have been a dependency's bad minute.
                Cause::RecordLoad => (0.93, CONVINCING_MINUTES / 2.0),
                Cause::Load | Cause::Unknown => (0.85, f32::MAX),
            };
            let by_replicas = sample.replicas > first.replicas
                && sample.each() < 0.93 * last.each
                && sample.load >= lasting_load * incident.highest_load;
            if !by_replicas || incident.unhelped_minutes >= CONVINCING_MINUTES {
                return None;
            }
            self.mended_minutes += red_minutes.min(most);
            // The truth lies between the two, and the green end is the safer guess.
            let between = (sample.each().powi(2) * last.each).cbrt().max(0.6 * last.each);
            let barely_held = sample.verdict.violations > 0.3 * sample.verdict.yardstick.allowance();
            (self.mended_minutes >= CONVINCING_MINUTES).then(|| if barely_held { sample.each() } else { between })
        });
        if mended.is_some() || self.green_minutes >= RELAPSE_MINUTES {
            self.mended_minutes = 0.0;
        }
        if self.green_minutes >= RECOVERY_MINUTES {
            self.incident = None;
            self.ceiling = self.ceiling.filter(|ceiling| sample.load < 0.95 * ceiling.shown_up_to);
            if let Some(ceiling) = &mut self.ceiling {
                ceiling.load = ceiling.load.max(sample.load);
            }
        }
        mended
    }

    /// Whether a red that capacity does not explain is still waiting for its verdict.
    pub fn is_unexplained(&self) -> bool {
        self.incident.is_some_and(|incident| incident.unexplained.is_some())
    }

    /// Whether it has been red for too long to be a passing peak.
    pub fn red_persists(&self) -> bool {
        self.red_minutes >= PERSISTENT_MINUTES
    }

    /// The ceiling, if `load` reaches it.
    pub fn ceiling_reached_by(&self, load: f64) -> Option<Ceiling> {
        self.ceiling.filter(|ceiling| load >= ceiling.load)
    }

    /// Drops the incident under way, whose end was not seen.
    pub fn lose_track(&mut self) {
        *self = Self { ceiling: self.ceiling, ..Self::default() };
    }
}

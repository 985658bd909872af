//! Acting on advice, for the workloads that ask for it.

mod journal;
mod leases;
mod restraint;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use jiff::Timestamp;
pub use restraint::Limits;

use self::journal::{Change, Journal};
use self::leases::{Holder, Leases};
use self::restraint::{Restraint, Written};
use super::{PolicyName, Posted};
use crate::advice::{Counts, Direction};
use crate::cluster::{Observed, WriteError, Writer};
use crate::text::{counted, printable};

/// The kinds of thing that keep an opted-in workload from being changed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "kebab-case")]
pub enum Obstacle {
    Autoscaler,
    Doubt,
    Rollout,
    OtherAdvisor,
    Reverted,
    RateLimit,
    Failed,
    Unrecorded,
}

impl Obstacle {
    fn because(self, why: impl Into<String>) -> Blocked {
        Blocked { obstacle: self, why: why.into() }
    }
}

/// Why a workload is not changed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Blocked {
    pub obstacle: Obstacle,
    why: String,
}

/// What has been done, and what could not be.
#[derive(Debug, Clone, Default)]
pub struct Tally {
    pub changes: u64,
    /// By workload, in the last round.
    pub blocked: BTreeMap<String, Blocked>,
}

/// How an attempt ended, unless it was blocked.
enum Attempt {
    Changed,
    /// The advice was for a state that has passed.
    Overtaken,
}

/// Sets replica counts to the advice, within its safeguards.
pub struct Applier {
    writer: Box<dyn Writer>,
    leases: Leases,
    restraint: Restraint,
    journal: Journal,
    pub(super) tally: Tally,
    opted_in: Option<usize>,
    /// The orchestrator has let a request go unanswered in this round, and would do the same to the rest.
    silence: Option<String>,
    /// When this round started. Waits count from there, so that one of two intervals never lasts three.
    started: Instant,
}

/// A workload with this round's advice.
pub(super) type Decided<'a> = (&'a Observed, &'a Posted);

impl Applier {
    /// An applier for a loop with a round every `interval`, which records its changes in the folder `store`.
    pub fn new(writer: Box<dyn Writer>, limits: Limits, interval: Duration, store: &Path) -> io::Result<Self> {
        Ok(Self {
            writer,
            leases: Leases::new(interval),
            restraint: Restraint::new(limits),
            journal: Journal::open(store)?,
            tally: Tally::default(),
            opted_in: None,
            silence: None,
            started: Instant::now(),
        })
    }

    /// Acts on a round that saw the cluster. True if something changed meanwhile, so that it should be decided again.
    pub(super) fn apply(
        &mut self,
        round: &[Decided],
        started: Instant,
        policy: PolicyName,
        is_stopping: impl Fn() -> bool,
    ) -> bool {
        let mut ours: Vec<_> = round.iter().filter(|(observed, _)| observed.settings.apply == Some(true)).collect();
        if self.opted_in.replace(ours.len()) != Some(ours.len()) {
            tracing::info!("applying advice to {} with cbr.apply=true", counted(ours.len(), "workload"));
        }
        // Where the limit is reached, a shrink can wait.
        ours.sort_by_key(|(_, posted)| posted.advice.action != Direction::ScaleUp);
        let (before, mut overtaken) = (std::mem::take(&mut self.tally.blocked), false);
        (self.silence, self.started) = (None, started);
        for &&(observed, posted) in ours.iter().take_while(|_| !is_stopping()) {
            let workload = &observed.situation.workload;
            match self.tend(observed, posted, policy, before.get(workload)) {
                Ok(attempt) => overtaken |= matches!(attempt, Some(Attempt::Overtaken)),
                Err(blocked) => {
                    if before.get(workload) != Some(&blocked) {
                        tell(workload, &blocked);
                    }
                    self.tally.blocked.insert(workload.clone(), blocked);
                }
            }
        }
        let names: HashSet<_> = ours.iter().map(|(observed, _)| observed.situation.workload.as_str()).collect();
        self.restraint.retain(|workload| names.contains(workload));
        if self.silence.is_none() {
            let objects: HashSet<_> = ours.iter().map(|(observed, _)| observed.version.object()).collect();
            self.leases.release(&*self.writer, |object| objects.contains(object));
        }
        overtaken
    }

    /// Gives up all leases, so that another advisor can take over at once.
    pub(super) fn retire(mut self) {
        if let Err(blocked) = self.record() {
            tracing::warn!("{}", blocked.why);
        }
        self.leases.release(&*self.writer, |_| false);
    }

    /// Looks after one workload. Its lease is left to lapse while we cannot see or change it.
    fn tend(
        &mut self,
        observed: &Observed,
        posted: &Posted,
        policy: PolicyName,
        before: Option<&Blocked>,
    ) -> Result<Option<Attempt>, Blocked> {
        let Observed { situation, version, doubt, .. } = observed;
        let (replicas, now) = (&situation.replicas, self.started);
        self.restraint.observe(&situation.workload, replicas.current, version, now);
        if let Some(owner) = &replicas.autoscaler {
            return Err(Obstacle::Autoscaler.because(format!("the {} {} owns its count", owner.kind, owner.name)));
        }
        if let Some(doubt) = doubt {
            return Err(Obstacle::Doubt.because(doubt));
        }
        if posted.blind.is_some() {
            return Ok(None);
        }
        if self.leases.is_due(version) {
            self.hold(observed)?;
        }
        if posted.advice.action == Direction::Hold {
            return Ok(None);
        }
        if replicas.rolling_out && posted.advice.action == Direction::ScaleDown {
            return Err(Obstacle::Rollout.because("no replica is removed during a rollout"));
        }
        // A failure stays the news while its retry waits.
        let failure = || before.filter(|before| before.obstacle == Obstacle::Failed).cloned();
        self.restraint.allows(&situation.workload, now).map_err(|blocked| failure().unwrap_or(blocked))?;
        self.record()?;
        self.hold(observed)?;
        self.change(observed, posted, policy).map(Some)
    }

    fn hold(&mut self, observed: &Observed) -> Result<(), Blocked> {
        if let Some(why) = &self.silence {
            return Err(Obstacle::Failed.because(why));
        }
        match self.leases.hold(&*self.writer, &observed.version) {
            Ok(Holder::We) => Ok(()),
            Ok(Holder::Other(name)) => {
                Err(Obstacle::OtherAdvisor.because(format!("the advisor {name} holds its lease")))
            }
            Err(WriteError::Conflict) => {
                Err(Obstacle::OtherAdvisor.because("another advisor has just taken its lease"))
            }
            Err(error) => Err(self.failed("cannot take its lease", &error)),
        }
    }

    fn change(&mut self, observed: &Observed, posted: &Posted, policy: PolicyName) -> Result<Attempt, Blocked> {
        let (Observed { situation, version, .. }, advice) = (observed, &posted.advice);
        let (Counts { current: from, recommended: to, .. }, workload) = (advice.replicas, situation.workload.as_str());
        let outcome = self.writer.scale(version, to);
        if outcome == Err(WriteError::Conflict) {
            tracing::info!("{}: something else changed it meanwhile, so it is decided again", printable(workload));
            return Ok(Attempt::Overtaken);
        }
        let confirmed = outcome.is_ok();
        self.restraint.attempted(
            workload,
            confirmed.then(|| Written { from, to, over: version.clone() }),
            self.started,
        );
        if !matches!(outcome, Err(WriteError::Refused(_))) {
            let (time, advisor) = (Timestamp::now(), self.leases.name.as_str());
            self.journal.add(&Change { time, workload, from, to, confirmed, policy, advisor, situation, advice });
        }
        let recorded = self.record();
        outcome.map_err(|error| self.failed("cannot set its count", &error))?;
        self.tally.changes += 1;

        let reasons: Vec<_> = advice.reasons.iter().map(|reason| reason.message.as_str()).collect();
        let message = printable(&format!("Scaled from {from} to {to}. {}", reasons.join(" "))).into_owned();
        tracing::info!("{}: {message}", printable(workload));
        if let Err(error) = self.writer.announce(version, &message) {
            tracing::warn!(
                "{}: {}",
                printable(workload),
                printable(&self.failed("cannot record an Event", &error).why)
            );
        }
        recorded.map(|()| Attempt::Changed)
    }

    fn record(&mut self) -> Result<(), Blocked> {
        self.journal.flush().map_err(|error| {
            Obstacle::Unrecorded.because(format!("cannot record a change in {}: {error}", self.journal.path.display()))
        })
    }

    fn failed(&mut self, what: &str, error: &WriteError) -> Blocked {
        if let WriteError::Unanswered(why) = error {
            self.silence = Some(format!("the orchestrator does not answer: {why}"));
        }
        Obstacle::Failed.because(format!("{what}: {error}"))
    }
}

fn tell(workload: &str, Blocked { obstacle, why }: &Blocked) {
    let news = format!("{}: not applied: {}", printable(workload), printable(why));
    if matches!(obstacle, Obstacle::RateLimit | Obstacle::Rollout) {
        tracing::info!("{news}");
    } else {
        tracing::warn!("{news}");
    }
}

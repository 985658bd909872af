//! The data that frames are drawn from. Reading it never waits.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::trial::Trial;
use crate::advice::{Advice, LoadUnit};
use crate::advisor::MemorySummary;
use crate::case::Case;
use crate::fuzzy::{Inference, Rules};
use crate::similarity::{Precedent, Weights};
use crate::situation::{Situation, WorkloadId};
use crate::store::{Latest, Listing, LogEntry};
use crate::taxonomy::Taxonomies;
use crate::units::Seconds;

/// Quicker answers of the store are not worth a sign. The clock is read once a second, so this is more.
const LONG_WAIT: SignedDuration = SignedDuration::from_millis(1500);

/// How long a message stays above the keys.
const NOTICE_TIME: SignedDuration = SignedDuration::from_secs(10);

/// What the advisor was configured with, as far as the views show it.
#[derive(Debug, Clone, Default)]
pub struct Knowledge {
    /// The fuzzy rules.
    pub rules: Rules,
    /// The weights of osim.
    pub weights: Weights,
    /// The trees of node and container types.
    pub taxonomies: Taxonomies,
}

/// Where the advice on the screen comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// A store, alone or owned by a running `cbr watch`.
    Store,
    /// A source that this process watches.
    Watching,
    /// A simulated fleet, on its own clock.
    Demo,
}

/// The situation that the explaining views are about.
#[derive(Debug, Clone, PartialEq)]
pub enum Subject {
    Live(Arc<Latest>),
    Case(Arc<Case>),
}

impl Subject {
    pub fn situation(&self) -> &Situation {
        match self {
            Self::Live(latest) => &latest.situation,
            Self::Case(case) => &case.situation,
        }
    }

    /// Whether both are one case, or one workload at any time.
    pub fn is_same_as(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Live(a), Self::Live(b)) => a.situation.workload_id() == b.situation.workload_id(),
            (Self::Case(a), Self::Case(b)) => a.id == b.id,
            _ => false,
        }
    }
}

/// Values by Unix time, oldest first. A gap is `None`.
pub type Series = Vec<(f64, Option<f64>)>;

/// All that explains one subject.
#[derive(Debug, Clone)]
pub struct Study {
    pub subject: Subject,
    /// The loop's advice, or for a case what the advisor would say today.
    pub advice: Advice,
    pub log: Vec<LogEntry>,
    /// From the log, or without one from the history that was learnt.
    pub load: Series,
    pub unit: LoadUnit,
    pub memory: MemorySummary,
    pub precedents: Vec<Precedent>,
    /// What the controller said, or would say if it were asked.
    pub inference: Option<Inference>,
}

impl Study {
    /// The entries of the log that differ from the one before, newest first.
    pub fn changes(&self) -> Vec<&LogEntry> {
        let gist = |entry: &LogEntry| (entry.current, entry.advised, entry.sla, entry.reasons.first().copied());
        self.log.chunk_by(|a, b| gist(a) == gist(b)).rev().map(|run| &run[0]).collect()
    }
}

/// The latest turn of every workload.
#[derive(Debug, Clone)]
pub struct Fleet {
    pub workloads: Vec<Arc<Latest>>,
    /// The age from which advice is stale, which follows from the loop's pace.
    pub stale_after: Seconds,
}

/// A stretch of the list of cases.
#[derive(Debug, Clone)]
pub struct Shelf {
    pub listing: Listing,
    pub total: usize,
    pub cases: Vec<Arc<Case>>,
}

impl Shelf {
    /// The case in `row` of the whole list, if it is loaded.
    pub fn case(&self, row: usize) -> Option<&Arc<Case>> {
        self.cases.get(row.checked_sub(self.listing.offset)?)
    }
}

/// News for the snapshot.
#[derive(Debug)]
pub enum Update {
    /// The loader has started to use the store.
    Busy,
    /// The loader is done, or says why it failed.
    Idle(Option<String>),
    /// Whether a loop owns the store.
    Served(bool),
    Fleet(Fleet),
    Trends(Vec<(WorkloadId, Vec<Option<f64>>)>),
    Study(Box<Study>),
    Shelf(Shelf),
    Trial(Box<Trial>),
    /// A request to forget has ended, with these words.
    Forgot(String),
    Notice(String),
}

/// What is known so far. A part is `None` until it has been read.
#[derive(Debug)]
pub struct Snapshot {
    pub mode: Mode,
    pub knowledge: Knowledge,
    pub wall_clock: Timestamp,
    pub is_served: bool,
    pub fleet: Option<Fleet>,
    /// The recent load of the workloads that have been in view.
    pub trends: HashMap<WorkloadId, Vec<Option<f64>>>,
    /// Those of the subject and of the workloads beside the cursor.
    pub studies: Vec<Study>,
    pub shelf: Option<Shelf>,
    pub trial: Option<Trial>,
    /// Why the store could not be read the last time.
    pub fault: Option<String>,
    /// How many confirmed requests to forget have not ended.
    pub forgetting: usize,
    /// The last message, and when it came.
    pub notice: Option<(String, Timestamp)>,
    /// The time of the newest advice.
    pub newest: Option<Timestamp>,
    busy_since: Option<Timestamp>,
}

impl Snapshot {
    pub fn new(mode: Mode, knowledge: Knowledge, wall_clock: Timestamp) -> Self {
        Self {
            mode,
            knowledge,
            wall_clock,
            is_served: false,
            fleet: None,
            trends: HashMap::new(),
            studies: Vec::new(),
            shelf: None,
            trial: None,
            fault: None,
            forgetting: 0,
            notice: None,
            newest: None,
            busy_since: None,
        }
    }

    pub fn absorb(&mut self, update: Update) {
        // Each answer of the loader starts its wait afresh.
        if !matches!(update, Update::Notice(_)) {
            self.busy_since = self.busy_since.and(Some(self.wall_clock));
        }
        match update {
            Update::Busy => self.busy_since = Some(self.wall_clock),
            Update::Idle(fault) => (self.busy_since, self.fault) = (None, fault),
            Update::Served(is_served) => self.is_served = is_served,
            Update::Fleet(fleet) => {
                self.newest = fleet.workloads.iter().filter_map(|latest| latest.advice.time).max();
                self.fleet = Some(fleet);
            }
            Update::Trends(trends) => self.trends.extend(trends),
            Update::Study(study) => {
                self.studies.retain(|old| !old.subject.is_same_as(&study.subject));
                self.studies.push(*study);
            }
            Update::Shelf(stretch) => self.shelf = Some(stretch),
            Update::Trial(trial) => self.trial = Some(*trial),
            Update::Forgot(message) => {
                self.forgetting = self.forgetting.saturating_sub(1);
                self.absorb(Update::Notice(message));
            }
            Update::Notice(message) => self.notice = Some((message, self.wall_clock)),
        }
    }

    pub fn workloads(&self) -> &[Arc<Latest>] {
        self.fleet.as_ref().map_or(&[], |fleet| &fleet.workloads)
    }

    /// The time by which ages are counted.
    pub fn now(&self) -> Timestamp {
        self.newest.filter(|_| self.mode == Mode::Demo).unwrap_or(self.wall_clock)
    }

    /// The age of advice given at `time`, if that makes it stale.
    pub fn staleness(&self, time: Option<Timestamp>) -> Option<Seconds> {
        let (age, limit) = (Seconds::between(time?, self.now()), self.fleet.as_ref()?.stale_after);
        (age > limit).then_some(age)
    }

    /// Whether the store has kept the loader waiting for long.
    pub fn is_waiting(&self) -> bool {
        self.busy_since.is_some_and(|since| self.wall_clock.duration_since(since) > LONG_WAIT)
    }

    pub fn fresh_notice(&self) -> Option<&str> {
        let (message, time) = self.notice.as_ref()?;
        (self.wall_clock.duration_since(*time) < NOTICE_TIME).then_some(message)
    }

    /// The study of `subject`, perhaps as it was a moment ago.
    pub fn study_of(&self, subject: &Subject) -> Option<&Study> {
        self.studies.iter().find(|study| study.subject.is_same_as(subject))
    }
}

//! The advisory loop beside a live cluster: each interval it observes, advises and learns, and acts if asked to.

mod apply;
mod board;
mod gauges;
mod http;
mod news;
mod policy;
mod webhook;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

pub use apply::{Applier, Limits};
pub use board::{Board, Posted, stale_after};
pub use http::{routes, serve};
pub use policy::{Policies, PolicyName};
pub use webhook::{BadToken, Token, webhook};

use self::news::News;
use crate::advice::Direction;
use crate::advisory::{self, Advisory};
use crate::cluster::{Observed, Round, Source};
use crate::text::printable;

/// However much the loop is hurried, its rounds start this far apart, which spares the servers.
const SHORTEST_HURRY: Duration = Duration::from_secs(1);
/// How long a stop waits for the leases to be given up. Those that are not will lapse.
const FAREWELL: Duration = Duration::from_secs(5);

/// What the loop waits for.
enum Event {
    /// A round is complete, and the source is free again.
    Observed(Box<dyn Source>, Round),
    /// With the steps that alerts ask for.
    Hurry(Vec<(String, Direction)>),
    Stop,
}

/// Steers the loop from another thread.
#[derive(Debug, Clone)]
pub struct Control {
    events: Sender<Event>,
    stopping: Arc<AtomicBool>,
}

impl Control {
    /// Starts the next round as soon as the present one has ended and is a second old, with these `steps`.
    fn alert(&self, steps: Vec<(String, Direction)>) {
        let _ = self.events.send(Event::Hurry(steps));
    }

    /// Ends the loop. It saves what it has learnt, and waits for a change under way but not for a slow source.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        let _ = self.events.send(Event::Stop);
    }
}

/// When the present round started, and when the next one will.
struct Schedule {
    started: Instant,
    due: Instant,
}

impl Schedule {
    fn hurry(&mut self) {
        self.due = self.due.min(self.started + SHORTEST_HURRY);
    }
}

/// The loop.
pub struct Watch {
    advisory: Advisory,
    interval: Duration,
    policies: Policies,
    applier: Option<Applier>,
    board: Board,
    control: Control,
    events: Receiver<Event>,
    news: News,
}

impl Watch {
    /// A loop that starts a round every `interval`, and changes nothing.
    pub fn new(advisory: Advisory, interval: Duration) -> Self {
        let (sender, events) = mpsc::channel();
        Self {
            advisory,
            interval,
            policies: Policies::default(),
            applier: None,
            board: Board::new(interval),
            control: Control { events: sender, stopping: Arc::default() },
            events,
            news: News::default(),
        }
    }

    /// The same loop, with `policies` choosing the counts.
    pub fn with_policies(self, policies: Policies) -> Self {
        Self { policies, ..self }
    }

    /// The same loop, acting on its advice.
    pub fn applying(self, applier: Applier) -> Self {
        Self { applier: Some(applier), ..self }
    }

    /// Where the latest advice is posted.
    pub fn board(&self) -> Board {
        self.board.clone()
    }

    /// Stops or hurries the loop.
    pub fn control(&self) -> Control {
        self.control.clone()
    }

    /// Runs until it is stopped, handing each round's advice to `report`.
    pub fn run<E: From<advisory::Error>>(
        mut self,
        source: Box<dyn Source>,
        report: impl FnMut(&[Posted]) -> Result<(), E>,
    ) -> Result<(), E> {
        let ended = self.make_rounds(source, report).and_then(|()| Ok(self.advisory.save()?));
        if let Some(applier) = self.applier {
            let (done, retired) = mpsc::channel();
            std::thread::spawn(move || {
                applier.retire();
                let _ = done.send(());
            });
            let _ = retired.recv_timeout(FAREWELL);
        }
        ended
    }

    fn make_rounds<E: From<advisory::Error>>(
        &mut self,
        mut source: Box<dyn Source>,
        mut report: impl FnMut(&[Posted]) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut is_retry = false;
        loop {
            let started = Instant::now();
            let mut schedule = Schedule { started, due: started + self.interval };
            let Some((returned, round)) = self.observe(source, &mut schedule) else { return Ok(()) };
            source = returned;
            self.news.tell(&round);
            let (mut observed, mut posted) = (Vec::new(), Vec::new());
            for workload in &round.workloads {
                if let Some(decided) = self.decide(workload)? {
                    observed.push(workload);
                    posted.push(decided);
                }
            }
            report(&posted)?;
            let overtaken = round.blind.is_none() && self.act(&observed, &posted, started);
            // An object that never stands still must not set the pace of the loop.
            is_retry = overtaken && !is_retry;
            if is_retry {
                schedule.hurry();
            }
            self.board.post(posted, round.blind, self.applier.as_ref().map(|applier| applier.tally.clone()));
            if !self.rest(schedule) {
                return Ok(());
            }
        }
    }

    /// Lets the source work on a thread of its own, so that a stop need not wait for it. `None` if stopped.
    fn observe(&mut self, mut source: Box<dyn Source>, schedule: &mut Schedule) -> Option<(Box<dyn Source>, Round)> {
        let done = self.control.events.clone();
        let observer = std::thread::spawn(move || {
            let round = source.round();
            let _ = done.send(Event::Observed(source, round));
        });
        loop {
            let ended = observer.is_finished();
            match self.events.recv_timeout(Duration::from_secs(1)) {
                Ok(Event::Observed(source, round)) => return Some((source, round)),
                Ok(Event::Hurry(steps)) => self.heed(&steps, schedule),
                Ok(Event::Stop) => return None,
                Err(_) => assert!(!ended, "the source has panicked"),
            }
        }
    }

    fn heed(&mut self, steps: &[(String, Direction)], schedule: &mut Schedule) {
        for (workload, way) in steps {
            self.policies.alert(workload, *way);
        }
        schedule.hurry();
    }

    /// Advises on one workload and learns from it.
    fn decide(&mut self, observed: &Observed) -> Result<Option<Posted>, advisory::Error> {
        let situation = &observed.situation;
        let mut posted = match self.advisory.step(situation) {
            Ok(advice) => Posted::new(situation, advice),
            // The clock was set back. The workload has no advice until it has caught up.
            Err(advisory::Error::Time(error)) => {
                tracing::warn!("{}: {error}", printable(&situation.workload));
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        if self.policies.overrule(situation, &mut posted) {
            self.advisory.amend(&posted.advice)?;
        }
        Ok(Some(posted))
    }

    /// Acts on a round that saw the cluster. True if a workload changed meanwhile, and should be decided again.
    fn act(&mut self, observed: &[&Observed], posted: &[Posted], started: Instant) -> bool {
        let watched: HashSet<_> = observed.iter().map(|observed| observed.situation.workload.as_str()).collect();
        self.policies.retain(|workload| watched.contains(workload));
        self.applier.as_mut().is_some_and(|applier| {
            let round: Vec<_> = observed.iter().copied().zip(posted).collect();
            applier.apply(&round, started, self.policies.name, || self.control.stopping.load(Ordering::Relaxed))
        })
    }

    /// Waits until the next round is due. False if stopped.
    fn rest(&mut self, mut schedule: Schedule) -> bool {
        loop {
            match self.events.recv_timeout(schedule.due.saturating_duration_since(Instant::now())) {
                Ok(Event::Hurry(steps)) => self.heed(&steps, &mut schedule),
                Ok(Event::Stop) => return false,
                Ok(Event::Observed(..)) | Err(_) => return true,
            }
        }
    }
}
